"""A graph's nodes as plain lists. Asking protobuf for a field is slow, so each is asked for once."""

from collections.abc import Iterator
from dataclasses import dataclass

from onnx import AttributeProto, GraphProto, NodeProto

from onnxcov.graph.walker import Scope, Site, subgraphs
from onnxcov.operators.names import operator_name

_MAY_HOLD_GRAPHS = (AttributeProto.UNDEFINED, AttributeProto.GRAPH, AttributeProto.GRAPHS)


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    """Each list has one entry for each node."""

    scope: Scope
    nodes: list[NodeProto]
    op_types: list[str]
    domains: list[str]
    inputs: list[list[str]]
    outputs: list[list[str]]
    attributes: list[list[AttributeProto]]
    inner: dict[int, list[tuple[str, "Outline"]]]
    """By the position of a node: its subgraphs, each with the attribute's name."""

    @property
    def ops(self) -> list[str]:
        return list(map(operator_name, self.domains, self.op_types)) if any(self.domains) else self.op_types

    def site(self, position: int) -> Site:
        return Site(self.nodes[position], self.scope, position)

    def with_inner(self) -> Iterator["Outline"]:
        """In the order of `all_graphs`."""
        yield self
        for held in self.inner.values():
            for _, outline in held:
                yield from outline.with_inner()


def outline_of(graph: GraphProto) -> Outline:
    return _outline(Scope(graph))


def _outline(scope: Scope) -> Outline:
    nodes = scope.graph.node[:]
    attributes = [node.attribute[:] for node in nodes]
    holders = [at for at, its in enumerate(attributes) for each in its if each.type in _MAY_HOLD_GRAPHS]
    inner = {
        at: [(name, _outline(Site(nodes[at], scope, at).enter(name, graph))) for name, graph in held]
        for at in dict.fromkeys(holders)
        if (held := subgraphs(nodes[at]))
    }
    return Outline(
        scope,
        nodes,
        [node.op_type for node in nodes],
        [node.domain for node in nodes],
        [node.input[:] for node in nodes],
        [node.output[:] for node in nodes],
        attributes,
        inner,
    )
