"""Tensor functions by name: those of keras.ops, of TensorFlow, and of Keras 2's backend."""

from collections.abc import Callable
from typing import Any

from convcli.network.readers.keras.framework.activations import ACTIVATIONS
from convcli.network.readers.keras.framework.tensors import KerasTensor, as_tensor
from convcli.network.readers.keras.ops import arithmetic, constants, formulas, images, older, shapes
from convcli.network.readers.keras.ops.arithmetic import OPERATORS
from convcli.network.readers.python.language.values import Unknown

Functions = dict[str, Callable[..., Any]]


def _each(names: str, make: Callable[[str], Any]) -> Functions:
    return {name: make(name) for name in names.split()}


def _all(names: str, function: Callable[..., Any]) -> Functions:
    return dict.fromkeys(names.split(), function)


_REDUCTIONS = "sum mean max min prod all any std var variance logsumexp amax amin median"
_POINTWISE = """
    abs absolute negative sign exp expm1 log log1p log2 log10 sqrt rsqrt square reciprocal erf sin
    cos tan sinh cosh floor ceil round clip clip_by_value clip_by_norm logical_not isnan is_nan
    l2_normalize normalize dropout cumsum cumprod flip reverse roll sort argsort tril triu band_part
    real imag stop_gradient nan_to_num lrn local_response_normalization per_image_standardization
    bias_add flip_left_right flip_up_down ensure_shape check_numerics
    angle arctan atan arccos acos arcsin asin random_flip_left_right
    random_flip_up_down random_brightness
    random_contrast random_saturation random_hue adjust_brightness adjust_contrast rgb_to_hsv
    hsv_to_rgb rgb_to_yuv convert_image_dtype rms_normalization layer_normalization
    is_inf isinf is_finite isfinite conj erfc erfinv lgamma digamma asinh acosh atanh arctanh rint
    fftshift ifftshift mfccs_from_log_mel_spectrograms yuv_to_rgb adjust_gamma adjust_hue
    adjust_saturation inv cholesky alpha_dropout
"""
_ELEMENTWISE = """
    maximum minimum equal not_equal less less_equal greater greater_equal logical_and logical_or
    squared_difference divide_no_nan atan2 arctan2 complex multiply_no_nan logical_xor xlogy
"""
SHARED: Functions = {
    **_each(f"{_POINTWISE} {' '.join(ACTIVATIONS)}", arithmetic.pointwise),
    **_each(f"{_ELEMENTWISE} {' '.join(OPERATORS)}", arithmetic.elementwise),
    **_each(_REDUCTIONS, arithmetic.reduction),
    **{f"reduce_{name}": arithmetic.reduction(name) for name in _REDUCTIONS.split()},
    **_all("truediv true_divide div realdiv", arithmetic.elementwise("divide")),
    **_all("floordiv floor_div", arithmetic.elementwise("floor_divide")),
    **_all("cast identity convert_to_tensor array asarray copy cast_to_floatx", arithmetic.cast),
    **_all("zeros ones full fill empty random_normal random_uniform", constants.filled),
    **_all("truncated_normal random_binomial", constants.filled),
    **_all("zeros_like ones_like full_like", arithmetic.like),
    **_all("concat concatenate", shapes.concatenate),
    **_all("transpose permute_dimensions", shapes.transpose),
    **_all("repeat repeat_elements", shapes.repeat),
    **_all("range arange", constants.arange),
    **_all("gather embedding_lookup", shapes.gather),
    **_all("conv conv1d conv2d conv3d", images.convolution(is_depthwise=False)),
    **_all("depthwise_conv depthwise_conv2d", images.convolution(is_depthwise=True)),
    **_all("max_pool max_pool1d max_pool2d max_pool3d", images.pooling("MaxPool{n}D")),
    **_all("average_pool avg_pool avg_pool1d avg_pool2d avg_pool3d", images.pooling("AvgPool{n}D")),
    **_all("resize resize_bilinear resize_nearest_neighbor resize_images", images.resize),
    **_each(
        "reshape swapaxes moveaxis expand_dims squeeze stack unstack split tile broadcast_to pad "
        "take one_hot size shape take_along_axis",
        vars(shapes).__getitem__,
    ),
    **_each(
        "norm moments where matmul einsum tensordot dot batch_dot top_k outer cond "
        "batch_normalization",
        vars(arithmetic).__getitem__,
    ),
    **_each("eye linspace meshgrid", vars(constants).__getitem__),
    **_all("separable_conv separable_conv2d", images.separable_conv),
    "pow": arithmetic.elementwise("power"),
    **_all("fft ifft fft2 ifft2 fft2d ifft2d", arithmetic.fft),
    **_all("crop_to_bounding_box pad_to_bounding_box", images.crop_to_box),
    "dot_product_attention": arithmetic.dot_product_attention,
    "tri": lambda rows, columns=None, *args, **options: constants.eye(rows, columns),
    "constant": arithmetic.make_constant,
    "add_n": arithmetic.join_all,
    "slice": shapes.slice_of,
    "matrix_transpose": lambda x: shapes.swapaxes(x, -1, -2),
    "depth_to_space": images.pixel_shuffle(inverse=False),
    "space_to_depth": images.pixel_shuffle(inverse=True),
    "extract_patches": images.extract_patches,
    "rgb_to_grayscale": images.with_channels(1),
    "grayscale_to_rgb": images.with_channels(3),
    **_all("ndim rank", lambda x: as_tensor(x).ndim),
}
_CROSSENTROPIES: Functions = {
    "binary_crossentropy": lambda target, output, from_logits=False: SHARED["subtract"](
        target, output
    ),
    "categorical_crossentropy": formulas.LOSSES["categorical_crossentropy"],
}
TENSORFLOW: Functions = {
    **SHARED,
    **formulas.TENSORFLOW,
    **formulas.SIGNAL,
    **_each("argmax argmin", older.argument_of),
    **_each("count_nonzero reduce_euclidean_norm", arithmetic.reduction),
    **_each(
        "normalize matvec max_pool_with_argmax atrous_conv2d strided_slice image_gradients",
        vars(older).__getitem__,
    ),
    **_all("conv1d_transpose conv2d_transpose conv3d_transpose", images.conv_transpose_to),
    **_all("hann_window hamming_window", older.window),
    **_all("linear_to_mel_weight_matrix", older.mel_matrix),
    "to_float": lambda x, name=None: arithmetic.cast(x, "float32"),
    "to_int32": lambda x, name=None: arithmetic.cast(x, "int32"),
}
KERAS_OPS: Functions = {
    **SHARED,
    **_each("argmax argmin count_nonzero", arithmetic.reduction),
    **formulas.KERAS_OPS,
    **_CROSSENTROPIES,
    "append": lambda x1, x2, axis=None: shapes.concatenate([x1, x2], axis),
    "hstack": lambda xs: shapes.concatenate(xs, min(1, as_tensor(xs[0]).ndim - 1)),
    "conv_transpose": images.conv_transpose,
    "shape": shapes.static_shape,
    "split": shapes.split_at,
    "get_item": shapes.index,
    "ravel": lambda x: shapes.reshape(x, [-1]),
}
BACKEND: Functions = {
    **SHARED,
    **_each("argmax argmin", lambda name: older.argument_of(name, -1)),
    "int_shape": lambda x: as_tensor(x).shape,
    "concatenate": lambda tensors, axis=-1: shapes.concatenate(tensors, axis),
    "flatten": KERAS_OPS["ravel"],
    "batch_flatten": lambda x: shapes.reshape(x, [shapes.shape(x)[0], -1]),
    "repeat": lambda x, n: shapes.repeat(shapes.expand_dims(x, 1), n, 1),
    "resize_images": older.scale_images,
    **_all("pool2d pool3d", older.pool),
    **_all("zeros ones random_normal_variable random_uniform_variable", older.make_weights),
    "temporal_padding": lambda x, padding=(1, 1): images.pad_maps(x, padding, "channels_last"),
    "spatial_3d_padding": lambda x, padding=1, data_format=None: images.pad_maps(
        x, padding, data_format
    ),
    **_CROSSENTROPIES,
    "ctc_batch_cost": lambda y_true, y_pred, *lengths, **named: shapes.expand_dims(
        SHARED["sum"](y_pred, [1, 2])
    ),
    "spatial_2d_padding": lambda x, padding=((1, 1), (1, 1)), data_format=None: images.pad_maps(
        x, padding, data_format
    ),
    "switch": older.switch,
    "in_train_phase": lambda x, alt, training=None: alt() if callable(alt) else alt,
}


def between_layers(functions: Functions) -> Functions:
    return {name: older.noting_version(function) for name, function in functions.items()}


def _method(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    return lambda x, *others: function(*others, x) if is_reflected else function(x, *others)


def _comparison(name: str) -> Callable[..., Any]:
    def compare(x: Any, other: Any) -> Any:
        is_operand = isinstance(other, int | float | Unknown | KerasTensor)
        return SHARED[name](x, other) if is_operand else NotImplemented

    return compare


def _give_operators() -> None:
    methods = {
        "__eq__": _comparison("equal"),
        "__ne__": _comparison("not_equal"),
        "reshape": lambda x, *shape: shapes.reshape(x, shape),
        "squeeze": _method(shapes.squeeze),
        "astype": lambda x, dtype: x,
    }
    for name, method in methods.items():
        setattr(KerasTensor, name, method)
    binary = {**OPERATORS, "matmul": "matmul", "logical_and": "and", "logical_or": "or"}
    for name, special in binary.items():
        setattr(KerasTensor, f"__{special}__", _method(SHARED[name]))
        setattr(KerasTensor, f"__r{special}__", _method(SHARED[name], is_reflected=True))
    others = {
        "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge", "abs": "abs",
        "negative": "neg", "logical_not": "invert", "get_item": "getitem",
    }  # fmt: skip
    for name, special in others.items():
        setattr(KerasTensor, f"__{special}__", _method(KERAS_OPS[name]))


_give_operators()
