"""A convolution calculator and image filter.

>>> import convcli
>>> convcli.conv1d([1, 2, -1, 1, -3], [1, 0, -1], padding="same").tolist()
[-2, 2, 1, 2, 1]
"""

from importlib import import_module
from typing import TYPE_CHECKING

from convcli.errors import ConvError

if TYPE_CHECKING:
    from convcli.api import conv1d, conv2d, filter_image
    from convcli.network import params, shape

__version__ = "0.1.0"
__all__ = ["ConvError", "conv1d", "conv2d", "filter_image", "params", "shape"]


def __getattr__(name: str) -> object:
    """Import on first use, so that `shape` and `params` never wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'convcli' has no attribute {name!r}")
    home = "convcli.network" if name in ("shape", "params") else "convcli.api"
    return getattr(import_module(home), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
