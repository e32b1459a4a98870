"""Max and average pooling."""

import math
from collections.abc import Sequence

import numpy as np

from convcli.core.convolution import convolve
from convcli.core.numeric import Array, divide
from convcli.errors import ConvError, UsageError, one_of, quoted
from convcli.geometry import Axis, Geometry, parse_counts, times
from convcli.records import record


@record
class Pooling:
    kind: str
    size: tuple[int, ...]
    stride: tuple[int, ...]

    @classmethod
    def parse(cls, text: str) -> "Pooling":
        """'max:2', or 'avg:3:2' for size 3 and stride 2."""
        kind, *numbers = str(text).split(":")
        if len(numbers) not in (1, 2):
            raise UsageError(
                f"Pooling is KIND:SIZE or KIND:SIZE:STRIDE, such as max:2, not {quoted(text)}."
            )
        size = parse_counts(numbers[0], "pool size")
        stride = parse_counts(numbers[-1], "pool stride")
        return cls(one_of(kind, ("max", "avg"), "pooling"), size, stride)

    def axes(self, size: Sequence[int]) -> tuple[Axis, ...]:
        axes = Geometry(self.stride).unchecked_axes(size, self.size)
        if any(axis.output < 1 for axis in axes):
            raise ConvError(
                f"The pool ({times(axis.kernel for axis in axes)}) does not fit in the "
                f"convolution's result ({times(size)}). Use a smaller pool, or add padding."
            )
        return axes

    def __call__(self, maps: Array, exact: bool) -> Array:
        axes = self.axes(maps.shape[2:])
        if self.kind == "max":
            for number, axis in enumerate(axes, 2):
                maps = _largest(maps.swapaxes(0, number), axis).swapaxes(0, number)
            return maps
        ones = np.ones((1, 1, *(axis.kernel for axis in axes)), np.int64)
        sums = convolve(maps.reshape(-1, 1, *maps.shape[2:]), ones, axes)
        means = divide(sums, math.prod(ones.shape), exact)
        return means.reshape(*maps.shape[:2], *means.shape[2:])


def _largest(values: Array, axis: Axis) -> Array:
    """The maximum of each window along the first axis."""
    largest = values[:: axis.stride][: axis.output].copy(order="K")
    for tap in range(1, axis.kernel):
        np.maximum(largest, values[tap :: axis.stride][: axis.output], out=largest)
    return largest
