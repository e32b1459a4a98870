"""The text of print(model) as a tree of titles and arguments."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any

from convcli import limits
from convcli.errors import ConvError, quoted

_LINE = re.compile(
    r"(?:\((?P<name>[^()\s]+)\): +)?(?:(?P<copies>\d{1,12}) x )?(?P<title>[\w.]+)\((?P<rest>.*)"
)
_PARAMETER = re.compile(
    r"(?:Parameter\w+\( +\(\w+\): )?Parameter containing: \[.* of size ([\dx]+).*"
)
# A child that is None, or a module that prints itself in a style of its own.
_OWN_STYLE = re.compile(r"\((?P<name>[^()\s]+)\): +(?:\d+ x )?(?P<title>None|[(<].*[)>])")
_COLLECTIONS = ("ModuleList", "ModuleDict")  # these have no forward at all


class PrintedModule:
    """A layer, or a block with the modules inside it."""

    def __init__(self, name: str, title: str, line: int, copies: int = 1) -> None:
        self.name, self.title, self.line, self.copies = name, title, line, copies
        self.text = ""  # of its arguments
        self.children: list[PrintedModule] = []

    @property
    def is_sequential(self) -> bool:
        """Subclasses of Sequential, such as Conv2dNormActivation, number their children."""
        numbered = all(child.name[:1].isdigit() for child in self.children)
        return self.title == "Sequential" or (numbered and self.title not in _COLLECTIONS)

    def names(self) -> Iterator[str]:
        """'(2-4): 3 x Block' stands for 2, 3 and 4."""
        run = re.fullmatch(r"(\d{1,12})-\d+", self.name)
        return (str(int(run[1]) + copy) if run else self.name for copy in range(self.copies))

    def walk(self) -> Iterator["PrintedModule"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def arguments(self) -> dict[int | str, Any]:
        """By position and by name. There are none if they are not plain values."""
        try:
            with warnings.catch_warnings(action="ignore"):
                call = ast.parse(f"layer({self.text[:2000]})", mode="eval").body
            if not isinstance(call, ast.Call):
                return {}
            named = {word.arg or "": _literal(word.value) for word in call.keywords}
            return {**dict(enumerate(map(_literal, call.args))), **named}  # type: ignore[dict-item]
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return {}


def fault_at(line: int, message: object) -> ConvError:
    return ConvError(f"Line {line} of the network: {message}")


def parse_outline(text: str) -> PrintedModule:
    blocks = [PrintedModule("", "", 0)]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(("#", "```", ">>>")):
            continue
        block, match = blocks[-1], _LINE.fullmatch(_PARAMETER.sub(r"Parameter('\1')", line))
        if line == ")" and len(blocks) > 1:
            blocks.pop()
        elif match and (match["name"] or len(blocks) == 1) and line.endswith(("(", ")")):
            copies = int(match["copies"] or 1)
            block.children.append(
                PrintedModule(match["name"] or "", match["title"], number, copies)
            )
            block.children[-1].text = match["rest"][:-1]
            if not match["rest"]:
                limits.check(len(blocks), limits.NESTING, "The network", "levels of blocks")
                blocks.append(block.children[-1])
        elif not match and len(blocks) > 1 and (own := _OWN_STYLE.fullmatch(line)):
            block.children.append(PrintedModule(own["name"], own["title"], number))
        elif len(blocks) > 1 and not block.children and not re.match(r"\([^()\s]+\):", line):
            block.text += line  # a block's own arguments come before its children
        else:
            raise fault_at(
                number, f"{quoted(line)} is not a line of print(model). Paste only that text."
            )
    if len(blocks) > 1:
        raise fault_at(blocks[-1].line, "This block is never closed. Paste all of it.")
    model = blocks[0]
    while len(model.children) == 1 and not model.name and not model.children[0].name:
        model = model.children[0]
    return model


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):  # words are printed without quotes: padding=same
        return node.id
    return ast.literal_eval(node)
