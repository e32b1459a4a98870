"""One layer as PyTorch and Keras write it, and where they would do something else."""

from collections.abc import Sequence
from typing import NamedTuple

from convcli.geometry import Axis, Geometry, Pair
from convcli.network import Step


class Code(NamedTuple):
    """The calls that give exactly this layer, if there are any."""

    calls: tuple[str, ...] = ()
    remark: str = ""


def equivalents(step: Step) -> dict[str, Code]:
    if step.layer.settings.get("deformable"):
        return {}
    by_size = isinstance(step.layer.settings["padding"], str) and not step.input.known
    if by_size and "same" in step.layer.settings["padding"] and _strided(step.effect.windows):
        return {}  # the padding depends on a size that was not given
    return {"PyTorch": _torch(step), "Keras": _keras(step)}


def _torch(step: Step) -> Code:
    axes = step.effect.windows
    if axes[0].transposed:
        return _torch_transposed(step)
    is_even = all(axis.before == axis.after for axis in axes)
    if step.type != "conv":
        if not is_even or any(2 * axis.before > axis.kernel for axis in axes):
            return Code(remark="pads a pooling only evenly, and by at most half its kernel.")
        if step.type == "avgpool" and _dilated(axes):
            return Code(remark="has no dilated average pooling.")
        name = f"nn.{step.type[:3].title()}Pool{len(axes)}d"
        settings = _torch_window(axes) | {"stride": _each(axes, "stride")}
        return Code((_call(name, _each(axes, "kernel"), **settings, ceil_mode=axes[0].ceil),))
    rejected = step.layer.settings["padding"] == "same" and _strided(axes)
    remark = "rejects padding='same' with a stride." if rejected else ""
    if is_even:
        return Code(_torch_convs(step, _torch_window(axes)), remark)
    if _sides(axes) == _same(axes) and not _strided(axes):
        return Code(_torch_convs(step, _torch_window(axes) | {"padding": "same"}))
    if rejected and _can_shift(axes):
        remark += f" padding={_each(axes, 'after')} gives this size, but shifted by a pixel."
    ends = tuple(end for pair in _sides(axes)[::-1] for end in pair)
    convs = _torch_convs(step, _torch_window(axes) | {"padding": 0})
    return Code((_call(f"nn.ZeroPad{len(axes)}d", ends), *convs), remark)


def _torch_transposed(step: Step) -> Code:
    axes = step.effect.windows
    extra = [axis.output_padding + axis.before - axis.after for axis in axes]
    if all(0 <= more < max(a.stride, a.dilation) for more, a in zip(extra, axes, strict=True)):
        return Code(_torch_convs(step, _torch_window(axes) | {"output_padding": _value(extra)}))
    settings = _torch_window(axes) | {"padding": 0, "output_padding": _each(axes, "output_padding")}
    ends = tuple(-end for pair in _sides(axes)[::-1] for end in pair)
    remark = ""
    if step.layer.settings["padding"] == "same" and _can_shift(axes):
        remark = (
            f"has no 'same' for this layer. padding={_each(axes, 'after')} with an output_padding "
            "gives this size, but shifted by a pixel."
        )
    return Code((*_torch_convs(step, settings), _call(f"nn.ZeroPad{len(axes)}d", ends)), remark)


def _torch_window(axes: Sequence[Axis]) -> dict[str, object]:
    names = {"stride": "stride", "padding": "before", "dilation": "dilation"}
    return {keyword: _each(axes, name) for keyword, name in names.items()}


def _torch_convs(step: Step, window: dict[str, object]) -> tuple[str, ...]:
    axes, settings = step.effect.windows, step.layer.settings
    name = f"nn.Conv{'Transpose' * axes[0].transposed}{len(axes)}d"
    channels, filters, kernel = step.input.channels, step.output.channels, _each(axes, "kernel")
    if not settings["separable"]:
        own = {"groups": settings["groups"], "bias": settings["bias"]}
        return (_call(name, channels, filters, kernel, **window, **own),)
    return (
        _call(name, channels, channels, kernel, **window, groups=channels, bias=False),
        _call(name, channels, filters, 1, bias=settings["bias"]),
    )


def _keras(step: Step) -> Code:
    axes = step.effect.windows
    if step.type != "conv" and _dilated(axes):
        return Code(remark="has no dilated pooling.")
    if _strided(axes) and _dilated(axes):
        return Code(remark="rejects a stride together with a dilation.")
    if axes[0].transposed and step.layer.settings["groups"] > 1:
        return Code(remark="has no groups in a transposed layer.")
    if axes[0].ceil and [a.output for a in axes] != [a.output for a in _with(axes, _sides(axes))]:
        return Code(remark="has no ceil mode.")
    if not any(axis.before or axis.after for axis in axes):
        return Code((_keras_layer(step, "valid"),))
    is_same = _sides(axes) == _same(axes) and not any(axis.output_padding for axis in axes)
    if is_same and (step.input.known or not _strided(axes)):
        return Code((_keras_layer(step, "same"),))
    if step.type != "conv":
        return Code(remark="pads a pooling only with 'same', which differs here.")
    if any(axis.after < 0 for axis in axes):
        return Code(remark="has no padding that places the output like this.")
    return _keras_padded(step)


def _keras_padded(step: Step) -> Code:
    axes = step.effect.windows
    layer, sides = _keras_layer(step, "valid"), _value([_value(pair) for pair in _sides(axes)])
    if len(axes) > 1 and not isinstance(sides, int):
        sides = tuple(_sides(axes))
    shifts = [axis.output for axis in axes] == [axis.output for axis in _with(axes, "same")]
    remark = "gives this size with padding='same', but shifted by a pixel or more." * shifts
    if axes[0].transposed:
        return Code((layer, _call(f"Cropping{len(axes)}D", sides)), remark)
    return Code((_call(f"ZeroPadding{len(axes)}D", sides), layer), remark)


def _keras_layer(step: Step, padding: str) -> str:
    axes, settings = step.effect.windows, step.layer.settings
    kernel, stride = _each(axes, "kernel"), _each(axes, "stride")
    if step.type != "conv":
        name = f"{'Max' if step.type == 'maxpool' else 'Average'}Pooling{len(axes)}D"
        return _call(name, kernel, strides=stride, padding=padding)
    name = (
        f"{'Separable' * settings['separable']}Conv{len(axes)}D{'Transpose' * axes[0].transposed}"
    )
    own = {"groups": settings["groups"], "use_bias": settings["bias"]}
    is_usual = all(axis.output_padding == max(0, axis.stride - axis.span) for axis in axes)
    if axes[0].transposed and padding == "valid" and not is_usual:
        own["output_padding"] = tuple(axis.output_padding for axis in axes)
    window = {"strides": stride, "padding": padding, "dilation_rate": _each(axes, "dilation")}
    return _call(name, step.output.channels, kernel, **window, **own)


_DEFAULTS = {
    **dict.fromkeys(("stride", "strides", "dilation", "dilation_rate", "groups"), (1,)),
    **dict.fromkeys(("bias", "use_bias"), (True,)),
    **dict.fromkeys(("padding", "output_padding", "ceil_mode"), (0, "valid")),
}


def _call(name: str, *values: object, **settings: object) -> str:
    """Settings at their defaults are left out. A pooling's stride defaults to its kernel."""
    defaults = _DEFAULTS | dict.fromkeys(("stride", "strides") * ("Pool" in name), values)
    named = (f"{key}={value!r}" for key, value in settings.items() if value not in defaults[key])
    return f"{name}({', '.join([*map(repr, values), *named])})"


def _value(counts: Sequence[object]) -> object:
    return counts[0] if len(set(counts)) == 1 else tuple(counts)


def _each(axes: Sequence[Axis], name: str) -> object:
    return _value([getattr(axis, name) for axis in axes])


def _strided(axes: Sequence[Axis]) -> bool:
    return any(axis.stride > 1 for axis in axes)


def _can_shift(axes: Sequence[Axis]) -> bool:
    """Whether evening out the padding of `same` keeps the size, which takes a stride."""
    return all(axis.before == axis.after or axis.stride > 1 for axis in axes)


def _dilated(axes: Sequence[Axis]) -> bool:
    return any(axis.dilation > 1 for axis in axes)


def _sides(axes: Sequence[Axis]) -> list[Pair]:
    return [(axis.before, axis.after) for axis in axes]


def _same(axes: Sequence[Axis]) -> list[Pair]:
    return _sides(_with(axes, "same"))


def _with(axes: Sequence[Axis], padding: str | Sequence[Pair]) -> tuple[Axis, ...]:
    """The same windows with another padding, and with no output padding or ceil mode."""
    stride, dilation, size, kernel = (
        tuple(getattr(axis, name) for axis in axes)
        for name in ("stride", "dilation", "size", "kernel")
    )
    padding = padding if isinstance(padding, str) else tuple(padding)
    return Geometry(stride, dilation, padding, axes[0].transposed).unchecked_axes(size, kernel)
