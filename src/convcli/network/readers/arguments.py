"""From the arguments of a layer's call to the settings of its rule."""

import ast
import re
from collections.abc import Callable, Sequence
from typing import Any

from convcli import limits
from convcli.errors import ConvError, counted, listed, quoted, suggestion
from convcli.geometry import Pair, parse_count, parse_counts, parse_padding
from convcli.network.readers.signatures import ACTIVATIONS, ANYTHING, Signature
from convcli.network.readers.syntax import dotted

Reader = Callable[[Any, str], Any]  # a value, and the name that it was given under

# Keywords that change no size and no count. Their values are not even looked at.
_HARMLESS = re.compile(
    r"\w+_(initializer|regularizer|constraint)|inplace|device|dtype|eps|epsilon|momentum|init|"
    r"value|border|padding_mode|padding_idx|mask_zero|return_indices|count_include_pad|"
    r"divisor_override|antialias|synchronized"
)
# Keywords that any layer takes. They concern the layer as a whole, not its rule.
_COMMON = ("name", "trainable", "input_shape", "batch_input_shape")


def _sequence(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _integer(value: Any, name: str) -> int:
    return parse_count(value, name, least=-limits.SETTING)


def _integers(value: Any, name: str) -> tuple[int, ...]:
    return tuple(_integer(one, name) for one in _sequence(value) or [None])


def _flag(value: Any, name: str) -> bool:
    if value not in (True, False, None):
        raise ConvError(f"{name} is True or False, not {quoted(value)}.")
    return bool(value)


def _sizes(value: Any, name: str) -> tuple[int, ...]:
    """None keeps an axis as it is."""
    if None in _sequence(value):
        return tuple(0 if one is None else parse_count(one, name) for one in _sequence(value))
    return parse_counts(value, name)


def _scales(value: Any, name: str) -> tuple[float, ...]:
    scales = _sequence(value)
    if not scales or not all(isinstance(s, int | float) and 0 < s < 1e12 for s in scales):
        raise ConvError(f"{name} must be a positive number, not {quoted(value)}.")
    return scales


def _sides(value: Any, name: str) -> tuple[Pair, ...]:
    sides = parse_padding(value)
    if isinstance(sides, str):
        raise ConvError(f"{name} takes numbers here, not {quoted(value)}.")
    return sides


def _channels_last(value: Any, name: str) -> None:
    if value != "channels_last":
        raise ConvError(
            f"Only {name}='channels_last' is read. The sizes and counts are the same that way, "
            "so leave it out and put the channels last in the input."
        )


def _activation(value: Any, name: str) -> None:
    known = {"linear", "none", *ACTIVATIONS.replace("_", "").split()}
    if re.sub("[-_]", "", str(value)).lower() not in known:
        raise ConvError(f"Cannot tell what the {name} {quoted(value)} does. Make it a layer.")


def _padding(value: Any, _: str) -> object:
    return parse_padding(value)


# Our setting, how to read it, and the names that the frameworks give it.
_SETTINGS: list[tuple[str, Reader, str]] = [
    ("channels", parse_count, "channels in_channels in_features num_features num_channels"),
    ("filters", parse_count, "filters out_channels"),
    ("units", parse_count, "units out_features embedding_dim output_dim"),
    ("entries", parse_count, "entries num_embeddings"),
    ("groups", parse_count, "groups num_groups"),
    ("multiplier", parse_count, "multiplier depth_multiplier"),
    ("slopes", parse_count, "slopes num_parameters"),
    ("factor", parse_count, "upscale_factor"),
    ("height", parse_count, "height"),
    ("width", parse_count, "width"),
    ("kernel", parse_counts, "kernel kernel_size pool_size"),
    ("stride", parse_counts, "stride strides"),
    ("dilation", parse_counts, "dilation dilation_rate"),
    ("output_padding", lambda value, name: parse_counts(value, name, 0), "output_padding"),
    ("padding", _padding, "padding"),
    ("sides", _sides, "sides cropping"),
    ("sides", lambda value, name: _sides((value,), name), "one_pair"),
    ("ends", _integers, "ends"),
    ("size", _sizes, "size output_size"),
    ("scale", _scales, "scale scale_factor"),
    ("shape", _integers, "shape"),
    ("shape", parse_counts, "normalized_shape"),
    ("axis", _integer, "axis"),
    ("axes", _integers, "axes"),
    ("shared_axes", _integers, "shared_axes"),
    ("start", _integer, "start_dim"),
    ("end", _integer, "end_dim"),
    ("bias", _flag, "bias use_bias center"),
    ("gain", _flag, "gain"),
    ("affine", _flag, "affine elementwise_affine"),
    ("running", _flag, "track_running_stats"),
    ("ceil", _flag, "ceil ceil_mode"),
    *((flag, _flag, flag) for flag in ("transposed", "separable", "deformable", "keepdims")),
    ("align_corners", _flag, "align_corners"),
    ("mode", lambda value, _: str(value), "mode interpolation"),
    ("", _channels_last, "data_format"),
    ("", _activation, "activation"),
    ("name", lambda value, _: str(value), "name"),
    ("trainable", _flag, "trainable"),
    ("input_shape", lambda value, _: _sequence(value), "input_shape input_dim input_length"),
    ("input_shape", lambda value, _: _sequence(value)[1:], "batch_input_shape"),
]
_KINDS = {kind: (setting, reader) for setting, reader, kinds in _SETTINGS for kind in kinds.split()}


def bind(
    title: str,
    signature: Signature,
    positional: Sequence[ast.expr],
    keywords: Sequence[ast.keyword],
    evaluate: Callable[[ast.expr], Any],
) -> dict[str, Any]:
    """The settings of a call. An argument that is not understood is an error, never ignored."""
    given = {keyword.arg or "**": keyword.value for keyword in keywords}
    kinds = {name: name for name in _COMMON}
    if signature.arguments == ANYTHING:
        given = {name: node for name, node in given.items() if name in kinds}
    else:
        kinds = _kinds(signature.arguments) | kinds
        given = _by_name(title, signature, positional, given)
    settings = dict(signature.defaults)
    for name, node in given.items():
        if _HARMLESS.fullmatch(kinds.get(name, name)):
            continue
        if name not in kinds:
            hint = suggestion(name, kinds) or f" It takes {listed(kinds, 'and')}."
            raise ConvError(f"{title} has no argument {quoted(name)}.{hint}")
        setting, reader = _KINDS[kinds[name]]
        value = _activation_name(node, evaluate) if reader is _activation else evaluate(node)
        is_default = value is None and reader is not _flag and name not in _required(signature)
        if not is_default:
            settings[setting] = reader(value, name)
    settings.pop("", None)  # of the arguments that are only checked
    return settings


def _required(signature: Signature) -> list[str]:
    return list(_kinds(signature.arguments.partition("|")[0]))


def _kinds(words: str) -> dict[str, str]:
    return {
        word.partition(":")[0]: word.rpartition(":")[2] for word in re.findall(r"[\w:]+", words)
    }


def _by_name(
    title: str, signature: Signature, positional: Sequence[ast.expr], keywords: dict[str, ast.expr]
) -> dict[str, ast.expr]:
    order = list(_kinds(signature.arguments.partition("*")[0]))
    if len(positional) > len(order):
        raise ConvError(
            f"{title}({', '.join(order)}) takes {counted(len(order), 'argument')} by position, "
            f"not {len(positional)}. Give any others by name."
        )
    given = dict(zip(order, positional, strict=False))
    if twice := given.keys() & keywords.keys():
        raise ConvError(f"{title} got {min(twice)} twice, by position and by name.")
    given |= keywords
    required = _required(signature)
    if missing := [name for name in required if name not in given]:
        raise ConvError(f"{title} needs {listed(missing, 'and')}: {title}({', '.join(required)}).")
    return given


def _activation_name(node: ast.expr, evaluate: Callable[[ast.expr], Any]) -> Any:
    """'relu', tf.nn.relu and LeakyReLU(0.2) all name one."""
    name = dotted(node.func if isinstance(node, ast.Call) else node).rpartition(".")[2]
    is_variable = isinstance(node, ast.Name) and name not in ACTIVATIONS.split()
    return evaluate(node) if is_variable or not name else name
