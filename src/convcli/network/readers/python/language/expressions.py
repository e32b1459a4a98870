"""The value of an expression."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language import calls, given, operators
from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.doubt import follow_each, merge
from convcli.network.readers.python.language.functions import UNKNOWN_KEYWORDS, Function
from convcli.network.readers.python.language.names import Globals, list_names, look_up
from convcli.network.readers.python.language.parsing import excerpt
from convcli.network.readers.python.language.run import Scope, check_length
from convcli.network.readers.python.language.values import MISSING, Unknown, UnknownError


def evaluate(node: ast.expr, scope: Scope) -> Any:
    scope.run.work += 1
    try:
        value = _RULES.get(type(node), _unread)(node, scope)
    except Exception as error:
        value = scope.run.survive(error)
    return given.fill(value, node, scope) if type(value) is Unknown else value


def decide(node: ast.expr, scope: Scope) -> bool | Unknown:
    return truth(evaluate(node, scope), node, scope)


def truth(value: Any, node: ast.expr, scope: Scope) -> bool | Unknown:
    try:
        return bool(value)
    except UnknownError as error:
        if error.unknown.error is not None:
            return error.unknown.derive("number")
        if error.unknown.reason.endswith("either way"):
            return error.unknown.derive("number")
        why = error.unknown.reason
        why = why if error.unknown.place == scope.run.place else f"{why} ({error.unknown.place})"
        doubt = scope.run.unknown(f"{why[:200]}, so {excerpt(node)} may go either way", "number")
        doubt.wanted = error.unknown.wanted
        return doubt


def _items(nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items += scope.run.iterate(evaluate(node.value, scope))
        else:
            items.append(evaluate(node, scope))
    return items


def _display(node: ast.Tuple | ast.List | ast.Set, scope: Scope) -> Any:
    try:
        items = _items(node.elts, scope)
        if isinstance(node, ast.Set):
            operators.weigh(items, scope.run)
            return scope.run.made(set(items))
    except UnknownError as error:
        return error.unknown.derive()
    return tuple(items) if isinstance(node, ast.Tuple) else scope.run.made(items)


def _dict(node: ast.Dict, scope: Scope) -> Any:
    result: dict[Any, Any] = scope.run.made({})
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key, value = key_node and evaluate(key_node, scope), evaluate(value_node, scope)
        if isinstance(unknown := key if key_node else value, Unknown):
            return unknown.derive("anything")
        operators.weigh([key], scope.run)
        result.update({key: value} if key_node else value)
    return result


def _call(node: ast.Call, scope: Scope) -> Any:
    run = scope.run
    if isinstance(node.func, ast.Name) and node.func.id in _NEEDS_SCOPE:
        result = _NEEDS_SCOPE[node.func.id](node, scope)
        if result is not MISSING:
            return result
    callee = evaluate(node.func, scope)
    keywords = {}
    try:
        args = _items(node.args, scope)
    except UnknownError as error:  # *unknown
        args, keywords = [], {UNKNOWN_KEYWORDS: error.unknown}
    for word in node.keywords:
        value = evaluate(word.value, scope)
        if word.arg or isinstance(value, Unknown):
            keywords[word.arg or UNKNOWN_KEYWORDS] = value
        else:
            keywords.update(value)
    if not scope.source.is_installed:
        run.source, run.line = scope.source, node.lineno
    if not callable(callee):
        raise ConvError(f"Cannot call {excerpt(node.func)}: it is not a function or a layer.")
    result = calls.call(callee, args, keywords, run)
    if not run.is_strict and not scope.source.title:
        run.on_result(node, callee, result)
    return result


def _super(node: ast.Call, scope: Scope) -> Any:
    if node.args:
        kind, instance = _items(node.args, scope)
    elif scope.method_of is not None:
        kind, instance = scope.method_of.names["__class__"], scope.first_argument
    else:
        kind = instance = None
    if not isinstance(kind, type):  # in a method that was pasted without its class
        return scope.run.unknown("The class is not defined", "data")
    return super(kind, instance)


def _eval(node: ast.Call, scope: Scope) -> Any:
    text = evaluate(node.args[0], scope) if len(node.args) == 1 else None
    if isinstance(text, Unknown):
        return text.as_wanted().derive("anything")
    if not isinstance(text, str) or len(text) > 1000 or scope.find("eval") is not MISSING:
        return MISSING
    tree = ast.parse(text.strip(), mode="eval")
    return evaluate(ast.increment_lineno(tree, node.lineno - 1).body, scope)


_NEEDS_SCOPE: dict[str, Callable[[ast.Call, Scope], Any]] = {
    "super": _super,
    "eval": _eval,
    "locals": lambda node, scope: list_names(scope),
    "globals": lambda node, scope: Globals(scope.module),
}


def _subscript(node: ast.Subscript, scope: Scope) -> Any:
    value, key = evaluate(node.value, scope), evaluate(node.slice, scope)
    if isinstance(value, Unknown):
        return get_attribute(value, "[]")
    if isinstance(value, type) and not hasattr(value, "__members__"):
        return value  # list[int]
    try:
        if type(key) is tuple and isinstance(value, dict):
            operators.weigh(key, scope.run)
        found = value[key]
    except UnknownError as error:
        if isinstance(value, list | tuple | dict):
            picked = calls.pick_from([value], error.unknown)
            picked.term = error.unknown.term  # its key is the easier to give
            return picked
        is_layer = getattr(type(value), "__kind__", "") == "layer"
        is_data = isinstance(value, str | range) or (not is_layer and hasattr(value, "shape"))
        picked = error.unknown.derive("data" if is_data else "anything")
        picked.aliases = (value,) * is_layer
        return picked
    return operators.bounded(found, scope.run) if type(key) is slice else scope.run.trusted(found)


def _slice(node: ast.Slice, scope: Scope) -> slice:
    return slice(*(part and evaluate(part, scope) for part in (node.lower, node.upper, node.step)))


def _unary(node: ast.UnaryOp, scope: Scope) -> Any:
    if isinstance(node.op, ast.Not):
        verdict = decide(node.operand, scope)
        return verdict if isinstance(verdict, Unknown) else not verdict
    value = evaluate(node.operand, scope)
    action = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert}
    return value if isinstance(value, Unknown) else action[type(node.op)](value)  # type: ignore[operator]


def _boolean(node: ast.BoolOp, scope: Scope, start: int = 0) -> Any:
    stops_at = isinstance(node.op, ast.Or)
    for index, part in enumerate(node.values[start:-1], start + 1):
        value = evaluate(part, scope)
        verdict = truth(value, part, scope)
        if isinstance(verdict, Unknown):
            ways = [lambda: _boolean(node, scope, index), lambda: value]  # noqa: B023
            rest = follow_each(scope.run, verdict, ways)[0]
            return rest if rest is stops_at else merge([value, rest], verdict)
        if verdict is stops_at:
            return value
    return evaluate(node.values[-1], scope)


def _comparison(node: ast.Compare, scope: Scope) -> Any:
    left, doubt = evaluate(node.left, scope), None
    for operation, part in zip(node.ops, node.comparators, strict=True):
        right = evaluate(part, scope)
        result = operators.compare(operation, left, right, scope.run)
        if len(node.ops) > 1 and (verdict := truth(result, node, scope)) is not True:
            if verdict is False:
                return result
            doubt = verdict
        left = right
    return result if doubt is None else doubt


def _conditional(node: ast.IfExp, scope: Scope) -> Any:
    verdict = decide(node.test, scope)
    if not isinstance(verdict, Unknown):
        return evaluate(node.body if verdict else node.orelse, scope)
    ways = [lambda: evaluate(node.body, scope), lambda: evaluate(node.orelse, scope)]
    return merge(follow_each(scope.run, verdict, ways), verdict)


def _comprehension(node: Any, scope: Scope) -> Any:
    from convcli.network.readers.python.language.comprehensions import comprehend

    return comprehend(node, scope)


def _text(node: ast.JoinedStr, scope: Scope) -> Any:
    pieces = []
    for part in node.values:
        value = evaluate(part.value if isinstance(part, ast.FormattedValue) else part, scope)
        spec = getattr(part, "format_spec", None)
        try:
            text = operators.format_value(value, _text(spec, scope) if spec else "")
        except UnknownError as error:
            return error.unknown.derive("data")
        pieces.append(repr(value) if getattr(part, "conversion", 0) == ord("r") else text)
    check_length(sum(map(len, pieces)))
    return "".join(pieces)


def _walrus(node: ast.NamedExpr, scope: Scope) -> Any:
    value = evaluate(node.value, scope)
    scope.bind(node.target.id, value)
    return value


def _yield(node: ast.Yield | ast.YieldFrom, scope: Scope) -> None:
    """A generator runs to its end when it is called."""
    value: Any = node.value and evaluate(node.value, scope)
    if scope.yielded is not None:
        scope.run.changing(scope.yielded)
        scope.yielded += [value] if isinstance(node, ast.Yield) else scope.run.iterate(value)


def _unread(node: ast.expr, scope: Scope) -> Unknown:
    return scope.run.unknown(f"{excerpt(node)} is not read")


_RULES: dict[type, Callable[[Any, Scope], Any]] = {
    ast.Constant: lambda node, scope: node.value,
    ast.Name: look_up,
    ast.Attribute: lambda node, scope: get_attribute(evaluate(node.value, scope), node.attr),
    ast.Call: _call,
    ast.BinOp: lambda node, scope: operators.operate(
        node.op, evaluate(node.left, scope), evaluate(node.right, scope), scope.run
    ),
    ast.Lambda: lambda node, scope: Function(
        node, scope, evaluate, lambda inner: evaluate(node.body, inner)
    ),
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Dict: _dict,
    ast.JoinedStr: _text,
    ast.NamedExpr: _walrus,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _display),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
}
