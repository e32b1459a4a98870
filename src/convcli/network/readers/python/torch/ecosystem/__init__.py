"""The packages that PyTorch models lean on.

Where torchvision or timm is installed, its own source is read. STAND_INS serve where it is not,
and PACKAGES always do, for plumbing that decides no size.
"""

import re
from collections.abc import Mapping
from typing import Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.calls import makes_layers
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown, known, words
from convcli.network.readers.python.standard.builtins import decorator, invoke, nothing, unchanged
from convcli.network.readers.python.standard.records import Enum
from convcli.network.readers.python.torch import nn, utilities
from convcli.network.readers.python.torch.ecosystem import blocks, einops, stock, transforms
from convcli.network.readers.python.torch.on_demand import OnDemand


class Weights(Object):
    def __init__(self, url: Any = "", transforms: Any = None, meta: Any = None) -> None:
        self.meta = meta


class WeightsEnum(Enum):
    get_state_dict = transforms = nothing

    @classmethod
    def verify(cls, choice: Any) -> Any:
        known(choice)
        return cls.__members__[choice.rpartition(".")[2]] if isinstance(choice, str) else choice

    @property
    def meta(self) -> Any:
        return self.value.meta


def _accept_pretrained(**defaults: tuple[str, Any]) -> Any:
    """torchvision's handle_legacy_interface."""

    def decorate(builder: Function) -> Function:
        def build(args: Any, keywords: dict[str, Any]) -> dict[str, Any]:
            keywords |= zip(builder.parameters, args, strict=False)
            for name, (old_name, default) in defaults.items():
                if isinstance(keywords.get(old_name), str):  # any text is true
                    keywords[old_name] = bool(keywords[old_name])
                choice = keywords.pop(old_name, keywords.get(name, builder.defaults.get(name)))
                if isinstance(choice, Unknown) and builder.__name__ not in (
                    "googlenet",
                    "inception_v3",
                ):
                    choice = None  # stored weights must fit the model as it is built without them
                if isinstance(choice, int):
                    choice = (
                        (invoke(default, keywords) if callable(default) else default)
                        if choice
                        else None
                    )
                keywords[name] = choice
            return keywords

        builder.adapt = build
        return builder

    return decorate


@makes_layers
def _create_model(model_name: Any, pretrained: Any = False, **options: Any) -> Any:
    known(model_name)
    run = current()
    models = run.import_module("timm.models", 0, run.source)
    if isinstance(models.member(model_name.partition(".")[0]), Unknown):
        model_name = _find_new_name(model_name, models)
    name, _, tag = model_name.partition(".")
    if isinstance(builder := models.member(name), Unknown):
        absent = run.unknown(f"timm has no {name[:60]}", "layer")
        return builder.derive("layer") if builder.fix else absent
    options = {"pretrained_cfg": tag or None} | options
    settings = {key: value for key, value in options.items() if value is not None}
    for key in words("checkpoint_path cache_dir scriptable exportable no_jit"):
        settings.pop(key, None)
    return invoke(builder, **settings)


def _find_new_name(old: str, models: Any) -> str:
    """Each of timm's files ends with a table of the names that it has given up."""
    entry = rf"register_model_deprecations\(__name__[^)]*'{re.escape(old)}': '([\w.]+)'"
    files = (one for one in getattr(models.scope, "star_imports", ()) if one.path)
    return next((found[1] for one in files if (found := re.search(entry, one.text))), old)


def _find_configuration(variant: Any, allow_unregistered: Any = True) -> Any:
    """timm's registry is filled by importing every model. This reads just the caller's entry."""
    run = current()
    for scope in reversed(run.calls):
        table = scope.module.find("default_cfgs")
        known(table)
        entries = [
            pair
            for pair in (table.items() if isinstance(table, dict) else ())
            if variant in (pair[0].partition(".")[0], pair[0].rstrip("*"))
        ]
        if entries:
            name, entry = min(entries, key=_precedence)
            kind = run.import_module("timm.models._pretrained", 0, run.source).member(
                "PretrainedCfg"
            )
            architecture, _, tag = name.partition(".")
            return invoke(kind, **entry | {"architecture": architecture, "tag": tag})
    if "." in variant:
        raise ConvError(f"timm has no weights called {variant[:80]}.")
    return None


def _precedence(pair: tuple[str, dict[str, Any]]) -> int:
    name, entry = pair
    has_weights = any(entry.get(key) for key in ("url", "file", "hf_hub_id"))
    return 0 if has_weights and "." not in name else 1 if name.endswith("*") else 3 - has_weights


def _extract_features(*args: Any, **options: Any) -> Unknown:
    """torch.fx runs the model to find what it may drop."""
    return current().unknown("create_feature_extractor is not read", "layer")


def _names(count: int) -> Any:
    return property(lambda _: [""] * count)


_TIMM_REGISTRY = {
    "register_model": unchanged,
    "generate_default_cfgs": unchanged,
    "get_pretrained_cfg": _find_configuration,
    "register_model_deprecations": nothing,
}
_TIMM_INITS = dict.fromkeys(
    words("trunc_normal_ trunc_normal_tf_ lecun_normal_ variance_scaling_"), utilities.initialise
)
PACKAGES: dict[str, Mapping[str, Any]] = {
    **einops.PACKAGES,
    **transforms.PACKAGES,
    "torchaudio.transforms": OnDemand("torchaudio.transforms", home="ecosystem.audio"),
    "torchvision": {"__version__": "0.28.0"},
    "torchvision.ops": {"DeformConv2d": nn.DeformConv2d},
    "torchvision.utils": {"_log_api_usage_once": nothing, "save_image": nothing},
    "torchvision.models._api": {
        "register_model": decorator,
        "Weights": Weights,
        "WeightsEnum": WeightsEnum,
    },
    "torchvision.models.feature_extraction": {"create_feature_extractor": _extract_features},
    "torchvision.models._meta": {
        "_IMAGENET_CATEGORIES": _names(1000),
        "_COCO_CATEGORIES": _names(91),
        "_VOC_CATEGORIES": _names(21),
        "_KINETICS400_CATEGORIES": _names(400),
    },
    "torchvision.models._utils": {"handle_legacy_interface": _accept_pretrained},
    "timm": {"create_model": _create_model},
    "timm.models": {"create_model": _create_model, "register_model": unchanged},
    "timm.models.registry": _TIMM_REGISTRY,
    "timm.models._registry": _TIMM_REGISTRY,
    "timm.models._builder": {
        "load_pretrained": nothing,
    },
    "timm.layers.weight_init": _TIMM_INITS,
    "timm.layers": _TIMM_INITS,
    "timm.data": {
        f"{data}_{figure}": (0.5,) * 3
        for data in words("IMAGENET_DEFAULT IMAGENET_INCEPTION IMAGENET_DPN OPENAI_CLIP")
        for figure in ("MEAN", "STD")
    },
}
_TIMM_LAYERS = {**blocks.TIMM, **_TIMM_INITS}
STAND_INS: dict[str, dict[str, Any]] = {
    "torchvision.models": stock.MODELS,
    **{
        f"torchvision.models.{name}": stock.MODELS
        for name in words("resnet vgg densenet mobilenet mobilenetv2")
    },
    "torchvision.ops": blocks.TORCHVISION,
    "torchvision.ops.misc": blocks.TORCHVISION,
    **{
        f"{package}{part}": _TIMM_LAYERS
        for package in ("timm.layers", "timm.models.layers")
        for part in ("", ".helpers", ".drop", ".mlp", ".weight_init")
    },
    "timm.models.vision_transformer": _TIMM_LAYERS | {"_cfg": lambda url="", **settings: settings},
}
