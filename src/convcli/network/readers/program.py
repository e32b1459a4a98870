"""Following a text of layer calls statement by statement, without running any of it."""

import ast
from collections import ChainMap
from collections.abc import Sequence
from functools import partial
from typing import Any

from convcli.errors import ConvError, counted, quoted
from convcli.network.graph import Network
from convcli.network.readers import lookup, syntax
from convcli.network.readers.expressions import Definition, Evaluator, Scope
from convcli.network.readers.modules import ASSUMED, Instance, Leaf, Module, Run
from convcli.network.rules import pointwise


def read(text: str) -> Network:
    run = Run()
    top = Evaluator(run, lookup.framework_of(text), Scope(ChainMap(), {}))
    statements = syntax.parse(text)
    _execute(statements, top)
    _start_definitions(statements, top)
    if not run.builder.layers:
        _apply_models(run)
    for module in run.modules:
        _refuse_if_unused(module)
    network = run.builder.network()
    if run.guessing:
        return network._replace(order="assumed", notes=(ASSUMED, *network.notes))
    return network


def _start_definitions(statements: Sequence[ast.stmt], top: Evaluator) -> None:
    """Call what the text defines, if it never does so itself."""
    defined = [one for one in statements if isinstance(one, ast.FunctionDef | ast.ClassDef)]
    starts = [one for one in defined if one.name in ("__init__", "forward", "call")]
    if top.builder.layers or (top.run.modules and not starts):
        return
    for node in starts or defined[-1:]:
        inputs = [top.builder.here] if node.name in ("forward", "call") else []
        with syntax.at_line(node.lineno):
            top.follow(_definition(node, top).call(inputs, {}))


def _apply_models(run: Run) -> None:
    models = [module for module in run.modules if not module.adopted and not module.uses]
    if len(models) == 1:
        run.apply(models[0], [])
    elif models:
        run.in_listed_order(models)


def _refuse_if_unused(module: Module) -> None:
    is_layer = isinstance(module, Leaf) and module.call.signature.rule is not pointwise.unchanged
    if is_layer and not module.uses:
        raise syntax.LineError(
            module.line, "This layer is made but never applied. Apply it, or delete it."
        )


def _execute(statements: Sequence[ast.stmt], evaluate: Evaluator) -> Any:
    """Returns the value of a `return`, or else the current output."""
    for statement in statements:
        with syntax.at_line(statement.lineno):
            evaluate.run.spend()
            if isinstance(statement, ast.Return):
                return statement.value and evaluate(statement.value)
            _execute_one(statement, evaluate)
    return evaluate.builder.here


def _execute_one(statement: ast.stmt, evaluate: Evaluator) -> None:
    match statement:
        case ast.Expr(ast.Constant(str())) | ast.Import() | ast.ImportFrom() | ast.Pass():
            pass
        case ast.Expr(value):
            result = evaluate(value)
            if isinstance(result, Definition):  # a block's name, with no brackets
                result = result.call([], {})
            if isinstance(result, int | float | str):
                raise ConvError(f"{quoted(result)} is not a layer.")
            evaluate.follow(result)
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            _assign(target, evaluate(value), evaluate.scope)
        case ast.AugAssign(target, operation, value):
            result = evaluate(ast.BinOp(target, operation, value, lineno=statement.lineno))
            _assign(target, result, evaluate.scope)
        case ast.FunctionDef(name) | ast.ClassDef(name):
            evaluate.scope.names[name] = _definition(statement, evaluate)
        case _:
            raise ConvError(
                f"{quoted(ast.unparse(statement).splitlines()[0])} is not read, since nothing is "
                "run. Write the layers out, use repeat(3, ...), or export the model to ONNX."
            )


def _assign(target: ast.expr, value: Any, scope: Scope) -> None:
    if (
        isinstance(target, ast.Tuple)
        and isinstance(value, tuple)
        and len(value) == len(target.elts)
    ):
        for part, item in zip(target.elts, value, strict=True):
            _assign(part, item, scope)
        return
    name = syntax.dotted(target)
    short = name.removeprefix("self.")
    if not name or "." in short or name == "here":
        raise ConvError(f"Cannot assign to {quoted(ast.unparse(target))}. Use a plain name.")
    scope.holder(name)[name] = value
    if isinstance(value, Module) and short != name:
        value.name = short
        if scope.owner:
            scope.owner.adopt(value)


def _definition(node: ast.FunctionDef | ast.ClassDef, outer: Evaluator) -> Definition:
    if isinstance(node, ast.ClassDef):
        return Definition(partial(_instantiate, node, outer))
    return Definition(partial(_call_block, node, outer))


def _call_block(
    node: ast.FunctionDef, outer: Evaluator, values: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    is_method = node.name in ("__init__", "forward", "call")
    name = "" if is_method else outer.builder.numbered(node.name)
    scope = outer.scope._replace(
        names=outer.scope.names.new_child(_arguments(node, outer, values, keywords))
    )
    with outer.builder.inside(name, is_block=True):
        inner = Evaluator(outer.run, outer.framework, scope)
        return outer.run.nested(lambda: _execute(node.body, inner))


def _instantiate(
    node: ast.ClassDef, outer: Evaluator, values: Sequence[Any], keywords: dict[str, Any]
) -> Module:
    instance = Instance(node.lineno, node.name)
    scope = Scope(outer.scope.names.new_child(), {}, instance)
    inner = Evaluator(outer.run, outer.framework, scope)
    outer.run.nested(lambda: _execute(node.body, inner))
    members = scope.names.maps.pop(0)  # a class's names are reached only through self
    scope.attributes.update({f"self.{name}": member for name, member in members.items()})
    methods = {name: one.call for name, one in members.items() if isinstance(one, Definition)}
    if "__init__" in methods:
        methods["__init__"](values, keywords)
    if forward := methods.get("forward", methods.get("call")):
        instance.forward = lambda inputs: forward(inputs, {})
    return outer.run.made(instance)


def _arguments(
    node: ast.FunctionDef, evaluate: Evaluator, values: Sequence[Any], keywords: dict[str, Any]
) -> dict[str, Any]:
    spec = node.args
    order = [one.arg for one in (*spec.posonlyargs, *spec.args) if one.arg != "self"]
    defaults = dict(zip(order[::-1], spec.defaults[::-1], strict=False))
    defaults_by_name = zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
    sources = dict.fromkeys(order) | defaults | {one.arg: value for one, value in defaults_by_name}
    usage = f"{node.name}({', '.join(sources)})"
    if len(values) > len(order):
        raise ConvError(f"{usage} takes {counted(len(order), 'argument')}, not {len(values)}.")
    bound = dict(zip(order, values, strict=False))
    if stray := [name for name in keywords if name not in sources or name in bound]:
        raise ConvError(f"{usage} cannot take {quoted(stray[0])} here.")
    bound |= keywords
    for name, default in sources.items():
        if name not in bound:
            if default is None:
                raise ConvError(f"{usage} needs {name}. Add a line that calls it with a value.")
            bound[name] = evaluate(default)
    return bound
