"""onnx's shape inference, in time that grows with the model.

For each subgraph, onnx copies the types of all the values before it. So a graph with thousands of subgraphs
is handed over in slices, each with no more than what it reads from the earlier ones.
"""

from collections.abc import Sequence

from google.protobuf.message import EncodeError
from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto, shape_inference

from onnxcov.graph.walker import all_graphs, made_names, needed_names, subgraphs

MOST_COPIES = 5_000_000
"""Subgraphs times values, above which a model is sliced."""
SLICE_NODES = 100
MOST_COPIES_IN_A_SLICE = 500_000_000
"""A subgraph is not sliced. Past this, its values keep the types that the file and the schemas give."""

_SMALL_MODEL_BYTES = 100_000  # too few for that many subgraphs and values, so they are not counted


def with_inferred_types(model: ModelProto) -> ModelProto:
    """A copy of a prepared model with what onnx can add, or the model itself where that fails."""
    try:
        model = _without_doubtful_ranks(model)
        if model.ByteSize() < _SMALL_MODEL_BYTES or _copies(model.graph) <= MOST_COPIES:
            return _at_once(model)
    except EncodeError:  # over 2 GB
        return model
    whole = ModelProto()
    whole.CopyFrom(model)
    slicer, nodes = _Slicer(whole), whole.graph.node[:]
    for start in range(0, len(nodes), SLICE_NODES):
        slicer.infer(nodes[start : start + SLICE_NODES])
    return whole


def _without_doubtful_ranks(model: ModelProto) -> ModelProto:
    """A `Squeeze` without axes gives another rank at a batch of 1 than the one that the exporter saw.

    So what the file declares of the shapes after it is dropped. An empty list of axes is dropped too:
    runtimes take it for none, and onnx's inference does not.
    """
    if not _rank_changers(model.graph):
        return model
    copy = ModelProto()
    copy.CopyFrom(model)
    doubtful = set[str]()
    for node in _rank_changers(copy.graph):
        doubtful.update(node.output)
        if node.op_type == "Squeeze":
            del node.input[1:], node.attribute[:]
    _forget_shapes(copy.graph, doubtful)
    return copy


def _rank_changers(main: GraphProto) -> list[NodeProto]:
    """Also an `If` that squeezes in a branch, which is how PyTorch drops an axis only where it is 1."""
    graphs = list(all_graphs(main))
    squeezes = [node for graph in graphs for node in graph.node if node.op_type == "Squeeze"]
    if not squeezes:
        return []
    empty = {"", *(tensor.name for graph in graphs for tensor in graph.initializer if 0 in tensor.dims)}
    found = []
    for node in (node for graph in graphs for node in graph.node):
        if node.op_type == "Constant":
            if any(0 in a.t.dims or (a.name == "value_ints" and not a.ints) for a in node.attribute):
                empty.update(node.output)
        elif node.op_type == "If" and any(n.op_type == "Squeeze" for a in node.attribute for n in a.g.node):
            found.append(node)
    return found + [
        n for n in squeezes if empty.issuperset(n.input[1:]) and not any(a.ints for a in n.attribute)
    ]


def _forget_shapes(graph: GraphProto, doubtful: set[str]) -> None:
    """Of the doubtful values and of all that follow from them, which join them."""
    for node in graph.node:
        inner = [subgraph for _, subgraph in subgraphs(node)]
        for subgraph in inner:
            _forget_shapes(subgraph, doubtful)
        if not doubtful.isdisjoint([*node.input, *(value.name for each in inner for value in each.output)]):
            doubtful.update(filter(None, node.output))
    for value in (*graph.value_info, *graph.output):
        if value.name in doubtful and value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")


def _at_once(model: ModelProto) -> ModelProto:
    try:
        return shape_inference.infer_shapes(model)
    except Exception:  # its C++ errors arrive as many Python types
        return model


def _copies(graph: GraphProto) -> int:
    values = [len(each.node) + len(each.initializer) + len(each.input) for each in all_graphs(graph)]
    return (len(values) - 1) * sum(values)


class _Slicer:
    """Adds the types to its model."""

    def __init__(self, model: ModelProto) -> None:
        self._model, graph = model, model.graph
        self._inputs = {value.name: value for value in graph.input}
        self._declared = {value.name: value for value in (*graph.value_info, *graph.output)}
        self._dense = {tensor.name: tensor for tensor in graph.initializer}
        self._sparse = {sparse.values.name: sparse for sparse in graph.sparse_initializer}
        self._constants = {name: n for n in graph.node if n.op_type == "Constant" for name in n.output}

    def infer(self, nodes: Sequence[NodeProto]) -> None:
        made, graph = made_names(nodes) - {""}, self._model.graph
        part = self._with_sources(sorted(set().union(*map(needed_names, nodes)) - made))
        part.graph.node.extend(nodes)
        part.graph.value_info.extend(self._declared[name] for name in sorted(made) if name in self._declared)
        if _copies(part.graph) > MOST_COPIES_IN_A_SLICE:
            return
        typed = _at_once(part).graph
        for node, with_typed_subgraphs in zip(nodes, typed.node[-len(nodes) :], strict=True):
            if node.attribute and node.op_type != "Constant":
                node.CopyFrom(with_typed_subgraphs)
        for value in typed.value_info:
            if value.name in made:
                if value.name not in self._declared:
                    self._declared[value.name] = graph.value_info.add()
                self._declared[value.name].CopyFrom(value)

    def _with_sources(self, names: Sequence[str]) -> ModelProto:
        """A model that has these values and nothing else. Constants come whole, as they can decide a rank."""
        part = ModelProto(ir_version=self._model.ir_version, opset_import=self._model.opset_import)
        graph = part.graph
        for name in names:
            if name in self._inputs:
                graph.input.append(self._inputs[name])
            if name in self._dense:
                graph.initializer.append(self._dense[name])
            elif name in self._sparse:
                graph.sparse_initializer.append(self._sparse[name])
            elif name in self._constants:
                graph.node.append(self._constants[name])
            elif name not in self._inputs:
                graph.input.append(self._declared.get(name) or ValueInfoProto(name=name))
        return part
