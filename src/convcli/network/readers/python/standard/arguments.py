"""argparse, click and wandb, as they answer when a script is given no arguments."""

from functools import partial
from typing import Any

from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import MISSING, Unknown, known
from convcli.network.readers.python.standard.builtins import invoke, nothing
from convcli.network.readers.python.standard.records import EasyDict, SimpleNamespace

_FLAGS = {"store_true": False, "store_false": True}


class Arguments(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not self._is_open:
            raise AttributeError(name)
        return current().unknown(f"The argument {name} has no default", "data")

    _is_open = False  # whether a subcommand may add more


class ArgumentParser(Object):
    def __init__(self, *args: Any, parents: Any = (), **options: Any) -> None:
        self.defaults: dict[str, Any] = {}
        self.options: dict[str, tuple[str, Any, Any]] = {}  # each flag's name, type and action
        self.has_commands = False
        for parent in parents:
            known(parent)
            self.defaults |= parent.defaults
            self.options |= parent.options

    def add_argument(self, *flags: str, default: Any = MISSING, **options: Any) -> None:
        known(*flags)
        run, action, kind = current(), options.get("action"), options.get("type")
        flag = next((one for one in flags if one.startswith("--")), flags[0])
        name = options.get("dest") or flag.lstrip("-").replace("-", "_")
        is_optional = flag.startswith("-") or options.get("nargs") in ("?", "*")
        if default is MISSING and (options.get("required") or not is_optional):
            default = run.unknown(f"The argument {flag} has no default", "data")
        elif default is MISSING:
            default = _FLAGS.get(action) if isinstance(action, str) else None
        elif isinstance(default, str) and kind is not None:
            default = invoke(kind, default)
        run.changing(self.defaults, self)
        self.defaults.setdefault(name, default)
        self.options |= dict.fromkeys(flags, (name, kind, action or options.get("nargs")))

    def set_defaults(self, **defaults: Any) -> None:
        current().changing(self.defaults, self)
        self.defaults.update(defaults)

    def add_argument_group(self, *args: Any, **options: Any) -> "ArgumentParser":
        return self

    def add_subparsers(self, **options: Any) -> Unknown:
        self.has_commands = True
        return current().unknown("Subcommands are not read", "data")

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        values = dict(self.defaults)
        words = [] if isinstance(args, Unknown) else list(args or ())
        while words:
            flag, _, attached = words.pop(0).partition("=")
            name, kind, action = self.options.get(flag, ("", None, "unread"))
            if action in _FLAGS:
                values[name] = not _FLAGS[action]
            elif action is None:
                values[name] = invoke(kind or str, attached or words.pop(0))
            else:
                return current().unknown("These arguments are not read", "data")
        return Arguments(
            **values | get_attribute(namespace or Arguments(), "__dict__"),
            _is_open=self.has_commands,
        )

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        return self.parse_args(args, namespace), []

    add = add_argument
    add_mutually_exclusive_group = add_argument_group
    print_help = print_usage = nothing


def _click_option(*flags: str, required: Any = False, **options: Any) -> Any:
    named = [flag for flag in flags if not flag.startswith("-")] or [max(flags, key=len)]
    name = named[0].partition("/")[0].lstrip("-").replace("-", "_").lower()
    if (default := options.get("default")) is None and required:
        default = current().unknown(f"The argument {name} has no default", "data")
    elif isinstance(default, str) and any(options.get("type") is kind for kind in (int, float)):
        default = invoke(options["type"], default)

    def decorate(function: Any) -> Any:
        if isinstance(function, Function):
            function.defaults[name] = default
        return function

    return decorate


class Experiment(Object):
    """wandb, as far as it hands a script's settings back to it."""

    def __init__(self, *args: Any, config: Any = None, **options: Any) -> None:
        values = vars(config) if isinstance(config, SimpleNamespace) else config
        is_known = isinstance(values, dict)
        unread = current().unknown("wandb's config is not read", "data")
        self.config = current().state["wandb"] = _Settings(values) if is_known else unread

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return current().unknown("wandb is not read", "data")


def _last_settings() -> Any:
    state = current().state
    return state["wandb"] if "wandb" in state else Experiment().config


class _Settings(EasyDict):
    def __getattr__(self, name: str) -> Any:
        is_swept = name not in self and not name.startswith("_")
        unread = current().unknown(f"wandb's {name[:60]} is not read", "data")
        return unread if is_swept else super().__getattr__(name)


_NAMES = {
    "ArgumentParser": ArgumentParser,
    "ArgParser": ArgumentParser,
    "Namespace": SimpleNamespace,
}
PACKAGES: dict[str, dict[str, Any]] = {
    "argparse": _NAMES,
    "configargparse": _NAMES,
    "wandb": {
        "init": Experiment,
        "config": property(lambda _: _last_settings()),
    },
    "click": {"option": _click_option, "argument": partial(_click_option, required=True)},
}
