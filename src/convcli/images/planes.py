"""A picture as planes of numbers that are worked out a strip at a time, on demand."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from convcli.core.blocks import even_runs
from convcli.core.borders import pieces
from convcli.core.numeric import Array, DType
from convcli.core.threads import for_each, in_order
from convcli.images.picture import Frame

LUMA = (0.299, 0.587, 0.114)  # Rec. 601
STRIP_CELLS = 400_000
# For each EXIF orientation: whether the rows that end up first are stored last, and the turn.
TURNS = {
    1: (False, None),
    2: (False, Image.Transpose.FLIP_LEFT_RIGHT),
    3: (True, Image.Transpose.ROTATE_180),
    4: (True, Image.Transpose.FLIP_TOP_BOTTOM),
    5: (False, Image.Transpose.TRANSPOSE),
    6: (False, Image.Transpose.ROTATE_270),
    7: (True, Image.Transpose.TRANSVERSE),
    8: (True, Image.Transpose.ROTATE_90),
}
MIRRORED = (2, 3, 6, 7)


@dataclass(frozen=True)
class Planes:
    shape: tuple[int, int, int]  # planes, height, width
    read: Callable[[range], Array]  # some rows of every plane
    dtype: DType
    bound: int | None = None  # the largest magnitude, if the values are whole
    halo: int = 0  # how many more rows a strip reads than it gives
    finite: bool = True  # whether it is sure to hold no nan or inf

    def then(self, change: Callable[[Array], Array], dtype: DType, planes: int = 0) -> "Planes":
        """These planes with a change made to every pixel."""
        shape = planes or self.shape[0], *self.shape[1:]
        return replace(
            self, shape=shape, read=lambda rows: change(self.read(rows)), dtype=dtype, bound=None
        )

    def strips(self, multiple: int = 1) -> list[range]:
        """Small enough for the cache, yet tall enough that little is read twice."""
        planes, height, width = self.shape
        rows = max(STRIP_CELLS // (planes * width), 2 * self.halo, multiple)
        if multiple == 1:
            return even_runs(height, rows)
        rows -= rows % multiple
        return [range(top, min(top + rows, height)) for top in range(0, height, rows)]

    def pixels(self, rows: range) -> Array:
        """Rows as H,W,C, the order of files. Floats may overflow or hold nan, which is no fault."""
        with np.errstate(all="ignore"):
            return np.moveaxis(self.read(rows), 0, 2)

    def whole(self, jobs: int) -> Array:
        """Every pixel, as H,W,C."""
        result = np.empty((*self.shape[1:], self.shape[0]), self.dtype)

        def fill(rows: range) -> None:
            interleave(self.pixels(rows), result[rows.start : rows.stop])

        for_each(fill, self.strips(), jobs)
        return result

    def bordered(self, rows: range, border: str) -> Array:
        """Rows that may lie above or below the picture."""
        parts = []
        for place, source in pieces(rows, self.shape[1], border):
            if source is None:
                shape = self.shape[0], place.stop - place.start, self.shape[2]
                parts.append(np.zeros(shape, self.dtype))
            elif isinstance(source, slice):
                parts.append(self.read(range(source.start, source.stop)))
            else:
                first = int(source.min())
                parts.append(self.read(range(first, int(source.max()) + 1))[:, source - first])
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def interleave(pixels: Array, into: Array) -> Array:
    """Copy H,W,C a channel at a time, which is several times as fast as a pixel at a time."""
    for channel in range(pixels.shape[2]):
        into[:, :, channel] = pixels[:, :, channel]
    return into


def extremes(planes: Planes, jobs: int) -> tuple[float, float]:
    """The least and the greatest finite value."""

    def of_strip(rows: range) -> tuple[float, float]:
        values = planes.pixels(rows)
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            values = values[finite]
        return (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)

    least, greatest = zip(*in_order(of_strip, planes.strips(), jobs), strict=True)
    return min(least), max(greatest)


def white_of(dtype: DType) -> int:
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def planes_of(frame: Frame, grey: bool = False) -> Planes:
    """The frame's own samples, upright, with alpha last if it has any."""
    height, width, channels = frame.shape
    grey = grey and channels > 2
    dtype = np.dtype(np.uint8) if isinstance(frame.pixels, Image.Image) else frame.pixels.dtype

    def read(rows: range) -> Array:
        if TURNS[frame.orientation][0]:
            rows = range(height - rows.stop, height - rows.start)
        if isinstance(frame.pixels, Image.Image):
            return _from_pillow(frame.pixels, rows, frame, grey)
        return _from_array(frame.pixels, rows, frame, grey)

    bound = None if dtype.kind == "f" else white_of(dtype)
    return Planes((channels - 2 * grey, height, width), read, dtype, bound, finite=bool(bound))


def _from_pillow(image: Image.Image, rows: range, frame: Frame, grey: bool) -> Array:
    if frame.sideways:
        strip = image.crop((rows.start, 0, rows.stop, image.height))
    else:
        strip = image.crop((0, rows.start, image.width, rows.stop))
    if grey:
        strip = strip.convert("LA" if strip.mode == "RGBA" else "L")
    if (turn := TURNS[frame.orientation][1]) is not None:
        strip = strip.transpose(turn)
    return np.moveaxis(np.atleast_3d(np.asarray(strip)), 2, 0)


def _from_array(samples: Array, rows: range, frame: Frame, grey: bool) -> Array:
    planes = samples.transpose((2, 1, 0) if frame.sideways else (2, 0, 1))
    strip = planes[:, rows.start : rows.stop]
    strip = strip[:, :: -1 if TURNS[frame.orientation][0] else 1]
    strip = strip[:, :, :: -1 if frame.orientation in MIRRORED else 1]
    return as_grey(strip) if grey else strip


def as_grey(strip: Array) -> Array:
    """Red, green and blue as one plane of the same type. Alpha is left as it is."""
    luma = np.tensordot(LUMA, strip[:3], 1)[None]
    luma = luma if strip.dtype.kind == "f" else np.rint(luma)
    return np.concatenate([luma.astype(strip.dtype), strip[3:]])
