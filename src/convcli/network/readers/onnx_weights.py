"""Which of an ONNX model's stored tensors are parameters. Each counts once, where first used."""

from math import prod

import onnx

from convcli.network.graph import Counts
from convcli.network.readers.onnx_rules import words
from convcli.network.readers.onnx_tensors import Tensors

# The role of each input after the first. "-" and any beyond these are mere settings.
_ROLES = {
    op: words(roles)
    for ops, roles in (
        ("Conv ConvTranspose Gemm MatMul PRelu", "weights biases"),
        ("InstanceNormalization GroupNormalization LayerNormalization", "weights biases"),
        ("BatchNormalization", "weights biases buffers buffers"),
        ("DeformConv", "weights - biases"),
        ("LSTM GRU RNN", "weights weights biases"),
        ("ConvInteger MatMulInteger", "weights"),
        ("QLinearConv QLinearMatMul", "- - weights - - - - biases"),
        ("Resize Upsample Pad Clip QuantizeLinear DequantizeLinear", ""),
    )
    for op in words(ops)
}
# For the other operators, the role of any stored array of floats, where it is not "weights".
_OTHER_ROLES = {"Add": "biases", "Sub": "buffers", "Div": "buffers", "Where": "buffers"}


def weights_of(node: onnx.NodeProto) -> str:
    """The name of a convolution's or a product's weights."""
    return str(node.input[1 + _ROLES[node.op_type].index("weights")])


def operands(graph: onnx.GraphProto) -> set[str]:
    """The tensors that are used as weights or settings, rather than as data."""
    stored = {tensor.name for tensor in graph.initializer}
    return stored.union(*(node.input[1:] for node in graph.node if node.op_type in _ROLES))


class Weights:
    def __init__(self, graph: onnx.GraphProto, tensors: Tensors) -> None:
        self._tensors = tensors
        self._are_nodes = not graph.initializer  # a few exporters store weights as Constants
        given = {one.name for one in graph.input} & operands(graph)
        self._origins = {name: name for name in given | {one.name for one in graph.initializer}}
        self._counted: set[str] = set()

    def follow(self, node: onnx.NodeProto) -> None:
        """Note a node that sees no data: weights may be cast or transposed on their way."""
        if node.op_type == "Constant" and self._are_nodes:
            self._origins[node.output[0]] = node.output[0]
        elif node.input and node.input[0] in self._origins and node.op_type != "Shape":
            self._origins[node.output[0]] = self._origins[node.input[0]]

    def first_used_by(self, node: onnx.NodeProto) -> Counts:
        totals = dict.fromkeys(Counts._fields, 0)
        for place, name in enumerate(node.input):
            origin = self._origins.get(name)
            if origin and origin not in self._counted and (role := self._role(node, place)) != "-":
                self._counted.add(origin)
                totals[role] += prod(self._tensors.dims(origin) or ())
        return Counts(**totals)

    def _role(self, node: onnx.NodeProto, place: int) -> str:
        if node.op_type in _ROLES and place:
            return (*_ROLES[node.op_type][place - 1 :], "-")[0]
        name = node.input[place]
        is_array = self._tensors.dims(self._origins[name]) and self._tensors.is_float(name)
        return _OTHER_ROLES.get(node.op_type, "weights") if is_array else "-"
