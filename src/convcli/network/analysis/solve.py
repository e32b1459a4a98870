"""Finding the settings that turn one size into another.

The output only ever grows, or only ever shrinks, with each setting. So all the free settings but
one run over the values that people use, and the last is found by bisection on the shape rule.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from convcli import limits
from convcli.errors import ConvError, UsageError, listed
from convcli.geometry import Axis, Geometry, ceil_div, per_axis, times
from convcli.network.analysis.single_layer import describe_layer, summarise_layer
from convcli.network.layers import Conv, Pool
from convcli.network.results import Solution
from convcli.network.sizes import UNKNOWN, Shape, SizeStyle, count_numbers, parse_size
from convcli.options.networks import SizeLike, SizingOptions

MOST_SOLUTIONS = 10
_LEAST = {"kernel": 1, "stride": 1, "dilation": 1, "padding": 0, "output_padding": 0}


def solve_settings(to: SizeLike, options: SizingOptions) -> list[Solution]:
    layer, start, layout = describe_layer(options, need_order=True)
    target = _target(to, start, layout)
    layer = _with_channels(layer, start, target.channels, options)
    settings = {"kernel": layer.kernel, **layer.geometry._asdict()}
    given = {name: settings[name] for name in _LEAST if getattr(options, name) is not None}
    transposed, ceil = layer.geometry.transposed, layer.geometry.ceil
    if not transposed:
        given["output_padding"] = (0,)
    searches = [
        _AxisSearch(count, wanted, _along(given, axis, len(start.size)), transposed, ceil)
        for axis, (count, wanted) in enumerate(zip(start.size, target.size, strict=True))
    ]
    near = [search.candidates() for search in searches]
    exact = [
        _ranked([axis for axis in axes if axis.output == wanted])
        for axes, wanted in zip(near, target.size, strict=True)
    ]
    if not all(exact):
        raise ConvError(_no_solution(start, target, near))
    return [_solution(axes, layer, start, layout) for axes in _simplest(exact)]


class _AxisSearch(NamedTuple):
    """The search along one axis. A free padding is searched as the sum of its two sides."""

    size: int
    target: int
    given: dict[str, Any]
    transposed: bool
    ceil: bool

    def candidates(self) -> set[Axis]:
        """Settings whose outputs are the target, or the nearest to it on either side."""
        free = [name for name in _LEAST if name not in self.given]
        # A dilation is the last resort, since it changes what the kernel sees.
        found = set(self._over([name for name in free if name != "dilation"]))
        if all(axis.output != self.target for axis in found if axis):
            found |= set(self._over(free))
        return {axis for axis in found if axis and axis.output >= 1}

    def _over(self, names: Sequence[str]) -> Iterator[Axis | None]:
        yield self._axis({})
        for last in names:
            others = [name for name in names if name != last]
            for values in product(*map(self._usual, others)):
                chosen = dict(zip(others, values, strict=True))
                for value in self._around_target(chosen, last):
                    yield self._axis({**chosen, last: value})

    def _usual(self, name: str) -> set[int]:
        small, large = sorted((self.size, self.target))
        ratios = {large // small, ceil_div(large, small)}
        return {
            "kernel": {1, 2, 3, 4, 5, 7, *ratios},
            "stride": {1, 2, 3, 4, *ratios},
            "dilation": {1},
            "padding": {0, 2, 4, 6},
            "output_padding": {0, 1},
        }[name]

    def _around_target(self, chosen: dict[str, int], name: str) -> range:
        grows = (name == "padding") != self.transposed

        def reaches(value: int) -> bool:
            axis = self._axis({**chosen, name: value})
            if axis is None:  # the output padding is too large for the stride
                return name == "output_padding"
            return axis.output >= self.target if grows else axis.output <= self.target

        enough = 10
        while enough < limits.SETTING and not reaches(enough):
            enough *= 10
        first = bisect_left(range(enough), True, lo=_LEAST[name], key=reaches)
        if first == limits.SETTING:
            return range(0)
        return range(max(_LEAST[name], first - 1), first + 2)

    def _axis(self, chosen: dict[str, int]) -> Axis | None:
        values = _LEAST | chosen
        total = values["padding"]
        settings: dict[str, Any] = {name: (value,) for name, value in values.items()}
        settings |= {"padding": ((total // 2, total - total // 2),), **self.given}
        kernel = settings.pop("kernel")
        geometry = Geometry(transposed=self.transposed, ceil=self.ceil, **settings)
        try:
            return geometry.unchecked_axes((self.size,), kernel)[0]
        except UsageError:
            return None


def _target(to: SizeLike, start: Shape, layout: SizeStyle) -> Shape:
    dims = len(start.size)
    if count_numbers(to) == 1:
        return Shape(parse_size(to)[0].size * dims, UNKNOWN)
    return parse_size(to, dims, layout.channels_last if layout.has_channels else None)[0]


def _with_channels(
    layer: Conv | Pool, start: Shape, channels: int, options: SizingOptions
) -> Conv | Pool:
    """Channels in the target set the filters, unless those are settled already."""
    settled = layer.filters if isinstance(layer, Conv) else start.channels
    if channels in (UNKNOWN, settled):
        return layer
    if isinstance(layer, Pool) or options.filters is not None:
        raise UsageError(f"--to asks for {channels} channels, but this layer gives {settled}.")
    return replace(layer, filters=channels)


def _along(settings: dict[str, Any], axis: int, dims: int) -> dict[str, Any]:
    return {
        name: value if isinstance(value, str) else (per_axis(value, dims, name)[axis],)
        for name, value in settings.items()
    }


def _ranked(axes: Sequence[Axis]) -> list[Axis]:
    """Windows that skip cells, or see only padding, are listed only if nothing else works."""
    sound = [axis for axis in axes if axis.stride <= axis.span and axis.after < axis.span]
    return sorted(sound or axes, key=_complexity)


def _complexity(axis: Axis) -> tuple[int, ...]:
    padding = axis.before + axis.after
    effort = axis.kernel + axis.stride + 2 * axis.dilation + padding + axis.output_padding
    return axis.before != axis.after, effort, axis.unread, axis.stride, axis.kernel, padding


def _simplest(choices: Sequence[Sequence[Axis]]) -> list[tuple[Axis, ...]]:
    """One choice for each axis. Those with one kernel and stride for all win, if there are any."""

    def is_square(axes: Sequence[Axis]) -> bool:
        return len({(axis.kernel, axis.stride, axis.dilation) for axis in axes}) == 1

    def complexity(axes: Sequence[Axis]) -> tuple[int, ...]:
        return tuple(map(sum, zip(*map(_complexity, axes), strict=True)))

    if all(axes == choices[0] for axes in choices):
        return [(axis,) * len(choices) for axis in choices[0][:MOST_SOLUTIONS]]
    mixes = list(product(*(axes[: 2 * MOST_SOLUTIONS] for axes in choices)))
    return sorted([*filter(is_square, mixes)] or mixes, key=complexity)[:MOST_SOLUTIONS]


def _solution(
    axes: Sequence[Axis], layer: Conv | Pool, start: Shape, layout: SizeStyle
) -> Solution:
    kernel, stride, dilation, extra = (
        tuple(getattr(axis, name) for axis in axes) for name in _LEAST if name != "padding"
    )
    sides = tuple((axis.before, axis.after) for axis in axes)
    geometry = layer.geometry._replace(stride=stride, dilation=dilation, output_padding=extra)
    if geometry.padding == "valid":  # any other word stays one
        geometry = geometry._replace(padding=sides)
    summary = summarise_layer(replace(layer, kernel=kernel, geometry=geometry), start, layout)
    return Solution(kernel, stride, dilation, sides, extra, summary)


def _no_solution(start: Shape, target: Shape, near: Sequence[set[Axis]]) -> str:
    outputs = [{axis.output for axis in axes} for axes in near]
    pairs = list(zip(outputs, target.size, strict=True))
    below = [max((n for n in counts if n <= wanted), default=0) for counts, wanted in pairs]
    above = [min((n for n in counts if n >= wanted), default=0) for counts, wanted in pairs]
    nearest = [times(size) for size in (below, above) if all(size)]
    what = "sizes are" if len(nearest) > 1 else "size is"
    hint = f" The nearest {what} {listed(nearest, 'and')}." if nearest else ""
    return (
        f"No setting of the options that were left out turns {times(start.size)} into "
        f"{times(target.size)}.{hint} Leave out another option to widen the search."
    )
