"""The values that stand in for what cannot be known, and the errors that the reader raises."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NoReturn

from convcli.errors import ConvError

# What is known of an unknown value: a number, data (so no layer), surely a layer, or nothing.
Kind = Literal["number", "data", "layer", "anything"]
MISSING: Any = type("Missing", (), {})()
VARYING = ast.Name("")  # the term of a value that differs from one turn of a loop to the next
UNREADABLE = "__unreadable__"  # stands for whatever a line that was left out would have given


class SourceError(ConvError):
    """A fault that already names its line."""

    @classmethod
    def at(cls, place: str, cause: object) -> "SourceError":
        if place.startswith("--"):
            return cls(f"In {place}: {cause}")
        return cls(
            f"{place[:1].upper()}{place[1:]}{'' if ' of ' in place else ' of the network'}: {cause}"
        )


class FatalError(SourceError):
    """A fault that ends the reading, whether or not the model needs the line that has it."""


class Unknown:
    """A value that only running the file would give. Host code that looks into it raises."""

    def __init__(
        self, reason: str, place: str, kind: Kind = "anything", error: Exception | None = None
    ) -> None:
        self.reason = reason  # a sentence, without its full stop
        self.place = place
        self.kind = kind
        self.error = error  # if it stands for a computation that failed
        self.aliases: tuple[Any, ...] = ()  # known objects that it may be
        self.is_single = False  # whether it is one layer that could not be made
        self.near: tuple[str, Iterable[str]] | None = None  # a name, and what it may misspell
        self.fix = ""  # what would make it known, if that is particular to it
        self.is_training = False  # whether it is the length of a training loop
        self.path = ""  # its dotted name, if it comes from a package that is not read
        self.term: ast.expr | None = None  # how the text writes it
        self.wanted: ast.expr | None = None  # the plain value for want of which it is unknown

    def derive(self, kind: Kind | None = None) -> "Unknown":
        """Something computed from this value."""
        derived = Unknown(self.reason, self.place, kind or self.kind, self.error)
        derived.near, derived.fix, derived.wanted = self.near, self.fix, self.wanted
        return derived

    def as_wanted(self) -> "Unknown":
        """It is needed as a plain value, which the user could give."""
        if self.term is not None and self.kind != "layer":
            self.wanted = None if self.term is VARYING else self.term
        return self

    def as_argument(self) -> "Unknown":
        """The same, unless a call such as range(n) or zeros(n) has only passed on the want."""
        is_passed_on = self.wanted and isinstance(self.term, ast.Call)
        return self if is_passed_on else self.as_wanted()

    def __repr__(self) -> str:
        return "an unknown value"

    def _refuse(self, *_: object) -> NoReturn:
        raise UnknownError(self)

    def _ask(self, *_: object) -> NoReturn:
        raise UnknownError(self.as_wanted())

    def __iter__(self) -> Iterator[Any]:
        raise UnknownError(self.as_argument())

    __bool__ = __index__ = __int__ = __float__ = __hash__ = _ask
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __len__ = __str__ = __format__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _refuse
    __pow__ = __rpow__ = __abs__ = __round__ = __getitem__ = __contains__ = _refuse

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        from convcli.network.readers.python.language.unread import call_unknown

        return call_unknown(self, args, keywords)


class UnknownError(ConvError):
    """An unknown value was needed."""

    def __init__(self, unknown: Unknown) -> None:
        super().__init__(unknown.reason)
        self.unknown = unknown


def known(*values: Any) -> None:
    """Insist on these values, and on the items of those that are tuples or lists."""
    if (unknown := first_unknown(values)) is not None:
        raise UnknownError(unknown)


def first_unknown(values: Any) -> Unknown | None:
    for value in values:
        for item in value if isinstance(value, tuple | list) else (value,):
            if isinstance(item, Unknown):
                return item
    return None


def mark(error: BaseException, **facts: object) -> None:
    """Note on an exception what only its first witness knows, such as its line."""
    for name, fact in facts.items():
        vars(error).setdefault(f"__{name}__", fact)  # a name that the text cannot read


def marked(error: BaseException, name: str) -> Any:
    return vars(error).get(f"__{name}__")


def words(text: str) -> tuple[str, ...]:
    """A long list of names, written without the quotes."""
    return tuple(text.split())
