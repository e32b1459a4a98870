"""Which of our rules stands for an ONNX operator."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

from convcli.errors import ConvError
from convcli.geometry import times
from convcli.network.graph import Bank, Effect, Rule
from convcli.network.rules import pointwise, resizing, sliding
from convcli.network.sizes import OPEN, Shape


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


CONVOLUTIONS = ("Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "DeformConv")
PRODUCTS = ("Gemm", "MatMul", "MatMulInteger", "QLinearMatMul")
JOINS = ("Add", "Sub", "Mul", "Div", "Sum", "Mean", "Max", "Min", "Pow")
CELLWISE = words(
    "Relu LeakyRelu PRelu Elu Selu Celu Gelu Mish Swish Sigmoid HardSigmoid HardSwish Tanh "
    "Softmax LogSoftmax Softplus Softsign Clip Erf Exp Log Sqrt Neg Abs Reciprocal Cast Identity "
    "Dropout LRN BatchNormalization InstanceNormalization GroupNormalization LayerNormalization "
    "QuantizeLinear DequantizeLinear"
)
TYPES = {
    **dict.fromkeys(CONVOLUTIONS, "conv"),
    **dict.fromkeys(PRODUCTS, "dense"),
    **{
        f"{kind}Normalization": f"{kind.lower()}norm"
        for kind in ("Batch", "Instance", "Group", "Layer")
    },
    "AveragePool": "avgpool",
    "GlobalAveragePool": "globalavgpool",
    "Resize": "upsample",
    "Mul": "multiply",
}
_AUTO_PAD = {b"SAME_UPPER": "same", b"SAME_LOWER": "same-lower", b"VALID": "valid"}


class Node(NamedTuple):
    """An operator with what is known of its tensors. Dims include the batch."""

    op: str
    attributes: dict[str, Any]
    dims: list[tuple[int, ...] | None]  # of each input
    values: list[list[Any] | None]  # of each input that is small and constant
    output: tuple[int, ...] | None
    weights: tuple[int, ...] | None  # the dims of a convolution's or a product's stored operand
    given: tuple[int, ...] | None  # those of the first input that is data
    branches: int  # how many inputs are data
    last: bool  # whether the data has its channels last

    def setting(self, name: str, place: int) -> list[Any] | None:
        """Later opsets moved many attributes among the inputs."""
        return self.attributes.get(name) or (self.values[place:] or [None])[0]


Native = tuple[Rule, dict[str, Any]] | None


def shape_of(dims: Sequence[int] | None, last: bool) -> Shape:
    if not dims or len(dims) < 2:
        return Shape((), OPEN if dims is None else 1)
    return Shape(tuple(dims[1:-1]), dims[-1]) if last else Shape(tuple(dims[2:]), dims[1])


def native(node: Node) -> Native:
    """Our own rule, which holds at any input size and can say what is wrong."""
    is_scaling = node.op in JOINS and node.branches == 1 and node.output in (None, node.given)
    if node.op in CELLWISE or is_scaling:
        return pointwise.unchanged, {}
    if node.op in JOINS and node.branches == len(node.dims):
        return pointwise.add, {}
    if node.last and node.op not in ("Concat", "Flatten", "Reshape"):
        return None
    return _NATIVE[node.op](node) if node.op in _NATIVE else None


def inferred(*_: Shape, effect: Effect) -> Effect:
    """The rule of an operator that we have none for: ONNX's own answer."""
    return effect


def inferred_effect(node: Node, batch: int, last: bool) -> Effect:
    before, after = prod(node.given or [OPEN]), prod(node.output or [OPEN])
    if node.op == "Reshape" and before and after not in (OPEN, before):  # ONNX does not check
        raise ConvError(
            f"The model reshapes to {times(node.output or ())}, which does not hold "
            f"{times(node.given or ())}. Give the input size that it was exported with."
        )
    output = shape_of(node.output, last)
    keeps_cells = node.op in ("Split", "Slice", *PRODUCTS) and (
        output.size == shape_of(node.given, last).size
    )
    effect = Effect(output, reach="same cell" if keeps_cells else "unknown")
    if not node.weights:
        return effect
    depth = prod(node.weights[1:])
    if node.op in PRODUCTS:
        depth = node.weights[-1] if node.attributes.get("transB") else node.weights[-2:][0]
    places = (before if node.op == "ConvTranspose" else after) // batch
    return effect._replace(banks=(Bank((depth,), 1, bias=False),), places=(places,))


def _concat(node: Node) -> Native:
    if node.branches < len(node.dims) or node.attributes["axis"] == 0:
        return None
    return pointwise.concat, {"axis": node.attributes["axis"], "channels_last": node.last}


def _window(node: Node) -> dict[str, Any]:
    pads = node.attributes.get("pads", [0, 0])
    half = len(pads) // 2
    sides = tuple(zip(pads[:half], pads[half:], strict=True))
    return {
        "stride": tuple(node.attributes.get("strides", [1])),
        "dilation": tuple(node.attributes.get("dilations", [1])),
        "padding": _AUTO_PAD.get(node.attributes.get("auto_pad", b""), sides),
    }


def _conv(node: Node) -> Native:
    if not node.weights or "output_shape" in node.attributes:
        return None
    filters, depth, *kernel = node.weights
    groups = node.attributes.get("group", 1)
    settings = {"filters": filters, "channels": depth * groups, **_window(node)}
    if node.op == "ConvTranspose":
        extra = tuple(node.attributes.get("output_padding", [0]))
        settings |= {"filters": depth * groups, "channels": filters, "output_padding": extra}
        settings["transposed"] = True
    bias = len(node.dims) > 2
    return sliding.conv, {**settings, "kernel": kernel, "groups": groups, "bias": bias}


def _pool(node: Node) -> Native:
    settings = {"kernel": node.attributes["kernel_shape"], **_window(node)}
    return sliding.pool, {**settings, "ceil": bool(node.attributes.get("ceil_mode"))}


def _mean(node: Node) -> Native:
    rank = len(node.dims[0] or ())
    if rank < 3 or sorted(axis % rank for axis in node.setting("axes", 1) or ()) != [
        *range(2, rank)
    ]:
        return None
    return sliding.global_pool, {"keepdims": bool(node.attributes.get("keepdims", 1))}


def _dense(node: Node) -> Native:
    is_plain = len(node.dims[0] or (0, 0)) == 2 and not node.attributes.get("transA")
    if not is_plain or not node.weights or len(node.weights) != 2:
        return None
    channels, units = node.weights[:: -1 if node.attributes.get("transB") else 1]
    bias = node.op == "Gemm" and len(node.dims) > 2
    return pointwise.dense, {"channels": channels, "units": units, "bias": bias}


def _flatten(node: Node) -> Native:
    if node.op == "Flatten":
        return (resizing.flatten, {}) if node.attributes.get("axis", 1) == 1 else None
    # A Reshape to (batch, n) flattens. If n is wrong, the dense layer after it says so.
    target, source = node.setting("shape", 1) or [], node.dims[0]
    keeps_batch = len(target) == 2 and (not source or target[0] in (-1, 0, source[0]))
    return (resizing.flatten, {}) if keeps_batch and not _rows_change(node) else None


def _rows_change(node: Node) -> bool:
    return bool(node.output and node.dims[0] and node.output[0] not in (0, node.dims[0][0]))


def _pad(node: Node) -> Native:
    pads = node.setting("pads", 1) or []
    sides = list(zip(pads, pads[len(pads) // 2 :], strict=False))
    if len(node.dims) > 3 or len(sides) < 3 or any(sides[0] + sides[1]):
        return None
    return resizing.pad, {"sides": sides[2:]}


def _resize(node: Node) -> Native:
    scales = node.setting("scales", min(2, len(node.dims) - 1)) or []
    settings: dict[str, Any] = {
        "mode": node.attributes.get("mode", b"nearest").decode(),
        "align_corners": node.attributes.get("coordinate_transformation_mode") == b"align_corners",
    }
    if not node.output or not node.dims[0] or node.output[:2] != node.dims[0][:2]:
        return None
    if scales[:2] == [1, 1] and all(scale >= 1 and scale % 1 == 0 for scale in scales):
        return resizing.upsample, {**settings, "scale": scales[2:]}
    return (
        (resizing.upsample, {**settings, "size": node.output[2:]}) if all(node.output[2:]) else None
    )


_NATIVE: dict[str, Callable[[Node], Native]] = {
    **dict.fromkeys(CONVOLUTIONS, _conv),
    **dict.fromkeys(PRODUCTS, _dense),
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    **dict.fromkeys(("ReduceMean", "ReduceMax"), _mean),
    **dict.fromkeys(("Flatten", "Reshape"), _flatten),
    **dict.fromkeys(("Resize", "Upsample"), _resize),
    **dict.fromkeys(
        ("GlobalAveragePool", "GlobalMaxPool"), lambda _: (sliding.global_pool, {"keepdims": True})
    ),
    "Pad": _pad,
    "Concat": _concat,
}
