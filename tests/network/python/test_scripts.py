"""Files as people have them: a model among much else, some of which cannot be known."""

import json
import random
import re
import subprocess
import sys

import pytest

from convcli import ConvError, params, shape

HEAD = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\nimport data\n"
NET = """
class Net(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.conv = nn.Conv2d(3, width, 1, bias=False)
        self.fc = nn.Linear(width, 2, bias=False)
    def forward(self, x):
        return self.fc(self.conv(x).mean((2, 3)))
"""  # 5 parameters for each unit of width
TRAINING = """
import argparse, os, sys
def train(model, loader, optimiser):
    model.train()
    total = 0
    for step, (x, y) in enumerate(loader):
        loss = F.nll_loss(model(x.to("cuda")), y)
        loss.backward()
        total += loss.item()
        if step % 10 == 0:
            print("{:.2f}".format(total / len(loader)))
            if total < 1:
                break
    return total
def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("--width", type=int, default="6")
    args = parser.parse_args()
    if not os.path.isdir(args.folder):
        sys.exit("no data")
    model = Net(args.width).to("cuda" if torch.cuda.is_available() else "cpu")
    best = 1e9
    for epoch in range(10**5):
        if (loss := train(model, data.load(args.folder), None)) < best:
            best, kept = loss, copy.deepcopy(model)
if __name__ == "__main__":
    main()
"""


def count(text, model=None):
    summary = params(net=HEAD + NET + text, model=model)
    assert summary.complete
    return summary.params


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", 20),
        (TRAINING, 30),
        ("def small(): return Net(2)", 10),
        ("a = Net(1)\na = Net(2)", 10),
        ("a = Net(2)\nb = nn.DataParallel(a)\nloss = nn.MSELoss()", 10),
        ("a = Net(2)\nb = nn.Sequential(*list(a.children())[:1])", 10),
        ("a = Net()\na.fc = nn.Linear(a.fc.in_features, 9, False)", 48),
        ("a = Net()\na.conv.requires_grad_(False)", 8),
        ("for fold in data.folds():\n    a = Net(3)\n    data.train(a)", 15),
        ("n = 2\nif data.flag:\n    n = 2\n    other = 3\na = Net(n)", 10),
        ("n = 2\nif data.flag:\n    n = 3\n    raise ValueError\na = Net(n)", 10),
        ("try:\n    import absent\n    n = 1\nexcept ImportError:\n    n = 2\na = Net(n)", 10),
        ("try:\n    n = {}['n']\nexcept KeyError:\n    n = 3\na = Net(n)", 15),
        ("a = Net()\nfor x in data.rows:\n    a.requires_grad_(False)\n    x.backward()", 20),
        ("a = Net()\na.fc.weight.data.requires_grad = False", 20),
        (
            "import click\n@click.option('--n', default=6)\ndef f(n): a = Net(n)\nf()",
            30,
        ),
        ("def main():\n    assert torch.cuda.is_available()\n    a = Net(2)\nmain()", 10),
        ("a = Net(2)\nlog = data.train(a)\nlog['score'] = log.best / 2", 10),
        ("1 / 0\nundefined()\na = Net(2)", 10),
        ("while True:\n    pass\na = Net(2)", 10),
        ("print 'Python 2'\na = Net(2)", 10),
        ("class Trainer:\n    def __init__(self):\n        self.net = Net(7)\nTrainer()", 35),
        ("class FocalLoss(nn.Module):\n    def forward(self, a, b): return a", 20),
    ],
)
def test_the_model_is_found(text, expected):
    assert count(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a = Net(data.width)",
        "a = Net(**data.settings)",
        "a = Net(*data.settings)",
        "a = Net({}['width'])",
        "a = Net(-1)",
        "n = 2\nif data.flag: n = 3\na = Net(n)",
        "n = 2\nfor row in data.rows: n += 1\na = Net(n)",
        "n, m = 2, 2\nfor row in data.rows: n, m = m, 3\na = Net(n)",
        "n = 2\nwhile data.more(): n *= 2\na = Net(n)",
        "n = 0\nfor i in range(3):\n    if data.flag: break\n    n += 1\na = Net(n)",
        "def width():\n    if data.flag: return 2\n    return 3\na = Net(width())",
        "n = [2]\ndata.flag and n.append(3)\na = Net(len(n))",
        "n = [2]\nn += data.more\na = Net(len(n))",
        "n = []\n[n.append(row) for row in data.rows]\na = Net(len(n) + 1)",
        "n = {'width': 2}\nn.update(data.settings)\na = Net(**n)",
        "n = {}\nif data.flag: n['width'] = 2\na = Net(**n)",
        "class Set: n = 2\nif data.flag: Set.n = 3\na = Net(Set.n)",
        "a = Net()\nif data.flag: a.fc = nn.Linear(4, 9)",
        "a = Net()\nif data.flag: a.extra = nn.Linear(4, 9)",
        "a = Net()\nif data.flag: a.requires_grad_(False)",
        "a = Net()\na.fc = nn.Linear(4, len(data.classes))",
        "a = Net()\na.fc = nn.Linear(4, 1 // 0)",
        "a = Net()\na.head = data.Head()",
        "a = Net()\nsetattr(a, data.name, None)",
        "a = Net()\nif data.flag: a = Net(2)",
        "for n in (2, 3): a = Net(n)",
        "a = Net()\nfor i in range(data.n): a.add_module(f'extra{i}', Net())",
        "a = Net()\nfor i in range(data.n): setattr(a, f'extra{i}', Net())",
        "a = Net()\nfor i in range(data.n): a.fc._modules[str(i)] = Net()",
        "a = Net()\na.register_parameter(data.name, nn.Parameter(torch.ones(1)))",
        "a = Net()\na.more = nn.ModuleDict()\na.more.update(data.layers)",
        "a = Net()\na.more = nn.ModuleDict({name: Net() for name in data.names})",
        "a = Net()\na.more = nn.ModuleList(Net() for _ in range(data.n))",
        "a = Net()\na.more = nn.ModuleList(map(Net, data.widths))",
        "a = Net()\na.more = nn.ModuleList([Net()] * int(input()))",
        "a = Net()\na.more = [Net(), None][int(input())]",
        "a = Net()\na.more = {'a': Net()}.get(input())",
        "a = Net()\na.more = next(Net() for _ in range(2) if input())",
        "a = nn.Sequential(Net())\na[3] = Net()",
        "a = nn.Sequential(Net(), Net())\ndel a[data.n]",
        "a = nn.Sequential(Net())\na += data.layers",
        "a = nn.Sequential(Net())\na.insert(data.n, Net())",
        "a = Net()\nfor p in list(a.parameters())[: data.n]: p.requires_grad = False",
        "a = Net()\nfor n, p in zip(data.names, a.parameters()): p.requires_grad_(False)",
        "a = Net()\ngetattr(a, data.name).requires_grad_(False)",
        "a, b = Net(), Net()\nb.conv.stride = (2, 2)",
        "def depth(n): return depth(n - 1) + 1 if n else 1\na = Net(depth(data.n))",
        "a = Net()\na = data.load(a)\na.fc = nn.Linear(4, 9)",
        "a = nn.Sequential(Net())\nfor row in data.rows: a.append(Net())",
        "a = nn.Sequential(Net())\na.append(nn.Linear(2, 0.5))",
        "def grow(m):\n    m.fc = nn.Linear(4, int(open('n').read()))\na = Net()\ngrow(a)",
        "class Big(data.ResNet):\n    def forward(self, x): return x\na = Big()",
        "a = Net()\na.gain = nn.Parameter(torch.ones(len(open('n'))))",
        "a = Net()\na.words = nn.Embedding.from_pretrained(np.load('vectors'))",
        "a = Net()\na.body = getattr(models, input())()",
        "a = Net()\na.body = torch.load('body.pt')",
        "a = Net()\na.body = models.resnet18(num_classes=int(input()))",
        "nn.Conv2d.forward = None",
        "exec('Net = 1')",
    ],
)
def test_what_may_have_changed_the_model_is_never_passed_over(text):
    with pytest.raises(ConvError, match=r"(?i)line \d+|several models"):
        count(text)


def test_a_model_given_to_unread_code_is_not_called_complete():
    assert not params(net=HEAD + NET + "a = Net()\ndata.prune(a)").complete


@pytest.mark.parametrize("rest", ["model.fc = nn.Linear(4, 2)", "loss = nn.MSELoss()"])
def test_a_part_is_not_taken_for_a_model_from_an_unread_package(rest):
    with pytest.raises(ConvError, match=r"Line 5.*data is not read"):
        params(net=f"{HEAD}model = data.Big()\n{rest}")


def test_a_model_that_a_function_keeps_to_itself():
    inner = "    def helper(): return nn.Sequential()\n"
    text = f"{HEAD}def run():\n{inner}    net = nn.Sequential(nn.Linear(2, 3))\n"
    assert params(net=text).params == params(net=text, model="run").params == 9
    text = f"{HEAD}class Task:\n    def build(self, n): return nn.Sequential(nn.Linear(n, 3))"
    with pytest.raises(ConvError, match=r"--model 'Task\(\).build\(n\)'"):
        params(net=text)
    for call in ("Task().build(2)", "Task.build(None, 2)"):
        assert params(net=text, model=call).params == 9


def test_choosing():
    text = "def small(): return Net(2)\ndef large(): return Net(9)"
    with pytest.raises(ConvError, match="small and large"):
        count(text)
    assert [count(text, name) for name in ("small", "Net", "Net(width=3)")] == [10, 20, 15]
    assert count(TRAINING, "model") == 30
    with pytest.raises(ConvError, match="Did you mean small"):
        count(text, "smal")
    with pytest.raises(ConvError, match=r"--model 'Wide\(n\)'"):
        count("class Wide(Net):\n    def __init__(self, n): super().__init__(n)")


def forward(*lines):
    body = "".join(f"        {line}\n" for line in lines)
    return HEAD + NET.rpartition("        return")[0] + body


def test_a_condition_on_values_matters_only_if_it_decides_something():
    harmless = forward("if x.max() > 1: x = x / 255", "assert x.min() >= 0", "return self.conv(x)")
    assert shape("2x3x5x5", net=harmless).output.channels == 4
    for lines in (
        ("if x.max() > 1: x = x[:, :, 1:]", "return self.conv(x)"),
        ("if x.max() > 1: self.conv(x)", "return x"),
        ("return x[x > 0]",),
    ):
        with pytest.raises(ConvError, match=r"Line 12.*live model"):
            shape("2x3x5x5", net=forward(*lines))


def test_a_mismatch_names_both_of_its_lines():
    with pytest.raises(ConvError, match=r"fc.*line 10 \(used on line 12\).*should be 75, not 4"):
        shape("2x3x5x5", net=forward("return self.fc(x.flatten(1))"))


def test_one_trace_leaves_nothing_for_the_next():
    text = forward(
        "self.seen = getattr(self, 'seen', 0) + 1", "return x.repeat(1, self.seen, 1, 1)"
    )
    assert shape("3x5x5", net=text).output.channels == 3


def test_several_inputs_and_the_scripts_own(convcli):
    text = HEAD + "class Two(nn.Module):\n    def forward(self, a, b): return a @ b\n"
    assert "2x5" in convcli("shape", "torch.Size([2, 3])", "torch.Size([3, 5])", "--net", text).out
    assert "a and b" in convcli("shape", "torch.Size([2, 3])", "--net", text, code=2).err
    assert shape(net=HEAD + NET + "a = Net()\na(torch.randn(1, 3, 6, 5))").macs == 30 * 12 + 8


@pytest.mark.parametrize(
    "text",
    [
        "self.c = nn.Conv2d(3, 4, 3)\nx = F.relu(self.c(x))\nx = F.max_pool2d(x, 2)",
        "x = F.relu(nn.Conv2d(3, 4, 3)(x))\nx = max_pool2d(x, 2)",
        "x = torch.randn(1, 3, 16, 16)\nx = nn.Conv2d(3, 4, 3)(x)\nF.max_pool2d(x, 2)",
        "layers = [nn.Conv2d(3, 4, 3), nn.MaxPool2d(2)]",
        "nn.Conv2d(3, 4, 3); DropPath(0.1); nn.ReLU; nn.MaxPool2d(2)",
        "class B:\n def __init__(self): self.c = nn.Conv2d(3, 4, 3, 2)\n"
        " def forward(self, x): return self.c(x)",
    ],
)
def test_pasted_lines(text):
    sized = shape("1x3x16x16", net=text)
    assert (sized.outputs, sized.biases, params(net=text).params) == ([[1, 4, 7, 7]], 4, 112)


def test_a_missing_file_may_have_its_own_linear():
    with pytest.raises(ConvError, match="Linear"):
        params(net="from parts import *\nmodel = nn.Sequential(Linear(2, 3))")


@pytest.mark.parametrize(
    ("step", "size"),
    [("x / 255", "8x8x3"), ("x.permute(0, 3, 1, 2)", "8x8x3"), ("x.view(-1, 3, 1, 1)", "3")],
)
def test_size_is_read_as_forward_takes_it(step, size):
    assert shape(size, net=forward(f"return self.conv({step})")).outputs[0][:2] == [None, 4]


def test_imports_from_a_package_and_a_circle(tmp_path):
    (tmp_path / "zoo" / "parts").mkdir(parents=True)
    for name, text in {
        "__init__.py": "from .top import *\nraise SystemExit",
        "parts/__init__.py": "from .net import *\nfrom zoo import top",
        "parts/net.py": HEAD + "__all__ = ['Net']\nWIDTH = 9\n" + NET,
        "settings.py": "WIDTH = 3",
        "top.py": "from zoo.settings import *\nfrom .parts import *\nmodel = Net(WIDTH)",
    }.items():
        (tmp_path / "zoo" / name).write_text(text)
    assert params(net=tmp_path / "zoo" / "top.py").params == 15


def test_a_notebook_names_the_cell(tmp_path):
    cells = ["%%bash\nls -l (", "!pip install x\n" + HEAD, NET, "n = 1\n%time a = Net(2.5)"]
    notebook = {"cells": [{"cell_type": "code", "source": text} for text in cells]}
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    with pytest.raises(ConvError, match=r"Cell 3, line 5.*whole number"):
        params(net=tmp_path / "a.ipynb")
    assert params(net=tmp_path / "a.ipynb", model="Net(n)").params == 5


def test_no_framework_is_loaded():
    code = "import sys, convcli; convcli.params(net=sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, HEAD + NET], capture_output=True, check=True)
    assert not {b"torch", b"numpy"} & set(done.stdout.split())


def test_mangled_scripts_get_an_answer_or_a_message(fuzz_seeds):
    tokens = re.findall(r"\w+|\s+|.", HEAD + NET + TRAINING)
    names = [*filter(str.isalnum, tokens), "0", "None", "9" * 12, "0.5", "[]", "self", "x.shape"]
    places = [place for place, token in enumerate(tokens) if token.isalnum()]
    for seed in fuzz_seeds:
        chance, words = random.Random(seed), list(tokens)
        for place in chance.sample(places[: chance.choice([70, 999])], chance.randint(1, 3)):
            words[place] = chance.choice(names)
        try:
            assert shape("2x3x5x5", net="".join(words)).params >= 0
        except ConvError as error:
            assert 0 < len(str(error)) < 600, seed
