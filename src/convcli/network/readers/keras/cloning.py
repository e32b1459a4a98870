"""Copies of models with weights of their own: clone_model, and the way through a config."""

from collections import Counter
from typing import Any

from convcli.network.readers.keras.framework import wrappers
from convcli.network.readers.keras.framework.blueprint import CHANGED, Blueprint
from convcli.network.readers.keras.framework.calls import note_call
from convcli.network.readers.keras.framework.layer import Layer, name_of
from convcli.network.readers.keras.framework.models import InputLayer, Model
from convcli.network.readers.keras.framework.sequential import Sequential, shape_of_input
from convcli.network.readers.keras.framework.tensors import (
    Symbol,
    flatten,
    map_nest,
    select_output,
)
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown, UnknownError, known


def clone_model(model: Any, *args: Any, **options: Any) -> Any:
    known(model)
    if any(one is not None for one in (*args, *options.values())):
        raise _unread("with these arguments")
    parts = list(model.__parts__())
    known(*map(current().trusted, parts))
    holders = Counter(one for part in parts for one in {*map(id, part.__children__())})
    if any(holders[id(part)] > 1 and part.__signature__() for part in parts):
        raise _unread("whose parts share a layer")
    return _clone(model)


def model_from_config(config: Any, custom_objects: Any = None) -> Any:
    config = current().trusted(config)
    if not isinstance(config, Blueprint | Unknown):
        raise _unread("from a config that is written out")
    original = config.__original__() if isinstance(config, Blueprint) else config
    if isinstance(original, Unknown) and original.reason == CHANGED:
        return original.derive("layer")  # so that the model that it replaces is not taken for it
    return clone_model(original)


def _unread(case: str) -> UnknownError:
    return UnknownError(current().unknown(f"A copy of a model {case} is not read"))


def _clone(layer: Any) -> Any:
    if type(layer) is Sequential:
        known(layer.__row_of_layers__)
        start = list(map(_clone_input, layer.__symbols__[:1]))
        made = Sequential([*start, *map(_clone, layer.__row_of_layers__)], name=name_of(layer))
    elif type(layer) is Model:
        made = _clone_functional(layer)
    elif any("__source__" in vars(type(part)) for part in layer.__parts__()):
        raise _unread("with layers of its own classes")  # their get_config decides
    else:
        return wrappers.clone(layer)
    made.__trainable__ = layer.trainable
    return made


def _clone_input(symbol: Symbol) -> Any:
    name = name_of(symbol.__call_of__.function)
    return InputLayer(batch_shape=shape_of_input(symbol), name=name).output


def _clone_functional(model: Model) -> Any:
    wiring = model.__wired__()
    if model.__for_losses__:
        raise _unread("with layers that only add_loss uses")
    inputs = {id(one): _clone_input(one) for one in flatten(wiring.inputs)}
    layers = {id(one): _clone(one) for one in wiring.layers if not isinstance(one, InputLayer)}
    results: dict[int, Any] = {}

    def convert(one: Any) -> Any:
        if not isinstance(one, Symbol) or id(one) in inputs:
            return inputs.get(id(one), one)
        result = results[id(one.__call_of__)]
        return result if one.__port__ is None else select_output(result, one.__port__)

    for call in wiring.calls:
        args, keywords = map_nest(convert, (call.args, call.keywords))
        if isinstance(call.function, Layer):
            results[id(call)] = layers[id(call.function)](*args, **keywords)
        else:
            results[id(call)] = note_call(call.function, args, keywords).result
    return Model(*map_nest(convert, (wiring.inputs, wiring.outputs)), name=name_of(model))
