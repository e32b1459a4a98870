"""What surrounds the layers: weight norm, autograd functions and Lightning."""

from math import prod
from typing import Any

from convcli.network.readers.python.language.calls import makes_layers
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import Unknown, known
from convcli.network.readers.python.standard.builtins import invoke, nothing
from convcli.network.readers.python.standard.records import EasyDict
from convcli.network.readers.python.torch.creation import Device
from convcli.network.readers.python.torch.module import Module, note_example, store
from convcli.network.readers.python.torch.tensor import (
    Tensor,
    as_tensor,
    axis,
    make,
    sizes,
    weight,
)


def _replace_weight(module: Module, name: str, parameters: dict[str, Tensor]) -> None:
    computed = make(as_tensor(getattr(module, name)).shape)
    vars(computed)["_weights"] = tuple(parameters.values())
    module.__delattr__(name)
    for suffix, tensor in parameters.items():
        store(module, "_parameters", f"{name}_{suffix}", tensor)
    setattr(module, name, computed)


@makes_layers
def weight_norm(module: Any, name: str = "weight", dim: Any = 0) -> Any:
    known(module)
    shape = as_tensor(getattr(module, name)).shape
    kept = None if dim in (None, -1) else axis(dim, len(shape))
    lengths = [count if place == kept else 1 for place, count in enumerate(shape)]
    _replace_weight(module, name, {"g": weight(lengths), "v": weight(shape)})
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    module.__delattr__(f"{name}_g")
    setattr(module, name, module._parameters[f"{name}_v"])
    module.__delattr__(f"{name}_v")
    return module


@makes_layers
def spectral_norm(
    module: Any, name: str = "weight", n_power_iterations: Any = 1, eps: Any = 0, dim: Any = None
) -> Any:
    known(module)
    original = as_tensor(getattr(module, name))
    rows = original.shape[int(getattr(module, "transposed", 0)) if dim is None else dim]
    _replace_weight(module, name, {"orig": original})
    store(module, "_buffers", f"{name}_u", make((rows,)))
    store(module, "_buffers", f"{name}_v", make((prod(original.shape) // rows,)))
    return module


def initialise(tensor: Any = None, *args: Any, **options: Any) -> Any:
    if isinstance(tensor, Tensor) and tensor._values is not None:
        tensor._values = None
    return tensor


def fans(tensor: Any) -> tuple[int, int]:
    filters, channels, *kernel = as_tensor(tensor).shape
    return channels * prod(kernel), filters * prod(kernel)


def checkpoint(function: Any, *args: Any, use_reentrant: Any = None, **keywords: Any) -> Any:
    keywords.pop("preserve_rng_state", None)
    return invoke(function, *args, **keywords)


def summary(
    model: Any = None, input_size: Any = None, *args: Any, batch: Any = (), **_: Any
) -> Any:
    """The script's own summary says what input it has in mind."""
    if isinstance(model, Module) and isinstance(input_size, tuple | list) and input_size:
        shapes = input_size if isinstance(input_size[0], tuple | list) else [input_size]
        note_example(model, [(*batch, *sizes([shape], 1)) for shape in shapes])
    return current().unknown("A summary is not read", "data")


@makes_layers
def load_from_hub(repo_or_dir: Any, model: Any, *args: Any, **options: Any) -> Any:
    known(repo_or_dir, model)
    run = current()
    if not repo_or_dir.startswith("pytorch/vision"):
        return run.unknown(f"The hub's {repo_or_dir[:60]} is not read", "layer")
    for name in ("force_reload", "verbose", "trust_repo", "skip_validation"):
        options.pop(name, None)
    return invoke(
        run.import_module("torchvision.models", 0, run.source).member(model), *args, **options
    )


class Function(Object):
    """torch.autograd.Function."""

    save_for_backward = mark_dirty = mark_non_differentiable = set_materialize_grads = nothing

    @classmethod
    def apply(cls, *args: Any, **keywords: Any) -> Any:
        context = [] if hasattr(cls, "setup_context") else [Function()]
        return invoke(getattr(cls, "forward"), *context, *args, **keywords)  # noqa: B009


class LightningModule(Module):
    log = log_dict = nothing

    def __init__(self, *args: Any, **keywords: Any) -> None:
        pass

    @property
    def device(self) -> Device:
        return Device()

    def save_hyperparameters(self, *names: Any, **options: Any) -> None:
        caller = current().calls[-1]
        settings = {name: value for name, value in caller.names.items() if value is not self}
        for value in (*names, settings.get("kwargs")):
            if isinstance(value, Unknown):
                return setattr(self, "hparams", value.derive("data"))
            if isinstance(value, dict | Object):
                settings |= value if isinstance(value, dict) else vars(value)
        return setattr(self, "hparams", EasyDict(settings))

    def freeze(self) -> None:
        self.requires_grad_(False)


class Limits(Object):
    """torch.finfo."""

    def __getattr__(self, name: str) -> Unknown:
        if name.startswith("_"):
            raise AttributeError(name)
        return current().unknown("The limits of a type are not read", "number")
