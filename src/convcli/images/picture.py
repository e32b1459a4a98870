"""A decoded picture. Nothing here loads NumPy, so decoding can start before it has."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from convcli.core.numeric import Array


@dataclass(frozen=True)
class Frame:
    pixels: "Image.Image | Array"  # L, LA, RGB or RGBA; or H,W,C samples of more than 8 bits
    orientation: int = 1  # EXIF's; it is applied as rows are read
    duration: float | None = None  # milliseconds

    @property
    def sideways(self) -> bool:
        return self.orientation > 4

    @property
    def shape(self) -> tuple[int, int, int]:
        """Height, width and channels, once upright."""
        if isinstance(self.pixels, Image.Image):
            (width, height), channels = self.pixels.size, len(self.pixels.mode)
        else:
            height, width, channels = self.pixels.shape
        return (width, height, channels) if self.sideways else (height, width, channels)


@dataclass(frozen=True)
class Metadata:
    profile: bytes | None = None  # ICC
    colour_chunks: dict[bytes, bytes] = field(default_factory=dict)  # PNG's gAMA and its kind
    dpi: tuple[float, float] | None = None
    exif: Image.Exif | None = None
    plays: int = 0  # of an animation; 0 is for ever


@dataclass(frozen=True)
class Picture:
    frames: list[Frame]
    metadata: Metadata
