"""torch.nn.functional, with the checks that PyTorch itself makes."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from convcli.network import layers
from convcli.network.layers import TooSmallError, show
from convcli.network.readers.python.language.values import known, words
from convcli.network.readers.python.torch import arithmetic, reductions
from convcli.network.readers.python.torch.losses import LOSS_FUNCTIONS
from convcli.network.readers.python.torch.sliding import (
    adaptive_pool,
    avg_pool,
    conv,
    conv_transpose,
    fold,
    lp_pool,
    max_pool,
    max_unpool,
    unfold,
)
from convcli.network.readers.python.torch.tensor import (
    FLOAT,
    LONG,
    Tensor,
    as_tensor,
    axis,
    make,
    per_axis,
    record,
    reject,
    reshaped,
    sizes,
    whole,
)

_BORDERS = {
    "constant": "zeros",
    "zeros": "zeros",
    **{n: n for n in words("reflect replicate circular")},
}
_RESIZE_DIMS = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}


def linear(input: Any, weight: Any, bias: Any = None) -> Tensor:
    units, features = as_tensor(weight).shape
    if bias is not None and as_tensor(bias).shape[-1:] not in ((), (1,), (units,)):
        reject("dense", f"It has {units} outputs, but a bias of {show(bias.shape)}.")
    return record(layers.Dense(units, features, bias is not None), [input], [weight, bias])[0]


def embedding(input: Any, weight: Any, *args: Any, **options: Any) -> Tensor:
    return record(layers.Embedding(*as_tensor(weight).shape), [input], [weight], FLOAT)[0]


def normalise(
    kind: str, input: Any, weight: Any, bias: Any, *statistics: Any, **settings: Any
) -> Tensor:
    stored = [as_tensor(one) for one in (weight, bias, *statistics) if one is not None]
    declared = settings.pop("declared", tuple(stored[0].shape) if stored else None)
    layer = layers.Norm(
        kind, declared=declared, gain=weight is not None, bias=bias is not None,
        running=any(one is not None for one in statistics), **settings,
    )  # fmt: skip
    return record(layer, [input], stored)[0]


def batch_norm(
    input: Any, running_mean: Any, running_var: Any, weight: Any = None, bias: Any = None,
    *args: Any, **options: Any,
) -> Tensor:  # fmt: skip
    return normalise("batchnorm", input, weight, bias, running_mean, running_var)


def instance_norm(
    input: Any, running_mean: Any = None, running_var: Any = None, weight: Any = None,
    bias: Any = None, *args: Any, channel_axis: int = 1, **options: Any,
) -> Tensor:  # fmt: skip
    if running_mean is None and prod(as_tensor(input).shape[channel_axis + 1 :]) == 1:
        reject("instancenorm", TooSmallError("It needs more than one value in each channel."))
    statistics = running_mean, running_var
    return normalise("instancenorm", input, weight, bias, *statistics, axes=(channel_axis,))


def group_norm(
    input: Any, num_groups: Any, weight: Any = None, bias: Any = None, eps: Any = 0
) -> Any:
    groups = whole(num_groups, "num_groups", 1)
    return normalise("groupnorm", input, weight, bias, keyword="num_channels", groups=groups)


def layer_norm(
    input: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = 0,
    kind: str = "layernorm",
) -> Tensor:  # fmt: skip
    shape = sizes([normalized_shape])
    axes = tuple(range(-len(shape), 0))
    return normalise(
        kind, input, weight, bias, axes=axes, declared=shape, keyword="normalized_shape"
    )


def prelu(input: Any, weight: Any) -> Tensor:
    if prod(as_tensor(weight).shape) == 1:
        return record(layers.Norm("prelu", (), bias=False), [input], [weight])[0]
    return normalise("prelu", input, weight, None, keyword="num_parameters")


def pad(input: Any, pad: Any, mode: Any = "constant", value: Any = None) -> Tensor:
    counts, rank = sizes([pad], None), len(as_tensor(input).shape)
    if len(counts) % 2 or mode not in _BORDERS:
        reject("pad", "It takes two numbers for each axis, and one of PyTorch's four modes.")
    if mode != "constant" and (rank - len(counts) // 2 not in (1, 2) or not 0 < len(counts) <= 6):
        reject(
            "pad", f"A {mode} padding of {len(counts) // 2} axes cannot take {show(input.shape)}."
        )
    sides = tuple(zip(counts[::2], counts[1::2], strict=True))[::-1]
    return record(layers.Pad(sides, border=_BORDERS[mode]), [input])[0] if sides else input


def interpolate(
    input: Any, size: Any = None, scale_factor: Any = None, mode: Any = "nearest",
    align_corners: Any = None, recompute_scale_factor: Any = None, antialias: Any = False,
) -> Tensor:  # fmt: skip
    known(size, scale_factor, mode)
    dims = len(as_tensor(input).shape) - 2
    if mode not in (*_RESIZE_DIMS, "nearest", "nearest-exact", "area"):
        reject("upsample", f"There is no mode {str(mode)[:20]!r}.")
    if dims not in (1, 2, 3) or _RESIZE_DIMS.get(mode, dims) != dims:
        reject("upsample", f"The mode {mode} cannot take {show(input.shape)}.")
    if align_corners is not None and mode not in _RESIZE_DIMS:
        reject("upsample", f"align_corners does not go with the mode {mode}. Leave it out.")
    if any(isinstance(one, tuple | list) and len(one) != dims for one in (size, scale_factor)):
        reject("upsample", f"It needs one size or scale for each of {dims} axes.")
    factors = scale_factor if isinstance(scale_factor, tuple | list) else [scale_factor]
    scale = None if scale_factor is None else tuple(map(float, factors))
    if scale and min(scale) <= 0:
        reject("upsample", "Its scale must be positive.")
    size = None if size is None else per_axis(size, dims, "size")
    return record(layers.Resize(scale, size, mode, align_corners is True, dims), [input])[0]


def _pixel_shuffle(input: Any, upscale_factor: Any) -> Tensor:
    return record(layers.PixelShuffle(whole(upscale_factor, least=1)), [input])[0]


def _pixel_unshuffle(input: Any, downscale_factor: Any) -> Tensor:
    return record(layers.PixelShuffle(whole(downscale_factor, least=1), inverse=True), [input])[0]


def glu(input: Any, dim: Any = -1) -> Tensor:
    shape = list(as_tensor(input).shape)
    shape[place], odd = divmod(shape[place := axis(dim, len(shape))], 2)
    if odd:
        reject("glu", f"It halves axis {place} of {show(input.shape)}, which must be even.")
    return reshaped("glu", shape, input)


def _attend(
    query: Any, key: Any, value: Any, attn_mask: Any = None, *args: Any, **options: Any
) -> Any:
    if options.get("enable_gqa"):
        heads = as_tensor(query).shape[-3]
        key, value = (x.repeat_interleave(heads // x.shape[-3], -3) for x in (key, value))
    if isinstance(attn_mask, Tensor):
        layers.broadcast(
            [attn_mask.shape, (*as_tensor(query).shape[:-1], as_tensor(key).shape[-2])]
        )
    return record(layers.DotProductAttention(), [query, key, value])[0]


def _grid_sample(input: Any, grid: Any, *args: Any, **options: Any) -> Tensor:
    shape, places = as_tensor(input).shape, as_tensor(grid).shape
    if len(shape) != len(places) or shape[0] != places[0] or places[-1] != len(shape) - 2:
        reject("sample", f"A grid of {show(places)} does not fit an input of {show(shape)}.")
    return reshaped("sample", (*shape[:2], *places[1:-1]), input, grid)


def _affine_grid(theta: Any, size: Any, align_corners: Any = None) -> Tensor:
    batch, _, *cells = sizes([size])
    if as_tensor(theta).shape != (batch, len(cells), len(cells) + 1):
        reject("grid", f"A transform of {show(theta.shape)} does not fit a size of {show(size)}.")
    return reshaped("grid", (batch, *cells, len(cells)), theta)


def _one_hot(tensor: Any, num_classes: Any = -1) -> Tensor:
    shape = as_tensor(tensor).shape
    count = whole(tensor.max()) + 1 if whole(num_classes) < 0 else whole(num_classes)
    return reshaped("onehot", (*shape, count), tensor, dtype=LONG)


def cosine_similarity(x1: Any, x2: Any, dim: Any = 1, eps: Any = 0) -> Tensor:
    return reductions.reduce("cosine", arithmetic.join("multiply", x1, x2), dim)


def pairwise_distance(x1: Any, x2: Any, p: Any = 2, eps: Any = 0, keepdim: Any = False) -> Tensor:
    return reductions.reduce("distance", arithmetic.join("subtract", x1, x2), -1, keepdim)


def _normalize(input: Any, p: Any = 2, dim: Any = 1, eps: Any = 0) -> Tensor:
    for one in () if dim is None else sizes([dim], None):
        axis(one, len(as_tensor(input).shape))
    return arithmetic.pointwise("normalize")(input)


def _with_indices(pool: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    result = pool(*args, **options)
    return result if isinstance(result, tuple) else (result, make(result.shape, LONG))


ACTIVATIONS = words("""
    relu relu6 leaky_relu rrelu elu selu celu gelu silu mish hardswish hardsigmoid hardtanh sigmoid
    logsigmoid tanh softplus softsign softshrink hardshrink tanhshrink threshold dropout dropout1d
    dropout2d dropout3d alpha_dropout feature_alpha_dropout local_response_norm
    gumbel_softmax channel_shuffle
""")
_BY_DIMS: dict[str, Callable[..., Any]] = {
    **{
        one.__name__: one for one in (conv, conv_transpose, max_pool, avg_pool, lp_pool, max_unpool)
    },
    "adaptive_avg_pool": partial(adaptive_pool, "adaptiveavgpool"),
    "adaptive_max_pool": partial(adaptive_pool, "adaptivemaxpool"),
}
_PLAIN = (
    linear, embedding, batch_norm, instance_norm, group_norm, layer_norm, prelu, pad, interpolate,
    _pixel_shuffle, _pixel_unshuffle, unfold, fold, glu, _grid_sample, _affine_grid, _one_hot,
    cosine_similarity, pairwise_distance,
)  # fmt: skip
FUNCTIONAL: dict[str, Any] = {
    **{f"{name}{n}d": partial(one, n) for name, one in _BY_DIMS.items() for n in (1, 2, 3)},
    **{one.__name__.lstrip("_"): one for one in _PLAIN},
    **{name + end: arithmetic.pointwise(name) for name in ACTIVATIONS for end in ("", "_")},
    **{name: arithmetic.pointwise(name, True) for name in ("softmax", "log_softmax", "softmin")},
    **LOSS_FUNCTIONS,
    **{
        f"{name}{n}d_with_indices": partial(_with_indices, _BY_DIMS[name], n)
        for name in ("max_pool", "adaptive_max_pool")
        for n in (1, 2, 3)
    },
    "normalize": _normalize,
    "scaled_dot_product_attention": _attend,
    "rms_norm": lambda x, shape, weight=None, eps=0: layer_norm(x, shape, weight, kind="rmsnorm"),
    "upsample": interpolate,
    "upsample_nearest": interpolate,
    "upsample_bilinear": partial(interpolate, mode="bilinear", align_corners=True),
}
