"""Shifted adds: one pass over the block for each tap. Best for a few taps."""

import numpy as np

from convcli.core.methods import Slide
from convcli.core.numeric import Array, is_float


class ShiftedAdds:
    """Adds floats in reading order, so that they come out as they would by hand."""

    def __init__(self, kernel: Array, slide: Slide, skip_zeros: bool = False) -> None:
        self.kernel, self.slide = kernel, slide
        self.taps = (
            np.flatnonzero(kernel) if skip_zeros and kernel.any() else np.arange(kernel.size)
        )
        weights = kernel.take(self.taps)
        if not is_float(kernel):  # any order is exact, and a first weight of 1 saves a pass
            self.taps = np.roll(self.taps, -int(np.argmax(weights == 1)))
        passes = len(weights) + int(np.count_nonzero(abs(weights) != 1))
        self.cost = slide.cost(calls=2 * passes, passes=passes * min(slide.stride[1], 3))

    def __call__(self, block: Array, out: Array) -> None:
        (height, width), (down, across) = out.shape[-2:], self.slide.stride
        row_gap, column_gap = self.slide.dilation
        total = product = None
        for tap, weight in zip(self.taps.tolist(), self.kernel.take(self.taps), strict=True):
            row, column = divmod(tap, self.kernel.shape[1])
            shifted = block[..., row * row_gap :: down, column * column_gap :: across]
            term = shifted[..., :height, :width]
            if total is None:
                total = term if weight == 1 else np.multiply(term, weight, out=out)
                continue
            if abs(weight) != 1:
                term = product = np.multiply(term, weight, out=product)
            total = (np.subtract if weight == -1 else np.add)(total, term, out=out)
        if total is not None and (total is not out or is_float(out)):
            np.add(total, 0, out=out)  # which also turns -0.0 into 0.0
