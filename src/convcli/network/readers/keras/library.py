"""Keras and TensorFlow as source imports them. python/parts.py says what a library gives."""

from typing import Any

from convcli.network.readers.keras import applications, ops, stand_ins
from convcli.network.readers.keras.framework.stock import stock_class
from convcli.network.readers.keras.framework.tensors import (
    KerasTensor,
    TensorShape,
    is_tensor,
    map_nest,
)
from convcli.network.readers.keras.framework.tensors import flatten as flatten_nest
from convcli.network.readers.keras.modules import (
    IMAGENET,
    KERAS,
    LAYERS,
    MODELS,
    SETTINGS,
    Members,
    aside,
    asides,
    lazily,
    package,
)
from convcli.network.readers.keras.pasted import PastedLines, leftover
from convcli.network.readers.python.language.values import MISSING

__all__ = ["PACKAGES", "find_bare", "gather", "leftover", "start_afresh"]
gather = PastedLines

_TYPES = "float16 bfloat16 float32 float64 int8 uint8 int16 int32 int64 bool string complex64"
_FUNCTIONS = ops.between_layers(ops.TENSORFLOW)
_TENSORFLOW: dict[str, Members] = {
    "": {
        **_FUNCTIONS,
        **{name: name for name in _TYPES.split()},
        **dict.fromkeys(
            ("random_normal_initializer", "zeros_initializer"), stand_ins.make_initializer
        ),
        **dict.fromkeys(
            (
                "constant_initializer",
                "truncated_normal_initializer",
                "ones_initializer",
                "random_uniform_initializer",
            ),
            stand_ins.make_initializer,
        ),
        "newaxis": None,
        "__version__": "2.22.0",
        "Variable": stand_ins.make_variable,
        "Tensor": KerasTensor,
        "TensorShape": TensorShape,
        "function": stand_ins.decorate,
        "is_tensor": is_tensor,
        **asides(
            "tf",
            "data io config distribute summary train strings GradientTape device name_scope print "
            "debugging test saved_model lite optimizers losses metrics TensorSpec "
            "get_logger audio",
        ),
    },
    **dict.fromkeys((".math", ".nn", ".dtypes", ".signal"), _FUNCTIONS),
    ".linalg": _FUNCTIONS | ops.between_layers(ops.formulas.LINALG),
    ".image": {
        **_FUNCTIONS,
        **ops.between_layers(ops.formulas.IMAGE),
        "ResizeMethod": lazily(stand_ins.Words),
    },
    ".random": {**KERAS[".random"], "set_seed": aside("set_seed")},
    ".initializers": KERAS[".initializers"],
    ".nest": {"flatten": flatten_nest, "map_structure": map_nest},
}
_KERAS_ROOTS = (
    *("keras", "tf_keras", "keras_core", "tensorflow.keras", "tensorflow.python.keras"),
    *("tensorflow.compat.v1.keras", "tensorflow.compat.v2.keras", "tensorflow.contrib.keras"),
)
_CONTRIB_MODULES = [
    f"keras_contrib.layers{path}"
    for path in ("", ".normalization", ".normalization.instancenormalization")
]
PACKAGES: dict[str, Members] = {
    **{root + path: members for root in _KERAS_ROOTS for path, members in KERAS.items()},
    **{f"keras.src{path}": members for path, members in KERAS.items()},
    **{
        f"tensorflow{root}{path}": members
        for root in ("", ".compat.v1", ".compat.v2")
        for path, members in _TENSORFLOW.items()
    },
    **{
        f"keras.src.applications.{file}": applications.members_of(file)
        for file in ("imagenet_utils", "resnet")
    },
    "keras_applications.imagenet_utils": IMAGENET,
    "keras.src.backend.common": SETTINGS,
    **{
        path: {"InstanceNormalization": lazily(stock_class, "InstanceNormalization")}
        for path in _CONTRIB_MODULES
    },
    "tensorflow_addons": asides("tfa", "optimizers losses metrics callbacks"),
    "tensorflow_addons.layers": {
        **{name: LAYERS[name] for name in ("GroupNormalization", "SpectralNormalization")},
        **{
            name: lazily(stock_class, f"Addons>{name}")
            for name in ("InstanceNormalization", "GELU")
        },
    },
    "keras.src.utils.file_utils": {"exists": lambda path: False, "get_file": aside("get_file")},
}
_BARE: Members = {
    **LAYERS,
    **MODELS,
    "keras": package("keras"),
    **dict.fromkeys(("tf", "tensorflow"), package("tensorflow")),
    "K": package("keras.backend"),
    **{name: package(f"keras.{name}") for name in ("layers", "models", "ops", "applications")},
    **KERAS[".applications"],
    **asides("keras", "regularizers optimizers initializers l1 l2 l1_l2 Adam SGD RMSprop"),
}


def find_bare(name: str) -> Any:
    found = _BARE.get(name, MISSING)
    return found.fget(None) if isinstance(found, property) and found.fget else found


def start_afresh() -> None:
    """A model that is built on request numbers its layers as the first one would."""
    stand_ins.clear_session()
