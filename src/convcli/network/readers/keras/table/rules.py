"""From a layer's settings and the shapes of its inputs, to the typed layer that it stands for."""

from collections.abc import Sequence
from math import prod

from convcli.errors import ConvError, listed, quoted
from convcli.geometry import Geometry, Padding, span
from convcli.network import layers
from convcli.network.layers import Dims, Layer, LayerInfo, show
from convcli.network.layers.base import Bank, Maps, Product, axis_index, settle_count, untraced
from convcli.network.readers.keras.table.settings import Settings, sides, whole, wholes, word
from convcli.records import record

Shapes = Sequence[Dims]


@record
class Worked(Layer):
    """A layer that only Keras has, worked out already from the typed layers that make it up."""

    kind: str
    info: LayerInfo

    def apply(self, inputs: Shapes) -> LayerInfo:
        return self.info


def is_last(s: Settings) -> bool:
    return getattr(s, "data_format", None) != "channels_first"


def maps_of(s: Settings, shape: Dims) -> Maps:
    """Unlike PyTorch, Keras takes no map without its batch."""
    Maps.of(shape, s.dims, channels_last=True)
    return Maps.of(shape, s.dims, is_last(s))


def geometry_of(s: Settings, *, may_be_causal: bool = False) -> Geometry:
    if s.strides is None:
        raise ConvError("strides must be a whole number, not None.")
    if max(s.strides) > 1 and max(s.dilation_rate) > 1 and not hasattr(s, "depth_multiplier"):
        raise ConvError(
            "Keras takes no strides above 1 with a dilation_rate above 1. Set one of them to 1."
        )
    words = ["valid", "same", *["causal"] * (may_be_causal and s.dims == 1)]
    return Geometry(s.strides, s.dilation_rate, word(s.padding, "padding", words))


def conv(s: Settings, shapes: Shapes) -> Layer:
    maps_of(s, shapes[0])
    return layers.Conv(
        s.kernel_size,
        geometry_of(s, may_be_causal=hasattr(s, "filters") and s.kind == "conv"),
        s.dims,
        is_last(s),
        getattr(s, "filters", None),
        groups=whole(getattr(s, "groups", 1), "groups"),
        bias=s.use_bias,
        multiplier=getattr(s, "depth_multiplier", 1),
        separable=hasattr(s, "filters") and hasattr(s, "depth_multiplier"),
    )


def conv_transpose(s: Settings, shapes: Shapes) -> Layer:
    maps_of(s, shapes[0])
    padding: Padding = geometry_of(s).padding
    spans = list(map(span, s.kernel_size, s.dilation_rate))
    if s.output_padding is not None:
        if any(extra >= step for extra, step in zip(s.output_padding, s.strides, strict=True)):
            raise ConvError("output_padding must be smaller than strides.")
        padding = tuple((width // 2 * (padding == "same"),) * 2 for width in spans)
    elif padding == "valid":  # every input cell gets a whole stride, even from a smaller kernel
        padding = tuple((0, min(0, n - step)) for n, step in zip(spans, s.strides, strict=True))
    geometry = Geometry(s.strides, s.dilation_rate, padding, True, s.output_padding or (0,))
    return layers.Conv(s.kernel_size, geometry, s.dims, is_last(s), s.filters, bias=s.use_bias)


def locally_connected(s: Settings, shapes: Shapes) -> Layer:
    """A convolution with its own filters at each place."""
    shared = conv(Settings(**vars(s), dilation_rate=(1,)), shapes).apply(shapes)
    places = prod(_stated(count) for count in maps_of(s, shared.outputs[0]).size)
    banks = tuple(bank._replace(filters=bank.filters * places) for bank in shared.banks)
    return Worked("locallyconnected", shared._replace(banks=banks))


def pool(s: Settings, shapes: Shapes) -> Layer:
    maps_of(s, shapes[0])
    padding = word(s.padding, "padding", ["valid", "same"])
    geometry = Geometry(s.strides or s.pool_size, padding=padding)
    return layers.Pool(s.pool_size, geometry, s.dims, is_last(s), s.kind)


def global_pool(s: Settings, shapes: Shapes) -> Layer:
    maps_of(s, shapes[0])
    return layers.GlobalPool(s.kind, s.keepdims, s.dims, is_last(s))


def adaptive_pool(s: Settings, shapes: Shapes) -> Layer:
    maps_of(s, shapes[0])
    return layers.AdaptivePool(s.output_size, s.kind, s.dims, is_last(s))


def pad(s: Settings, shapes: Shapes) -> Layer:
    maps_of(s, shapes[0])
    if s.kind == "pad":
        return layers.Pad(sides(s.padding, "padding", s.dims), channels_last=is_last(s))
    cuts = tuple((-before, -after) for before, after in sides(s.cropping, "cropping", s.dims))
    return layers.Pad(cuts, "crop", channels_last=is_last(s))


def upsample(s: Settings, shapes: Shapes) -> Layer:
    maps_of(s, shapes[0])
    mode = getattr(s, "interpolation", "nearest")
    return layers.Resize(s.size, mode=mode, dims=s.dims, channels_last=is_last(s))


def resize(s: Settings, shapes: Shapes) -> Layer:
    """Resizing and the crops to a size, which also take one picture on its own."""
    shape, size = shapes[0], (s.height, s.width)
    if s.kind == "upsample" and len(shape) == 4:
        return layers.Resize(size=size, mode=s.interpolation, dims=2, channels_last=is_last(s))
    maps = Maps.of(shape if len(shape) != 3 else (1, *shape), 2, is_last(s))
    return layers.Operation(s.kind, (maps.shape(size, maps.channels)[-len(shape) :],))


def dense(s: Settings, shapes: Shapes) -> Layer:
    if len(shapes[0]) < 2:
        raise ConvError(f"It takes a batch of vectors, but its input is {show(shapes[0])}.")
    return layers.Dense(s.units, bias=s.use_bias)


def einsum_dense(s: Settings, shapes: Shapes) -> Layer:
    shape, equation = shapes[0], str(s.equation).replace(" ", "")
    given, _, result = equation.partition("->")
    own, _, kernel = given.partition(",")
    wanted = s.output_shape if isinstance(s.output_shape, tuple | list) else [s.output_shape]
    stated = tuple(wanted) if result.startswith("...") else (shape[0], *wanted)
    made, taken = _letters(result.replace("...", ""), stated), _letters(own, shape)
    sizes = {**made, **taken}
    differs = any(len({count, sizes[letter]} - {None}) > 1 for letter, count in made.items())
    if differs or not {*kernel, *(s.bias_axes or "")} <= sizes.keys():
        raise ConvError(f"The equation {quoted(equation)} does not fit its output_shape.")
    taps = tuple(whole(_stated(sizes[letter]), "output_shape") for letter in kernel)
    info = layers.Einsum(equation).apply([shape, taps])
    biases = prod(_stated(sizes[letter]) for letter in s.bias_axes or "")
    banks = (Bank(taps, 1), *[Bank((0,), biases, bias=True)] * bool(s.bias_axes))
    return Worked("dense", info._replace(banks=banks))


def _letters(term: str, shape: Dims) -> dict[str, int | None]:
    letters = term.replace("...", "")
    step = -1 if term.startswith("...") else 1
    return dict(zip(letters[::step], shape[::step], strict=False))


def embedding(s: Settings, shapes: Shapes) -> Layer:
    return layers.Embedding(s.input_dim, s.output_dim)


def norm(s: Settings, shapes: Shapes) -> Layer:
    axes = () if s.axis is None and s.kind == "instancenorm" else wholes(s.axis, "axis")
    groups = whole(getattr(s, "groups", 1), "groups", least=-1)
    if groups < 1:
        groups = _stated(shapes[0][axis_index(axes[0], len(shapes[0]))])
    is_rms = s.kind == "rmsnorm" or bool(getattr(s, "rms_scaling", False))
    gain, bias = is_rms or bool(s.scale), not is_rms and s.center
    running = s.kind == "batchnorm"
    return layers.Norm(s.kind, axes, gain=gain, bias=bias, running=running, groups=groups)


def normalization(s: Settings, shapes: Shapes) -> Layer:
    """It stores the mean and variance that it adapts to, and a count, unless they are given."""
    shape, axes = shapes[0], () if s.axis is None else wholes(s.axis, "axis")
    own = s.adapted if s.adapted and len(s.adapted) == len(shape) else shape
    cells = prod(_stated(own[axis_index(axis, len(own))]) for axis in axes)
    return Worked(s.kind, LayerInfo((shape,), buffers=(2 * cells + 1) * (s.mean is None)))


def prelu(s: Settings, shapes: Shapes) -> Layer:
    rank = len(shapes[0])
    shared = {axis_index(axis, rank) for axis in wholes(s.shared_axes or (), "shared_axes")}
    return layers.Norm("prelu", tuple(n for n in range(1, rank) if n not in shared), bias=False)


def unchanged(s: Settings, shapes: Shapes) -> Layer:
    if s.dims:
        maps_of(s, shapes[0])
    return layers.Activation(s.kind)


def activation(s: Settings, shapes: Shapes) -> Layer:
    return layers.Activation(s.activation[:40] if isinstance(s.activation, str) else s.kind)


def flatten(s: Settings, shapes: Shapes) -> Layer:
    return layers.Flatten() if len(shapes[0]) > 1 else layers.Reshape((*shapes[0], 1), "flatten")


def reshape(s: Settings, shapes: Shapes) -> Layer:
    if isinstance(s.target_shape, int):
        raise ConvError(f"target_shape must be a tuple: ({s.target_shape},).")
    return layers.Reshape((*shapes[0][:1], *wholes(s.target_shape, "target_shape", least=-1)))


def permute(s: Settings, shapes: Shapes) -> Layer:
    return layers.Permute((0, *wholes(s.order, "dims", least=1)))


def repeat_vector(s: Settings, shapes: Shapes) -> Layer:
    if len(shapes[0]) != 2:
        raise ConvError(f"It takes a batch of vectors, but its input is {show(shapes[0])}.")
    return layers.Operation("repeat", ((shapes[0][0], s.n, shapes[0][1]),))


def merge(s: Settings, shapes: Shapes) -> Layer:
    """Keras broadcasts the axes after the batch, where NumPy would line up the batch too."""
    if s.kind == "subtract" and len(shapes) != 2:
        raise ConvError(f"It takes two inputs, not {len(shapes)}.")
    rank, join = max(map(len, shapes)), layers.Elementwise(s.kind, channel_axis=-1)
    if all(len(shape) in (0, rank) for shape in shapes):
        return join
    raised = [(*shape[:1], *(1,) * (rank - len(shape)), *shape[1:]) for shape in shapes]
    return Worked(s.kind, join.apply(raised))


def concatenate(s: Settings, shapes: Shapes) -> Layer:
    return layers.Concat(whole(s.axis, "axis", least=-99), channel_axis=-1)


def dot(s: Settings, shapes: Shapes) -> Layer:
    axes = wholes(s.axes, "axes") * (2 if isinstance(s.axes, int) else 1)
    if len(shapes) != 2 or len(axes) != 2:
        raise ConvError("It takes two inputs, and an axis of each.")
    axes = tuple(axis_index(axis, len(shape)) for axis, shape in zip(axes, shapes, strict=True))
    depths = {shape[axis] for axis, shape in zip(axes, shapes, strict=True)} - {None}
    if len(depths) > 1 or 0 in axes:
        raise ConvError(
            f"Its inputs, {listed(map(show, shapes), 'and')}, differ along axes {axes}."
        )
    left, right = (x[:axis] + x[axis + 1 :] for axis, x in zip(axes, shapes, strict=True))
    output = (*left, *right[1:]) if len(left) + len(right) > 2 else (*left, 1)
    product = Product(output, (depths.pop() if depths else None,))
    return Worked("dot", LayerInfo((output,), products=(product,), reach=untraced(shapes[0])))


def _stated(count: int | None) -> int:
    return settle_count(count, None, "", "")
