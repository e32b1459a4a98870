"""A kernel far larger than the picture, as a small one that gives the same sums.

Taps that always read the same cell can share one weight.
"""

from collections.abc import Sequence

import numpy as np

from convcli.core.filters import Filters
from convcli.geometry import Axis, ceil_div

SHORTEST = 32  # taps. Fewer cost nothing, and are summed as written


def fold(filters: Filters, axes: Sequence[Axis], border: str) -> tuple[Filters, list[Axis]]:
    folded_axes = list(axes)
    for number, axis in enumerate(axes):
        kept = _needed_taps(axis, border)
        if axis.kernel < SHORTEST or len(kept) == axis.kernel:
            continue
        taps = np.moveaxis(filters.weights, number + 2, 0)
        sums = np.zeros((len(kept), *taps.shape[1:]), np.float64)
        offsets = np.arange(axis.kernel) - kept.start
        places = offsets % len(kept) if _period(axis, border) else offsets.clip(0, len(kept) - 1)
        for place, tap in zip(places.tolist(), taps, strict=True):
            sums[place] += tap
        stays_whole = taps.dtype.kind != "f" and abs(sums).max() < 2**40
        weights = np.moveaxis(sums.astype(np.int64) if stays_whole else sums, 0, number + 2)
        filters = filters.with_weights(np.ascontiguousarray(weights))
        before = axis.before - kept.start * axis.dilation
        after = axis.after - (axis.kernel - kept.stop) * axis.dilation
        folded_axes[number] = axis._replace(kernel=len(kept), before=before, after=after)
    return filters, folded_axes


def _period(axis: Axis, border: str) -> int | None:
    size = axis.size
    return {"circular": size, "reflect": max(1, 2 * size - 2), "symmetric": 2 * size}.get(border)


def _needed_taps(axis: Axis, border: str) -> range:
    """One period of them; or those that reach the picture, and one past each end."""
    if period := _period(axis, border):
        first = max(0, (axis.kernel - period) // 2)
        return range(first, min(axis.kernel, first + period))
    first = (-1 - axis.position(axis.output - 1, 0)) // axis.dilation
    last = ceil_div(axis.size + axis.before, axis.dilation)
    first = min(max(0, first), axis.kernel - 1)
    return range(first, min(max(first, last), axis.kernel - 1) + 1)
