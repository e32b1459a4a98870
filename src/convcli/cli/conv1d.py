"""convcli conv1d"""

from typing import Any

import click

from convcli.cli.calculator_options import calculator_options
from convcli.cli.options import Command


@click.command(cls=Command)
@calculator_options
def conv1d(**options: Any) -> None:
    """Slide a kernel along a signal.

    INPUT is numbers, a file, or - for standard input, which is also read when INPUT is left out.
    A long column is streamed, and each value is printed as soon as it is known.

    \b
    Examples:
      convcli conv1d '1 2 -1 1 -3' -k '1 0 -1' -p same --steps
      convcli conv1d '1 2 3' -k '4 5' -p full --flip
      convcli conv1d '1 2 4 8' -k '1/3 1/3 1/3' --exact
      seq 10 | convcli conv1d -k box:3 -p causal
    """
    from convcli.cli.calculator import calculate

    calculate(1, **options)
