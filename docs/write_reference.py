"""Writes reference.md from the commands' own help: python docs/write_reference.py"""

from pathlib import Path

import click

from convcli.cli import COMMANDS, convcli


def reference():
    root = click.Context(
        convcli, info_name="convcli", terminal_width=96, **convcli.context_settings
    )
    page = "# Options\n\nEach command's help, as `docs/write_reference.py` collects it.\n"
    for name in COMMANDS:
        command = convcli.get_command(root, name)
        page += (
            f"\n## {name}\n\n```text\n{command.get_help(click.Context(command, root, name))}\n```\n"
        )
    return page


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
