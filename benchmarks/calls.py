"""The Python functions beside other libraries', in one process. Every result is compared."""

import statistics
import time
from fractions import Fraction
from functools import partial

import numpy as np
import scipy.fft
import torch
from scipy import ndimage, signal
from table import Measure, Row
from torch.nn import functional

from convcli import conv1d, conv2d

rng = np.random.default_rng(0)
RESNET = [  # batch, channels, size, filters, kernel, stride
    (1, 3, 224, 64, 7, 2),
    (1, 64, 56, 64, 3, 1),
    (1, 256, 14, 256, 3, 1),
    (1, 512, 7, 512, 3, 1),
    (8, 128, 28, 128, 3, 1),
    (8, 256, 56, 64, 1, 1),
]


def race(job, goal, ours, peers):
    def measure():
        calls = {"convcli": ours, **peers}
        times = {name: [] for name in calls}
        with scipy.fft.set_workers(-1), torch.inference_mode():
            mine = np.asarray(ours(), float)
            for call in peers.values():
                assert abs(mine - np.asarray(call(), float)).max() <= 1e-4 * abs(mine).max(), job
            for name in [*calls] * 3:
                time.sleep(0.15)  # for the last library's threads to stop spinning
                stop = time.perf_counter() + 0.2
                while (start := time.perf_counter()) < stop:
                    calls[name]()
                    times[name].append(time.perf_counter() - start)
        return {name: Measure(statistics.median(seconds)) for name, seconds in times.items()}

    return Row(job, goal, measure)


def layer(job, goal, x, w, dtype=np.float32, theirs=functional.conv2d, **options):
    x, w = rng.normal(size=x).astype(dtype), rng.normal(size=w).astype(dtype)
    ours = partial(conv2d, x, w, transposed=theirs is functional.conv_transpose2d, **options)
    return race(
        job, goal, ours, {"PyTorch": partial(theirs, torch.tensor(x), torch.tensor(w), **options)}
    )


def rows():
    x = rng.normal(size=4_000_000)
    for taps in (3, 9, 19, 31, 101, 257, 601, 2000):
        k = rng.normal(size=taps)
        peers = {
            "np.correlate": partial(np.correlate, x, k),
            "oaconvolve": partial(signal.oaconvolve, x, k[::-1], "valid"),
        }
        yield race(
            f"conv1d(), 4 M samples, {taps} taps",
            2 if taps > 30 else 1,
            partial(conv1d, x, k),
            peers,
        )
    x = rng.normal(size=(2000, 2000))
    for side in (3, 5, 7, 11, 15, 21, 31):
        k = rng.normal(size=(side, side))
        peers = {"fftconvolve": partial(signal.fftconvolve, x, k[::-1, ::-1], "same")}
        if side < 15:  # past that it takes seconds
            peers["ndimage"] = partial(ndimage.correlate, x, k, mode="constant")
        yield race(
            f"conv2d(), 2000×2000, {side}×{side}", 2, partial(conv2d, x, k, padding="same"), peers
        )
    for dtype, goal in ((np.float64, 1), (np.float32, 0.7)):
        for n, c, size, f, k, s in RESNET:
            job = f"conv2d(), {dtype.__name__} {n}×{c}×{size}×{size}, {f} of {k}×{k}"
            yield layer(
                job, goal, (n, c, size, size), (f, c, k, k), dtype, stride=s, padding=k // 2
            )
    yield from other_kinds()


def other_kinds():
    x, w = (4, 64, 56, 56), (64, 64, 3, 3)
    yield layer("conv2d(), dilated layer", None, x, w, dilation=2, padding=2)
    yield layer("conv2d(), depthwise layer", None, x, (64, 1, 3, 3), groups=64, padding=1)
    yield layer(
        "conv2d(), transposed layer",
        None,
        x,
        (64, 32, 4, 4),
        theirs=functional.conv_transpose2d,
        stride=2,
        padding=1,
    )
    x, w, depthwise, mixing = (
        rng.normal(size=s).astype("f4") for s in (x, w, (64, 1, 3, 3), (128, 64, 1, 1))
    )
    tx, tw, tdepthwise, tmixing = map(torch.tensor, (x, w, depthwise, mixing))
    yield race(
        "conv2d(), depthwise-separable layer",
        None,
        partial(conv2d, x, depthwise, groups=64, pointwise=mixing),
        {
            "PyTorch": lambda: functional.conv2d(
                functional.conv2d(tx, tdepthwise, groups=64), tmixing
            )
        },
    )
    yield race(
        "conv2d(), layer with bias, ReLU and pooling",
        None,
        partial(conv2d, x, w, bias=mixing[0], activation="relu", pool="max:2"),
        {
            "PyTorch": lambda: functional.max_pool2d(
                functional.conv2d(tx, tw, tmixing[0].ravel()).relu(), 2
            )
        },
    )
    offsets = rng.normal(size=(4, 18, 54, 54)).astype("f4")
    deformed = {"PyTorch": partial(deformed_by_sampling, tx, tw, torch.tensor(offsets))}
    yield race("conv2d(), deformable layer", None, partial(conv2d, x, w, offsets=offsets), deformed)
    for job, x, k in (
        ("1 M integers", rng.integers(-999, 999, 1_000_000), rng.integers(-999, 999, 101)),
        (
            "20,000 integers of 18 digits",
            *(rng.integers(0, 10**18, n).astype(object) for n in (20_000, 101)),
        ),
        ("2,000 fractions", *(rng.integers(1, 99, n) * Fraction(1, 12) for n in (2000, 101))),
    ):
        peers = {"np.correlate": partial(np.correlate, x, k)}
        yield race(f"conv1d(), {job}, 101 taps", None, partial(conv1d, x, k, exact=True), peers)


def deformed_by_sampling(x, w, offsets):
    """PyTorch alone has no deformable layer; this is how one is built from grid_sample."""
    (batch, channels, size, _), out = x.shape, offsets.shape[-1]
    taps = torch.tensor(np.indices((3, 3)).reshape(2, 9).T[:, :, None, None])
    places = offsets.reshape(batch, 9, 2, out, out) + taps + torch.tensor(np.indices((out, out)))
    grid = (2 * places / (size - 1) - 1).flip(2).movedim(2, -1).reshape(batch, -1, out, 2)
    samples = functional.grid_sample(x, grid, align_corners=True)
    return functional.conv2d(
        samples.reshape(batch, channels * 9, out, out), w.reshape(len(w), -1, 1, 1)
    )
