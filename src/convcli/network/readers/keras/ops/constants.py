"""Functions that make new tensors from sizes."""

from math import ceil
from typing import Any

from convcli import limits
from convcli.network import layers
from convcli.network.layers.base import count_cells
from convcli.network.readers.keras.framework.tensors import (
    constant,
    dims_of,
    is_tensor,
)
from convcli.network.readers.keras.ops.operation import operation, read_sizes


@operation
def filled(shape: Any = (), *args: Any, **options: Any) -> Any:
    """Zeros, ones or noise."""
    return constant(read_sizes(shape, 0))


@operation
def eye(num_rows: Any, num_columns: Any = None, batch_shape: Any = None, *args: Any) -> Any:
    """Where TensorFlow has the batch, the others have a type or a diagonal."""
    batch = batch_shape if isinstance(batch_shape, list | tuple) or is_tensor(batch_shape) else ()
    sides = [num_rows, num_rows if num_columns is None else num_columns]
    return constant(read_sizes([batch, sides], 0))


@operation
def arange(start: Any = 0, stop: Any = None, step: Any = None, *dtype: Any) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    if not isinstance(stop, float) and read_sizes(stop, -limits.SETTING) == (None,):
        return constant((None,))
    return constant((max(0, ceil((stop - start) / (step or 1))),))


@operation
def linspace(start: Any, stop: Any, num: Any = 50, **options: Any) -> Any:
    return constant((*read_sizes(num, 0), *layers.broadcast([dims_of(start), dims_of(stop)])))


@operation
def meshgrid(*rows: Any, indexing: Any = "xy") -> Any:
    sizes = [count_cells(dims_of(row)) for row in rows]
    if indexing == "xy":
        sizes[:2] = sizes[:2][::-1]
    return [constant(tuple(sizes)) for _ in rows]
