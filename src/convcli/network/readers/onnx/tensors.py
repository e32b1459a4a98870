"""The type and shape of every tensor in an ONNX graph, for one size of its inputs.

ONNX's shape inference runs a node at a time, so that the small tensors which exporters compute
from shapes (the targets of Reshape, Pad and Resize) can be worked out on the way.
"""

import re
import warnings
from contextlib import suppress
from math import prod
from typing import Any

import onnx
from onnx import helper, numpy_helper, shape_inference

from convcli.network.layers import Dims
from convcli.network.model import Tensor
from convcli.network.readers.onnx.nodes import Operator, plain_domain
from convcli.network.readers.onnx.subgraphs import initializers

_MOST_FOLDED = 64  # values in a tensor that may describe a shape
_FOLDED = re.compile(
    "Identity|Gather|Unsqueeze|Squeeze|Concat|Slice|Split|Cast|Reshape|Flatten|Transpose|Add|Sub|"
    "Mul|Div|Mod|Neg|Abs|Floor|Ceil|Round|Sqrt|Pow|Reciprocal|Clip|Min|Max|Equal|Less(OrEqual)?|"
    "Greater(OrEqual)?|Where|Not|And|Or|Constant(OfShape)?|Expand|Tile|Range|Reduce(Prod|M..|Sum)"
)


def dims_of(kind: onnx.TypeProto) -> Dims | None:
    """Symbolic axes are None. So is the whole, if even the number of axes is not known."""
    if not kind.tensor_type.HasField("shape"):
        return None
    dims = kind.tensor_type.shape.dim
    return tuple(
        n.dim_value if n.HasField("dim_value") and n.dim_value >= 0 else None for n in dims
    )


class Tensors:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._imports = list(model.opset_import)
        self.opsets = {plain_domain(one.domain): one.version for one in self._imports}
        self._types = {one.name: one.type for one in model.graph.input}
        self._values: dict[str, onnx.TensorProto] = {}
        self.data: dict[str, Tensor] = {}  # those that depend on the values of the inputs
        self._folded: dict[object, list[onnx.TensorProto]] = {}  # shared between copies
        for tensor in initializers(model.graph):
            self.store(tensor.name, tensor)

    def copy(self) -> "Tensors":
        twin = object.__new__(Tensors)
        vars(twin).update(vars(self))
        twin._types, twin._values, twin.data = {**self._types}, {**self._values}, {**self.data}
        return twin

    def dims(self, name: str) -> Dims | None:
        return dims_of(self._types[name]) if name in self._types else None

    def values(self, name: str) -> list[Any] | None:
        if name not in self._values:
            return None
        return list(numpy_helper.to_array(self._values[name]).ravel().tolist())

    def element(self, name: str) -> int:
        return int(self._types[name].tensor_type.elem_type) if name in self._types else 0

    def type_name(self, name: str) -> str:
        return str(onnx.TensorProto.DataType.Name(self.element(name)))

    def bits(self, name: str) -> int:
        kind = self.type_name(name)
        stated = re.search(r"\d+", kind)
        return int(stated[0]) if stated else {"DOUBLE": 64, "BOOL": 8}.get(kind, 32)

    def set_dims(self, name: str, dims: Dims, like: str = "") -> None:
        """A tensor whose type was not inferred takes that of the one that it is `like`."""
        element = self.element(name) or self.element(like)
        self._types[name] = helper.make_tensor_type_proto(element, dims)

    def declare(self, name: str, element: int, dims: Dims | None) -> None:
        """A tensor whose values are not known."""
        self._types[name] = helper.make_tensor_type_proto(element, dims)
        self._values.pop(name, None)

    def alias(self, name: str, source: str, owner: "Tensors | None" = None) -> None:
        owner = owner or self
        if source in owner._types:
            self._types[name] = owner._types[source]
        if source in owner._values:
            self._values[name] = owner._values[source]
        if source in owner.data:
            self.data[name] = owner.data[source]

    def store(self, name: str, tensor: onnx.TensorProto) -> None:
        self._types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if prod(tensor.dims) <= _MOST_FOLDED and tensor.data_location != onnx.TensorProto.EXTERNAL:
            self._values[name] = tensor

    def infer(self, node: Operator) -> None:
        """Find the node's outputs. They stay unknown if its inputs are, or do not fit."""
        inputs = [name for name in node.proto.input if name]
        if node.op == "Constant" and "value" in node.attributes:
            self.store(node.outputs[0], node.attributes["value"])
        elif node.schema and all(name in self._types for name in inputs):
            types = {name: self._types[name] for name in inputs}
            values = {name: self._values[name] for name in inputs if name in self._values}
            with suppress(shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
                self._types |= shape_inference.infer_node_outputs(
                    node.schema, node.proto, types, values, opset_imports=self._imports
                )
            if node.op in ("Shape", "Size"):
                self._measure(node)
            elif _FOLDED.fullmatch(node.op) and len(values) == len(types):
                self._fold(node, values)

    def _measure(self, node: Operator) -> None:
        if (dims := self.dims(node.inputs[0])) is None:
            return
        dims = dims[node.attributes.get("start") : node.attributes.get("end")]
        if None not in dims:
            counts = [count or 0 for count in dims]
            shape, values = ([len(dims)], counts) if node.op == "Shape" else ([], [prod(counts)])
            self.store(
                node.outputs[0], helper.make_tensor("", onnx.TensorProto.INT64, shape, values)
            )

    def _fold(self, node: Operator, values: dict[str, onnx.TensorProto]) -> None:
        dims = self.dims(node.outputs[0])
        if dims is None or None in dims:
            if node.op in ("Range", "Expand", "Tile", "ConstantOfShape"):  # it may be huge
                return
        elif prod(count or 0 for count in dims) > _MOST_FOLDED:
            return
        feed = {name: numpy_helper.to_array(tensor) for name, tensor in values.items()}
        arrays = [feed.get(name) for name in node.proto.input]
        operands = [a if a is None else (a.dtype, a.shape, a.tobytes()) for a in arrays]
        key = (node.proto.op_type, str(node.attributes), len(node.outputs), *operands)
        if key not in self._folded:
            self._folded[key] = self._evaluate(node.proto, feed)
        for name, tensor in zip(node.outputs, self._folded[key], strict=False):
            self.store(name, tensor)

    def _evaluate(self, node: onnx.NodeProto, feed: dict[str, Any]) -> list[onnx.TensorProto]:
        from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

        # Given a bare node, the evaluator would ignore the opsets.
        given, made = (
            [*map(helper.make_empty_tensor_value_info, names)] for names in (feed, node.output)
        )
        graph = helper.make_graph([node], "fold", given, made)
        try:
            with warnings.catch_warnings(action="ignore"):
                results: Any = ReferenceEvaluator(graph, opsets=self.opsets).run(None, feed)
            return [numpy_helper.from_array(result[...]) for result in results]
        except Exception:  # it lacks some old operators, and raises many kinds on bad values
            return []
