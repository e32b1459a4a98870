"""The fast way in: plain numbers go through a JSON parser. None means 'take the careful way'."""

from collections.abc import Sequence

import numpy as np

from convcli.arrays.model import Array

NUMBER_BYTES = b"0123456789.eE+-"
WORTHWHILE = 1_000  # bytes of text, below which the import costs more than it saves


def table(data: bytes, delimiter: str, width: int, columns: Sequence[int]) -> Array | None:
    """Some columns of lines that each hold `width` numbers and nothing else."""
    separator = delimiter.encode()
    skeleton = data.translate(None, NUMBER_BYTES)
    if skeleton != (separator * (width - 1) + b"\n") * (len(skeleton) // width):
        return None
    numbers = _load(data[:-1].translate(bytes.maketrans(separator + b"\n", b",,")))
    if numbers is None:
        return None
    if list(columns) == list(range(width)):
        values = _array(numbers)
        return None if values is None else values.reshape(-1, width)
    values = _array([numbers[column::width] for column in columns])
    return None if values is None else values.T


def words(texts: Sequence[str]) -> Array | None:
    """Words that are each one number."""
    data = ",".join(texts).encode(errors="replace")
    if len(data) < WORTHWHILE or data.translate(None, NUMBER_BYTES + b"naifNI") != b"," * (
        len(texts) - 1
    ):
        return None
    numbers = _load(data)
    return _floats(texts, data) if numbers is None else _array(numbers)


def _load(data: bytes) -> list[float] | None:
    if len(data) < WORTHWHILE:
        return None
    import orjson

    try:
        numbers: list[float] = orjson.loads(b"[%b]" % data)
    except orjson.JSONDecodeError:
        return None
    return numbers


def _array(numbers: Sequence[object]) -> Array | None:
    values = np.array(numbers)
    # Integers past 64 bits have been rounded to floats by now, so no such size is trusted.
    return values if values.dtype == np.int64 or np.abs(values).max() < 2.0**63 else None


def _floats(texts: Sequence[str], data: bytes) -> Array | None:
    """Floats as JSON does not spell them: 1., .5, +1.5, nan."""
    if not data.translate(None, b"0123456789+-,"):
        return None
    try:
        values = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return None
    overflowed = np.isinf(values).sum() != data.lower().count(b"inf")
    return None if overflowed else values
