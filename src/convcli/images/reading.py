"""Opening a picture, known by its content: first its header, then its frames."""

import io
import logging
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from convcli import limits
from convcli.errors import ConvError
from convcli.images import metadata
from convcli.images.picture import Frame, Picture

# How each format starts, and Pillow's name for it. No other plugin is tried, so a file such as
# EPS can never start another program.
SIGNATURES = (
    (0, (b"\xff\xd8\xff",), "Jpeg"),
    (0, (b"\x89PNG",), "Png"),
    (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "Tiff"),
    (8, (b"WEBP",), "WebP"),
    (0, (b"GIF8",), "Gif"),
    (0, (b"BM",), "Bmp"),
    (0, (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf"), "Ppm"),
    (4, (b"ftypavif", b"ftypavis"), "Avif"),
    (4, (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1"), "Heif"),
)
ANIMATED = ("Png", "Gif", "WebP", "Avif")
# The most pixels that a byte can hold: deflate gains 1032 to 1, and a JPEG block takes a bit.
DENSEST = {"Png": 1032 * 8, "Jpeg": 64 * 8}


def take_charge_of_codecs() -> None:
    """In a process of our own, our limit and messages replace Pillow's and the codecs'."""
    Image.MAX_IMAGE_PIXELS = None
    warnings.simplefilter("ignore")
    logging.disable()


class PictureFile:
    """A picture whose header has been checked. The file must stay open while it is used."""

    def __init__(self, file: BinaryIO, name: str, max_pixels: int = limits.PIXELS) -> None:
        self.file = file if file.seekable() and file.tell() == 0 else io.BytesIO(file.read())
        self.name, self.max_pixels = name, max_pixels
        self.head = self.file.read(64)
        self.kind = self._identify()
        self._pictures: dict[bool, Picture] = {}
        self._lock = threading.Lock()
        with self._faults():
            self.several_frames, self.floating = self._survey()

    def picture(self, grey: bool = False) -> Picture:
        """The frames. With `grey`, a JPEG gives its own grey channel, which is twice as quick."""
        grey = grey and self.kind == "Jpeg"
        with self._lock, self._faults():
            if grey not in self._pictures:
                self._pictures[grey] = self._decode(grey)
            return self._pictures[grey]

    def start_decoding(self, grey: bool) -> None:
        """Decode in the background. A fault is met again, and raised, by `picture`."""

        def decode() -> None:
            with suppress(ConvError, MemoryError):
                self.picture(grey)

        threading.Thread(target=decode, daemon=True).start()

    def check_pixels(self, pixels: int) -> None:
        if pixels > self.max_pixels:
            raise ConvError(
                f"{self.name} has {pixels:,} pixels; the limit is {self.max_pixels:,}. "
                "Raise it with --max-pixels."
            )

    def open(self) -> Image.Image:
        self.file.seek(0)
        if self.kind != "Heif":
            import_module(f"PIL.{self.kind}ImagePlugin")
        return Image.open(self.file, formats=[self.kind.upper()])

    def _identify(self) -> str:
        found = (kind for at, starts, kind in SIGNATURES if self.head.startswith(starts, at))
        if (kind := next(found, None)) is None:
            raise ConvError(
                f"{self.name} is {'not an image' if self.head else 'empty'}. convcli opens PNG, "
                "JPEG, TIFF, WebP, GIF, BMP, AVIF, HEIC and Netpbm."
            )
        if kind == "Heif" and b"avif" in self.head:
            return "Avif"
        if kind == "Heif":
            if find_spec("pillow_heif") is None:
                raise ConvError(
                    f"{self.name} is HEIC, which needs the extra convcli[heic]: "
                    "pip install pillow-heif"
                )
            import_module("pillow_heif").register_heif_opener()
        return kind

    def _survey(self) -> tuple[bool, bool]:
        """Whether there are several frames, and whether the samples are floats."""
        if self.kind == "Tiff":
            from convcli.images import tiff

            return tiff.survey(self)
        image = self.open()
        pixels = image.width * image.height
        self.check_pixels(pixels)
        if pixels > DENSEST.get(self.kind, pixels) * (length := self.file.seek(0, io.SEEK_END)):
            raise ValueError(f"{length:,} bytes cannot hold {image.width}×{image.height} pixels")
        return self.kind in ANIMATED and getattr(image, "is_animated", False), image.mode == "F"

    def _decode(self, grey: bool) -> Picture:
        if self.kind == "Tiff":
            from convcli.images import tiff

            return tiff.read(self)
        image = self.open()
        if self._is_deep(image):
            from convcli.images import deep

            return deep.read(self, image)
        if grey:
            image.draft("L", None)
        if not self.several_frames:
            frames = [frame_of(image)]
        else:
            frames = [frame_of(image, copy=True) for _ in self.each_frame(image)]
            if any(frame.shape[2] == 4 for frame in frames):  # a GIF's frames can differ
                frames = [_with_alpha(frame) for frame in frames]
        return Picture(frames, metadata.of(image, frames[0]))

    def each_frame(self, image: Image.Image) -> Iterator[None]:
        count = getattr(image, "n_frames", 1)
        for number in range(count):
            image.seek(number)
            self.check_pixels(image.width * image.height * count)  # a GIF's frames can grow
            yield

    def _is_deep(self, image: Image.Image) -> bool:
        """Whether Pillow would lose some of the samples' bits."""
        if self.kind == "Png":
            return self.head[24] == 16 or not self.several_frames
        if self.kind == "Ppm":
            return image.mode in ("I", "F") or netpbm_white(image) > 255
        return False

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (ConvError, MemoryError):
            raise
        except Image.DecompressionBombError as error:
            raise ConvError(f"{self.name} is past Pillow's own limit: {error}") from None
        except Exception as error:  # codecs raise anything, from SyntaxError to struct.error
            unhelpful = isinstance(error, UnidentifiedImageError | struct.error | LookupError)
            reason = "" if unhelpful else f" ({str(error).strip()[:200]})"
            raise ConvError(f"{self.name} is damaged or truncated{reason}.") from None


def netpbm_white(image: Image.Image) -> int:
    arguments = getattr(image, "tile", [])[0].args
    if isinstance(arguments, tuple) and len(arguments) == 2:
        return int(arguments[1])
    return 65535 if image.mode == "I" else 255


def frame_of(image: Image.Image, copy: bool = False) -> Frame:
    """The image's current frame, with its palette, transparency or inks expanded."""
    image.load()
    if image.mode == "CMYK" or image.mode == "LAB":
        pixels = metadata.in_srgb(image, image.info.get("icc_profile"))
    else:
        colours = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        mode = colours + "A" * image.has_transparency_data
        pixels = image.convert(mode) if copy or mode != image.mode else image
    return Frame(pixels, metadata.orientation(image), image.info.get("duration"))


def _with_alpha(frame: Frame) -> Frame:
    assert isinstance(frame.pixels, Image.Image)
    return Frame(frame.pixels.convert("RGBA"), frame.orientation, frame.duration)
