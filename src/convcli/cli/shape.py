"""convcli shape."""

from typing import Any

import click

from convcli import network
from convcli.cli import sizing
from convcli.cli.options import Command


@click.command(cls=Command, no_args_is_help=True)
@sizing.shared_options
@click.option("--to", metavar="SIZE", help="Solve for the options left out, to reach this size.")
def shape(size: str | None, to: str | None, **settings: Any) -> None:
    """Work out the output size of a layer or a network.

    SIZE is 32, 28x28, 224x224x3, 3x224x224 or, with a batch, 1x3x224x224. A c marks the channels
    where they could be at either end: 64cx32x48. With -, it is read from standard input.

    \b
    Examples:
      convcli shape 224x224x3 -k 7 -s 2 -p 3 -f 64
      convcli shape 28x28x6 --pool max -k 2
      convcli shape 39x39x3 -k 3 -f 10 | convcli shape - -k 5 -s 2 -f 20
      convcli shape 224 -k 7 -s 2 --to 112
      convcli shape 28x28x1 --net 'conv(8, 3); maxpool(2); flatten; dense(10)'
      convcli shape 320x320 --net resnet18
    """
    if to is None:
        sizing.answer("shape", network.shape, size, settings)
    else:
        _solve(size, to, settings)


def _solve(size: str | None, to: str, settings: dict[str, Any]) -> None:
    from convcli.render.network import exports, latex, plain

    size, output = sizing.prepare(size, settings)
    steps = settings.pop("steps")
    solutions = network.shape(size, to=to, **settings)
    if output.format == "table":
        from convcli.render.network import tables

        output.show(tables.solutions(solutions))
    elif output.format == "plain":
        output.write_text(plain.solutions(solutions, steps=steps))
    else:
        writers = {
            "json": exports.solutions_json,
            "csv": exports.solutions_csv,
            "latex": latex.solutions,
        }
        output.write_text(writers[output.format](solutions))
