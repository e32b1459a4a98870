"""Which layer a name means, given the framework that the text is written for."""

import re

from convcli.errors import ConvError, quoted, suggestion
from convcli.network.readers import BUILT_IN
from convcli.network.readers.signatures import (
    ANYTHING,
    FUNCTIONS,
    KERAS,
    TORCH,
    TORCH_FUNCTIONS,
    Signature,
)

_CLASSES = {"torch": TORCH, "keras": KERAS}
_PREFIXES = {
    "keras": {"keras", "tf", "tensorflow", "layers"},  # first, since tf has an nn too
    "torch": {"torch", "nn", "F", "functional"},
}
_AS_OURS = ("add", "multiply", "concat", "flatten", "pixelshuffle")  # in the frameworks too
_OWN = {name.replace("_", ""): row for name, row in FUNCTIONS.items()}


def framework_of(text: str) -> str | None:
    """The framework whose layers the text names, if there is just one."""
    words = set(re.findall(r"\w+", re.sub("#.*", "", text)))
    shared = TORCH.keys() & KERAS.keys()
    named = [name for name, table in _CLASSES.items() if words & (table.keys() - shared)]
    return named[0] if len(named) == 1 else None


def find(name: str, framework: str | None) -> tuple[Signature, bool]:
    """The signature, and whether it is a class: one that makes a layer to be applied later."""
    *prefix, last = name.split(".")
    framework = next((key for key, words in _PREFIXES.items() if words & {*prefix}), framework)
    classes = {key: table[last] for key, table in _CLASSES.items() if last in table}
    if framework in classes:
        return classes[framework], True
    if last == "PReLU":
        raise ConvError(
            "PReLU has one slope in PyTorch, and one for every value in Keras. "
            "Write nn.PReLU, layers.PReLU, or prelu for one slope a channel."
        )
    if classes:
        return next(iter(classes.values())), True
    own = _OWN.get(last.replace("_", "").lower())
    if last in TORCH_FUNCTIONS and (not own or (prefix and framework != "keras")):
        return TORCH_FUNCTIONS[last], False
    if own is None or (prefix and own.arguments != ANYTHING and own.type not in _AS_OURS):
        raise unknown(name)
    return own, False


def unknown(name: str) -> ConvError:
    last = name.rpartition(".")[2]
    hint = suggestion(last, {*FUNCTIONS, *TORCH, *KERAS, *BUILT_IN} - {last})
    return ConvError(
        f"There is no layer or name {quoted(name)}.{hint} "
        "A model with other layers can be read once it is exported to ONNX."
    )
