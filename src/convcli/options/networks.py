"""The options of `shape` and `params`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, Protocol

from convcli.errors import UsageError
from convcli.geometry import Counts, parse_count
from convcli.options.declare import Options, option
from convcli.options.shared import ChannelOrder, Dilating, Grouping, Rounding, Sliding

SizeLike = str | int | Sequence[int | None]

_OF_FILTERS = ("filters", "groups", "transposed", "bias", "separable", "deformable")
_OF_WINDOWS = ("kernel", "stride", "dilation", "padding", "output_padding", "pool", "ceil")


class LiveModel(Protocol):
    """A PyTorch module or a Keras model."""

    @property
    def __call__(self) -> object: ...


class ExampleTensor(Protocol):
    """An input for a live PyTorch model."""

    @property
    def shape(self) -> Sequence[int]: ...


class WholeNetwork(Options):
    """A whole network."""

    net: str | PathLike[str] | LiveModel | None = option(
        None,
        "--net NET",
        "Layer calls, or the text of print(model); a file of PyTorch or Keras source, a notebook, "
        "a saved model or a checkpoint; - for standard input; or lenet5, alexnet, vgg16, resnet18, "
        "resnet50, mobilenet_v2 or unet.",
        once=True,
    )
    model: str | None = option(
        None,
        "--model EXPR",
        "Which model of the file: a variable, a class or a call, such as 'UNet(3, 2)'.",
        once=True,
    )
    set: str | Sequence[str] | Mapping[str, object] = option(
        (),
        "--set NAME=VALUE",
        "A value that the file takes from its data, such as 'len(classes)=10'. Repeatable.",
    )
    num_classes: int | None = option(
        None, "--num-classes N", "The outputs of a built-in network.", within=(1, 10**12)
    )

    @property
    def set_values(self) -> dict[str, str]:
        if isinstance(self.set, Mapping):
            items = self.set.items()
            return {name: repr(x) if isinstance(x, str) else str(x) for name, x in items}
        texts = [self.set] if isinstance(self.set, str) else self.set
        pairs = (str(text).rpartition("=") for text in texts)
        return {name.strip(): value.strip() for name, _, value in pairs}


class OneLayer(Options):
    """Layers."""

    kernel: Counts | None = option(None, "-k --kernel K", "One layer's kernel: 3, or per axis 3x5.")
    filters: int | str | None = option(None, "-f --filters N", "Output channels.", usual="1")
    channels: int | str | None = option(
        None, "-c --channels N", "Input channels, if SIZE has none.", usual="1"
    )
    bias: bool = option(True, "--bias/--no-bias", "Whether filters have a bias.", usual="bias")
    separable: bool = option(False, "--separable", "A depthwise convolution, then a 1x1.")
    deformable: bool = option(False, "--deformable", "With the convolution that predicts offsets.")
    pool: Literal["max", "avg"] | None = option(
        None, "--pool KIND", "A pooling instead, whose stride defaults to its kernel."
    )
    dims: int | str | None = option(
        None, "--dims 1|2|3", "1 for a sequence with channels, 3 for a volume."
    )


class SizingOptions(
    WholeNetwork, Sliding, Dilating, Rounding, OneLayer, Grouping, ChannelOrder, kw_only=False
):
    size: SizeLike | ExampleTensor | Sequence[object] | Mapping[str, object] | None = option(
        (), "[SIZE]", "The input, as in '224x224x3' or torch.Size([1, 3, 224, 224]), or a list."
    )

    def check(self) -> None:
        if self.net is not None:
            self.refuse("With --net, each layer has its own settings.", *_OF_FILTERS, *_OF_WINDOWS)
            return
        self.refuse("There is no --net to choose from or to change.", "model", "set", "num_classes")
        if self.pool:
            self.refuse("A pooling has no filters.", *_OF_FILTERS)
        else:
            self.refuse("Only a pooling (--pool max or avg) can round up.", "ceil")
        if len(self.sizes) > 1:
            raise UsageError(
                f"One layer takes one SIZE, not {len(self.sizes)}. Join the axes with x: 28x28x3."
            )

    @property
    def sizes(self) -> list[SizeLike]:
        """One for each input."""
        if not isinstance(self.size, list | tuple):
            return [] if self.size is None else [self.size]  # type: ignore[list-item]
        if all(isinstance(one, str | list | tuple) for one in self.size):
            return list(self.size)
        return [self.size]

    @property
    def stated_dims(self) -> int | None:
        dims = None if self.dims is None else parse_count(self.dims, "number of dimensions")
        if dims and dims > 3:
            raise UsageError(f"--dims is 1, 2 or 3, not {dims}.")
        return dims


class Solving(Options):
    """Layers."""

    to: SizeLike | None = option(
        None, "--to SIZE", "Solve for the options left out, to reach this size."
    )


class ShapeOptions(SizingOptions, Solving):
    def check(self) -> None:
        if self.to is not None:
            self.refuse("--to solves for the settings of one layer.", "net")
        if not self.sizes and self.net is None:
            raise UsageError("Give the size of the input, as in: convcli shape 28x28 -k 3")
