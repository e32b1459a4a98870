"""Operators that onnxruntime's optimiser and quantiser made of several, taken apart again."""

from collections.abc import Callable, Iterator
from typing import Any

from onnx import NodeProto, TensorProto, helper

_RUNTIME = "com.microsoft"
_PACKED_TYPES = {4: TensorProto.UINT4, 8: TensorProto.UINT8}


def unfuse(node: NodeProto) -> list[NodeProto]:
    """Any other node comes back as it is, and so does a form of these that is not known."""
    if node.domain != _RUNTIME or node.op_type not in _RULES:
        return [node]
    settings = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    return list(_RULES[node.op_type](node, settings)) or [node]


def _part(node: NodeProto, op: str, inputs: list[str], output: str, **settings: Any) -> NodeProto:
    name = node.name if output == node.output[0] else f"{node.name}_{output.rpartition('#')[2]}"
    return helper.make_node(op, list(filter(None, inputs)), [output], name, **settings)


def _gelu(node: NodeProto, _: dict[str, Any]) -> Iterator[NodeProto]:
    source, bias = (*node.input, "")[:2]
    if bias:
        yield _part(node, "Add", [source, bias], source := f"{node.output[0]}#bias")
    yield _part(node, "Gelu", [source], node.output[0], domain=_RUNTIME)


def _skip_norm(node: NodeProto, _: dict[str, Any]) -> Iterator[NodeProto]:
    source, skip = node.input[:2]
    stored = [*node.input[2:], "", ""]
    bias = stored.pop(1 if "Simplified" in node.op_type else 2)
    total = "".join(node.output[3:]) or f"{node.output[0]}#skip"
    if bias:
        yield _part(node, "Add", [source, bias], source := f"{node.output[0]}#bias")
    yield _part(node, "Add", [source, skip], total)
    yield _part(node, node.op_type.removeprefix("Skip"), [total, *stored], node.output[0])


def _matmul(node: NodeProto, settings: dict[str, Any]) -> Iterator[NodeProto]:
    left = "ki" if settings.get("transA") else "ik"
    right = "jk" if settings.get("transB") else "kj"
    if not (settings.get("transBatchA") or settings.get("transBatchB")):
        equation = f"...{left},...{right}->...ij"
        yield _part(node, "Einsum", [*node.input], node.output[0], equation=equation)


def _packed_matmul(node: NodeProto, settings: dict[str, Any]) -> Iterator[NodeProto]:
    """Its weights are stored in padded blocks of bytes. A tensor with no values stands for them."""
    if kind := _PACKED_TYPES.get(settings.get("bits", 4)):
        dims, weights = (settings["K"], settings["N"]), f"{node.input[1]}#unpacked"
        value = TensorProto(dims=dims, data_type=kind, data_location=TensorProto.EXTERNAL)
        yield _part(node, "Constant", [], weights, value=value)
        inputs = [node.input[0], weights, "", "", *node.input[5:]]
        yield helper.make_node(
            "DynamicQuantizeMatMul", inputs, node.output, node.name, domain=_RUNTIME
        )


_RULES: dict[str, Callable[[NodeProto, dict[str, Any]], Iterator[NodeProto]]] = {
    **dict.fromkeys(("FastGelu", "BiasGelu"), _gelu),
    **dict.fromkeys(("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"), _skip_norm),
    "FusedMatMul": _matmul,
    "MatMulNBits": _packed_matmul,
}
