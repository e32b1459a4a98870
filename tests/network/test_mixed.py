"""Texts that mix convcli's own layers with a framework's. Each equals one in a single style."""

import pytest

from convcli import ConvError, params, shape

BLOCK = """
class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1)
    def forward(self, x):
        return x + self.conv(x)
"""
TWO = "conv(8, 3); relu; conv(16, 3); relu"
JOINED = "a = conv(8, 3); b = conv(a, 8, 1); "
ALIKE = {
    "w = 8; nn.Conv2d(3, w, 3); relu; nn.Conv2d(w, 2 * w, 3); relu": TWO,
    "import torch.nn as nn\nnn.Conv2d(3, 8, 3)\nrelu\nconv(16, 3)\nnn.ReLU": TWO,
    "def b(old, new):\n    nn.Conv2d(old, new, 3); nn.ReLU()\nb(3, 8); b(8, 16)": TWO,
    "def b(x, n):\n    return relu(Conv2D(n, 3)(x))\nb(b(x, 8), 16)": TWO,
    "nn.Conv2d(3, 8, 3); nn.ReLU(); Conv2D(16, 3); ReLU()": TWO,
    "Conv(8, 3); ReLU; nn.Sequential(nn.Conv2d(8, 16, 3), nn.ReLU())": TWO,
    "Conv2D(8, 3, padding=same)": "conv(8, 3, padding=same)",
    "repeat(2, Conv2D(4, 3), MaxPooling2D())": "repeat(2, conv(4, 3), maxpool(2))",
    "a = here; nn.Conv2d(3, 3, 1); add(a)": "a = here; conv(3, 1); add(a)",
    "a = conv(8, 3); b = Conv2D(8, 1)(a); Add()([a, b])": JOINED + "add(a, b)",
    JOINED + "torch.cat([a, b], 1)": JOINED + "concat(a, b)",
    JOINED + "Concatenate()([a, b])": JOINED + "concat(a, b)",
    "conv(8, 3); F.max_pool2d(here, 2); F.avg_pool2d(2)": "conv(8, 3); maxpool(2); avgpool(2)",
    "conv(8, 3); max_pool2d(2); interpolate(scale_factor=2)": "conv(8, 3); maxpool(2); upsample(2)",
    "x = conv(8, 3); x.view(x.size(0), -1); dense(3)": "conv(8, 3); flatten(1); dense(3)",
    "conv(8, 3); BatchNormalization; GroupNormalization(2)": "conv(8, 3); batchnorm; groupnorm(2)",
    "flatten; nn.Unflatten(1, (4, 16, 9)); conv(1, 3)": "flatten; reshape((16, 9, 4)); conv(1, 3)",
    BLOCK + "conv(8, 3); Block(8)": "a = conv(8, 3); conv(8, 3, padding=1); add(a)",
}


def figures(summary):
    names = ("output", "weights", "biases", "buffers", "macs", "activations", "receptive_field")
    return {name: getattr(summary, name) for name in names}


@pytest.mark.parametrize("mixed", ALIKE)
def test_it_equals_the_text_in_one_style(mixed):
    assert figures(shape("16x12x3", net=mixed)) == figures(shape("16x12x3", net=ALIKE[mixed]))


@pytest.mark.parametrize(
    ("net", "count", "channels"),
    [
        ("nn.Conv2d(3, 8, 3); batchnorm; global_avgpool; dense(10)", 330, 10),
        ("Conv2d(3, 8, 3); relu; flatten; Linear(100, 2)", 426, 2),
        ("Conv2D(8, 3, input_shape=(4, 4, 3)); flatten; Dense(2)", 290, 2),
        ("Input((4, 4, 3)); conv(8, 3); Flatten(); dense(2)", 290, 2),
        ("input(4, 4, channels=3); Conv2D(8, 3); Flatten(); Dense(2)", 290, 2),
        ("nn.Linear(784, 10); relu; dense(3)", 7883, 3),
        ("nn.Conv2d(3, 8, 3); nn.ReLU()", 224, 8),
    ],
)
def test_parameters_and_channels_need_no_size(net, count, channels):
    summary = params(net=net)
    assert (summary.params, summary.output.channels) == (count, channels)


def test_a_layer_used_twice_runs_twice_and_counts_once():
    for uses in ("relu; c; c", "c(c(here))"):
        summary = shape("16x16x3", net=f"c = nn.Conv2d(3, 3, 3); {uses}")
        assert (summary.output.size, summary.params) == ((12, 12), 84)


def test_a_frozen_layer_is_not_trained():
    summary = params("8x8x3", net="relu; Dense(2, trainable=False)")
    assert (summary.params, summary.buffers) == (0, 8)


@pytest.mark.parametrize("net", ["Dense(10)", "Dropout(0.1); Dense(10)", "Dense(10); relu"])
def test_one_number_before_a_dense_layer_is_its_features(net):
    summary = shape(784, net=net)
    assert (summary.outputs, summary.params) == ([[None, 10]], 7850)


@pytest.mark.parametrize(
    ("net", "words"),
    [
        ("relu; x = here; x.view(-1, 400)", "should hold 192 values"),
        ("relu; x = here; x.view(-1, 64)", "one style"),
        ("x = relu; x.view(x.size(1), -1)", "only the batch"),
        ("c = nn.Conv2d(3, 3, 1); relu; c; nn.Sequential(c)", "shares weights"),
        ("relu\nnn.Conv2d(4, 8, 3)", "conv1, line 2: in_channels should be 3, not 4"),
        ("from blocks import conv\nconv(3, 8)\nnn.ReLU()", "blocks"),
    ],
)
def test_refusals(net, words):
    with pytest.raises(ConvError, match=words):
        shape("8x8x3", net=net)


def test_a_summary_that_came_with_a_paste_is_passed_over():
    assert params("8x8x1", net="conv(8, 3); model.summary()").params == 80


def in_class(body, made="self.c = nn.Conv2d(3, 4, 3)"):
    return (
        "class Net(nn.Module):\n    def __init__(self):\n        super().__init__()\n"
        f"        {made}\n    def forward(self, x):\n        x = self.c(x); {body}\n"
    )


POOLED = in_class("return maxpool(x, 2)")


@pytest.mark.parametrize(
    "word",
    [
        *("maxpool(x, 2)", "global_avgpool(x)", "conv(x, 8, 3)", "batchnorm(x)", "prelu(x)"),
        *("upsample(x, 2)", "pad(x, (1, 2))", "flatten(x)", "concat(x, x)", "concat([x, x])"),
        *("reshape(x, (7, 10, 8))", "dense(flatten(x), 3)"),
    ],
)
@pytest.mark.parametrize("imports", ["", "import torch.nn as nn\n"])
def test_our_words_keep_their_meaning_in_a_forward(word, imports):
    expected = figures(shape("16x12x3", net=f"x = conv(4, 3); {word}"))
    assert figures(shape("16x12x3", net=imports + in_class(f"return {word}"))) == expected


@pytest.mark.parametrize(
    ("call", "output"),
    [
        ("flatten(x, 2)", [2, 4, 36]),
        ("pad(x, (1, 0, 0, 0))", [2, 4, 6, 7]),
        ("concat([x, x], 1)", [2, 8, 6, 6]),
        ("upsample(x, size=3)", [2, 4, 3, 3]),
    ],
)
def test_pytorchs_arguments_keep_pytorchs_meaning(call, output):
    assert shape("torch.Size([2, 3, 8, 8])", net=in_class(f"return {call}")).outputs == [output]


@pytest.mark.parametrize(
    "net",
    [
        POOLED + "model = Net().to(device)\nprint(model)",
        POOLED + "nn.Sequential(Net())",
        "class Net(keras.Model):\n    def __init__(self):\n        super().__init__()\n"
        "        self.c = Conv2D(4, 3)\n"
        "    def call(self, x):\n        return maxpool(self.c(x), 2)",
        "self.c = nn.Conv2d(3, 4, 3)\ndef forward(self, x):\n    y = F.max_pool2d(self.c(x), 2)",
        "def __init__(self):\n    self.c = Conv2D(4, 3)\n"
        "def call(self, x):\n    x = self.c(x)\n    x = MaxPooling2D()(x)",
        "def block(x):\n    x = Conv2D(4, 3)(x)\nblock(x); MaxPooling2D()",
        "Conv2D(4, 3); MaxPooling2D(); model.summary(); model.fit(x, y)",
        "x = Conv2D(4, 3)(x)\nx = MaxPooling2D()(x)\nmodel.summary()",
        "conv(4, 3); maxpool(2); model.evaluate(a, b); model.save('m.h5')",
        "import torch\nx = conv(4, 3)\nx = maxpool(x, 2)",
        "from keras.layers import *\nConv2D(4, 3)\nmaxpool(2)",
    ],
)
def test_loose_ways_to_write_a_convolution_and_a_pooling(net):
    summary = shape("16x12x3", net=net)
    assert (summary.output.size, summary.params, summary.macs) == ((7, 5), 112, 15120)


@pytest.mark.parametrize(
    "net",
    [
        "x = torch.randn(2, 3, 16, 12); conv(4, 3)",
        "image = torch.rand((2, 3, 16, 12)); nn.Conv2d(3, 4, 3)(image); relu",
        "x = torch.randn(2, 3, 16, 12); noise = torch.randn(1, 4, 1, 1); conv(x, 4, 3) + noise",
        "noise = torch.randn(1, 4, 1, 1); x = torch.randn(2, 3, 16, 12); conv(x, 4, 3) + noise",
        "Input(batch_shape=(None, 16, 12, 3), dtype='float32'); conv(4, 3)",
        "model = Sequential([Input((16, 12, 3)), Conv2D(4, 3)]); model; relu",
        "model = Sequential(); model.add(Input((16, 12, 3))); model.add(Conv2D(4, 3)); model; relu",
    ],
)
def test_a_framework_can_state_the_input_of_our_layers(net):
    summary = shape(net=net)
    assert (summary.output.size, summary.output.channels, summary.params) == ((14, 10), 4, 112)


@pytest.mark.parametrize("body", ["pass", "x = maxpool(x, 2)"])
def test_a_class_whose_forward_returns_nothing_is_refused(body):
    with pytest.raises(ConvError, match="returns no tensor"):
        shape("8x8x3", net=in_class(body))


@pytest.mark.parametrize("extra", ["nn.Linear(4, 1)", "nn.Parameter(torch.zeros(5))"])
def test_weights_that_a_forward_leaves_out_still_count(extra):
    net = in_class("return maxpool(x, 2)", f"self.c, self.d = nn.Conv2d(3, 4, 3), {extra}")
    assert params(net=net).params == 117
