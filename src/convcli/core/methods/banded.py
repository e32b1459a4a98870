"""A long kernel as a banded matrix, so that one product gives a run of neighbouring outputs.

    [a b c . .]
    [. a b c .] @ five inputs = three outputs
    [. . a b c]

The zeros beside the band are multiplied too, so the data must be finite.
"""

from functools import cached_property

import numpy as np

from convcli.core.methods import Slide, windows
from convcli.core.numeric import Array
from convcli.geometry import ceil_div

SCRATCH_BYTES = 512 * 1024


def band(taps: Array, run: int, stride: int, dilation: int) -> Array:
    """`run` copies of `taps`, each one stride further along its first axis."""
    reach = (len(taps) - 1) * dilation + 1
    matrix = np.zeros((run, (run - 1) * stride + reach, *taps.shape[1:]), taps.dtype)
    for row in range(run):
        matrix[row, row * stride : row * stride + reach : dilation] = taps
    return matrix


class BandedDown:
    """Any kernel, with the band running down the rows."""

    def __init__(self, kernel: Array, slide: Slide) -> None:
        self.kernel, self.slide = kernel, slide
        height = slide.spans(kernel.shape)[0]
        self.run = 8 if height < 16 else 16
        self.reach = (self.run - 1) * slide.stride[0] + height
        columns = kernel.shape[1]
        copies = columns * slide.stride[0] if columns > 1 or slide.stride[1] > 1 else 0
        self.cost = slide.cost(calls=60, passes=copies + 1, products=self.reach * columns)

    @cached_property
    def matrix(self) -> Array:
        rows = band(self.kernel, self.run, self.slide.stride[0], self.slide.dilation[0])
        return rows.reshape(self.run, -1)

    def __call__(self, block: Array) -> Array:
        height, width = self.slide.result_size(block, self.kernel.shape)
        result = np.empty((*block.shape[:-2], height, width), block.dtype)
        columns, across = self.kernel.shape[1], self.slide.stride[1]
        # Each row, followed by its copies shifted under the kernel's other columns.
        shifted = windows(block, (width - 1) * across + 1, self.slide.dilation[1], -1)
        shifted = shifted[..., :columns, ::across]
        chunk = max(128, SCRATCH_BYTES // (shifted[..., 0].size * block.itemsize) // 64 * 64)
        if columns == across == 1:  # nothing is copied
            chunk = width
        for start in range(0, width, chunk):
            part = shifted[..., start : start + chunk]
            if columns > 1 or across > 1:
                part = np.ascontiguousarray(part)
            stacked = part.reshape(*block.shape[:-2], -1, part.shape[-1])
            self._multiply(stacked, result[..., start : start + chunk])
        return result

    def _multiply(self, stacked: Array, result: Array) -> None:
        *planes, height, width = result.shape
        step = self.slide.stride[0] * self.kernel.shape[1]
        runs, rest = divmod(height, self.run)
        done = runs * self.run
        inputs = windows(stacked, self.matrix.shape[1], self.run * step, -2)[..., :runs, :, :]
        outputs = result[..., :done, :].reshape(*planes, runs, self.run, width)
        np.matmul(self.matrix, inputs, out=outputs)
        if rest:
            corner = self.matrix[:rest, : self.matrix.shape[1] - (self.run - rest) * step]
            last = stacked[..., done * step : done * step + corner.shape[1], :]
            np.matmul(corner, last, out=result[..., done:, :])


class BandedAcross:
    """A kernel of one row, with the band running along it."""

    def __init__(self, kernel: Array, slide: Slide) -> None:
        self.kernel, self.slide = kernel, slide
        width = slide.spans(kernel.shape)[1]
        self.run = 16 if width < 24 or width > 50_000 else 32 if width < 200 else 64
        self.reach = (self.run - 1) * slide.stride[1] + width
        self.cost = slide.cost(calls=60, passes=self.reach / self.run + 1, products=self.reach)

    @cached_property
    def matrix(self) -> Array:
        rows = band(self.kernel[0], self.run, self.slide.stride[1], self.slide.dilation[1])
        return rows.T.copy()

    def __call__(self, block: Array) -> Array:
        width = self.slide.result_size(block, self.kernel.shape)[1]
        block = block[..., :: self.slide.stride[0], :]
        rows = block.reshape(-1, block.shape[-1])
        step = self.run * self.slide.stride[1]
        runs, rest = divmod(width, self.run)
        result = np.empty((len(rows), ceil_div(width, self.run), self.run), block.dtype)
        inputs = windows(rows, self.reach, step, -1)[:, :runs]
        if len(rows) >= 16:  # a run's inputs in all rows are a matrix as they lie
            np.matmul(inputs.swapaxes(0, 1), self.matrix, out=result[:, :runs].swapaxes(0, 1))
        else:
            chunk = max(64, SCRATCH_BYTES // (len(rows) * self.reach * block.itemsize))
            for start in range(0, runs, chunk):
                part = slice(start, min(start + chunk, runs))
                np.matmul(np.ascontiguousarray(inputs[:, part]), self.matrix, out=result[:, part])
        if rest:
            last = rows[:, runs * step : runs * step + self.reach]
            result[:, runs] = last @ self.matrix[: last.shape[1]]
        return result.reshape(*block.shape[:-1], -1)[..., :width]
