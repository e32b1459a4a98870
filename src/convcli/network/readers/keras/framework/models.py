"""Input and Model."""

from collections import Counter
from typing import Any

from convcli import limits
from convcli.errors import ConvError, quoted, suggestion
from convcli.network.layers import Dims, show
from convcli.network.readers.keras.framework.blueprint import Blueprint
from convcli.network.readers.keras.framework.calls import Call, active_trace, misfit, session
from convcli.network.readers.keras.framework.layer import Layer, name_of
from convcli.network.readers.keras.framework.tensors import (
    ANY_BATCH,
    Symbol,
    constant,
    dims_of,
    flatten,
)
from convcli.network.readers.keras.framework.wiring import Wiring, calls_before
from convcli.network.readers.keras.table.settings import whole
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown, first_unknown, known


class InputLayer(Layer):
    """A size that cannot be known is left open, for SIZE to settle."""

    def __init__(
        self, shape: Any = None, batch_size: Any = None, *args: Any, name: Any = None,
        **options: Any,
    ) -> None:  # fmt: skip
        shape = options.get("input_shape") if shape is None else shape
        wholes = {word: options.get(word) for word in ("batch_shape", "batch_input_shape")}
        shape = (shape,) if isinstance(shape, int) else shape
        super().__init__(name=name, input_shape=shape, batch_size=batch_size, **wholes)
        if self.__stated__ is None:
            raise ConvError("An Input needs its shape.")
        call, stated = Call(self, (), {}), self.__stated__
        example: Any = stated
        if not isinstance(stated, Unknown):
            limits.check(len(stated), limits.NESTING, "An Input", "axes")
            call.doubt = first_unknown([stated[1:]])
            batch, *sizes = self.__stated__ = tuple(map(_size, stated or [None]))
            example = constant((batch or ANY_BATCH, *sizes))
        call.result = Symbol(call, 0, example)
        self.__facts__.calls.append(call)
        session().last_input = self

    input = property(lambda self: self.output)

    @property
    def input_shape(self) -> Any:
        """Only Keras 2 has it, and gives a list of shapes."""
        return [self.output.shape]

    output_shape = input_shape

    def call(self, inputs: Any) -> Any:
        return inputs


def _size(count: Any) -> int | None:
    return None if count is None or isinstance(count, Unknown) else whole(count, "An Input's size")


def make_input(*args: Any, tensor: Any = None, **options: Any) -> Any:
    if isinstance(tensor, Symbol):
        return tensor
    if tensor is not None and not args and options.get("shape") is None:
        options["batch_shape"] = tensor if isinstance(tensor, Unknown) else dims_of(tensor)
    return InputLayer(*args, **options).output


class Model(Layer):
    """Functional if it is given inputs and outputs. Otherwise a subclass says what it does."""

    __is_single__ = False
    __wiring__: Any = None
    __for_losses__: tuple[Layer, ...] = ()  # the layers that only add_loss leads to

    def __init__(self, /, *args: Any, **options: Any) -> None:
        ends = dict(zip(("inputs", "outputs", "name"), args, strict=False))
        for word in ("input", "output"):
            ends |= {f"{word}s": options.pop(key) for key in (word, f"{word}s") if key in options}
        if "name" in ends:
            options["name"] = ends["name"]
        super().__init__(**options)
        if "outputs" in ends:
            self.__wiring__ = Wiring(ends.get("inputs"), ends["outputs"])
            check_names(self.__wiring__.layers)
            if "trainable" in options:
                self.trainable = options["trainable"]

    def __wired__(self) -> Wiring:
        known(self.__wiring__)
        if self.__wiring__ is None:
            raise ConvError(f"The model {name_of(self)} has no Input, so it has no output yet.")
        wiring: Wiring = self.__wiring__
        return wiring

    def __getattr__(self, name: str) -> Any:
        """A subclass is free to use these names for its own ends."""
        if name == "layers":
            return self.__listed__()
        if name in ("inputs", "outputs"):
            return flatten(getattr(self.__wired__(), name))
        return super().__getattr__(name)

    def __listed__(self) -> Any:
        found = self.__children__()
        if session().is_keras_2 and isinstance(wiring := self.__wiring__, Wiring):
            if any(getattr(call.function, "__name__", "") == "shape" for call in wiring.calls):
                doubt = current().unknown("The layers that tf.shape adds to a model are not read")
                doubt.aliases = tuple(found)
                return doubt
            found = [*wiring.operations, *found]
        return current().made(list({id(one): one for one in found}.values()))

    input = property(lambda self: unwrap(self.__wired__().inputs))
    output = property(lambda self: unwrap(self.__wired__().outputs))

    def __children__(self) -> list[Layer]:
        own = self.__wiring__.layers if isinstance(self.__wiring__, Wiring) else []
        return [*own, *self.__for_losses__, *super().__children__()]

    def add_loss(self, *args: Any, **options: Any) -> None:
        """Keras 2 adds the layers that a loss or a metric needs to the model."""
        own = set(map(id, self.__parts__()))
        needed = (call.function for call in calls_before((args, options)) if call.inputs)
        fresh = {id(one): one for one in needed if isinstance(one, Layer) and id(one) not in own}
        if fresh:
            self.__for_losses__ += tuple(fresh.values())

    add_metric = add_loss

    def get_config(self) -> Any:
        is_subclass = "__source__" in vars(type(self))
        return super().get_config() if is_subclass else Blueprint(self)

    def to_json(self, **options: Any) -> Any:
        return Blueprint(self)

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        from convcli.network.readers.keras.cloning import model_from_config

        return (
            super().from_config(config) if "__source__" in vars(cls) else model_from_config(config)
        )

    def get_layer(self, name: Any = None, index: Any = None) -> Any:
        if name is None:
            return self.layers[index]
        named = {name_of(layer): layer for layer in self.__children__()}
        if name not in named:
            raise ConvError(f"The model has no layer {quoted(name)}.{suggestion(str(name), named)}")
        return named[name]

    def fit(self, x: Any = None, *args: Any, **options: Any) -> Unknown:
        self.__note_example__(x)
        session().is_keras_1 |= "nb_epoch" in options
        return current().unknown("What training gives is not known", "data")

    def fit_generator(self, *args: Any, **options: Any) -> Unknown:
        return self.fit(**options)

    def compile(self, *args: Any, **options: Any) -> None:
        pass

    summary = compile

    def __apply__(self, /, *args: Any, **keywords: Any) -> Any:
        with active_trace().within(self, name_of(self)):
            return super().__apply__(*args, **keywords)

    def call(self, inputs: Any, *modes: Any, **options: Any) -> Any:
        if self.__wiring__ is None:
            raise ConvError(
                f"{type(self).__name__} has no call, so it has parameters but no output. "
                "Choose one of its parts with --model."
            )
        wiring = self.__wired__()
        given = wiring.match(inputs)
        for symbol, tensor in zip(flatten(wiring.inputs), given, strict=True):
            self.__check_input__(symbol, tensor)
        return unwrap(wiring.replay(given))

    def __check_input__(self, symbol: Symbol, tensor: Any) -> None:
        if isinstance(symbol.__example__, Unknown) or active_trace().is_resized:
            return
        stated, shape = dims_of(symbol)[1:], dims_of(tensor)[1:]
        if not agree(stated, shape) and stated != (*shape, 1) and (*stated, 1) != shape:
            fault = f"It was built for an input of {show(stated)}, but gets {show(shape)}."
            raise misfit(fault, "model", "input")


def agree(first: Dims, second: Dims) -> bool:
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(None in (a, b) or a == b for a, b in pairs)


def unwrap(nest: Any) -> Any:
    return nest[0] if isinstance(nest, list | tuple) and len(nest) == 1 else nest


def check_names(layers: list[Layer]) -> None:
    names = Counter(name_of(layer) for layer in layers if layer.__facts__.has_own_name)
    for name, uses in names.items():
        if uses > 1:
            raise ConvError(f"{uses} layers are named {quoted(name)}. Give each its own name.")
