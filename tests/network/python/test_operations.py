"""Random operations and layers, against PyTorch itself, including those that it rejects."""

import random
import re
import warnings
from functools import partial
from math import prod

import pytest

from convcli import ConvError
from convcli.network.readers.python import read

# Each letter in braces is drawn afresh: a an axis, n a size, s a small setting, p a padding,
# b a truth value, i an index, and k one size or one for each axis.
OPERATIONS = """
x.view({n}, -1) | x.reshape(-1, {n}, {n}) | x.view(x.size(0), -1) | x.flatten({a}, {a})
torch.flatten(x)
x.unflatten({a}, ({s}, -1)) | x.squeeze() | x.squeeze({a}) | x.unsqueeze({a})
x.clone().unsqueeze_({a})
x.transpose({a}, {a}) | x.permute({a}, {a}, {a}) | x.movedim({a}, {a}) | x.t() | x.mT
x.expand({n}, *x.shape) | x.expand(-1, {n}, -1) | x.repeat({s}, {s}, {s}) | x.tile({s}, {s})
x.repeat_interleave({s}, dim={a}) | x.repeat_interleave({s}) | x.chunk({s}, {a}) | x.split({s}, {a})
x.split([{s}, {s}], {a}) | x.tensor_split({s}, {a}) | x.unbind({a}) | x.narrow({a}, {p}, {s})
x.select({a}, {p}) | x.unfold({a}, {s}, {s}) | x.index_select({a}, torch.zeros({n}).long())
torch.cat([x, x[{i}]], {a}) | torch.cat((x, x), dim={a}) | torch.stack([x, x], {a})
torch.hstack([x, x])
x[{i}] | x[{i}, {i}] | x[{i}, {i}, {i}] | x[{i}, {i}, {i}, {i}] | x[..., {i}] | x[{i}, ..., {i}]
x.sum({a}) | x.mean(({a}, {a}), keepdim={b}) | x.amax({a}, {b}) | x.max({a}, keepdim={b}) | x.max()
x.argmax({a}) | x.std({a}, keepdim={b}) | x.var(dim={a}, unbiased=False) | x.norm(2, {a}, {b})
x.topk({s}, {a}) | x.sort({a}) | x.softmax({a}) | x.cumsum({a}) | torch.max(x, x.mean({a}))
x + torch.ones({n}, 1) | x * torch.ones({n}) | x.clone().add_(torch.ones({s}, 1, 1)) | 2 / x ** 2
torch.where(x > 0, x, torch.ones({s}, 1)) | x.masked_fill(torch.ones({n}) > 0, 1.0) | x.clamp(min=0)
x @ torch.ones({n}, {n}) | x @ x.transpose(-1, -2) | torch.bmm(x, x.mT) | torch.mm(x, x.t())
torch.einsum('...i,ij->...j', x, torch.ones(x.shape[-1], 2)) | torch.einsum('bij,bkj->bik', x, x)
F.pad(x, ({p}, {p})) | F.pad(x, ({p}, {p}, {p}, {p}), 'reflect') | F.pad(x, ({p}, {s}), 'circular')
F.pad(x, ({p}, {p}, {p}, {p}), mode='replicate') | F.glu(x, {a}) | F.normalize(x, dim={a})
F.interpolate(x, scale_factor={s} / 2) | F.interpolate(x, {k}, mode='bilinear', align_corners={b})
F.interpolate(x, size={n}, align_corners={b}) | F.interpolate(x, scale_factor=1.3, mode='linear')
F.unfold(x, {k}, {s}, {p}, {s}) | F.fold(F.unfold(x, 2), x.shape[2:], {s}) | F.pixel_shuffle(x, {s})
F.pixel_unshuffle(x, {s}) | F.cosine_similarity(x, x, {a}) | F.one_hot(x.long() * 0, {n})
F.scaled_dot_product_attention(x, x, x) | F.max_pool2d(x, {k}) | F.avg_pool1d(x, {s}, {s}, {p})
F.max_unpool2d(*F.max_pool2d(x.repeat_interleave(2, -1), 2, return_indices=True), 2)
torch.arange({p}, {n}, 0.5)
F.grid_sample(x, F.affine_grid(torch.ones(x.size(0), 2, 3), x.size(), False), align_corners=False)
torch.meshgrid(torch.arange({n}), torch.arange({n}), indexing='xy') | x.new_zeros({n}, {n})
torch.zeros(int(torch.linspace(0, {n}, 5)[{p}].item() * 3)) | x.diagonal({p}, {a}, {a})
torch.fft.rfft(x, dim={a}) | torch.fft.irfft2(torch.fft.rfft2(x))
torch.view_as_real(torch.fft.fft(x))
torch.cdist(x, x) | torch.stft(x.flatten(), 4, {s}, return_complex=True).abs()
rearrange(x, 'b (g c) ... -> (b g) ... c', g={s}) | reduce(x, 'b c (h k) -> b h', 'max', k={s})
repeat(x, 'b ... -> b n ...', n={s}) | rearrange(x, 'b c h w -> b 1 (h w) c')
x.rot90({a}, ({a}, {a})) | torch.cross(x, x, {a}) | torch.cross(x, x) | torch.linalg.cross(x, x)
torch.range({p}, {n}, {s} / 2) | x.clone().resize_as_(torch.ones({n}, 2)) | x.clone().resize_({n})
x.diff({s}, {a}) | x.diff(dim={a}, prepend=x) | x[0].diag({a}) | x.diag_embed({a})
torch.vstack([x[0], x[0]]) | torch.dstack([x[0], x[0]]) | torch.column_stack([x[0], x[0]])
torch.atleast_3d(x[0]) | torch.broadcast_tensors(x, torch.ones({s}, 1)) | x.take(x.long() * 0)
x.take_along_dim(x[:1].long() * 0, {a}) | torch.bucketize(x, torch.arange({n})) | x.histc({n})
torch.triu_indices({n}, {n}, {a}) | torch.tril_indices({n}, {n}, {a}) | torch.block_diag(x, x[0])
torch.cartesian_prod(torch.ones({n}), x.flatten()) | nn.utils.rnn.pad_sequence([x, x[:{s}]], {b})
torch.add(x, 1, out=torch.empty(0)) | torch.zeros(int((torch.arange({n}) > 0).cumsum(0)[-1]) + 1)
x.cummax({a}) | x.mode({a}, {b}) | x.kthvalue({s}, {a}) | x.quantile(0.5, {a}, {b}) | x.median({a})
x.quantile(torch.ones({s}), {a}) | x.count_nonzero({a}) | x.kron(torch.ones({s}, {s})) | x.trace()
torch.tensordot(x, x.mT, {s}) | torch.tensordot(x, x, ([{a}], [{a}])) | x.inner(x) | x.dist(x)
x.det() | x.slogdet() | x.pinverse() | x.svd({b}) | torch.linalg.svd(x, {b}) | torch.linalg.qr(x)
torch.linalg.eigh(x) | torch.linalg.inv(x * torch.eye(W)) | torch.linalg.matrix_norm(x, keepdim={b})
torch.special.expit(x) | torch.fft.rfftfreq({n}) | F.pdist(x) | x.not_equal(x[0])
torch.istft(x + 0j, {n} + 1, {s}, center={b}) | torch.istft(x + 0j, 4, length={n})
torch.ones(1 + (torch.polar(x, x) * x).is_complex())
F.max_pool2d_with_indices(x, {k}) | F.adaptive_max_pool1d_with_indices(x, {n})
F.bilinear(x, x[..., :{s}], torch.ones({n}, W, {s}))
F.embedding_bag(x.long(), torch.ones(2, {n}))
nn.EmbeddingBag(2, 3, include_last_offset={b})(x.long().flatten(), torch.arange({s} + 1) * 0)
nn.PairwiseDistance(keepdim={b})(x, x[0]) | nn.quantized.FloatFunctional().cat([x, x], {a})
F.mse_loss(x[..., :1], x, reduce={b}) | F.l1_loss(x, x[0], None, None, 'none')
F.cross_entropy(x, x.long().sum({a}) * 0, reduction='none') | nn.CrossEntropyLoss()(x, x)
nn.BCELoss(reduction='none')(x, x[:{s}]) | nn.TripletMarginLoss(reduce={b})(x, x, x)
nn.CosineEmbeddingLoss(reduction='none')(x.flatten(1), x.flatten(1), x.flatten(1)[:, 0])
nn.MultiMarginLoss(reduction='none')(x.flatten(1), x.flatten(1)[:, 0].long() * 0)
nn.MultiLabelSoftMarginLoss(reduction='none')(x, x) | nn.GaussianNLLLoss(reduction='none')(x, x, x)
nn.MarginRankingLoss(0, reduce={b})(x, x, x) | nn.PoissonNLLLoss(reduce={b})(x, x)
nn.CTCLoss(reduction='none')(torch.ones(4, C, 3), torch.ones(C, 1).long(), [4] * C, [1] * C)
D.Normal(x, torch.ones({s})).rsample(({n},)) | D.Normal(x[0], 1).log_prob(x) | D.Gamma(x, 1).mean
D.Categorical(x).sample() | D.Categorical(logits=x).entropy() | D.Categorical(x).probs
D.OneHotCategorical(x).sample([{s}]) | D.Dirichlet(x).entropy() | D.Bernoulli(logits=x).log_prob(x)
D.MultivariateNormal(x, torch.eye({n})).log_prob(x) | D.Independent(D.Normal(x, 1), {s}).log_prob(x)
D.kl_divergence(D.Normal(x, 1), D.Normal(0, torch.ones({s})))
rnn.pad_packed_sequence(rnn.pack_padded_sequence(x, [min({s}, len(x))] * C), {b}, total_length={n})
rnn.pad_packed_sequence(rnn.pack_padded_sequence(x, [1] * len(x), True), {b})
rnn.pack_padded_sequence(x, [len(x)] + [1] * (C - 1)).data
torch.zeros(np.vectorize(lambda n: n * 2 if n < 2 else n / 2)([{p}, {n}]).astype(np.int16).tolist())
torch.zeros(np.cumprod([{s}, {s}]).tolist()) | torch.tensor(np.eye({n}, {n}))
torch.zeros(int(np.mean([{n}, {n}])), np.uint32({n})) | torch.from_numpy(np.hanning({n}))
"""
# Two parts: a layer, and what forward does with it.
USES = """
Bilinear(W, {s}, {n}, {b}) -> layer(x, x[..., :{s}])
MultiheadAttention(W, {s}, 0, {b}, {b}, {b}, batch_first={b}) -> layer(x, x[:2], x[:2], None, {b})
MultiheadAttention(W, 1, 0, True, True, kdim=1) -> layer(x, x[..., :1], x, average_attn_weights={b})
MultiheadAttention(W, 1, batch_first={b}) -> layer(x, x, x, attn_mask=torch.ones({s}, C))
MultiheadAttention(W, 1, batch_first={b}) -> layer(x, x, x, key_padding_mask=x[..., 0])
Transformer(W, 1, 1, 1, 2, batch_first={b}) -> layer(x, x, None, torch.zeros(C, C))
TransformerEncoder(nn.TransformerEncoderLayer(W, 1, 2), 2) -> layer(x, torch.zeros({s}, {s}))
"""
VISION = """
T.Resize({k})(x) | T.CenterCrop({k})(x) | T.RandomCrop({k}, {p}, {b})(x) | T.Pad({k})(x)
T.Grayscale({s})(x) | T.Normalize([0] * {s}, [1])(x)
T.Compose([T.Pad({p}), T.Lambda(lambda y: y[..., ::2]), T.RandomHorizontalFlip()])(x)
"""
AUDIO = """
A.Spectrogram({n} + 2, None, {s}, {p}, center={b})(x.repeat_interleave(4, -1))
A.MelSpectrogram(n_fft=8, hop_length={s}, n_mels={n}, onesided={b})(x.repeat_interleave(4, -1))
A.MFCC(n_mfcc={n}, melkwargs=dict(n_fft=4, n_mels={n}))(x) | A.MelScale({n}, n_stft=C)(x)
A.Resample({n} * 100, {n} * 100)(x)
"""
LAYERS = """
FractionalMaxPool2d({s}, {k}) | FractionalMaxPool3d({s}, output_ratio=0.5) | FeatureAlphaDropout()
Conv1d(C, {n}, {s}, {s}, {p}, {s}) | Conv2d(C, {n}, {k}, {k}, {p}, {s}, {s}, {b})
Conv2d({n}, 2, 1)
Conv3d(C, 2, {s}, padding={p}) | Conv2d(C, 2, {k}, {s}, 'same', {s}) | Conv2d(C, 4 / 2, 1)
Conv2d(C, 2, {s}, padding={s}, padding_mode='reflect') | LazyConv2d({n}, {s}) | LazyLinear({n})
ConvTranspose2d(C, {n}, {k}, {s}, {p}, {p}, {s}, {b}, {s})
ConvTranspose1d(C, 2, {s}, {s}, {p}, {p})
MaxPool2d({k}, {s}, {p}, {s}, {b}, {b}) | MaxPool1d({s}, {s}, {p}, {s})
AvgPool2d({k}, {s}, {p}, {b})
AvgPool3d({s}, {s}, {p}) | MaxPool3d({s}) | LPPool2d(2, {s}, {s}) | AdaptiveAvgPool2d({k})
AdaptiveMaxPool1d({n}) | AdaptiveAvgPool2d((None, {n})) | Linear(W, {n}, {b}) | Linear({n}, 2)
BatchNorm1d(C) | BatchNorm2d(C, affine={b}) | BatchNorm2d({n}) | InstanceNorm2d(C, affine={b})
InstanceNorm1d(C, affine=True, track_running_stats={b}) | GroupNorm({s}, C) | LayerNorm(W, bias={b})
LayerNorm([{n}, W]) | RMSNorm(W) | PReLU() | PReLU(C) | Flatten({a}, {a})
Upsample(scale_factor={s})
ZeroPad2d({p}) | ReflectionPad2d({s}) | ReplicationPad1d(({p}, {p})) | ConstantPad1d({p}, 0)
LSTM(W, {n}, {s}, {b}, {b}, bidirectional={b}, proj_size={p}) | GRU(W, {n}, {s}, batch_first={b})
RNN({n}, 3) | LSTMCell(W, {n}) | GRUCell(W, {n}, {b}) | Softmax({a}) | GLU({a}) | PixelShuffle({s})
TransformerEncoderLayer(W, {s}, {n}, batch_first={b}, norm_first={b}, bias={b})
utils.weight_norm(nn.Conv2d(C, {n}, {s}), dim={p}) | utils.spectral_norm(nn.Linear(W, {n}))
utils.parametrizations.weight_norm(nn.ConvTranspose1d(C, {n}, 2))
Sequential(*[nn.Linear(W, W)] * {s})
"""
INDEXES = [
    "0",
    "-1",
    "3",
    ":",
    ":",
    "1:",
    ":-1",
    "::2",
    "None",
    "[0, 0]",
    "torch.zeros(2, 1).long()",
]
MODEL = """
import torch
import torch.nn.functional as F
import numpy as np
from torch import nn, distributions as D
from torch.nn.utils import rnn
from einops import rearrange, reduce, repeat

C, W = {channels}, {width}
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = {layer}
    def forward(self, x):
        layer = self.layer
        return {result}
"""


class Draws(dict):
    def __init__(self, chance):
        self.chance = chance

    def __missing__(self, letter):
        pick = self.chance.randint
        return {
            "a": pick(-3, 3),
            "n": pick(1, 6),
            "s": pick(1, 3),
            "p": pick(0, 2),
            "b": bool(pick(0, 1)),
            "i": self.chance.choice(INDEXES),
            "k": self.chance.choice([pick(1, 4), (pick(1, 3), pick(1, 3))]),
        }[letter]


def templates(text):
    return [one.strip() for line in text.strip().splitlines() for one in line.split("|")]


def by_pytorch(torch, text, shape):
    from torch.utils._pytree import tree_leaves
    from torch.utils.flop_counter import FlopCounterMode

    names = {}
    try:
        with warnings.catch_warnings(action="ignore"), FlopCounterMode(display=False) as counter:
            exec(text, names)
            model = names["Net"]().eval()
            results = tree_leaves(model(torch.ones(shape)))
            outputs = [tuple(one.shape) for one in results if one is not None]
    except Exception:
        return None
    return sum(one.numel() for one in model.parameters()), outputs, counter.get_total_flops() // 2


def by_reading(text, shape):
    try:
        graph = read(text).trace([shape])
    except ConvError:
        return None
    count = sum(node.counts.weights + node.counts.biases for node in graph.nodes)
    macs = sum(prod(one.places) * prod(one.each) for x in graph.nodes for one in x.info.products)
    return count, [one.shape for one in graph.outputs], macs


def compare(torch, template, seeds, is_layer, imports=""):
    pytest.importorskip("einops")
    accepted = 0
    for seed in seeds:
        chance = random.Random(f"{template}{seed}")
        shape = tuple(
            chance.choice([1, 2, 3, 4, 6]) for _ in range(chance.choice([2, 3, 3, 4, 4, 5]))
        )
        code = template.format_map(Draws(chance))
        layer, _, use = code.partition(" -> ")
        layer, result = (f"nn.{layer}", use or "layer(x)") if is_layer else ("None", code)
        text = imports + MODEL.format(
            channels=shape[1], width=shape[-1], layer=layer, result=result
        )
        wanted, got = by_pytorch(torch, text, shape), by_reading(text, shape)
        is_odd = len(shape) == 5 and ("uffle" in code or "AdaptiveAvgPool2d" in code)
        if wanted and not got and (is_odd or any(0 in one for one in wanted[1])):
            continue  # two batch axes, and a tensor with no cells, may be refused
        # PyTorch's counter misses fused kernels, and counts some work that is no layer's.
        is_miscounted = re.search(
            r"LSTM\(|Transf|attention|spectral|grid|cdist|ilinear\(|Attention|MultivariateN|pinv",
            code,
        )
        figures = (
            2 if is_miscounted or (re.search("einsum|tensordot|inner", code) and 1 in shape) else 3
        )
        assert (got and got[:figures]) == (wanted and wanted[:figures]), (code, shape)
        accepted += bool(wanted)
    return accepted


@pytest.mark.parametrize("template", templates(OPERATIONS))
def test_an_operation_is_as_in_pytorch(torch, template, fuzz_seeds):
    compare(torch, template, fuzz_seeds[::10], is_layer=False)


@pytest.mark.parametrize("template", templates(LAYERS) + templates(USES))
def test_a_layer_is_as_in_pytorch(torch, template, fuzz_seeds):
    compare(torch, template, fuzz_seeds[::8], is_layer=True)


@pytest.mark.parametrize("template", templates(VISION))
def test_a_transform_is_as_in_torchvision(torch, torchvision, template, fuzz_seeds):
    assert compare(torch, template, fuzz_seeds[::8], False, "import torchvision.transforms as T")


@pytest.mark.parametrize("template", templates(AUDIO))
def test_a_transform_is_as_in_torchaudio(torch, template, fuzz_seeds):
    pytest.importorskip("torchaudio")
    assert compare(torch, template, fuzz_seeds[::8], False, "import torchaudio.transforms as A")


def test_the_comparison_meets_both_answers_and_rejections(torch):
    assert 0 < compare(torch, "Conv2d(C, {n}, {k}, {s}, {p})", range(40), is_layer=True) < 40


@pytest.mark.parametrize("change", ["set_(x[0])", "unsqueeze_(who())", "resize_(who())"])
def test_a_change_in_place_that_is_not_known_leaves_no_shape(change):
    text = "from elsewhere import who" + MODEL.format(channels=2, width=3, layer=None, result="{}")
    assert by_reading(text.format("(x.bernoulli_(who()), x)[1]"), (1, 2, 3))[1] == [(1, 2, 3)]
    assert by_reading(text.format(f"(x.{change}, x)[1]"), (1, 2, 3)) is None


def test_a_buffer_is_held_but_not_trained():
    layer, result = "nn.Buffer(torch.ones(5))", "x.new_ones(len(list(self.buffers())), len(layer))"
    text = MODEL.format(channels=2, width=3, layer=layer, result=result)
    assert by_reading(text, (1, 2, 3)) == (0, [(1, 5)], 0)


@pytest.mark.parametrize(
    ("offsets", "outputs"), [("1, 18, 3, 3", [(1, 4, 3, 3)]), ("1, 18, 5, 5", None)]
)
def test_the_offsets_of_a_deformable_convolution_fit_its_output(offsets, outputs):
    layer, result = "DeformConv2d(2, 4, 3)", f"layer(x, torch.zeros({offsets}))"
    text = MODEL.format(channels=2, width=5, layer=layer, result=result)
    got = by_reading("from torchvision.ops import DeformConv2d" + text, (1, 2, 5, 5))
    assert (got and got[1]) == outputs


JUNK = ["0", "-1", "2.5", "None", "'a'", "()", "[]", "x", "10**12", "True", "(1, 2, 3, 4)", "who"]


def test_any_arguments_get_an_answer_or_a_message(convcli, fuzz_seeds):
    layers, operations = templates(LAYERS), templates(OPERATIONS)
    for seed in fuzz_seeds:
        chance = random.Random(seed)
        layer, result = (
            re.sub(r"\{\w\}", partial(junk, chance), chance.choice(choices))
            for choices in (layers, operations)
        )
        result = chance.choice([result, "self.layer(x)"])
        layer = f"nn.{layer}" if "self" in result else "None"
        text = MODEL.format(channels=4, width=6, layer=layer, result=result)
        size = chance.choice(["4x6x6", "torch.Size([2, 4, 6])"])
        run = convcli("shape", size, "--net", text, "--format", "table", code=None)
        assert run.out if run.code == 0 else "Error: " in run.err, text


def junk(chance, field):
    return chance.choice([chance.choice(JUNK), field[0].format_map(Draws(chance))])
