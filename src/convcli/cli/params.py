"""convcli params."""

from typing import Any

import click

from convcli import network
from convcli.cli import sizing
from convcli.cli.options import Command


@click.command(cls=Command, no_args_is_help=True)
@sizing.shared_options
def params(size: str | None, **settings: Any) -> None:
    """Count the parameters of a layer or a network.

    SIZE, such as 224x224x3, adds MACs and memory. A network needs it only if a count depends on
    it. Without SIZE or --dims, -k 3 is 3x3; -k 3x3x3 is a 3x3 filter over 3 channels.

    \b
    Examples:
      convcli params -k 3 -c 3 -f 10
      convcli params 56x56x64 -k 3 -f 128 -p same --separable
      convcli params --net resnet50
      convcli params 28x28x1 --net 'Conv2D(32, 3); Flatten(); Dense(10)' --steps
      convcli params --net 'nn.Conv2d(3, 16, 5); nn.BatchNorm2d(16)'
    """
    sizing.answer("params", network.params, size, settings)
