"""Pasted text as a Python syntax tree. It is only ever parsed, never run."""

import ast
import operator
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from convcli import limits
from convcli.errors import ConvError, quoted

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_DECORATION = re.compile(r"^(?:[ \t]*```.*|(?:>>>|\.\.\.)(?: |$))", re.MULTILINE)
_BLOCK = re.compile(r"^[ \t]*(?:def|class|for|if|with|while|try)\b", re.MULTILINE)
_LONG_NUMBER = re.compile(rf"(?<![\d_])\d[\d_]{{{limits.DIGITS}}}")


class LineError(ConvError):
    """A fault that already names its line."""

    def __init__(self, line: int, message: object) -> None:
        super().__init__(f"Line {line} of the network: {message}")


@contextmanager
def at_line(line: int) -> Iterator[None]:
    try:
        yield
    except LineError:
        raise
    except ConvError as error:
        raise LineError(line, error) from None
    except RecursionError:
        raise LineError(line, "It is nested too deeply.") from None


def parse(text: str, first_line: int = 1) -> list[ast.stmt]:
    text = _DECORATION.sub("", text)
    if _BLOCK.search(text):
        text = textwrap.dedent(text)
    else:  # with no blocks, indentation means nothing
        text = "\n".join(line.lstrip() for line in text.split("\n"))
    for pattern, cause in ((_LONG_NUMBER, "too long a number"), (re.compile("\0"), "a null byte")):
        if found := pattern.search(text):
            raise LineError(first_line + text.count("\n", 0, found.start()), f"It has {cause}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    except SyntaxError as error:
        line = min(error.lineno or 1, text.count("\n") + 1)
        raise LineError(first_line + line - 1, _unreadable(text, line, error.msg)) from None
    except (RecursionError, MemoryError, ValueError):
        raise ConvError("The network is nested too deeply, or is not text.") from None


def dotted(node: ast.expr) -> str:
    """'torch.nn.Conv2d', or nothing if the node is not such a name."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *parts[::-1]]) if isinstance(node, ast.Name) else ""


def fold(operation: ast.operator, left: Any, right: Any) -> int:
    if type(operation) not in _ARITHMETIC or not all(isinstance(n, int) for n in (left, right)):
        raise ConvError("Only + - * and // on whole numbers are worked out. Write the result.")
    if isinstance(operation, ast.FloorDiv) and right == 0:
        raise ConvError("It divides by zero.")
    return int(bounded(_ARITHMETIC[type(operation)](left, right)))


def bounded(value: Any) -> Any:
    if isinstance(value, int) and abs(value) > limits.SETTING:
        raise ConvError(f"A number is too large: the limit is {limits.SETTING:,}.")
    return value


def _unreadable(text: str, line: int, cause: str) -> str:
    fix = "Write layers as calls, with ; or a new line between them: conv(6, 5); relu"
    if "Layer (type" in text:
        fix = "A summary table leaves out kernels and strides. Paste the code of the layers."
    elif re.search(r"\dx\d", text.split("\n")[line - 1]):
        fix = "Write a size as (3, 5), or in quotes."
    return f"Cannot read {quoted(text.split(chr(10))[line - 1].strip())}: {cause[:80]}. {fix}"
