"""A dataclass that is quick to define."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """Frozen for the type checker, but with only `__init__` generated.

    The five other methods of a frozen dataclass take half a millisecond to compile, at every start.
    """
    return dataclass(cls, eq=False, repr=False)
