"""An ONNX model as a network. Only the shapes of its weights are read, never external files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from convcli import limits
from convcli.errors import ConvError, quoted
from convcli.network.graph import INPUT, Effect, Layer, Network, Rule
from convcli.network.readers import Fit
from convcli.network.readers import onnx_rules as ops
from convcli.network.rules import pointwise, resizing
from convcli.network.sizes import Layout, Shape

try:
    import onnx
    import onnx.inliner
except ImportError:
    raise ConvError("Reading ONNX needs the extra convcli[onnx]: pip install onnx") from None

from convcli.network.readers.onnx_tensors import Tensors, attributes, dims_of
from convcli.network.readers.onnx_weights import Weights, operands, weights_of

_KEEP_AXES = {*ops.CELLWISE, *ops.JOINS, *ops.PRODUCTS, "Concat", "Pad"}


def read(data: bytes, name: str) -> tuple[Network, Fit]:
    """A network that states only its input, and the whole of it for any given input."""
    with _reading(name):
        model = onnx.load_model_from_string(data)
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
        limits.check(len(model.graph.node), limits.LAYERS, "The network", "layers")
        stored = {tensor.name for tensor in model.graph.initializer}
        source = next(one for one in model.graph.input if one.name not in stored)
        dims = dims_of(source.type) or ()
        if not 2 <= len(dims) <= 5:
            raise ConvError(f"The input of {name} must have a batch axis and 1 to 4 others.")
        last = _takes_channels_last(model.graph, dims)

    def fit(start: Shape) -> Network:
        with _reading(name):
            return _Reader(model, source.name, dims[0] or 1, start, last).network()

    return Network((), ops.shape_of(dims, last), Layout(last)), fit


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (ConvError, MemoryError):
        raise
    except Exception as error:  # protobuf and onnx raise many kinds for a damaged file
        cause = f" ({quoted(error, 80)})" if str(error) else ""
        raise ConvError(f"{name} is not a valid ONNX model{cause}. Export it again.") from None


def _moves_channels(node: onnx.NodeProto, to_last: bool) -> bool:
    order = attributes(node).get("perm", []) if node.op_type == "Transpose" else []
    rank = len(order)
    wanted = [0, *range(2, rank), 1] if to_last else [0, rank - 1, *range(1, rank - 1)]
    return rank > 2 and order == wanted


def _takes_channels_last(graph: onnx.GraphProto, dims: Sequence[int]) -> bool:
    """Models from TensorFlow do, and move the channels to the front before they convolve."""
    for node in graph.node:
        if node.op_type in ops.CONVOLUTIONS:
            break
        if _moves_channels(node, to_last=False):
            return True
    return len(dims) == 4 and dims[3] == 1 < dims[1]  # one channel moves by a Reshape instead


class _Reader:
    def __init__(
        self, model: onnx.ModelProto, source: str, batch: int, start: Shape, last: bool
    ) -> None:
        self.graph, self.batch, self.tensors = model.graph, batch, Tensors(model)
        self.weights = Weights(model.graph, self.tensors)
        item = (*start.size, start.channels) if last else (start.channels, *start.size)
        self.tensors.resize(source, (batch, *item))
        self.layers: list[Layer] = []
        self.made_by = {source: INPUT}  # the tensors that depend on the input's values
        self.last = {source} if last else set()  # those with their channels last
        self.resizable = True

    def network(self) -> Network:
        self._add_other_inputs()
        for node in self.graph.node:
            self._read(node)
        result = self.graph.output[0].name
        if self.made_by[result] != len(self.layers) - 1 or not self.layers:
            inputs = (self.made_by[result],)
            self._add(result, Layer(result, "output", pointwise.unchanged, {}, inputs))
        return Network(tuple(self.layers), notes=tuple(self._notes()), resizable=self.resizable)

    def _notes(self) -> Iterator[str]:
        if len(self.graph.output) > 1:
            yield f"Of the model's outputs, the first is shown: {self.graph.output[0].name}."
        types = {layer.type for layer in self.layers}
        if "conv" in types and "batchnorm" not in types:
            yield "If the model had batch norm, the export folded it into the convolutions."

    def _add_other_inputs(self) -> None:
        """They keep their own sizes. A model exported without weights lists those here too."""
        known = {*self.made_by, *operands(self.graph)}
        for one in self.graph.input:
            if one.name not in known:
                dims = dims_of(one.type) or ()
                self.tensors.resize(one.name, dims and (dims[0] or self.batch, *dims[1:]))
                effect = Effect(ops.shape_of(dims, last=False), reach="unknown")
                self._add(one.name, Layer(one.name, "input", ops.inferred, {"effect": effect}))

    def _read(self, node: onnx.NodeProto) -> None:
        if _hides_layers(node):
            raise ConvError(
                f"Layers inside an ONNX {node.op_type} are not read. Export by tracing."
            )
        self.tensors.infer(node)
        data = [name for name in node.input if name in self.made_by]
        if not data or node.op_type in ("Shape", "Size"):
            self.weights.follow(node)
            return
        for output in node.output if node.op_type == "Split" else node.output[:1]:
            self._add(output, self._layer(node, data, output))
        for output in filter(None, node.output):  # such as the state of an LSTM
            self.made_by.setdefault(output, len(self.layers) - 1)

    def _add(self, output: str, layer: Layer) -> None:
        self.made_by[output] = len(self.layers)
        self.layers.append(layer)
        self.resizable &= layer.rule is not ops.inferred and "size" not in layer.settings

    def _layer(self, node: onnx.NodeProto, data: list[str], output: str) -> Layer:
        rule, settings = self._rule(node, data, output)
        sources = data if rule in (pointwise.add, pointwise.concat, ops.inferred) else data[:1]
        kind = ops.TYPES.get(node.op_type, node.op_type.lower())
        name, block = _name(node)
        return Layer(
            name or output,
            "flatten" if rule is resizing.flatten else kind,
            rule,
            settings,
            tuple(self.made_by[source] for source in sources),
            block,
            counts=self.weights.first_used_by(node),
        )

    def _rule(
        self, node: onnx.NodeProto, data: list[str], output: str
    ) -> tuple[Rule, dict[str, Any]]:
        facts = self._facts(node, data, output)
        if _moves_channels(node, to_last=not facts.last):
            if not facts.last:
                self.last.add(output)
            return pointwise.unchanged, {}
        if facts.last and node.op_type in _KEEP_AXES:
            self.last.add(output)
        if self._is_plain(data) and (native := ops.native(facts)):
            return native
        return ops.inferred, {"effect": ops.inferred_effect(facts, self.batch, output in self.last)}

    def _is_plain(self, data: list[str]) -> bool:
        """Our rules hold where the first axis is the batch, and all inputs have the same axes."""
        known = {name: dims for name in data if (dims := self.tensors.dims(name))}
        if len(known) < len(set(data)) and not self.resizable:
            return False
        layouts = {(name in self.last, len(dims)) for name, dims in known.items()}
        return len(layouts) < 2 and all(dims[0] == self.batch for dims in known.values())

    def _facts(self, node: onnx.NodeProto, data: list[str], output: str) -> ops.Node:
        is_dense = node.op_type in ops.PRODUCTS and weights_of(node) not in data
        has_weights = is_dense or node.op_type in ops.CONVOLUTIONS
        return ops.Node(
            node.op_type,
            attributes(node),
            dims=[self.tensors.dims(name) for name in node.input],
            values=[self.tensors.values(name) for name in node.input],
            output=self.tensors.dims(output),
            weights=self.tensors.dims(weights_of(node)) if has_weights else None,
            given=self.tensors.dims(data[0]),
            branches=len(data),
            last=data[0] in self.last,
        )


def _name(node: onnx.NodeProto) -> tuple[str, str]:
    """A name and its block: /layer1/layer1.0/conv1/Conv is layer1.0.conv1, in layer1.0."""
    *path, op = node.name.removeprefix("node_").strip("/").split("/")
    path = [part for part, inner in pairwise([*path, ""]) if not inner.startswith(f"{part}.")]
    is_module = node.op_type in (*ops.CONVOLUTIONS, "Gemm", "BatchNormalization", "MaxPool")
    path += [] if path and is_module and op == node.op_type else [op]
    return ".".join(path), path[0] if len(path) > 1 else ""


def _hides_layers(node: onnx.NodeProto) -> bool:
    """Whether a branch or a loop has convolutions or dense layers inside it."""
    inner = (child for one in node.attribute for child in one.g.node)
    return any(
        child.op_type in (*ops.CONVOLUTIONS, *ops.PRODUCTS) or _hides_layers(child)
        for child in inner
    )
