"""Whole processes, from start to exit. This file stays small in memory, since a child's peak
counts its parent's."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from table import Measure, Row

CONVCLI = str(Path(sys.executable).with_name("convcli"))
PEERS = Path(__file__).with_name("peers")
TERMINAL = "terminal"  # an output that is a pseudo-terminal
SLOW = ("ImageMagick", "scikit-image")  # run once: they take seconds
MAGICK = {
    "sobel": "-colorspace Gray -define convolve:scale=1 -define morphology:compose=Lighten "
    "-morphology Convolve Sobel:>",
    "gaussian:2": "-blur 6x2",
    "gaussian:10": "-blur 30x10",
    "canny:1": "-colorspace Gray -canny 0x1+10%+20%",
}


def script(name, *args):
    return [sys.executable, PEERS / f"with_{name}.py", *args]


def once(command, output):
    """Seconds, peak bytes, and the bytes of the file or folder `output`."""
    shutil.rmtree(output, ignore_errors=True)
    Path(output).unlink(missing_ok=True)
    Path(TERMINAL).touch()
    with open(os.openpty()[1] if output == TERMINAL else "stdout.txt", "wb") as stdout:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = status
    if status:
        raise SystemExit(f"Failed: {command}")
    written = Path(output).iterdir() if Path(output).is_dir() else [Path(output)]
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measure(seconds, peak, sum(path.stat().st_size for path in written))


def race(job, goal, ours, peers, output="stdout.txt", rounds=7):
    """Take turns, so that a change in the machine's load falls on all alike."""

    def measure():
        commands = {"convcli": [CONVCLI, *ours], **peers}
        runs = {name: [] for name in commands}
        for number in range(rounds):
            for name, command in commands.items():
                if number == 0 or name not in SLOW:
                    runs[name].append(once(command, output))
        return {
            name: Measure(*map(statistics.median, zip(*measures, strict=True)))
            for name, measures in runs.items()
        }

    return Row(job, goal, measure)


def picture(kernel, source, suffix, goal, peers, rounds=7):
    output = f"out{suffix}"
    magick = shutil.which("magick") or shutil.which("convert-im6")
    commands = {
        "OpenCV": script("opencv", kernel, source, output),
        "pyvips": script("pyvips", kernel, source, output),
        "scikit-image": script("skimage", kernel, source, output),
        "ImageMagick": magick and [magick, source, *MAGICK.get(kernel, "").split(), output],
    }
    stem, kind = source.removeprefix("photo ").split(".")
    job = f"{kernel}, {stem} {kind.upper()} to {suffix[1:].upper()}".replace("JPG", "JPEG")
    chosen = {name: commands[name] for name in peers if commands[name]}
    return race(
        job, goal, ["filter-image", source, "-k", kernel, "-o", output], chosen, output, rounds
    )


def rows():
    fast = "OpenCV", "pyvips"
    photos = sorted(map(str, Path().glob("photo *.jpg")))
    for photo in [*photos, "mirrored 24 MP.jpg"]:
        yield picture("sobel", photo, ".png", 2, fast)
    for photo in photos:
        yield picture("gaussian:2", photo, ".png", 2, fast, 5)
        yield picture("gaussian:10", photo, ".png", 2, fast, 5)
        yield picture("sobel", photo, ".jpg", 1.2, fast)
        yield picture("sobel", photo.replace(".jpg", ".png"), ".png", 1, fast, 5)
        yield picture("gaussian:2", photo, ".jpg", 0.7, fast)
        yield picture("gaussian:10", photo, ".jpg", 0.7, fast)
        yield picture("canny:1", photo, ".png", 1, ["OpenCV"])
    album = {"OpenCV": script("opencv", "sobel", "album", "edges")}
    yield race(
        "sobel, 100 photos of 2 MP",
        2,
        ["filter-image", "album", "--out-dir", "edges"],
        album,
        "edges",
        5,
    )
    for kernel, suffix in (
        ("sobel", ".png"),
        ("sobel", ".jpg"),
        ("gaussian:2", ".jpg"),
        ("gaussian:10", ".png"),
        ("canny:1", ".png"),
    ):
        yield picture(kernel, photos[0], suffix, 5, SLOW, 3)
    numpy = {"NumPy": script("numpy", "signal.txt", "taps.txt")}
    yield race(
        "conv1d, a million samples as text", 3, ["conv1d", "signal.txt", "-k", "taps.txt"], numpy
    )
    for command in ("shape", "params"):
        torchinfo = {"torchinfo": script("torchinfo")}
        yield race(f"{command} --net lenet5", 25, [command, "--net", "lenet5"], torchinfo, rounds=5)
    tiny = {
        "NumPy": [sys.executable, "-c", "import numpy; print(numpy.correlate([1, 2, 3], [1, 1]))"]
    }
    yield race("conv1d, three numbers", 0.67, ["conv1d", "1 2 3", "-k", "1 1"], tiny, rounds=31)


def rows_without_peers():
    """Growth with size, and jobs that are only compared with their neighbours."""
    yield picture("sobel", "tiny.jpg", ".png", None, [], 15)
    for megapixels in (24, 60, 240):
        for kernel in ("sobel", "gaussian:2"):
            yield picture(kernel, f"mirrored {megapixels} MP.jpg", ".png", None, [], 3)
    for source in ("6 MP.png", "6 MP alpha.png", "6 MP 16-bit.png"):
        for kernel in ("sobel", "gaussian:2"):
            yield picture(kernel, source, ".png", None, [], 3)
    for kernel in ("kirsch", "log:3", "motion:41,30", "custom.txt"):
        yield picture(kernel, "6 MP.png", ".png", None, [], 3)
    yield race(
        "conv1d, ten million samples as text",
        None,
        ["conv1d", "long signal.txt", "-k", "taps.txt"],
        {},
        rounds=3,
    )
    table = ["conv2d", "matrix.npy", "-k", "sobel-x"]
    yield race("conv2d, 2000×2000, as a table on a terminal", None, table, {}, output=TERMINAL)
    yield race("shape --net resnet50", None, ["shape", "--net", "resnet50"], {})
