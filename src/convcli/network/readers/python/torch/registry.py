"""How a rule becomes a function of torch and a method of tensors."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from convcli.network.readers.python.language.values import UnknownError
from convcli.network.readers.python.torch.tensor import (
    FUNCTIONS,
    RESHAPING,
    Tensor,
    as_tensor,
    forget,
    make,
    reject,
    values_of,
)

_NUMPY_WORDS = {"axis": "dim", "keepdims": "keepdim"}


def operation(
    *names: str, is_method: bool = True, is_function: bool = True
) -> Callable[[Callable[..., Any]], Any]:
    """Offer a function as torch.name, and as a method of tensors, in place too."""

    def register(function: Callable[..., Any]) -> Any:
        @wraps(function)
        def checked(*args: Any, **keywords: Any) -> Any:
            if keywords:
                keywords = {_NUMPY_WORDS.get(key, key): value for key, value in keywords.items()}
            if isinstance(out := keywords.pop("out", None), Tensor):
                return in_place(lambda _: checked(*args, **keywords), may_reshape=True)(out)
            if is_method:
                as_tensor(args[0] if args else keywords.get("input"))
            return function(*args, **keywords)

        for name in names or (function.__name__.strip("_"),):
            if is_function and not name.startswith("__"):
                FUNCTIONS[name] = checked
            if is_method:
                setattr(Tensor, name, checked)
            if is_method and not name.endswith("_"):
                FUNCTIONS[f"{name}_"] = in_place(checked, f"{name}_" in RESHAPING)
                setattr(Tensor, f"{name}_", FUNCTIONS[f"{name}_"])
        return checked

    return register


def in_place(function: Callable[..., Any], may_reshape: bool = False) -> Callable[..., Tensor]:
    def change(tensor: Tensor, /, *args: Any, **keywords: Any) -> Tensor:
        try:
            result = function(tensor, *args, **keywords)
        except UnknownError as error:
            if may_reshape:
                forget(tensor, error.unknown)
                return tensor
            result = None
        if not isinstance(result, Tensor):  # whatever the operand, the shape stays
            result = make(tensor.shape)
        if result.shape != tensor.shape:
            if not may_reshape:
                reject("add", "An operation in place cannot make its tensor larger. Use x = x + y.")
            tensor.shape = result.shape
        if tensor._values is not None:
            tensor._values = values_of(result)
        vars(tensor)["_node"] = result._node or tensor._node
        return tensor

    return change


function = partial(operation, is_method=False)
method = partial(operation, is_function=False)
