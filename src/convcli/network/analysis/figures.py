"""A traced graph, as figures for one item of its batch."""

from collections.abc import Iterator, Sequence

from convcli.network.analysis.receptive_field import receptive_fields
from convcli.network.layers import Dims, MultiHeadAttention, Recurrent, Reshape, SlidingLayer
from convcli.network.layers.base import Product, Route, count_cells
from convcli.network.model import Graph, Model, Node, Tensor
from convcli.network.results import LayerSummary, Summary
from convcli.network.sizes import ShapeSummary, SizeStyle


def spatial_axes(rank: int, channels_last: bool) -> range:
    return range(1, rank - 1) if channels_last else range(2, rank)


def summarise_graph(
    graph: Graph,
    model: Model,
    layout: SizeStyle,
    other: Graph | None = None,
    twin: Graph | None = None,
) -> Summary:
    """A trace with another batch is `other` if the batch is not known, and else `twin`."""
    tensors = _Tensors(graph, model, other)
    batched = _find_batched(graph, twin or other)
    axes = spatial_axes(len(graph.inputs[0].shape), model.channels_last) if graph.inputs else ()
    fields = receptive_fields(graph, axes)
    layers = []
    for index, (node, (name, block)) in enumerate(zip(graph.nodes, graph.names(), strict=True)):
        made = [Tensor(shape, index, port=port) for port, shape in enumerate(node.info.outputs)]
        batch = tensors.batch if index in batched else 1
        cells = count_cells(node.info.outputs[0]) if made else 0
        products = tuple(_per_item(product, batch) for product in node.info.products)
        if tensors.lacks_length and index in batched:
            products = tuple(product._replace(places=(None,)) for product in products)
        inputs, results = tensors.describe(node.inputs), tensors.describe(made)
        activations = cells and -(-cells // batch)
        layers.append(
            LayerSummary(node, name, block, inputs, results, products, activations, next(fields))
        )
    inputs, results = tensors.describe(graph.inputs), tensors.describe(graph.outputs)
    notes = (*graph.notes, *_spilled_batch(graph, layers))
    omissions = list(graph.omissions)
    if tensors.lacks_length:
        omissions.append(
            "The model takes its batch second, so the first axis is a length, which the MACs "
            "depend on. Give the whole tensor, as 'torch.Size([length, batch, …])'."
        )
    elif all(x.known for x in inputs) and (lost := [one for one in layers if one.macs is None]):
        omissions.append(f"The MACs of {lost[0].name} depend on a size that cannot be told.")
    return Summary(inputs, tuple(layers), results, layout, notes, tuple(omissions), graph.proviso)


def _spilled_batch(graph: Graph, layers: Sequence[LayerSummary]) -> Iterator[str]:
    """x.view(-1, 400) raises nothing on 1,600 values an item, but makes the batch larger."""
    for one in layers:
        if isinstance(one.layer, Reshape) and len(one.outputs[0]) == 2 and one.inputs[0].has_batch:
            rows, width = one.node.info.outputs[0]
            lasts = any(tensor.shape[:1] == (rows,) for tensor in graph.outputs)
            is_spilled = lasts and one.input.known and not one.results[0].has_batch
            if is_spilled and len(one.input.size) > 1:
                yield (
                    f"Layer {one.name} changes the batch: its rows hold {width} values, but an "
                    f"item has {one.input.cells}."
                )


class _Tensors:
    """Which axes of each tensor follow the batch, and which tensors are feature maps."""

    def __init__(self, graph: Graph, model: Model, other: Graph | None) -> None:
        self.model, self.other, self.batch = model, other, batch_size(graph)
        first = graph.inputs[0].shape if other and graph.inputs else ()
        self.lacks_length = None not in first and first[1:2] == (self.batch,) != first[:1]
        self.orders = _channel_orders(graph)

    def describe(self, tensors: Sequence[Tensor]) -> tuple[ShapeSummary, ...]:
        return tuple(map(self._describe, tensors))

    def _describe(self, tensor: Tensor) -> ShapeSummary:
        shape, order = tensor.shape, self.orders.get(tensor.node)
        dims = self._without_batch(tensor)
        has_batch = shape[:1] == (self.batch,) and (self.other is None or dims[0] is None)
        is_maps = order is not None or self.model.batch_first
        is_plain = has_batch and (len(shape) == 2 or (len(shape) > 2 and is_maps))
        if order is None:
            order = self.model.channels_last or not has_batch
        return ShapeSummary(dims, has_batch, order, is_plain, known=None not in shape)

    def _without_batch(self, tensor: Tensor) -> Dims:
        if self.other is None or tensor.node is None:
            return tensor.shape
        if self.model.batch_first:
            return (None, *tensor.shape[1:])
        if tensor.node < 0:
            twin = self.other.inputs[-1 - tensor.node].shape
        else:
            twin = self.other.nodes[tensor.node].info.outputs[tensor.port]
        if len(twin) != len(tensor.shape):  # a lesser output, which its layer does not list
            return tensor.shape
        return tuple(a if a == b else None for a, b in zip(tensor.shape, twin, strict=True))


def batch_size(graph: Graph) -> int:
    """The first axis of the first input, unless the layer that takes it reads it otherwise."""
    shape = graph.inputs[0].shape if graph.inputs else ()
    if graph.batch or len(shape) < 2:
        return graph.batch or 1
    for node in graph.nodes:
        if isinstance(node.layer, SlidingLayer):
            taken = node.inputs[0].shape
            is_alone = node.layer.dims == len(shape) - 1 and taken == shape
            is_second = len(shape) <= 3 and taken[0] == shape[1] and shape[0] in {*taken[1:]} - {1}
            return 1 if is_alone else shape[is_second] or 1
        if isinstance(node.layer, Recurrent | MultiHeadAttention):
            if len(taken := node.inputs[0].shape) == 2 and taken[0] == shape[0]:
                return 1  # one sequence, with no batch
            is_second = not node.layer.batch_first and len(taken) == 3 and taken[:2] == shape[:2]
            return shape[is_second and shape[0] != shape[1]] or 1
    return shape[0] or 1


def has_loose_products(graph: Graph) -> bool:
    """Whether any product is of tensors that do not come from the input."""
    reached = _find_reached(graph)
    return any(node.info.products and n not in reached for n, node in enumerate(graph.nodes))


def _find_batched(graph: Graph, twin: Graph | None) -> set[int]:
    """The nodes that work on every item."""
    if twin is not None and twin is not graph:
        pairs = enumerate(zip(graph.nodes, twin.nodes, strict=True))
        return _find_reached(graph) | {n for n, (a, b) in pairs if a.info.outputs != b.info.outputs}
    return _find_reached(graph, batch_size(graph))


def _find_reached(graph: Graph, batch: int = 0) -> set[int]:
    """The nodes that follow from the input, or from a tensor that seems to have the batch."""
    reached = set(range(-len(graph.inputs), 0))
    for index, node in enumerate(graph.nodes):
        leading = [count for shape in node.info.outputs for count in shape[:2]]
        if (batch and batch in leading) or any(x.node in reached for x in node.inputs):
            reached.add(index)
    return reached


def _per_item(product: Product, batch: int) -> Product:
    places = list(product.places)
    if batch in places:
        places.remove(batch)
    elif batch > 1:
        fits = (axis for axis, count in enumerate(places) if count and count % batch == 0)
        if (axis := next(fits, None)) is not None:
            places[axis] = (places[axis] or 0) // batch
    return Product(tuple(places), product.each)


def _channel_orders(graph: Graph) -> dict[int | None, bool]:
    """Whether the channels come last, for the outputs that some layer takes for feature maps."""
    nodes = list(enumerate(graph.nodes))
    orders: dict[int | None, bool] = {}
    for index, node in nodes:
        inherited = (orders[source] for source in _same_axes(node) if source in orders)
        order = node.info.channels_last
        if (order := next(inherited, None) if order is None else order) is not None:
            orders[index] = order
    for index, node in reversed(nodes):
        for source in _same_axes(node) if index in orders else ():
            orders.setdefault(source, orders[index])
    return orders


def _same_axes(node: Node) -> Iterator[int]:
    """The makers of those inputs whose axes mean what the output's do."""
    reach, is_maps = node.info.reach, node.info.channels_last is not None
    moves = [way.to - axis for axis, way in enumerate(reach or ()) if isinstance(way, Route)]
    if is_maps or reach is None or (len(moves) > 1 and not any(moves)):
        for tensor in node.inputs:
            is_alike = [len(tensor.shape)] == [len(shape) for shape in node.info.outputs[:1]]
            if tensor.node is not None and (is_maps or is_alike):
                yield tensor.node
