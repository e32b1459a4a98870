"""What the left side of an assignment does with its value."""

import ast
from collections.abc import Sequence
from typing import Any

from convcli.network.readers.python.language import given, operators
from convcli.network.readers.python.language.attributes import set_attribute
from convcli.network.readers.python.language.expressions import evaluate
from convcli.network.readers.python.language.run import Scope
from convcli.network.readers.python.language.values import Unknown, UnknownError, known


def assign(target: ast.expr, value: Any, scope: Scope) -> None:
    match target:
        case ast.Name(name):
            scope.bind(name, given.name_after(target, value) if type(value) is Unknown else value)
        case ast.Attribute(owner, name):
            set_attribute(evaluate(owner, scope), name, value)
        case ast.Subscript(owner, key):
            _set_item(evaluate(owner, scope), evaluate(key, scope), value, scope)
        case ast.Tuple(parts) | ast.List(parts):
            for part, item in zip(parts, _unpack(parts, value, scope), strict=True):
                assign(part.value if isinstance(part, ast.Starred) else part, item, scope)


def _unpack(parts: Sequence[ast.expr], value: Any, scope: Scope) -> list[Any]:
    try:
        items = list(scope.run.iterate(value))
    except UnknownError as error:
        item = error.unknown.derive()
        item.aliases = error.unknown.aliases
        return [item] * len(parts)
    star = next((i for i, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
    if star is not None and len(items) >= len(parts) - 1:
        end = len(items) - (len(parts) - star - 1)
        items[star:end] = [items[star:end]]
    if len(items) != len(parts):
        raise ValueError(f"it unpacks {len(items)} values into {len(parts)} names")
    return items


def _set_item(target: Any, key: Any, value: Any, scope: Scope) -> None:
    if isinstance(target, Unknown):
        return set_attribute(target, "", value)
    is_data = isinstance(target, list | dict)
    try:
        if is_data:
            known(key)
            operators.weigh([key], scope.run)
            scope.run.changing(target)
            value = list(scope.run.iterate(value)) if isinstance(key, slice) else value
        target[key] = value
    except UnknownError as error:
        scope.run.spoil(target, error.unknown)
    return None
