"""A large model whose weights stay in its file: they become external data at their offsets in that file.

Protobuf would hold them once more for each copy of the model, and twice more to read or write it.
"""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, Generic, NamedTuple, TypeVar

from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from onnxcov.base.errors import ModelError
from onnxcov.graph.formats import HEAD_BYTES, parse_binary, refuse_non_model, text_format
from onnxcov.graph.loading import MAX_MODEL_BYTES, load_model
from onnxcov.graph.reader import (
    LENGTH_DELIMITED,
    MAX_DEPTH,
    Field,
    Wire,
    WireError,
    encode_varint,
    is_kept_to_run,
)
from onnxcov.graph.storage import Extent, raw_size, store_at
from onnxcov.graph.walker import external_files

LEAST_FILE_BYTES = 16 << 20
LEAST_TENSOR_BYTES = 64 << 10
"""ONNX Runtime maps each external tensor, and Linux allows a process 65,530 maps."""

# By field number: the way to initializers and to the values of Constant nodes, in subgraphs too.
# Runtimes look for no external data in other attributes.
_INNER: Mapping[str, Mapping[int, str]] = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "constant": {5: "value"},
    "attribute": {6: "graph"},
    "value": {5: "tensor"},
}
_OP_TYPE, _DOMAIN, _RAW_DATA = 4, 7, 9
_DATA_FIELDS = (4, 5, 6, 7, _RAW_DATA, 10, 11)
# Packed `float_data` and `double_data` are the same bytes as raw data.
_LIKE_RAW: Mapping[int, tuple[int, ...]] = {
    4: (TensorProto.FLOAT, TensorProto.COMPLEX64),
    10: (TensorProto.DOUBLE, TensorProto.COMPLEX128),
}

Piece = TypeVar("Piece", bytes, bytes | Extent)


class InPlace(NamedTuple):
    model: ModelProto
    folder: Path
    """Where its external data is."""
    location: str = ""
    """What its tensors call the model's own file. Empty if it was loaded whole."""


def load_in_place(path: Path) -> InPlace:
    """As `load_model`, which it leaves small files to, and those that it cannot take apart."""
    with suppress(OSError, WireError, DecodeError, ModelError):
        if LEAST_FILE_BYTES <= path.stat().st_size < MAX_MODEL_BYTES and not text_format(path.name):
            # External data may not be a link that leaves its folder, so the file goes by its real name.
            real = Path(os.path.realpath(path)) if path.is_symlink() else path
            if _can_be_a_location(real):
                model = parse_binary(_without_weights(real))
                if real == path or set(external_files(model)) <= {real.name}:
                    return InPlace(model, real.parent, real.name)
    return InPlace(load_model(path), path.parent)


def write_whole(model: ModelProto, file: BinaryIO, find: Callable[[TensorProto], Extent]) -> None:
    """Writes a model with its external tensors as raw data, a chunk at a time. `find` says where each is."""
    content = model.SerializeToString()

    def may_refer(field: Field) -> bool:
        return content.find(b"location", field.payload, field.end) >= 0

    wire = Wire(io.BytesIO(content), len(content))
    for piece in _Splicer(wire, may_refer, partial(_with_bytes, wire, find)).pieces("model", 0, wire.size):
        file.writelines(piece.chunks() if isinstance(piece, Extent) else [piece])


def _can_be_a_location(path: Path) -> bool:
    """On every system, and as UTF-8."""
    name = path.name
    return PureWindowsPath(name).name == name == name.strip() and str(path).isprintable()


def _without_weights(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        wire = Wire(file, os.fstat(file.fileno()).st_size)
        refuse_non_model(wire.take(0, min(HEAD_BYTES, wire.size)))
        splicer = _Splicer(wire, _is_large, partial(_as_reference, wire, path.name))
        return b"".join(splicer.pieces("model", 0, wire.size))


def _is_large(field: Field) -> bool:
    return field.end - field.payload >= LEAST_TENSOR_BYTES


def _as_reference(wire: Wire, location: str, start: int, end: int) -> list[bytes]:
    """A tensor as external data; or as it is, unless one field holds just the bytes of its shape."""
    data, others = list[Field](), bytearray()
    for field in wire.fields(start, end):
        if field.number not in _DATA_FIELDS:
            others += wire.take(field.start, field.end)
        elif data or field.wire_type != LENGTH_DELIMITED:
            return [wire.take(start, end)]
        else:
            data.append(field)
    tensor = TensorProto.FromString(bytes(others))
    if not data or not _can_stay(tensor, data[0]):
        return [wire.take(start, end)]
    store_at(tensor, location, data[0].payload, raw_size(tensor))
    return [tensor.SerializeToString()]


def _can_stay(tensor: TensorProto, data: Field) -> bool:
    size, kind = data.end - data.payload, tensor.data_type
    if tensor.data_location or tensor.HasField("segment") or min(tensor.dims, default=0) < 0:
        return False
    if is_kept_to_run(kind, size):  # shape inference may read it, and reads no external data
        return False
    is_raw = (
        kind != TensorProto.STRING if data.number == _RAW_DATA else kind in _LIKE_RAW.get(data.number, ())
    )
    try:
        return is_raw and raw_size(tensor) == size
    except KeyError:
        return False


def _with_bytes(
    wire: Wire, find: Callable[[TensorProto], Extent], start: int, end: int
) -> list[bytes | Extent]:
    tensor = TensorProto.FromString(content := wire.take(start, end))
    if tensor.data_location != TensorProto.EXTERNAL:
        return [content]
    stored = find(tensor)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return [tensor.SerializeToString(), _header(_RAW_DATA, [stored]), stored]


def _header(number: int, payload: Sequence[bytes | Extent]) -> bytes:
    return encode_varint(number << 3 | LENGTH_DELIMITED) + encode_varint(sum(map(len, payload)))


@dataclass(frozen=True)
class _Splicer(Generic[Piece]):
    """Copies a model on the wire, with something else in the place of its tensors."""

    wire: Wire
    enters: Callable[[Field], bool]
    """Other fields are copied unread."""
    tensor: Callable[[int, int], list[Piece]]
    """What stands for the tensor between two offsets."""

    def pieces(self, message: str, start: int, end: int, depth: int = 0) -> list[Piece]:
        if depth > MAX_DEPTH:
            raise WireError("nested too deep")
        if message == "tensor":
            return self.tensor(start, end)
        if message == "node" and self._is_constant(start, end):
            message = "constant"
        if message == "value" and sum(f.number in _INNER[message] for f in self.wire.fields(start, end)) > 1:
            return [self.wire.take(start, end)]  # protobuf would merge them into one tensor
        pieces: list[Piece] = []
        copied = start
        for field in self.wire.fields(start, end):
            inner = _INNER[message].get(field.number)
            if inner and field.wire_type == LENGTH_DELIMITED and self.enters(field):
                pieces.append(self.wire.take(copied, field.start))
                payload = self.pieces(inner, field.payload, field.end, depth + 1)
                pieces.append(_header(field.number, payload))
                pieces += payload
                copied = field.end
        pieces.append(self.wire.take(copied, end))
        return pieces

    def _is_constant(self, start: int, end: int) -> bool:
        names = (field for field in self.wire.fields(start, end) if field.number in (_OP_TYPE, _DOMAIN))
        texts = {field.number: self.wire.take(field.payload, field.end) for field in names}
        return texts.get(_OP_TYPE) == b"Constant" and texts.get(_DOMAIN, b"") in (b"", b"ai.onnx")
