"""An ONNX model as a network. Only the shapes of its weights are read, never external files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

from convcli import limits
from convcli.errors import ConvError, quoted
from convcli.network.graph import INPUT, Counts, Layer, Network, Rule
from convcli.network.readers import Fit
from convcli.network.readers import onnx_rules as ops
from convcli.network.rules import pointwise, resizing
from convcli.network.sizes import OPEN, Layout, Shape

try:
    import onnx
    import onnx.inliner
except ImportError:
    raise ConvError("Reading ONNX needs one more package: pip install 'convcli[onnx]'") from None

from convcli.network.readers.onnx_tensors import Tensors, attributes, dims_of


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

    return Network((), _shape(dims, last), Layout(last)), fit


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (ConvError, MemoryError):
        raise
    except Exception as error:  # protobuf and onnx raise many kinds for a damaged file
        cause = f" ({quoted(error, 80)})" if str(error) else ""
        raise ConvError(f"{name} is not a valid ONNX model{cause}. Export it again.") from None


def _shape(dims: Sequence[int] | None, last: bool) -> Shape:
    if not dims or len(dims) < 2:
        return Shape((), 1 if dims is not None else OPEN)
    return Shape(tuple(dims[1:-1]), dims[-1]) if last else Shape(tuple(dims[2:]), dims[1])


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
        item = (*start.size, start.channels) if last else (start.channels, *start.size)
        self.tensors.resize(source, (batch, *item))
        self.layers: list[Layer] = []
        self.made_by = {source: INPUT}  # the tensors that depend on the input's values
        self.last = {source} if last else set()  # those with their channels last
        names = [one.name for one in self.graph.initializer] + [
            one.name for one in self.graph.input
        ]
        self.origins = {name: name for name in names}  # the stored tensor that a constant is from
        self.counted: set[str] = set()

    def network(self) -> Network:
        self._add_other_inputs()
        for node in self.graph.node:
            self._read(node)
        result = self.graph.output[0].name
        if self.made_by[result] != len(self.layers) - 1 or not self.layers:
            self.layers.append(
                Layer(result, "output", pointwise.unchanged, {}, (self.made_by[result],))
            )
        resizable = all(
            one.rule is not ops.inferred and "size" not in one.settings for one in self.layers
        )
        return Network(tuple(self.layers), notes=tuple(self._notes()), resizable=resizable)

    def _notes(self) -> Iterator[str]:
        if len(self.graph.output) > 1:
            yield f"Of the model's outputs, the first is shown: {self.graph.output[0].name}."
        types = {layer.type for layer in self.layers}
        if "conv" in types and "batchnorm" not in types:
            yield "If the model had batch norm, the export folded it into the convolutions."

    def _add_other_inputs(self) -> None:
        """They keep their own sizes. A model exported without weights lists those here too."""
        known = {*self.made_by, *(tensor.name for tensor in self.graph.initializer)}
        known |= {
            name for node in self.graph.node if node.op_type in ops.ROLES for name in node.input[1:]
        }
        for one in self.graph.input:
            if one.name not in known:
                dims = dims_of(one.type) or ()
                self.tensors.resize(
                    one.name, [count or self.batch * (not axis) for axis, count in enumerate(dims)]
                )
                settings = {"output": _shape(dims, False), "macs": None, "reach": "unknown"}
                self._add(one.name, Layer(one.name, "input", ops.inferred, settings))

    def _read(self, node: onnx.NodeProto) -> None:
        if any(one.HasField("g") and _has_weights(one.g) for one in node.attribute):
            raise ConvError(
                f"Layers inside an ONNX {node.op_type} cannot be counted. Export by tracing."
            )
        self.tensors.infer(node)
        data = [name for name in node.input if name in self.made_by]
        if not data or node.op_type in ("Shape", "Size"):
            self._note_origin(node, data)
            return
        for output in node.output if node.op_type == "Split" else node.output[:1]:
            rule, settings = self._rule(node, data, output)
            sources = data if rule in (pointwise.add, pointwise.concat, ops.inferred) else data[:1]
            name = node.name.strip("/").replace("/", ".").removeprefix("node_") or output
            kind = (
                "flatten"
                if rule is resizing.flatten
                else ops.TYPES.get(node.op_type, node.op_type.lower())
            )
            inputs = tuple(self.made_by[source] for source in sources)
            self._add(output, Layer(name, kind, rule, settings, inputs, counts=self._counts(node)))
        for output in filter(None, node.output):  # such as the state of an LSTM
            self.made_by.setdefault(output, len(self.layers) - 1)

    def _note_origin(self, node: onnx.NodeProto, data: list[str]) -> None:
        """Weights may be cast or transposed on their way. A few exporters store them as nodes."""
        if node.op_type == "Constant" and not self.graph.initializer:
            self.origins[node.output[0]] = node.output[0]
        elif not data and node.input and node.input[0] in self.origins:
            self.origins[node.output[0]] = self.origins[node.input[0]]

    def _add(self, output: str, layer: Layer) -> None:
        self.made_by[output] = len(self.layers)
        self.layers.append(layer)

    def _rule(
        self, node: onnx.NodeProto, data: list[str], output: str
    ) -> tuple[Rule, dict[str, Any]]:
        facts = self._facts(node, output)
        given = [self.tensors.dims(name) for name in data]
        last = data[0] in self.last
        # Our rules hold where the first axis is the batch, and all inputs have the same axes.
        is_plain = all(not dims or dims[0] == self.batch for dims in given) and (
            len(
                {
                    (name in self.last, len(dims))
                    for name, dims in zip(data, given, strict=True)
                    if dims
                }
            )
            < 2
        )
        if _moves_channels(node, to_last=not last):
            self.last |= set() if last else {output}
            return pointwise.unchanged, {}
        if last and (node.op_type in {*ops.CELLWISE, *ops.JOINS, *ops.PRODUCTS, "Concat", "Pad"}):
            self.last.add(output)
        if is_plain and (native := self._native(facts, data, given[0], last)):
            return native
        return ops.inferred, self._inferred(facts, given[0], output)

    def _native(
        self, facts: ops.Node, data: list[str], given: tuple[int, ...] | None, last: bool
    ) -> ops.Native:
        op = facts.op
        if op in ops.CELLWISE or (
            op in ops.JOINS and len(data) == 1 and facts.output in (None, given)
        ):
            return pointwise.unchanged, {}
        if op in (*ops.JOINS, "Concat") and len(data) == len(facts.dims):
            if op != "Concat":
                return pointwise.add, {}
            if facts.attributes["axis"] != 0:
                return pointwise.concat, {"axis": facts.attributes["axis"], "channels_last": last}
        is_ours = op in ops.NATIVE and (not last or op in ("Flatten", "Reshape"))
        return ops.NATIVE[op](facts) if is_ours else None

    def _inferred(
        self, facts: ops.Node, given: tuple[int, ...] | None, output: str
    ) -> dict[str, Any]:
        last = output in self.last
        shape = _shape(facts.output, last)
        macs = None
        if facts.weights:
            cells = prod((given if facts.op == "ConvTranspose" else facts.output) or [OPEN])
            depth = prod(facts.weights[1:])
            if facts.op in ops.PRODUCTS:
                depth = facts.weights[-1 if facts.attributes.get("transB") else -2 :][0]
            macs = (depth, cells // self.batch)
        keeps_cells = (
            facts.op in ("Split", "Slice", *ops.PRODUCTS) and shape.size == _shape(given, last).size
        )
        return {"output": shape, "macs": macs, "reach": "same cell" if keeps_cells else "unknown"}

    def _facts(self, node: onnx.NodeProto, output: str) -> ops.Node:
        weights = None
        if node.op_type in (*ops.CONVOLUTIONS, *ops.PRODUCTS):
            name = node.input[1 + ops.ROLES[node.op_type].index("weights")]
            if name not in self.made_by or node.op_type in ops.CONVOLUTIONS:
                weights = self.tensors.dims(name)
        return ops.Node(
            node.op_type,
            attributes(node),
            [self.tensors.dims(name) for name in node.input],
            [self.tensors.values(name) for name in node.input],
            self.tensors.dims(output),
            weights,
        )

    def _counts(self, node: onnx.NodeProto) -> Counts:
        """The stored tensors that this node is the first to use."""
        totals = dict.fromkeys(Counts._fields, 0)
        for place, name in enumerate(node.input):
            origin = self.origins.get(name)
            if name in self.made_by or origin is None or origin in self.counted:
                continue
            cells = prod(self.tensors.dims(origin) or ())
            if node.op_type in ops.ROLES and place:
                role = (*ops.ROLES[node.op_type][place - 1 :], "")[0]
            else:
                is_learned = bool(self.tensors.dims(origin)) and self.tensors.is_float(name)
                role = ops.LOOSE_ROLES.get(node.op_type, "weights") * is_learned
            if role:
                self.counted.add(origin)
                totals[role] += cells
        return Counts(**totals)


def _has_weights(graph: onnx.GraphProto) -> bool:
    return any(
        node.op_type in (*ops.CONVOLUTIONS, *ops.PRODUCTS)
        or any(one.HasField("g") and _has_weights(one.g) for one in node.attribute)
        for node in graph.node
    )
