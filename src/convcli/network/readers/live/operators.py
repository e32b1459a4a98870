"""Which of our layers stands for one of PyTorch's operators. Any other keeps the shapes it gave."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from convcli.errors import ConvError
from convcli.geometry import Geometry
from convcli.network import layers
from convcli.network.layers import Dims, Layer, LayerInfo
from convcli.network.layers.sequences import GATES
from convcli.network.model import Tensor
from convcli.records import record

# Operators that are taken apart, so that the products inside them are seen.
COMPOSITE = re.compile(r"\w+_cell|tensordot|inner|(linalg_)?multi_dot|chain_matmul|linalg_matmul")
PRODUCTS = re.compile(
    r"(\w+_)?(conv(?!ert)\w*|(tri|bi)?linear|matmul|(add|badd)?b?m[mv]|v?dot|vecdot|matrix_power)|"
    r"\w*_mm_\w+|addmm_\w+|einsum|lstm|gru|rnn_\w+|\w*attention\w*"
)
FACTORIES = re.compile(r"new_\w+|\w+_like")  # these take only a type or a shape from the data
FREE = re.compile(r"(add|mul|cat|batch_norm|max_pool|hardswish|leaky_relu|relu)\w*")  # of MACs
UNSEEN = {"contiguous", "to", "to_copy", "type_as", "detach", "clone", "alias", "expand_as"}

_CELLWISE = re.compile(r"\w*(softmax|dropout|relu|tanh|swish|sigmoid|mish|elu|silu)|softplus")
_READS_VALUES = re.compile(r"item|is_nonzero|local_scalar_dense|nonzero\w*|masked_select|unique\w*")
_KINDS = {"mul": "multiply", "rsub": "sub", "leaky_relu": "leakyrelu"}

Arguments = dict[str, Any]
Match = tuple[Layer, Sequence[Any]]  # a layer, and the tensors that it takes


def match_layer(name: str, operator: Any, args: Sequence[Any], kwargs: Arguments) -> Match | None:
    for pattern, rule in _RULES.items():
        if found := pattern.fullmatch(name):
            formal = operator._schema.arguments
            given = {one.name: one.default_value for one in formal} | kwargs
            given |= {one.name: value for one, value in zip(formal, args, strict=False)}
            with suppress(LookupError, AttributeError, TypeError, ValueError, ConvError):
                matched = rule(found, given)  # which fails for an overload with other arguments
                return matched if isinstance(matched, tuple) else (matched, args[:1])
    if any(tag.name == "pointwise" for tag in operator.tags) or _CELLWISE.fullmatch(name):
        tensors = [value for value in args if hasattr(value, "shape")]
        kind = _KINDS.get(name, name)
        return (layers.Elementwise if len(tensors) > 1 else layers.Activation)(kind), tensors
    return None


def reads_values(name: str, args: Sequence[Any]) -> bool:
    """Whether the operator turns values into a size, or into a Python number to decide by."""
    if name == "index":
        return any(str(getattr(index, "dtype", "")) == "torch.bool" for index in args[1])
    return bool(_READS_VALUES.fullmatch(name))


def describe_other(name: str, given: Sequence[Tensor], shapes: tuple[Dims, ...]) -> Layer:
    if name.endswith("norm") and given and given[0].shape == shapes[0]:
        return layers.Activation(name.removeprefix("native_").replace("_", ""))
    if re.fullmatch(r"(un)?squeeze|unflatten|(view|reshape)_as", name) and len(shapes) == 1:
        return layers.Reshape(shapes[0], name)
    return layers.Operation(name, shapes, keeps_cells=bool(re.match("slice|split|chunk", name)))


def _counts(value: Any) -> tuple[int, ...]:
    return (value,) if isinstance(value, int) else tuple(value)


def _geometry(given: Arguments, transposed: bool = False) -> Geometry:
    padding = given["padding"]
    return Geometry(
        _counts(given["stride"] or given["kernel_size"]),
        _counts(given.get("dilation", 1)),
        padding if isinstance(padding, str) else tuple((n, n) for n in _counts(padding)),
        transposed,
        _counts(given.get("output_padding", 0)) if transposed else (0,),
        given.get("ceil_mode", False),
    )


def _conv(name: re.Match[str], given: Arguments) -> Layer:
    filters, depth, *kernel = given["weight"].shape
    transposed, groups = given.get("transposed", "transpose" in name[0]), given["groups"]
    counts = (depth * groups, filters) if transposed else (filters, depth * groups)
    window = tuple(kernel), _geometry(given, transposed), len(kernel)
    return layers.Conv(*window, False, *counts, groups, bias=given["bias"] is not None)


def _pool(name: re.Match[str], given: Arguments) -> Layer:
    kernel = _counts(given["kernel_size"])
    return layers.Pool(kernel, _geometry(given), int(name[2]), kind=f"{name[1]}pool")


def _adaptive_pool(name: re.Match[str], given: Arguments) -> Layer:
    return layers.AdaptivePool(
        _counts(given["output_size"]), f"adaptive{name[1]}pool", int(name[2])
    )


def _dense(_: re.Match[str], given: Arguments) -> Layer:
    units, features = given["weight"].shape
    return layers.Dense(units, features, given["bias"] is not None)


def _matmul(_: re.Match[str], given: Arguments) -> Match:
    return layers.MatMul(), [value for value in given.values() if hasattr(value, "shape")][-2:]


def _embedding(_: re.Match[str], given: Arguments) -> Match:
    return layers.Embedding(*given["weight"].shape), [given["indices"]]


def _recurrent(name: re.Match[str], given: Arguments) -> Match:
    kind, weights = name[0].partition("_")[0], given["params"]
    units = weights[0].shape[0] // GATES[kind]
    layer = layers.Recurrent(
        kind,
        units,
        weights[0].shape[1],
        given["num_layers"],
        given["bidirectional"],
        biases=2 * given["has_biases"],
        projection=weights[1].shape[1] * (weights[1].shape[1] != units),
        batch_first=given.get("batch_first", False),
    )
    return layer, [given["input"] if "input" in given else given["data"]]  # or a packed sequence


def _attention(_: re.Match[str], given: Arguments) -> Match:
    layer = _SharedHeads() if given.get("enable_gqa") else layers.DotProductAttention()
    return layer, [given["query"], given["key"], given["value"]]


@record
class _SharedHeads(layers.DotProductAttention):
    """Several heads of the query use each head of the key and the value."""

    def apply(self, inputs: Sequence[Dims]) -> LayerInfo:
        query, *others = inputs
        return super().apply([query, *((*query[:-2], *shape[-2:]) for shape in others)])


@record
class _GroupedMatMul(layers.MatMul):
    """In a mixture of experts, each row meets just one of the stacked matrices."""

    def apply(self, inputs: Sequence[Dims]) -> LayerInfo:
        left, right = inputs
        return super().apply([left, right[-len(left) :]])


def _batch_norm(name: re.Match[str], given: Arguments) -> Layer:
    stored = [given.get(part) for part in ("weight", "bias", "running_mean")]
    declared = next((tuple(one.shape) for one in stored if one is not None), None)
    gain, bias, running = (one is not None for one in stored)
    keyword = "num_channels" if name[1] == "group" else "num_features"
    return layers.Norm(f"{name[1]}norm", (1,), declared, keyword, gain, bias, running)


def _layer_norm(name: re.Match[str], given: Arguments) -> Layer:
    shape = tuple(given["normalized_shape"])
    gain, bias = (given.get(part) is not None for part in ("weight", "bias"))
    axes = tuple(range(-len(shape), 0))
    return layers.Norm(f"{name[1]}norm", axes, shape, "normalized_shape", gain, bias)


def _pad(_: re.Match[str], given: Arguments) -> Layer:
    sides = tuple(zip(given["pad"][::2], given["pad"][1::2], strict=True))
    return layers.Pad(sides[::-1], border=given.get("mode", "zeros"))


def _resize(name: re.Match[str], given: Arguments) -> Layer:
    size, scale = given["output_size"], given.get("scale_factors")
    corners = bool(given.get("align_corners"))
    return layers.Resize(scale and tuple(scale), size and tuple(size), name[1], corners)


def _transpose(_: re.Match[str], given: Arguments) -> Layer:
    order, first, second = list(range(given["self"].dim())), given["dim0"], given["dim1"]
    order[first], order[second] = order[second], order[first]
    return layers.Permute(tuple(order))


def _reduce(name: re.Match[str], given: Arguments) -> Layer:
    axes = None if given.get("dim") in (None, []) else _counts(given["dim"])
    return layers.Reduce(name[0], axes, given.get("keepdim", False))


_Rule = Callable[[re.Match[str], Arguments], Layer | Match]
_PATTERNS: dict[str, _Rule] = {
    r"conv(_transpose)?\dd|convolution(_mode)?": _conv,
    r"(max|avg)_pool(\d)d(_with_indices)?": _pool,
    r"adaptive_(max|avg)_pool(\d)d": _adaptive_pool,
    "linear": _dense,
    "matmul|b?mm|addmm|baddbmm|(add)?mv|dot": _matmul,
    "grouped_mm": lambda _, given: (_GroupedMatMul(), [given["self"], given["mat2"]]),
    "einsum": lambda _, given: (layers.Einsum(given["equation"]), given["tensors"]),
    "embedding": _embedding,
    "lstm|gru|rnn_tanh|rnn_relu": _recurrent,
    "scaled_dot_product_attention": _attention,
    "(batch|instance|group)_norm": _batch_norm,
    "(layer|rms)_norm": _layer_norm,
    "pad|constant_pad_nd": _pad,
    r"upsample_(\w+?)\dd": _resize,
    "pixel_shuffle": lambda _, given: layers.PixelShuffle(given["upscale_factor"]),
    "view|reshape": lambda _, given: layers.Reshape(tuple(given.get("size") or given["shape"])),
    "flatten": lambda _, given: layers.Flatten(given["start_dim"], given["end_dim"]),
    "permute": lambda _, given: layers.Permute(tuple(given["dims"])),
    "transpose": _transpose,
    "mean|sum|amax|amin|var|std": _reduce,
    "cat|concat|concatenate": lambda _, given: (layers.Concat(given["dim"]), given["tensors"]),
}
_RULES = {re.compile(pattern): rule for pattern, rule in _PATTERNS.items()}
