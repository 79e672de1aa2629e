"""onnx's shape inference, in time that grows with the model.

For each subgraph, onnx copies the types of all the values before it. So a graph with thousands of subgraphs
is handed over in slices, each with no more than what it reads from the earlier ones.
"""

from collections.abc import Sequence

from google.protobuf.message import EncodeError
from onnx import ModelProto, NodeProto, ValueInfoProto, shape_inference

from onnxcov.graph.outline import Outline, outline_of
from onnxcov.graph.walker import needed_names, output_names_of

MOST_COPIES = 5_000_000
"""Subgraphs times values, above which a model is sliced."""
SLICE_NODES = 100
MOST_COPIES_IN_A_SLICE = 500_000_000
"""A subgraph is not sliced. Past this, its values keep the types that the file and the schemas give."""


def with_inferred_types(model: ModelProto, outline: Outline | None = None) -> ModelProto:
    """A copy of a prepared model with what onnx can add, or the model itself where that fails.

    Given the model's outline, it may change both, which saves a copy.
    """
    try:
        if outline is None:
            outline = outline_of(model.graph)
            if _rank_changers(outline):
                original, model = model, ModelProto()
                model.CopyFrom(original)
                outline = outline_of(model.graph)
        _drop_doubtful_ranks(outline)
        if _copies(outline) <= MOST_COPIES:
            return _at_once(model)
        model.ByteSize()
    except EncodeError:  # over 2 GB
        return model
    whole = ModelProto()
    whole.CopyFrom(model)
    slicer, nodes = _Slicer(whole), whole.graph.node[:]
    for start in range(0, len(nodes), SLICE_NODES):
        slicer.infer(nodes[start : start + SLICE_NODES])
    return whole


def _drop_doubtful_ranks(main: Outline) -> None:
    """A `Squeeze` without axes gives another rank at a batch of 1 than the one that the exporter saw.

    So what the file declares of the shapes after it is dropped. An empty list of axes is dropped too:
    runtimes take it for none, and onnx's inference does not.
    """
    doubtful = set[str]()
    for outline, at in _rank_changers(main):
        doubtful.update(outline.outputs[at])
        if outline.op_types[at] == "Squeeze" and at not in outline.inner:  # a subgraph must stay
            node = outline.nodes[at]
            del node.input[1:], node.attribute[:], outline.inputs[at][1:], outline.attributes[at][:]
    if doubtful:
        _forget_shapes(main, doubtful)


def _rank_changers(main: Outline) -> list[tuple[Outline, int]]:
    """Also an `If` that squeezes in a branch, which is how PyTorch drops an axis only where it is 1."""
    outlines = list(main.with_inner())
    squeezes = [(each, at) for each in outlines for at, op in enumerate(each.op_types) if op == "Squeeze"]
    axes = {name for each, at in squeezes for name in each.inputs[at][1:]}
    empty, found = {""}, []
    for each in outlines if squeezes else ():
        if axes:
            empty.update(t.name for t in each.scope.graph.initializer[:] if t.name in axes and 0 in t.dims)
            for op, outputs, attributes in zip(each.op_types, each.outputs, each.attributes, strict=True):
                is_axes = op == "Constant" and not axes.isdisjoint(outputs)
                if is_axes and any(
                    0 in a.t.dims or (a.name == "value_ints" and not a.ints) for a in attributes
                ):
                    empty.update(outputs)
        for at, held in each.inner.items():
            if each.op_types[at] == "If" and any("Squeeze" in inner.op_types for _, inner in held):
                found.append((each, at))
    return found + [
        (each, at)
        for each, at in squeezes
        if empty.issuperset(each.inputs[at][1:]) and not any(a.ints for a in each.attributes[at])
    ]


def _forget_shapes(outline: Outline, doubtful: set[str]) -> None:
    """Of the doubtful values and of all that follow from them, which join them."""
    for at, read in enumerate(outline.inputs):
        for _, inner in outline.inner.get(at, ()):
            _forget_shapes(inner, doubtful)
        if at in outline.inner:
            read = read + [value.name for _, each in outline.inner[at] for value in each.scope.graph.output]
        if not doubtful.isdisjoint(read):
            doubtful.update(filter(None, outline.outputs[at]))
    for value in outline.scope.graph.value_info[:] + outline.scope.graph.output[:]:
        if value.name in doubtful and (declared := value.type).HasField("tensor_type"):
            declared.tensor_type.ClearField("shape")


def _at_once(model: ModelProto) -> ModelProto:
    try:
        return shape_inference.infer_shapes(model)
    except Exception:  # its C++ errors arrive as many Python types
        return model


def _copies(outline: Outline) -> int:
    graphs = [each.scope.graph for each in outline.with_inner()]
    values = [len(each.node) + len(each.initializer) + len(each.input) for each in graphs]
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
        made, graph = output_names_of(nodes) - {""}, self._model.graph
        read = set().union(*map(needed_names, nodes)) - made
        if not all(isinstance(name, str) for name in read | made):  # not UTF-8, so protobuf cannot write it
            return
        part = self._with_sources(sorted(read))
        part.graph.node.extend(nodes)
        part.graph.value_info.extend(self._declared[name] for name in sorted(made) if name in self._declared)
        if _copies(outline_of(part.graph)) > MOST_COPIES_IN_A_SLICE:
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
