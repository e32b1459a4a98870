"""Decoding a large PNG a band at a time, so that one core filters while another decodes.

libpng takes only whole files, so ISA-L inflates each band, and it is handed over as a small PNG
that is not compressed.
"""

import struct
import threading
import zlib

import numpy as np
from imagecodecs import png_decode
from isal import igzip_lib, isal_zlib

from convcli.images.png import COLOUR_TYPES, SIGNATURE, chunk

BAND_BYTES = 1 << 19
HEADER = slice(16, 29)
CHANNELS = {kind: channels for channels, kind in COLOUR_TYPES.items()}


def is_worthwhile(data: bytes) -> bool:
    """Whether the picture is large, and its rows are plain samples in order."""
    width, height, depth, colour, interlaced = struct.unpack(">IIBB2xB", data[HEADER])
    plain = colour in CHANNELS and depth >= 8 and not interlaced
    return plain and width * height > 2 * BAND_BYTES and b"tRNS" not in data[: data.find(b"IDAT")]


class Bands:
    def __init__(self, data: bytes) -> None:
        width, height, self.depth, self.colour = struct.unpack(">IIBB3x", data[HEADER])
        self.samples = np.empty((height, width, CHANNELS[self.colour]), f"u{self.depth // 8}")
        self.compressed = _image_data(memoryview(data))
        self.stream = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)
        self.above = bytes(1 + self.samples[0].nbytes)
        self.done = 0
        self.lock = threading.Lock()

    def decode_to(self, row: int) -> None:
        while self.done < row:
            with self.lock:
                if self.done < row:
                    self._next_band()

    def _next_band(self) -> None:
        target = self.samples[self.done : self.done + max(8, BAND_BYTES // len(self.above))]
        band = self.stream.decompress(self.compressed, len(target) * len(self.above))
        self.compressed = b""  # the stream keeps what it has not used
        # The first row may refer to the one above, so that goes in front, unfiltered.
        header = struct.pack(">IIBB3x", target.shape[1], 1 + len(target), self.depth, self.colour)
        chunks = (b"IHDR", header), (b"IDAT", zlib.compress(self.above + band, 0)), (b"IEND", b"")
        small = b"".join([SIGNATURE, *(chunk(*parts) for parts in chunks)])
        target[...] = np.atleast_3d(png_decode(small))[1:]
        self.above = b"\0" + target[-1].astype(target.dtype.newbyteorder(">")).tobytes()
        self.done += len(target)


def _image_data(data: memoryview) -> bytes:
    """All the IDAT chunks. A cut or damaged file is found out here, before anything is written."""
    pieces, place = [], len(SIGNATURE)
    while place < len(data) and (kind := bytes(data[place + 4 : place + 8])) != b"IEND":
        end = place + 8 + int.from_bytes(data[place : place + 4])
        if kind == b"IDAT":
            if isal_zlib.crc32(data[place + 4 : end]).to_bytes(4) != bytes(data[end : end + 4]):
                raise ValueError("a checksum does not match")
            pieces.append(data[place + 8 : end])
        place = end + 4
    return b"".join(pieces)
