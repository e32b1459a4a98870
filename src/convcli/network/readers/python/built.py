"""The models that a file has put in variables."""

from collections.abc import Sequence
from typing import Any

from convcli.network.readers.python.candidates import source_of
from convcli.network.readers.python.language.values import Unknown
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.script import Assigned, Script

_MOST_VARIABLES = 200


def find_built(script: Script) -> dict[str, Any]:
    """The models as the file leaves them."""
    live = {(name, id(value)) for name, values in script.variables.items() for value in values}
    return name_each([one for one in script.history if (one.name, id(one.value)) in live], script)


def name_each(found: Sequence[Assigned], script: Script) -> dict[str, Any]:
    """The distinct models. Those of one name are numbered: model#1, model#2."""
    kept = _distinct(found, script)
    names = [one.name for one in kept]
    return {
        one.name if names.count(one.name) == 1 else label(one, script): one.value for one in kept
    }


def find_replaced(script: Script, model: Any) -> list[Assigned]:
    """The other designs that its variable held before."""
    names = {one.name for one in script.history if one.value is model}
    held = [one for one in script.history if one.name in names]
    if all(one.value is model for one in held):
        return []
    design = model.__signature__() if isinstance(model, ModelPart) else None
    return [
        one
        for one in _distinct(held, script)
        if isinstance(one.value, ModelPart)
        and not one.value.__is_single__
        and one.value.__signature__() != design
    ]


def label(assigned: Assigned, script: Script) -> str:
    values = [id(one.value) for one in script.history if one.name == assigned.name]
    return f"{assigned.name}#{[*dict.fromkeys(values)].index(id(assigned.value)) + 1}"


def keep_whole(built: dict[str, Any]) -> dict[str, Any]:
    """Without single layers, and without mere lists of layers beside something that runs."""
    whole = {name: one for name, one in built.items() if not _is_single(one)}
    return {name: one for name, one in whole.items() if _may_run(one)} or whole


def _may_run(model: Any) -> bool:
    kind = type(model)
    is_stock_layer = isinstance(model, ModelPart) and not source_of(kind)
    return not is_stock_layer or hasattr(model, "forward") or hasattr(kind, "call")


def _is_single(value: Any) -> bool:
    return bool(value.is_single if isinstance(value, Unknown) else value.__is_single__)


def _distinct(found: Sequence[Assigned], script: Script) -> list[Assigned]:
    """Without copies, without those that went into another, and with the last failure alone."""
    found = found[-_MOST_VARIABLES:]
    models = [one for one in found if isinstance(one.value, ModelPart)]
    if len(found) == 1 and models:  # the usual case, which needs no look at each layer
        return models if models[0].value.__signature__() else []
    holdings = [_Holdings(one.value) for one in models]
    kept: dict[Any, Assigned] = {}
    for index, (_, value, _) in enumerate(models):
        earlier, own, later = holdings[:index], holdings[index], holdings[index + 1 :]
        if own.weighty and not any(
            own.went_into(other, other in later) for other in earlier + later
        ):
            same = [one for one in models if one.value is value]
            named = (one for one in same if script.scope.names.get(one.name) is value)
            kept.setdefault((type(value), value.__signature__()), next(named, same[-1]))
    failed = [one for one in found if isinstance(one.value, Unknown)]
    if failed and (failed[-1] is found[-1] or not _is_held(failed[-1].value, models)):
        kept[None] = failed[-1]
    return list(kept.values())


class _Holdings:
    def __init__(self, model: ModelPart) -> None:
        parts = list(model.__parts__())
        self.identity, self.parts = id(model), set(map(id, parts))
        # What is cut from a stock model, such as a ResNet without its head, is what was wanted.
        self.is_stock = _is_stock(model)
        weighty = [part for part in parts if part.__is_single__ and part.__signature__()]
        self.weighty = set(map(id, weighty or [model] * bool(model.__signature__())))

    def went_into(self, other: "_Holdings", is_other_later: bool) -> bool:
        if other.identity in self.parts:
            return False
        if self.identity in other.parts:
            return True
        if self.weighty <= other.weighty:  # such as an encoder, cut from an autoencoder
            return not other.is_stock and (self.weighty < other.weighty or not is_other_later)
        is_shared = not self.weighty.isdisjoint(other.weighty)
        return (
            is_other_later
            and is_shared
            and (self.is_stock or other.weighty - self.weighty != set())
        )


def _is_stock(model: ModelPart) -> bool:
    source = source_of(type(model))
    return source.is_installed if source else type(model).__module__.endswith(".stock")


def _is_held(failure: Unknown, models: Sequence[Assigned]) -> bool:
    """A layer that could not be made, in a model that will say so itself."""
    return failure.is_single and any(not one.value.__is_single__ for one in models)
