"""One dot product for each window of a signal, by NumPy's own loop."""

import numpy as np

from convcli.core.methods import Slide
from convcli.core.numeric import Array

UNROLLED = 11  # the most taps for which NumPy has a loop of its own, and does not call BLAS


class Dotted:
    """For a row of floats with no stride or dilation. It multiplies nothing but the windows."""

    def __init__(self, kernel: Array, slide: Slide) -> None:
        self.taps = kernel[0]
        per_output = 0.15 * kernel.size if kernel.size <= UNROLLED else 8 + 0.07 * kernel.size
        self.cost = slide.cost(calls=10, passes=1) + slide.outputs * per_output

    def __call__(self, block: Array, out: Array) -> None:
        for row in np.ndindex(out.shape[:-1]):
            out[row] = np.correlate(block[row], self.taps)
