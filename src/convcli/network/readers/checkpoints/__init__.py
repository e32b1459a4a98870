"""Files that hold weights but no graph. Only the names, shapes and types of tensors are read."""

import io
import json
import re
from collections.abc import Sequence
from itertools import groupby
from math import prod
from typing import BinaryIO

from convcli import limits
from convcli.errors import ConvError, UsageError
from convcli.network.layers import Dims
from convcli.network.model import Graph, GraphBuilder, Model, Parameter, Role
from convcli.network.readers.checkpoints.pickles import StoredTensor, choose_tensors, load_inert

_LONGEST_HEADER = 100_000_000  # the format's own limit
# A state dict does not mark its buffers, so they are told by the names that libraries give them.
_BUFFER = re.compile(
    r"(.*\.)?(\w*(running|moving)_(mean|var\w*)|weight_u|_[uv]|inv_freq|masked_bias|\w*mask|"
    r"relative_coords_table|(cos|sin)_cached|anchors|anchor_grid|zero_point|pe)"
)
_BY_NAME = (
    "Buffers are told from parameters by their names, and frozen parameters count as trained."
)


def read_safetensors(file: BinaryIO, name: str, choice: str | None) -> Model:
    if choice is not None:
        raise UsageError("A .safetensors file holds one model. Leave out --model.")
    length = int.from_bytes(file.read(8), "little")
    try:
        header = json.loads(file.read(min(length, _LONGEST_HEADER)))
        header.pop("__metadata__", None)
        tensors = {
            key: StoredTensor(key, tuple(entry["shape"]), str(entry["dtype"]))
            for key, entry in sorted(header.items(), key=lambda item: _natural(item[0]))
        }
        needed = max((one.get("data_offsets", [0, 0])[1] for one in header.values()), default=0)
        if 0 < file.seek(0, io.SEEK_END) - 8 - length < needed:  # the header alone is enough
            raise ConvError(f"{name} is cut short. Download it again.")
        return _model(tensors, name)
    except ConvError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ConvError(f"{name} is a damaged .safetensors file. Download it again.") from None


def read_pickled(file: BinaryIO, name: str, choice: str | None) -> Model:
    try:
        tensors, note = choose_tensors(load_inert(file), name, choice)
        return _model(tensors, name, note)
    except ConvError:
        raise
    except Exception:  # a damaged pickle or archive can raise almost anything
        raise ConvError(f"{name} is a damaged PyTorch checkpoint. Save it again.") from None


def _model(tensors: dict[str, StoredTensor], name: str, note: str = "") -> Model:
    limits.check(len(tensors), 10 * limits.LAYERS, name, "tensors")
    builder = GraphBuilder()
    for owner, keys in groupby(tensors, lambda key: key.rpartition(".")[0] or key):
        # Batch norm's step counter is left out everywhere, as it is no part of the model.
        kept = (key for key in keys if not key.endswith("num_batches_tracked"))
        builder.hold(owner, "", [_parameter(key, tensors) for key in kept])
    if not builder.nodes:
        raise ConvError(f"{name} holds no tensors. Give the checkpoint with the model's weights.")
    builder.notes += [note, _BY_NAME * any(one.role is None for one in tensors.values())]
    if re.search(r"-\d{5}-of-(?!00001)\d{5}\.", name):
        builder.omissions.append("This is one shard of the model. Add up the counts of them all.")
    if any(key.endswith("qweight") for key in tensors):
        builder.omissions.append("Weights that are packed into other types count as stored.")
    graph = builder.finish([])
    doubt = f"{name} holds weights, but not how the layers are connected."

    def trace(_: Sequence[Dims]) -> Graph:
        raise ConvError(doubt)

    return Model(trace, unsized=lambda: graph, doubt=doubt)


def _natural(key: str) -> str:
    """So that layer 10 sorts after layer 9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), key)


def _parameter(key: str, tensors: dict[str, StoredTensor]) -> Parameter:
    tensor = tensors[key]
    if len(tensor.shape) > 64 or not all(type(n) is int and 0 <= n < 2**63 for n in tensor.shape):
        raise ValueError(key)
    bits = re.search(r"\d+", tensor.dtype)
    width = int(bits[0]) if bits else 8
    return Parameter(tensor.key, prod(tensor.shape), _role(key, tensors), tensor.frozen, width)


def _role(key: str, tensors: dict[str, StoredTensor]) -> Role:
    tensor, last = tensors[key], key.rpartition(".")[2]
    if key.endswith(("_packed_params.0", "_packed_params.1")):  # of a quantised dense layer
        return "weights" if last == "0" else "biases"
    is_buffer = tensor.role == "buffers"
    if tensor.role is None:
        is_float = bool(re.match("B?F|C", tensor.dtype))
        is_buffer = (
            bool(_BUFFER.fullmatch(key))
            or not (is_float or "weight" in last or last == "bias")
            or (last == "bias" and tensor.shape[:2] == (1, 1) and "attn" in key)  # a causal mask
            or (last == "weight_v" and f"{key[:-1]}u" in tensors)  # spectral norm's
            or (last == "scale" and f"{key[:-5]}zero_point" in tensors)
        )
    if is_buffer:
        return "buffers"
    return "biases" if "bias" in last or key.endswith("Norm.beta") else "weights"
