"""Commas and points: which one is the decimal mark, and which groups thousands."""

import re
from collections.abc import Sequence

from convcli.arrays.number import Where
from convcli.errors import ConvError, quoted

# Numbers that can be read only with this decimal mark, unless they are EITHER as well.
WRITTEN_WITH = {
    "point": r"[-+]?(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]*)\.[0-9]*(?:[eE][-+]?[0-9]+)?"
    r"|[1-9][0-9]{0,2}(?:,[0-9]{3})+)",
    "comma": r"[-+]?(?:(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})+|[0-9]*),[0-9]+(?:[eE][-+]?[0-9]+)?"
    r"|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)",
}
_TO_STANDARD = {"point": str.maketrans("", "", ","), "comma": str.maketrans(",", ".", ".")}


def evident(words: Sequence[str]) -> str | None:
    """The decimal mark of the first word that can be read only one way: 1,5 but not 1,500."""
    point, comma = (re.compile(form).fullmatch for form in WRITTEN_WITH.values())
    for word in words:
        if ("," in word or "." in word) and bool(point(word)) != bool(comma(word)):
            return "point" if point(word) else "comma"
    return None


def standard(words: Sequence[str], decimal: str | None, where: Where) -> Sequence[str]:
    """The words with decimal points and no grouping. With no mark known, a comma is in doubt."""
    if decimal != "comma" and "," not in "".join(words):
        return words
    forms = {mark: re.compile(form).fullmatch for mark, form in WRITTEN_WITH.items()}
    result = list(words)
    for index, word in enumerate(words):
        if decimal and forms[decimal](word):
            result[index] = word.translate(_TO_STANDARD[decimal])
        elif decimal and any(form(word) for form in forms.values()):
            raise ConvError(
                f"{where(index)}: {quoted(word)} does not fit among numbers with a decimal "
                f"{decimal}. Use one decimal mark throughout."
            )
        elif "," in word and any(form(word) for form in forms.values()):
            raise ConvError(
                f"{where(index)}: the comma in {quoted(word)} can be read two ways. Add --decimal "
                "comma if it is a decimal mark, or --decimal point if it groups thousands."
            )
    return result


def may_be_one_number(row: str) -> bool:
    """Whether a row such as 1,000 or 1,234.5 is as likely one number as several."""
    padded = r"[-+]?(?:0|[1-9][0-9]*)(?:,[0-9]{3})*,0[0-9]++(?:,[0-9]{3})*"
    mixed = "," in row and "." in row and any(re.fullmatch(f, row) for f in WRITTEN_WITH.values())
    return mixed or bool(re.fullmatch(padded, row))


def doubtful_commas(place: str, text: str) -> ConvError:
    return ConvError(
        f"{place}: the commas in {quoted(text)} can be read two ways. Add --decimal comma if they "
        "are decimal marks, or --decimal point if they separate values. If they group "
        "thousands, remove them."
    )
