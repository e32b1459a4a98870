"""What a module holds that could not be read, and whether that may have parameters."""

import ast
import re
from typing import Any

from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.values import Unknown, words

_PLAIN_BASE = r"(Base\w*|\w*Base|Module|\bModel)$"
_LOSSES = words("loss losses criterion criteria crit metric")
_WEIGHTLESS = words("""
    logger log writer optimizer optimiser optim opt opts options scheduler config conf cfg args
    params hparams settings device tokenizer metrics accuracy idx classes labels names path dir
    size dim len shape rate images imgs inputs targets samples batch data dataset loader dataloader
    vocab mean std transform transforms hyperparameters hyperparams kwargs arguments configs cfgs
    configuration optimizers schedulers sched devices acc auc
""")


def find_unread(module: Any) -> list[Unknown]:
    """What it holds or inherits that is likely to have parameters."""
    base = getattr(type(module), "__unread_base__", None)
    found = [] if base is None or re.search(_PLAIN_BASE, base.path) else [base]
    for name, value in _unknown_members(module).items():
        if value.kind == "layer" or not (_is_loss(name, value) or _is_aid(module, name, value)):
            found.append(value)
    return found


def find_unread_losses(module: Any) -> list[str]:
    """Most have no parameters, but a few learn their centres or margins."""
    members = _unknown_members(module).items()
    return [name for name, value in members if _is_loss(name, value) and "()" in value.path]


def _unknown_members(module: Any) -> dict[str, Unknown]:
    members = vars(module).items()
    return {n: x for n, x in members if isinstance(x, Unknown) and x.kind in ("layer", "anything")}


def _is_loss(name: str, value: Unknown) -> bool:
    return _noun(name) in _LOSSES or _noun(value.path) in _LOSSES


def _is_aid(module: Any, name: str, value: Unknown) -> bool:
    is_setting = bool(value.path) and "()" not in value.path and not value.error
    is_weightless = _noun(name) in _WEIGHTLESS or "metrics" in value.path.split(".")
    return is_setting or (is_weightless and not _is_applied(module, name))


def _noun(name: str) -> str:
    """What a name is a kind of: the loss of train_loss, loss_fn and FocalLoss."""
    parts = [part.lower() for part in re.findall("[A-Z]*[a-z]+", name)]
    return ("", *(part for part in parts if part not in ("fn", "func", "function")))[-1]


def _is_applied(module: Any, name: str) -> bool:
    forward = getattr(type(module), "forward", None)
    nodes = ast.walk(forward.node) if isinstance(forward, Function) else ()
    return any(getattr(getattr(one, "func", None), "attr", "") == name for one in nodes)
