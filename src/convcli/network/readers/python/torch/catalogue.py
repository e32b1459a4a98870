"""Every layer of torch.nn by name, most of them a function and its arguments."""

from typing import Any

from convcli.network.readers.python.language.values import words
from convcli.network.readers.python.torch import functional, shaping
from convcli.network.readers.python.torch.functional import FUNCTIONAL
from convcli.network.readers.python.torch.leaf import Leaf, calling, takes
from convcli.network.readers.python.torch.losses import LOSS_LAYERS
from convcli.network.readers.python.torch.module import Module
from convcli.network.readers.python.torch.nn import (
    BatchNorm,
    Conv,
    ConvTranspose,
    Embedding,
    GroupNorm,
    Identity,
    InstanceNorm,
    LayerNorm,
    Linear,
    PadNd,
    PoolNd,
    PReLU,
    RMSNorm,
    Unpool,
)
from convcli.network.readers.python.torch.tensor import (
    as_tensor,
)

LAYERS: dict[str, type] = dict(LOSS_LAYERS)


def _define(name: str, base: type = Leaf, **members: Any) -> None:
    LAYERS[name] = type(name, (base,), members)


def _define_lazy(name: str, keyword: str, axis: int) -> None:
    """It takes its first argument from its first input."""
    eager: Any = LAYERS[name]

    def prepare(self: Module) -> None:
        self.is_lazy = True

    def forward(self: Any, input: Any) -> Any:
        if vars(self).get("is_lazy"):
            self.is_lazy, count = False, as_tensor(input).shape[axis]
            setattr(self, keyword, count)
            eager._prepare(self)
        return eager.forward(self, input)

    signature = {key: value for key, value in eager.signature.items() if key != keyword}
    _define(f"Lazy{name}", eager, signature=signature, forward=forward, _prepare=prepare)


def _define_plain(name: str, function: str, signature: dict[str, Any], base: type = Leaf) -> None:
    forward = calling(FUNCTIONAL[function], *signature)
    _define(name, base, signature=signature, forward=forward)


_WINDOW = takes("kernel_size", stride=None, padding=0)
_PADS = {
    "Zero": "constant",
    "Reflection": "reflect",
    "Replication": "replicate",
    "Circular": "circular",
}
_ACTIVATIONS = {
    **dict.fromkeys(words("ReLU ReLU6 SELU SiLU Mish Hardswish Hardsigmoid"), "inplace"),
    **dict.fromkeys(words("Sigmoid LogSigmoid Tanh Softsign Tanhshrink"), ""),
    **dict.fromkeys(words("Dropout Dropout1d Dropout2d Dropout3d"), "p inplace"),
    **dict.fromkeys(("AlphaDropout", "FeatureAlphaDropout"), "p inplace"),
    **dict.fromkeys(("ELU", "CELU"), "alpha inplace"),
    **dict.fromkeys(("Softmax", "LogSoftmax", "Softmin"), "dim"),
    **dict.fromkeys(("Softshrink", "Hardshrink"), "lambd"),
    "LeakyReLU": "negative_slope inplace",
    "RReLU": "lower upper inplace",
    "GELU": "approximate",
    "Hardtanh": "min_val max_val inplace",
    "Softplus": "beta threshold",
    "Threshold": "threshold value inplace",
    "LocalResponseNorm": "size alpha beta k",
    "ChannelShuffle": "groups",
}
_FUNCTION_NAMES = {name.replace("_", ""): name for name in FUNCTIONAL if not name.endswith("_")}
for _name, _arguments in _ACTIVATIONS.items():
    _defaults = {one: {"p": 0.5, "inplace": False}.get(one) for one in _arguments.split()}
    _define_plain(_name, _FUNCTION_NAMES[_name.lower()], _defaults)
_kind: Any
for _kind in (
    Identity,
    Linear,
    Embedding,
    GroupNorm,
    LayerNorm,
    RMSNorm,
    PReLU,
):
    LAYERS[_kind.__name__] = _kind
for _n in (1, 2, 3):
    for _kind in (Conv, ConvTranspose, BatchNorm, InstanceNorm):
        _define(f"{_kind.__name__}{_n}d", _kind, dims=_n)
        _first = next(iter(_kind.signature))
        _define_lazy(f"{_kind.__name__}{_n}d", _first, -1 - _n if _first == "in_channels" else 1)
    for _name, _mode in _PADS.items():
        _define(f"{_name}Pad{_n}d", PadNd, dims=_n, mode=_mode)
    _define(f"ConstantPad{_n}d", PadNd, dims=_n, signature=takes("padding value"))
    _define(f"MaxUnpool{_n}d", Unpool, dims=_n)
    _define(
        f"MaxPool{_n}d",
        PoolNd,
        signature=_WINDOW | takes(dilation=1, return_indices=False, ceil_mode=False),
        forward=calling(
            FUNCTIONAL[f"max_pool{_n}d"], *_WINDOW, *words("dilation ceil_mode return_indices")
        ),
    )
    _average = _WINDOW | takes(ceil_mode=False, count_include_pad=True, divisor_override=None)
    _define_plain(f"AvgPool{_n}d", f"avg_pool{_n}d", _average, PoolNd)
    _power = takes("norm_type kernel_size", stride=None, ceil_mode=False)
    _define_plain(f"LPPool{_n}d", f"lp_pool{_n}d", _power)
    _define_plain(f"AdaptiveAvgPool{_n}d", f"adaptive_avg_pool{_n}d", takes("output_size"))
    _adaptive = takes("output_size", return_indices=False)
    _define_plain(f"AdaptiveMaxPool{_n}d", f"adaptive_max_pool{_n}d", _adaptive)
_RESIZE, _SLIDE = takes(size=None, scale_factor=None), takes(dilation=1, padding=0, stride=1)
_MODE = takes(mode="nearest", align_corners=None, recompute_scale_factor=None)
_define_lazy("Linear", "in_features", -1)
_define("SyncBatchNorm", BatchNorm, signature=BatchNorm.signature | takes(process_group=None))
_define("Softmax2d", forward=calling(FUNCTIONAL["softmax"]))
_define(
    "Flatten",
    signature=takes(start_dim=1, end_dim=-1),
    forward=calling(shaping.flatten, "start_dim", "end_dim"),
)
_define(
    "Unflatten",
    signature=takes("dim unflattened_size"),
    forward=calling(shaping.unflatten, "dim", "unflattened_size"),
)
_define(
    "CosineSimilarity",
    signature=takes(dim=1, eps=0),
    forward=lambda self, a, b: functional.cosine_similarity(a, b, self.dim),
)
_define_plain("Upsample", "interpolate", _RESIZE | _MODE)
_define_plain("UpsamplingNearest2d", "upsample_nearest", _RESIZE)
_define_plain("UpsamplingBilinear2d", "upsample_bilinear", _RESIZE)
_define_plain("PixelShuffle", "pixel_shuffle", takes("upscale_factor"))
_define_plain("PixelUnshuffle", "pixel_unshuffle", takes("downscale_factor"))
_define_plain("Unfold", "unfold", takes("kernel_size") | _SLIDE)
_define_plain("Fold", "fold", takes("output_size kernel_size") | _SLIDE)
_define_plain("GLU", "glu", takes(dim=-1))
