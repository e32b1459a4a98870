"""SIZE as plain numbers, for source whose model takes something other than a picture."""

import pytest

from convcli import ConvError, params, shape


def model(layers, result):
    return f"""import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = {layers}
    def forward(self, x):
        return {result}"""


SERIES = model("nn.Linear(9, 4), nn.PReLU()", "self.a(x.permute(0, 2, 1))")
VIDEO = model("nn.Conv2d(3, 2, 3), nn.PReLU()", "torch.stack([self.a(f) for f in x.unbind(1)], 1)")
DIGITS = model("nn.Linear(784, 10), nn.PReLU()", "self.a(x.view(len(x), -1))")


@pytest.mark.parametrize(
    ("text", "size", "output"),
    [
        (SERIES, "2x9x7", [2, 7, 4]),
        (SERIES, "9x7", [None, 7, 4]),
        (VIDEO, "2x5x3x8x8", [2, 5, 2, 6, 6]),
        (DIGITS, "2x28x28", [2, 10]),
        (DIGITS, "28x28", [None, 10]),
    ],
)
def test_the_numbers_stand_as_they_are(text, size, output):
    assert shape(size, net=text).outputs == [output]


def test_a_pictures_channels_are_not_taken_for_a_batch():
    with pytest.raises(ConvError, match="in_features should be 2352"):
        shape("3x28x28", net=DIGITS)


def test_the_fault_is_that_of_the_reading_that_gets_furthest():
    text = model("nn.Linear(9, 4), nn.Linear(5, 1)", "self.b(self.a(x.permute(0, 2, 1)))")
    with pytest.raises(ConvError, match="in_features should be 4, not 5"):
        shape("2x9x7", net=text)


def test_rows_for_a_dense_layer_get_no_channel():
    text = "import keras\nmodel = keras.Sequential([keras.layers.Dense(3)])"
    summary = params("2x4", net=text)
    assert (summary.params, summary.outputs) == (15, [[2, 3]])


def test_a_sequence_with_no_batch_is_one_item():
    text = model("nn.RNN(4, 3), nn.PReLU()", "self.a(x)[0]")
    assert shape("torch.Size([6, 4])", net=text).macs == 6 * 3 * (4 + 3)


def test_a_mismatch_after_a_convolution_is_not_hidden_by_dropping_the_batch():
    text = model("nn.Conv2d(3, 2, 1), nn.Linear(600, 1)", "self.b(self.a(x).flatten(1))")
    with pytest.raises(ConvError, match="in_features should be 1200"):
        shape("3x20x30", net=text)


def test_no_size_is_said_to_work_at_which_the_same_layer_fails():
    text = model("nn.Conv2d(3, 2, 1), nn.PReLU()", "self.a(x) + torch.ones(1, 5, 8, 8)")
    with pytest.raises(ConvError, match="No input size nearby works"):
        shape("3x12x12", net=text)


def test_a_model_that_halves_its_batch():
    text = model("nn.Linear(3, 4), nn.PReLU()", "torch.cat(self.a(x).chunk(2), 1)")
    assert shape("3", net=text).outputs == [[None, 8]]
