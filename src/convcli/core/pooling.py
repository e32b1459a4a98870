"""Max and average pooling, as PyTorch has them."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal

import numpy as np

from convcli import limits
from convcli.core.borders import pad
from convcli.core.convolution import check_size, convolve
from convcli.core.filters import Filters
from convcli.core.numeric import Array, divide
from convcli.core.stages import WindowStage, require_real
from convcli.errors import ConvError, UsageError, one_of, quoted
from convcli.geometry import Axis, Geometry, parse_counts, times
from convcli.records import record

PoolKind = Literal["max", "avg"]
POOL_KINDS: tuple[PoolKind, ...] = "max", "avg"


@record
class Pooling(WindowStage):
    """Padding is nothing to a maximum, and zeros to a mean."""

    kind: PoolKind
    size: tuple[int, ...]
    geometry: Geometry
    exact: bool = False

    @classmethod
    def parse(cls, text: str, exact: bool = False) -> "Pooling":
        """'max:2', or 'avg:3:2:1' for size 3, stride 2 and padding 1."""
        kind, *numbers = str(text).split(":")
        if len(numbers) not in (1, 2, 3):
            raise UsageError(
                "Pooling is KIND:SIZE, KIND:SIZE:STRIDE or KIND:SIZE:STRIDE:PADDING, "
                f"such as max:2, not {quoted(text)}."
            )
        size = parse_counts(numbers[0], "pool size")
        stride = parse_counts(numbers[:2][-1], "pool stride")
        geometry = Geometry.of(stride, padding=numbers[2] if len(numbers) == 3 else None)
        return cls(one_of(kind, POOL_KINDS, "pooling"), size, geometry, exact)

    def axes(self, size: Sequence[int]) -> tuple[Axis, ...]:
        axes = self.geometry.unchecked_axes(size, self.size)
        window = times(axis.kernel for axis in axes)
        if any(max(axis.before, axis.after) > axis.kernel // 2 for axis in axes):
            raise UsageError(f"A pool of {window} can be padded by half its size at most.")
        if any(axis.output < 1 for axis in axes):
            raise ConvError(
                f"The pool ({window}) does not fit in the values to be pooled ({times(size)}). "
                "Use a smaller pool, or add padding."
            )
        return axes

    def apply_along(self, maps: Array, axes: Sequence[Axis]) -> Array:
        check_size(len(maps), maps.shape[1], maps.shape[1], axes)
        if self.kind == "avg":
            sums = convolve(maps, box_filters(maps.shape[1], axes), overhanging(axes))
            return divide(sums, window_counts(axes), self.exact)
        require_real(maps, "Max pooling")
        maps = pad(maps, axes, "replicate")  # copies of an edge cannot change a maximum
        for number, axis in enumerate(axes, 2):
            maps = running_extreme(maps, axis.kernel, number, axis.stride)
        return maps


def box_filters(channels: int, axes: Sequence[Axis]) -> Filters:
    ones = np.broadcast_to(1, (channels, 1, *(axis.kernel for axis in axes)))
    limits.check(ones[0].size, limits.KERNEL_CELLS, "The pool", "cells")
    return Filters(ones, channels, shared=True)


def overhanging(axes: Sequence[Axis]) -> list[Axis]:
    """The same windows, with any overhang that ceil mode allows as more padding."""
    ends = (axis.reach(range(axis.output)).stop for axis in axes)
    return [a._replace(after=end - a.size, ceil=False) for a, end in zip(axes, ends, strict=True)]


def window_counts(axes: Sequence[Axis]) -> Array:
    """What a mean divides by: a window's cells, padding included but not an overhang."""
    counts = [
        np.minimum(
            axis.kernel, axis.padded - axis.stride * np.arange(axis.output if axis.ceil else 1)
        )
        for axis in axes
    ]
    total: Array = reduce(np.multiply.outer, counts)
    return total


def running_extreme(
    values: Array, size: int, axis: int, stride: int = 1, extreme: np.ufunc = np.maximum
) -> Array:
    """The maximum, or the minimum, of every `stride`th run of `size` values along an axis."""
    values = values.swapaxes(0, axis)
    count, covered = (len(values) - size) // stride + 1, 1
    # Each pass doubles the run that a value covers, and a stride makes the last taps cheap.
    while size > 2 * min(max(2, stride), 16) * covered:
        values, covered = extreme(values[:-covered], values[covered:]), 2 * covered
    taps = [
        values[tap::stride][:count] for tap in (*range(0, size - covered, covered), size - covered)
    ]
    result = extreme(taps[0], taps[-1])
    for tap in taps[1:-1]:
        extreme(result, tap, out=result)
    pooled: Array = result.swapaxes(0, axis)
    return pooled
