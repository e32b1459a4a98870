"""Linear algebra, statistics and special functions. Only matrix products count as MACs."""

from functools import partial
from typing import Any

from convcli.network.layers import broadcast, show
from convcli.network.readers.python.language.values import words
from convcli.network.readers.python.torch.arithmetic import join, pointwise
from convcli.network.readers.python.torch.reductions import Ranked, einsum, matmul, norm, reduce
from convcli.network.readers.python.torch.registry import function, operation
from convcli.network.readers.python.torch.tensor import (
    BOOL,
    FUNCTIONS,
    LONG,
    Tensor,
    as_tensor,
    axis,
    make,
    reject,
    reshaped,
    sizes,
    whole,
)

for _name in words("arccosh arcsinh arctanh fix i0 positive resolve_conj msort poisson hardshrink"):
    operation(_name)(pointwise(_name))
for _name in words(
    "arctan2 heaviside float_power ldexp logaddexp2 bitwise_left_shift bitwise_right_shift"
):
    operation(_name)(lambda input, other, _kind=_name: join(_kind, input, other))
operation("greater_equal", "less_equal", "not_equal")(
    lambda a, b: join("compare", a, b, dtype=BOOL)
)
operation("dist")(lambda input, other, p=2: reduce("distance", join("subtract", input, other)))


def _ranked(values: Tensor) -> Any:
    return Ranked(values, make(values.shape, LONG))


operation("cummax", "cummin")(lambda input, dim: _ranked(pointwise("scan", True)(input, dim)))
operation("mode")(lambda input, dim=-1, keepdim=False: _ranked(reduce("mode", input, dim, keepdim)))


@operation()
def _kthvalue(input: Any, k: Any, dim: Any = -1, keepdim: Any = False) -> Any:
    if whole(k, "k", 1) > (count := input.shape[axis(dim, len(input.shape))]):
        reject("topk", f"It takes value {k} from an axis of {count}.")
    return _ranked(reduce("topk", input, dim, keepdim))


@operation("quantile", "nanquantile")
def _quantile(input: Any, q: Any, dim: Any = None, keepdim: Any = False, **options: Any) -> Tensor:
    result = reduce("quantile", input, dim, keepdim)
    levels = () if isinstance(q, int | float) else as_tensor(q).shape
    return reshaped("quantile", (*levels, *result.shape), result) if levels else result


@operation()
def cross(input: Any, other: Any, dim: Any = None) -> Tensor:
    shapes = as_tensor(input).shape, as_tensor(other).shape
    place = axis((*shapes[0], 3).index(3) if dim is None else dim, len(shapes[0]))
    if len(shapes[0]) != len(shapes[1]) or any(shape[place] != 3 for shape in shapes):
        reject("cross", f"It takes vectors of 3, not {show(shapes[0])} and {show(shapes[1])}.")
    return join("cross", input, other)


@operation()
def _kron(input: Any, other: Any) -> Tensor:
    shapes = input.shape, as_tensor(other).shape
    left, right = ((1,) * (max(map(len, shapes)) - len(shape)) + shape for shape in shapes)
    return reshaped("kron", (a * b for a, b in zip(left, right, strict=True)), input, other)


@function()
def _tensordot(a: Any, b: Any, dims: Any = 2) -> Any:
    ranks = len(as_tensor(a).shape), len(as_tensor(b).shape)
    if not isinstance(dims, tuple | list):
        count = min(whole(dims, "dims", 0), max(ranks) + 1)
        dims = list(range(-count, 0)), list(range(count))
    letters = "abcdefghijklmnopqrstuvwxyz"
    left, right = list(letters[: ranks[0]]), list(letters.upper()[: ranks[1]])
    for first, second in zip(*(sizes([one], None) for one in dims), strict=True):
        right[axis(second, ranks[1])] = left[axis(first, ranks[0])]
    kept = [letter for letter in left + right if (letter in left) != (letter in right)]
    return einsum(f"{''.join(left)},{''.join(right)}->{''.join(kept)}", a, b)


operation("inner")(lambda input, other: _tensordot(input, other, (-1, -1)))


@function()
def _cdist(x1: Any, x2: Any, *args: Any, **options: Any) -> Tensor:
    (*batch, rows, depth), (*others, columns, width) = as_tensor(x1).shape, as_tensor(x2).shape
    if depth != width:
        reject("distance", f"Its inputs have {depth} and {width} features, which must match.")
    shape: Any = broadcast([tuple(batch), tuple(others)])
    return reshaped("distance", (*shape, rows, columns), x1, x2)


def _matrices(kind: str, input: Any, is_square: bool = True) -> tuple[int, ...]:
    shape = as_tensor(input).shape
    if len(shape) < 2 or (is_square and shape[-1] != shape[-2]):
        reject(kind, f"It takes {'square ' * is_square}matrices, not {show(shape)}.")
    return shape


def _of_square(kind: str, lost: int, input: Any, *args: Any, **options: Any) -> Tensor:
    """A matrix, a row or a number for each square matrix, as 0, 1 or 2 axes are lost."""
    shape = _matrices(kind, input)
    return reshaped(kind, shape[: len(shape) - lost], input)


@operation()
def _pinverse(input: Any, *args: Any, **options: Any) -> Tensor:
    *batch, rows, columns = _matrices("inverse", input, is_square=False)
    return reshaped("inverse", (*batch, columns, rows), input)


@operation()
def _trace(input: Any) -> Tensor:
    if len(input.shape) != 2:
        reject("trace", f"It takes a matrix, not {show(input.shape)}.")
    return reduce("trace", input)


def _factors(kind: str, input: Any, *shapes: tuple[int, ...]) -> tuple[Tensor, ...]:
    return tuple(reshaped(kind, (*input.shape[:-2], *shape), input) for shape in shapes)


def _singular(A: Any, full_matrices: Any = True) -> Any:  # noqa: N803
    rows, columns = _matrices("svd", A, is_square=False)[-2:]
    rank = min(rows, columns)
    left, right = (rows, columns) if full_matrices else (rank, rank)
    return _factors("svd", A, (rows, left), (rank,), (right, columns))


@operation()
def _svd(input: Any, some: Any = True) -> Any:
    left, values, right = _singular(input, not some)
    return left, values, right.mT


@operation()
def _qr(input: Any) -> Any:
    rows, columns = _matrices("qr", input, is_square=False)[-2:]
    return _factors("qr", input, (rows, min(rows, columns)), (min(rows, columns), columns))


for _name, _lost in {"inverse": 0, "cholesky": 0, "matrix_exp": 0, "det": 2, "logdet": 2}.items():
    operation(_name)(partial(_of_square, _name, _lost))
operation("slogdet")(lambda input: (_of_square("det", 2, input),) * 2)

LINALG: dict[str, Any] = {
    **{name: FUNCTIONS[name] for name in words("cholesky matrix_exp det slogdet qr")},
    **dict.fromkeys(("norm", "vector_norm"), norm),
    "matrix_norm": lambda x, ord="fro", dim=(-2, -1), keepdim=False: norm(x, ord, dim, keepdim),
    "inv": FUNCTIONS["inverse"],
    "pinv": _pinverse,
    "svd": _singular,
    "svdvals": lambda input: _singular(input)[1],
    "eigh": lambda input, **_: (_of_square("eigen", 1, input), _of_square("eigen", 0, input)),
    "eigvalsh": partial(_of_square, "eigen", 1),
    "matmul": matmul,
    "cross": lambda input, other, dim=-1: cross(input, other, dim),
}
SPECIAL: dict[str, Any] = {
    **{name: pointwise(name) for name in words("expit gammaln ndtr ndtri entr i0e i1 erfcx")},
    **{
        name: FUNCTIONS[name]
        for name in words("""
            erf erfc erfinv expm1 exp2 log1p logit sinc digamma i0 xlogy softmax log_softmax
            logsumexp
        """)
    },
}
