"""Every layer that a text may call, with its arguments in its own framework's order.

In a row, `|` ends the arguments that are required, and `*` those that may be given by position.
`name:kind` reads an argument as another kind than its name says (see arguments.py). `{n}` makes
a row for each of 1, 2 and 3 dimensions.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from convcli.network.graph import Rule
from convcli.network.rules import pointwise, resizing, sliding

ANYTHING = "..."  # as the arguments of a row: none of them can change a size or a count


class Signature(NamedTuple):
    type: str
    rule: Rule
    arguments: str = ""
    defaults: Mapping[str, Any] = {}


def _row(kind: str, rule: Rule, arguments: str = "", **defaults: Any) -> Signature:
    return Signature(kind, rule, arguments, defaults)


def _table(rows: Mapping[str, Signature]) -> dict[str, Signature]:
    table = {}
    for names, row in rows.items():
        for name in names.split():
            for dims in (1, 2, 3) if "{n}" in name else ():
                table[name.format(n=dims)] = row._replace(defaults={**row.defaults, "dims": dims})
            if "{n}" not in name:
                table[name] = row
    return table


def _free(names: str) -> dict[str, Signature]:
    """Layers that hold nothing and keep the size, whatever their arguments."""
    return {
        name: _row(name.partition("{")[0].replace("_", "").lower(), pointwise.unchanged, ANYTHING)
        for name in names.split()
    }


ACTIVATIONS = (  # as functions, and as Keras's activation="..."
    "relu relu6 leaky_relu elu selu celu gelu silu swish mish sigmoid tanh softmax log_softmax "
    "log_sigmoid softplus softsign hardtanh hardswish hardsigmoid hard_swish hard_silu "
    "hard_sigmoid hard_tanh exponential"
)

_SLIDE = "stride padding dilation"
_POOL = "kernel | stride padding * dilation ceil"
_TORCH_MAX = f"kernel_size | {_SLIDE} return_indices ceil_mode"
_TORCH_AVG = "kernel_size | stride padding ceil_mode count_include_pad divisor_override"

# Our own layers, and the frameworks' functions. Case and underscores do not matter here.
FUNCTIONS = _table({
    "conv": _row(
        "conv", sliding.conv,
        f"filters kernel | {_SLIDE} * groups bias transposed output_padding separable multiplier "
        "deformable channels activation border",
    ),
    "depthwise": _row("conv", sliding.depthwise, f"kernel | {_SLIDE} * multiplier bias activation"),
    "maxpool": _row("maxpool", sliding.pool, _POOL),
    "avgpool": _row("avgpool", sliding.pool, _POOL),
    "adaptive_maxpool": _row("adaptivemaxpool", sliding.adaptive_pool, "size"),
    "adaptive_avgpool": _row("adaptiveavgpool", sliding.adaptive_pool, "size"),
    "global_maxpool": _row("globalmaxpool", sliding.global_pool, "| * keepdims"),
    "global_avgpool": _row("globalavgpool", sliding.global_pool, "| * keepdims"),
    "dense": _row("dense", pointwise.dense, "units | * bias channels activation"),
    "embedding": _row("embedding", pointwise.embedding, "entries units"),
    "batchnorm": _row("batchnorm", pointwise.norm, "| * affine", running=True),
    "groupnorm": _row("groupnorm", pointwise.norm, "groups | * affine"),
    "instancenorm": _row("instancenorm", pointwise.norm, "| * affine"),
    "layernorm": _row("layernorm", pointwise.norm, "| * affine"),
    "prelu": _row("prelu", pointwise.prelu, "| slopes"),
    "pad": _row("pad", resizing.pad, "padding:sides"),
    "crop": _row("crop", resizing.crop, "cropping"),
    "crop_like": _row("crop", resizing.crop_like),
    "upsample": _row("upsample", resizing.upsample, "| scale * size mode"),
    "pixel_shuffle": _row("pixelshuffle", resizing.pixel_shuffle, "upscale_factor"),
    "flatten": _row("flatten", resizing.flatten, "| start_dim end_dim"),
    "reshape": _row("reshape", resizing.reshape, "shape", channels_last=True),
    "add": _row("add", pointwise.add),
    "multiply mul": _row("multiply", pointwise.add),
    "concat concatenate": _row("concat", pointwise.concat, "| axis"),
    **_free(f"{ACTIVATIONS} dropout dropout{{n}}d identity"),
})  # fmt: skip

TORCH_FUNCTIONS = _table({
    "max_pool{n}d": _row(
        "maxpool", sliding.pool, f"kernel_size | {_SLIDE} ceil_mode return_indices"
    ),
    "avg_pool{n}d": _row("avgpool", sliding.pool, _TORCH_AVG),
    "adaptive_max_pool{n}d": _row("adaptivemaxpool", sliding.adaptive_pool, "output_size"),
    "adaptive_avg_pool{n}d": _row("adaptiveavgpool", sliding.adaptive_pool, "output_size"),
    "interpolate upsample": _row(
        "upsample", resizing.upsample, "| size scale_factor mode align_corners"
    ),
    "pad": _row("pad", resizing.torch_pad, "pad:ends | mode:border value"),
    "view reshape": _row("reshape", resizing.view, "shape"),
    "cat concat concatenate": _row("concat", pointwise.concat, "dim:axis", channels_last=False),
})  # fmt: skip

_CONV = f"out_channels kernel_size | {_SLIDE} groups bias padding_mode"
_CONV_T = "out_channels kernel_size | stride padding output_padding groups bias dilation"
_NORM = "| eps momentum affine track_running_stats * bias"

TORCH = _table({
    "Conv{n}d": _row("conv", sliding.torch_conv, f"in_channels {_CONV}"),
    "DeformConv2d": _row("conv", sliding.conv, f"in_channels {_CONV}", dims=2),
    "LazyConv{n}d": _row("conv", sliding.torch_conv, _CONV),
    "ConvTranspose{n}d": _row("conv", sliding.conv, f"in_channels {_CONV_T}", transposed=True),
    "LazyConvTranspose{n}d": _row("conv", sliding.conv, _CONV_T, transposed=True),
    "MaxPool{n}d": _row("maxpool", sliding.pool, _TORCH_MAX),
    "AvgPool{n}d": _row("avgpool", sliding.pool, _TORCH_AVG),
    "AdaptiveMaxPool{n}d": _row("adaptivemaxpool", sliding.adaptive_pool, "output_size"),
    "AdaptiveAvgPool{n}d": _row("adaptiveavgpool", sliding.adaptive_pool, "output_size"),
    "Linear": _row("dense", pointwise.torch_dense, "in_features out_features | bias"),
    "LazyLinear": _row("dense", pointwise.torch_dense, "out_features | bias"),
    "Embedding": _row("embedding", pointwise.embedding, "num_embeddings embedding_dim"),
    "BatchNorm{n}d SyncBatchNorm": _row(
        "batchnorm", pointwise.norm, f"num_features {_NORM}", running=True
    ),
    "LazyBatchNorm{n}d": _row("batchnorm", pointwise.norm, _NORM, running=True),
    "InstanceNorm{n}d": _row("instancenorm", pointwise.norm, f"num_features {_NORM}", affine=False),
    "GroupNorm": _row("groupnorm", pointwise.norm, "num_groups num_channels | eps affine * bias"),
    "LayerNorm": _row(
        "layernorm", pointwise.layer_norm, "normalized_shape | eps elementwise_affine bias"
    ),
    "PReLU": _row("prelu", pointwise.prelu, "| num_parameters init", slopes=1),
    "ZeroPad{n}d ReflectionPad{n}d ReplicationPad{n}d CircularPad{n}d ConstantPad{n}d": _row(
        "pad", resizing.torch_pad, "padding:ends | value"
    ),
    "Upsample": TORCH_FUNCTIONS["interpolate"],
    "UpsamplingNearest2d": _row("upsample", resizing.upsample, "| size scale_factor * mode"),
    "UpsamplingBilinear2d": _row(
        "upsample", resizing.upsample, "| size scale_factor * mode", align_corners=True
    ),
    "PixelShuffle": FUNCTIONS["pixel_shuffle"],
    "Flatten": FUNCTIONS["flatten"],
    "Unflatten": _row("reshape", resizing.unflatten, "dim:axis unflattened_size:shape"),
    **_free(
        "ReLU ReLU6 LeakyReLU RReLU ELU SELU CELU GELU SiLU Mish Sigmoid Tanh Softmax Softmax2d "
        "LogSoftmax LogSigmoid Softplus Softsign Hardtanh Hardswish Hardsigmoid Threshold Identity "
        "Dropout Dropout{n}d AlphaDropout LocalResponseNorm StochasticDepth DropPath"
    ),
})  # fmt: skip

_WINDOW = "kernel_size | strides padding"
_KERAS_POOL = "| pool_size strides padding data_format"
_TAIL = "activation use_bias"

KERAS = _table({
    "Conv{n}D Convolution{n}D": _row(
        "conv", sliding.conv, f"filters {_WINDOW} data_format dilation_rate groups {_TAIL}"
    ),
    # Keras 2 and 3 put output_padding in different places, so it is read only by name.
    "Conv{n}DTranspose Convolution{n}DTranspose": _row(
        "conv", sliding.keras_transposed,
        f"filters {_WINDOW} * output_padding data_format dilation_rate {_TAIL}",
    ),
    "SeparableConv{n}D": _row(
        "conv", sliding.conv,
        f"filters {_WINDOW} data_format dilation_rate depth_multiplier {_TAIL}", separable=True,
    ),
    "DepthwiseConv{n}D": _row(
        "conv", sliding.depthwise, f"{_WINDOW} depth_multiplier data_format dilation_rate {_TAIL}"
    ),
    "MaxPooling{n}D MaxPool{n}D": _row("maxpool", sliding.pool, _KERAS_POOL, kernel=(2,)),
    "AveragePooling{n}D AvgPool{n}D": _row("avgpool", sliding.pool, _KERAS_POOL, kernel=(2,)),
    "GlobalMaxPooling{n}D GlobalMaxPool{n}D": _row(
        "globalmaxpool", sliding.global_pool, "| data_format keepdims"
    ),
    "GlobalAveragePooling{n}D GlobalAvgPool{n}D": _row(
        "globalavgpool", sliding.global_pool, "| data_format keepdims"
    ),
    "Dense": _row("dense", pointwise.keras_dense, f"units | {_TAIL} * input_dim"),
    "Embedding": _row(
        "embedding", pointwise.embedding, "input_dim:entries output_dim | * input_length"
    ),
    "BatchNormalization": _row(
        "batchnorm", pointwise.norm, "| axis momentum epsilon center scale:gain", running=True
    ),
    "GroupNormalization": _row(
        "groupnorm", pointwise.norm, "| groups axis epsilon center scale:gain", groups=32
    ),
    "LayerNormalization": _row(
        "layernorm", pointwise.layer_norm, "| axis:axes epsilon center scale:gain"
    ),
    "PReLU": _row("prelu", pointwise.keras_prelu, "| * shared_axes"),
    "ZeroPadding{n}D": _row("pad", resizing.pad, "| padding:sides data_format", sides=((1, 1),)),
    "ZeroPadding1D": _row("pad", resizing.pad, "| padding:one_pair", sides=((1, 1),), dims=1),
    "Cropping{n}D": _row("crop", resizing.crop, "| cropping data_format", sides=((1, 1),)),
    "Cropping1D": _row("crop", resizing.crop, "| cropping:one_pair", sides=((1, 1),), dims=1),
    "Cropping2D": _row("crop", resizing.crop, "| cropping data_format", sides=((0, 0),), dims=2),
    "UpSampling{n}D": _row(
        "upsample", resizing.upsample, "| size:scale data_format interpolation", scale=(2,)
    ),
    "Resizing": _row("upsample", resizing.resize, "height width | interpolation"),
    "Flatten": _row("flatten", resizing.flatten, "| data_format"),
    "Reshape": _row("reshape", resizing.reshape, "target_shape:shape", channels_last=True),
    "Activation": _row("activation", pointwise.unchanged, "activation"),
    "Add": FUNCTIONS["add"],
    "Multiply": FUNCTIONS["multiply"],
    "Average Subtract Maximum Minimum": _row("merge", pointwise.add),
    "Concatenate": FUNCTIONS["concat"],
    **_free(
        "ReLU LeakyReLU ELU Softmax Identity Dropout SpatialDropout{n}D AlphaDropout GaussianNoise "
        "GaussianDropout Rescaling RandomFlip RandomRotation RandomZoom RandomTranslation "
        "RandomContrast RandomBrightness"
    ),
})  # fmt: skip
