"""The text of PyTorch's print(model). It lists the layers, but not what `forward` does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from convcli import limits
from convcli.errors import ConvError, listed
from convcli.network.layers import Conv, Dense, Dims, Embedding, Flatten, Pool, Resize
from convcli.network.model import Graph, GraphBuilder, Model, Tensor, own_parameters
from convcli.network.readers.printed.modules import PrintedLayer, read_layer
from convcli.network.readers.printed.outline import PrintedModule, fault_at, parse_outline

_ASSUMED = "The layers are assumed to run in the order listed, with nothing between them."
_HIDDEN = (
    "print(model) hides bare parameters, which are left out. It also hides which weights are "
    "frozen or shared, so each is counted wherever it is listed, and the count may be too high."
)
_MOST_TIED = 4  # an encoder, a decoder, a head, and the model around them
_SHAPING = (Conv, Dense, Pool, Resize)


class _Listed(NamedTuple):
    name: str
    block: str
    line: int
    printed: PrintedLayer


def read(text: str) -> Model:
    listing = _Listing(parse_outline(text))
    if not listing.layers:
        raise ConvError("The text has no layer that is known. Paste all of print(model).")
    first = next((one.printed.takes for one in listing.layers if one.printed.takes), ())
    doubt = listing.obstacle or _ASSUMED * (not listing.is_certain)
    inputs = ((None, *first[1:]),) if len(first) > 2 or listing.starts_dense else ()
    return Model(listing.trace, inputs, unsized=listing.count, doubt=doubt)


class _Listing:
    def __init__(self, model: PrintedModule) -> None:
        self.read = {module: _read_at_line(module) for module in model.walk()}
        self.steps = 0
        self.layers = list(self._list(model, "", ""))
        self.is_certain = all(module.is_sequential for module in model.walk())
        self.obstacle = next(self._obstacles(model), "")
        self.starts_dense = any(isinstance(one.printed.layer, Dense) for one in self.layers[:1])

    def count(self) -> Graph:
        builder = GraphBuilder()
        for name, block, line, (layer, takes, _) in self.layers:
            try:
                held = own_parameters(layer.apply([takes]), object()) if takes else []
            except ConvError as fault:
                raise fault_at(line, fault) from None
            builder.hold(name, layer.kind, held, block)
        return self._finish(builder, [])

    def trace(self, shapes: Sequence[Dims]) -> Graph:
        if self.obstacle:
            raise ConvError(self.obstacle)
        if len(shapes) > 1:
            raise ConvError("The layers of print(model) take one input. Give one SIZE.")
        builder = GraphBuilder()
        builder.notes.append(_ASSUMED)
        here, is_flat = builder.input(shapes[0]), self.is_certain
        for name, block, line, (layer, _, _) in self.layers:
            if isinstance(layer, Dense) and not is_flat and len(here.shape) > 2:
                (here,) = builder.add(Flatten(), [here], "flatten (assumed)")
            is_flat |= isinstance(layer, Dense | Flatten)
            (here,) = builder.add(layer, [here], name, f"line {line}", block=block)
        return self._finish(builder, [here])

    def _finish(self, builder: GraphBuilder, outputs: list[Tensor]) -> Graph:
        builder.omissions.append(_HIDDEN)
        builder.notes += self._likely_ties(builder)
        proviso = "if none is shared or frozen"
        if any(module.title == "MultiheadAttention" for module in self.read):
            proviso += ", and attention's keys and values are as wide as its queries"
        return builder.finish(outputs)._replace(proviso=proviso)

    def _likely_ties(self, builder: GraphBuilder) -> Iterator[str]:
        """A language model often uses its largest table again, as in its last layer."""
        tables = [(one.name, one.printed.layer) for one in self.layers]
        sizes = [(x.entries, x.units) for _, x in tables if isinstance(x, Embedding)]
        entries, units = max(sizes, default=(0, 0))
        alike = [
            name
            for name, x in tables
            if (isinstance(x, Embedding) and (x.entries, x.units) == (entries, units))
            or (isinstance(x, Dense) and (x.units, x.features) == (entries, units))
        ]
        if 1 < len(alike) <= _MOST_TIED:
            total = sum(node.counts.weights + node.counts.biases for node in builder.nodes)
            tied = total - (len(alike) - 1) * entries * units
            yield f"If {listed(alike, 'and')} share their weights, the count is {tied:,}."

    def _list(self, module: PrintedModule, path: str, block: str) -> Iterator[_Listed]:
        self.steps += 1
        limits.check(self.steps, limits.LAYERS, "The network", "layers")
        if printed := self.read[module]:
            yield _Listed(path or printed.layer.kind, block, module.line, printed)
        is_block = module.title not in ("Sequential", "ModuleList", "ModuleDict")
        for child in module.children:
            for name in child.names():
                inner = f"{path}.{name}".strip(".")
                yield from self._list(child, inner, block or path * is_block)

    def _obstacles(self, model: PrintedModule) -> Iterator[str]:
        """Why the sizes cannot be told."""
        for module in model.walk():
            printed, title = self.read[module], module.title[:80]
            if not (printed.is_exact if printed else module.children):
                yield f"print(model) does not show what {title} does to sizes."
            if module is not model and not module.is_sequential and self._shaping(module) > 1:
                yield f"print(model) does not show how the layers of {title} are connected."

    def _shaping(self, module: PrintedModule) -> int:
        """How many layers inside it could change a size. With several, it may branch."""
        printed = self.read[module]
        own = printed is not None and isinstance(printed.layer, _SHAPING)
        return own + sum(child.copies * self._shaping(child) for child in module.children)


def _read_at_line(module: PrintedModule) -> PrintedLayer | None:
    try:
        return read_layer(module)
    except ConvError as fault:
        raise fault_at(module.line, fault) from None
