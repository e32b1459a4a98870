"""PyTorch's meaning on shapes, as a library of the source reader. PyTorch is not imported."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import MISSING, words
from convcli.network.readers.python.standard.builtins import (
    decorator,
    is_instance_of,
    unchanged,
    unread,
)
from convcli.network.readers.python.torch import (
    containers,
    creation,
    indexing,
    losses,
    nn,
    queries,
    recurrent,
    utilities,
)
from convcli.network.readers.python.torch.attention import ATTENTION_LAYERS
from convcli.network.readers.python.torch.catalogue import LAYERS
from convcli.network.readers.python.torch.functional import FUNCTIONAL
from convcli.network.readers.python.torch.leaf import to_tuple
from convcli.network.readers.python.torch.model import Pasted as gather  # noqa: N813
from convcli.network.readers.python.torch.module import Module
from convcli.network.readers.python.torch.on_demand import OnDemand
from convcli.network.readers.python.torch.tensor import (
    FUNCTIONS,
    Buffer,
    DType,
    Parameter,
    Size,
    Tensor,
)

__all__ = ["PACKAGES", "find_bare", "gather", "indexing", "queries"]  # which add to Tensor


def _no(*args: Any, **keywords: Any) -> bool:
    return False


def _import(path: str) -> Any:
    return current().import_module(path, 0, current().source)


def _data(reason: str) -> Any:
    return lambda *args, **keywords: current().unknown(reason, "data")


_CONTAINERS = words("Sequential ModuleList ModuleDict ParameterList ParameterDict DataParallel")
_NN: dict[str, Any] = {
    **LAYERS,
    **{kind.__name__: kind for kind in (*recurrent.RECURRENT_LAYERS, *ATTENTION_LAYERS)},
    **{name: getattr(containers, name) for name in _CONTAINERS},
    "Module": Module,
    "Parameter": Parameter,
    "Buffer": Buffer,
}
_ALL_NN = OnDemand("torch.nn", _NN)
_ALL_FUNCTIONAL = OnDemand("torch.nn.functional", FUNCTIONAL)
_PRIVATE = {
    "_BatchNorm": nn.BatchNorm,
    "_InstanceNorm": nn.InstanceNorm,
    "_ConvNd": nn.ConvNd,
    "_Loss": losses.Loss,
    "_WeightedLoss": losses.WeightedLoss,
}
_TUPLES = {
    name: partial(to_tuple, count)
    for count, name in enumerate(words("_single _pair _triple _quadruple"), 1)
}
_MODES = dict.fromkeys(
    words("no_grad enable_grad inference_mode set_grad_enabled autocast"), decorator
)
_NORMS = {
    one.__name__: one
    for one in (utilities.weight_norm, utilities.spectral_norm, utilities.remove_weight_norm)
}
_INITS = words("""
    uniform normal trunc_normal constant ones zeros eye dirac xavier_uniform xavier_normal
    kaiming_uniform kaiming_normal orthogonal sparse
""")
_AUTOGRAD = {"Variable": unchanged, "Function": utilities.Function}
_SHARED = words("""
    conv1d conv2d conv3d conv_transpose1d conv_transpose2d max_pool1d max_pool2d avg_pool1d
    layer_norm group_norm prelu pixel_shuffle pixel_unshuffle cosine_similarity rms_norm
    conv_transpose3d max_pool3d adaptive_avg_pool1d pairwise_distance channel_shuffle
""")
_LIGHTNING = {
    "LightningModule": utilities.LightningModule,
    "Trainer": _data("A Trainer is not read"),
}
_TORCH = {
    **FUNCTIONS,
    **creation.DTYPES,
    **_MODES,
    **{name: FUNCTIONAL[name] for name in _SHARED},
    **dict.fromkeys(words("manual_seed save _assert set_num_threads"), unread),
    **dict.fromkeys(words("is_grad_enabled is_autocast_enabled"), _no),
    **dict.fromkeys(words("finfo iinfo"), lambda *args: utilities.Limits()),
    "Tensor": Tensor,
    "Size": Size,
    "dtype": DType,
    "device": creation.Device,
    "pi": math.pi,
    "inf": math.inf,
    "compile": decorator,
    "is_tensor": is_instance_of(Tensor),
    "get_default_device": creation.Device,
    "get_default_dtype": lambda: creation.DTYPES["float"],
    "__version__": "2.13.0",
}
_INNER_NN = OnDemand("torch.nn", _NN | _PRIVATE)
_DISTRIBUTIONS = words("""
    normal log_normal multivariate_normal categorical one_hot_categorical bernoulli uniform beta
    gamma laplace dirichlet independent kl
""")
PACKAGES: dict[str, Mapping[str, Any]] = {
    "torch": OnDemand("torch", _TORCH),
    "torch.nn": _ALL_NN,
    "torch.nn.modules": _ALL_NN,
    **{
        f"torch.nn.modules.{name}": _INNER_NN
        for name in words("""
            module container conv linear batchnorm instancenorm normalization activation pooling
            dropout padding upsampling flatten rnn transformer loss sparse distance
        """)
    },
    "torch.nn.modules.utils": _TUPLES,
    "torch.nn.parameter": _NN,
    "torch.nn.parallel": dict.fromkeys(
        ("DataParallel", "DistributedDataParallel"), containers.DataParallel
    )
    | {"data_parallel": lambda module, inputs, *args, **options: module(inputs)},
    "torch.nn.functional": _ALL_FUNCTIONAL,
    **dict.fromkeys(
        ("torch.nn.quantized", "torch.ao.nn.quantized"), OnDemand("torch.nn.quantized")
    ),
    "torch.nn.init": {
        **{name + end: utilities.initialise for name in _INITS for end in ("", "_")},
        "calculate_gain": lambda *args, **options: current().unknown(
            "A gain is not read", "number"
        ),
        "_calculate_fan_in_and_fan_out": utilities.fans,
    },
    "torch.nn.utils": _NORMS | dict.fromkeys(("clip_grad_norm_", "clip_grad_value_"), unread),
    "torch.nn.utils.parametrizations": _NORMS,
    "torch.nn.utils.rnn": OnDemand(
        "torch.nn.utils.rnn",
        {
            "PackedSequence": recurrent.PackedSequence,
            "pack_padded_sequence": recurrent.pack,
            "pad_packed_sequence": recurrent.unpack,
        },
    ),
    "torch.autograd": _AUTOGRAD,
    "torch.autograd.function": _AUTOGRAD,
    "torch._six": {
        "container_abcs": property(lambda _: _import("collections.abc")),
        "inf": math.inf,
    },
    "torch.accelerator": {"is_available": _no},
    "torch.functional": OnDemand(
        "torch", FUNCTIONS | {"F": property(lambda _: _import("torch.nn.functional"))}
    ),
    "torch.autograd.variable": _AUTOGRAD,
    "torch.nn.utils.weight_norm": _NORMS,
    "torch.nn.utils.spectral_norm": _NORMS,
    **{
        f"torch.{name}": OnDemand(f"torch.{name}")
        for name in words("fft linalg special distributions")
    },
    **{f"torch.distributions.{name}": OnDemand("torch.distributions") for name in _DISTRIBUTIONS},
    "torch.cuda": {
        "is_available": _no,
        "device_count": lambda: 0,
        "FloatTensor": FUNCTIONS["FloatTensor"],
        "LongTensor": FUNCTIONS["LongTensor"],
    },
    "torch.backends.mps": {"is_available": _no},
    "torch.distributed": {"is_available": _no, "is_initialized": _no},
    "torch.jit": {
        **dict.fromkeys(
            words("script script_method trace ignore unused export interface"), decorator
        ),
        **dict.fromkeys(("is_scripting", "is_tracing"), _no),
        "annotate": lambda kind, value: value,
        "ScriptModule": Module,
    },
    "torch.compiler": {"is_compiling": _no, "is_exporting": _no},
    "torch.onnx": {"is_in_onnx_export": _no},
    "torch.overrides": dict.fromkeys(("has_torch_function", "has_torch_function_variadic"), _no),
    "torch.fx": {"wrap": decorator},
    "torch.hub": {
        "load": utilities.load_from_hub,
        "load_state_dict_from_url": _data("Stored weights are not read"),
    },
    "torch.utils.model_zoo": {"load_url": _data("Stored weights are not read")},
    "torch.utils.checkpoint": {
        "checkpoint": utilities.checkpoint,
        "checkpoint_sequential": lambda parts, segments, input, **_: containers.Sequential(*parts)(
            input
        ),
    },
    **dict.fromkeys(
        ("torch.quantization", "torch.ao.quantization"),
        dict.fromkeys(("QuantStub", "DeQuantStub"), nn.Identity),
    ),
    **dict.fromkeys(("pytorch_lightning", "lightning", "lightning.pytorch"), _LIGHTNING),
    "torchinfo": {"summary": utilities.summary},
    "torchsummary": {"summary": partial(utilities.summary, batch=(1,))},
}
_USUAL_IMPORTS = {
    "torch": "torch",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "init": "torch.nn.init",
    "models": "torchvision.models",
    "torchvision": "torchvision",
    "optim": "torch.optim",
}


def find_bare(name: str) -> Any:
    if name in _USUAL_IMPORTS:
        return _import(_USUAL_IMPORTS[name])
    if name in ("DropPath", "StochasticDepth", "DeformConv2d"):
        return nn.DeformConv2d if name == "DeformConv2d" else nn.Identity
    if name[:1].isupper() and (found := _AUTOGRAD.get(name) or _ALL_NN.get(name)):
        return found
    if not (current().state.get("is_pasted") and name[2:]):
        return MISSING
    tables = (FUNCTIONAL, FUNCTIONS, _ALL_FUNCTIONAL, OnDemand("torch"))
    return next((table[name] for table in tables if name in table), MISSING)
