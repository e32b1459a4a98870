"""The layers of torch.nn. As in PyTorch, each keeps its settings and calls its function."""

from math import prod
from typing import Any

from convcli.errors import ConvError
from convcli.geometry import check_groups, span
from convcli.network import layers
from convcli.network.layers import SizeError, show
from convcli.network.readers.python.language.calls import makes_layers
from convcli.network.readers.python.torch import functional, sliding
from convcli.network.readers.python.torch.functional import FUNCTIONAL
from convcli.network.readers.python.torch.leaf import Leaf, calling, takes
from convcli.network.readers.python.torch.module import store
from convcli.network.readers.python.torch.tensor import (
    LONG,
    Parameter,
    Tensor,
    as_tensor,
    make,
    per_axis,
    reject,
    sizes,
    weight,
    whole,
)


class Identity(Leaf):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        pass

    def forward(self, input: Any) -> Any:
        return input


class Linear(Leaf):
    signature = takes("in_features out_features", bias=True)

    def _prepare(self) -> None:
        features, units = (whole(getattr(self, n), n, 0) for n in ("in_features", "out_features"))
        self._hold("weight", True, units, features)
        self._hold("bias", self.bias, units)

    forward = calling(functional.linear, "weight", "bias")


class Embedding(Leaf):
    signature = takes(
        "num_embeddings embedding_dim", padding_idx=None, max_norm=None, norm_type=2,
        scale_grad_by_freq=False, sparse=False, _weight=None, _freeze=False,
    )  # fmt: skip

    def _prepare(self) -> None:
        self.weight = Parameter(weight(self.num_embeddings, self.embedding_dim), not self._freeze)

    @classmethod
    @makes_layers
    def from_pretrained(cls, embeddings: Any, freeze: Any = True, **options: Any) -> Any:
        return cls(*as_tensor(embeddings).shape, _freeze=freeze, **options)

    forward = calling(functional.embedding, "weight")


class ConvNd(Leaf):
    transposed, output_padding = False, (0,)

    def _prepare(self) -> None:
        channels, filters, groups = (
            whole(getattr(self, name), name, 1)
            for name in ("in_channels", "out_channels", "groups")
        )
        check_groups(channels, filters, groups)
        geometry = sliding.conv_geometry(self.dims, self.stride, self.padding, self.dilation)
        modes = ("zeros",) if self.transposed else ("zeros", "reflect", "replicate", "circular")
        if self.padding_mode not in modes or (self.transposed and isinstance(self.padding, str)):
            raise ConvError(f"{type(self).__name__} cannot take this padding or padding_mode.")
        kernel = per_axis(self.kernel_size, self.dims, "kernel_size")
        vars(self).update(kernel_size=kernel, stride=geometry.stride, dilation=geometry.dilation)
        if not isinstance(self.padding, str):
            vars(self)["padding"] = per_axis(self.padding, self.dims, "padding", 0)
        first, second = (channels, filters) if self.transposed else (filters, channels)
        self._hold("weight", True, first, second // groups, *kernel)
        self._hold("bias", self.bias, filters)


class Conv(ConvNd):
    signature = takes(
        "in_channels out_channels kernel_size", stride=1, padding=0, dilation=1, groups=1,
        bias=True, padding_mode="zeros",
    )  # fmt: skip

    def forward(self, input: Any) -> Any:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Any, weight: Any, bias: Any = None) -> Any:
        if self.padding_mode != "zeros" and not isinstance(self.padding, str):
            sides = tuple((side, side) for side in per_axis(self.padding, self.dims, "padding", 0))
            try:
                layers.Pad(sides, border=self.padding_mode).apply([as_tensor(input).shape])
            except SizeError as fault:
                reject("conv", fault)
        settings = self.stride, self.padding, self.dilation, self.groups
        return sliding.conv(self.dims, input, weight, bias, *settings)


class DeformConv2d(Conv):
    """torchvision's. The layer that predicts its offsets is the model's own."""

    dims = 2

    def forward(self, input: Any, offset: Any = None, mask: Any = None) -> Any:
        result = super().forward(input)
        taps, wanted = prod(self.kernel_size), (result.shape[0], *result.shape[2:])
        for name, given, each in (("offset", offset, 2 * taps), ("mask", mask, taps)):
            if isinstance(given, Tensor) and (
                given.shape[1] % each or (given.shape[0], *given.shape[2:]) != wanted
            ):
                fit = show((wanted[0], each, *wanted[1:]))
                reject("conv", SizeError(f"Its {name} should be {fit}, not {show(given.shape)}."))
        return result


class ConvTranspose(ConvNd):
    signature = takes(
        "in_channels out_channels kernel_size", stride=1, padding=0, output_padding=0, groups=1,
        bias=True, dilation=1, padding_mode="zeros",
    )  # fmt: skip
    transposed = True

    def forward(self, input: Any, output_size: Any = None) -> Any:
        extra = self.output_padding if output_size is None else self._extra(input, output_size)
        settings = self.stride, self.padding, extra, self.groups, self.dilation
        return sliding.conv_transpose(self.dims, input, self.weight, self.bias, *settings)

    def _extra(self, input: Any, output_size: Any) -> list[int]:
        old, new = as_tensor(input).shape[-self.dims :], sizes([output_size])[-self.dims :]
        settings = zip(old, self.stride, self.padding, self.kernel_size, self.dilation, strict=True)
        least = [(n - 1) * step - 2 * side + span(k, gap) for n, step, side, k, gap in settings]
        extra = [wanted - count for wanted, count in zip(new, least, strict=True)]
        if not all(0 <= more < step for more, step in zip(extra, self.stride, strict=True)):
            reject("conv", SizeError(f"It gives {show(least)}, too far from {show(new)}."))
        return extra


class NormNd(Leaf):
    def _prepare(self) -> None:
        count, is_tracked = whole(self.num_features, "num_features", 1), self.track_running_stats
        has_bias = self.affine and self.bias
        self._hold("weight", self.affine, count)
        self._hold("bias", has_bias, count)
        for name in ("running_mean", "running_var"):
            store(self, "_buffers", name, make((count,)) if is_tracked else None)
        vars(self)["num_batches_tracked"] = make((), LONG)

    def _check_rank(self, input: Any, *ranks: int) -> None:
        if self.dims and len(shape := as_tensor(input).shape) not in ranks:
            reject("norm", f"It is a {self.dims}-D layer, but its input is {show(shape)}.")


class BatchNorm(NormNd):
    signature = takes(
        "num_features", eps=1e-5, momentum=0.1, affine=True, track_running_stats=True, bias=True
    )

    def forward(self, input: Any) -> Any:
        self._check_rank(input, self.dims + 2, *[2] * (self.dims == 1))
        return functional.batch_norm(
            input, self.running_mean, self.running_var, self.weight, self.bias
        )

    @staticmethod
    def convert_sync_batchnorm(module: Any, process_group: Any = None) -> Any:
        return module


class InstanceNorm(NormNd):
    signature = BatchNorm.signature | {"affine": False, "track_running_stats": False}

    def forward(self, input: Any) -> Any:
        self._check_rank(input, self.dims + 1, self.dims + 2)
        stored = self.running_mean, self.running_var, self.weight, self.bias
        return functional.instance_norm(input, *stored, channel_axis=input.ndim - self.dims - 1)


class GroupNorm(Leaf):
    signature = takes("num_groups num_channels", eps=1e-5, affine=True, bias=True)

    def _prepare(self) -> None:
        if whole(self.num_channels, "num_channels") % whole(self.num_groups, "num_groups", 1):
            raise ConvError(f"{self.num_groups} groups cannot share {self.num_channels} channels.")
        self._hold("weight", self.affine, self.num_channels)
        self._hold("bias", self.affine and self.bias, self.num_channels)

    forward = calling(functional.group_norm, "num_groups", "weight", "bias")


class LayerNorm(Leaf):
    signature = takes("normalized_shape", eps=1e-5, elementwise_affine=True, bias=True)

    def _prepare(self) -> None:
        shape = vars(self)["normalized_shape"] = sizes([self.normalized_shape])
        self._hold("weight", self.elementwise_affine, shape)
        self._hold("bias", self.elementwise_affine and vars(self).get("bias"), shape)

    forward = calling(functional.layer_norm, "normalized_shape", "weight", "bias")


class RMSNorm(Leaf):
    signature = takes("normalized_shape", eps=None, elementwise_affine=True)
    _prepare = LayerNorm._prepare
    forward = calling(FUNCTIONAL["rms_norm"], "normalized_shape", "weight")


class PReLU(Leaf):
    signature = takes(num_parameters=1, init=0.25)

    def _prepare(self) -> None:
        self._hold("weight", True, self.num_parameters)

    forward = calling(functional.prelu, "weight")


class PadNd(Leaf):
    signature = takes("padding")
    mode = "constant"

    def forward(self, input: Any) -> Any:
        sides = (
            self.padding
            if isinstance(self.padding, tuple | list)
            else [self.padding] * 2 * self.dims
        )
        return functional.pad(input, sides, self.mode)


class Unpool(Leaf):
    signature = takes("kernel_size", stride=None, padding=0)

    def forward(self, input: Any, indices: Any, output_size: Any = None) -> Any:
        settings = self.kernel_size, self.stride, self.padding, output_size
        return sliding.max_unpool(self.dims, input, indices, *settings)


class PoolNd(Leaf):
    def _prepare(self) -> None:
        vars(self)["stride"] = self.kernel_size if self.stride is None else self.stride
