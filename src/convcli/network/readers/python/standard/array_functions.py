"""NumPy's functions, as far as sizes are worked out with them."""

import math
from collections.abc import Callable
from typing import Any

from convcli.network.readers.python.language.run import Object
from convcli.network.readers.python.language.values import known, words
from convcli.network.readers.python.standard import CONSTANTS, tools
from convcli.network.readers.python.standard.arrays import (
    SUMMARIES,
    Array,
    as_array,
    hand_on,
    linspace,
    make_row,
)
from convcli.network.readers.python.standard.builtins import BUILT_INS, invoke, paid


def _each(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        if not isinstance(value := as_array(value), Array):
            return function(value)
        return Array(value.shape) if value.values is None else make_row(map(function, value.values))

    apply.__module__ = "math"
    return apply


def _vectorize(function: Any) -> Callable[[Any], Any]:
    def apply(items: Any, /) -> Any:
        if not isinstance(array := as_array(items), Array):
            return invoke(function, array)
        if not array.values:
            return Array(array.shape)
        results = [invoke(function, value) for value in array.values]
        known(results)
        return make_row(map(type(results[0]), results))  # the first result sets the type

    return apply


def _arange(*bounds: Any, dtype: Any = None) -> Array:
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = max(0, math.ceil((stop - start) / step))
    return (
        make_row(start + index * step for index in range(count))
        if count <= 256
        else Array((count,))
    )


def _filled(shape: Any, *args: Any, dtype: Any = None, **options: Any) -> Array:
    sizes = tuple(paid(shape)) if isinstance(shape, tuple | list) else (shape,)
    is_mask = any(kind is bool for kind in (*args, dtype))
    return Array(tuple(len(range(size)) for size in sizes), is_mask=is_mask)


def _drawn(first: Any = 0, second: Any = 1, size: Any = None, **options: Any) -> Any:
    return tools.random_number() if size is None else _filled(size)


def _or_by_library(name: str, function: Any) -> Callable[..., Any]:
    """A framework's own arrays, such as its data sets, answer for themselves."""

    def dispatch(first: Any, *args: Any, **keywords: Any) -> Any:
        array = first[0] if isinstance(first, tuple | list) and first else first
        if isinstance(array, Object) and hasattr(type(array), "__array_function__"):
            return array.__array_function__(name, first, *args, **keywords)  # type: ignore[attr-defined]
        if function is None:
            return hand_on(name, first, *args, **keywords)
        return function(first, *args, **keywords)

    dispatch.__module__ = getattr(function, "__module__", "")
    return dispatch


PACKAGES: dict[str, dict[str, Any]] = {
    "numpy": {
        **CONSTANTS,
        **SUMMARIES,
        **{
            name: _each(getattr(math, name))
            for name in words("sqrt log log2 log10 exp sin cos tanh")
        },
        **dict.fromkeys(words("int int_ intc intp int16 int32 int64 uint16 uint32 uint64"), int),
        **dict.fromkeys(("bool", "bool_"), bool),
        **dict.fromkeys(("float", "float32", "float64", "double"), float),
        **dict.fromkeys(("round", "rint", "around"), _each(lambda x: type(x)(round(x)))),
        **dict.fromkeys(("zeros", "ones", "empty", "full"), _filled),
        **dict.fromkeys(("array", "asarray"), as_array),
        **dict.fromkeys(words("hanning hamming blackman bartlett"), _filled),
        "ascontiguousarray": as_array,
        "integer": int,
        "floating": float,
        "vectorize": _vectorize,
        "ndarray": Array,
        "newaxis": None,
        "ceil": _each(lambda value: float(math.ceil(value))),
        "floor": _each(lambda value: float(math.floor(value))),
        "abs": _each(abs),
        "eye": lambda n, m=None, k=0, dtype=None: _filled((n, n if m is None else m), dtype),
        "outer": lambda a, b: Array((as_array(a).size, as_array(b).size)),
        "power": lambda base, power: BUILT_INS["pow"](base, power),
        "minimum": lambda a, b: min(a + 0, b + 0),
        "maximum": lambda a, b: max(a + 0, b + 0),
        "clip": lambda value, low, high: min(max(value + 0, low), high),
        "linspace": lambda *args, **keywords: make_row(linspace(*args, **keywords)),
        "arange": _arange,
        "isscalar": lambda value: BUILT_INS["isinstance"](value, (int, float, str)),
    },
    "numpy.random": {
        **dict.fromkeys(("normal", "uniform", "randint"), _drawn),
        "rand": lambda *shape: _filled(shape) if shape else tools.random_number(),
        "randn": lambda *shape: _filled(shape) if shape else tools.random_number(),
    },
}
for _name in words("""
    reshape expand_dims squeeze transpose concatenate stack repeat pad unique max amax array asarray
    shape meshgrid tile dot matmul where zeros_like ones_like swapaxes tril triu sin cos tanh power
    exp sqrt log abs
"""):
    PACKAGES["numpy"][_name] = _or_by_library(_name, PACKAGES["numpy"].get(_name))
