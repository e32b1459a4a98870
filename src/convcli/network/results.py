"""What `shape` and `params` return."""

from typing import NamedTuple

from convcli.errors import ConvError
from convcli.geometry import Pair
from convcli.network.graph import Counts, Effect, Layer
from convcli.network.sizes import OPEN, Layout, Shape


class Step(NamedTuple):
    """One layer, with its figures for one item of a batch."""

    layer: Layer
    input: Shape
    effect: Effect
    counts: Counts
    receptive_field: tuple[int, ...] | None

    @property
    def name(self) -> str:
        return self.layer.name

    @property
    def type(self) -> str:
        return self.layer.type

    @property
    def output(self) -> Shape:
        return self.effect.output

    @property
    def params(self) -> int:
        return self.counts.weights + self.counts.biases

    @property
    def macs(self) -> int | None:
        """None if it depends on a size that was not given."""
        if self.effect.places is None:
            return 0
        weights = sum(bank.weights for bank in self.effect.banks)
        macs = Shape(self.effect.places, weights).cells
        return None if macs == OPEN else macs


class Summary(NamedTuple):
    """A layer or a network, measured. In its shapes, 0 is a size that was not given."""

    input: Shape
    layers: tuple[Step, ...]
    layout: Layout
    notes: tuple[str, ...] = ()

    @property
    def output(self) -> Shape:
        return self.layers[-1].output if self.layers else self.input

    @property
    def weights(self) -> int:
        return sum(step.counts.weights for step in self.layers)

    @property
    def biases(self) -> int:
        return sum(step.counts.biases for step in self.layers)

    @property
    def params(self) -> int:
        return self.weights + self.biases

    @property
    def buffers(self) -> int:
        return sum(step.counts.buffers for step in self.layers)

    @property
    def macs(self) -> int | None:
        macs = [step.macs for step in self.layers]
        return None if None in macs else sum(filter(None, macs))

    @property
    def activations(self) -> int | None:
        """The values in the outputs of all the layers."""
        cells = [step.output.cells for step in self.layers]
        return None if OPEN in cells else sum(cells)

    @property
    def receptive_field(self) -> tuple[int, ...] | None:
        """That of the last convolution or pooling with a window."""
        sliding = [step for step in self.layers if step.effect.windows]
        return sliding[-1].receptive_field if sliding else None

    def __repr__(self) -> str:
        return f"Summary(output={self.output}, params={self.params}, macs={self.macs})"


class Solution(NamedTuple):
    """Settings that reach a size, with one value for each axis."""

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    padding: tuple[Pair, ...]
    output_padding: tuple[int, ...]
    summary: Summary


class NetworkError(ConvError):
    """A layer does not fit its input. `summary` holds the layers before it."""

    def __init__(self, message: str, summary: Summary) -> None:
        super().__init__(message)
        self.summary = summary
