"""Dataclasses, named tuples, enums, and copies of objects."""

import collections
import collections.abc
import numbers
from collections.abc import Iterator
from types import MethodType
from typing import Any

from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.functions import UNKNOWN_KEYWORDS
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import MISSING, Unknown, known, words
from convcli.network.readers.python.standard.builtins import (
    AnyFunction,
    decorator,
    invoke,
    paid,
    unchanged,
)


class SimpleNamespace(Object):
    def __init__(self, /, **values: Any) -> None:
        vars(self).update(values)

    def __contains__(self, name: str) -> bool:
        return name in vars(self)


class EasyDict(Object, dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        if type(self[name]) is dict:
            self[name] = EasyDict(self[name])
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        current().changing(self)
        self[name] = value


class Field:
    def __init__(
        self, default: Any = MISSING, factory: Any = None, is_argument: bool = True
    ) -> None:
        self.default, self.factory, self.is_argument = default, factory, is_argument


def _field(default: Any = MISSING, default_factory: Any = None, init: bool = True, **_: Any) -> Any:
    return Field(default, default_factory, init)


def _fields_of(kind: type) -> dict[str, Field]:
    fields = dict(getattr(kind, "__fields__", {}))
    for name in vars(kind).get("__annotations__", {}):
        default = get_attribute(kind, name) if hasattr(kind, name) else MISSING
        fields[name] = default if isinstance(default, Field) else Field(default)
    return fields


def _fill(kind: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Field] = kind.__fields__
    known(keywords.get(UNKNOWN_KEYWORDS))
    names = [name for name, field in fields.items() if field.is_argument]
    given = dict(zip(names, args, strict=False))
    if len(args) > len(names) or not keywords.keys() <= {*names} - given.keys():
        raise TypeError(f"{kind.__name__} cannot take these arguments")
    given |= keywords
    for name, field in fields.items():
        if name not in given:
            given[name] = invoke(field.factory) if field.factory else field.default
    if missing := [name for name in names if given[name] is MISSING]:
        raise TypeError(f"{kind.__name__} needs {missing[0]}")
    return {name: given[name] for name in fields if given[name] is not MISSING}


def _dataclass(kind: Any = None, **options: Any) -> Any:
    if kind is None:
        return _dataclass
    if not isinstance(kind, type) or "__source__" not in vars(kind):
        return kind

    def __init__(self: Any, /, *args: Any, **keywords: Any) -> None:  # noqa: N807
        vars(self).update(_fill(kind, args, keywords))
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    setattr(kind, "__fields__", _fields_of(kind))  # noqa: B010
    if "__init__" not in vars(kind):
        setattr(kind, "__init__", __init__)  # noqa: B010
    return kind


def _as_dict(value: Any) -> dict[str, Any]:
    return {name: get_attribute(value, name) for name in value.__fields__}


def _replace(value: Any, /, **changes: Any) -> Any:
    return invoke(type(value), **_as_dict(value) | changes)


class TypedDict(Object):
    def __new__(cls, /, *args: Any, **values: Any) -> Any:
        return invoke(dict, *args, **values)


class NamedTuple(Object, tuple[Any, ...]):
    _fields: tuple[str, ...] = ()

    def __new__(cls, /, *args: Any, **keywords: Any) -> Any:
        return tuple.__new__(cls, _fill(cls, args, keywords).values())

    @classmethod
    def __finish__(cls) -> type:
        setattr(cls, "__fields__", fields := _fields_of(cls))  # noqa: B010
        cls._fields = tuple(fields)
        for index, name in enumerate(fields):
            setattr(cls, name, property(lambda self, index=index: self[index]))  # type: ignore[misc]
        return cls

    _asdict = _as_dict
    _replace = _replace


def _named_tuple(name: str, fields: Any, defaults: Any = None) -> type:
    names = fields.replace(",", " ").split() if isinstance(fields, str) else list(paid(fields))
    if not all(one.isidentifier() and not one.startswith("_") for one in names):
        raise ValueError("the fields of a named tuple must be plain names")
    members = dict(zip(reversed(names), reversed(list(paid(defaults or ()))), strict=False))
    members |= {"__annotations__": dict.fromkeys(names), "__source__": None}
    kind: Any = type(name, (NamedTuple,), members)
    finished: type = kind.__finish__()
    return finished


class Enum(Object):
    __members__: dict[str, "Enum"]
    name: str
    value: Any

    def __new__(cls, value: Any) -> Any:
        known(value)
        for member in cls.__members__.values():
            if member is value or member.value == value:
                return member
        raise ValueError(f"that is not a value of {cls.__name__}")

    def __init__(self, value: Any) -> None:
        pass

    def __class_getitem__(cls, name: str) -> "Enum":
        return cls.__members__[name]

    @classmethod
    def __finish__(cls) -> type:
        cls.__members__ = {}
        setattr(cls, "__new__", staticmethod(Enum.__new__))  # noqa: B010 (ahead of str's)
        for name, value in list(vars(cls).items()):
            if not name.startswith("_") and not hasattr(type(value), "__get__"):
                if not isinstance(member := value, cls):
                    member = (
                        str.__new__(cls, value) if issubclass(cls, str) else object.__new__(cls)
                    )
                    member.name = name
                    member.value = len(cls.__members__) + 1 if value is _AUTO else value
                cls.__members__[name] = member
                setattr(cls, name, member)
        return cls


_AUTO = object()


def deep_copy(value: Any, memo: dict[int, Any] | None = None, levels: int = 10_000) -> Any:
    memo, run = memo if type(memo) is dict else {}, current()
    run.spend()
    if id(value) in memo or not levels or isinstance(value, Enum):
        return memo.get(id(value), value)
    if isinstance(value := run.trusted(value), Unknown):
        return value

    def copied(items: Any) -> Iterator[Any]:
        return (deep_copy(item, memo, levels - 1) for item in items)

    if isinstance(value, MethodType) and id(value.__self__) in memo:
        return MethodType(value.__func__, memo[id(value.__self__)])
    if isinstance(value, tuple):
        return tuple.__new__(type(value), copied(value))
    base: Any = next((kind for kind in (dict, list, set) if isinstance(value, kind)), object)
    if base is object and not isinstance(value, Object):
        return value
    copy = memo[id(value)] = run.made(base.__new__(type(value)))
    if isinstance(value, dict):
        copy.update(zip(value, copied(value.values()), strict=True))
    elif base is not object:
        base.__init__(copy, copied(value))
    if isinstance(value, Object):
        vars(copy).update(zip(vars(value), copied(vars(value).values()), strict=True))
    return copy


_ABSTRACT = {
    name: getattr(collections.abc, name)
    for name in words("Iterable Sequence Mapping MutableMapping Callable Sized Collection")
}
_TYPING = {
    **_ABSTRACT,
    **{kind.__name__.title(): kind for kind in (list, tuple, dict, set)},
    "OrderedDict": collections.OrderedDict,
    "NamedTuple": NamedTuple,
    "TypedDict": TypedDict,
    "TYPE_CHECKING": False,
    "cast": lambda kind, value: value,
}
PACKAGES: dict[str, dict[str, Any]] = {
    "dataclasses": {
        "dataclass": _dataclass,
        "field": _field,
        "replace": _replace,
        "asdict": _as_dict,
        "is_dataclass": lambda value: hasattr(value, "__fields__"),
    },
    "collections": {
        **_ABSTRACT,
        "OrderedDict": collections.OrderedDict,
        "defaultdict": collections.defaultdict,
        "deque": collections.deque,
        "namedtuple": _named_tuple,
    },
    "collections.abc": _ABSTRACT,
    "typing": _TYPING,
    "typing_extensions": _TYPING,
    "enum": {"Enum": Enum, "auto": lambda: _AUTO, "unique": unchanged},
    "abc": {"ABC": Object, "abstractmethod": decorator},
    "numbers": {name: getattr(numbers, name) for name in ("Number", "Real", "Integral")},
    "types": {
        **dict.fromkeys(("FunctionType", "LambdaType"), AnyFunction),
        "SimpleNamespace": SimpleNamespace,
        "MethodType": lambda f, x: MethodType(f, x),
    },
    "easydict": {"EasyDict": EasyDict},
    "copy": {"deepcopy": deep_copy, "copy": lambda value: deep_copy(value, levels=1)},
}
