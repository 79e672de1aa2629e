"""Every tensor of a model, wherever it stands."""

from collections.abc import Iterable, Iterator

from onnx import AttributeProto, GraphProto, ModelProto, SparseTensorProto, TensorProto


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Those of the graph, its subgraphs and the local functions, dense and sparse."""
    yield from _of_graph(model.graph)
    for function in model.functions:
        yield from _of_attributes(function.attribute_proto)
        for node in function.node:
            yield from _of_attributes(node.attribute)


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
