"""A layer's output as a value in the text, with the arithmetic and methods that it has."""

from functools import partial
from typing import TYPE_CHECKING, Any

from convcli.errors import ConvError
from convcli.network.readers.python.language.run import Object

if TYPE_CHECKING:
    from convcli.network.readers.short.words import Vocabulary

BATCH = object()  # the value of x.size(0)


class Branch(Object):
    """The output of a layer, as a value in the text."""

    def __init__(self, words: "Vocabulary", index: int) -> None:
        self.__words__, self.__node__ = words, index

    def __repr__(self) -> str:
        return "a layer's output"

    def __add__(self, other: Any) -> "Branch":
        return self.__words__.join("add", self, other)

    def __mul__(self, other: Any) -> "Branch":
        if isinstance(other, int):  # 3 * conv(8, 3) may mean three layers, or thrice the values
            raise ConvError("To repeat layers, write repeat(3, ...). To scale, use 3.0.")
        return self.__words__.join("multiply", self, other)

    def __call__(self, *_: Any) -> None:
        raise ConvError("A layer takes its input first, as in conv(x, 8, 3).")

    def __getattr__(self, name: str) -> Any:
        """As a PyTorch tensor's: x.view(x.size(0), -1)."""
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("shape", "size"):
            return _Sizes()
        return partial(self.__words__.frameworks.call_method, name, self)

    __radd__ = __sub__ = __rsub__ = __truediv__ = __floordiv__ = __add__
    __rmul__ = __mul__


class _Sizes(Object):
    """A branch's sizes. The text is followed once for any input, so they are not known."""

    def __getitem__(self, axis: Any = None) -> Any:
        if axis != 0:
            raise ConvError("Of a layer's sizes, only the batch can be named. Write the number.")
        return BATCH

    __call__ = __getitem__
