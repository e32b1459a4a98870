"""The calls that lie between a model's inputs and its outputs. No others count."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from convcli.errors import ConvError, counted
from convcli.network.readers.keras.framework.calls import Call, active_trace
from convcli.network.readers.keras.framework.layer import Layer, name_of
from convcli.network.readers.keras.framework.tensors import (
    ANY_BATCH,
    Symbol,
    dims_of,
    flatten,
    map_nest,
)
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import (
    Unknown,
    UnknownError,
    first_unknown,
    known,
)


class Wiring:
    def __init__(self, inputs: Any, outputs: Any) -> None:
        if (unknown := first_unknown(flatten([inputs, outputs]))) is not None:
            raise UnknownError(unknown.derive())  # so that --set asks for its cause, not a tensor
        for role, ends in (("inputs", inputs), ("outputs", outputs)):
            if not flatten(ends) or not all(isinstance(one, Symbol) for one in flatten(ends)):
                raise ConvError(f"A Model's {role} must be tensors that come from an Input.")
        self.inputs, self.outputs = map_nest(lambda one: one, (inputs, outputs))
        self._given = {id(one) for one in flatten(inputs)}
        self._met: list[Call] = []  # in the order that a walk from the outputs meets them
        self._left: list[Call] = []  # and leaves them
        self._walk()

    def _walk(self) -> None:
        seen: set[int] = set()
        waiting: list[Symbol | Call] = flatten(self.outputs)[::-1]
        while waiting:
            if isinstance(step := waiting.pop(), Call):
                self._left.append(step)
                continue
            call = step.__call_of__
            if id(step) not in self._given and not call.inputs:
                raise ConvError(
                    f"The outputs depend on the Input {name_of(call.function)}, "
                    "which is not among the Model's inputs."
                )
            if id(call) not in seen and not (id(step) in self._given and call.inputs):
                seen.add(id(call))
                self._met.append(call)
                waiting += [call, *call.inputs[::-1]]
        current().spend(len(seen) // 10)

    @property
    def has_functions(self) -> bool:
        return not all(isinstance(call.function, Layer) for call in self._met)

    @property
    def calls(self) -> list[Call]:
        """In running order, without the inputs."""
        return sorted((call for call in self._left if call.inputs), key=lambda call: call.time)

    @cached_property
    def layers(self) -> list[Layer]:
        return [one for one in self._ordered if isinstance(one, Layer)]

    @cached_property
    def operations(self) -> list[Layer]:
        """Keras 2 lists each function between the layers as a layer too."""
        return [one if isinstance(one, Layer) else _as_layer(one) for one in self._ordered]

    @cached_property
    def _ordered(self) -> list[Layer | Call]:
        """In the order of Keras's model.layers, on which slices such as [:100] depend.

        That is deepest first, counting from the outputs, and then as the walk met them.
        """
        depths: dict[int, int] = {}  # of calls and of layers
        for call in reversed(self._left):
            depth = max(depths.get(id(call), 0), depths.get(id(_owner(call)), 0))
            depths[id(_owner(call))] = depth
            for parent in (one.__call_of__ for one in call.inputs):
                depths[id(parent)] = max(depth + 1, depths.get(id(parent), 0))
        met = {id(_owner(call)): _owner(call) for call in self._met}
        return sorted(met.values(), key=lambda owner: -depths[id(owner)])

    def match(self, given: Any) -> list[Any]:
        """The tensors for its inputs, in their order."""
        symbols = flatten(self.inputs)
        if isinstance(given, dict) and not isinstance(self.inputs, dict):
            given = [given[name_of(one.__call_of__.function)] for one in symbols]
        if len(tensors := flatten(given)) != len(symbols):
            raise ConvError(
                f"The model takes {counted(len(symbols), 'input')}, not {len(tensors)}."
            )
        return tensors

    def replay(self, tensors: Sequence[Any]) -> Any:
        values = dict(zip(map(id, flatten(self.inputs)), tensors, strict=True))
        results: dict[int, Any] = {}

        def value_of(symbol: Symbol) -> Any:
            if id(symbol) not in values:
                result, port = results[id(symbol.__call_of__)], symbol.__port__
                known(result)
                values[id(symbol)] = result if port is None else flatten(result)[port]
            _check_seen(symbol, values[id(symbol)])
            return values[id(symbol)]

        for call in self.calls:
            current().spend()
            results[id(call)] = call.run(value_of)
        return map_nest(value_of, self.outputs)


def calls_before(nest: Any) -> list[Call]:
    """All that lead to its symbols."""
    found: dict[int, Call] = {}
    waiting = [one for one in flatten(nest) if isinstance(one, Symbol)]
    while waiting:
        current().spend()
        if id(call := waiting.pop().__call_of__) not in found:
            found[id(call)] = call
            waiting += call.inputs[::-1]
    return list(found.values())


def _as_layer(call: Call) -> Layer:
    layer = Layer(name=f"tf.function_{call.time}")
    layer.__facts__.calls.append(call)
    return layer


def _owner(call: Call) -> Any:
    return call.function if isinstance(call.function, Layer) else call


def _check_seen(symbol: Symbol, tensor: Any) -> None:
    """A size that the code read while it built the model may have gone into any setting."""
    if not symbol.__seen__ or not active_trace().is_resized or isinstance(tensor, Unknown):
        return
    old, new = dims_of(symbol), dims_of(tensor)
    for axis in symbol.__seen__ - {0}:
        if (size := old[axis]) and size % ANY_BATCH and new[axis : axis + 1] != (size,):
            source, line = symbol.__call_of__.place
            raise ConvError(
                f"The model is built from the shape that {source.place(line)} has for its own "
                "Input, so it holds for no other SIZE. Change the Input, and leave out SIZE."
            )
