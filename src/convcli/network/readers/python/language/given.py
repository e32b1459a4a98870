"""Values that a file takes from its data, and that --set gives in their place."""

import ast
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, TypeVar

from convcli.errors import UsageError, listed, quoted
from convcli.network.readers.python.language.run import Run, Scope
from convcli.network.readers.python.language.values import VARYING, Unknown

T = TypeVar("T")

_TERMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
_TRUTHS = {"true": True, "false": False}  # as YAML writes them; as text, both would be true
_LONGEST, _MOST_ITEMS = 10_000, 100


def read_given(texts: Mapping[str, str]) -> dict[str, Any]:
    """Each value under the one spelling of its expression. A bare word is text."""
    given = {}
    for term, value in texts.items():
        try:
            name, node = (ast.parse(text[:_LONGEST], mode="eval").body for text in (term, value))
            is_word = isinstance(node, ast.Name) and value != "VALUE"
            word = _TRUTHS.get(value.lower(), value)
            given[spell(name)] = word if is_word else ast.literal_eval(node)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise UsageError(
                f"Cannot read --set {quoted(f'{term}={value}')}. Give a name or an expression of "
                "the file, and a number, a list or a text: --set 'len(classes)=10'."
            ) from None
    return given


def using_all(run: Run, trace: Callable[..., T], *args: Any) -> T:
    """The trace's result, unless that would pass over a value that was given."""
    result = trace(*args)
    if unused := [quoted(term) for term in run.given if term not in run.filled]:
        raise UsageError(
            f"The answer needs no unknown {listed(unused)}, and --set gives only unknown values. "
            "Leave it out. To change what the file states, use --model, as in 'Net(width=8)'."
        )
    return result


def fill(unknown: Unknown, node: ast.expr, scope: Scope) -> Any:
    """The value given for this expression. Else the unknown one, which now knows its name."""
    if not isinstance(node, _TERMS):
        return unknown
    run = scope.run
    if unknown.term is None:
        is_varying = any(not _names_in(node).isdisjoint(_names_in(one)) for one in run.counters)
        unknown.term = VARYING if is_varying else node
        run.has_varying |= is_varying
    if run.given and (term := spell(node)) in run.given:
        # Each call of a block has its own `channels`, so an argument keeps its caller's name.
        is_argument = term in getattr(scope.function, "parameters", ())
        if not is_argument or term == spell(unknown.term):
            run.filled.add(term)
            # The loop that fills a list from data must not add to the one that stands for it.
            return run.given[term] if run.doubt is None else run.made(copy(run.given[term]))
    return unknown


def fill_items(items: list[Any] | tuple[Any, ...], variable: ast.Name, run: Run) -> Any:
    """A list with unknown items is given whole, and is asked for whole if a loop made them."""
    gaps = [one for one in items[:_MOST_ITEMS] if type(one) is Unknown]
    given = run.given.get(variable.id)
    if gaps and isinstance(given, list | tuple) and len(given) == len(items):
        run.filled.add(variable.id)
        whole = [
            new if type(old) is Unknown else old for old, new in zip(items, given, strict=True)
        ]
        if isinstance(items, tuple):
            return tuple(whole)
        items[:] = whole
    for gap in gaps:
        gap.term = variable if gap.term is VARYING else gap.term
    return items


def name_after(variable: ast.Name, unknown: Unknown) -> Unknown:
    """It is easier to give `classes` than the `len(set(labels))` that it was made from."""
    if unknown.kind == "layer" or not isinstance(unknown.term, ast.Subscript | ast.Call | None):
        return unknown
    named = copy(unknown)
    named.term = variable
    return named


def _names_in(node: ast.expr) -> frozenset[str]:
    if "names" not in vars(node):
        vars(node)["names"] = frozenset(x.id for x in ast.walk(node) if isinstance(x, ast.Name))
    return frozenset(vars(node)["names"])


def spell(node: ast.expr) -> str:
    if "spelling" not in vars(node):
        vars(node)["spelling"] = ast.unparse(node)
    return str(vars(node)["spelling"])
