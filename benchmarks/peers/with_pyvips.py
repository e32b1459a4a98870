"""with_pyvips.py FILTER SOURCE TARGET"""

import sys

import pyvips

name, _, setting = sys.argv[1].partition(":")
source, target = sys.argv[2:]
image = pyvips.Image.new_from_file(source, access="sequential")
if name == "gaussian":
    result = image.gaussblur(float(setting), min_ampl=0.011)  # a radius of 3σ
else:
    result = image.colourspace("b-w").sobel()
# vips stops halving the colour at quality 90, which the others do not.
result.write_to_file(target + ("[Q=90,subsample-mode=on]" if target.endswith("jpg") else ""))
