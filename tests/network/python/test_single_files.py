"""One file of a project, copied without the files that build its model."""

import random
import re
import shlex
from contextlib import suppress
from types import SimpleNamespace

import pytest

from convcli import ConvError, params, shape
from convcli.network.readers.python import SourceFile
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.script import Script

HEAD = "import enum\nfrom dataclasses import dataclass\nimport torch\nfrom torch import nn\n"
NAMED = """
class Net(nn.Sequential):
    def __init__(self, size):
        super().__init__(nn.Linear({'small': 2, 'large': 8}[size], 1))
"""
CONFIGURED = """
@dataclass
class NetConfig:
    width: int = 5
class Net(nn.Sequential):
    def __init__(self, config):
        super().__init__(nn.Linear(config.width, 1))
"""
WORDS = """
class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.fc = nn.Embedding(11, 4), nn.Linear(6, 11)
        self.rnn = nn.LSTM(4, 6, batch_first=True)
    def forward(self, x, hidden):
        x = self.embed(x)
        x, hidden = self.rnn(x, hidden)
        return self.fc(x)
"""


def refusal(text, model=None):
    with pytest.raises(ConvError) as caught:
        params(net=str(text), model=model)
    return str(caught.value)


@pytest.mark.parametrize("call", ["# net = Net('large')", '"""Net(size="large")"""'])
def test_the_files_own_example_is_offered_ready_to_paste(call):
    text = HEAD + NAMED + "# Net(size)\n" + call
    (model,) = shlex.split(refusal(text).partition("--model ")[2].rstrip("."))
    assert params(net=text, model=model).params == 9


def test_a_placeholder_is_not_blamed_on_the_file():
    assert "'Net(size)', with a value for each name" in refusal(HEAD + NAMED)
    assert "In --model: 'size' has no value" in refusal(HEAD + NAMED, "Net(size)")
    assert params(net=HEAD + NAMED + "size = 'small'", model="Net(size)").params == 3


def test_settings_come_from_the_files_one_class_of_them():
    summary = params(net=HEAD + CONFIGURED)
    assert summary.params == 6
    assert "Net(NetConfig())" in summary.notes[0]
    assert "needs config" in refusal(HEAD + CONFIGURED.replace(" = 5", ""))
    assert "needs config" in refusal(HEAD + CONFIGURED + "class BigConfig: width = 9")


@pytest.mark.parametrize("names", ["*", "DoubleConv"])
def test_a_missing_sibling_is_named(tmp_path, names):
    path = tmp_path / "net.py"
    path.write_text(f"{HEAD}from .pieces import {names}\nnet = nn.Sequential(DoubleConv(3))")
    assert "Copy pieces.py" in refusal(path)
    (tmp_path / "pieces.py").write_text(HEAD + "def DoubleConv(n): return nn.Linear(n, n)")
    assert params(net=str(path)).params == 12


def test_a_recurrent_state_may_be_left_out():
    summary = shape("3x7", net=HEAD + WORDS)
    assert [list(one) for one in summary.outputs] == [[3, 7, 11]]
    assert "start at zero" in " ".join(summary.notes)


@pytest.mark.parametrize("line", ["x, _ = self.rnn(x, hidden); x = x + hidden", "x = x + hidden"])
def test_an_argument_that_is_used_otherwise_is_asked_for(line):
    with pytest.raises(ConvError, match="takes x and hidden"):
        shape("3x7", net=HEAD + WORDS.replace("x, hidden = self.rnn(x, hidden)", line))


@pytest.mark.parametrize("result", ["y[0]", "y.data", "rnn.pad_packed_sequence(y, True)[0]"])
def test_packed_sequences_agree_with_pytorch(torch, read, result):
    text = f"""{HEAD}from torch.nn.utils import rnn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(4, 6)
    def forward(self, x):
        y, _ = self.gru(rnn.pack_padded_sequence(x, [7, 7, 7], batch_first=True))
        return {result}
"""
    exec(text, names := {})
    assert read(text, (3, 7, 4))[1] == [list(names["Net"]()(torch.zeros(3, 7, 4)).shape)]


def test_an_enum_is_an_instance_of_its_metaclass():
    text = "class Mode(enum.Enum): A = 1\nnet = nn.Linear(1 + isinstance(Mode, enum.EnumMeta), 1)"
    assert params(net=HEAD + text).params == 3


def test_augmentation_within_a_model(read):
    text = """from torchvision import transforms as T
net = nn.Sequential(T.RandomGrayscale(0.2), T.RandomResizedCrop(8), nn.Conv2d(3, 1, 3))"""
    assert read(HEAD + text, (1, 3, 20, 30))[:2] == (28, [[1, 1, 6, 6]])


@pytest.mark.parametrize(
    ("features", "steps", "size", "expected"),
    [
        (1, "x.chunk(x.size(1), dim=1)", "3x9", [3, 9, 6]),
        (4, "x.unbind(1)", "3x9x4", [3, 9, 6]),
        (1, "x.view(len(x), -1, 1).unbind(1)", "3x3", [None, 9, 6]),  # a picture, pixel by pixel
    ],
)
def test_a_sequence_that_is_fed_step_by_step(features, steps, size, expected):
    text = f"""{HEAD}
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell({features}, 6)
    def forward(self, x):
        return torch.stack([self.cell(step) for step in {steps}], 1)
"""
    assert list(shape(size, net=text).outputs[0]) == expected


@pytest.mark.parametrize(
    "lines",
    [
        "x = y.cuda(async=True)",
        "try: pass\nexcept IOError, error:\n    print error",
        "if 1 <> 1L:\n    raise ValueError, 'never'",
    ],
)
def test_spellings_that_python_no_longer_takes(lines):
    assert params(net=f"{HEAD}net = nn.Linear(2, 3)\n{lines}").params == 9


def test_packages_are_found_in_the_active_environment(tmp_path, monkeypatch):
    package = tmp_path / "lib/python3.12/site-packages/torchvision"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("")
    (package / "models.py").write_text("from torch import nn\ndef tiny(): return nn.Linear(2, 3)")
    monkeypatch.setattr(
        "convcli.network.readers.python.packages.sys",
        SimpleNamespace(path=[], stdlib_module_names=()),
    )
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path))
    assert params(net="from torchvision import models\nnet = models.tiny()").params == 9


LABELLED = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.fc = nn.Embedding(10, 4), nn.Linear(9, 3)
    def forward(self, noise, labels):
        return self.fc(torch.cat([noise, self.embed(labels)], -1))
"""


def test_sizes_that_share_a_batch_stand_as_they_are():
    assert shape(["2x5", "2"], net=HEAD + LABELLED).outputs == [[2, 3]]


def test_a_forward_may_return_an_array():
    text = HEAD + LABELLED.replace("-1))", "-1)).detach().numpy()")
    assert shape(["2x5", "2"], net=text).outputs == [[2, 3]]


def test_a_mismatch_on_a_way_that_may_not_be_taken_is_not_blamed_on_the_model():
    lines = "if settings.WIDE: noise = self.fc(noise)\n        return"
    with pytest.raises(ConvError, match=r"--set settings\.WIDE"):
        shape(
            ["torch.Size([2, 5])", "torch.Size([2])"],
            net=f"{HEAD}import settings\n" + LABELLED.replace("return", lines),
        )


@pytest.mark.parametrize(
    "slip",
    [
        "prices = table[‘Open’]",
        "Now we train it.",
        "def f():\n    score = 1 2",
        "def f(): pass\nx = 1\n  stray = []",
        "a, b = 1 2",
        "def f(): pass\nwit\nh open('a') as file:\n    rows = file.read()",
    ],
)
def test_a_slip_that_the_model_does_not_need_is_left_out(slip):
    summary = params(net=f"{HEAD}net = nn.Linear(2, 3)\n{slip}")
    assert summary.params == 9
    assert "could not read line" in summary.notes[0]


@pytest.mark.parametrize(
    "slip",
    [
        "n = 4 4",
        "n += 4 4",
        "sizes[0] = 4 4",
        "sizes.append(4 4)",
        "sizes = [\n  4,\n  5 5,\n  6]",
        "if n = 2:\n    n = 3",
        "extra = nn.Linear(4 4)",
        "note = '''\nn = 7",
    ],
)
def test_a_slip_that_may_matter_is_refused_with_its_line(slip):
    text = f"{HEAD}n, sizes = 2, [3]\n{slip}\nnet = nn.Linear(n, sum(sizes))"
    assert re.match(r"Line [678] ", refusal(text))


def test_no_batch_is_said_to_change_while_the_size_is_unknown():
    text = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.fc = nn.Conv2d(1, 2, 3), nn.Linear(8, 1)
    def forward(self, x):
        return self.fc(self.conv(x).view(-1, 8))"""
    assert params(net=HEAD + text).notes == ()
    assert "changes the batch" in params("2x1x4x6", net=HEAD + text).notes[0]


def test_a_random_slip_never_changes_the_count(fuzz_seeds):
    lines = f"{HEAD}widths = [2, 3]\nwidths += [4]\nrate = 0.1\n{WORDS}".split("\n")
    lines += ["net = nn.Sequential(Words(), *map(nn.PReLU, widths))", "print(rate)"]
    wanted, answers = params(net="\n".join(lines)).params, []
    for seed in fuzz_seeds:
        chance, slipped = random.Random(seed), list(lines)
        line = lines[index := chance.randrange(len(lines))]
        cut = chance.randint(0, len(line))
        slipped[index] = line[:cut] + chance.choice("‘$`)") + line[cut:]
        with suppress(ConvError):
            answers.append(params(net="\n".join(slipped)).params)
    assert set(answers) == {wanted}


def test_every_model_of_torchvision_is_found_by_its_public_name(torchvision):
    names = torchvision.models.list_models(torchvision.models)
    script = Script(SourceFile())
    with script.run.active():
        models = script.run.import_module("torchvision.models", 0, SourceFile())
        assert [name for name in names if not isinstance(models.member(name), Function)] == []


@pytest.mark.parametrize("size", ["torch.Size([2, 3, 4])", "torch.Size([5, 3, 4])"])
def test_macs_are_for_one_item_whether_or_not_a_product_comes_from_the_input(size):
    text = """
class Quantiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.codes, self.mix = nn.Parameter(torch.ones(7, 4)), nn.Parameter(torch.ones(2, 7))
    def forward(self, x):
        chosen = torch.zeros(len(x) * 3, 7)
        return x + (chosen @ self.codes).view(x.shape) + (self.mix @ self.codes).sum(0)"""
    assert shape(size, net=HEAD + text).macs == 3 * 7 * 4 + 2 * 7 * 4


def test_what_a_stand_in_lacks_is_not_an_error_that_the_file_can_catch():
    text = (
        "import numpy as np\ntry: n = int(np.mean([2, 4], keepdims=False))\nexcept TypeError: n = 1"
    )
    assert "This call is not read" in refusal(f"{HEAD}{text}\nnet = nn.PReLU(n)")


def test_a_convolution_tells_that_the_batch_came_second():
    text = """
class Text(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.conv = nn.Embedding(9, 4), nn.Conv1d(4, 6, 3)
    def forward(self, words):
        return self.conv(self.embed(words).permute(1, 2, 0))"""
    assert shape("torch.Size([10, 2])", net=HEAD + text).macs == 8 * 6 * 4 * 3
