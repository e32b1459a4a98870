"""A class for each row of the table."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

from convcli.errors import ConvError
from convcli.network import layers
from convcli.network.model import LayerError, Parameter, Tensor, own_parameters
from convcli.network.readers.keras.framework.activations import activate, check_activation
from convcli.network.readers.keras.framework.calls import active_trace, misfit, session
from convcli.network.readers.keras.framework.conventions import COMMON_KEYWORDS
from convcli.network.readers.keras.framework.layer import Layer, name_of
from convcli.network.readers.keras.framework.tensors import (
    KerasTensor,
    as_tensor,
    dims_of,
    flatten,
    is_tensor,
    map_nest,
)
from convcli.network.readers.keras.framework.weights import StockWeight, weight_shapes
from convcli.network.readers.keras.table import ANY, ROWS, TENSOR_ARGUMENTS, StockRow
from convcli.network.readers.keras.table.old_spellings import is_old, is_spread, modernise
from convcli.network.readers.keras.table.settings import (
    Settings,
    bind,
    check_settings,
    decides_size,
    parse_signature,
)
from convcli.network.readers.keras.table.vocabularies import words_of
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import UnknownError


class Stock(Layer):
    """Its settings are its attributes, as in Keras, so code may read and change them."""

    __row__: StockRow
    __adapted__: Any = None
    __built_for__: Any = None  # the shapes for which Keras's own build made its weights

    def __init__(self, /, *args: Any, **keywords: Any) -> None:
        row, here = self.__row__, session()
        here.is_keras_1 |= is_old(row, keywords)
        given, keywords = modernise(row, args, keywords, here.is_keras_1)
        own = () if row.signature == ANY else parse_signature(row.signature)[0]
        common = {word: keywords.pop(word) for word in COMMON_KEYWORDS - {*own} if word in keywords}
        if "return_state" in own and common.get("input_dim") is not None:
            common.setdefault("input_shape", (common.get("input_length"), common["input_dim"]))
        super().__init__(**common)
        if row.signature != ANY:
            values = bind(row.name, row.signature, given, keywords)
            # A subclass with its own weights may leave out the filters, as Keras 2 allowed.
            is_open = "__row__" not in vars(type(self)) and values.get("filters", 1) is None
            values |= check_settings(values | ({"filters": 1} if is_open else {}), row.dims)
            if values.get("data_format", "") is None:
                values["data_format"] = here.data_format
            check_activation(values.get("activation"))
            vars(self).update(values)
        if is_spread(row, given):  # a later line may show that the file is for Keras 1
            vars(self)["__keras_1__"] = {"kernel_size": given[1:], "strides": 1}

    def __settings__(self, **more: Any) -> Settings:
        row = self.__row__
        names = () if row.signature == ANY else parse_signature(row.signature)[0]
        if session().is_keras_1:
            more |= vars(self).get("__keras_1__", {})
        values = check_settings({**{name: vars(self)[name] for name in names}, **more}, row.dims)
        return Settings(**values, dims=row.dims, kind=row.kind, adapted=self.__adapted__)

    def __setattr__(self, name: str, value: Any) -> None:
        is_used = self.__facts__.calls and session().trace is None and session().is_source
        if is_used and decides_size(name) and name in vars(self):
            cause = f"Setting {name} on a layer that is built is not read"
            current().spoil(self, current().unknown(cause))
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name in ("kernel", "bias", "embeddings", "weights") and (own := self.__own__()):
            if name == "weights" and not self.__weights__:
                return list(own.values())
            if name in own or name == "bias":
                return own.get(name)
        return super().__getattr__(name)

    def __own__(self) -> dict[str, StockWeight]:
        shape, calls = self.__built_for__, self.__facts__.calls
        if shape is None and calls and calls[0].inputs:
            shape = dims_of(calls[0].inputs[0])
        if not isinstance(shape, tuple) and self.__row__.name != "Embedding":
            return {}
        shapes = weight_shapes(self.__row__.name, self.__settings__(), shape)
        return {
            name: StockWeight(self, sizes, "biases" if name == "bias" else "weights")
            for name, sizes in shapes.items()
        }

    def build(self, input_shape: Any = None) -> None:
        super().build(input_shape)
        self.__built_for__ = input_shape

    def __build__(self, inputs: Any) -> None:
        if type(self).build is Stock.build:
            self.__built_for__ = map_nest(lambda x: dims_of(x) if is_tensor(x) else None, inputs)
        super().__build__(inputs)

    def __inherited__(self) -> list[Parameter]:
        """The weights that Keras makes for a subclass, whatever its own call does with them."""
        if not isinstance(type(self).call, Function) or not isinstance(self.__built_for__, tuple):
            return []
        if own := self.__own__():
            return [one for weight in own.values() for one in weight.__traced__().parameters]
        if self.__row__.call != "inputs" or not self.__design__():
            return []
        shapes = [tuple(self.__built_for__)]
        info = self.__row__.rule(self.__settings__(), shapes).apply(shapes)
        return own_parameters(info, id(self), frozen=not self.trainable)

    def adapt(self, data: Any, *args: Any, **options: Any) -> None:
        """A Normalization is built for this data, and its statistics broadcast over any other."""
        shape = getattr(data, "shape", None)
        if self.__row__.kind == "normalization" and isinstance(shape, tuple):
            self.__adapted__ = None if self.__facts__.calls else tuple(shape)

    def get_config(self) -> Any:
        if self.__row__.signature == ANY or "__row__" not in vars(type(self)):
            return super().get_config()
        return self.__config__()

    def __config__(self) -> Any:
        if (signature := self.__row__.signature) == ANY:
            return current().unknown("This layer's config is not read", "data")
        config = super().__config__()
        config |= {name: vars(self)[name] for name in parse_signature(signature)[0]}
        if config.get("activation", "") is None:
            config["activation"] = "linear"
        if self.__stated__ is not None:
            config["batch_input_shape"] = self.__stated__
        return config

    def call(self, /, *args: Any, **keywords: Any) -> Any:
        row = self.__row__
        if row.call == "inputs":  # what follows is a mask, or `training`
            args, keywords = args[:1] or tuple(keywords.values())[:1], {}
        modes = ("training", "mask")
        given = bind(
            row.name, row.call, args, {k: v for k, v in keywords.items() if k not in modes}
        )
        tensors = self.__inputs__([given.pop(name, None) for name in TENSOR_ARGUMENTS])
        try:
            typed = row.rule(self.__settings__(**given), [tensor.shape for tensor in tensors])
        except (UnknownError, LayerError):
            raise
        except ConvError as fault:
            raise misfit(fault, row.kind, name_of(self)) from None
        is_replaced = type(self).build is not Stock.build and self.__built_for__ is None
        first, *rest = add_row(self, typed, tensors, () if is_replaced else None)
        first = activate(vars(self).get("activation"), first)
        if row.name.endswith("Cell"):
            return first, rest
        return [first, *rest] if rest else first

    def __inputs__(self, arguments: list[Any]) -> list[Tensor]:
        row, leaves = self.__row__, [one for one in flatten(arguments) if one is not None]
        if row.takes_list and not isinstance(arguments[0], list | tuple):
            raise misfit("It takes a list of tensors: [a, b].", row.kind, name_of(self))
        if not leaves or (row.call == "inputs" and not row.takes_list and len(leaves) > 1):
            raise misfit(f"It takes one tensor, not {len(leaves)}.", row.kind, name_of(self))
        return [as_tensor(one).__traced__() for one in leaves]

    def __design__(self) -> Hashable:
        signature = self.__row__.signature
        plain = (one for one in vars(self).values() if isinstance(one, int | tuple))
        has_weights = "~" in signature or self.__row__.kind in ("prelu", "rmsnorm")
        return has_weights and (self.__row__.name, repr([*plain]))


class Lookup(Stock):
    """Its vocabulary is known where it is given, and not where it adapts to data."""

    def set_vocabulary(self, vocabulary: Any, *args: Any, **options: Any) -> None:
        self.vocabulary = vocabulary

    def get_vocabulary(self) -> Any:
        unknown = current().unknown("A layer's vocabulary depends on the data", "data")
        return words_of(self.__settings__()) or unknown

    @property  # so that it hides the setting of this name
    def vocabulary_size(self) -> Any:
        return lambda: len(words) if isinstance(words := self.get_vocabulary(), list) else words


@cache
def stock_class(name: str) -> type[Stock]:
    row = ROWS[name]
    base = Lookup if "vocabulary=" in row.signature else Stock
    return (
        type(name.removeprefix("Addons>"), (base,), {"__row__": row})
        if name == row.name
        else stock_class(row.name)
    )


def add_row(
    layer: Layer,
    typed: layers.Layer,
    inputs: Sequence[Tensor],
    parameters: Sequence[Parameter] | None = None,
) -> list[KerasTensor]:
    """Put a layer into the trace. Its weights are made for its first input."""
    trace, facts, name = active_trace(), layer.__facts__, name_of(layer)
    if parameters is None:
        try:
            info = typed.apply([tensor.shape for tensor in inputs])
        except ConvError as fault:
            raise misfit(fault, typed.kind, name) from None
        parameters = own_parameters(info, id(layer), frozen=not layer.trainable)
        cells = sum(one.cells for one in parameters)
        made = trace.weights.setdefault(id(layer), cells if facts.cells is None else facts.cells)
        if made != cells:
            raise misfit(
                f"It has {made:,} weights from the input that it was built for, "
                f"but {layers.show(inputs[0].shape[1:])} would need {cells:,}.",
                *(typed.kind, name),
            )
        if not session().is_source and not trace.is_real:
            facts.cells = cells
    outputs = trace.builder.add(
        typed, inputs, name, current().place, parameters=facts.variables or parameters
    )
    return list(map(KerasTensor, outputs))
