"""Running a planned method over a whole input, in blocks that fit the cache, on all cores."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from convcli.core.borders import region
from convcli.core.methods import Method, Slide
from convcli.core.methods.unfolded import Unfolded
from convcli.core.numeric import Array, DType, is_float
from convcli.core.planner import plan
from convcli.core.threads import CORES, for_each
from convcli.geometry import Axis, ceil_div

BLOCK_BYTES = 2 * 1024 * 1024
WORTH_A_THREAD = 300_000  # nanoseconds of work

# glibc gives large freed blocks back to the system, and the next strip then faults every page in
# again. Once it has seen one this large freed, it keeps them. No page of this one is touched.
np.empty(30 << 20, np.uint8)

Block = tuple[range, ...]  # of the batch, the rows and the columns of the result


def slide_over(
    x: Array, weights: Array, axes: Sequence[Axis], groups: int, border: str, result_type: DType
) -> Array:
    """Convolve N,C,H,W by F,C/g,kh,kw, working in the type of the weights."""
    rows, columns = axes
    shape = len(x), rows.output, columns.output
    slide = Slide(
        (rows.stride, columns.stride),
        (rows.dilation, columns.dilation),
        weights.dtype,
        math.prod(shape),
        long_rows=columns.output > 10_000,
    )
    method = plan(weights, groups, slide, finite=not is_float(x))
    result = np.empty((len(x), len(weights), *shape[1:]), result_type)

    def fill(block: Block) -> None:
        batch, down, across = (slice(part.start, part.stop) for part in block)
        spans = rows.reach(block[1]), columns.reach(block[2])
        target = result[batch, :, down, across]
        sums = target if result_type == weights.dtype else np.empty(target.shape, weights.dtype)
        with np.errstate(all="ignore"):
            method(region(x[batch], spans, border, weights.dtype), sums)
        if sums is not target:
            target[...] = sums

    sizes = _block_sizes(shape, axes, method, x.shape[1] * weights.itemsize)
    jobs = 1 if result_type.hasobject or method.cost < WORTH_A_THREAD else CORES
    if isinstance(method, Unfolded) and math.prod(sizes) >= math.prod(shape):
        jobs = 1  # one product, which BLAS shares out better than we would
    for_each(fill, _blocks(shape, sizes, jobs), jobs)
    return result


def even_runs(size: int, longest: int, multiple: int = 1) -> list[range]:
    """0..size cut into runs of nearly equal length, and if it can be into a `multiple` of them."""
    count = min(size, ceil_div(size, longest * multiple) * multiple)
    return [range(size * run // count, size * (run + 1) // count) for run in range(count)]


def _blocks(shape: Sequence[int], sizes: Sequence[int], jobs: int) -> list[Block]:
    """As many for each thread, by cutting an axis a little finer."""
    runs = list(map(even_runs, shape, sizes))
    for axis in sorted(range(len(shape)), key=lambda axis: len(runs[axis]) == 1):
        if math.prod(map(len, runs)) % jobs:
            runs[axis] = even_runs(shape[axis], sizes[axis], jobs)
    return list(product(*runs))


def _block_sizes(
    shape: tuple[int, int, int], axes: Sequence[Axis], method: Method, cell_bytes: int
) -> tuple[int, int, int]:
    _, height, width = shape
    if isinstance(method, Unfolded):
        window_bytes = method.cells_per_window * method.matrix.itemsize
        # Each block reads all the weights, so it needs enough windows to pay for that.
        outputs = max(BLOCK_BYTES // window_bytes, min(256, 2 * method.matrix.shape[1]))
        least_rows = least_columns = 1
    else:
        outputs = BLOCK_BYTES // (cell_bytes * axes[0].stride * axes[1].stride)
        outputs *= 2 if height == 1 else 1  # a signal's methods make few passes, and many calls
        # A block reads its neighbours' edges again, so it must be large beside the kernel.
        least_rows = min(height, 12 * ceil_div(axes[0].span, axes[0].stride) - 11)
        least_columns = (8 if height > 1 else 32) * ceil_div(axes[1].span, axes[1].stride)
    columns = min(width, max(outputs // least_rows, least_columns))
    rows = min(height, max(outputs // columns, least_rows))
    return max(1, outputs // (rows * columns)), rows, columns
