"""A live PyTorch model, traced by running it on stand-ins for its tensors.

They have shapes but no values, so nothing is computed, unless `forward` needs values.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice, product
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_flatten, tree_unflatten

from convcli import limits
from convcli.errors import UsageError
from convcli.network.layers import Dims
from convcli.network.layers.base import count_cells
from convcli.network.model import Graph, GraphBuilder, LayerError, Model
from convcli.network.readers.live.quantised import is_quantised
from convcli.network.readers.live.recorder import Recorder, hold_unused
from convcli.network.readers.live.state import keeping_globals, sandboxed

_MOST_TYPINGS = 8  # ways to try of making some inputs indexes


def read(model: Any, size: Any) -> Model:
    """`size` may hold example tensors: one, a list of arguments, or a dict of keywords."""
    model = getattr(model, "_orig_mod", model)  # what torch.compile wraps
    call = _Call(size)
    tracer = _Tracer(model, call)
    if call.tensors:
        shapes = tuple(tuple(tensor.shape) for tensor in call.tensors)
        return Model(tracer.trace, shapes, inputs_are_given=True)
    if call.has_keywords:
        raise UsageError("A dict holds example tensors, as in {'mask': torch.ones(1, 128)}.")
    stated = _first_input(model)
    if stated and _adds_an_axis(tracer, size, len(stated[0])):
        stated = ()
    return Model(tracer.trace, stated, unsized=tracer.count)


class _Call:
    """The user's example arguments, with a place for each tensor."""

    def __init__(self, example: Any) -> None:
        self.has_keywords = isinstance(example, Mapping)
        args = example if isinstance(example, list | tuple) else [example]
        whole = ([], dict(example)) if self.has_keywords else (list(args), {})
        self._leaves, self._structure = tree_flatten(whole)
        self.tensors = [leaf for leaf in self._leaves if isinstance(leaf, torch.Tensor)]

    def arguments(self, inputs: Sequence[torch.Tensor]) -> Any:
        if not self.tensors:
            return inputs, {}
        fresh = iter(inputs)
        leaves = [next(fresh) if isinstance(one, torch.Tensor) else one for one in self._leaves]
        return tree_unflatten(leaves, self._structure)


class _Tracer:
    def __init__(self, model: nn.Module, call: _Call) -> None:
        self.model, self.call = model, call
        self.is_lazy = any(map(nn.parameter.is_lazy, model.parameters()))
        floats = (one.dtype for one in model.parameters() if one.is_floating_point())
        self.float_type = next(floats, torch.float32)
        self.device = next((one.device for one in model.parameters()), torch.device("cpu"))
        self.worked: list[tuple[bool, tuple[torch.dtype, ...]]] = []

    def count(self) -> Graph:
        builder = GraphBuilder()
        hold_unused(self.model, builder)
        return builder.finish([])

    def trace(self, shapes: Sequence[Dims]) -> Graph:
        if any(None in shape for shape in shapes):
            raise UsageError("Give the size of each input, such as torch.Size([1, 3, 224, 224]).")
        failures = []
        for is_real, types in self.worked or self._attempts(len(shapes)):
            try:
                graph = self._run(shapes, types, is_real)
            except LayerError as error:
                if error.__cause__ is None:  # one of our layers explains it
                    raise
                failures.append(error)
            else:
                self.worked = [(is_real, types)]
                return graph
        # Of those that got equally far, the first real run says best why it stopped.
        reals = failures[len(failures) // 2 :] + failures
        raise max(reals, key=lambda error: len(error.graph.nodes))

    def _attempts(self, inputs: int) -> Iterator[tuple[bool, tuple[torch.dtype, ...]]]:
        """A size does not say whether an input is numbers or indexes, so both are tried."""
        typings = list(islice(product((self.float_type, torch.long), repeat=inputs), _MOST_TYPINGS))
        if self.call.tensors:
            typings = [tuple(tensor.dtype for tensor in self.call.tensors)]
        modules = list(self.model.modules())
        is_opaque = any(
            isinstance(one, torch.jit.ScriptModule) or is_quantised(one) for one in modules
        )
        return product((True,) if self.is_lazy or is_opaque else (False, True), typings)

    def _run(self, shapes: Sequence[Dims], types: Sequence[torch.dtype], is_real: bool) -> Graph:
        for shape in shapes if is_real else ():
            limits.check(count_cells(shape) or 0, limits.CELLS, "The input", "cells")
        device = self.device if is_real else torch.device("meta")
        inputs = [
            torch.zeros([count or 0 for count in shape], dtype=kind, device=device)
            for shape, kind in zip(shapes, types, strict=True)
        ]
        for values, example in zip(inputs, self.call.tensors * is_real, strict=False):
            if values.shape == example.shape and not example.is_meta:
                values.copy_(example.detach())
        with (
            keeping_globals(device),
            warnings.catch_warnings(action="ignore"),
            sandboxed(self.model, is_real) as model,
            nullcontext() if is_real else device,
        ):
            args, keywords = self.call.arguments(inputs)
            return Recorder(model).record(inputs, lambda: model(*args, **keywords), self.is_lazy)


def _adds_an_axis(tracer: _Tracer, size: Any, rank: int) -> bool:
    """Whether SIZE is an axis short because `forward` adds one, as it does to a batch of sounds."""
    if not isinstance(size, list | tuple) or not size:
        return False
    first, *others = sizes = size if isinstance(size[0], list | tuple) else [size]
    is_plain = all(isinstance(one, list | tuple) and {*map(type, one)} == {int} for one in sizes)
    if not is_plain or len(first) != rank - 1 or min(map(min, sizes)) < 1:
        return False

    def first_rank(shape: Dims) -> int | None:
        """Of what the first layer with weights takes, if it gets that far."""
        try:
            graph = tracer.trace([shape, *map(tuple, others)])
        except LayerError as error:
            graph = error.graph
        return next((len(one.inputs[0].shape) for one in graph.nodes if one.info.banks), None)

    return first_rank((1, *first)) is None and first_rank(tuple(first)) == rank


def _first_input(model: nn.Module) -> tuple[Dims, ...]:
    """What the first layer with weights suggests, which helps to read a SIZE such as 28x28."""
    for module in model.modules():
        if isinstance(module, nn.modules.conv._ConvNd):
            return ((None, module.in_channels or None, *[None] * len(module.kernel_size)),)
        if isinstance(module, nn.Linear):
            return ((None, module.in_features or None),)
        if isinstance(module, nn.Embedding):
            return ((None, None),)
        if isinstance(module, nn.RNNBase):
            return ((None, None, module.input_size),)
    return ()
