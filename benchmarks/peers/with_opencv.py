"""with_opencv.py FILTER SOURCE TARGET, for a file or a folder."""

import os
import sys

import cv2

name, _, setting = sys.argv[1].partition(":")


def filtered(source, target):
    if name == "gaussian":
        result = cv2.GaussianBlur(cv2.imread(source), (0, 0), float(setting))
    elif name == "canny":
        smooth = cv2.GaussianBlur(cv2.imread(source, cv2.IMREAD_GRAYSCALE), (0, 0), float(setting))
        result = cv2.Canny(smooth, 25.5, 51, L2gradient=True)
    else:
        grey = cv2.imread(source, cv2.IMREAD_GRAYSCALE)
        across, down = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
        result = cv2.convertScaleAbs(cv2.magnitude(across, down))
    cv2.imwrite(target, result, [cv2.IMWRITE_JPEG_QUALITY, 90] if target.endswith("jpg") else [])


source, target = sys.argv[2:]
if os.path.isdir(source):
    from concurrent.futures import ThreadPoolExecutor

    os.makedirs(target)
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for file in os.listdir(source):
            pool.submit(filtered, f"{source}/{file}", f"{target}/{file[:-4]}.png")
else:
    filtered(source, target)
