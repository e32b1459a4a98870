"""The text of print(model), for modules that are not PyTorch's own."""

import json

import pytest

from convcli import ConvError, params, shape

SUBCLASSES = """Net(
  (stem): Conv2dSame(3, 8, kernel_size=(3, 3), stride=(2, 2), bias=False)
  (bn): BatchNormAct2d(
    8, eps=1e-05, momentum=0.1, affine=True, track_running_stats=True
    (drop): Identity()
    (act): SiLU(inplace=True)
  )
  (norm): LayerNorm2d((8,), eps=1e-06, elementwise_affine=True)
  (scale): LayerScale()
  (pool): SelectAdaptivePool2d(pool_type=avg, flatten=Flatten(start_dim=1, end_dim=-1))
)"""


def test_a_subclass_is_counted_by_its_arguments_but_not_sized():
    summary = params(net=SUBCLASSES)
    assert (summary.params, summary.buffers) == (216 + 16 + 16, 16)
    with pytest.raises(ConvError, match="what Conv2dSame does to sizes"):
        shape("3x8x8", net=SUBCLASSES)


def test_it_is_never_complete(convcli):
    text = "Sequential(\n  (0): Linear(in_features=4, out_features=2, bias=True)\n)"
    assert not json.loads(convcli("shape", 4, "--net", text, "--format", "json").out)["complete"]
    table = convcli("params", "--net", text, "--format", "table").out
    assert "at least 10" in table and "bare parameters" in table
    assert "bare parameters" in convcli("params", "--net", text).err


def test_agrees_with_pytorch():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    model = nn.ModuleDict({
        "transformer": nn.Transformer(8, 2, 2, 1, 16, batch_first=True),
        "recurrent": nn.ModuleList([
            nn.LSTM(3, 5, 2, bidirectional=True, proj_size=2), nn.GRU(3, 4, bias=False),
            nn.RNN(3, 4), nn.LSTMCell(3, 4),
        ]),
        "norms": nn.Sequential(nn.RMSNorm(7), nn.GroupNorm(2, 6), nn.InstanceNorm2d(3), nn.PReLU()),
        "table": nn.Embedding(9, 4, padding_idx=0),
        "bare": nn.ParameterList([nn.Parameter(torch.ones(3, 5))]),
        "empty": nn.ModuleList(),
    })  # fmt: skip
    assert params(net=str(model)).params == sum(one.numel() for one in model.parameters())


LANGUAGE_MODEL = """Model(
  (words): ScaledWordEmbedding(100, 8, padding_idx=1)
  (places): Embedding(20, 8)
  (mix): Conv1D(nf=24, nx=8)
  (norm): LlamaRMSNorm((8,), eps=1e-05)
  (odd): (QuantLinear() weight_bit=8, quant_mode=False)
  (pooler): None
  (head): Linear(in_features=8, out_features=100, bias=False)
)"""


def test_the_layers_of_language_models_and_their_usual_tie():
    summary = params(net=LANGUAGE_MODEL)
    assert summary.params == 800 + 160 + 216 + 8 + 800
    assert "If words and head share their weights, the count is 1,184." in summary.notes


def test_at_least_is_never_said_without_its_condition():
    nn = pytest.importorskip("torch").nn
    shared = nn.Linear(4, 4)
    table = repr(params(net=str(nn.Sequential(shared, nn.ReLU(), shared))))
    assert "at least 40 if none is shared" in table and "Total, as listed" in table
    assert "keys and values" in repr(params(net=str(nn.MultiheadAttention(8, 2, kdim=2))))
