"""The part of Python's standard library that model code uses, with bounds on its work."""

import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

_HOMES = {
    **dict.fromkeys(("argparse", "configargparse", "click", "wandb"), "arguments"),
    **dict.fromkeys(("dataclasses", "enum", "types", "easydict", "copy"), "records"),
    **dict.fromkeys(("typing", "typing_extensions", "collections", "abc", "numbers"), "records"),
    **dict.fromkeys(("functools", "itertools", "operator", "math", "random", "re"), "tools"),
    **dict.fromkeys(
        ("os", "sys", "string", "tqdm", "contextlib", "six", "inspect", "packaging", "distutils"),
        "tools",
    ),
    "numpy": "array_functions",
}
CONSTANTS = {name: getattr(math, name) for name in ("pi", "e", "inf", "nan")}


def packages_under(root: str) -> Mapping[str, Mapping[str, Any]]:
    if root not in _HOMES:
        return {}
    packages: Mapping[str, Mapping[str, Any]] = import_module(f"{__name__}.{_HOMES[root]}").PACKAGES
    return packages
