"""Conditions, loops and exceptions."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language import operators
from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.blocks import either, execute
from convcli.network.readers.python.language.doubt import (
    Exit,
    follow_repeatedly,
    join_exits,
)
from convcli.network.readers.python.language.expressions import decide, evaluate
from convcli.network.readers.python.language.parsing import excerpt
from convcli.network.readers.python.language.run import Object, Scope
from convcli.network.readers.python.language.targets import assign
from convcli.network.readers.python.language.values import (
    Unknown,
    UnknownError,
    mark,
)

# Outside a model's own code, a long loop is training or loading, and is taken to be of unknown
# length: after so many turns and steps, or so many steps alone.
_MANY_TURNS, _MANY_STEPS, _MOST_STEPS = 100, 10_000, 500_000
_MANY_FORWARDS = 3  # turns, if they run a model


def branch(node: ast.If, scope: Scope) -> Exit | None:
    verdict = decide(node.test, scope)
    if not isinstance(verdict, Unknown):
        return execute(node.body if verdict else node.orelse, scope)
    return either(
        verdict, [partial(execute, one, scope) for one in (node.body, node.orelse)], scope
    )


def loop(node: ast.For | ast.While, scope: Scope) -> Exit | None:
    run = scope.run
    count, work, unknown_loops = 0, run.work, run.unknown_loops
    forwards = run.forwards
    turns = _turns(node, scope)
    while (cause := next(turns, False)) is None:
        with run.counting(*[node.target] if isinstance(node, ast.For) else ()):
            outcome = execute(node.body, scope)
        if outcome is not None and outcome.kind != "continue":
            if outcome.doubt is None:
                return outcome if outcome.kind == "return" else None
            rest = _unknown_loop(node, outcome.doubt, scope)
            return join_exits(outcome, rest, outcome.doubt) if outcome.kind == "return" else rest
        count, steps = count + 1, run.work - work
        is_many = count >= (_MANY_FORWARDS if run.forwards > forwards else _MANY_TURNS)
        is_long = steps > (_MANY_STEPS if is_many else _MOST_STEPS)
        if not run.is_strict and (is_long or run.unknown_loops > unknown_loops):
            return _unknown_loop(node, run.unknown("This loop is too long to follow"), scope)
    if isinstance(cause, Unknown):
        return _unknown_loop(node, cause, scope)
    return execute(node.orelse, scope)


def _turns(node: ast.For | ast.While, scope: Scope) -> Iterator[Unknown | None]:
    """None for each turn of a loop, or why it is not known whether there is another."""
    if isinstance(node, ast.While):
        while (verdict := decide(node.test, scope)) is not False:
            yield verdict if isinstance(verdict, Unknown) else None
        return
    try:
        for item in scope.run.iterate(evaluate(node.iter, scope)):
            assign(node.target, item, scope)
            yield None
    except UnknownError as error:
        yield error.unknown


def _unknown_loop(node: ast.For | ast.While, cause: Unknown, scope: Scope) -> Exit | None:
    item = cause.derive("anything" if cause.kind == "layer" else None)
    item.aliases, cause = cause.aliases, cause.derive()
    cause.is_training = any(getattr(one, "attr", "") == "backward" for one in ast.walk(node))
    scope.run.spend((node.end_lineno or 0) - node.lineno)

    def turn() -> Exit | None:
        if isinstance(node, ast.For):
            assign(node.target, item, scope)
        else:
            evaluate(node.test, scope)
        return execute([*node.body, *node.orelse], scope)

    return follow_repeatedly(scope.run, cause, turn)


def enter(node: ast.With, scope: Scope) -> Exit | None:
    entered = []
    for item in node.items:
        value = evaluate(item.context_expr, scope)
        if isinstance(value, Object) and hasattr(type(value), "__enter__"):
            entered.append(value)
            value = get_attribute(value, "__enter__")()
        if item.optional_vars:
            assign(item.optional_vars, value, scope)
    try:
        return execute(node.body, scope)
    finally:
        for manager in reversed(entered):
            get_attribute(manager, "__exit__")(None, None, None)


def attempt(node: ast.Try, scope: Scope) -> Exit | None:
    run = scope.run
    try:
        run.catching += bool(node.handlers)
        try:
            outcome = execute(node.body, scope)
            _insist_on_imports(node, scope)
        finally:
            run.catching -= bool(node.handlers)
    except Exception as error:
        handler = next((one for one in node.handlers if _handles(one, error, scope)), None)
        if handler is None:
            raise
        if handler.name:
            scope.bind(handler.name, error)
        outcome = execute(handler.body, scope)
    else:
        outcome = outcome or execute(node.orelse, scope)
    return execute(node.finalbody, scope) or outcome


def _insist_on_imports(node: ast.Try, scope: Scope) -> None:
    """A package that the file can do without is taken to be absent."""
    for one in node.body if node.handlers else ():
        for alias in one.names if isinstance(one, ast.Import | ast.ImportFrom) else ():
            value = scope.find(alias.asname or alias.name.partition(".")[0])
            if isinstance(value, Unknown) and value.kind == "anything":
                raise ModuleNotFoundError(alias.name)


def _handles(handler: ast.ExceptHandler, error: Exception, scope: Scope) -> bool:
    if isinstance(error, ConvError | RecursionError):  # the reader's own, not the program's
        return False
    kinds = evaluate(handler.type, scope) if handler.type else Exception
    kinds = kinds if isinstance(kinds, tuple) else (kinds,)
    return any(isinstance(kind, type) and isinstance(error, kind) for kind in kinds)


def throw(node: ast.Raise | ast.Assert, scope: Scope) -> None:
    if re.search("(?i)cuda|gpu", ast.unparse(node)):  # it has the same sizes without one
        return
    with scope.run.strictly(False):
        if isinstance(node, ast.Raise):
            error = node.exc and evaluate(node.exc, scope)
            error = error() if isinstance(error, type) else error
        else:
            message = node.msg and evaluate(node.msg, scope)
            error = AssertionError(message if isinstance(message, str) else excerpt(node.test))
    if not isinstance(error, Exception):
        error = RuntimeError(excerpt(node))
    mark(error, raised=True)
    raise error


def check(node: ast.Assert, scope: Scope) -> None:
    if decide(node.test, scope) is False:
        throw(node, scope)


def select(node: ast.Match, scope: Scope) -> Exit | None:
    subject = evaluate(node.subject, scope)
    for case in node.cases:
        if _matches(case.pattern, subject, scope) and (not case.guard or decide(case.guard, scope)):
            return execute(case.body, scope)
    return None


def _matches(pattern: ast.pattern, subject: Any, scope: Scope) -> bool:
    match pattern:
        case ast.MatchValue(value):
            return bool(subject == evaluate(value, scope))
        case ast.MatchSingleton(value):
            return bool(operators.compare(ast.Is(), subject, value, scope.run))
        case ast.MatchOr(patterns):
            return any(_matches(one, subject, scope) for one in patterns)
        case ast.MatchAs(None, name):
            scope.bind(name or "_", subject)
            return True
    raise ConvError(f"The pattern {excerpt(pattern)} is not read. Write it as an if.")
