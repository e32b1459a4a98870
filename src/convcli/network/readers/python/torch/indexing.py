"""tensor[key]."""

from typing import Any

from convcli.network.layers import Operation, SizeError, broadcast, show
from convcli.network.readers.python.language.values import Unknown, UnknownError
from convcli.network.readers.python.torch.creation import from_values
from convcli.network.readers.python.torch.registry import method
from convcli.network.readers.python.torch.tensor import (
    Tensor,
    from_data,
    make,
    record,
    reject,
    values_of,
    whole,
)


@method("__getitem__")
def _get(tensor: Tensor, key: Any) -> Tensor:
    keys = _expand(tensor, key)
    key = keys[0] if len(keys) == 1 else None
    shape = _shape(tensor, keys)
    values = values_of(tensor)
    if values is not None and tensor.shape and isinstance(key, int | slice):
        return make(shape, tensor.dtype, values[key] if shape else [values[key]])
    is_plain = all(isinstance(one, slice) for one in keys)
    indexes = [one for one in keys if isinstance(one, Tensor)]
    return record(Operation("slice", (shape,), keeps_cells=is_plain), [tensor, *indexes])[0]


@method("__setitem__")
def _set(tensor: Tensor, key: Any, value: Any) -> None:
    if tensor._values is not None:
        tensor._values = None
    if not isinstance(value, Tensor):
        return
    try:
        shape = _shape(tensor, _expand(tensor, key))
    except UnknownError:
        shape = value.shape
    pairs = zip(reversed(value.shape), (*reversed(shape), *[1] * len(value.shape)), strict=False)
    if any(given not in (1, room) for given, room in pairs):
        reject("assign", SizeError(f"It cannot store {show(value.shape)} in {show(shape)}."))
    stored = record(Operation("assign", (tuple(tensor.shape),)), [tensor, value])[0]
    vars(tensor)["_node"] = stored._node


def _expand(tensor: Tensor, key: Any) -> list[Any]:
    """A key for each axis, and None for each new one."""
    is_row = isinstance(key, list) and any(isinstance(one, slice | None | list) for one in key)
    keys = [_simplify(one) for one in (key if isinstance(key, tuple) or is_row else [key])]
    spare = len(tensor.shape) - sum(one is not None and one is not Ellipsis for one in keys)
    if spare < 0:
        reject("slice", f"It has too many indexes for {show(tensor.shape)}.")
    place = next((place for place, one in enumerate(keys) if one is Ellipsis), len(keys))
    # An ellipsis parts two lists of indexes, even where it stands for no axis.
    filling: list[Any] = [slice(None)] * spare
    keys[place : place + 1] = filling or [Ellipsis] * (place < len(keys))
    return keys


def _simplify(key: Any) -> Any:
    if isinstance(key, Unknown) and key.kind == "number":
        return 0  # whichever it is, the axis goes
    if key is None or key is Ellipsis or isinstance(key, slice):
        return key
    if isinstance(key, int | float | str) and not isinstance(key, bool):
        return whole(key, "An index")
    index: Tensor = from_values(key)
    if index.dtype.name in ("bool", "uint8"):
        raise UnknownError(from_data().derive("data"))
    return index if index.shape else (values_of(index) or [0])[0]


def _shape(tensor: Tensor, keys: list[Any]) -> tuple[int, ...]:
    counts = iter(tensor.shape)
    shape: list[int] = []
    lists: list[Tensor] = []
    places: set[int] = set()
    for key in keys:
        if key is None:
            shape.append(1)
        elif isinstance(key, slice):
            if key.step is not None and whole(key.step) < 1:
                reject("slice", "A tensor's step must be positive. Use flip.")
            shape.append(len(range(next(counts))[key]))
        elif isinstance(key, Tensor):
            next(counts)
            lists.append(key)
            places.add(len(shape))
        elif key is not Ellipsis and not -(count := next(counts)) <= key < count:
            reject("slice", SizeError(f"Index {key} is past the end of an axis of {count}."))
    # Lists of indexes next to each other stay in place, and otherwise their axes come first.
    place = places.pop() if len(places) == 1 else 0
    picked: Any = broadcast([one.shape for one in lists]) if lists else ()
    return (*shape[:place], *picked, *shape[place:])
