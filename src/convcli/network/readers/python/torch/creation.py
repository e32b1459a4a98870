"""New tensors, and conversions."""

import math
from collections.abc import Callable
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown, known, words
from convcli.network.readers.python.standard.arrays import Array, is_table, linspace
from convcli.network.readers.python.torch.registry import function, method, operation
from convcli.network.readers.python.torch.tensor import (
    BOOL,
    COMPLEX,
    FLOAT,
    FUNCTIONS,
    LONG,
    MOST_VALUES,
    DType,
    Size,
    Tensor,
    as_tensor,
    make,
    sizes,
    values_of,
    whole,
)

DTYPES = {
    **dict.fromkeys(("float", "float32"), FLOAT),
    **dict.fromkeys(("long", "int64"), LONG),
    **dict.fromkeys(("double", "float64"), DType("float64")),
    **dict.fromkeys(("half", "float16"), DType("float16")),
    **dict.fromkeys(("int", "int32"), DType("int32")),
    **dict.fromkeys(("byte", "uint8"), DType("uint8")),
    **dict.fromkeys(("cfloat", "complex64"), COMPLEX),
    **dict.fromkeys(("short", "int16"), DType("int16")),
    **{name: DType(name) for name in ("bfloat16", "int8")},
    "bool": BOOL,
}


class Device(Object):
    """The model is read as on a machine with no GPU."""

    type, index = "cpu", None

    def __init__(self, *args: Any, **keywords: Any) -> None:
        pass

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device)

    def __hash__(self) -> int:
        return 0


def _filler(value: float | None, default: DType = FLOAT) -> Callable[..., Tensor]:
    def fill(*shape: Any, size: Any = None, dtype: Any = None, **options: Any) -> Tensor:
        counts = sizes(shape if size is None else [size])
        is_short = value is not None and len(counts) <= 1 and math.prod(counts) <= 64
        return make(counts, dtype or default, [value] * math.prod(counts) if is_short else None)

    return fill


for _name, _value in {"zeros": 0, "ones": 1, "empty": None, "rand": None, "randn": None}.items():
    FUNCTIONS[_name] = _filler(_value)
    method(f"new_{_name}")(lambda x, *shape, **options: _filler(None, x.dtype)(*shape, **options))


@function(*(f"{name}_like" for name in words("zeros ones empty rand randn full randint")))
def _like(input: Any, *args: Any, dtype: Any = None, **options: Any) -> Tensor:
    return make(as_tensor(input).shape, dtype or input.dtype)


@function()
def _full(size: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Tensor:
    return make(sizes([size]), dtype or {bool: BOOL, int: LONG}.get(type(fill_value)))


@function()
def _randint(*args: Any, size: Any = None, dtype: Any = None, **options: Any) -> Tensor:
    return make(sizes([args[-1] if size is None else size]), dtype or LONG)


@function()
def _normal(mean: Any = 0, std: Any = 1, size: Any = None, **options: Any) -> Tensor:
    return make(sizes([size]) if size is not None else as_tensor(mean + std).shape)


@function()
def _eye(n: Any, m: Any = None, dtype: Any = None, **options: Any) -> Tensor:
    return make(sizes((n, n if m is None else m)), dtype)


@function()
def _randperm(n: Any, **options: Any) -> Tensor:
    return make(sizes([n]), LONG)


@function("hann_window", "hamming_window", "blackman_window", "bartlett_window", "kaiser_window")
def _window(window_length: Any, *args: Any, **options: Any) -> Tensor:
    return make(sizes([window_length]))


@function()
def arange(*args: Any, dtype: Any = None, **options: Any) -> Tensor:
    args = (*args, *(options[name] for name in ("start", "end", "step") if name in options))
    if "step" in options and len(args) == 2:
        args = (0, *args)
    known(*(bounds := [one.item() if isinstance(one, Tensor) else one for one in args]))
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = whole(math.ceil((end - start) / step), least=0)
    values = [start + index * step for index in range(count)] if count <= 256 else None
    is_whole = all(isinstance(one, int) for one in bounds)
    return make((count,), dtype or (LONG if is_whole else FLOAT), values)


@function()
def _linspace(start: Any, end: Any, steps: Any, dtype: Any = None, **options: Any) -> Tensor:
    count = whole(steps, least=0)
    is_known = all(isinstance(one, int | float) for one in (start, end)) and count <= MOST_VALUES
    return make((count,), dtype, linspace(start, end, count) if is_known else None)


@function()
def _logspace(start: Any, end: Any, steps: Any, *args: Any, **options: Any) -> Tensor:
    return make(sizes([steps]))


@function("tensor", "as_tensor", "from_numpy", "asarray", "scalar_tensor")
def from_values(data: Any, dtype: Any = None, **options: Any) -> Tensor:
    current().spend()
    if isinstance(data, Tensor):
        return convert(data, dtype)
    if isinstance(data, Array):
        is_whole = bool(data.values) and isinstance(data.tolist()[0], int)
        own = BOOL if data.is_mask else LONG if is_whole else FLOAT
        return make(data.shape, dtype or own, data.values)
    if isinstance(data, int | float):
        return make((), dtype or {bool: BOOL, int: LONG}.get(type(data)), [data])
    if isinstance(data, complex):
        return make((), COMPLEX)
    if isinstance(data, Unknown) and data.kind == "number":
        return make((), dtype)
    if isinstance(data, str):
        raise ConvError("A tensor cannot hold text.")
    if isinstance(data, list) and len(data) > 64 and is_table(data):
        return make((len(data),), dtype)
    rows = [from_values(item) for item in current().iterate(data)]
    if len({row.shape for row in rows}) > 1:
        raise ConvError("The rows of a tensor must be of one length.")
    kinds = {row.dtype for row in rows}
    dtype = dtype or (kinds.pop() if len(kinds) == 1 else FLOAT)
    is_known = all(values_of(row) is not None and not row.shape for row in rows)
    values = [row._values[0] for row in rows] if is_known else None
    return make((len(rows), *(rows[0].shape if rows else ())), dtype, values)


def _typed(dtype: DType) -> Callable[..., Tensor]:
    def create(*args: Any, **options: Any) -> Tensor:
        if len(args) == 1 and not isinstance(args[0], int | Size):
            known(args[0] if isinstance(args[0], Unknown) else None)
            return from_values(args[0], dtype)  # type: ignore[no-any-return]
        return make(sizes(args) if args else (0,), dtype)

    vars(create)["dtype"] = dtype
    return create


for _name in words("Float Double Half Long Int Byte Bool"):
    FUNCTIONS[f"{_name}Tensor"] = _typed(DTYPES[_name.lower()])
method("new")(lambda x, *args, **options: _typed(x.dtype)(*args))
method("new_tensor")(lambda x, data, dtype=None, **_: from_values(data, dtype or x.dtype))
method("new_full")(lambda x, size, *args, dtype=None, **_: make(sizes([size]), dtype or x.dtype))


def convert(tensor: Tensor, dtype: Any = None) -> Tensor:
    """The same cells, so it makes no row of the table."""
    result = make(tensor.shape, dtype or tensor.dtype, values_of(tensor))
    weights = tensor._weights or (tensor,) * (tensor._node is None)
    vars(result).update(_node=tensor._node, _weights=weights)
    return result


@method("to", "type", "type_as")
def _to(tensor: Tensor, *args: Any, **options: Any) -> Tensor:
    given = (getattr(one, "dtype", one) for one in (*args, options.get("dtype")))
    dtype = next((one for one in given if isinstance(one, DType)), tensor.dtype)
    return tensor if dtype is tensor.dtype else convert(tensor, dtype)


for _name in words("float double half bfloat16 long int short byte bool cfloat"):
    method(_name)(lambda x, _dtype=DTYPES[_name], **options: _to(x, _dtype))
method("cpu", "cuda", "contiguous", "pin_memory")(lambda x, *args, **options: x)
operation("clone", "detach")(lambda input, **options: convert(input))
