"""SIZE is first read as a picture. For source that states no input, it may be any other tensor."""

from contextlib import suppress

from convcli.errors import ConvError
from convcli.network.analysis.measuring import measure
from convcli.network.layers import Dims, SlidingLayer
from convcli.network.model import Model
from convcli.network.results import NetworkError, Summary
from convcli.network.sizes import PICTURE_CHANNELS, SizeStyle, is_torch_size, parse_dims
from convcli.options.networks import SizingOptions

Reading = tuple[list[Dims], SizeStyle]


def reread_after(error: ConvError, model: Model, options: SizingOptions) -> Summary:
    """The first other reading that works. Else the fault of the one that gets furthest."""
    readings, faults = _list_readings(model, options), [error]
    for reading in readings if readings and not _was_picture(error, readings[0][0]) else ():
        try:
            return measure(model, *reading)
        except ConvError as fault:
            faults.append(fault)
    raise max(faults, key=_count_weighted)


def reread_if_flat(summary: Summary, model: Model, options: SizingOptions) -> Summary:
    """A dense layer takes a picture's axes without complaint, but they were not meant as one."""
    readings = _list_readings(model, options)
    for reading in readings if readings and _has_stray_channels(summary, readings[0][0]) else ():
        with suppress(ConvError):
            return measure(model, *reading)
    return summary


def _has_stray_channels(summary: Summary, written: list[Dims]) -> bool:
    """Whether an axis that SIZE did not have reaches weights that do not slide."""
    pairs = zip(summary.inputs, written, strict=False)
    if not any(len(tensor.dims) > len(shape) + 1 for tensor, shape in pairs):
        return False
    weighted = [one for one in summary.layers if one.params and one.inputs]
    slides = any(isinstance(one.layer, SlidingLayer) for one in summary.layers)
    return not slides and any(len(one.inputs[0].dims) > 2 for one in weighted)


def _list_readings(model: Model, options: SizingOptions) -> list[Reading]:
    """The numbers as they stand: as whole tensors, then as one item of each."""
    is_arranged = options.given("channels", "channels_first", "channels_last", "dims")
    if not model.guesses_inputs or is_arranged or all(map(is_torch_size, options.sizes)):
        return []
    shapes = [parse_dims(size) or () for size in options.sizes]
    if not all(shapes):
        return []
    pairs = zip(options.sizes, shapes, strict=True)
    items = [x if is_torch_size(size) or x[0] is None else (None, *x) for size, x in pairs]
    whole = shapes, SizeStyle(model.channels_last, batch=str(shapes[0][0]))
    return [whole, (items, SizeStyle(model.channels_last))]


def _was_picture(error: ConvError, written: list[Dims]) -> bool:
    """Then its mismatch is real, though three channels might pass for a batch of three."""
    if not isinstance(error, NetworkError):
        return False
    first, *others = written
    is_square = len(first) == 3 and first[0] in PICTURE_CHANNELS and first[1] == first[2]
    has_slid = any(isinstance(one.layer, SlidingLayer) for one in error.summary.layers)
    return not others and (is_square or has_slid)


def _count_weighted(error: ConvError) -> int:
    layers = error.summary.layers if isinstance(error, NetworkError) else ()
    return sum(bool(one.params) for one in layers)
