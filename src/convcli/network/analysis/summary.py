"""A layer or a whole network, traced at the user's sizes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from convcli.errors import ConvError, UsageError
from convcli.network.analysis.figures import summarise_graph
from convcli.network.analysis.inputs import settle_inputs
from convcli.network.analysis.measuring import measure
from convcli.network.analysis.rereading import reread_after, reread_if_flat
from convcli.network.layers import Dims
from convcli.network.model import Graph, Model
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
    try:
        summary = _summarise_model(model, options, need_sizes)
    except ConvError as error:
        summary = reread_after(error, model, options)
    else:
        summary = reread_if_flat(summary, model, options)
    if need_sizes:
        _require_outputs(summary)
    return summary


def _summarise_model(model: Model, options: SizingOptions, need_sizes: bool) -> Summary:
    shapes, layout = settle_inputs(model, options, need_order=need_sizes)
    if not options.sizes and any(None in shape[1:] for shape in shapes):
        if need_sizes:
            raise UsageError("This network does not state its input. Give SIZE, such as 224x224x3.")
        if model.unsized:
            return _count_unsized(model.unsized(), model, shapes, layout)
    try:
        return measure(model, shapes, layout)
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


def _count_unsized(
    parts: Graph, model: Model, shapes: Sequence[Dims], layout: SizeStyle
) -> Summary:
    """The parameters, with the channels and receptive fields if those need no size."""
    counted = summarise_graph(parts, model, layout)
    with suppress(ConvError):
        if model.inputs and (traced := measure(model, shapes, layout)).counts == counted.counts:
            return traced
    return counted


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
