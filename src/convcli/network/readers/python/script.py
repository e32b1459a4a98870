"""Following a file from top to bottom, and noting the models that it builds."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from types import FunctionType
from typing import Any, NamedTuple

from convcli.errors import ConvError, listed, quoted
from convcli.network.readers.python.language.attributes import Namespace
from convcli.network.readers.python.language.functions import Function
from convcli.network.readers.python.language.given import spell
from convcli.network.readers.python.language.parsing import SourceFile
from convcli.network.readers.python.language.run import Run, Scope
from convcli.network.readers.python.language.statements import execute
from convcli.network.readers.python.language.values import MISSING, UNREADABLE, Unknown
from convcli.network.readers.python.packages import KERAS, TORCH, Importer
from convcli.network.readers.python.parts import ModelPart
from convcli.network.readers.python.standard.builtins import BUILT_INS, invoke

_SIGNS = {
    TORCH: (r"\btorch|(?<!tf\.)\bnn\.|\bF\.|[a-z][123]d\(|\bLinear\(|def forward\b"),
    KERAS: (
        r"keras|\btensorflow|\btf\.|\blayers\.[A-Z]|[a-z][123]D\b|\b(Dense|Input)\b"
        r"|[123]DTranspose|Normalization\b|input_shape="
        r"|(?<!nn\.)\b(Sequential\(\)|(Activation|Reshape|TimeDistributed|Bidirectional|Concatenate)\()"
    ),
}
_MODEL_NAME = (
    r"(?i)(?!(train|test|val|data|image)\w*_gen)"
    r"(\w*_)?(model|net|network|generator|discriminator)(_?ft|_?[gd]|\d*)"
)
_MOST_RESULTS = 20
_USUAL_IMPORTS = {
    "np": "numpy",
    "math": "math",
    "copy": "copy",
    "OrderedDict": "collections.OrderedDict",
    "partial": "functools.partial",
    "Namespace": "argparse.Namespace",
    "SimpleNamespace": "types.SimpleNamespace",
}


class Assigned(NamedTuple):
    """A model, or the failure to make one, that was put in a variable."""

    name: str
    value: Any
    place: str


class Script:
    def __init__(self, source: SourceFile, text: str = "") -> None:
        self.run = run = Run(source)
        run.import_module, run.find_undefined = Importer(run), self._find_undefined
        run.on_assign, run.on_expression = self._note_variable, self._note_expression
        run.on_result = self._note_result
        self.scope = Scope(run, source)
        self.scope.names |= {"__name__": "__main__", "__file__": source.path}
        self.variables: dict[str, list[Any]] = {}  # models; several, if a condition is unknown
        self.unread_models: dict[str, Unknown] = {}  # by their names, from packages not read
        self.expressions: list[Any] = []  # the values of its lines that are only a value
        self.history: list[Assigned] = []  # those since replaced too
        self.stock: list[ModelPart] = []  # the models that libraries have supplied
        self._results: list[tuple[ast.Call, Any, str]] = []  # models from the file's own makers
        self._places: set[tuple[str, str]] = set()  # where each variable has been set
        self._homes: dict[int, Any] = {}  # for each model, the function that last named it
        self.text = text
        self.statements: list[ast.stmt] = []
        self.is_pasted = run.state["is_pasted"] = "import" not in text

    @cached_property
    def libraries(self) -> list[Any]:
        """The frameworks that the text seems to be written for."""
        signs = {name: len(re.findall(sign, self.text)) for name, sign in _SIGNS.items()}
        names = sorted(filter(signs.get, signs), key=signs.__getitem__, reverse=True)
        return [import_module(name) for name in names or (signs if self.is_pasted else [TORCH])]

    def start_afresh(self) -> None:
        for library in self.libraries:
            getattr(library, "start_afresh", lambda: None)()

    def execute(self, statements: Sequence[ast.stmt]) -> None:
        self.statements += statements
        execute(statements, self.scope)

    def name_unnamed(self, is_whole: Callable[[str], bool]) -> None:
        """Models that no variable holds go by their calls: build(10).summary(), fit(Net(3))."""
        if not self._results or any(isinstance(x, ModelPart) for x in self.scope.names.values()):
            return
        nodes = (node for statement in self.statements for node in ast.walk(statement))
        loose = {part for node in nodes if isinstance(node, ast.Expr) for part in ast.walk(node)}
        named = {id(one.value) for one in self.history}
        results, self._results = [one for one in self._results if id(one[1]) not in named], []
        for call, model, place in results:
            if call in loose or is_whole(getattr(call.func, "id", "")):
                self.variables.setdefault(spell(call), []).append(model)
                self.history.append(Assigned(spell(call), model, place))

    @contextmanager
    def variables_apart(self) -> Iterator[None]:
        """Note only the models that are made meanwhile."""
        outer, self.variables = self.variables, {}
        try:
            yield
        finally:
            self.variables = outer

    def _find_undefined(self, name: str) -> Any:
        if name in BUILT_INS:
            return BUILT_INS[name]
        if name == UNREADABLE:
            return self.run.unknown("This line is not Python")
        if name == "self":  # lines from a class, without the class
            made = self.scope.names[name] = self.libraries[0].gather({}, None)
            return made
        if name in _USUAL_IMPORTS:
            package, _, member = _USUAL_IMPORTS[name].partition(".")
            module = self.run.import_module(package, 0, self.scope.source)
            return module.member(member) if member else module
        if name == "PReLU" and len(self.libraries) > 1:
            raise ConvError(
                "PReLU has one slope in PyTorch, and one for every value in Keras. "
                "Write nn.PReLU, layers.PReLU, or prelu for one slope a channel."
            )
        for library in self.libraries if self.text and name != "device" else ():
            value = library.find_bare(name)
            # A file that is not read may have a Linear of its own, but hardly an nn.
            is_hidden = any(isinstance(one, Unknown) for one in self.scope.star_imports)
            if value is not MISSING and (not is_hidden or isinstance(value, Namespace)):
                return value
        is_data = name in ("open", "input", "device", "hash")
        reason = f"{name} is not read" if is_data else f"There is no layer or name {quoted(name)}"
        unknown = self.run.unknown(reason, "data" if is_data else "anything")
        unknown.path = name
        unread = [one for one in self.scope.star_imports if isinstance(one, Unknown)]
        unread = [one for one in unread if one.kind == "anything"]
        if unread and not is_data:
            origins = listed([one.path[:100] for one in unread[-4:]], "or")
            unknown.reason = f"{quoted(name)} may come from {origins}, which is not beside the file"
            unknown.fix = unread[-1].fix or "Copy it there, or paste what it defines into the file."
        elif name[0].isupper() and self.text:
            tables = [table for library in self.libraries for table in library.PACKAGES.values()]
            unknown.near = (
                name,
                {known for table in tables for known in table if known[0].isupper()},
            )
        return unknown

    def _note_variable(self, name: str, value: Any) -> None:
        if isinstance(value, ModelPart) or (isinstance(value, Unknown) and value.kind == "layer"):
            self._note_model(name, value)
        elif isinstance(value, Unknown) and value.kind == "anything" and not value.aliases:
            self.unread_models |= {name: value} if re.fullmatch(_MODEL_NAME, name) else {}

    def _note_model(self, name: str, model: Any) -> None:
        run, earlier = self.run, self.variables.pop(name, [])
        home = run.calls[-1].function if run.calls else None
        # A line that builds one model after another, or may not run, replaces none.
        if not run.doubts and (name, run.place) not in self._places:
            earlier = [one for one in earlier if self._homes.get(id(one)) is not home]
        self.variables[name] = [*(one for one in earlier[-8:] if one is not model), model]
        self._places.add((name, run.place))
        self._homes[id(model)] = home
        self.history.append(Assigned(name, model, run.place))

    def _note_result(self, call: ast.Call, callee: Any, value: Any) -> None:
        if not isinstance(value, ModelPart) or value.__is_single__:
            return
        if isinstance(callee, FunctionType) or (
            isinstance(callee, Function) and callee.scope.source.is_installed
        ):
            self.stock.append(value)
        elif isinstance(callee, Function) or "__source__" in getattr(callee, "__dict__", ()):
            self._results = [*self._results[-_MOST_RESULTS:], (call, value, self.run.place)]

    def _note_expression(self, value: Any, scope: Scope) -> None:
        if scope is self.scope and not self.run.doubts:
            for item in value if isinstance(value, tuple | list) else [value]:
                is_bare = isinstance(item, type) and getattr(item, "__is_single__", False)
                try:
                    self.expressions.append(invoke(item) if is_bare else item)  # ReLU, for ReLU()
                except Exception as error:
                    self.expressions.append(self.run.failure(error))
