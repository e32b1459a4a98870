"""The activation functions."""

from collections.abc import Callable

import numpy as np

from convcli.core.numeric import Array, as_float, divide
from convcli.errors import UsageError


def _relu(values: Array, exact: bool) -> Array:
    return np.maximum(values, 0)


def _leaky_relu(values: Array, exact: bool) -> Array:
    """The slope below zero is 0.01, as in PyTorch."""
    leaked = divide(values, 100, exact)
    return np.where(values < 0, leaked, values if exact else as_float(values))


def _sigmoid(values: Array, exact: bool) -> Array:
    values = _inexact(values, exact, "sigmoid")
    small = np.exp(-abs(values))  # never overflows
    result: Array = np.where(values < 0, small, 1) / (1 + small)
    return result


def _tanh(values: Array, exact: bool) -> Array:
    return np.tanh(_inexact(values, exact, "tanh"))


def _inexact(values: Array, exact: bool, name: str) -> Array:
    if exact:
        raise UsageError(f"The values of {name} are not fractions. Leave out --exact.")
    return as_float(values)


ACTIVATIONS: dict[str, Callable[[Array, bool], Array]] = {
    "relu": _relu,
    "leaky-relu": _leaky_relu,
    "sigmoid": _sigmoid,
    "tanh": _tanh,
}
