"""A progress bar on standard error, below whatever else is printed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from convcli.render.console import make_console


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Gives a context that counts one item done, and inside which it is safe to print."""
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = make_console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as progress:
        console.show_cursor()
        task = progress.add_task("", total=total)

        @contextmanager
        def advance() -> Iterator[None]:
            progress.stop()
            yield
            progress.advance(task)
            progress.start()
            console.show_cursor()  # Ctrl-C ends the process with no chance to bring it back

        yield advance
