"""A network as every reader leaves it: layers in running order, each naming its inputs."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any, Literal, NamedTuple

from convcli.errors import ConvError
from convcli.geometry import Axis
from convcli.network.sizes import Layout, Shape

INPUT = -1  # stands for the network's input among the inputs of a layer

# Which input cells one output cell depends on: those under a window, all, or we cannot say.
Reach = tuple[Axis, ...] | Literal["same cell", "everything", "unknown"]


class Bank(NamedTuple):
    """Filters of one size: ten of 3×3×3 are Bank((3, 3, 3), 10, bias=True)."""

    taps: tuple[int, ...]
    filters: int
    bias: bool

    @property
    def weights(self) -> int:
        return prod(self.taps) * self.filters


class Counts(NamedTuple):
    weights: int = 0
    biases: int = 0
    buffers: int = 0


class Effect(NamedTuple):
    """What a layer does to inputs of a given size."""

    output: Shape
    banks: tuple[Bank, ...] = ()
    places: tuple[int, ...] | None = None  # where the banks are multiplied in, if MACs count
    buffers: int = 0
    reach: Reach = "same cell"
    windows: tuple[Axis, ...] = ()  # of a convolution or a pooling, one for each axis
    note: str = ""


Rule = Callable[..., Effect]  # the input shapes, then the settings as keywords


class Layer(NamedTuple):
    name: str
    type: str
    rule: Rule
    settings: Mapping[str, Any]
    inputs: tuple[int, ...] = (INPUT,)
    block: str = ""  # the start of `name`, if a table should group the layer with its neighbours
    line: int = 0
    counts: Counts | None = None  # in place of the rule's: shared weights, or a file's own figures
    frozen: bool = False


class Network(NamedTuple):
    layers: tuple[Layer, ...]
    input: Shape | None = None
    layout: Layout = Layout()
    # print(model) lists layers, but `forward` decides what runs when.
    order: Literal["known", "assumed", "unknown"] = "known"
    notes: tuple[str, ...] = ()
    resizable: bool = True  # whether the layers hold for input sizes other than the one read


class SizeError(ConvError):
    """A layer's fault that another input size may cure."""


class TooSmallError(SizeError):
    """A fault that every smaller input has too."""
