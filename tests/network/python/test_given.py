"""Sizes that a file takes from its data: each is asked for by name, and --set gives it."""

import re
import shlex
import subprocess

import pytest

from convcli import ConvError, params

HEAD = """import torch.nn as nn, pandas as pd, yaml, settings
table = pd.read_csv("table.csv").values
cfg = yaml.safe_load(open("model.yaml"))
"""


EMBEDDINGS = "model = nn.Sequential(*[nn.Embedding(n, 1) for n in sizes])"


def follow_advice(text, answer):
    """The expression that the message asks for, and the count once it is given."""
    with pytest.raises(ConvError, match="--set") as refused:
        params(net=text)
    (option,) = shlex.split(re.search(r"--set (.*VALUE['\"]?)", str(refused.value))[1])
    return option.removesuffix("=VALUE"), params(net=text, set=option.replace("VALUE", answer))


@pytest.mark.parametrize(
    ("lines", "term", "answer", "count"),
    [
        ("model = nn.Linear(table.shape[1] * 2, 1)", "table.shape[1]", "3", 7),
        ("words = len(set(table)) + 1\nmodel = nn.Embedding(words, 2)", "words", "10", 20),
        ("rows, columns = table.shape\nmodel = nn.Linear(columns, 1)", "columns", "4", 5),
        ("model = nn.Linear(max(table) + 1, 1)", "max(table)", "4", 6),
        ("model = nn.Linear(2, 1, bias=cfg.bias)", "cfg.bias", "false", 2),
        (f"sizes = []\nfor c in table: sizes.append(3)\n{EMBEDDINGS}", "sizes", "[2, 5]", 7),
        (f"sizes = [len(table[c]) for c in 'ab']\n{EMBEDDINGS}", "sizes", "[2, 5]", 7),
        (
            f"sizes = []\nfor c in 'ab': sizes += [len(table[c])]\n{EMBEDDINGS}",
            "sizes",
            "[2, 5]",
            7,
        ),
        ("def f(n): return nn.Linear(n, 1)\nmodel = f(len(table))", "len(table)", "8", 9),
        (
            "model = nn.Sequential(*[nn.PReLU() for _ in range(settings.DEPTH)])",
            "settings.DEPTH",
            "3",
            3,
        ),
        (
            'model = nn.Sequential(*[nn.PReLU(n) for n in cfg["widths"]])',
            "cfg['widths']",
            "[2, 3]",
            5,
        ),
        ('model = nn.PReLU(4 if cfg["kind"] == "wide" else 1)', "cfg['kind']", "wide", 4),
    ],
)
def test_the_message_names_what_to_give(lines, term, answer, count):
    asked, summary = follow_advice(HEAD + lines, answer)
    assert (asked, summary.params) == (term, count)


def test_keras_asks_too():
    text = """import keras, data
model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(len(data.names))])"""
    asked, summary = follow_advice(text, "5")
    assert (asked, summary.params) == ("len(data.names)", 20)


def test_a_known_value_of_the_same_name_is_left_alone():
    text = HEAD + "n = len(table)\ndef head(n): return nn.PReLU(n)\n"
    text += "model = nn.Sequential(nn.PReLU(n), head(2))"
    assert params(net=text, set={"n": 10}).params == 12


def test_text_from_python_stays_text():
    text = HEAD + "model = nn.PReLU({'18': 2, 'vit-b': 3}[cfg.arch])"
    assert [params(net=text, set={"cfg.arch": one}).params for one in ("18", "vit-b")] == [2, 3]


def test_a_given_list_can_be_changed():
    text = HEAD + "cfg.widths.append(4)\nmodel = nn.Sequential(*map(nn.PReLU, cfg.widths))"
    assert params(net=text, set={"cfg.widths": [1, 2]}).params == 7


def test_a_value_that_differs_with_each_turn_of_a_loop_is_not_asked_for():
    with pytest.raises(ConvError) as refused:
        params(net=HEAD + "model = nn.Sequential(*[nn.PReLU(len(table[c])) for c in 'ab'])")
    assert "--set" not in str(refused.value)


def test_an_unread_layer_is_not_asked_for():
    with pytest.raises(ConvError) as refused:
        params(net=HEAD + "model = nn.Sequential(nn.PReLU(), settings.Block(3))")
    assert "--set" not in str(refused.value)


@pytest.mark.parametrize(
    ("net", "option", "message"),
    [
        (HEAD + "n = 2\nmodel = nn.PReLU(n)", "n=3", "needs no unknown 'n'"),
        (HEAD + "model = nn.PReLU(settings.N)", "settings.N", "Cannot read --set"),
        (HEAD + "model = nn.PReLU(settings.N)", "settings.N=VALUE", "Cannot read --set"),
        (HEAD + "model = nn.PReLU(settings.N)", "settings.N=open('x')", "Cannot read --set"),
        ("lenet5", "n=3", "Leave out --set"),
        ("conv(3, 3)", "n=3", "Leave out --set"),
    ],
)
def test_a_value_that_would_be_passed_over_is_refused(net, option, message):
    with pytest.raises(ConvError, match=message):
        params(net=net, set=option)


def test_a_setting_that_reaches_a_layer_unchecked_is_asked_for_too():
    text = """import tensorflow as tf, keras, data
def cut(x):
    sizes = [1, data.PATCH, data.PATCH, 1]
    return tf.image.extract_patches(x, sizes, sizes, [1, 1, 1, 1], "VALID")
model = keras.Sequential([keras.Input((8, 8, 1)), keras.layers.Lambda(cut), keras.layers.Dense(1)])
"""
    asked, summary = follow_advice(text, "4")
    assert (asked, summary.params) == ("data.PATCH", 17)


@pytest.mark.parametrize("key", ["width", "$HOME", "`echo a`", "it's", 'a "b"', "a\\b"])
def test_a_shell_passes_the_advice_on_unchanged(key):
    with pytest.raises(ConvError) as refused:
        params(net=f"{HEAD}model = nn.PReLU(cfg[{key!r}])")
    word = re.search(r"--set (.*VALUE['\"])", str(refused.value))[1]
    passed = subprocess.run(["sh", "-c", f"printf %s {word}"], capture_output=True, text=True)
    assert passed.stdout == f"cfg[{key!r}]=VALUE"
