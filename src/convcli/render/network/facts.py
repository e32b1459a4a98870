"""One layer, explained: labelled lines for a table, for plain text and for LaTeX."""

from collections.abc import Iterator

from convcli.geometry import compact, padding_text, times
from convcli.network import Solution, Step, Summary
from convcli.render.network import formulas, rows


def of_layer(summary: Summary, command: str) -> Iterator[tuple[str, str]]:
    """The command's own formulas come first."""
    (step,) = summary.layers
    yield "Layer", _described(step)
    yield "Input", rows.labelled_shape(summary, output=False)
    sizes = [(label.capitalize(), formula) for label, formula in formulas.sizes(step)]
    sizes.append(("Output", rows.labelled_shape(summary, output=True)))
    counts = [("Parameters", formulas.params(step) if step.params else "0")]
    if command == "params" and step.params:
        counts += [("Weights", f"{summary.weights:,}"), ("Biases", f"{summary.biases:,}")]
    if step.macs:
        counts.append(("MACs", formulas.macs(step)))
    yield from sizes + counts if command == "shape" else counts + sizes
    yield from rows.extras(summary)


def as_options(solution: Solution) -> str:
    """What to type to get this layer."""
    (step,) = solution.summary.layers
    word = step.layer.settings["padding"]
    options = {
        "-k": compact(solution.kernel, "x"),
        "-s": compact(solution.stride, ","),
        "-p": word if isinstance(word, str) else padding_text(step.effect.windows),
    }
    if max(solution.dilation) > 1:
        options["-d"] = compact(solution.dilation, ",")
    if any(solution.output_padding):
        options["--output-padding"] = compact(solution.output_padding, ",")
    return " ".join(f"{name} {value}" for name, value in options.items())


def _described(step: Step) -> str:
    axes, settings = step.effect.windows, step.layer.settings
    kinds = [kind for kind in ("transposed", "separable", "deformable") if settings.get(kind)]
    noun = "convolution" if step.type == "conv" else f"{step.type[:3]} pooling"
    padding = padding_text(axes)
    if isinstance(word := settings["padding"], str) and word != "valid":
        padding = f"{word} ({padding})" if step.input.known else word
    parts = [
        " ".join([times(axis.kernel for axis in axes), *kinds, noun]),
        f"stride {compact([axis.stride for axis in axes], ',')}",
        f"padding {padding}",
    ]
    if any(axis.dilation > 1 for axis in axes):
        parts.append(f"dilation {compact([axis.dilation for axis in axes], ',')}")
    if settings.get("groups", 1) > 1:
        parts.append(f"{settings['groups']} groups")
    return ", ".join(parts)
