"""Which of an ONNX model's stored tensors are parameters.

Weights may be cast, dequantised, joined or normalised on their way. So each tensor that does not
depend on the data has `origins`: the stored tensors that its values come from.
"""

from collections.abc import Iterable, Iterator
from math import prod
from typing import Literal

import onnx

from convcli.network.model import Parameter, Role
from convcli.network.readers.onnx.nodes import Operator
from convcli.network.readers.onnx.subgraphs import initializers
from convcli.network.readers.onnx.tensors import Tensors

_Slot = Role | Literal["-"]
_AFFINE: tuple[_Slot, ...] = ("-", "weights", "biases")

# The role of each input. "-" and any beyond these are data or mere settings.
ROLES: dict[str, tuple[_Slot, ...]] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "PRelu"), _AFFINE),
    **{f"{kind}Normalization": _AFFINE for kind in ("Instance", "Group", "Layer", "RMS")},
    **dict.fromkeys(("Gemm", "MatMul"), ("weights", "weights", "biases")),
    **dict.fromkeys(("GRU", "RNN"), ("-", "weights", "weights", "biases")),
    "LSTM": ("-", "weights", "weights", "biases", "-", "-", "-", "weights"),
    "BatchNormalization": (*_AFFINE, "buffers", "buffers"),
    **dict.fromkeys(("Resize", "Upsample", "Pad", "Clip", "Dropout", "Pow", "Range"), ()),
}
# For the other operators, the role of any stored array of numbers, where it is not "weights".
_OTHER_ROLES: dict[str, Role] = {
    "Add": "biases",
    **dict.fromkeys(("Sub", "Div", "Where", "GridSample", "ScatterND", "Attention"), "buffers"),
}


class WeightFinder:
    def __init__(self, graph: onnx.GraphProto, tensors: Tensors, data: set[str]) -> None:
        stored = initializers(graph)
        self._stored = {one.name for one in (*stored, *graph.input)} - data
        self._origins = {name: {name} for name in self._stored}
        self._scales: set[str] = set()  # of a quantisation that is worked out as the model runs
        # Most exporters keep Constants for settings and masks. A few store all weights so.
        self._are_nodes = not any(
            tensor.dims and _is_number(tensors, tensor.name) for tensor in stored
        )

    def follow(self, node: Operator) -> None:
        """Note where a node's outputs come from, if it sees no data."""
        if node.op == "ConstantOfShape" and node.inputs[0] in self._stored:
            self._stored.add(node.outputs[0])  # a stand-in for weights, in a model made for tests
        if node.op == "Constant" and self._are_nodes:
            self._stored.add(node.outputs[0])
        if node.op == "Constant" or node.outputs[0] in self._stored:
            self._origins[node.outputs[0]] = {node.outputs[0]}
        elif (
            node.op == "Div" and node.inputs[1] in self._scales and node.inputs[0] in self._origins
        ):
            self.pass_on(node.outputs[0], node.inputs[:1])  # a bias, which is quantised so
        elif not self._scales.isdisjoint(node.inputs):
            self._scales.update(node.outputs)
        elif node.op not in ("Shape", "Size"):
            # Weights are standardised by a batch norm whose statistics are mere placeholders.
            names = node.inputs[:3] if node.op == "BatchNormalization" else node.inputs
            for output in node.outputs:
                self.pass_on(output, names)

    def pass_on(self, name: str, sources: Iterable[str]) -> None:
        if name:
            self._origins[name] = {one for x in sources for one in self._origins.get(x, ())}

    def mark_scales(self, names: tuple[str, ...]) -> None:
        self._scales.update(names)

    def used_by(self, node: Operator, tensors: Tensors) -> Iterator[Parameter]:
        for place, name in enumerate(node.inputs):
            is_named = node.op in ROLES
            role = _OTHER_ROLES.get(node.op, "weights")
            slot = (*ROLES[node.op][place:], "-")[0] if is_named else role
            for origin in self._origins.get(name, ()):
                dims = tensors.dims(origin)
                is_kept = origin in self._stored or _takes_constants(node, place)
                is_number = _is_number(tensors, origin) or (is_named and slot == "biases")
                if slot != "-" and dims and is_kept and is_number and _may_train(tensors, origin):
                    cells = prod(count or 0 for count in dims)
                    yield Parameter(origin, cells, slot, bits=tensors.bits(origin))


def _takes_constants(node: Operator, place: int) -> bool:
    """A Constant counts in the place of a layer's weights, or as an embedding's table."""
    if "Normalization" in node.op:  # a norm with no gain or bias is exported with ones and zeros
        return False
    return node.op in ROLES or (node.op, place) == ("Gather", 0)


def _is_number(tensors: Tensors, name: str) -> bool:
    """Floats, and integers as narrow as quantised weights. Wider ones are shapes and indexes."""
    return "INT" not in tensors.type_name(name) or tensors.bits(name) <= 16


def _may_train(tensors: Tensors, name: str) -> bool:
    return tensors.type_name(name) not in ("INT64", "BOOL", "STRING")
