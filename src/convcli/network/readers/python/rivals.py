"""What to say of the models that were not chosen."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from convcli.errors import listed
from convcli.network.readers.python.built import find_replaced, keep_whole, label
from convcli.network.readers.python.candidates import (
    find_definitions,
    find_roots,
    is_substantial,
    required_arguments,
)
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.script import Script

_MOST_RIVALS = 4


def find_rivals(name: str, model: Any, script: Script) -> list[str]:
    """The other models that have names, and the definitions that it has no use for."""
    roots = find_roots(definitions := find_definitions(script))
    kinds = set(map(type, model.__parts__())) if isinstance(model, ModelPart) else {model}
    unused = [other for other, one in definitions.items() if _is_unused(one, kinds, other in roots)]
    held = {other: values[-1] for other, values in script.variables.items()}
    named = [other for other, one in keep_whole(held).items() if _differs(one, model)]
    return [other for other in (*named, *unused) if other != name]


def describe_choice(name: str, value: Any, script: Script, rivals: Sequence[str]) -> str:
    """Nothing, unless the reader might wonder which model it was."""
    if replaced := find_replaced(script, value):
        earlier = replaced[-1]
        return (
            f"The model is the last {name}. For the one from {earlier.place}, "
            f"add --model {shlex.quote(label(earlier, script))}."
        )
    is_called = re.search(rf"(?<!class )(?<!def )\b{re.escape(name)}\([^)]", script.text)
    if is_called and not isinstance(value, ModelPart) and not required_arguments(value):
        return f"The model is {name}(), with its defaults. --model can give it other arguments."
    if not rivals:
        return ""
    return f"The model is {name}. --model can also choose {listed(rivals[-_MOST_RIVALS:])}."


def _differs(other: Any, model: Any) -> bool:
    """Not if it is a copy, a loss, or the same layers in another wrapping."""
    if other is model or not (isinstance(other, ModelPart) and other.__signature__()):
        return False
    if not isinstance(model, ModelPart):
        return True
    layers = [{id(x) for x in one.__parts__() if x.__is_single__} for one in (other, model)]
    return other.__signature__() != model.__signature__() and layers[0] != layers[1]


def _is_unused(definition: Any, kinds: set[Any], is_root: bool) -> bool:
    if isinstance(definition, type):
        return is_root and is_substantial(definition) and definition not in kinds
    return not definition.was_called and (is_root or not definition.required)
