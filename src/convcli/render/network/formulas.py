"""A layer's formulas, with its own numbers filled in."""

from collections.abc import Iterator, Sequence

from convcli.errors import counted
from convcli.geometry import Axis, ceil_div, compact, times
from convcli.network import Step
from convcli.network.graph import Bank
from convcli.network.sizes import AXIS_NAMES

_UNITS = {"length": "cell", "height": "row", "width": "column", "depth": "slice"}


def working(step: Step) -> Iterator[tuple[str, str]]:
    """Each formula that the layer has, with its label."""
    yield from sizes(step)
    if step.params:
        yield "parameters", params(step)
    if step.macs:
        yield "MACs", macs(step)


def sizes(step: Step) -> Iterator[tuple[str, str]]:
    """Axes that work out alike share a line."""
    if not step.input.known:
        return
    if step.type == "flatten" and step.input.size:
        factors = (*step.input.size, step.input.channels)
        yield "features", f"{_product(factors)} = {step.output.cells}"
    names: dict[str, list[str]] = {}
    for name, formula in zip(AXIS_NAMES.get(len(step.input.size), ()), _axes(step), strict=False):
        names.setdefault(formula, []).append(name)
    for formula, alike in names.items():
        yield ", ".join(alike), formula


def _axes(step: Step) -> list[str]:
    reach = step.effect.reach
    if isinstance(reach, str) or step.type.startswith("adaptive"):
        return []
    if step.effect.windows:
        return [size(axis) for axis in reach]
    return [
        f"{old}·{axis.stride} = {new}"
        if axis.transposed
        else f"{old}{_signed(axis.before)}{_signed(axis.after)} = {new}"
        for old, axis, new in zip(step.input.size, reach, step.output.size, strict=True)
    ]


def size(axis: Axis) -> str:
    kernel = f"({axis.dilation}·({axis.kernel} − 1) + 1)" if axis.dilation > 1 else axis.kernel
    if axis.transposed:
        extra = f" + {axis.output_padding}" if axis.output_padding else ""
        spread = f"({axis.size} − 1)·{axis.stride} + {kernel}"
        return f"{spread}{_padding(axis, -1)}{extra} = {axis.output}"
    room = f"({axis.size}{_padding(axis, 1)} − {kernel})/{axis.stride}"
    if not axis.ceil:
        return f"⌊{room}⌋ + 1 = {axis.output}"
    return f"⌈{room}⌉ + 1{' − 1' * _drops_a_window(axis)} = {axis.output}"


def params(step: Step) -> str:
    banks = step.effect.banks
    if sum(bank.weights + bank.filters * bank.bias for bank in banks) != step.params:
        return f"{step.counts.weights:,} + {step.counts.biases:,} = {step.params:,}"
    return f"{' + '.join(map(_bank, banks))} = {step.params:,}"


def macs(step: Step) -> str:
    terms = [_product((*bank.taps, bank.filters)) for bank in step.effect.banks]
    weights = terms[0] if len(terms) == 1 and not step.effect.places else f"({' + '.join(terms)})"
    return f"{_product((*(step.effect.places or ()), weights))} = {step.macs:,}"


def remarks(step: Step) -> Iterator[str]:
    """What is easy to miss about the windows of one layer."""
    windows = step.effect.windows if step.input.known else ()
    for name, axis in zip(AXIS_NAMES.get(len(windows), ()), windows, strict=False):
        if axis.unread:
            cells = counted(axis.unread, _UNITS[name]) if axis.unread > 1 else _UNITS[name]
            yield f"The last {cells} of the input {'are' if axis.unread > 1 else 'is'} never read."
        if axis.ceil and _drops_a_window(axis):
            yield f"One more {_UNITS[name]} would start past the input, so it is dropped."


def window(step: Step) -> str:
    """'3×3 /2 d2 g4': the kernel, then any stride, dilation and groups."""
    axes = step.effect.windows
    if not axes:
        return ""
    words = [times(axis.kernel for axis in axes)]
    for mark, counts in (("/", [a.stride for a in axes]), ("d", [a.dilation for a in axes])):
        if max(counts) > 1:
            words.append(("up" if mark == "/" and axes[0].transposed else mark) + compact(counts))
    if step.type == "conv" and step.input.channels > 1:
        separable = step.layer.settings.get("separable")
        groups = 1 if separable else step.input.channels // step.effect.banks[0].taps[-1]
        words += ["sep"] if separable else [f"g{groups}"] * (groups > 1)
    return " ".join(words)


def _product(factors: Sequence[object]) -> str:
    return "·".join(map(str, factors))


def _bank(bank: Bank) -> str:
    taps = _product(bank.taps)
    return f"({taps} + 1)·{bank.filters}" if bank.bias else f"{taps}·{bank.filters}"


def _signed(count: int, sign: int = 1) -> str:
    return f" {'−' if (count or 1) * sign < 0 else '+'} {abs(count)}"


def _padding(axis: Axis, sign: int) -> str:
    if axis.before == axis.after:
        return f" {'−' if sign < 0 else '+'} 2·{axis.before}"
    return _signed(axis.before, sign) + _signed(axis.after, sign)


def _drops_a_window(axis: Axis) -> bool:
    return axis.output == ceil_div(axis.padded - axis.span, axis.stride)
