"""What lies outside the input: cutting a region that may reach past its edges."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from convcli.core.numeric import Array, DType, Number
from convcli.geometry import Axis


def source_cells(cells: Array, size: int, border: str) -> Array:
    """The input cell that each position copies. Left of 1 2 3, `reflect` gives 3 2."""
    if border == "circular":
        return cells % size
    if border in ("zeros", "replicate") or size == 1:
        return np.minimum(np.maximum(cells, 0), size - 1)
    period = 2 * size - 2 if border == "reflect" else 2 * size
    mirrored: Array = np.minimum(cells % period, (-cells - (border == "symmetric")) % period)
    return mirrored


def read_cell(plane: Array, cell: Sequence[int], border: str) -> tuple[Number, bool]:
    """One value, inside the plane or not, and whether it is padding."""
    axes = list(zip(cell, plane.shape, strict=True))
    if all(0 <= at < size for at, size in axes):
        return plane.item(*cell), False
    if border == "zeros":
        return 0, True
    return plane.item(*(int(source_cells(np.array(at), size, border)) for at, size in axes)), True


def pieces(span: range, size: int, border: str) -> Iterator[tuple[slice, slice | Array | None]]:
    """Split a span at the input's edges: where each piece goes, and what it copies (None: 0)."""
    edges = [span.start, *(edge for edge in (0, size) if span.start < edge < span.stop), span.stop]
    for start, stop in pairwise(edges):
        place = slice(start - span.start, stop - span.start)
        if 0 <= start < size:
            yield place, slice(start, stop)
        elif border == "zeros":
            yield place, None
        else:
            yield place, source_cells(np.arange(start, stop), size, border)


def region(
    x: Array, spans: Sequence[range], border: str, dtype: DType, room: Array | None = None
) -> Array:
    """The cells of the last axes that `spans` name: a view of `x` if it can be, else in `room`."""
    sizes = x.shape[-len(spans) :]
    axes = list(zip(spans, sizes, strict=True))
    if all(span.start >= 0 and span.stop <= size for span, size in axes):
        index: tuple[Any, ...] = (..., *(slice(span.start, span.stop) for span in spans))
        inside: Array = x[index]
        if inside.dtype == dtype and inside.strides[-1] == inside.itemsize:
            return inside
    shape = x.shape[: -len(spans)] + tuple(map(len, spans))
    cut = np.empty(shape, dtype) if room is None else room
    for piece in product(*(pieces(span, size, border) for span, size in axes)):
        places, sources = zip(*piece, strict=True)
        if any(source is None for source in sources):
            cut[..., *places] = 0
        elif sum(not isinstance(source, slice) for source in sources) < 2:
            cut[..., *places] = x[..., *sources]
        else:
            cells = (np.r_[source] for source in sources)
            corner: tuple[Any, ...] = (..., *np.ix_(*cells))
            cut[..., *places] = x[corner]
    return cut


def pad(x: Array, axes: Sequence[Axis], border: str) -> Array:
    """All that the windows read. Negative padding trims."""
    return region(x, [axis.reach(range(axis.output)) for axis in axes], border, x.dtype)


def unpadded(axes: Sequence[Axis]) -> list[Axis]:
    """The same windows, over what `pad` gives."""
    return [
        axis._replace(size=len(axis.reach(range(axis.output))), before=0, after=0) for axis in axes
    ]
