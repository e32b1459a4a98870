"""The transforms of torchaudio that models use within their forward."""

import math
from typing import Any

from convcli.network.readers.python.torch.functional import FUNCTIONAL, pad
from convcli.network.readers.python.torch.leaf import Leaf, takes
from convcli.network.readers.python.torch.module import Module, store
from convcli.network.readers.python.torch.nn import Identity
from convcli.network.readers.python.torch.rare.spectra import stft
from convcli.network.readers.python.torch.tensor import (
    COMPLEX,
    FLOAT,
    as_tensor,
    make,
    reshaped,
    sizes,
    whole,
)


class Spectrogram(Leaf):
    win_length: Any
    hop_length: Any
    signature = takes(
        n_fft=400, win_length=None, hop_length=None, pad=0, window_fn=None, power=2,
        normalized=False, wkwargs=None, center=True, pad_mode="reflect", onesided=True,
    )  # fmt: skip

    def _prepare(self) -> None:
        self.win_length = self.win_length or self.n_fft
        self.hop_length = self.hop_length or self.win_length // 2
        store(self, "_buffers", "window", make(sizes([self.win_length])))

    def forward(self, waveform: Any) -> Any:
        *batch, length = as_tensor(waveform).shape
        settings = {name: getattr(self, name) for name in ("center", "pad_mode", "onesided")}
        one = stft(make((length + 2 * self.pad,)), self.n_fft, self.hop_length, **settings)
        return reshaped(
            "stft",
            (*batch, *one.shape[:2]),
            waveform,
            dtype=COMPLEX if self.power is None else FLOAT,
        )


class MelScale(Leaf):
    signature = takes(
        n_mels=128, sample_rate=16000, f_min=0, f_max=None, n_stft=201, norm=None, mel_scale="htk"
    )

    def _prepare(self) -> None:
        self.register_buffer("fb", make(sizes([self.n_stft, self.n_mels])))

    def forward(self, specgram: Any) -> Any:
        return (specgram.mT @ self.fb).mT


class MelSpectrogram(Module):
    def __init__(
        self, sample_rate: Any = 16000, n_fft: Any = 400, win_length: Any = None,
        hop_length: Any = None, f_min: Any = 0, f_max: Any = None, pad: Any = 0, n_mels: Any = 128,
        *, norm: Any = None, mel_scale: Any = None, onesided: Any = None, **options: Any,
    ) -> None:  # fmt: skip
        self.spectrogram = Spectrogram(n_fft, win_length, hop_length, pad, **options)
        self.mel_scale = MelScale(n_mels, n_stft=n_fft // 2 + 1)
        self.n_fft, self.n_mels, self.hop_length = n_fft, n_mels, self.spectrogram.hop_length

    def forward(self, waveform: Any) -> Any:
        return self.mel_scale(self.spectrogram(waveform))


class MFCC(Module):
    def __init__(
        self, sample_rate: Any = 16000, n_mfcc: Any = 40, dct_type: Any = 2, norm: Any = "ortho",
        log_mels: Any = False, melkwargs: Any = None,
    ) -> None:  # fmt: skip
        self.MelSpectrogram, self.n_mfcc = MelSpectrogram(sample_rate, **melkwargs or {}), n_mfcc
        bands = whole(self.MelSpectrogram.n_mels, "n_mels", whole(n_mfcc, "n_mfcc", 1))
        self.register_buffer("dct_mat", make((bands, n_mfcc)))

    def forward(self, waveform: Any) -> Any:
        return (self.MelSpectrogram(waveform).mT @ self.dct_mat).mT


class Resample(Leaf):
    """A strided convolution with a bank of windowed sinc filters."""

    signature = takes(
        orig_freq=16000, new_freq=16000, resampling_method=None, lowpass_filter_width=6,
        rolloff=0.99, beta=None,
    )  # fmt: skip

    def _prepare(self) -> None:
        rates = [whole(int(rate), "A rate", 1) for rate in (self.orig_freq, self.new_freq)]
        self._old, self._new = old, new = [rate // math.gcd(*rates) for rate in rates]
        self._margin = math.ceil(self.lowpass_filter_width * old / (min(old, new) * self.rolloff))
        if old != new:
            self.register_buffer("kernel", make((new, 1, 2 * self._margin + old)))

    def forward(self, waveform: Any) -> Any:
        if self._old == self._new:
            return waveform
        *batch, length = as_tensor(waveform).shape
        padded = pad(waveform.reshape(-1, 1, length), (self._margin, self._margin + self._old))
        phases = FUNCTIONAL["conv1d"](padded, self.kernel, stride=self._old)
        # torchaudio rounds the length to single precision first.
        samples = make((), FLOAT, [self._new * length / self._old]).item()
        return reshaped("resample", (*batch, math.ceil(samples)), phases)


_SAME_SIZE = ("AmplitudeToDB", "FrequencyMasking", "TimeMasking", "ComputeDeltas")
PACKAGES: dict[str, dict[str, Any]] = {
    "torchaudio.transforms": {
        **{kind.__name__: kind for kind in (Spectrogram, MelScale, MelSpectrogram, MFCC, Resample)},
        **dict.fromkeys(_SAME_SIZE, Identity),
    },
}
