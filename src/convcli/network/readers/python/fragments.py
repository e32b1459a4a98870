"""Lines copied out of a model: a row of layers, `self.conv = ...`, or steps applied to `x`."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.expressions import evaluate
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Object
from convcli.network.readers.python.language.statements import execute
from convcli.network.readers.python.language.values import MISSING, Unknown
from convcli.network.readers.python.parts import ModelPart, refusal
from convcli.network.readers.python.standard.builtins import invoke

if TYPE_CHECKING:
    from convcli.network.readers.python.script import Script

ASIDES = ("compile", "summary", "fit", "evaluate", "save")  # which come along with pasted Keras
_INPUT_NAMES = ("x", "inputs")
_STEPS = (ast.Expr, ast.Assign, ast.AugAssign, ast.Return)


def split_steps(statements: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The lines before the first use of an `x` that comes from nowhere, and those from there on."""
    statements = _drop_asides(statements)
    for index, node in enumerate(statements):
        if isinstance(node, ast.Import | ast.ImportFrom):
            continue
        if not isinstance(node, _STEPS):
            break
        if any(isinstance(one, ast.Lambda | ast.comprehension) for one in ast.walk(node)):
            continue
        uses = [one for one in ast.walk(node) if getattr(one, "id", "") in _INPUT_NAMES]
        if any(isinstance(getattr(one, "ctx", None), ast.Load) for one in uses):
            return statements[:index], statements[index:]
        rest = statements[index + 1 :]
        if (
            uses
            and all(isinstance(one, _STEPS) for one in rest)
            and any(map(_applies_new_layer, rest))
        ):
            return statements[: index + 1], rest  # x is an example input
        if uses:
            break
    return statements, []


def _drop_asides(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Without model.summary() and its like, if that model was left behind."""
    owners = {}
    for node in statements:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))) if method in ASIDES:
                owners[node] = owner
    if not owners or "*" in (bound := find_bound(statements)):
        return statements
    return [node for node in statements if node not in owners or owners[node] in bound]


def find_bound(statements: Sequence[ast.stmt]) -> set[str]:
    """The names that a text defines, with * if it imports all of a package that may hold any."""
    names = set()
    for node in (node for one in statements for node in ast.walk(one)):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                names.add(name)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                is_known = re.match(
                    r"(keras|tensorflow|torch)\b", getattr(node, "module", "") or ""
                )
                imported = {one.asname or one.name.partition(".")[0] for one in aliases}
                names |= imported - {"*"} if is_known else imported
    return names


def _applies_new_layer(node: ast.stmt) -> bool:
    """As in nn.Conv2d(3, 8, 3)(x)."""
    callees = (one.func for one in ast.walk(node) if isinstance(one, ast.Call))
    return any(ast.unparse(one.func)[:3] == "nn." for one in callees if isinstance(one, ast.Call))


def gather_steps(script: "Script", steps: Sequence[ast.stmt]) -> ModelPart:
    row = [value for value in script.expressions if isinstance(value, ModelPart)]

    def forward(tensor: Any) -> Any:
        scope, here = script.scope.child(), _apply_each(row, tensor)
        scope.names |= dict.fromkeys(_INPUT_NAMES, here)
        for node in steps:
            if isinstance(node, ast.Expr | ast.Return) and node.value:
                value = evaluate(node.value, scope)
                value = invoke(value, here) if isinstance(value, ModelPart) else value
            else:
                execute([node], scope)
                target = getattr(node, "targets", [getattr(node, "target", None)])[0]
                value = scope.find(getattr(target, "id", ""))
            if isinstance(value, Unknown) and value.kind in ("layer", "anything"):
                raise refusal(value)
            if isinstance(value, Object | Unknown | tuple) and not isinstance(value, ModelPart):
                here = value
        return here

    parts = {name: values[-1] for name, values in script.variables.items()}
    if isinstance(owner := script.scope.find("self"), ModelPart):
        parts["self"] = owner
    gathered = _gather(script, {**_numbered(row), **parts}, forward)
    if isinstance(example := script.scope.find("x"), Object):
        with suppress(ConvError):  # this tells it of its input; a trace will tell of any fault
            invoke(gathered, example)
    return gathered


def choose(script: "Script", built: dict[str, Any], has_definitions: bool) -> ModelPart | None:
    """The model that loose lines stand for, if that is what the text is."""
    methods = {name: script.scope.find(name) for name in ("__init__", "forward", "call")}
    methods = {name: value for name, value in methods.items() if _is_method(value)}
    if methods or isinstance(script.scope.find("self"), ModelPart):
        return _complete_self(script, methods)
    row: list[Any] = [value for value in script.expressions if isinstance(value, ModelPart)]
    named = [value for values in script.variables.values() for value in values]
    if not has_definitions:
        row += [
            one for one in script.expressions if isinstance(one, Unknown) and one.kind == "layer"
        ]
    if any(not any(value is other for other in named) for value in row) and (
        not has_definitions or not all(value.__is_single__ for value in row)
    ):
        return _gather_row(script, row, built)
    leftover = getattr(script.libraries[0], "leftover", lambda run: None)(script.run)
    if isinstance(leftover, ModelPart):
        return leftover
    lists = [one for one in script.scope.names.values() if isinstance(one, list | tuple) and one]
    if len(lists) == 1 and not named and not has_definitions and isinstance(lists[0][0], ModelPart):
        script.expressions += lists[0]
        return _gather_row(script, list(lists[0]), built)
    if len(built) > 1 and not has_definitions:
        return _gather(
            script, {name: values[-1] for name, values in script.variables.items()}, None
        )
    return None


def _gather_row(script: "Script", row: list[Any], built: dict[str, Any]) -> ModelPart:
    for value in script.expressions:
        if isinstance(value, Unknown) and (value.kind in ("layer", "anything") or value.error):
            raise refusal(value)
    for name, value in built.items():
        if not any(value is one for part in row for one in part.__parts__()):
            raise ConvError(f"The layer {name} is made but never applied. Apply it, or delete it.")
    if len(row) == 1 and not row[0].__is_single__:
        whole: ModelPart = row[0]
        return whole
    return _gather(script, _numbered(row), partial(_apply_each, row))


def _is_method(value: Any) -> bool:
    return isinstance(value, Function) and value.positional[:1] == ["self"]


def _complete_self(script: "Script", methods: dict[str, Function]) -> ModelPart:
    model = script.scope.find("self")
    model = script.run.find_undefined("self") if model is MISSING else model
    for name, value in script.scope.names.items():
        if _is_method(value) and name != "__init__":
            setattr(model, name, value.__get__(model))
    if "__init__" in methods:
        with script.run.strictly():
            methods["__init__"](model)
    result: ModelPart = model
    return result


def _gather(script: "Script", parts: dict[str, Any], forward: Any) -> ModelPart:
    gathered: ModelPart = script.libraries[0].gather(parts, forward)
    return gathered


def _numbered(row: Sequence[ModelPart]) -> dict[str, ModelPart]:
    return {str(index): part for index, part in enumerate(row)}


def _apply_each(row: Sequence[Any], tensor: Any) -> Any:
    for part in row:
        tensor = part(tensor)
    return tensor
