"""The options of conv1d, conv2d, conv3d and pool."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from convcli import limits
from convcli.errors import UsageError
from convcli.geometry import Counts, Geometry
from convcli.options.declare import Options, option
from convcli.options.presets import PRESETS, Library, Preset
from convcli.options.shared import (
    Activating,
    ChannelOrder,
    Dilating,
    Grouping,
    Rounding,
    Sliding,
    Weighting,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

RoundingMode = Literal["floor", "nearest", "even"]


class Conventions(Options):
    """Sliding."""

    like: Library | None = option(None, "--like LIBRARY", "Take a library's defaults.")


class FurtherStages(Options):
    """Layers."""

    pool: str | None = option(
        None, "--pool POOL", "Then pool: max:2, avg:2, or with a stride and padding max:3:2:1."
    )
    pointwise: "ArrayLike | None" = option(
        None, "--pointwise ARRAY", "Mix the maps by F,C weights, before the bias.", once=True
    )
    offsets: "ArrayLike | None" = option(
        None, "--offsets ARRAY", "Deform: move each tap, as in ONNX.", once=True
    )
    mask: "ArrayLike | None" = option(
        None, "--mask ARRAY", "Deform: weigh each tap, as in ONNX.", once=True
    )


class Indexing(Options):
    """Signals and systems."""

    start: Counts | None = option(
        None, "--start N", "The index of the input's first value, for each axis."
    )
    kernel_start: Counts | None = option(
        None, "--kernel-start N", "The index of the kernel's first value."
    )
    circular: bool = option(False, "--circular", "The N-point circular convolution.")
    points: Counts | None = option(
        None, "--points N", "The N of --circular.", usual="the longer length"
    )


class Exactness(Options):
    """Kinds of number."""

    exact: bool = option(False, "--exact", "Compute in fractions.")
    symbols: bool = option(False, "--symbols", "Take names such as x0 and w_1 as values.")


class FixedPoint(Options):
    """Kinds of number."""

    shift: int | None = option(
        None, "--shift N", "After the bias, divide whole numbers by 2^N.", within=(0, limits.BITS)
    )
    round: RoundingMode | None = option(None, "--round HOW", "How --shift rounds.", usual="floor")
    saturate: str | None = option(
        None, "--saturate TYPE", "After the activation, clip to int8, uint8, int12 and so on."
    )
    wrap: str | None = option(
        None, "--wrap TYPE", "After the activation, wrap around in such a type."
    )

    def check(self) -> None:
        if self.round and self.shift is None:
            raise UsageError("--round says how --shift rounds. Add --shift N.")
        if self.saturate:
            self.refuse("A value either saturates or wraps.", "wrap")


class Derived(Options):
    """Instead of the result."""

    grad: "ArrayLike | None" = option(
        None, "--grad ARRAY", "Back-propagate this gradient of the result.", once=True
    )
    wrt: Literal["input", "kernel", "bias"] | None = option(
        None, "--wrt WHAT", "Which gradient to give."
    )
    matrix: bool = option(False, "--matrix", "The matrix M with y = M·x, both read row by row.")
    im2col: bool = option(False, "--im2col", "The windows as columns, as PyTorch's unfold.")

    def check(self) -> None:
        if self.wrt and self.grad is None:
            raise UsageError("--wrt picks one of the gradients. Add --grad ARRAY.")
        if len(asked := self.given("grad", "matrix", "im2col")) > 1:
            raise UsageError(f"{asked[0]} and {asked[1]} each replace the result. Give one.")


class Gaps(Options):
    """Tables and sound."""

    missing: Literal["nan", "drop", "ignore"] | None = option(
        None, "--missing HOW", "Keep gaps, close them up, or reweigh each window without them."
    )
    na: float | str | Sequence[float | str] = option(
        (), "--na TEXT", "Another mark of a gap, such as -9999. Repeatable."
    )

    @property
    def gap_marks(self) -> tuple[str, ...]:
        if isinstance(self.na, str) or not isinstance(self.na, Iterable):
            return (str(self.na),)
        return tuple(map(str, self.na))


_NOT_LINEAR = "bias", "activation", "pool", "shift", "saturate", "wrap", "missing"


class ConvOptions(
    Sliding,
    Dilating,
    Weighting,
    Conventions,
    Activating,
    Grouping,
    FurtherStages,
    ChannelOrder,
    Indexing,
    Exactness,
    FixedPoint,
    Derived,
    Gaps,
):
    def check(self) -> None:
        self.geometry  # noqa: B018 - a wrong setting is reported before any input is awaited
        moved = "stride", "dilation", "transposed", "offsets", "mask"
        if self.points is not None and not self.circular:
            raise UsageError("--points is the length of a circular convolution. Add --circular.")
        if self.circular:
            reason = "--circular sets the padding, the border and the flip itself."
            self.refuse(
                reason, "padding", "border", "like", *moved, *["flip"] * (self.flip is False)
            )
        if self.is_indexed:
            reason = "Origins index a plain convolution, whose n counts in ones."
            self.refuse(reason, *moved, "pool", "matrix", "im2col")
        if self.matrix:
            self.refuse("--matrix is of the linear part of a layer.", *_NOT_LINEAR)
        if self.im2col:
            others = "transposed", "offsets", "mask", "pointwise", "normalize"
            self.refuse("--im2col only lays out the windows.", *_NOT_LINEAR[:-1], *others)
        if self.grad is not None:
            steps = "offsets", "mask", "normalize", "shift", "saturate", "wrap", "missing"
            self.refuse("--grad cannot go back through every step of this layer.", *steps)
        if self.missing == "ignore":
            reason = "--missing ignore reweighs plain windows of floats."
            self.refuse(reason, "transposed", "offsets", "mask", "exact", "symbols", "im2col")

    @property
    def is_indexed(self) -> bool:
        return self.start is not None or self.kernel_start is not None

    @property
    def preset(self) -> Preset:
        if self.circular:
            return Preset(flip=True, padding="causal", border="circular")
        return PRESETS[self.like] if self.like else Preset()

    @property
    def stated_order(self) -> bool | None:
        return self.preset.channels_last if self.typed_order is None else self.typed_order

    @property
    def flips(self) -> bool:
        return self.preset.flip if self.flip is None else bool(self.flip)

    @cached_property
    def geometry(self) -> Geometry:
        padding = self.preset.padding if self.padding is None else self.padding
        given = Geometry.of(
            self.stride, self.dilation, padding, self.transposed, self.output_padding
        )
        return given._replace(padding=self.preset.same) if given.padding == "same" else given


class PoolOptions(Sliding, Rounding, ChannelOrder, Exactness):
    """Pooling."""

    avg: bool = option(False, "--avg", "Take the mean of each window, not its maximum.")
    dims: int | None = option(
        None,
        "--dims N",
        "How many axes to pool along.",
        usual="1 for a list, else 2",
        within=(1, 3),
    )
