"""Keras's small functions, as far as they bear on a model's shapes."""

from collections.abc import Callable
from typing import Any

from convcli.network.readers.keras import ops
from convcli.network.readers.keras.framework.calls import session
from convcli.network.readers.keras.framework.stock import stock_class
from convcli.network.readers.keras.framework.tensors import (
    Variable,
    dims_of,
)
from convcli.network.readers.keras.framework.wiring import calls_before
from convcli.network.readers.keras.table.settings import word
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import known


def merging(name: str) -> Callable[..., Any]:
    return lambda inputs, *args, **options: stock_class(name)(*args, **options)(inputs)


def merge(inputs: Any, mode: Any = "sum", concat_axis: Any = -1, **options: Any) -> Any:
    """Keras 1's."""
    names = {"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum"}
    if word(mode, "mode", [*names, "concat"]) == "concat":
        return stock_class("Concatenate")(concat_axis, **options)(inputs)
    return stock_class(names[mode])(**options)(inputs)


def make_variable(initial_value: Any = None, *args: Any, **options: Any) -> Variable:
    value = options.get("initializer", options.get("value", initial_value))
    shape = dims_of(value) if options.get("shape") is None else tuple(options["shape"])
    trainable = options.get("trainable", args[0] if args and args[0] is False else True)
    made, calls = Variable(shape, options.get("name"), trainable), current().calls
    is_in_method = calls and isinstance(calls[-1].first_argument, Object)
    return made.__hold__() if is_in_method else made


def make_initializer(*args: Any, **options: Any) -> Any:
    return ops.SHARED["zeros"]


def set_data_format(data_format: Any) -> None:
    names = {"th": "channels_first", "tf": "channels_last"}
    order = names.get(data_format, data_format)
    session().data_format = word(order, "data_format", list(names.values()))


def note_custom_objects(*args: Any, **options: Any) -> Any:
    session().takes_any_activation = True
    return current().unknown("Keras's custom objects are not read", "data")


def clear_session(*args: Any, **options: Any) -> None:
    session().names.clear()


def source_inputs(tensor: Any) -> list[Any]:
    known(tensor)
    return [call.result for call in calls_before(tensor) if not call.inputs]


def decorate(function: Any = None, *args: Any, **options: Any) -> Any:
    return function if isinstance(function, Function | type) else decorate


class InputSpec(Object):
    """Older layers keep the shape that they were built for in one."""

    def __init__(self, dtype: Any = None, shape: Any = None, *args: Any, **facts: Any) -> None:
        vars(self).update(facts, shape=shape)


class Words(Object):
    """Its members are their own names."""

    def __getattr__(self, name: str) -> str:
        if name.startswith("_"):
            raise AttributeError(name)
        return name.lower().removesuffix("_neighbor")
