"""conv1d on a signal that arrives in pieces, keeping only the samples that are still needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from convcli.core.convolution import check_size
from convcli.core.layer import Kernel, Layer, Settings
from convcli.core.numeric import Array, as_numbers, joined
from convcli.geometry import Axis, ceil_div

_ENDLESS = 2**50  # stands for the length until it is known


def can_stream(kernels: Sequence[Kernel], settings: Settings) -> bool:
    """Whether the first outputs can be written before the last sample is seen."""
    if settings.offsets is not None or settings.mask is not None:
        return False
    layer = _template(kernels, settings)
    axis = layer.axes[0]
    wraps = layer.border == "circular" and axis.padded > axis.size
    # With a stride, the padding that `same` puts first depends on the length.
    lengths = (axis.stride * axis.span + extra for extra in (0, 1))
    starts = {settings.geometry.unchecked_axes([n], [axis.kernel])[0].before for n in lengths}
    return len(layer.shape) == 1 and not wraps and len(starts) == 1


def stream(
    pieces: Iterable[Array], kernels: Sequence[Kernel], settings: Settings
) -> Iterator[Array]:
    """The result in pieces, each as soon as its samples are in."""
    layer, geometry = _template(kernels, settings), settings.geometry
    taps = layer.axes[0].kernel
    signal: Iterator[Array] = (as_numbers(piece, "input", settings.exact) for piece in pieces)
    if geometry.padding in settings.preset.swaps:
        head = _at_least(taps, signal)
        if len(head) < taps:
            yield Layer.of(head, kernels, 1, settings).result()
            return
        signal = chain([head], signal)

    def convolved(held: Array, axis: Axis) -> Array:
        return replace(layer, x=held[None, None], axes=(axis,), pooling=None).result()

    sums = _slide(
        signal, layer.axes[0], layer.border, lambda size: geometry.axes([size], [taps]), convolved
    )
    if not (pool := layer.pooling):
        yield from sums
        return

    def pooled(held: Array, axis: Axis) -> Array:
        return pool(held[None, None, -axis.before : axis.size + axis.after], layer.exact).ravel()

    yield from _slide(sums, pool.axes([_ENDLESS])[0], "zeros", lambda n: pool.axes([n]), pooled)


def _template(kernels: Sequence[Kernel], settings: Settings) -> Layer:
    layer = Layer.of(np.broadcast_to(0, _ENDLESS), kernels, 1, settings)
    check_size(1, 1, 1, [replace(layer.axes[0], size=1)])
    return layer


def _at_least(count: int, pieces: Iterator[Array]) -> Array:
    head = next(pieces)
    while len(head) < count and (piece := next(pieces, None)) is not None:
        head = joined([head, piece])
    return head


def _slide(
    pieces: Iterable[Array],
    axis: Axis,
    border: str,
    axes_for: Callable[[int], Sequence[Axis]],
    compute: Callable[[Array, Axis], Array],
) -> Iterator[Array]:
    held = np.empty(0, np.int64)
    dropped = done = 0
    mirrored = border in ("reflect", "symmetric")
    for piece in pieces:
        held = joined([held, piece])
        seen = dropped + len(held)
        ready = _known(axis, seen)
        if ready > done and not (mirrored and seen < axis.before + (border == "reflect")):
            yield compute(held, _part(axis, range(dropped, seen), range(done, ready)))
            done = ready
        # The border at the end may mirror the last few samples.
        last_few = 1 + mirrored * max(axis.span, axis.after)
        keep = max(dropped, min(_first_needed(axis, done), seen - last_few))
        held, dropped = held[keep - dropped :], keep
    seen = dropped + len(held)
    if (total := axes_for(seen)[0].output) > done:
        yield compute(held, _part(axis, range(dropped, seen), range(done, total)))


def _known(axis: Axis, seen: int) -> int:
    """How many outputs the samples so far decide."""
    if axis.transposed:
        return min(axis.position(seen, 0), replace(axis, size=seen).output)
    return replace(axis, size=seen, after=0).output


def _first_needed(axis: Axis, output: int) -> int:
    if axis.transposed:
        return ceil_div(output + axis.before - axis.span + 1, axis.stride)
    return axis.position(output, 0)


def _part(axis: Axis, inputs: range, outputs: range) -> Axis:
    """The padding, negative where it trims, that gives just `outputs` from just `inputs`."""
    if axis.transposed:
        before = outputs.start - axis.position(inputs.start, 0)
        part = replace(axis, size=len(inputs), before=before, after=0)
        return replace(part, after=part.output - len(outputs))
    reach = axis.reach(outputs)
    before, after = inputs.start - reach.start, reach.stop - inputs.stop
    return replace(axis, size=len(inputs), before=before, after=after)
