"""The less common ways to rearrange, pick from and make tensors."""

from functools import partial
from math import floor, prod
from typing import Any

from convcli.network.layers import SizeError, broadcast, show
from convcli.network.readers.python.language.values import known, words
from convcli.network.readers.python.torch.creation import arange
from convcli.network.readers.python.torch.registry import function, in_place, method, operation
from convcli.network.readers.python.torch.shaping import (
    cat,
    reshape,
    tensors_in,
)
from convcli.network.readers.python.torch.tensor import (
    BOOL,
    LONG,
    Size,
    Tensor,
    as_tensor,
    axis,
    from_data,
    make,
    reject,
    reshaped,
    sizes,
    values_of,
    whole,
)


@operation()
def _as_strided(input: Any, size: Any, *args: Any, **options: Any) -> Tensor:
    return reshaped("view", sizes([size]), input)


def _resize(tensor: Tensor, *counts: Any) -> Tensor:
    return reshaped("view", sizes(counts), tensor)


def _resize_as(tensor: Tensor, the_template: Any) -> Tensor:
    return _resize(tensor, as_tensor(the_template).shape)


method("resize_")(in_place(_resize, may_reshape=True))
method("resize_as_")(in_place(_resize_as, may_reshape=True))


@operation()
def _diff(input: Any, n: Any = 1, dim: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    parts = [one for one in (prepend, input, append) if one is not None]
    joined = cat(parts, dim) if parts[1:] else input
    before = (slice(None),) * (place := axis(dim, len(joined.shape)))
    for _ in range(min(whole(n, "n", 0), joined.shape[place])):
        joined = joined[(*before, slice(1, None))] - joined[(*before, slice(-1))]
    return joined


@operation()
def _diagonal(input: Any, offset: Any = 0, dim1: Any = 0, dim2: Any = 1) -> Tensor:
    first, second = (axis(one, len(input.shape)) for one in (dim1, dim2))
    if first == second:
        reject("diag", "Its two axes must differ.")
    count = min(input.shape[first] + min(offset, 0), input.shape[second] - max(offset, 0))
    rest = (n for place, n in enumerate(input.shape) if place not in (first, second))
    return reshaped("diag", (*rest, max(count, 0)), input)


@operation()
def _diag_embed(input: Any, offset: Any = 0) -> Tensor:
    side = input.shape[-1] + abs(whole(offset))
    return reshaped("diag", (*input.shape[:-1], side, side), input)


@operation()
def _diag(input: Any, diagonal: Any = 0) -> Any:
    if len(input.shape) not in (1, 2):
        reject("diag", f"It takes a row or a matrix, not {show(input.shape)}.")
    return (_diag_embed if len(input.shape) == 1 else _diagonal)(input, diagonal)


@operation()
def _rot90(input: Any, k: Any = 1, dims: Any = (0, 1)) -> Any:
    first, second = (axis(one, len(input.shape)) for one in dims)
    if first == second:
        reject("rotate", "Its two axes must differ.")
    order = list(input.shape)
    if whole(k) % 2:
        order[first], order[second] = order[second], order[first]
    return reshaped("rotate", order, input)


def _at_least(rank: int, input: Any) -> Any:
    if len(shape := as_tensor(input).shape) >= rank:
        return input
    return reshape(input, (*(1, 1, *shape)[-2:], 1) if rank == 3 else (1, 1, *shape)[-rank:])


def _stack_along(rank: int, dim: int, tensors: Any) -> Any:
    parts = [_at_least(rank, one) for one in tensors_in(tensors)]
    return cat(parts, min(dim, len(parts[0].shape) - 1))


for _rank, _dim, _name in ((1, 1, "hstack"), (2, 0, "vstack"), (3, 2, "dstack")):
    function(f"atleast_{_rank}d")(partial(_at_least, _rank))
    function(_name)(partial(_stack_along, _rank, _dim))


@function()
def _column_stack(tensors: Any) -> Any:
    return cat([x if len(x.shape) > 1 else reshape(x, -1, 1) for x in tensors_in(tensors)], 1)


@function()
def _broadcast_shapes(*shapes: Any) -> Size:
    shape: Any = broadcast([sizes([one]) for one in shapes])
    return Size(shape)


@function()
def _broadcast_tensors(*tensors: Any) -> Any:
    shape = _broadcast_shapes(*(one.shape for one in tensors_in(tensors)))
    return tuple(one.expand(shape) for one in tensors)


@operation()
def _take(input: Any, index: Any) -> Tensor:
    return reshaped("gather", as_tensor(index).shape, input, index)


@operation()
def _take_along_dim(input: Any, indices: Any, dim: Any = None) -> Any:
    if dim is None:
        return _take(input, as_tensor(indices).flatten())
    if len(as_tensor(indices).shape) != len(input.shape):
        reject("gather", "Its index must have as many axes as its input.")
    place = axis(dim, len(input.shape))
    others = (*input.shape[:place], 1, *input.shape[place + 1 :])
    return reshaped("gather", _broadcast_shapes(others, indices.shape), input, indices)


@function()
def _bucketize(input: Any, boundaries: Any, **options: Any) -> Tensor:
    return reshaped("bucket", as_tensor(input).shape, input, dtype=LONG)


function("searchsorted")(lambda sorted_sequence, input, **_: _bucketize(input, sorted_sequence))
function("isin")(lambda x, tests, **_: reshaped("compare", as_tensor(x).shape, x, dtype=BOOL))
operation("histc")(lambda input, bins=100, min=0, max=0: reshaped("count", sizes([bins], 1), input))
operation(*words("nonzero argwhere masked_select unique_consecutive bincount"))(
    lambda *args, **options: from_data().derive("data")
)


@function()
def _range(start: Any, end: Any, step: Any = 1, dtype: Any = None, **options: Any) -> Any:
    """Unlike arange, it includes its end."""
    known(start, end, step)
    count = whole(floor((float(end) - float(start)) / step) + 1, least=1)
    values = values_of(arange(count))
    return make((count,), dtype, values and [float(start) + index * step for index in values])


def _triangle(is_upper: bool, row: Any, col: Any, offset: Any = 0, **options: Any) -> Tensor:
    def count_below(diagonal: int) -> int:
        """The cells on or under a diagonal: a triangle, less what lies outside the matrix."""
        corners = (rows + diagonal, diagonal, rows + diagonal - columns, diagonal - columns)
        full, above, beside, both = (max(n, 0) * (n + 1) // 2 for n in corners)
        return full - above - beside + both

    rows, columns = sizes((row, col))
    below = count_below(whole(offset) - is_upper)
    return make((2, rows * columns - below if is_upper else below), LONG)


function("triu_indices")(partial(_triangle, True))
function("tril_indices")(partial(_triangle, False))


@function()
def _cartesian_prod(*tensors: Any) -> Any:
    if any(len(one.shape) != 1 for one in tensors_in(tensors)):
        reject("grid", "It takes tensors of one axis.")
    shape = (prod(map(len, tensors)), len(tensors))
    return reshaped("grid", shape, *tensors) if tensors[1:] else tensors[0]


@function()
def _block_diag(*tensors: Any) -> Tensor:
    shapes = [_at_least(2, one).shape for one in tensors_in(tensors)]
    if max(map(len, shapes)) > 2:
        reject("diag", "It takes rows and matrices.")
    return reshaped("diag", map(sum, zip(*shapes, strict=True)), *tensors)


def pad_sequence(
    sequences: Any, batch_first: Any = False, padding_value: Any = 0, padding_side: Any = "right"
) -> Tensor:
    parts = tensors_in(sequences.unbind() if isinstance(sequences, Tensor) else sequences)
    rest = parts[0].shape[1:]
    if other := next((one.shape for one in parts if one.shape[1:] != rest), None):
        reject("pad", SizeError(f"Its inputs differ: {show(parts[0].shape)} and {show(other)}."))
    lengths = max(one.shape[0] for one in parts), len(parts)
    return reshaped("pad", (*(lengths[::-1] if batch_first else lengths), *rest), *parts)
