"""Opening a picture, known by its content: first its header, then its frames."""

import io
import logging
import mmap
import struct
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, BinaryIO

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
        with self.faults():
            self.several_frames, self.floating = self._survey()

    def picture(self, grey: bool = False) -> Picture:
        """The frames. With `grey`, a JPEG gives its own grey channel, which is twice as quick."""
        grey = grey and self.kind == "Jpeg"
        with self._lock, self.faults():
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
        """Straight to the format's own reader, so that Pillow loads no other."""
        self.file.seek(0)
        if self.kind == "Heif":
            return Image.open(self.file, formats=["HEIF"])
        plugin = import_module(f"PIL.{self.kind}ImagePlugin")
        image: Image.Image = getattr(plugin, f"{self.kind}ImageFile")(self.file)
        return image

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
        if self.kind == "Jpeg" and image.mode != "CMYK":
            frames = [_jpeg_frame(image, grey)]
        elif self.several_frames:
            frames = [frame_of(image) for _ in self.each_frame(image)]
            if len({frame.channels for frame in frames}) > 1:  # a GIF's frames can differ
                frames = [frame_of(image, "RGBA") for _ in self.each_frame(image)]
        else:
            frames = [frame_of(image)]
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
    def faults(self) -> Iterator[None]:
        """Turn whatever a codec raises into a message that names the file."""
        try:
            yield
        except (ConvError, MemoryError):
            raise
        except Image.DecompressionBombError as error:
            raise ConvError(f"{self.name} is past Pillow's own limit: {error}") from None
        except Exception as error:  # codecs raise anything, from SyntaxError to struct.error
            unhelpful = isinstance(
                error, UnidentifiedImageError | SyntaxError | struct.error | LookupError
            )
            reason = "" if unhelpful else f" ({str(error).strip()[:200]})"
            raise ConvError(f"{self.name} is damaged or truncated{reason}.") from None


def netpbm_white(image: Image.Image) -> int:
    arguments = getattr(image, "tile", [])[0].args
    if isinstance(arguments, tuple) and len(arguments) == 2:
        return int(arguments[1])
    return 65535 if image.mode == "I" else 255


def frame_of(image: Image.Image, mode: str | None = None) -> Frame:
    """The image's current frame, with its palette, transparency or inks expanded."""
    image.load()
    colours = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode = mode or colours + "A" * image.has_transparency_data
    if image.mode in ("CMYK", "LAB"):
        plain = metadata.in_srgb(image, image.info.get("icc_profile"))
    else:
        plain = image if mode == image.mode else image.convert(mode)
    samples = memoryview(plain.tobytes()).cast("B", (plain.height, plain.width, len(mode)))
    return Frame(samples, len(mode), metadata.orientation(image), image.info.get("duration"))


def _jpeg_frame(image: Any, grey: bool) -> Frame:
    """Decode into memory of our own, which NumPy can then use without a copy."""
    if grey:
        image.draft("L", None)
    stored = "RGBX" if image.mode == "RGB" else "L"
    memory = _large_memory(image.height * image.width * len(stored))
    image.im = Image.frombuffer(stored, image.size, memory, "raw", stored, 0, 1).im
    image.decodermaxblock = 1 << 22  # each block has to wait for the GIL
    image.load()
    samples = memoryview(memory).cast("B", (image.height, image.width, len(stored)))
    return Frame(samples, min(3, len(stored)), metadata.orientation(image))


def _large_memory(size: int) -> Any:
    """In huge pages where there are any: touching small ones takes as long as decoding."""
    if sys.platform != "linux":
        return bytearray(size)
    try:
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except OSError:
        raise MemoryError from None
    with suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory
