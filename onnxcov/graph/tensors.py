"""Every tensor of a model, wherever it stands."""

from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from onnx import AttributeProto, GraphProto, ModelProto, SparseTensorProto, TensorProto


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Those of the graph, its subgraphs and the local functions, dense and sparse."""
    yield from _of_graph(model.graph)
    for function in model.functions:
        yield from _of_attributes(function.attribute_proto)
        for node in function.node:
            yield from _of_attributes(node.attribute)


def external_files(model: ModelProto) -> list[str]:
    """The files in or below the model's folder that hold its weights. No other may be read."""
    if b"location" not in model.SerializeToString():  # far quicker than the walk
        return []
    entries = (entry for tensor in all_tensors(model) for entry in tensor.external_data)
    # protobuf gives bytes for text that is not UTF-8.
    names = {entry.value for entry in entries if entry.key == "location" and isinstance(entry.value, str)}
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
