"""The models that a file would build, if its functions were called."""

from collections.abc import Iterator
from typing import Any

from convcli.network.readers.python import arguments
from convcli.network.readers.python.built import find_built, is_single
from convcli.network.readers.python.candidates import find_builders, find_roots, mentions_model
from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.run import Object
from convcli.network.readers.python.language.values import Unknown
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.script import Script

_MOST_TRIED = 12


def explore(script: Script) -> dict[str, Any]:
    """Call each function or class that makes models and that no other calls."""
    with script.variables_apart():
        for name, builder in list(find_roots(find_builders(script)).items())[-_MOST_TRIED:]:
            follow(name, builder, script)
        return find_whole(script)


def find_whole(script: Script) -> dict[str, Any]:
    return {name: one for name, one in find_built(script).items() if not is_single(one)}


def follow(name: str, builder: Any, script: Script) -> None:
    """Call it with unknown arguments, and note the models that come of that."""
    before = list(script.variables.values())
    made = arguments.call_open(name, builder, script)
    if isinstance(made, ModelPart) or (isinstance(made, Unknown) and made.kind == "layer"):
        script.run.on_assign(name, made)
    elif isinstance(builder, type) and before == list(script.variables.values()):
        follow_methods(arguments.usage(name, builder, is_call=True), made, script)


def follow_methods(name: str, owner: Any, script: Script) -> None:
    """An agent or a trainer may build its model only when it is asked to."""
    methods = dict(_building_methods(owner, script)) if isinstance(owner, Object) else {}
    for method, value in list(find_roots(methods).items())[-_MOST_TRIED:]:
        follow(f"{name}.{method}", value, script)


def _building_methods(owner: Object, script: Script) -> Iterator[tuple[str, Any]]:
    for name, member in vars(type(owner)).items():
        if name != "__init__" and mentions_model(getattr(member, "__func__", member), script):
            yield name, get_attribute(owner, name)
