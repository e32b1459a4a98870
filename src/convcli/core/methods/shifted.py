"""Shifted adds: one pass over the block for each tap. Best for a few taps."""

import numpy as np

from convcli.core.methods import Slide
from convcli.core.numeric import Array


class ShiftedAdds:
    """Adds the taps in reading order, so floats come out as they would by hand."""

    def __init__(self, kernel: Array, slide: Slide, skip_zeros: bool = False) -> None:
        self.kernel, self.slide = kernel, slide
        self.wanted = kernel != 0 if skip_zeros and kernel.any() else np.ones(kernel.shape, bool)
        passes = np.count_nonzero(self.wanted) + np.count_nonzero(abs(kernel[self.wanted]) != 1)
        strided = 1 if slide.stride[1] == 1 else 3
        self.cost = slide.cost(calls=2 * int(passes), passes=int(passes) * strided)

    def __call__(self, block: Array) -> Array:
        height, width = self.slide.result_size(block, self.kernel.shape)
        (down, across), (row_gap, column_gap) = self.slide.stride, self.slide.dilation
        total = product = result = None
        taps = zip(np.argwhere(self.wanted).tolist(), self.kernel[self.wanted], strict=True)
        for (row, column), weight in taps:
            shifted = block[..., row * row_gap :: down, column * column_gap :: across]
            term = shifted[..., :height, :width]
            if total is None:
                total = term if weight == 1 else term * weight
                result = None if weight == 1 else total  # never write into the block
                continue
            if abs(weight) != 1:
                term = product = np.multiply(term, weight, out=product)
            total = result = (np.subtract if weight == -1 else np.add)(total, term, out=result)
        assert total is not None
        return total.copy() if result is None else result
