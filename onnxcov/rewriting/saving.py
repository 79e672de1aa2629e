"""Writing a rewritten model so that it stands on its own, away from the original's folder."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from onnx.external_data_helper import uses_external_data

from onnxcov.base.errors import ModelError
from onnxcov.executor.values import Array
from onnxcov.executor.weights import extent, read_tensor
from onnxcov.graph.in_place import LEAST_TENSOR_BYTES, load_in_place, write_whole
from onnxcov.graph.reader import SMALL_BYTES, is_kept_to_run
from onnxcov.graph.storage import PACKED_BITS, Extent, external_entries, raw_size, store_at, store_inline
from onnxcov.graph.walker import all_tensors

MOST_INLINE_BYTES = 1_500_000_000
"""Protobuf stops at 2 GB."""

_DIGEST_KEY = "onnxcov.data_sha256"
_PAGE_BYTES = 1 << 16  # the largest that systems map, which runtimes do with large weights
_ALIGNMENT = 64


@dataclass(frozen=True)
class Spill:
    """A scratch file for the large constants that a rewrite computes, which would add up in memory."""

    path: Path
    location: str = field(default_factory=lambda: uuid.uuid4().hex)
    """What their tensors call it, which no tensor of the model's own does."""

    def tensor(self, array: Array, name: str) -> TensorProto:
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        is_small = array.nbytes < LEAST_TENSOR_BYTES or is_kept_to_run(kind, array.nbytes)
        if is_small or kind in (TensorProto.STRING, *PACKED_BITS):
            return numpy_helper.from_array(array, name)
        tensor = TensorProto(name=name, data_type=kind, dims=array.shape)
        with self.path.open("ab") as file:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            store_at(tensor, self.location, file.tell(), array.nbytes)
            file.write(np.ravel(array).view(np.uint8).data)
        return tensor


def data_file(path: Path) -> Path:
    return path.with_name(path.name + ".data")


def wrote_data_file(path: Path) -> bool:
    """Whether the data file beside `path` is as an earlier `save` left it."""
    data = data_file(path)
    if data.is_symlink() or not data.is_file():
        return False
    try:
        recorded = {entry.key: entry.value for entry in load_in_place(path).model.metadata_props}
        return recorded.get(_DIGEST_KEY) == _digest(data)
    except (ModelError, OSError):
        return False


def external_files(model: ModelProto, folder: Path) -> set[Path]:
    """Raises if one is missing, cut short or outside the folder."""
    return {extent(tensor, folder).path for tensor in all_tensors(model) if uses_external_data(tensor)}


def save(model: ModelProto, folder: Path, path: Path, own: Mapping[str, Path] | None = None) -> None:
    """`folder` holds its external data. With any, or with too many weights, they go to `data_file(path)`.

    `own` has, by location, the files whose tensors count as the model's own: see `InPlace` and `Spill`.
    """
    for entry in [entry for entry in model.metadata_props if entry.key == _DIGEST_KEY]:
        model.metadata_props.remove(entry)
    tensors, find = list(all_tensors(model)), partial(_find, folder, own or {})
    for tensor in filter(uses_external_data, tensors):
        if (stored := find(tensor)).size <= SMALL_BYTES:  # shape inference reads no external data
            store_inline(tensor, b"".join(stored.chunks()))
    locations = {external_entries(t)["location"] for t in tensors if uses_external_data(t)}
    sizes = (raw_size(t) if uses_external_data(t) else t.ByteSize() for t in tensors)
    if locations.difference(own or ()) or sum(sizes) > MOST_INLINE_BYTES:
        _write_data(tensors, find, data_file(path))
        model.metadata_props.add(key=_DIGEST_KEY, value=_digest(data_file(path)))
        path.write_bytes(model.SerializeToString())
    else:
        with path.open("wb") as file:
            write_whole(model, file, find)


def _find(folder: Path, own: Mapping[str, Path], tensor: TensorProto) -> Extent:
    entries = external_entries(tensor)
    if file := own.get(entries.get("location", "")):
        return Extent(file, int(entries.get("offset") or 0), raw_size(tensor))
    return extent(tensor, folder)


def _write_data(tensors: Iterable[TensorProto], find: Callable[[TensorProto], Extent], path: Path) -> None:
    """All but the small ones move there."""
    with path.open("wb") as data:
        for tensor in tensors:
            if uses_external_data(tensor):
                store_at(tensor, path.name, *_append(data, (stored := find(tensor)).chunks(), stored.size))
            elif len(content := (raw := _as_raw(tensor)).raw_data) > SMALL_BYTES:
                store_at(raw, path.name, *_append(data, [content], len(content)))
                if raw is not tensor:
                    tensor.CopyFrom(raw)


def _as_raw(tensor: TensorProto) -> TensorProto:
    """Numbers in a typed field, such as `float_data`, are given as bytes in a new tensor."""
    if tensor.HasField("raw_data") or tensor.data_type == TensorProto.STRING:
        return tensor
    return numpy_helper.from_array(read_tensor(tensor), tensor.name)


def _append(data: BinaryIO, chunks: Iterable[bytes], size: int) -> tuple[int, int]:
    """Their offset and length."""
    data.write(bytes(-data.tell() % (_PAGE_BYTES if size >= _PAGE_BYTES * 16 else _ALIGNMENT)))
    offset = data.tell()
    data.writelines(chunks)
    return offset, size


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
