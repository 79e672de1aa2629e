"""The types and sizes of a graph's values, and the elements of small ones."""

from functools import lru_cache
from math import isfinite, prod
from typing import NamedTuple

from onnx import AttributeProto, GraphProto, TensorProto, TypeProto, helper, numpy_helper

from onnxcov.operators.types import ELEMENT_TYPES

Numbers = tuple[float, ...]
MOST_NUMBERS = 16
MOST_AXES = 32
FLOATS = (None, "float", "float16", "bfloat16", "double")
"""None is among them, as a type that is not known may be one."""

_ELEMENT_NAMES = {
    **{number: name.lower() for name, number in TensorProto.DataType.items() if number},
    **dict(enumerate(ELEMENT_TYPES, start=1)),
}
_PLAIN_FIELDS: dict[int, str] = {
    TensorProto.FLOAT: "float_data",
    TensorProto.INT64: "int64_data",
    **dict.fromkeys((TensorProto.INT32, TensorProto.INT8, TensorProto.UINT8), "int32_data"),
}
"""The typed fields that hold the elements as they are."""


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


@lru_cache(maxsize=1 << 13)
def _value_type(serialized: bytes) -> ValueType:
    proto = TypeProto.FromString(serialized)
    tensor = proto.tensor_type
    sizes = tuple([size if (size := dim.dim_value) > 0 else None for dim in tensor.shape.dim[:]])
    return ValueType(type_name(proto), sizes if tensor.HasField("shape") else None)


def scalar_of(numbers: Numbers | None) -> float | None:
    """Of a tensor of one element."""
    return float(numbers[0]) if numbers and len(numbers) == 1 and isfinite(numbers[0]) else None


def held_by(attribute: AttributeProto) -> tuple[Numbers | None, tuple[int, ...] | None]:
    """For a `Constant`'s attribute: its elements, if they are few, and the shape of its tensor."""
    if attribute.name in ("value_float", "value_int"):
        return (attribute.f or attribute.i,), None
    if attribute.name in ("value_floats", "value_ints"):
        return tuple((attribute.floats or attribute.ints)[: MOST_NUMBERS + 1]), None
    return numbers_of(attribute.t), tuple(attribute.t.dims[:]) if attribute.name == "value" else None


def numbers_of(tensor: TensorProto) -> Numbers | None:
    """The elements of a tensor, if they are few."""
    if (
        tensor.data_location
        or len(dims := tensor.dims[:]) > MOST_AXES
        or (count := prod(dims)) > MOST_NUMBERS
    ):
        return None
    raw = tensor.raw_data
    if raw:
        return _decoded(tensor.data_type, raw)
    if tensor.data_type not in _PLAIN_FIELDS:
        return _elements(tensor)
    numbers = tuple(getattr(tensor, _PLAIN_FIELDS[tensor.data_type])[: MOST_NUMBERS + 1])
    return numbers if len(numbers) == count else None


@lru_cache(maxsize=1 << 12)
def _decoded(data_type: int, raw: bytes) -> Numbers | None:
    try:
        count = len(raw) // helper.tensor_dtype_to_np_dtype(data_type).itemsize
    except KeyError:
        return None
    return _elements(TensorProto(data_type=data_type, dims=[count], raw_data=raw))


def _elements(tensor: TensorProto) -> Numbers | None:
    try:
        array = numpy_helper.to_array(tensor).ravel()
        return tuple(array.astype(int if array.dtype.kind in "biu" else float, casting="same_kind").tolist())
    except (ValueError, TypeError, KeyError):
        return None
