"""The rules of recurrent layers, attention, and what turns sound into sequences."""

from convcli.errors import ConvError, listed
from convcli.geometry import Geometry
from convcli.network import layers
from convcli.network.layers import Dims, Layer, LayerInfo, show
from convcli.network.layers.base import Bank, Product, axis_index, settle_count, untraced
from convcli.network.readers.keras.table import rules
from convcli.network.readers.keras.table.rules import Shapes, Worked
from convcli.network.readers.keras.table.settings import (
    Settings,
    whole,
    wholes,
    word,
)

_STFT_MODES = ("log", "magnitude", "psd", "real", "imag", "angle", "stft")


def recurrent(s: Settings, shapes: Shapes) -> Layer:
    """Any shapes after the first are initial states."""
    shape, *given = shapes
    if len(shape) != 3:
        fix = " Give the recurrent layer before it return_sequences=True." * (len(shape) == 2)
        raise ConvError(f"It takes sequences of vectors, but gets {show(shape[1:])}.{fix}")
    biases = s.use_bias * (1 + getattr(s, "reset_after", False))
    info = layers.Recurrent(s.kind, s.units, biases=biases, batch_first=True).apply([shape])
    states = [state[1:] for state in info.outputs[1:]]
    return Worked(s.kind, info._replace(outputs=_results(s, info.outputs[0], states, given)))


def cell(s: Settings, shapes: Shapes) -> Layer:
    """One step."""
    first = (*shapes[0][:1], 1, *shapes[0][1:])
    return recurrent(Settings(**vars(s), return_sequences=False, return_state=True), [first])


def conv_lstm(s: Settings, shapes: Shapes) -> Layer:
    shape, *given = shapes
    if len(shape) != s.dims + 3:
        raise ConvError(f"It takes sequences of {s.dims}-D maps, but gets {show(shape[1:])}.")
    frame = (shape[0], *shape[2:])
    state = rules.conv(s, [frame]).apply([frame]).outputs[0]
    channels = settle_count(rules.maps_of(s, frame).channels, None, "", "")
    banks = (
        Bank((*s.kernel_size, channels), 4 * s.filters, s.use_bias),
        Bank((*s.kernel_size, s.filters), 4 * s.filters),
    )
    products = tuple(bank.at((*shape[:2], *rules.maps_of(s, state).size)) for bank in banks)
    outputs = _results(s, (*shape[:2], *state[1:]), [state, state], given)
    return Worked(s.kind, LayerInfo(outputs, banks, products, reach=untraced(shape)))


def _results(s: Settings, sequence: Dims, states: Shapes, given: Shapes) -> tuple[Dims, ...]:
    if given and [one[1:] for one in given] != [one[1:] for one in states]:
        wanted, got = (listed((show(x[1:]) for x in one), "and") for one in (states, given))
        raise ConvError(f"Its initial_state should be {wanted}, not {got}.")
    return (sequence if s.return_sequences else states[0], *states[: 2 * s.return_state])


def _attended(shapes: Shapes, least_rank: int = 3) -> Shapes:
    """The query, the value and the key, which is by default the value."""
    if len(shapes) not in (2, 3):
        raise ConvError("It takes a query and a value, and perhaps a key.")
    if len(shortest := min(shapes, key=len)) < least_rank:
        raise ConvError(f"It takes sequences of vectors, but gets {show(shortest[1:])}.")
    return (*shapes, shapes[1])[:3]


def multi_head_attention(s: Settings, shapes: Shapes) -> Layer:
    query, value, key = _attended(shapes)
    units = query[-1:] if s.output_shape is None else wholes(s.output_shape, "output_shape", 1)
    cells = settle_count(layers.base.count_cells(units), None, "", "")
    layer = layers.MultiHeadAttention(s.num_heads, s.key_dim, s.value_dim, cells, bias=s.use_bias)
    info = layer.apply([query, key, value])
    scores, products = info.outputs[1], info.products
    if s.attention_axes is not None:
        axes = [axis_index(n, len(query)) for n in wholes(s.attention_axes, "attention_axes")]
        apart = [count for axis, count in enumerate(query[:-1]) if axis not in axes]
        if {0, len(query) - 1} & {*axes}:
            raise ConvError("attention_axes should name neither the batch nor the features.")
        if any(query[n] != key[n] for n in range(1, len(query) - 1) if n not in axes):
            raise ConvError("Its query and its key must match outside attention_axes.")
        scores = (*apart, s.num_heads, *(x[axis] for x in (query, key) for axis in axes))
        products = (*products[:4], *(Product(scores, one.each) for one in products[4:]))
    outputs = ((*query[:-1], *units), scores)[: 1 + s.return_attention_scores]
    return Worked(s.kind, info._replace(outputs=outputs, products=products))


def grouped_query_attention(s: Settings, shapes: Shapes) -> Layer:
    if len(shapes[0]) > 3:
        raise ConvError(f"It takes sequences of vectors, but gets {show(shapes[0][1:])}.")
    if s.num_query_heads % s.num_key_value_heads:
        raise ConvError("num_query_heads must be a multiple of num_key_value_heads.")
    query, value, key = _attended(shapes)
    layer = layers.MultiHeadAttention(s.num_query_heads, s.head_dim, bias=s.use_bias)
    info, width = layer.apply([query, key, value]), s.num_key_value_heads * s.head_dim
    keys, values = (bank._replace(filters=width) for bank in info.banks[1:3])
    products = (info.products[0], keys.at(key[:-1]), values.at(value[:-1]), *info.products[3:])
    banks = (info.banks[0], keys, values, info.banks[3])
    outputs = info.outputs[: 1 + s.return_attention_scores]
    return Worked(s.kind, info._replace(outputs=outputs, banks=banks, products=products))


def attention(s: Settings, shapes: Shapes) -> Layer:
    """Luong's, or with no score_mode Bahdanau's. Only a dot product's scores count as MACs."""
    query, value, key = _attended(shapes, least_rank=2)
    info = layers.DotProductAttention().apply([query, key, value])
    mode = getattr(s, "score_mode", "additive")
    scales = settle_count(query[-1], None, "", "") if mode == "additive" else 1
    weights = scales * s.use_scale + (mode == "concat")
    outputs = (info.outputs[0], info.products[0].places)[: 1 + s.return_attention_scores]
    banks = (Bank((1,), weights),) * bool(weights)
    products = info.products[mode != "dot" :]
    return Worked(s.kind, info._replace(outputs=outputs, banks=banks, products=products))


def stft_spectrogram(s: Settings, shapes: Shapes) -> Layer:
    """A convolution of each channel with trained kernels, for the real and the imaginary part."""
    maps, mode = rules.maps_of(s, shapes[0]), word(s.mode, "mode", _STFT_MODES)
    bins = (s.fft_length or 1 << (s.frame_length - 1).bit_length()) // 2 + 1
    padding = word(s.padding, "padding", ["valid", "same"])
    geometry = Geometry((s.frame_step or s.frame_length // 2,), padding=padding)
    window = layers.Pool((s.frame_length,), geometry, 1, maps.channels_last).apply(shapes)
    size, count = rules.maps_of(s, window.outputs[0]).size, bins * (1 + (mode == "stft"))
    output = maps.shape(size, maps.channels and maps.channels * count)
    output = maps.shape((*size, count), maps.channels) if s.expand_dims else output
    bank = Bank((s.frame_length,), bins * (1 + (mode not in ("real", "imag"))))
    products = (bank.at((*maps.batch, *size, maps.channels)),)
    return Worked(s.kind, LayerInfo((output,), (bank,), products, reach=untraced(shapes[0])))


def mel_spectrogram(s: Settings, shapes: Shapes) -> Layer:
    *batch, samples = shapes[0]
    frames = samples and samples // whole(s.sequence_stride, "sequence_stride") + 1
    return layers.Operation(s.kind, ((*batch, whole(s.num_mel_bins, "num_mel_bins"), frames),))
