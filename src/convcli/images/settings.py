"""The options of filter-image as the user gave them."""

import math
from collections.abc import Sequence

from convcli.core.threads import CORES
from convcli.errors import UsageError
from convcli.geometry import Counts, PaddingLike
from convcli.records import record

MAPS = ("clip", "abs", "offset", "stretch")


@record
class Settings:
    then: Sequence[object] = ()
    stride: Counts | None = None
    dilation: Counts | None = None
    padding: PaddingLike | None = None
    border: str | None = None
    flip: bool | None = None
    normalize: bool = False
    channels_last: bool | None = None
    tensor: str | None = None
    bias: object = None
    activation: str | None = None
    color: bool = False
    gray: bool = False
    map: str | None = None
    scale: float | None = None
    threshold: float | None = None
    invert: bool = False
    low: float | None = None
    high: float | None = None
    sheet: bool = False
    jobs: int = CORES

    def wants_grey(self, finds_edges: bool) -> bool:
        return self.gray or (finds_edges and not self.color)

    def check(self) -> None:
        if self.color and self.gray:
            raise UsageError("--color and --gray contradict each other. Give one.")
        for name in ("scale", "threshold", "low", "high"):
            if (value := getattr(self, name)) is not None and not math.isfinite(value):
                raise UsageError(f"--{name} must be a finite number, not {value}.")
        if self.threshold is not None and not 0 <= self.threshold <= 255:
            raise UsageError(f"--threshold is on 0 to 255 at every depth, not {self.threshold:g}.")
        if min(self.low or 0, self.high or 0) < 0:
            raise UsageError("--low and --high cannot be negative.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise UsageError(f"--low ({self.low:g}) cannot be above --high ({self.high:g}).")
