"""Against PyTorch itself: random networks, their printed text, and their ONNX exports."""

import random
import warnings

import pytest

from convcli import ConvError, params, shape
from convcli.render.network.frameworks import equivalents

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

BRANCHING = """
class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=2, dilation=2, groups=2)
        self.side = nn.Conv2d(width, width, (1, 5), padding=(0, 2), bias=False)

    def forward(self, x):
        out = self.conv(F.relu(self.conv(x)))
        out += self.side(x)
        return out

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.PReLU(4), Block(4))
        self.up = nn.ConvTranspose2d(4, 6, 3, 2, 1, 1)
        self.mix = nn.Conv2d(14, 5, 3)
        self.head = nn.Linear(5, 7)

    def forward(self, x):
        skip = self.stem(x)
        low = F.max_pool2d(skip, 2)
        x = torch.cat([self.up(low), skip, F.interpolate(low, scale_factor=2)], dim=1)
        x = F.max_pool2d(self.mix(F.pad(x, (1, 2, 0, 1))), 2, padding=1, ceil_mode=True)
        return self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))
"""


def run(model, size):
    """The output's dims, the parameters and the MACs, from a real forward pass."""
    macs = []

    def count(module, inputs, output):
        cells = inputs[0] if getattr(module, "transposed", False) else output
        macs.append(cells[0].numel() * module.weight[0].numel())

    counted = (nn.modules.conv._ConvNd, nn.Linear)
    hooks = [
        one.register_forward_hook(count) for one in model.modules() if isinstance(one, counted)
    ]
    dims = tuple(model.eval()(torch.zeros(2, *size)).shape[1:])
    for hook in hooks:
        hook.remove()
    return dims, sum(one.numel() for one in model.parameters()), sum(macs)


def ours(net, size):
    summary = shape(size, net=net, dims=len(size) - 1, channels_first=True)
    return (summary.output.channels, *summary.output.size), summary.params, summary.macs


def random_layer(rng, channels, size):
    n = len(size)

    def each(low, high):
        return tuple(rng.randint(low, high) for _ in size)

    groups = rng.choice([g for g in (1, 2, 3, channels) if channels % g == 0])
    conv = f"{channels}, {groups * rng.randint(1, 3)}, {each(1, 4)}"
    bias, ceil = rng.random() < 0.5, rng.random() < 0.5
    return rng.choice([
        f"Conv{n}d({conv}, {each(1, 3)}, {each(0, 2)}, {each(1, 2)}, {groups}, {bias})",
        f"Conv{n}d({conv}, padding='same', padding_mode='replicate')",
        f"ConvTranspose{n}d({conv}, 2, {each(0, 1)}, {each(0, 1)}, {groups}, {bias}, {each(1, 2)})",
        f"MaxPool{n}d({each(2, 3)}, {each(1, 3)}, {each(0, 1)}, {each(1, 2)}, ceil_mode={ceil})",
        f"AvgPool{n}d({each(1, 2)})",
        f"AdaptiveAvgPool{n}d({each(3, 9)})",
        f"BatchNorm{n}d({channels}, affine={bias})",
        f"InstanceNorm{n}d({channels}, affine={bias})",
        f"GroupNorm({groups}, {channels})",
        f"LayerNorm({list(size[-rng.randint(1, n) :])})",
        f"ConstantPad{n}d({each(-1, 2) + each(0, 2)}, 0.5)",
        f"Upsample(scale_factor={rng.choice([2, 1.5, 0.7])})",
        f"Linear({size[-1]}, 6)",
        f"PReLU({rng.choice([1, channels])})",
    ])  # fmt: skip


def random_network(seed):
    rng = random.Random(seed)
    start = (rng.randint(1, 4), *(rng.randint(7, 14) for _ in range(rng.randint(1, 3))))
    x, calls = torch.zeros(2, *start), []
    while len(calls) < 5:
        call = "nn." + random_layer(rng, x.shape[1], x.shape[2:])
        try:
            x = eval(call)(x)
        except (RuntimeError, ValueError):
            continue
        if not x.numel():
            return random_network(seed + 1000)
        calls.append(call)
    calls += ["nn.Flatten()", f"nn.Linear({x[0].numel()}, 3)"] * (seed % 2)
    return f"nn.Sequential({', '.join(calls)})", start


@pytest.mark.parametrize("seed", range(120))
def test_random_networks(seed):
    text, size = random_network(seed)
    model = eval(text)
    assert ours(text, size) == ours(model, size) == run(model, size)
    if not any(isinstance(layer, nn.Linear) for layer in model[:5]):  # with no size, it means flat
        assert params(net=text, dims=len(size) - 1).params == run(model, size)[1]


def branching_model():
    names = {"nn": nn, "F": F, "torch": torch}
    exec(BRANCHING, names)
    return names["Net"]()


def test_a_class_with_branches_and_a_shared_layer():
    assert ours(BRANCHING, (3, 16, 20)) == run(branching_model(), (3, 16, 20))


@pytest.mark.parametrize("seed", range(150))
def test_the_calls_shown_for_one_layer_are_that_layer(seed):
    rng = random.Random(seed)
    options = {
        "kernel": (rng.randint(1, 4), rng.randint(1, 4)),
        "stride": rng.choice([1, 2, 3, (2, 1)]),
        "dilation": rng.choice([1, 1, 2]),
        "padding": rng.choice(["same", "same", "same-lower", "full", 0, 1, "0:1,2:1"]),
    } | rng.choice(
        [{"filters": 4, "groups": 2}, {"separable": True}, {"transposed": True}, {"pool": "max"}]
    )
    (step,) = shape("2cx11x12", **options).layers
    expected = ((step.output.channels, *step.output.size), step.params, step.macs)
    for name, code in equivalents(step).items():
        assert code.calls or code.remark
        if code.calls:
            assert ours("; ".join(code.calls), (2, 11, 12)) == expected
        if code.calls and name == "PyTorch":
            with warnings.catch_warnings(action="ignore"):
                assert run(nn.Sequential(*map(eval, code.calls)), (2, 11, 12)) == expected


def export(model, size, path, **options):
    pytest.importorskip("onnx")
    with warnings.catch_warnings(action="ignore"):
        for weights in model.state_dict().values():  # an exporter merges tensors that are equal
            weights.copy_(torch.rand(weights.shape) + 1)
        options = {"dynamo": False, "input_names": ["x"], "do_constant_folding": False} | options
        torch.onnx.export(model.eval(), (torch.zeros(1, *size),), path, **options)
    return path


@pytest.mark.parametrize("seed", range(40))
def test_random_networks_through_onnx(seed, tmp_path):
    text, size = random_network(seed)
    model = eval(text)
    try:
        path = export(model, size, tmp_path / "a.onnx")
    except RuntimeError:
        return  # such as an adaptive pooling whose sizes do not divide
    assert ours(path, size) == run(model, size)


def test_onnx_with_branches_and_a_symbolic_size(tmp_path):
    model, axes = branching_model(), {"x": {0: "batch", 2: "height", 3: "width"}}
    path = export(model, (3, 16, 16), tmp_path / "a.onnx", dynamic_axes=axes)
    assert ours(path, (3, 18, 24)) == run(model, (3, 18, 24))
    assert params(net=path).params == params(net=BRANCHING).params
    assert shape("18x24", net=path).receptive_field == shape("18x24", net=BRANCHING).receptive_field
    with pytest.raises(ConvError, match="differ in size"):
        shape("17x24", net=path)


class Shuffled(nn.Module):
    """Operators that we have no rule for, and a dense layer on channels that were moved last."""

    def __init__(self):
        super().__init__()
        self.conv, self.dense, self.end = nn.Conv2d(3, 8, 3), nn.Linear(8, 6), nn.Conv2d(3, 2, 3)

    def forward(self, x):
        x = self.conv(x)
        n, _, h, w = x.shape
        x = x.view(n, 2, 4, h, w).transpose(1, 2).reshape(n, -1, h, w)
        a, b = self.dense(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2).chunk(2, dim=1)
        return self.end(a * b)


def test_onnx_infers_what_we_have_no_rule_for(tmp_path):
    model = Shuffled()
    path = export(model, (3, 9, 12), tmp_path / "a.onnx", dynamic_axes={"x": {0: "n", 2: "h"}})
    assert ours(path, (3, 15, 12)) == run(model, (3, 15, 12))
    with pytest.raises(ConvError, match="exported with"):
        ours(export(model, (3, 9, 12), path), (3, 15, 12))
