"""What each module of Keras holds, by its path."""

from collections.abc import Callable
from typing import Any

from convcli.network.readers.keras import applications, cloning, datasets, ops, stand_ins, texts
from convcli.network.readers.keras.framework import models, wrappers
from convcli.network.readers.keras.framework.activations import ACTIVATIONS
from convcli.network.readers.keras.framework.calls import session
from convcli.network.readers.keras.framework.layer import Layer
from convcli.network.readers.keras.framework.sequential import Sequential
from convcli.network.readers.keras.framework.stock import stock_class
from convcli.network.readers.keras.framework.tensors import (
    KerasTensor,
    Symbol,
)
from convcli.network.readers.keras.table import ROWS
from convcli.network.readers.keras.table.settings import per_axis
from convcli.network.readers.python.language.run import current

Members = dict[str, Any]


def lazily(make: Callable[..., Any], *args: Any) -> property:
    return property(lambda _: make(*args))


def aside(name: str) -> property:
    """Something that holds no layers, and leaves a model alone."""
    return lazily(lambda: current().unknown(f"{name} is not read", "data"))


def asides(prefix: str, names: str) -> Members:
    return {name: aside(f"{prefix}.{name}") for name in names.split()}


class _Asides(dict[str, Any]):
    """A module that has little else."""

    def __init__(self, path: str, **members: Any) -> None:
        super().__init__(members)
        self.path = path

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name) or aside(f"keras.{self.path}.{name}")


def package(path: str) -> property:
    def find() -> Any:
        return current().import_module(path, 0, current().source)

    return lazily(find)


LAYERS: Members = {
    **{
        name: lazily(stock_class, name)
        for name in ROWS
        if name.isidentifier() and name != "InstanceNormalization"
    },
    **{
        name.lower(): stand_ins.merging(name)
        for name in "Add Subtract Multiply Average Maximum Minimum Concatenate Dot".split()  # noqa: SIM905
    },
    **{
        kind.__name__: kind
        for kind in (
            *(Layer, models.InputLayer, wrappers.Wrapper, wrappers.TimeDistributed, wrappers.RNN),
            *(wrappers.Bidirectional, wrappers.StackedRNNCells, wrappers.Lambda),
            wrappers.SpectralNormalization,
        )
    },
    "AbstractRNNCell": Layer,
    "Input": models.make_input,
    "InputSpec": stand_ins.InputSpec,
    "merge": stand_ins.merge,
}
MODELS: Members = {
    **dict.fromkeys(("Model", "Functional"), models.Model),
    "Sequential": Sequential,
    "clone_model": cloning.clone_model,
    **dict.fromkeys(("model_from_json", "model_from_config"), cloning.model_from_config),
    "Input": models.make_input,
}
SETTINGS: Members = {
    "image_data_format": lambda: session().data_format,
    "image_dim_ordering": lambda: "tf" if session().data_format == "channels_last" else "th",
    **dict.fromkeys(("set_image_data_format", "set_image_dim_ordering"), stand_ins.set_data_format),
    "backend": lambda: "tensorflow",
    "floatx": lambda: "float32",
    "epsilon": lambda: 1e-7,
    "clear_session": stand_ins.clear_session,
    "is_keras_tensor": lambda value: isinstance(value, Symbol),
    "get_uid": lambda prefix="": session().names.update([prefix]) or session().names[prefix],
    **asides("backend", "name_scope set_floatx set_learning_phase learning_phase set_session"),
    **asides("backend", "dtype eval get_value set_value function get_session update"),
    "normalize_data_format": lambda value: value or session().data_format,
}
_UTILITIES: Members = {
    "to_categorical": datasets.to_categorical,
    "pad_sequences": texts.pad_sequences,
    "get_source_inputs": stand_ins.source_inputs,
    "register_keras_serializable": stand_ins.decorate,
    "normalize_tuple": lambda value, n, name="", **options: per_axis(value, name, n, least=0),
    **dict.fromkeys(("get_custom_objects", "custom_object_scope"), stand_ins.note_custom_objects),
    **asides(
        "keras.utils",
        "plot_model model_to_dot get_file set_random_seed Sequence PyDataset load_img img_to_array "
        "image_dataset_from_directory text_dataset_from_directory audio_dataset_from_directory "
        "timeseries_dataset_from_array normalize array_to_img Progbar",
    ),
}
_INITIALIZERS = """
    Zeros Ones Constant RandomNormal RandomUniform TruncatedNormal GlorotUniform GlorotNormal
    HeNormal HeUniform VarianceScaling Orthogonal LecunNormal LecunUniform Identity zeros ones
    constant glorot_normal glorot_uniform he_normal he_uniform lecun_normal lecun_uniform
    random_normal random_uniform truncated_normal orthogonal
"""
_PREPROCESS = {"preprocess_input": ops.arithmetic.pointwise("preprocess")}
_APPLICATIONS = {
    file: {name: applications.builder(file, name) for name in names}
    for file, names in applications.FAMILIES.items()
}
_APPLICATIONS["resnet50"] = _APPLICATIONS["resnet"]
_OLD_LAYER_MODULES = """
    core convolutional pooling normalization recurrent embeddings advanced_activations noise
    wrappers local convolutional_recurrent experimental experimental.preprocessing preprocessing
    normalization.batch_normalization layer
"""
_ASIDE_MODULES = """
    optimizers callbacks regularizers constraints preprocessing mixed_precision
    preprocessing.image distribution
"""
IMAGENET = {**_PREPROCESS, "_obtain_input_shape": applications.obtain_input_shape}
KERAS: dict[str, Members] = {
    "": {
        **MODELS,
        "Layer": Layer,
        "Variable": stand_ins.make_variable,
        "KerasTensor": KerasTensor,
        "InputSpec": stand_ins.InputSpec,
        "name_scope": aside("name_scope"),
        "__version__": "3.16.0",  # the version whose meaning is followed
    },
    **{f".{name}": _Asides(name) for name in _ASIDE_MODULES.split()},
    **{f".{name}": _Asides(name, **ops.formulas.LOSSES) for name in ("losses", "metrics")},
    ".preprocessing.text": _Asides("preprocessing.text", Tokenizer=texts.Tokenizer),
    ".preprocessing.sequence": _Asides("preprocessing.sequence", pad_sequences=texts.pad_sequences),
    **{f".layers.{name}": LAYERS for name in _OLD_LAYER_MODULES.split()},
    **dict.fromkeys((".layers", ".layers.merge"), LAYERS),
    **dict.fromkeys((".models", ".engine.training"), MODELS),
    **{
        f".engine{path}": {**LAYERS, **MODELS, **_UTILITIES}
        for path in ("", ".topology", ".base_layer", ".input_layer")
    },
    **dict.fromkeys(
        (".utils", ".utils.np_utils", ".utils.layer_utils", ".utils.generic_utils", ".saving"),
        _UTILITIES,
    ),
    **dict.fromkeys((".utils.vis_utils", ".utils.data_utils", ".utils.conv_utils"), _UTILITIES),
    **dict.fromkeys((".ops", ".ops.nn", ".ops.numpy", ".ops.image", ".ops.linalg"), ops.KERAS_OPS),
    ".ops.operation_utils": _UTILITIES,
    ".backend": {
        **ops.between_layers(ops.BACKEND),
        **SETTINGS,
        "variable": stand_ins.make_variable,
    },
    **dict.fromkeys((".config", ".backend.config"), SETTINGS),
    ".activations": {name: ops.SHARED[name] for name in ACTIVATIONS}
    | {"glu": ops.KERAS_OPS["glu"]}
    | {"get": lambda one: one if callable(one) else ops.SHARED[one or "linear"]},
    ".initializers": {
        **dict.fromkeys(_INITIALIZERS.split(), stand_ins.make_initializer),
        "get": stand_ins.make_initializer,
    },
    ".random": {
        **dict.fromkeys(("normal", "uniform", "truncated_normal", "randint"), ops.SHARED["zeros"]),
        "dropout": ops.SHARED["dropout"],
        "categorical": ops.formulas.categorical,
        "SeedGenerator": aside("SeedGenerator"),
    },
    ".applications": {name: one for file in _APPLICATIONS.values() for name, one in file.items()},
    ".applications.imagenet_utils": IMAGENET,
    **{f".applications.{file}": {**own, **_PREPROCESS} for file, own in _APPLICATIONS.items()},
    **{f".datasets.{name}": {"load_data": load} for name, load in datasets.LOADERS.items()},
}
