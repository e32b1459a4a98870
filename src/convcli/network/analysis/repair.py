"""Finding input sizes that a network takes, when it does not take the one given.

A size that works is first sought with all the axes alike. Axes do not affect one another, so each
can then be brought nearer alone, with the others held where they work.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache

from convcli.errors import ConvError, listed
from convcli.geometry import times
from convcli.network.analysis.figures import spatial_axes
from convcli.network.layers import SizeError, TooSmallError
from convcli.network.model import LayerError, Model

_MOST_WORK = 30_000  # layers to trace in one search, so that the advice never keeps anyone waiting
_LEAST_WORK = 10  # that a trace is charged
_FARTHEST = 1024
_LARGEST = 2**24

Size = tuple[int, ...]


def advise_sizes(model: Model, error: LayerError) -> str:
    """A sentence with the sizes that work."""
    search = _SizeSearch(model, error)
    found: list[Size | None] = []
    if search.size and isinstance(error.fault, TooSmallError):
        if smallest := search.smallest():
            return f"The smallest input is {times(smallest)}."
    elif search.size:
        found = [search.nearest(step) for step in (-1, 1)]
    if nearest := [times(size) for size in found if size and size != search.size]:
        what = "sizes that work are" if len(nearest) > 1 else "size that works is"
        return f"The nearest input {what} {listed(nearest, 'and')}."
    own = [model.inputs[0][axis] for axis in search.axes] if search.is_as_stated else []
    if own and all(own) and tuple(own) != search.size:
        return f"Try the input size that the model was made for, {times(own)}."
    return "No input size nearby works, so check the kernels, strides and padding."


class _SizeSearch:
    def __init__(self, model: Model, error: LayerError) -> None:
        self.model, self.shapes = model, [tensor.shape for tensor in error.graph.inputs]
        first = self.shapes[0] if self.shapes else ()
        self.axes = spatial_axes(len(first), model.channels_last)
        self.size = tuple(first[axis] or 0 for axis in self.axes) * (None not in first)
        self.is_as_stated = bool(model.inputs) and len(model.inputs[0]) == len(first)
        self.progress = len(error.graph.nodes)
        self.work = 0
        self.fault_at = cache(self._fault_at)

    def nearest(self, step: int) -> Size | None:
        def onwards(count: int) -> range:
            return range(count, max(0, count + step * _FARTHEST), step)

        self.work = _MOST_WORK // 2
        dims = len(self.size)
        alike = [self._first((n,) * dims for n in onwards(count)) for count in self.size]
        size = tuple(one[0] for one in alike if one)
        if len(size) < dims or self.fault_at(size):
            return None
        for axis, count in enumerate(self.size):
            between = range(count, size[axis], step)
            size = self._first(_changed(size, axis, n) for n in between) or size
        return size

    def smallest(self) -> Size | None:
        enough = 1
        while isinstance(self.fault_at((enough,) * len(self.size)), TooSmallError):
            if (enough := 2 * enough) > _LARGEST:
                return None
        large = (enough,) * len(self.size)
        self.size = tuple(self._least(large, axis) for axis in range(len(large)))
        return self.nearest(1) if self.fault_at(self.size) else self.size

    def _least(self, large: Size, axis: int) -> int:
        def is_enough(count: int) -> bool:
            return not isinstance(self.fault_at(_changed(large, axis, count)), TooSmallError)

        return bisect_left(range(large[axis]), True, lo=1, key=is_enough)

    def _first(self, sizes: Iterable[Size]) -> Size | None:
        for size in sizes:
            if self.work > _MOST_WORK:
                break
            if self.fault_at(size) is None:
                return size
        return None

    def _fault_at(self, size: Size) -> ConvError | None:
        try:
            graph = self.model.trace([self._resized(shape, size) for shape in self.shapes])
        except LayerError as error:
            self.work += max(len(error.graph.nodes), _LEAST_WORK)
            # A later fault of another kind gets its own message in its turn.
            is_past = len(error.graph.nodes) > self.progress and not self.model.declares_inputs
            return None if is_past and not isinstance(error.fault, SizeError) else error.fault
        except ConvError as error:
            self.work += max(self.progress, _LEAST_WORK)
            return error
        self.work += max(len(graph.nodes), _LEAST_WORK)
        return None

    def _resized(self, shape: Sequence[int | None], size: Size) -> tuple[int | None, ...]:
        """Every input that had the first one's size gets the new one."""
        first, along = self.shapes[0], slice(self.axes.start, self.axes.stop)
        counts = list(shape)
        if len(shape) == len(first) and shape[along] == first[along]:
            counts[along] = size
        return tuple(counts)


def _changed(size: Size, axis: int, count: int) -> Size:
    return (*size[:axis], count, *size[axis + 1 :])
