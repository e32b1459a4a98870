"""keras.layers.Layer: what every layer and model has."""

from collections.abc import Hashable, Iterator
from typing import Any

from convcli.errors import ConvError, quoted
from convcli.network.layers import Operation
from convcli.network.model import Model
from convcli.network.readers.keras.framework import calls
from convcli.network.readers.keras.framework.calls import Call, Facts, active_trace, session
from convcli.network.readers.keras.framework.conventions import (
    ASIDES,
    COMMON_KEYWORDS,
    WEIGHTS,
    constants_for,
    next_name,
    read_stated_input,
    snake_case,
    supply_modes,
)
from convcli.network.readers.keras.framework.masks import doubt_mask
from convcli.network.readers.keras.framework.tensors import (
    KerasTensor,
    TensorShape,
    Variable,
    constant,
    flatten,
    is_tensor,
    map_nest,
)
from convcli.network.readers.keras.table.settings import UnreadSettingError, whole
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Run, current
from convcli.network.readers.python.language.values import Unknown, first_unknown, known
from convcli.network.readers.python.parts import ModelPart


class Layer(ModelPart):
    __is_single__ = True
    __facts__: Facts
    __stated__: Any = None  # its input_shape, with the batch
    __trainable__: Any = True
    __weights__: tuple[Variable, ...] = ()
    built: Any = False

    def __new__(cls, /, *args: Any, **keywords: Any) -> Any:
        made = super().__new__(cls)
        vars(made)["__facts__"] = Facts()
        return made

    def __init_subclass__(cls, **options: Any) -> None:
        if isinstance(build := vars(cls).get("build"), Function):
            cls.build = _noting_built(build)  # type: ignore[method-assign]

    def __init__(self, trainable: Any = True, name: Any = None, **options: Any) -> None:
        if unread := [word for word in options if word not in COMMON_KEYWORDS]:
            known(options.get("**"))
            raise UnreadSettingError(f"{type(self).__name__} has no argument {quoted(unread[0])}.")
        self.__facts__.has_own_name = isinstance(name, str) and bool(name)
        self.name = name if self.__facts__.has_own_name else next_name(type(self).__name__)
        self.__trainable__, self.__stated__ = trainable, read_stated_input(options)

    @property
    def trainable(self) -> Any:
        return self.__trainable__

    @trainable.setter
    def trainable(self, value: Any) -> None:
        for layer in self.__parts__():
            layer.__trainable__ = value
            for weight in own_weights(layer):
                weight.trainable = value

    def add_weight(self, *args: Any, **options: Any) -> Variable:
        """Keras 2 takes the name first, and Keras 3 the shape."""
        named = args and (isinstance(args[0], str) or args[0] is None)
        order = ("name", "shape", "dtype", "initializer", "regularizer") if named else (
            "shape", "initializer", "dtype")  # fmt: skip
        options |= dict(zip((*order, "trainable"), args, strict=False))
        shape = () if options.get("shape") is None else options["shape"]
        sizes = [shape] if isinstance(shape, int) else shape
        if any(count is None for count in sizes):
            raise ConvError("Its weights depend on the size of its input. Give SIZE.")
        dims = tuple(whole(count, "The size of a weight", least=0) for count in sizes)
        is_trained = options.get("trainable") is None or bool(options["trainable"])
        weight = Variable(dims, options.get("name"), is_trained).__hold__()
        if self.trainable is False:
            weight.trainable = False
        self.__weights__ = (*self.__weights__, weight)
        return weight

    add_variable = add_weight

    def build(self, input_shape: Any = None) -> None:
        self.__note_example__(constants_for(input_shape))

    def __note_example__(self, inputs: Any) -> None:
        if self.__facts__.example is None and all(map(is_tensor, flatten(inputs))):
            self.__facts__.example = map_nest(lambda x: constant(x.__traced__().shape), inputs)

    def get_config(self) -> Any:
        if not isinstance(type(self).get_config, Function):  # Keras 3 fills in its arguments
            return current().unknown("A layer's config is not read", "data")
        return self.__config__()

    def __config__(self) -> Any:
        return current().made({"name": name_of(self), "trainable": self.trainable, "dtype": None})

    @classmethod
    def from_config(cls, config: Any) -> Any:
        known(config)
        return cls(**config)

    def compute_mask(self, *args: Any, **options: Any) -> None:
        pass

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if calls.has_symbols((args, keywords)):
            self.__facts__.calls.append(call := calls.note_call(self, args, keywords))
            return call.result
        if session().trace is not None:
            return self.__run__(*args, **keywords)
        self.__note_example__(args[0] if args else None)
        result = calls.attempt(lambda: self.__run__(*args, **keywords))
        return result.derive("data") if isinstance(result, Unknown) else result

    def __run__(self, /, *args: Any, **keywords: Any) -> Any:
        inputs = args[0] if args else next(iter(keywords.values()), None)
        if (unknown := first_unknown(flatten(inputs))) is not None:
            return unknown.derive("data")
        trace = active_trace()
        trace.layers[id(self)] = self
        if not self.built:
            self.__build__(inputs)
        if not isinstance(function := getattr(type(self), "call", None), Function):
            return self.__apply__(*args, **keywords)
        supply_modes(function, len(args), keywords)
        with trace.within(self, name_of(self)):
            result = self.call(*args, **keywords)
        if isinstance(result, Unknown) and isinstance(type(self).compute_output_shape, Function):
            return self.__take_its_word__(inputs, self.compute_output_shape, result)
        return doubt_mask(self, args, keywords, result)

    def __take_its_word__(self, inputs: Any, stated: Any, doubt: Unknown) -> Any:
        """Its code cannot be read, but it states the shape that it gives."""
        tensors = [one for one in flatten(inputs) if is_tensor(one)]
        shape = stated(map_nest(lambda one: one.shape, inputs))
        if isinstance(shape, Unknown) or not is_tensor(output := constants_for(shape)):
            return doubt
        builder, traced = active_trace().builder, [one.__traced__() for one in tensors]
        sizes = (traced[0].shape[0], *output.__traced__().shape[1:])
        builder.omissions.append(f"the code of {name_of(self)} is not read, on {doubt.place}")
        kind = type(self).__name__.lower()
        return KerasTensor(builder.add(Operation(kind, (sizes,)), traced, name_of(self))[0])

    def __apply__(self, /, *args: Any, **keywords: Any) -> Any:
        if "call" not in dir(self):
            raise ConvError(f"{type(self).__name__} has no call, so it cannot be run.")
        return self.call(*args, **keywords)

    def __build__(self, inputs: Any) -> None:
        if hasattr(type(self).build, "__wrapped__"):
            older = {id(one) for layer in self.__parts__() for one in (layer, *own_weights(layer))}
            shapes = map_nest(lambda one: one.shape if is_tensor(one) else None, inputs)
            self.build(shapes)
            for layer in self.__parts__() if not self.trainable else ():
                for one in (layer, *own_weights(layer)):
                    if id(one) not in older:
                        one.trainable = False
        self.built = True

    def compute_output_shape(self, input_shape: Any) -> Any:
        result = calls.attempt(lambda: self.__run__(constants_for(input_shape)))
        return map_nest(lambda one: one.shape, result) if is_tensor(result) else result

    def __first_call__(self) -> Call:
        if not self.__facts__.calls:
            raise ConvError(f"The layer {name_of(self)} has no input, since it was never called.")
        return self.__facts__.calls[0]

    def get_output_at(self, index: int) -> Any:
        return self.__facts__.calls[index].result

    def get_input_at(self, index: int) -> Any:
        return self.__facts__.calls[index].args[0]

    input = property(lambda self: self.__first_call__().args[0])
    output = property(lambda self: self.__first_call__().result)

    def __getattr__(self, name: str) -> Any:
        if name in ("input_shape", "output_shape"):
            return map_nest(lambda one: one.shape, getattr(self, name.removesuffix("_shape")))
        if name in ("get_input_shape_at", "get_output_shape_at"):
            find = getattr(self, name.replace("_shape", ""))
            return lambda index: map_nest(lambda one: one.shape, find(index))
        if name in ("name", "_name"):
            return name_of(self)
        if name in ("enable_lora", "quantize"):
            cause = current().unknown(f"{name} changes the weights in a way that is not read")
            return lambda *args, **options: current().spoil(self, cause)
        if ASIDES.fullmatch(name):
            aside = current().unknown(f"A layer's {name} is not read", "data")
            aside.aliases = (self,) * bool(WEIGHTS.fullmatch(name))  # which may yet be frozen
            return aside
        raise AttributeError(f"{type(self).__name__} has no attribute {name[:60]}")

    def __children__(self) -> list["Layer"]:
        return [one for one in members(self) if isinstance(one, Layer)]

    def __parts__(self) -> Iterator["Layer"]:
        seen, waiting = set(), [self]
        while waiting:
            if id(layer := waiting.pop()) not in seen:
                seen.add(id(layer))
                yield layer
                waiting += layer.__children__()[::-1]

    def __signature__(self) -> Hashable:
        """A layer of the user's may make its weights later, so it is taken to have some."""
        parts = tuple(part.__design__() for part in self.__parts__())
        return any(parts) and parts

    def __design__(self) -> Hashable:
        return isinstance(getattr(type(self), "call", None), Function) and type(self).__name__

    def __model__(self, run: Run) -> Model:
        from convcli.network.readers.keras.framework.tracing import describe

        return describe(self, run)


def _noting_built(build: Function) -> Any:
    """As in Keras, a layer that was built by hand is not built again."""

    def wrapper(self: Layer, /, *args: Any, **keywords: Any) -> Any:
        takes_shape = len(build.positional) > 1 or build.node.args.vararg
        if args and session().trace is None:
            self.__note_example__(constants_for(args[0]))
        result = build(self, *args * bool(takes_shape), **keywords)
        self.built = True
        return result

    vars(wrapper)["__wrapped__"] = build
    return wrapper


def name_of(layer: Layer) -> str:
    name = vars(layer).get("_name", vars(layer).get("name"))
    return name if isinstance(name, str) else snake_case(type(layer).__name__)


def members(layer: Layer) -> list[Any]:
    """What its attributes hold, as Keras tracks it."""
    values = [value for name, value in vars(layer).items() if not name.startswith("__")]
    return flatten([one for one in values if not isinstance(one, int | float | str | TensorShape)])


def own_weights(layer: Layer) -> list[Variable]:
    held = (one.__hold__() for one in members(layer) if isinstance(one, Variable))
    return [*layer.__weights__, *held]
