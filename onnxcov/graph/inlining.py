"""Replacing calls to functions by their bodies.

onnx's own inliner leaves a call in place when the function's opset differs from the model's, and sets no
bound on the result; a census needs both.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import count

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, helper

from onnxcov.base.errors import ModelError
from onnxcov.graph.walker import all_graphs, subgraphs, walk
from onnxcov.operators.names import DEFAULT_DOMAINS, operator_name

MAX_INLINED_NODES = 1_000_000
MAX_INLINED_BYTES = 1 << 30
MAX_CALL_DEPTH = 100

_OWN_OPSET = "onnxcov.opset"
_FunctionKey = tuple[str, str]


def opsets_from(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The opset of each domain, with `ai.onnx` as the empty domain. Of two, onnx.proto takes the highest."""
    opsets: dict[str, int] = {}
    for entry in imports:
        domain = "" if entry.domain in DEFAULT_DOMAINS else entry.domain
        opsets[domain] = max(entry.version, opsets.get(domain, entry.version))
    return opsets


def opset_of(node: NodeProto, opsets: Mapping[str, int]) -> int | None:
    """The model's opset for the node's domain, unless it came from a function that imports another."""
    for entry in node.metadata_props or ():
        if entry.key == _OWN_OPSET and entry.value.isdecimal():
            return int(entry.value[:9])
    return opsets.get(node.domain)


def expand_call(call: NodeProto, function: FunctionProto, prefix: str) -> list[NodeProto]:
    """The function's nodes on the call's values and attributes. Its own values' names get the prefix."""
    arguments = {"": "", **dict.fromkeys(function.input, "")}
    arguments.update(zip(function.input, call.input, strict=False))
    passed_through = []
    for formal, actual in zip(function.output, call.output, strict=False):
        if actual and formal in arguments:
            passed_through.append(helper.make_node("Identity", [arguments[formal]], [actual]))
        elif actual:
            arguments[formal] = actual
    body = GraphProto(node=function.node)
    for graph in all_graphs(body):
        rename_values(graph, lambda name: arguments.get(name, f"{prefix}{name}"))
    # After the renaming, as a graph that the caller passes in speaks of the caller's values.
    given = {attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)}
    for site in list(walk(body)):
        _bind_attributes(site.node, given)
    for node in body.node:
        node.name = f"{call.name or call.op_type}/{node.name or node.op_type}"[-200:]
    return [*body.node, *passed_through]


def inline_functions(model: ModelProto) -> None:
    """Replace every call to a local function, in place, and drop the functions."""
    if not model.functions:
        return
    inliner = _Inliner(model)
    inliner.refuse_runaway(model.graph)
    inliner.inline_graph(model.graph, depth=0)
    del model.functions[:]


class _Inliner:
    def __init__(self, model: ModelProto) -> None:
        self.model = model
        self.functions = {(operator_name(f.domain, f.name), f.overload): f for f in model.functions}
        self.opsets = opsets_from(model.opset_import)
        self.serials = count()
        self.nodes_made = self.bytes_passed = 0
        self.mentions: dict[_FunctionKey, tuple[Counter[str], Counter[str]]] = {}

    def refuse_runaway(self, graph: GraphProto) -> None:
        """Find recursion and explosive growth from the call graph, before anything is copied."""
        calls: dict[_FunctionKey, list[_FunctionKey]] = {}
        sizes: dict[_FunctionKey, tuple[int, int]] = {}
        top_calls = [key for key in map(_key, _nodes_in(graph)) if key in self.functions]
        waiting = list(top_calls)
        while waiting:
            if (key := waiting.pop()) not in calls:
                inner = [_key(node) for node in _nodes_in(GraphProto(node=self.functions[key].node))]
                calls[key] = [callee for callee in inner if callee in self.functions]
                sizes[key] = (len(inner), self.functions[key].ByteSize())
                waiting += calls[key]
        try:
            callees_first = list(TopologicalSorter(calls).static_order())
        except CycleError as error:
            raise ModelError(f"the function {error.args[1][0][0]} calls itself") from None

        def total(keys: Iterable[_FunctionKey]) -> tuple[int, int]:
            nodes, size = map(sum, zip((0, 0), *(sizes[key] for key in keys), strict=True))
            if nodes > MAX_INLINED_NODES or size > MAX_INLINED_BYTES:
                raise _too_many_nodes()
            return nodes, size

        for key in callees_first:
            sizes[key] = total([key, *calls[key]])
        total(top_calls)

    def inline_graph(self, graph: GraphProto, depth: int) -> None:
        nodes = list(self._inlined(graph.node, depth))
        if any(_key(node) in self.functions for node in graph.node):
            del graph.node[:]
            graph.node.extend(nodes)
            make_node_names_unique(graph.node)

    def _inlined(self, nodes: Iterable[NodeProto], depth: int) -> Iterator[NodeProto]:
        if depth > MAX_CALL_DEPTH:
            raise ModelError(f"its functions and subgraphs are nested more than {MAX_CALL_DEPTH} deep")
        for node in nodes:
            if function := self.functions.get(_key(node)):
                self._refuse_large_arguments(node, function)
                body = expand_call(node, function, f"{function.name}#{next(self.serials)}/")
                self._adopt(body, function)
                yield from self._inlined(body, depth + 1)
            else:
                for _, graph in subgraphs(node):
                    self.inline_graph(graph, depth + 1)
                yield node

    def _refuse_large_arguments(self, call: NodeProto, function: FunctionProto) -> None:
        """An attribute or name is copied to every place that mentions it, unseen by the call graph."""
        if _key(call) not in self.mentions:
            inner = list(_nodes_in(GraphProto(node=function.node)))
            self.mentions[_key(call)] = (
                Counter(attribute.ref_attr_name for node in inner for attribute in node.attribute),
                Counter(name for node in inner for name in (*node.input, *node.output)),
            )
        references, names = self.mentions[_key(call)]
        nodes = self.nodes_made
        for attribute in {a.name: a for a in (*function.attribute_proto, *call.attribute)}.values():
            if copies := attribute.name and references[attribute.name]:
                self.bytes_passed += copies * attribute.ByteSize()
                nodes += copies * sum(1 for g in (attribute.g, *attribute.graphs) for _ in _nodes_in(g))
        for formals, actuals in ((function.input, call.input), (function.output, call.output)):
            self.bytes_passed += sum(names[f] * len(a) for f, a in zip(formals, actuals, strict=False))
        self.bytes_passed += names.total() * len(function.name)  # the prefix of its own values
        if nodes > MAX_INLINED_NODES or self.bytes_passed > MAX_INLINED_BYTES:
            raise _too_many_nodes()

    def _adopt(self, body: list[NodeProto], function: FunctionProto) -> None:
        """Import the function's domains, and mark the nodes for which the model's opset would be wrong."""
        own = opsets_from(function.opset_import)
        for domain in own.keys() - self.opsets.keys():
            self.opsets[domain] = own[domain]
            self.model.opset_import.add(domain=domain, version=own[domain])
        for top in body:
            for node in (top, *(inner for _, graph in subgraphs(top) for inner in _nodes_in(graph))):
                domain = "" if node.domain in DEFAULT_DOMAINS else node.domain
                if domain in own and own[domain] != self.opsets[domain]:
                    node.metadata_props.add(key=_OWN_OPSET, value=str(own[domain]))
                self.nodes_made += 1
        if self.nodes_made > MAX_INLINED_NODES:  # graphs passed as attributes escape the call graph
            raise _too_many_nodes()


def _too_many_nodes() -> ModelError:
    limits = f"{MAX_INLINED_NODES:,} nodes or {MAX_INLINED_BYTES >> 30} GB"
    return ModelError(f"its functions expand to more than the limit of {limits}")


def _key(node: NodeProto) -> _FunctionKey:
    return operator_name(node.domain, node.op_type), node.overload


def _nodes_in(graph: GraphProto) -> Iterator[NodeProto]:
    return (site.node for site in walk(graph))


def make_node_names_unique(nodes: Iterable[NodeProto]) -> None:
    """ONNX Runtime refuses two nodes of one name, which inlining easily makes."""
    taken, serials = set[str](), Counter[str]()
    for node in nodes:
        name = stem = node.name
        while name and name in taken:
            serials[stem] += 1
            node.name = name = f"{stem}_{serials[stem]}"
        taken.add(name)


def rename_values(graph: GraphProto, rename: Callable[[str], str]) -> None:
    for node in graph.node:
        node.input[:] = [rename(name) for name in node.input]
        node.output[:] = [rename(name) for name in node.output]
    for value in (*graph.input, *graph.output, *graph.value_info):
        value.name = rename(value.name)
    for tensor in (*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)):
        tensor.name = rename(tensor.name)


def _bind_attributes(node: NodeProto, given: Mapping[str, AttributeProto]) -> None:
    for position in reversed(range(len(node.attribute))):
        attribute = node.attribute[position]
        if not attribute.ref_attr_name:
            continue
        if (value := given.get(attribute.ref_attr_name)) is None:
            del node.attribute[position]
        else:
            name = attribute.name
            attribute.CopyFrom(value)
            attribute.name = name
