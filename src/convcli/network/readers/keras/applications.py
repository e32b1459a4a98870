"""keras.applications, read from the source of the installed Keras, which is never imported."""

import os
from collections.abc import Callable
from typing import Any

from convcli import files
from convcli.network.readers.python import packages
from convcli.network.readers.python.language.parsing import SourceFile, parse
from convcli.network.readers.python.language.run import Scope, current
from convcli.network.readers.python.language.statements import execute
from convcli.network.readers.python.language.values import MISSING

# Each file, with its models.
FAMILIES = {
    "convnext": [f"ConvNeXt{size}" for size in ("Tiny", "Small", "Base", "Large", "XLarge")],
    "densenet": ["DenseNet121", "DenseNet169", "DenseNet201"],
    "efficientnet": [f"EfficientNetB{size}" for size in range(8)],
    "efficientnet_v2": [f"EfficientNetV2{size}" for size in ("B0", "B1", "B2", "B3", *"SML")],
    "inception_resnet_v2": ["InceptionResNetV2"],
    "inception_v3": ["InceptionV3"],
    "mobilenet": ["MobileNet"],
    "mobilenet_v2": ["MobileNetV2"],
    "mobilenet_v3": ["MobileNetV3Small", "MobileNetV3Large"],
    "nasnet": ["NASNetMobile", "NASNetLarge"],
    "resnet": ["ResNet50", "ResNet101", "ResNet152"],
    "resnet_v2": ["ResNet50V2", "ResNet101V2", "ResNet152V2"],
    "vgg16": ["VGG16"],
    "vgg19": ["VGG19"],
    "xception": ["Xception"],
}


def builder(file: str, name: str) -> Callable[..., Any]:
    def build(*args: Any, **keywords: Any) -> Any:
        run = current()
        scope = _read(file)
        if scope is None or (function := scope.find(name)) is MISSING:
            absent = run.unknown(f"{name} comes with Keras 3, which is not installed", "layer")
            absent.fix = packages.advise_installing("keras")
            return absent
        # A path to weights changes no size, and need not exist here.
        if (
            not isinstance(weights := keywords.get("weights", "imagenet"), str)
            or weights != "imagenet"
        ):
            keywords["weights"] = None
        with run.strictly():
            return function(*args, **keywords)

    return build


def _read(file: str) -> Scope | None:
    run = current()
    scopes: dict[str, Scope] = run.state.setdefault("keras.applications", {})
    paths = (
        os.path.join(place, "keras", "src", "applications", f"{file}.py")
        for place in packages.installed_folders()
    )
    if file not in scopes and (path := next(filter(os.path.isfile, paths), None)):
        source = SourceFile(path, f"{file}.py", is_installed=True)
        text = files.read_bytes(path).decode()
        scopes[file] = Scope(run, source)
        with run.strictly(False):
            execute(parse(text, source), scopes[file])
    return scopes.get(file)


def obtain_input_shape(*args: Any, **keywords: Any) -> Any:
    """Models written in the style of these call it by its old name, and with its old keyword."""
    if "include_top" in keywords:
        keywords["require_flatten"] = keywords.pop("include_top")
    if (scope := _read("imagenet_utils")) is None:
        return current().unknown("_obtain_input_shape is read from Keras 3's source", "data")
    return scope.find("obtain_input_shape")(*args, **keywords)


def members_of(file: str) -> dict[str, property]:
    """What the other files import from this one."""
    names = "obtain_input_shape correct_pad validate_activation ResNet stack_residual_blocks_v2"
    return {name: _member(file, name) for name in names.split()}


def _member(file: str, name: str) -> property:
    return property(lambda _: scope.find(name) if (scope := _read(file)) else MISSING)
