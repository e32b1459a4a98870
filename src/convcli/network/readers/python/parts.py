"""What a framework's library gives the reader.

A library is a module with these names:

- PACKAGES: for each dotted name that can be imported, its members. They are host functions, and
  classes that descend from `Object`. A name that is left out is unknown.
- find_bare(name): what a name means in pasted lines that have no imports, or MISSING.
- gather(parts, forward): one ModelPart that holds pasted layers, given by name. `forward` takes
  the input and returns the output; without it, they are assumed to run in order.
- start_afresh(), if it has one, is called before the script, and before a --model.
- leftover(run), if it has one: the model that loose lines have made, or None.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from convcli.errors import ConvError, UsageError, suggestion
from convcli.network.model import LayerError, Model
from convcli.network.readers.python.language.doubt import undone
from convcli.network.readers.python.language.given import spell
from convcli.network.readers.python.language.run import Object, Run
from convcli.network.readers.python.language.values import (
    SourceError,
    Unknown,
    UnknownError,
    marked,
)

_LIVE = "or give the live model to convcli.shape(size, net=model)."
_LONGEST_TERM = 80


class ArgumentsError(UsageError):
    """A model needs arguments that nothing in its file gives."""

    names: Sequence[str] = ()


class ModelPart(Object):
    """A layer or a model. The reader's own methods have names that the text cannot reach."""

    __kind__ = "layer"
    __is_single__ = False  # one layer, as opposed to something built of layers

    def __parts__(self) -> Iterable["ModelPart"]:
        """Itself, and every layer and model within it."""
        raise NotImplementedError

    def __signature__(self) -> Hashable:
        """Equal for two copies of one design. False if it holds no parameters."""
        raise NotImplementedError

    def __model__(self, run: Run) -> Model:
        """Its `trace` and `unsized` do their work inside `tracing(run)`."""
        raise NotImplementedError


def unknowns_in(model: ModelPart | Unknown) -> list[Unknown]:
    """The unknown values that a model holds, or the one that it is."""
    if isinstance(model, Unknown):
        return [model]
    held = (value for part in model.__parts__() for value in vars(part).values())
    return [item for value in held for item in _items_of(value) if isinstance(item, Unknown)]


def _items_of(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if type(value) in (list, tuple) else [value]


@contextmanager
def tracing(run: Run) -> Iterator[None]:
    """Run a model's own code, and then undo what it changed. A fault comes out with its line."""
    run.work = 0
    with run.active(), run.strictly(), explained(run), undone(run):
        yield


@contextmanager
def explained(run: Run) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise explain(error, run.place) from None


def explain(error: Exception, place: str) -> ConvError:
    if isinstance(cause := getattr(error, "fault", error), UnknownError):  # a layer's setting too
        return refusal(cause.unknown.as_argument() if cause is not error else cause.unknown)
    is_general = isinstance(error, ConvError) and not marked(error, "place")
    if isinstance(error, ConvError) and (is_general or isinstance(error, SourceError | LayerError)):
        return error
    place = marked(error, "place") or place
    if isinstance(error, RecursionError | MemoryError):
        return SourceError.at(place, "It is nested too deeply.")
    if isinstance(error, ConvError):
        return SourceError.at(place, error)
    return SourceError.at(place, f"Python would stop here with {_describe(error)}.")


def _describe(error: Exception) -> str:
    words: Any = error.args[0] if error.args else ""
    words = words if isinstance(words, str | int) else ""
    return f"{type(error).__name__}: {words!s:.200}".rstrip(":. ")


def refusal(unknown: Unknown) -> ConvError:
    """The error for an unknown value that the answer depends on."""
    if isinstance(error := unknown.error, ArgumentsError):
        option = option_for(unknown)
        is_argument = getattr(unknown.wanted, "id", "") in error.names
        return UsageError(f"{error} Or add {option}.") if option and not is_argument else error
    if unknown.error is not None:
        return explain(unknown.error, unknown.place)
    if hint := unknown.near and suggestion(*unknown.near):
        return SourceError.at(unknown.place, f"{unknown.reason}.{hint}")
    cause = f"{unknown.reason}, and the answer depends on it."
    return SourceError.at(unknown.place, f"{cause} {_advise(unknown)}")


def _advise(unknown: Unknown) -> str:
    if not (option := option_for(unknown)):
        return unknown.fix or f"Write it out, in the file or with --model, {_LIVE}"
    return f"{unknown.fix} Or add {option}." if unknown.fix else f"Add {option}, {_LIVE}"


def option_for(unknown: Unknown) -> str:
    if unknown.wanted is None or len(term := spell(unknown.wanted)) > _LONGEST_TERM:
        return ""
    return f"--set {shell_word(f'{term}=VALUE')}"


def shell_word(code: str) -> str:
    """Python, quoted for pasting. Double quotes read better, where a shell would expand nothing."""
    import shlex

    is_plain = "'" in code and not re.search(r'["$`\\!]', code)
    return f'"{code}"' if is_plain else shlex.quote(code)
