"""Models in Python source and notebooks. Nothing of the user's is run or imported."""

import re
from collections.abc import Mapping
from functools import partial

from convcli.network.model import Model
from convcli.network.readers.python.language.given import read_given, using_all
from convcli.network.readers.python.language.parsing import SourceFile, parse, parse_notebook
from convcli.network.readers.python.parts import explained
from convcli.network.readers.python.script import Script

__all__ = ["SourceFile", "parse", "read"]

_NOTEBOOK = r'\s*\{\s*"(cells|metadata|nbformat|worksheets)'


def read(
    text: str,
    path: str | None = None,
    model: str | None = None,
    given: Mapping[str, str] | None = None,
) -> Model:
    """`path` is where its imports are looked for, and `model` is an expression that picks one.

    `given` has the values of expressions that only running the file would tell.
    """
    from convcli.network.readers.python import choosing, exploring, fragments

    source = SourceFile(path or "")
    is_notebook = source.path.lower().endswith(".ipynb") or re.match(_NOTEBOOK, text)
    statements = parse_notebook(text, source) if is_notebook else parse(text, source)
    statements, steps = fragments.split_steps(statements) if model is None else (statements, [])
    script, note = Script(source, text), ""
    script.run.given = read_given(given or {})
    with script.run.active(), explained(script.run):
        script.start_afresh()
        script.execute(statements)
        if not script.is_pasted:  # among pasted lines, each model is applied in turn
            exploring.name_unnamed(script)
        if model is not None:
            script.start_afresh()
        script.run.work = 0
        if model is not None:
            part = choosing.choose_named(script, model)
        elif steps:
            part = fragments.gather_steps(script, steps)
        else:
            part, note = choosing.choose(script)
        script.run.notes += [note] * bool(note)
        script.run.notes += [
            f"Python could not read {source.place(line)}, which is left out."
            for line in source.left_out
        ]
        found = part.__model__(script.run)
    return found._replace(
        trace=partial(using_all, script.run, found.trace),
        unsized=found.unsized and partial(using_all, script.run, found.unsized),
    )
