"""Whole processes under limits, signals, closed pipes and odd terminals."""

import os
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses ulimit, /dev and ptys")

CONVCLI = [sys.executable, "-m", "convcli"]
SAMPLE = Path(__file__).parents[1] / "sample_images" / "scene.jpg"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "a.jpg")


def forge_headers():
    """Tiny files that claim 400 MP, and 8 GB."""
    for name in ("lie.png", "lie.jpg", "lie.bmp", "lie.tif", "lie.gif"):
        Image.new("RGB", (123, 123)).save(name)
        data = bytearray(Path(name).read_bytes())
        size = (123).to_bytes(2, "big" if name[4:] in ("png", "jpg") else "little")
        claim = (20_000).to_bytes(2, "big" if name[4:] in ("png", "jpg") else "little")
        data[:200] = data[:200].replace(size, claim)
        if name == "lie.png":
            struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
        Path(name).write_bytes(data)
    with Path("lie.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (30_000, 30_000)}
        np.lib.format.write_array_header_1_0(file, header)
    Path("deep.txt").write_text("[" * 100_000)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("conv1d '1 2' -k 1 -p 99999999999", "limit"),
        ("conv2d '1 2' -k 1 -p 99999999999 --steps", "limit"),
        ("conv1d -k 1 -p 99999999999 < <(seq 5)", "limit"),
        ("conv1d '1 2' -k '1 1' -d 1000000000 -p full", "limit"),
        ("conv1d -k '1 1' -d 1000000000 -p full < <(seq 5)", "limit"),
        ("conv1d '1 2' -k 1 -s 99999999999 --transposed", "limit"),
        ("conv2d 1 -k 1 -p 15000", "memory"),
        ("filter-image a.jpg -o b.png -p 99999999999", "limit"),
        ("filter-image a.jpg -o b.png -p 14000", "limit"),
        ("filter-image a.jpg -o b.png -d 1000000000 -p full", "limit"),
        ("filter-image a.jpg -o b.png -k gaussian:1e9", "limit"),
        ("filter-image a.jpg -o b.png -k canny:1e9", "limit"),
        ("filter-image a.jpg -o b.png -k gaussian:-1", "above 0"),
        *(
            (f"filter-image lie.{kind} -o b.png", "damaged")
            for kind in ("png", "jpg", "bmp", "tif", "gif")
        ),
        ("conv2d lie.npy -k 1", "cut short"),
        ("conv1d 1/0 -k 1", "zero"),
        ("conv1d 1e999999999 -k 1 --exact", "digits"),
        ("conv1d deep.txt -k 1", "nested"),
        ("shape 0 -k 1", "0"),
    ],
)
def test_refusals_under_a_memory_cap(shell, line, words):
    forge_headers()
    run = shell(f"ulimit -v 2000000; convcli {line}")
    assert run.code in (1, 2)
    assert words in run.err
    assert len(run.err) < 400


@pytest.mark.parametrize(
    "line",
    [
        "filter-image a.jpg -o old.png",
        "filter-image a.jpg -o old.png --format jpeg",
        "conv2d a.jpg -k 1 -o old.png --format csv",
    ],
)
def test_a_failed_write_leaves_the_old_output(shell, line):
    Path("old.png").write_text("old")
    run = shell(f"ulimit -f 8; convcli {line}")
    assert (run.code, run.err) == (1, "Error: Cannot write old.png: file too large.\n")
    assert Path("old.png").read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"a.jpg", "old.png"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_write(number):
    def hear():  # a job in the background inherits SIGINT as ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    Path("y.txt").write_text("old")
    call = [*CONVCLI, "conv1d", "-k", "1", "-o", "y.txt"]
    with subprocess.Popen(
        call, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=hear
    ) as process:
        process.stdin.write(b"1\n2\n")
        process.stdin.flush()
        while len(list(Path().iterdir())) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        process.stdin.close()
        assert process.wait(30) != 0
        assert process.stderr.read() == b""
    assert Path("y.txt").read_text() == "old"
    assert number == signal.SIGKILL or len(list(Path().iterdir())) == 2


@pytest.mark.parametrize(
    "line", ["conv1d 1 -k 1", "shape 9 -k 3", "filter-image a.jpg -o -", "kernels", "--help"]
)
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_failed_write_to_standard_output(shell, line, redirection):
    run = shell(f"convcli {line} {redirection}")
    assert run.code == 1 or (line, redirection) == ("--help", ">&-")
    assert "Traceback" not in run.err


@pytest.mark.parametrize(
    "line", ["seq 900000 | convcli conv1d -k '1 1'", "convcli filter-image a.jpg -o -"]
)
def test_a_closed_pipe_is_quiet(shell, line):
    run = shell(f"{line} | head -c 1")
    assert (len(run.data), run.err) == (1, "")


@pytest.mark.parametrize("alias", ["ln -s a.jpg b.jpg", "ln a.jpg b.jpg"])
def test_an_input_under_another_name_is_not_written_over(shell, alias):
    for line in (
        "filter-image a.jpg -o b.jpg",
        "filter-image - -o b.jpg < a.jpg",
        "conv2d a.jpg -k 1 --plot b.jpg",
    ):
        assert shell(f"rm -f b.jpg; {alias}; convcli {line}").code == 2
    assert Path("a.jpg").read_bytes() == SAMPLE.read_bytes()


def test_pipes_devices_links_and_permissions(shell):
    run = shell(
        "mkfifo pipe; cat pipe & convcli conv1d 1 -k 2 -o pipe; wait;"
        "convcli conv1d <(echo 1) -k 3 -o /dev/stdout;"
        "umask 027; ln -s real.txt link.txt; convcli conv1d 1 -k 4 -o link.txt; cat real.txt;"
        "stat -c %a real.txt; chmod 600 real.txt;"
        "convcli conv1d 1 -k 4 -o real.txt; stat -c %a real.txt"
    )
    assert run.words == ["2", "3", "4", "640", "600"]


def test_a_read_only_folder(shell):
    # Root may write anywhere, unless it gives that right up.
    drop = "setpriv --bounding-set -dac_override" if os.geteuid() == 0 else ""
    run = shell(
        f"mkdir out; echo old > out/y.txt; chmod 555 out; {drop} convcli conv1d 1 -k 1 -o out/y.txt"
    )
    assert (run.code, run.err) == (1, "Error: Cannot write out/y.txt: permission denied.\n")
    assert Path("out/y.txt").read_text() == "old\n"


def test_names_stay_text(shell):
    run = shell(
        r"convcli conv1d $'[red]\e[2Jx.csv' -k 1; convcli filter-image $'[/b]\a.png' -o b.png"
    )
    assert r"[red]\x1b[2Jx.csv" in run.err
    assert r"[/b]\x07.png" in run.err


def test_an_ascii_terminal(shell):
    run = shell(
        "convcli conv1d '1 2' -k '1 -1' --steps; convcli kernels --format table",
        PYTHONIOENCODING="ascii",
    )
    assert "y[0] = 1*1 + 2*(-1) = -1" in run.out
    assert run.data.isascii()
    assert "?" not in run.out


class Terminal:
    def __init__(self, *args, piped=False):
        import pty

        self.screen, theirs = pty.openpty()
        stdin = subprocess.PIPE if piped else theirs
        env = {**os.environ, "COLUMNS": "80", "TERM": "xterm", "NO_COLOR": "1"}
        self.process = subprocess.Popen(
            [*CONVCLI, *args], stdin=stdin, stdout=theirs, stderr=theirs, env=env
        )
        os.close(theirs)

    def read(self, until=None):
        seen = b""
        while until is None or until not in seen:
            try:
                seen += os.read(self.screen, 4096)
            except OSError:
                break
        return seen.decode()


def test_on_a_terminal():
    np.save("x.npy", np.arange(1_000_000).reshape(1000, -1))
    table = Terminal("conv2d", "x.npy", "-k", "1").read()
    assert "999999" in table
    assert len(table.splitlines()) < 50
    assert "\x1b[3" not in table
    assert "Nothing is piped in" in Terminal("conv1d", "-k", "1").read()
    assert "binary" in Terminal("conv1d", "1", "-k", "1", "--format", "npy").read()
    assert "binary" in Terminal("filter-image", "a.jpg", "-o", "-").read()


def test_a_live_stream_on_a_terminal_prints_as_it_goes():
    terminal = Terminal("conv1d", "-k", "1 1", "-p", "causal", piped=True)
    with terminal.process as process:
        for sample, value in ((b"5\n", "5"), (b"7\n", "12")):
            os.write(process.stdin.fileno(), sample)
            assert terminal.read(until=b"\n").split() == [value]
