"""What every tensor function shares: its many spellings, and being noted when given symbols."""

from collections.abc import Callable
from typing import Any

from convcli.network.layers import Dims
from convcli.network.readers.keras.framework.calls import has_symbols, note_call
from convcli.network.readers.keras.framework.tensors import OPEN_SIZE, flatten, is_tensor
from convcli.network.readers.keras.table.settings import whole
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown, UnknownError, known

_FIRST = ("x", "x1", "input", "inputs", "tensor", "input_tensor", "value", "values", "tensors", "a",
          "images", "image", "features", "logits", "params", "xs", "t", "indices",
          "signals", "signal", "stfts", "lengths", "diagonal")  # fmt: skip
_SYNONYMS = {
    "keep_dims": "keepdims", "newshape": "shape", "perm": "axes", "pattern": "axes", "dim": "axis",
    "multiples": "repeats", "rep": "repeats", "paddings": "pad_width", "x2": "y", "b": "y",
    "num_or_size_splits": "parts", "indices_or_sections": "parts", "depth": "num_classes",
    "reduction_indices": "axis", "dims": "shape", "sizes": "size", "ksize": "pool_size",
    "filters": "kernel", "filter": "kernel", "dilations": "dilation_rate", "limit": "stop",
    "delta": "step", "rates": "dilation_rate", "M": "num_columns",
}  # fmt: skip


_IDLE = ("name", "dtype", "out_type", "output_type", "conjugate", "is_stable", "sparse")


def operation(function: Callable[..., Any]) -> Callable[..., Any]:
    """TensorFlow, keras.ops and the backend agree on the order of arguments, not on names."""
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    takes_any = code.co_flags & 0x08

    def call(*args: Any, **given: Any) -> Any:
        known(given.get("**"))
        if not args and names[:1] == ("x",):
            args = tuple(given.pop(name) for name in [one for one in _FIRST if one in given][:1])
        keywords = {
            name if name in names else _SYNONYMS.get(name, name): value
            for name, value in given.items()
            if name in (*names, "axis", *_SYNONYMS) or not (name in _IDLE or value is None)
        }
        if not takes_any and (unread := keywords.keys() - {*names}):
            raise UnknownError(current().unknown(f"The argument {min(unread)[:40]} is not read"))
        if has_symbols((args, keywords)):
            return note_call(function, args, keywords).result
        return function(*args, **keywords)

    return call


def read_sizes(shape: Any, least: int = -1) -> Dims:
    """Whole numbers, with None where a size follows one that was left open."""
    if is_tensor(shape):
        shape = vars(shape).get("__values__", shape)
    if any(map(is_tensor, flatten(shape))):
        raise UnknownError(current().unknown("A size that is computed as a tensor is not read"))
    return tuple(
        None if isinstance(n, Unknown) and n.reason == OPEN_SIZE else whole(n, "A size", least)
        for n in flatten(shape)
    )
