"""The interpreter, against Python itself, and against text that tries to get out or run away."""

import random
from contextlib import suppress

import pytest

from convcli import ConvError
from convcli.network.readers.python.language.parsing import SourceFile, parse
from convcli.network.readers.python.language.values import Unknown
from convcli.network.readers.python.parts import explained
from convcli.network.readers.python.script import Script

PROGRAMS = [
    "a, (b, *c), d = 1, (2, 3, 4), 5; r = a, b, c, d, c[::-1], 1 < b <= 2 != d",
    "r = {k: [i * j for i in range(k) if i for j in (1, 2)] for k in range(4)}",
    "def f(a, /, b=2, *c, d, **e): return a, b, c, d, e\n"
    "r = f(1, d=4), f(*'xyz', **{'d': 1, 'q': 2})",
    "r = [(lambda i=i: i)() for i in range(3)], [f() for f in [lambda: i for i in range(3)]]",
    "def f():\n n = 0\n def g():\n  nonlocal n\n  n += 1\n g(); g()\n return n\nr = f()",
    "r = []\nfor i in range(5):\n if i == 1: continue\n if i == 3: break\n r += [i]\nelse: r = 0",
    "r = 1\nwhile r < 50: r *= 3\nelse: r += 1",
    "def g(n):\n for i in range(n): yield i\n yield from 'ab'\nr = list(g(2))",
    "r = f'{3:03d}{\"a\"!r}{2.5:.2f}', '%s-%d' % ('a', 2), '{0}{x:>3}'.format(1, x=2)",
    "r = sorted({'b': 1, 'a': 2}.items(), key=lambda p: -p[1]), max([1, -3], key=abs), round(2.5)",
    "r = list(map(int, '1,2'.split(','))), list(zip('ab', reversed([1, 2]))), sum([[1], [2]], [])",
    "class A:\n n = 1\n def f(self): return [self.n]\nclass B(A):\n"
    " def f(self): return super().f() + [2]\n"
    "class C(A):\n def f(self): return super().f() + [3]\nclass D(B, C): n = 4\nr = D().f()",
    "class A:\n @property\n def x(self): return self._x\n @x.setter\n"
    " def x(self, v): self._x = v * 2\n"
    " @classmethod\n def of(cls): return cls()\na = A.of(); a.x = 2; r = a.x, hasattr(a, 'y')",
    "def twice(f): return lambda x: f(f(x))\n@twice\ndef g(x): return x * 3\nr = g(1)",
    "try:\n r = [][0]\nexcept (KeyError, IndexError):\n r = 1\nfinally:\n r += 1",
    "match 3:\n case 1 | 2: r = 'a'\n case n if n > 2: r = n",
    "from functools import partial, reduce\nimport operator, math\n"
    "r = partial(max, 3)(2), reduce(operator.mul, (2, 3)), math.ceil(7 / 2)",
    "from itertools import *\n"
    "r = list(chain(repeat(1, 2), islice(cycle('ab'), 3), accumulate([1, 2])))",
    "from dataclasses import dataclass, field, replace\n@dataclass\nclass A:\n a: int\n"
    " b: list = field(default_factory=list)\n def __post_init__(self): self.b += [self.a]\n"
    "r = replace(A(1), a=2).b",
    "from collections import namedtuple, OrderedDict\nP = namedtuple('P', 'x y', defaults=[5])\n"
    "r = P(1)._replace(x=2).x, tuple(P(3)), list(OrderedDict(a=1, b=2))",
    "from enum import Enum\nclass E(Enum):\n A = 'a'\n B = 'b'\n"
    "r = E('b').name, E['A'].value, E.A is E('a'), [e.name for e in E]",
    "import copy\na = [[1]]; b = copy.deepcopy(a); c = copy.copy(a); a[0].append(2); r = b, c",
    "import numpy as np\n"
    "r = int(np.prod((2, 3))), (np.array([1, 2]) * 1.5).tolist(), float(np.ceil(1.2))",
    "import re\nr = re.split(r'(\\d.*)', 'k3'), eval('1 + 2')",
]
ESCAPES = [
    "().__class__.__base__.__subclasses__()",
    "(lambda: 0).__globals__",
    "(lambda: 0).scope",
    "getattr(len, '__self__')",
    "'{0.__globals__}'.format(print)",
    "str.format('{0.__globals__}', print)",
    "(i for i in [1]).gi_frame",
    "object.__getattribute__(print, '__globals__')",
    "int.mro()",
    "vars(print)",
    "__import__('os').getpid()",
    "eval('open')('made', 'w')",
    "__builtins__",
]
RUNAWAYS = [
    "while True: pass",
    "def f(): f()\nf()",
    "a = [0] * 10**11",
    "a = 'x'\nwhile True: a += a",
    "a = 9 ** 9 ** 9",
    "a = 2\nwhile True: a *= a",
    "a = ()\nfor i in range(99): a = a, a\n{a}",
    "a = b = ()\nfor i in range(99): a, b = (a, a), (b, b)\na == b",
    "a = ()\nfor i in range(99): a = a, a\nstr(a)",
    "a = [0]\nwhile True: a.extend(a)",
    "import itertools\nlist(itertools.count())",
    "a = 'x' * 10**6\na.join([a] * 10**5)",
    "a = 'x' * 10**6\na.replace('x', a)",
    "a = " + "-" * 100_000 + "1",
]


def interpret(text):
    script = Script(SourceFile())
    with script.run.active(), script.run.strictly(), explained(script.run):
        script.execute(parse(text, script.scope.source))
    return script.scope.names.get("r")


@pytest.mark.parametrize("text", PROGRAMS)
def test_a_program_means_what_it_does_in_python(text):
    exec(text, names := {})
    assert interpret(text) == names["r"]


@pytest.mark.parametrize("text", ESCAPES)
def test_nothing_of_the_host_can_be_reached(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert isinstance(interpret(f"r = {text}"), Unknown)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        "import os\nr = type(os.environ).get(object, '__getattribute__')",
        "import argparse\nr = argparse.ArgumentParser().parse_args(namespace=object)",
        "from dataclasses import dataclass\n@dataclass\nclass A:\n __getattribute__: int\n"
        "r = vars(A())['__getattribute__']",
        "class S(str):\n def f(self): return super().format(print)\nr = S('{0.__globals__}').f()",
    ],
)
def test_no_library_hands_out_the_hosts_members(text):
    with suppress(ConvError):
        assert isinstance(interpret(text), Unknown)


@pytest.mark.parametrize("text", RUNAWAYS, ids=[text[:30] for text in RUNAWAYS])
def test_work_is_bounded(text):
    with pytest.raises(ConvError, match=r"too large|levels|nested"):
        interpret(text)


def random_program(chance):
    def value():
        a, b = (chance.choice(["a", "b", "c", "len(row)", "1", "2"]) for _ in range(2))
        return chance.choice(
            [a, a, f"{a} + {b}", f"({a} if {test()} else {b})", f"({test()} and {a})"]
        )

    def test():
        return chance.choice(["u", "v", "not u", "a > b", "c == 2", "a < 3"])

    def block(depth, exits):
        lines = []
        for _ in range(chance.randint(1, 3)):
            kind = chance.randrange(7 if depth else 4)
            if kind < 4:
                simple = [f"{chance.choice('abc')} = {value()}"] * 2
                lines.append([*simple, f"row.append({value()})", chance.choice(exits)][kind])
                continue
            head = [f"if {test()}:", "for i in range(2):", "for i in range(v):"][kind - 4]
            inner = exits if kind == 4 else [*exits, "break", "continue"]
            lines += [head, *(f" {line}" for line in block(depth - 1, inner))]
        return lines

    body = "".join(f" {line}\n" for line in block(3, ["pass", "return c"]))
    start = "a, b, c, row = 1, 2, 3, []\ndef f():\n global a, b, c\n"
    return f"{start}{body}d = f()\nr = a, b, c, d, len(row)"


def test_what_is_called_known_holds_whatever_the_unknowns_are(fuzz_seeds):
    known = 0
    for seed in fuzz_seeds:
        text = random_program(random.Random(seed))
        claims = interpret(text)
        for u, v in ((0, 0), (0, 1), (1, 0), (1, 3)):
            exec(text, names := {"u": u, "v": v})
            assert interpret(f"u, v = {u}, {v}\n{text}") == names["r"], text
            for claim, truth in zip(claims, names["r"], strict=True):
                assert isinstance(claim, Unknown) or claim == truth, text
        known += sum(not isinstance(claim, Unknown) for claim in claims)
    assert known > 2 * len(fuzz_seeds)


def test_an_import_first_used_under_many_unknown_conditions_is_looked_for_once():
    script, asked = Script(SourceFile()), []
    find = script.run.import_module
    script.run.import_module = lambda path, *rest: asked.append(path) or find(path, *rest)
    text = (
        "import math\n"
        + "if a:\n    c = 2\n    math.pi\nelif b:\n    c = 1\n" * 12
        + "r = math.floor(2.5)"
    )
    with script.run.active():
        script.execute(parse(text, script.scope.source))
    assert (script.scope.names["r"], asked) == (2, ["math"])
