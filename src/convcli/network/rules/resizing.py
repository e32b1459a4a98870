"""Layers that only move cells about: padding, cropping, upsampling and reshaping."""

from collections.abc import Sequence
from math import floor, prod

from convcli.errors import ConvError
from convcli.geometry import Axis, Pair, per_axis, times
from convcli.network.graph import Effect, Reach, SizeError, TooSmallError
from convcli.network.rules.checks import spatial_dims
from convcli.network.rules.sliding import output_size
from convcli.network.sizes import OPEN, Shape


def pad(x: Shape, *, sides: Sequence[Pair], dims: int | None = None) -> Effect:
    """Negative amounts crop, as in PyTorch."""
    sides = per_axis(sides, spatial_dims(x, dims), "padding")
    axes = tuple(Axis(old, 1, 1, 1, *pair) for old, pair in zip(x.size, sides, strict=True))
    if any(axis.size and axis.output < 1 for axis in axes):
        cut = times(-axis.before - axis.after for axis in axes)
        raise TooSmallError(f"Cropping {cut} from {times(x.size)} leaves nothing.")
    return Effect(Shape(output_size(x, axes), x.channels), reach=axes)


def torch_pad(x: Shape, *, ends: Sequence[int], dims: int | None = None) -> Effect:
    """PyTorch lists (left, right, top, bottom): the last axis first."""
    dims = spatial_dims(x, dims)
    ends = list(ends) * 2 * dims if len(ends) == 1 else ends
    if len(ends) % 2 or len(ends) > 2 * dims:
        raise ConvError(f"Its padding has {len(ends)} values. Give 1, or 2 for each axis.")
    sides = list(zip(ends[::2], ends[1::2], strict=True))
    return pad(x, sides=[(0, 0)] * (dims - len(sides)) + sides[::-1])


def crop(x: Shape, *, sides: Sequence[Pair], dims: int | None = None) -> Effect:
    return pad(x, sides=[(-before, -after) for before, after in sides], dims=dims)


def crop_like(x: Shape, model: Shape) -> Effect:
    """Cut the middle out of `x`, to the size of `model`."""
    spatial_dims(x, len(model.size))
    extras = [old - new if old and new else 0 for old, new in zip(x.size, model.size, strict=True)]
    if min(extras) < 0:
        raise SizeError(f"It cannot crop {times(x.size)} to the larger {times(model.size)}.")
    reach = crop(x, sides=[(extra // 2, extra - extra // 2) for extra in extras]).reach
    return Effect(Shape(model.size, x.channels), reach="unknown" if OPEN in x.size else reach)


def upsample(
    x: Shape,
    *,
    scale: Sequence[float] | None = None,
    size: Sequence[int] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    dims: int | None = None,
) -> Effect:
    dims = spatial_dims(x, dims)
    if scale is not None and size is None:
        scale = per_axis(scale, dims, "scale")
        size = [floor(old * factor) for old, factor in zip(x.size, scale, strict=True)]
    elif size is not None and scale is None:
        size = per_axis(size, dims, "size")
        scale = [new / old if old else OPEN for old, new in zip(x.size, size, strict=True)]
    else:
        raise ConvError("It needs either a scale or a size.")
    if any(old and not new for old, new in zip(x.size, size, strict=True)):
        raise TooSmallError(f"Scaling {times(x.size)} by {times(scale)} leaves nothing.")
    reach = "unknown" if align_corners else _interpolation(scale, mode)
    return Effect(Shape(tuple(size), x.channels), reach=reach)


def resize(x: Shape, *, height: int, width: int, mode: str = "bilinear") -> Effect:
    return upsample(x, size=(height, width), mode=mode, dims=2)


def pixel_shuffle(x: Shape, *, factor: int) -> Effect:
    spatial_dims(x, 2)
    if x.channels % factor**2:
        raise ConvError(f"Its {x.channels} input channels must be a multiple of {factor}².")
    spread = upsample(x, scale=[factor])
    return spread._replace(output=Shape(spread.output.size, x.channels // factor**2))


def flatten(x: Shape, *, start: int = 1, end: int = -1) -> Effect:
    if start != 1 or end not in (-1, len(x.size) + 1):
        raise ConvError("Only a flatten of every axis but the batch is read. Use start_dim=1.")
    return Effect(Shape((), x.cells), reach="everything")


def reshape(x: Shape, *, shape: Sequence[int], channels_last: bool) -> Effect:
    """One count may be -1, for whatever is left."""
    given = prod(count for count in shape if count != -1)
    if not 1 <= len(shape) <= 4 or shape.count(-1) > 1 or min(shape) < -1 or 0 in shape:
        raise ConvError("Its shape must have 1 to 4 counts, all positive but for one -1.")
    counts = [x.cells // given if count == -1 else count for count in shape]
    if x.known and prod(counts) != x.cells:
        raise ConvError(
            f"Its shape should hold {x.cells} values, not {times(shape)}: "
            f"it receives {times((*x.size, x.channels))}."
        )
    channels = counts.pop(-1 if channels_last else 0)
    return Effect(Shape(tuple(counts), channels), reach="unknown" if counts else "everything")


def view(x: Shape, *, shape: Sequence[int]) -> Effect:
    """x.view(batch, ...)."""
    return reshape(x, shape=shape[1:], channels_last=False)


def unflatten(x: Shape, *, axis: int, shape: Sequence[int]) -> Effect:
    if x.size or axis not in (1, -1):
        raise ConvError("Only an Unflatten of a flat vector, with dim=1, is read.")
    return reshape(x, shape=shape, channels_last=False)


def _interpolation(scale: Sequence[float], mode: str) -> Reach:
    """Enlarging by a whole factor reads the same cells as a transposed convolution."""
    factors = [int(factor) for factor in scale]
    if factors != list(scale) or OPEN in factors:
        return "unknown"
    if mode.startswith("nearest"):
        return tuple(Axis(OPEN, step, step, transposed=True) for step in factors)
    if mode.endswith("linear"):
        return tuple(
            Axis(OPEN, 2 * step - step % 2, step, before=step // 2, transposed=True)
            for step in factors
        )
    return "unknown"
