"""What `shape` and `params` return."""

from typing import NamedTuple

from convcli.errors import ConvError
from convcli.geometry import Axis, Pair
from convcli.network.layers import Dims, Layer, SlidingLayer
from convcli.network.layers.base import Product, count_cells
from convcli.network.model import Counts, Node
from convcli.network.sizes import Shape, ShapeSummary, SizeStyle
from convcli.records import record


class LayerSummary(NamedTuple):
    """One use of a layer, with its figures for one item of a batch."""

    node: Node
    name: str
    block: str  # the start of `name`, if a table should group the layer with its neighbours
    inputs: tuple[ShapeSummary, ...]
    results: tuple[ShapeSummary, ...]
    products: tuple[Product, ...]
    activations: int | None
    receptive_field: tuple[int, ...] | None

    @property
    def layer(self) -> Layer:
        return self.node.layer

    @property
    def type(self) -> str:
        return self.layer.kind

    @property
    def sources(self) -> tuple[int, ...]:
        """The layers that it takes its inputs from. -1 is the network's first input."""
        return tuple(tensor.node for tensor in self.node.inputs if tensor.node is not None)

    @property
    def input(self) -> Shape:
        return (*self.inputs, ShapeSummary())[0].item

    @property
    def output(self) -> Shape:
        return (*self.results, ShapeSummary())[0].item

    @property
    def outputs(self) -> list[list[int | None]]:
        return [list(result.dims) for result in self.results]

    @property
    def counts(self) -> Counts:
        return self.node.counts

    @property
    def params(self) -> int:
        return self.counts.weights + self.counts.biases

    @property
    def macs(self) -> int | None:
        """None if it depends on a size that is not known."""
        return _total([count_cells((*one.places, *one.each)) for one in self.products])

    @property
    def windows(self) -> tuple[Axis, ...]:
        """Of a convolution or a pooling, one for each axis."""
        if isinstance(self.layer, SlidingLayer):
            return self.layer.windows(self.node.inputs[0].shape)
        return ()


@record
class Summary:
    """A layer or a network, measured. In a `Shape`, 0 is a size that is not known."""

    inputs: tuple[ShapeSummary, ...]
    layers: tuple[LayerSummary, ...]
    results: tuple[ShapeSummary, ...]
    layout: SizeStyle
    notes: tuple[str, ...] = ()
    omissions: tuple[str, ...] = ()  # why parameters or MACs may have been left out
    proviso: str = ""  # without which the count is no lower bound

    @property
    def input(self) -> Shape:
        return (*self.inputs, ShapeSummary())[0].item

    @property
    def output(self) -> Shape:
        """One item of the first output, or of the last layer's before a fault."""
        if self.results:
            return self.results[0].item
        return self.layers[-1].output if self.layers else self.input

    @property
    def outputs(self) -> list[list[int | None]]:
        """The whole shape of every output, in the model's own order. None is a size not known."""
        return [list(result.dims) for result in self.results]

    @property
    def complete(self) -> bool:
        return not self.omissions

    @property
    def counts(self) -> Counts:
        return Counts(*map(sum, zip(*(one.counts for one in self.layers), strict=True)))

    @property
    def weights(self) -> int:
        return self.counts.weights

    @property
    def biases(self) -> int:
        return self.counts.biases

    @property
    def params(self) -> int:
        return self.weights + self.biases

    @property
    def buffers(self) -> int:
        return self.counts.buffers

    @property
    def is_sized(self) -> bool:
        return bool(self.inputs) and all(tensor.known for tensor in self.inputs)

    @property
    def macs(self) -> int | None:
        """None if it depends on a size that was not given."""
        macs = [one.macs for one in self.layers]
        if self.is_sized:
            return sum(filter(None, macs))
        return _total(macs) if self.inputs else None

    @property
    def activations(self) -> int | None:
        """The values in the outputs of all the layers."""
        return _total([one.activations for one in self.layers]) if self.inputs else None

    @property
    def receptive_field(self) -> tuple[int, ...] | None:
        """That of the last convolution or pooling with a window."""
        sliding = [one for one in self.layers if isinstance(one.layer, SlidingLayer)]
        return sliding[-1].receptive_field if sliding else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Summary) and self._figures() == other._figures()

    def __repr__(self) -> str:
        return f"Summary(output={self.output}, params={self.params}, macs={self.macs})"

    def _figures(self) -> list[object]:
        layers = [(one.name, one.results, one.counts, one.macs) for one in self.layers]
        return [self.inputs, self.results, self.omissions, layers]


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


def _total(counts: Dims | list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
