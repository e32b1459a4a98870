"""Text and notebooks as syntax trees."""

import ast
import re
import warnings
from bisect import bisect_right

from convcli import limits
from convcli.errors import ConvError, quoted
from convcli.network.readers.python.language.values import SourceError

_DECORATION = r"(?m)^(?:[ \t]*```.*|(?:>>>|\.\.\.)(?: |$))"
_BLOCK = r"(?m)^[ \t]*(?:def|class|for|if|with|while|try)\b"
_LONG_NUMBER = rf"(?<![\d_])\d[\d_]{{{limits.DIGITS}}}"
_TIMED = r"(?m)^([ \t]*)%time "
_PYTHON_MAGICS = ("%%time", "%%capture", "%%writefile", "%%file")
_MOST_ASIDES, _MOST_SLIPS = 200, 12


class SourceFile:
    """A file, a notebook or a pasted text."""

    def __init__(self, path: str = "", title: str = "", is_installed: bool = False) -> None:
        self.path = path
        self.title = title  # in messages, for a file other than the one asked about
        self.is_installed = is_installed
        self.cell_starts: list[int] = []
        self.left_out: list[int] = []  # the lines that are not Python

    def place(self, line: int) -> str:
        if cell := bisect_right(self.cell_starts, line):
            return f"cell {cell}, line {line - self.cell_starts[cell - 1] + 1}"
        return f"line {line} of {self.title}" if self.title else f"line {line}"


def parse(text: str, source: SourceFile, first_line: int = 1) -> list[ast.stmt]:
    """The statements of a file, or of lines copied from one."""
    if len(text) > limits.DIGITS and (found := re.search(_LONG_NUMBER, text)):
        line = first_line + text.count("\n", 0, found.start())
        raise SourceError.at(source.place(line), "It has too long a number.")
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise SourceError.at(source.place(line), "It has a null byte.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parse_leniently(text, source, first_line)
    except SyntaxError as error:
        lines = text.split("\n")
        number = max(1, min((error.lineno or 1) - first_line + 1, len(lines)))
        cause = _explain(text, lines[number - 1].strip(), error.msg)
        raise SourceError.at(source.place(first_line + number - 1), cause) from None
    except (RecursionError, MemoryError, ValueError):
        raise ConvError("The network is nested too deeply, or is not text.") from None


def _parse_leniently(text: str, source: SourceFile, first_line: int) -> list[ast.stmt]:
    above = "\n" * (first_line - 1)
    try:
        return ast.parse(above + text).body
    except SyntaxError:
        text = re.sub(_TIMED, r"\1", re.sub(_DECORATION, "", text)).expandtabs()
    from convcli.network.readers.python.language import mending

    if re.search(_BLOCK, text):
        import textwrap

        lines = (above + textwrap.dedent(text)).split("\n")
    else:  # with no blocks, indentation means nothing
        lines = [line.lstrip() for line in (above + text).split("\n")]
    has_imports, first_slip = bool(re.search(r"(?m)^\s*(import|from) \w", text)), None
    for _ in range(_MOST_ASIDES if len(text) < 200_000 else 1):
        try:
            return ast.parse("\n".join(lines)).body
        except SyntaxError as error:
            fault, index = first_slip or error, min(error.lineno or 1, len(lines)) - 1
            is_too_deep = error.msg == "unexpected indent"
        if mending.blank_aside(lines, index) or mending.modernise(lines, index):
            continue
        is_slip = has_imports and len(source.left_out) < _MOST_SLIPS
        is_slip = is_slip and _starts_statement(lines, index)
        if not (is_slip and mending.leave_out(lines, index, is_too_deep)):
            break
        first_slip = fault
        source.left_out.append(index + 1)
    raise fault


def _starts_statement(lines: list[str], index: int) -> bool:
    """As opposed to going on with a list or a call, of which it would be a part."""
    try:
        ast.parse("\n".join(lines[:index]))
    except SyntaxError as error:
        return error.msg.startswith(("expected an indented block", "expected 'except'"))
    return True


def _explain(text: str, line: str, cause: str) -> str:
    fix = "Write layers as calls, with ; or a new line between them: conv(6, 5); relu"
    if "Layer (type" in text:
        fix = "A summary table leaves out kernels and strides. Paste the code of the layers."
    elif re.search(r"\dx\d", line):
        fix = "Write a size as (3, 5), or in quotes."
    elif re.search(_BLOCK, text):
        fix = "Correct the line, or delete it."
    return f"Cannot read {quoted(line)}: {cause[:80]}. {fix}"


def parse_notebook(text: str, source: SourceFile) -> list[ast.stmt]:
    """The code cells, in order. One that Python would reject is left out, as Jupyter would."""
    statements: list[ast.stmt] = []
    line = 1
    for code in _code_cells(text):
        source.cell_starts.append(line)
        if not code.lstrip().startswith("%%") or code.lstrip().startswith(_PYTHON_MAGICS):
            try:
                statements += parse(code, source, line)
            except SourceError:
                if re.search(r"\b(nn|layers|keras)\.[A-Z]", code):  # it may be the model's
                    raise
        line += code.count("\n") + 1
    return statements


def _code_cells(text: str) -> list[str]:
    import json

    try:
        notebook = json.loads(text)
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        code = [
            "".join(cell.get("source", cell.get("input", "")))
            for cell in cells
            if cell["cell_type"] == "code"
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ConvError("The notebook is damaged. Open it in Jupyter and save it again.") from None
    limits.check(sum(map(len, code)), 100 * limits.LAYERS, "The notebook's code", "characters")
    limits.check(len(code), 5_000, "The notebook", "cells")
    return [re.sub(r"\r\n?", "\n", cell).replace("\xa0", " ") for cell in code]


def excerpt(node: ast.AST) -> str:
    """The start of a node's text, for a message."""
    try:
        return quoted(ast.unparse(node).partition("\n")[0], 60)
    except (RecursionError, ValueError):
        return "this"
