"""Attention as a function of its weights, step by step."""

from typing import Any

from convcli.network.layers import SizeError, show
from convcli.network.readers.python.torch.attention import check_masks
from convcli.network.readers.python.torch.functional import FUNCTIONAL, linear, pad
from convcli.network.readers.python.torch.shaping import cat
from convcli.network.readers.python.torch.tensor import as_tensor, make, reject, whole


def multi_head_attention_forward(
    query: Any, key: Any, value: Any, embed_dim_to_check: Any, num_heads: Any, in_proj_weight: Any,
    in_proj_bias: Any, bias_k: Any, bias_v: Any, add_zero_attn: Any, dropout_p: Any,
    out_proj_weight: Any, out_proj_bias: Any, training: Any = True, key_padding_mask: Any = None,
    need_weights: Any = True, attn_mask: Any = None, use_separate_proj_weight: Any = False,
    q_proj_weight: Any = None, k_proj_weight: Any = None, v_proj_weight: Any = None,
    *, average_attn_weights: Any = True, is_causal: Any = False,
) -> Any:  # fmt: skip
    inputs = [as_tensor(one) for one in (query, key, value)]
    heads, (length, *batch, width) = whole(num_heads, "num_heads", 1), query.shape
    if width != embed_dim_to_check or width % heads:
        reject("attention", f"{width} features are not {embed_dim_to_check} in {heads} heads.")
    if batch[1:] or key.shape[:-1] != value.shape[:-1] or [*key.shape[1:-1]] != batch:
        shown = ", ".join(show(one.shape) for one in inputs)
        reject("attention", SizeError(f"Its inputs do not fit together: {shown}."))
    check_masks((*batch, heads, length, key.shape[0]), attn_mask, key_padding_mask)
    separate = q_proj_weight, k_proj_weight, v_proj_weight
    weights = separate if use_separate_proj_weight else as_tensor(in_proj_weight).chunk(3)
    biases = [None] * 3 if in_proj_bias is None else as_tensor(in_proj_bias).chunk(3)
    projected: list[Any] = list(map(linear, inputs, weights, biases))
    for place, step in ((1, bias_k), (2, bias_v)):
        if step is not None:
            projected[place] = cat([projected[place], step.view(-1).expand(1, *batch, -1)])
        if add_zero_attn:
            projected[place] = pad(projected[place], (0, 0) * (len(batch) + 1) + (0, 1))
    by_head = [one.unflatten(-1, (heads, width // heads)).movedim(0, -2) for one in projected]
    mixed = FUNCTIONAL["scaled_dot_product_attention"](*by_head).movedim(-2, 0).flatten(-2)
    scores = (*batch, *[heads] * (not average_attn_weights), length, len(projected[1]))
    return linear(mixed, out_proj_weight, out_proj_bias), make(scores) if need_weights else None
