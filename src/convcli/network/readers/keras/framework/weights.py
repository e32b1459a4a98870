"""The weights of Keras's own layers, as code reads them."""

from math import prod
from typing import Any

from convcli.network.layers import Dims
from convcli.network.model import Parameter, Role, Tensor
from convcli.network.readers.keras.framework.layer import Layer
from convcli.network.readers.keras.framework.tensors import KerasTensor
from convcli.network.readers.keras.table.settings import Settings
from convcli.network.readers.python.language.run import current


class StockWeight(KerasTensor):
    """It has the key under which its layer counts it, so tied weights count once."""

    def __init__(self, layer: Layer, shape: Any, role: Role) -> None:
        own = Parameter((id(layer), role), prod(shape), role, not layer.trainable)
        super().__init__(Tensor(shape, parameters=(own,)))
        vars(self)["__layer__"] = layer

    def __setattr__(self, name: str, value: Any) -> None:
        if name.endswith("trainable"):
            cause = current().unknown("Freezing one weight of a layer is not read")
            current().spoil(vars(self)["__layer__"], cause)

    def assign(self, *args: Any, **options: Any) -> "StockWeight":
        return self


def weight_shapes(name: str, s: Settings, shape: Dims) -> dict[str, Dims]:
    """Those of the layer of this name, for this input. Empty where they are not read."""
    if name == "Embedding":
        return {"embeddings": (s.input_dim, s.output_dim)}
    is_conv = name.startswith("Conv") and s.kind == "conv"
    if not (is_conv or name == "Dense") or len(shape) < 2:
        return {}
    if not (depth := shape[1 if is_conv and s.data_format == "channels_first" else -1]):
        return {}
    width = s.filters if is_conv else s.units
    ends = (width, depth) if "Transpose" in name else (depth // getattr(s, "groups", 1), width)
    kernel = (*getattr(s, "kernel_size", ()), *ends)
    return {"kernel": kernel, **({"bias": (width,)} if s.use_bias else {})}
