"""A block of statements, and what happens when one of them fails or may leave it."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.doubt import (
    Exit,
    follow_each,
    join_exits,
)
from convcli.network.readers.python.language.expressions import evaluate
from convcli.network.readers.python.language.parsing import excerpt
from convcli.network.readers.python.language.run import Object, Scope
from convcli.network.readers.python.language.targets import assign
from convcli.network.readers.python.language.values import (
    Unknown,
    mark,
)

# What each kind of statement does. `statements` fills it in, since most of them hold blocks.
RULES: dict[type, Callable[[Any, Scope], Exit | None]] = {}


def execute(block: Sequence[ast.stmt], scope: Scope) -> Exit | None:
    run = scope.run
    for index, node in enumerate(block):
        if not scope.source.is_installed:
            run.source, run.line = scope.source, node.lineno
        run.spend()
        try:
            outcome = RULES.get(type(node), _unread)(node, scope)
        except Exception as error:
            mark(error, place=run.place)
            goes_on = scope is scope.module and not (run.catching or run.doubts or run.is_strict)
            _abandon(node, run.failure(error) if goes_on else run.survive(error), scope)
            continue
        if outcome is not None:
            return outcome if outcome.doubt is None else _go_on(outcome, block[index + 1 :], scope)
    return None


def _go_on(possible: Exit, rest: Sequence[ast.stmt], scope: Scope) -> Exit | None:
    """The rest of a block that may have been left already."""
    cause, taken = possible.doubt, Exit(possible.kind, possible.value)
    assert cause is not None
    return either(cause, [lambda: execute(rest, scope), lambda: taken], scope)


def either(cause: Unknown, ways: Sequence[Callable[[], Exit | None]], scope: Scope) -> Exit | None:
    outcomes: list[Exit | None] = follow_each(scope.run, cause, ways)
    return outcomes[0] if len(outcomes) == 1 else join_exits(outcomes[0], outcomes[1], cause)


def _abandon(statement: ast.stmt, cause: Unknown, scope: Scope) -> None:
    """Whatever a statement that failed was to set is unknown."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return scope.bind(statement.name, cause)
    for node in ast.walk(statement):
        if isinstance(node, ast.expr) and isinstance(
            getattr(node, "ctx", None), ast.Store | ast.Del
        ):
            try:
                store(node, cause, scope)
            except Exception as error:
                scope.run.failure(error)
                with scope.run.strictly(False):
                    owner = evaluate(getattr(node, "value", node), scope)
                if isinstance(owner, Object | list | dict):
                    scope.run.spoil(owner, cause)
    return None


def store(target: ast.expr, value: Any, scope: Scope) -> None:
    assign(target, value, scope)
    if not scope.run.is_strict and not scope.source.title:
        if isinstance(target, ast.Name):
            scope.run.on_assign(target.id, value)
        elif isinstance(target, ast.Attribute):
            first = next((one.id for one in ast.walk(target) if isinstance(one, ast.Name)), "")
            owner = scope.find(first)
            if isinstance(owner, Unknown) and getattr(type(value), "__kind__", "") == "layer":
                scope.run.on_assign(
                    "model", owner.derive("anything")
                )  # its new head is not the model
            elif getattr(owner, "__kind__", "") != "layer":
                scope.run.on_assign(target.attr, value)
        elif isinstance(target, ast.Tuple) and isinstance(value, tuple | list):
            for part, item in zip(target.elts, value, strict=False):
                scope.run.on_assign(getattr(part, "id", "_"), item)


def _unread(node: ast.stmt, scope: Scope) -> None:
    if not isinstance(node, ast.AsyncFunctionDef):
        raise ConvError(f"{excerpt(node)} is not read.")
