"""conv1d and conv2d as a user runs them."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SIGNAL = "conv1d", "1 2 -1 1 -3", "-k", "1 0 -1", "-p", "same"
MATRIX = "conv2d", "0 1 2; 3 4 5; 6 7 8", "-k", "0 1; 2 3"
CHANNELS = "conv2d", "[[[0,1,2],[3,4,5]],[[1,2,3],[4,5,6]]]", "-k", "[[[0,1],[2,3]],[[1,2],[3,4]]]"
KINDS = [
    SIGNAL,
    (*SIGNAL, "-k", "1/2 1 2", "-d", 2, "--border", "reflect", "--flip", "--exact"),
    (*MATRIX, "-p", 1, "-b", -10, "-a", "leaky-relu", "--pool", "avg:2", "--normalize"),
    (*MATRIX, "--transposed", "-s", 2),
    (
        *MATRIX,
        "--offsets",
        np.full((8, 2, 2), 0.25).tolist(),
        "--mask",
        np.ones((4, 2, 2)).tolist(),
    ),
    (*CHANNELS, "-g", 2, "--pointwise", "1 2; 3 -1", "-a", "tanh"),
    CHANNELS,
    ("conv1d", "1e-30 nan inf 4 5 6 7 8 9 10 11 12", "-k", "box:2"),
]


def test_numbers_that_start_with_a_minus(convcli):
    assert convcli("conv1d", "-1e3,2,3", "-k", "-1,0,1", "-b", "-.5").words == ["1002.5"]
    assert "--kernal" in convcli("conv1d", "-1,2", "--kernal", "1", code=2).err
    assert "quotes" in convcli("conv1d", 1, -2, 3, "-k", 1, code=2).err


def test_the_table_shows_everything(convcli):
    table = convcli(*MATRIX, "--flip", "--format", "table").out
    assert all(word in table for word in ("kernel flipped", "6  7  8", "3  2", "23  29"))
    assert "not flipped" in convcli(*MATRIX, "--format", "table").out


def test_a_piped_table_is_whole_at_any_width(convcli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    rows = ";".join(" ".join(str(1000 + 30 * row + n) for n in range(30)) for row in range(20))
    table = convcli("conv2d", rows, "-k", 2, "--format", "table")
    assert {str(2 * n) for n in range(1000, 1600)} <= set(table.words)
    assert max(map(len, table.out.splitlines())) <= 24


def test_the_order_of_channels_survives_a_pipe(convcli):
    first = convcli(*MATRIX, "-k", "1 1; 1 1", "--channels-last").out
    kept = json.loads(convcli("conv2d", "-k", 1, "--format", "json", stdin=first).out)
    assert (kept["channels_last"], kept["output"][0][1]) == (True, [25, 12])
    moved = convcli("conv2d", "-k", 1, "--channels-first", stdin=first).out
    assert moved == convcli(*MATRIX, "-k", "1 1; 1 1").out


def test_a_colour_picture_as_input(convcli):
    Image.new("RGB", (6, 5), (1, 2, 3)).save("in.png")
    for order, shape in (((), [3, 5, 6]), (("--channels-last",), [5, 6, 3])):
        result = convcli("conv2d", "in.png", "-k", 1, "--format", "json", *order)
        assert json.loads(result.out)["shape"] == shape


def test_an_empty_cell_in_the_first_row_is_named(convcli):
    run = convcli("conv1d", "-k", 1, "--column", "v", stdin="t,v\n0,\n1,2\n", code=1)
    assert "line 2, column 2: a value is missing" in run.err


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("level\nERR\ntimeout\n3\n9\n", "level", "line 2"),
        ('v\n""\n2\n3\n', None, "line 2"),
        ("Sample rate,1000\n0,5\n1,6\n", "2", "title"),
        ("day,2024\nMon,3\nTue,9\n", None, "years"),
        ("d,v\nMon,1\nTue,2\nGrand Total,3\n", None, "Grand Total"),
        ("v\n1,5\n2,5\n", "v", "--decimal"),
    ],
)
def test_no_row_is_dropped_or_gained_in_silence(convcli, text, column, words):
    run = convcli(
        "conv1d", "-k", 1, *(["--column", column] if column else []), stdin=text, code=None
    )
    assert (run.code > 0, run.out, words in run.err) == (True, "", True), run


@pytest.mark.parametrize("text", ["Rate,1000\nday,level\nMon,3\nTue,9\n", "Log\nlevel\nmV\n3\n9\n"])
def test_a_named_column_finds_its_header(convcli, text):
    assert convcli("conv1d", "-k", 1, "--column", "Level", stdin=text).words == ["3", "9"]


def test_a_bad_line_in_mid_stream_leaves_no_file(convcli):
    lines = "1\n" * 700_000 + "oops\n2\n"
    assert "line 700001" in convcli("conv1d", "-k", "1 1", "-o", "y.txt", stdin=lines, code=1).err
    assert not list(Path().iterdir())


class TestWorking:
    def test_sums_are_written_out_with_padding_marked(self, convcli):
        working = convcli(*SIGNAL, "--steps").out
        assert "│(0)  1   2 │  y[0] = 0·1 + 1·0 + 2·(−1) = −2\n" in working

    def test_one_cell(self, convcli):
        working = convcli(*CHANNELS, "-b", -80, "-a", "relu", "--at", "0,1").out
        for line in (
            "channel 1 = 2·1 + 3·2 + 5·3 + 6·4 = 47",
            "s[0,1] = 25 + 47 = 72",
            "relu(−8) = 0",
        ):
            assert line in working
        assert "[0,0]" not in working
        assert "the last is 1,1" in convcli(*MATRIX, "--at", "2,0", code=2).err

    def test_long_working_is_abridged(self, convcli):
        working = convcli("conv1d", list(range(500)), "-k", "box:200", "--steps").out
        assert "more cells" in working
        assert len(working.splitlines()) < 700

    @pytest.mark.parametrize("call", KINDS)
    def test_every_kind_fits_the_terminal(self, convcli, call):
        lines = convcli(*call, "--steps").out.splitlines()
        assert any("y[0" in line for line in lines)
        assert max(map(len, lines)) <= 80

    @pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
    def test_latex_compiles(self, convcli):
        parts = [
            convcli(*call, *steps, "--format", "latex").out
            for call in KINDS
            for steps in ([], ["--steps"])
        ]
        parts.append(
            convcli("conv1d", list(range(99)), "-k", "box:9", "--steps", "--format", "latex").out
        )
        parts.append(convcli("kernels", "box", "--format", "latex").out)
        start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
        Path("all.tex").write_text("\n".join([start, *parts, r"\end{document}"]), "ascii")
        done = subprocess.run(
            ["pdflatex", "-interaction=nonstopmode", "all.tex"], capture_output=True
        )
        assert done.returncode == 0, done.stdout.decode()


class TestExpect:
    @pytest.mark.parametrize(
        ("x", "kernel", "expected", "code"),
        [
            ("1 2", "1/3", "0.33 0.67", 0),
            ("1 2", "1/3", "0.3 0.667", 1),
            ("1 2", "0.2 0.1", "0", 1),
            ("0.1 0.2 0.3", "1 1 -1", "0", 0),
            ("1 2", "1/3", "1/3 2/3", 0),
            ("1 nan", "1", "1 nan", 0),
            ("1 inf", "1", "1 5", 1),
            ("1e30 0.5 0.5", "1", "1e30 0.5 0.6", 1),
            ("9007199254740993", "1", "9007199254740992", 1),
            ("1 2", "1", "1 2 3", 1),
            ("1e15 1e15 1e15 3.5 4", "1", "1e15 1e15 1e15 50 4", 1),
            ("1 2", "1/3", "1/3 0.7", 0),
        ],
    )
    def test_how_close_is_close(self, convcli, x, kernel, expected, code):
        verdict = convcli("conv1d", x, "-k", kernel, "--expect", expected, code=code).err
        assert ("differs" if code else "matches") in verdict

    @pytest.mark.parametrize(
        ("call", "expected", "words"),
        [
            (MATRIX, "5 11; 23 29", ["--flip", "--like scipy -p valid"]),
            (MATRIX, "17 23; 35 41", ["transposed"]),
            (MATRIX, "5 7 13; 17 19 25; 35 37 43", ["-p same-lower --border reflect", "opencv"]),
            (MATRIX, "3.17 4.17; 6.17 7.17", ["--normalize"]),
            (MATRIX, "1.9 2.5; 3.7 4.3", ["division by 10"]),
            (SIGNAL, "-5 2 1 2 0", ["--border circular"]),
            (SIGNAL, "1 2 -2 -1 -2 -1 3", ["-p full --flip", "--like numpy"]),
            (("conv1d", "200 100 9", "-k", "1 1"), "44 109", ["wrap-around"]),
            (("conv1d", "200 100 9", "-k", "1 1"), "255 109", ["saturation"]),
            (("conv1d", "1 2 4", "-k", "box:2"), "2 3", ["rounding"]),
            (("conv1d", f"{2**53 + 1} 1", "-k", 1), f"{2**53} 1", ["The first is [0]"]),
            (MATRIX, "19 25; 38 43", ["[1,0]", "you expected 38", "3·0 + 4·1 + 6·2 + 7·3 = 37"]),
        ],
    )
    def test_causes(self, convcli, call, expected, words):
        verdict = convcli(*call, "--expect", expected, code=1).err
        assert all(word in verdict for word in words), verdict


@pytest.mark.parametrize("call", KINDS)
def test_pictures(convcli, call):
    plain = convcli(*call).out
    assert convcli(*call, "--plot", "plot.png", "--animate", "slide.gif").out == plain
    with Image.open("plot.png") as plot, Image.open("slide.gif") as animation:
        assert len(plot.getcolors(10**6)) > 50
        frames = {SIGNAL: 5, CHANNELS: 2}.get(tuple(map(str, call)))
        assert animation.n_frames == frames if frames else animation.n_frames > 1


def test_large_inputs_plot_but_do_not_animate(convcli, rng):
    for command, shape in (("conv1d", 50_000), ("conv2d", (5, 90, 300))):
        np.save("x.npy", rng.normal(size=shape))
        convcli(command, "x.npy", "-k", "gaussian:2", "--plot", "plot.png", "-o", "y.npy")
        assert Image.open("plot.png").width == 1600
        assert "--plot" in convcli(command, "x.npy", "-k", 1, "--animate", "a.gif", code=1).err


def test_expect_survives_exact_terms_that_overflow_a_float(convcli):
    call = "conv1d", "1 3 3 1", "-k", "2.5 1e308 -1", "--normalize", "--exact"
    assert "differs" in convcli(*call, "--expect", "1e-320 45", code=1).err
