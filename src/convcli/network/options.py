"""The keywords of `shape` and `params`, and the input that they describe."""

from os import PathLike
from typing import TypedDict

from convcli.errors import UsageError, counted, listed
from convcli.geometry import Counts, PaddingLike, parse_count
from convcli.network.sizes import OPEN, Layout, Shape, SizeLike, UnclearOrderError, parse_size


class LayerOptions(TypedDict, total=False):
    """Those that describe one layer. None is the same as leaving one out."""

    kernel: Counts | None
    filters: int | str | None
    stride: Counts | None
    dilation: Counts | None
    padding: PaddingLike | None
    groups: int | str | None
    transposed: bool | None
    output_padding: Counts | None
    bias: bool | None
    separable: bool | None
    deformable: bool | None
    pool: str | None
    ceil: bool | None


class Options(LayerOptions, total=False):
    net: str | PathLike[str] | None
    channels: int | str | None
    dims: int | str | None
    channels_last: bool | None
    channels_first: bool | None


def refuse(options: Options, names: "frozenset[str] | set[str]", reason: str) -> None:
    """Stop if any of the named options was given, since it would have no effect."""
    given = [
        "--no-bias" if name == "bias" else f"--{name.replace('_', '-')}"
        for name, value in options.items()
        if name in names and value is not None and value is not (name == "bias")
    ]
    if given:
        raise UsageError(f"{reason} Leave out {listed(sorted(given), 'and')}.")


def stated_dims(options: Options) -> int | None:
    if options.get("dims") is None:
        return None
    dims = parse_count(options["dims"], "number of dimensions")
    if dims > 3:
        raise UsageError(f"--dims is 1, 2 or 3, not {dims}.")
    return dims


def stated_count(value: int | str | None, name: str, default: int = OPEN) -> int:
    return default if value is None else parse_count(value, name)


def stated_order(options: Options) -> bool | None:
    """Whether the channels come last, if the options say."""
    first = options.get("channels_first")
    return options.get("channels_last") if first is None else not first


def read_input(
    size: SizeLike, options: Options, dims: int | None, usual_channels: int, *, need_order: bool
) -> tuple[Shape, Layout]:
    """SIZE, with its channels from SIZE itself, else from --channels, else the usual ones."""
    stated = stated_count(options.get("channels"), "number of channels")
    try:
        shape, layout = parse_size(size, dims, stated_order(options), stated or usual_channels)
    except UnclearOrderError as error:
        if need_order or not error.symmetric:
            raise
        shape, layout = parse_size(size, dims, channels_last=True)
    if stated and shape.channels not in (OPEN, stated):
        raise UsageError(
            f"The size has {counted(shape.channels, 'channel')}, but --channels says {stated}. "
            "Leave out --channels, or add --channels-first or --channels-last."
        )
    return shape._replace(channels=shape.channels or stated or usual_channels or 1), layout
