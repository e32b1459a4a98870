"""What a statement does."""

import ast
from functools import partial
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language import calls, classes, control, operators
from convcli.network.readers.python.language.attributes import delete_attribute, get_attribute
from convcli.network.readers.python.language.blocks import RULES, execute, store
from convcli.network.readers.python.language.doubt import (
    Exit,
    merge,
)
from convcli.network.readers.python.language.expressions import evaluate
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.imports import import_names
from convcli.network.readers.python.language.run import Scope
from convcli.network.readers.python.language.targets import assign
from convcli.network.readers.python.language.values import (
    Unknown,
)

__all__ = ["execute"]


def _assignment(node: ast.Assign, scope: Scope) -> None:
    value = evaluate(node.value, scope)
    for target in node.targets:
        store(target, value, scope)


def _annotated(node: ast.AnnAssign, scope: Scope) -> None:
    if scope.is_class and isinstance(node.target, ast.Name):
        scope.names.setdefault("__annotations__", {})[node.target.id] = None
    if node.value:
        store(node.target, evaluate(node.value, scope), scope)


def _augmented(node: ast.AugAssign, scope: Scope) -> None:
    old, change = evaluate(node.target, scope), evaluate(node.value, scope)
    assign(node.target, operators.operate(node.op, old, change, scope.run, in_place=True), scope)


def _delete(node: ast.Delete, scope: Scope) -> None:
    for target in node.targets:
        if isinstance(target, ast.Attribute):
            delete_attribute(evaluate(target.value, scope), target.attr)
        elif isinstance(target, ast.Subscript):
            remove = get_attribute(evaluate(target.value, scope), "__delitem__")
            calls.call(remove, [evaluate(target.slice, scope)], {}, scope.run)


def _declare(node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
    for name in node.names:
        home = scope.module if isinstance(node, ast.Global) else scope.parent or scope
        while name not in home.names and home.parent:
            home = home.parent
        scope.outer_names[name] = home


def _define_function(node: ast.FunctionDef, scope: Scope) -> None:
    function = Function(node, scope, evaluate, partial(_run_body, node))
    scope.bind(node.name, _decorate(function, node, scope))


def _run_body(node: ast.FunctionDef, scope: Scope) -> Any:
    if _is_generator(node):
        scope.yielded = scope.run.made([])
        execute(node.body, scope)
        items = scope.run.trusted(scope.yielded)
        return items if isinstance(items, Unknown) else iter(items)
    outcome = execute(node.body, scope)
    if outcome is None or outcome.kind != "return":
        return None
    return outcome.value if outcome.doubt is None else merge([outcome.value, None], outcome.doubt)


def _is_generator(node: ast.AST) -> bool:
    if "is_generator" not in vars(node):
        vars(node)["is_generator"] = any(
            isinstance(getattr(one, "value", None), ast.Yield | ast.YieldFrom)
            or (not isinstance(one, ast.FunctionDef) and _is_generator(one))
            for field in ("body", "orelse", "handlers", "finalbody")
            for one in getattr(node, field, ())
        )
    return bool(vars(node)["is_generator"])


def _define_class(node: ast.ClassDef, scope: Scope) -> None:
    body = scope.child()
    body.is_class, body.names["__qualname__"] = True, node.name
    bases = [evaluate(base, scope) for base in node.bases]
    if any(
        "__source__" in getattr(evaluate(word.value, scope), "__dict__", ())
        for word in node.keywords
    ):
        raise ConvError(f"{node.name} has a metaclass, which is not read.")
    execute(node.body, body)
    scope.bind(node.name, _decorate(classes.create(node, bases, body), node, scope))


def _decorate(value: Any, node: ast.FunctionDef | ast.ClassDef, scope: Scope) -> Any:
    """A decorator that is not read, such as a registry's, is taken to change nothing."""
    for expression in reversed(node.decorator_list):
        if not isinstance(decorator := evaluate(expression, scope), Unknown):
            value = calls.call(decorator, [value], {}, scope.run)
    return value


RULES |= {
    ast.Expr: lambda node, scope: scope.run.on_expression(evaluate(node.value, scope), scope),
    ast.Assign: _assignment,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Delete: _delete,
    ast.Return: lambda node, scope: Exit("return", node.value and evaluate(node.value, scope)),
    ast.Break: lambda node, scope: Exit("break"),
    ast.Continue: lambda node, scope: Exit("continue"),
    ast.Pass: lambda node, scope: None,
    ast.If: control.branch,
    ast.For: control.loop,
    ast.While: control.loop,
    ast.With: control.enter,
    ast.Try: control.attempt,
    ast.Raise: control.throw,
    ast.Assert: control.check,
    ast.Match: control.select,
    ast.Global: _declare,
    ast.Nonlocal: _declare,
    ast.FunctionDef: _define_function,
    ast.ClassDef: _define_class,
    ast.Import: import_names,
    ast.ImportFrom: import_names,
}
