"""Operations that rearrange, join or part a tensor."""

from collections.abc import Sequence
from math import prod
from typing import Any

from convcli.errors import ConvError
from convcli.geometry import ceil_div
from convcli.network.layers import Concat, Flatten, Operation, Permute, Reshape, SizeError, show
from convcli.network.readers.python.language.run import check_length, current
from convcli.network.readers.python.torch.registry import function, method, operation
from convcli.network.readers.python.torch.tensor import (
    Tensor,
    as_tensor,
    axis,
    make,
    record,
    reject,
    reshaped,
    sizes,
    values_of,
    whole,
)


@operation("reshape", "view")
def reshape(input: Any, *counts: Any, shape: Any = None, size: Any = None) -> Tensor:
    wanted = sizes(counts or [size if shape is None else shape], least=-1)
    if -1 in wanted and 0 in wanted:
        reject("reshape", "Its shape cannot hold both 0 and -1.")
    return record(Reshape(wanted), [input])[0]


method("view_as", "reshape_as")(lambda x, other: reshape(x, as_tensor(other).shape))


@operation("flatten", "ravel")
def flatten(input: Any, start_dim: Any = 0, end_dim: Any = -1) -> Tensor:
    return record(Flatten(whole(start_dim), whole(end_dim)), [input])[0]


@operation()
def unflatten(input: Any, dim: Any, sizes: Any) -> Any:
    place = axis(dim, len(input.shape))
    return reshape(input, (*input.shape[:place], *sizes, *input.shape[place + 1 :]))


@operation()
def unsqueeze(input: Any, dim: Any) -> Tensor:
    place = axis(dim, len(input.shape) + 1)
    return record(Reshape((*input.shape[:place], 1, *input.shape[place:]), "unsqueeze"), [input])[0]


@operation()
def _squeeze(input: Any, *dims: Any, dim: Any = None) -> Tensor:
    rank = len(input.shape)
    given = dims if dim is None else [dim]
    places = [axis(one, rank) for one in sizes(given, None)] if given else range(rank)
    shape = tuple(n for place, n in enumerate(input.shape) if n != 1 or place not in places)
    return record(Reshape(shape, "squeeze"), [input])[0]


@operation()
def permute(input: Any, *order: Any, dims: Any = None) -> Tensor:
    return record(Permute(sizes(order or [dims], None)), [input])[0]


@operation("transpose", "swapaxes", "swapdims")
def transpose(input: Any, dim0: Any, dim1: Any) -> Any:
    order = list(range(len(input.shape)))
    first, second = axis(dim0, len(order)), axis(dim1, len(order))
    if order:
        order[first], order[second] = second, first
    return permute(input, order)


@operation("movedim", "moveaxis")
def _move(input: Any, source: Any, destination: Any) -> Any:
    rank = len(input.shape)
    old, new = ([axis(n, rank) for n in sizes([one], None)] for one in (source, destination))
    order = [place for place in range(rank) if place not in old]
    for to, place in sorted(zip(new, old, strict=True)):
        order.insert(to, place)
    return permute(input, order)


@operation("t")
def _transpose_matrix(input: Any) -> Any:
    if len(input.shape) > 2:
        reject("permute", f"t() takes a matrix, not {show(input.shape)}. Use transpose.")
    return transpose(input, 0, -1)


Tensor.T = property(lambda x: permute(x, list(range(len(x.shape)))[::-1]))  # type: ignore[attr-defined]
Tensor.mT = property(lambda x: transpose(x, -2, -1))  # type: ignore[attr-defined]


@operation("expand", "broadcast_to")
def _expand(input: Any, *counts: Any, size: Any = None) -> Tensor:
    wanted, old = sizes(counts or [size], least=-1), input.shape
    extra = len(wanted) - len(old)
    pairs = list(zip(old, wanted[extra:], strict=False))
    if extra < 0 or -1 in wanted[:extra] or any(a != 1 and b not in (a, -1) for a, b in pairs):
        reject("expand", SizeError(f"It cannot expand {show(old)} to {show(wanted)}."))
    return reshaped("expand", (*wanted[:extra], *(a if b == -1 else b for a, b in pairs)), input)


method("expand_as")(lambda x, other: _expand(x, as_tensor(other).shape))


@method()
def _repeat(input: Any, *repeats: Any) -> Tensor:
    counts = sizes(repeats)
    if len(counts) < len(input.shape):
        reject("repeat", f"It needs a count for each axis of {show(input.shape)}.")
    old = (1,) * (len(counts) - len(input.shape)) + input.shape
    return reshaped("repeat", (a * b for a, b in zip(old, counts, strict=True)), input)


@operation()
def _tile(input: Any, *repeats: Any, dims: Any = None) -> Any:
    counts = sizes(repeats or [dims])
    return _repeat(input, (1,) * (len(input.shape) - len(counts)) + counts)


@operation()
def _repeat_interleave(input: Any, repeats: Any, dim: Any = None, **options: Any) -> Tensor:
    old = (prod(input.shape),) if dim is None else input.shape
    place = axis(dim or 0, len(old))
    is_each = isinstance(repeats, Tensor) and prod(repeats.shape) > 1
    count = whole(repeats.sum()) if is_each else old[place] * whole(repeats, least=0)
    return reshaped("repeat", _with(old, place, count), input)


def _with(shape: Sequence[int], place: int, *counts: int) -> tuple[int, ...]:
    return (*shape[:place], *counts, *shape[place + 1 :])


def tensors_in(given: Any) -> list[Tensor]:
    if isinstance(given, Tensor):
        raise ConvError("It takes its tensors in one list: torch.cat([a, b], dim).")
    if not (tensors := [as_tensor(one) for one in current().iterate(given)]):
        raise ConvError("It is given no tensors to join.")
    return tensors


@function("cat", "concat", "concatenate")
def cat(tensors: Any, dim: Any = 0) -> Tensor:
    parts = tensors_in(tensors)
    return record(Concat(whole(dim)), [one for one in parts if one.shape != (0,)] or parts)[0]


@function()
def stack(tensors: Any, dim: Any = 0) -> Tensor:
    parts = tensors_in(tensors)
    first = parts[0].shape
    if other := next((one.shape for one in parts if one.shape != first), None):
        reject("stack", SizeError(f"Its inputs differ: {show(first)} and {show(other)}."))
    place = axis(dim, len(first) + 1)
    return reshaped("stack", (*first[:place], len(parts), *first[place:]), *parts)


def _parts(kind: str, tensor: Tensor, place: int, counts: Sequence[int]) -> tuple[Tensor, ...]:
    current().spend(len(counts))
    if (values := values_of(tensor)) is not None:
        rest = iter(values)
        return tuple(make((n,), tensor.dtype, [next(rest) for _ in range(n)]) for n in counts)
    shapes = tuple(_with(tensor.shape, place, count) for count in counts)
    return tuple(record(Operation(kind, shapes, keeps_cells=True), [tensor]))


@operation("split", "split_with_sizes")
def split(
    tensor: Any, split_size_or_sections: Any = None, dim: Any = 0, split_size: Any = None
) -> Any:
    place = axis(dim, len(tensor.shape))
    total, size = tensor.shape[place], split_size_or_sections if split_size is None else split_size
    if isinstance(size, tuple | list):
        if sum(counts := sizes([size])) != total:
            reject("split", f"Its parts add up to {sum(counts)}, but axis {place} has {total}.")
        return _parts("split", tensor, place, counts)
    step = whole(size, least=1)
    check_length(total // step)
    return _parts("split", tensor, place, [min(step, total - at) for at in range(0, total, step)])


@operation()
def chunk(input: Any, chunks: Any, dim: Any = 0) -> Any:
    total = input.shape[axis(dim, len(input.shape))]
    return split(input, ceil_div(total, whole(chunks, "chunks", 1)), dim)


@operation()
def _tensor_split(input: Any, sections: Any, dim: Any = 0) -> Any:
    place = axis(dim, len(input.shape))
    total = input.shape[place]
    if isinstance(sections, tuple | list):
        ends = zip((0, *sections), (*sections, total), strict=True)
        return _parts("split", input, place, [len(range(total)[a:b]) for a, b in ends])
    check_length(count := whole(sections, least=1))
    return _parts(
        "split", input, place, [total // count + (i < total % count) for i in range(count)]
    )


@operation()
def _unbind(input: Any, dim: Any = 0) -> Any:
    place = axis(dim, len(input.shape))
    current().spend(count := input.shape[place])
    return tuple(record(Operation("unbind", (_with(input.shape, place),) * count), [input]))


@operation()
def _narrow(input: Any, dim: Any, start: Any, length: Any) -> Any:
    place = axis(dim, len(input.shape))
    total, first = input.shape[place], whole(start)
    if not -total <= first <= total or first + total * (first < 0) + whole(length, least=0) > total:
        reject("narrow", SizeError(f"It takes {length} from {first} on, of an axis of {total}."))
    return reshaped("slice", _with(input.shape, place, whole(length)), input)


@operation()
def _select(input: Any, dim: Any, index: Any) -> Any:
    return input[(slice(None),) * axis(dim, len(input.shape)) + (whole(index),)]


@operation()
def _index_select(input: Any, dim: Any, index: Any) -> Tensor:
    shape = _with(input.shape, axis(dim, len(input.shape)), prod(as_tensor(index).shape))
    return reshaped("select", shape, input, index)


@operation()
def _gather(input: Any, dim: Any, index: Any, **options: Any) -> Tensor:
    if len(as_tensor(index).shape) != len(input.shape):
        reject("gather", "Its index must have as many axes as its input.")
    return reshaped("gather", index.shape, input, index)


@method()
def _unfold(input: Any, dimension: Any, size: Any, step: Any) -> Tensor:
    place = axis(dimension, len(input.shape))
    if (room := input.shape[place] - whole(size, least=0)) < 0:
        reject("unfold", SizeError(f"A window of {size} does not fit in {input.shape[place]}."))
    count = room // whole(step, "step", 1) + 1
    return reshaped("unfold", (*_with(input.shape, place, count), whole(size)), input)


@function()
def _meshgrid(*tensors: Any, indexing: Any = "ij") -> Any:
    parts = tensors_in(tensors[0] if isinstance(tensors[0], tuple | list) else tensors)
    shape = [prod(one.shape) for one in parts]
    if indexing == "xy":
        shape[:2] = shape[:2][::-1]
    return tuple(reshaped("grid", shape, one) for one in parts)
