"""A layer or a function of Keras's own, from its class's name and its config."""

from collections.abc import Callable, Mapping
from typing import Any

from convcli.network.readers.keras import ops
from convcli.network.readers.keras.framework import wrappers
from convcli.network.readers.keras.framework.conventions import snake_case
from convcli.network.readers.keras.framework.layer import Layer
from convcli.network.readers.keras.framework.stock import stock_class
from convcli.network.readers.keras.table import ANY, ROWS
from convcli.network.readers.keras.table.old_spellings import OLD_SIGNS
from convcli.network.readers.keras.table.settings import UnreadSettingError, parse_signature

_WRAPPERS = {
    "TimeDistributed": "layer",
    "Bidirectional": "layer merge_mode backward_layer",
    "SpectralNormalization": "layer",
    "RNN": "cell return_sequences return_state time_major",
    "StackedRNNCells": "cells",
}
_COMMON = ("name", "trainable", "batch_input_shape")
_IDLE = ("dtype", "input_dtype", "input_length", "input_dim", "autocast", "seed", "sparse")


def rebuild(kind: str, config: Mapping[str, Any]) -> Layer:
    """Raises UnreadSettingError for whatever the table does not fully know."""
    kind = kind if kind in ROWS else kind.removeprefix("Addons>")
    if "_from_" in str(config.get("dtype")):
        raise UnreadSettingError("A quantised layer is not read.")
    if kind in _WRAPPERS:
        names = (*_WRAPPERS[kind].split(), "name", "batch_input_shape")
        made: Layer = getattr(wrappers, kind)(**{n: config[n] for n in names if n in config})
        return made
    if kind not in ROWS:
        raise UnreadSettingError(f"Keras's {kind} is not read.")
    signature = ROWS[kind].signature
    own = {*_COMMON, *(() if signature == ANY else parse_signature(signature)[0])}
    kept = {
        name: value
        for name, value in config.items()
        if name in own or (signature != ANY and _may_matter(name, value))
    }
    if kind == "GRU":
        kept.setdefault("reset_after", False)  # as it was before there was a choice
    if kind.startswith(("Depthwise", "Separable")) or kind.endswith("Transpose"):
        kept.pop("groups", None)
    activation = kept.get("activation")
    if isinstance(activation, Mapping) and activation.get("class_name") == "PReLU":
        kept["activation"] = rebuild("PReLU", activation["config"])
    return stock_class(kind)(**kept)


def _may_matter(name: str, value: Any) -> bool:
    """An option that the table lacks is harmless while it is off."""
    is_idle = name in _IDLE or name.endswith(("_initializer", "_regularizer", "_constraint"))
    return name in OLD_SIGNS or (bool(value) and not is_idle and not name.endswith("_shape"))


def find_operation(entry: Mapping[str, Any]) -> Callable[..., Any] | None:
    """The function that an entry of a functional model stands for, if it is one that is read."""
    kind, config = entry["class_name"], entry["config"]
    if kind in ("TFOpLambda", "SlicingOpLambda"):
        name = config["function"].rpartition(".")[2]
        if name == "getitem":
            return lambda x, slice_spec, **options: _index(x, slice_spec)
        if config["function"].startswith("image.") and name in ops.formulas.IMAGE:
            return ops.formulas.IMAGE[name]
        return ops.TENSORFLOW.get(name)
    if ".ops." not in str(entry.get("module")):
        return None
    function = ops.KERAS_OPS.get(name := snake_case(kind))
    if function is None:
        return None
    settings = {word: value for word, value in config.items() if word != "name"}
    if name == "einsum":
        return lambda *operands, **options: function(settings["subscripts"], *operands)
    if name == "get_item":
        return _index
    return lambda *args, **keywords: function(*args, **{**_plain(settings), **keywords})


def _index(x: Any, key: Any) -> Any:
    return ops.shapes.index(x, tuple(key) if isinstance(key, list) else key)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping) and value.get("class_name") == "__tuple__":
        value = value["config"]["value"]
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value
