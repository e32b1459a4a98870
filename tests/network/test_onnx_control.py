"""If, Loop and Scan, and the operators that onnxruntime fuses, against onnxruntime."""

import io
import random

import numpy as np
import pytest

from convcli import ConvError, params, shape

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")
parser = pytest.importorskip("onnx.parser")


@pytest.fixture
def save(tmp_path):
    def saved(text, opset=17, **weights):
        """A graph in ONNX's own text. Each of `weights` is a shape, or else the values."""
        head = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
        model = parser.parse_model(head + text)
        for name, given in weights.items():
            values = np.ones(given, "f") if type(given) is tuple else np.asarray(given)
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
        onnx.save(model, tmp_path / "a.onnx")
        return tmp_path / "a.onnx"

    return saved


def run(path, *dims):
    results = runtime.InferenceSession(path).run(None, {"x": np.ones(dims, "f")})
    return [list(one.shape) for one in results]


def figures(path, *dims):
    summary = shape(f"torch.Size({list(dims)})", net=path)
    return summary.outputs, summary.params, summary.macs, summary.complete


BY_DATA = "total = ReduceSum<keepdims=0>(x) go = Greater(total, zero)"
BY_SIZE = "size = Size(x) go = Greater(size, four)"
BRANCHES = """g (float[n, 4] x) => (float[] y) {{ {condition}
    y = If(go) <then_branch = a () => (float[] r) {{ r = MatMul(x, v) }},
                else_branch = b () => (float[] r) {{ {other} }}> }}"""
LONGER = "t = MatMul(x, u) r = MatMul(t, w)"


def branches(save, condition=BY_DATA, other=LONGER, **weights):
    text = BRANCHES.format(condition=condition, other=other)
    weights = {"v": (4, 3), "u": (4, 5), "w": (5, 3), **weights}
    return save(text, zero=np.float32(0), four=4, **weights)


@pytest.mark.parametrize(("rows", "macs"), [(1, 35), (2, 12)])
def test_sizes_choose_a_branch_and_both_hold_weights(save, rows, macs):
    path = branches(save, BY_SIZE)
    assert figures(path, rows, 4) == (run(path, rows, 4), 47, macs, True)
    assert (params(net=path).params, params(net=path).buffers) == (47, 0)


def test_values_choose_a_branch(save):
    assert figures(branches(save), 2, 4) == ([[2, 3]], 47, 12, False)
    assert "cheaper branch" in shape(4, net=branches(save)).omissions[0]
    alike = branches(save, other="r = MatMul(x, u)", u=(4, 3))
    assert figures(alike, 2, 4) == ([[2, 3]], 24, 12, True)


def test_sizes_on_which_the_branches_differ_are_not_known(save):
    path = branches(save, w=(5, 7))
    assert params("torch.Size([2, 4])", net=path).outputs == [[2, None]]


def test_a_branch_that_does_not_fit(save):
    summary = shape(4, net=branches(save, v=(9, 2)))
    assert (summary.output.channels, summary.params, summary.macs) == (3, 53, 35)
    assert "does not fit" in summary.omissions[0]
    with pytest.raises(ConvError, match="should be 4, not 9"):
        shape(4, net=branches(save, v=(9, 2), u=(9, 5)))


def test_each_branch_stores_its_own_weights_under_one_name(save):
    path = save("""g (float[1, 2] x, bool go) => (float[] y) { y = If(go) <
        then_branch = a () => (float[] r) <float[2, 1] w = {1, 2}> { r = MatMul(x, w) },
        else_branch = b () => (float[] r) <float[2, 2] w = {1, 2, 3, 4}> { r = MatMul(x, w) }>
    }""")
    assert params(net=path).params == 6


LOOP = """g (float[n, 4] x) => (float[] y, float[] rows) {{
    y, last, rows = Loop({limit}, {start}, x, none) <body = b
        (int64 i, bool c, float[] h, int64 k) => (bool go, float[] h2, int64 k2, float[] row) {{
        k2 = Add(k, one) {condition} {step} row = MatMul(h, v) }}> }}"""


def loop(save, limit="five", start="yes", condition="go = Identity(c)", step="h2 = MatMul(h, w)"):
    text = LOOP.format(limit=limit, start=start, condition=condition, step=step)
    counts = {"none": 0, "one": 1, "three": 3, "five": 5, "yes": True, "no": False}
    return save(text, w=(4, 4), v=(4, 2), zero=np.float32(0), **counts)


@pytest.mark.parametrize(
    ("settings", "trips"),
    [
        ({}, 5),
        ({"start": '""'}, 5),
        ({"limit": '""', "condition": "go = Less(k2, three)"}, 3),
        ({"condition": "go = Less(i, three)"}, 4),
        ({"limit": "one", "condition": "go = Less(i, three)"}, 1),
    ],
)
def test_a_loop_whose_trips_are_known(save, settings, trips):
    path = loop(save, **settings)
    assert figures(path, 3, 4) == (run(path, 3, 4), 24, 24 * trips, True)
    assert shape(4, net=path).macs == 24 * trips


def test_a_loop_that_never_starts(save):
    assert figures(loop(save, start="no"), 3, 4) == ([[3, 4], [0, 3, 2]], 24, 0, True)


def test_a_loop_that_values_stop(save):
    path = loop(save, condition="total = ReduceSum<keepdims=0>(h) go = Less(total, zero)")
    assert figures(path, 3, 4) == ([[3, 4], [None, 3, 2]], 24, 0, False)
    assert "how often" in shape(4, net=path).omissions[0]


def test_a_state_that_grows_has_no_one_size(save):
    path = loop(save, step="h2 = Concat<axis=0>(h, h)")
    assert figures(path, 3, 4) == ([[None, 4], [5, None, 2]], 8, 0, False)


def test_a_scan_along_time_does_not_count_its_first_state(save):
    text = """g (float[2, t, 4] x) => (float[] y, float[] rows) {
        y, rows = Scan(first, x) <num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1],
        body = b (float[2, 3] h, float[2, 4] step) => (float[2, 3] h2, float[2, 3] row) {
            p = MatMul(step, w) q = MatMul(h, u) h2 = Add(p, q) row = Tanh(h2) }> }"""
    path = save(text, first=(2, 3), w=(4, 3), u=(3, 3))
    assert figures(path, 2, 7, 4) == (run(path, 2, 7, 4), 21, 7 * 21, True)
    assert (params(net=path).params, params(net=path).macs) == (21, None)


def test_a_scan_along_stacked_weights(save):
    text = """g (float[n, 4] x) => (float[] y) { y = Scan(x, stack) <num_scan_inputs=1,
        body = b (float[n, 4] h, float[4, 4] w) => (float[n, 4] h2) { h2 = MatMul(h, w) }> }"""
    path = save(text, stack=(6, 4, 4))
    assert figures(path, 2, 4) == (run(path, 2, 4), 96, 96, True)


@pytest.mark.filterwarnings("ignore")
def test_a_scripted_loop_from_pytorch(tmp_path):
    torch = pytest.importorskip("torch")

    class Steps(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.read, self.mix = torch.nn.Linear(4, 6), torch.nn.Linear(6, 6)

        def forward(self, x):
            state = torch.zeros(x.size(0), 6)
            for time in range(x.size(1)):
                state = torch.tanh(self.read(x[:, time]) + self.mix(state))
            return state

    file, names = io.BytesIO(), {"input_names": ["x"], "dynamic_axes": {"x": [0, 1]}}
    torch.onnx.export(torch.jit.script(Steps()), torch.ones(1, 3, 4), file, dynamo=False, **names)
    (path := tmp_path / "a.onnx").write_bytes(file.getvalue())
    assert figures(path, 2, 9, 4) == (run(path, 2, 9, 4), 72, 9 * 60, True)


def test_damaged_subgraphs_get_a_message(save, fuzz_seeds):
    originals = [make(save).read_bytes() for make in (branches, loop)]
    path = branches(save)
    for seed in fuzz_seeds:
        chance = random.Random(seed)
        data = bytearray(chance.choice(originals))
        data[chance.randrange(len(data))] = chance.randrange(128)
        path.write_bytes(data)
        try:
            assert params(4, net=path).params >= 0
        except ConvError as error:
            assert str(error).endswith(".")


@pytest.mark.parametrize(
    ("call", "weights", "count", "macs"),
    [
        ("FastGelu(x)", {}, 0, 0),
        ("BiasGelu(x, b)", {"b": (32,)}, 32, 0),
        ("SkipLayerNormalization(x, x, g, b, c)", dict.fromkeys("gbc", (32,)), 96, 0),
        ("SkipSimplifiedLayerNormalization(x, x, g, b)", dict.fromkeys("gb", (32,)), 64, 0),
        ("FusedMatMul<transB=1>(x, w)", {"w": (5, 32)}, 160, 3 * 160),
        ("FusedMatMul<transA=1>(x, x)", {}, 0, 3 * 32 * 32),
        (
            "MatMulNBits<K=32, N=5, bits=4, block_size=16>(x, w, s)",
            {"w": np.ones((5, 2, 8), "u1"), "s": (10,)},
            160,
            3 * 160,
        ),
    ],
)
@pytest.mark.parametrize("opset", [11, 17])
def test_a_fused_operator(save, call, weights, count, macs, opset):
    text = f"g (float[2, 3, 32] x) => (float[] y) {{ t = com.microsoft.{call} y = Neg(t) }}"
    path = save(text.replace("float[] y", "float[a, b, c] y"), opset, **weights)
    assert figures(path, 2, 3, 32) == (run(path, 2, 3, 32), count, macs, True)


def test_a_comparison_from_before_onnx_inferred_its_shape(save):
    path = save("g (float[2, 3] x) => (bool[a, b] y) { y = LessOrEqual(x, x) }", 15)
    assert shape(net=path).outputs == [[2, 3]]


def test_a_bias_that_is_quantised_as_the_model_runs(save):
    text = """g (float[1, 2, 5] x) => (float[] y) {
        q, scale, zero = DynamicQuantizeLinear(x) both = Mul(scale, scales)
        sums = ConvInteger(q, w, zero) steps = Div(b, both) whole = Cast<to=6>(steps)
        biased = Add(sums, whole) floats = Cast<to=1>(biased) y = Mul(floats, both) }"""
    summary = params(net=save(text, w=np.ones((4, 2, 3), "u1"), b=(4, 1), scales=(4, 1)))
    assert (summary.weights, summary.biases, summary.buffers) == (24, 4, 0)


def test_a_layer_inside_a_loop_has_no_output_to_draw(save):
    from convcli.network.readers.onnx import find_output

    path = str(loop(save))
    assert find_output(path, "y") == "y"
    with pytest.raises(ConvError, match="inside another operator"):
        find_output(path, "h2")
