"""The rules of the layers that turn words and categories into numbers."""

from typing import Any

from convcli.network import layers
from convcli.network.layers import Layer
from convcli.network.readers.keras.table.rules import Shapes
from convcli.network.readers.keras.table.settings import Settings, UnreadSettingError, whole, word
from convcli.network.readers.python.language.run import current


def words_of(s: Settings) -> list[Any] | None:
    """The whole vocabulary, if it is given, with the mask and the places for unknown words."""
    words = current().trusted(s.vocabulary)
    if not isinstance(words, list | tuple | range) or not words:
        return None
    current().spend(len(words) // 20)
    if not all(isinstance(one, str | int) for one in words):
        return None
    mask, rare = getattr(s, "mask_token", ""), getattr(s, "oov_token", None)
    rare = ("[UNK]" if isinstance(words[0], str) else -1) if rare is None else rare
    special = [mask] * (mask is not None and s.output_mode == "int")
    special += [rare] * whole(getattr(s, "num_oov_indices", 1), "num_oov_indices", least=0)
    return [*words] if [*words[: len(special)]] == special else [*special, *words]


def _width(s: Settings) -> int:
    if not hasattr(s, "vocabulary"):
        return len(s.bin_boundaries) + 1 if getattr(s, "bin_boundaries", None) else _bins(s)
    if s.output_mode not in ("tf_idf", "tf-idf"):  # which stores a weight for each word
        if s.pad_to_max_tokens:
            return whole(s.max_tokens, "max_tokens")
        if count := s.vocabulary_size or len(words_of(s) or ()):
            return whole(count, "vocabulary_size")
    raise UnreadSettingError("Its size is that of its vocabulary, which depends on the data.")


def _bins(s: Settings) -> int:
    return whole(s.num_bins, "num_bins")


def text_vectorization(s: Settings, shapes: Shapes) -> Layer:
    if s.output_mode == "int":
        return layers.Operation(s.kind, ((shapes[0][0], s.output_sequence_length),))
    word(s.output_mode, "output_mode", ["multi_hot", "count", "binary", "tf_idf", "tf-idf"])
    return layers.Operation(s.kind, ((shapes[0][0], _width(s)),))


def category_encoding(s: Settings, shapes: Shapes) -> Layer:
    shape = shapes[0]
    mode = word(s.output_mode, "output_mode", ["one_hot", "multi_hot", "count", "binary"])
    adds_axis = mode == "one_hot" and (shape[-1:] != (1,) or len(shape) == 1)
    tokens = whole(s.num_tokens, "num_tokens")
    return layers.Operation(s.kind, ((*(shape if adds_axis else shape[:-1]), tokens),))


def lookup(s: Settings, shapes: Shapes) -> Layer:
    if s.output_mode == "int":
        return layers.Activation(s.kind)
    return category_encoding(Settings(**vars(s), num_tokens=_width(s)), shapes)
