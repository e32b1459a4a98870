"""torch.distributions: the shapes of a batch, of an event and of a sample."""

from typing import Any, ClassVar

from convcli.errors import ConvError
from convcli.network.layers import SizeError, broadcast, show
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import known, words
from convcli.network.readers.python.torch.creation import from_values
from convcli.network.readers.python.torch.tensor import (
    FLOAT,
    LONG,
    Size,
    Tensor,
    as_tensor,
    reject,
    reshaped,
    sizes,
    whole,
)


class Distribution(Object):
    """`_axes` has its parameters in order, each with its count of axes after the batch."""

    _axes: ClassVar[dict[str, int]] = {}
    _event_axes, _dtype = 0, FLOAT

    def __init__(self, *args: Any, validate_args: Any = None, **settings: Any) -> None:
        settings = dict(zip(self._axes, args, strict=False)) | settings
        given = {name: from_values(one) for name, one in settings.items() if one is not None}
        if not given or given.keys() - self._axes.keys():
            raise ConvError(f"{type(self).__name__} is read with {', '.join(self._axes)}.")
        batches = [one.shape[: len(one.shape) - self._axes[name]] for name, one in given.items()]
        events = {n for name, one in given.items() for n in one.shape[::-1][: self._axes[name]]}
        if len(events) > 1:
            reject("distribution", SizeError(f"Its parameters differ in size: {sorted(events)}."))
        self._sources, self._own = tuple(given.values()), tuple(events)
        self.batch_shape = _broadcast(*batches)
        self.event_shape = Size(self._own * self._event_axes)

    def _derive(self, kind: str, *shape: int, dtype: Any = FLOAT, of: Any = ()) -> Tensor:
        return reshaped(kind, shape, *self._sources, *of, dtype=dtype)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        shape = (*sizes([sample_shape]), *self.batch_shape, *self.event_shape)
        return self._derive("sample", *shape, dtype=self._dtype)

    def log_prob(self, value: Any) -> Tensor:
        shape = as_tensor(value).shape
        if (batch := len(shape) - len(self.event_shape)) < 0 or shape[batch:] != self.event_shape:
            reject("logprob", f"Its events are {show(self.event_shape)}, not {show(shape)}.")
        return self._derive("logprob", *_broadcast(shape[:batch], self.batch_shape), of=[value])

    def entropy(self) -> Tensor:
        return self._derive("entropy", *self.batch_shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._axes:
            return self._derive(name, *self.batch_shape, *self._own * self._axes[name])
        if name in ("mean", "mode", "stddev", "variance"):
            return self._derive(name, *self.batch_shape, *self.event_shape)
        return current().unknown(f"A distribution's {name[:60]} is not read", "data")

    rsample, cdf, icdf = sample, log_prob, log_prob


class Independent(Distribution):
    def __init__(
        self, base_distribution: Any, reinterpreted_batch_ndims: Any, validate_args: Any = None
    ) -> None:
        known(base := base_distribution)
        kept = len(base.batch_shape) - whole(reinterpreted_batch_ndims, least=0)
        if kept < 0:
            reject("distribution", f"Its batch, {show(base.batch_shape)}, has too few axes.")
        self.base_dist, self._sources, self._dtype = base, base._sources, base._dtype
        self.batch_shape = base.batch_shape[:kept]
        self.event_shape = base.batch_shape[kept:] + base.event_shape


def _broadcast(*shapes: tuple[int, ...]) -> Size:
    shape: Any = broadcast(shapes)
    return Size(shape)


def kl_divergence(p: Any, q: Any) -> Any:
    known(p, q)
    if p.event_shape != q.event_shape:
        reject("divergence", f"Its events differ: {show(p.event_shape)}, {show(q.event_shape)}.")
    return p._derive("divergence", *_broadcast(p.batch_shape, q.batch_shape), of=q._sources)


_SCALARS = {
    **dict.fromkeys(words("Normal LogNormal Laplace Cauchy Gumbel"), "loc scale"),
    **dict.fromkeys(words("Bernoulli ContinuousBernoulli Geometric"), "probs logits"),
    **dict.fromkeys(("Exponential", "Poisson"), "rate"),
    **dict.fromkeys(("Binomial", "NegativeBinomial"), "total_count probs logits"),
    "Uniform": "low high",
    "Beta": "concentration1 concentration0",
    "Gamma": "concentration rate",
    "HalfNormal": "scale",
    "StudentT": "df loc scale",
}
_CLASSES = {"probs": 1, "logits": 1}
_MATRICES = dict.fromkeys(words("covariance_matrix precision_matrix scale_tril"), 2)
_MEMBERS: dict[str, dict[str, Any]] = {
    **{name: {"_axes": dict.fromkeys(words(text), 0)} for name, text in _SCALARS.items()},
    "Categorical": {"_axes": _CLASSES, "_dtype": LONG},
    "OneHotCategorical": {"_axes": _CLASSES, "_event_axes": 1},
    "Dirichlet": {"_axes": {"concentration": 1}, "_event_axes": 1},
    "MultivariateNormal": {"_axes": {"loc": 1} | _MATRICES, "_event_axes": 1},
}
DISTRIBUTIONS: dict[str, Any] = {
    **{name: type(name, (Distribution,), members) for name, members in _MEMBERS.items()},
    "Independent": Independent,
    "kl_divergence": kl_divergence,
}
