"""One model at one set of input shapes: its figures, or its fault with the repair."""

from collections.abc import Sequence
from contextlib import suppress

from convcli.errors import ConvError
from convcli.network.analysis.figures import batch_size, has_loose_products, summarise_graph
from convcli.network.layers import Dims, SizeError, show
from convcli.network.model import Graph, LayerError, Model
from convcli.network.results import NetworkError, Summary
from convcli.network.sizes import SizeStyle


def measure(model: Model, shapes: Sequence[Dims], layout: SizeStyle) -> Summary:
    """A batch that is not known is tried as 2 and 3, since 1 is squeezed away and broadcast."""
    is_open = any(shape[:1] == (None,) for shape in shapes)
    failed = None
    if is_open and not model.batch_first:
        try:
            graph, other = model.trace(with_batch(shapes, 2)), _trace_larger(model, shapes)
            if _ranks(graph) == _ranks(other):
                return summarise_graph(graph, model, layout, other)
        except LayerError as error:
            failed = error
        except ConvError:  # its cause comes up again, unless the model is made for a batch of 1
            pass
    try:
        graph = model.trace(with_batch(shapes, 1))
    except LayerError as error:
        is_further = failed and len(failed.graph.nodes) > len(error.graph.nodes)
        raise _diagnose(failed if failed and is_further else error, model, layout) from None
    if is_open:
        return summarise_graph(graph, model, layout, graph if model.batch_first else None)
    return summarise_graph(graph, model, layout, twin=_trace_twin(model, graph))


def _trace_larger(model: Model, shapes: Sequence[Dims]) -> Graph:
    with suppress(LayerError):
        return model.trace(with_batch(shapes, 3))
    return model.trace(with_batch(shapes, 4))  # a siamese model may halve its batch


def _trace_twin(model: Model, graph: Graph) -> Graph | None:
    """The same with one more in its batch, if it is in doubt whether some work is for each item."""
    if (batch := batch_size(graph)) == 1 or not has_loose_products(graph):
        return None
    shapes = [list(tensor.shape) for tensor in graph.inputs]
    for shape in shapes:
        if batch in shape[:2]:
            shape[shape.index(batch)] = batch + 1
    with suppress(ConvError):
        twin = model.trace(list(map(tuple, shapes)))
        return twin if _ranks(twin) == _ranks(graph) else None
    return None


def with_batch(shapes: Sequence[Dims], batch: int) -> list[Dims]:
    return [(batch, *shape[1:]) if shape[:1] == (None,) else shape for shape in shapes]


def _ranks(graph: Graph) -> list[list[int]]:
    return [list(map(len, node.info.outputs)) for node in graph.nodes]


def _diagnose(error: LayerError, model: Model, layout: SizeStyle) -> NetworkError:
    summary = summarise_graph(error.graph, model, layout)
    if not isinstance(error.fault, SizeError):
        return NetworkError(f"{error}{_exported_size(error, model)}", summary)
    from convcli.network.analysis.repair import advise_sizes

    cause = str(error.fault).split(". ")[0].rstrip(".")  # the rest is for a layer on its own
    return NetworkError(f"{error.where}: {cause}. {advise_sizes(model, error)}", summary)


def _exported_size(error: LayerError, model: Model) -> str:
    stated = model.inputs[0] if model.declares_inputs else ()
    pairs = zip(stated, error.graph.inputs[0].shape, strict=False) if stated else ()
    differs = any(own not in (None, given) for own, given in pairs)
    return f" Give the input that the model was exported with, {show(stated)}." * differs
