"""Calls of layers and functions: noted while a model is put together, and run in a trace."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import count
from typing import Any

from convcli.errors import ConvError
from convcli.network.layers import Layer
from convcli.network.model import Counts, GraphBuilder, LayerError, Parameter, Tensor
from convcli.network.readers.keras.framework.tensors import (
    ANY_BATCH,
    KerasTensor,
    Symbol,
    as_tensor,
    flatten,
    is_tensor,
    map_nest,
)
from convcli.network.readers.python.language.doubt import undone
from convcli.network.readers.python.language.run import current
from convcli.network.readers.python.language.values import SourceError, Unknown, known


class _Aside(GraphBuilder):
    """It keeps the parameters that it meets, for another builder to count."""

    def __init__(self) -> None:
        super().__init__()
        self.parameters: list[Parameter] = []

    def _count(self, parameters: Iterable[Parameter]) -> Counts:
        self.parameters += parameters
        return Counts()


class Trace:
    """One run of a model."""

    def __init__(self, is_real: bool = False) -> None:
        self.builder: Any = GraphBuilder()
        self.is_real = is_real  # as opposed to an attempt, while the model is put together
        self.is_resized = False  # whether SIZE overrides the model's own input
        self.weights: dict[int, int] = {}  # for each layer that has run, the cells that it holds
        self.root: Any = None  # the model itself, whose name would only lengthen every other
        self.layers: dict[int, Any] = {}  # those that have run

    def within(self, layer: Any, name: str) -> Any:
        return self.builder.scope("" if layer is self.root else name)

    def aside(self) -> "Trace":
        """One that goes on from here, but whose rows are kept apart."""
        inner = copy(self)
        inner.builder = _Aside()
        inner.builder.notes, inner.builder.omissions = self.builder.notes, self.builder.omissions
        return inner


class Session:
    """What Keras keeps in globals."""

    def __init__(self) -> None:
        self.trace: Trace | None = None
        self.names: Counter[str] = Counter()
        self.clock = count()
        self.data_format = "channels_last"
        self.is_keras_1 = False
        self.is_keras_2 = False  # whether the file does what Keras 3 would not take
        self.is_source = True  # otherwise the model exists already, and its weights are fixed
        self.takes_any_activation = False
        self.namesakes: Any = None  # the layers of the config that is being read
        self.last_input: Any = None
        self.last_symbol: Symbol | None = None


def session() -> Session:
    state = current().state
    if "keras" not in state:
        state["keras"], state["numpy"] = Session(), _apply_numpy
    found: Session = state["keras"]
    return found


def _apply_numpy(name: str, /, *args: Any, **options: Any) -> Any:
    """The interpreter hands on the arrays that have several axes."""
    from convcli.network.readers.keras.datasets import apply_numpy

    return apply_numpy(name, *args, **options)


@contextmanager
def recording(trace: Trace) -> Iterator[Trace]:
    here = session()
    outer, here.trace = (here.trace, here.names.copy()), trace
    try:
        yield trace
    finally:
        here.trace, here.names = outer


def active_trace() -> Trace:
    """Outside any, arithmetic on constants goes into one that is thrown away."""
    return session().trace or Trace()


class Call:
    """A layer or a function, with arguments that hold symbols."""

    def __init__(self, function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> None:
        run = current()
        self.function: Any = function
        self.args: Any = map_nest(lambda one: one, args)  # copies, since lists are often reused
        self.keywords: Any = map_nest(lambda one: one, keywords)
        self.place, self.time = (run.source, run.line), next(session().clock)
        self.inputs = [one for one in flatten((args, keywords)) if isinstance(one, Symbol)]
        doubts = (one.__call_of__.doubt for one in self.inputs)
        # Why a size is None though Keras would know it.
        self.doubt: Unknown | None = next((one for one in doubts if one is not None), None)
        self.result: Any = None

    def run(self, value_of: Callable[[Symbol], Any]) -> Any:
        args, keywords = map_nest(
            lambda one: value_of(one) if isinstance(one, Symbol) else one,
            (self.args, self.keywords),
        )
        run = current()
        run.source, run.line = self.place
        return getattr(self.function, "__run__", self.function)(*args, **keywords)


class Facts:
    """What is learnt of a layer, which outlasts the undoing of a call."""

    def __init__(self) -> None:
        self.place = current().source, current().line
        self.calls: list[Call] = []
        self.example: Any = None  # the constants that it was first called on, or built for
        self.cells: int | None = None  # of its weights, if they exist already
        self.variables: Any = None  # the Parameters of a live layer
        self.stored: Any = None  # its arrays in a saved file
        self.has_own_name = False


def note_call(function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Call:
    """A call that fails still gives a symbol. The fault comes up again in the trace, in context."""
    call, ports = Call(function, args, keywords), count()
    example = attempt(lambda: call.run(_example))
    if isinstance(example, Unknown):
        call.result = Symbol(call, None, example)
    else:
        call.result = map_nest(lambda one: Symbol(call, next(ports), one), example)
    if isinstance(call.result, Symbol) and session().trace is None:
        session().last_symbol = call.result
    return call


def _example(symbol: Symbol) -> Any:
    known(symbol.__example__)
    return symbol.__example__


def attempt(action: Callable[[], Any]) -> Any:
    """Its result, as constants, or why there is none. It leaves no mark, so layers stay unbuilt."""
    run = current()
    place = run.source, run.line
    try:
        with recording(Trace()), run.strictly(), undone(run):
            return map_nest(_detach, action())
    except LayerError as error:
        return run.failure(SourceError(str(error).replace(str(ANY_BATCH), "?")))
    except Exception as error:
        return run.failure(error)
    finally:
        run.source, run.line = place


def _detach(value: Any) -> Any:
    return KerasTensor(Tensor(value.__traced__().shape)) if is_tensor(value) else value


def has_symbols(nest: Any) -> bool:
    return any(isinstance(one, Symbol) for one in flatten(nest))


def emit(layer: Layer, *inputs: Any) -> Any:
    """A function's result. Arithmetic on constants and weights alone gets no row of its own."""
    tensors = [as_tensor(one).__traced__() for one in inputs]
    is_constant = all(tensor.node is None for tensor in tensors)
    if is_constant and not (info := layer.apply([x.shape for x in tensors])).products:
        parameters = tuple({one: None for tensor in tensors for one in tensor.parameters})
        outputs = tuple(Tensor(shape, parameters=parameters) for shape in info.outputs)
    else:
        outputs = active_trace().builder.add(layer, tensors, place=current().place)
    return KerasTensor(outputs[0]) if len(outputs) == 1 else list(map(KerasTensor, outputs))


def misfit(fault: str | ConvError, kind: str, name: str = "") -> LayerError:
    fault = ConvError(fault) if isinstance(fault, str) else fault
    builder: GraphBuilder = active_trace().builder
    return builder.misfit(fault, kind, name, current().place)
