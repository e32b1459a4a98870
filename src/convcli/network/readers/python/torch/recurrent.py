"""Recurrent layers."""

from typing import Any

from convcli.errors import ConvError
from convcli.network import layers
from convcli.network.layers.sequences import GATES
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown, UnknownError, known
from convcli.network.readers.python.torch import shaping
from convcli.network.readers.python.torch.creation import from_values
from convcli.network.readers.python.torch.leaf import Leaf, takes
from convcli.network.readers.python.torch.tensor import (
    LONG,
    Tensor,
    active_trace,
    as_tensor,
    make,
    record,
    reject,
    reshaped,
    values_of,
    whole,
)

_RECURRENT = takes(bias=True, batch_first=False, dropout=0.0, bidirectional=False)


class PackedSequence(Object):
    def __init__(self, padded: Tensor, *, lengths: tuple[int, ...] | None = None) -> None:
        self.padded, self.lengths = padded, lengths  # with time first

    @property
    def data(self) -> Any:
        """The steps of all the sequences, along one axis."""
        steps = shaping.flatten(self.padded, 0, 1)
        return steps if self.lengths is None else steps[: sum(self.lengths)]

    def __getitem__(self, index: Any) -> Any:
        if index == 0:
            return self.data
        return current().unknown("The lengths of packed sequences are not known", "data")


def pack(input: Any, lengths: Any, batch_first: Any = False, enforce_sorted: Any = True) -> Any:
    padded: Any = shaping.transpose(input, 0, 1) if batch_first else as_tensor(input)
    counts = _known_lengths(lengths)
    if counts and (
        len(counts) != padded.shape[1] or not 0 < min(counts) <= max(counts) <= len(padded)
    ):
        reject("pack", f"Its lengths do not fit a batch of {layers.show(input.shape)}.")
    if (trace := active_trace()) is not None and len({*(counts or ())}) != 1:
        trace.builder.notes.append("Packed sequences are taken to be as long as their padding.")
    is_shorter = counts and max(counts) < len(padded)
    return PackedSequence(padded[: max(counts or ())] if is_shorter else padded, lengths=counts)


def _known_lengths(lengths: Any) -> tuple[int, ...] | None:
    try:
        return values_of(from_values(lengths, LONG))
    except UnknownError:
        return None


def unpack(
    sequence: Any, batch_first: Any = False, padding_value: Any = 0, total_length: Any = None
) -> Any:
    known(sequence)
    padded = as_tensor(sequence.padded)
    steps, batch, *rest = padded.shape
    if total_length is not None and whole(total_length) != steps:
        whole(total_length, "total_length", steps if sequence.lengths else 1)
        padded = reshaped("pad", (whole(total_length), batch, *rest), padded)
    lengths = make((batch,), LONG, sequence.lengths)
    return shaping.transpose(padded, 0, 1) if batch_first else padded, lengths


class RNNBase(Leaf):
    kind, proj_size = "", 0

    def _prepare(self) -> None:
        units, directions = whole(self.hidden_size, "hidden_size", 1), 1 + bool(self.bidirectional)
        gates, width = GATES[self.kind] * units, self.proj_size or units
        if whole(self.proj_size, "proj_size", 0) >= units:
            raise ConvError("proj_size must be smaller than hidden_size.")
        for layer in current().iterate(range(whole(self.num_layers, "num_layers", 1))):
            features = width * directions if layer else whole(self.input_size, "input_size", 1)
            for end in (f"_l{layer}", f"_l{layer}_reverse")[:directions]:
                shapes = {"weight_ih": (gates, features), "weight_hh": (gates, width)}
                shapes |= dict.fromkeys(("bias_ih", "bias_hh") if self.bias else (), (gates,))  # type: ignore[arg-type]
                shapes |= {"weight_hr": (width, units)} if self.proj_size else {}
                for name, shape in shapes.items():
                    self._hold(name + end, True, shape)

    @property
    def all_weights(self) -> list[list[Any]]:
        return [list(self._parameters.values())]

    def forward(self, input: Any, hx: Any = None) -> Any:
        is_packed = isinstance(input, PackedSequence)
        layer = layers.Recurrent(
            self.kind, self.hidden_size, self.input_size, self.num_layers, bool(self.bidirectional),
            2 * bool(self.bias), self.proj_size, bool(self.batch_first) and not is_packed,
        )  # fmt: skip
        inputs = [input.padded if is_packed else input, *_states(self.kind, hx)]
        output, *states = record(layer, inputs, list(self._parameters.values()))
        result = PackedSequence(output, lengths=input.lengths) if is_packed else output
        return result, tuple(states) if self.kind == "lstm" else states[0]


def _states(kind: str, given: Any) -> list[Any]:
    if given is None or isinstance(given, Unknown):  # a state decides no size
        return []
    if (kind == "lstm") == isinstance(given, Tensor):
        reject(kind, "An LSTM takes its state as a pair, (h, c), and the others as one tensor.")
    return list(given) if kind == "lstm" else [given]


class RNN(RNNBase):
    kind = "rnn"
    signature = takes("input_size hidden_size", num_layers=1, nonlinearity="tanh") | _RECURRENT


class GRU(RNNBase):
    kind = "gru"
    signature = takes("input_size hidden_size", num_layers=1) | _RECURRENT


class LSTM(RNNBase):
    kind = "lstm"
    signature = GRU.signature | takes(proj_size=0)


class RNNCell(Leaf):
    kind = "rnn"
    signature = takes("input_size hidden_size", bias=True, nonlinearity="tanh")

    def _prepare(self) -> None:
        gates = GATES[self.kind] * whole(self.hidden_size, "hidden_size", 1)
        for end, features in (("ih", self.input_size), ("hh", self.hidden_size)):
            self._hold(f"weight_{end}", True, gates, features)
        for end in ("ih", "hh"):
            self._hold(f"bias_{end}", self.bias, gates)

    def forward(self, input: Any, hx: Any = None) -> Any:
        *batch, features = as_tensor(input).shape
        shape, states = (*batch, self.hidden_size), _states(self.kind, hx)
        if len(batch) > 1 or features != self.input_size:
            reject(
                self.kind,
                f"input_size is {self.input_size}, but it receives {layers.show(input.shape)}.",
            )
        if any(as_tensor(state).shape != shape for state in states):
            reject(self.kind, f"Its state should be {layers.show(shape)}.")
        macs = make(shape).shape.numel() * GATES[self.kind] * (features + self.hidden_size)
        layer = layers.Operation(f"{self.kind}cell", (shape,) * (1 + (self.kind == "lstm")), macs)
        outputs = record(layer, [input, *states], list(self._parameters.values()))
        return tuple(outputs) if self.kind == "lstm" else outputs[0]


class GRUCell(RNNCell):
    kind = "gru"


class LSTMCell(RNNCell):
    kind = "lstm"


RECURRENT_LAYERS = (RNNBase, RNN, GRU, LSTM, RNNCell, GRUCell, LSTMCell)
