"""keras.Sequential: a row of layers, which is wired up as soon as its input is stated."""

from collections.abc import Hashable
from typing import Any

from convcli import limits
from convcli.errors import ConvError
from convcli.network.readers.keras.framework.calls import session
from convcli.network.readers.keras.framework.layer import Layer
from convcli.network.readers.keras.framework.models import InputLayer, Model, check_names, unwrap
from convcli.network.readers.keras.framework.tensors import (
    Symbol,
    is_tensor,
)
from convcli.network.readers.keras.framework.wiring import Wiring
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown, first_unknown, known


class Sequential(Model):
    __row_of_layers__: Any = ()
    __salvaged__: tuple[Any, ...] = ()  # what went into it, if that row is not known
    __symbols__: Any = ()  # its input, then what each layer gives, once the input is stated

    def __init__(self, layers: Any = None, *args: Any, **options: Any) -> None:
        names = [one for one in args if isinstance(one, str)]  # Keras 3 has `trainable` before it
        super().__init__(**dict(zip(["name"], names, strict=False)), **options)
        for layer in [layers] if isinstance(layers, Layer) else layers or ():
            self.add(layer)

    def add(self, layer: Any, rebuild: Any = True) -> None:
        row = self.__row_of_layers__
        if isinstance(row, Unknown) or isinstance(layer, Unknown):
            self.__salvaged__ += (layer,) if isinstance(row, Unknown) else row
            self.__row_of_layers__ = self.__symbols__ = first_unknown([row, layer])
            return
        if isinstance(layer, Symbol) and isinstance(layer.__call_of__.function, InputLayer):
            layer = layer.__call_of__.function
        if not isinstance(layer, Layer) or layer is self:
            self.__row_of_layers__ = self.__symbols__ = current().failure(_not_a_layer(layer))
        elif isinstance(layer, InputLayer):
            self.__start__(layer.output)
        else:
            limits.check(len(row) + 1, limits.LAYERS, "The network", "layers")
            if not row and not self.__symbols__ and (stated := stated_input(layer)) is not None:
                self.__start__(InputLayer(batch_shape=stated).output)
            self.__row_of_layers__ = (*row, layer)
            if self.__symbols__:
                self.__symbols__ = (*self.__symbols__, layer(self.__symbols__[-1]))

    def __start__(self, symbol: Symbol) -> None:
        if not self.__symbols__:
            symbols = [symbol]
            for layer in self.__row_of_layers__:
                symbols.append(layer(symbols[-1]))
            self.__symbols__ = tuple(symbols)

    def pop(self, rebuild: Any = True) -> Any:
        *rest, last = self.__row_of_layers__
        self.__row_of_layers__, self.__symbols__ = tuple(rest), self.__symbols__[:-1]
        return last

    def build(self, input_shape: Any = None) -> None:
        if input_shape is not None and session().trace is None:
            self.__start__(InputLayer(batch_shape=input_shape).output)
        super().build(input_shape)

    def __wired__(self) -> Wiring:
        symbols = self.__symbols__
        return Wiring(symbols[0], symbols[-1]) if symbols else super().__wired__()

    def __getattr__(self, name: str) -> Any:
        if name == "layers":
            known(self.__row_of_layers__)
        if name == "output_shape" and self.__symbols__:
            return self.__symbols__[-1].shape
        return super().__getattr__(name)

    def __children__(self) -> list[Layer]:
        is_lost = isinstance(self.__row_of_layers__, Unknown)
        row = self.__salvaged__ if is_lost else self.__row_of_layers__
        return [*(one for one in row if isinstance(one, Layer)), *super().__children__()]

    def __design__(self) -> Hashable:
        return isinstance(self.__row_of_layers__, Unknown) or super().__design__()

    def call(self, inputs: Any, *modes: Any, **options: Any) -> Any:
        known(self.__row_of_layers__)
        check_names(list(self.__row_of_layers__))
        if self.__symbols__ and not isinstance(self.__symbols__, Unknown):
            known(self.__symbols__)
            self.__check_input__(self.__symbols__[0], unwrap(inputs))
            return self.__wired__().replay([unwrap(inputs)])
        run = current()
        for layer in self.__row_of_layers__:
            run.source, run.line = layer.__facts__.place
            inputs = layer(inputs)
        return inputs


def _not_a_layer(value: Any) -> ConvError:
    if isinstance(value, type):
        return ConvError(f"{value.__name__} is a class. Make a layer of it: {value.__name__}().")
    if isinstance(value, Layer):
        return ConvError("A model cannot hold itself, which would make endless levels.")
    what = "tensor" if is_tensor(value) else type(value).__name__
    return ConvError(f"A Sequential takes layers, not a {what}.")


def stated_input(layer: Layer) -> Any:
    """The shape of the one input that a layer or a model says it takes, with the batch."""
    if isinstance(layer, Sequential):
        symbols = layer.__symbols__[:1] if isinstance(layer.__symbols__, tuple) else ()
    elif isinstance(layer, Model) and isinstance(layer.__wiring__, Wiring):
        symbols = layer.inputs
    else:
        return layer.__stated__
    return shape_of_input(symbols[0]) if len(symbols) == 1 else None


def shape_of_input(symbol: Symbol) -> Any:
    if isinstance(symbol.__example__, Unknown):
        return symbol.__example__
    return tuple(tuple.__iter__(symbol.shape))  # which does not count as looking at its sizes
