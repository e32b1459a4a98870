"""What conv1d and conv2d do: read the arrays, run the layer, and hand the result on."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from convcli import arrays, files
from convcli.arrays import NotNumbers, Numbers, Reading
from convcli.arrays.kernel import in_order, read_kernel
from convcli.cli.calculator_options import FORMATS
from convcli.cli.output import Output, tell
from convcli.core.layer import Kernel, Layer, Settings
from convcli.core.numeric import Array, joined
from convcli.errors import UsageError
from convcli.geometry import parse_counts
from convcli.records import record

if TYPE_CHECKING:
    from convcli.core.working import Working

ARRAY_OPTIONS = ("pointwise", "bias", "offsets", "mask")


@record
class Extras:
    """What is wanted beside the result."""

    steps: bool
    at: tuple[int, ...] | None
    expect: str | None
    plot: str | None
    animate: str | None

    def __bool__(self) -> bool:
        return bool(self.steps or self.expect is not None or self.plot or self.animate)


def calculate(
    dims: int,
    source: str,
    kernel_sources: tuple[str, ...],
    columns: tuple[str, ...],
    decimal: str | None,
    tensor: str | None,
    target: str,
    format_name: str | None,
    precision: int,
    steps: bool,
    at: str | None,
    expect: str | None,
    plot: str | None,
    animate: str | None,
    **options: Any,
) -> None:
    cell = None if at is None else parse_counts(at, "cell", least=0)
    extras = Extras(steps or at is not None, cell, expect, plot, animate)
    given = [source, *kernel_sources, expect, *(options[name] for name in ARRAY_OPTIONS)]
    sources = [name for name in given if name is not None]
    _check_names(sources, [name for name in (target, plot, animate) if name])
    _check_drawings(plot, animate)
    output = Output.choose(target, format_name, FORMATS)

    plain = Reading(decimal=decimal, exact=options["exact"])
    for name in ARRAY_OPTIONS:
        options[name] = None if options[name] is None else arrays.read(options[name], plain).values
    settings = Settings(**options)
    settings.geometry  # noqa: B018 - a wrong option is reported before any input is awaited
    reading = Reading(dims, columns, decimal, settings.channels_last, settings.exact, tensor)
    numbers = _read_input(source, reading, bool(settings.stated_order))
    if isinstance(numbers, Numbers):
        if settings.stated_order is None:
            settings = replace(settings, channels_last=numbers.channels_last)
        numbers = in_order(numbers, dims, bool(settings.stated_order))
    order = bool(settings.stated_order)
    for_kernels = replace(plain, dims=dims, channels_last=settings.channels_last, tensor=tensor)
    kernels = [read_kernel(name, for_kernels, order) for name in kernel_sources]

    if isinstance(numbers, Numbers):
        x = numbers.values
    else:
        pieces: Iterator[Array] = (piece.values for piece in numbers)
        if output.format == "table" and format_name is None and not extras:
            from convcli.arrays.live import is_live

            pieces, endless = is_live(pieces)
            output = replace(output, format="plain") if endless else output
        if not extras and _streamed(pieces, kernels, settings, output):
            return
        x = joined(list(pieces))
    layer = Layer.of(x, kernels, dims, settings)
    if not extras:
        _write(layer, layer.result(), output, precision)
        return
    working = _write_with_extras(layer, extras, output, precision)
    if expect is not None:
        _check(expect, plain, x, kernels, settings, working, precision)


def _check_names(sources: list[str], targets: list[str]) -> None:
    if sources.count(files.STANDARD) > 1:
        raise UsageError("Only one array can come from standard input. Give the others as files.")
    if len(set(targets)) < len(targets):
        raise UsageError("The result, the plot and the animation each need a name of their own.")
    files.refuse_overwriting(targets, sources)


def _check_drawings(plot: str | None, animate: str | None) -> None:
    if plot and not plot.lower().endswith((".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")):
        raise UsageError(f"--plot draws a picture, so its name must end in .png, not be {plot}.")
    if animate and not animate.lower().endswith(".gif"):
        raise UsageError(f"--animate draws a GIF, so its name must end in .gif, not be {animate}.")


def _read_input(source: str, reading: Reading, channels_last: bool) -> Numbers | Iterator[Numbers]:
    if reading.dims == 1:
        return arrays.read_stream(source, reading)
    try:
        return arrays.read(source, reading)
    except NotNumbers as error:
        from convcli.images.in_memory import samples
        from convcli.images.reading import take_charge_of_codecs

        take_charge_of_codecs()
        pixels = samples(error.data, files.display_name(source))
        return in_order(Numbers(pixels, channels_last=True), 2, channels_last)


def _streamed(
    pieces: Iterator[Array],
    kernels: list[Kernel],
    settings: Settings,
    output: Output,
) -> bool:
    """Write the result as the signal arrives, if the layer and the format allow it."""
    from convcli.core.streaming import can_stream, stream

    if output.format not in ("plain", "csv") or not can_stream(kernels, settings):
        return False
    results = stream(pieces, kernels, settings)
    output.write(text for piece in results for text in arrays.encode(piece, "plain", dims=1))
    return True


def _write(layer: Layer, result: Array, output: Output, precision: int) -> None:
    if output.format == "table":
        from convcli.render.calculation import table

        output.show(table(layer, result, precision, abridge=output.on_terminal))
    elif output.format == "latex":
        from convcli.render import latex

        output.write_text(latex.result(layer, result, precision))
    else:
        order = layer.layout.channels_last
        output.write(arrays.encode(result, output.format, dims=layer.dims, channels_last=order))


def _write_with_extras(layer: Layer, extras: Extras, output: Output, precision: int) -> "Working":
    from convcli.core.working import Working

    working = Working(layer)
    if extras.steps and output.format not in ("table", "plain", "latex"):
        if output.target == files.STANDARD:
            raise UsageError(
                f"The working cannot be written as {output.format}. "
                "Use --format table or latex, or send the result to a file with -o."
            )
        _write(layer, working.result, output, precision)
        output = Output(files.STANDARD, "table")
    if extras.animate:
        from convcli.images.animation import animate

        animate(working, extras.animate, precision)
    if extras.plot:
        from convcli.images.plot import plot

        plot(layer, working.result, extras.plot, precision)
    if not extras.steps:
        _write(layer, working.result, output, precision)
    elif output.format == "latex":
        from convcli.render import latex

        output.write_text(latex.with_working(working, extras.at, precision))
    else:
        from convcli.render.calculation import with_working

        output.show(with_working(working, extras.at, precision))
    return working


def _check(
    source: str,
    reading: Reading,
    x: Array,
    kernels: list[Kernel],
    settings: Settings,
    working: "Working",
    precision: int,
) -> None:
    from convcli.core.expecting import Detective, Expected
    from convcli.render.verdict import explain

    layer = working.layer
    order = layer.layout.channels_last
    reading = replace(reading, dims=layer.dims, channels_last=order)
    numbers, decimals = arrays.read_expected(source, reading)
    wanted = Expected(in_order(numbers, layer.dims, order).values, decimals)
    if wanted.matches(working.result, layer):
        tell("The result matches the expected numbers.")
        return
    tell(explain(Detective(x, kernels, settings, layer, wanted), working, precision))
    raise click.exceptions.Exit(1)
