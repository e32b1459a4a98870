"""Names that few models use, whose rules are loaded only when a common table has no answer."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from convcli.network.readers.python.language.values import words

# What ordinary scripts look up, and no table of rare names holds.
_ELSEWHERE = frozenset(
    words("""
    nn functional init utils modules parallel optim cuda backends autograd jit onnx hub amp mps
    accelerator distributed load
""")
)


def load(home: str = "rare") -> Mapping[str, Mapping[str, Any]]:
    packages: Mapping[str, Mapping[str, Any]] = import_module(f"{__package__}.{home}").PACKAGES
    return packages


class OnDemand(Mapping[str, Any]):
    """The members of a package: the common ones, then those that the module `home` adds."""

    def __init__(self, package: str, common: Mapping[str, Any] = {}, home: str = "rare") -> None:
        self.package, self.common, self.home = package, common, home

    def __getitem__(self, name: str) -> Any:
        rare = {} if name in self.common or name in _ELSEWHERE else load(self.home)[self.package]
        return rare[name] if name in rare else self.common[name]

    def __iter__(self) -> Iterator[str]:
        return iter({**load(self.home)[self.package], **self.common})

    def __len__(self) -> int:
        return sum(1 for _ in self)
