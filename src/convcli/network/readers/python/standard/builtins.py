"""The built-in names. Nothing here reads, writes or imports."""

import builtins
import re
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any

from convcli.network.readers.python.language import attributes, operators
from convcli.network.readers.python.language.calls import call, pick_from
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import ITEMS, Object, current
from convcli.network.readers.python.language.values import (
    MISSING,
    FatalError,
    Unknown,
    known,
    mark,
    words,
)

_OF_PLAIN_DATA = "abc|six|typ|number|collections"  # packages with classes that a list may be of


def invoke(callee: Any, /, *args: Any, **keywords: Any) -> Any:
    """Call a value that came from the text, under the same guards as the text's own calls."""
    return call(callee, list(args), keywords, current())


def paid(items: Iterable[Any]) -> Iterator[Any]:
    return current().iterate(iter(items) if isinstance(items, Unknown) else items)


def nothing(*args: Any, **keywords: Any) -> None:
    return None


def unread(*args: Any, **keywords: Any) -> Unknown:
    """For a function that changes no model, but returns something."""
    return current().unknown("What this call returns is not read", "data")


def is_instance_of(*kinds: Any) -> Callable[[Any], Any]:
    return lambda value: _is_instance(value, kinds)


def unchanged(value: Any = None, /, *args: Any, **keywords: Any) -> Any:
    return value


def decorator(*args: Any, **keywords: Any) -> Any:
    """One that changes nothing, with or without arguments of its own."""
    return args[0] if args and callable(args[0]) and not isinstance(args[0], Unknown) else unchanged


def leave(*args: Any) -> None:
    error = RuntimeError("the program exits")
    mark(error, raised=True)
    raise error


def _range(*args: Any) -> Any:
    numbers = range(*args)
    if numbers[ITEMS:]:
        return current().unknown(f"A range is too large: the limit is {ITEMS:,} items", "data")
    return numbers


def _type(value: Any) -> Any:
    return attributes.type_of(value)


class AnyFunction(Object):
    """Stands for the host's types of functions, with which the text could make one."""


def _kinds(kinds: Any) -> tuple[Any, ...]:
    operators.weigh([kinds], current())
    if isinstance(kinds, tuple):
        return tuple(kind for part in kinds for kind in _kinds(part))
    if kinds is AnyFunction:
        return Function, FunctionType
    return (type if kinds is _type else range if kinds is _range else kinds,)


def _is_instance(value: Any, kinds: Any) -> Any:
    if isinstance(value, Unknown):
        return value.derive("number")
    if isinstance(value, type) and hasattr(value, "__members__"):
        paths = (one.path for one in _kinds(kinds) if isinstance(one, Unknown))
        if any(path in ("enum.EnumMeta", "enum.EnumType") for path in paths):
            return True
    return _is_subclass(type(value), kinds) or any(
        isinstance(value, kind) for kind in _kinds(kinds) if isinstance(kind, type)
    )


def _is_subclass(kind: Any, kinds: Any) -> Any:
    known(kind)
    if any(issubclass(kind, one) for one in _kinds(kinds) if isinstance(one, type)):
        return True
    for one in _kinds(kinds):  # what is read here is of no class that is not, unless by descent
        is_open = not issubclass(kind, Object) and re.search(
            _OF_PLAIN_DATA, getattr(one, "path", "")
        )
        if isinstance(one, Unknown) and (one.error or is_open or hasattr(kind, "__unread_base__")):
            known(one)
    return False


def _get_attribute(value: Any, name: Any, default: Any = MISSING) -> Any:
    if isinstance(name, Unknown):
        return pick_from([[value]], name.derive("anything"))
    try:
        return attributes.get_attribute(value, name)
    except AttributeError:
        if default is MISSING:
            raise
        return default


def _has_attribute(value: Any, name: Any) -> Any:
    found = _get_attribute(value, name, absent := object())
    if isinstance(found, Unknown) and (
        isinstance(name, Unknown) or not (isinstance(value, Object) and name in vars(value))
    ):
        return found.derive("number")
    return found is not absent


def _set_attribute(target: Any, name: Any, value: Any) -> None:
    if isinstance(name, Unknown):
        current().spoil(target, name.derive("anything"))
    else:
        attributes.set_attribute(target, name, value)


class Names(Object):
    """What dir or a module's __dict__ gives. It can be asked for a name, but not listed."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __contains__(self, name: Any) -> bool:
        return bool(_has_attribute(self.value, name))

    def __getitem__(self, name: Any) -> Any:
        return _get_attribute(self.value, name)

    def __iter__(self) -> Iterator[Any]:
        return iter(current().unknown("dir is not read", "data"))


def _callable(value: Any) -> Any:
    return value.derive("number") if isinstance(value, Unknown) else callable(value)


def _comparing(function: Callable[..., Any]) -> Callable[..., Any]:
    def compare(*args: Any, key: Any = None, **keywords: Any) -> Any:
        items = list(paid(args[0] if len(args) == 1 else args))
        keys = items if key is None else [invoke(key, item) for item in items]
        operators.weigh(keys, current())
        if function is not sorted and not items:
            return function(items, **keywords)
        chosen = function(range(len(items)), key=keys.__getitem__, **keywords)
        return [items[index] for index in chosen] if function is sorted else items[chosen]

    compare.__name__ = function.__name__
    return compare


def _sum(items: Any, start: Any = 0) -> Any:
    for item in paid(items):
        start = operators.apply("add", start, item, current())
    return start


def _next(items: Any, *default: Any) -> Any:
    known(items)
    return next(items, *default)


def _round(value: Any, digits: Any = None) -> Any:
    return round(value, digits and max(-100, min(digits, 100)))


def _repr(value: Any) -> str:
    known(value)
    operators.weigh([value], current())
    return repr(value)


def _execute(*args: Any) -> None:
    raise FatalError.at(current().place, "exec is not read. Write its code out in the file.")


def _property(getter: Function) -> property:
    return property(getter)


_ERRORS = {
    name: kind
    for name, kind in vars(builtins).items()
    if isinstance(kind, type) and issubclass(kind, Exception)
}
_AS_THEY_ARE = words("""
    int float bool str bytes list tuple dict set frozenset slice object len abs divmod ord chr id
    staticmethod classmethod NotImplemented Ellipsis
""")
BUILT_INS: dict[str, Any] = {
    **_ERRORS,
    **{name: getattr(builtins, name) for name in _AS_THEY_ARE},
    **{function.__name__: _comparing(function) for function in (min, max, sorted)},
    "BaseException": Exception,
    "range": _range,
    "xrange": _range,
    "type": _type,
    "property": _property,
    "isinstance": _is_instance,
    "issubclass": _is_subclass,
    "getattr": _get_attribute,
    "hasattr": _has_attribute,
    "setattr": _set_attribute,
    "delattr": attributes.delete_attribute,
    "vars": lambda value: attributes.get_attribute(value, "__dict__"),
    "callable": _callable,
    "sum": _sum,
    "any": lambda items: any(paid(items)),
    "all": lambda items: all(paid(items)),
    "iter": paid,
    "next": _next,
    "reversed": lambda items: reversed(list(paid(items))),
    "enumerate": lambda items, start=0: enumerate(paid(items), start),
    "zip": lambda *items, strict=False: zip(*map(paid, items), strict=strict),
    "map": lambda f, *items: (invoke(f, *row) for row in zip(*map(paid, items), strict=False)),
    "filter": lambda f, items: (x for x in paid(items) if (x if f is None else invoke(f, x))),
    "pow": lambda base, power: operators.apply("pow", base, power, current()),
    "round": _round,
    "repr": _repr,
    "format": operators.format_value,
    "dir": Names,
    "complex": complex,
    "print": nothing,
    "display": nothing,
    "exit": leave,
    "quit": leave,
    "exec": _execute,
}
