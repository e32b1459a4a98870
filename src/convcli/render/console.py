"""The one Rich console, and the styles that every table shares."""

import sys

from rich.console import Console, RenderableType
from rich.theme import Theme

__all__ = ["RenderableType", "make_console", "to_text"]

THEME = Theme({"heading": "bold", "note": "dim", "result": "bold green", "kernel": "cyan"})


def make_console(*, stderr: bool = False, colour: bool = True) -> Console:
    """Markup is off, so a bracket in a user's file or layer name is only a bracket."""
    return Console(
        file=sys.stderr if stderr else sys.stdout,
        color_system="auto" if colour else None,
        theme=THEME,
        markup=False,
        emoji=False,
        highlight=False,
    )


def to_text(renderable: RenderableType, *, colour: bool) -> str:
    """Lay something out for the terminal's width."""
    console = make_console(colour=colour)
    with console.capture() as capture:
        console.print(renderable)
    return "".join(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
