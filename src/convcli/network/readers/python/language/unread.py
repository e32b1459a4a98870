"""Calls into packages that are not read."""

import re
from typing import Any

from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import (
    Unknown,
    UnknownError,
    mark,
    words,
)

# Packages whose results hold no layers, and that leave alone the models that they are given.
DATA_PACKAGES = frozenset(
    words("""
    os sys io re time datetime logging warnings pathlib glob shutil json yaml csv string random
    numpy scipy pandas sklearn skimage matplotlib seaborn PIL cv2 librosa tqdm wandb mlflow loguru
    tensorboardX torchmetrics torchinfo torchsummary torchsummaryX torchviz thop ptflops fvcore
    torchstat onnx gym gymnasium typing inspect threading open input
""")
)
# Words in the name of a function that uses a model, as opposed to rebuilding it.
_ONLOOKER = (
    "(?i)init|summary|print|show|plot|draw|visual|save|load|checkpoint|export|train|fit|test|valid|eval"
    "|infer|predict|log|watch|count|param|flop|profil|stat|optim|adam|sgd|sched|loss|device|trace"
    "|graph|ema|hook|grad_norm|clip|generat(e|ing)|sampl|score|accura|measur|report|benchmark"
)
_SURGEON = "(?i)freez|prun|quant|replac|convert|fuse|lora|parametriz|remove|add_|modif|patch|grad$"


def call_unknown(callee: Unknown, args: tuple[Any, ...], keywords: dict[str, Any]) -> Unknown:
    """The result is unknown, and a model that was handed over may have been changed."""
    run = current()
    if callee.kind == "layer" and run.is_strict:  # its parameters and MACs would be lost
        mark(error := UnknownError(callee), place=run.place)
        raise error
    if callee.kind in ("number", "data"):
        return callee.derive("data")
    name = callee.path.rpartition(".")[2]
    result = callee.derive("anything")
    result.path = callee.path and f"{callee.path}()"[:200]
    for value in (*args, *keywords.values()):
        if getattr(type(value), "__kind__", "") == "layer":
            is_onlooker = re.search(_ONLOOKER, name or callee.reason) and not re.search(
                _SURGEON, name
            )
            result.aliases += (value,) * (not (is_onlooker and name[:1].isupper()))
            if not is_onlooker:
                caveat = f"on {run.place} it goes to {name or 'a function'}, which is not read"
                run.caveats.setdefault(id(value), (value, caveat))
    return result
