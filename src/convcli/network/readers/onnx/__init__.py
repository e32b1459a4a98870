"""An ONNX file as a model. Only the shapes of its weights are read, never external files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from convcli import files, limits
from convcli.errors import ConvError, quoted, suggestion
from convcli.network.layers import Dims
from convcli.network.model import Graph, Model

try:
    import onnx
    import onnx.inliner
except ImportError:
    raise ConvError("Reading ONNX needs the extra convcli[onnx]: pip install onnx") from None

from convcli.network.readers.onnx.inputs import data_inputs, takes_channels_last
from convcli.network.readers.onnx.subgraphs import separate_names
from convcli.network.readers.onnx.tensors import dims_of
from convcli.network.readers.onnx.tracing import MOST_NODES, Tracer


def read(data: bytes, name: str) -> Model:
    tracer = _open(data, name)

    def trace(shapes: Sequence[Dims]) -> Graph:
        with _reading(name):
            return tracer.trace(shapes).graph

    with _reading(name):
        last = takes_channels_last(tracer.model.graph, tracer.inputs[0])
    stated = tuple(dims_of(one.type) or () for one in tracer.inputs)
    return Model(trace, stated, last, declares_inputs=True)


def find_output(path: str, layer: str) -> str:
    """The name of the tensor that a layer makes, from the layer's name as `shape` lists it."""
    tracer = _open(files.read_bytes(path), path)
    with _reading(path):
        trace = tracer.trace([])
    names = [name for name, _ in trace.graph.names()]
    if layer not in names:
        raise ConvError(
            f"{path} has no layer {quoted(layer)}.{suggestion(layer, names)} "
            f"To list its layers: convcli params --net {path} --format csv"
        )
    tensor = trace.tensor_names.get(names.index(layer), "")
    if not any(tensor in node.output for node in tracer.model.graph.node if tensor):
        raise ConvError(f"The layer {quoted(layer)} is inside another operator. Name a later one.")
    return tensor


def _open(data: bytes, name: str) -> Tracer:
    with _reading(name):
        model = onnx.load_model_from_string(data)
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
        limits.check(len(model.graph.node), MOST_NODES, "The network", "operators")
        if not (inputs := data_inputs(model.graph)) or not model.graph.output:
            raise ValueError("it has no input or no output")
        separate_names(model.graph, {}, set())
        return Tracer(model, inputs)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (ConvError, MemoryError):
        raise
    except Exception as error:  # protobuf and onnx raise many kinds for a damaged file
        cause = f" ({quoted(error, 80)})" if str(error) else ""
        raise ConvError(f"{name} is not a valid ONNX model{cause}. Export it again.") from None
