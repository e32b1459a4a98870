"""PNG through libpng, and deep Netpbm. Pillow cuts 16-bit colour to 8 bits without a word."""

import numpy as np
from PIL import Image

from convcli.core.numeric import Array
from convcli.images import metadata
from convcli.images.picture import Frame, Picture
from convcli.images.reading import PictureFile, netpbm_white


def read(source: PictureFile, image: Image.Image) -> Picture:
    source.file.seek(0)
    data = source.file.read()
    if source.kind == "Ppm":
        frames = [frame_from(_netpbm(data, image))]
    elif source.several_frames:
        from imagecodecs import apng_decode

        durations = [image.info.get("duration") for _ in source.each_frame(image)]
        timed = zip(apng_decode(data), durations, strict=True)
        frames = [frame_from(samples, 1, duration) for samples, duration in timed]
    else:
        # Asking Pillow for EXIF decodes the picture again, so ask only if there may be some.
        if b"eXIf" not in data:
            image.info["exif"] = b""
        frames = [_png_frame(data, metadata.orientation(image), source)]
    return Picture(frames, metadata.of(image, frames[0]))


def _png_frame(data: bytes, orientation: int, source: PictureFile) -> Frame:
    from convcli.images import png_bands

    if orientation > 1 or not png_bands.is_worthwhile(data):
        from imagecodecs import png_decode

        return frame_from(png_decode(data), orientation)
    bands = png_bands.Bands(data)
    return frame_from(bands.samples)._replace(decode_to=source.faults()(bands.decode_to))


def frame_from(samples: Array, orientation: int = 1, duration: float | None = None) -> Frame:
    """A frame from H,W or H,W,C samples."""
    samples = np.atleast_3d(samples).astype(samples.dtype.newbyteorder("="), copy=False)
    return Frame(samples, samples.shape[2], orientation, duration)


def to_pillow(samples: Array) -> Image.Image:
    return Image.fromarray(samples[:, :, 0] if samples.shape[2] == 1 else samples)


def to_16_bits(samples: Array, white: int) -> Array:
    scaled: Array = samples if white == 65535 else np.rint(samples * (65535 / white))
    return scaled.astype(np.uint16, copy=False)


def _netpbm(data: bytes, image: Image.Image) -> Array:
    if image.mode == "F":
        return np.asarray(image)
    shape = image.height, image.width, len(image.getbands())
    start, count = getattr(image, "tile", [])[0].offset, int(np.prod(shape))
    if data[1:2] in b"23":  # written as text
        samples = np.array(data[start:].split()[:count], np.uint16)
    else:
        samples = np.frombuffer(data, ">u2", count, start)
    return to_16_bits(samples.reshape(shape), netpbm_white(image))
