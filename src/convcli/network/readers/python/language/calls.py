"""Calls of what the text did not define: the host's data types, libraries, and unread packages."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from types import (
    BuiltinFunctionType,
    GeneratorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any, TypeVar

from convcli.errors import ConvError
from convcli.network.readers.python.language import operators
from convcli.network.readers.python.language.functions import UNKNOWN_KEYWORDS, Function
from convcli.network.readers.python.language.run import Object, Run, check_length, current
from convcli.network.readers.python.language.values import (
    Kind,
    Unknown,
    UnknownError,
    known,
    mark,
    marked,
    words,
)

T = TypeVar("T")

_CONTAINERS = (list, dict, set, deque)
_CHANGING = frozenset(
    words("""
    append appendleft extend extendleft insert pop popleft popitem remove discard clear sort
    reverse update setdefault add move_to_end rotate __setitem__ __delitem__ __init__
""")
)
_HOLDERS: tuple[type, ...] = (list, tuple, dict, GeneratorType, type(iter([])))
_REBUILDING = frozenset(
    words("""
    add add_module append extend insert pop update __setitem__ __delitem__ __setattr__ __delattr__
    register_parameter register_buffer requires_grad_ add_weight
""")
)
_STORING = frozenset(("append", "appendleft", "insert", "__setitem__", "get", "pop", "setdefault"))
_UNBOUND_ARGUMENTS = r"(?<=\(\) )(got (an unexpected|multiple)|takes .*positional|missing \d).*"
_NATIVE = (BuiltinFunctionType, MethodWrapperType)
_UNBOUND = (MethodDescriptorType, WrapperDescriptorType)


def call(callee: Any, args: list[Any], keywords: dict[str, Any], run: Run) -> Any:
    if type(callee) is Function:
        return callee(*args, **keywords)
    if isinstance(callee, _UNBOUND) and args and isinstance(args[0], callee.__objclass__):
        callee = callee.__get__(args.pop(0))
    try:
        if isinstance(callee, type):
            return _instantiate(callee, args, keywords, run)
        if isinstance(callee, _NATIVE):
            return _call_native(callee, args, keywords, run)
        if isinstance(callee, MethodType) and getattr(callee, "__name__", "") in _REBUILDING:
            return _change(callee, args, keywords, run)
        if UNKNOWN_KEYWORDS in keywords and not _takes_unknown_keywords(callee):
            known(keywords[UNKNOWN_KEYWORDS])
        return callee(*args, **keywords)
    except TypeError as error:
        raise _unless_ours(error) from None
    except UnknownError as error:
        if marked(error, "place") or getattr(callee, "__name__", "") == "__init__":
            raise  # something was left half done
        holders = [x for x in (getattr(callee, "__self__", None), *args) if isinstance(x, _HOLDERS)]
        if holders and _is_generic(callee):
            return pick_from(holders, error.unknown)
        if isinstance(callee, Object) or getattr(callee, "__kind__", "") != "layer":
            return error.unknown.derive(_kind_of_result(callee, error.unknown))
        layer = error.unknown.as_argument().derive("layer")
        layer.is_single = getattr(callee, "__is_single__", False)
        return layer


def _unless_ours(error: TypeError) -> Exception:
    """A stand-in may lack an argument that the real one has, which the text must not catch."""
    found = None if marked(error, "place") else re.search(_UNBOUND_ARGUMENTS, str(error))
    return ConvError(f"This call is not read: it {found[0][:100]}.") if found else error


def _is_generic(callee: Any) -> bool:
    """Whether it may hand back what it is given, as Python's own functions do."""
    home = getattr(callee, "__module__", None) or "builtins"
    return (
        home.endswith(("builtins", "tools", "collections"))
        and getattr(callee, "__name__", "") != "len"
    )


def pick_from(holders: list[Any], cause: Unknown) -> Unknown:
    """An unknown choice among the items of some containers."""
    groups = (
        x.values() if isinstance(x, dict) else x
        for x in holders
        if not isinstance(x, GeneratorType)
    )
    items = [item for group in groups for item in islice(group, 10_000)]
    current().spend(len(items) // 20)
    is_data = not any(isinstance(x, GeneratorType) for x in holders) and all(
        item.kind in ("number", "data")
        if isinstance(item, Unknown)
        else isinstance(item, int | float | str)
        for item in items
    )
    picked = cause.derive("anything" if cause.kind == "anything" or not is_data else "data")
    picked.aliases = tuple(item for item in items if isinstance(item, Object))
    return picked


def _change(method: MethodType, args: list[Any], keywords: dict[str, Any], run: Run) -> Any:
    """A change that fails leaves nothing known of its object."""
    try:
        known(keywords.get(UNKNOWN_KEYWORDS))
        return method(*args, **keywords)
    except Exception as error:
        if isinstance(error, ConvError) or not run.catching:
            run.spoil(method.__self__, run.failure(error))
        raise


def makes_layers(function: T) -> T:
    """Mark a library's function, so that what it fails to make is not taken for mere data."""
    vars(function)["__kind__"] = "layer"
    return function


def _takes_unknown_keywords(callee: Any) -> bool:
    if isinstance(callee, Object):  # a layer, unless it is a library's own
        return not getattr(callee, "__is_single__", False)
    return isinstance(getattr(callee, "__func__", callee), Function | Unknown)


def _kind_of_result(callee: Any, argument: Unknown) -> Kind:
    name = getattr(callee, "__name__", "")
    if name in ("int", "float", "len") or getattr(callee, "__module__", "") == "math":
        return "number"
    if name in ("round", "abs", "min", "max", "pow") and argument.kind == "number":
        return "number"
    return "data" if argument.kind in ("number", "data") or name == "str" else "anything"


def _instantiate(kind: type, args: list[Any], keywords: dict[str, Any], run: Run) -> Any:
    if not isinstance(getattr(kind, "__init__", None), Function):
        known(keywords.get(UNKNOWN_KEYWORDS))
    if getattr(kind, "__kind__", "") == "layer":
        try:
            with run.strictly():
                return kind(*args, **keywords)
        except Exception as error:
            mark(error, in_model=True)
            raise
    if issubclass(kind, (*_CONTAINERS, tuple, frozenset)) and not hasattr(kind, "_fields"):
        args = [_paid(value, run) for value in args]
        if issubclass(kind, set | frozenset | dict):
            operators.weigh(args, run)
    elif kind in (str, bytes):
        known(*args)
        operators.weigh(args, run)
        if kind is bytes or len(args) + len(keywords) > 1:
            return run.unknown("Bytes are not read", "data")
    return run.made(kind(*args, **keywords))


def _paid(value: Any, run: Run) -> Any:
    """An argument that host code may walk to its end."""
    is_enum = isinstance(value, type) and hasattr(value, "__members__")
    if is_enum or isinstance(value, range | Iterator):
        return list(run.iterate(value))
    if isinstance(value, (*_CONTAINERS, tuple, str)):
        run.spend(len(value) // 20)
    return value


def _call_native(callee: Any, args: list[Any], keywords: dict[str, Any], run: Run) -> Any:
    receiver, name = callee.__self__, callee.__name__
    is_change = isinstance(receiver, _CONTAINERS) and name in _CHANGING
    if not _is_open(receiver, name):
        return run.unknown("This built-in is not read")
    if name in ("__setattr__", "__delattr__") and (
        not isinstance(receiver, Object) or not args or str(args[0]).startswith("__")
    ):
        return run.unknown("It sets a special attribute")
    if is_change:
        run.changing(receiver)
    try:
        known(keywords.get(UNKNOWN_KEYWORDS))
        if name in _STORING or name == "__setattr__":
            operators.weigh(args[:1] if isinstance(receiver, dict) else (), run)
        else:
            args = [_paid(value, run) for value in args]
            _check_native(receiver, name, args, run)
        return operators.bounded(callee(*args, **keywords), run)
    except UnknownError as error:
        if is_change:
            run.spoil(receiver, error.unknown)
        raise


def _is_open(receiver: Any, name: str) -> bool:
    """A second lock: `attributes` never hands out what this refuses."""
    if isinstance(receiver, ModuleType):
        return receiver.__name__ == "math" or name in ("len", "abs", "divmod", "ord", "chr", "id")
    return name not in ("__getattribute__", "__subclasses__", "__reduce__", "__reduce_ex__")


def _check_native(receiver: Any, name: str, args: list[Any], run: Run) -> None:
    if isinstance(receiver, str | bytes):
        known(*args)
        if name in ("join", "replace") and args:
            check_length(len(receiver) * len(args[-1 if name == "join" else 1]) // 10)
        run.spend(len(receiver) // 200)
    if name in ("__mul__", "__add__") and args:
        operators.check_growth(name.strip("_"), receiver, args[0])
    if name in ("index", "count", "remove", "sort", "add", "discard", "__contains__", "fromkeys"):
        operators.weigh([receiver, args], run)
    elif isinstance(receiver, _CONTAINERS):
        check_length(len(receiver))
        run.spend(len(receiver) // 50)
