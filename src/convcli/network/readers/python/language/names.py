"""What a name means where it is used."""

import ast
from copy import copy
from typing import Any

from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.given import fill_items
from convcli.network.readers.python.language.run import Object, Scope
from convcli.network.readers.python.language.values import MISSING, Unknown, known


def look_up(node: ast.Name, scope: Scope) -> Any:
    value = scope.find(node.id)
    if value is MISSING:
        return _undefined(node.id, scope)
    if type(value) is Unknown and value.path and "(" not in value.path:
        value = copy(value)  # a package that is not read is blamed where it is used
        value.place = scope.run.place
    elif type(value) in (list, tuple) and (scope.run.given or scope.run.has_varying):
        value = fill_items(value, node, scope.run)
    return scope.run.trusted(value)


def _undefined(name: str, scope: Scope) -> Any:
    for package in reversed(scope.module.star_imports):
        if not isinstance(value := get_attribute(package, name), Unknown):
            return value
    return scope.run.find_undefined(name)


def list_names(scope: Scope) -> dict[str, Any]:
    scope.run.spend(len(scope.names))
    return {name: scope.find(name) for name in list(scope.names)}


class Globals(Object):
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def __getitem__(self, name: str) -> Any:
        known(name)
        return look_up(ast.Name(name), self.scope)

    def __setitem__(self, name: str, value: Any) -> None:
        self.scope.bind(name, value)

    def __contains__(self, name: str) -> bool:
        return self.scope.find(name) is not MISSING or not isinstance(self[name], Unknown)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def update(self, values: dict[str, Any]) -> None:
        for name in self.scope.run.iterate(values):
            self[name] = values[name]
