"""A tensor as its shape, and the one way in which an operation reaches the graph."""

import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NoReturn

from convcli import limits
from convcli.errors import ConvError
from convcli.network.layers import Layer, Operation
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown, UnknownError, known, words
from convcli.network.readers.python.torch.on_demand import load

if TYPE_CHECKING:
    from convcli.network.readers.python.torch.trace import ForwardPass

MOST_VALUES = 4096  # that are kept of a constant
_MOST_AXES = 64
# The methods that can change a shape in place.
RESHAPING = words("""
    squeeze_ unsqueeze_ transpose_ swapaxes_ swapdims_ t_ as_strided_ resize_ resize_as_ set_ addmm_
    addmv_ addbmm_ sparse_resize_ sparse_resize_and_clear_ resize_as_sparse_
""")
FUNCTIONS: dict[str, Any] = {}  # the members of `torch`


class DType(Object):
    def __init__(self, name: str) -> None:
        self.name, self.is_floating_point = name, "float" in name

    def __new__(cls, name: str) -> "DType":
        return object.__new__(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self).setdefault(name, value)  # shared by all readings


FLOAT, LONG, BOOL, COMPLEX = map(DType, ("float32", "int64", "bool", "complex64"))


class Size(Object, tuple[int, ...]):
    def __new__(cls, counts: Iterable[int] = ()) -> "Size":
        return tuple.__new__(cls, counts)

    def __getitem__(self, key: Any) -> Any:
        found = tuple.__getitem__(self, key)
        return Size(found) if isinstance(key, slice) else found

    def __add__(self, other: Any) -> Any:
        known(other if isinstance(other, Unknown) else None)
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def numel(self) -> int:
        return prod(self)

    __repr__ = tuple.__repr__


class Tensor(Object):
    """The values of a short constant row are kept too, since sizes are sometimes made of them."""

    requires_grad: Any = False
    grad = grad_fn = None
    is_cuda = is_sparse = is_nested = is_meta = False
    _node: Any = None  # the trace that it came from, and its place in that trace's graph
    _values: Any = None
    _weights: tuple["Tensor", ...] = ()  # the stored tensors that it was computed from
    shape: Size
    dtype: DType

    def __new__(cls, /, *args: Any, **keywords: Any) -> Any:
        return FUNCTIONS["FloatTensor"](*args, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        load()
        if hasattr(Tensor, name):
            return object.__getattribute__(self, name)
        cause = current().unknown(f"The tensor method {name} is not read", "data")
        if name in RESHAPING:
            forget(self, cause)
        elif name.endswith("_") and self._values is not None:
            self._values = None
        return cause

    def __agrees__(self, other: Any) -> bool:
        is_plain = self._values is None and other._values is None and type(self) is Tensor
        return is_plain and self.shape == other.shape and self.dtype is other.dtype

    def __hash__(self) -> int:
        return id(self)


class Parameter(Tensor):
    __kind__ = "layer"  # if one cannot be made, its model cannot be counted
    __is_single__ = True

    def __setattr__(self, name: str, value: Any) -> None:
        # A GAN's training freezes each side in turn, which is no part of the model.
        if name != "requires_grad" or not current().is_in_training(self):
            super().__setattr__(name, value)

    def __new__(cls, data: Any = None, requires_grad: Any = True) -> Any:
        data = make((0,)) if data is None else as_tensor(data)
        made = make(data.shape, data.dtype, kind=cls)
        vars(made)["requires_grad"] = requires_grad
        return made


class Buffer(Tensor):
    """A module that is given one as an attribute keeps it among its buffers."""

    def __new__(cls, data: Any = None, *, persistent: Any = True) -> Any:
        data = make((0,)) if data is None else as_tensor(data)
        return make(data.shape, data.dtype, values_of(data), kind=cls)


def make(
    shape: Iterable[Any], dtype: Any = FLOAT, values: Any = None, kind: type[Tensor] = Tensor
) -> Tensor:
    made = current().made(object.__new__(kind))
    size = Size(shape)
    if len(size) > _MOST_AXES:
        raise ConvError(f"A tensor has more than {_MOST_AXES} axes.")
    vars(made).update(shape=size, dtype=dtype if isinstance(dtype, DType) else FLOAT)
    if values is not None and len(size) <= 1 and len(values) <= MOST_VALUES:
        current().spend(len(values) // 4)
        vars(made)["_values"] = tuple(map(_CASTS.get(made.dtype.name, _cast_other(made)), values))
    result: Tensor = made
    return result


def _cast_other(tensor: Tensor) -> Callable[[Any], Any]:
    return float if tensor.dtype.is_floating_point else int


def _to_float32(value: float) -> float:
    return float(value if abs(value) > 3e38 else struct.unpack("f", struct.pack("f", value))[0])


_CASTS: dict[str, Callable[[Any], Any]] = {"float32": _to_float32, "bool": bool}


def weight(*shape: Any) -> Tensor:
    return Parameter(make(sizes(shape)))  # type: ignore[no-any-return]


def values_of(tensor: Tensor) -> tuple[Any, ...] | None:
    return tensor._values if isinstance(tensor._values, tuple) else None


def forget(tensor: Tensor, cause: Unknown) -> None:
    """It was changed in place, in a way that is not known."""
    current().spoil(tensor, cause)
    vars(tensor).update(shape=cause, _values=None)


def from_data() -> Unknown:
    return current().unknown("The values in a tensor are not known", "number")


def as_tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        known(value.shape if isinstance(value.shape, Unknown) else None)
        return value
    if isinstance(value, Unknown):
        raise UnknownError(value)
    raise ConvError(f"It needs a tensor, but is given {type(value).__name__}.")


def whole(value: Any, what: str = "A size", least: int | None = None) -> int:
    if isinstance(value, float | str | tuple | list | None):
        shown = value if isinstance(value, float | None) else f"a {type(value).__name__}"
        fix = " Divide with //, or wrap it in int()." * isinstance(value, float)
        raise ConvError(f"{what} must be a whole number, not {shown}.{fix}")
    number = operator.index(value)
    if least is not None and number < least:
        raise ConvError(f"{what} must be at least {least}, not {number}.")
    if abs(number) > limits.SETTING:
        raise ConvError(f"{what} is too large: the limit is {limits.SETTING:,}.")
    return number


def sizes(given: Sequence[Any], least: int | None = 0) -> tuple[int, ...]:
    """f(2, 3) and f((2, 3)) mean the same."""
    if len(given) == 1 and isinstance(given[0], tuple | list):
        given = given[0]
    return tuple(whole(count, least=least) for count in given)


def per_axis(value: Any, dims: int, what: str, least: int = 1) -> tuple[int, ...]:
    counts = tuple(value) if isinstance(value, tuple | list) else (value,)
    if len(counts) not in (1, dims):
        raise ConvError(f"{what} has {len(counts)} numbers, but the layer is {dims}-D.")
    return tuple(whole(count, what, least) for count in counts) * (dims // len(counts))


def axis(value: Any, rank: int) -> int:
    number, rank = whole(value, "An axis"), max(rank, 1)
    if not -rank <= number < rank:
        raise ConvError(f"Its axis is {number}, but the input has axes 0 to {rank - 1}.")
    return number % rank


def active_trace() -> "ForwardPass | None":
    trace: ForwardPass | None = current().state.get("trace")
    return trace


def record(
    layer: Layer, inputs: Sequence[Any], weights: Sequence[Any] = (), dtype: Any = None
) -> list[Tensor]:
    """Apply a layer. While a model is traced, it becomes a row of the table."""
    inputs = [as_tensor(one) for one in inputs]
    stored = [as_tensor(one) for one in weights if one is not None]
    dtype = dtype or (inputs[0].dtype if inputs else FLOAT)
    current().spend(10)
    if (trace := active_trace()) is not None:
        return trace.add(layer, inputs, stored, dtype)
    return [make(shape, dtype) for shape in layer.apply([one.shape for one in inputs]).outputs]


def reshaped(kind: str, shape: Iterable[int], *inputs: Any, dtype: Any = None) -> Tensor:
    """The result of an operation that has no record of its own."""
    return record(Operation(kind, (tuple(shape),), keeps_cells=False), inputs, dtype=dtype)[0]


def reject(kind: str, fault: str | ConvError) -> NoReturn:
    """A mismatch that PyTorch would raise."""
    fault = ConvError(fault) if isinstance(fault, str) else fault
    trace = active_trace()
    raise fault if trace is None else trace.misfit(fault, kind)
