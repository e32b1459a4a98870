"""The less common layers of torch.nn, and their functions."""

from functools import partial
from typing import Any

from convcli.errors import ConvError
from convcli.network import layers
from convcli.network.layers import SizeError, TooSmallError, show
from convcli.network.readers.python.torch import functional
from convcli.network.readers.python.torch.leaf import Leaf, calling, takes
from convcli.network.readers.python.torch.nn import Embedding
from convcli.network.readers.python.torch.shaping import cat
from convcli.network.readers.python.torch.tensor import (
    LONG,
    Tensor,
    as_tensor,
    make,
    per_axis,
    record,
    reject,
    reshaped,
)


def bilinear(input1: Any, input2: Any, weight: Any, bias: Any = None) -> Tensor:
    left, right, stored = (as_tensor(one).shape for one in (input1, input2, weight))
    if left[:-1] != right[:-1] or (left[-1], right[-1]) != stored[1:]:
        fault = f"{show(left)} and {show(right)} do not fit a weight of {show(stored)}."
        reject("bilinear", SizeError(fault))
    return record(layers.Einsum("...i,oij,...j->...o"), [input1, weight, input2], [bias])[0]


class Bilinear(Leaf):
    signature = takes("in1_features in2_features out_features", bias=True)

    def _prepare(self) -> None:
        self._hold("weight", True, self.out_features, self.in1_features, self.in2_features)
        self._hold("bias", self.bias, self.out_features)

    def forward(self, input1: Any, input2: Any) -> Any:
        return bilinear(input1, input2, self.weight, self.bias)


def embedding_bag(
    input: Any, weight: Any, offsets: Any = None, *, include_last_offset: Any = False, **_: Any
) -> Tensor:
    shape = as_tensor(input).shape
    if len(shape) != (2 if offsets is None else 1):
        reject("bag", f"It takes a matrix, or a row with offsets, not {show(shape)}.")
    bags = shape[0] if offsets is None else as_tensor(offsets).shape[0] - bool(include_last_offset)
    rows = functional.embedding(input, weight)
    return reshaped("bag", (bags, rows.shape[-1]), rows)


class EmbeddingBag(Embedding):
    signature = takes(
        "num_embeddings embedding_dim", max_norm=None, norm_type=2, scale_grad_by_freq=False,
        mode="mean", sparse=False, _weight=None, include_last_offset=False, padding_idx=None,
        _freeze=False,
    )  # fmt: skip

    def forward(self, input: Any, offsets: Any = None, per_sample_weights: Any = None) -> Any:
        has_end = self.include_last_offset
        return embedding_bag(input, self.weight, offsets, include_last_offset=has_end)


class PairwiseDistance(Leaf):
    signature = takes(p=2.0, eps=1e-6, keepdim=False)

    def forward(self, x1: Any, x2: Any) -> Any:
        return functional.pairwise_distance(x1, x2, keepdim=self.keepdim)


def fractional_max_pool(
    dims: int, input: Any, kernel_size: Any, output_size: Any = None, output_ratio: Any = None,
    return_indices: Any = False,
) -> Any:  # fmt: skip
    if (output_size is None) == (output_ratio is None):
        raise ConvError("It takes either output_size or output_ratio.")
    old = as_tensor(input).shape[-dims:]
    if output_size is None:
        ratios = output_ratio if isinstance(output_ratio, tuple | list) else [output_ratio] * dims
        output_size = [int(count * ratio) for count, ratio in zip(old, ratios, strict=True)]
    new, kernel = per_axis(output_size, dims, "output_size"), per_axis(kernel_size, dims, "kernel")
    # PyTorch wants a cell to spare in three dimensions.
    if any(n + size - (dims == 2) > room for n, size, room in zip(new, kernel, old, strict=True)):
        reject("maxpool", TooSmallError(f"{show(new)} windows do not fit in {show(old)}."))
    result = record(layers.AdaptivePool(new, "adaptivemaxpool", dims), [input])[0]
    return (result, make(result.shape, LONG)) if return_indices else result


class FractionalMaxPool2d(Leaf):
    signature = takes("kernel_size", output_size=None, output_ratio=None, return_indices=False)
    forward = calling(partial(fractional_max_pool, 2), *signature)


class FractionalMaxPool3d(FractionalMaxPool2d):
    forward = calling(partial(fractional_max_pool, 3), *FractionalMaxPool2d.signature)


def pdist(input: Any, p: Any = 2) -> Tensor:
    if len(shape := as_tensor(input).shape) != 2:
        reject("distance", f"It takes a matrix, not {show(shape)}.")
    return reshaped("distance", [shape[0] * (shape[0] - 1) // 2], input)


class FloatFunctional(Leaf):
    """Plain arithmetic, in a model that is ready to be quantised."""

    def add(self, x: Any, y: Any) -> Any:
        return x + y

    def mul(self, x: Any, y: Any) -> Any:
        return x * y

    def add_relu(self, x: Any, y: Any) -> Any:
        return (x + y).relu()

    add_scalar, mul_scalar, cat = add, mul, staticmethod(cat)


LAYERS = {
    kind.__name__: kind
    for kind in (Bilinear, EmbeddingBag, PairwiseDistance, FractionalMaxPool2d, FractionalMaxPool3d)
}
FUNCTIONAL: dict[str, Any] = {
    **{one.__name__: one for one in (bilinear, embedding_bag, pdist)},
    **{f"fractional_max_pool{n}d": partial(fractional_max_pool, n) for n in (2, 3)},
}
