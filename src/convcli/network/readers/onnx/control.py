"""If, Loop and Scan. All their weights count, and whatever sizes and MACs hold for any values."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

import onnx

from convcli.network.layers import Dims
from convcli.network.layers.base import count_cells
from convcli.network.readers.onnx.nodes import Operator, read_operators
from convcli.network.readers.onnx.subgraphs import subgraphs
from convcli.network.readers.onnx.tensors import Tensors, dims_of

if TYPE_CHECKING:
    from convcli.network.readers.onnx.tracing import OnnxTrace

_MOST_STEPS = 20_000  # operators that are worked out to see when a counter stops its loop


def read_control(trace: "OnnxTrace", node: Operator) -> None:
    if node.op == "If":
        _read_if(trace, node)
    elif node.op == "Loop" or (node.op == "Scan" and trace.tensors.opsets[""] > 8):
        _Loop(trace, node).read()
    else:
        for graph in subgraphs(node.proto):
            trace.hold(graph)
        doubt = f"The MACs inside the {node.op} at {node.names()[0]} are not counted."
        trace.link(node, node.inputs, node.outputs, doubt)


def _read_if(trace: "OnnxTrace", node: Operator) -> None:
    branches = node.attributes["then_branch"], node.attributes["else_branch"]
    tensors = trace.tensors
    condition = tensors.values(node.inputs[0])
    trials = [] if condition else [trace.try_out(branch) for branch in branches]
    costs = [_macs(trial) if trial else [] for trial in trials]
    if condition:
        taken = int(not condition[0])
    else:  # the cheaper of those that fit, so that the total is a true lower bound
        taken = min((0, 1), key=lambda side: (not trials[side], sum(filter(None, costs[side]))))
    trace.read(branches[taken])
    trace.hold(branches[1 - taken])
    for port, name in enumerate(node.outputs):
        results = [branch.output[port].name for branch in branches]
        tensors.alias(name, results[taken])
        trace.tracer.weights.pass_on(name, results)
        if trials:
            pairs = zip(trials, results, strict=True)
            dims = _common(trial.tensors.dims(one) for trial, one in pairs if trial)
            tensors.declare(name, tensors.element(name), dims)
    if trials:
        place = node.names()[0]
        totals = {None if None in cost else sum(filter(None, cost)) for cost in costs}
        doubt = f"Sizes do not decide the If at {place}, so its cheaper branch is shown."
        if not all(trials):
            doubt = f"One branch of the If at {place} does not fit, so the other is shown."
        is_sure = all(trials) and len(totals) == 1 and None not in totals
        sources = [*_names(branches[taken].output), *node.inputs]
        trace.link(node, sources, node.outputs, "" if is_sure else doubt)


class _Loop:
    """The body is read once, with sizes that hold on every trip."""

    def __init__(self, trace: "OnnxTrace", node: Operator) -> None:
        self.trace, self.tensors, self.node = trace, trace.tensors, node
        self.body = node.attributes["body"]
        self.is_scan = node.op == "Scan"
        # A Loop's inputs start with a count and a condition, and its results with a condition.
        self.outer = node.inputs[0 if self.is_scan else 2 :]
        self.inner = _names(self.body.input)[0 if self.is_scan else 2 :]
        self.results = _names(self.body.output)[0 if self.is_scan else 1 :]
        self.states = self.inner[: len(self.inner) - node.attributes.get("num_scan_inputs", 0)]
        self.length: int | None = None  # of what a Scan goes along

    def read(self) -> None:
        self._bind_inputs()
        entering = self._settle_states()
        self.trace.link(self.node, self.outer, entering, part="start")
        nodes, first = self.trace.builder.nodes, len(self.trace.builder.nodes)
        self.trace.read(self.body)
        trips = self.length if self.is_scan else self._count_trips()
        for index, one in enumerate(nodes[first:], first):
            products = tuple(p._replace(places=(*p.places, trips)) for p in one.info.products)
            nodes[index] = one._replace(info=one.info._replace(products=products))
        self._bind_outputs(trips)
        name, doubt = f"the {self.node.op} at {self.node.names()[0]}", ""
        if any(one.info.products for one in nodes[first:]):
            if trips is None:
                doubt = f"Sizes do not tell how often {name} repeats, so its MACs are left out."
            else:
                self.trace.builder.notes.append(f"The MACs inside {name} are of {trips:,} trips.")
        sources = [*_names(self.body.output), *self.node.inputs[: 0 if self.is_scan else 2]]
        self.trace.link(self.node, sources, self.node.outputs, doubt)

    def _bind_inputs(self) -> None:
        tensors, scanned = self.tensors, self.inner[len(self.states) :]
        axes = dict(zip_longest(scanned, self.node.attributes.get("scan_input_axes", ())))
        for name, source in zip(self.inner, self.outer, strict=True):
            dims = tensors.dims(source)
            if name in axes and dims:
                axis = (axes[name] or 0) % len(dims)
                self.length = dims[axis] if self.length is None else self.length
                dims = dims[:axis] + dims[axis + 1 :]
            tensors.declare(name, tensors.element(source), dims)
            self.trace.tracer.weights.pass_on(name, [source])
        if not self.is_scan:
            trip, condition = self.body.input[:2]
            tensors.declare(trip.name, onnx.TensorProto.INT64, dims_of(trip.type) or ())
            _store(tensors, condition, onnx.TensorProto.BOOL, True)

    def _settle_states(self) -> list[str]:
        """Forget each size that a trip changes. Gives the body's inputs that hold data."""
        tensors = self.tensors
        data = {name for name, x in zip(self.inner, self.outer, strict=True) if x in tensors.data}
        before = None
        while before != (now := (len(data), [*map(tensors.dims, self.states)])):
            before = now
            if not (trial := self.trace.try_out(self.body, data)):
                break  # its fault comes up again
            for state, result in zip(self.states, self.results, strict=False):
                dims = _common([tensors.dims(state), trial.tensors.dims(result)])
                tensors.declare(state, tensors.element(state), dims)
                data.update([state] * (result in trial.tensors.data))
        for name in data:  # as in a recurrent layer, a first state is no parameter
            self.trace.tracer.weights.pass_on(name, [])
        return [name for name in self.inner if name in data]

    def _count_trips(self) -> int | None:
        limit, condition = self.node.inputs[:2]
        most, goes = self.tensors.values(limit), self.tensors.values(condition)
        if (limit and not most) or (condition and not goes):
            return None
        if goes == [False]:
            return 0
        if self.tensors.values(self.body.output[0].name) == [True]:  # on every trip
            return max(0, most[0]) if most else None
        return self._follow_counters(most[0] if most else None) if condition else None

    def _follow_counters(self, most: int | None) -> int | None:
        """Work out the condition trip by trip, from the small values that depend on no data."""
        nodes = read_operators(self.body, self.tensors.opsets)
        nodes = [one for one in nodes if one.outputs[0] not in self.tensors.data]
        nodes = [one for one in nodes if self.tensors.values(one.outputs[0]) is None]
        last, sources = self.tensors, self.outer
        for trip in range(_MOST_STEPS // (len(nodes) + 1)):
            if most is not None and trip >= most:
                return trip
            tensors = self.tensors.copy()
            _store(tensors, self.body.input[0], onnx.TensorProto.INT64, trip)
            for state, source in zip(self.states, sources, strict=False):
                tensors.alias(state, source, last)
            for node in self.trace.counting(nodes):
                tensors.infer(node)
            if (goes := tensors.values(self.body.output[0].name)) != [True]:
                return trip + 1 if goes else None
            last, sources = tensors, tuple(self.results)
        return None

    def _bind_outputs(self, trips: int | None) -> None:
        axes = iter(self.node.attributes.get("scan_output_axes", ()))
        for name, result, state in zip_longest(self.node.outputs, self.results, self.states):
            dims = self.tensors.dims(state if state and not trips else result)
            if not state:  # the results of all the trips, stacked
                axis = next(axes, 0) % (len(dims or ()) + 1)
                dims = None if dims is None else (*dims[:axis], trips, *dims[axis:])
            self.tensors.declare(name, self.tensors.element(result), dims)
            self.trace.tracer.weights.pass_on(name, [result])


def _names(values: Iterable[onnx.ValueInfoProto]) -> list[str]:
    return [one.name for one in values]


def _store(tensors: Tensors, place: onnx.ValueInfoProto, element: int, value: int) -> None:
    dims = [1] * len(dims_of(place.type) or ())
    tensors.store(place.name, onnx.helper.make_tensor("", element, dims, [value]))


def _macs(trace: "OnnxTrace") -> Sequence[int | None]:
    """Of each product, and a None if some may be missing."""
    products = (one for node in trace.builder.nodes for one in node.info.products)
    known = [count_cells((*one.places, *one.each)) for one in products]
    return [*known, None] if trace.builder.omissions else known


def _common(shapes: Iterable[Dims | None]) -> Dims | None:
    """What the shapes agree on. None if not even on the number of axes."""
    first, *others = shapes
    for other in others:
        if first is None or other is None or len(first) != len(other):
            return None
        first = tuple(a if a == b else None for a, b in zip(first, other, strict=True))
    return first
