"""What get_config and to_json give for a model in source."""

from typing import Any

from convcli.network.readers.keras.framework.layer import Layer
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown

CHANGED = "The config of a model is not read once either may have changed"


class Blueprint(Object):
    """It is read only as a whole, to make a copy."""

    def __init__(self, model: Layer) -> None:
        vars(self).update(__source_model__=model, __state__=_state_of(model))

    def __original__(self) -> Any:
        model = vars(self)["__source_model__"]
        if _state_of(model) != vars(self)["__state__"]:
            return current().unknown(CHANGED)
        return model

    def __getitem__(self, key: Any) -> Unknown:
        """What is taken from it may be changed."""
        current().spoil(self, cause := current().unknown(CHANGED, "data"))
        return cause

    def __getattr__(self, name: str) -> Unknown:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]


def _state_of(model: Layer) -> list[tuple[int, int]]:
    return [(id(part), id(part.trainable)) for part in model.__parts__()]
