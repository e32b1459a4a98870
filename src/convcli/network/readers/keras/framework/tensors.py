"""Tensors and their shapes. `ops` gives them their operators."""

import ast
from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

from convcli import limits
from convcli.errors import ConvError
from convcli.network.layers import Dims
from convcli.network.model import Parameter, Tensor
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown, UnknownError, known

if TYPE_CHECKING:
    from convcli.network.readers.keras.framework.calls import Call

# Stands for the batch while a model is put together. It is prime, so its multiples follow it.
ANY_BATCH = 100_003
OPEN_SIZE = "A size is left open. Give SIZE, since the model's code reads it"


class TensorShape(Object, tuple[Any, ...]):
    """It notes which sizes are looked at, since a model built from them holds for no others."""

    def __new__(cls, sizes: Sequence[Any], seen: set[int] | None = None) -> "TensorShape":
        return tuple.__new__(cls, sizes)

    def __init__(self, sizes: Sequence[Any], seen: set[int] | None = None) -> None:
        vars(self)["__seen__"] = set() if seen is None else seen

    def __getitem__(self, key: Any) -> Any:
        axes = range(len(self))[key]
        vars(self)["__seen__"].update(axes if isinstance(axes, range) else [axes])
        found = tuple.__getitem__(self, key)
        return type(self)(found) if isinstance(key, slice) else found

    def __iter__(self) -> Iterator[Any]:
        vars(self)["__seen__"].update(range(len(self)))
        return tuple.__iter__(self)

    def __add__(self, other: Any) -> Any:
        return TensorShape((*self, *other))

    def __radd__(self, other: Any) -> Any:
        return TensorShape((*other, *self))

    def __repr__(self) -> str:
        return tuple.__repr__(self)

    def as_list(self) -> list[Any]:
        return list(self)

    def num_elements(self) -> Any:
        return None if any(count is None for count in self) else prod(self)

    concatenate = __add__
    rank = ndims = property(len)


class KerasTensor(Object):
    """A tensor in a trace, or a constant."""

    def __init__(self, traced: Tensor) -> None:
        vars(self)["__tensor__"] = traced

    def __traced__(self) -> Tensor:
        traced: Tensor = vars(self)["__tensor__"]
        return traced

    @property
    def shape(self) -> Any:
        return TensorShape(self.__traced__().shape)

    def get_shape(self) -> Any:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        pass

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in ("_keras_shape", "_shape"):
            return self.shape
        return current().unknown(f"A tensor's {name[:40]} is not read", "data")

    def __bool__(self) -> bool:
        raise UnknownError(current().unknown("The values of a tensor are not known", "number"))

    __index__ = __int__ = __float__ = __bool__

    def __len__(self) -> int:
        return len(range(self.shape[0]))

    def __iter__(self) -> Iterator[Any]:
        raise UnknownError(current().unknown("The rows of a tensor are not read", "data"))


class Variable(KerasTensor):
    """It is a parameter only once something holds it, and not as a global or a local."""

    def __init__(self, shape: Dims, name: Any, trainable: Any) -> None:
        super().__init__(Tensor(shape))
        self.trainable = trainable
        vars(self)["__role__"] = (
            "buffers"
            if trainable is False
            else "biases"
            if isinstance(name, str) and (name == "b" or "bias" in name)
            else "weights"
        )

    def __traced__(self) -> Tensor:
        shape, cells = super().__traced__().shape, 1
        for count in shape:
            cells *= count or 0
        if "__is_held__" not in vars(self):
            return Tensor(shape)
        own = Parameter(id(self), cells, vars(self)["__role__"], not self.trainable)
        return Tensor(shape, parameters=(own,))

    def __hold__(self) -> "Variable":
        vars(self)["__is_held__"] = True
        return self

    def assign(self, *args: Any, **options: Any) -> "Variable":
        return self

    assign_add = assign_sub = assign


class Symbol(KerasTensor):
    """A result of a call that was only noted.

    Its `example` is what the call gave for ANY_BATCH, or why that is not known.
    """

    def __init__(self, call: "Call", port: int | None, example: Any) -> None:
        vars(self).update(__call_of__=call, __port__=port, __example__=example, __seen__=set())

    __call_of__: "Call"
    __port__: int | None  # among the call's results; None for them all
    __example__: Any
    __seen__: set[int]

    def __traced__(self) -> Tensor:
        known(self.__example__)
        return self.__example__.__traced__() if is_tensor(self.__example__) else Tensor(())

    @property
    def shape(self) -> Any:
        doubt = self.__call_of__.doubt
        sizes = [doubt if n is None else n for n in self.__traced__().shape]
        return TensorShape([None if _follows_batch(n) else n for n in sizes], self.__seen__)

    @property
    def _keras_history(self) -> tuple[Any, ...]:
        return self.__call_of__.function, 0, self.__port__

    def __iter__(self) -> Iterator[Any]:
        known(self.__example__)
        return super().__iter__()


def select_output(result: Any, port: int) -> Any:
    """One result of a noted call, even of one that failed and so did not say how many it has."""
    if isinstance(result, Symbol) and result.__port__ is None:
        return Symbol(result.__call_of__, port, result.__example__)
    return flatten(result)[port]


def _follows_batch(count: Any) -> bool:
    return isinstance(count, int) and count > 0 and count % ANY_BATCH == 0


def is_tensor(value: Any) -> bool:
    return isinstance(value, KerasTensor)


def constant(shape: Dims) -> KerasTensor:
    return KerasTensor(Tensor(shape))


def as_tensor(value: Any) -> KerasTensor:
    """Numbers, nested lists and NumPy arrays are constants."""
    if isinstance(value, KerasTensor):
        return value
    if isinstance(value, int | float) or (isinstance(value, Unknown) and value.kind == "number"):
        return constant(())
    if isinstance(value, Unknown):
        is_setting = isinstance(value.term, ast.Attribute | ast.Subscript) and value.path
        raise UnknownError(value.as_wanted() if is_setting else value)
    if isinstance(value, list | tuple):
        return constant((len(value), *(dims_of(value[0]) if value else ())))
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return constant(tuple(shape))
    raise ConvError(f"A tensor is needed here, not a {type(value).__name__}.")


def dims_of(value: Any) -> Dims:
    return as_tensor(value).__traced__().shape


def flatten(nest: Any, depth: int = 0) -> list[Any]:
    """The leaves of lists, tuples and dicts, in Keras's order."""
    limits.check(depth, limits.NESTING, "A list", "levels")
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest, key=str)]
    elif isinstance(nest, slice):
        nest = [nest.start, nest.stop, nest.step]
    if not isinstance(nest, list | tuple):
        return [nest]
    current().spend(len(nest) // 4)
    return [leaf for item in nest for leaf in flatten(item, depth + 1)]


def map_nest(change: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, dict):
        return {key: map_nest(change, nest[key]) for key in sorted(nest, key=str)}
    if isinstance(nest, slice):
        return slice(*map_nest(change, (nest.start, nest.stop, nest.step)))
    if isinstance(nest, list | tuple):
        return (list if isinstance(nest, list) else tuple)(map_nest(change, one) for one in nest)
    return change(nest)
