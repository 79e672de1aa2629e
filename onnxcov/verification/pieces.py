"""Cutting any set of nodes out of a graph, as a model with the inputs that they had in a reference run."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TypeProto, numpy_helper

from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Value
from onnxcov.executor.weights import read_sparse, read_tensor
from onnxcov.graph.building import build_model, type_of
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import NodeKey, needed_names, node_key, stored_names, subgraphs
from onnxcov.testdata.files import inline_external_data
from onnxcov.testdata.sensitivity import constant_names, folded_names

Places = tuple[int, ...]
"""Positions of nodes in their graph, in order."""


@dataclass(frozen=True)
class Piece:
    """A model, with inputs and the outputs that they should give."""

    model: ModelProto
    feeds: Mapping[str, Value]
    expected: Mapping[str, Value]
    folder: Path | None = None
    """Where its external data is."""


@dataclass(frozen=True)
class TracedGraph:
    """A graph in running order, with every value of one run."""

    graph: GraphProto
    opsets: Mapping[str, int]
    values: Mapping[str, Value]
    constants: Set[str]
    """The values that a piece holds as initializers, since the runtime may have relied on knowing them."""
    folder: Path | None
    declared: Mapping[str, TypeProto] = field(default_factory=dict)
    """The model's own inputs keep their free dimensions."""
    path: str = ""
    """Empty for the main graph, else what tells a subgraph from all others."""

    @cached_property
    def needs(self) -> list[list[str]]:
        return [sorted(needed_names(node)) for node in self.graph.node]

    @cached_property
    def maker(self) -> dict[str, int]:
        return {name: place for place, node in enumerate(self.graph.node) for name in node.output if name}

    @cached_property
    def live(self) -> Places:
        """The nodes that the outputs depend on. A `Constant` counts as an initializer."""
        wanted, places = {info.name for info in self.graph.output}, []
        for place in reversed(range(len(self.graph.node))):
            node = self.graph.node[place]
            if node.op_type != "Constant" and not wanted.isdisjoint(node.output):
                wanted.update(self.needs[place])
                places.append(place)
        return tuple(reversed(places))

    @cached_property
    def readers(self) -> dict[str, set[int]]:
        """By value. The graph's outputs have the reader -1."""
        readers = defaultdict(set, {info.name: {-1} for info in self.graph.output})
        for place in self.live:
            for name in self.needs[place]:
                readers[name].add(place)
        return dict(readers)

    def nodes(self, places: Places) -> list[NodeProto]:
        return [self.graph.node[place] for place in places]

    def parents(self, place: int) -> set[int]:
        makers = (self.maker[name] for name in self.needs[place] if name in self.maker)
        return {maker for maker in makers if self.graph.node[maker].op_type != "Constant"}

    def cut(self, places: Places, exposed: Collection[int] = ()) -> Piece:
        """Its outputs are what the rest of the graph reads, so the runtime can fuse what it could before.

        The results of the `exposed` nodes are outputs too.
        """
        nodes, inside, shown = self.nodes(places), set(places), set(exposed)
        made = [name for node in nodes for name in node.output if name in self.readers]
        outputs = [name for name in made if self.maker[name] in shown or not self.readers[name] <= inside]
        taken = dict.fromkeys(n for p in places for n in self.needs[p] if self.maker.get(n) not in inside)
        stored = {n for n in taken if n in self.constants and isinstance(self.values[n], np.ndarray)}
        feeds = {name: self.values[name] for name in taken if name not in stored}
        model = build_model(
            nodes,
            {name: self.declared.get(name) or type_of(value) for name, value in feeds.items()},
            {name: _output_type(self.values[name]) for name in outputs},
            self.opsets,
            (numpy_helper.from_array(self.values[name], name) for name in taken if name in stored),
        )
        model.graph.name = model.graph.name[:60]
        inline_external_data(model, self.folder)
        return Piece(model, feeds, {name: self.values[name] for name in outputs})

    def inside(self, place: int) -> Iterator["TracedGraph"]:
        """The node's subgraphs that ran, each with the values of its first run. Raises ExecutorError."""
        if not (graphs := subgraphs(self.graph.node[place])):
            return
        piece, seen = self.cut((place,)), dict[NodeKey, dict[str, Value]]()

        def observe(node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
            named = zip((*node.input, *node.output), (*inputs, *outputs), strict=True)
            seen.setdefault(node_key(node), dict(named))

        Executor(piece.model).run(piece.feeds, observe)
        for attribute, graph in graphs:
            if graph.node and all(node_key(node) in seen for node in graph.node):
                values = {**self.values, **_weights(graph, self.folder)}
                values.update(pair for node in graph.node for pair in seen[node_key(node)].items())
                constants = {*self.constants, *stored_names(graph)} - {info.name for info in graph.input}
                constants |= folded_names(graph.node, constants)
                path = f"{self.path}{place}/{attribute}/"
                inner = TracedGraph(graph, self.opsets, values, constants, self.folder, path=path)
                if inner.is_complete:
                    yield inner

    @property
    def is_complete(self) -> bool:
        return self.readers.keys() <= self.values.keys()


def traced(whole: Piece, results: Mapping[str, Value]) -> TracedGraph:
    """Of a prepared model, from what its nodes gave."""
    graph = whole.model.graph
    values = {**_weights(graph, whole.folder), **whole.feeds, **results}
    constants = constant_names(whole.model, whole.feeds.keys() - stored_names(graph))
    declared = {info.name: info.type for info in graph.input}
    return TracedGraph(graph, opsets_of(whole.model), values, constants, whole.folder, declared)


def results_on_executor(whole: Piece) -> dict[str, Value]:
    """What each node of the main graph gives. Raises ExecutorError."""
    executor, results = Executor(whole.model, whole.folder), dict[str, Value]()

    def observe(node: NodeProto, _inputs: list[Value], outputs: list[Value]) -> None:
        if executor.is_top_level(node):
            results.update(zip(node.output, outputs, strict=True))

    executor.run(whole.feeds, observe)
    return results


def _weights(graph: GraphProto, folder: Path | None) -> dict[str, Value]:
    sparse = {each.values.name: read_sparse(each, folder) for each in graph.sparse_initializer}
    return sparse | {tensor.name: read_tensor(tensor, folder) for tensor in graph.initializer}


def _output_type(value: Value) -> TypeProto:
    """With free sizes, since fixed ones could contradict what a runtime infers."""
    declared = type_of(value)
    if isinstance(value, np.ndarray) and value.size:
        for dim in declared.tensor_type.shape.dim:
            dim.Clear()
    return declared
