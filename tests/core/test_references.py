"""Agreement with PyTorch, ONNX, WebNN, and each library that --like stands for."""

import json
import shutil
import subprocess

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

from convcli import ConvError, conv1d, conv2d

CONV = {1: conv1d, 2: conv2d}


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def in_torch(torch, name, *arrays, **options):
    tensors = (torch.as_tensor(np.array(array, float, order="C")) for array in arrays)
    return getattr(torch.nn.functional, name)(*tensors, **options).numpy()


@pytest.mark.parametrize("dims", [1, 2])
def test_whole_layers_against_pytorch(torch, rng, dims):
    for _ in range(150):
        x, w, options = naive.random_layer(rng, dims)
        x, w, mixing = (
            x + rng.random(x.shape),
            w + rng.random(w.shape),
            rng.normal(size=(3, len(w))),
        )
        bias, pool = rng.normal(size=3), rng.choice(["max", "avg"])
        activation = rng.choice(["relu", "leaky-relu", "sigmoid", "tanh"])
        sides = naive.all_pads(x, w, options["stride"], options["dilation"], options["padding"])
        padded = np.pad(x, [(0, 0)] * 2 + sides, naive.NUMPY_BORDERS[options["border"]])
        kernel = np.flip(w, tuple(range(-dims, 0))) if options["flip"] else w
        slide = {key: options[key] for key in ("stride", "dilation", "groups")}
        layer = {"pointwise": mixing, "bias": bias, "activation": activation, "pool": f"{pool}:3:2"}
        try:
            want = in_torch(torch, f"conv{dims}d", padded, kernel, **slide)
            want = in_torch(torch, f"conv{dims}d", want, mixing.reshape(3, -1, *[1] * dims), bias)
            want = in_torch(torch, activation.replace("-", "_"), want)
            want = in_torch(torch, f"{pool}_pool{dims}d", want, kernel_size=3, stride=2)
        except RuntimeError:
            with pytest.raises(ConvError, match="does not fit"):
                CONV[dims](x, w, **layer, **options)
        else:
            assert_allclose(CONV[dims](x, w, **layer, **options), want, atol=1e-10)


@pytest.mark.parametrize("dims", [1, 2])
def test_transposed_against_pytorch(torch, rng, dims):
    for _ in range(100):
        x, w, options = naive.random_layer(rng, dims, is_transposed=True)
        options["padding"] = [min(sides) for sides in options["padding"]]
        if (
            naive.transposed(x, w, **options | {"padding": [(p, p) for p in options["padding"]]})
            is not None
        ):
            want = in_torch(torch, f"conv_transpose{dims}d", x, w, **options)
            assert_array_equal(CONV[dims](x, w, transposed=True, **options), want)


@pytest.mark.parametrize(
    ("x", "w", "options"),
    [
        ((2, 3, 99, 97), (16, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((1, 256, 14, 14), (256, 256, 3, 3), {"padding": 1}),
        ((1, 512, 7, 7), (512, 512, 3, 3), {"padding": 1}),
        ((5, 64, 28, 28), (96, 64, 1, 1), {}),
        ((3, 48, 40, 40), (48, 1, 3, 3), {"groups": 48, "padding": 1}),
        ((1, 64, 30, 30), (128, 16, 3, 3), {"groups": 4, "dilation": 2}),
    ],
)
def test_real_layers_against_pytorch(torch, rng, x, w, options):
    x, w = rng.normal(size=x), rng.normal(size=w)
    want = in_torch(torch, "conv2d", x, w, **options)
    assert_allclose(conv2d(x, w, **options), want, atol=1e-10)
    assert_allclose(conv2d(x.astype("f4"), w.astype("f4"), **options), want, atol=1e-3)


def test_deformable_against_onnx(rng):
    helper = pytest.importorskip("onnx.helper")
    from onnx.reference import ReferenceEvaluator

    for _ in range(12):
        groups, offset_groups = rng.choice([1, 2], 2).tolist()
        stride, dilation, size = (rng.integers(1, 3, 2).tolist() for _ in range(3))
        top, left, bottom, right = pads = rng.integers(0, 2, 4).tolist()
        x, w = rng.normal(size=(2, 4, 5, 4)), rng.normal(size=(2, 4 // groups, *size))
        options = {"stride": stride, "dilation": dilation, "groups": groups}
        options["padding"] = [(top, bottom), (left, right)]
        output, taps = conv2d(x, w, **options).shape[2:], offset_groups * size[0] * size[1]
        offsets, mask = rng.normal(0, 1.5, (2, 2 * taps, *output)), rng.random((2, taps, *output))
        given = {"x": x, "w": w, "offsets": offsets, "bias": rng.normal(size=2), "mask": mask}
        attributes = {"strides": stride, "dilations": dilation, "pads": pads, "group": groups}
        node = helper.make_node(
            "DeformConv", list(given), ["y"], offset_group=offset_groups, **attributes
        )
        (want,) = ReferenceEvaluator(node).run(None, given)
        got = conv2d(x, w, offsets=offsets, mask=mask, bias=given["bias"], **options)
        assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("dims", [1, 2])
def test_whole_offsets_are_shifts(rng, dims):
    for _ in range(20):
        x, w, options = naive.random_layer(rng, dims)
        x = np.where(rng.random(x.shape) < 0.05, np.nan, x)
        options |= {"padding": [(8, 8)] * dims}
        offsets = np.ones((w[0, 0].size * dims, *CONV[dims](x, w, **options).shape[2:]))
        want = naive.convolve(x, w, **options | {"padding": [(7, 9)] * dims})
        assert_allclose(CONV[dims](x, w, offsets=offsets, **options), want.astype(float))


def webnn_cases(corpus, name):
    for case in json.loads((corpus / "webnn" / f"wpt_{name}.json").read_text())["tests"]:
        graph = case["graph"]
        arrays = {
            key: np.array(value["data"], value["descriptor"]["dataType"]).reshape(
                value["descriptor"]["shape"]
            )
            for key, value in (graph["inputs"] | graph["expectedOutputs"]).items()
        }
        (operator,) = graph["operators"]
        given = {
            key: value for argument in operator["arguments"] for key, value in argument.items()
        }
        options = given.get("options", {})
        operands = (given["input"], given["filter"], options.get("bias"), operator["outputs"])
        yield *map(arrays.get, operands), options


@pytest.mark.parametrize(("name", "count"), [("conv2d", 40), ("conv_transpose2d", 42)])
def test_webnn(corpus, name, count):
    cases = list(webnn_cases(corpus, name))
    assert len(cases) == count
    for x, w, bias, want, given in cases:
        last, is_transposed = given.get("inputLayout") == "nhwc", name != "conv2d"
        first = "iohw" if is_transposed else "oihw"
        wanted = f"hw{first[1::-1]}" if last else first
        w = np.einsum(f"{given.get('filterLayout', first)}->{wanted}", w)
        options = {
            "stride": given.get("strides"),
            "dilation": given.get("dilations"),
            "padding": np.reshape(given.get("padding", [0] * 4), (2, 2)),
            "groups": given.get("groups"),
            "transposed": is_transposed,
            "channels_last": last,
            "bias": bias,
        }
        extra = given.get("outputPadding")
        if "outputSizes" in given:
            size = conv2d(x, w, **options).shape[2 - last : 4 - last]
            extra = np.subtract(given["outputSizes"], size).tolist()
        tolerance = 1e-3 if x.dtype == np.float16 else 1e-6
        got = conv2d(x, w, output_padding=extra, **options)
        assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def pairs(rng, dims, count=120):
    """Odd and even kernels, some longer than the input."""
    for _ in range(count):
        yield (rng.integers(-9, 10, rng.integers(1, 7, dims)).astype(float) for _ in range(2))


@pytest.mark.parametrize("padding", [None, "full", "same", "valid"])
def test_like_numpy(rng, padding):
    for x, k in pairs(rng, 1):
        want = np.convolve(x, k, padding or "full")
        assert_array_equal(conv1d(x, k, like="numpy", padding=padding), want)


@pytest.mark.parametrize("padding", [None, "full", "same", "valid"])
@pytest.mark.parametrize(
    ("dims", "theirs"), [(1, signal.convolve), (2, signal.convolve), (2, signal.convolve2d)]
)
def test_like_scipy(rng, padding, dims, theirs):
    for x, k in pairs(rng, dims):
        try:
            want = theirs(x, k, padding or "full")
        except ValueError:
            with pytest.raises(ConvError):
                CONV[dims](x, k, like="scipy", padding=padding)
        else:
            assert_allclose(CONV[dims](x, k, like="scipy", padding=padding), want, atol=1e-9)


@pytest.mark.parametrize("dims", [1, 2])
def test_like_ndimage(rng, dims):
    for x, k in pairs(rng, dims):
        assert_array_equal(CONV[dims](x, k, like="ndimage"), ndimage.convolve(x, k))


def test_like_opencv(rng):
    cv2 = pytest.importorskip("cv2")
    for x, k in pairs(rng, 2):
        assert_allclose(conv2d(x, k, like="opencv"), cv2.filter2D(x, -1, k), atol=1e-9)
        colour = np.dstack([x, -x, x + 1])
        assert_allclose(conv2d(colour, k, like="opencv"), cv2.filter2D(colour, -1, k), atol=1e-9)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("dims", [1, 2])
def test_like_torch(torch, rng, dims):
    for x, k in pairs(rng, dims):
        want = in_torch(torch, f"conv{dims}d", x[None], k[None, None], padding="same")[0]
        assert_array_equal(CONV[dims](x, k, like="torch", padding="same"), want)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_like_keras(torch, rng, monkeypatch, tmp_path, is_transposed):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    keras = pytest.importorskip("keras")
    theirs = keras.ops.conv_transpose if is_transposed else keras.ops.conv
    for _ in range(40):
        x = rng.integers(-9, 10, (1, *rng.integers(1, 8, 2), 2)).astype("f4")
        w = rng.integers(-9, 10, (*rng.integers(1, 6, 2), 2, 2)).astype("f4")
        stride = tuple(rng.integers(1, 4, 2).tolist())
        want = theirs(x, w, strides=stride, padding="same").detach().numpy()
        got = conv2d(x, w, like="keras", stride=stride, padding="same", transposed=is_transposed)
        assert_array_equal(got, want)


@pytest.mark.skipif(not shutil.which("octave"), reason="needs Octave")
@pytest.mark.parametrize("dims", [1, 2])
def test_like_matlab(rng, dims):
    def typed(array):
        return "[" + ";".join(" ".join(map(str, row)) for row in np.atleast_2d(array)) + "]"

    cases = [(x, k, mode) for x, k in pairs(rng, dims, 60) for mode in ("full", "same", "valid")]
    function = "conv" if dims == 1 else "conv2"
    script = "".join(
        f"printf('%d ', {function}({typed(x)}, {typed(k)}, '{mode}').'); disp('');\n"
        for x, k, mode in cases
    )
    done = subprocess.run(
        ["octave", "-qfH"], input=script, capture_output=True, text=True, check=True
    )
    for (x, k, mode), line in zip(cases, done.stdout.splitlines(), strict=True):
        if line.strip():
            got = CONV[dims](x, k, like="matlab", padding=mode)
            assert got.ravel().tolist() == list(map(float, line.split()))
        else:  # its empty result is our message
            with pytest.raises(ConvError, match="does not fit"):
                CONV[dims](x, k, like="matlab", padding=mode)


def test_an_explicit_option_beats_the_preset():
    assert conv1d([1, 2, 3], [1, 10], like="numpy", flip=False, padding="valid").tolist() == [
        21,
        32,
    ]
