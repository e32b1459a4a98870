"""The shape of every tensor in an ONNX graph, for one input size.

ONNX's shape inference runs a node at a time, so that the small integer tensors which exporters
compute from shapes (the targets of Reshape, Pad and Resize) can be worked out on the way.
"""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Any

import onnx
from onnx import helper, numpy_helper, shape_inference

from convcli.errors import ConvError, quoted
from convcli.network.readers.onnx_rules import words
from convcli.network.sizes import OPEN

_MOST_FOLDED = 64  # values in a tensor that may describe a shape
# Before this opset, ONNX's inference kept a last window that starts in the padding, as no runtime
# does.
_POOLING_OPSET = 22
_FOLDED = words(
    "Identity Gather Unsqueeze Squeeze Concat Slice Cast CastLike Reshape Transpose Add Sub Mul "
    "Div Mod Neg Abs Floor Ceil Min Max Equal Where Not ConstantOfShape Expand ReduceProd"
)


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {one.name: helper.get_attribute_value(one) for one in node.attribute}


def dims_of(kind: onnx.TypeProto) -> tuple[int, ...] | None:
    """Symbolic axes are OPEN. None if even the number of axes is not known."""
    if not kind.tensor_type.HasField("shape"):
        return None
    return tuple(max(dim.dim_value, OPEN) for dim in kind.tensor_type.shape.dim)


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


class Tensors:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._opsets = {_domain(one.domain): one.version for one in model.opset_import}
        self._types = {one.name: one.type for one in model.graph.input}
        self._values: dict[str, onnx.TensorProto] = {}
        for tensor in model.graph.initializer:
            self._store(tensor.name, tensor)

    def dims(self, name: str) -> tuple[int, ...] | None:
        return dims_of(self._types[name]) if name in self._types else None

    def values(self, name: str) -> list[Any] | None:
        if name not in self._values:
            return None
        return list(numpy_helper.to_array(self._values[name]).ravel().tolist())

    def is_float(self, name: str) -> bool:
        kind = self._types[name].tensor_type.elem_type if name in self._types else 0
        return any(word in onnx.TensorProto.DataType.Name(kind) for word in ("FLOAT", "DOUBLE"))

    def resize(self, name: str, dims: Sequence[int]) -> None:
        kind = self._types[name].tensor_type.elem_type
        self._types[name] = helper.make_tensor_type_proto(kind, [count or None for count in dims])

    def infer(self, node: onnx.NodeProto) -> None:
        """Find the node's outputs. They stay unknown if its inputs are, or do not fit."""
        schema = self._schema(node)
        inputs = [name for name in node.input if name]
        if not all(name in self._types for name in inputs):
            return
        types = {name: self._types[name] for name in inputs}
        values = {name: self._values[name] for name in inputs if name in self._values}
        with suppress(shape_inference.InferenceError, onnx.checker.ValidationError):
            self._types |= shape_inference.infer_node_outputs(
                schema, node, types, values, opset_imports=list(self._model.opset_import)
            )
        dims = self.dims(node.output[0])
        if dims is not None and prod(dims) <= _MOST_FOLDED and (OPEN not in dims or not inputs):
            self._fold(node, inputs)

    def _schema(self, node: onnx.NodeProto) -> onnx.defs.OpSchema:
        domain = _domain(node.domain)
        version = self._opsets.get(domain, 1)
        if node.op_type in ("MaxPool", "AveragePool"):
            version = max(version, _POOLING_OPSET)
        try:
            return onnx.defs.get_schema(node.op_type, version, domain)
        except onnx.defs.SchemaError:
            name = quoted(f"{domain}.{node.op_type}".lstrip("."))
            raise ConvError(
                f"The operator {name} is not one of ONNX's own, so its size cannot be told. "
                "Export the model without custom operators."
            ) from None

    def _fold(self, node: onnx.NodeProto, inputs: Sequence[str]) -> None:
        settings = attributes(node)
        if node.op_type == "Constant" and "value" in settings:
            self._store(node.output[0], settings["value"])
        elif node.op_type == "Shape":
            dims = (self.dims(inputs[0]) or ())[settings.get("start") : settings.get("end")]
            if dims and OPEN not in dims:
                self._store(
                    node.output[0],
                    helper.make_tensor("", onnx.TensorProto.INT64, [len(dims)], dims),
                )
        elif node.op_type in {*_FOLDED, "Constant"} and all(
            name in self._values for name in inputs
        ):
            from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

            feed = {name: numpy_helper.to_array(self._values[name]) for name in inputs}
            result: Any = ReferenceEvaluator(node, opsets=self._opsets).run(None, feed)
            self._store(node.output[0], numpy_helper.from_array(result[0][...]))

    def _store(self, name: str, tensor: onnx.TensorProto) -> None:
        self._types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if prod(tensor.dims) <= _MOST_FOLDED and tensor.data_location != onnx.TensorProto.EXTERNAL:
            self._values[name] = tensor
