"""From SIZE as people write it to the whole tensors that a model takes."""

from itertools import zip_longest
from os import PathLike

from convcli.errors import ConvError, UsageError, counted
from convcli.geometry import parse_count
from convcli.network.layers import Activation, Dense, Dims, Norm
from convcli.network.model import LayerError, Model
from convcli.network.sizes import (
    UNKNOWN,
    Shape,
    ShapeSummary,
    SizeStyle,
    UnclearOrderError,
    count_numbers,
    is_torch_size,
    parse_dims,
    parse_size,
)
from convcli.options.networks import SizeLike, SizingOptions


def settle_inputs(
    model: Model, options: SizingOptions, *, need_order: bool
) -> tuple[list[Dims], SizeStyle]:
    """Each input's shape, with None for what is not known, and the way to write the answer."""
    if model.inputs_are_given:
        options.refuse(
            "Example tensors are taken as they are.", "channels", "channels_last", "dims"
        )
        return list(model.inputs), SizeStyle(False, batch=str((*model.inputs[0], 1)[0]))
    if not options.sizes:
        order = options.stated_order
        return _own_inputs(model, options), SizeStyle(
            model.channels_last if order is None else order
        )
    shapes: list[Dims] = []
    layouts = []
    for size, stated in zip_longest(options.sizes, model.inputs):
        if size is None:
            shapes.append((shapes[0][0], *stated[1:]) if stated[:1] == (None,) else stated)
            continue
        shape, layout = _read_tensor(size, stated or (), model, options, need_order)
        if shape[0] is None and model.declares_inputs and len(stated or ()) == len(shape):
            shape = (stated[0], *shape[1:])
        shapes.append(shape)
        layouts.append(layout)
    return shapes, layouts[0]


def read_item(
    size: SizeLike, options: SizingOptions, dims: int | None, usual_channels: int, need_order: bool
) -> tuple[Shape, SizeStyle]:
    """SIZE, with its channels from SIZE itself, else from --channels, else the usual ones."""
    stated = stated_count(options.channels, "number of channels")
    try:
        shape, layout = parse_size(size, dims, options.stated_order, stated or usual_channels)
    except UnclearOrderError:
        shape, layout = parse_size(size, dims, channels_last=True)
        if need_order or set(shape.size) != {shape.channels}:
            raise
    _check_channels(shape.channels, stated)
    return shape._replace(channels=shape.channels or stated or usual_channels or 1), layout


def stated_count(value: int | str | None, name: str, default: int = UNKNOWN) -> int:
    return default if value is None else parse_count(value, name)


def batch_of(layout: SizeStyle) -> int | None:
    return int(layout.batch) if layout.batch and layout.batch.isdigit() else None


def _check_channels(channels: int, stated: int) -> None:
    if stated and channels not in (UNKNOWN, stated):
        raise UsageError(
            f"The size has {counted(channels, 'channel')}, but --channels says {stated}. "
            "Leave out --channels, or add --channels-first or --channels-last."
        )


def _item(dims: Dims, model: Model) -> Shape:
    return ShapeSummary(dims or (None, None), channels_last=model.channels_last).item


def _own_inputs(model: Model, options: SizingOptions) -> list[Dims]:
    first, *others = model.inputs or [()]
    if len(first) == 1 or (model.declares_inputs and not first):
        return list(model.inputs)
    shape, dims = _item(first, model), options.stated_dims
    if not first or dims not in (None, len(shape.size)):
        shape = shape._replace(size=(UNKNOWN,) * (dims or 2))
    channels = stated_count(options.channels, "number of channels", shape.channels)
    batch = first[0] if first else None
    return [shape._replace(channels=channels).whole(batch, model.channels_last), *others]


def _read_tensor(
    size: SizeLike, stated: Dims, model: Model, options: SizingOptions, need_order: bool
) -> tuple[Dims, SizeStyle]:
    if not stated and _is_flat(size, model, options):
        stated = (None, None)
    if model.has_own_order and (exact := _in_own_order(size, stated, model, options)):
        dims, has_batch = exact
        channels = stated_count(options.channels, "number of channels")
        _check_channels(_item(dims, model).channels, channels)
        return dims, SizeStyle(model.channels_last, batch=str(dims[0]) if has_batch else None)
    expected = _item(stated, model)
    axes = len(expected.size) if 2 <= len(stated) <= 5 else None
    if axes == 0 and count_numbers(size) > 1:
        is_batch = count_numbers(size) == 2 and parse_size(size, 0)[0].channels == expected.channels
        if not is_batch:
            axes, expected = None, Shape((), UNKNOWN)  # the model may flatten it, or should
    axes = options.stated_dims or axes
    try:
        shape, layout = read_item(size, options, axes, expected.channels, need_order)
    except UsageError as error:
        if not model.has_own_order or "--channels says" in str(error):
            raise
        raise UsageError(f"{error} Or give the whole tensor as 'torch.Size([…])'.") from None
    if not layout.has_channels and options.stated_order is None:
        layout = layout._replace(channels_last=model.channels_last)
    return shape.whole(batch_of(layout), model.channels_last), layout


def _is_flat(size: SizeLike, model: Model, options: SizingOptions) -> bool:
    """Whether SIZE is one number that meets a dense layer first, and so is not a length."""
    dims = parse_dims(size)
    if not dims or len(dims) > 1 or options.stated_dims or options.channels:
        return False
    try:
        nodes = model.trace([(1, *(parse_dims(one) or ())) for one in options.sizes]).nodes
    except ConvError as error:
        nodes = error.graph.nodes if isinstance(error, LayerError) else ()
    first = next(
        (node.layer for node in nodes if not isinstance(node.layer, Activation | Norm)), None
    )
    return isinstance(first, Dense)


def _in_own_order(
    size: SizeLike, stated: Dims, model: Model, options: SizingOptions
) -> tuple[Dims, bool] | None:
    """The numbers as they stand, if that is what they mean, and whether they include the batch."""
    dims = parse_dims(size)
    reorders = options.stated_order not in (None, model.channels_last)
    if dims and is_torch_size(size):
        if reorders or options.stated_dims not in (None, len(dims) - 2):
            options.refuse(
                "torch.Size([…]) is the tensor exactly as the model takes it.",
                *("channels_first", "channels_last", "dims"),
            )
        return dims, True
    if not dims or reorders or options.stated_dims:
        return None
    is_live = not isinstance(options.net, str | PathLike)
    if is_live and isinstance(size, tuple | list) and len(dims) != len(stated) - 1:
        return dims, True  # as torchinfo takes it
    if len(stated) == 2 < len(dims) and dims[-1] == stated[-1]:  # a dense layer takes any rank
        return dims, True
    if len(dims) == len(stated) - 1 and dims[0] is not None:
        dims, has_batch = (None, *dims), False
    elif not (has_batch := len(dims) == len(stated)):
        return None
    told = [count == own for count, own in zip(dims[1:], stated[1:], strict=True) if own]
    return (dims, has_batch) if all(told) and (told or not 3 <= len(stated) <= 5) else None
