"""Collecting layers into a graph as a text names them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, NamedTuple

from convcli import limits
from convcli.errors import ConvError, counted
from convcli.geometry import parse_count
from convcli.network.graph import INPUT, Counts, Layer, Network
from convcli.network.readers.signatures import FUNCTIONS, Signature
from convcli.network.rules import pointwise, resizing
from convcli.network.sizes import OPEN, Layout, Shape

_LONGEST_NAME = 200
_INPUT_COUNTS = {pointwise.add: None, pointwise.concat: None, resizing.crop_like: 2}  # None: any


class Tensor:
    """The output of a layer, as a value in the text."""

    def __init__(self, index: int) -> None:
        self.index = index

    def __repr__(self) -> str:
        return "a layer's output"


class Call(NamedTuple):
    """A layer with its settings, not yet given an input."""

    signature: Signature
    settings: dict[str, Any]
    line: int


class Builder:
    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self.here = Tensor(INPUT)
        self.input: Shape | None = None
        self.layout = Layout()
        self._prefix = ""  # of names: "layer1.0."
        self._blocks: tuple[str, ...] = ()  # the prefixes of the blocks that we are inside
        self._homes: list[tuple[str, ...]] = []  # those of each layer
        self._seen: Counter[tuple[str, str]] = Counter()
        self._is_flat = False

    def add(
        self, call: Call, inputs: Sequence[Tensor], name: str = "", shared: bool = False
    ) -> Tensor:
        limits.check(len(self.layers) + 1, limits.LAYERS, "The network", "layers")
        signature, settings = call.signature, dict(call.settings)
        inputs = self._completed(signature, inputs)
        if (shape := settings.pop("input_shape", None)) and not self.layers:
            self.set_input(shape)
        if signature.rule is pointwise.unchanged:
            settings.pop("dims", None)
        name = (settings.pop("name", name) or self.numbered(signature.type))[:_LONGEST_NAME]
        frozen = not settings.pop("trainable", True)
        layer = Layer(
            self._prefix + name,
            signature.type,
            signature.rule,
            settings,
            tuple(tensor.index for tensor in inputs),
            line=call.line,
            counts=Counts() if shared else None,
            frozen=frozen,
        )
        self.layers.append(layer)
        self._homes.append(self._blocks)
        self._is_flat |= layer.type in ("flatten", "dense")
        self.here = Tensor(len(self.layers) - 1)
        return self.here

    def assume_flatten(self) -> None:
        """Before the first dense layer, where a forward that we cannot see would flatten."""
        if not self._is_flat:
            self.add(Call(FUNCTIONS["flatten"], {}, 0), [], "flatten (assumed)")

    def set_input(self, counts: Sequence[Any], channels_last: bool = True) -> Tensor:
        """The counts of one item: its size, and its channels at one end. None is left open."""
        if self.layers or self.input:
            raise ConvError("A network has one input, which comes before its layers.")
        if not 1 <= len(counts) <= 4:
            raise ConvError("An input has its channels and up to 3 other axes, with no batch.")
        size = [OPEN if count is None else parse_count(count, "input size") for count in counts]
        channels = size.pop(-1 if channels_last else 0)
        self.input, self.layout = Shape(tuple(size), channels), Layout(channels_last)
        return self.here

    def numbered(self, kind: str) -> str:
        """conv1, conv2: counted afresh in each block."""
        key = (self._prefix, kind)
        self._seen[key] += 1
        return f"{kind}{'_' * kind[-1].isdigit()}{self._seen[key]}"

    @contextmanager
    def inside(self, name: str, *, is_block: bool) -> Iterator[None]:
        """Name the layers that follow under `name`."""
        outer = self._prefix, self._blocks
        if name:
            self._prefix += f"{name[:_LONGEST_NAME]}."
            self._blocks += (self._prefix,) * is_block
        yield
        self._prefix, self._blocks = outer

    def network(self) -> Network:
        if self.layers and self.here.index != len(self.layers) - 1:
            self.add(Call(FUNCTIONS["identity"], {}, 0), [], "output")
        layers = self._grouped()
        used = {source for layer in layers for source in layer.inputs} | {self.here.index}
        loose = [layer.name for index, layer in enumerate(layers) if index not in used][:5]
        notes = [f"Counted, though it does not lead to the output: {name}." for name in loose]
        return Network(layers, self.input, self.layout, notes=tuple(notes))

    def _grouped(self) -> tuple[Layer, ...]:
        """Each layer with its outermost block, leaving out any block that holds them all."""
        shared = list(takewhile(lambda level: len({*level}) == 1, zip(*self._homes, strict=False)))
        skip = len(shared[-1][0]) if shared else 0
        return tuple(
            layer._replace(name=layer.name[skip:], block=(*home, "")[len(shared)][skip:-1])
            for layer, home in zip(self.layers, self._homes, strict=True)
        )

    def _completed(self, signature: Signature, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        """A layer that is one input short takes the current output as its first."""
        wanted = _INPUT_COUNTS.get(signature.rule, 1)
        if len(inputs) == (wanted or 2) - 1:
            return [self.here, *inputs]
        if len(inputs) == wanted or (wanted is None and inputs):
            return inputs
        if wanted == 1:
            raise ConvError(
                f"{signature.type} takes one input, not {counted(len(inputs), 'input')}."
            )
        raise ConvError(
            f"{signature.type} joins two branches. Name one with 'skip = here', "
            "then give that name as the argument."
        )
