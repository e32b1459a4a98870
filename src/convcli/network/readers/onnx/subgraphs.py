"""The graphs inside If, Loop and Scan, which may use any tensor of the graphs around them."""

from collections.abc import Iterator, Mapping

import onnx


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [one.g for one in node.attribute if one.HasField("g")]


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_graphs(inner)


def initializers(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    return [tensor for inner in all_graphs(graph) for tensor in inner.initializer]


def separate_names(graph: onnx.GraphProto, outer: Mapping[str, str], taken: set[str]) -> None:
    """Two branches may each have a tensor of one name. Rename it, so that one table holds all."""
    own = {one.name for one in (*graph.input, *graph.initializer)}
    own |= {name for node in graph.node for name in node.output if name}
    renamed = {**outer, **{name: f"{name}#{len(taken)}" for name in own & taken}}
    taken.update(renamed.get(name, name) for name in own)
    for one in (*graph.input, *graph.initializer, *graph.output) if renamed else ():
        one.name = renamed.get(one.name, one.name)
    for node in graph.node:
        for names in (node.input, node.output) if renamed else ():
            names[:] = [renamed.get(name, name) for name in names]
        for inner in subgraphs(node):
            separate_names(inner, renamed, taken)
