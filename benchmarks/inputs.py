"""inputs.py FOLDER PHOTO...: makes what the benchmark reads, from real photographs."""

import sys
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image


def mirrored(photo, width, height):
    """The photo cut to a size, or reflected out to it, so that its grain stays real."""
    pixels = np.asarray(photo)[:height, :width]
    extra = (0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0)
    return Image.fromarray(np.pad(pixels, extra, "symmetric"))


folder, *paths = map(Path, sys.argv[1:])
photos = [Image.open(path).convert("RGB") for path in paths]
rng = np.random.default_rng(0)
for path, photo in zip(paths, photos, strict=True):
    name = f"{photo.width * photo.height / 1e6:.0f} MP"
    (folder / f"photo {name}.jpg").write_bytes(path.read_bytes())
    photo.save(folder / f"photo {name}.png", compress_level=3)
for megapixels, size in ((24, (6000, 4000)), (60, (12_000, 5000)), (240, (24_000, 10_000))):
    mirrored(photos[-1], *size).save(folder / f"mirrored {megapixels} MP.jpg", quality=92)
mirrored(photos[0], 16, 16).save(folder / "tiny.jpg")
(folder / "album").mkdir()
for number in range(100):
    photo = photos[number % len(photos)].reduce(1 + number % 3 // 2)
    left, top = (
        int(rng.integers(max(1, side))) for side in (photo.width - 1730, photo.height - 1156)
    )
    photo.crop((left, top, left + 1730, top + 1156)).save(
        folder / f"album/{number}.jpg", quality=90
    )
part = np.asarray(mirrored(photos[-1], 3000, 2000))
deep = part * np.uint16(256) + rng.integers(0, 256, part.shape, np.uint16)
(folder / "6 MP 16-bit.png").write_bytes(imagecodecs.png_encode(deep, level=1))
Image.fromarray(np.dstack([part, part[::-1, :, 1]])).save(
    folder / "6 MP alpha.png", compress_level=1
)
Image.fromarray(part).save(folder / "6 MP.png", compress_level=1)
np.savetxt(folder / "custom.txt", rng.random((25, 25)) / 312)
np.savetxt(folder / "taps.txt", rng.normal(size=101))
np.save(folder / "matrix.npy", rng.normal(size=(2000, 2000)))
signal = "".join(f"{value!r}\n" for value in rng.normal(size=1_000_000).tolist())
(folder / "signal.txt").write_text(signal)
(folder / "long signal.txt").write_text(signal * 10)
