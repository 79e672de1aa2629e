"""For each graph of a model, the types of the values that its nodes can see."""

from onnx import GraphProto

from onnxcov.graph.neighbours import Neighbours
from onnxcov.graph.outline import Outline
from onnxcov.graph.values import UNKNOWN, ValueType, declared_types
from onnxcov.graph.walker import all_graphs


class TypeTable(dict[str, ValueType]):
    """The types of one graph's values, falling back on the graphs around it."""

    def __init__(self, outline: Outline, graph: GraphProto, outer: "TypeTable | None") -> None:
        super().__init__(declared_types(graph))
        self[""] = ValueType("")  # an operand that is left out
        self.graph, self.outer = graph, outer
        self.neighbours: Neighbours = Neighbours(graph, outer.neighbours if outer else None, outline)

    def __missing__(self, name: str) -> ValueType:
        return self.outer[name] if self.outer else UNKNOWN


Tables = dict[Outline, TypeTable]


def type_tables(main: Outline, typed: GraphProto) -> Tables:
    """`typed` is the outline's graph, or a copy of it with more types."""
    by_scope: dict[int, TypeTable] = {}
    tables = {}
    for outline, graph in zip(main.with_inner(), all_graphs(typed), strict=False):
        outer = by_scope.get(id(outline.scope.parent))
        tables[outline] = by_scope[id(outline.scope)] = TypeTable(outline, graph, outer)
    return tables
