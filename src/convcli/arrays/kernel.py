"""A kernel as people give it: a name, a literal or a file."""

from convcli import files
from convcli.arrays.model import Numbers, Reading
from convcli.arrays.sources import read
from convcli.core import catalogue, kernels
from convcli.core.layer import Kernel
from convcli.core.layout import reordered


def is_name(source: str) -> bool:
    """A known name wins over a file; ./sobel is the file."""
    if not catalogue.looks_like_a_name(source):
        return False
    return catalogue.is_known(source) or not files.exists(source)


def read_kernel(source: str, reading: Reading, channels_last: bool) -> Kernel:
    """One linear kernel, with its axes in the order asked for."""
    if is_name(source):
        named = kernels.linear(source, reading.dims)
        return Kernel(named.parts[0], named.divisor)
    return Kernel(in_order(read(source, reading), reading.dims, channels_last).values)


def in_order(numbers: Numbers, dims: int, channels_last: bool) -> Numbers:
    """Follow the order that a saved result records, by moving its channels where they are wanted."""
    if numbers.channels_last in (None, channels_last):
        return numbers
    return Numbers(reordered(numbers.values, dims, channels_last), channels_last)
