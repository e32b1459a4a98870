"""Telling a text in our own words, perhaps with a framework's among them, from a framework's."""

import ast
import re
from collections.abc import Iterator, Sequence

from convcli.geometry import PADDING_WORDS
from convcli.network.readers.python.fragments import find_bound
from convcli.network.readers.short.catalogue import ACTIVATIONS, LAYERS, standard_name

FORWARDS = ("forward", "call")

_ASIDE = r"""#.*|'[^'\n]*'|"[^"\n]*\""""
_FRAMEWORK = r"[^\W\d]\.[^\W\d]|\)\.\w|\bself\b|\b[A-Z]\w*\(|\b(import|class)\b"
_TORCH, _KERAS = r"[A-Z][A-Za-z]*[123]d\(|\bLinear\(", r"[123]D\(|\bDense\("
_KERAS_FUNCTIONS = ("add", "multiply", "concatenate")
_ALSO_PYTORCH = (  # the words that are its functions too
    r"add|mul|multiply|concat|concatenate|flatten|reshape|pad|upsample|pixel_shuffle|embedding|"
    r"prelu|dropout.*|.*_norm|(?!swish)(" + ACTIVATIONS.replace(" ", "|") + ")"
)


def is_short(text: str, statements: Sequence[ast.stmt]) -> bool:
    code = re.sub(_ASIDE, "", text)
    if not re.search(_FRAMEWORK, code):
        return True
    if "*" in (taken := find_bound(statements)):
        return False
    if re.search(_TORCH, code) and re.search(_KERAS, code) and "import " not in code:
        return True
    return any(_is_ours(node, taken) for node in _outside_classes(statements))


def may_be_short(statements: Sequence[ast.stmt]) -> bool:
    """Source with a word or a block that means nothing to Python, but does to us."""
    taken = find_bound(statements)
    nodes = (node for one in statements for node in ast.walk(one))
    return "*" not in taken and (
        any(map(_lacks_return, statements)) or any(_is_only_ours(node, taken) for node in nodes)
    )


def has_own_forward(statements: Sequence[ast.stmt]) -> bool:
    """Whether a class's forward uses our words."""
    members = [one for node in statements if isinstance(node, ast.ClassDef) for one in node.body]
    forwards = [one for one in members if getattr(one, "name", "") in FORWARDS]
    taken = find_bound(statements) if forwards else set()
    return any(_is_only_ours(node, taken) for one in forwards for node in ast.walk(one))


def _lacks_return(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(name, body=[*_, last]):
            ends_in_layer = isinstance(last, ast.Assign) and _makes_layer(
                getattr(last.value, "func", last)
            )
            returns = any(isinstance(one, ast.Return) for one in ast.walk(node))
            return (name in FORWARDS or ends_in_layer) and not returns
    return False


def _is_only_ours(node: ast.AST, taken: set[str]) -> bool:
    """Where PyTorch has a function of the same name, the arguments tell which is meant."""
    match node:
        case ast.Call(ast.Name(word)) if re.fullmatch(_ALSO_PYTORCH, word):
            return word not in taken and _has_our_arguments(word, node)
    return not isinstance(node, ast.FunctionDef) and _is_ours(node, taken)


def _has_our_arguments(word: str, call: ast.Call) -> bool:
    match word, call.args[1:]:
        case (
            ["flatten" | "prelu" | "concat", []]
            | ["concat", [ast.Name() | ast.Call(), *_]]
            | ["pad" | "upsample", [ast.Constant() | ast.Tuple([_, _])]]
            | ["reshape", [ast.Tuple([ast.Constant(), *_])]]  # with no batch of -1
        ):
            return not call.keywords
    return False


def _is_ours(node: ast.AST, taken: set[str]) -> bool:
    match node:
        case ast.Name("here") | ast.Call(ast.Name("repeat")):
            return getattr(node, "id", "repeat") not in taken
        case ast.keyword("padding", ast.Name(word)):
            return word in PADDING_WORDS and word not in taken
        case ast.Call(ast.Name("input"), _, [ast.keyword("channels")]):
            return True
        case ast.Call(ast.Name(word), [ast.List() | ast.Tuple(), *_]) if word in _KERAS_FUNCTIONS:
            return False
        case ast.Call(ast.Name(word)) | ast.Expr(ast.Name(word)) | ast.Assign(_, ast.Name(word)):
            is_own = word.islower() or re.fullmatch("Conv|(Max|Avg)Pool|BatchNorm", word)
            return bool(is_own) and standard_name(word) in LAYERS and word not in taken
        case ast.FunctionDef(body=body):  # to Python, a layer on a line of its own is thrown away
            calls = [one.value for one in body if isinstance(one, ast.Expr)]
            return len(calls) == len(body) and all(map(_makes_layer, calls))
    return False


def _makes_layer(node: ast.AST) -> bool:
    function = getattr(node, "func", None)
    return getattr(function, "attr", getattr(function, "id", ""))[:1].isupper()


def _outside_classes(statements: Sequence[ast.stmt]) -> Iterator[ast.AST]:
    for one in statements:
        first = [arg.arg for arg in one.args.args[:1]] if isinstance(one, ast.FunctionDef) else []
        if not isinstance(one, ast.ClassDef) and first != ["self"]:
            yield from ast.walk(one)
