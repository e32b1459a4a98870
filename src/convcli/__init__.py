"""A convolution calculator and image filter.

>>> import convcli
>>> convcli.conv1d([1, 2, -1, 1, -3], [1, 0, -1], padding="same").tolist()
[-2, 2, 1, 2, 1]
"""

from importlib import import_module
from typing import TYPE_CHECKING

from convcli.errors import ConvError, UsageError

__version__ = "0.3.0"
__all__ = [
    "ConvError",
    "ExactComplex",
    "LayerSummary",
    "NetworkError",
    "Polynomial",
    "Solution",
    "Summary",
    "UsageError",
    "conv1d",
    "conv2d",
    "conv3d",
    "filter_image",
    "params",
    "pool",
    "shape",
]

if TYPE_CHECKING:
    from convcli.api.calculator import conv1d, conv2d, conv3d, pool
    from convcli.api.networks import params, shape
    from convcli.api.pictures import filter_image
    from convcli.core.complexes import ExactComplex
    from convcli.core.symbols import Polynomial
    from convcli.network import LayerSummary, NetworkError, Solution, Summary
else:  # hidden from type checkers, which would accept any name at all
    _HOMES = {
        **dict.fromkeys(["conv1d", "conv2d", "conv3d", "pool"], "api.calculator"),
        **dict.fromkeys(["params", "shape"], "api.networks"),
        **dict.fromkeys(["LayerSummary", "NetworkError", "Solution", "Summary"], "network"),
        "filter_image": "api.pictures",
        "ExactComplex": "core.complexes",
        "Polynomial": "core.symbols",
    }

    def __getattr__(name: str) -> object:
        """Import on first use, so that `shape` and `params` never wait for NumPy."""
        if name not in _HOMES:
            raise AttributeError(f"module 'convcli' has no attribute {name!r}")
        return getattr(import_module(f"convcli.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
