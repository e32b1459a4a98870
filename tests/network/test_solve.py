import random

import pytest

from convcli import ConvError, shape


def output(size, **options):
    try:
        return shape(size, **options).output.size
    except ConvError:
        return None


def test_the_simplest_answer_comes_first(convcli):
    def first(line):
        return convcli("shape", *line.split()).out.splitlines()[0]

    assert first("224 -k 7 -s 2 --to 112") == "-k 7 -s 2 -p 3"
    assert first("32x32x1 --to 28x28x6") == "-k 5 -s 1 -p 0"
    assert first("224x100 -k 3 --to 112x50") == "-k 3 -s 2 -p 1"
    assert first("32 -k 4 --to 32") == "-k 4 -s 1 -p 1:2"
    assert first("32 -k 3 -s 1 -p 0 --to 28") == "-k 3 -s 1 -p 0 -d 2"
    assert first("2 -k 3 -s 2 -p 1 --transposed --to 4") == "-k 3 -s 2 -p 1 --output-padding 1"
    assert first("1000000000 -k 3 -s 1 --to 3000000000") == "-k 3 -s 1 -p 1000000001"


def test_with_no_answer_it_gives_the_nearest_sizes():
    with pytest.raises(ConvError, match="nearest sizes are 74 and 111"):
        shape(224, kernel=3, padding=0, dilation=1, to=100)


@pytest.mark.parametrize("seed", range(60))
def test_finds_a_setting_that_was_hidden(seed):
    rng = random.Random(seed)
    size = rng.randint(12, 60)
    hidden = {
        "kernel": rng.randint(1, 9),
        "stride": rng.randint(1, 5),
        "padding": rng.randint(0, 4),
    }
    kind = rng.choice([{}, {"transposed": True}, {"pool": "max", "ceil": True}])
    target = output(size, **hidden, **kind)
    given = dict(rng.sample(sorted(hidden.items()), rng.randint(0, 2)))
    for solution in shape(size, to=target, **given, **kind):
        found = {name: value for name, value in solution._asdict().items() if name != "summary"}
        assert output(size, **found, **kind) == target
        assert found["kernel"][0] == given.get("kernel", found["kernel"][0])
