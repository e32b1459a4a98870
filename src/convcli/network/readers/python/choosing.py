"""Which model a file is about: the one that it builds, or else the one that it defines."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from convcli.errors import ConvError, UsageError, listed, quoted, suggestion
from convcli.network.readers.python import arguments, exploring, fragments
from convcli.network.readers.python.built import (
    find_built,
    keep_whole,
    label,
    name_each,
)
from convcli.network.readers.python.candidates import (
    find_definitions,
    find_roots,
    find_wrapped,
    is_substantial,
    is_users_own,
    keep_models,
    required_arguments,
)
from convcli.network.readers.python.language.expressions import evaluate
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.parsing import SourceFile
from convcli.network.readers.python.language.run import Scope
from convcli.network.readers.python.language.values import MISSING, Unknown
from convcli.network.readers.python.parts import (
    ArgumentsError,
    ModelPart,
    option_for,
    refusal,
    unknowns_in,
)
from convcli.network.readers.python.rivals import describe_choice, find_rivals
from convcli.network.readers.python.script import Script
from convcli.network.readers.python.standard.builtins import invoke

_MOST_LISTED = 12
_UNDEFINED = r"There is no|\S+ may come from"
_VARIABLE = r"\w+|.*#\d+"


def choose_named(script: Script, expression: str) -> ModelPart:
    name = expression.strip()
    is_variable = re.fullmatch(_VARIABLE, name) or name in script.variables
    if is_variable and script.scope.find(name) is MISSING:
        if not (held := _find_held(name, script)):
            exploring.explore(script)
            held = _find_held(name, script)
        if held:
            return _build(*_only(held, script), script)
        if "#" in name:
            raise UsageError(f"The file has no model {quoted(name)}.")
    scope = Scope(script.run, _Option(script.scope.source.path), script.scope)
    for name, values in script.variables.items():  # those of functions too, such as main's
        if not isinstance(script.scope.find(name), ModelPart | Function | type):
            scope.names[name] = values[-1] if len(values) == 1 else script.scope.find(name)
    scope.names = {name: value for name, value in scope.names.items() if value is not MISSING}
    exploring.define_inner(tree := _parse(expression), scope, script)
    script.run.source, script.run.line = scope.source, 1
    arguments.check_values(tree, scope)
    known = [*script.variables, *find_definitions(script)]
    with script.variables_apart():
        value = evaluate(tree, scope)
        is_undefined = isinstance(value, Unknown) and re.match(_UNDEFINED, value.reason)
        if not (is_undefined and value.path):
            return _build(expression, value, script)
    hint = suggestion(value.path, known) or f" It has {listed(known[:_MOST_LISTED] or ['none'])}."
    raise UsageError(f"The file has no model {quoted(value.path.rstrip('()'))}.{hint}")


def _find_held(name: str, script: Script) -> dict[str, Any]:
    """What a function's variable held, or a numbered one."""
    held = [one for one in script.history if name in (one.name, label(one, script))]
    live = script.variables.get(name)
    return name_each([x for x in held if live is None or any(x.value is y for y in live)], script)


def _parse(expression: str) -> ast.expr:
    try:
        return ast.parse(expression[:10_000].strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError(
            f"Cannot read --model {quoted(expression)}. "
            "Give a name or a call: --model 'UNet(3, 2)'."
        ) from None


class _Option(SourceFile):
    def place(self, line: int) -> str:
        return "--model"


def choose(script: Script) -> tuple[ModelPart, str]:
    """The model, and a note if the reader might wonder which it was."""
    built, definitions = find_built(script), find_definitions(script)
    whole = keep_whole(built)
    unread = {
        name: one for name, one in script.unread_models.items() if name not in script.variables
    }
    if unread and not whole and not definitions:
        raise refusal(next(iter(unread.values())))
    if not whole and (pasted := fragments.choose(script, built, bool(definitions))) is not None:
        return pasted, ""
    roots = find_roots(definitions)
    if whole and _is_about(script, roots):
        choices = exploring.extend_stock(whole, script)
    else:
        choices = {**whole, **keep_models(roots)} or built or _last_variable(script)
    if all(isinstance(one, type) and not is_substantial(one) for one in choices.values()):
        choices = exploring.explore(script) or choices  # mere layers, or nothing
    elif all(map(required_arguments, choices.values())):
        choices = _without_arguments(choices, definitions, script)
    if any("#" in name for name in choices) and len(defined := keep_models(roots)) == len(choices):
        is_ready = not any(map(required_arguments, defined.values()))
        choices = defined if is_ready else choices  # names say more than numbers
    name, value = _only(choices, script)
    instances = [x for values in script.variables.values() for x in values if type(x) is value]
    value = instances[-1] if instances else value  # one with no parameters, say
    note = describe_choice(name, value, script, [*unread, *find_rivals(name, value, script)])
    others = [other for other in definitions if other != name][-_MOST_LISTED:]
    script.variables.clear()
    return _build(name, value, script, others), note


def _without_arguments(
    choices: dict[str, Any], definitions: dict[str, Any], script: Script
) -> dict[str, Any]:
    """Sooner than ask for arguments, see whether the file's own functions supply them."""
    explored = exploring.explore(script)
    errors = [x.error for one in explored.values() for x in unknowns_in(one) if x.kind == "layer"]
    wrapped = find_wrapped(choices, definitions)
    if errors and len(wrapped) == 1 and not required_arguments(*wrapped.values()):
        return wrapped
    if any(isinstance(error, ArgumentsError) for error in errors):
        return choices
    is_clearer = len(explored) == 1 or explored.keys().isdisjoint(choices)
    return explored if explored and is_clearer else choices


def _only(choices: dict[str, Any], script: Script) -> tuple[str, Any]:
    if not choices:
        raise _nothing_found(script)
    *others, (name, value) = choices.items()
    if not others:
        return name, value
    names = [_describe(*choice, script) for choice in choices.items()]
    if isinstance(value, Unknown):  # the others may be no more than its parts
        cause, rivals = refusal(value), listed(names[:-1][:_MOST_LISTED], "and")
        raise ConvError(f"{cause} That is for {name}; --model can also choose {rivals}.")
    shown = names if len(names) <= _MOST_LISTED else [*names[:_MOST_LISTED], "more"]
    # A file's last class is more often its subject than its first, which is a block.
    ready = (pair for pair in choices.items() if not required_arguments(pair[1]))
    undecided = script.scope.names.get(name.partition("#")[0])
    option = option_for(undecided) if isinstance(undecided, Unknown) else ""
    raise UsageError(
        f"The file has several models: {listed(shown, 'and')}. "
        f"Choose one, as in {arguments.advise(*next(ready, (name, value)), script.text)}."
        + (f" Or add {option}." if option else "")
    )


def _describe(name: str, value: Any, script: Script) -> str:
    places = [one.place for one in script.history if one.value is value and "#" in name]
    return f"{name} ({places[-1]})" if places else arguments.usage(name, value)


def _is_about(script: Script, roots: dict[str, Any]) -> bool:
    """Not if all that it builds is stock, such as a loss's VGG, beside a class of its own."""
    if not any(isinstance(value, type) and is_substantial(value) for value in roots.values()):
        return True
    built = (value for values in script.variables.values() for value in values)
    return any(isinstance(value, Unknown) or is_users_own(value) for value in built)


def _last_variable(script: Script) -> dict[str, Any]:
    """A model with no parameters, if there is nothing else."""
    last = {name: values[-1] for name, values in list(script.variables.items())[-1:]}
    return {name: one for name, one in last.items() if "Loss" not in type(one).__name__}


def _build(name: str, value: Any, script: Script, others: Sequence[str] = ()) -> ModelPart:
    if required_arguments(value) and (settings := arguments.find_settings(value, script)):
        script.run.notes.append(
            f"The model is {name}({settings}()), with its defaults. --model can give it others."
        )
        value = invoke(value, invoke(script.scope.names[settings]))
    elif callable(value) and not isinstance(value, ModelPart | Unknown):
        name, value = (
            arguments.usage(name, value, is_call=isinstance(value, type)),
            arguments.call_open(name, value, script, others),
        )
    if isinstance(value, tuple | list):  # a model with its input size, say
        models = [one for one in value if isinstance(one, ModelPart)]
        value = models[0] if len(models) == 1 else value
    if not exploring.may_be_model(value) or exploring.is_shell(value, script):
        value = _find_kept(name, value, script)
    if isinstance(value, Unknown):
        raise refusal(value)
    model: ModelPart = value
    return model


def _find_kept(name: str, result: Any, script: Script) -> Any:
    """The model of a function that trains what it builds, or of an agent that holds one."""
    if not (kept := keep_whole(find_built(script))):
        exploring.follow_methods(name, result, script)
        built = find_built(script)
        kept = keep_whole(built) or built
    if len(kept) == 1:
        ((inner, model),) = kept.items()
        script.run.notes.append(f"The model is {inner}, which {name} builds.")
        return model
    if isinstance(result, Unknown):
        return result
    raise UsageError(
        f"{quoted(name)} is not one model. Name a model with --model."
        + (f" It builds {listed([*kept][:_MOST_LISTED], 'and')}." if kept else "")
    )


def _nothing_found(script: Script) -> ConvError:
    for value in (*script.expressions, *script.scope.names.values()):
        if isinstance(value, Unknown) and value.kind == "anything":
            return refusal(value)
    return ConvError("The text has no layers, and builds no PyTorch or Keras model.")
