"""The text of PyTorch's print(model). It lists the layers, but not what `forward` does."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from convcli import limits
from convcli.errors import ConvError, quoted
from convcli.geometry import parse_count
from convcli.network.graph import Network
from convcli.network.readers import lookup, syntax
from convcli.network.readers.arguments import bind
from convcli.network.readers.builder import Builder, Call
from convcli.network.readers.modules import ASSUMED
from convcli.network.readers.signatures import TORCH
from convcli.network.sizes import Layout

_LINE = re.compile(
    r"(?:\((?P<name>[^()\s]+)\): +)?(?:(?P<copies>\d{1,12}) x )?(?P<title>[\w.]+)\((?P<rest>.*)"
)
_COLLECTIONS = ("ModuleList", "ModuleDict")  # these have no forward at all
_SHAPING = ("conv", "dense", "maxpool", "avgpool", "upsample")


class Entry:
    """A line of the text: a layer, or a block with the entries inside it."""

    def __init__(self, name: str, title: str, line: int, copies: int = 1) -> None:
        self.name, self.title, self.line, self.copies = name, title, line, copies
        self.call: Call | None = None
        self.children: list[Entry] = []

    @property
    def is_sequential(self) -> bool:
        """Subclasses of Sequential, such as Conv2dNormActivation, number their children."""
        numbered = all(child.name[:1].isdigit() for child in self.children)
        return self.title == "Sequential" or (numbered and self.title not in _COLLECTIONS)

    @property
    def may_branch(self) -> bool:
        return not self.is_sequential and self._shaping_layers() > 1

    def _shaping_layers(self) -> int:
        own = self.call is not None and self.call.signature.type in _SHAPING
        return own + sum(child.copies * child._shaping_layers() for child in self.children)

    def names(self) -> Iterator[str]:
        """'(2-4): 3 x Block' stands for 2, 3 and 4."""
        run = re.fullmatch(r"(\d{1,12})-\d+", self.name)
        return (str(int(run[1]) + copy) if run else self.name for copy in range(self.copies))

    def walk(self) -> Iterator["Entry"]:
        yield self
        for child in self.children:
            yield from child.walk()


def read(text: str) -> Network:
    model = _outline(text)
    while len(model.children) == 1 and not model.name and not model.children[0].name:
        model = model.children[0]
    is_certain = all(entry.is_sequential for entry in model.walk())
    builder = Builder()
    _add_children(model, builder, assume_flatten=not is_certain)
    network = builder.network()._replace(layout=Layout(channels_last=False))
    blocks = (entry for child in model.children for entry in child.walk())
    if block := next((entry for entry in blocks if entry.may_branch), None):
        note = f"print(model) does not show how the layers of {block.title[:80]} are connected."
        return network._replace(order="unknown", notes=(note,))
    return network._replace(order="known" if is_certain else "assumed", notes=(ASSUMED,))


def _outline(text: str) -> Entry:
    open_blocks = [Entry("", "", 0)]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(("#", "```", ">>>")):
            continue
        with syntax.at_line(number):
            if line == ")" and len(open_blocks) > 1:
                _check_not_empty(open_blocks.pop())
                continue
            entry = _entry(line, number)
            open_blocks[-1].children.append(entry)
            if line.endswith("("):
                limits.check(len(open_blocks), limits.NESTING, "The network", "levels of blocks")
                open_blocks.append(entry)
    if len(open_blocks) > 1:
        raise syntax.LineError(open_blocks[-1].line, "This block is never closed. Paste all of it.")
    return open_blocks[0]


def _check_not_empty(block: Entry) -> None:
    if not block.children:
        raise ConvError(f"{quoted(block.title)} has nothing inside it. Paste all of it.")


def _entry(line: str, number: int) -> Entry:
    match = _LINE.fullmatch(line)
    if not match:
        raise ConvError(f"{quoted(line)} is not a line of print(model). Paste only that text.")
    title = match["title"]
    entry = Entry(match["name"] or "", title, number, parse_count(match["copies"] or 1, "count"))
    if not match["rest"] and title not in TORCH:
        return entry
    if title == "Sequential" and match["rest"] == ")":  # an empty shortcut
        title = "Identity"
    if title not in TORCH:
        raise lookup.unknown(title)
    match syntax.parse(f"layer({match['rest']}", number):
        case [ast.Expr(ast.Call(ast.Name(), positional, keywords))]:
            settings = bind(title, TORCH[title], positional, keywords, _literal)
            entry.call = Call(TORCH[title], settings, number)
            return entry
    raise ConvError(f"Cannot read the arguments of {title}.")


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):  # words are printed without quotes: padding=same
        return node.id
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        raise ConvError(f"{quoted(ast.unparse(node))} is not a plain value.") from None
    return tuple(value) if isinstance(value, list) else syntax.bounded(value)


def _add_children(block: Entry, builder: Builder, assume_flatten: bool) -> None:
    for entry in block.children:
        for name in entry.names():
            with syntax.at_line(entry.line):
                if entry.call is None:
                    with builder.inside(name, is_block=entry.title != "Sequential"):
                        _add_children(entry, builder, assume_flatten)
                    continue
                if assume_flatten and entry.call.signature.type == "dense":
                    builder.assume_flatten()
                builder.add(entry.call, [], name)
