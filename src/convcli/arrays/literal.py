"""Arrays as they are typed, or as a language prints them: 1 2; 3 4, [[1, 2], [3, 4]], tensor(…)."""

import math
import re
from typing import Any

from convcli.arrays import marks, nested
from convcli.arrays.model import Array, Reading
from convcli.arrays.number import Converter
from convcli.errors import ConvError, counted, quoted

_CALL = r"(?:[a-z]{1,10}\.){0,2}(?:[Aa]rray|asarray|matrix|(?:Float)?[Tt]ensor|constant)\("
_SCALAR = r"(?:np\.|numpy\.)?(?:float|u?int)[0-9]{0,3}\("
# What may stand before the array: a prompt, PyTorch's label, an assignment or a C declaration.
_LEAD = r"\s*+(?:Out\[\d+\]:|>>>|Parameter containing:|[A-Za-z_][\w \[\]:<>,.]{0,200}=)?\s*+"
_OPENING = rf"{_CALL}|[\[({{][\s\[({{]*+(?:[^A-Za-zµ°%]|{_CALL}|np\.|(?i:nan|inf|true|false)|$)"
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_COMMENT = r"/\*[^*]*+\*/|(?<!\S)(?://|#(?![A-Z])).*"

# Each language's own spelling, and ours. A rewrite is tried only if its clue is in the text.
_REWRITES = (
    ("=", r",\s*+(?:dtype|device|grad_fn|requires_grad|shape)=(?:\([\d, ]*+\)|[^,()]*+)", ""),
    ("(", rf"{_SCALAR}([^(),]*+)\)", r"\1"),
    ("Fraction", r"Fraction\((-?\d+), (\d+)\)", r"\1/\2"),
    ("'", r"(?<![\w.])'([^\s,']++)'", r"\1"),
    ('"', r'"([^\s,"]++)"', r"\1"),
    (".", r"(?:np|math|torch)\.(nan|inf)", r"\1"),
    ("{", r"(?<=[0-9.])[fFuUL]\b", ""),
    ("rue", r"\b[Tt]rue\b", "1"),
    ("alse", r"\b[Ff]alse\b", "0"),
)


def starts_with_bracket(text: str) -> bool:
    """Whether the text opens an array, and not a table's heading such as [V] or Time (s)."""
    return bool(re.match(rf"{_LEAD}(?:{_OPENING})", text))


def parse(text: str, name: str, reading: Reading, converter: Converter) -> Array:
    lead = text[: re.match(_LEAD, text).end()]  # type: ignore[union-attr]
    body = _in_our_spelling(text[len(lead) :])
    tree, is_grid = _Parser(name, reading).tree(body)
    words, shape = nested.flatten(tree, name)
    if reading.decimal == "comma":
        words = list(marks.standard(words, marks.evident(words) or "comma", lambda _: name))
    values = converter.array(words, lambda index: _place(name, index, len(words)))
    if is_grid and reading.dims == 1 and 1 in shape:
        return values
    return values.reshape(_declared_shape(lead, shape, name))


def _place(name: str, index: int, count: int) -> str:
    return name if count < 20 else f"{name}, value {index + 1:,}"


def _in_our_spelling(text: str) -> str:
    if "/" in text or "#" in text:
        text = re.sub(_COMMENT, "", text)
    for clue, theirs, ours in _REWRITES:
        if clue in text:
            text = re.sub(theirs, ours, text)
    return text


def _declared_shape(lead: str, shape: tuple[int, ...], name: str) -> tuple[int, ...]:
    """C lets `int k[3][3]` be filled from one flat list."""
    declaration = re.search(r"\w +\w+ *((?:\[\d{1,9}\])+) *=", lead)
    if declaration is None:
        return shape
    declared = tuple(map(int, re.findall(r"\d+", declaration[1])))
    if shape not in (declared, (math.prod(declared),)):
        given = counted(math.prod(shape), "value")
        raise ConvError(f"{name} is declared {declaration[1]}, which its {given} do not match.")
    nested.check_depth(len(declared), name)
    return declared


class _Parser:
    def __init__(self, name: str, reading: Reading) -> None:
        self.name = name
        self.reading = reading

    def tree(self, text: str) -> tuple[Any, bool]:
        """Nested lists of words, and whether they are rows that no inner brackets mark."""
        pieces = re.split(r"([\[\](){}])", text) if re.search(r"[\[\](){}]", text) else [text]
        if len(pieces) == 1:
            return self._rows(text), True
        if pieces[1::2] == ["[", "]"] and not (pieces[0] + pieces[2]).strip(" \t\n;"):
            rows = self._matlab_rows(pieces[1])
            return (rows[0], False) if len(rows) == 1 else (rows, True)
        return self._nest(pieces), False

    def _nest(self, pieces: list[str]) -> Any:
        """Build the lists from pieces that are by turns text and a bracket."""
        stack: list[tuple[str, list[Any]]] = [("", [])]
        for text, bracket in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
            call = re.search(_CALL + "$", text[-40:] + bracket)
            self._add(stack[-1][1], text.removesuffix(call[0][:-1]) if call else text)
            if bracket in _CLOSERS:
                stack.append((call[0] if call else bracket, []))
                nested.check_depth(len(stack) - 2, self.name)
            elif bracket:
                opener, items = stack.pop()
                if bracket != _CLOSERS.get(opener[-1:]):
                    raise ConvError(f"{self.name} has a {bracket} that matches no opening bracket.")
                stack[-1][1].append(items[0] if len(opener) > 1 and len(items) == 1 else items)
        opener, items = stack.pop()
        if opener:
            raise ConvError(f"{self.name} has a {opener[-1]} that is never closed.")
        return items[0] if len(items) == 1 else items

    def _add(self, items: list[Any], text: str) -> None:
        if not text.strip(" \t\n,;"):
            return
        if "..." in text or "…" in text:
            raise _left_out(self.name)
        rows = self._rows(text.strip().removeprefix(",") if items else text)
        if items and not re.match(r"[-+.]*[0-9]", rows[0][0]):
            raise ConvError(
                f"{self.name}: {quoted(text.strip())} stands outside the array. Give only its "
                "values; arithmetic and code are not worked out."
            )
        items.extend(rows if len(rows) > 1 else rows[0])

    def _matlab_rows(self, text: str) -> list[list[str]]:
        """In one pair of brackets a line break ends a row, unless it only wraps a long list."""
        if "..." in text or "…" in text:
            raise _left_out(self.name)
        lines = [line for line in text.split("\n") if line.strip()]
        is_list = ";" not in text and any(line.rstrip().endswith(",") for line in lines[:-1])
        if is_list or (self.reading.dims == 1 and _wrapped_by_numpy(lines)):
            return self._rows(text)
        return self._rows(";".join(lines))

    def _rows(self, text: str) -> list[list[str]]:
        return [self._words(row.strip()) for row in text.split(";") if row.strip()] or [[]]

    def _words(self, row: str) -> list[str]:
        if "," not in row:
            return row.split()
        row = row.removesuffix(",")
        if self.reading.decimal == "comma":
            cells = re.split(r",(?!(?<=[0-9],)[0-9])", row)
        else:
            cells = row.split(",")
        spaced = len(row.split(None, 1)) > 1
        words = [word for cell in cells for word in cell.split() or [""]] if spaced else cells
        if self.reading.decimal is None and _commas_in_doubt(row, len(words) > len(cells)):
            raise marks.doubtful_commas(self.name, row)
        return words


def _commas_in_doubt(row: str, spaces_separate: bool) -> bool:
    """1,5 2,5 and 1,000 are not likely to be lists with commas."""
    if spaces_separate:
        return bool(re.search(r"[0-9],[0-9]", row))
    if ", " in row:
        return bool(re.search(r"[0-9],[0-9]", row)) and "\n" not in row
    return marks.may_be_one_number(row)


def _wrapped_by_numpy(lines: list[str]) -> bool:
    """NumPy fills each line of a long vector, and indents the next."""
    return (
        len(lines) > 1
        and len(lines[0]) >= 48
        and all(line.startswith(" ") and ";" not in line for line in lines[1:])
        and ";" not in lines[0]
    )


def _left_out(name: str) -> ConvError:
    return ConvError(
        f"{name} has ... where values were left out of the print. "
        "Save the whole array, as np.save does, or print it in full."
    )
