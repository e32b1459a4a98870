"""TIFF pages. tifffile reads those that Pillow cannot, or would cut to 8 bits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile

from convcli.core.numeric import Array, is_float
from convcli.errors import ConvError
from convcli.images import metadata
from convcli.images.deep import frame_from, to_16_bits
from convcli.images.picture import Frame, Metadata, Picture
from convcli.images.reading import PictureFile, frame_of

PLAIN_COLOUR = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


def survey(source: PictureFile) -> tuple[bool, bool]:
    with _pages(source) as pages:
        return len(pages) > 1, any(
            page.dtype is not None and page.dtype.kind == "f" for page in pages
        )


def read(source: PictureFile) -> Picture:
    with _pages(source) as pages:
        frames = [_frame(page, source.name) if _is_past_pillow(page) else None for page in pages]
        if frames[0] and all(frames):
            return Picture([frame for frame in frames if frame], _metadata(pages[0], frames[0]))
    image, found = source.open(), None
    for place, page in enumerate(pages):
        image.seek(page.index)
        frames[place] = frame = frames[place] or frame_of(image)
        # Pillow has already turned the page upright, but not its resolution.
        found = found or metadata.of(image, frame._replace(orientation=_orientation(page)))
    return Picture([frame for frame in frames if frame], found or Metadata())


@contextmanager
def _pages(source: PictureFile) -> Iterator[list[Any]]:
    """The pages that are pictures in their own right, not thumbnails of another."""
    length = source.file.seek(0, 2)
    source.file.seek(0)
    with TiffFile(source.file, name="picture.tiff") as file:
        every: list[Any] = [page.aspage() for page in file.pages]
        source.file.seek(file.pages.next_page_offset or 0)
        ends = (
            sum(part) for p in every for part in zip(p.dataoffsets, p.databytecounts, strict=False)
        )
        if any(source.file.read(file.tiff.offsetsize)) or max(ends) > length:
            raise ValueError("a page lies past the end of the file")
        pages = [page for page in every if not page.is_reduced] or every
        source.check_pixels(sum(page.imagewidth * page.imagelength for page in pages))
        yield pages


def _is_past_pillow(page: Any) -> bool:
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return bool(page.extrasamples)
    return bool(np.max(page.bitspersample) > 8 and page.photometric in PLAIN_COLOUR)


def _orientation(page: Any) -> int:
    tag = page.tags.valueof("Orientation", 1)
    return int(tag) if tag in range(2, 9) else 1


def _frame(page: Any, name: str) -> Frame:
    samples = page.asarray(squeeze=False)  # plane, depth, height, width, sample
    colours = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.SEPARATED: 4}.get(page.photometric, 1)
    extra = page.extrasamples[0] if page.extrasamples else None
    has_alpha = extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    samples = np.moveaxis(samples[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    if page.imagedepth > 1 or samples.shape[2] > colours + 1:
        raise ConvError(f"{name} has more bands than a picture has. Save them one at a time.")
    samples = _standard(samples[:, :, : colours + has_alpha], page.bitspersample)
    white = 1 if is_float(samples) else 65535
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[:, :, 0] = white - samples[:, :, 0]
    if extra == EXTRASAMPLE.ASSOCALPHA:
        alpha = samples[:, :, -1:] / white
        straight = samples[:, :, :-1] / np.where(alpha > 0, alpha, 1)
        samples[:, :, :-1] = straight if white == 1 else np.rint(straight).clip(0, white)
    if colours == 4:
        samples = _inks_as_light(np.rint(samples * (255 / white)).astype(np.uint8), page.iccprofile)
    return frame_from(samples, _orientation(page))


def _inks_as_light(samples: Array, profile: bytes | None) -> Array:
    inks = Image.frombytes("CMYK", samples.shape[1::-1], samples[:, :, :4].tobytes())
    return np.dstack([np.asarray(metadata.in_srgb(inks, profile)), samples[:, :, 4:]])


def _standard(samples: Array, bits: int) -> Array:
    """16-bit samples, or floats where they are not enough."""
    if is_float(samples):
        return samples.astype(np.promote_types(samples.dtype, np.float32), copy=False)
    if samples.min() >= 0 and samples.max() <= 65535:
        return to_16_bits(samples, 2 ** min(bits, 16) - 1)
    return samples / np.iinfo(samples.dtype).max


def _metadata(page: Any, frame: Frame) -> Metadata:
    has_dpi = page.resolutionunit != RESUNIT.NONE and "XResolution" in page.tags
    dpi = metadata.upright_dpi(page.get_resolution(RESUNIT.INCH) if has_dpi else None, frame)
    return Metadata(page.iccprofile, dpi=dpi)
