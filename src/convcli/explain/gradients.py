"""The working of back-propagation: each gradient as the sum that the chain rule gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import product

import numpy as np

from convcli.core.activations import ACTIVATIONS
from convcli.core.borders import read_cell, source_cells
from convcli.core.gradients import Gradients, maxima_cells
from convcli.core.numeric import Array, Number
from convcli.core.pooling import Pooling, window_counts
from convcli.core.stages import Activation, Convolution, Period, Pointwise
from convcli.explain.equations import Equation, Index, Quantity, Term, check_terms
from convcli.explain.notation import format_number
from convcli.explain.panels import Stack, find_origins, stack_plain
from convcli.explain.windows import find_channels
from convcli.explain.working import Working
from convcli.geometry import Axis

RULES = {
    "∂L/∂x": "An input gets gradient × weight from each window over it.",
    "∂L/∂w": "A weight gets input × gradient from each window.",
    "∂L/∂b": "A bias gets the gradient of each cell that it is added to.",
}


class GradientWorking(Working):
    """L is the loss, x the input, w the kernel as it was given, and b the bias."""

    def __init__(self, gradients: Gradients) -> None:
        super().__init__(gradients.calculation)
        self.gradients, wrt = gradients, gradients.options.wrt
        self.wanted = [wrt] if wrt else ["input", "kernel", "bias"]
        self.level = self.stages.index(self.calculation.convolution)  # what the kernel slides over

    @property
    def title(self) -> str:
        return f"Gradients of a {super().title[0].lower()}{super().title[1:]}"

    @property
    def shape(self) -> Index:
        return self.values.shape

    @cached_property
    def values(self) -> Array:
        return self.answer.values

    @cached_property
    def answer(self) -> Quantity:
        return self._gradient(self.wanted[-1])

    def sections(self) -> list[Quantity]:
        return [*map(self._of_level, self._levels), *map(self._gradient, self.wanted)]

    def stacks(self, for_steps: bool = False) -> list[Stack]:
        of_maps, origins = self.gradients.of_maps, find_origins(self.calculation)
        given = [("Given gradient ∂L/∂y", of_maps[-1])]
        for level in self._levels if for_steps else ():
            name = self.symbol(level)
            given += [
                (f"Forward {name}", self.calculation.maps[level]),
                (f"∂L/∂{name}", of_maps[level]),
            ]
        stacks = self.stack_given(for_steps)
        stacks += [Stack.of(*pair, "input", origins.result) for pair in given]
        return stacks + [self._stack_gradient(name) for name in self.wanted]

    @property
    def _levels(self) -> list[int]:
        """Where the gradient changes on its way back. A bias only passes it on."""
        changing = Pooling | Activation | Pointwise
        return [n for n, stage in enumerate(self.stages) if isinstance(stage, changing)][::-1]

    def _stack_gradient(self, name: str) -> Stack:
        origins = find_origins(self.calculation)
        if name == "bias":
            return stack_plain("∂L/∂b", self.gradients.bias, "result")
        if name == "input":
            return Stack.of("∂L/∂x", self.gradients.of_maps[0], "result", origins.input)
        places = self.gradients.places
        if self.calculation.convolution.filters.flipped:
            places = np.flip(places, tuple(range(2, places.ndim)))
        for first in (np.s_[:1], np.s_[:, :1]):  # weights that filters or channels share
            places = places[first] if (places == places[first]).all() else places
        values = self.gradients.kernel.ravel()[places]
        stack = Stack.of("∂L/∂w", values, "result", origins.kernel)
        return replace(stack, axes=("filter", "channel"))

    def _gradient(self, name: str) -> Quantity:
        if name == "input":
            return self._of_level(0)
        values = getattr(self.gradients, name)
        start, origins = [0] * values.ndim, self.calculation.origins
        if name == "kernel" and origins:
            stacked = len(self.gradients.kernels) > 1
            first = origins.kernel[stacked - values.ndim :]
            at = stacked if self.layout.channels_last else values.ndim - len(first)
            start[at : at + len(first)] = first
        explain = self._explain_weight if name == "kernel" else self._explain_bias
        return _quantify(f"∂L/∂{'w' if name == 'kernel' else 'b'}", values, tuple(start), explain)

    def _of_level(self, level: int) -> Quantity:
        layout = self.layout_at(level)

        def explain(cell: Index, step: Equation) -> Equation:
            return self._explain_cell(level, layout.full_index(cell), step)

        values, start = layout.present(self.gradients.of_maps[level]), self.origin(level)
        return _quantify(f"∂L/∂{self.symbol(level)}", values, layout.present_index(start), explain)

    def _explain_cell(self, level: int, index: Index, step: Equation) -> Equation:
        stage, (item, channel, *cell) = self.stages[level], index
        before, gradient = self.calculation.maps[level], self.gradients.of_maps[level + 1]
        if isinstance(stage, Period):
            cell = [at % points for at, points in zip(cell, stage.points, strict=True)]
            return self._explain_cell(level + 1, (item, channel, *cell), step)
        if isinstance(stage, Activation):
            after = self.calculation.maps[level + 1][*index[:-1], index[-1], None]
            slope = ACTIVATIONS[stage.name].backward(np.ones(1, int), after, stage.exact).item()
            note = f"{stage.name}′({format_number(before.item(index))}) = {format_number(slope)}"
            return replace(step, terms=[Term((gradient.item(index), slope))], note=note)
        if isinstance(stage, Pooling):
            terms = list(self._unpool(stage, before, gradient, index))
            return replace(step, terms=terms, note="pooling" if terms else "no window takes it")
        assert isinstance(stage, Convolution)
        filters, terms = stage.filters, []
        check_terms(filters.weights.size // filters.weights.shape[1] // filters.groups)
        readers = list(_find_readers(stage.axes(before.shape[2:]), cell, stage.border))
        for number, weights in enumerate(filters.weights):
            if channel in (channels := find_channels(filters, number)):
                share = (
                    [] if filters.divisors is None else [Fraction(1, filters.divisors.item(number))]
                )
                for output, tap in readers:
                    weight = weights.item(channel - channels.start, *tap)
                    terms.append(Term((gradient.item(item, number, *output), weight, *share)))
        return replace(step, terms=terms, note="" if terms else "no window reads it")

    def _unpool(
        self, stage: Pooling, before: Array, gradient: Array, index: Index
    ) -> Iterator[Term]:
        axes = stage.axes(before.shape[2:])
        counts = np.broadcast_to(window_counts(axes), gradient.shape[2:])
        for output, _ in _find_readers(axes, index[2:], "zeros"):
            value: Number = gradient.item(*index[:2], *output)
            if stage.kind == "avg":
                yield Term((value, Fraction(1, counts.item(output))))
            elif self._winners[*index[:2], *output] == np.ravel_multi_index(index, before.shape):
                yield Term((value,))

    @cached_property
    def _winners(self) -> Array:
        stage, before = self.stages[-1], self.calculation.maps[-2]
        assert isinstance(stage, Pooling)
        return maxima_cells(before, stage.axes(before.shape[2:]))

    def _explain_weight(self, cell: Index, step: Equation) -> Equation:
        stage, x = self.calculation.convolution, self.calculation.maps[self.level]
        gradient, axes = self.gradients.of_maps[self.level + 1], stage.axes(x.shape[2:])
        flat = np.ravel_multi_index(cell, self.gradients.kernel.shape)
        uses, terms = np.argwhere(self.gradients.places == flat).tolist(), []
        check_terms(len(uses) * gradient[:, 0].size)
        for (number, depth, *tap), item in product(uses, range(len(x))):
            plane = x[item, find_channels(stage.filters, number)[depth]]
            for output in np.ndindex(gradient.shape[2:]):
                source = [a.source(at, t) for a, at, t in zip(axes, output, tap, strict=True)]
                if None not in source:
                    value, padding = read_cell(plane, [at or 0 for at in source], stage.border)
                    factors = value, gradient.item(item, number, *output)
                    terms.append(Term(factors, padding, padding and axes[0].transposed))
        whole = len(terms) == gradient[0, 0].size and not axes[0].transposed
        return replace(step, terms=terms, window=gradient.shape[2:] if whole else ())

    def _explain_bias(self, cell: Index, step: Equation) -> Equation:
        last = max(n for n, stage in enumerate(self.stages) if isinstance(stage, Convolution))
        gradient = self.gradients.of_maps[last + 1]
        cells = gradient if self.gradients.bias.size == 1 else gradient[:, cell[0]]
        check_terms(cells.size)
        return replace(step, terms=[Term((value,)) for value in cells.ravel().tolist()])


def _quantify(
    name: str, values: Array, start: Index, fill: Callable[[Index, Equation], Equation]
) -> Quantity:
    def explain(cell: Index) -> list[Equation]:
        label = tuple(at + first for at, first in zip(cell, start, strict=True))
        return [fill(cell, Equation(name, label, (), values.item(cell)))]

    return Quantity(values, start, explain, RULES.get(name, ""))


def _find_readers(
    axes: Sequence[Axis], cell: Sequence[int], border: str
) -> Iterator[tuple[Index, Index]]:
    """Each output that reads an input cell, with the tap that does."""
    for pairs in product(*map(partial(_find_along, border=border), axes, cell)):
        output, tap = zip(*pairs, strict=True)
        yield output, tap


def _find_along(axis: Axis, cell: int, border: str) -> list[tuple[int, int]]:
    copies = [cell]
    if border != "zeros":  # padding that copies a cell hands its gradient back to it
        margins = np.r_[-axis.before : 0, axis.size : axis.size + axis.after]
        copies += margins[source_cells(margins, axis.size, border) == cell].tolist()
    # Turned round, the rule that finds an output's cell finds a cell's output.
    back = axis._replace(transposed=not axis.transposed)
    pairs = ((back.source(at, tap), tap) for at in copies for tap in range(axis.kernel))
    return sorted((at, tap) for at, tap in pairs if at is not None and 0 <= at < axis.output)
