import os
from math import prod

import pytest

import convcli


@pytest.fixture(scope="session")
def keras():
    os.environ.setdefault("KERAS_BACKEND", "torch")
    return pytest.importorskip(os.environ.get("CONVCLI_KERAS", "keras"))


def count(weights):
    return sum(prod(weight.shape) for weight in weights)


@pytest.fixture(scope="session")
def agrees():
    """Asserts that convcli's reading of `net` has the figures of Keras's own `model`."""

    def check(net, model, /, *size, outputs=None, **options):
        summary = convcli.shape(*size, net=net, **options)
        shapes = outputs or [list(tensor.shape) for tensor in model.outputs]
        assert (summary.params, summary.buffers, [list(one) for one in summary.outputs]) == (
            count(model.trainable_weights),
            count(model.non_trainable_weights),
            shapes,
        )
        return summary

    return check
