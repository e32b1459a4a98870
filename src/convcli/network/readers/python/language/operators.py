"""Arithmetic, comparison and formatting, with bounds on what they may build or walk."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.run import ITEMS, Object, Run, check_length, current
from convcli.network.readers.python.language.values import Unknown, UnknownError, known

_BITS = 256  # of a whole number
_SEQUENCES = (str, bytes, list, tuple)
_NAMES: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitOr: "or",
    ast.BitAnd: "and",
    ast.BitXor: "xor",
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_WIDE_FIELD = r"\d{4}|\*"


def operate(
    operation: ast.operator, left: Any, right: Any, run: Run, in_place: bool = False
) -> Any:
    return apply(_NAMES[type(operation)], left, right, run, in_place)


def apply(name: str, left: Any, right: Any, run: Run, in_place: bool = False) -> Any:
    is_change = in_place and isinstance(left, list | dict | set)
    try:
        if is_change:
            run.changing(left)
            right = list(run.iterate(right)) if name == "add" else right
        if isinstance(left, Unknown) and isinstance(right, Object):
            name, left, right = (name, right, left) if name != "matmul" else (name, left, right)
        check_growth(name, left, right)
        return bounded(getattr(operator, f"__{'i' * in_place}{name}__")(left, right), run)
    except UnknownError as error:
        if is_change:
            run.spoil(left, error.unknown)
        return _computed_from(error.unknown, left, right)


def _computed_from(unknown: Unknown, *operands: Any) -> Unknown:
    kinds = {
        one.kind if isinstance(one, Unknown) else "number" if isinstance(one, int | float) else ""
        for one in operands
    }
    is_list = any(isinstance(one, list) for one in operands)
    computed = unknown.derive(
        "number" if kinds == {"number"} else "anything" if is_list else "data"
    )
    computed.term = unknown.term
    return computed


def check_growth(name: str, left: Any, right: Any) -> None:
    if name == "mul":
        for items, times in ((left, right), (right, left)):
            if isinstance(items, _SEQUENCES) and isinstance(times, int):
                check_length(len(items) * times)
    elif name in ("pow", "lshift") and isinstance(left, int) and isinstance(right, int):
        if right > _BITS and (abs(left) > 1 or name == "lshift"):
            raise ConvError("A number is too large.")
    elif name == "mod" and isinstance(left, str | bytes):
        known(right)
        _check_fields(re.findall(r"%[^a-zA-Z%]*", str(left)), right)


def bounded(value: Any, run: Run) -> Any:
    if type(value) is int:
        if value.bit_length() > _BITS:
            raise ConvError("A number is too large.")
    elif isinstance(value, _SEQUENCES):
        check_length(len(value))
        run.spend(len(value) // 50)
        run.made(value)
    elif type(value) is dict:
        run.made(value)
    return value


def compare(operation: ast.cmpop, left: Any, right: Any, run: Run) -> Any:
    if isinstance(operation, ast.Is | ast.IsNot):
        for one, other in ((left, right), (right, left)):
            if isinstance(one, Unknown) and not (other is None and one.kind in ("number", "layer")):
                return one.derive("number")
        return (left is right) == isinstance(operation, ast.Is)
    try:
        if not isinstance(left, int | float | Object) or not isinstance(
            right, int | float | Object
        ):
            is_lookup = isinstance(operation, ast.In | ast.NotIn) and isinstance(right, dict | set)
            weigh([left] if is_lookup else [left, right], run)
        if isinstance(right, str | range) and isinstance(left, Unknown):
            known(left)
        return _COMPARISONS[type(operation)](left, right)
    except UnknownError as error:
        return _computed_from(error.unknown, left, right)


def weigh(values: Any, run: Run) -> None:
    """Pay for hashing, comparing or printing nested containers, which may repeat their parts."""
    waiting, weight = list(values), 0
    while waiting:
        value = waiting.pop()
        if isinstance(value, list | tuple | set | frozenset | dict | range):
            weight += len(value)
            if weight > ITEMS // 10:
                raise ConvError("A nested list is too large.")
            waiting += dict.items(value) if isinstance(value, dict) else value
        elif isinstance(value, str):
            weight += len(value) // 100
    run.spend(weight // 4)


def format_value(value: Any, spec: str = "") -> str:
    known(value)
    _check_fields([spec], value)
    return format(value, spec)


def format_text(template: str, /, *args: Any, **keywords: Any) -> str:
    """str.format, but a field may not look up attributes."""
    fields = re.findall(r"\{([^{}]*)", template)
    if any(re.search(r"[.\[]", field.partition(":")[0]) or field.endswith(":") for field in fields):
        raise UnknownError(current().unknown("This format is not read", "data"))
    known(*args, *keywords.values())
    _check_fields(fields, [args, keywords])
    return str(bounded(template.format(*args, **keywords), current()))


def _check_fields(fields: list[str], values: Any) -> None:
    if len(fields) > 100 or any(re.search(_WIDE_FIELD, field) for field in fields):
        raise UnknownError(current().unknown("This format is not read", "data"))
    weigh([values], current())
