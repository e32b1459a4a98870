"""A framework's layers among our own: nn.Conv2d(3, 8, 3); relu; maxpool(2).

The framework's reader traces them on their own, and its layers are copied into our graph.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from convcli.errors import ConvError
from convcli.network import layers
from convcli.network.layers import Dims, Layer, LayerInfo
from convcli.network.layers.base import Route
from convcli.network.model import Counts, Graph, GraphBuilder, LayerError, Model, Parameter, Tensor
from convcli.network.readers.short.words import ONE_STYLE
from convcli.records import record


class Borrowed:
    """`key` is the same wherever the same weights are used."""

    def __init__(self, read: Callable[[], Model], key: Hashable) -> None:
        self._read, self._key = read, key

    @cached_property
    def _model(self) -> Model:
        return self._read()

    @property
    def expected_input(self) -> Dims:
        shape, *_ = self._model.inputs or [()]
        return shape if self._model.channels_last else _channels_last(shape)

    def add_to(self, builder: GraphBuilder, inputs: Sequence[Tensor], place: str) -> Tensor:
        order = tuple if self._model.channels_last else _channels_first
        try:
            graph = self._model.trace([order(tensor.shape) for tensor in inputs])
        except LayerError as error:
            raise builder.misfit(error.fault, error.kind, place=place) from None
        kinds = [type(node.layer) for node in graph.nodes]
        turns = not self._model.channels_last and kinds[:1] != [layers.Embedding]
        is_sequence = turns and {layers.Recurrent, layers.MultiHeadAttention} & {*kinds}
        if is_sequence or not _keeps_batch(graph):
            raise builder.misfit(ConvError(ONE_STYLE), "layer", place=place)
        builder.omissions += graph.omissions
        return self._copy(graph, builder, inputs, place, turns)

    def _copy(
        self, graph: Graph, builder: GraphBuilder, inputs: Sequence[Tensor], place: str, turns: bool
    ) -> Tensor:
        made: dict[int | None, Sequence[Tensor]] = {-1 - n: [x] for n, x in enumerate(inputs)}

        def ours(tensor: Tensor) -> Tensor:
            maker = made.get(tensor.node) or [Tensor(())]
            shape = _channels_last(tensor.shape) if turns else tensor.shape
            return maker[min(tensor.port, len(maker) - 1)]._replace(shape=shape)

        for index, node in enumerate(graph.nodes):
            given, layer = [*map(ours, node.inputs)], node.layer
            if turns:
                layer = _turned(layer, [tensor.shape for tensor in given])
            held = _parameters(node.counts, (self._key, index))
            made[index] = builder.add(layer, given, place=place, parameters=held)
        return ours(graph.outputs[0])


@record
class _Turned(Layer):
    """A layer that takes its channels first, for tensors that have them last."""

    layer: Layer
    kind: str

    def apply(self, inputs: Sequence[Dims]) -> LayerInfo:
        info = self.layer.apply([*map(_channels_first, inputs)])
        reach = info.reach
        if reach is not None:
            axes = _channels_last(range(len(info.outputs[0])))
            reach = _channels_last(
                [
                    one._replace(to=axes.index(one.to)) if type(one) is Route else one
                    for one in reach
                ]
            )
        outputs = tuple(map(_channels_last, info.outputs))
        return info._replace(outputs=outputs, reach=reach, channels_last=None)


def _turned(layer: Any, shapes: Sequence[Dims]) -> Layer:
    """Where it can, it stays a layer of its own kind, whose settings a table then shows."""
    turned = _Turned(layer, layer.kind)
    if isinstance(layer, layers.Norm) and layer.axes == (1,):
        return replace(layer, axes=(-1,))
    if hasattr(layer, "channels_last"):
        layer = replace(layer, channels_last=True)
    with suppress(ConvError):
        if layer.apply(shapes)[:4] == turned.apply(shapes)[:4] and layer.kind != "permute":
            return layer  # type: ignore[no-any-return]
    return turned


def _keeps_batch(graph: Graph) -> bool:
    outputs = [tensor.shape for tensor in graph.outputs]
    batch = graph.inputs[0].shape[0]
    return len(outputs) == 1 and len(outputs[0]) > 1 and outputs[0][0] in (batch, None)


def _parameters(counts: Counts, key: Hashable) -> Iterator[Parameter]:
    yield Parameter((key, "weights"), counts.weights)
    yield Parameter((key, "biases"), counts.biases, "biases")
    yield Parameter((key, "frozen"), counts.frozen, frozen=True)
    yield Parameter((key, "buffers"), counts.buffers - counts.frozen, "buffers")


def _channels_first(axes: Sequence[Any]) -> tuple[Any, ...]:
    return (*axes[:1], *axes[1:][-1:], *axes[1:-1])


def _channels_last(axes: Sequence[Any]) -> tuple[Any, ...]:
    return (*axes[:1], *axes[2:], *axes[1:2])
