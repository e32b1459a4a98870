"""Back-propagation through a layer. Each gradient is itself a convolution.

That of the input is the transposed one, and that of the kernel is the input under the result's
gradient, with the stride and the dilation in each other's places.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from convcli.core import numeric
from convcli.core.activations import ACTIVATIONS
from convcli.core.borders import pad, region, source_cells, unpadded
from convcli.core.calculation import Calculation
from convcli.core.convolution import convolve
from convcli.core.filters import Filters, Kernel
from convcli.core.layer import group_count, operand
from convcli.core.layout import arrange_kernels
from convcli.core.methods import unfold
from convcli.core.numeric import Array
from convcli.core.plan import slide_of
from convcli.core.pooling import Pooling, box_filters, overhanging, window_counts
from convcli.core.stages import Activation, Bias, Convolution, Period, Stage, require_real
from convcli.errors import ConvError, UsageError
from convcli.geometry import Axis, times
from convcli.options.calculator import ConvOptions


class Gradients:
    """Of a loss with respect to a layer's input, kernel and bias, each shaped as it was given."""

    def __init__(
        self, calculation: Calculation, kernels: Sequence[Kernel], options: ConvOptions
    ) -> None:
        self.calculation, self.kernels, self.options = calculation, kernels, options
        given, shape = operand(options.grad, "gradient", options), calculation.shape
        assert given is not None
        if [n for n in given.shape if n > 1] not in (
            [n for n in shape if n > 1],
            [math.prod(shape)],
        ):
            raise ConvError(
                f"The gradient is {times(given.shape or [1])}, but the result is {times(shape)}. "
                "Give one value for each cell of the result."
            )
        weights = calculation.convolution.filters.weights
        if any(map(numeric.is_complex, (given, calculation.x, weights))):
            raise UsageError("--grad needs real numbers or symbols, and these are complex numbers.")
        if calculation.x.dtype == np.float32 and numeric.is_real(given):
            given = numeric.as_float(given, calculation.x.dtype)
        self.given = calculation.layer.layout.restore(given.reshape(shape))

    @cached_property
    def of_maps(self) -> list[Array]:
        """The gradient of each of `Calculation.maps`."""
        maps, gradients = self.calculation.maps, [self.given]
        with np.errstate(all="ignore"):
            for number, stage in reversed(list(enumerate(self.calculation.layer.stages))):
                gradients.insert(0, backward(stage, gradients[0], maps[number], maps[number + 1]))
        return gradients

    @property
    def input(self) -> Array:
        return self.calculation.layer.input_layout.present(self.of_maps[0])

    @cached_property
    def of_weights(self) -> Array:
        """F,C/g,…, as they slide."""
        stage = self.calculation.convolution
        number = self.calculation.layer.stages.index(stage)
        return weight_gradient(stage, self.calculation.maps[number], self.of_maps[number + 1])

    @cached_property
    def places(self) -> Array:
        """For each of the weights as they slide, its flat index among the kernels as given."""
        shapes = {np.shape(kernel.weights) for kernel in self.kernels}
        if len(shapes) > 1:
            raise UsageError("The kernels differ in shape. Give them as one array of filters.")
        shape, options = shapes.pop() or (1,), self.options
        numbers = np.arange(len(self.kernels) * math.prod(shape)).reshape(-1, *shape)
        layout = self.calculation.layer.input_layout
        filters, _ = arrange_kernels(
            list(numbers), layout, group_count(options), options.transposed
        )
        return filters.prepare(options.flips, normalize=False).weights

    @property
    def kernel(self) -> Array:
        """Several kernels are stacked. A weight that is used in several places gets their sum."""
        places, shape = self.places.ravel(), np.shape(self.kernels[0].weights) or (1,)
        totals = _scatter_add(self.of_weights.ravel(), places, len(self.kernels) * math.prod(shape))
        return totals.reshape(shape if len(self.kernels) == 1 else (-1, *shape))

    @property
    def bias(self) -> Array:
        """One for each map, unless the layer has a single bias for all of them."""
        stages = self.calculation.layer.stages
        last = max(n for n, stage in enumerate(stages) if isinstance(stage, Convolution))
        gradient = _widened(self.of_maps[last + 1]).swapaxes(0, 1)
        shared = self.options.bias is not None and np.size(self.options.bias) == 1
        with np.errstate(all="ignore"):
            return numeric.narrowed(gradient.reshape(1 if shared else len(gradient), -1).sum(1))


def backward(stage: Stage, gradient: Array, before: Array, after: Array) -> Array:
    """The gradient of a stage's input, from that of its result."""
    match stage:
        case Convolution():
            axes = stage.axes(before.shape[2:])
            spread = stage.filters.divide(gradient, stage.exact)
            return _input_gradient(spread, stage.filters, axes, stage.border)
        case Pooling(kind="avg"):
            axes = stage.axes(before.shape[2:])
            spread = numeric.divide(gradient, window_counts(axes), stage.exact)
            return _input_gradient(spread, box_filters(before.shape[1], axes), overhanging(axes))
        case Pooling():
            winners = maxima_cells(before, stage.axes(before.shape[2:]))
            totals = _scatter_add(gradient.ravel(), winners.ravel(), before.size)
            return totals.reshape(before.shape)
        case Activation():
            if stage.name != "relu":
                require_real(gradient, f"--grad through {stage.name}")
            return ACTIVATIONS[stage.name].backward(gradient, after, stage.exact)
        case Period():
            return region(gradient, list(map(range, before.shape[2:])), "circular", gradient.dtype)
    assert isinstance(stage, Bias)
    return gradient


def _input_gradient(
    gradient: Array, filters: Filters, axes: Sequence[Axis], border: str = "zeros"
) -> Array:
    count, depth, *size = filters.weights.shape
    grouped = filters.weights.reshape(filters.groups, count // filters.groups, depth, *size)
    back = filters.with_weights(grouped.swapaxes(1, 2).reshape(-1, count // filters.groups, *size))
    if border == "zeros":
        return convolve(gradient, back, list(map(_reversed, axes)))
    # Padding that copies the input hands its gradient back to the cells that it copies.
    result = convolve(gradient, back, list(map(_reversed, unpadded(axes))))
    for number, axis in enumerate(axes, 2):
        cells = source_cells(np.array(axis.reach(range(axis.output))), axis.size, border)
        result = _scatter_add(result.swapaxes(0, number), cells, axis.size).swapaxes(0, number)
    return result


def _reversed(axis: Axis) -> Axis:
    """The axis that leads from this one's outputs back to its inputs."""
    back = axis._replace(size=axis.output, transposed=not axis.transposed, output_padding=0)
    if axis.transposed:
        return back._replace(after=axis.after - axis.output_padding)
    return back._replace(after=axis.after + back.output - axis.size)


def weight_gradient(stage: Convolution, x: Array, gradient: Array) -> Array:
    """A named kernel's divisor counts as part of its weights."""
    axes, groups = stage.axes(x.shape[2:]), stage.filters.groups
    if not axes[0].transposed:
        return _correlate(pad(x, axes, stage.border), gradient, axes, groups)
    axes = tuple(map(_reversed, axes))
    sums = _correlate(pad(gradient, axes, "zeros"), x, axes, groups)
    grouped = sums.reshape(groups, -1, *sums.shape[1:]).swapaxes(1, 2)
    return grouped.reshape(stage.filters.weights.shape)


def _correlate(padded: Array, gradient: Array, axes: Sequence[Axis], groups: int) -> Array:
    """F,C/g,…: each channel under each map's gradient, summed over the batch."""
    batch, _, *size = padded.shape
    items = np.moveaxis(padded.reshape(batch, groups, -1, *size), (2, 1, 0), (0, 1, 2))
    traded = [Axis(n, a.output, a.dilation, a.stride) for n, a in zip(size, axes, strict=True)]
    sums = convolve(
        items.reshape(-1, groups * batch, *size), Filters(gradient.swapaxes(0, 1), groups), traded
    )
    return sums.swapaxes(0, 1)


def maxima_cells(maps: Array, axes: Sequence[Axis]) -> Array:
    """For each window, the flat index of the first cell that holds its maximum."""
    size, slide = [axis.kernel for axis in axes], slide_of(axes, len(maps), maps.dtype)
    values, cells = (
        unfold(pad(array, axes, "replicate"), size, slide).reshape(
            maps.shape[1], math.prod(size), len(maps), *(axis.output for axis in axes)
        )
        for array in (maps, np.arange(maps.size).reshape(maps.shape))
    )
    return np.take_along_axis(cells, values.argmax(axis=1)[:, None], 1)[:, 0].swapaxes(0, 1)


def _scatter_add(values: Array, places: Array, size: int) -> Array:
    """Along the first axis, the sum of the values that go to each place."""
    values = _widened(values)
    totals = np.zeros((size, *values.shape[1:]), values.dtype)
    with np.errstate(all="ignore"):
        np.add.at(totals, places, values)
    return numeric.narrowed(totals)


def _widened(values: Array) -> Array:
    """In a type where even the sum of them all cannot wrap."""
    if values.dtype.kind not in "iu":
        return values
    return values.astype(numeric.whole_type(numeric.peak(values) * values.size))
