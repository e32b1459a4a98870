"""Layers that slide a window: convolution and pooling."""

from collections.abc import Sequence
from math import prod
from typing import Any

from convcli.errors import ConvError, UsageError
from convcli.geometry import Axis, Geometry, Padding, check_groups, per_axis, span, times
from convcli.network.graph import Bank, Effect, Reach, TooSmallError
from convcli.network.rules.checks import channels_of, spatial_dims
from convcli.network.sizes import OPEN, Shape


def conv(
    x: Shape,
    *,
    filters: int,
    kernel: Sequence[int],
    channels: int | None = None,
    groups: int = 1,
    bias: bool = True,
    separable: bool = False,
    multiplier: int = 1,
    deformable: bool = False,
    dims: int | None = None,
    **sliding: Any,
) -> Effect:
    geometry = Geometry(**sliding)
    if separable + deformable + geometry.transposed > 1:
        raise UsageError("A layer can be separable, deformable or transposed, but only one.")
    if any(geometry.output_padding) and not geometry.transposed:
        raise UsageError("output_padding belongs to a transposed layer. Add transposed=True.")
    if multiplier > 1 and not separable:
        raise UsageError("multiplier belongs to a separable layer. Add separable=True.")
    if separable and groups > 1:
        raise UsageError("A separable layer has a group for each channel. Leave out the groups.")
    size, windows = _slide(x, kernel, geometry, dims)
    channels = channels_of(x, channels)
    check_groups(channels, filters, groups)
    taps = tuple(window.kernel for window in windows)
    banks = [Bank((*taps, channels // groups), filters, bias)]
    note = ""
    if separable:
        middle = channels * multiplier
        banks = [Bank(taps, middle, bias=False), Bank((middle,), filters, bias)]
    if deformable:
        banks.append(Bank((*taps, channels), len(taps) * prod(taps), bias=True))
        note = "A deformable layer is counted with the convolution that predicts its offsets."
    places = x.size if geometry.transposed else size
    return Effect(
        Shape(size, filters), tuple(banks), places, reach=windows, windows=windows, note=note
    )


def torch_conv(x: Shape, **settings: Any) -> Effect:
    effect = conv(x, **settings)
    if settings.get("padding") == "same" and max(settings.get("stride", [1])) > 1:
        return effect._replace(note="PyTorch rejects padding='same' with a stride. Give a number.")
    return effect


def depthwise(x: Shape, *, multiplier: int = 1, **settings: Any) -> Effect:
    channels = channels_of(x, None)
    return conv(x, filters=channels * multiplier, groups=channels, **settings)


def keras_transposed(
    x: Shape,
    *,
    kernel: Sequence[int],
    stride: Sequence[int] = (1,),
    dilation: Sequence[int] = (1,),
    padding: Padding = "valid",
    output_padding: Sequence[int] | None = None,
    **settings: Any,
) -> Effect:
    """Keras fills a stride wider than the kernel, and lets `same` take an output padding."""
    dims = spatial_dims(x, settings["dims"])
    widths = list(map(span, per_axis(kernel, dims, "kernel"), per_axis(dilation, dims, "dilation")))
    if output_padding is not None and padding == "same":
        padding = tuple((width // 2, width // 2) for width in widths)
    if output_padding is None and padding == "valid":
        steps = per_axis(stride, dims, "stride")
        output_padding = [max(0, step - width) for step, width in zip(steps, widths, strict=True)]
    settings |= {"stride": stride, "dilation": dilation, "output_padding": output_padding or (0,)}
    return conv(x, kernel=kernel, padding=padding, transposed=True, **settings)


def pool(
    x: Shape,
    *,
    kernel: Sequence[int],
    stride: Sequence[int] | None = None,
    dims: int | None = None,
    **sliding: Any,
) -> Effect:
    size, windows = _slide(x, kernel, Geometry(tuple(stride or kernel), **sliding), dims)
    return Effect(Shape(size, x.channels), reach=windows, windows=windows)


def adaptive_pool(x: Shape, *, size: Sequence[int | None], dims: int | None = None) -> Effect:
    wanted = per_axis(size, spatial_dims(x, dims), "size")
    pairs = [(old, new or old) for old, new in zip(x.size, wanted, strict=True)]
    reach: Reach = "unknown"
    if all(new == 1 for _, new in pairs):
        reach = "everything"
    elif all(old and old % new == 0 for old, new in pairs):
        reach = tuple(Axis(old, old // new, old // new) for old, new in pairs)
    return Effect(Shape(tuple(new for _, new in pairs), x.channels), reach=reach)


def global_pool(x: Shape, *, keepdims: bool = False, dims: int | None = None) -> Effect:
    size = (1,) * spatial_dims(x, dims)
    return Effect(Shape(size if keepdims else (), x.channels), reach="everything")


def output_size(x: Shape, axes: Sequence[Axis]) -> tuple[int, ...]:
    return tuple(old and axis.output for old, axis in zip(x.size, axes, strict=True))


def _slide(
    x: Shape, kernel: Sequence[int], geometry: Geometry, dims: int | None
) -> tuple[tuple[int, ...], tuple[Axis, ...]]:
    # An open size stands in as one that the stride divides, to place the padding of `same`.
    steps = per_axis(geometry.stride, spatial_dims(x, dims), "stride")
    size = [count or step << 100 for count, step in zip(x.size, steps, strict=True)]
    axes = geometry.unchecked_axes(size, kernel)
    if any(axis.output < 1 for axis in axes):
        raise TooSmallError(_misfit(x, kernel, geometry))
    return output_size(x, axes), axes


def _misfit(x: Shape, kernel: Sequence[int], geometry: Geometry) -> str:
    try:
        if OPEN not in x.size:
            geometry.axes(x.size, kernel)
    except ConvError as error:
        return str(error)
    return f"The kernel ({times(kernel)}) does not fit in the input."
