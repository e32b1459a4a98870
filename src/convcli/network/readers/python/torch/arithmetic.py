"""Operations cell by cell."""

import itertools
import math
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from convcli.network.layers import Activation, Elementwise
from convcli.network.readers.python.language import operators
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown, words
from convcli.network.readers.python.standard.arrays import Array
from convcli.network.readers.python.torch.creation import from_values
from convcli.network.readers.python.torch.registry import function, in_place, operation
from convcli.network.readers.python.torch.tensor import (
    BOOL,
    COMPLEX,
    FLOAT,
    LONG,
    Tensor,
    as_tensor,
    axis,
    from_data,
    make,
    record,
    values_of,
)


def _each(function: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda values: map(function, values)


# What an operation does to a short row of known values, from which sizes may be taken.
_ON_VALUES: dict[str, Callable[..., Any]] = {
    **{name: _each(getattr(math, name)) for name in words("ceil floor trunc")},
    **{name: _each(getattr(math, name)) for name in words("sqrt log log2 exp")},
    **{one.__name__: _each(one) for one in (abs, operator.neg, round)},
    "flip": lambda values, dims: reversed(values),
    "cumsum": lambda values, dim: itertools.accumulate(values),
}
_TESTS = words("isnan isinf isfinite logical_not signbit")
_UNARY = words("""
    abs neg negative sign sgn ceil floor round trunc frac sqrt rsqrt square reciprocal exp exp2
    expm1 log log2 log10 log1p logit sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    arccos arcsin arctan sinc erf erfc erfinv lgamma digamma sigmoid relu selu celu nan_to_num
    bernoulli dropout tril triu flip fliplr flipud roll bitwise_not conj angle deg2rad rad2deg
    normal uniform zero fill random exponential fill_diagonal clamp_min clamp_max renorm
    copy index_fill index_add index_copy index_put scatter scatter_add scatter_reduce masked_scatter
    absolute
""")


def pointwise(kind: str, has_axis: bool = False) -> Callable[..., Tensor]:
    def apply(input: Any, *args: Any, **options: Any) -> Tensor:
        tensor = as_tensor(input)
        if has_axis and (dim := args[0] if args else options.get("dim")) is not None:
            axis(dim, len(tensor.shape))
        if kind in _ON_VALUES and (values := values_of(tensor)) is not None:
            with suppress(ArithmeticError, TypeError, ValueError):
                dtype = FLOAT if kind in ("sqrt", "log", "log2", "exp") else tensor.dtype
                dtype = LONG if kind == "cumsum" and not dtype.is_floating_point else dtype
                return make(tensor.shape, dtype, list(_ON_VALUES[kind](values, *args, **options)))
        is_real = kind in ("abs", "angle") and tensor.dtype is COMPLEX
        dtype = BOOL if kind in _TESTS else FLOAT if is_real else tensor.dtype
        return record(Activation(kind), [tensor], dtype=dtype)[0]

    return apply


for _name in (*_UNARY, *_TESTS):
    operation(_name, is_function=_name != "normal")(pointwise(_name))
for _name in words("softmax log_softmax cumsum cumprod logcumsumexp"):
    operation(_name)(pointwise(_name, has_axis=True))
for _name, _kind in {"neg": "neg", "pos": "clone", "abs": "abs", "invert": "bitwise_not"}.items():
    setattr(Tensor, f"__{_name}__", getattr(Tensor, _kind))


def join(kind: str, *operands: Any, dtype: Any = None) -> Tensor:
    """Broadcast the operands that are tensors."""
    tensors = [
        from_values(one) if isinstance(one, Array) else as_tensor(one)
        for one in operands
        if not isinstance(one, int | float | complex | None)
        and not (isinstance(one, Unknown) and one.kind == "number")
    ]
    if dtype is None and tensors:
        has_float = any(isinstance(one, float) for one in operands) or kind == "divide"
        floats = [one.dtype for one in tensors if one.dtype.is_floating_point]
        if any(isinstance(one, complex) for one in operands) or COMPLEX in (
            x.dtype for x in tensors
        ):
            floats = [COMPLEX]
        whole_kinds = [one.dtype for one in tensors if one.dtype is not BOOL]
        is_logic = len(tensors) == len(operands)
        dtype = (floats or [FLOAT] * has_float or whole_kinds or [BOOL if is_logic else LONG])[0]
    return record(Elementwise(kind), tensors or [as_tensor(operands[0])], dtype=dtype)[0]


def _binary(kind: str, name: str, is_reflected: bool = False) -> Callable[..., Tensor]:
    is_test = name in ("eq", "ne", "lt", "le", "gt", "ge")

    def combine(input: Any, other: Any = None, **options: Any) -> Any:
        other = options.pop("exponent", other)
        if isinstance(other, str | None | tuple | list) and name in ("eq", "ne"):
            return name == "ne"
        pair = (other, input) if is_reflected else (input, other)
        result = join(kind, *pair, dtype=BOOL if is_test else None)
        rows = [values_of(x) if isinstance(x, Tensor) else (x,) for x in pair]
        if options or not name or not all(row and isinstance(row[0], int | float) for row in rows):
            return result
        compute = getattr(operator, name) if is_test else _on_numbers(name)
        cells = itertools.islice(map(compute, *map(itertools.cycle, rows)), result.shape.numel())  # type: ignore[arg-type]
        try:
            return make(result.shape, result.dtype, list(cells))
        except (ArithmeticError, TypeError, ValueError):
            return result

    return combine


def _on_numbers(name: str) -> Callable[[Any, Any], Any]:
    return lambda left, right: operators.apply(name, left, right, current())


# Python's name for the operator, the name in the table, and PyTorch's names.
_OPERATORS = {
    "add": ("add", "add"),
    "sub": ("subtract", "sub subtract"),
    "mul": ("multiply", "mul multiply"),
    "truediv": ("divide", "div divide true_divide"),
    "floordiv": ("floordivide", "floor_divide"),
    "mod": ("remainder", "remainder"),
    "pow": ("power", "pow"),
    "and": ("and", "bitwise_and"),
    "or": ("or", "bitwise_or"),
    "xor": ("xor", "bitwise_xor"),
    **{name: ("compare", name) for name in words("eq ne lt le gt ge")},
}
for _name, (_kind, _names) in _OPERATORS.items():
    operation(*_names.split(), is_function=False)(_binary(_kind, _name))
    function(*_names.split())(_binary(_kind, _name))
    setattr(Tensor, f"__{_name}__", _binary(_kind, _name))
    if _kind != "compare":
        setattr(Tensor, f"__r{_name}__", _binary(_kind, _name, is_reflected=True))
        setattr(Tensor, f"__i{_name}__", in_place(_binary(_kind, _name)))
for _name in words("maximum minimum fmax fmin fmod atan2 hypot xlogy logaddexp copysign"):
    operation(_name)(_binary(_name, ""))
for _name in words("logical_and logical_or logical_xor isclose greater less"):
    operation(_name)(lambda input, other, _kind=_name, **_: join(_kind, input, other, dtype=BOOL))
for _name in words("lerp addcmul addcdiv"):
    operation(_name)(lambda *operands, _kind=_name, **_: join(_kind, *operands))
operation("equal", "allclose")(lambda *args, **options: from_data())


@operation("clamp", "clip")
def _clamp(input: Any, min: Any = None, max: Any = None) -> Tensor:
    if (values := values_of(input)) and all(isinstance(n, int | float | None) for n in (min, max)):
        low, high = -math.inf if min is None else min, math.inf if max is None else max
        dtype = FLOAT if float in (type(min), type(max)) else input.dtype
        return make(input.shape, dtype, [sorted((low, value, high))[1] for value in values])
    return join("clamp", input, *(one for one in (min, max) if isinstance(one, Tensor)))


@operation()
def _masked_fill(input: Any, mask: Any, value: Any) -> Tensor:
    return join("mask", input, mask, dtype=input.dtype)


@operation()
def _where(condition: Any, input: Any = None, other: Any = None) -> Any:
    if input is None:
        return from_data().derive("data")
    kinds = [one.dtype for one in (condition, input, other) if isinstance(one, Tensor)]
    return join("where", condition, input, other, dtype=kinds[1] if kinds[1:] else FLOAT)
