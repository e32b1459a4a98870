"""An ONNX node, with a quantised or fused operator read as the plain one that it stands for."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

import onnx

from convcli.errors import ConvError, quoted
from convcli.network.readers.onnx.fused import unfuse

CONVOLUTIONS = ("Conv", "ConvTranspose")
POOLS = ("MaxPool", "AveragePool", "LpPool")
RECURRENT = ("LSTM", "GRU", "RNN")
PRODUCTS = (*CONVOLUTIONS, *RECURRENT, "Gemm", "MatMul", "Einsum", "Attention")

# The plain operator, and which inputs it takes. The others are scales and zero points.
_STANDARD = {
    "ConvInteger": ("Conv", (0, 1)),
    "QLinearConv": ("Conv", (0, 3, 8)),
    "DeformConv": ("Conv", (0, 1, 3)),
    "MatMulInteger": ("MatMul", (0, 1)),
    "QLinearMatMul": ("MatMul", (0, 3)),
    "QuantizeLinear": ("QuantizeLinear", (0,)),
    "DequantizeLinear": ("DequantizeLinear", (0,)),
    "CastLike": ("Cast", (0,)),
    # onnxruntime has these at any opset.
    "LayerNormalization": ("LayerNormalization", (0, 1, 2)),
    "SimplifiedLayerNormalization": ("RMSNormalization", (0, 1)),
    "Einsum": ("Einsum", tuple(range(1000))),  # as a part of its FusedMatMul
}
_UNARY = "AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax"
_RUNTIME = {  # what onnxruntime's quantiser and optimiser write
    **{f"QLinear{op}": (op, (0,)) for op in _UNARY},
    **{op: _STANDARD[op] for op in ("QuantizeLinear", "DequantizeLinear")},
    **dict.fromkeys(("Gelu", "QuickGelu"), ("Gelu", (0,))),
    "QLinearAdd": ("Add", (0, 3)),
    "QLinearMul": ("Mul", (0, 3)),
    "QLinearConcat": ("Concat", tuple(range(2, 3000, 3))),
    "QGemm": ("Gemm", (0, 3, 6)),
    "FusedConv": ("Conv", (0, 1, 2)),
    "FusedGemm": ("Gemm", (0, 1, 2)),
    "DynamicQuantizeMatMul": ("MatMul", (0, 1, 4)),
    "MatMulIntegerToFloat": ("MatMul", (0, 1, 6)),
    "DynamicQuantizeLSTM": ("LSTM", (0, 1, 2, 3)),
}
_PLAIN = {"": _STANDARD, "com.microsoft": _RUNTIME}


class Operator(NamedTuple):
    op: str
    inputs: tuple[str, ...]  # an empty name is an input left out
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    proto: onnx.NodeProto
    schema: onnx.defs.OpSchema | None  # None for one of onnxruntime's

    def input(self, place: int) -> str:
        return self.inputs[place] if place < len(self.inputs) else ""

    def names(self) -> tuple[str, str]:
        """A name and its block: /layer1/layer1.0/conv1/Conv is layer1.0.conv1, in layer1.0."""
        *path, op = re.split("/+", self.proto.name.removeprefix("node_").strip("/"))
        path = [part for part, inner in pairwise([*path, ""]) if not inner.startswith(f"{part}.")]
        is_module = self.op in (*CONVOLUTIONS, "Gemm", "MaxPool") or "Normalization" in self.op
        path += [] if path and is_module and op == self.op else [op]
        return ".".join(path) or self.outputs[0], path[0] if len(path) > 1 else ""


def plain_domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def plain_form(node: onnx.NodeProto) -> tuple[str, tuple[str, ...]]:
    """The operator and its inputs."""
    table = _PLAIN.get(plain_domain(node.domain), {})
    op, places = table.get(node.op_type, (node.op_type, range(len(node.input))))
    return op, tuple(node.input[place] for place in places if place < len(node.input))


def read_operators(graph: onnx.GraphProto, opsets: dict[str, int]) -> list[Operator]:
    return [_read_operator(part, opsets) for node in graph.node for part in unfuse(node)]


def _read_operator(node: onnx.NodeProto, opsets: dict[str, int]) -> Operator:
    domain, schema = plain_domain(node.domain), None
    try:
        schema = onnx.defs.get_schema(node.op_type, opsets.get(domain, 1), domain)
        if node.op_type.endswith("OrEqual"):  # whose first versions infer no shapes
            schema = onnx.defs.get_schema(node.op_type, domain)
    except onnx.defs.SchemaError:
        if node.op_type not in _PLAIN.get(domain, ()):
            name = quoted(f"{domain}.{node.op_type}".lstrip("."))
            raise ConvError(
                f"The operator {name} is not one of ONNX's own, so its size cannot be told. "
                "Export the model without custom operators."
            ) from None
    attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    return Operator(*plain_form(node), tuple(node.output), attributes, node, schema)
