"""A NumPy array, as its shape and, if it is a short row, its values."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

from convcli.network.layers import Reshape, broadcast
from convcli.network.readers.python.language import operators
from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown, UnknownError, known
from convcli.network.readers.python.standard import tools
from convcli.network.readers.python.standard.builtins import BUILT_INS, paid

MOST_VALUES = 4096  # that are kept of an array
_MASKS = (bool, "bool", "uint8")
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")


class Array(Object):
    """Its shape, and its values if it is a short row of known numbers."""

    def __init__(
        self, shape: tuple[int, ...], values: list[Any] | None = None, is_mask: bool = False
    ) -> None:
        self.is_mask = is_mask
        self.shape, self.values, self.ndim, self.size = shape, values, len(shape), math.prod(shape)

    def tolist(self) -> list[Any]:
        if self.values is None:
            raise UnknownError(current().unknown("The values of an array are not known", "data"))
        return list(self.values)

    def astype(self, kind: Any, **options: Any) -> "Array":
        if isinstance(kind, Unknown) or kind in _MASKS:
            return Array(self.shape, is_mask=True)  # as an index, it picks by its values
        is_known = self.values is not None and kind in (int, float, "int", "float", "float32")
        cast = int if is_known and kind in (int, "int") else float
        return make_row(map(cast, self.tolist())) if is_known else Array(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __getitem__(self, key: Any) -> Any:
        if self.values is not None and isinstance(key, int | slice):
            return make_row(self.values[key]) if isinstance(key, slice) else self.values[key]
        keys = list(key) if isinstance(key, tuple) else [key]
        if not all(isinstance(one, int | slice | None) or one is Ellipsis for one in keys):
            return self._unread()
        spare = self.ndim - sum(isinstance(one, int | slice) for one in keys)
        place = keys.index(Ellipsis) if Ellipsis in keys else len(keys)
        keys[place : place + 1] = [slice(None)] * spare
        counts = iter(self.shape)
        parts = [range(1) if one is None else range(next(counts))[one] for one in keys]
        shape = tuple(len(part) for part in parts if isinstance(part, range))
        return Array(shape) if shape else self._unread().derive("number")

    def reshape(self, *shape: Any) -> "Array":
        counts = shape[0] if isinstance(shape[0], tuple | list) else shape
        known(counts)
        return Array(Reshape(tuple(counts)).apply([self.shape]).outputs[0])  # type: ignore[arg-type]

    def __setitem__(self, key: Any, value: Any) -> None:
        values = self.values and self.tolist()
        if values and isinstance(key, int) and isinstance(value, int | float):
            values[key] = type(values[key])(value)
        self.values = values if isinstance(key, int) and isinstance(value, int | float) else None

    def __bool__(self) -> bool:
        return bool(self._unread())

    def _unread(self, *other: Any) -> Any:
        return current().unknown("This use of an array is not read", "data")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in SUMMARIES:
            return lambda: SUMMARIES[name](self)
        if name in ("flatten", "ravel", "copy"):
            shape = self.shape if name == "copy" else (self.size,)
            return lambda: Array(shape, self.values, self.is_mask)
        if name == "transpose":
            return get_attribute(hand_on("array", self), name)
        if name == "T":
            return Array(self.shape[::-1], self.values)
        return self._unread()

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = _unread


def make_row(items: Any) -> Array:
    values = list(paid(items))
    if any(isinstance(value, float) for value in values):
        values = [float(value) for value in values]
    return Array((len(values),), values if len(values) <= MOST_VALUES else None)


def is_table(items: list[Any]) -> bool:
    current().spend(len(items) // 50)
    return all(type(x) is float or (type(x) is Unknown and x.kind == "number") for x in items)


def as_array(items: Any, dtype: Any = None) -> Any:
    known(items if isinstance(items, Unknown) else None)
    if isinstance(items, int | float):
        return items
    if isinstance(items, list) and len(items) >= 32 and is_table(items):
        return Array((len(items),))  # a table, not sizes
    if not isinstance(items, Array):
        rows = [as_array(item) for item in paid(items if not isinstance(items, str) else None)]  # type: ignore[arg-type]
        is_nested = bool(rows) and isinstance(rows[0], Array)
        items = Array((len(rows), *rows[0].shape)) if is_nested else make_row(rows)
    return items if dtype is None else items.astype(dtype)


def _apply(name: str, left: Any, right: Any) -> Any:
    return operators.apply(name, left, right, current())


def _combine(name: str, left: Any, right: Any) -> Any:
    arrays = [as_array(one) for one in (left, right)]
    shape: Any = broadcast([one.shape for one in arrays if isinstance(one, Array)])
    if any(isinstance(one, Array) and (not one.values or one.shape != shape) for one in arrays):
        return Array(shape)
    length = shape[0]
    rows = [one.values if isinstance(one, Array) else [one] * length for one in arrays]
    return make_row(_apply(name, a, b) for a, b in zip(*rows, strict=True))


def _operator(name: str, is_reflected: bool) -> Callable[[Array, Any], Any]:
    def operate(array: Array, other: Any) -> Any:
        if isinstance(other, Object) and not isinstance(other, Array | tuple):
            return NotImplemented
        return _combine(name, *((other, array) if is_reflected else (array, other)))

    return operate


for _name in _ARITHMETIC:
    setattr(Array, f"__{_name}__", _operator(_name, False))
    setattr(Array, f"__r{_name}__", _operator(_name, True))


def linspace(start: float, stop: float, num: int = 50) -> list[float]:
    step = (stop - start) / max(num - 1, 1)
    inner = [start + index * step for index in BUILT_INS["range"](num)]
    return [*inner[:-1], float(stop)] if num > 1 else inner


def _summary(function: Callable[[Any], Any]) -> Callable[..., Any]:
    def summarise(items: Any, dtype: Any = None) -> Any:
        return function(
            [items] if isinstance(items, int | float) else as_array(items, dtype).tolist()
        )

    summarise.__module__ = "math"
    return summarise


SUMMARIES: dict[str, Callable[..., Any]] = {
    **{name: _summary(BUILT_INS[name]) for name in ("sum", "min", "max")},
    **dict.fromkeys(("prod", "product"), _summary(tools.PACKAGES["math"]["prod"])),
    "mean": _summary(lambda values: math.fsum(values) / len(values)),
    "cumsum": lambda items: make_row(accumulate(as_array(items))),
    "cumprod": lambda items: make_row(accumulate(as_array(items), partial(_apply, "mul"))),
}


def hand_on(name: str, /, *args: Any, **keywords: Any) -> Any:
    """A library whose tensors follow NumPy may offer their rules for the rest."""
    if (rules := current().state.get("numpy")) is None:
        return current().unknown(f"numpy.{name} is not read", "data")
    return rules(name, *args, **keywords)
