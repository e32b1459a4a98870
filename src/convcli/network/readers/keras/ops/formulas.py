"""Functions with no weights and no MACs, whose output is a formula of their input's shape."""

from collections.abc import Callable
from typing import Any

from convcli.errors import ConvError
from convcli.network.layers import Dims, Operation, broadcast
from convcli.network.layers.base import axis_index, count_cells
from convcli.network.readers.keras.framework.calls import emit
from convcli.network.readers.keras.framework.tensors import dims_of
from convcli.network.readers.keras.ops.operation import operation, read_sizes
from convcli.network.readers.keras.table.settings import whole

Functions = dict[str, Callable[..., Any]]


def _function(kind: str, formula: Callable[..., Dims]) -> Callable[..., Any]:
    @operation
    def apply(x: Any, *args: Any, **options: Any) -> Any:
        return emit(Operation(kind, (tuple(formula(dims_of(x), *args, **options)),)), x)

    return apply


def _functions(**formulas: Callable[..., Any]) -> Functions:
    return {name: _function(name, formula) for name, formula in formulas.items()}


def _fitted(s: Dims, target_height: Any, target_width: Any, *args: Any, **options: Any) -> Dims:
    return (*s[:-3], *read_sizes([target_height, target_width], 1), s[-1])


def _centred(s: Dims, central_fraction: Any) -> Dims:
    if not 0 < central_fraction <= 1:
        raise ConvError("central_fraction must be above 0, and at most 1.")
    sides = (n and n - 2 * int((n - n * central_fraction) / 2) for n in s[-3:-1])
    return (*s[:-3], *sides, s[-1])


def _turned(s: Dims, k: Any = 1) -> Dims:
    return (*s[:-3], s[-2], s[-3], s[-1]) if whole(k, "k", -99) % 2 else s


def framed(
    s: Dims, frame_length: Any, frame_step: Any, pad_end: Any = False, pad_value: Any = 0,
    axis: Any = -1,
) -> Dims:  # fmt: skip
    length, step = whole(frame_length, "frame_length"), whole(frame_step, "frame_step")
    samples = s[place := axis_index(axis, len(s))]
    frames = samples and max(0, (samples - (1 if pad_end else length)) // step + 1)
    return (*s[:place], frames, length, *s[place + 1 :])


def _spectrum(
    s: Dims, frame_length: Any, frame_step: Any, fft_length: Any = None, window_fn: Any = None,
    pad_end: Any = False,
) -> Dims:  # fmt: skip
    frames = framed(s, frame_length, frame_step, pad_end)
    return _halved(frames, fft_length or 1 << (frame_length - 1).bit_length())


def _overlapped(s: Dims, frame_length: Any, frame_step: Any, *args: Any, **options: Any) -> Dims:
    length, step = whole(frame_length, "frame_length"), whole(frame_step, "frame_step")
    return (*s[:-2], s[-2] and (s[-2] - 1) * step + length)


def _halved(s: Dims, fft_length: Any = None) -> Dims:
    (points,) = s[-1:] if fft_length is None else read_sizes(fft_length, 1)
    return (*s[:-1], points and points // 2 + 1)


def _doubled(s: Dims, fft_length: Any = None) -> Dims:
    points = [s[-1] and 2 * (s[-1] - 1)] if fft_length is None else read_sizes(fft_length, 1)
    return (*s[:-1], *points)


def _diagonal(s: Dims) -> Dims:
    return (*s[:-2], s[-2] and s[-1] and min(s[-2], s[-1]))


def _gathered(s: Dims, indices: Any, batch_dims: Any = 0) -> Dims:
    *places, depth = dims_of(indices)
    return (*places, *s[batch_dims + whole(depth, "The depth of an index") :])


def _along(s: Dims, axis: Any) -> Dims:
    """As in NumPy, no axis means the flattened tensor."""
    return (count_cells(s),) if axis is None else s


def _half(count: int) -> int:
    if count % 2:
        raise ConvError(f"glu needs an even size, not {count}.")
    return count // 2


def _resized(s: Dims, axis: Any, change: Callable[[int], int]) -> Dims:
    count = s[place := axis_index(axis, len(s))]
    return (*s[:place], count and change(count), *s[place + 1 :])


IMAGE = _functions(
    **dict.fromkeys(
        ("resize_with_crop_or_pad", "resize_image_with_crop_or_pad", "resize_with_pad"), _fitted
    ),
    central_crop=_centred,
    rot90=_turned,
    transpose=lambda s: _turned(s),
    random_crop=lambda s, size, seed=None: read_sizes(size, 1),
    sobel_edges=lambda s: (*s, 2),
    total_variation=lambda s: s[:-3],
)
SIGNAL = _functions(
    frame=framed,
    stft=_spectrum,
    inverse_stft=_overlapped,
    overlap_and_add=lambda s, frame_step: _overlapped(s, s[-1], frame_step),
    rfft=_halved,
    irfft=_doubled,
    dct=lambda s, type=2, n=None, axis=-1, norm=None: (*s[:-1], whole(n, "n")) if n else s,
)
LINALG = _functions(
    diag=lambda s: (*s, s[-1]), diag_part=_diagonal, trace=lambda s: s[:-2], det=lambda s: s[:-2]
)
TENSORFLOW = _functions(
    gather_nd=_gathered,
    crelu=lambda s, axis=-1: _resized(s, axis, lambda count: 2 * count),
    sequence_mask=lambda s, maxlen=None, *dtype: (
        *s,
        *([None] if maxlen is None else read_sizes(maxlen, 0)),
    ),
)
KERAS_OPS = _functions(
    **dict.fromkeys(("cumsum", "cumprod"), lambda s, axis=None, *dtype: _along(s, axis)),
    **dict.fromkeys(("sort", "argsort"), lambda s, axis=-1: _along(s, axis)),
    glu=lambda s, axis=-1: _resized(s, axis, _half),
    diff=lambda s, n=1, axis=-1: _resized(s, axis, lambda count: max(0, count - n)),
)
categorical = _function(
    "sample", lambda s, num_samples, *args, **options: (*s[:-1], whole(num_samples, "num_samples"))
)


@operation
def _loss(y_true: Any, y_pred: Any, *args: Any, axis: Any = -1, **options: Any) -> Any:
    sizes = list(broadcast([dims_of(y_true), dims_of(y_pred)]))
    del sizes[axis_index(axis, len(sizes))]
    return emit(Operation("loss", (tuple(sizes),)), y_true, y_pred)


LOSSES: Functions = dict.fromkeys(
    """
    mse mae MSE MAE mean_squared_error mean_absolute_error binary_crossentropy
    categorical_crossentropy kl_divergence cosine_similarity
    """.split(),  # noqa: SIM905
    _loss,
)
