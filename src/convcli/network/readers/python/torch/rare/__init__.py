"""The part of PyTorch that few models use. Loading it adds to torch's functions and to Tensor."""

from typing import Any

from convcli.network.readers.python.torch.rare import algebra, layers, rearranging, spectra
from convcli.network.readers.python.torch.rare.distributions import DISTRIBUTIONS
from convcli.network.readers.python.torch.rare.projected import multi_head_attention_forward
from convcli.network.readers.python.torch.tensor import FUNCTIONS

PACKAGES: dict[str, dict[str, Any]] = {
    "torch": FUNCTIONS | layers.FUNCTIONAL,
    "torch.nn": layers.LAYERS,
    "torch.nn.functional": {
        **layers.FUNCTIONAL,
        "multi_head_attention_forward": multi_head_attention_forward,
    },
    "torch.nn.quantized": {"FloatFunctional": layers.FloatFunctional},
    "torch.nn.utils.rnn": {"pad_sequence": rearranging.pad_sequence},
    "torch.distributions": DISTRIBUTIONS,
    "torch.fft": spectra.FFT,
    "torch.linalg": algebra.LINALG,
    "torch.special": algebra.SPECIAL,
}
