"""Layers that run another layer, or a function."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from typing import Any

from convcli.errors import ConvError
from convcli.network import layers
from convcli.network.layers import Dims, LayerInfo, show
from convcli.network.layers.base import Product, count_cells, untraced
from convcli.network.model import LayerError, Parameter
from convcli.network.readers.keras.framework.calls import Facts, active_trace, misfit, recording
from convcli.network.readers.keras.framework.layer import Layer, name_of
from convcli.network.readers.keras.framework.stock import add_row
from convcli.network.readers.keras.framework.tensors import (
    KerasTensor,
    as_tensor,
    constant,
    dims_of,
    flatten,
    map_nest,
)
from convcli.network.readers.keras.table.rules import Worked
from convcli.network.readers.keras.table.settings import word
from convcli.network.readers.python.language.values import Unknown, known


class Wrapper(Layer):
    def __init__(self, layer: Any, **options: Any) -> None:
        known(layer)
        if not isinstance(layer, Layer):
            raise ConvError(f"{type(self).__name__} takes a layer, not a {type(layer).__name__}.")
        super().__init__(**options)
        self.layer = layer
        if not self.trainable:
            layer.trainable = False


class TimeDistributed(Wrapper):
    def call(self, inputs: Any, *modes: Any, **options: Any) -> Any:
        shape = dims_of(flatten(inputs)[0])
        if len(shape) < 3:
            fault = f"It takes a batch of sequences, but gets {show(shape[1:])}."
            raise misfit(fault, "timedistributed", name_of(self))

        def run(tensors: Any) -> list[Dims]:
            frames = map_nest(lambda x: constant((shape[0], *dims_of(x)[2:])), tensors)
            return [(*shape[:2], *dims_of(one)[1:]) for one in flatten(self.layer(frames))]

        return _as_one_row(self, inputs, run, steps=shape[1])


class Bidirectional(Wrapper):
    def __init__(
        self, layer: Any, merge_mode: Any = "concat", weights: Any = None,
        backward_layer: Any = None, **options: Any,
    ) -> None:  # fmt: skip
        super().__init__(layer, **options)
        if "return_state" not in vars(layer):
            raise ConvError("Bidirectional takes a recurrent layer.")
        known(backward_layer)
        modes = ["concat", "sum", "mul", "ave"]
        self.merge_mode = None if merge_mode is None else word(merge_mode, "merge_mode", modes)
        self.forward_layer = self.layer = clone(layer)
        self.backward_layer = clone(layer) if backward_layer is None else backward_layer
        self.__stated__ = layer.__stated__ if self.__stated__ is None else self.__stated__

    def call(self, inputs: Any, initial_state: Any = None, *modes: Any, **options: Any) -> Any:
        def run(tensors: Any) -> list[Dims]:
            sequence, *states = tensors
            half = len(states) // 2
            forward, backward = (
                list(map(dims_of, flatten(layer(sequence, initial_state=own or None))))
                for layer, own in (
                    (self.forward_layer, states[:half]),
                    (self.backward_layer, states[half:]),
                )
            )
            ends = forward[0], backward[0]
            join = layers.Concat(-1) if self.merge_mode == "concat" else layers.Elementwise("")
            return [*(join.apply(ends).outputs if self.merge_mode else ends), *forward[1:],
                    *backward[1:]]  # fmt: skip

        return _as_one_row(self, flatten([inputs, initial_state or []]), run)


class StackedRNNCells(Layer):
    def __init__(self, cells: Any, **options: Any) -> None:
        super().__init__(**options)
        self.cells = list(cells)

    state_size = property(lambda self: [_state_size(cell) for cell in self.cells])

    def call(self, inputs: Any, states: Any, **modes: Any) -> Any:
        new = []
        for cell, own in zip(self.cells, states, strict=True):
            inputs, own = cell(inputs, own if isinstance(own, list) else [own])
            new.append(own)
        return inputs, new


class RNN(Layer):
    def __init__(
        self, cell: Any, return_sequences: Any = False, return_state: Any = False,
        go_backwards: Any = False, stateful: Any = False, unroll: Any = False,
        zero_output_for_mask: Any = False, time_major: Any = False, **options: Any,
    ) -> None:  # fmt: skip
        known(cell)
        if time_major:
            raise ConvError("time_major is not read. Put the batch first.")
        super().__init__(**options)
        self.cell = StackedRNNCells(cell) if isinstance(cell, list | tuple) else cell
        self.return_sequences, self.return_state = bool(return_sequences), bool(return_state)
        if not self.trainable:
            self.cell.trainable = False

    def call(self, inputs: Any, initial_state: Any = None, *modes: Any, **options: Any) -> Any:
        shape = dims_of(flatten(inputs)[0])
        if len(shape) < 3:
            raise misfit(f"It takes sequences, but gets {show(shape[1:])}.", "rnn", name_of(self))

        def run(tensors: Any) -> list[Dims]:
            states = map_nest(lambda size: constant((shape[0], size)), _state_size(self.cell))
            step = constant((shape[0], *shape[2:]))
            output, states = self.cell(step, states if isinstance(states, list) else [states])
            last = (*shape[: 1 + self.return_sequences], *dims_of(output)[1:])
            return [last, *map(dims_of, flatten(states) if self.return_state else ())]

        return _as_one_row(self, flatten([inputs, initial_state or []]), run, steps=shape[1])


def _state_size(cell: Any) -> Any:
    if hasattr(cell, "__row__"):
        return [cell.units] * (2 if cell.__row__.kind == "lstm" else 1)
    return list(size) if isinstance(size := cell.state_size, tuple) else size


class SpectralNormalization(Wrapper):
    """It stores a vector as long as the kernel's last axis."""

    def __init__(self, layer: Any, power_iterations: Any = 1, **options: Any) -> None:
        super().__init__(layer, **options)

    def call(self, inputs: Any, **modes: Any) -> Any:
        settings = vars(self.layer)
        is_transposed = "output_padding" in settings  # its kernel ends with the input's channels
        length = settings.get("filters", settings.get("units", settings.get("output_dim")))
        if is_transposed:
            length = dims_of(inputs)[-1 if settings["data_format"] == "channels_last" else 1]
        if not isinstance(length, int):
            raise ConvError("SpectralNormalization takes a layer with a kernel.")
        stored = [Parameter(id(self), length, "buffers")]
        return _as_one_row(self, inputs, lambda x: [dims_of(self.layer(x))], stored=stored)


class Lambda(Layer):
    def __init__(
        self, function: Any, output_shape: Any = None, mask: Any = None, arguments: Any = None,
        **options: Any,
    ) -> None:  # fmt: skip
        super().__init__(**options)
        vars(self)["__shape__"] = output_shape
        vars(self)["__function__"] = function  # Keras tracks no layer or weight through it
        self.arguments = arguments or {}

    def call(self, inputs: Any, *modes: Any, **options: Any) -> Any:
        trace = active_trace()
        with trace.builder.scope(name_of(self)):
            before = len(trace.weights), sum(trace.weights.values())
            result = vars(self)["__function__"](inputs, **self.arguments)
        if len(trace.weights) > before[0] and sum(trace.weights.values()) > before[1]:
            fault = "Keras does not keep the weights of layers within a Lambda. Move them out."
            raise misfit(fault, "lambda", name_of(self))
        if isinstance(result, Unknown) and (shape := vars(self)["__shape__"]) is not None:
            stated = shape if callable(shape) else lambda _: (None, *shape)
            return self.__take_its_word__(inputs, stated, result)
        return result

    def __design__(self) -> Hashable:
        return False


def clone(layer: Any) -> Any:
    """Another with the same settings, and weights of its own."""
    made = copy(layer)
    vars(made)["__facts__"] = Facts()
    vars(made).pop("__weights__", None)
    for name, value in vars(layer).items():
        if isinstance(value, Layer):
            vars(made)[name] = clone(value)
        elif name == "cells":
            vars(made)[name] = list(map(clone, value))
    if isinstance(made, Bidirectional):
        made.layer = made.forward_layer
    return made


def _as_one_row(
    wrapper: Layer,
    inputs: Any,
    run: Callable[[Any], list[Dims]],
    steps: int | None = 1,
    stored: Sequence[Parameter] = (),
) -> Any:
    """What `run` does, `steps` times over, as one layer, which is how Keras's summary has it."""
    outer = active_trace()
    inner = outer.aside()
    try:
        with recording(inner):
            outputs = run(map_nest(lambda one: constant(dims_of(one)), inputs))
    except LayerError as error:
        raise misfit(error.fault, type(wrapper).__name__.lower(), name_of(wrapper)) from None
    nodes = inner.builder.nodes
    products = [one for node in nodes for one in node.info.products]
    repeated = tuple(Product((count_cells((steps, *one.places)),), one.each) for one in products)
    tensors = [as_tensor(one).__traced__() for one in flatten(inputs)]
    info = LayerInfo(tuple(outputs), products=repeated, reach=untraced(tensors[0].shape))
    kinds = {node.layer.kind for node in nodes}
    kind = kinds.pop() if len(kinds) == 1 else type(wrapper).__name__.lower()
    results: list[KerasTensor] = add_row(
        wrapper, Worked(kind, info), tensors, [*inner.builder.parameters, *stored]
    )
    return results[0] if len(results) == 1 else results
