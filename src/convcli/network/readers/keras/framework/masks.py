"""Masks are not followed from layer to layer, which is sound while they change no shape."""

from typing import Any

from convcli.network.readers.keras.framework.calls import active_trace, attempt
from convcli.network.readers.keras.framework.tensors import constant, dims_of, flatten, is_tensor
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown


def doubt_mask(layer: Any, args: Any, keywords: dict[str, Any], result: Any) -> Any:
    """The result of a call with no mask, unless a mask may reach it and would change its shape."""
    is_plain = len(args) == 1 and is_tensor(args[0]) and keywords.get("mask") is None
    if not is_plain or "mask" not in type(layer).call.parameters or isinstance(result, Unknown):
        return result
    if not any(map(_makes_mask, active_trace().layers.values())):
        return result
    shape = dims_of(args[0])
    masked = attempt(
        lambda: layer.call(constant(shape), **keywords | {"mask": constant(shape[:2])})
    )
    if isinstance(masked, Unknown) or _shapes(masked) == _shapes(result):
        return result
    return current().unknown("A shape that depends on whether there is a mask is not read", "data")


def _makes_mask(layer: Any) -> bool:
    return vars(layer).get("mask_zero") is True or type(layer).__name__ == "Masking"


def _shapes(nest: Any) -> list[Any]:
    return [dims_of(one) for one in flatten(nest) if is_tensor(one)]
