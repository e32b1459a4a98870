"""with_skimage.py FILTER SOURCE TARGET"""

import sys

from skimage import feature, filters, io, util

name, _, setting = sys.argv[1].partition(":")
source, target = sys.argv[2:]
if name == "gaussian":
    result = filters.gaussian(io.imread(source), float(setting), truncate=3, channel_axis=-1)
elif name == "canny":
    result = feature.canny(io.imread(source, as_gray=True), float(setting))
else:
    result = filters.sobel(io.imread(source, as_gray=True))
io.imsave(
    target,
    util.img_as_ubyte(result.clip(0, 1) if name != "canny" else result),
    check_contrast=False,
)
