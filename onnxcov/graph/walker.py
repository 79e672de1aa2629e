"""The one walk through a graph, its subgraphs and its tensors."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PureWindowsPath
from typing import NamedTuple

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto

NodeKey = tuple[str, ...]


class Scope(NamedTuple):
    """A graph with the way to it."""

    graph: GraphProto
    parent: "Scope | None" = None
    path: str = ""
    """Empty for the main graph, else as in `If_3/then_branch/`."""


class Site(NamedTuple):
    node: NodeProto
    scope: Scope
    position: int

    @property
    def place(self) -> str:
        """Where the node stands, in words."""
        return f"{self.scope.path}{self.node.name or f'{self.node.op_type}#{self.position}'}"

    def enter(self, attribute: str, graph: GraphProto) -> Scope:
        """The scope of one of the node's subgraphs."""
        return Scope(graph, self.scope, f"{self.place}/{attribute}/")


def walk(graph: GraphProto) -> Iterator[Site]:
    """Every node in order, each followed by those of its subgraphs. One graph's sites share a scope."""
    return _walk(Scope(graph))


def _walk(scope: Scope) -> Iterator[Site]:
    for position, node in enumerate(scope.graph.node):
        site = Site(node, scope, position)
        yield site
        for name, graph in subgraphs(node):
            yield from _walk(site.enter(name, graph))


def node_key(node: NodeProto) -> NodeKey:
    """The same for a node and its copies. Sibling subgraphs may use the same names for their values."""
    return node.op_type, node.name, *node.output, *node.input


def int_attribute(node: NodeProto, name: str, default: int = 0) -> int:
    return next((each.i for each in node.attribute if each.name == name), default)


def subgraphs(node: NodeProto) -> list[tuple[str, GraphProto]]:
    """The graphs among a node's attributes, each with the attribute's name."""
    found = []
    for attribute in node.attribute[:]:  # protobuf slices a field faster than it iterates over it
        # Old exporters leave the attribute's type unset.
        if (kind := attribute.type) in (0, 5, 10):
            if kind != 10 and attribute.HasField("g"):
                found.append((attribute.name, attribute.g))
            found += [(attribute.name, graph) for graph in attribute.graphs]
    return found


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    """The graph, then every graph inside it. The caller may change each graph's nodes when it gets it."""
    yield graph
    for node in graph.node:
        for _, inner in subgraphs(node):
            yield from all_graphs(inner)


def input_and_weight_names(graph: GraphProto) -> set[str]:
    """The values that a graph has before any node runs."""
    return stored_names(graph).union(value.name for value in graph.input)


def stored_names(graph: GraphProto) -> set[str]:
    sparse = {tensor.values.name for tensor in graph.sparse_initializer}
    return sparse.union([tensor.name for tensor in graph.initializer[:]])


def free_names(node: NodeProto) -> set[str]:
    """The values that a node's subgraphs take from the graphs around them."""
    free: set[str] = set()
    for _, graph in subgraphs(node):
        free |= read_names(graph) - input_and_weight_names(graph) - output_names_of(graph.node)
    return free


def read_names(graph: GraphProto) -> set[str]:
    """The values that a graph gives out, or that its nodes and their subgraphs take."""
    read: set[str] = set()
    for node in graph.node:
        read.update(node.input[:], free_names(node) if node.attribute else ())
    return read - {""} | {value.name for value in graph.output}


def needed_names(node: NodeProto) -> set[str]:
    """All the values that must exist before the node can run."""
    return {*node.input, *free_names(node)} - {""}


def output_names_of(nodes: Iterable[NodeProto]) -> set[str]:
    return {name for node in nodes for name in node.output[:]}


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Those of the graph, its subgraphs and the local functions, dense and sparse."""
    yield from _of_graph(model.graph)
    for function in model.functions:
        yield from _of_attributes(function.attribute_proto)
        for node in function.node:
            yield from _of_attributes(node.attribute)


def external_files(model: ModelProto) -> list[str]:
    """The files in or below the model's folder that hold its weights. No other may be read."""
    most = model.SerializeToString().count(b"location")  # far quicker than the walk, which it cuts short
    entries = (entry for tensor in all_tensors(model) for entry in tensor.external_data[:])
    locations = islice((entry.value for entry in entries if entry.key == "location"), most)
    names = {name for name in locations if isinstance(name, str)}  # text that is not UTF-8 comes as bytes
    return sorted(n for n in names if not (path := PureWindowsPath(n)).anchor and ".." not in path.parts)


def _of_graph(graph: GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    yield from _of_sparse(graph.sparse_initializer)
    for node in graph.node:
        yield from _of_attributes(node.attribute)


def _of_attributes(attributes: Iterable[AttributeProto]) -> Iterator[TensorProto]:
    for attribute in attributes:
        for field, value in attribute.ListFields():
            values = [value] if field.name in ("t", "g", "sparse_tensor") else value
            if field.name in ("t", "tensors"):
                yield from values
            elif field.name in ("sparse_tensor", "sparse_tensors"):
                yield from _of_sparse(values)
            elif field.name in ("g", "graphs"):
                for graph in values:
                    yield from _of_graph(graph)


def _of_sparse(tensors: Iterable[SparseTensorProto]) -> Iterator[TensorProto]:
    for tensor in tensors:
        yield tensor.values
        yield tensor.indices
