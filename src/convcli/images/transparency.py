"""Filtering pictures with alpha, so that colour which cannot be seen has no effect."""

import numpy as np

from convcli.core.numeric import Array, DType
from convcli.images.planes import Planes, white_of

INVISIBLE = 1e-7  # of full opacity


def has_alpha(planes: Planes) -> bool:
    return planes.shape[0] in (2, 4)


def _seen(strip: Array, dtype: DType) -> tuple[Array, Array]:
    """Each colour times its opacity, and the opacity, from 0 to 1."""
    opacity = np.divide(strip[-1:], white_of(strip.dtype), dtype=dtype)
    seen = np.multiply(strip[:-1], opacity, dtype=dtype)
    return (np.where(opacity > 0, seen, 0) if strip.dtype.kind == "f" else seen), opacity


def over_white(planes: Planes, dtype: DType) -> Planes:
    def lay(strip: Array) -> Array:
        seen, opacity = _seen(strip, dtype)
        seen += (1 - opacity) * white_of(strip.dtype)
        return seen

    return planes.then(lay, dtype, planes.shape[0] - 1)


def flattened(picture: Planes) -> Planes:
    """A picture of whole samples, without its alpha if it has any."""
    if not has_alpha(picture):
        return picture
    laid = over_white(picture, np.dtype(np.float32))
    return laid.then(lambda strip: np.rint(strip).astype(picture.dtype), picture.dtype)


def over_black_and_white(planes: Planes, dtype: DType) -> Planes:
    """The picture twice. Whatever its colour, a shape stands out from one of the two grounds."""

    def lay(strip: Array) -> Array:
        seen, opacity = _seen(strip, dtype)
        return np.concatenate([seen, seen + (1 - opacity) * white_of(strip.dtype)])

    return planes.then(lay, dtype, 2 * (planes.shape[0] - 1))


def stronger_ground(planes: Planes) -> Planes:
    """Of the answers over black and over white, the one further from zero."""

    def pick(strip: Array) -> Array:
        on_black, on_white = np.split(strip, 2)
        return np.where(abs(on_black) > abs(on_white), on_black, on_white)

    return planes.then(pick, planes.dtype, planes.shape[0] // 2)


def premultiplied(planes: Planes, dtype: DType) -> Planes:
    return planes.then(lambda strip: np.concatenate(_seen(strip, dtype)), dtype)


def straightened(planes: Planes, gain: float, white: int) -> Planes:
    """Undo `premultiplied` after filters whose weights sum to `gain`, which alpha must not feel."""

    def divide(strip: Array) -> Array:
        opacity = strip[-1] / gain
        straight = np.empty_like(strip)
        np.divide(strip[:-1], np.where(opacity > INVISIBLE, opacity, np.inf), out=straight[:-1])
        np.multiply(opacity.clip(0, 1), white, out=straight[-1])
        return straight

    return planes.then(divide, planes.dtype)
