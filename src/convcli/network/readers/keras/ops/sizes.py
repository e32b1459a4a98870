"""What tf.shape gives. It is a tensor, so + and * work on each size, and do not join or repeat."""

from collections.abc import Callable
from typing import Any

from convcli.network.readers.keras.framework.tensors import TensorShape, is_tensor
from convcli.network.readers.python.language import operators
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import UnknownError


def _on_each(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    def apply(sizes: "Sizes", other: Any) -> Any:
        other = vars(other).get("__values__", other) if is_tensor(other) else other
        if isinstance(other, int | float):
            other = [other]
        if not isinstance(other, list | tuple) or len(other) not in (1, len(sizes)):
            raise UnknownError(current().unknown("This arithmetic on a shape is not read", "data"))
        pairs = zip(sizes, [*other] * (len(sizes) if len(other) == 1 else 1), strict=True)
        step = -1 if is_reflected else 1
        operands = (pair[::step] for pair in pairs)
        return Sizes([operators.apply(name, left, right, current()) for left, right in operands])

    return apply


class Sizes(TensorShape):
    __add__ = __radd__ = _on_each("add")
    __mul__ = __rmul__ = _on_each("mul")
    __sub__, __rsub__ = _on_each("sub"), _on_each("sub", is_reflected=True)
    __floordiv__, __truediv__ = _on_each("floordiv"), _on_each("truediv")
