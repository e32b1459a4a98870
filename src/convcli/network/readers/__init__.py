"""Every way to give a network, read into one `Model`. Each reader is imported only when needed."""

import io
import os
import re

from convcli import files, limits
from convcli.errors import ConvError, UsageError, listed
from convcli.network.model import Model
from convcli.options.networks import SizingOptions

BUILT_IN = ("lenet5", "alexnet", "vgg16", "resnet18", "resnet50", "mobilenet_v2", "unet")
BUILT_IN_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "builtin")
LONGEST_TEXT = 100 * limits.LAYERS
_LARGEST_FILE = 100 * LONGEST_TEXT  # of text: a notebook holds its pictures too
_LARGEST_ONNX = 2**31  # protobuf's own limit

_FILE_NAME = (
    r"(?i)[^()\n;=#]*([/\\][^()\n;=]*|"
    r"\.(net|txt|py|ipynb|onnx|pth?|ckpt|bin|safetensors|h5|keras|json))"
)
_PRINTED = r"(?m)^[ \t]*\([^()\s]+\): "  # a child in print(model)
_OWN_LINE = r"(?m)^(conv|dense|relu|flatten|repeat|input|batchnorm|maxpool|avgpool)(\(\d|;|$)"
_NO_UNKNOWNS = "Only PyTorch and Keras source has values to be given."


def read_model(options: SizingOptions) -> Model:
    """Read a built-in name, a file, standard input, a live model, or the text itself."""
    net = options.net
    if isinstance(net, str) and (name := _built_in(net)):
        from convcli.network.readers import short

        _refuse_choices(options)
        text = files.read_bytes(os.path.join(BUILT_IN_FOLDER, f"{name}.net")).decode()
        return short.read_built_in(text, options.num_classes)
    options.refuse(
        f"Only {listed(BUILT_IN, 'and')} take a number of classes. "
        "For source, give it in the call: --model 'Net(num_classes=5)'.",
        "num_classes",
    )
    if not isinstance(net, str | os.PathLike):
        _refuse_choices(options)
        return _read_live(net, options.size)
    source = os.fspath(net)
    is_file = source == files.STANDARD or os.path.exists(source) or source is not net
    if is_file or re.fullmatch(_FILE_NAME, source[:300]):
        return _read_file(source, options)
    return _read_text(source, None, options)


def _refuse_choices(options: SizingOptions) -> None:
    options.refuse("Only source and checkpoints hold models to choose from.", "model")
    options.refuse(_NO_UNKNOWNS, "set")


def _built_in(source: str) -> str | None:
    """The built-in network that `source` names, however it is spelt, unless it is a file."""
    names = {name.replace("_", ""): name for name in BUILT_IN}
    name = names.get(source.lower().replace("-", "").replace("_", "").replace(" ", "").strip())
    return None if name is None or os.path.isfile(source) else name


def _read_live(net: object, size: object) -> Model:
    packages = {kind.__module__.partition(".")[0] for kind in type(net).__mro__}
    if packages & {"keras", "tf_keras"}:
        from convcli.network.readers import keras

        return keras.read_live(net)
    if "torch" in packages and hasattr(net, "named_modules"):
        from convcli.network.readers import live

        return live.read(net, size)
    what = "a class. Make a model of it" if isinstance(net, type) else f"a {type(net).__name__}"
    raise UsageError(f"net takes text, a path, or a PyTorch or Keras model, but this is {what}.")


def _read_file(source: str, options: SizingOptions) -> Model:
    from convcli.network.readers.formats import identify

    name = files.display_name(source)
    if os.path.isfile(os.path.join(source, "saved_model.pb")):
        source = os.path.join(source, "saved_model.pb")
    with files.reading(source) as stream:
        file = stream if stream.seekable() else io.BytesIO(stream.read())
        kind = identify(file, name)
        if kind in ("safetensors", "checkpoint"):
            from convcli.network.readers import checkpoints

            options.refuse(_NO_UNKNOWNS, "set")
            read = (
                checkpoints.read_pickled if kind == "checkpoint" else checkpoints.read_safetensors
            )
            return read(file, name, options.model)
        if kind == "text":
            data = file.read(_LARGEST_FILE + 1)
            limits.check(len(data), _LARGEST_FILE, name, "bytes")
            path = None if source == files.STANDARD else source
            return _read_text(files.decode(data, name), path, options)
        _refuse_choices(options)
        if kind == "onnx":
            limits.check(file.seek(0, io.SEEK_END), _LARGEST_ONNX, name, "bytes")
            file.seek(0)
            from convcli.network.readers import onnx

            return onnx.read(file.read(), name)
    if not os.path.isfile(source):
        raise UsageError("A saved Keras model cannot be read from a pipe. Give its name.")
    from convcli.network.readers import keras

    return keras.read_saved(source)


def _read_text(text: str, path: str | None, options: SizingOptions) -> Model:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").lstrip("\ufeff")
    is_json = text.lstrip().startswith("{")
    is_notebook = is_json and '"cell_type"' in text
    if not is_notebook:
        limits.check(len(text), LONGEST_TEXT, "The network's text", "characters")
    lines = (line.lstrip() for line in text.split("\n"))
    is_source = is_notebook or any(
        line.startswith(("import ", "from ", "class ")) for line in lines
    )
    may_be_ours = not is_source or (not is_notebook and re.search(_OWN_LINE, text))
    if may_be_ours and (model := _read_listing(text, is_json)):
        _refuse_choices(options)
        return model
    from convcli.network.readers import python, short

    has_choices = options.model is not None or options.set_values
    if not is_notebook and not has_choices and (model := short.read_source(text)):
        return model
    return python.read(text, path, options.model, options.set_values)


def _read_listing(text: str, is_json: bool) -> Model | None:
    """A text that lists the layers of one network. None if it is a framework's Python."""
    if is_json:
        return _read_json(text)
    if re.search(_PRINTED, text):
        from convcli.network.readers import printed

        return printed.read(text)
    from convcli.network.readers import short

    return short.read(text)


def _read_json(text: str) -> Model:
    if '"class_name"' not in text:
        raise ConvError(
            "This JSON is neither a Keras model nor a notebook. For a model from Hugging Face, "
            "give its .safetensors file."
        )
    from convcli.network.readers import keras

    return keras.read_json(text)
