"""Functions that compute. Given plain numbers they give numbers, since sizes are worked out so."""

import math
from collections.abc import Callable
from string import ascii_letters
from typing import Any

from convcli import limits
from convcli.network import layers
from convcli.network.layers import Operation
from convcli.network.layers.base import axis_index
from convcli.network.readers.keras.framework.calls import emit
from convcli.network.readers.keras.framework.tensors import (
    TensorShape,
    constant,
    dims_of,
    flatten,
    is_tensor,
)
from convcli.network.readers.keras.ops import constants, shapes
from convcli.network.readers.keras.ops.operation import operation
from convcli.network.readers.keras.ops.sizes import Sizes
from convcli.network.readers.keras.table import rules
from convcli.network.readers.keras.table.settings import Settings, whole, wholes
from convcli.network.readers.python.language import operators
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown

Function = Callable[..., Any]
_OF_A_NUMBER: dict[str, Function] = {
    **{name: getattr(math, name) for name in ("sqrt", "floor", "ceil")},
    "round": round,
    "abs": abs,
}
_OF_NUMBERS: dict[str, Function] = {"max": max, "min": min, "prod": math.prod, "sum": sum}
OPERATORS = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "power": "pow",
    "floor_divide": "floordiv", "mod": "mod",
}  # fmt: skip


def _are_numbers(*values: Any) -> bool:
    return all(isinstance(one, int | float | Unknown) for one in values)


def pointwise(kind: str) -> Function:
    @operation
    def apply(x: Any, *args: Any, **options: Any) -> Any:
        if kind in _OF_A_NUMBER and _are_numbers(x):
            return _OF_A_NUMBER[kind](x)
        if kind in _OF_A_NUMBER and isinstance(x, Sizes):
            return Sizes(list(map(apply, x)))
        return emit(layers.Activation(kind), x)

    vars(apply)["keeps_shape"] = True
    return apply


def elementwise(kind: str) -> Function:
    @operation
    def apply(x: Any, y: Any, *args: Any) -> Any:
        if _are_numbers(x, y) and kind in OPERATORS:
            return operators.apply(OPERATORS[kind], x, y, current())
        if _are_numbers(x, y) and kind in ("maximum", "minimum"):
            return _OF_NUMBERS[kind[:3]](x, y)
        if kind in OPERATORS and Sizes in (type(x), type(y)):
            return operators.apply(OPERATORS[kind], x, y, current())
        return emit(layers.Elementwise(kind, channel_axis=-1), x, y)

    return apply


def reduction(kind: str) -> Function:
    @operation
    def apply(x: Any, axis: Any = None, keepdims: Any = False, **options: Any) -> Any:
        if kind in _OF_NUMBERS and isinstance(x, list | tuple) and _are_numbers(*x):
            return _OF_NUMBERS[kind](x)
        x = shapes.stack(x) if isinstance(x, list | tuple) and any(map(is_tensor, x)) else x
        axes = None if axis is None else wholes(axis, "axis")
        return emit(layers.Reduce(kind, axes, bool(keepdims)), x)

    return apply


@operation
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    return reduction("norm")(x, axis, keepdims)


@operation
def moments(x: Any, axes: Any, *args: Any, keepdims: Any = False, **options: Any) -> Any:
    """TensorFlow has `shift` before keepdims."""
    keepdims = next((one for one in args if isinstance(one, bool)), keepdims)
    return reduction("mean")(x, axes, keepdims), reduction("var")(x, axes, keepdims)


@operation
def cast(x: Any, dtype: Any = None, **options: Any) -> Any:
    """Also whatever makes a tensor of its argument, or hands it on."""
    if isinstance(x, int | float) and isinstance(dtype, str):
        return int(x) if "int" in dtype else float(x)
    if isinstance(x, TensorShape):
        return Sizes([cast(count, dtype) for count in x])
    if _are_numbers(x) or is_tensor(x):
        return x
    if isinstance(x, list | tuple) and any(map(is_tensor, x)):
        return shapes.stack(x)
    made = constant(dims_of(x))
    if isinstance(x, list | tuple) and len(x) <= limits.NESTING:
        vars(made)["__values__"] = x  # it may be a shape, or the amounts of a padding
    return made


def make_constant(value: Any, dtype: Any = None, shape: Any = None, name: Any = None) -> Any:
    return cast(value, dtype) if shape is None else constants.filled(shape)


@operation
def join_all(x: Any, *others: Any, **options: Any) -> Any:
    """where, add_n and the like."""
    tensors = flatten(x) if not others and not options else [x, *others, *options.values()]
    return emit(layers.Elementwise("combine", -1), *(one for one in tensors if one is not None))


@operation
def batch_normalization(x: Any, *args: Any, **options: Any) -> Any:
    """TensorFlow's broadcasts its statistics. The others' are vectors along an axis."""
    others = [one for one in (*args, *options.values()) if is_tensor(one)]
    spread = [one for one in others if len(dims_of(one)) > 1]
    return emit(layers.Elementwise("batch_normalization", -1), x, *spread)


@operation
def where(condition: Any, x: Any = None, y: Any = None, x1: Any = None) -> Any:
    if y is None:
        return current().unknown("The size of where's result depends on the data", "data")
    return join_all(condition, x1 if x is None else x, y)


@operation
def like(x: Any, *args: Any, **options: Any) -> Any:
    return constant(dims_of(x))


@operation
def matmul(
    x: Any,
    y: Any,
    transpose_a: Any = False,
    transpose_b: Any = False,
    adjoint_a: Any = False,
    adjoint_b: Any = False,
) -> Any:
    pairs = ((x, transpose_a or adjoint_a), (y, transpose_b or adjoint_b))
    return emit(layers.MatMul(), *(shapes.swapaxes(t, -1, -2) if flip else t for t, flip in pairs))


@operation
def einsum(equation: Any, *operands: Any, **options: Any) -> Any:
    return emit(layers.Einsum(str(equation)), *operands)


@operation
def tensordot(x: Any, y: Any, axes: Any = 2) -> Any:
    ranks = len(dims_of(x)), len(dims_of(y))
    if isinstance(axes, int):
        axes = range(ranks[0] - axes, ranks[0]), range(axes)
    left, right = list(ascii_letters[: ranks[0]]), list(ascii_letters[26:][: ranks[1]])
    for own, other in zip(*(wholes(one, "axes") for one in axes), strict=True):
        right[axis_index(other, ranks[1])] = left[axis_index(own, ranks[0])]
    kept = [letter for letter in left + right if (letter in left) != (letter in right)]
    return einsum(f"{''.join(left)},{''.join(right)}->{''.join(kept)}", x, y)


@operation
def dot(x: Any, y: Any) -> Any:
    return tensordot(x, y, [-1, -min(2, len(dims_of(y)))])


@operation
def batch_dot(x: Any, y: Any, axes: Any = None) -> Any:
    axes = (-1, -2 if len(dims_of(y)) > 2 else -1) if axes is None else axes
    return emit(rules.dot(Settings(axes=axes), [dims_of(x), dims_of(y)]), x, y)


@operation
def outer(x: Any, y: Any) -> Any:
    return elementwise("outer")(shapes.reshape(x, [-1, 1]), shapes.reshape(y, [1, -1]))


@operation
def fft(x: Any) -> Any:
    """Keras's takes and gives a pair, of the real and the imaginary part."""
    if isinstance(x, tuple | list):
        return tuple(emit(Operation("fft", (dims_of(x[0]),) * 2), *x))
    return emit(Operation("fft", (dims_of(x),)), x)


@operation
def dot_product_attention(query: Any, key: Any, value: Any, *args: Any, **options: Any) -> Any:
    heads = (shapes.swapaxes(one, 1, 2) for one in (query, key, value))
    return shapes.swapaxes(emit(layers.DotProductAttention(), *heads), 1, 2)


def cond(pred: Any, true_fn: Any, false_fn: Any, name: Any = None) -> Any:
    if isinstance(pred, bool):
        return true_fn() if pred else false_fn()
    first, second = true_fn(), false_fn()
    if dims_of(first) != dims_of(second):
        return current().unknown("The size of cond's result depends on the data", "data")
    return first


@operation
def top_k(x: Any, k: Any = 1, sorted: Any = True) -> Any:
    return emit(Operation("top_k", ((*dims_of(x)[:-1], whole(k, "k")),) * 2), x)
