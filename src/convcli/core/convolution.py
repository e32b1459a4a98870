"""The one convolution: the sliding dot product, for any kind of number.

Inputs are N,C,…, weights F,C/g,… and results N,F,…, with one or two spatial axes.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from convcli import limits
from convcli.core import numeric
from convcli.core.blocks import slide_over
from convcli.core.numeric import Array, DType, is_float, is_whole, peak, whole_type
from convcli.core.planner import exact_type
from convcli.errors import ConvError
from convcli.geometry import Axis, span

Slider = Callable[[Array, Array, DType], Array]  # input, weights in the working type, result type

MOST_DENOMINATOR_BITS = 512  # past this, fractions are cheaper than one shared denominator


def convolve(
    x: Array, weights: Array, axes: Sequence[Axis], groups: int = 1, border: str = "zeros"
) -> Array:
    """Whole numbers and fractions are exact. Floats have the input's precision."""
    if len(axes) == 1:  # a signal is a picture of one row
        row = replace(Axis(1, 1), transposed=axes[0].transposed)
        return convolve(x[:, :, None], weights[:, :, None], (row, *axes), groups, border)[:, :, 0]
    check_size(len(x), x.shape[1], len(weights), axes)
    if axes[0].transposed:
        return _transposed(x, weights, axes, groups)

    def slider(x: Array, weights: Array, result_type: DType) -> Array:
        return slide_over(x, weights, axes, groups, border, result_type)

    if is_float(x) or is_float(weights):
        dtype = numeric.float_type(x)
        x = numeric.as_float(x) if x.dtype == object else x
        return slider(x, numeric.as_float(weights, dtype), dtype)
    if is_whole(x) and is_whole(weights):
        return numeric.narrowed(_whole(x, weights, slider))
    return _fractions(x, weights, slider)


def check_size(batch: int, channels: int, filters: int, axes: Sequence[Axis]) -> None:
    fix = "Check the padding, the dilation and the stride."
    results = batch * filters * math.prod(axis.output for axis in axes)
    limits.check(results, limits.CELLS, "The result", "cells", fix)
    if not axes[0].transposed:
        padded = batch * channels * math.prod(axis.padded for axis in axes)
        limits.check(padded, limits.CELLS, "The padded input", "cells", fix)


def _whole(x: Array, weights: Array, slider: Slider) -> Array:
    """Work in the fastest type that holds every partial sum."""
    taps = weights[0].size
    magnitudes = abs(weights.astype(whole_type(peak(weights) * taps)))
    gain = int(magnitudes.reshape(len(weights), -1).sum(axis=1).max())
    bound = max(peak(x), 1) * max(gain, 1)
    dtype = exact_type(bound, taps, len(weights))
    if bound < 2**53:
        return slider(x, weights.astype(dtype), np.dtype(np.int64))
    # Past float64, long sums are still fastest in it, a few digits at a time.
    bits = (53 - taps.bit_length()) // 2
    digit_counts = [peak(array).bit_length() // bits + 1 for array in (x, weights)]
    if taps < 8 * math.prod(digit_counts):
        return slider(x, weights.astype(dtype), dtype)
    digits = partial(_digits, bits=bits)
    total: Array = np.zeros((), dtype)
    for (x_shift, x_digit), (shift, digit) in product(digits(x), digits(weights)):
        part = slider(x_digit, digit.astype(np.float64), np.dtype(np.int64))
        total = total + (part.astype(dtype) << (x_shift + shift))
    return total


def _digits(whole: Array, bits: int) -> Iterator[tuple[int, Array]]:
    """Signed digits of `bits` bits, each with its place."""
    largest = peak(whole)
    signs = np.where(whole < 0, -1, 1)
    sizes: Array = abs(whole.astype(whole_type(largest)))
    for shift in range(0, max(1, largest.bit_length()), bits):
        yield shift, signs * ((sizes >> shift) & ((1 << bits) - 1)).astype(np.int64)


def _fractions(x: Array, weights: Array, slider: Slider) -> Array:
    of_x = numeric.over_common_denominator(x, MOST_DENOMINATOR_BITS)
    of_weights = numeric.over_common_denominator(weights, MOST_DENOMINATOR_BITS)
    if of_x is None or of_weights is None:
        return slider(x, weights.astype(object), np.dtype(object))
    numerators = _whole(of_x[0], of_weights[0], slider)
    return numeric.divide(numerators, of_x[1] * of_weights[1], exact=True)


def _transposed(x: Array, weights: Array, axes: Sequence[Axis], groups: int) -> Array:
    """A convolution of the input spread out by the stride, without multiplying the gaps.

    Outputs one stride apart meet the same taps, so each such phase is an ordinary convolution.
    """
    if is_float(weights) and not np.isfinite(weights).all():
        raise ConvError("The kernel of a transposed convolution cannot hold nan or inf.")
    floats = is_float(x) or is_float(weights)
    shape = len(x), len(weights), *(axis.output for axis in axes)
    result = np.zeros(shape, numeric.float_type(x) if floats else np.int64)
    for phase in product(*map(_phases, axes)):
        outputs, taps, plain_axes = zip(*phase, strict=True)
        sums = convolve(x, weights[..., *taps][..., ::-1, ::-1], plain_axes, groups)
        result = result.astype(np.result_type(result, sums), copy=False)
        result[..., *outputs] = sums
    return result


def _phases(axis: Axis) -> Iterator[tuple[slice, slice, Axis]]:
    """For each phase: its outputs, its taps, and how those taps, reversed, slide over the input."""
    shared = math.gcd(axis.stride, axis.dilation)
    tap_step, gap = axis.stride // shared, axis.dilation // shared
    for first_tap in range(min(axis.kernel, tap_step)):
        taps = range(first_tap, axis.kernel, tap_step)
        before, first_output = divmod(axis.position(0, taps[-1]), axis.stride)
        if count := len(range(first_output, axis.output, axis.stride)):
            after = count + span(len(taps), gap) - 1 - axis.size - before
            plain = Axis(axis.size, len(taps), 1, gap, before, after)
            yield slice(first_output, None, axis.stride), slice(first_tap, None, tap_step), plain
