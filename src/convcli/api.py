"""The Python functions. Their keywords are the commands' long options."""

from os import PathLike, fspath
from typing import Any

from numpy.typing import ArrayLike

from convcli.core.layer import Kernel, Layer, Settings
from convcli.core.numeric import Array


def conv1d(x: ArrayLike, kernel: ArrayLike | str, **options: Any) -> Array:
    """Slide a kernel along a signal.

    >>> conv1d([1, 2, 3], [4, 5], padding="full", flip=True).tolist()
    [4, 13, 22, 15]

    `x` is L, C,L or N,C,L. The kernel and the options are those of `conv2d`.
    """
    return _convolve(x, kernel, 1, options)


def conv2d(x: ArrayLike, kernel: ArrayLike | str, **options: Any) -> Array:
    """Slide a kernel over a matrix.

    >>> conv2d([[0, 1, 2], [3, 4, 5], [6, 7, 8]], [[0, 1], [2, 3]]).tolist()
    [[19, 25], [37, 43]]

    `x` is H,W, C,H,W or N,C,H,W. The kernel is an array, text as -k takes it ("sobel-x",
    "1 0; 0 -1"), or a list of such texts. Whole numbers give int64, or Python integers where that
    would wrap; float32 stays float32; anything else gives float64.

    Options: stride, dilation, padding, groups, transposed, output_padding, border, flip,
    channels_first, channels_last, normalize, pointwise, bias, activation, pool, offsets, mask,
    exact and like. Bad values raise ConvError, which is a ValueError.
    """
    return _convolve(x, kernel, 2, options)


def filter_image(image: Any, kernel: ArrayLike | str = "sobel", **options: Any) -> Array:
    """Filter a picture: an H,W or H,W,C array, a Pillow image, or a file's path.

    >>> import numpy as np
    >>> filter_image(np.uint8([[0, 0, 50, 50]]), "sobel").tolist()
    [[0, 200, 200, 0]]

    The result has the picture's type: uint8, uint16, or floats whose white is 1. With `raw=True`
    it holds the filter's own values instead. A bank gives its maps along the last axis.

    Options: then, stride, dilation, padding, border, flip, normalize, bias, activation, map, scale,
    color, gray, threshold, invert, low, high, tensor, channels_first, channels_last, jobs
    and raw.
    """
    from convcli.images.in_memory import filter_in_memory

    then = options.pop("then", None)
    if then is not None and not (isinstance(then, list | tuple) and not then):
        options["then"] = _several(then)
    return filter_in_memory(image, _several(kernel), _with_one_order(options))


def _convolve(x: object, kernel: object, dims: int, options: dict[str, Any]) -> Array:
    settings = Settings(**_with_one_order(options))
    kernels = [_kernel(one, dims, settings) for one in _several(kernel)]
    return Layer.of(x, kernels, dims, settings).result()


def _with_one_order(options: dict[str, Any]) -> dict[str, Any]:
    """channels_first is channels_last, the other way round."""
    if (first := options.pop("channels_first", None)) is not None:
        options.setdefault("channels_last", not first)
    return options


def _several(kernel: object) -> list[Any]:
    """A list is one kernel's rows, unless it holds text."""
    if isinstance(kernel, list | tuple) and any(isinstance(one, str) for one in kernel):
        return list(kernel)
    return [fspath(kernel) if isinstance(kernel, PathLike) else kernel]


def _kernel(kernel: object, dims: int, settings: Settings) -> Kernel:
    if not isinstance(kernel, str):
        return Kernel(kernel)
    from convcli.arrays import Reading
    from convcli.arrays.kernel import read_kernel

    return read_kernel(kernel, Reading(dims, exact=settings.exact), bool(settings.stated_order))
