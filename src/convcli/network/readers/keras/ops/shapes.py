"""Functions that move a tensor's cells about."""

from itertools import pairwise
from math import prod
from typing import Any

from convcli import limits
from convcli.errors import ConvError, counted
from convcli.network import layers
from convcli.network.layers import Dims, Operation, show
from convcli.network.layers.base import axis_index, count_cells
from convcli.network.readers.keras.framework.calls import emit, has_symbols, misfit, note_call
from convcli.network.readers.keras.framework.tensors import (
    OPEN_SIZE,
    TensorShape,
    as_tensor,
    constant,
    dims_of,
    flatten,
    is_tensor,
)
from convcli.network.readers.keras.ops.operation import operation, read_sizes
from convcli.network.readers.keras.ops.sizes import Sizes
from convcli.network.readers.keras.table.settings import whole, wholes
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import known


def shape(x: Any = None, *args: Any, **options: Any) -> Any:
    """Of a symbol, a size that is None is itself a symbol, known when the model runs."""
    x = as_tensor(next(iter(options.values())) if x is None else x)
    if has_symbols(x):
        return Sizes(note_call(shape, [x], {}).result)
    left_open = current().unknown(OPEN_SIZE, "number")
    return Sizes([left_open if count is None else count for count in dims_of(x)])


def static_shape(x: Any) -> Any:
    """Keras 3's ops.shape, which gives plain numbers where it can."""
    return as_tensor(x).shape if has_symbols(x) else TensorShape(shape(x))


@operation
def reshape(x: Any, shape: Any) -> Any:
    return emit(layers.Reshape(read_sizes(shape)), x)


@operation
def transpose(x: Any, axes: Any = None) -> Any:
    order = range(len(dims_of(x)))[::-1] if axes is None else axes
    return emit(layers.Permute(wholes(order, "The order")), x)


@operation
def swapaxes(x: Any, axis1: Any, axis2: Any) -> Any:
    order = list(range(len(dims_of(x))))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(x, order)


@operation
def moveaxis(x: Any, source: Any, destination: Any) -> Any:
    order = list(range(len(dims_of(x))))
    place = axis_index(whole(destination, "destination", -99), len(order))
    order.insert(place, order.pop(source))
    return transpose(x, order)


@operation
def expand_dims(x: Any, axis: Any = -1) -> Any:
    sizes, axes = list(dims_of(x)), wholes(axis, "axis")
    for place in sorted(axis_index(one, len(sizes) + len(axes)) for one in axes):
        sizes.insert(place, 1)
    return emit(layers.Reshape(tuple(sizes), "expand_dims"), x)


@operation
def squeeze(x: Any, axis: Any = None) -> Any:
    sizes = dims_of(x)
    ones = [place for place, count in enumerate(sizes) if count == 1]
    gone = ones if axis in (None, []) else [axis_index(n, len(sizes)) for n in wholes(axis, "axis")]
    if any(sizes[place] not in (1, None) for place in gone):
        raise misfit(f"Axis {axis} of {show(sizes)} is not of size 1.", "squeeze")
    kept = tuple(count for place, count in enumerate(sizes) if place not in gone)
    return emit(layers.Reshape(kept, "squeeze"), x)


@operation
def concatenate(x: Any, axis: Any = 0) -> Any:
    if not any(map(is_tensor, flatten(x))) and all(isinstance(one, list | tuple) for one in x):
        return Sizes([count for one in x for count in one])
    return emit(layers.Concat(whole(axis, "axis", -99), channel_axis=-1), *x)


@operation
def stack(x: Any, axis: Any = 0) -> Any:
    if not any(is_tensor(one) or isinstance(one, list | tuple) for one in x):
        return Sizes(x)
    if len({*map(dims_of, x)}) > 1:
        raise misfit(f"Its inputs differ: {', '.join(show(dims_of(t)) for t in x[:4])}.", "stack")
    sizes = list(dims_of(x[0]))
    sizes.insert(axis_index(axis, len(sizes) + 1), len(x))
    return emit(Operation("stack", (tuple(sizes),)), *x)


def _along(x: Any, axis: Any) -> tuple[Dims, Any, Dims]:
    sizes = dims_of(x)
    place = axis_index(whole(axis, "axis", -99), len(sizes))
    return sizes[:place], sizes[place], sizes[place + 1 :]


def _several(kind: str, x: Any, outputs: list[Dims]) -> list[Any]:
    return flatten(emit(Operation(kind, tuple(outputs), keeps_cells=True), x))


@operation
def unstack(x: Any, num: Any = None, axis: Any = 0) -> Any:
    if isinstance(x, list | tuple):
        return list(x)
    before, count, after = _along(x, axis)
    limits.check(whole(count or num, "The size to unstack"), limits.LAYERS, "It", "parts")
    return _several("unstack", x, [(*before, *after)] * (count or num))


@operation
def split(x: Any, parts: Any, axis: Any = 0, num: Any = None) -> Any:
    """Into so many parts, or into parts of these sizes."""
    before, count, after = _along(x, axis)
    if isinstance(parts, list | tuple):
        sizes = list(read_sizes(parts))
        if -1 in sizes:
            sizes[sizes.index(-1)] = count and count - sum(filter(None, sizes)) - 1
    else:
        limits.check(whole(parts, "The number of parts"), limits.LAYERS, "It", "parts")
        sizes = [count and count // parts] * parts
    if count and (sum(filter(None, sizes)) != count or min(filter(None, sizes)) < 0):
        raise misfit(f"It cannot split a size of {count} into {parts}.", "split")
    return _several("split", x, [(*before, size, *after) for size in sizes])


@operation
def split_at(x: Any, parts: Any, axis: Any = 0) -> Any:
    """Into so many parts, or at these places, as NumPy does."""
    if isinstance(parts, list | tuple):
        cells, cuts = range(whole(_along(x, axis)[1], "The size to split")), [0, *parts, None]
        parts = [len(cells[start:stop]) for start, stop in pairwise(cuts)]
    return split(x, parts, axis)


@operation
def tile(x: Any, repeats: Any) -> Any:
    times, sizes = read_sizes(repeats, 0), dims_of(x)
    rank = max(len(times), len(sizes))
    pairs = zip(*((1,) * (rank - len(one)) + one for one in (times, sizes)), strict=True)
    return emit(Operation("tile", (tuple(map(count_cells, pairs)),)), x)


@operation
def repeat(x: Any, repeats: Any, axis: Any = None) -> Any:
    before, count, after = ((), count_cells(dims_of(x)), ()) if axis is None else _along(x, axis)
    times = read_sizes(repeats, 0)
    total = count_cells((count, *times)) if len(times) == 1 else sum(wholes(times, "repeats"))
    return emit(Operation("repeat", ((*before, total, *after),)), x)


@operation
def broadcast_to(x: Any, shape: Any) -> Any:
    return emit(layers.Elementwise("broadcast"), x, constant(read_sizes(shape, 0)))


@operation
def pad(x: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> Any:
    rank, amounts = len(dims_of(x)), wholes(read_sizes(pad_width), "The padding", 0)
    amounts *= 2 * rank // len(amounts) if len(amounts) in (1, 2) else 1
    if len(amounts) != 2 * rank:
        raise misfit(f"It needs a pair of amounts for each of {rank} axes.", "pad")
    sides = tuple(zip(amounts[::2], amounts[1::2], strict=True))
    return emit(layers.Pad(sides, border="reflect" if mode.lower() == "reflect" else "zeros"), x)


@operation
def take(x: Any, indices: Any, axis: Any = None, batch_dims: Any = 0) -> Any:
    before, _, after = ((), 0, ()) if axis is None else _along(x, axis)
    return emit(
        Operation("gather", ((*before, *dims_of(indices)[batch_dims:], *after),)), x, indices
    )


@operation
def gather(
    x: Any, indices: Any, validate_indices: Any = None, axis: Any = None, batch_dims: Any = 0
) -> Any:
    return take(x, indices, batch_dims if axis is None else axis, batch_dims)


@operation
def one_hot(x: Any, num_classes: Any, *fills: Any, axis: Any = -1, **values: Any) -> Any:
    if len(fills) not in (0, 2) or not all(isinstance(one, int | float) for one in fills):
        return current().unknown("These arguments of one_hot are not read", "data")
    sizes = list(dims_of(x))
    sizes.insert(axis_index(axis or -(axis is None), len(sizes) + 1), whole(num_classes, "depth"))
    return emit(Operation("one_hot", (tuple(sizes),)), x)


@operation
def index(x: Any, key: Any) -> Any:
    keys = list(key) if isinstance(key, tuple) else [key]
    known(*flatten([one for one in keys if not isinstance(one, slice)]))
    sizes, used = list(dims_of(x)), sum(one is not None and one is not ... for one in keys)
    if used > len(sizes):
        raise misfit(f"It has {counted(used, 'subscript')} for {show(sizes)}.", "slice")
    if any(isinstance(one, list) or is_tensor(one) for one in keys) or keys.count(...) > 1:
        raise ConvError("Indexing by a tensor or a list is not read. Use take or gather.")
    rest = keys.index(...) if ... in keys else len(keys)
    keys[rest : rest + 1] = [slice(None)] * (len(sizes) - used)
    output: list[int | None] = []
    for one in keys:
        count = 1 if one is None else sizes.pop(0)
        if one is None or isinstance(one, slice):
            output.append(count and len(range(count)[one or slice(None)]))
        elif count and not -count <= whole(one, "An index", -limits.SETTING) < count:
            raise misfit(f"It takes item {one} of an axis of {count}.", "slice")
    return emit(Operation("slice", (tuple(output),), keeps_cells=True), x)


@operation
def slice_of(x: Any, begin: Any = None, size: Any = None, shape: Any = None, **starts: Any) -> Any:
    ends = zip(starts.get("start_indices", begin), size or shape, strict=True)
    return index(x, tuple(slice(start, None if n == -1 else start + n) for start, n in ends))


@operation
def take_along_axis(x: Any, indices: Any, axis: Any) -> Any:
    before, _, after = _along(x, axis)
    output = layers.broadcast([(*before, 1, *after), dims_of(indices)])
    return emit(Operation("gather", (output,)), x, indices)


@operation
def size(x: Any) -> Any:
    return prod(shape(x))
