"""What every reader gives: a Model, which traces input shapes into a Graph of layers.

>>> from convcli.network.layers import Conv
>>> builder = GraphBuilder()
>>> maps = builder.add(Conv((3,), filters=8), [builder.input((1, 3, 32, 32))])[0]
>>> maps.shape, builder.finish([maps]).nodes[0].counts.weights
((1, 8, 30, 30), 216)
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, takewhile
from typing import Literal, NamedTuple

from convcli import limits
from convcli.errors import ConvError
from convcli.network.layers import Dims, Layer, LayerInfo, Operation

_LONGEST_NAME = 200

Role = Literal["weights", "biases", "buffers"]


class Parameter(NamedTuple):
    """A stored tensor. However many layers use it, it counts once for its `key`."""

    key: Hashable
    cells: int
    role: Role = "weights"
    frozen: bool = False
    bits: int = 32  # of one value


class Counts(NamedTuple):
    weights: int = 0
    biases: int = 0
    buffers: int = 0  # all that is stored but not trained
    frozen: int = 0  # the part of the buffers that is weights and biases
    bits: int = 0  # of them all


class Tensor(NamedTuple):
    shape: Dims
    node: int | None = None  # its maker: -1 is the first input, -2 the second, None a constant
    parameters: tuple[Parameter, ...] = ()  # those that it stands for, counted where it is used
    port: int = 0  # which of its maker's outputs it is


class Node(NamedTuple):
    """One use of a layer. With no outputs, it is a layer that holds parameters but is not run."""

    name: str
    layer: Layer
    inputs: tuple[Tensor, ...]
    info: LayerInfo
    counts: Counts
    blocks: tuple[str, ...] = ()  # starts of `name`, outermost first, that a table may group by
    bits: int = 32  # of one value of its outputs


class Graph(NamedTuple):
    inputs: tuple[Tensor, ...]
    nodes: tuple[Node, ...]  # in running order
    outputs: tuple[Tensor, ...]
    notes: tuple[str, ...] = ()
    omissions: tuple[str, ...] = ()  # why parameters or MACs may have been left out
    batch: int | None = None  # if the reader saw that it is not the first axis of the input
    proviso: str = ""  # without which the count is no lower bound: "if none is shared"

    def names(self) -> Iterator[tuple[str, str]]:
        """Each layer's name and outermost block, leaving out any block that holds them all."""
        levels = zip(*(node.blocks for node in self.nodes), strict=False)
        shared = list(takewhile(lambda level: len({*level}) == 1, levels))
        prefix = f"{shared[-1][0]}." if shared else ""
        for node in self.nodes:
            block = (*node.blocks, "")[len(shared)]
            block = block and _numbered_block(node.name, block)
            yield node.name.removeprefix(prefix), block.removeprefix(prefix)


class Model(NamedTuple):
    """`trace` may be called many times, as in a search for sizes that work.

    It always gets a whole number for the batch. If the user gave none, two are tried, to see which
    axes follow it. Other sizes are None only for `params` without SIZE and `unsized`.
    """

    trace: Callable[[Sequence[Dims]], Graph]
    inputs: tuple[Dims, ...] = ()  # as far as the model tells: ((None, 3, None, None),)
    channels_last: bool = False
    unsized: Callable[[], Graph] | None = None  # the parameters alone, if a size is not known
    batch_first: bool = False  # whether every tensor starts with the batch, which saves a trace
    declares_inputs: bool = False  # whether the sizes in `inputs` are binding, or only an example
    guesses_inputs: bool = False  # whether they are no more than what its first layer suggests
    has_own_order: bool = True  # whether it takes torch.Size([...]) exactly, as a framework does
    inputs_are_given: bool = False  # whether `inputs` are the user's own, from example tensors
    doubt: str = ""  # why `trace` may fail on a sound model, which `params` then counts `unsized`


class LayerError(ConvError):
    """A layer does not fit its input. A reader lets this pass, and the analysis adds the repair."""

    def __init__(self, where: str, fault: ConvError, graph: Graph, kind: str = "layer") -> None:
        super().__init__(f"{where}: {fault}")
        self.where, self.fault, self.graph, self.kind = where, fault, graph, kind


class GraphBuilder:
    """A reader adds one layer at a time, and has its outputs at once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.notes: list[str] = []
        self.omissions: list[str] = []
        self._inputs: list[Tensor] = []
        self._counted: set[Hashable] = set()
        self._numbers: Counter[tuple[str, str]] = Counter()
        self._prefix = ""  # of names: "layer1.0."
        self._blocks: tuple[str, ...] = ()

    def input(self, shape: Dims) -> Tensor:
        self._inputs.append(Tensor(shape, -1 - len(self._inputs)))
        return self._inputs[-1]

    def add(
        self,
        layer: Layer,
        inputs: Sequence[Tensor],
        name: str = "",
        place: str = "",
        *,
        block: str = "",
        parameters: Iterable[Parameter] | None = None,
        key: Hashable = None,
        frozen: bool = False,
        bits: int = 32,
    ) -> tuple[Tensor, ...]:
        """Run a layer. It is named within the current scope, by default as conv1, conv2 and so on.

        `place` is where the user wrote it: "line 7". A reader that gives whole names, in no scope,
        says which start of the name is its `block`.

        It holds `parameters`, if the reader keeps its own. Otherwise it holds what the layer says,
        which may be `frozen`, and which counts once for all the uses that share a `key`.
        """
        limits.check(len(self.nodes) + 1, limits.LAYERS, "The network", "layers")
        name = name or self.number(layer.kind)
        try:
            info = layer.apply([tensor.shape for tensor in inputs])
            if any(count and count > limits.SETTING for shape in info.outputs for count in shape):
                raise ConvError(
                    f"Its output is too large: the limit of a size is {limits.SETTING:,}."
                )
        except ConvError as fault:
            raise self.misfit(fault, layer.kind, name, place) from None
        if parameters is None:
            parameters = own_parameters(info, object() if key is None else key, frozen)
        counts = self._count([*parameters, *(one for x in inputs for one in x.parameters)])
        name, index = self._prefix + name[:_LONGEST_NAME], len(self.nodes)
        blocks = (block,) if block else self._blocks
        bare = tuple(Tensor(x.shape, x.node, (), x.port) if x.parameters else x for x in inputs)
        self.nodes.append(Node(name, layer, bare, info, counts, blocks, bits))
        return tuple(Tensor(shape, index, (), port) for port, shape in enumerate(info.outputs))

    def hold(self, name: str, kind: str, parameters: Iterable[Parameter], block: str = "") -> None:
        """Count what a layer holds though it is not run, unless that is counted already."""
        if fresh := [one for one in parameters if one.key not in self._counted]:
            block = block or _numbered_block(name, "")
            self.add(Operation(kind, ()), [], name, block=block, parameters=fresh)

    def misfit(self, fault: ConvError, kind: str, name: str = "", place: str = "") -> LayerError:
        """The error to raise for a mismatch that the reader finds by itself."""
        name = self._prefix + (name or self.number(kind))
        where = f"Layer {name[-80:]}" + f" ({kind})" * (kind not in name.lower())
        return LayerError(f"{where}, {place}" if place else where, fault, self.finish([]), kind)

    def number(self, kind: str) -> str:
        """conv1, conv2: counted afresh in each scope."""
        self._numbers[self._prefix, kind] += 1
        return f"{kind}{'_' * kind[-1:].isdigit()}{self._numbers[self._prefix, kind]}"

    @contextmanager
    def scope(self, name: str, *, is_block: bool = True) -> Iterator[None]:
        """Name the layers that follow under `name`."""
        outer = self._prefix, self._blocks
        if name:
            self._prefix += f"{name[:_LONGEST_NAME]}."
            self._blocks += (self._prefix[:-1],) * is_block
        try:
            yield
        finally:
            self._prefix, self._blocks = outer

    def finish(self, outputs: Iterable[Tensor]) -> Graph:
        notes = dict.fromkeys([*self.notes, *(node.info.note for node in self.nodes)])
        return Graph(
            tuple(self._inputs),
            tuple(self.nodes),
            tuple(tensor._replace(parameters=()) for tensor in outputs),
            tuple(filter(None, notes)),
            tuple(dict.fromkeys(self.omissions)),
        )

    def _count(self, parameters: Iterable[Parameter]) -> Counts:
        totals = dict.fromkeys(Counts._fields, 0)
        for key, cells, role, frozen, bits in parameters:
            if key not in self._counted:
                self._counted.add(key)
                totals["buffers" if frozen else role] += cells
                totals["frozen"] += cells * (frozen and role != "buffers")
                totals["bits"] += cells * bits
        return Counts(**totals)


def _numbered_block(name: str, block: str) -> str:
    """encoder.layers.0 says more than encoder, and layer1.0 more than layer1."""
    if block[-1:].isdigit():
        return block
    paths = accumulate(name.split(".")[:-1], "{}.{}".format)
    inner = [path for path in paths if len(path) > len(block)]
    indexed = [path for path in inner[:2] if path.rpartition(".")[2].isdigit()]
    return (*indexed, *(path for path in inner if path[-1:].isdigit()), block)[0]


def own_parameters(info: LayerInfo, key: Hashable, frozen: bool = False) -> list[Parameter]:
    cells: dict[Role, int] = {
        "weights": sum(bank.weights for bank in info.banks),
        "biases": sum(bank.filters for bank in info.banks if bank.bias),
        "buffers": info.buffers,
    }
    return [Parameter((key, role), count, role, frozen) for role, count in cells.items() if count]
