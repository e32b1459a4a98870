"""Time convcli beside its peers, and print the tables of docs/performance.md."""

import argparse
import compileall
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import processes
from table import HEADINGS, show

import convcli

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", nargs="+", type=Path, help="JPEG photographs of 13 to 24 MP")
parser.add_argument("--only", default="", metavar="PATTERN", help="the jobs whose names match")
parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the inputs here between runs")
arguments = parser.parse_args()

for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these would hold NumPy back
    os.environ.pop(name, None)
compileall.compile_dir(Path(convcli.__file__).parent, quiet=1)  # as an installation does

with tempfile.TemporaryDirectory() as scratch:
    folder = arguments.keep or Path(scratch)
    folder.mkdir(exist_ok=True)
    if not any(folder.iterdir()):
        inputs = Path(__file__).with_name("inputs.py")
        subprocess.run([sys.executable, inputs, folder, *arguments.photos], check=True)
    with contextlib.chdir(folder):
        show(processes.rows(), arguments.only)
        show(processes.rows_without_peers(), arguments.only, [*HEADINGS[:2], *HEADINGS[5:]])

import calls  # noqa: E402 - last, because PyTorch makes this process large

show(calls.rows(), arguments.only, HEADINGS[:5])
