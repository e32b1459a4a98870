"""The slow, obvious loops that everything else is tested against, and random layers to try."""

import itertools
import math

import numpy as np

NUMPY_BORDERS = {
    "zeros": "constant",
    "replicate": "edge",
    "reflect": "reflect",
    "symmetric": "symmetric",
    "circular": "wrap",
}


def pads(padding, n, k, s, d):
    span = d * (k - 1) + 1
    if not isinstance(padding, str):
        return padding
    total = max((math.ceil(n / s) - 1) * s + span - n, 0)
    return {
        "valid": (0, 0),
        "same": (total // 2, total - total // 2),
        "same-lower": (total - total // 2, total // 2),
        "full": (span - 1, span - 1),
        "causal": (span - 1, 0),
    }[padding]


def all_pads(x, w, stride, dilation, padding):
    words = [padding] * len(stride) if isinstance(padding, str) else padding
    return list(map(pads, words, x.shape[2:], w.shape[2:], stride, dilation))


def convolve(x, w, stride, dilation, padding, groups=1, border="zeros", flip=False):
    """N,C,… by F,C/g,…, in Python's own numbers. None if the kernel does not fit."""
    sides = all_pads(x, w, stride, dilation, padding)
    cells = np.pad(
        np.arange(1, x.size + 1).reshape(x.shape), [(0, 0)] * 2 + sides, NUMPY_BORDERS[border]
    )
    x = np.array([0, *x.ravel().tolist()], object)[cells]
    w = np.flip(w, tuple(range(2, w.ndim))).astype(object) if flip else w.astype(object)
    geometry = zip(x.shape[2:], w.shape[2:], stride, dilation, strict=True)
    size = [(n - d * (k - 1) - 1) // s + 1 for n, k, s, d in geometry]
    if min(size) < 1:
        return None
    y = np.zeros((len(x), len(w), *size), object)
    for n, f, *out in np.ndindex(y.shape):
        for c, *tap in np.ndindex(w.shape[1:]):
            at = (o * s + t * d for o, s, t, d in zip(out, stride, tap, dilation, strict=True))
            channel = f // (len(w) // groups) * w.shape[1] + c
            y[n, f, *out] += x[n, channel, *at] * w[f, c, *tap]
    return y


def transposed(x, w, stride, dilation, padding, output_padding, groups=1):
    """Each input cell stamps the C,F/g,… kernel onto the output, which is then trimmed."""
    x, w = x.astype(object), w.astype(object)
    geometry = zip(x.shape[2:], w.shape[2:], stride, dilation, output_padding, strict=True)
    size = [(n - 1) * s + d * (k - 1) + 1 + extra for n, k, s, d, extra in geometry]
    y = np.zeros((len(x), w.shape[1] * groups, *size), object)
    for (n, c, *cell), (f, *tap) in itertools.product(np.ndindex(x.shape), np.ndindex(w.shape[1:])):
        at = (i * s + t * d for i, s, t, d in zip(cell, stride, tap, dilation, strict=True))
        y[n, c // (len(w) // groups) * w.shape[1] + f, *at] += x[n, c, *cell] * w[c, f, *tap]
    kept = [
        slice(before, max(0, n - after)) for n, (before, after) in zip(size, padding, strict=True)
    ]
    return y[..., *kept] if y[..., *kept].size else None


def random_layer(rng, dims, is_transposed=False):
    """Whole-number input and weights, and options that cover the whole geometry."""

    def each(low, high):
        return rng.integers(low, high + 1, dims).tolist()

    groups, batch, depth, filters = (int(rng.choice([1, 1, 2, 3])) for _ in range(4))
    x = rng.integers(-9, 10, (batch, groups * depth, *each(1, 14 // dims)))
    shape = (groups * depth, filters) if is_transposed else (groups * filters, depth)
    w = rng.integers(-3, 4, (*shape, *each(1, 4)))
    options = {"stride": each(1, 3), "dilation": each(1, 3), "groups": groups}
    options["padding"] = list(zip(each(0, 4), each(0, 4), strict=True))
    if is_transposed:
        most = map(max, options["stride"], options["dilation"])
        return x, w, options | {"output_padding": [int(rng.integers(n)) for n in most]}
    if rng.random() < 0.7:
        options["padding"] = str(rng.choice(["valid", "same", "same-lower", "full", "causal"]))
    return (
        x,
        w,
        options | {"border": str(rng.choice(list(NUMPY_BORDERS))), "flip": rng.random() < 0.5},
    )
