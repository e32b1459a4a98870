"""A layer or a whole network, traced at the user's sizes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from convcli.errors import ConvError, UsageError
from convcli.network.analysis.figures import batch_size, has_loose_products, summarise_graph
from convcli.network.analysis.inputs import settle_inputs
from convcli.network.layers import Dims, SizeError, show
from convcli.network.model import Graph, LayerError, Model
from convcli.network.readers import read_model
from convcli.network.results import NetworkError, Summary
from convcli.network.sizes import SizeStyle
from convcli.options.networks import SizingOptions

_FOR_SIZES = (
    "For sizes, give the model's source with its forward, the live model to convcli.shape, "
    "or an ONNX export."
)


def summarise(options: SizingOptions, *, need_sizes: bool) -> Summary:
    """Without `need_sizes`, whatever depends on a size that is not known is left out."""
    if options.net is None:
        from convcli.network.analysis.single_layer import describe_layer, summarise_layer

        return summarise_layer(*describe_layer(options, need_order=need_sizes))
    model = read_model(options)
    shapes, layout = settle_inputs(model, options, need_order=need_sizes)
    if not options.sizes and any(None in shape[1:] for shape in shapes):
        if need_sizes:
            raise UsageError("This network does not state its input. Give SIZE, such as 224x224x3.")
        if model.unsized:
            return _count_unsized(model.unsized(), model, shapes, layout)
    try:
        summary = measure(model, shapes, layout)
    except ConvError as error:
        is_example = not (need_sizes or options.sizes or model.declares_inputs)
        is_blind = is_example and model.guesses_inputs and not model.unsized
        if is_blind and not (isinstance(error, UsageError) or re.search("SIZE|--set", str(error))):
            raise ConvError(f"This model does not state its input, so give SIZE. {error}") from None
        if not (model.unsized and (model.doubt or is_example)):
            raise
        cause = str(error)
        if model.doubt and isinstance(error, NetworkError):
            cause += " But the order of the layers was assumed, and forward may differ."
        if need_sizes:
            raise ConvError(f"{cause} {_FOR_SIZES}") from None
        if isinstance(error, NetworkError) and not options.sizes:
            cause = f"The input was taken to be {layout.show(error.summary.inputs[0])}. {cause}"
        note = f"Only the parameters are counted. {cause}" + f" {_FOR_SIZES}" * bool(model.doubt)
        summary = summarise_graph(model.unsized(), model, layout)
        return replace(summary, notes=(note, *summary.notes))
    if need_sizes:
        _require_outputs(summary)
    return summary


def _count_unsized(
    parts: Graph, model: Model, shapes: Sequence[Dims], layout: SizeStyle
) -> Summary:
    """The parameters, with the channels and receptive fields if those need no size."""
    counted = summarise_graph(parts, model, layout)
    with suppress(ConvError):
        if model.inputs and (traced := measure(model, shapes, layout)).counts == counted.counts:
            return traced
    return counted


def measure(model: Model, shapes: Sequence[Dims], layout: SizeStyle) -> Summary:
    """A batch that is not known is tried as 2 and 3, since 1 is squeezed away and broadcast."""
    is_open = any(shape[:1] == (None,) for shape in shapes)
    failed = None
    if is_open and not model.batch_first:
        try:
            graph, other = (model.trace(with_batch(shapes, batch)) for batch in (2, 3))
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


def _require_outputs(summary: Summary) -> None:
    if not summary.results:
        raise ConvError("The model returns no tensor. Use params, or return its result.")
    if all(tensor.known for tensor in summary.results):
        return
    if not summary.is_sized:
        raise UsageError(f"This network has {len(summary.inputs)} inputs. Give a SIZE for each.")
    if not any(count for tensor in summary.results for count in tensor.dims[1:]):
        lost = (one.name for one in summary.layers if not all(x.known for x in one.results))
        raise ConvError(
            f"The size after layer {next(lost, 'input')} cannot be told without running the "
            "model. Use params, which still counts the parameters."
        )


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
