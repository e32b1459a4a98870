"""The layer that a printed module stands for.

A subclass prints its base's arguments under its own title, as timm's Conv2dSame does. So a module
is known by its arguments, which is enough to count it. Only PyTorch's own titles vouch for sizes.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from convcli import limits
from convcli.errors import ConvError, quoted
from convcli.geometry import Geometry, parse_count, parse_counts
from convcli.network import layers
from convcli.network.layers import Dims, Layer
from convcli.network.readers.printed.outline import PrintedModule

Arguments = dict[int | str, Any]

_FREE = re.compile(
    r"(Leaky|R)?ReLU6?|[SCG]?ELU|SiLU|Mish|Tanh|(Log)?(Sigmoid|Softmax(2d)?)|Soft(plus|sign)|"
    r"Hard(tanh|swish|sigmoid)|Threshold|Identity|Sequential|(Alpha)?Dropout(\dd)?|"
    r"LocalResponseNorm|StochasticDepth|DropPath"
)
_EXACT = re.compile(
    r"(Conv(Transpose)?|(Adaptive)?(Max|Avg)Pool|(Frozen)?BatchNorm|InstanceNorm|\w+Pad)\dd|"
    r"(SyncBatch|Group|Layer|RMS)Norm|Linear|Embedding|PReLU|Upsampl(e|ing\w+)|PixelShuffle|"
    rf"Flatten|Unflatten|{_FREE.pattern}"
)


class PrintedLayer(NamedTuple):
    layer: Layer
    takes: Dims = ()  # an input that it fits, to count it by; empty if it holds nothing
    is_exact: bool = False  # whether the text also tells what it does to sizes


def read_layer(module: PrintedModule) -> PrintedLayer | None:
    """None for a block, or for a module of which nothing is known."""
    title, given = module.title, module.arguments()
    if _FREE.fullmatch(title) and not module.children:
        kind = "identity" if title == "Sequential" else re.sub(r"\dd$", "", title.lower())
        return PrintedLayer(layers.Activation(kind), is_exact=True)
    is_exact = bool(_EXACT.fullmatch(title)) and not module.children
    if title == "MultiheadAttention" and module.children:
        return _attention(module.children[0].arguments())
    for mark, rule in _RULES.items():
        if re.search(mark, f"{title}({module.text}"):
            try:
                return rule(title, given)._replace(is_exact=is_exact)
            except (LookupError, TypeError, ValueError) as error:
                if is_exact and isinstance(error, ConvError):
                    raise
    if is_exact:
        raise ConvError(f"Cannot read the arguments of {title}: {quoted(module.text)}.")
    return None


def _dims(title: str) -> int | None:
    found = re.search(r"([123])[dD]", title)
    return int(found[1]) if found else None


def _count(given: Arguments, key: int | str) -> int:
    return parse_count(given[key], key if isinstance(key, str) else "count")


def _integers(value: Any) -> tuple[int, ...]:
    return parse_counts(value, "setting", least=-limits.SETTING)


def _geometry(given: Arguments, transposed: bool = False) -> Geometry:
    settings = (given.get(name) for name in ("stride", "dilation", "padding"))
    stride, dilation, padding = settings
    extra, ceil = given.get("output_padding"), bool(given.get("ceil_mode"))
    return Geometry.of(stride, dilation, padding, transposed, extra, ceil)


def _conv(title: str, given: Arguments) -> PrintedLayer:
    kernel, channels = parse_counts(given["kernel_size"], "kernel"), _count(given, 0)
    dims = _dims(title) or len(kernel)
    layer = layers.Conv(
        kernel,
        _geometry(given, "Transpose" in title),
        dims,
        filters=_count(given, 1),
        channels=channels,
        groups=_count({"groups": 1, **given}, "groups"),
        bias=bool(given.get("bias", True)),
    )
    return PrintedLayer(layer, (1, channels, *[None] * dims))


def _pool(title: str, given: Arguments) -> PrintedLayer:
    kind = "maxpool" if "Max" in title else "avgpool"
    if "output_size" in given:
        wanted = given["output_size"]
        counts = wanted if isinstance(wanted, tuple | list) else [wanted]
        size = tuple(None if count is None else parse_count(count, "size") for count in counts)
        return PrintedLayer(layers.AdaptivePool(size, f"adaptive{kind}", _dims(title)))
    kernel = parse_counts(given["kernel_size"], "kernel")
    geometry = _geometry({"stride": kernel, **given})
    return PrintedLayer(layers.Pool(kernel, geometry, _dims(title), kind=kind))


def _dense(_: str, given: Arguments) -> PrintedLayer:
    features, bias = _count(given, "in_features"), bool(given.get("bias", True))
    return PrintedLayer(layers.Dense(_count(given, "out_features"), features, bias), (1, features))


def _channel_norm(title: str, given: Arguments) -> PrintedLayer:
    kind = "group" if 1 in given else "instance" if "Instance" in title else "batch"
    channels, gain = _count(given, int(1 in given)), bool(given.get("affine"))
    layer = layers.Norm(
        f"{kind}norm",
        declared=(channels,),
        gain=gain,
        bias=gain and bool(given.get("bias", True)),
        running=bool(given.get("track_running_stats")),
        groups=_count(given, 0) if 1 in given else 1,
    )
    return PrintedLayer(layer, (1, channels))


def _layer_norm(title: str, given: Arguments) -> PrintedLayer:
    shape, gain = parse_counts(given[0], "shape"), bool(given["elementwise_affine"])
    kind = "rmsnorm" if "rms" in title.lower() else "layernorm"
    bias = gain and bool(given.get("bias", kind == "layernorm"))
    axes = tuple(range(-len(shape), 0))
    return PrintedLayer(layers.Norm(kind, axes, shape, "normalized_shape", gain, bias), (1, *shape))


def _prelu(_: str, given: Arguments) -> PrintedLayer:
    count = _count(given, "num_parameters")
    axes, declared = ((1,), (count,)) if count > 1 else ((), ())
    return PrintedLayer(
        layers.Norm("prelu", axes, declared, "num_parameters", bias=False), (1, count)
    )


def _recurrent(title: str, given: Arguments) -> PrintedLayer:
    given = {"num_layers": 1, **given}
    limits.check(_count(given, "num_layers"), limits.LAYERS, "The network", "layers")
    layer = layers.Recurrent(
        title.lower().removesuffix("cell"),
        _count(given, 1),
        layers=_count(given, "num_layers"),
        bidirectional=bool(given.get("bidirectional")),
        biases=2 * bool(given.get("bias", True)),
        projection=_count(given, "proj_size") if "proj_size" in given else 0,
    )
    return PrintedLayer(layer, (1, 1, _count(given, 0)))


def _attention(projection: Arguments) -> PrintedLayer | None:
    """Only its last projection is printed. The three before it are taken to be as wide."""
    if "in_features" not in projection:
        return None
    width, bias = _count(projection, "in_features"), bool(projection.get("bias", True))
    return PrintedLayer(layers.Dense(3 * width, width, bias), (1, width))


def _pad(title: str, given: Arguments) -> PrintedLayer:
    ends = _integers(given.get("padding", given.get(0)))
    return PrintedLayer(layers.Pad(tuple(zip(ends[::2], ends[1::2], strict=True))[::-1]))


def _resize(title: str, given: Arguments) -> PrintedLayer:
    mode = str(given.get("mode", "nearest"))
    corners = mode != "nearest"  # which is not printed, so the receptive field is not known
    if "size" in given:
        size = parse_counts(given["size"], "size")
        return PrintedLayer(layers.Resize(None, size, mode, corners))
    factor = given["scale_factor"]
    scale = tuple(map(float, factor if isinstance(factor, tuple) else [factor]))
    if not all(0 < one < limits.SETTING for one in scale):
        raise ValueError(scale)
    return PrintedLayer(layers.Resize(scale, None, mode, corners))


def _flatten(_: str, given: Arguments) -> PrintedLayer:
    return PrintedLayer(
        layers.Flatten(*_integers([given.get("start_dim", 1), given.get("end_dim", -1)]))
    )


def _unflatten(_: str, given: Arguments) -> PrintedLayer:
    return PrintedLayer(
        layers.Unflatten(_integers(given["dim"])[0], _integers(given["unflattened_size"]))
    )


def _parameter(_: str, given: Arguments) -> PrintedLayer:
    shape = parse_counts(given[0], "size")
    return PrintedLayer(layers.Norm("parameter", tuple(range(len(shape))), bias=False), shape)


# What marks a module out, in its title and arguments.
_RULES: dict[str, Callable[[str, Arguments], PrintedLayer]] = {
    r"\(\d+, \d+, kernel_size=": _conv,
    r"^\w*(Max|Avg)Pool\dd": _pool,
    r"\(in_features=": _dense,
    r"^Conv1D\(nf=": lambda title, given: _dense(  # the dense layer of GPT-2
        title, {"in_features": given["nx"], "out_features": given["nf"]}
    ),
    r"^\w*Embedding(Bag)?\(": lambda _, given: PrintedLayer(
        layers.Embedding(_count(given, 0), _count(given, 1)), (1,)
    ),
    r"\belementwise_affine=": _layer_norm,
    r"^\w+RMSNorm\w*\(\([\d, ]+\), eps=": lambda title, given: _layer_norm(
        title, {**given, "elementwise_affine": True}
    ),
    r"\baffine=|^FrozenBatchNorm": _channel_norm,
    r"^PReLU\(": _prelu,
    r"^(LSTM|GRU|RNN)(Cell)?\(": _recurrent,
    r"Pad\dd\(": _pad,
    r"^Upsampl": _resize,
    r"^PixelShuffle\(": lambda _, given: PrintedLayer(
        layers.PixelShuffle(_count(given, "upscale_factor"))
    ),
    r"^Flatten\(": _flatten,
    r"^Unflatten\(": _unflatten,
    r"^Parameter\(": _parameter,
}
