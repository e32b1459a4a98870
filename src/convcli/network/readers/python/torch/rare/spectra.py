"""Fourier transforms, and the complex tensors that they give."""

from functools import partial
from typing import Any

from convcli.network.layers import TooSmallError, show
from convcli.network.readers.python.torch.arithmetic import join, pointwise
from convcli.network.readers.python.torch.registry import function, operation
from convcli.network.readers.python.torch.tensor import (
    COMPLEX,
    FLOAT,
    Tensor,
    as_tensor,
    axis,
    make,
    reject,
    reshaped,
    sizes,
    whole,
)


def _transform(name: str, axes: Any, input: Any, *args: Any, **options: Any) -> Tensor:
    given = dict(zip(("s", "dim"), args, strict=False)) | options
    shape, lengths = list(as_tensor(input).shape), given.get("s", given.get("n"))
    lengths = () if lengths is None else sizes([lengths], 1)
    axes = given.get("dim", axes)
    axes = tuple(range(-(len(lengths) or len(shape)), 0)) if axes is None else axes
    places = [axis(one, len(shape)) for one in sizes([axes], None)]
    if name == "irfft":
        shape[places[-1]] = 2 * (shape[places[-1]] - 1)
    for place, length in zip(places, lengths, strict=bool(lengths)):
        shape[place] = length
    if name == "rfft":
        shape[places[-1]] = shape[places[-1]] // 2 + 1
    if min(shape) < 1:
        reject("fft", TooSmallError(f"It cannot transform {show(input.shape)}."))
    return reshaped("fft", shape, input, dtype=FLOAT if name == "irfft" else COMPLEX)


@operation()
def stft(
    input: Any, n_fft: Any, hop_length: Any = None, win_length: Any = None, window: Any = None,
    center: Any = True, pad_mode: Any = "reflect", normalized: Any = False, onesided: Any = None,
    return_complex: Any = None,
) -> Tensor:  # fmt: skip
    *batch, length = input.shape
    size = whole(n_fft, "n_fft", 1)
    room = length + 2 * (size // 2) * bool(center) - size
    if len(batch) > 1:
        reject("stft", f"It takes a batch of signals, not {show(input.shape)}.")
    if room < 0 or (center and pad_mode == "reflect" and size // 2 >= length):
        reject("stft", TooSmallError(f"A window of {size} does not fit in {length} samples."))
    bins = size // 2 + 1 if onesided or (onesided is None and input.dtype is not COMPLEX) else size
    shape = (*batch, bins, room // whole(hop_length or size // 4, "hop_length", 1) + 1)
    if return_complex:
        return reshaped("stft", shape, input, dtype=COMPLEX)
    return reshaped("stft", (*shape, 2), input)


@operation()
def istft(
    input: Any, n_fft: Any, hop_length: Any = None, win_length: Any = None, window: Any = None,
    center: Any = True, normalized: Any = False, onesided: Any = None, length: Any = None,
    return_complex: Any = False,
) -> Tensor:  # fmt: skip
    size = whole(n_fft, "n_fft", 1)
    hop = whole(hop_length or size // 4, "hop_length", 1)
    *batch, bins, frames = input.shape
    is_onesided = bins != size if onesided is None else onesided
    if len(batch) > 1 or bins != (size // 2 + 1 if is_onesided else size):
        reject("istft", f"{show(input.shape)} is not a batch of spectra with n_fft={size}.")
    if hop > (win_length or size):
        reject("istft", "hop_length must be at most the length of the window.")
    usual = size + hop * (frames - 1) - 2 * (size // 2) * bool(center)
    samples = whole(usual if length is None else length, "Its length", 1)
    return reshaped("istft", (*batch, samples), input, dtype=COMPLEX if return_complex else FLOAT)


def _real(input: Any) -> Tensor:
    return reshaped("real", as_tensor(input).shape, input, dtype=FLOAT)


function("view_as_real")(lambda x: reshaped("real", (*as_tensor(x).shape, 2), x, dtype=FLOAT))
function("view_as_complex")(
    lambda x: reshaped("complex", as_tensor(x).shape[:-1], x, dtype=COMPLEX)
)
function("complex", "polar")(lambda real, imag: join("complex", real, imag, dtype=COMPLEX))
function("real", "imag")(_real)
operation("is_complex")(lambda x: x.dtype is COMPLEX)
for _name in ("real", "imag"):
    setattr(Tensor, _name, property(_real))

FFT: dict[str, Any] = {
    **{
        name + end: partial(_transform, name, axes)
        for name in ("fft", "ifft", "rfft", "irfft")
        for end, axes in {"": -1, "2": (-2, -1), "n": None}.items()
    },
    **dict.fromkeys(("fftshift", "ifftshift"), pointwise("shift")),
    "fftfreq": lambda n, d=1, **options: make(sizes([n])),
    "rfftfreq": lambda n, d=1, **options: make((whole(n, least=0) // 2 + 1,)),
}
