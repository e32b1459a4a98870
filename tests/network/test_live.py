"""Live PyTorch models."""

import pickle
import random
import threading

import pytest

from convcli import ConvError, NetworkError, params, shape

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


class Net(nn.Module):
    def __init__(self, forward, **parts):
        super().__init__()
        self.steps = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self.steps(self, *inputs)


def flop_counted(model, *inputs):
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        result = model(*inputs)  # in training mode, which keeps attention off its fused path
    return list(result.shape), counter.get_total_flops() // 2


MODELS = {
    "transformer": (lambda: nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), (5, 8)),
    "cell": (lambda: Net(lambda s, x: s.a(x, s.a(x))[0], a=nn.LSTMCell(4, 6)), (4,)),
    "einsum": (lambda: Net(lambda s, x: torch.einsum("bik,bjk->bij", x, x)), (5, 8)),
    "tensordot": (
        lambda: Net(lambda s, x: torch.tensordot(x, s.w, 2), w=nn.Parameter(torch.ones(5, 8, 3))),
        (5, 8),
    ),
    "weight norm": (lambda: nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 4, 3)), (2, 9)),
    "lazy": (lambda: nn.Sequential(nn.LazyConv2d(4, 3), nn.Flatten(), nn.LazyLinear(2)), (3, 6, 6)),
    "scripted": (lambda: torch.jit.script(nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU())), (3, 6, 6)),
    "values": (lambda: Net(lambda s, x: s.a(torch.tensor(x.numpy())), a=nn.Linear(4, 2)), (4,)),
    "unused": (lambda: Net(lambda s, x: s.a(s.a(x)), a=nn.Linear(4, 4), b=nn.Linear(9, 9)), (4,)),
    "uncopyable": (
        lambda: Net(lambda s, x: s.a(x), a=nn.Linear(4, 4), lock=threading.Lock()),
        (4,),
    ),
    "queries": (
        lambda: Net(
            lambda s, x: s.a(s.q.expand(len(x), -1, -1)) + x,
            a=nn.Linear(8, 8),
            q=nn.Parameter(torch.ones(1, 5, 8)),
        ),
        (5, 8),
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_pytorch(name):
    make, item = MODELS[name]
    model = make()
    summary = shape(torch.Size([3, *item]), net=model)
    dims, macs = flop_counted(model, torch.zeros(3, *item))
    assert (summary.outputs, 3 * summary.macs, summary.complete) == ([dims], macs, True)
    assert summary.params == sum(one.numel() for one in model.parameters())
    assert params(net=model).params == summary.params


@pytest.mark.parametrize("needs_values", [False, True])
def test_the_model_is_left_unchanged(needs_values):
    def forward(self, x):
        self.calls.append(x.sum().item() if needs_values else 0)
        self.cache = self.norm(x + torch.rand(x.shape))
        self.norm.weight.data.mul_(2)
        self.norm.running_mean += 1
        return self.cache

    model = Net(forward, norm=nn.BatchNorm1d(4), calls=[], lazy=nn.Identity().eval())
    before = {name: values.clone() for name, values in model.state_dict().items()}
    chance = torch.get_rng_state()
    summary = shape((2, 4), net=model)
    assert (summary.params, summary.buffers) == (8, 8)
    assert all(torch.equal(values, before[name]) for name, values in model.state_dict().items())
    assert model.training and not model.lazy.training and not model.norm._forward_hooks
    assert not model.calls and not hasattr(model, "cache")
    assert torch.equal(chance, torch.get_rng_state())


def test_indexes_several_inputs_and_several_outputs():
    def forward(self, words, extra):
        sequence, (state, _) = self.rnn(self.embed(words))
        return {"tags": self.out(sequence) + extra[:, None], "state": state}

    model = Net(
        forward,
        embed=nn.Embedding(7, 6),
        rnn=nn.LSTM(6, 6, 2, batch_first=True),
        out=nn.Linear(6, 7),
    )
    model.out.weight = model.embed.weight
    model.rnn.requires_grad_(False)
    summary = shape([(None, 5), (None, 7)], net=model)
    assert summary.outputs == [[None, 5, 7], [2, None, 6]]
    assert (summary.params, summary.counts.frozen) == (49, 2 * 24 * 14)
    assert summary.macs == 5 * (2 * 24 * 12 + 42)
    assert "Output 2" in str(summary) and "[2, N, 6]" in str(summary)


def test_macs_are_for_one_item_wherever_the_batch_is():
    model = nn.GRU(4, 6)
    assert {shape(torch.Size([9, batch, 4]), net=model).macs for batch in (1, 3)} == {9 * 18 * 10}
    assert shape(torch.Size([3, 8, 8]), net=nn.Conv2d(3, 2, 3)).macs == 36 * 54


def test_a_mismatch_points_to_the_line_and_pickles():
    model = Net(
        lambda s, x: s.fc(s.conv(x).flatten(1)), conv=nn.Conv2d(1, 2, 3), fc=nn.Linear(70, 3)
    )
    with pytest.raises(
        NetworkError, match=r"fc .*line \d+ of test_live.py: in_features should be 72"
    ) as caught:
        shape("8x8", net=model)
    assert pickle.loads(pickle.dumps(caught.value)).summary.output.channels == 72


def test_sizes_that_work():
    model = Net(lambda s, x: torch.cat([x, F.interpolate(F.max_pool2d(x, 4), scale_factor=4)], 1))
    with pytest.raises(NetworkError, match="work are 28×28 and 32×32"):
        shape("1x3x30x30", net=model)


def test_what_is_not_counted_is_said():
    model = Net(lambda s, x: s.a(x, x), a=nn.Bilinear(4, 4, 2))
    assert "at least" in str(shape((1, 4), net=model))
    assert not params(net=nn.LazyLinear(3)).complete
    with pytest.raises(ConvError, match="a class"):
        params(net=nn.Linear)


def test_a_state_kept_between_calls_does_not_reach_the_next_trace():
    def forward(self, x):
        self.state = self.cell(x, self.state)
        return self.state

    model = Net(forward, cell=nn.GRUCell(4, 6), state=None)
    assert shape((None, 4), net=model).outputs == [[None, 6]]


def test_a_closure_cannot_reach_the_real_buffers_or_the_random_state():
    norm = nn.BatchNorm1d(4)
    model = Net(lambda _, x: norm(x) * random.random() + torch.rand(1).item(), norm=norm)
    before = random.getstate(), torch.get_rng_state(), norm.weight
    assert shape((2, 4), net=model).params == 8
    assert norm.training and norm.num_batches_tracked == 0 and norm.weight is before[2]
    assert random.getstate() == before[0] and torch.equal(torch.get_rng_state(), before[1])
    assert not norm._forward_hooks and not norm._forward_pre_hooks


def test_lazy_layers_stay_lazy_and_still_work():
    model = nn.Sequential(nn.LazyConv2d(4, 3), nn.LazyBatchNorm2d())
    assert shape((1, 3, 8, 8), net=model).params == 120
    assert type(model[0]) is nn.LazyConv2d and model[0].has_uninitialized_params()
    assert model(torch.zeros(2, 5, 8, 8)).shape == (2, 4, 6, 6)


def test_what_cannot_be_copied_is_shared():
    held = {"lock": threading.Lock(), "graph": torch.ones(2, requires_grad=True) * 2}
    model = Net(lambda s, x: s.held.setdefault("seen", s.a(x)), a=nn.Linear(4, 3), held=held)
    assert shape((2, 4), net=model).outputs == [[2, 3]]
    assert model.held is held and "seen" not in held


def test_example_tensors_give_keywords_dicts_and_types():
    class Masked(nn.Linear):
        def forward(self, batch, *, mask=None, twice=False):
            result = super().forward(batch["x"] if mask is None else batch["x"].where(mask, 0))
            return [result] * (1 + twice)

    x, model = torch.zeros(2, 4), Masked(4, 3)
    assert shape([{"x": x}], net=model).outputs == [[2, 3]]
    summary = shape({"batch": {"x": x}, "mask": x > 0, "twice": True}, net=model)
    assert (summary.outputs, summary.macs) == ([[2, 3]] * 2, 12)
    assert shape(x, net=nn.Linear(4, 5)).outputs == [[2, 5]]


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_model_counts_as_its_original():
    tools = torch.ao.quantization
    layers = nn.Conv2d(3, 4, 3, 2, 1), nn.Flatten(), nn.Linear(64, 2)
    model = nn.Sequential(tools.QuantStub(), *layers, tools.DeQuantStub()).eval()
    dynamic = tools.quantize_dynamic(model)
    model.qconfig = tools.get_default_qconfig(torch.backends.quantized.engine)
    for twin in (dynamic, tools.convert(tools.prepare(model))):
        summary = shape((1, 3, 8, 8), net=twin)
        assert (summary.params, summary.macs, summary.complete) == (242, 1856, True)


def test_a_branch_on_values_is_not_complete_but_a_check_of_them_is():
    model = Net(lambda s, x: s.a(x) if x.sum() > 0 else x, a=nn.Linear(4, 2))
    assert not shape((1, 4), net=model).complete
    assert shape(torch.ones(1, 4), net=model).outputs == [[1, 2]]
    sampler = Net(lambda _, x: torch.distributions.Normal(x, 1).rsample())
    assert shape((1, 4), net=sampler).complete


def test_a_batch_on_the_second_axis():
    model = nn.TransformerEncoderLayer(8, 2, 16)
    assert 2 * shape((5, 2, 8), net=model).macs == flop_counted(model, torch.zeros(5, 2, 8))[1]
    assert not shape("5x4", net=nn.LSTM(4, 3)).complete


def test_a_tuple_is_whole_if_forward_adds_the_channels():
    model = Net(lambda s, x: s.a(x[:, None]).mean(2), a=nn.Conv1d(1, 4, 3))
    assert shape((2, 50), net=model).outputs == shape([(2, 50)], net=model).outputs == [[2, 4]]
    assert shape((1, 50), net=nn.Conv1d(1, 4, 3)).outputs == [[None, 4, 48]]


def test_a_mixture_of_experts_costs_one_expert_a_row():
    if not hasattr(F, "grouped_mm"):
        pytest.skip("This PyTorch has no grouped_mm")
    ends, experts = torch.tensor([2, 5, 6], dtype=torch.int32), nn.Parameter(torch.ones(3, 8, 16))
    model = Net(lambda s, x: F.grouped_mm(x[0], s.w, offs=ends)[None], w=experts)
    summary = shape((1, 6, 8), net=model)
    assert (summary.params, summary.macs, summary.complete) == (384, 6 * 8 * 16, True)


@pytest.mark.parametrize(
    "product",
    [
        lambda x: torch.linalg.vecdot(x, x),
        lambda x: torch.linalg.matrix_power(x, 3),
        lambda x: torch._int_mm(x[0].to(torch.int8), x[0].to(torch.int8)),
    ],
)
def test_a_rare_product_is_not_taken_to_be_free(product):
    assert not shape((1, 32, 32), net=Net(lambda _, x: product(x))).complete
