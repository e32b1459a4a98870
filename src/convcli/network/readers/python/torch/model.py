"""A module, as the Model that the analysis takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from convcli.errors import ConvError, UsageError, counted, listed
from convcli.network.layers import Dims
from convcli.network.model import Graph, Model
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Object, Run, current
from convcli.network.readers.python.language.values import Unknown, known
from convcli.network.readers.python.parts import tracing
from convcli.network.readers.python.standard.arrays import Array
from convcli.network.readers.python.torch import nn
from convcli.network.readers.python.torch.containers import DataParallel, ModuleList
from convcli.network.readers.python.torch.inputs import find_state, guess_inputs
from convcli.network.readers.python.torch.module import EXAMPLES, Module
from convcli.network.readers.python.torch.shaping import flatten
from convcli.network.readers.python.torch.tensor import Tensor, make
from convcli.network.readers.python.torch.trace import ForwardPass, adopt_pasted

ASSUMED = "The layers are assumed to run in the order listed, with nothing between them."


class Pasted(Module):
    """Layers that were pasted without their class."""

    def __init__(self, parts: dict[str, Any], forward: Callable[[Any], Any] | None) -> None:
        for name, part in parts.items():
            self.add_module(name, part)
        if forward is not None:
            self.forward, self._has_steps = forward, True


def describe(root: Module, run: Run) -> Model:
    examples = run.state.get(EXAMPLES, {})
    example = examples.get(id(root))
    while isinstance(root, DataParallel) and isinstance(root.module, Module):
        root = root.module
    example = example or examples.get(id(root))
    is_assumed = not hasattr(root, "forward") and not hasattr(type(root), "__unread_base__")

    def trace(shapes: Sequence[Dims]) -> Graph:
        with _traced(root, run) as pass_:
            inputs = [pass_.input(shape) for shape in shapes]
            if is_assumed:
                pass_.builder.notes.append(ASSUMED)
                return pass_.finish([_run_in_order(root, inputs[0])])
            outputs = list(_tensors_in(_call(root, inputs, pass_), run))
            if not outputs:
                raise ConvError(f"The forward of {type(root).__name__} returns no tensor.")
            return pass_.finish(outputs)

    def unsized() -> Graph:
        with _traced(root, run) as pass_:
            if "_has_steps" in vars(root):
                run.state["trace"] = _Collector(root)
                root.forward(run.unknown("The input is not known", "data"))
            return pass_.finish([])

    inputs = (
        tuple((None, *shape[1:]) for shape in example[1]) if example else guess_inputs(root, run)
    )
    is_guess = not example and not run.state["is_pasted"]
    return Model(
        trace, inputs, unsized=unsized, guesses_inputs=is_guess, doubt=ASSUMED * is_assumed
    )


@contextmanager
def _traced(root: Module, run: Run) -> Iterator[ForwardPass]:
    with tracing(run):
        try:
            run.state["trace"] = ForwardPass(root, run)
            yield run.state["trace"]
        finally:
            run.state["trace"] = None


def _call(root: Module, inputs: list[Tensor], pass_: ForwardPass) -> Any:
    forward, count = getattr(getattr(root, "forward", None), "__func__", None), len(inputs)
    if not isinstance(forward, Function):
        return root(*inputs)
    needed, most = forward.required[1:], len(forward.positional) - 1
    if len(needed) <= count and (count <= most or forward.node.args.vararg):
        return root(*inputs)
    if len(needed) == count + 1 and (state := find_state(root)):
        pass_.builder.notes.append(f"The state {needed[-1]} is taken to start at zero.")
        return root(*inputs, **state)
    names = listed(needed or forward.positional[1:] or ["nothing"], "and")
    raise UsageError(
        f"Its forward takes {names}, but is given {counted(count, 'input')}. Give a SIZE for each."
    )


def _run_in_order(root: Module, tensor: Any) -> Any:
    for child in root.children():
        if isinstance(child, ModuleList):
            tensor = _run_in_order(child, tensor)
            continue
        first = next((one for one in child.modules() if getattr(one, "_parameters", None)), None)
        if isinstance(first, nn.Linear) and isinstance(tensor, Tensor) and len(tensor.shape) > 2:
            tensor = flatten(tensor, 1)
        tensor = child(tensor)
    return tensor


def _tensors_in(value: Any, run: Run) -> Iterator[Tensor]:
    run.spend()
    value = run.trusted(value)
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Array):  # from tensor.numpy()
        yield make(value.shape)
    elif isinstance(value, Unknown):
        known(value if value.kind != "number" else None)
    elif isinstance(value, tuple | list | dict | Object) and not isinstance(value, Module):
        items = value if isinstance(value, tuple | list | dict) else vars(value)
        for item in items.values() if isinstance(items, dict) else items:
            yield from _tensors_in(item, run)


class _Collector:
    """Finds the layers that pasted lines make as they go, with no input."""

    def __init__(self, root: Module) -> None:
        self.root = root

    def call(self, module: Module, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        adopt_pasted(self.root, module)
        return current().unknown("The input is not known", "data")
