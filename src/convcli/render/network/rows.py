"""A summary as the rows of a table, in text. The terminal and LaTeX both lay these out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from convcli.errors import counted
from convcli.geometry import compact, times
from convcli.network import Step, Summary
from convcli.network.graph import INPUT
from convcli.network.rules import pointwise
from convcli.render.network import formulas
from convcli.render.text import one_line

# Each command leads with its own figures, and a narrow terminal loses the last ones first.
COLUMNS = {
    "shape": ("Output", "Field", "Params", "MACs"),
    "params": ("Params", "Share", "MACs", "Output", "Field"),
}
_BYTES = 4  # of a float32


class Row(NamedTuple):
    label: str
    cells: dict[str, str]
    depth: int = 0
    is_heading: bool = False


def columns(summary: Summary, command: str) -> list[str]:
    """Those with something to show."""
    shown = {
        "Output": summary.layers[0].output.known if summary.layers else True,
        "MACs": summary.macs is not None,
        "Field": any(step.receptive_field for step in summary.layers),
    }
    return [name for name in COLUMNS[command] if shown.get(name, True)]


def rows(summary: Summary) -> Iterator[Row]:
    """A row a layer, but activations join the row above, and a repeated block takes one row."""
    cells = _Cells(summary)
    if "Output" in columns(summary, "shape"):
        yield Row("input", {"Output": summary.layout.show(summary.input)})
    names = {INPUT: "input"}
    previous: tuple[object, ...] = ()
    for block, members in groupby(_numbered(summary), lambda one: one[1].layer.block):
        numbered = list(members)
        steps = [step for _, step in numbered]
        pattern = tuple(
            (step.type, formulas.window(step), step.output, step.counts) for step in steps
        )
        labelled = _labelled(numbered, names)
        if block and pattern == previous:
            yield Row(f"{one_line(block)}, as above", cells(steps), is_heading=True)
            continue
        previous = pattern if block else ()
        if block:
            yield Row(one_line(block), {}, is_heading=True)
        for label, step in labelled:
            yield Row(label, cells([step]), depth=bool(block))


def total(summary: Summary) -> Row:
    cells = _Cells(summary)(summary.layers)
    return Row("Total", {name: cells[name] for name in ("Params", "MACs")})


def totals(summary: Summary) -> Iterator[tuple[str, str]]:
    """The figures of the whole, each with its label."""
    if summary.output.known:
        yield "Output", labelled_shape(summary, output=True)
    yield (
        "Parameters",
        f"{summary.params:,}: {summary.weights:,} weights, {summary.biases:,} biases",
    )
    if summary.buffers:
        yield "Buffers", f"{summary.buffers:,}, not trained"
    if summary.macs:
        yield "MACs", f"{summary.macs:,} for one input"
    yield from extras(summary)


def extras(summary: Summary) -> Iterator[tuple[str, str]]:
    if summary.receptive_field:
        yield "Receptive field", times(summary.receptive_field)
    amounts = {"weights": summary.params + summary.buffers, "activations": summary.activations}
    if parts := [f"{_memory(count)} of {name}" for name, count in amounts.items() if count]:
        yield "Memory", f"{', '.join(parts)}, in float32"


def labelled_shape(summary: Summary, *, output: bool) -> str:
    shape, layout = summary.output if output else summary.input, summary.layout
    if shape.size and not any(shape.size):
        return counted(shape.channels, "channel")
    batch = f", in a batch of {layout.batch}" if layout.batch not in (None, "None") else ""
    return f"{layout.show(shape)} ({layout.legend(len(shape.size))}){batch}"


def title(step: Step, *, short: bool = False) -> str:
    """'conv1 3×3 /2', or 'features.0 conv 3×3 /2' when the name does not say what it is."""
    name = _short_name(step) if short else step.name
    kind = "" if step.type in name.lower().replace("_", "") else step.type
    return one_line(" ".join(filter(None, (name, kind, formulas.window(step)))))


class _Cells:
    def __init__(self, summary: Summary) -> None:
        self.layout, self.params = summary.layout, summary.params

    def __call__(self, steps: Sequence[Step]) -> dict[str, str]:
        last = steps[-1] if steps else None
        params, macs = sum(step.params for step in steps), sum(step.macs or 0 for step in steps)
        share = params and 100 * params / self.params
        return {
            "Output": self.layout.show(last.output) if last else "",
            "Field": compact(last.receptive_field or ()) if last and last.output.size else "",
            "Params": f"{params:,}" if params else "",
            "Share": f"{share:.1f}%" if share >= 0.05 else "<0.1%" * bool(params),
            "MACs": f"{macs:,}" if macs else "",
        }


def _numbered(summary: Summary) -> Iterator[tuple[int, Step]]:
    """A block of one layer needs no heading."""
    members = Counter(step.layer.block for step in summary.layers)
    for index, step in enumerate(summary.layers):
        is_alone = members[step.layer.block] == 1
        yield index, step._replace(layer=step.layer._replace(block="")) if is_alone else step


def _labelled(
    numbered: Sequence[tuple[int, Step]], names: dict[int, str]
) -> list[tuple[str, Step]]:
    """The rows of one block. `names` gains what later rows call each of its layers."""
    first, block = numbered[0][0], numbered[0][1].layer.block
    labelled: list[tuple[str, Step]] = []
    for index, step in numbered:
        sources = [
            "start" if block and source == first - 1 else names[source]
            for source in step.layer.inputs
            if source != index - 1
        ]
        is_free = step.layer.rule is pointwise.unchanged and not any(step.counts)
        if labelled and is_free and not sources:
            label, above = labelled.pop()
            labelled.append((f"{label}, {step.type}", above))
        else:
            labelled.append(
                (title(step, short=True) + f" ← {', '.join(sources)}" * bool(sources), step)
            )
        names[index] = _short_name(labelled[-1][1])
    if block:
        names |= {index: f"{block}.{names[index]}" for index, _ in numbered}
        names[numbered[-1][0]] = block
    return [(one_line(label), step) for label, step in labelled]


def _short_name(step: Step) -> str:
    return step.name.removeprefix(f"{step.layer.block}.")


def _memory(values: int) -> str:
    amount = float(values * _BYTES)
    for unit in ("B", "kB", "MB", "GB"):
        if amount < 999.5:
            return f"{amount:.3g} {unit}"
        amount /= 1000
    return f"{amount:,.1f} TB"
