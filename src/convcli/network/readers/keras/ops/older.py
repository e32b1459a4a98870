"""Functions of TensorFlow and of Keras 2's backend that are made of the shared ones."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from convcli.network.layers import Operation
from convcli.network.readers.keras.framework.calls import emit, has_symbols, session
from convcli.network.readers.keras.framework.tensors import Variable, constant, dims_of
from convcli.network.readers.keras.ops import arithmetic, constants, images, shapes
from convcli.network.readers.keras.ops.operation import operation, read_sizes
from convcli.network.readers.python.language.values import known


def noting_version(function: Callable[..., Any]) -> Callable[..., Any]:
    """Only Keras 2 takes these functions between layers."""

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        session().is_keras_2 |= has_symbols(result) and has_symbols((args, options))
        return result

    return call


def argument_of(kind: str, usual_axis: int = 0) -> Callable[..., Any]:
    """TensorFlow's argmax takes no axis to mean the first."""

    @operation
    def apply(x: Any, axis: Any = usual_axis, *types: Any) -> Any:
        return arithmetic.reduction(kind)(x, 0 if axis is None else axis)

    return apply


@operation
def normalize(x: Any, ord: Any = None, axis: Any = None) -> Any:
    norm = arithmetic.norm(x, ord, axis, keepdims=True)
    return arithmetic.elementwise("divide")(x, norm), norm


@operation
def matvec(x: Any, y: Any, transpose_a: Any = False) -> Any:
    return shapes.squeeze(arithmetic.matmul(x, shapes.expand_dims(y), transpose_a), -1)


@operation
def max_pool_with_argmax(x: Any, *args: Any, **options: Any) -> Any:
    options.pop("include_batch_in_index", None)
    options.pop("output_dtype", None)
    pooled = images.pooling("MaxPool{n}D")(x, *args, **options)
    return pooled, constant(dims_of(pooled))


def atrous_conv2d(value: Any, filters: Any, rate: Any, padding: Any, name: Any = None) -> Any:
    return images.convolution(is_depthwise=False)(value, filters, 1, padding, "NHWC", rate)


def pool(
    x: Any, pool_size: Any, strides: Any = 1, padding: Any = "valid", data_format: Any = None,
    pool_mode: Any = "max",
) -> Any:  # fmt: skip
    layer = "MaxPool{n}D" if pool_mode == "max" else "AvgPool{n}D"
    return images.pooling(layer)(x, pool_size, strides, padding, data_format)


@operation
def scale_images(
    x: Any, height_factor: Any, width_factor: Any, data_format: Any, interpolation: Any = "nearest"
) -> Any:
    given = {"size": (height_factor, width_factor), "interpolation": interpolation}
    return emit(images.typed_layer("UpSampling2D", x, data_format=data_format, **given), x)


def switch(condition: Any, then_expression: Any, else_expression: Any) -> Any:
    """Unlike in `where`, the condition lines up with the first axes."""
    branches = (one() if callable(one) else one for one in (then_expression, else_expression))
    return _choose(condition, *branches)


@operation
def _choose(condition: Any, first: Any, second: Any) -> Any:
    while 0 < len(dims_of(condition)) < len(dims_of(first)):
        condition = shapes.expand_dims(condition)
    return arithmetic.join_all(condition, first, second)


def make_weights(shape: Any, *args: Any, name: Any = None, **options: Any) -> Any:
    """The backend's zeros and ones are variables, which train if a layer holds them."""
    if has_symbols(shape):
        return constants.filled(shape)
    return Variable(read_sizes(shape, 0), name, trainable=True)


def mel_matrix(
    num_mel_bins: Any = 20, num_spectrogram_bins: Any = 129, *args: Any, **_: Any
) -> Any:
    return constants.filled([num_spectrogram_bins, num_mel_bins])


def window(window_length: Any, *args: Any, **options: Any) -> Any:
    return constants.filled([window_length])


@operation
def strided_slice(x: Any, begin: Any, end: Any, strides: Any = None) -> Any:
    known(begin, end)
    return shapes.index(x, tuple(map(slice, begin, end, strides or [1] * len(begin))))


@operation
def image_gradients(x: Any) -> Any:
    return tuple(emit(Operation("gradients", (dims_of(x),) * 2), x))
