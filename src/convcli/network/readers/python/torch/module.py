"""nn.Module: what it holds, and how it is called."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from convcli.errors import ConvError
from convcli.network.model import Model
from convcli.network.readers.python.language.attributes import get_attribute
from convcli.network.readers.python.language.given import spell
from convcli.network.readers.python.language.run import Object, Run, current
from convcli.network.readers.python.language.values import Unknown, known, words
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.standard.builtins import invoke, unchanged, unread
from convcli.network.readers.python.torch.accessories import find_unread
from convcli.network.readers.python.torch.tensor import Buffer, Parameter, Tensor, active_trace

_TABLES = ("_parameters", "_buffers", "_modules")
EXAMPLES = "examples"  # in the run's state: the inputs that the script itself gives to a model


class Module(ModelPart):
    """It is always in evaluation mode, as it is for torchinfo."""

    _parameters: dict[str, Any]
    _buffers: dict[str, Any]
    _modules: dict[str, Any]
    _place: str
    _hooks: tuple[tuple[bool, Any], ...] = ()
    training = False

    def __new__(cls, /, *args: Any, **keywords: Any) -> Any:
        run = current()
        run.spend(5)
        made = run.made(object.__new__(cls))
        vars(made).update(_parameters={}, _buffers={}, _modules={}, _place=run.place)
        return made

    def __init__(self, *args: Any, **keywords: Any) -> None:
        if (args or keywords) and not hasattr(type(self), "__unread_base__"):
            raise TypeError(f"{type(self).__name__} passes on arguments that no parent takes")

    def __getattr__(self, name: str) -> Any:
        own = vars(self)
        for table in _TABLES:
            if name in own[table]:
                return own[table][name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name[:60]}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "training":
            return None
        own = vars(self)
        old = next((table for table in _TABLES if name in own[table]), "")
        is_layer = isinstance(value, Module) or (
            isinstance(value, Unknown) and value.kind == "layer"
        )
        new = "_modules" if is_layer else old
        if isinstance(value, Parameter):
            new = "_parameters"
        elif isinstance(value, Buffer) and old in ("", "_buffers"):
            new = "_buffers"
        elif new == old != "_buffers" and old and not isinstance(value, Unknown | Module | None):
            raise ConvError(f"{name} is a layer or a Parameter, so only another can replace it.")
        if not new:
            return super().__setattr__(name, value)
        if old != new and (old or name in own):
            self.__delattr__(name)
        return store(self, new, name, value)

    def __delattr__(self, name: str) -> None:
        own = vars(self)
        home = next((own[table] for table in _TABLES if name in own[table]), own)
        current().changing(home, self)
        if home.pop(name, self) is self:
            raise AttributeError(name)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        run = current()
        known(run.trusted(self))
        if (trace := active_trace()) is not None:
            return trace.call(self, args, keywords)
        if any(isinstance(value, Unknown) for value in (*args, *keywords.values())):
            return next(x for x in (*args, *keywords.values()) if isinstance(x, Unknown)).derive(
                "data"
            )
        if not run.is_strict and not keywords and all(isinstance(x, Tensor) for x in args):
            note_example(self, [x.shape for x in args])
        run.forwards += not (run.is_strict or self.__is_single__)
        with run.strictly():
            return run_forward(self, args, keywords)

    def add_module(self, name: Any, module: Any) -> None:
        known(name)
        if not isinstance(module, Module | Unknown | None):
            raise ConvError(f"A {type(self).__name__} holds layers, not a {type(module).__name__}.")
        store(self, "_modules", name, module)

    def register_parameter(self, name: Any, param: Any) -> None:
        store(self, "_parameters", name, param)

    def register_buffer(self, name: Any, tensor: Any, persistent: Any = True) -> None:
        store(self, "_buffers", name, tensor)

    def register_forward_hook(self, hook: Any, **options: Any) -> "Handle":
        return Handle(self, False, hook)

    def register_forward_pre_hook(self, hook: Any, **options: Any) -> "Handle":
        return Handle(self, True, hook)

    def named_children(self) -> Iterator[tuple[str, Any]]:
        return iter(_distinct(self._modules.items()))

    def named_modules(self, memo: Any = None, prefix: str = "", **options: Any) -> Any:
        return iter(walk(self, prefix))

    def named_parameters(self, prefix: str = "", recurse: Any = True, **options: Any) -> Any:
        return iter(_stored(self, "_parameters", prefix, recurse))

    def named_buffers(self, prefix: str = "", recurse: Any = True, **options: Any) -> Any:
        return iter(_stored(self, "_buffers", prefix, recurse))

    def children(self) -> Iterator[Any]:
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator[Any]:
        return iter([module for _, module in walk(self)])

    def parameters(self, recurse: Any = True) -> Iterator[Any]:
        return iter([value for _, value in _stored(self, "_parameters", "", recurse)])

    def buffers(self, recurse: Any = True) -> Iterator[Any]:
        return iter([value for _, value in _stored(self, "_buffers", "", recurse)])

    def get_submodule(self, target: str) -> Any:
        found = self
        for name in filter(None, target.split(".")):
            found = get_attribute(found, name)
        return found

    def apply(self, fn: Any) -> "Module":
        """What the function cannot do to the weights' values does not matter."""
        with current().strictly(False):
            for _, module in reversed(walk(self)) if not isinstance(fn, Unknown) else ():
                invoke(fn, module)
        return self

    def requires_grad_(self, requires_grad: Any = True) -> "Module":
        for value in self.parameters():
            if isinstance(value, Tensor):
                value.requires_grad = requires_grad
        return self

    def _get_name(self) -> str:
        return type(self).__name__

    register_module = add_module
    get_parameter = get_buffer = get_submodule

    def __parts__(self) -> Iterable[ModelPart]:
        return [module for _, module in walk(self) if isinstance(module, Module)]

    def __signature__(self) -> Hashable:
        stored = [value for _, value in _stored(self, "_parameters", "", True)]
        stored += [x for x in [current().trusted(self)] if isinstance(x, Unknown)]
        stored += [value for part in self.__parts__() for value in find_unread(part)]
        shapes = tuple(_identify(x) if isinstance(x, Unknown) else tuple(x.shape) for x in stored)
        return shapes and (shapes, tuple(map(_settings, self.__parts__())))

    def __model__(self, run: Run) -> Model:
        from convcli.network.readers.python.torch.model import describe

        return describe(self, run)


for _name in words("to cuda cpu float double half bfloat16 type train eval share_memory to_empty"):
    setattr(Module, _name, unchanged)
for _name in words("""
    state_dict zero_grad load_state_dict register_backward_hook register_full_backward_hook compile
    _register_load_state_dict_pre_hook register_load_state_dict_pre_hook _register_state_dict_hook
    register_load_state_dict_post_hook
"""):
    setattr(Module, _name, unread)


class Handle(Object):
    def __init__(self, module: Module, is_before: bool, hook: Any) -> None:
        self.module, self.entry = module, (is_before, hook)
        module._hooks = (*module._hooks, self.entry)

    def remove(self) -> None:
        self.module._hooks = tuple(one for one in self.module._hooks if one is not self.entry)


def _identify(part: Unknown) -> Hashable:
    """Two copies of a model lack the same value."""
    return spell(part.wanted) if part.wanted else id(part)


def _settings(part: ModelPart) -> tuple[Any, ...]:
    numbers = (
        (name, item)
        for name, value in vars(part).items()
        for item in (value[:8] if type(value) is tuple else (value,))
        if isinstance(item, int)
    )
    return type(part), tuple(numbers)


def store(module: Module, table: str, name: Any, value: Any) -> None:
    if not isinstance(name, str):
        known(name)
        raise ConvError("The name of a layer must be text.")
    current().changing(vars(module)[table], module)
    vars(module)[table][name] = value


def note_example(module: Module, shapes: Any) -> None:
    current().state.setdefault(EXAMPLES, {}).setdefault(id(module), (module, shapes))


def run_forward(module: Module, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    for is_before, hook in module._hooks:
        if is_before and (changed := invoke(hook, module, args)) is not None:
            args = changed if isinstance(changed, tuple) else (changed,)
    if not hasattr(module, "forward"):
        known(getattr(type(module), "__unread_base__", None))
        raise ConvError(f"{type(module).__name__} has no forward, so it cannot be called.")
    result = module.forward(*args, **keywords)
    for is_before, hook in module._hooks:
        if not is_before and (changed := invoke(hook, module, args, result)) is not None:
            result = changed
    return result


def _distinct(pairs: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    first: dict[int, tuple[str, Any]] = {}
    for name, value in pairs:
        if value is not None:
            first.setdefault(id(value), (name, value))
    return list(first.values())


def walk(root: Module, prefix: str = "") -> list[tuple[str, Any]]:
    """Each module once, with its path, parents first. An unknown one is listed too."""
    found: dict[int, tuple[str, Any]] = {}
    waiting: list[tuple[str, Any]] = [(prefix, root)]
    while waiting:
        path, module = waiting.pop()
        if module is not None and id(module) not in found:
            found[id(module)] = path, module
            children = vars(module)["_modules"] if isinstance(module, Module) else {}
            start = f"{path[-300:]}." if path else ""
            waiting += [(start + name, child) for name, child in reversed(children.items())]
    current().spend(len(found) // 4)
    return list(found.values())


def _stored(root: Module, table: str, prefix: str, recurse: Any) -> list[tuple[str, Any]]:
    return _distinct(
        (f"{path}.{name}" if path else name, value)
        for path, module in (walk(root, prefix) if recurse else [(prefix, root)])
        for name, value in (
            vars(module)[table] if isinstance(module, Module) else {"": module}
        ).items()
    )
