"""The arguments of a model that a file defines but never builds."""

import ast
import re
import shlex
from collections.abc import Sequence
from typing import Any

from convcli.errors import UsageError, listed, quoted
from convcli.network.readers.python.candidates import required_arguments
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Scope
from convcli.network.readers.python.language.values import MISSING, FatalError, Unknown
from convcli.network.readers.python.parts import (
    ArgumentsError,
    ModelPart,
    refusal,
    shell_word,
    unknowns_in,
)
from convcli.network.readers.python.script import Script
from convcli.network.readers.python.standard.builtins import invoke

_SETTINGS = r"(?i)(\w+_)?(config|cfg|args|params|hparams|settings|options)"
_SETTINGS_CLASS = r"\w*(Config|Args|Params|Settings|Options)"
_PLAIN = (
    r"(?i)(n|num|is|use)_\w+|\w*(size|dim|len|length|shape|rate|channels|classes|gpu|dropout|name"
    r"|path|dir|epochs|device|optimizer|metrics)|lr|p"
)
_MOST_MENTIONS = 20


def usage(name: str, value: Any, is_call: bool = False) -> str:
    required = ["None" if one == "self" else one for one in required_arguments(value)]
    return f"{name}({', '.join(required)})" if required or is_call else name


def call_open(name: str, callee: Any, script: Script, others: Sequence[str] = ()) -> Any:
    """Call it with unknown arguments, which are asked for only if the answer depends on them."""
    run, required = script.run, required_arguments(callee)
    error = needs_arguments(name, callee, script.text, others) if required else None
    given = {one: _leave_open(one, error, run.place) for one in required}
    try:
        made = invoke(callee, **given)
    except Exception as fault:
        made = run.failure(fault)
    if error is None:
        is_short = isinstance(made, Unknown) and _takes_more(callee, made.error)
        return _ask_for_keywords(name, made) if is_short else made
    is_failed = isinstance(made, Unknown) and made.kind == "layer" and not made.wanted
    return Unknown("", run.place, "layer", error) if is_failed or _holds(made, given) else made


def _takes_more(callee: Any, error: Exception | None) -> bool:
    """Whether it may have failed for want of its **keywords, or of what defaults to None."""
    function = getattr(callee, "__init__", None) if isinstance(callee, type) else callee
    if not isinstance(function, Function) or error is None or isinstance(error, FatalError):
        return False
    return function.node.args.kwarg is not None or any(
        x is None for x in function.defaults.values()
    )


def _ask_for_keywords(name: str, failure: Unknown) -> Unknown:
    error = ArgumentsError(f"{refusal(failure)} It may need arguments: --model '{name}(…)'.")
    return Unknown("", failure.place, "layer", error)


def _leave_open(name: str, error: Exception | None, place: str) -> Unknown:
    argument = Unknown("", place, "data" if re.fullmatch(_PLAIN, name) else "anything", error)
    argument.term = ast.Name(name)
    return argument


def _holds(model: Any, given: dict[str, Unknown]) -> bool:
    """Whether it keeps an argument that may itself be a model."""
    doubted = {
        id(one)
        for name, one in given.items()
        if one.kind != "data" and not re.fullmatch(_SETTINGS, name)
    }
    return isinstance(model, ModelPart) and any(id(one) in doubted for one in unknowns_in(model))


def find_settings(value: Any, script: Script) -> str | None:
    """The file's only class of settings, if the model takes nothing else and all have defaults."""
    required = required_arguments(value)
    if len(required) != 1 or not re.fullmatch(_SETTINGS, required[0]):
        return None
    classes = {
        name: one
        for name, one in script.scope.names.items()
        if isinstance(one, type) and re.fullmatch(_SETTINGS_CLASS, name)
    }
    if len(classes) != 1:
        return None
    ((name, settings),) = classes.items()
    try:
        return None if isinstance(settings(), Unknown) else name
    except Exception:  # one of them has no default
        return None


def find_example(name: str, value: Any, text: str) -> str | None:
    """A call with its values written out, in a comment or a function that nothing calls."""
    start = rf"(?<![\w.])(?<!class )(?<!def ){re.escape(name)}\("
    for call in re.findall(start + r"(?:[^()\n]|\([^()\n]{0,80}\)){1,120}\)", text)[
        :_MOST_MENTIONS
    ]:
        try:
            node: Any = ast.parse(call, mode="eval").body
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            values = [ast.literal_eval(one) for one in given]
        except (SyntaxError, ValueError, TypeError, AttributeError):
            continue
        if len(values) >= len(required_arguments(value)) and ... not in values:
            return str(call)
    return None


def advise(name: str, value: Any, text: str) -> str:
    """The option that builds it: ready to paste, if the file shows how."""
    if not required_arguments(value):
        return f"--model {shlex.quote(name)}"
    if (example := find_example(name, value, text)) is None:
        return f"--model '{usage(name, value)}', with a value for each name"
    return f"--model {shell_word(example)}"


def needs_arguments(name: str, value: Any, text: str, others: Sequence[str]) -> ArgumentsError:
    required = [one for one in required_arguments(value) if one != "self"] or ["self"]
    error = ArgumentsError(
        f"{name} needs {listed(required, 'and')}. "
        f"Give {'them' if required[1:] else 'it'}, as in {advise(name, value, text)}."
        + (f" The file also has {listed(others, 'and')}." if others else "")
    )
    error.names = required
    return error


def check_values(call: ast.expr, scope: Scope) -> None:
    """Refuse a --model whose arguments are names that mean nothing."""
    if not isinstance(call, ast.Call) or scope.module.star_imports:
        return
    for node in (*call.args, *(keyword.value for keyword in call.keywords)):
        if isinstance(node, ast.Name) and scope.find(node.id) is MISSING:
            value = scope.run.find_undefined(node.id)
            if isinstance(value, Unknown) and value.kind == "anything":
                raise UsageError(
                    f"In --model: {quoted(node.id)} has no value. "
                    "Put a number in its place, or text in quotes."
                )
