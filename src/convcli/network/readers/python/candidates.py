"""The classes and functions of a file that may be models, or make them."""

import ast
import re
from collections.abc import Iterable, Iterator
from types import MethodType
from typing import Any

from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import Unknown, words
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.script import Script
from convcli.network.readers.python.standard.builtins import invoke

_SIGNS_OF_BUILDING = words("Sequential Model models applications create_model hub DataParallel")
_SAME_MODEL = words("to cuda cpu eval train float double half apply")
_MAKERS = {"Sequential", "Model", "Module", "models", "create_model"}
_USES = {"fit", "fit_generator", "predict", "evaluate", "backward"}
_BLOCK = r"(?i).*(block|layer|conv\w{0,2}|norm|attention|unit|bottleneck|embedding|encoding)"


def find_definitions(script: Script) -> dict[str, Any]:
    """The file's own classes of layers, and the functions that may return a model."""
    found: dict[int, tuple[str, Any]] = {}
    for name, value in list(script.scope.names.items()):
        if source_of(value) is script.scope.source and _may_build(value, set()):
            found.setdefault(id(value), (name, value))
    return dict(found.values())


def find_builders(script: Script) -> dict[str, Any]:
    """The file's functions, and its classes that do not run, that make or may make a model."""
    return {
        name: value
        for name, value in list(script.scope.names.items())
        if mentions_model(value, script) and (not _is_layer(value) or has_builder(value, script))
    }


def _is_layer(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, ModelPart)


def has_builder(kind: type, script: Script) -> bool:
    """Whether a model's class has a method that makes a model, and none that runs one."""
    methods = {name: one for name, one in vars(kind).items() if name not in ("__init__", "build")}
    runs = methods.keys() & {"call", "forward"}
    return not runs and any(mentions_model(one, script) for one in methods.values())


def mentions_model(value: Any, script: Script) -> bool:
    return source_of(value) is script.scope.source and any(
        name in _MAKERS or _may_build(script.scope.names.get(name), set())
        for name in _mentions(value)
    )


def builds_on(builder: Any, names: Iterable[str], script: Script) -> bool:
    """Whether it names one of these variables, and something to put it in."""
    mentions = _mentions(builder).keys() - builder.parameters
    holders = {"Sequential", "Model", *find_definitions(script)}
    return not mentions.isdisjoint(names) and not mentions.isdisjoint(holders)


def uses_model(builder: Any) -> bool:
    """Whether it trains or runs one, so that what it returns is likelier a result than a model."""
    return not _USES.isdisjoint(_mentions(builder))


def find_wrapped(roots: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """What these functions hand on as it is, if that is all that they return."""
    if not all(isinstance(value, Function) for value in roots.values()):
        return {}
    calls = [call for value in roots.values() for call in _returned_calls(value.node)]
    names = {getattr(call.func, "id", "") for call in calls}
    return {name: definitions[name] for name in names} if names <= definitions.keys() else {}


def find_roots(definitions: dict[str, Any]) -> dict[str, Any]:
    """The definitions that no other uses."""
    used = {
        name for user, value in definitions.items() for name in _mentions(value) if name != user
    }
    roots = {name: value for name, value in definitions.items() if name not in used}
    return roots or definitions


def keep_models(roots: dict[str, Any]) -> dict[str, Any]:
    """Without helpers, losses and whatever else turns out to hold no parameters."""
    if len(roots) <= 1:
        return roots
    ranks: dict[str, int] = {}
    for name, value in roots.items():
        ranks[name] = _rank(value, is_tried=sum(rank == 3 for rank in ranks.values()) < 2)
    best = max(ranks.values())
    return {name: value for name, value in roots.items() if ranks[name] == best > 0}


def _rank(value: Any, is_tried: bool) -> int:
    """3 for a model, 2 for what may be one, 1 for a mere layer, and 0 for none of these."""
    if isinstance(value, type) and not is_substantial(value):
        return 1
    if required_arguments(value):
        return 3 if isinstance(value, type) and not re.fullmatch(_BLOCK, value.__name__) else 2
    if not is_tried:
        return 3
    try:
        made = invoke(value)
    except Exception as error:
        made = current().failure(error)
    if isinstance(made, Unknown):
        return 3 if made.kind == "layer" else 2
    return 0 if not isinstance(made, ModelPart) else 3 if made.__signature__() else 1


def is_substantial(kind: type) -> bool:
    """Whether a class may be a whole model, to judge by its text."""
    if getattr(kind, "__is_single__", False) or kind.__name__.lower().endswith("loss"):
        return False
    own = [parent for parent in kind.__mro__ if source_of(parent)]
    return any("__init__" in vars(parent) for parent in own)


def required_arguments(value: Any) -> list[str]:
    if isinstance(value, type | MethodType):
        start = getattr(value, "__init__" if isinstance(value, type) else "__func__", None)
        return start.required[1:] if isinstance(start, Function) else []
    return value.required if isinstance(value, Function) else []


def is_users_own(model: ModelPart) -> bool:
    sources = (source_of(type(part)) for part in model.__parts__())
    return any(source and not source.is_installed for source in sources)


def source_of(value: Any) -> Any:
    if isinstance(value, Function):
        return value.scope.source
    return (vars(value).get("__source__") or [None])[0] if isinstance(value, type) else None


def _mentions(value: Any) -> dict[str, None]:
    value = value.__func__ if isinstance(value, MethodType) else value
    node = value.node if isinstance(value, Function) else vars(value)["__source__"][1]
    if "mentions" not in vars(node):
        names = (getattr(one, "id", getattr(one, "attr", "")) for one in ast.walk(node))
        vars(node)["mentions"] = dict.fromkeys(filter(None, names))
    mentions: dict[str, None] = vars(node)["mentions"]
    return mentions


def _may_build(value: Any, seen: set[int]) -> bool:
    if isinstance(value, type):
        return issubclass(value, ModelPart)
    if not isinstance(value, Function) or id(value) in seen:
        return False
    seen.add(id(value))
    return any(_may_call_builder(call, value, seen) for call in _returned_calls(value.node))


def _returned_calls(function: ast.FunctionDef | ast.Lambda) -> Iterator[ast.Call]:
    """The calls whose result a function may return, directly or through its variables."""
    nodes = list(_own_nodes(function))
    waiting: list[Any] = [one.value for one in nodes if isinstance(one, ast.Return)]
    waiting += [function.body] if isinstance(function, ast.Lambda) else []
    assigned: dict[str, list[ast.expr]] = {}
    for node in nodes:
        for target in node.targets if isinstance(node, ast.Assign) else ():
            assigned.setdefault(getattr(target, "id", ""), []).append(node.value)  # type: ignore[attr-defined]
    while waiting:
        match waiting.pop():
            case ast.Name(name):
                waiting += assigned.pop(name, [])
            case ast.Tuple(items):
                waiting += items
            case ast.IfExp(_, first, second):
                waiting += first, second
            case ast.Call(ast.Attribute(owner, method)) if method in _SAME_MODEL:
                waiting.append(owner)
            case ast.Call() as call:
                yield call


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Its statements, but not those of the functions and classes within it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr | ast.FunctionDef | ast.ClassDef):
            yield child
            yield from _own_nodes(child)


def _may_call_builder(call: ast.Call, function: Function, seen: set[int]) -> bool:
    if isinstance(call.func, ast.Call):  # a layer that is applied
        return False
    names = [getattr(one, "id", getattr(one, "attr", "")) for one in ast.walk(call.func)]
    if any(name in _SIGNS_OF_BUILDING for name in names):
        return True
    given = [function.scope.find(one.id) for one in call.args if isinstance(one, ast.Name)]
    callees = [function.scope.find(name) for name in names[:1]]
    return any(
        _may_build(one, seen) for one in (*callees, *(x for x in given if isinstance(x, type)))
    )
