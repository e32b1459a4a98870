"""Finding whether a kernel is a column times a row."""

import math

import numpy as np

from convcli.core.numeric import Array, is_float, is_whole

_BINARY_PLACES = 2.0**20


def separate(kernel: Array) -> tuple[Array, Array] | None:
    """The column and row whose outer product is the kernel: 1 2 1 and -1 0 1 for sobel-x.

    Whole numbers, halves and so on factor exactly, so that exact results stay exact.
    Fraction objects are left as they are.
    """
    if min(kernel.shape) < 2 or not kernel.any():
        return None
    if not is_float(kernel):
        return _separate_whole(kernel.astype(object)) if is_whole(kernel) else None
    if not np.isfinite(kernel).all():
        return None
    row, column = np.unravel_index(abs(kernel).argmax(), kernel.shape)
    down, across = kernel[:, column], kernel[row] / kernel[row, column]
    slack = 8 * np.finfo(kernel.dtype).eps * abs(kernel)
    if not (abs(np.outer(down, across) - kernel) <= slack).all():
        return None
    if abs(kernel[row, column]) < 2**40:
        scaled = kernel.astype(np.float64) * _BINARY_PLACES
        if np.array_equal(scaled, np.rint(scaled)):
            whole = _separate_whole(scaled.astype(np.int64).astype(object))
            return whole and (whole[0].astype(float) / _BINARY_PLACES, whole[1].astype(float))
    return down, across


def _separate_whole(kernel: Array) -> tuple[Array, Array] | None:
    row, column = np.argwhere(kernel != 0)[0]
    across = kernel[row] // math.gcd(*kernel[row])
    across = -across if across.sum() < 0 else across
    down = kernel[:, column] // across[column]
    return (down, across) if np.array_equal(np.outer(down, across), kernel) else None
