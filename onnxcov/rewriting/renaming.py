"""Keeping the names of values and nodes apart, so that nodes can move from one graph to another."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping

from onnx import GraphProto

from onnxcov.graph.inlining import rename_values
from onnxcov.graph.walker import all_graphs, input_and_weight_names, output_names_of, subgraphs, walk

_LONGEST_STEM = 200


class Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._serials = set(taken), Counter[str]()
        self.to_restore: dict[str, str] = {}
        """Vendors' operators find the inputs and outputs of their subgraphs by name."""

    def fresh(self, stem: str) -> str:
        name = stem = stem[-_LONGEST_STEM:]
        while name in self._taken:
            self._serials[stem] += 1
            name = f"{stem}_{self._serials[stem]}"
        self._taken.add(name)
        return name


def make_unique(main: GraphProto) -> Names:
    """Renames the values of subgraphs that have the name of another. The main graph's keep theirs."""
    names = Names(name for graph in all_graphs(main) for name in _own(graph))
    vendors = (inner for site in walk(main) if site.node.domain for _, inner in subgraphs(site.node))
    seen = {name for graph in vendors for name in _ends(graph)}

    def visit(graph: GraphProto, outer: ChainMap[str, str], in_vendor_op: bool) -> None:
        own = _own(graph) - {""}
        new = {name: names.fresh(name) for name in sorted(own & seen) if graph is not main}
        names.to_restore |= {new[name]: name for name in _ends(graph) & own if in_vendor_op}
        seen.update(own)
        scope = outer.new_child(new)
        if any(scope.maps):
            rename_values(graph, lambda name: scope.get(name, name))
        for node in graph.node:
            for _, inner in subgraphs(node):
                visit(inner, scope, bool(node.domain))

    visit(main, ChainMap(), in_vendor_op=False)
    return names


def rename(graph: GraphProto, new: Mapping[str, str]) -> None:
    """In the graph and those inside it."""
    for each in all_graphs(graph) if new else ():
        rename_values(each, lambda name: new.get(name, name))


def _ends(graph: GraphProto) -> set[str]:
    return {value.name for value in (*graph.input, *graph.output)}


def _own(graph: GraphProto) -> set[str]:
    return input_and_weight_names(graph) | output_names_of(graph.node)
