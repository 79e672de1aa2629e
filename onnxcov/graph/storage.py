"""Where a tensor's bytes are, in the model or in a file, and how many."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from onnx import TensorProto, helper

from onnxcov.base.errors import ModelError

PACKED_BITS: Mapping[int, int] = {
    **dict.fromkeys((TensorProto.INT2, TensorProto.UINT2), 2),
    **dict.fromkeys((TensorProto.INT4, TensorProto.UINT4, TensorProto.FLOAT4E2M1), 4),
    **dict.fromkeys((TensorProto.FLOAT6E2M3, TensorProto.FLOAT6E3M2), 6),
}
"""Types that are stored several to a byte, with their widths."""

_CHUNK_BYTES = 4 << 20


@dataclass(frozen=True)
class Extent:
    """Some bytes of a file."""

    path: Path
    offset: int
    size: int

    def __len__(self) -> int:
        return self.size

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for done in range(0, self.size, _CHUNK_BYTES):
                if len(chunk := file.read(wanted := min(_CHUNK_BYTES, self.size - done))) < wanted:
                    raise ModelError(f"{self.path.name} became shorter while it was read")
                yield chunk


def raw_size(tensor: TensorProto) -> int:
    """The bytes that its type and shape call for. Raises KeyError for an unknown type."""
    bits = 8 * helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
    return (math.prod(tensor.dims) * PACKED_BITS.get(tensor.data_type, bits) + 7) // 8


def external_entries(tensor: TensorProto) -> dict[str, str]:
    """Its `location`, `offset` and `length`, as far as it has them."""
    return {entry.key: entry.value for entry in tensor.external_data}


def store_inline(tensor: TensorProto, content: bytes) -> None:
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    tensor.raw_data = content


def store_at(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    """Makes it refer to bytes that a file has."""
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": offset, "length": length}.items():
        tensor.external_data.add(key=key, value=str(value))
