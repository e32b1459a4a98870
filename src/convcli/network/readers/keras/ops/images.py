"""Functions on feature maps. Each that has a layer of its own uses that layer's rule."""

from typing import Any

from convcli.errors import ConvError
from convcli.network import layers
from convcli.network.layers import Operation
from convcli.network.layers.base import Maps
from convcli.network.readers.keras.framework.calls import active_trace, emit, misfit, session
from convcli.network.readers.keras.framework.tensors import KerasTensor, as_tensor, dims_of
from convcli.network.readers.keras.ops.operation import operation, read_sizes
from convcli.network.readers.keras.table import ROWS
from convcli.network.readers.keras.table.settings import Settings, bind, check_settings, whole
from convcli.network.readers.python.language.run import current


def typed_layer(name: str, x: Any, **given: Any) -> layers.Layer:
    row = ROWS[name.format(n=min(3, max(1, len(dims_of(x)) - 2)))]
    if "data_format" in given:
        order = given["data_format"] or session().data_format
        is_first = order.startswith(("NC", "channels_first"))
        given["data_format"] = "channels_first" if is_first else "channels_last"
        for word in ("strides", "pool_size", "dilation_rate"):  # TensorFlow's cover every axis
            if isinstance(value := given.get(word), list | tuple) and len(value) == row.dims + 2:
                given[word] = value[2:] if is_first else value[1:-1]
            elif isinstance(value, list | tuple) and len(value) == 1:
                given[word] = value[0]
    try:
        values = check_settings(bind(row.name, row.signature, (), given), row.dims)
        return row.rule(Settings(**values, dims=row.dims, kind=row.kind), [dims_of(x)])
    except ConvError as fault:
        raise misfit(fault, row.kind) from None


def pooling(layer: str) -> Any:
    @operation
    def apply(
        x: Any, pool_size: Any, strides: Any = None, padding: Any = "valid", data_format: Any = None
    ) -> Any:
        given = {"pool_size": pool_size, "strides": strides, "padding": padding}
        return emit(typed_layer(layer, x, **given, data_format=data_format), x)

    return apply


def convolution(is_depthwise: bool) -> Any:
    @operation
    def apply(
        x: Any, kernel: Any, strides: Any = 1, padding: Any = "valid", data_format: Any = None,
        dilation_rate: Any = 1,
    ) -> Any:  # fmt: skip
        *window, depth, filters = dims_of(kernel)
        given = {"strides": strides, "padding": padding, "dilation_rate": dilation_rate or 1}
        given |= {"kernel_size": window, "data_format": data_format, "use_bias": False}
        name, count = ("DepthwiseConv{n}D", "depth_multiplier") if is_depthwise else (
            "Conv{n}D", "filters")  # fmt: skip
        typed: Any = typed_layer(name, x, **given, **{count: filters})
        typed.channels = depth
        return _convolve(typed, x, kernel)

    return apply


@operation
def conv_transpose(
    x: Any, kernel: Any, strides: Any = 1, padding: Any = "valid", output_padding: Any = None,
    data_format: Any = None, dilation_rate: Any = 1,
) -> Any:  # fmt: skip
    *window, filters, depth = dims_of(kernel)
    given = {"strides": strides, "padding": padding, "output_padding": output_padding}
    given |= {"data_format": data_format, "dilation_rate": dilation_rate, "use_bias": False}
    typed: Any = typed_layer("Conv{n}DTranspose", x, filters=filters, kernel_size=window, **given)
    typed.channels = depth
    return _convolve(typed, x, kernel)


@operation
def conv_transpose_to(
    x: Any, kernel: Any, output_shape: Any, strides: Any = 1, padding: Any = "same",
    data_format: Any = "NHWC",
) -> Any:  # fmt: skip
    """TensorFlow's, which is told its output. That is read where it is the layer's too."""
    result = conv_transpose(x, kernel, strides, padding, None, data_format or "NHWC")
    if dims_of(result)[1:] != read_sizes(output_shape)[1:]:
        return current().unknown("This output_shape is not read", "data")
    return result


def separable_conv(
    x: Any, depthwise_kernel: Any, pointwise_kernel: Any, *args: Any, **options: Any
) -> Any:
    spread = convolution(is_depthwise=True)(x, depthwise_kernel, *args, **options)
    order = options.get("data_format", args[2] if args[2:] else None)
    return convolution(is_depthwise=False)(spread, pointwise_kernel, data_format=order)


def _convolve(typed: layers.Layer, x: Any, kernel: Any) -> KerasTensor:
    tensors = [as_tensor(one).__traced__() for one in (x, kernel)]
    builder, place = active_trace().builder, current().place
    return KerasTensor(builder.add(typed, tensors, place=place, parameters=())[0])


@operation
def resize(
    x: Any, size: Any, *args: Any, preserve_aspect_ratio: Any = False, **options: Any
) -> Any:
    if preserve_aspect_ratio or (args[1:] and args[1] is True):
        return current().unknown("preserve_aspect_ratio is not read", "data")
    height, width = read_sizes(size, 1)
    if height is None or width is None:
        return emit(Operation("upsample", ((dims_of(x)[0], height, width, dims_of(x)[-1]),)), x)
    mode = options.get("method", options.get("interpolation", args[0] if args else "bilinear"))
    mode = mode if isinstance(mode, str) and mode == "nearest" else "bilinear"
    order = {"data_format": options.get("data_format") or "channels_last"}
    return emit(
        typed_layer("Resizing", x, height=height, width=width, interpolation=mode, **order), x
    )


def pixel_shuffle(inverse: bool) -> Any:
    @operation
    def apply(x: Any, block_size: Any, data_format: Any = "NHWC") -> Any:
        is_last = data_format in ("NHWC", "channels_last")
        return emit(layers.PixelShuffle(whole(block_size, "block_size"), inverse, is_last), x)

    return apply


@operation
def extract_patches(
    x: Any, size: Any, strides: Any = None, dilation_rate: Any = 1, padding: Any = "valid",
    data_format: Any = None,
) -> Any:  # fmt: skip
    size = size[1:3] if isinstance(size, list | tuple) and len(size) == 4 else size
    given = {"strides": strides or size, "dilation_rate": dilation_rate, "padding": padding}
    typed: Any = typed_layer(
        "Conv2D", x, filters=1, kernel_size=size, data_format=data_format, **given
    )
    info = typed.apply([dims_of(x)])
    maps = Maps.of(info.outputs[0], 2, typed.channels_last)
    return emit(Operation("patches", (maps.shape(maps.size, info.banks[0].weights),)), x)


@operation
def crop_to_box(
    x: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Any:
    sizes = read_sizes([target_height, target_width], 1)
    return emit(Operation("crop", ((*dims_of(x)[:-3], *sizes, dims_of(x)[-1]),)), x)


@operation
def pad_maps(x: Any, padding: Any, data_format: Any) -> Any:
    return emit(typed_layer("ZeroPadding{n}D", x, padding=padding, data_format=data_format), x)


def with_channels(count: int) -> Any:
    @operation
    def apply(x: Any) -> Any:
        return emit(Operation("colour", ((*dims_of(x)[:-1], count),), keeps_cells=True), x)

    return apply
