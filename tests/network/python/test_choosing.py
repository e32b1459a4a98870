"""Which model a file means, when it has several, or builds none until it is called."""

import pytest

from convcli import ConvError, params

HEAD = "import torch\nfrom torch import nn\nimport data\n"
KERAS = "import keras, data\nfrom keras import Input, Sequential\nfrom keras.layers import Dense\n"
NET = """
class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gain = nn.PReLU(width)
    def forward(self, x):
        return self.gain(x)
"""  # a parameter for each unit of width


def refusal(text, **options):
    with pytest.raises(ConvError) as caught:
        params(net=text, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "lines",
    [
        "def train(loader, epochs):\n    net = Net(7)\n    for x in loader: net(x)",
        "def train(loader):\n    net = Net(7)\n    return net",
        "def serve(x):\n    net = Net(7)\n    net(x).backward()\n    return data.page(x)",
        "class Agent:\n    def __init__(self, env): self.net = Net(7)",
        "class Agent:\n    def __init__(self): self.n = 7\n    def make(self): return Net(self.n)",
        "class Agent:\n    @staticmethod\n    def make(): return Net(7)",
    ],
)
def test_a_function_that_nothing_calls_supplies_the_arguments(lines):
    assert params(net=HEAD + NET + lines).params == 7


def test_a_model_is_asked_for_its_own_arguments_sooner_than_its_callers():
    assert "Net needs width" in refusal(HEAD + NET + "def train(args): net = Net(args.width)")


def test_a_class_within_a_function():
    text = HEAD + "def fit(X):\n    n = X.shape[1]" + NET.replace("\n", "\n    ") + "net = Net(n)"
    assert "--set n=VALUE" in refusal(text)
    assert params(net=text, set="n=4").params == 4


def test_an_argument_that_decides_no_size_is_not_asked_for():
    text = HEAD + NET.replace("width):", "device, dropout, width=3):")
    assert params(net=text + "        self.dropout = dropout").params == 3
    assert "Net needs width" in refusal(HEAD + NET)


def test_an_argument_that_may_be_a_model_is_asked_for():
    text = """
class Pair(keras.Model):
    def __init__(self, critic):
        super().__init__()
        self.critic, self.head = critic, Sequential([Input((2,)), Dense(1)])"""
    assert "Pair needs critic" in refusal(KERAS + text)
    kept = NET.replace("width):", "backbone, width=3):").replace(
        "self.gain =", "self.b, self.gain = backbone,"
    )
    assert "Net needs backbone" in refusal(HEAD + kept)


def test_a_value_for_the_model_does_not_reach_its_blocks_argument_of_that_name():
    text = """
class Top(nn.Sequential):
    def __init__(self, width, inner):
        super().__init__(Net(inner), Net(width))"""
    assert "Top needs" in refusal(HEAD + NET + text, set="width=2")
    assert params(net=HEAD + NET + text, set=["width=2", "inner=5"]).params == 7


def test_the_models_of_several_functions_are_all_offered():
    text = "def a():\n    net = Net(2)\ndef b():\n    net = Net(3)\na()\nb()"
    assert "net#1 (line 12) and net#2 (line 14)" in refusal(HEAD + NET + text)
    assert [params(net=HEAD + NET + text, model=f"net#{n}").params for n in (1, 2)] == [2, 3]


def test_a_model_that_was_replaced_can_still_be_chosen():
    text = HEAD + NET + "net = Net(2)\nnet = Net(2).cuda()\nnet = Net(3)"
    summary = params(net=text)
    assert summary.params == 3
    assert "--model 'net#1'" in summary.notes[0]
    assert params(net=text, model="net#1").params == 2
    assert not params(net=HEAD + NET + "net = Net(2)\nnet = Net(2)").notes


def test_the_variables_of_an_uncalled_function_can_be_named():
    text = HEAD + NET + "def train(loader):\n    maker, judge = Net(2), Net(3)"
    assert "maker and judge" in refusal(text)
    assert params(net=text, model="judge").params == 3


def test_an_unused_block_is_no_rival():
    whole = NET.replace("width):", "width=3):")
    assert params(net=HEAD + whole + NET.replace("Net", "UpBlock")).params == 3
    assert "several" in refusal(HEAD + whole + NET.replace("Net", "Generator"))


def test_functions_that_only_hand_on_one_model():
    text = "def build(kind): return Net(data.WIDTHS[kind])\ndef load(path): return Net(len(path))"
    assert params(net=HEAD + NET.replace("width):", "width=3):") + text).params == 3


def test_the_base_of_a_model_that_lacks_a_value_is_not_offered_in_its_place():
    text = "base = Sequential([Input((2,)), Dense(3)])\nmodel = Sequential([base, Dense(data.N)])"
    assert "--set data.N=VALUE" in refusal(KERAS + text)
    text = "base = nn.Sequential(nn.PReLU())\nnet = nn.Sequential(base, *[Net(1)] * data.N)"
    assert "--model base" not in refusal(HEAD + NET + text)


def test_keywords_that_a_model_passes_on_are_asked_for():
    text = "class Top(Net):\n    def __init__(self, **options): super().__init__(**options)"
    assert "--model 'Top(…)'" in refusal(HEAD + NET + text)


def holding(line):
    return HEAD + NET.replace("self.gain =", f"{line}\n        self.gain =") + "net = Net(2)"


@pytest.mark.parametrize("name", ["critic", "conformer", "f1", "optical", "metric_fc", "loss_net"])
def test_an_unread_part_is_never_left_out_for_its_name(name):
    assert "data is not read" in refusal(holding(f"self.{name} = data.Part()"))


@pytest.mark.parametrize(
    "pick",
    ["globals()[name]", "getattr(nn, name)", "nn.__dict__[name]", "{'a': Net}[name]", "eval(name)"],
)
def test_a_layer_that_an_unknown_name_picks_is_never_left_out(pick):
    text = NET.replace("width):", "name, width=2):").replace(
        "self.gain =", f"self.a, self.gain = {pick}(3),"
    )
    assert "Net needs name" in refusal(HEAD + text)


def test_an_aid_is_left_out_unless_forward_applies_it():
    text = holding("self.tokenizer, self.score = data.Words(), data.metrics.Score()")
    assert params(net=text).complete
    assert "data is not read" in refusal(text.replace("gain(x)", "tokenizer(x)"))


def test_an_unread_loss_may_have_parameters():
    summary = params(net=holding("self.objective = data.CenterLoss(10)"))
    assert (summary.params, summary.complete) == (2, False)


def test_settings_come_back_from_wandb():
    text = "import wandb\nwandb.init(config={'width': 6})\nnet = Net(wandb.config.width)"
    assert params(net=HEAD + NET + text).params == 6
    assert "--set wandb.config.depth" in refusal(HEAD + NET + text.replace(".width", ".depth"))


def test_models_that_no_variable_holds():
    text = KERAS + "def build(n):\n    x = Input((1,))\n    return keras.Model(x, Dense(n)(x))\n"
    assert params(net=text + "build(2).summary()").params == 4
    text += "build(2).summary()\nprint(build(n=3))"
    assert "build(2) and build(n=3)" in refusal(text)
    assert params(net=text, model="build(n=3)").params == 6
    assert params(net=HEAD + NET + "data.Trainer().fit(Net(5))").params == 5


def test_a_mere_list_of_layers_is_no_rival():
    assert params(net=HEAD + NET + "trial = nn.ModuleList([nn.PReLU()])\nnet = Net(4)").params == 4


def test_a_class_within_a_method_can_be_named():
    text = HEAD + "class Robot:\n    def start(self):" + NET.replace("\n", "\n        ")
    assert params(net=text, model="Net(3)").params == 3


def test_a_call_that_unpacks_its_inputs_asks_for_their_sizes():
    text = (
        KERAS
        + """
class Critic(keras.Model):
    def __init__(self):
        super().__init__()
        self.first, self.last = Dense(4), Dense(1)
    def call(self, inputs):
        state, action = inputs
        return self.last(keras.ops.concatenate([self.first(state), action], -1))"""
    )
    assert "give SIZE" in refusal(text)
    assert params(["5", "2"], net=text).params == 24 + 7


def test_a_note_names_the_models_that_were_passed_over():
    text = "front = Net(2)\nnet = nn.Sequential(front, Net(3))\ndef spare(): return Net(4)"
    assert params(net=HEAD + NET + text).notes == (
        "The model is net. --model can also choose front or spare.",
    )
    assert not params(net=HEAD + NET + "net = Net(2)\nwrapped = nn.DataParallel(net)").notes


def test_a_part_is_not_taken_for_the_unread_model_that_a_function_returns():
    text = "def build(n):\n    head = nn.Sequential(nn.PReLU())\n    return data.Backbone(n)"
    assert "data is not read" in refusal(HEAD + text)
    assert "data is not read" in refusal(HEAD + text, model="build(3)")


def test_a_function_that_cannot_be_followed_does_not_hide_the_advice():
    assert "Net needs width" in refusal(HEAD + NET + "def main():\n    exec('')\n    net = Net(2)")


def test_a_pretrained_base_is_not_taken_for_the_model_that_a_function_makes_of_it():
    text = f"""{HEAD}from torchvision import models
base = models.alexnet()
def attempt(settings):
    base.requires_grad_(False)
    net = nn.Sequential(base, nn.Linear(1000, 1))
    net(data.x).backward()
data.search(attempt)"""
    assert params(net=text).params == 1001
    assert params(net=text.replace("nn.Sequential(base, ", "print(base, ")).params == 61_100_840


def test_a_model_that_is_handed_straight_to_a_trainer():
    assert params(net=HEAD + NET + "def main(): score, _ = data.train(Net(6))").params == 6


def test_a_layer_is_not_taken_for_the_model_that_a_plain_class_builds():
    text = """
class Noise(keras.layers.Layer):
    def call(self, x): return x
class Coder:
    def build(self): self.net = Sequential([Input((2,)), Noise(), Dense(3)])"""
    assert params(net=KERAS + text).params == 9


def test_copies_that_lack_one_value_are_one_model():
    assert "--set data.N" in refusal(HEAD + NET + "net = Net(data.N)\ntarget = Net(data.N)")


def test_a_list_of_layers_is_not_asked_for():
    text = "row = []\nfor n in data.WIDTHS: row.append(Net(n))\nnet = nn.Sequential(*row)"
    assert "--set data.WIDTHS" in refusal(HEAD + NET + text)


def test_models_under_an_unknown_condition_are_offered_with_that_condition():
    text = HEAD + NET + "if data.kind == 'a': net = Net(2)\nelse: net = Net(3)"
    assert "Or add --set data.kind=VALUE" in refusal(text)
    assert params(net=text, set="data.kind=b").params == 3


def test_a_model_whose_defaults_are_placeholders_is_asked_for_arguments():
    text = NET.replace("width):", "width=None):").replace(
        "self.gain =", "assert width; self.gain ="
    )
    assert "--model 'Net(…)'" in refusal(HEAD + text)


def test_an_empty_model_is_not_taken_for_the_one_that_its_method_builds():
    text = """
class Coder(keras.Model):
    def make(self): return Sequential([Input((2,)), Dense(3)])"""
    assert params(net=KERAS + text).params == 9
