"""The models that a file would build, if its functions were called."""

import ast
from collections.abc import Iterator
from typing import Any

from convcli.network.readers.python import arguments
from convcli.network.readers.python.built import find_built, keep_whole
from convcli.network.readers.python.candidates import (
    builds_on,
    find_builders,
    find_definitions,
    find_roots,
    has_builder,
    mentions_model,
    uses_model,
)
from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.run import Object, Scope
from convcli.network.readers.python.language.statements import execute
from convcli.network.readers.python.language.values import MISSING, FatalError, Unknown
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.script import Script

_MOST_TRIED = 12


def extend_stock(built: dict[str, Any], script: Script) -> dict[str, Any]:
    """A pretrained base is not the model, if a function is there to put a head on it."""
    if not all(any(model is one for one in script.stock) for model in built.values()):
        return built
    extenders = {
        name: builder
        for name, builder in find_builders(script).items()
        if not getattr(builder, "was_called", True) and builds_on(builder, built, script)
    }
    return (extenders and explore(script, extenders)) or built


def explore(script: Script, builders: dict[str, Any] | None = None) -> dict[str, Any]:
    """Call each function or class that makes models and that no other calls."""
    roots = find_roots(builders or find_builders(script))
    with script.variables_apart():
        try:
            for name, builder in list(roots.items())[-_MOST_TRIED:]:
                follow(name, builder, script)
        except FatalError:  # in code that nobody asked about
            script.variables.clear()
        script.run.work = 0
        name_unnamed(script)
        return keep_whole(find_built(script))


def name_unnamed(script: Script) -> None:
    script.name_unnamed(lambda name: name in find_roots(find_definitions(script)))


def define_inner(expression: ast.expr, scope: Scope, script: Script) -> None:
    """Bring out the classes that it names, if the file defines them within a function."""
    names = {one.id for one in ast.walk(expression) if isinstance(one, ast.Name)}
    if absent := {name for name in names if scope.find(name) is MISSING}:
        nodes = (node for statement in script.statements for node in ast.walk(statement))
        inner = Scope(script.run, script.scope.source, script.scope)
        classes = [one for one in nodes if isinstance(one, ast.ClassDef)]
        execute([one for one in classes if inner.find(one.name) is MISSING], inner)
        scope.names |= {name: inner.names[name] for name in absent & inner.names.keys()}


def follow(name: str, builder: Any, script: Script) -> None:
    """Call it with unknown arguments, and note the models that come of that."""
    before = list(script.variables.values())
    made = arguments.call_open(name, builder, script)
    is_report = isinstance(made, Unknown) and made.kind == "anything" and uses_model(builder)
    if may_be_model(made) and not (is_report or is_shell(made, script)):
        script.run.on_assign(name, made.derive("layer") if isinstance(made, Unknown) else made)
    elif isinstance(builder, type) and before == list(script.variables.values()):
        follow_methods(arguments.usage(name, builder, is_call=True), made, script)


def may_be_model(value: Any) -> bool:
    is_open = isinstance(value, Unknown) and value.kind in ("layer", "anything")
    return is_open or isinstance(value, ModelPart)


def is_shell(value: Any, script: Script) -> bool:
    """A model that holds nothing, and has a method to build the real one."""
    is_model = isinstance(value, ModelPart)
    return is_model and has_builder(type(value), script) and not value.__signature__()


def follow_methods(name: str, owner: Any, script: Script) -> None:
    """An agent or a trainer may build its model only when it is asked to."""
    methods = dict(_building_methods(owner, script)) if isinstance(owner, Object) else {}
    for method, value in list(find_roots(methods).items())[-_MOST_TRIED:]:
        follow(f"{name}.{method}", value, script)


def _building_methods(owner: Object, script: Script) -> Iterator[tuple[str, Any]]:
    for name, member in vars(type(owner)).items():
        if name != "__init__" and mentions_model(getattr(member, "__func__", member), script):
            yield name, get_attribute(owner, name)
