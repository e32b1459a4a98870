"""convcli's own network text: conv(6, 5); relu; maxpool(2).

It is Python in which each layer follows the one before, so it is rewritten a little and then
followed by the reader of Python source.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress

from convcli.errors import ConvError
from convcli.network.model import Model
from convcli.network.readers.python import SourceFile, parse
from convcli.network.readers.python.fragments import ASIDES
from convcli.network.readers.python.language.values import MISSING, SourceError
from convcli.network.readers.python.parts import ModelPart, explained
from convcli.network.readers.python.script import Script
from convcli.network.readers.short.catalogue import ACTIVATIONS, LAYERS, standard_name
from convcli.network.readers.short.dialect import FORWARDS, has_own_forward, is_short, may_be_short
from convcli.network.readers.short.words import Vocabulary

_FUNCTIONAL = r"(adaptive_)?(max|avg)_pool\dd|interpolate"  # PyTorch's, with the F left out


def read(text: str) -> Model | None:
    """None if the text is all in a framework's words."""
    statements = parse(text, SourceFile())
    return _follow(text, statements, has_lines=True) if is_short(text, statements) else None


def read_source(text: str) -> Model | None:
    """Source that leans on our words. None if it does not, or if they cannot explain it."""
    with suppress(ConvError):
        if may_be_short(statements := parse(text, SourceFile())):
            return _follow(text, statements, has_lines=True, is_source=True)
    return None


def read_built_in(text: str, num_classes: int | None) -> Model:
    if num_classes is not None:
        text = re.sub(r"(?<=num_classes = )\d+", str(num_classes), text)
    return _follow(
        text, parse(text, SourceFile()), has_lines=False
    )  # they mean nothing to the user


def _follow(
    text: str, statements: Sequence[ast.stmt], has_lines: bool, is_source: bool = False
) -> Model:
    rewriter = _Rewriter(statements)
    words = Vocabulary(has_lines, rewriter.follows_classes)
    rewritten = [rewriter.rewrite(statement) for statement in statements]
    script = Script(SourceFile(), text)
    with script.run.active(), script.run.strictly(), explained(script.run):
        ours = (name for name in rewriter.names if not _is_framework_class(name, script))
        script.scope.names |= words.meanings(ours)
        script.execute(rewritten)
        if not words.plan.layers:
            _start(statements, script, words)
        if is_source or rewriter.follows_classes:
            words.frameworks.check_applied([*script.scope.names.values()])
    return words.plan.model()


def _start(statements: Sequence[ast.stmt], script: Script, words: Vocabulary) -> None:
    """Apply what the text defines, since it never does so itself."""
    defined = [one for one in statements if isinstance(one, ast.FunctionDef | ast.ClassDef)]
    built = [one for one in script.scope.names.values() if isinstance(one, ModelPart)]
    if methods := [one for one in defined if one.name in ("__init__", *FORWARDS)]:
        for method in methods:
            is_bound = "self" in (getattr(one, "arg", "") for one in ast.walk(method))
            given = ["self"] * is_bound + ["here"] * (method.name in FORWARDS)
            (call,) = ast.parse(f"{method.name}({', '.join(given)})").body
            script.execute(
                [_Rewriter(statements).rewrite(ast.increment_lineno(call, method.lineno - 1))]
            )
    elif models := [one for one in built if not one.__is_single__]:
        words.follow(models[-1])
    elif defined:
        script.run.line = defined[-1].lineno
        words.follow(script.scope.find(defined[-1].name))


def _is_framework_class(name: str, script: Script) -> bool:
    """Flatten and GroupNorm are a framework's, but Conv is only another way to write conv."""
    return name[0].isupper() and any(one.find_bare(name) is not MISSING for one in script.libraries)


class _Rewriter(ast.NodeTransformer):
    """Puts in the calls that the text leaves out. They have names that no text can spell."""

    def __init__(self, statements: Sequence[ast.stmt]) -> None:
        self.names: set[str] = set()
        self._own = {getattr(one, "name", "") for one in statements}
        self._variables: set[str] = set()  # any of which may hold a framework's layer
        self.follows_classes = has_own_forward(statements)
        self._example = _find_example(statements)

    def rewrite(self, statement: ast.stmt) -> ast.stmt:
        try:
            rewritten: ast.stmt = self.visit(statement)
        except RecursionError:
            raise _fault(statement, "It is nested too deeply.") from None
        return rewritten

    def visit_Name(self, node: ast.Name) -> ast.expr:
        """A layer needs no brackets, and `here` changes as layers are added."""
        self.names.add(node.id)
        if node.id == "here" and not isinstance(node.ctx, ast.Load):
            raise _fault(node, "Cannot assign to 'here'. Use another name.")
        if isinstance(node.ctx, ast.Load):
            return _call("<value>", node)
        self._variables.add(node.id)
        return node

    def visit_arg(self, node: ast.arg) -> ast.arg:
        self._variables.add(node.arg)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        """A line that is only a name goes back to that branch."""
        if getattr(getattr(node.value, "func", None), "attr", "") in ASIDES:
            return ast.copy_location(ast.Pass(), node)
        if not isinstance(getattr(node.value, "value", None), str):
            node.value = _call("<follow>", self.visit(node.value))
        return node

    def visit_keyword(self, node: ast.keyword) -> ast.AST:
        word = getattr(getattr(node.value, "func", node.value), "id", "")
        if node.arg == "activation" and word in ACTIVATIONS.split():
            node.value = ast.copy_location(ast.Constant(word), node.value)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function = node.func
        title, root = getattr(function, "attr", getattr(function, "id", "")), _root(function)
        self.generic_visit(node)
        if node is self._example:
            node.func = ast.copy_location(ast.Name("<example>", ast.Load()), node)
        elif title in ("Input", "InputLayer", "Model") and title not in self._own:
            node.func = ast.copy_location(ast.Name(f"<{title[:5]}>", ast.Load()), node)
        elif not isinstance(function, ast.Name):
            node.func = _callee(root, node.func)
        elif title == "repeat" and title not in self._own:
            node.func, node.args[1:] = function, map(_deferred, node.args[1:])
        elif re.fullmatch(_FUNCTIONAL, title) and title not in self._own:
            node.func = _callee("F", function)
        else:
            node.func = function if self._is_ours(title) else _callee("", function)
        return node

    def _is_ours(self, name: str) -> bool:
        is_word = name == "input" or name in self._own or standard_name(name) in LAYERS
        return is_word and name not in self._variables

    def visit_alias(self, node: ast.alias) -> ast.alias:
        self._variables.add(node.asname or node.name)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        """It is a framework's model, and means what it does in Python, unless it has our words."""
        for method in node.body if self.follows_classes else ():
            if getattr(method, "name", "") in FORWARDS:
                self.generic_visit(method)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        """A block gives its last output."""
        if node.name == "__init__":
            return node
        self.generic_visit(node)
        name = ast.copy_location(ast.Constant(node.name), node)
        node.decorator_list.append(_call("<block>", name))
        here = ast.copy_location(ast.Name("here", ast.Load()), node)
        node.body.append(ast.copy_location(ast.Return(_call("<value>", here)), node))
        return node


def _find_example(statements: Sequence[ast.stmt]) -> ast.expr | None:
    """The torch.randn(...) that stands for the input, as against a weight or some noise."""
    nodes = [node for one in statements for node in ast.walk(one)]
    firsts = [node.args[0] for node in nodes if isinstance(node, ast.Call) and node.args]
    used = {one.id for one in nodes if isinstance(one, ast.Name) and type(one.ctx) is ast.Load}
    others = used - {getattr(one, "id", "") for one in firsts}
    for node in statements:
        if isinstance(node, ast.Expr | ast.Assign):
            target = getattr(node, "targets", [None])[0]
            for value in (node.value, *getattr(node.value, "args", [])[:1]):
                match value:
                    case ast.Call(ast.Attribute(ast.Name("torch"), "rand" | "randn")):
                        if getattr(target, "id", "") not in others or value is not node.value:
                            return value
    return None


def _root(name: ast.expr) -> str:
    """The torch of torch.nn.functional.relu."""
    return _root(name.value) if isinstance(name, ast.Attribute) else getattr(name, "id", "")


def _callee(root: str, function: ast.expr) -> ast.expr:
    wrap = _call("<callee>", ast.copy_location(ast.Constant(root), function))
    return ast.copy_location(ast.Call(wrap, [function], []), function)


def _call(name: str, argument: ast.expr) -> ast.expr:
    function = ast.copy_location(ast.Name(name, ast.Load()), argument)
    return ast.copy_location(ast.Call(function, [argument], []), argument)


def _deferred(body: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Lambda(ast.arguments([], [], None, [], [], None, []), body), body)


def _fault(node: ast.stmt | ast.expr, cause: str) -> SourceError:
    return SourceError.at(f"line {node.lineno}", cause)
