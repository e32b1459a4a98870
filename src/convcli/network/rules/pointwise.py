"""Layers that mix no neighbours: dense layers, norms, activations, and the joins of branches."""

from collections.abc import Sequence
from math import prod

from convcli.errors import ConvError, counted, listed
from convcli.geometry import times
from convcli.network.graph import Bank, Effect, SizeError
from convcli.network.rules.checks import axis_index, channels_of, spatial_dims
from convcli.network.sizes import OPEN, Shape


def unchanged(x: Shape) -> Effect:
    return Effect(x)


def dense(x: Shape, *, units: int, channels: int | None = None, bias: bool = True) -> Effect:
    if x.size:
        raise ConvError(_missing_flatten(x, channels))
    bank = Bank((channels_of(x, channels, "in_features"),), units, bias)
    return Effect(Shape((), units), (bank,), places=())


def torch_dense(x: Shape, *, units: int, channels: int | None = None, bias: bool = True) -> Effect:
    """PyTorch applies a Linear to the last axis, whatever that is."""
    if not x.size or x.size[-1] not in (OPEN, channels or x.size[-1]):
        return dense(x, units=units, channels=channels, bias=bias)
    *rows, last = x.size
    effect = dense(Shape((), last), units=units, channels=channels, bias=bias)
    return effect._replace(
        output=Shape((*rows, units), x.channels),
        places=(x.channels, *rows),
        reach="unknown",
        note="With no flatten before it, a Linear acts on the last axis alone.",
    )


def keras_dense(x: Shape, *, units: int, channels: int | None = None, bias: bool = True) -> Effect:
    """Keras applies a Dense to the channels of each cell."""
    effect = dense(Shape((), x.channels), units=units, channels=channels, bias=bias)
    note = "With no flatten before it, a Dense acts on each cell's channels." if x.size else ""
    return effect._replace(output=Shape(x.size, units), places=x.size, note=note)


def embedding(x: Shape, *, entries: int, units: int) -> Effect:
    if x.size and x.channels > 1:
        raise ConvError(f"It looks up one number a cell, but its input has {x.channels} channels.")
    return Effect(Shape(x.size or (x.channels,), units), (Bank((entries,), units, bias=False),))


def norm(
    x: Shape,
    *,
    channels: int | None = None,
    groups: int = 1,
    affine: bool = True,
    gain: bool = True,
    bias: bool = True,
    running: bool = False,
    axis: int = -1,
    dims: int | None = None,
) -> Effect:
    """Batch, group and instance norm: a gain and a bias for each channel."""
    if x.size or dims != 1:  # BatchNorm1d also takes flat vectors
        dims = dims and spatial_dims(x, dims)
    if axis_index(x, axis, channels_last=True) is not None:
        raise ConvError(f"Its axis is {axis}, which is not the channels. Use axis=-1.")
    channels = channels_of(x, channels, "num_features")
    if channels % groups:
        raise ConvError(f"{groups} groups cannot share {channels} channels equally.")
    banks = (Bank((int(gain),), channels, bias),) if affine and (gain or bias) else ()
    return Effect(x, banks, buffers=2 * channels * running)


def layer_norm(
    x: Shape,
    *,
    shape: Sequence[int] | None = None,
    axes: Sequence[int] = (-1,),
    affine: bool = True,
    gain: bool = True,
    bias: bool = True,
) -> Effect:
    """Over the trailing `shape` of a PyTorch tensor, or over the `axes` of a Keras one."""
    if shape is None:
        shape = [_extent(x, axis) for axis in axes]
        channels_of(Shape((), prod(shape)), None)
    elif x.known and tuple(shape) != (actual := (x.channels, *x.size)[-len(shape) :]):
        raise ConvError(f"normalized_shape should be {list(actual)}, not {list(shape)}.")
    effect = norm(Shape((), prod(shape)), affine=affine, gain=gain, bias=bias)
    return effect._replace(output=x)


def prelu(x: Shape, *, slopes: int | None = None) -> Effect:
    """One slope for each channel, or one for all."""
    count = 1 if slopes == 1 else channels_of(x, slopes, "num_parameters")
    return Effect(x, (Bank((1,), count, bias=False),))


def keras_prelu(x: Shape, *, shared_axes: Sequence[int] | None = None) -> Effect:
    """Keras has a slope for every value, except along the shared axes."""
    own = [axis for axis in range(1, len(x.size) + 2) if axis not in (shared_axes or ())]
    slopes = prod(_extent(x, axis) for axis in own)
    return prelu(Shape((), slopes))._replace(output=x)


def add(*inputs: Shape) -> Effect:
    """Any cell-by-cell join. An axis of 1 stretches to fit, as in the frameworks."""
    _same_rank(inputs)
    size = tuple(_stretched(counts, inputs) for counts in _by_axis(inputs))
    channels = _common([x.channels for x in inputs], stretch=True)
    if channels is None:
        raise ConvError(
            f"Its inputs have {listed((x.channels for x in inputs), 'and')} channels. "
            "Match them with a 1×1 convolution on one branch."
        )
    return Effect(Shape(size, channels))


def concat(*inputs: Shape, axis: int = -1, channels_last: bool = True) -> Effect:
    _same_rank(inputs)
    joined = axis_index(inputs[0], axis, channels_last)
    columns = [*_by_axis(inputs), [x.channels for x in inputs]]
    totals = [_common(counts) for counts in columns]
    along = -1 if joined is None else joined
    totals[along] = OPEN if OPEN in columns[along] else sum(columns[along])
    *size, channels = totals
    if channels is None:
        raise ConvError(f"Its inputs have {listed(columns[-1], 'and')} channels, which must match.")
    if None in size:
        raise _sizes_differ(inputs)
    output = Shape(tuple(count or OPEN for count in size), channels)
    return Effect(output, reach="same cell" if joined is None else "unknown")


def _missing_flatten(x: Shape, declared: int | None) -> str:
    size = (
        f"{times(x.size)} with {counted(x.channels, 'channel')}" if x.known else f"{len(x.size)}-D"
    )
    message = f"Its input is {size}, so a flatten is missing before it."
    if x.known and declared not in (None, x.cells):
        message += f" Then in_features should be {x.cells}, not {declared}."
    return message


def _extent(x: Shape, keras_axis: int) -> int:
    index = axis_index(x, keras_axis, channels_last=True)
    return x.channels if index is None else x.size[index]


def _by_axis(inputs: Sequence[Shape]) -> list[Sequence[int]]:
    return list(zip(*(x.size for x in inputs), strict=True))


def _same_rank(inputs: Sequence[Shape]) -> None:
    if len({len(x.size) for x in inputs}) > 1:
        ranks = listed((f"{len(x.size)}-D" if x.size else "flat" for x in inputs), "and")
        raise ConvError(f"Its inputs are {ranks}. Reshape one, so that they have the same axes.")


def _stretched(counts: Sequence[int], inputs: Sequence[Shape]) -> int:
    count = _common(counts, stretch=True)
    if count is None:
        raise _sizes_differ(inputs)
    return count


def _common(counts: Sequence[int], stretch: bool = False) -> int | None:
    """The one count that the inputs agree on, or None."""
    stated = set(counts) - ({OPEN, 1} if stretch else {OPEN})
    if len(stated) > 1:
        return None
    return stated.pop() if stated else min(counts)


def _sizes_differ(inputs: Sequence[Shape]) -> SizeError:
    sizes = listed((times(x.size) for x in inputs), "and")
    return SizeError(f"Its inputs differ in size: {sizes}.")
