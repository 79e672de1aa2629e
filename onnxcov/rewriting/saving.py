"""Writing a rewritten model so that it stands on its own, away from the original's folder."""

import hashlib
from pathlib import Path
from typing import BinaryIO

from onnx import ModelProto, TensorProto, numpy_helper
from onnx.external_data_helper import uses_external_data

from onnxcov.base.errors import ModelError
from onnxcov.executor.weights import extent, read_tensor
from onnxcov.graph.loading import load_model
from onnxcov.graph.reader import SMALL_BYTES
from onnxcov.graph.walker import all_tensors

MOST_INLINE_BYTES = 1_500_000_000
"""Protobuf stops at 2 GB."""

_DIGEST_KEY = "onnxcov.data_sha256"
_PAGE_BYTES = 1 << 16  # the largest that systems map, which runtimes do with large weights
_CHUNK_BYTES = 16 << 20


def data_file(path: Path) -> Path:
    return path.with_name(path.name + ".data")


def wrote_data_file(path: Path) -> bool:
    """Whether the data file beside `path` is as an earlier `save` left it."""
    data = data_file(path)
    if data.is_symlink() or not data.is_file():
        return False
    try:
        recorded = {entry.key: entry.value for entry in load_model(path).metadata_props}
        return recorded.get(_DIGEST_KEY) == _digest(data)
    except (ModelError, OSError):
        return False


def external_files(model: ModelProto, folder: Path) -> set[Path]:
    """Raises if one is missing, cut short or outside the folder."""
    return {extent(tensor, folder)[0] for tensor in all_tensors(model) if uses_external_data(tensor)}


def save(model: ModelProto, folder: Path, path: Path) -> None:
    """`folder` holds its external data. With any, or with too many weights, they go to `data_file(path)`."""
    for entry in [entry for entry in model.metadata_props if entry.key == _DIGEST_KEY]:
        model.metadata_props.remove(entry)
    tensors = list(all_tensors(model))
    for tensor in filter(uses_external_data, tensors):
        source, offset, size = extent(tensor, folder)
        if size <= SMALL_BYTES:  # shape inference reads shapes and axes only from the model's own file
            with source.open("rb") as file:
                file.seek(offset)
                tensor.raw_data = file.read(size)
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    if any(map(uses_external_data, tensors)) or sum(t.ByteSize() for t in tensors) > MOST_INLINE_BYTES:
        with data_file(path).open("wb") as data:
            for tensor in tensors:
                stored = _as_raw(tensor)
                if uses_external_data(tensor) or len(stored.raw_data) > SMALL_BYTES:
                    _move(stored, folder, data, data_file(path).name)
                    if stored is not tensor:
                        tensor.CopyFrom(stored)
        model.metadata_props.add(key=_DIGEST_KEY, value=_digest(data_file(path)))
    path.write_bytes(model.SerializeToString())


def _as_raw(tensor: TensorProto) -> TensorProto:
    """Numbers in a typed field, such as `float_data`, are given as bytes in a new tensor."""
    if uses_external_data(tensor) or tensor.HasField("raw_data") or tensor.data_type == TensorProto.STRING:
        return tensor
    return numpy_helper.from_array(read_tensor(tensor), tensor.name)


def _move(tensor: TensorProto, folder: Path, data: BinaryIO, location: str) -> None:
    source, offset, size = (
        extent(tensor, folder) if uses_external_data(tensor) else (None, 0, len(tensor.raw_data))
    )
    data.write(bytes(-data.tell() % (_PAGE_BYTES if size >= _PAGE_BYTES * 16 else 64)))
    entries = {"location": location, "offset": str(data.tell()), "length": str(size)}
    if source:
        with source.open("rb") as file:
            file.seek(offset)
            for done in range(0, size, _CHUNK_BYTES):
                data.write(file.read(min(_CHUNK_BYTES, size - done)))
    else:
        data.write(tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
