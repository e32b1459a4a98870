"""A def or a lambda of the text, as something that the host can call."""

import ast
from collections.abc import Callable
from types import MethodType
from typing import Any

from convcli.errors import ConvError, counted, listed
from convcli.network.readers.python.language.run import CALL_DEPTH, Scope
from convcli.network.readers.python.language.values import MISSING, Unknown, known

UNKNOWN_KEYWORDS = "**"  # the key under which a call passes on keywords that cannot be known


class Function:
    def __init__(
        self,
        node: ast.FunctionDef | ast.Lambda,
        scope: Scope,
        evaluate: Callable[[ast.expr, Scope], Any],
        body: Callable[[Scope], Any],
    ) -> None:
        self.node, self.scope, self.body = node, scope, body
        self.__name__: str = getattr(node, "name", "lambda")
        self.was_called = False
        self.attributes: dict[str, Any] = {}
        # A library's decorator may turn the arguments that are given into keywords.
        self.adapt: Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]] | None = None
        spec = node.args
        self.positional = [one.arg for one in (*spec.posonlyargs, *spec.args)]
        self.parameters = [*self.positional, *(one.arg for one in spec.kwonlyargs)]
        defaults = [
            *zip(reversed(self.positional), reversed(spec.defaults), strict=False),
            *zip((one.arg for one in spec.kwonlyargs), spec.kw_defaults, strict=True),
        ]
        self.defaults = {name: evaluate(value, scope) for name, value in defaults if value}

    def __repr__(self) -> str:
        return f"the function {self.__name__}"

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    @property
    def required(self) -> list[str]:
        return [name for name in self.parameters if name not in self.defaults]

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        run = self.scope.run
        run.spend()
        self.was_called = True
        if len(run.calls) >= CALL_DEPTH:
            known(run.doubt)
            raise ConvError(f"It has too many levels of calls: the limit is {CALL_DEPTH}.")
        if self.adapt is not None:
            args, keywords = (), self.adapt(args, keywords)
        scope = self.scope.child()
        scope.function = self
        self._bind(scope.names, args, keywords)
        if self.scope.is_class:
            scope.method_of, scope.first_argument = self.scope, args[0] if args else MISSING
        caller = run.source, run.line
        run.calls.append(scope)
        try:
            result = self.body(scope)
        finally:
            run.calls.pop()
        run.source, run.line = caller
        return result

    def _bind(self, names: dict[str, Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        spec = self.node.args
        names.update(zip(self.positional, args, strict=False))
        if spec.vararg:
            names[spec.vararg.arg] = args[len(self.positional) :]
        elif len(args) > len(self.positional):
            raise self._misuse(
                f"takes {counted(len(self.positional), 'argument')}, not {len(args)}"
            )
        unknown: Unknown | None = keywords.pop(UNKNOWN_KEYWORDS, None)
        rest = {}
        for name, value in keywords.items():
            if name in self.parameters and name not in names:
                names[name] = value
            elif spec.kwarg and name not in self.parameters:
                rest[name] = value
            else:
                raise self._misuse(f"cannot take {name[:40]!r} here")
        if spec.kwarg:
            names[spec.kwarg.arg] = self.scope.run.made(rest) if unknown is None else unknown
        for name in self.parameters:
            if name not in names:
                names[name] = self.defaults.get(name, MISSING) if unknown is None else unknown
        if missing := [name for name in self.parameters if names[name] is MISSING]:
            raise self._misuse(f"needs {listed(missing[:8], 'and')}")

    def _misuse(self, fault: str) -> TypeError:
        owner = self.scope.names.get("__qualname__") if self.__name__ == "__init__" else None
        shown = [name for name in self.parameters if name != "self"]
        usage = ", ".join(shown[:6]) + ", …" * (len(shown) > 6)
        return TypeError(f"{owner or self.__name__}({usage}) {fault}")
