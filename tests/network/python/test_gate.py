"""A walk over all that source can name, and all that it can reach from there."""

import builtins
import collections
import numbers
from contextlib import suppress
from importlib import import_module
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType

from convcli.network.readers.python import SourceFile, packages, parse, standard
from convcli.network.readers.python.language.attributes import Namespace, get_attribute
from convcli.network.readers.python.language.run import Object
from convcli.network.readers.python.language.values import Unknown
from convcli.network.readers.python.script import Script
from convcli.network.readers.python.standard.builtins import BUILT_INS

VALUES = """
import torch, keras, re, os
class Net(torch.nn.Module):
    def __init__(self): self.rnn, self.parent = torch.nn.LSTM(2, 2), super()
class Fault(Exception): pass
net, fault, names, rows = Net(), Fault(), globals(), (x for x in [1])
tensor, match, symbol = torch.zeros(2), re.match("a", "a"), keras.Input((3,))
model = keras.Model(symbol, keras.layers.Dense(2)(symbol))
try: net.absent
except Exception as error: caught = error
"""
PLAIN = "bool int float complex str bytes tuple list dict set frozenset slice object staticmethod"
HARMLESS = {
    *(getattr(builtins, name) for name in f"{PLAIN} classmethod len abs divmod ord chr id".split()),
    *(collections.OrderedDict, collections.defaultdict, collections.deque, type(None)),
    *(numbers.Number, numbers.Real, numbers.Integral),
}
PRYING = ("__dict__", "__class__", "__self__", "__globals__", "__annotations__", "__code__")


def roots(script):
    tables = [standard.packages_under(root) for root in standard._HOMES]
    for library in map(import_module, set(packages._LIBRARIES.values())):
        tables += [library.PACKAGES, getattr(library, "STAND_INS", {})]
    members = (one for table in tables for names in table.values() for one in names.values())
    return [*map(script.scope.find, list(script.scope.names)), *BUILT_INS.values(), *members]


def neighbours(value):
    if type(value) in (dict, list, tuple):
        yield from value.values() if isinstance(value, dict) else value
    own = vars(value) if isinstance(value, Object) else dir(value)
    for name in {*dir(type(value)), *own, *PRYING}:
        with suppress(Exception):
            yield get_attribute(value, name)


def is_harmless(value):
    if isinstance(value, type):
        is_abstract = value.__module__ == "collections.abc"
        return issubclass(value, Object | Exception) or value in HARMLESS or is_abstract
    if isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType):
        return value.__self__.__name__ == "math" or value in HARMLESS
    if isinstance(value, FunctionType):
        return value.__globals__["__name__"].startswith("convcli.")
    return not isinstance(value, ModuleType | CodeType | FrameType)


def test_only_data_and_our_own_stand_ins_can_be_reached():
    script, seen = Script(SourceFile(), VALUES), {}
    with script.run.active():
        script.execute(parse(VALUES, SourceFile()))
        level = roots(script)
        for _ in range(3):
            fresh = {id(x): x for x in level if id(x) not in seen}
            seen |= fresh
            assert [x for x in fresh.values() if not is_harmless(x)] == []
            opaque = Unknown | Namespace | BuiltinFunctionType
            inner = (x for x in fresh.values() if not isinstance(x, opaque))
            level, script.run.work = [x for one in inner for x in neighbours(one)], 0
    assert len(seen) > 10_000
