"""Comprehensions and generator expressions."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from convcli.network.readers.python.language import calls
from convcli.network.readers.python.language.doubt import follow_repeatedly
from convcli.network.readers.python.language.expressions import decide, evaluate
from convcli.network.readers.python.language.run import Scope
from convcli.network.readers.python.language.targets import assign
from convcli.network.readers.python.language.values import Unknown

_PATIENCE = 50_000  # steps, after which long tables of numbers are not worked out


def comprehend(
    node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp, scope: Scope
) -> Any:
    inner = scope.child()
    element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
    first = evaluate(node.generators[0].iter, scope)
    if isinstance(first, Unknown):  # what it does to older objects still counts
        assign(node.generators[0].target, first.derive(), inner)
        if len(node.generators) == 1:
            follow_repeatedly(scope.run, first, lambda: [evaluate(element, inner), None][1])
        return first.as_argument().derive("anything")
    if _is_table(node, first, scope):
        assign(node.generators[0].target, first[0], inner)
        if isinstance(sample := evaluate(element, inner), float):
            return [sample] + [scope.run.unknown("A long table is not read", "number")] * (
                len(first) - 1
            )
    items = (evaluate(element, inner) for _ in _turns(node.generators, first, inner))
    if isinstance(node, ast.GeneratorExp):
        return items
    kind = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}[type(node)]
    with scope.run.counting(*(loop.target for loop in node.generators)):
        return calls.call(kind, [items], {}, scope.run)


def _is_table(node: ast.expr, items: Any, scope: Scope) -> bool:
    """A long row of mere arithmetic, as in a positional encoding. Only its length can matter."""
    if scope.run.work < _PATIENCE or not isinstance(node, ast.ListComp):
        return False
    if (
        not isinstance(items, range)
        or len(items) < 32
        or node.generators[1:]
        or node.generators[0].ifs
    ):
        return False
    callees = (one.func for one in ast.walk(node.elt) if isinstance(one, ast.Call))
    return all(getattr(getattr(one, "value", None), "id", "") in ("np", "math") for one in callees)


def _turns(loops: Sequence[ast.comprehension], items: Any, scope: Scope) -> Iterator[None]:
    loop, *inner = loops
    for item in scope.run.iterate(items):
        assign(loop.target, item, scope)
        if all(decide(test, scope) for test in loop.ifs):
            yield from _turns(inner, evaluate(inner[0].iter, scope), scope) if inner else [None]
