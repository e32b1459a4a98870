"""Blockwise FFT for long kernels, used only where nobody could tell.

A transform spreads its rounding error evenly over a tile, which would bury small outputs beside
large ones and blur results that are exact. So each tile is checked, and whatever cannot be trusted
is summed directly.
"""

import math

import numpy as np

from convcli.core.methods import Method, Slide
from convcli.core.numeric import Array
from convcli.geometry import ceil_div

EPSILON = 2.0**-52
FAINT = 2.0**-13  # outputs this far below their tile's level would lose more than 4 of 16 digits
SAFE_LEVELS = 1e-100, 1e100  # beyond these, the squares that measure a level cannot be trusted
GRAINS = (1.0, 2.0**-4, 2.0**-12)
SCRATCH_CELLS = 1 << 16
ODD_FACTORS = (1, 3, 5, 9, 15, 25, 27, 45)


def fast_length(least: int) -> int:
    """The next length that transforms quickly: a power of two times a few 3s and 5s."""
    return min(odd << (ceil_div(least, odd) - 1).bit_length() for odd in ODD_FACTORS)


def grain(values: Array) -> float | None:
    """A coarse step that all the values are multiples of. Direct sums of such values are exact."""
    for step in GRAINS:
        if all(not (part / step % 1).any() for part in (values[..., :1], values)):
            return step
    return None


class Fourier:
    def __init__(self, kernel: Array, slide: Slide, direct: Method) -> None:
        self.kernel, self.slide, self.direct = kernel, slide, direct
        height, width = self.spans = slide.spans(kernel.shape)
        self.tile_width = 1 << (max(192 if height > 1 else 16_384, 6 * width) - 1).bit_length()
        self.spectra: dict[tuple[int, ...], Array] = {}
        self.grain, self.norm = grain(kernel), np.linalg.norm(kernel.astype(np.float64))
        waste = self.tile_width / (self.tile_width - width + 1) * (1 if height == 1 else 1.25)
        per_cell = 1.5 + 0.33 * math.log2(self.tile_width * (1 if height == 1 else 5 * height))
        self.cost = slide.cost(300, 0) + slide.outputs * math.prod(slide.stride) * waste * per_cell

    def __call__(self, block: Array, out: Array) -> None:
        for plane in np.ndindex(block.shape[:-2]):
            if not self._transformed(block[plane], out[plane]):
                self.direct(block[plane], out[plane])

    def _transformed(self, plane: Array, out: Array) -> bool:
        """Fill `out`, or give up if too little of it could be trusted."""
        down, across = self.slide.stride
        count = ceil_div(out.shape[1], ceil_div(self.tile_width - self.spans[1] + 1, across))
        kept = ceil_div(out.shape[1], count)
        reach = (kept - 1) * across + self.spans[1]
        tile = fast_length(len(plane)), fast_length(reach)
        step = self.grain and (of_plane := grain(plane)) and self.grain * of_plane
        starts = range(0, out.shape[1], kept)
        together = max(2, SCRATCH_CELLS // math.prod(tile))
        for batch in (starts[first : first + together] for first in range(0, count, together)):
            tiles = np.empty((len(batch), *tile))
            for cells, start in zip(tiles, batch, strict=True):
                part = plane[:, start * across : start * across + reach]
                cells[: len(part), : part.shape[1]] = part
                cells[len(part) :] = cells[:, part.shape[1] :] = 0
            sums = self._sums(tiles)
            levels = _level(tiles) * self.norm + _level(sums)
            for cells, found, level, start in zip(tiles, sums, levels, batch, strict=True):
                target = out[:, start : start + kept]
                found = found[::down, ::across][: len(out), : target.shape[1]]
                if not self._settled(cells, found, level, step):
                    return False
                target[...] = found
        return True

    def _sums(self, tiles: Array) -> Array:
        tile, axes = tiles.shape[1:], (-1,) if self.spans[0] == 1 else (-2, -1)
        shape = tile[-len(axes) :]
        if tile not in self.spectra:
            spread = np.zeros(self.spans)
            spread[:: self.slide.dilation[0], :: self.slide.dilation[1]] = self.kernel
            self.spectra[tile] = np.fft.rfftn(spread, shape, axes).conj()
        spectrum = np.fft.rfft(tiles)
        if len(axes) == 2:
            np.fft.fft(spectrum, axis=-2, out=spectrum)
        spectrum *= self.spectra[tile]
        if len(axes) == 2:
            np.fft.ifft(spectrum, axis=-2, out=spectrum)
        return np.fft.irfft(spectrum, tile[-1])

    def _settled(self, tile: Array, sums: Array, level: float, step: float | None) -> bool:
        """Round sums that are known to be round, or else redo the faint ones, if that will do."""
        if step:
            sums[...] = np.rint(sums / step) * step + 0.0
            return 16 * EPSILON * level * math.sqrt(tile.size) < step / 4
        faint = np.flatnonzero((sums <= FAINT * level) & (sums >= -FAINT * level))
        if len(faint) > sums.size // 32 or not SAFE_LEVELS[0] < level < SAFE_LEVELS[1]:
            return False
        (down, across), (row_gap, column_gap) = self.slide.stride, self.slide.dilation
        for row, column in (divmod(cell, sums.shape[1]) for cell in faint.tolist()):
            under = tile[row * down :: row_gap, column * across :: column_gap]
            window = under[: len(self.kernel), : self.kernel.shape[1]]
            sums[row, column] = np.vdot(window, self.kernel)
        return True


def _level(tiles: Array) -> Array:
    """The root mean square of each tile."""
    return np.sqrt([np.dot(cells, cells) / cells.size for cells in tiles.reshape(len(tiles), -1)])
