"""The one shape rule: sizes and padding of a sliding window, in plain integers.

>>> [axis.output for axis in Geometry.of(stride=2, padding=3).axes((224, 100), (7, 7))]
[112, 50]
"""

import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from convcli import limits
from convcli.errors import ConvError, UsageError, listed, quoted

PADDING_WORDS = ("valid", "same", "same-lower", "full", "causal")
Border = Literal["zeros", "replicate", "reflect", "symmetric", "circular"]
BORDERS: tuple[Border, ...] = get_args(Border)

Pair = tuple[int, int]
Padding = str | tuple[Pair, ...]
Counts = int | str | Sequence[int]
PaddingLike = int | str | Sequence[int | Sequence[int]]

T = TypeVar("T")


class Axis(NamedTuple):
    """A window sliding along one axis of `size` cells."""

    size: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    transposed: bool = False
    output_padding: int = 0
    ceil: bool = False

    @property
    def span(self) -> int:
        """The cells from the kernel's first tap to its last."""
        return span(self.kernel, self.dilation)

    @property
    def padded(self) -> int:
        return self.before + self.size + self.after

    @property
    def output(self) -> int:
        """The size of the result. Below 1, the kernel does not fit."""
        if self.transposed:
            spread = (self.size - 1) * self.stride + self.span + self.output_padding
            return spread - self.before - self.after
        room = self.padded - self.span
        if not self.ceil:
            return room // self.stride + 1
        count = ceil_div(room, self.stride) + 1
        last_starts_in_padding = self.position(count - 1, 0) >= self.size
        return count - last_starts_in_padding

    @property
    def unread(self) -> int:
        """How many cells at the end of the input no window reaches."""
        if self.transposed:
            return 0
        return min(self.size, max(0, self.size - self.reach(range(self.output)).stop))

    def position(self, window: int, tap: int) -> int:
        """The input cell under a tap. Outside 0..size it is padding.

        A transposed layer swaps the roles: this is where input `window` lands in the output.
        """
        return window * self.stride + tap * self.dilation - self.before

    def source(self, output: int, tap: int) -> int | None:
        """The input cell that a tap brings to an output. None is a gap in a transposed layer."""
        if not self.transposed:
            return self.position(output, tap)
        cell, missed_by = divmod(output - self.position(0, tap), self.stride)
        return None if missed_by else cell

    def reach(self, windows: range) -> range:
        """The input cells that a run of windows covers."""
        last = self.position(windows.stop - 1, self.kernel - 1)
        return range(self.position(windows.start, 0), last + 1)


class Geometry(NamedTuple):
    """How a kernel slides, whatever the data. A tuple of one value stands for every axis."""

    stride: tuple[int, ...] = (1,)
    dilation: tuple[int, ...] = (1,)
    padding: Padding = "valid"
    transposed: bool = False
    output_padding: tuple[int, ...] = (0,)
    ceil: bool = False

    @classmethod
    def of(
        cls,
        stride: Counts | None = None,
        dilation: Counts | None = None,
        padding: PaddingLike | None = None,
        transposed: bool = False,
        output_padding: Counts | None = None,
        ceil: bool = False,
    ) -> "Geometry":
        """Read settings as people give them, in text or in Python. None is the default."""
        extra = parse_counts(output_padding or 0, "output padding", least=0)
        if any(extra) and not transposed:
            raise UsageError("Output padding belongs to a transposed layer. Add --transposed.")
        return cls(
            parse_counts(1 if stride is None else stride, "stride"),
            parse_counts(1 if dilation is None else dilation, "dilation"),
            parse_padding("valid" if padding is None else padding),
            transposed,
            extra,
            ceil,
        )

    def axes(self, size: Sequence[int], kernel: Sequence[int]) -> tuple[Axis, ...]:
        """Lay the kernel over an input, or explain why it does not fit."""
        axes = self.unchecked_axes(size, kernel)
        if any(axis.output < 1 for axis in axes):
            raise ConvError(_misfit(axes))
        return axes

    def unchecked_axes(self, size: Sequence[int], kernel: Sequence[int]) -> tuple[Axis, ...]:
        """Like `axes`, for callers that search: an output below 1 is left for them to see."""
        dims = len(size)
        padding: Sequence[str | Pair] = (
            [self.padding] if isinstance(self.padding, str) else self.padding
        )
        settings = zip(
            size,
            per_axis(kernel, dims, "kernel"),
            per_axis(self.stride, dims, "stride"),
            per_axis(self.dilation, dims, "dilation"),
            per_axis(padding, dims, "padding"),
            per_axis(self.output_padding, dims, "output padding"),
            strict=True,
        )
        return tuple(self._axis(*setting) for setting in settings)

    def _axis(
        self, size: int, kernel: int, stride: int, dilation: int, padding: str | Pair, extra: int
    ) -> Axis:
        if extra >= max(stride, dilation):
            raise UsageError(
                f"An output padding of {extra} is too large: it must be smaller than "
                f"the stride ({stride}) or the dilation ({dilation})."
            )
        if isinstance(padding, str):
            width = span(kernel, dilation)
            if self.transposed:
                padding = _transposed_padding(padding, width, stride, extra)
            else:
                padding = _padding(padding, width, stride, size)
        return Axis(size, kernel, stride, dilation, *padding, self.transposed, extra, self.ceil)


def span(kernel: int, dilation: int) -> int:
    return dilation * (kernel - 1) + 1


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def times(sizes: Iterable[object]) -> str:
    """'3×224×224'."""
    return "×".join(map(str, sizes))


def compact(counts: Sequence[object], joint: str = "×") -> str:
    """One value if it is the same on every axis."""
    return joint.join(map(str, counts[:1] if len(set(counts)) == 1 else counts))


def padding_text(axes: Sequence[Axis]) -> str:
    """As -p takes it."""
    return compact([compact((axis.before, axis.after), ":") for axis in axes], ",")


def per_axis(values: Sequence[T], dims: int, name: str) -> tuple[T, ...]:
    """One value for each of `dims` axes."""
    if len(values) not in (1, dims):
        axes = "1 axis. Give one." if dims == 1 else f"{dims} axes. Give one, or one for each."
        raise UsageError(f"The {name} has {len(values)} values, but the input has {axes}")
    return tuple(values) * (dims // len(values))


def check_groups(channels: int, filters: int, groups: int) -> None:
    for count, name in ((channels, "input channels"), (filters, "filters")):
        if count % groups:
            raise ConvError(
                f"{groups} groups cannot share {count} {name} equally. "
                "The groups must divide both the input channels and the filters."
            )


def parse_counts(value: Counts, name: str, least: int = 1) -> tuple[int, ...]:
    """Read 2, (2, 1), '2,1' or '2x1'."""
    return tuple(parse_count(part, name, least) for part in _parts(value))


def parse_count(value: Any, name: str, least: int = 1) -> int:
    try:
        count = int(value) if isinstance(value, str) else operator.index(value)
    except (TypeError, ValueError):
        raise UsageError(f"The {name} must be a whole number, not {quoted(value)}.") from None
    if count < least:
        raise UsageError(f"The {name} must be at least {least}, not {quoted(count)}.")
    if count > limits.SETTING:
        raise UsageError(f"The {name} is too large: the limit is {limits.SETTING:,}.")
    return count


def parse_padding(value: PaddingLike) -> Padding:
    """Read a word, 1, (1, 2), ((0, 1), (2, 3)), '1,2' or '0:1,2:3'."""
    if isinstance(value, str) and value.strip()[:1].isalpha():
        word = value.strip().lower().replace("_", "-")
        if word not in PADDING_WORDS:
            fix = f"For that border, add --border {word}." if word in BORDERS else ""
            raise UsageError(
                f"There is no padding {quoted(value)}. Use {listed(PADDING_WORDS)}, "
                f"or numbers: 1, per axis 1,2, or before:after 0:1. {fix}".strip()
            )
        return word
    return tuple(_padding_pair(part) for part in _parts(value))


def _parts(value: object) -> list[Any]:
    if isinstance(value, str):
        return re.split(r"\s*[,x×]\s*|\s+", value.lower().strip("()[], \t\r\n"))
    return (list(value) if isinstance(value, Iterable) else []) or [value]


def _padding_pair(value: Any) -> Pair:
    sides = value.split(":") if isinstance(value, str) else _parts(value)
    if len(sides) > 2:
        raise UsageError(f"An axis is padded on two sides, before:after, not {quoted(value)}.")
    return parse_count(sides[0], "padding", least=0), parse_count(sides[-1], "padding", least=0)


def _padding(word: str, width: int, stride: int, size: int) -> Pair:
    if word.startswith("same"):
        return _halves(word, max(0, (ceil_div(size, stride) - 1) * stride + width - size))
    return {"valid": (0, 0), "full": (width - 1, width - 1), "causal": (width - 1, 0)}[word]


def _transposed_padding(word: str, width: int, stride: int, extra: int) -> Pair:
    """What a transposed layer trims from its output. A negative amount adds cells."""
    if word == "causal":
        raise UsageError(
            "Causal padding has no agreed meaning for a transposed layer. "
            f"To trim only the end, use -p 0:{max(0, width - stride)}."
        )
    if not word.startswith("same"):
        return _padding(word, width, stride, 0)
    if extra:
        raise UsageError(
            f"With -p {word} the output is already size × stride. Leave out --output-padding."
        )
    return _halves(word, width - stride) if width >= stride else (0, width - stride)


def _halves(word: str, total: int) -> Pair:
    small, large = total // 2, total - total // 2
    return (large, small) if word == "same-lower" else (small, large)


def _misfit(axes: Sequence[Axis]) -> str:
    size = times(axis.size for axis in axes)
    if axes[0].transposed:
        trimmed = times(axis.before + axis.after for axis in axes)
        whole = times(axis.output + axis.before + axis.after for axis in axes)
        return (
            f"A transposed layer's padding trims its output, and trimming {trimmed} "
            f"from {whole} leaves nothing. Use less padding."
        )
    kernel = times(axis.kernel for axis in axes)
    if any(axis.span != axis.kernel for axis in axes):
        kernel += f", {times(axis.span for axis in axes)} with its dilation"
    if any(axis.padded != axis.size for axis in axes):
        size += f", {times(axis.padded for axis in axes)} with its padding"
    return (
        f"The kernel ({kernel}) does not fit in the input ({size}). "
        "Add padding, such as -p same or -p full, or use a smaller kernel."
    )
