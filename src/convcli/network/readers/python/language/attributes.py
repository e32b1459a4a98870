"""The gate between the text and the host. Only what is let through here can ever be reached."""

from collections import deque
from collections.abc import Callable
from functools import partial, wraps
from types import FunctionType, MethodType
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import (
    FatalError,
    Unknown,
    known,
    words,
)

_DATA = (int, float, str, bytes, tuple, list, dict, set, frozenset, range, slice, deque, type(None))
_OPEN_DUNDERS = frozenset(
    f"__{name}__"
    for name in words("""
    init new post_init init_subclass class name qualname module doc call len iter next contains
    getitem setitem delitem getattr setattr delattr enter exit all version file add mul
""")
)
# They can build a text of any length, look up attributes, or load a codec.
_CLOSED_METHODS = frozenset(
    words("""
    format_map center ljust rjust zfill expandtabs translate encode decode to_bytes mro
""")
)


class Namespace:
    """A module or a package."""

    name: str

    def member(self, name: str) -> Any:
        raise NotImplementedError

    def assign(self, name: str, value: Any) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"the module {self.name}"


def get_attribute(value: Any, name: str) -> Any:
    if isinstance(value, Object):
        found = _of_object(value, name)
    elif isinstance(value, Namespace):
        found = value.member(name)
    elif isinstance(value, Unknown):
        return _of_unknown(value, name)
    else:
        found = _of_host_value(value, name)
    return current().trusted(found)


def _of_object(value: Object, name: str) -> Any:
    if name == "__dict__":
        return vars(value)
    if _is_closed(name) or (isinstance(value, str) and name in _CLOSED_METHODS | {"format"}):
        return _unread(name)
    try:
        return getattr(value, name)
    except AttributeError:
        # It may be inherited from a class that could not be read.
        if (base := getattr(type(value), "__unread_base__", None)) is not None:
            return _of_unknown(base, name)
        if (cause := current().trusted(vars(value))) is not vars(value):
            return cause
        raise


def _of_unknown(value: Unknown, name: str) -> Unknown:
    found = value.derive("data" if value.kind in ("number", "data") else "anything")
    found.path = value.path and f"{value.path}.{name}"[:200]
    found.aliases = value.aliases
    if name in ("requires_grad_", "add_module"):
        set_attribute(value, name, None)
    return found


def _of_host_value(value: Any, name: str) -> Any:
    if _is_closed(name):
        return _unread(name)
    if name == "__class__":
        return type_of(value)
    if name in ("__name__", "__qualname__"):
        return getattr(value, "__name__")  # noqa: B009
    if isinstance(value, super):
        return _of_class(value, name, value.__thisclass__)  # type: ignore[attr-defined]
    if isinstance(value, Function | MethodType):
        function = value.__func__ if isinstance(value, MethodType) else value
        if isinstance(function, Function) and name in function.attributes:
            return function.attributes[name]
    kind = value if isinstance(value, type) else type(value)
    if issubclass(kind, Object):
        return _of_class(value, name, kind)
    if issubclass(kind, str) and name == "format":
        from convcli.network.readers.python.language.operators import format_text

        return format_text if value is kind else partial(format_text, value)
    is_open = issubclass(kind, _DATA) or name in _OPEN_ATTRIBUTES.get(kind, ())
    return getattr(value, name) if is_open and name not in _CLOSED_METHODS else _unread(name)


_OPEN_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    property: ("setter", "getter", "deleter"),
    object: ("__init__", "__setattr__"),
}


def _of_class(value: Any, name: str, kind: type) -> Any:
    """A member of a class, or of the parents that super() stands for."""
    base = getattr(kind, "__unread_base__", None)
    if base is not None and not hasattr(value, name):
        return _of_unknown(base, name)
    found = getattr(value, name)
    if isinstance(found, FunctionType) and not _is_static(kind, name):
        return _for_objects(found)
    is_native = not isinstance(getattr(found, "__func__", found), Function)
    return _unread(name) if is_native and name in _CLOSED_METHODS | {"format"} else found


def _is_static(kind: type, name: str) -> bool:
    members = (vars(parent).get(name) for parent in kind.__mro__)
    return any(isinstance(member, staticmethod) for member in members)


def _for_objects(method: Callable[..., Any]) -> Callable[..., Any]:
    """A library's method looks into its `self`, which must therefore be open to the text anyway."""

    @wraps(method)
    def checked(self: Any, /, *args: Any, **keywords: Any) -> Any:
        known(self if isinstance(self, Unknown) else None)
        if not isinstance(self, Object):
            raise TypeError(f"{method.__name__} is a method of another class")
        return method(self, *args, **keywords)

    return checked


def type_of(value: Any) -> Any:
    if isinstance(value, Unknown):
        return value.derive("data")
    if isinstance(value, (Object, Exception, *_DATA)):
        return type(value)
    return _Opaque


class _Opaque(Object):
    """The type of a function, a class or a module, so that the text can make none."""


def _is_closed(name: str) -> bool:
    return name[:2] == "__" == name[-2:] and name not in _OPEN_DUNDERS


def _unread(name: str) -> Unknown:
    return current().unknown(f"The attribute {name[:60]} is not read", "data")


def set_attribute(target: Any, name: str, value: Any) -> None:
    run = current()
    if isinstance(target, Unknown):
        # A score or a name that is stored on what a function returned changes no model.
        is_data = (
            value.kind != "layer"
            if isinstance(value, Unknown)
            else isinstance(value, float | str | dict)
        )
        is_data &= name not in ("requires_grad", "trainable")
        for alias in (one for one in target.aliases if not (is_data and isinstance(one, Object))):
            run.spoil(alias, target)
    elif isinstance(target, Namespace):
        target.assign(name, value)
    elif isinstance(target, Function):
        target.attributes[name] = value
    elif name == "__dict__" and isinstance(target, Object) and isinstance(value, dict):
        object.__setattr__(target, name, value)
    elif _is_closed(name) or name == "__class__":
        if isinstance(target, Object):
            run.spoil(target, _unread(name))
    elif isinstance(target, Object):
        setattr(target, name, value)
    elif isinstance(target, type) and "__source__" in vars(target):
        setattr(target, name, run.doubts[-1].cause if run.doubts else value)
    elif isinstance(target, type):
        raise FatalError.at(run.place, f"It alters {target.__name__} itself, which is not read.")
    elif not callable(target):
        raise ConvError(f"Cannot set {name[:60]} of {type(target).__name__}.")


def delete_attribute(target: Any, name: str) -> None:
    if isinstance(target, Object) and not _is_closed(name):
        current().changing(vars(target), target)
        delattr(target, name)
    elif isinstance(target, Unknown):
        set_attribute(target, name, None)
