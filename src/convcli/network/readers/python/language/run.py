"""The state of one reading: where it is, how much work is left, and what is in doubt."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.parsing import SourceFile
from convcli.network.readers.python.language.values import (
    MISSING,
    FatalError,
    Kind,
    Unknown,
    UnknownError,
    mark,
    marked,
)

WORK = 3_000_000  # expressions and loop turns, to build a model or to trace it once
ITEMS = 1_000_000  # of a list or a string
CALL_DEPTH = 64

_current: ContextVar["Run"] = ContextVar("run")
current = _current.get


class Lazy:
    """An imported name, which is looked for only when it is used."""

    def __init__(self, find: Callable[[], Any]) -> None:
        self._find, self.found = find, MISSING

    def find(self) -> Any:
        if self.found is MISSING:
            self.found = self._find()
        return self.found


class Scope:
    """The names of a module, a class body, a call or a comprehension."""

    def __init__(self, run: "Run", source: SourceFile, parent: "Scope | None" = None) -> None:
        self.run, self.source, self.parent = run, source, parent
        self.names: dict[str, Any] = {}
        self.module: Scope = parent.module if parent else self
        self.outer_names: dict[str, Scope] = {}  # declared global or nonlocal
        self.star_imports: list[Any] = []  # of packages whose names cannot be listed
        self.is_class = False
        self.method_of: Scope | None = parent.method_of if parent else None  # for super()
        self.first_argument: Any = parent.first_argument if parent else MISSING
        self.function: Any = parent.function if parent else None  # whose call it belongs to
        self.yielded: list[Any] | None = None
        run.made(self.names)

    def child(self) -> "Scope":
        """A scope inside this one. As in Python, it does not see the names of a class."""
        return Scope(self.run, self.source, self.parent if self.is_class else self)

    def find(self, name: str) -> Any:
        scope: Scope | None = self.outer_names.get(name, self)
        while scope is not None:
            if (value := scope.names.get(name, MISSING)) is not MISSING:
                return scope.settle(name, value) if type(value) is Lazy else value
            scope = scope.parent
        return MISSING

    def settle(self, name: str, lazy: Lazy) -> Any:
        self.names[name] = self.run.unknown(f"{name} is imported in a circle")
        try:
            value = self.names[name] = lazy.find()
        except BaseException:
            self.names[name] = lazy
            raise
        return value

    def bind(self, name: str, value: Any) -> None:
        names = self.outer_names.get(name, self).names
        if self.run.doubts:
            self.run.changing(names, is_scope=True)
        names[name] = value


class Doubt:
    """Code that may or may not run, and a copy of everything older that it has changed."""

    def __init__(self, cause: Unknown, opened: int) -> None:
        self.cause, self.opened = cause, opened
        self.is_real = True  # as opposed to code that surely runs, and is then undone
        self.before: dict[int, Snapshot] = {}


class Snapshot:
    def __init__(self, container: Any, owner: Any, is_scope: bool) -> None:
        self.container, self.owner, self.is_scope = container, owner, is_scope
        self.contents = contents(container)


def contents(container: Any) -> Any:
    return dict(dict.items(container)) if isinstance(container, dict) else list(container)


class Run:
    def __init__(self, source: SourceFile) -> None:
        self.source, self.line = source, 1  # of the last line that is the user's own
        self.work = 0
        self.calls: list[Scope] = []  # those under way
        # Outside a model's own code, what fails becomes an unknown value, and reading goes on.
        self.is_strict = False
        self.catching = 0  # the `try` blocks that are open
        self.doubts: list[Doubt] = []
        self.unknown_loops = 0
        self.forwards = 0  # how often the script has run a model of its own
        self.spoiled: dict[int, tuple[Any, Unknown]] = {}
        self.caveats: dict[int, tuple[Any, str]] = {}  # why an object may not be all that it seems
        self.notes: list[str] = []
        self.given: Mapping[str, Any] = {}  # for expressions whose values cannot be known
        self.filled: set[str] = set()  # those of them that were met
        self.counters: list[ast.expr] = []  # the variables of the known loops that are under way
        self.has_varying = False  # whether an unknown value has depended on one of those
        self.state: dict[str, Any] = {}  # for libraries
        self.import_module: Callable[[str, int, SourceFile], Any]
        self.find_undefined: Callable[[str], Any]
        self.on_assign: Callable[[str, Any], None] = lambda name, value: None
        self.on_result: Callable[[Any, Any, Any], None] = lambda call, callee, value: None
        self.on_expression: Callable[[Any, Scope], None] = lambda value, scope: None
        self._births: dict[int, tuple[Any, int]] = {}
        self.clock = 0  # ticks with each doubt

    @property
    def place(self) -> str:
        return self.source.place(self.line)

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    @contextmanager
    def strictly(self, is_strict: bool = True) -> Iterator[None]:
        outer, self.is_strict = self.is_strict, is_strict
        try:
            yield
        finally:
            self.is_strict = outer

    @contextmanager
    def counting(self, *variables: ast.expr) -> Iterator[None]:
        outer, self.counters = self.counters, [*self.counters, *variables]
        try:
            yield
        finally:
            self.counters = outer

    @contextmanager
    def apart(self) -> Iterator[None]:
        """For an import, which means the same whatever line first needs it."""
        names = ("source", "line", "doubts", "catching", "is_strict", "unknown_loops")
        outer = {name: getattr(self, name) for name in names}
        trace = self.state.pop("trace", None)
        self.doubts, self.catching, self.is_strict = [], 0, False
        try:
            yield
        finally:
            vars(self).update(outer)
            self.state["trace"] = trace

    def spend(self, steps: int = 1) -> None:
        self.work += steps
        if self.work > WORK:
            raise FatalError.at(
                self.place, f"The network is too large: the limit is {WORK:,} steps of Python."
            )

    def iterate(self, items: Iterable[Any]) -> Iterator[Any]:
        """The items, each paid for."""
        if isinstance(items, type) and hasattr(items, "__members__"):  # an Enum
            items = list(items.__members__.values())
        for item in items:
            self.spend()
            yield item

    def unknown(self, reason: str, kind: Kind = "anything") -> Unknown:
        return Unknown(reason, self.place, kind)

    def survive(self, error: Exception) -> Unknown:
        """The value of what has failed, unless the error has to travel on."""
        if isinstance(error, RecursionError) and self.doubt is not None:
            error = UnknownError(self.doubt)  # no known condition ends it
        mark(error, place=self.place)
        is_caught = self.catching and not isinstance(error, ConvError)
        if self.is_strict or is_caught or isinstance(error, FatalError) or marked(error, "raised"):
            raise error
        return self.failure(error)

    def failure(self, error: Exception) -> Unknown:
        if isinstance(error, FatalError):
            raise error
        kind: Kind = "layer" if marked(error, "in_model") else "anything"
        if isinstance(error, UnknownError):
            return error.unknown.derive(kind)
        return Unknown("", marked(error, "place") or self.place, kind, error)

    def open_doubt(self, cause: Unknown) -> Doubt:
        self.clock += 1
        self.doubts.append(Doubt(cause, self.clock))
        return self.doubts[-1]

    @property
    def doubt(self) -> Unknown | None:
        """Why the current code may not run at all, if that is so."""
        return self.doubts[-1].cause if self.doubts and self.doubts[-1].is_real else None

    def made(self, value: Any) -> Any:
        """What doubtful code has made itself, it is free to change."""
        if self.doubts:
            self._births[id(value)] = value, self.clock
        return value

    def birth(self, value: Any) -> int:
        return self._births.get(id(value), (None, 0))[1]

    def is_in_training(self, value: Any) -> bool:
        """Whether a training loop is under way, which began after the value was made."""
        born = self.birth(value)
        return any(doubt.cause.is_training and born < doubt.opened for doubt in self.doubts)

    def changing(self, container: Any, owner: Any = None, is_scope: bool = False) -> None:
        """Call this before changing a list, set or dict, which may be part of an `owner`."""
        if self.doubts and id(container) not in (doubt := self.doubts[-1]).before:
            born = self.birth(container if owner is None else owner)
            if born < doubt.opened:
                self.spend(len(container) // 20)
                doubt.before[id(container)] = Snapshot(container, owner, is_scope)

    def spoil(self, value: Any, cause: Unknown) -> None:
        """From now on, nothing is known of this object."""
        self.spoiled.setdefault(id(value), (value, cause))
        if isinstance(value, list):
            list.__init__(value, [cause])
        elif isinstance(value, dict):
            for key in dict.keys(value):
                dict.__setitem__(value, key, cause)

    def trusted(self, value: Any) -> Any:
        """The value, unless it was spoiled."""
        if self.spoiled and id(value) in self.spoiled:
            return self.spoiled[id(value)][1]
        return value


class Object:
    """The base of whatever the text may look into: its own classes, and those of libraries."""

    def __setattr__(self, name: str, value: Any) -> None:
        current().changing(vars(self), self)
        object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"a {type(self).__name__}"

    def __new__(cls, /, *args: Any, **keywords: Any) -> Any:
        made = super().__new__(cls, *args) if issubclass(cls, tuple) else super().__new__(cls)
        return current().made(made)

    def __agrees__(self, other: Any) -> bool:
        """Whether it makes no difference which of the two an unknown condition chooses."""
        return False


def check_length(length: int) -> None:
    if length > ITEMS:
        raise ConvError(f"A list or a text is too large: the limit is {ITEMS:,} items.")
