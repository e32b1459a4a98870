"""ONNX files that PyTorch would not write."""

import numpy as np
import pytest

from convcli import ConvError, params, shape
from convcli.network import Shape

onnx = pytest.importorskip("onnx")
make = onnx.helper


@pytest.fixture
def save(tmp_path):
    def saved(nodes, dims, weights, opset=17, **options):
        graph = make.make_graph(
            nodes,
            "test",
            [make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, dims)],
            [make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
            [
                onnx.numpy_helper.from_array(np.ones(size, "f"), name)
                for name, size in weights.items()
            ],
        )
        model = make.make_model(graph, opset_imports=[make.make_opsetid("", opset)])
        onnx.save(model, tmp_path / "a.onnx", **options)
        return tmp_path / "a.onnx"

    return saved


def test_channels_last_without_its_external_weights(save, tmp_path):
    nodes = [
        make.make_node("Transpose", ["x"], ["t"], perm=[0, 3, 1, 2]),
        make.make_node("Conv", ["t", "w"], ["y"], auto_pad="SAME_UPPER", strides=[2, 2]),
    ]
    path = save(
        nodes, ["n", 15, 20, 3], {"w": (64, 3, 5, 5)}, save_as_external_data=True, location="w"
    )
    (tmp_path / "w").unlink()
    summary = shape(net=path)
    assert (summary.input, summary.output) == (Shape((15, 20), 3), Shape((8, 10), 64))
    assert (summary.params, summary.receptive_field) == (4800, (5, 5))


@pytest.mark.parametrize("opset", [11, 22])
def test_pooling_strides_by_one_and_drops_a_window_in_the_padding(save, opset):
    nodes = [
        make.make_node("MaxPool", ["x"], ["a"], kernel_shape=[2]),
        make.make_node(
            "AveragePool", ["a"], ["b"], kernel_shape=[4], strides=[4], pads=[2, 2], ceil_mode=1
        ),
        make.make_node("Sin", ["b"], ["y"]),
    ]
    assert shape(net=save(nodes, [1, 1, 10], {}, opset)).output.size == (3,)


def test_another_size_gets_the_usual_diagnosis(save):
    nodes = [
        make.make_node("Conv", ["x", "w"], ["a"]),
        make.make_node("Flatten", ["a"], ["b"]),
        make.make_node("Gemm", ["b", "m"], ["y"], transB=1),
    ]
    path = save(nodes, [1, 1, 8, 8], {"w": (2, 1, 3, 3), "m": (10, 72)})
    with pytest.raises(ConvError, match="in_features should be 98, not 72"):
        shape("9x9", net=path)
    with pytest.raises(ConvError, match="smallest input is 3×3"):
        shape("2x2", net=path)


def test_a_custom_operator_is_named(save):
    with pytest.raises(ConvError, match=r"mine\.Magic"):
        params(net=save([make.make_node("Magic", ["x"], ["y"], domain="mine")], [1, 1, 8], {}))


def test_damage_gets_a_message(save, convcli, rng):
    nodes = [make.make_node("Conv", ["x", "w"], ["y"], strides=[2, 1], pads=[1] * 4, group=1)]
    path = save(nodes, [1, 1, 8, 8], {"w": (1, 1, 2, 2)})
    whole = path.read_bytes()
    assert convcli("params", "--net", "-", stdin=whole).out == "4\n"
    for place in range(len(whole)):
        for data in (whole[:place], whole[:place] + bytes([place % 2]) + whole[place + 1 :]):
            path.write_bytes(data)
            convcli("shape", "--net", path, "--steps", code=None)
