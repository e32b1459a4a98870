"""Blockwise FFT for long kernels, used only where nobody could tell.

A transform spreads its rounding error evenly over a tile, which would bury small outputs beside
large ones and blur results that are exact. So each tile is checked, and a direct method redoes
whatever cannot be trusted.
"""

import math

import numpy as np

from convcli.core.methods import Method, Slide, windows
from convcli.core.numeric import Array
from convcli.geometry import ceil_div

EPSILON = 2.0**-52
FAINT = 2.0**-12  # outputs this far below their tile's level would lose more than 4 of 16 digits
GRAINS = (1.0, 2.0**-4, 2.0**-12)
SCRATCH_CELLS = 1 << 16


def fast_length(least: int) -> int:
    """The next length that transforms quickly: a power of two times 1, 3, 5, 9 or 15."""
    return min(odd << (ceil_div(least, odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15))


def grain(values: Array) -> float | None:
    """A coarse step that all the values are multiples of. Direct sums of such values are exact."""
    for step in GRAINS:
        if np.array_equal(np.rint(values / step) * step, values):
            return step
    return None


class Fourier:
    def __init__(self, kernel: Array, slide: Slide, direct: Method) -> None:
        self.kernel, self.slide, self.direct = kernel, slide, direct
        height, width = self.spans = slide.spans(kernel.shape)
        self.tile_width = fast_length(max(1024, 8 * width) if height == 1 else max(128, 6 * width))
        self.spectra: dict[tuple[int, int], Array] = {}
        waste = self.tile_width / (self.tile_width - width + 1) * (1 if height == 1 else 1.25)
        per_cell = 0.5 * math.log2(self.tile_width * (1 if height == 1 else 5 * height))
        self.cost = slide.cost(200, 0) + slide.outputs * math.prod(slide.stride) * waste * per_cell

    def __call__(self, block: Array) -> Array:
        height, width = self.slide.result_size(block, self.kernel.shape)
        result = np.empty((*block.shape[:-2], height, width), block.dtype)
        for plane in np.ndindex(block.shape[:-2]):
            result[plane] = self._plane(block[plane])
        return result

    def _plane(self, plane: Array) -> Array:
        sums, levels = self._transform(plane)
        down, across = self.slide.stride
        sums, levels = sums[::down, ::across], levels[::across]
        if (step := self._grain(plane)) is not None:
            worst_error = 16 * EPSILON * levels.max() * math.sqrt(len(plane) * self.tile_width)
            return np.rint(sums / step) * step if worst_error < step / 4 else self.direct(plane)
        trusted = abs(sums) >= levels * FAINT
        if trusted.all():
            return sums
        rows, columns = np.divmod(np.flatnonzero(~trusted), sums.shape[1])
        if len(rows) > sums.size // 32:
            return self.direct(plane)
        row_gap, column_gap = self.slide.dilation
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            under = plane[row * down :: row_gap, column * across :: column_gap]
            window = under[: self.kernel.shape[0], : self.kernel.shape[1]]
            sums[row, column] = np.vdot(window, self.kernel)
        return sums

    def _grain(self, plane: Array) -> float | None:
        if (of_kernel := grain(self.kernel)) is None or (of_plane := grain(plane)) is None:
            return None
        return of_kernel * of_plane

    def _transform(self, plane: Array) -> tuple[Array, Array]:
        """Every sum at stride 1, and for each column the level that sets its rounding error."""
        height, width = plane.shape[0] - self.spans[0] + 1, plane.shape[1] - self.spans[1] + 1
        tile = fast_length(len(plane)), min(self.tile_width, fast_length(plane.shape[1]))
        kept = tile[1] - self.spans[1] + 1
        count = ceil_div(width, kept)
        extended = np.zeros((len(plane), (count - 1) * kept + tile[1]))
        extended[:, : plane.shape[1]] = plane
        tiles = windows(extended, tile[1], kept, -1).swapaxes(0, 1)
        sums, levels = np.empty((height, count, kept)), np.empty(count)
        together = max(1, SCRATCH_CELLS // math.prod(tile))
        for start in range(0, count, together):
            part = slice(start, start + together)
            sums[:, part] = self._tiles(tiles[part], tile)[:, :height, :kept].swapaxes(0, 1)
            levels[part] = _level(tiles[part]) * np.linalg.norm(self.kernel.astype(np.float64))
            levels[part] += _level(sums[:, part].swapaxes(0, 1))
        return sums.reshape(height, -1)[:, :width], np.repeat(levels, kept)[:width]

    def _tiles(self, tiles: Array, tile: tuple[int, int]) -> Array:
        axes = (-1,) if self.spans[0] == 1 else (-2, -1)
        shape = tile[-len(axes) :]
        if tile not in self.spectra:
            spread = np.zeros(self.spans)
            spread[:: self.slide.dilation[0], :: self.slide.dilation[1]] = self.kernel
            self.spectra[tile] = np.fft.rfftn(spread, shape, axes).conj()
        spectrum = np.fft.rfftn(tiles, shape, axes)
        spectrum *= self.spectra[tile]
        return np.fft.irfftn(spectrum, shape, axes)


def _level(tiles: Array) -> Array:
    """The root mean square of each tile."""
    level: Array = np.sqrt(np.vecdot(tiles, tiles).sum(axis=-1) / tiles[0].size)
    return level
