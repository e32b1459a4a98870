"""What `convcli.shape` takes from a notebook, and what the notebook shows of its result."""

import os
from pathlib import Path

import pytest

from convcli import ConvError, params, shape


@pytest.fixture(scope="module")
def model():
    os.environ.setdefault("KERAS_BACKEND", "torch")
    keras = pytest.importorskip("keras")
    layers = keras.layers
    return keras.Sequential([
        keras.Input((None, None, 3)), layers.Conv2D(4, 3, strides=2), layers.BatchNormalization(),
        layers.Dense(2),
    ])  # fmt: skip


@pytest.fixture(params=["live", "json text", "m.json", "m.keras", "m.h5"])
def net(request, model, tmp_path):
    if request.param in ("live", "json text"):
        return model if request.param == "live" else model.to_json()
    path = tmp_path / request.param
    if path.suffix == ".json":
        path.write_text(model.to_json())
    else:
        model.save(path)
    return path


def test_every_form_of_a_keras_model_takes_a_size(model, net):
    expected = list(model.compute_output_shape((None, 9, 13, 3)))
    for given in (net, str(net)) if isinstance(net, Path) else (net,):
        summary = shape((9, 13, 3), net=given)
        assert (summary.outputs, summary.complete) == ([expected], True)
        assert (summary.params + summary.buffers, summary.buffers) == (model.count_params(), 8)
        assert summary.macs == 4 * 6 * (27 * 4 + 4 * 2)
    assert params(net=net).params == 130


def test_every_form_of_a_keras_model_refuses_what_it_cannot_use(net):
    with pytest.raises(ConvError, match="Give SIZE"):
        shape(net=net)
    with pytest.raises(ConvError, match="hold models to choose from"):
        shape((9, 13, 3), net=net, model="encoder")


def test_a_live_keras_model_is_left_as_it_was(model):
    def state():
        return model.to_json(), [one.tobytes() for one in model.get_weights()]

    before = state()
    shape((9, 13, 3), net=model)
    assert state() == before


@pytest.mark.parametrize("options", [{"net": "lenet5"}, {"size": "8x8x3", "kernel": 3}])
def test_ipython_shows_the_table(options):
    formatters = pytest.importorskip("IPython.core.formatters")
    summary = shape(**options)
    shown, _ = formatters.DisplayFormatter().format(summary)
    assert shown == {"text/plain": str(summary)}
    assert "Parameters" in shown["text/plain"] and "\x1b" not in shown["text/plain"]
