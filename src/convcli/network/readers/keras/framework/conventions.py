"""What Keras makes of any layer's name, attributes, stated input and mode arguments."""

import re
from typing import Any

from convcli import limits
from convcli.errors import ConvError
from convcli.network.readers.keras.framework.calls import session
from convcli.network.readers.keras.framework.tensors import (
    constant,
)
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.values import Unknown

COMMON_KEYWORDS = frozenset((
    "name", "trainable", "dtype", "autocast", "dynamic", "weights", "activity_regularizer",
    "input_shape", "batch_input_shape", "batch_shape", "batch_size", "input_dim", "input_length",
))  # fmt: skip
# What a layer or a model has that changes no size.
ASIDES = re.compile(
    r"_?(add_(loss|metric|update)|(non_)?(trainable_)?(weights|variables)|\w*dtype\w*|losses"
    r"|(get|set|load|save)_weights|count_params|compute_(loss|metrics)|reset_\w+|metrics\w*"
    r"|compile\w*|summary|(fit|evaluate|predict|train|test)(_\w+)?|save|export|to_(json|yaml)"
    r"|optimizer|loss|history|stop_training|adapt|[gs]et_vocabulary|vocabulary_size|input_spec"
    r"|supports_masking|(input|output)_names|(in|out)bound_nodes|updates|activity_regularizer"
    r"|kernel|bias|embeddings|gamma|beta|run_eagerly)"
)
WEIGHTS = re.compile(r"(trainable_)?(weights|variables)|kernel|bias|embeddings|gamma|beta")


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name[:200]).lower()


def next_name(kind: str) -> str:
    names, stem = session().names, snake_case(kind)
    names[stem] += 1
    return stem if names[stem] == 1 else f"{stem}_{names[stem] - 1}"


def read_stated_input(options: dict[str, Any]) -> Any:
    for word in ("batch_input_shape", "batch_shape"):
        if options.get(word) is not None:
            return options[word]
    shape, batch = options.get("input_shape"), options.get("batch_size")
    if shape is None:
        given = (options.get("input_length"), options.get("input_dim"))
        shape = [count for count in given if count is not None] or None
    if isinstance(shape, int):
        raise ConvError(f"input_shape must be a tuple: ({shape},).")
    return shape if shape is None or isinstance(shape, Unknown) else (batch, *shape)


def constants_for(shapes: Any, depth: int = 0) -> Any:
    """From a shape, or a list of shapes. What is neither gives None."""
    limits.check(depth, limits.NESTING, "A shape", "levels")
    if not isinstance(shapes, list | tuple) or not shapes:
        return None
    if all(count is None or isinstance(count, int) for count in shapes):
        return constant(tuple(shapes))
    return [constants_for(shape, depth + 1) for shape in shapes]


def supply_modes(call: Function, given: int, keywords: dict[str, Any]) -> None:
    """Keras passes `training` and `mask` to a call that asks for them, and to no other."""
    for name, value in (("training", False), ("mask", None)):
        if name in call.required and name not in call.positional[: given + 1]:
            keywords.setdefault(name, value)
        elif name not in call.parameters and not call.node.args.kwarg:
            keywords.pop(name, None)
