"""Attention and transformers."""

from math import prod
from typing import Any

from convcli.errors import ConvError
from convcli.network import layers
from convcli.network.readers.python.language.values import words
from convcli.network.readers.python.standard.builtins import invoke
from convcli.network.readers.python.standard.records import deep_copy
from convcli.network.readers.python.torch.catalogue import LAYERS
from convcli.network.readers.python.torch.containers import ModuleList
from convcli.network.readers.python.torch.functional import FUNCTIONAL
from convcli.network.readers.python.torch.leaf import Leaf, takes
from convcli.network.readers.python.torch.module import Module
from convcli.network.readers.python.torch.nn import LayerNorm, Linear
from convcli.network.readers.python.torch.on_demand import load
from convcli.network.readers.python.torch.tensor import (
    Tensor,
    as_tensor,
    make,
    record,
    reject,
    whole,
)

_DECODER_MASKS = words("""
    tgt_mask memory_mask tgt_key_padding_mask memory_key_padding_mask tgt_is_causal memory_is_causal
""")


def check_masks(scores: Any, attn_mask: Any, key_padding_mask: Any) -> None:
    *batch, heads, queries, keys = scores
    for name, mask, fits in (
        ("attn_mask", attn_mask, [(queries, keys), (prod(batch) * heads, queries, keys)]),
        ("key_padding_mask", key_padding_mask, [(*batch, keys)]),
    ):
        if isinstance(mask, Tensor) and mask.shape not in fits:
            fault = f"Its {name} should be {layers.show(fits[0])}, not {layers.show(mask.shape)}."
            reject("attention", layers.SizeError(fault))


class MultiheadAttention(Leaf):
    kdim: Any
    vdim: Any
    signature = takes(
        "embed_dim num_heads", dropout=0.0, bias=True, add_bias_kv=False, add_zero_attn=False,
        kdim=None, vdim=None, batch_first=False,
    )  # fmt: skip

    def _prepare(self) -> None:
        width, heads = whole(self.embed_dim, "embed_dim", 1), whole(self.num_heads, "num_heads", 1)
        if width % heads:
            raise ConvError(f"embed_dim, {width}, must be a multiple of num_heads, {heads}.")
        self.kdim, self.vdim, self.head_dim = self.kdim or width, self.vdim or width, width // heads
        is_joined = self.kdim == self.vdim == width
        self._hold("in_proj_weight", is_joined, 3 * width, width)
        for letter, features in zip("qkv", (width, self.kdim, self.vdim), strict=True):
            self._hold(f"{letter}_proj_weight", not is_joined, width, features)
        self._hold("in_proj_bias", self.bias, 3 * width)
        for name in ("bias_k", "bias_v"):
            self._hold(name, self.add_bias_kv, 1, 1, width)
        self.out_proj = Linear(width, width, self.bias)

    def forward(
        self, query: Any, key: Any, value: Any, key_padding_mask: Any = None,
        need_weights: Any = True, attn_mask: Any = None, average_attn_weights: Any = True,
        is_causal: Any = False,
    ) -> Any:  # fmt: skip
        if self.add_bias_kv or self.add_zero_attn:
            options = key_padding_mask, need_weights, attn_mask
            return self._step_by_step((query, key, value), options, average_attn_weights)
        if as_tensor(query).ndim not in (2, 3):
            reject("attention", f"It takes a batch of sequences, not {layers.show(query.shape)}.")
        layer = layers.MultiHeadAttention(
            self.num_heads, self.head_dim, None, self.embed_dim,
            (self.embed_dim, self.kdim, self.vdim), bool(self.bias), bool(self.batch_first),
        )  # fmt: skip
        output, scores = record(layer, [query, key, value], list(self.parameters()))
        batch = int(not self.batch_first)
        if query.ndim == 3 and query.shape[batch] != key.shape[batch]:
            reject("attention", layers.SizeError("Its query and key differ in batch size."))
        check_masks(scores.shape, attn_mask, key_padding_mask)
        if average_attn_weights:
            scores = make((*scores.shape[:-3], *scores.shape[-2:]))
        return output, scores if need_weights else None

    def _step_by_step(self, inputs: Any, options: Any, is_averaged: Any) -> Any:
        def turn(x: Any) -> Any:
            return x.transpose(0, 1) if self.batch_first and x.ndim == 3 else x

        output, scores = load()["torch.nn.functional"]["multi_head_attention_forward"](
            *map(turn, inputs), self.embed_dim, self.num_heads, self.in_proj_weight,
            self.in_proj_bias, self.bias_k, self.bias_v, self.add_zero_attn, 0,
            self.out_proj.weight, self.out_proj.bias, False, *options, self.in_proj_weight is None,
            self.q_proj_weight, self.k_proj_weight, self.v_proj_weight,
            average_attn_weights=is_averaged,
        )  # fmt: skip
        return turn(output), scores


class TransformerEncoderLayer(Module):
    _attentions: tuple[str, ...] = ("self_attn",)

    def __init__(
        self, d_model: Any, nhead: Any, dim_feedforward: Any = 2048, dropout: Any = 0.1,
        activation: Any = "relu", layer_norm_eps: Any = 1e-5, batch_first: Any = False,
        norm_first: Any = False, bias: Any = True, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        for name in self._attentions:
            setattr(
                self, name, MultiheadAttention(d_model, nhead, bias=bias, batch_first=batch_first)
            )
        self.linear1 = Linear(d_model, dim_feedforward, bias)
        self.linear2 = Linear(dim_feedforward, d_model, bias)
        self.dropout = LAYERS["Dropout"](dropout)
        for number in range(1, len(self._attentions) + 2):
            setattr(self, f"norm{number}", LayerNorm(d_model, bias=bias))
            setattr(self, f"dropout{number}", LAYERS["Dropout"](dropout))
        self.activation = FUNCTIONAL[activation] if isinstance(activation, str) else activation
        self.norm_first = norm_first

    def forward(
        self, src: Any, src_mask: Any = None, src_key_padding_mask: Any = None,
        is_causal: Any = False,
    ) -> Any:  # fmt: skip
        masks = src_mask, src_key_padding_mask
        src = self._residual(
            src, self.norm1, lambda x: self._sa_block(x, *masks, is_causal=is_causal)
        )
        return self._residual(src, self.norm2, self._ff_block)

    def _sa_block(
        self, x: Any, attn_mask: Any, key_padding_mask: Any, is_causal: Any = False
    ) -> Any:
        return _attend(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal)

    def _ff_block(self, x: Any) -> Any:
        return self.linear2(invoke(self.activation, self.linear1(x)))

    def _residual(self, x: Any, norm: Any, block: Any) -> Any:
        return x + block(norm(x)) if self.norm_first else norm(x + block(x))


class TransformerDecoderLayer(TransformerEncoderLayer):
    _attentions = ("self_attn", "multihead_attn")

    def forward(  # type: ignore[override]
        self, tgt: Any, memory: Any, tgt_mask: Any = None, memory_mask: Any = None,
        tgt_key_padding_mask: Any = None, memory_key_padding_mask: Any = None,
        tgt_is_causal: Any = False, memory_is_causal: Any = False,
    ) -> Any:  # fmt: skip
        own = tgt_mask, tgt_key_padding_mask, tgt_is_causal
        other = memory, memory_mask, memory_key_padding_mask, memory_is_causal
        tgt = self._residual(tgt, self.norm1, lambda x: self._sa_block(x, *own))
        tgt = self._residual(tgt, self.norm2, lambda x: self._mha_block(x, *other))
        return self._residual(tgt, self.norm3, self._ff_block)

    def _mha_block(
        self, x: Any, mem: Any, attn_mask: Any, key_padding_mask: Any, is_causal: Any = False
    ) -> Any:
        return _attend(self.multihead_attn, x, mem, attn_mask, key_padding_mask, is_causal)


def _attend(attention: Any, x: Any, memory: Any, mask: Any, padding: Any, is_causal: Any) -> Any:
    masks = {"attn_mask": mask, "key_padding_mask": padding, "is_causal": is_causal}
    return attention(x, memory, memory, need_weights=False, **masks)[0]


class TransformerEncoder(Module):
    def __init__(
        self, encoder_layer: Any, num_layers: Any, norm: Any = None, *args: Any, **options: Any
    ) -> None:
        self.layers = ModuleList(deep_copy(encoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self, src: Any, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None
    ) -> Any:
        return self._run(src, src_mask=mask, src_key_padding_mask=src_key_padding_mask)

    def _run(self, x: Any, *memory: Any, **masks: Any) -> Any:
        for layer in self.layers:
            x = layer(x, *memory, **masks)
        return x if self.norm is None else self.norm(x)


class TransformerDecoder(TransformerEncoder):
    def __init__(self, decoder_layer: Any, num_layers: Any, norm: Any = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(self, tgt: Any, memory: Any, *masks: Any, **options: Any) -> Any:  # type: ignore[override]
        return self._run(tgt, memory, **dict(zip(_DECODER_MASKS, masks, strict=False)), **options)


class Transformer(Module):
    def __init__(
        self, d_model: Any = 512, nhead: Any = 8, num_encoder_layers: Any = 6,
        num_decoder_layers: Any = 6, dim_feedforward: Any = 2048, dropout: Any = 0.1,
        activation: Any = "relu", custom_encoder: Any = None, custom_decoder: Any = None,
        **options: Any,
    ) -> None:  # fmt: skip
        settings = d_model, nhead, dim_feedforward, dropout, activation
        self.encoder, self.decoder = (
            custom
            or stack(
                layer(*settings, **options),
                count,
                LayerNorm(d_model, bias=options.get("bias", True)),
            )
            for custom, stack, layer, count in (
                (custom_encoder, TransformerEncoder, TransformerEncoderLayer, num_encoder_layers),
                (custom_decoder, TransformerDecoder, TransformerDecoderLayer, num_decoder_layers),
            )
        )
        self.d_model, self.nhead = d_model, nhead

    def forward(self, src: Any, tgt: Any, *masks: Any, **options: Any) -> Any:
        names = ("src_mask", *_DECODER_MASKS[:2], "src_key_padding_mask", *_DECODER_MASKS[2:4])
        options |= zip(names, masks, strict=False)
        mask, padding = (options.pop(name, None) for name in ("src_mask", "src_key_padding_mask"))
        options.pop("src_is_causal", None)
        memory = self.encoder(src, mask=mask, src_key_padding_mask=padding)
        return self.decoder(tgt, memory, **options)

    @staticmethod
    def generate_square_subsequent_mask(sz: Any, *args: Any, **options: Any) -> Tensor:
        return make((whole(sz), whole(sz)))


ATTENTION_LAYERS = (
    MultiheadAttention, Transformer, TransformerEncoder, TransformerDecoder,
    TransformerEncoderLayer, TransformerDecoderLayer,
)  # fmt: skip
