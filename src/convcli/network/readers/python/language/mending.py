"""Lines that Python 3 cannot parse, and that need not stop the reading of a model."""

import re

from convcli.network.readers.python.language.values import UNREADABLE

# IPython's, and Python 2's print.
_ASIDE = r"\s*(?:[%!?]|\w+\s*=\s*[%!]|print\b(?!\s*[(=])|[\w.]+\?+$|pip3? |cd |ls\b)"
_OLD_SPELLINGS = {  # of Python 2, and of PyTorch before async was a keyword
    r"\basync\s*=": "non_blocking=",
    r"^(\s*except\b.*),\s*(\w+)\s*:": r"\1 as \2:",
    r"^(\s*raise [\w.]+)\s*,\s*([^#]*)": r"\1(\2)",
    r"\b(\d+)L\b": r"\1",
    "<>": "!=",
}
_MAY_MATTER = (
    r"\b(nn|F|layers|keras|torch|tf)\.|\b(self|def|class)\b|\b[A-Z]\w*\(|\.(add|append|extend|insert|pop|update)"
    rf"|trainable|requires_grad|'''|\"\"\"|;|{UNREADABLE}|^\s*[)\]}}@]"
    r"|^\s*(return|import|from|elif|else|try|except|del)\b"
)
_TARGETS = r"\s*([\w.]+(?:\s*,\s*[\w.]+)*)(?:\[.*?\])?\s*[-+*/]*=(?!=)"
_SETS_NOTHING = r"[^=(]*|\s*(print|\w+(\.\w+)+)\(.*"  # a remark, or a call such as plt.show()
_LONGEST_LINE = 500


def blank_aside(lines: list[str], index: int) -> bool:
    if is_aside := bool(re.match(_ASIDE, lines[index])):
        _replace(lines, index, "pass")
    return is_aside


def modernise(lines: list[str], index: int) -> bool:
    old = lines[index]
    for spelling, modern in _OLD_SPELLINGS.items() if len(old) < _LONGEST_LINE else ():
        lines[index] = re.sub(spelling, modern, lines[index])
    return lines[index] != old


def leave_out(lines: list[str], index: int, is_too_deep: bool) -> bool:
    """A slip, or a remark with no #, that has no sign of a model. What it sets is unknown."""
    statement = "".join(lines[index : _end_of(lines, index)])
    if len(statement) > _LONGEST_LINE or re.search(_MAY_MATTER, statement):
        return False
    targets, old = re.match(_TARGETS, statement), lines[index]
    if is_too_deep:
        code = (line for line in lines[:index][::-1] if line.partition("#")[0].strip())
        lines[index] = _indent(next(code, "")) + old.lstrip()
    if statement.partition("#")[0].rstrip().endswith(":") and _has_block(lines, index):
        _replace(lines, index, f"while {UNREADABLE}:")
    elif targets:
        _replace(lines, index, f"{targets[1]} = {UNREADABLE}")
    elif re.fullmatch(_SETS_NOTHING, statement):
        _replace(lines, index, "pass")
    return lines[index].strip() != old.strip()


def _has_block(lines: list[str], index: int) -> bool:
    below = next(filter(str.strip, lines[_end_of(lines, index) :]), "")
    return len(_indent(below)) > len(_indent(lines[index]))


def _replace(lines: list[str], index: int, statement: str) -> None:
    end = _end_of(lines, index)
    lines[index:end] = [_indent(lines[index]) + statement, *[""] * (end - index - 1)]


def _indent(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _end_of(lines: list[str], index: int) -> int:
    depth = 0
    for end, line in enumerate(lines[index:], index + 1):
        depth += line.count("(") - line.count(")")
        if depth <= 0 and not line.endswith("\\"):
            return end
    return len(lines)
