"""Reductions, sorting and products."""

import math
from collections.abc import Callable
from typing import Any

from convcli.network.layers import Einsum, MatMul, Reduce
from convcli.network.readers.python.language.values import known, words
from convcli.network.readers.python.standard.records import NamedTuple
from convcli.network.readers.python.torch.arithmetic import join
from convcli.network.readers.python.torch.registry import function, operation
from convcli.network.readers.python.torch.tensor import (
    BOOL,
    LONG,
    Tensor,
    as_tensor,
    axis,
    from_data,
    make,
    record,
    reject,
    reshaped,
    sizes,
    values_of,
    whole,
)


class Ranked(NamedTuple):
    values: Tensor
    indices: Tensor


Ranked.__finish__()
_SUMMARIES: dict[str, Callable[[Any], Any]] = {
    "sum": sum,
    "prod": math.prod,
    "max": max,
    "min": min,
}


def reduce(kind: str, input: Any, dim: Any = None, keepdim: Any = False, **options: Any) -> Tensor:
    tensor = as_tensor(input)
    axes = None if dim is None else tuple(axis(n, len(tensor.shape)) for n in sizes([dim], None))
    if axes and len({*axes}) < len(axes):
        reject(kind, f"It names an axis twice: {axes}.")
    dtype = {"argmax": LONG, "argmin": LONG, "any": BOOL, "all": BOOL}.get(kind)
    dtype = LONG if kind == "sum" and tensor.dtype is BOOL else dtype
    result = record(Reduce(kind, axes or None, bool(keepdim)), [tensor], dtype=dtype)[0]
    if kind in _SUMMARIES and (values := values_of(tensor)) and len(values) <= 64:
        return make(result.shape, result.dtype, [_SUMMARIES[kind](values)])
    return result


def _reducer(kind: str) -> Callable[..., Any]:
    return lambda input, *args, **options: reduce(kind, input, *args, **options)


def _spread(kind: str) -> Callable[..., Any]:
    def apply(
        input: Any, dim: Any = None, unbiased: Any = True, keepdim: Any = False, **_: Any
    ) -> Any:
        result = reduce(kind, input, None if isinstance(dim, bool) else dim, keepdim)
        return (result, result) if kind.endswith("_mean") else result

    return apply


def _extreme(kind: str) -> Callable[..., Any]:
    def apply(input: Any, dim: Any = None, keepdim: Any = False, other: Any = None) -> Any:
        known(dim)
        if isinstance(dim, Tensor) or other is not None:
            return join(kind, input, dim, other)
        result = reduce(kind, input, dim, keepdim)
        return result if dim is None else Ranked(result, make(result.shape, LONG))

    return apply


for _name in words(
    "sum mean prod amax amin count_nonzero argmax argmin any all logsumexp nansum nanmean"
):
    operation(_name)(_reducer(_name))
for _name in words("std var std_mean var_mean"):
    operation(_name)(_spread(_name))
for _name in words("max min"):
    operation(_name)(_extreme(_name))
operation("median", "nanmedian")(_extreme("median"))


@operation()
def norm(input: Any, p: Any = 2, dim: Any = None, keepdim: Any = False, **options: Any) -> Tensor:
    return reduce("norm", input, dim, keepdim)


@operation()
def _topk(input: Any, k: Any, dim: Any = -1, *args: Any, **options: Any) -> Any:
    shape, place = list(input.shape), axis(dim, len(input.shape))
    if whole(k, "k", 0) > shape[place]:
        reject("topk", f"It takes {k} values from an axis of {shape[place]}.")
    shape[place] = whole(k)
    return Ranked(reshaped("topk", shape, input), make(shape, LONG))


@operation()
def _unique(input: Any, *, return_counts: Any = False) -> Any:
    if (values := values_of(input)) is None:
        return from_data().derive("data")
    distinct = make((len({*values}),), input.dtype, sorted({*values}))
    counts = make(distinct.shape, LONG, [values.count(value) for value in sorted({*values})])
    return (distinct, counts) if return_counts else distinct


@operation()
def _sort(input: Any, dim: Any = -1, *args: Any, **options: Any) -> Any:
    axis(dim, len(input.shape))
    return Ranked(reshaped("sort", input.shape, input), make(input.shape, LONG))


@operation()
def _argsort(input: Any, *args: Any, **options: Any) -> Tensor:
    return reshaped("argsort", input.shape, input, dtype=LONG)


@operation()
def _multinomial(input: Any, num_samples: Any, *args: Any, **options: Any) -> Tensor:
    return reshaped("sample", (*input.shape[:-1], whole(num_samples)), input, dtype=LONG)


@operation("matmul", "__matmul__")
def matmul(input: Any, other: Any) -> Tensor:
    return record(MatMul(), [input, other])[0]


def _product(kind: str, *ranks: int) -> Callable[..., Tensor]:
    def multiply(input: Any, mat2: Any) -> Tensor:
        left, right = as_tensor(input).shape, as_tensor(mat2).shape
        if (len(left), len(right)) != ranks or left[:-2] != right[:-2]:
            reject(
                kind, f"It takes tensors of {ranks[0]} and {ranks[1]} axes, with one batch size."
            )
        return matmul(input, mat2)  # type: ignore[no-any-return]

    return multiply


for _name, _ranks in {"mm": (2, 2), "bmm": (3, 3), "mv": (2, 1), "dot": (1, 1)}.items():
    operation(_name)(_product(_name, *_ranks))
operation("addmm")(lambda x, a, b, **_: join("add", x, _product("mm", 2, 2)(a, b)))
operation("baddbmm")(lambda x, a, b, **_: join("add", x, _product("bmm", 3, 3)(a, b)))
operation("outer", "ger")(lambda a, b: reshaped("outer", a.shape + as_tensor(b).shape, a, b))


@function()
def einsum(equation: Any, *operands: Any) -> Tensor:
    known(equation)
    tensors = operands[0] if isinstance(operands[0], tuple | list) else operands
    return record(Einsum(equation), tensors)[0]
