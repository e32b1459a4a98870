"""Code under a condition that cannot be known.

Each way is followed, and then undone. What the ways agree on is kept, and everything else that
any of them changed becomes unknown. So a training loop costs nothing, unless it alters the model.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from convcli.network.readers.python.language.run import Lazy, Object, Run, Snapshot, contents
from convcli.network.readers.python.language.values import MISSING, Kind, Unknown, marked

_PLAIN = (int, float, str, bytes, type(None))
_MOST_PASSES = 8
Changes = dict[int, tuple[Snapshot, Any]]  # each container, before and after


class Exit:
    """How a block ends early. With a `doubt`, it may also have run to its end."""

    def __init__(
        self,
        kind: Literal["continue", "break", "return"],
        value: Any = MISSING,
        doubt: Unknown | None = None,
    ) -> None:
        self.kind, self.value, self.doubt = kind, value, doubt


def join_exits(first: Exit | None, second: Exit | None, cause: Unknown) -> Exit | None:
    exits = [one for one in (first, second) if one is not None]
    if not exits:
        return None
    kind = max((one.kind for one in exits), key=("continue", "break", "return").index)
    is_sure = len(exits) == 2 and all(one.kind == kind and one.doubt is None for one in exits)
    values = [one.value for one in exits if one.kind == "return"]
    return Exit(kind, merge(values, cause) if values else MISSING, None if is_sure else cause)


def follow_each(run: Run, cause: Unknown, ways: Sequence[Callable[[], Any]]) -> list[Any]:
    """The results of the ways that do not raise, since a file that works does not take those."""
    results, changes, raised = [], [], None
    for way in ways:
        try:
            result, changed = _follow(run, cause, way)
        except Exception as error:
            if not marked(error, "raised"):
                raise
            raised = error
        else:
            results.append(result)
            changes.append(changed)
    if raised is not None and not results:
        raise raised
    _apply(run, cause, changes)
    return results


def follow_repeatedly(run: Run, cause: Unknown, body: Callable[[], Exit | None]) -> Exit | None:
    """A loop that runs an unknown number of times: until another pass spoils nothing more."""
    run.unknown_loops += 1
    start = run.clock
    for _ in range(_MOST_PASSES):
        spoiled = len(run.spoiled)
        try:
            outcome, changes = _follow(run, cause, body)
        except Exception as error:
            if not marked(error, "raised"):
                raise
            return None
        is_lost = _apply(run, cause, [changes, {}], with_new_names=False)
        newly = list(run.spoiled.values())[spoiled:]
        run.spend(len(run.spoiled) // 20)
        if not is_lost and all(run.birth(value) > start for value, _ in newly):
            _apply(run, cause, [changes, {}])
            break
    else:
        for snapshot, _ in changes.values():
            run.spoil(snapshot.container, cause)
    return Exit("return", outcome.value, cause) if outcome and outcome.kind == "return" else None


@contextmanager
def undone(run: Run) -> Iterator[None]:
    """Leave no mark on anything older."""
    doubt, spoiled = run.open_doubt(run.unknown("It changes a class")), dict(run.spoiled)
    doubt.is_real = False
    try:
        yield
    finally:
        run.doubts.pop()
        run.spoiled = spoiled
        for old in doubt.before.values():
            _refill(old.container, old.contents)


def _follow(run: Run, cause: Unknown, way: Callable[[], Any]) -> tuple[Any, Changes]:
    doubt = run.open_doubt(cause)
    try:
        result = way()
    finally:
        run.doubts.pop()
        changes = {key: (old, contents(old.container)) for key, old in doubt.before.items()}
        for old in doubt.before.values():
            _refill(old.container, old.contents)
    return result, changes


def _refill(container: Any, items: Any) -> None:
    kinds = (OrderedDict, dict, list, set, deque)
    kind: Any = next(one for one in kinds if isinstance(container, one))
    kind.clear(container)
    if isinstance(items, dict):
        for key, value in items.items():
            kind.__setitem__(container, key, value)
    else:
        kind.__init__(container, items)


def _apply(run: Run, cause: Unknown, ways: list[Changes], with_new_names: bool = True) -> bool:
    """Make what the ways have changed real or unknown. Tells whether anything known was lost."""
    is_lost = False
    for key, (old, _) in {key: pair for way in ways for key, pair in way.items()}.items():
        versions = [way[key][1] if key in way else old.contents for way in ways]
        run.changing(old.container, old.owner, old.is_scope)
        run.spend(len(old.contents) // 20)
        if isinstance(old.contents, dict):
            has_fixed_keys = not old.is_scope and old.owner is None
            if not has_fixed_keys or len({tuple(version) for version in versions}) == 1:
                is_lost |= _merge_names(old, versions, cause, with_new_names)
                continue
        elif all(_agree(versions[0], version) for version in versions[1:]):
            _refill(old.container, versions[0])
            continue
        lost = cause.derive()
        if any(isinstance(item, Object) for version in versions for item in version):
            lost.term = cause.wanted  # nobody could give a list of layers
        run.spoil(old.container, lost)
    return is_lost


def _merge_names(
    old: Snapshot, versions: list[dict[Any, Any]], cause: Unknown, with_new_names: bool
) -> bool:
    merged, is_lost = {}, False
    for name in {name: None for version in versions for name in version}:
        before = old.contents.get(name, MISSING)
        values = [version.get(name, MISSING) for version in versions]
        if all(value is before for value in values):
            merged[name] = before
        elif old.is_scope and before is MISSING:  # to use it where it is not bound is an error
            if with_new_names:
                merged[name] = merge([value for value in values if value is not MISSING], cause)
        else:
            after = merged[name] = merge(values, cause)
            is_lost |= isinstance(after, Unknown) and not isinstance(before, Unknown)
    _refill(old.container, merged)
    return is_lost


def merge(values: Sequence[Any], cause: Unknown) -> Any:
    """The one value that stands for any of these."""
    values = [x.found if type(x) is Lazy and x.found is not MISSING else x for x in values]
    first, *others = values
    if all(_agree(first, other) for other in others):
        return first
    if any(type(value) is Lazy for value in values):  # imported from one place or another
        return Lazy(lambda: merge([x.find() if type(x) is Lazy else x for x in values], cause))
    if all(type(value) is tuple and len(value) == len(first) for value in values):
        return tuple(merge(items, cause) for items in zip(*values, strict=True))
    kinds = {_kind(value) for value in values if value is not MISSING}
    order: tuple[Kind, ...] = ("layer", "anything", "data", "number")
    merged = cause.derive(next(kind for kind in order if kind in kinds))
    for value in values:
        if isinstance(value, Unknown):
            merged.aliases += value.aliases[:8]
        elif isinstance(value, Object | list | dict):
            merged.aliases += (value,)
    return merged


def _kind(value: Any) -> Kind:
    if isinstance(value, Unknown):
        return value.kind
    if isinstance(value, int | float):
        return "number"
    kind: Kind = getattr(type(value), "__kind__", "data")
    return kind


def _agree(first: Any, second: Any, depth: int = 3) -> bool:
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, _PLAIN):
        return bool(first == second)
    if isinstance(first, tuple | list):
        return len(first) == len(second) and (
            depth > 0 and all(_agree(a, b, depth - 1) for a, b in zip(first, second, strict=True))
        )
    return isinstance(first, Object) and first.__agrees__(second)
