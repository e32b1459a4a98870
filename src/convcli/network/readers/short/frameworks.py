"""What PyTorch's and Keras's names mean in a text that also has our own."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from types import MethodType
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.packages import KERAS, TORCH
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.standard.builtins import invoke
from convcli.network.readers.short.borrowed import Borrowed
from convcli.network.readers.short.branch import BATCH, Branch
from convcli.network.readers.short.dialect import FORWARDS
from convcli.network.readers.short.plan import INPUT
from convcli.network.readers.short.words import ONE_STYLE, Vocabulary

_LIBRARIES = {
    **dict.fromkeys(("torch", "nn", "F"), TORCH),
    **dict.fromkeys(("tf", "tensorflow", "keras", "layers", "K"), KERAS),
}


class Frameworks:
    def __init__(self, words: Vocabulary) -> None:
        self._words = words
        self._holders: dict[int, ModelPart] = {}  # for each layer used, what it was applied in
        self._followed: list[ModelPart] = []

    def apply(self, part: ModelPart, /, *args: Any, **keywords: Any) -> Branch:
        """A layer or a model, on the current output unless it is given another."""
        if self._words.follows_classes and any(map(_written_forward, part.__parts__())):
            return self._follow_class(part, args or [self._words.here()], keywords)
        for one in part.__parts__():
            is_inside_another = self._holders.setdefault(id(one), part) is not part
            if is_inside_another and one.__signature__():
                raise ConvError("It shares weights with another model. Write it all in one style.")
        library = next(filter(None, map(_library_of, type(part).__mro__)), TORCH)
        return self._borrow(library, part, args or [self._words.here()], keywords)

    def _follow_class(self, part: Any, args: Sequence[Any], keywords: Any) -> Branch:
        """A forward that may have our words in it is followed as a block is."""
        self._followed.append(part)
        name = type(part).__name__
        if forward := _written_forward(part):
            result = self._words.run_block(name, forward, *args, **keywords)
        elif name == "Sequential":
            result = args[0]
            for child in getattr(part, "layers", part):
                result = self.apply(child, result)
        else:
            raise ConvError(ONE_STYLE)
        if not isinstance(result, Branch):
            raise ConvError(f"The forward of {name} must return one tensor.")
        return result

    def check_applied(self, values: Sequence[Any]) -> None:
        """The weights of a layer that is made but left out would go uncounted."""
        for whole in (*values, *self._followed):
            for part in whole.__parts__() if isinstance(whole, ModelPart) else ():
                holds_weights = (
                    part.__signature__() if part.__is_single__ else vars(part).get("_parameters")
                )
                if holds_weights and id(part) not in self._holders:
                    raise ConvError("A layer is made but never applied. Apply it, or delete it.")

    def call(self, root: str, callee: Any, /, *args: Any, **keywords: Any) -> Any:
        """Any call that is not one of our words. `root` is the first word of its dotted name."""
        has_input = bool([*_branches([args, keywords])])
        if isinstance(callee, ModelPart) and has_input:
            return self.apply(callee, *args, **keywords)
        owner = type(callee.__self__) if isinstance(callee, MethodType) else callee
        if has_input and isinstance(owner, type) and owner.__name__ == "Sequential":
            return self._fill(callee, args[0], keywords)
        if root == "F" and not has_input:
            args, has_input = (self._words.here(), *args), True
        library = _LIBRARIES.get(root) or _library_of(getattr(callee, "func", callee))
        if library and has_input and not isinstance(callee, type):
            return self._borrow(library, callee, args, keywords)
        return invoke(callee, *args, **keywords)

    def _fill(self, sequential: Any, given: Any, keywords: Any) -> Any:
        """Sequential([...]) or its add, without the Input, which has been noted."""
        if {*_branches(given)} != {INPUT}:
            raise ConvError(
                "A Sequential holds a framework's layers. List convcli's own without one."
            )
        if isinstance(given, Branch):
            return None
        return invoke(sequential, [one for one in given if not isinstance(one, Branch)], **keywords)

    def call_method(self, name: str, /, *args: Any, **keywords: Any) -> Branch:
        """One of a PyTorch tensor's. The branch is the first of `args`."""

        def method(tensor: Any, /, *rest: Any, **named: Any) -> Any:
            return getattr(tensor, name)(*rest, **named)

        return self._borrow(TORCH, method, args, keywords)

    def _borrow(self, library: str, callee: Any, args: Sequence[Any], keywords: Any) -> Branch:
        sources = list(dict.fromkeys(_branches([args, keywords])))
        args, keywords = _replaced([args, keywords], lambda one: one)  # the text may change a list

        def forward(*given: Any) -> Any:
            tensors = given[0] if isinstance(given[0], list | tuple) else given

            def tensor_for(one: Any) -> Any:
                return tensors[0].shape[0] if one is BATCH else tensors[sources.index(one.__node__)]

            return invoke(callee, *_replaced(args, tensor_for), **_replaced(keywords, tensor_for))

        parts = {"0": callee} if isinstance(callee, ModelPart) else {}
        whole = import_module(library).gather(parts, forward)
        borrowed = Borrowed(current().active()(partial(whole.__model__, current())), id(callee))
        return self._words.add(borrowed, sources)


def _written_forward(part: ModelPart) -> Any:
    """Its forward or call, if the text defines one."""
    names = (name for name in FORWARDS if isinstance(getattr(type(part), name, None), Function))
    return next((getattr(part, name) for name in names), None)


def _library_of(defined: Any) -> str | None:
    packages = str(getattr(defined, "__module__", "")).split(".")
    return KERAS if "keras" in packages else TORCH if "torch" in packages else None


def _branches(value: Any) -> Iterator[int]:
    current().spend()
    if isinstance(value, Branch):
        yield value.__node__
    elif type(value) in (list, tuple, dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _branches(item)


def _replaced(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy, with `change` applied to the branches inside it."""
    if type(value) is dict:
        return {key: _replaced(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_replaced(item, change) for item in value)
    return change(value) if value is BATCH or isinstance(value, Branch) else value
