"""The activation that a layer is given."""

from types import FunctionType
from typing import Any

from convcli.errors import ConvError, quoted, suggestion
from convcli.network.readers.keras.framework.calls import session
from convcli.network.readers.keras.framework.layer import Layer
from convcli.network.readers.keras.framework.tensors import (
    KerasTensor,
)
from convcli.network.readers.keras.table.settings import (
    UnreadSettingError,
)
from convcli.network.readers.python.language.functions import Function

ACTIVATIONS = """
    celu elu exponential gelu hard_shrink hard_sigmoid hard_silu hard_swish hard_tanh leaky_relu
    linear log_sigmoid log_softmax mish relu relu6 selu sigmoid silu soft_shrink softmax softplus
    softsign sparse_plus sparse_sigmoid sparsemax squareplus swish tanh tanh_shrink threshold
""".split()  # noqa: SIM905
_LAYER_ACTIVATIONS = ("LeakyReLU", "ReLU", "ELU", "Softmax")  # which Keras 2 takes by name


def check_activation(activation: Any) -> None:
    if not isinstance(activation, str):
        return
    if activation in ("glu", "crelu"):
        raise UnreadSettingError(f"{activation} changes the size, which Keras does not allow for.")
    if activation not in (*ACTIVATIONS, *_LAYER_ACTIVATIONS) and not session().takes_any_activation:
        hint = suggestion(activation.lower(), ACTIVATIONS)
        raise ConvError(f"Keras has no activation {quoted(activation)}.{hint}")


def activate(activation: Any, tensor: KerasTensor) -> Any:
    """Keras takes an activation to keep the shape. One that is a layer may hold weights."""
    if isinstance(activation, type) and issubclass(activation, Layer):
        raise ConvError(f"The activation is a class. Make a layer of it: {activation.__name__}().")
    if isinstance(activation, Layer) and activation.__signature__():
        return activation(tensor)
    may_resize = isinstance(activation, FunctionType) and "keeps_shape" not in vars(activation)
    if isinstance(activation, Function) or may_resize:
        result = activation(tensor)
        return result if isinstance(result, KerasTensor) else tensor
    return tensor
