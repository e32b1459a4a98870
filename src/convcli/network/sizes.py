"""The size of a tensor, and how people write it: 224x224x3, (1, 3, 224, 224), 28x6c.

>>> shape, layout = parse_size("3x224x224")
>>> layout.write(Shape((64, 128), 64))
'64cx64x128'
"""

import re
from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from convcli.errors import ConvError, UsageError, counted, quoted
from convcli.geometry import parse_count
from convcli.network.layers import Dims
from convcli.options.networks import SizeLike

# A size that is not known. Zero, so that every product with it is not known either.
UNKNOWN = 0
AXIS_NAMES = {1: ("length",), 2: ("height", "width"), 3: ("depth", "height", "width")}

_ANY_BATCH = ("none", "-1", "n", "b", "?", "batch", "batch_size")
PICTURE_CHANNELS = (1, 3, 4)
_MOST_AXES = 16


class Shape(NamedTuple):
    """One item of a batch. A flat vector has no `size`; its features are its channels."""

    size: tuple[int, ...]
    channels: int

    @property
    def cells(self) -> int:
        return prod(self.size) * self.channels

    @property
    def known(self) -> bool:
        return self.cells != UNKNOWN

    def whole(self, batch: int | None, channels_last: bool) -> Dims:
        item = (*self.size, self.channels) if channels_last else (self.channels, *self.size)
        return (batch, *(count or None for count in item))


class ShapeSummary(NamedTuple):
    """A tensor in a summary: its whole shape, and how to read one item out of it."""

    dims: Dims = (None, None)
    has_batch: bool = True  # on its first axis
    channels_last: bool = True
    is_plain: bool = True  # feature maps or flat vectors, which a table shows in the user's order
    known: bool = False  # but for the batch

    @property
    def item(self) -> Shape:
        counts = [count or UNKNOWN for count in self.dims[self.has_batch :]] or [1]
        channels = counts.pop(-1 if self.channels_last else 0)
        return Shape(tuple(counts), channels)


class SizeStyle(NamedTuple):
    """How a size was typed, so that the answer can be written the same way."""

    channels_last: bool = True
    has_channels: bool = True
    batch: str | None = None

    def arrange(self, size: Sequence[str], channels: str) -> list[str]:
        return [*size, channels] if self.channels_last else [channels, *size]

    def show(self, tensor: ShapeSummary) -> str:
        """For a table, whose heading names the axes."""
        if not tensor.is_plain:
            unknown = "N" if tensor.known else "?"
            return f"[{', '.join(unknown if n is None else str(n) for n in tensor.dims)}]"
        shape = tensor.item
        *size, channels = (str(count or "?") for count in (*shape.size, shape.channels))
        return "×".join(self.arrange(size, channels))

    def legend(self, dims: int) -> str:
        names = AXIS_NAMES.get(dims, ["size"] * dims)
        return " × ".join(self.arrange(names, "channels" if dims else "features"))

    def write_tensor(self, tensor: ShapeSummary) -> str:
        if tensor.is_plain and tensor.known:
            return self.write(tensor.item)
        return "x".join(map(str, tensor.dims[tensor.has_batch and not self.batch :] or [1]))

    def write(self, shape: Shape) -> str:
        """For a pipe: the channels carry a `c` only if they would be misread without it."""
        size = [str(count) for count in shape.size]
        if size and shape.channels == 1 and not self.has_channels:
            return "x".join(size)
        batch = [self.batch] if self.batch else []
        plain, marked = (
            "x".join(batch + self.arrange(size, f"{shape.channels}{mark}")) for mark in ("", "c")
        )
        return plain if not size or self._reads_back(plain, shape) else marked

    def _reads_back(self, text: str, shape: Shape) -> bool:
        try:
            return parse_size(text) == (shape, self._replace(has_channels=True))
        except ConvError:
            return False


class UnclearOrderError(UsageError):
    """Either end of a size could be its channels."""


def parse_size(
    value: SizeLike,
    dims: int | None = None,
    channels_last: bool | None = None,
    expected_channels: int = UNKNOWN,
) -> tuple[Shape, SizeStyle]:
    """Read a size. Channels that it does not state are left UNKNOWN."""
    words = _words(value)
    marks = [place for place, word in enumerate(words) if re.fullmatch(r"\d+c", word)]
    if dims is None:
        dims = _dims(words, marks)
    if not dims + len(marks) <= len(words) <= dims + 2:
        raise UsageError(_wrong_length(words, dims))
    batch = _batch(words.pop(0)) if len(words) == dims + 2 else None
    marks = [place - bool(batch) for place in marks]
    counts = [
        parse_count(word[:-1] if place in marks else word, "size")
        for place, word in enumerate(words)
    ]
    if len(counts) == dims:
        return Shape(tuple(counts), UNKNOWN), SizeStyle(
            channels_last is not False, has_channels=False
        )
    if marks:
        channels_last = _marked_last(marks, dims)
    elif channels_last is None:
        channels_last = not dims or _channels_are_last(counts, expected_channels)
    channels = counts.pop(-1 if channels_last else 0)
    return Shape(tuple(counts), channels), SizeStyle(channels_last, batch=batch)


def count_numbers(value: SizeLike) -> int:
    return len(_words(value))


def is_torch_size(value: SizeLike) -> bool:
    return str(value).strip().lower().startswith("torch.size")


def parse_dims(value: SizeLike) -> Dims | None:
    """The numbers as they stand, of any rank. None if a c says which are the channels."""
    words = _words(value, most=_MOST_AXES)
    if any(re.fullmatch(r"\d+c", word) for word in words):
        return None
    first = None if words[0] in _ANY_BATCH else parse_count(words[0], "size")
    return (first, *(parse_count(word, "size") for word in words[1:]))


def _words(value: SizeLike, most: int = 5) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        value = "x".join(map(str, value))
    text = str(value)
    inner = re.sub(r"^(torch\.size|tensorshape)", "", text.strip().lower())
    inner = inner.strip("()[], \t\r\n")
    words = re.split(r"\s*[,x×*]\s*|\s+", inner) if len(inner) < 200 else []
    if not 1 <= len(words) <= most or not all(words):
        raise UsageError(
            f"Cannot read the size {quoted(text)}. Write it like 32, 28x28, 224x224x3 "
            "or 1x3x224x224."
        )
    if re.search(r"\d,0\d\d\b", inner):
        raise UsageError(
            f"In the size {quoted(text)}, a comma separates axes. Write 1024, not 1,024."
        )
    return words


def _dims(words: Sequence[str], marks: Sequence[int]) -> int:
    """How many axes the window slides along, when nothing but the size can tell."""
    if marks == [0] or (marks and len(words) == 2):
        return min(len(words) - 1, 3)
    if (marks == [1] and len(words) == 3) or words[0] in _ANY_BATCH:
        return max(len(words) - 2, 0)
    return (1, 2, 2, 2, 3)[len(words) - 1]


def _wrong_length(words: Sequence[str], dims: int) -> str:
    example = ("784", "1000 or 1000x8c", "224x224 or 224x224x3", "16x64x64 or 16x64x64x1")[dims]
    kind = f"a {dims}-D input" if dims else "a flat input"
    return (
        f"The size {quoted('x'.join(words))} has {counted(len(words), 'number')}, which does "
        f"not describe {kind}. Write it like {example}."
    )


def _batch(word: str) -> str:
    return "None" if word in _ANY_BATCH else str(parse_count(word, "batch size"))


def _marked_last(marks: Sequence[int], dims: int) -> bool:
    if len(marks) > 1 or marks[0] not in (0, dims):
        raise UsageError(
            "A c marks one number, before or after the other axes: 3cx224x224 or 224x224x3c."
        )
    return marks[0] == dims


def _channels_are_last(counts: Sequence[int], expected: int) -> bool:
    first, last = counts[0], counts[-1]
    but_first, but_last = counts[1:], counts[:-1]
    clues = (  # for the first end and for the last, the strongest clue first
        (_all_equal(but_first), _all_equal(but_last)),
        (
            first in PICTURE_CHANNELS and min(but_first) > 4,
            last in PICTURE_CHANNELS and min(but_last) > 4,
        ),
        (first == expected, last == expected),
    )
    for at_first, at_last in clues:
        if at_first != at_last:
            return at_last
    text = "x".join(map(str, counts))
    volume = " For a volume, add --dims 3." if len(counts) == 3 else ""
    raise UnclearOrderError(
        f"Cannot tell which number of {text} is the channels. Add --channels-first ({first}) "
        f"or --channels-last ({last}), or mark it with a c: {text}c.{volume}"
    )


def _all_equal(counts: Sequence[int]) -> bool:
    return len(counts) > 1 and len(set(counts)) == 1
