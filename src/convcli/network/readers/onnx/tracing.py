"""Following an ONNX graph from given input shapes, a node at a time."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count, zip_longest

import onnx

from convcli import limits
from convcli.errors import ConvError, UsageError, counted
from convcli.network.layers import Conv, Dims, Operation, Resize, show
from convcli.network.model import Graph, GraphBuilder, LayerError, Tensor
from convcli.network.readers.onnx.control import read_control
from convcli.network.readers.onnx.nodes import PRODUCTS, Operator, read_operators
from convcli.network.readers.onnx.operators import kind_of, match_layer, shape_or_blank
from convcli.network.readers.onnx.subgraphs import subgraphs
from convcli.network.readers.onnx.tensors import Tensors, dims_of
from convcli.network.readers.onnx.weights import WeightFinder

MOST_NODES = 10 * limits.LAYERS  # most of an export's nodes only work out shapes


class Tracer:
    """What all the traces of one file share."""

    def __init__(self, model: onnx.ModelProto, inputs: list[onnx.ValueInfoProto]) -> None:
        self.model, self.inputs, self.tensors = model, inputs, Tensors(model)
        sized = {one.name for one in inputs}
        self.weights = WeightFinder(model.graph, self.tensors, sized)
        self.nodes: list[Operator] = []  # the others are the same at any size, and are read now
        for node in read_operators(model.graph, self.tensors.opsets):
            if sized.isdisjoint(node.proto.input) and not subgraphs(node.proto):
                self.tensors.infer(node)
                self.weights.follow(node)
                self.nodes += [node] * (node.op in PRODUCTS)  # whose MACs count all the same
            else:
                sized.update(filter(None, node.outputs))
                self.nodes.append(node)

    def trace(self, shapes: Sequence[Dims]) -> "OnnxTrace":
        if len(shapes) > len(self.inputs):
            inputs = counted(len(self.inputs), "input")
            raise UsageError(f"The model has {inputs}, but SIZE was given {len(shapes)} times.")
        return OnnxTrace(self, shapes)

    @cached_property
    def as_exported(self) -> Tensors | None:
        with suppress(LayerError):
            return self.trace([]).tensors
        return None


class OnnxTrace:
    def __init__(self, tracer: Tracer, shapes: Sequence[Dims]) -> None:
        self.tracer, self.tensors, self.builder = tracer, tracer.tensors.copy(), GraphBuilder()
        self.tensor_names: dict[int, str] = {}  # the first output of each layer that is run
        self._steps = count(1)
        self._is_resized = False  # whether a size differs from one that the file fixes
        self._add_inputs(shapes)
        self._is_sized = all(None not in tensor.shape for tensor in self.tensors.data.values())
        self._read_all(tracer.nodes)
        self.graph = self._finish()

    def read(self, graph: onnx.GraphProto) -> None:
        self._read_all(read_operators(graph, self.tensors.opsets))

    def try_out(self, graph: onnx.GraphProto, data: Iterable[str] = ()) -> "OnnxTrace | None":
        """Read a subgraph aside, with these of its inputs as data. None if it does not fit."""
        trial = copy.copy(self)
        trial.tensors, trial.builder, trial.tensor_names = self.tensors.copy(), GraphBuilder(), {}
        trial.tensors.data |= {name: self._tensor(name) for name in data}
        with suppress(LayerError):
            trial.read(graph)
            return trial
        return None

    def hold(self, graph: onnx.GraphProto, outer: Iterable[str] | None = None) -> None:
        """Count the weights of a subgraph that is not run. `outer` is the data around it."""
        data = {*(self.tensors.data if outer is None else outer), *(x.name for x in graph.input)}
        for node in self.counting(read_operators(graph, self.tensors.opsets)):
            for inner in (inside := subgraphs(node.proto)):
                self.hold(inner, data)
            if not inside and (data.isdisjoint(node.inputs) or node.op in ("Shape", "Size")):
                self.tensors.infer(node)
                self.tracer.weights.follow(node)
            else:
                data.update(filter(None, node.outputs))
                held = self.tracer.weights.used_by(node, self.tensors)
                self.builder.hold(node.names()[0], kind_of(node), held)

    def link(
        self,
        node: Operator,
        sources: Sequence[str],
        outputs: Sequence[str],
        doubt: str = "",
        part: str = "",
    ) -> None:
        """Add the layer by which data enters or leaves a subgraph, whose MACs may be in `doubt`."""
        self.builder.omissions += [doubt] * bool(doubt and self._is_sized)
        data = [self.tensors.data[name] for name in sources if name in self.tensors.data]
        if not (outputs and (data or part)):
            return
        shapes = tuple(shape_or_blank(self.tensors, name) for name in outputs)
        layer = Operation(kind_of(node), shapes, None if doubt and not self._is_sized else 0)
        held = self.tracer.weights.used_by(node._replace(inputs=tuple(outputs)), self.tensors)
        name, block = node.names()
        bits = self.tensors.bits(outputs[0])
        made = self.builder.add(
            layer, data, f"{name} {part}".strip(), block=block, parameters=held, bits=bits
        )
        self.tensors.data |= {name: x for name, x in zip(outputs, made, strict=True) if name}
        self.tensor_names[len(self.builder.nodes) - 1] = outputs[0]

    def counting(self, nodes: Iterable[Operator]) -> Iterator[Operator]:
        """Subgraphs are read more than once, which multiplies as they nest."""
        for node in nodes:
            limits.check(next(self._steps), MOST_NODES, "The network", "operators")
            yield node

    def _add_inputs(self, shapes: Sequence[Dims]) -> None:
        """Axes that share a symbol share a size, so one SIZE may serve several inputs."""
        symbols: dict[str, int | None] = {}
        for source, given in zip_longest(self.tracer.inputs, shapes):
            stated = dims_of(source.type)
            dims = list(given or stated or ())
            if stated is not None and len(dims) != len(stated):
                raise UsageError(f"The input {source.name} is {show(stated)}, not {show(dims)}.")
            for axis, dim in enumerate(source.type.tensor_type.shape.dim):
                if dim.dim_param:
                    dims[axis] = symbols[dim.dim_param] = dims[axis] or symbols.get(dim.dim_param)
                self._is_resized |= axis > 0 and dim.dim_value > 0 and dim.dim_value != dims[axis]
            if dims or stated is not None:
                self.tensors.set_dims(source.name, tuple(dims))
            shape = shape_or_blank(self.tensors, source.name)
            self.tensors.data[source.name] = self.builder.input(shape)

    def _read_all(self, nodes: Iterable[Operator]) -> None:
        for node in self.counting(nodes):
            if subgraphs(node.proto):
                read_control(self, node)
            else:
                self._read(node)

    def _read(self, node: Operator) -> None:
        self.tensors.infer(node)
        data = [name for name in node.inputs if name in self.tensors.data]
        is_constant = not data or node.op in ("Shape", "Size")
        if is_constant:
            self.tracer.weights.follow(node)
            if node.op not in PRODUCTS:
                return
        layer, names = match_layer(node, self.tensors, data)
        name, block = node.names()
        if isinstance(layer, Resize):
            self._refuse_fixed_size(node, name)
        made = self.builder.add(
            layer,
            [self._tensor(source) for source in names],
            name,
            block=block,
            parameters=self.tracer.weights.used_by(node, self.tensors),
            bits=self.tensors.bits(node.outputs[0]),
        )
        self.tensor_names[len(self.builder.nodes) - 1] = node.outputs[0]
        if not is_constant:
            self._keep_outputs(node, made, data[0])

    def _keep_outputs(self, node: Operator, made: Sequence[Tensor], source: str) -> None:
        if node.op == "DynamicQuantizeLinear":
            self.tracer.weights.mark_scales(node.outputs[1:])
            node = node._replace(outputs=node.outputs[:1])
        for port, name in enumerate(node.outputs):
            if name and port < len(made) and made[port].shape != (None,):
                self.tensors.set_dims(name, made[port].shape, like=source)
            elif name and node.op == "MaxPool":  # its indexes
                self.tensors.set_dims(name, made[0].shape)
            if name:  # a norm's statistics, say, keep the shapes that ONNX infers
                self.tracer.weights.pass_on(name, [])  # a trial may have taken it for a constant
                tensor = made[port if port < len(made) else 0]
                self.tensors.data[name] = tensor._replace(shape=shape_or_blank(self.tensors, name))

    def _tensor(self, name: str) -> Tensor:
        return self.tensors.data.get(name) or Tensor(shape_or_blank(self.tensors, name))

    def _refuse_fixed_size(self, node: Operator, name: str) -> None:
        """An export at one size may have frozen a target that the model would have worked out."""
        if not (self._is_resized and node.input(3) and (own := self.tracer.as_exported)):
            return
        old, new = node.inputs[0], node.outputs[0]
        sizes = [[(x.dims(one) or ())[2:] for one in (old, new)] for x in (own, self.tensors)]
        if sizes[0][0] != sizes[1][0] and sizes[0][1] == sizes[1][1]:
            fault = ConvError(f"Its size was fixed at {show(sizes[0][1])} by the export.")
            raise self.builder.misfit(fault, kind_of(node), name)

    def _finish(self) -> Graph:
        nodes = self.builder.nodes
        has_statistics = any(node.counts.buffers for node in nodes)
        if any(isinstance(node.layer, Conv) for node in nodes) and not has_statistics:
            self.builder.notes.append(
                "If the model had batch norm, the export folded it into the convolutions."
            )
        return self.builder.finish(self._tensor(one.name) for one in self.tracer.model.graph.output)
