"""Watching a run, to see what each node is really given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from onnx import ModelProto, NodeProto, TypeProto

from onnxcov.census.records import Use
from onnxcov.census.uses import node_uses
from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.values import Array, Subgraph, Value
from onnxcov.executor.weights import read_sparse, read_tensor
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.values import type_name
from onnxcov.graph.walker import Site, all_graphs, free_names, node_key, walk


@dataclass(frozen=True)
class Sample:
    """One run of one node."""

    node: NodeProto
    number: int
    """Its place in the walk through the model."""
    values: Mapping[str, Value]
    """Its inputs, then what its subgraphs read from outside."""
    constants: frozenset[str]
    """Those of the values that follow from the model's file alone."""
    outputs: Sequence[Value]
    forced: bool
    """It stands in a branch that the run did not take."""


class ModelIndex:
    """What a prepared model says of its nodes and values."""

    def __init__(self, model: ModelProto, folder: Path, fixed_sizes: bool = False) -> None:
        self.model, self.folder = model, folder
        self.sites: list[Site] = list(walk(model.graph))
        self.numbers = {node_key(site.node): number for number, site in enumerate(self.sites)}
        self.captures = [sorted(free_names(site.node) - {""}) for site in self.sites]
        self.captured = frozenset(name for names in self.captures for name in names)
        graphs = list(all_graphs(model.graph))
        self._dense = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
        self._sparse = {s.values.name: s for graph in graphs for s in graph.sparse_initializer}
        self.stored = frozenset((*self._dense, *self._sparse))
        known = ("constant", "static") if fixed_sizes else ("constant",)
        self._folded = [
            {name for name, when in zip(site.node.input, use.constants or (), strict=True) if when in known}
            for site, use in node_uses(model)
        ]
        self._literals = {
            n for site in self.sites if site.node.op_type == "Constant" for n in site.node.output
        }

    def weight(self, name: str) -> Array:
        if name in self._dense:
            return read_tensor(self._dense[name], self.folder)
        return read_sparse(self._sparse[name], self.folder)

    def is_constant(self, name: str, number: int) -> bool:
        return name in self.stored or name in self._literals or name in self._folded[number]

    @cached_property
    def uses(self) -> Sequence[Use]:
        """Of each node, as the census has it."""
        return [use for _, use in node_uses(with_inferred_types(self.model))]

    @cached_property
    def containers(self) -> Mapping[str, TypeProto]:
        """The types of its sequences, maps and optionals, which their values do not always show."""
        plain = not any("Optional" in s.node.op_type or "Sequence" in s.node.op_type for s in self.sites)
        graphs = all_graphs((self.model if plain else with_inferred_types(self.model)).graph)
        return {
            info.name: info.type
            for graph in graphs
            for info in (*graph.value_info, *graph.output, *graph.input)
            if "(" in (type_name(info.type) or "") and not info.type.HasField("sparse_tensor_type")
        }


class Sampler:
    """An observer that hands on each node's first run."""

    def __init__(
        self, layout: ModelIndex, feeds: Mapping[str, Value], take: Callable[[Sample], None]
    ) -> None:
        self._layout, self._feeds, self._take = layout, feeds, take
        self._outer = {name: value for name, value in feeds.items() if name in layout.captured}
        self._forced_by_number: dict[int, bool] = {}
        self._tried_branches: set[int] = set()
        self._forcing = False

    def __call__(self, node: NodeProto, inputs: Sequence[Value], outputs: Sequence[Value]) -> None:
        layout = self._layout
        if layout.captured:
            named = zip((*node.input, *node.output), (*inputs, *outputs), strict=True)
            self._outer.update(pair for pair in named if pair[0] in layout.captured)
        number = layout.numbers.get(node_key(node))
        # A real run takes the place of a forced one.
        if number is None or self._forced_by_number.get(number) in (False, self._forcing):
            return
        values = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
        values.update(self._known(layout.captures[number]))
        if values.keys() >= set(layout.captures[number]):
            self._forced_by_number[number] = self._forcing
            constants = frozenset(n for n in values if n not in self._feeds and layout.is_constant(n, number))
            self._take(Sample(node, number, values, constants, tuple(outputs), self._forcing))

    def branch(self, condition: Array, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Value, ...]:
        """As `If`, but it also tries the other branch once, for the nodes that only that one has."""
        taken, other = (then_branch, else_branch) if condition.item() else (else_branch, then_branch)
        outputs = tuple(taken())
        if id(other.proto) not in self._tried_branches:
            self._tried_branches.add(id(other.proto))
            before, self._forcing = self._forcing, True
            with suppress(ExecutorError):  # it need not suit these values
                other()
            self._forcing = before
        return outputs

    def _known(self, names: Sequence[str]) -> Iterator[tuple[str, Value]]:
        for name in names:
            if name in self._outer:
                yield name, self._outer[name]
            elif name in self._layout.stored:
                yield name, self._layout.weight(name)
