"""The losses, as functions and as layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from convcli.network.layers import SizeError, broadcast, show
from convcli.network.readers.python.language.values import known
from convcli.network.readers.python.torch.leaf import Leaf, takes
from convcli.network.readers.python.torch.module import store
from convcli.network.readers.python.torch.tensor import Tensor, as_tensor, reject, reshaped

# Each rule gives the shape before the reduction. A target that is not known is taken to fit.
Shape = tuple[int, ...]


def _each(*shapes: Shape) -> Any:
    return broadcast(shapes)


def _same(scores: Shape, *targets: Shape) -> Shape:
    if targets and targets[0] != scores:
        reject("loss", SizeError(f"Its input is {show(scores)}, its target {show(targets[0])}."))
    return scores


def _by_class(scores: Shape, *targets: Shape) -> Shape:
    labels = (*scores[:-1][:1], *scores[2:])
    if targets and targets[0] not in (labels, scores) and labels:
        reject("loss", SizeError(f"Its target should be {show(labels)}, not {show(targets[0])}."))
    return labels


def _by_row(*shapes: Shape) -> Any:
    return broadcast([shape for shape in shapes if len(shape) == len(shapes[0])])[:-1]


def _by_sequence(scores: Shape, *others: Shape) -> Shape:
    return scores[1:-1]


# The layer, then its function, its rule, its tensors, and its settings; * is the three reductions.
_PAIR, _TRIPLET = "input target", "anchor positive negative"
_LOSSES: dict[str, tuple[str, Callable[..., Shape], str, str]] = {
    "MSE": ("mse_loss", _each, _PAIR, "*"),
    "L1": ("l1_loss", _each, _PAIR, "*"),
    "SmoothL1": ("smooth_l1_loss", _each, _PAIR, "* beta"),
    "Huber": ("huber_loss", _each, _PAIR, "reduction delta"),
    "KLDiv": ("kl_div", _each, _PAIR, "* log_target"),
    "SoftMargin": ("soft_margin_loss", _each, _PAIR, "*"),
    "HingeEmbedding": ("hinge_embedding_loss", _each, _PAIR, "margin *"),
    "MarginRanking": ("margin_ranking_loss", _each, "input1 input2 target", "margin *"),
    "GaussianNLL": ("gaussian_nll_loss", _each, "input target var", "full eps reduction"),
    "PoissonNLL": (
        "poisson_nll_loss", _each, _PAIR, "log_input full size_average eps reduce reduction",
    ),
    "BCE": ("binary_cross_entropy", _same, _PAIR, "weight *"),
    "BCEWithLogits": ("binary_cross_entropy_with_logits", _same, _PAIR, "weight * pos_weight"),
    "NLL": ("nll_loss", _by_class, _PAIR, "weight size_average ignore_index reduce reduction"),
    "CrossEntropy": (
        "cross_entropy", _by_class, _PAIR,
        "weight size_average ignore_index reduce reduction label_smoothing",
    ),
    "MultiMargin": ("multi_margin_loss", _by_class, _PAIR, "p margin weight *"),
    "MultiLabelMargin": ("multilabel_margin_loss", _by_row, _PAIR, "*"),
    "MultiLabelSoftMargin": ("multilabel_soft_margin_loss", _by_row, _PAIR, "weight *"),
    "CosineEmbedding": ("cosine_embedding_loss", _by_row, "input1 input2 target", "margin *"),
    "TripletMargin": ("triplet_margin_loss", _by_row, _TRIPLET, "margin p eps swap *"),
    "TripletMarginWithDistance": (
        "triplet_margin_with_distance_loss", _by_row, _TRIPLET,
        "distance_function margin swap reduction",
    ),
    "CTC": (
        "ctc_loss", _by_sequence, "log_probs targets input_lengths target_lengths",
        "blank reduction zero_infinity",
    ),
}  # fmt: skip
_DEFAULTS = takes(
    reduction="mean", ignore_index=-100, label_smoothing=0.0, beta=1.0, delta=1.0, blank=0
)


def _compute(
    rule: Callable[..., Shape], tensors: list[str], settings: list[str], /, *args: Any, **named: Any
) -> Tensor:
    given = dict(zip(tensors + settings, args, strict=False)) | named
    known(given.get("reduce"), reduction := given.get("reduction", "mean"))
    if given.get("distance_function") is not None:
        reject("loss", "A loss with a distance_function of its own is not read.")
    is_legacy = given.get("reduce") is not None or given.get("size_average") is not None
    is_each = given.get("reduce") is False if is_legacy else reduction == "none"
    inputs = [as_tensor(given.get(tensors[0])), *(given.get(name) for name in tensors[1:])]
    known(inputs if is_each and rule is _each else None)
    present = [one for one in inputs if isinstance(one, Tensor)]
    shape = rule(*(one.shape for one in present))
    return reshaped("loss", shape if is_each else (), *present)


class Loss(Leaf):
    signature = takes(size_average=None, reduce=None, reduction="mean")

    def _prepare(self) -> None:
        for name in {"weight", "pos_weight"} & vars(self).keys():
            store(self, "_buffers", name, vars(self).pop(name))
        if vars(self).get("reduce") is False:
            vars(self)["reduction"] = "none"


class WeightedLoss(Loss):
    signature = takes(weight=None) | Loss.signature


def _forward(self: Any, /, *args: Any, **named: Any) -> Any:
    own = {name: vars(self).get(name) for name in ("reduction", "distance_function")}
    return type(self)._function(*args, **named, **own)


LOSS_FUNCTIONS: dict[str, Any] = {}
LOSS_LAYERS: dict[str, type] = {}
for _layer, (_name, _rule, _tensors, _text) in _LOSSES.items():
    _settings = _text.replace("*", "size_average reduce reduction").split()
    LOSS_FUNCTIONS[_name] = partial(_compute, _rule, _tensors.split(), _settings)
    _members = {
        "signature": {one: _DEFAULTS.get(one) for one in _settings},
        "forward": _forward,
        "_function": staticmethod(LOSS_FUNCTIONS[_name]),
    }
    LOSS_LAYERS[f"{_layer}Loss"] = type(f"{_layer}Loss", (Loss,), _members)
LOSS_LAYERS["NLLLoss2d"] = LOSS_LAYERS["NLLLoss"]
