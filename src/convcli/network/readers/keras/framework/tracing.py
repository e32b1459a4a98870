"""From a Keras model to the Model that every reader gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from convcli import limits
from convcli.errors import ConvError, UsageError, counted
from convcli.network import model as network
from convcli.network.layers import Dims, Operation, show
from convcli.network.readers.keras.framework.calls import Trace, recording, session
from convcli.network.readers.keras.framework.layer import Layer, members, name_of, own_weights
from convcli.network.readers.keras.framework.models import (
    InputLayer,
    Model,
    agree,
)
from convcli.network.readers.keras.framework.sequential import (
    Sequential,
    shape_of_input,
    stated_input,
)
from convcli.network.readers.keras.framework.stock import Stock
from convcli.network.readers.keras.framework.tensors import (
    KerasTensor,
    constant,
    dims_of,
    flatten,
    is_tensor,
    map_nest,
)
from convcli.network.readers.keras.framework.wrappers import Bidirectional, TimeDistributed
from convcli.network.readers.python.language.doubt import undone
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.run import Run
from convcli.network.readers.python.language.values import Unknown, UnknownError, known
from convcli.network.readers.python.parts import refusal, tracing

_RANKS = {"embedding": 2, "vectorize": 2, "rnn": 3, "gru": 3, "lstm": 3}


def describe(model: Layer, run: Run) -> network.Model:
    with _running(run):
        for part in model.__parts__():
            own_weights(part)  # which marks them as held, so that every trace counts them alike
        stated, doubt = _inputs_of(model)
        formats = [vars(part).get("data_format") for part in model.__parts__()]
        is_declared = _wired_inputs(model) is not None
        is_guess = not (is_declared or run.state.get("is_pasted")) and _example_of(model) is None
        keeps_batch = all(map(_keeps_batch_first, model.__parts__()))

    def trace(shapes: Sequence[Dims]) -> network.Graph:
        is_open = any(None in shape[1:] for shape in shapes)
        try:
            with _running(run), recording(Trace(is_real=True)) as here:
                outputs = _run(model, here, shapes, stated if is_declared else ())
                return _finish(model, here, run, outputs)
        except ConvError:
            if doubt is None or not is_open:
                raise
        raise UsageError(
            f"The input's size is not known, so give SIZE. {refusal(doubt.as_wanted())}"
        )

    def count_parts() -> network.Graph:
        with _running(run), recording(Trace(is_real=True)) as here:
            graph = _finish(model, here, run, [])
            unbuilt = [name_of(part) for part in model.__parts__() if _is_unbuilt(part, here)]
        doubts = [f"{name} is left out, since its input is not known" for name in unbuilt[:1]]
        return graph._replace(omissions=(*graph.omissions, *doubts))

    runs = _has_call(model) or is_declared
    is_last = next(filter(None, formats), None) != "channels_first"
    return network.Model(
        trace,
        stated,
        channels_last=is_last,
        batch_first=keeps_batch,
        guesses_inputs=is_guess,
        unsized=None if runs else count_parts,
        doubt="" if runs else "It has no call.",
    )


def _has_call(part: Layer) -> bool:
    return not isinstance(part, Model) or type(part).call is not Model.call


def _is_unbuilt(part: Layer, trace: Trace) -> bool:
    is_counted = id(part) in trace.layers or part.__facts__.variables
    return isinstance(part, Stock) and bool(part.__design__()) and not is_counted


@contextmanager
def _running(run: Run) -> Iterator[None]:
    with run.active():
        is_source = session().is_source
    if is_source:
        with tracing(run):
            yield
        return
    run.work = 0
    try:
        with run.active(), run.strictly(), undone(run):
            yield
    except UnknownError as error:
        raise error.unknown.error or ConvError(error.unknown.reason) from None


def _keeps_batch_first(part: Layer) -> bool:
    """Keras's own layers do. Code, and functions between the layers, need not."""
    if "__row__" in vars(type(part)) and isinstance(part, Stock):
        joins_batch = part.__row__.kind == "concat" and part.axis not in (-1, 1, 2, 3, 4)
        has_code = callable(vars(part).get("activation"))
        return not joins_batch and not has_code and part.__row__.kind != "attention"
    if type(part) is Model and part.__wiring__ is not None:
        return not part.__wired__().has_functions
    return type(part) in (Sequential, InputLayer, TimeDistributed, Bidirectional)


def _wired_inputs(model: Layer) -> list[Any] | None:
    if isinstance(model, Sequential):
        known(model.__row_of_layers__)
        is_wired = isinstance(model.__symbols__, tuple) and model.__symbols__
        return [model.__symbols__[0]] if is_wired else None
    return model.inputs if isinstance(model, Model) and model.__wiring__ is not None else None


def _inputs_of(model: Layer) -> tuple[tuple[Dims, ...], Unknown | None]:
    """Those that it states, or was tried on, or that its first part states; and why not, if not."""
    if (symbols := _wired_inputs(model)) is not None:
        shapes = list(map(shape_of_input, symbols))
    elif (example := _example_of(model)) is not None:
        shapes = [(None, *dims_of(one)[1:]) for one in flatten(example)]
    else:
        shapes = _first_layers_input(model) if _takes_one_input(model) else []
    doubt = next((one for one in flatten(shapes) if isinstance(one, Unknown)), None)
    if any(isinstance(shape, Unknown) for shape in shapes):
        shapes = [] if shapes[1:] else _first_layers_input(model)
    sizes = map_nest(lambda count: count if isinstance(count, int) else None, shapes)
    return tuple(map(tuple, sizes)), doubt


def _first_layers_input(layer: Layer) -> list[Any]:
    """What its first layer states, or else the number of axes that it takes."""
    for _ in range(limits.NESTING):
        if isinstance(stated := stated_input(layer), tuple | list):
            return [stated]
        if isinstance(layer, Stock):
            row = layer.__row__
            rank = row.dims + 2 if row.dims else _RANKS.get(row.kind, 0)
            return [(None,) * (rank + (row.kind == "convlstm"))] * bool(rank)
        children = [one for one in layer.__children__() if not isinstance(one, InputLayer)]
        if not children or isinstance(layer, TimeDistributed):
            break
        layer = children[0]
    return []


def _example_of(model: Layer) -> Any:
    facts = model.__facts__
    if facts.example is None and facts.calls and facts.calls[0].args:
        inputs = facts.calls[0].args[0]
        if all(is_tensor(x) and is_tensor(getattr(x, "__example__", x)) for x in flatten(inputs)):
            return inputs
    return facts.example


def _takes_one_input(model: Layer) -> bool:
    call = getattr(type(model), "call", None)
    return not isinstance(call, Function) or len(_tensor_arguments(call)) == 1


def _tensor_arguments(call: Function) -> list[str]:
    return [name for name in call.required[1:] if name not in ("training", "mask")]


def _run(model: Layer, trace: Trace, shapes: Sequence[Dims], stated: Sequence[Dims]) -> list[Any]:
    if stated and len(shapes) != len(stated):
        raise UsageError(f"The model has {counted(len(stated), 'input')}. Give a SIZE for each.")
    for shape, own in zip(shapes, stated, strict=False):
        if not agree(shape[1:], own[1:]):
            trace.is_resized = True
            trace.builder.notes.append(
                f"The model states an input of {show(own[1:])}, and Keras takes no other until "
                "that is changed."
            )
    trace.root = model
    if model.trainable is False:  # then nothing within it trains, in any version
        model.trainable = False
    tensors = [KerasTensor(trace.builder.input(shape)) for shape in shapes]
    call = getattr(type(model), "call", None)
    names = _tensor_arguments(call) if isinstance(call, Function) else []
    is_spread = len(names) > 1
    if is_spread and len(names) > len(tensors):
        raise UsageError(f"The model takes {', '.join(names)}. Give a SIZE for each.")
    result = model(*tensors) if is_spread else model(tensors if tensors[1:] else tensors[0])
    known(*flatten(result))
    if not (outputs := list(filter(is_tensor, flatten(result)))):
        raise ConvError("The model's call returns no tensor.")
    return outputs


def _finish(model: Layer, trace: Trace, run: Run, outputs: list[Any]) -> network.Graph:
    traced = [one.__traced__() for one in outputs]
    for place, one in enumerate(traced):
        if one.node is None:  # with a row of its own, it is seen to follow the batch
            traced[place] = trace.builder.add(Operation("constant", (one.shape,)), [one])[0]
    parts = list(model.__parts__())
    for part in parts:
        _hold(part, trace)
        if id(part) in run.caveats:
            trace.builder.omissions.append(f"the model may differ: {run.caveats[id(part)][1]}")
        if id(part) in run.spoiled:
            raise UnknownError(run.spoiled[id(part)][1])
    if any(_is_thawed_within(part) for part in parts):
        trace.builder.notes.append(
            "Layers that are set to train within a frozen model count as trained, as in Keras 3. "
            "Keras 2 leaves them frozen."
        )
    trace.builder.notes += run.notes
    graph: network.Graph = trace.builder.finish(traced)
    return graph


def _is_thawed_within(part: Layer) -> bool:
    is_frozen = part.trainable is False and session().is_source
    return is_frozen and any(x.trainable is True and x.__design__() for x in part.__children__())


def _hold(part: Layer, trace: Trace) -> None:
    """Count what a part holds that the call did not use, as Keras does if it was built."""
    known(*(one for one in members(part) if isinstance(one, Unknown) and one.kind == "layer"))
    parameters = []
    if id(part) not in trace.layers and (run := _earlier_run(part)) is not None:
        with recording(trace.aside()) as aside:
            run()
        parameters = aside.builder.parameters
        for inner in part.__parts__():
            parameters += [x for one in own_weights(inner) for x in one.__traced__().parameters]
    parameters += [x for weight in own_weights(part) for x in weight.__traced__().parameters]
    parameters += part.__facts__.variables or ()
    parameters += part.__inherited__() if isinstance(part, Stock) else ()
    trace.builder.hold(name_of(part), type(part).__name__.lower(), parameters)


def _earlier_run(part: Layer) -> Callable[[], Any] | None:
    if (symbols := _wired_inputs(part)) is not None:
        return lambda: known(*flatten(part([constant(dims_of(one)) for one in symbols])))
    if (example := part.__facts__.example) is not None and _has_call(part):
        return lambda: part(example)
    calls = [call for call in part.__facts__.calls if call.inputs]
    return (lambda: calls[0].run(lambda symbol: constant(dims_of(symbol)))) if calls else None
