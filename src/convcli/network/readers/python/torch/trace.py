"""One pass through a model's forward, which names its layers and counts what they hold."""

import re
from collections.abc import Sequence
from math import prod
from typing import Any

from convcli.errors import ConvError
from convcli.network import model as graph
from convcli.network.layers import Layer
from convcli.network.model import GraphBuilder, LayerError
from convcli.network.readers.python.language.run import Run
from convcli.network.readers.python.language.values import Unknown, UnknownError, known, mark
from convcli.network.readers.python.parts import refusal
from convcli.network.readers.python.torch.accessories import find_unread, find_unread_losses
from convcli.network.readers.python.torch.containers import Sequential
from convcli.network.readers.python.torch.leaf import Leaf
from convcli.network.readers.python.torch.module import Module, run_forward, walk
from convcli.network.readers.python.torch.tensor import Parameter, Tensor, make

_UNREGISTERED = (
    "A layer that is kept in a plain list, or made in forward, is not among the model's parameters."
)
_BIAS = "^bias|bias$"


class ForwardPass:
    def __init__(self, root: Module, run: Run) -> None:
        self.root, self.run, self.builder = root, run, GraphBuilder()
        self.builder.notes += run.notes
        self.paths: dict[int, str] = {}
        self.held: dict[int, graph.Parameter | None] = {}
        self._kept: list[Any] = []  # so that no id is used twice
        self._prefix = ""
        self._leaf: tuple[str, str] | None = None  # the name and place of the layer that is running
        self._survey()

    def input(self, shape: Any) -> Tensor:
        return self._wrap(self.builder.input(tuple(shape)), None)

    def call(self, module: Module, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self.run.spend(5)
        outer = self._prefix, self._leaf
        if id(module) not in self.paths and adopt_pasted(self.root, module):
            self._survey()
        name = self.paths.get(id(module), "").removeprefix(self._prefix)
        try:
            if isinstance(module, Leaf) and module is not self.root:
                is_elsewhere = bool(self.run.calls) and self.run.place != module._place
                place = module._place + f" (used on {self.run.place})" * is_elsewhere
                self._leaf = "" if name.isdigit() and not self._prefix else name, place
                return self._run_leaf(module, args, keywords)
            self._prefix, self._leaf = self._prefix + f"{name}." * bool(name), None
            with self.builder.scope(name, is_block=type(module) is not Sequential):
                return run_forward(module, args, keywords)
        finally:
            self._prefix, self._leaf = outer

    def _run_leaf(self, module: Leaf, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            return run_forward(module, args, keywords)
        except UnknownError as error:
            mark(error, place=self.run.place)  # it travels on, since the layer's MACs are lost
            raise
        except ConvError as error:
            mark(error, place=module._place)
            raise

    def add(
        self, layer: Layer, inputs: Sequence[Tensor], weights: Sequence[Tensor], dtype: Any
    ) -> list[Tensor]:
        sources = [self.source(tensor) for tensor in inputs]
        if all(source.node is None for source in sources):
            try:
                info = layer.apply([source.shape for source in sources])
            except ConvError as fault:
                raise self.misfit(fault, layer.kind) from None
            if not info.products and not weights:  # arithmetic on constants is no layer
                outputs = [make(shape, dtype) for shape in info.outputs]
                origins = tuple(
                    one for x in inputs for one in x._weights or (x,) if self._held(one)
                )
                for output in outputs:
                    vars(output)["_weights"] = origins[:16]
                return outputs
        name, place = self._leaf or ("", self.run.place)
        held = [one for weight in weights for one in self.source(weight).parameters]
        try:
            results = self.builder.add(layer, sources, name, place, parameters=held)
        except LayerError as error:
            raise self._unless_in_doubt(error) from None
        if self.run.doubt is not None and self.builder.nodes[-1].info.products:
            raise refusal(self.run.doubt)
        return [self._wrap(result, dtype) for result in results]

    def source(self, tensor: Tensor) -> graph.Tensor:
        if tensor._node is not None and tensor._node[0] is self:
            found: graph.Tensor = tensor._node[1]
            return found
        held = filter(None, map(self._held, (tensor, *tensor._weights)))
        return graph.Tensor(tuple(tensor.shape), parameters=tuple(held))

    def misfit(self, fault: ConvError, kind: str) -> ConvError:
        where = self._leaf or ("", self.run.place)
        return self._unless_in_doubt(self.builder.misfit(fault, kind, *where))

    def _unless_in_doubt(self, mismatch: LayerError) -> ConvError:
        """It is no fault of the model's, on a way that it may never take."""
        return mismatch if self.run.doubt is None else refusal(self.run.doubt)

    def finish(self, outputs: Sequence[Tensor]) -> graph.Graph:
        """Count what was not run, too."""
        for path, module in self._survey():
            if vars(module).get("is_lazy"):
                raise ConvError(f"The layer {path} takes its size from its input. Give SIZE.")
            stored = (*module._parameters.values(), *module._buffers.values())
            held = filter(None, (self.held.get(id(tensor)) for tensor in stored))
            self.builder.hold(path or type(module).__name__, _kind(module), held)
        return self.builder.finish(map(self.source, outputs))

    def _wrap(self, source: graph.Tensor, dtype: Any) -> Tensor:
        tensor = make(source.shape, dtype)
        vars(tensor)["_node"] = self, source
        return tensor

    def _held(self, tensor: Tensor) -> graph.Parameter | None:
        if isinstance(tensor, Parameter) and id(tensor) not in self.held:  # made during forward
            self._survey()
            if id(tensor) not in self.held:
                self._kept.append(tensor)
                self.builder.notes.append(_UNREGISTERED)
                self.held[id(tensor)] = None
        return self.held.get(id(tensor))

    def _survey(self) -> list[tuple[str, Module]]:
        modules = walk(self.root)
        for path, module in modules:
            known(self.run.trusted(module))
            known([self.run.trusted(table) for table in (module._modules, module._parameters)])
            self._check_whole(path, module)
            self.paths[id(module)] = path.removeprefix("self.")
            for table in ("_parameters", "_buffers"):
                for name, tensor in vars(module)[table].items():
                    if isinstance(tensor, Unknown) and table == "_buffers":
                        self.builder.notes.append(
                            f"The buffer {name} is of a size that is not known."
                        )
                    elif tensor is not None and not self.held.get(id(tensor)):
                        known(self.run.trusted(tensor))
                        self.held[id(tensor)] = _describe(name, tensor, table)
                        self._kept.append(tensor)
        return modules

    def _check_whole(self, path: str, module: Module) -> None:
        """Refuse a module that may hold more than could be read, or at least say so."""
        if (caveat := self.run.caveats.get(id(module))) is not None:
            self.builder.omissions.append(f"The model may have been changed: {caveat[1]}.")
        known(find_unread(module))
        self.builder.omissions += [f"{name} is not read." for name in find_unread_losses(module)]
        if (base := getattr(type(module), "__unread_base__", None)) is not None:
            self.builder.omissions.append(f"The parent class {base.path} is not read.")


def adopt_pasted(root: Module, module: Module) -> bool:
    """Pasted lines may make a layer just where they apply it."""
    is_loose = "_has_steps" in vars(root) and module is not root
    if is_loose:
        root.add_module(str(len(root._modules)), module)
    return is_loose


def _describe(name: str, tensor: Tensor, table: str) -> graph.Parameter:
    is_stored = table == "_buffers"
    role: graph.Role = "buffers" if is_stored else "biases" if re.search(_BIAS, name) else "weights"
    return graph.Parameter(
        id(tensor), prod(tensor.shape), role, not (is_stored or tensor.requires_grad)
    )


def _kind(module: Module) -> str:
    """As the same layer is called when it runs."""
    stock = next(kind for kind in type(module).__mro__ if "__source__" not in vars(kind))
    name = re.sub(r"^lazy|transpose|\dd$", "", stock.__name__.lower())
    return {"linear": "dense", "multiheadattention": "attention", "module": "parameter"}.get(
        name, name
    )
