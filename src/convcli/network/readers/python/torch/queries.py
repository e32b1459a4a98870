"""What a tensor tells about itself."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.values import Unknown, UnknownError
from convcli.network.readers.python.standard.arrays import Array
from convcli.network.readers.python.torch.creation import Device, convert
from convcli.network.readers.python.torch.registry import method, operation
from convcli.network.readers.python.torch.tensor import (
    BOOL,
    MOST_VALUES,
    Parameter,
    Tensor,
    axis,
    from_data,
    values_of,
    whole,
)

method("backward", "retain_grad", "register_hook")(lambda x, *args, **options: None)
method("dim", "ndimension")(lambda x: len(x.shape))
operation("numel", "nelement")(lambda x: math.prod(x.shape))
operation("is_floating_point")(lambda x: x.dtype.is_floating_point)
method("is_contiguous")(lambda x, **options: from_data())
method("get_device")(lambda x: -1)
method("numpy")(lambda x: Array(tuple(x.shape), x._values and list(x._values), x.dtype is BOOL))


@method()
def _size(tensor: Tensor, dim: Any = None) -> Any:
    return tensor.shape if dim is None else tensor.shape[axis(dim, len(tensor.shape))]


@method("requires_grad_")
def _require_gradient(tensor: Tensor, requires_grad: Any = True) -> Tensor:
    tensor.requires_grad = requires_grad
    return tensor


@method()
def _item(tensor: Tensor) -> Any:
    if (cells := math.prod(tensor.shape)) != 1:
        raise ConvError(f"A tensor of {cells:,} values is not one number, nor true or false.")
    return (values_of(tensor) or [from_data()])[0]


@method()
def _tolist(tensor: Tensor) -> Any:
    if not tensor.shape:
        return _item(tensor)
    if len(tensor.shape) > 1 or tensor.shape[0] > MOST_VALUES:
        return from_data().derive("data")
    return list(values_of(tensor) or [from_data()] * tensor.shape[0])


def _scalar(kind: Callable[[Any], Any]) -> Callable[[Tensor], Any]:
    def read(tensor: Tensor) -> Any:
        if isinstance(value := _item(tensor), Unknown):
            raise UnknownError(value)
        return kind(value)

    return read


def _rows(tensor: Tensor) -> Iterator[Tensor]:
    return (tensor[index] for index in range(len(tensor)))  # type: ignore[index]


def _set_data(tensor: Tensor, data: Any) -> None:
    # Loaded weights are taken to fit the layer that they are loaded into.
    tensor._values = None
    if isinstance(data, Tensor) and data.shape != tensor.shape:
        tensor.shape = data.shape


for _name, _member in {
    "__bool__": _scalar(bool),
    "__int__": _scalar(int),
    "__float__": _scalar(float),
    "__index__": _scalar(whole),
    "__len__": lambda x: x.shape[0],
    "__iter__": _rows,
    "__format__": lambda x, spec: str(from_data()),
    "ndim": property(lambda x: len(x.shape)),
    "device": property(lambda x: Device()),
    "data": property(lambda x: convert(x) if isinstance(x, Parameter) else x, _set_data),
}.items():
    setattr(Tensor, _name, _member)
