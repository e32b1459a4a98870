"""Picking what the user named: columns of a table, or one array of several."""

from collections.abc import Mapping, Sequence

from convcli.arrays.model import Numbers, Reading
from convcli.core.numeric import Array
from convcli.errors import ConvError, UsageError, counted, listed, quoted


def column(wanted: str, headers: Sequence[Sequence[str]], width: int, name: str) -> int:
    """The index of a column given by its number from 1, or by its name in any header row."""
    wanted = wanted.strip()
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    cells = [named for row in headers for named in enumerate(row[:width])]
    for fold in (str, str.casefold):
        found = {i for i, cell in cells if fold(cell) == fold(wanted)}
        if len(found) == 1:
            return found.pop()
        if found:
            numbers = some([str(index + 1) for index in sorted(found)])
            raise UsageError(
                f"{name} has several columns named {quoted(wanted)}. Use --column {numbers}."
            )
    names = f": {column_names(range(width), headers)}" if headers else ", numbered from 1"
    raise UsageError(
        f"{name} has no column {quoted(wanted)}. It has {counted(width, 'column')}{names}."
    )


def column_names(columns: Sequence[int], headers: Sequence[Sequence[str]]) -> str:
    names = dict(enumerate(headers[0])) if headers else {}
    return some([quoted(names[i]) if names.get(i) else str(i + 1) for i in columns], "and")


def picked(table: Array, reading: Reading) -> Numbers:
    """Columns that were asked for. For conv1d one is a signal, and several are its channels."""
    if reading.dims != 1:
        return Numbers(table)
    return Numbers(table[:, 0]) if table.shape[1] == 1 else Numbers(table, channels_last=True)


def columns_of(numbers: Numbers, name: str, reading: Reading) -> Numbers:
    """Apply --column to an array that came with no names."""
    if not reading.columns:
        return numbers
    if numbers.values.ndim > 2:
        raise UsageError(f"--column picks from a table, but {name} has {numbers.values.ndim} axes.")
    table = numbers.values.reshape(len(numbers.values), -1)
    columns = [column(wanted, [], table.shape[1], name) for wanted in reading.columns]
    return picked(table[:, columns], reading)


def tensor(shapes: Mapping[str, Sequence[int]], wanted: str | None, name: str) -> str:
    """The name of the array to take from a file that may hold several."""
    if not shapes:
        raise ConvError(f"There are no arrays in {name}.")
    if wanted is None and len(shapes) == 1:
        return next(iter(shapes))
    if wanted is not None and wanted in shapes:
        return wanted
    keys = [key for key in shapes if (wanted or "").casefold() in key.casefold()] or list(shapes)
    keys.sort(key=lambda key: -len(shapes[key]))  # convolutions' weights first
    held = [f"{quoted(key, 100)} ({'×'.join(map(str, shapes[key])) or 1})" for key in keys]
    cause = "holds several arrays" if wanted is None else f"has no array {quoted(wanted, 100)}"
    raise UsageError(f"{name} {cause}. Pick one with --tensor NAME: {some(held, most=8)}.")


def some(words: Sequence[str], joint: str = "or", most: int = 30) -> str:
    """A list that is cut short if it is long."""
    more = [f"{len(words) - most:,} more"] if len(words) > most else []
    return listed([*words[:most], *more], joint)
