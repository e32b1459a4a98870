"""What `shape` and `params` share: their options, and the way from a summary to each format."""

from collections.abc import Callable
from typing import Any

import click

from convcli import files
from convcli.cli import options
from convcli.cli.output import Output, tell
from convcli.errors import UsageError
from convcli.network import NetworkError, Summary

FORMATS = ("table", "plain", "csv", "json", "latex")

shared_options = options.together(
    click.argument("size", required=False),
    click.option(
        "--net",
        metavar="NET",
        help="A whole network: layer calls (ours, PyTorch's or Keras's), the text of "
        "print(model), a file, an .onnx model, - for standard input, or one of lenet5, alexnet, "
        "vgg16, resnet18, resnet50, mobilenet_v2 and unet.",
    ),
    click.option("-k", "--kernel", metavar="K", help="One layer's kernel: 3, or per axis 3x5."),
    click.option("-f", "--filters", metavar="N", help="Output channels.  [default: 1]"),
    click.option(
        "-c", "--channels", metavar="N", help="Input channels, if SIZE has none.  [default: 1]"
    ),
    options.sliding(),
    options.groups,
    options.transposed,
    click.option(
        "--bias/--no-bias", default=None, help="Whether filters have a bias.  [default: bias]"
    ),
    click.option("--separable", is_flag=True, help="A depthwise convolution, then a 1x1."),
    click.option("--deformable", is_flag=True, help="With the convolution that predicts offsets."),
    click.option(
        "--pool",
        type=options.choice("max", "avg"),
        help="A pooling instead. Its stride defaults to its kernel.",
    ),
    click.option("--ceil", is_flag=True, help="Round a pooling's output up."),
    click.option("--dims", metavar="1|2|3", help="1 for a sequence with channels, 3 for a volume."),
    options.channel_order,
    click.option("--steps", is_flag=True, help="Fill in the formulas of every layer."),
    options.output(*FORMATS),
)


def prepare(size: str | None, settings: dict[str, Any]) -> tuple[str | None, Output]:
    """Take the output's options out of `settings`, and read a piped SIZE."""
    sources = [source for source in (size, settings["net"]) if source]
    output = Output.choose(settings.pop("target"), settings.pop("format_name"), FORMATS, sources)
    if size == files.STANDARD:
        if settings["net"] == files.STANDARD:
            raise UsageError("Standard input can hold SIZE or the network, but not both.")
        size = files.decode(files.read_bytes(size), "Standard input")
    return size, output


def answer(
    command: str, function: Callable[..., Summary], size: str | None, settings: dict[str, Any]
) -> None:
    size, output = prepare(size, settings)
    steps, is_network = settings.pop("steps"), settings["net"] is not None
    try:
        summary = function(size, **settings)
    except NetworkError as error:
        _show_progress(error.summary, command, output)
        raise
    if output.format == "table":
        from convcli.render.network import tables

        if is_network:
            output.show(tables.network(summary, command, steps=steps))
        else:
            output.show(tables.layer(summary, command))
        return
    output.write_text(_text(summary, command, output.format, steps, is_network))
    for note in summary.notes:
        tell(f"Note: {note}")


def _text(summary: Summary, command: str, format_name: str, steps: bool, is_network: bool) -> str:
    if format_name == "plain":
        result = summary.params if command == "params" else summary.layout.write(summary.output)
        if not steps:
            return f"{result}\n"
        from convcli.render.network import plain

        return f"{plain.working(summary)}{result}\n"
    if format_name == "latex":
        from convcli.render.network import latex

        return (
            latex.network(summary, command, steps=steps)
            if is_network
            else latex.layer(summary, command)
        )
    from convcli.render.network import exports

    if format_name == "json":
        return exports.summary_json(summary, steps=steps)
    return exports.summary_csv(summary)


def _show_progress(summary: Summary, command: str, output: Output) -> None:
    """The layers before a fault. They are no result, so they go to standard error."""
    if not summary.layers:
        return
    if output.format == "table":
        from convcli.render.console import make_console
        from convcli.render.network import tables

        make_console(stderr=True).print(
            tables.network(summary, command, steps=False, finished=False)
        )
    else:
        from convcli.render.network import plain

        tell(plain.progress(summary))
