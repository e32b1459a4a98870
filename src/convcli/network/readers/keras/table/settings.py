"""A layer's arguments: their order and defaults, and the values that Keras takes."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

from convcli import limits
from convcli.errors import ConvError, listed, quoted, suggestion
from convcli.network.readers.python.language.values import MISSING, Unknown, known

Settings = SimpleNamespace  # checked values by name, with the layer's `dims`
Check = Callable[[Any, str, int], Any]  # from a value, its name and the layer's dims

_WEIGHT_OPTIONS = ("initializer", "regularizer", "constraint")
_RESAMPLING = "nearest bilinear bicubic area lanczos3 lanczos5 gaussian mitchellcubic"


class UnreadSettingError(ConvError):
    """An argument that the table does not have."""


@cache
def parse_signature(text: str) -> tuple[dict[str, Any], int]:
    """The defaults in 'units use_bias=True * ~kernel', and how many may be given by position.

    ~kernel stands for kernel_initializer, kernel_regularizer and kernel_constraint.
    """
    defaults: dict[str, Any] = {}
    positional = None
    for word in text.split():
        name, _, default = word.partition("=")
        if word == "*":
            positional = len(defaults) if positional is None else positional
        elif word.startswith("~"):
            defaults |= dict.fromkeys(f"{word[1:]}_{option}" for option in _WEIGHT_OPTIONS)
        else:
            defaults[name] = ast.literal_eval(default) if default else MISSING
    return defaults, len(defaults) if positional is None else positional


def bind(
    title: str, signature: str, args: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    defaults, positional = parse_signature(signature)
    if len(args) > positional:
        raise UnreadSettingError(
            f"{title} has {len(args)} arguments without names. Name those after the first "
            f"{positional}, since their order depends on the version of Keras."
        )
    given = dict(zip(defaults, args, strict=False))
    for name in keywords:
        if name in given:
            raise ConvError(f"{title} is given {name} twice.")
        if name not in defaults:
            hint = suggestion(str(name), defaults)
            raise UnreadSettingError(f"{title} has no argument {quoted(name)}.{hint}")
    values = {**defaults, **given, **keywords}
    if missing := [name for name, value in values.items() if value is MISSING]:
        raise ConvError(f"{title} needs {listed(missing, 'and')}.")
    return values


def check_settings(values: Mapping[str, Any], dims: int) -> dict[str, Any]:
    """In standard form. What decides no size, such as an initializer, need not be known."""
    return {
        name: _CHECKS[name](value, name, dims) if name in _CHECKS else value
        for name, value in values.items()
    }


def decides_size(name: str) -> bool:
    return name in ("padding", "cropping", "groups", "target_shape", *_CHECKS) and name != "rate"


def _ask_for(value: Any) -> None:
    """Insist on a setting, by the name under which --set can give it."""
    known(value.as_wanted() if isinstance(value, Unknown) else value)


def whole(value: Any, name: str, least: int = 1) -> int:
    _ask_for(value)
    if not isinstance(value, int) or isinstance(value, bool):
        fix = " Divide with //, not /." if isinstance(value, float) else ""
        raise ConvError(f"{name} must be a whole number, not {quoted(value)}.{fix}")
    if value < least:
        raise ConvError(f"{name} must be at least {least}, not {quoted(value)}.")
    if value > limits.SETTING:
        raise ConvError(f"{name} is too large: the limit is {limits.SETTING:,}.")
    return int(value)


def wholes(value: Any, name: str, least: int = -limits.SETTING) -> tuple[int, ...]:
    items = value if isinstance(value, tuple | list | range) else (value,)
    limits.check(len(items), limits.NESTING, name, "values")
    return tuple(whole(item, name, least) for item in items)


def per_axis(value: Any, name: str, dims: int, least: int = 1) -> tuple[int, ...]:
    counts = wholes(value, name, least)
    if isinstance(value, int):
        return counts * dims
    if len(counts) != dims:
        raise ConvError(f"{name} takes one number or {dims} of them, not {len(counts)}.")
    return counts


def sides(value: Any, name: str, dims: int) -> tuple[tuple[int, int], ...]:
    """Padding or cropping. In 1-D a pair is before and after; otherwise, one for each axis."""
    axes = [value] * dims if dims == 1 or not isinstance(value, tuple | list) else value
    if len(axes) != dims:
        raise ConvError(f"{name} takes one number or {dims} of them, not {len(axes)}.")
    pairs = (per_axis(one, name, 2, least=0) for one in axes)
    return tuple((before, after) for before, after in pairs)


def word(value: Any, name: str, words: Sequence[str]) -> str:
    _ask_for(value)
    if not isinstance(value, str) or value.lower() not in words:
        raise ConvError(f"{name} must be {listed(map(repr, words))}, not {quoted(value)}.")
    return value.lower()


def _count(value: Any, name: str, dims: int) -> int:
    return whole(value, name)


def _width(value: Any, name: str, dims: int) -> int:
    """Keras 2 takes a float such as 64 / 2."""
    return whole(int(value) if isinstance(value, float) and value.is_integer() else value, name)


def _axes(value: Any, name: str, dims: int) -> Any:
    return wholes(value, name)[0] if isinstance(value, int) else wholes(value, name)


def _flag(value: Any, name: str, dims: int) -> bool:
    return bool(value)


def _fraction(value: Any, name: str, dims: int) -> Any:
    if isinstance(value, int | float) and not 0 <= value <= 1:
        raise ConvError(f"{name} must be from 0 to 1, not {quoted(value)}.")
    return value


def _optional(check: Check) -> Check:
    return lambda value, name, dims: None if value is None else check(value, name, dims)


def _one_of(words: str) -> Check:
    return lambda value, name, dims: word(value, name, words.split())


def _unread_unless_off(value: Any, name: str, dims: int) -> Any:
    if value:
        raise UnreadSettingError(f"{name} changes a layer's weights in a way that is not read.")
    return value


def _named(names: str, check: Check) -> dict[str, Check]:
    return dict.fromkeys(names.split(), check)


_CHECKS: dict[str, Check] = {
    **_named("filters units", _width),
    **_named("depth_multiplier input_dim output_dim n height width", _count),
    **_named("num_heads key_dim head_dim num_query_heads num_key_value_heads", _count),
    **_named("value_dim output_sequence_length num_tokens", _optional(_count)),
    **_named("frame_step fft_length", _optional(_count)),
    "frame_length": _count,
    **_named("kernel_size pool_size dilation_rate size output_size", per_axis),
    **_named("use_bias center keepdims return_sequences return_state reset_after", _flag),
    **_named("use_scale return_attention_scores expand_dims", _flag),
    **_named("axis axes shared_axes attention_axes", _optional(_axes)),
    **_named("lora_rank quantization_config renorm use_gate time_major", _unread_unless_off),
    "strides": _optional(per_axis),
    "output_padding": _optional(lambda value, name, dims: per_axis(value, name, dims, least=0)),
    "data_format": _optional(_one_of("channels_last channels_first")),
    "interpolation": _one_of(_RESAMPLING),
    "score_mode": _one_of("dot concat"),
    "rate": _fraction,
}
