"""A layer on a signal that arrives in pieces, keeping only the samples that are still needed.

Pieces are N,C,L, and are cut along their last axis.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from convcli.core.calculation import Calculation
from convcli.core.convolution import check_size
from convcli.core.filters import Kernel
from convcli.core.gaps import read_input
from convcli.core.layer import ConvLayer
from convcli.core.layout import arrange_input
from convcli.core.numeric import Array, joined
from convcli.core.pooling import Pooling
from convcli.core.stages import Convolution, Stage, WindowStage
from convcli.errors import ConvError
from convcli.geometry import Axis, ceil_div
from convcli.options.calculator import ConvOptions


def stream(
    pieces: Iterable[Array], kernels: Sequence[Kernel], options: ConvOptions
) -> Iterator[Array]:
    """conv1d's result in pieces, each as soon as its samples are in.

    The pieces are laid out as the whole would be: L, C,L or L,C. A layer that cannot start before
    the last sample is seen gives its result in one piece.
    """
    numbers = (read_input(piece, 1, options) for piece in pieces)
    arranged = (arrange_input(x, 1, options.stated_order) for x in numbers if x.size)
    head, layout = next(arranged, (None, None))
    if head is None or layout is None:
        raise ConvError("The input has nothing but gaps.")
    layer, rest = ConvLayer.prepare(kernels, layout, options), (x for x, _ in arranged)
    convolution = layer.find(Convolution)
    assert convolution is not None
    taps, held = convolution.filters.weights.shape[2], [head]
    if convolution.geometry.padding in options.preset.swaps:  # which is longer is not yet known
        while sum(x.shape[2] for x in held) < taps and (x := next(rest, None)) is not None:
            held.append(x)
        whole = sum(x.shape[2] for x in held) < taps
    else:
        whole = False
    if whole or options.circular or not all(map(_can_stream, layer.stages)):
        signal = layout.present(joined([*held, *rest], axis=2))
        yield Calculation.convolving(signal, kernels, 1, options).run()
        return
    maps: Iterable[Array] = chain(held, rest)
    for stage in layer.stages:
        maps = _slide(maps, stage) if isinstance(stage, WindowStage) else _each(maps, stage)
    yield from map(layer.layout.present, maps)


def _can_stream(stage: Stage) -> bool:
    if not isinstance(stage, Convolution | Pooling):
        return True
    if hasattr(stage, "offsets"):
        return False
    axis, longer = _long_axis(stage), _long_axis(stage, extra=1)
    wraps = getattr(stage, "border", "") == "circular" and axis.padded > axis.size
    # With a stride, the padding that `same` puts first depends on the length.
    return not wraps and axis.before == longer.before


def _long_axis(stage: Convolution | Pooling, extra: int = 0) -> Axis:
    """The axis of a signal long enough for the kernel to fit."""
    taps = stage.size if isinstance(stage, Pooling) else stage.filters.weights.shape[2:]
    short = stage.geometry.unchecked_axes([1], taps)[0]
    check_size(1, 1, 1, [short])
    room = short.span + max(0, short.before) + max(0, short.after)
    return stage.axes([short.stride * room + extra])[0]


def _each(pieces: Iterable[Array], stage: Stage) -> Iterator[Array]:
    for piece in pieces:
        with np.errstate(all="ignore"):
            result = stage.apply(piece)
        yield result


def _slide(pieces: Iterable[Array], stage: WindowStage) -> Iterator[Array]:
    assert isinstance(stage, Convolution | Pooling)
    axis, border = _long_axis(stage), getattr(stage, "border", "zeros")
    mirrored = border in ("reflect", "symmetric")
    held: list[Array] = []
    dropped = seen = done = 0

    def compute(outputs: range) -> Array:
        with np.errstate(all="ignore"):
            return stage.apply_along(held[0], [_part(axis, range(dropped, seen), outputs)])

    for piece in pieces:
        held, seen = [joined([*held, piece], axis=2) if held else piece], seen + piece.shape[2]
        ready = _known(axis, seen)
        if ready > done and not (mirrored and seen < axis.before + (border == "reflect")):
            yield compute(range(done, ready))
            done = ready
        # The border at the end may mirror the last few samples.
        last_few = 1 + mirrored * max(axis.span, axis.after)
        keep = max(dropped, min(_first_needed(axis, done), seen - last_few))
        held, dropped = [held[0][..., keep - dropped :]], keep
    if (total := stage.axes([seen])[0].output) > done:
        yield compute(range(done, total))


def _known(axis: Axis, seen: int) -> int:
    """How many outputs the samples so far decide."""
    if axis.transposed:
        return min(axis.position(seen, 0), axis._replace(size=seen).output)
    return axis._replace(size=seen, after=0).output


def _first_needed(axis: Axis, output: int) -> int:
    if axis.transposed:
        return ceil_div(output + axis.before - axis.span + 1, axis.stride)
    return axis.position(output, 0)


def _part(axis: Axis, inputs: range, outputs: range) -> Axis:
    """The padding, negative where it trims, that gives just `outputs` from just `inputs`."""
    if axis.transposed:
        before = outputs.start - axis.position(inputs.start, 0)
        part = axis._replace(size=len(inputs), before=before, after=0)
        return part._replace(after=part.output - len(outputs))
    reach = axis.reach(outputs)
    before, after = inputs.start - reach.start, reach.stop - inputs.stop
    return axis._replace(size=len(inputs), before=before, after=after)
