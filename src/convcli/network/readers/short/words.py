"""What each word of a network text does to the list of layers."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from convcli import limits
from convcli.errors import ConvError, counted, listed, quoted, suggestion
from convcli.geometry import PADDING_WORDS, parse_count
from convcli.network import layers
from convcli.network.layers import Layer
from convcli.network.model import GraphBuilder
from convcli.network.readers import BUILT_IN
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown, known
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.standard.builtins import invoke
from convcli.network.readers.short.branch import Branch
from convcli.network.readers.short.catalogue import LAYERS, standard_name
from convcli.network.readers.short.plan import INPUT, LayerList, ListedLayer

if TYPE_CHECKING:
    from convcli.network.readers.short.borrowed import Borrowed
    from convcli.network.readers.short.frameworks import Frameworks

ONE_STYLE = "It cannot stand among convcli's own layers. Write them all in one style."
_STEP = 20  # the work of one line, so that a text which adds no layers cannot go on for long
_CONSTANTS = {"true": True, "false": False, **{word: word for word in PADDING_WORDS}}


class _Word:
    """A layer, or `here`, which is called even where it has no brackets."""

    def __init__(self, action: Callable[..., Any]) -> None:
        self._action = action

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self._action(*args, **keywords)


class Vocabulary:
    def __init__(self, has_lines: bool, follows_classes: bool) -> None:
        self.follows_classes = follows_classes
        self.plan, self._has_lines = LayerList(), has_lines
        self._blocks: tuple[str, ...] = ()
        self._numbering = GraphBuilder()

    @cached_property
    def frameworks(self) -> "Frameworks":
        from convcli.network.readers.short.frameworks import Frameworks

        return Frameworks(self)

    def meanings(self, names: Iterable[str]) -> dict[str, Any]:
        """Of the layers among these names, and of the words that any text may use."""
        found = (name for name in names if standard_name(name) in LAYERS)
        return {
            **{name: _Word(partial(self.call, name)) for name in found},
            **_CONSTANTS,
            **dict.fromkeys(("x", "inputs"), _Word(partial(Branch, self, INPUT))),
            "here": _Word(self.here),
            "input": self._input,
            "repeat": self._repeat,
            "<value>": lambda value: value() if isinstance(value, _Word) else value,
            "<callee>": lambda root: lambda callee: partial(self.frameworks.call, root, callee),
            "<Input>": self._keras_input,
            "<Model>": self._keras_model,
            "<example>": self._example,
            "<follow>": self.follow,
            "<block>": lambda name: lambda body: partial(self.run_block, name, body),
        }

    def call(self, word: str, /, *args: Any, name: Any = None, **keywords: Any) -> Branch:
        """Any branches among the first arguments are the layer's inputs."""
        for value in (*args, name, *keywords.values()):
            _refuse_unknown(value)
        values, sources = list(args), []
        while values and (branches := _branches(values[0])):
            sources += branches
            del values[0]
        layer = _make(word, values, keywords)
        return self.add(layer, self._completed(layer, sources), name)

    def add(self, layer: "Layer | Borrowed", sources: Sequence[int], name: Any = None) -> Branch:
        limits.check(len(self.plan.layers) + 1, limits.LAYERS, "The network", "layers")
        if current().doubts:
            raise ConvError("Whether this layer is used depends on a value that is not known.")
        place = current().place * self._has_lines
        title = "" if name is None else str(name)
        self.plan.layers.append(ListedLayer(layer, tuple(sources), title, self._blocks, place))
        self.plan.output = len(self.plan.layers) - 1
        return self.here()

    def join(self, word: str, branch: Branch, other: Any) -> Branch:
        if getattr(other, "__kind__", "") == "layer":  # an nn.Parameter would go uncounted
            raise ConvError(ONE_STYLE)
        return self.call(word, branch, other) if isinstance(other, Branch) else branch

    def _completed(self, layer: Layer, sources: list[int]) -> tuple[int, ...]:
        """A layer that is one input short takes the current output as its first."""
        is_open = isinstance(layer, layers.Elementwise | layers.Concat)
        wanted = 2 if is_open or isinstance(layer, layers.CropLike) else 1
        if len(sources) == wanted - 1:
            return (self.plan.output, *sources)
        if len(sources) == wanted or (is_open and sources):
            return tuple(sources)
        if wanted == 1:
            raise ConvError(f"{layer.kind} takes one input, not {counted(len(sources), 'input')}.")
        raise ConvError(
            f"{layer.kind} joins two branches. Name one with 'skip = here', "
            "then give that name as the argument."
        )

    def here(self) -> Branch:
        return Branch(self, self.plan.output)

    def follow(self, value: Any) -> None:
        current().spend(_STEP)
        for item in value if isinstance(value, tuple | list) else [value]:
            _refuse_unknown(item)
            if isinstance(item, partial):  # a block's name, with no brackets
                item = item()
            if isinstance(item, type) and issubclass(item, ModelPart):  # ReLU, for ReLU()
                item = invoke(item)
            if isinstance(item, ModelPart):
                item = self.frameworks.apply(item)
            if isinstance(item, int | float | str):
                raise ConvError(f"{quoted(item)} is not a layer.")
            if isinstance(item, Branch):
                self.plan.output = item.__node__

    def _input(self, *size: Any, **keywords: Any) -> Branch:
        if list(keywords) != ["channels"]:
            raise ConvError("input takes a size, then channels by name: input(28, 28, channels=1).")
        if self.plan.layers or self.plan.input:
            raise ConvError("A network has one input, which comes before its layers.")
        if len(size) > 3:
            raise ConvError("An input has its channels and up to 3 other axes, with no batch.")
        counts = (*size, keywords["channels"])
        self.plan.input = (
            None,
            *(n if n is None else parse_count(n, "input size") for n in counts),
        )
        return self.here()

    def _example(self, *size: Any, **_: Any) -> Branch:
        """A PyTorch tensor, with its batch and then its channels."""
        counts = size[0] if len(size) == 1 and isinstance(size[0], tuple | list) else size
        if len(counts) < 2:
            raise ConvError("An example input has a batch, then channels: torch.randn(1, 3, 8, 8).")
        return self._input(*counts[2:], channels=counts[1])

    def _keras_input(self, shape: Any = None, **keywords: Any) -> Branch:
        batched = keywords.get("batch_shape") or keywords.get("batch_input_shape") or ()
        if not isinstance(
            counts := shape or keywords.get("input_shape") or batched[1:] or None, tuple | list
        ):
            raise ConvError("An Input needs a shape: Input(shape=(28, 28, 1)).")
        return self._input(*counts[:-1], channels=counts[-1])

    def _keras_model(self, inputs: Any, outputs: Any, name: Any = "") -> None:
        if len(_branches(outputs)) != 1:
            raise ConvError("With convcli's own layers, a model has one output. Use one style.")
        self.follow(outputs)

    def _repeat(self, *args: Any) -> Branch:
        if len(args) < 2:
            raise ConvError("repeat takes a count, then layers: repeat(3, conv(64, 3), relu).")
        for _ in range(parse_count(args[0], "number of repeats", least=0)):
            for item in args[1:]:
                self.follow(item())
        return self.here()

    def run_block(self, name: str, body: Any, /, *args: Any, **keywords: Any) -> Any:
        outer = self._blocks
        limits.check(len(outer) + 1, limits.NESTING, "The network", "levels of blocks")
        numbered = self._numbering.number(name)
        self._blocks = (*outer, numbered)
        with self._numbering.scope(numbered):
            result = body(*args, **keywords)
        self._blocks = outer
        return result


def _branches(value: Any) -> list[int]:
    items = value if isinstance(value, tuple | list) else [value]
    are_all = all(isinstance(item, Branch) for item in items)
    return [item.__node__ for item in items] if are_all else []


def _refuse_unknown(value: Any) -> None:
    if isinstance(value, Unknown) and value.reason.startswith("There is no layer"):
        hint = suggestion(value.path, {*LAYERS, *BUILT_IN}) if value.path else ""
        raise ConvError(f"{value.reason}.{hint}")
    known(value)


def _make(word: str, args: Sequence[Any], keywords: dict[str, Any]) -> Layer:
    make = LAYERS[standard_name(word)]
    try:
        return make(*args, **keywords)
    except TypeError:
        raise ConvError(_wrong_call(word, make, args, keywords)) from None


def _wrong_call(word: str, make: Any, args: Sequence[Any], keywords: dict[str, Any]) -> str:
    from inspect import signature

    formal = signature(make).parameters
    order = [name for name, one in formal.items() if one.kind is one.POSITIONAL_OR_KEYWORD]
    if stray := [name for name in keywords if name not in formal]:
        hint = suggestion(stray[0], formal) or f" It takes {listed([*formal, 'name'], 'and')}."
        return f"{word} has no argument {quoted(stray[0])}.{hint}"
    if len(args) > len(order):
        return (
            f"{word}({', '.join(order)}) takes {counted(len(order), 'argument')} by position, "
            f"not {len(args)}. Give any others by name."
        )
    if twice := keywords.keys() & order[: len(args)]:
        return f"{word} got {min(twice)} twice, by position and by name."
    required = [name for name in order if formal[name].default is formal[name].empty]
    missing = [name for name in required[len(args) :] if name not in keywords]
    return f"{word} needs {listed(missing or ['numbers'], 'and')}: {word}({', '.join(required)})."
