"""One layer, described by options."""

from dataclasses import replace

from convcli.errors import ConvError, UsageError, counted
from convcli.geometry import Geometry, parse_counts, times
from convcli.network.analysis.figures import summarise_graph
from convcli.network.analysis.inputs import batch_of, read_item, stated_count
from convcli.network.layers import Conv, Pool
from convcli.network.model import GraphBuilder, LayerError, Model
from convcli.network.results import Summary
from convcli.network.sizes import UNKNOWN, Shape, SizeStyle
from convcli.options.networks import SizingOptions


def describe_layer(
    options: SizingOptions, *, need_order: bool
) -> tuple[Conv | Pool, Shape, SizeStyle]:
    """The layer and its input. The kernel is left empty if it was not given."""
    kernel = () if options.kernel is None else parse_counts(options.kernel, "kernel")
    groups = stated_count(options.groups, "number of groups", 1)
    dims = options.stated_dims
    depth = kernel[2] if len(kernel) == 3 and dims in (None, 2) else UNKNOWN
    if options.sizes:
        start, layout = read_item(options.sizes[0], options, dims, depth * groups, need_order)
    else:
        channels = stated_count(options.channels, "number of channels", depth * groups or 1)
        start = Shape((UNKNOWN,) * (dims or 2), channels)
        layout = SizeStyle(options.stated_order is not False)
    if not start.size:
        raise UsageError("The size has only channels. Add an axis to slide along, as in 28x6c.")
    if depth and len(start.size) == 2:
        _check_depth(kernel, start.channels, groups)
        kernel = kernel[:2]
    layer = _make_layer(kernel, groups, options)
    return replace(layer, channels_last=layout.channels_last), start, layout


def summarise_layer(layer: Conv | Pool, start: Shape, layout: SizeStyle) -> Summary:
    if not layer.kernel:
        raise UsageError("Give a kernel size, such as -k 3, or a network with --net.")
    builder, batch = GraphBuilder(), batch_of(layout)
    given = builder.input(start.whole(batch or 1, layer.channels_last))
    try:
        graph = builder.finish(builder.add(layer, [given], layer.kind))
    except LayerError as error:
        raise error.fault from None
    model = Model(lambda _: graph, channels_last=layer.channels_last, batch_first=True)
    return summarise_graph(graph, model, layout, None if batch else graph)


def _check_depth(kernel: tuple[int, ...], channels: int, groups: int) -> None:
    if kernel[2] * groups != channels:
        shared = f" in {groups} groups" if groups > 1 else ""
        raise ConvError(
            f"A {times(kernel)} filter is {kernel[2]} deep, but the input has "
            f"{counted(channels, 'channel')}{shared}. Use -k {kernel[0]}x{kernel[1]}, "
            "or add --dims 3 for a volume."
        )


def _make_layer(kernel: tuple[int, ...], groups: int, options: SizingOptions) -> Conv | Pool:
    geometry = Geometry.of(
        options.stride,
        options.dilation,
        options.padding,
        options.transposed,
        options.output_padding,
        options.ceil,
    )
    if options.pool:
        if options.stride is None:
            geometry = geometry._replace(stride=kernel)
        return Pool(kernel, geometry, kind=f"{options.pool}pool")
    return Conv(
        kernel,
        geometry,
        filters=stated_count(options.filters, "number of filters", 1),
        groups=groups,
        bias=options.bias,
        separable=options.separable,
        deformable=options.deformable,
    )
