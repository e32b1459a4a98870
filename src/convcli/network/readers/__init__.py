"""Every way to give a network, read into one graph. Each reader is imported only when needed."""

import os
import re
from collections.abc import Callable

from convcli import files, limits
from convcli.errors import ConvError
from convcli.network.graph import Network
from convcli.network.sizes import Shape

BUILT_IN = ("lenet5", "alexnet", "vgg16", "resnet18", "resnet50", "mobilenet_v2", "unet")
BUILT_IN_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "builtin")
LONGEST_TEXT = 100 * limits.LAYERS

# The network for a given input. Only ONNX needs to know it, to infer sizes as it reads.
Fit = Callable[[Shape], Network]

_FILE_NAME = re.compile(
    r"[^()\n;=#]*([/\\][^()\n;=]*|\.(net|txt|py|onnx|pth?|h5|keras|json))", re.I
)
_PRINTED = re.compile(r"\s*\([^()\s]+\): ")  # a child in the text of print(model)


def read(source: str) -> tuple[Network, Fit]:
    """Read a built-in name, a file, standard input, or the text itself."""
    if name := built_in(source):
        text = files.read_bytes(os.path.join(BUILT_IN_FOLDER, f"{name}.net")).decode()
    elif source == files.STANDARD or os.path.exists(source) or _FILE_NAME.fullmatch(source[:300]):
        data = files.read_bytes(source)
        # An ONNX model starts with its format version, whose tag is a byte that no text has.
        if source.lower().endswith(".onnx") or data.startswith(b"\x08"):
            from convcli.network.readers import onnx_graph

            return onnx_graph.read(data, files.display_name(source))
        text = _decode(data, files.display_name(source))
    else:
        text = source
    network = read_text(text)
    if name:  # its line numbers would mean nothing to the user
        network = network._replace(layers=tuple(one._replace(line=0) for one in network.layers))
    return network, lambda _: network


def built_in(source: str) -> str | None:
    """The built-in network that `source` names, however it is spelt, unless it is a file."""
    names = {name.replace("_", ""): name for name in BUILT_IN}
    name = names.get(re.sub(r"[-_\s]", "", source).lower())
    return None if name is None or os.path.isfile(source) else name


def read_text(text: str) -> Network:
    limits.check(len(text), LONGEST_TEXT, "The network's text", "characters")
    text = "\n".join(re.split(r"\r\n?|\n", text.replace("\xa0", " ").lstrip("\ufeff")))
    if any(map(_PRINTED.match, text.split("\n"))):
        from convcli.network.readers import printed

        network = printed.read(text)
    else:
        from convcli.network.readers import program

        network = program.read(text)
    if not network.layers:
        raise ConvError("The network has no layers. Write some, as in 'conv(6, 5); maxpool(2)'.")
    return network


def _decode(data: bytes, name: str) -> str:
    if data.startswith((b"PK\x03\x04", b"\x89HDF", b"\x80")):
        raise ConvError(
            f"{name} is a saved model that only its framework can open. "
            "Export it to ONNX, or give the text of its layers."
        )
    limits.check(len(data), 2 * LONGEST_TEXT, name, "bytes")
    return files.decode(data, name)
