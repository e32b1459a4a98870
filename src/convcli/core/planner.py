"""Choosing a method, once, from the shapes, the type and the kernel."""

import numpy as np

from convcli.core.factors import separate
from convcli.core.methods import Method, Slide
from convcli.core.methods.banded import BandedAcross, BandedDown
from convcli.core.methods.dotted import Dotted
from convcli.core.methods.fourier import Fourier
from convcli.core.methods.shifted import ShiftedAdds
from convcli.core.methods.unfolded import Unfolded
from convcli.core.numeric import Array, DType, whole_type

BY_HAND_PRODUCTS = 2_000  # a job this small is summed in reading order, as its working shows it
FOURIER_TAPS = 100  # fewer, and a delay or an echo would pick up noise that it need not have
MOST_PLANES = 1_024


def exact_type(bound: int, taps: int, filters: int = 1) -> DType:
    """The fastest type in which whole sums up to `bound` are exact."""
    if bound < 2**15 and taps <= 25 and filters == 1:  # the rest are matrix products, in floats
        return np.dtype(np.int16)
    if bound < 2**53:
        return np.dtype(np.float32 if bound < 2**24 else np.float64)
    return whole_type(bound)


def plan(weights: Array, groups: int, slide: Slide, finite: bool) -> Method:
    """The method for F,C/g,kh,kw weights on N,C,H,W blocks, which may be known `finite`."""
    planes = weights.shape[0] * weights.shape[1]
    if planes == 1:
        return plan_plane(weights[0, 0], slide, finite)
    best: Method = Unfolded(weights, groups, slide)
    if planes == groups and slide.dtype.kind == "f" and np.isfinite(weights).all():  # depthwise
        best = _cheapest(best, Guarded(BandedDown(weights[:, 0], slide), best, slide))
    if planes > MOST_PLANES or best.cost < planes * slide.cost(calls=200, passes=3):
        return best  # planning each kernel would take longer than it could save
    return _cheapest(best, EachPlane(weights, groups, slide, finite))


def plan_plane(kernel: Array, slide: Slide, finite: bool) -> Method:
    """The method for one kh,kw kernel, which it applies to every plane of a block."""
    kernel = kernel.astype(slide.dtype, copy=False)
    plain: Method = ShiftedAdds(kernel, slide)
    by_hand = slide.outputs * kernel.size <= BY_HAND_PRODUCTS
    if by_hand or (slide.dtype.kind == "f" and not np.isfinite(kernel).all()):
        return plain
    if finite:
        return _fastest(kernel, slide)
    if len(kernel) == 1 and slide.long_rows and slide.stride == slide.dilation == (1, 1):
        plain = _cheapest(plain, Dotted(kernel, slide))
    return _cheapest(plain, Guarded(_fastest(kernel, slide), plain, slide))


def _fastest(kernel: Array, slide: Slide) -> Method:
    """The cheapest method for finite data."""
    best: Method = ShiftedAdds(kernel, slide, skip_zeros=True)
    if factors := separate(kernel):
        best = _cheapest(best, Separable(*factors, slide))
    if slide.dtype.kind != "f":
        return best
    best = _cheapest(best, (BandedAcross if len(kernel) == 1 else BandedDown)(kernel, slide))
    if np.count_nonzero(kernel) >= FOURIER_TAPS:
        best = _cheapest(best, Fourier(kernel, slide, direct=best))
    return best


def _cheapest(*methods: Method) -> Method:
    return min(methods, key=lambda method: method.cost)


class Separable:
    """A pass down the columns and then one along the rows: kh + kw taps, not kh·kw."""

    def __init__(self, column: Array, row: Array, slide: Slide) -> None:
        down, across = slide.stride
        first = slide._replace(stride=(down, 1), outputs=slide.outputs * across)
        self.down = _fastest(column.astype(slide.dtype)[:, None], first)
        self.across = _fastest(row.astype(slide.dtype)[None], slide._replace(stride=(1, across)))
        self.cost = self.down.cost + self.across.cost

    def __call__(self, block: Array, out: Array) -> None:
        between = np.empty((*out.shape[:-1], block.shape[-1]), block.dtype)
        self.down(block, between)
        self.across(between, out)


class Guarded:
    """Keeps a nan or an infinity in its own windows, by giving its block to a plain method."""

    def __init__(self, fast: Method, plain: Method, slide: Slide) -> None:
        self.fast, self.plain = fast, plain
        self.cost = fast.cost + slide.cost(calls=2, passes=1.5)

    def __call__(self, block: Array, out: Array) -> None:
        (self.fast if np.isfinite(block).all() else self.plain)(block, out)


class EachPlane:
    """A few channels and filters, with each kernel planned on its own."""

    def __init__(self, weights: Array, groups: int, slide: Slide, finite: bool) -> None:
        self.filters = [[plan_plane(kernel, slide, finite) for kernel in row] for row in weights]
        self.filters_per_group = len(weights) // groups
        adding = slide.cost(calls=2, passes=2)
        self.cost = sum(method.cost + adding for methods in self.filters for method in methods)

    def __call__(self, block: Array, out: Array) -> None:
        part = np.empty(out[:, 0].shape, out.dtype)
        for number, methods in enumerate(self.filters):
            first = number // self.filters_per_group * len(methods)
            methods[0](block[:, first], out[:, number])
            for channel, method in enumerate(methods[1:], first + 1):
                method(block[:, channel], part)
                out[:, number] += part
