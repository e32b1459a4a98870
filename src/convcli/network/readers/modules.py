"""The layer objects of PyTorch and Keras: made in one place, and applied in another."""

from collections.abc import Callable, Sequence
from typing import Any

from convcli import limits
from convcli.errors import ConvError
from convcli.network.readers.builder import Builder, Call, Tensor
from convcli.network.readers.syntax import at_line

ASSUMED = "The layers are assumed to run in the order listed, with nothing between them."


class Module:
    """A Sequential, unless a subclass says otherwise."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.name = ""
        self.children: list[Module] = []
        self.adopted = False
        self.uses = 0

    def __repr__(self) -> str:
        return "a layer"

    def adopt(self, child: Any, name: str = "") -> None:
        if not isinstance(child, Module):
            raise ConvError(
                "A Sequential holds PyTorch or Keras layers. List convcli's own layers, "
                "such as conv(6, 5), without one."
            )
        child.adopted, child.name = True, name or child.name
        self.children.append(child)

    def apply(self, run: "Run", inputs: Sequence[Tensor]) -> Any:
        with run.builder.inside(self.name, is_block=False):
            run.builder.here = inputs[0] if inputs else run.builder.here
            for child in self.children:
                run.apply(child, [])
        return run.builder.here


class Leaf(Module):
    def __init__(self, call: Call) -> None:
        super().__init__(call.line)
        self.call = call

    def apply(self, run: "Run", inputs: Sequence[Tensor]) -> Tensor:
        if run.guessing and self.call.signature.type == "dense":
            run.builder.assume_flatten()
        return run.builder.add(self.call, inputs, self.name, shared=self.uses > 1)


class Instance(Module):
    """An object of a class that the text defines."""

    def __init__(self, line: int, title: str) -> None:
        super().__init__(line)
        self.title = title
        self.forward: Callable[[Sequence[Tensor]], Any] | None = None

    def apply(self, run: "Run", inputs: Sequence[Tensor]) -> Any:
        with run.builder.inside(self.name or run.builder.numbered(self.title), is_block=True):
            if self.forward:
                return self.forward(inputs or [run.builder.here])
            if self.adopted:
                raise ConvError(f"{self.title} has no forward. Paste that too.")
            return run.in_listed_order(self.children)


class Run:
    """The modules of one text, and the bounds on the work that it may ask for."""

    def __init__(self) -> None:
        self.builder = Builder()
        self.modules: list[Module] = []
        self.guessing = False
        self._depth = 0
        self._work = 0

    def made(self, module: Module) -> Module:
        self.modules.append(module)
        return module

    def spend(self, steps: int = 1) -> None:
        """Count a step, so that blocks that call one another cannot go on for ever."""
        self._work += steps
        if self._work > 20 * limits.LAYERS:
            raise ConvError(f"The network is too large: the limit is {limits.LAYERS:,} layers.")

    def nested(self, action: Callable[[], Any]) -> Any:
        self.spend()
        self._depth += 1
        limits.check(self._depth, limits.NESTING, "The network", "levels of blocks")
        result = action()
        self._depth -= 1
        return result

    def apply(self, module: Module, inputs: Sequence[Tensor]) -> Any:
        module.uses += 1
        with at_line(module.line):
            return self.nested(lambda: module.apply(self, inputs))

    def in_listed_order(self, modules: Sequence[Module]) -> Tensor:
        """Apply layers that the text makes, but never calls."""
        self.guessing = True
        for module in modules:
            self.apply(module, [])
        return self.builder.here
