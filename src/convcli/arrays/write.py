"""Arrays as bytes that read back the same: plain text, CSV, JSON and .npy."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from convcli.core.numeric import Array, DType
from convcli.errors import ConvError

CHUNK = 1 << 16  # values


def encode(
    values: Array, format: str, *, dims: int, channels_last: bool = False
) -> Iterator[bytes]:
    """The array in "plain", "csv", "json" or "npy". Axes beyond `dims` are channels and batch."""
    if format == "npy":
        return _npy(_without_objects(values))
    order = channels_last if values.ndim > dims else None
    if format == "json":
        return _json(values, order)
    return _text(values, {"plain": b" ", "csv": b","}[format], order)


def _text(values: Array, delimiter: bytes, channels_last: bool | None) -> Iterator[bytes]:
    if channels_last is not None:
        shape = " ".join(map(str, values.shape))
        yield f"# shape: {shape}{' channels-last' if channels_last else ''}\n".encode()
    width = values.shape[-1] if values.ndim > 1 else 1
    for start, chunk in _chunks(values):
        data = np.frombuffer(_listed(chunk, quote="") + b",", np.uint8)
        if width == 1:
            yield data.tobytes().replace(b",", b"\n")
            continue
        row_ends = np.flatnonzero(data == ord(","))[(-start - 1) % width :: width]
        data = data.copy()
        data[row_ends] = ord("\n")
        yield data.tobytes().replace(b",", delimiter)


def _json(values: Array, channels_last: bool | None) -> Iterator[bytes]:
    order = "" if channels_last is None else f'"channels_last": {str(channels_last).lower()}, '
    yield f'{{"shape": {list(values.shape)}, {order}"output": '.encode()
    yield from _json_list(values)
    yield b"}\n"


def _json_list(values: Array) -> Iterator[bytes]:
    yield b"["
    step = max(1, CHUNK * len(values) // max(1, values.size))
    for start in range(0, len(values), step):
        yield b"," if start else b""
        if values[start : start + 1].size > CHUNK:
            yield from _json_list(values[start])
        else:
            yield _listed(values[start : start + step], quote='"')
    yield b"]"


def _chunks(values: Array) -> Iterator[tuple[int, Array]]:
    """Runs of values in row order, each with its offset. Never a copy of the whole array."""
    flat = values.reshape(-1) if values.flags.c_contiguous else values.flat
    return ((start, flat[start : start + CHUNK]) for start in range(0, values.size, CHUNK))


def _listed(values: Array, quote: str) -> bytes:
    """The array as JSON, less its outer brackets. What JSON has no number for goes in `quote`."""
    if values.dtype == object:
        return _spelt(values.tolist(), quote)[1:-1].encode()
    import orjson

    # Text is read as float64, so a float32 needs all the digits of that to keep its value.
    values = np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else None)
    data = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    if b"n" in data:  # orjson writes null for whatever is not finite
        lost = values[~np.isfinite(values)].tolist()
        data = data.replace(b"null", f"{quote}%a{quote}".encode()) % tuple(lost)
    return data


def _spelt(value: Any, quote: str) -> str:
    """Python's own numbers, in nested lists."""
    from decimal import Decimal  # unlike int, it writes any number of digits

    if isinstance(value, list):
        return f"[{','.join(_spelt(item, quote) for item in value)}]"
    if isinstance(value, float):
        return str(value) if np.isfinite(value) else f"{quote}{value}{quote}"
    top, bottom = Decimal(int(value.numerator)), Decimal(int(value.denominator))
    return str(top) if bottom == 1 else f"{quote}{top}/{bottom}{quote}"


def _without_objects(values: Array) -> Array:
    if values.dtype != object:
        return values
    if not all(getattr(v, "denominator", 0) == 1 and -(2**63) <= v < 2**63 for v in values.flat):
        raise ConvError(
            "A .npy file cannot hold fractions or integers past 64 bits. "
            "Write text or JSON instead: -o result.txt or -o result.json."
        )
    return values.astype(np.int64)


def npy_header(shape: tuple[int, ...], dtype: DType) -> bytes:
    header = io.BytesIO()
    fields = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def _npy(values: Array) -> Iterator[bytes]:
    yield npy_header(values.shape, values.dtype)
    for _, chunk in _chunks(values):
        yield chunk.tobytes()
