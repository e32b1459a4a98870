"""The options of commands that apply a kernel: conv1d, conv2d and filter-image."""

import click

from convcli.cli.options import choice, together

flip = click.option(
    "--flip/--no-flip", default=None, help="Reverse the kernel, for a true convolution."
)
normalize = click.option("--normalize", is_flag=True, help="Divide the kernel by its sum.")
tensor = click.option("--tensor", metavar="NAME", help="Pick from a .safetensors or .npz file.")
bias_and_activation = together(
    click.option("-b", "--bias", metavar="ARRAY", help="Add one value, or one for each map."),
    click.option(
        "-a",
        "--activation",
        type=choice("relu", "leaky-relu", "sigmoid", "tanh"),
        metavar="NAME",
        help="relu, leaky-relu, sigmoid or tanh.",
    ),
)
