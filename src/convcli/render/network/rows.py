"""A summary as the rows of a table, in text. The terminal and LaTeX both lay these out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from convcli.errors import counted
from convcli.geometry import compact, times
from convcli.network import LayerSummary, Summary
from convcli.network.layers import Activation, Elementwise, Flatten, Operation, Permute, Reshape
from convcli.network.sizes import ShapeSummary, SizeStyle
from convcli.render.network import formulas
from convcli.render.text import one_line

# Each command leads with its own figures, and a narrow terminal loses the last ones first.
COLUMNS = {
    "shape": ("Output", "Field", "Params", "MACs"),
    "params": ("Params", "Share", "MACs", "Output", "Field"),
}


class TableRow(NamedTuple):
    label: str
    cells: dict[str, str]
    depth: int = 0
    is_heading: bool = False


def columns(summary: Summary, command: str) -> list[str]:
    """Those with something to show."""
    shown = {
        "Output": summary.is_sized,
        "MACs": summary.macs is not None,
        "Field": any(step.receptive_field for step in summary.layers),
    }
    return [name for name in COLUMNS[command] if shown.get(name, True)]


def rows(summary: Summary) -> Iterator[TableRow]:
    """A row a layer, but activations join the row above, and a repeated block takes one row."""
    cells = _Cells(summary)
    if "Output" in columns(summary, "shape"):
        for name, tensor in zip(input_names(summary), summary.inputs, strict=True):
            yield TableRow(name, {"Output": summary.layout.show(tensor)})
    names = {-1 - place: name for place, name in enumerate(input_names(summary))}
    previous: tuple[object, ...] = ()
    for block, members in groupby(_numbered(summary), lambda one: one[1].block):
        numbered = list(members)
        steps = [step for _, step in numbered]
        pattern = tuple(
            (step.type, formulas.window(step), step.results, step.counts) for step in steps
        )
        labelled = _labelled(numbered, names)
        if block and pattern == previous:
            yield TableRow(f"{one_line(block)}, as above", cells(steps), is_heading=True)
            continue
        previous = pattern if block else ()
        if block:
            yield TableRow(one_line(block), {}, is_heading=True)
        for label, step in labelled:
            yield TableRow(label, cells([step]), depth=bool(block))


def input_names(summary: Summary) -> list[str]:
    count = len(summary.inputs)
    return ["input"] if count == 1 else [f"input{place + 1}" for place in range(count)]


def total(summary: Summary) -> TableRow:
    cells = _Cells(summary)(summary.layers)
    doubt = "as listed" if summary.proviso else "at least"
    return TableRow(
        "Total" if summary.complete else f"Total, {doubt}",
        {name: cells[name] for name in ("Params", "MACs")},
    )


def totals(summary: Summary) -> Iterator[tuple[str, str]]:
    """The figures of the whole, each with its label."""
    if summary.is_sized:
        for place, tensor in enumerate(summary.results, 1):
            label = f"Output {place}" if len(summary.results) > 1 else "Output"
            yield label, labelled_shape(tensor, summary.layout)
    least, counts = "at least " * (not summary.complete), summary.counts
    parts = f"{counts.weights:,} weights, {counts.biases:,} biases"
    proviso = summary.proviso and f" {summary.proviso}"
    yield "Parameters", f"{least}{summary.params:,}{proviso}: {parts}"
    if counts.buffers:
        frozen = f"; {counts.frozen:,} are frozen parameters" * bool(counts.frozen)
        yield "Buffers", f"{counts.buffers:,}, not trained{frozen}"
    if summary.macs:
        yield "MACs", f"{least}{summary.macs:,} for one input"
    yield from extras(summary)


def extras(summary: Summary) -> Iterator[tuple[str, str]]:
    if summary.receptive_field:
        yield "Receptive field", times(summary.receptive_field)
    bits = {"weights": summary.counts.bits}
    if summary.activations:
        bits["activations"] = sum((one.activations or 0) * one.node.bits for one in summary.layers)
    is_float32 = sum(bits.values()) == 32 * (
        summary.params + summary.buffers + (summary.activations or 0)
    )
    if parts := [f"{_memory(count)} of {name}" for name, count in bits.items() if count]:
        types = "float32" if is_float32 else "the model's own types"
        yield "Memory", f"{', '.join(parts)}, in {types}"


def labelled_shape(tensor: ShapeSummary, layout: SizeStyle) -> str:
    shape = tensor.item
    if not tensor.is_plain:
        return layout.show(tensor)
    if shape.size and not any(shape.size):
        return counted(shape.channels, "channel")
    batch = f", in a batch of {layout.batch}" if layout.batch not in (None, "None") else ""
    return f"{layout.show(tensor)} ({layout.legend(len(shape.size))}){batch}"


def title(step: LayerSummary, *, short: bool = False) -> str:
    """'conv1 3×3 /2', or 'features.0 conv 3×3 /2' when the name does not say what it is."""
    name = _short_name(step) if short else step.name
    kind = "" if step.type in name.lower().replace("_", "") else step.type
    return one_line(" ".join(filter(None, (name, kind, formulas.window(step)))))


class _Cells:
    def __init__(self, summary: Summary) -> None:
        self.layout, self.params = summary.layout, summary.params

    def __call__(self, steps: Sequence[LayerSummary]) -> dict[str, str]:
        last = steps[-1] if steps else None
        params, macs = sum(step.params for step in steps), sum(step.macs or 0 for step in steps)
        share = params and 100 * params / self.params
        return {
            "Output": self.layout.show(last.results[0]) if last and last.results else "",
            "Field": compact(last.receptive_field or ()) if last and last.output.size else "",
            "Params": f"{params:,}" if params else "",
            "Share": f"{share:.1f}%" if share >= 0.05 else "<0.1%" * bool(params),
            "MACs": f"{macs:,}" if macs else "",
        }


def _numbered(summary: Summary) -> Iterator[tuple[int, LayerSummary]]:
    """A block of one layer needs no heading."""
    members = Counter(step.block for step in summary.layers)
    for index, step in enumerate(summary.layers):
        is_alone = members[step.block] == 1
        yield index, step._replace(block="") if is_alone else step


def _labelled(
    numbered: Sequence[tuple[int, LayerSummary]], names: dict[int, str]
) -> list[tuple[str, LayerSummary]]:
    """The rows of one block. `names` gains what later rows call each of its layers."""
    first, block = numbered[0][0], numbered[0][1].block
    labelled: list[tuple[str, LayerSummary]] = []
    for index, step in numbered:
        sources = [
            "start" if block and source == first - 1 else names[source]
            for source in step.sources
            if source != index - 1
        ]
        if labelled and _is_free(step) and not sources:
            label, above = labelled.pop()
            labelled.append((f"{label}, {step.type}", above))
        elif labelled and _only_moves(step) and _only_moves(labelled[-1][1]):
            start = re.split(" […←]|,", labelled.pop()[0])[0]
            labelled.append((f"{start} … {_short_name(step).rpartition('.')[2]}", step))
        else:
            labelled.append(
                (title(step, short=True) + f" ← {', '.join(sources)}" * bool(sources), step)
            )
        names[index] = _short_name(labelled[-1][1])
    if block:
        names |= {index: f"{block}.{names[index]}" for index, _ in numbered}
        names[numbered[-1][0]] = block
    return [(one_line(label), step) for label, step in labelled]


def _is_free(step: LayerSummary) -> bool:
    """Whether it holds nothing and changes no size, as an activation or a scaling does."""
    is_cellwise = isinstance(step.layer, Activation | Elementwise) and len(step.sources) == 1
    return is_cellwise and not any(step.counts) and step.results[0] in step.inputs


def _only_moves(step: LayerSummary) -> bool:
    """Attention takes a dozen such steps, from one arrangement of its axes to the next."""
    is_move = isinstance(step.layer, Flatten | Operation | Permute | Reshape)
    is_bare = not (any(step.counts) or step.products) and len(step.sources) == 1
    return is_move and is_bare and not all(tensor.is_plain for tensor in step.results)


def _short_name(step: LayerSummary) -> str:
    return step.name.removeprefix(f"{step.block}.")


def _memory(bits: int) -> str:
    amount = bits / 8
    for unit in ("B", "kB", "MB", "GB"):
        if amount < 999.5:
            return f"{amount:.3g} {unit}"
        amount /= 1000
    return f"{amount:,.1f} TB"
