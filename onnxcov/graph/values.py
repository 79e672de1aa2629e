"""The types and sizes of a graph's values."""

from functools import lru_cache
from typing import NamedTuple

from onnx import GraphProto, TensorProto, TypeProto

from onnxcov.operators.types import ELEMENT_TYPES

_ELEMENT_NAMES = {
    **{number: name.lower() for name, number in TensorProto.DataType.items() if number},
    **dict(enumerate(ELEMENT_TYPES, start=1)),
}


class ValueType(NamedTuple):
    name: str | None = None
    sizes: tuple[int | None, ...] | None = None

    @property
    def rank(self) -> int | None:
        return None if self.sizes is None else len(self.sizes)


UNKNOWN = ValueType()


def element_name(data_type: int) -> str | None:
    return _ELEMENT_NAMES.get(data_type)


def type_name(proto: TypeProto) -> str | None:
    """The type as `operators.types` writes it."""
    match proto.WhichOneof("value"):
        case "tensor_type":
            return element_name(proto.tensor_type.elem_type)
        case "sparse_tensor_type":
            parts = ["sparse_tensor", element_name(proto.sparse_tensor_type.elem_type)]
        case "sequence_type":
            parts = ["seq", type_name(proto.sequence_type.elem_type)]
        case "optional_type":
            parts = ["optional", type_name(proto.optional_type.elem_type)]
        case "map_type":
            parts = ["map", element_name(proto.map_type.key_type), type_name(proto.map_type.value_type)]
        case _:
            return None
    return None if None in parts else f"{parts[0]}({','.join(map(str, parts[1:]))})"


def declared_types(graph: GraphProto) -> dict[str, ValueType]:
    """What the graph says of its own values. Its inputs are all there, as they hide outer values."""
    types = dict.fromkeys((value.name for value in graph.input), UNKNOWN)
    for values in (graph.value_info, graph.output, graph.input):
        for value in values[:]:
            if (found := _value_type(value.type.SerializeToString())).name:
                types[value.name] = found
    for tensor in graph.initializer[:]:
        types[tensor.name] = _stored_type(tensor.data_type, *tensor.dims[:])
    for sparse in graph.sparse_initializer:
        types[sparse.values.name] = _stored_type(sparse.values.data_type, *sparse.dims)
    return types


@lru_cache(maxsize=4096)
def _stored_type(data_type: int, *sizes: int) -> ValueType:
    return ValueType(element_name(data_type), sizes)


@lru_cache(maxsize=4096)
def _value_type(serialized: bytes) -> ValueType:
    proto = TypeProto.FromString(serialized)
    tensor = proto.tensor_type
    sizes = tuple([size if (size := dim.dim_value) > 0 else None for dim in tensor.shape.dim[:]])
    return ValueType(type_name(proto), sizes if tensor.HasField("shape") else None)
