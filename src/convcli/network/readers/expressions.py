"""The value of an expression in a network's text: a number, a layer, or a layer's output.

Our own layers are functions: each call adds a layer after the current output. A framework's layers
are objects, which add a layer only when they are applied.
"""

import ast
import re
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from convcli.errors import ConvError, quoted
from convcli.geometry import PADDING_WORDS, parse_count
from convcli.network.graph import INPUT
from convcli.network.readers import lookup, syntax
from convcli.network.readers.arguments import bind
from convcli.network.readers.builder import Call, Tensor
from convcli.network.readers.modules import Leaf, Module, Run
from convcli.network.readers.signatures import FUNCTIONS

# Calls that come with a pasted model, and add nothing to it.
_ASIDES = re.compile(r"print|(.*\.)?(summary|compile|fit|evaluate|save|manual_seed|device)")
_SAME_OBJECT = ("to", "cuda", "cpu", "eval", "train", "float", "contiguous", "clone")
_WORDS = {"true": True, "false": False, **{word: word for word in PADDING_WORDS}}
_JOINS = {ast.Add: "add", ast.Sub: "add", ast.Mult: "multiply"}
_BATCH = -1  # the value of x.size(0)


class Scope(NamedTuple):
    names: ChainMap[str, Any]
    attributes: dict[str, Any]  # of `self`, under keys such as "self.conv1"
    owner: Module | None = None

    def holder(self, name: str) -> "ChainMap[str, Any] | dict[str, Any]":
        return self.attributes if name.startswith("self.") else self.names


class Definition(NamedTuple):
    """A def or a class. `call` takes the values of the arguments."""

    call: Callable[[Sequence[Any], dict[str, Any]], Any]


class Evaluator:
    def __init__(self, run: Run, framework: str | None, scope: Scope) -> None:
        self.run, self.builder, self.framework, self.scope = run, run.builder, framework, scope

    def __call__(self, node: ast.expr) -> Any:
        self.run.spend()
        match node:
            case ast.Constant(value) if isinstance(value, int | float | str | None):
                return syntax.bounded(value)
            case ast.Tuple(items) | ast.List(items):
                return tuple(self.values(items))
            case ast.UnaryOp(ast.USub(), operand):
                value = self(operand)
                return -value if isinstance(value, float) else syntax.fold(ast.Sub(), 0, value)
            case ast.BinOp(left, operation, right):
                return self._operate(operation, self(left), self(right), node.lineno)
            case ast.Subscript(ast.Attribute(_, "shape"), ast.Constant(0)):
                return _BATCH
            case ast.Name() | ast.Attribute() if syntax.dotted(node):
                return self._named(node)
            case ast.Call():
                with syntax.at_line(node.lineno):
                    return self._call(node)
        raise ConvError(f"{quoted(ast.unparse(node))} is not a number, a name or a layer.")

    def values(self, nodes: Sequence[ast.expr]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            values += flat(self(node.value)) if isinstance(node, ast.Starred) else [self(node)]
            self.run.spend(len(values) * isinstance(node, ast.Starred))
        return values

    def follow(self, value: Any) -> None:
        """Do what a statement that is only this value means: apply it, or go on from it."""
        for item in flat(value):
            if isinstance(item, Module):
                item = self.run.apply(item, [])
            if isinstance(item, Tensor):
                self.builder.here = item

    def _operate(self, operation: ast.operator, left: Any, right: Any, line: int) -> Any:
        tensors = [value for value in (left, right) if isinstance(value, Tensor)]
        if len(tensors) == 2 and type(operation) in _JOINS:
            return self.builder.add(Call(FUNCTIONS[_JOINS[type(operation)]], {}, line), tensors)
        if tensors and isinstance(right, int | float) and not isinstance(operation, ast.Mult):
            return left
        if tensors and float in (type(left), type(right)):
            return tensors[0]
        if tensors:  # 3 * conv(8, 3) may mean three layers, or three times the values
            raise ConvError("To repeat layers, write repeat(3, ...). To scale, use 3.0.")
        return syntax.fold(operation, left, right)

    def _named(self, node: ast.expr) -> Any:
        name = syntax.dotted(node)
        if name in self.scope.holder(name):
            return self.scope.holder(name)[name]
        if name in _WORDS:
            return _WORDS[name]
        if name == "here":
            return self.builder.here
        if name in ("x", "inputs") and not self.builder.layers:  # a fragment's own input
            return self.scope.names.setdefault(name, self.builder.here)
        if "." in name:
            lookup.find(name, self.framework)
            raise ConvError(f"{name} is read only where it is called, as in {name}(...).")
        return self._layer(name, ast.Call(node, [], [], lineno=node.lineno))

    def _call(self, node: ast.Call) -> Any:
        name = syntax.dotted(node.func)
        owner = name.rpartition(".")[0]
        if name in self.scope.holder(name) or isinstance(node.func, ast.Call):
            return self._apply(self(node.func), node)
        if _ASIDES.fullmatch(name):
            return None
        if isinstance(node.func, ast.Attribute) and (not name or owner in self.scope.holder(owner)):
            return self._method(node.func, node)
        special = _SPECIAL.get(name.rpartition(".")[2])
        return special(self, node) if special else self._layer(name, node)

    def _apply(self, callee: Any, node: ast.Call) -> Any:
        if isinstance(callee, Definition):
            keywords = {word.arg or "**": self(word.value) for word in node.keywords}
            return callee.call(self.values(node.args), keywords)
        values = self.values(node.args) if isinstance(callee, Module) else [None]
        inputs = [item for value in values for item in flat(value)]
        if not all(isinstance(item, Tensor) for item in inputs):
            raise ConvError(
                f"Cannot call {quoted(ast.unparse(node.func))} like that. A PyTorch or Keras "
                "layer takes its input after it, Conv2D(8, 3)(x), and ours first: conv(x, 8, 3)."
            )
        if unread := [word.arg for word in node.keywords if word.arg != "training"]:
            raise ConvError(f"The argument {quoted(unread[0])} is not read. Give only the input.")
        return self.run.apply(callee, inputs)

    def _layer(self, name: str, node: ast.Call, inputs: Sequence[Tensor] = ()) -> Any:
        signature, is_class = lookup.find(name or ast.unparse(node.func), self.framework)
        inputs, positional = list(inputs), list(node.args)
        while positional and not is_class:
            values = flat(self(positional[0]))
            if not values or not all(isinstance(value, Tensor) for value in values):
                break
            inputs += values
            del positional[0]
        title = name.rpartition(".")[2]
        call = Call(signature, bind(title, signature, positional, node.keywords, self), node.lineno)
        return self.run.made(Leaf(call)) if is_class else self.builder.add(call, inputs)

    def _method(self, method: ast.Attribute, node: ast.Call) -> Any:
        if method.attr == "__init__" and not node.args:
            return None
        receiver = self(method.value)
        match receiver, method.attr, node.args:
            case _, name, _ if name in _SAME_OBJECT:
                return receiver
            case Tensor(), "size", [ast.Constant(0)]:
                return _BATCH
            case Tensor(), "view" | "reshape", [_, _, *_]:
                node = ast.Call(method, [ast.Tuple(node.args)], node.keywords, lineno=node.lineno)
            case Module(), "add" | "append", [child]:
                return _adopt(self.run, receiver, self(child))
            case Module(), "add_module", [name, child]:
                return _adopt(self.run, receiver, (self(name), self(child)))
            case Module(), "build", _:
                return _input(self, node, batch=True)
        if not isinstance(receiver, Tensor):
            raise ConvError(f"The method {quoted(method.attr)} is not read. Leave it out.")
        return self._layer(f"torch.{method.attr}", node, [receiver])


def _adopt(run: Run, parent: Module, child: Any) -> None:
    run.spend()
    match child:
        case str(name), Module() as module:  # an item of an OrderedDict
            parent.adopt(module, name)
        case tuple():
            for item in child:
                _adopt(run, parent, item)
        case Tensor(index=index) if index == INPUT:
            pass
        case _:
            parent.adopt(child)


def flat(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [value]


def _argument(node: ast.Call, place: int, *names: str) -> ast.expr | None:
    by_name = (word.value for word in node.keywords if word.arg in names)
    return node.args[place] if place < len(node.args) else next(by_name, None)


def _sequential(evaluate: Evaluator, node: ast.Call) -> Module:
    parent = Module(node.lineno)
    listed = [word.value for word in node.keywords if word.arg != "name"]
    _adopt(evaluate.run, parent, tuple(evaluate.values([*node.args, *listed])))
    return evaluate.run.made(parent)


def _repeat(evaluate: Evaluator, node: ast.Call) -> Tensor:
    if len(node.args) < 2 or node.keywords:
        raise ConvError("repeat takes a count, then layers: repeat(3, conv(64, 3), relu).")
    for _ in range(parse_count(evaluate(node.args[0]), "number of repeats", least=0)):
        for item in node.args[1:]:
            evaluate.follow(evaluate(item))
    return evaluate.builder.here


def _own_input(evaluate: Evaluator, node: ast.Call) -> Tensor:
    if [word.arg for word in node.keywords] != ["channels"]:
        raise ConvError("input takes a size, then channels by name: input(28, 28, channels=1).")
    return evaluate.builder.set_input(evaluate.values([*node.args, node.keywords[0].value]))


def _input(evaluate: Evaluator, node: ast.Call, batch: bool = False) -> Tensor:
    if shape := _argument(node, 0, "shape", "input_shape"):
        return evaluate.builder.set_input(flat(evaluate(shape))[batch:])
    if shape := _argument(node, 0, "batch_shape", "batch_input_shape"):
        return evaluate.builder.set_input(flat(evaluate(shape))[1:])
    raise ConvError("An Input needs a shape: Input(shape=(28, 28, 1)).")


def _random_batch(evaluate: Evaluator, node: ast.Call) -> Tensor:
    counts = [count for value in evaluate.values(node.args) for count in flat(value)]
    return evaluate.builder.set_input(counts[1:], channels_last=False)


def _model(evaluate: Evaluator, node: ast.Call) -> Tensor:
    if outputs := _argument(node, 1, "outputs"):
        evaluate.follow(evaluate(outputs))
    return evaluate.builder.here


_SPECIAL: dict[str, Callable[[Evaluator, ast.Call], Any]] = {
    "Sequential": _sequential,
    "OrderedDict": lambda evaluate, node: tuple(evaluate.values(node.args)),
    "repeat": _repeat,
    "input": _own_input,
    "Input": _input,
    "InputLayer": _input,
    "rand": _random_batch,
    "randn": _random_batch,
    "Model": _model,
}
