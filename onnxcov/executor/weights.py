"""Stored tensors as arrays: inline, in a file beside the model, or sparse."""

import mmap
import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from onnx import SparseTensorProto, TensorProto, numpy_helper

from onnxcov.base.errors import cause_of
from onnxcov.base.links import belongs_to
from onnxcov.base.wording import byte_size
from onnxcov.executor.errors import InvalidError, MissingWeightsError
from onnxcov.executor.kernels._arrays import check_size, dtype_of, filled
from onnxcov.executor.values import Array
from onnxcov.graph.storage import PACKED_BITS, Extent, external_entries, raw_size

LEAST_MAPPED_BYTES = 256 << 20
"""A data file of this size is mapped. Smaller ones may be too many, as each map holds a file descriptor."""
_MAPS: WeakValueDictionary[object, mmap.mmap] = WeakValueDictionary()

_DATA_FIELDS = [f"{kind}_data" for kind in ("raw", "float", "double", "int32", "int64", "uint64", "string")]


def read_tensor(tensor: TensorProto, folder: Path | None = None) -> Array:
    """The tensor's values, read-only. `folder` holds the model, and so its external data."""
    dtype = dtype_of(tensor.data_type)
    check_size(tensor.dims, dtype)
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            array = _read_external(tensor, dtype, folder)
        elif tensor.data_type == TensorProto.STRING:  # onnx's reader drops the NULs at a string's end
            texts = [text.decode() for text in tensor.string_data]
            array = np.array(texts, object).reshape(tuple(tensor.dims))
        else:
            array = numpy_helper.to_array(tensor)
    except (ValueError, TypeError) as error:
        check_stored(tensor, folder)
        raise InvalidError(f"tensor {tensor.name!r} cannot be read: {cause_of(error)}") from None
    array.flags.writeable = False
    return array


def check_stored(tensor: TensorProto, folder: Path | None) -> None:
    """Raises if the tensor's values are absent or out of bounds, without reading them."""
    if tensor.data_location == TensorProto.EXTERNAL:
        extent(tensor, folder)
    elif all(tensor.dims) and not any(getattr(tensor, name) for name in _DATA_FIELDS):
        raise MissingWeightsError(f"it was saved without its weights: tensor {tensor.name!r} is empty")


def read_sparse(sparse: SparseTensorProto, folder: Path | None = None) -> Array:
    """The dense form of a sparse tensor, read-only."""
    values, indices = read_tensor(sparse.values, folder), read_tensor(sparse.indices, folder)
    dense = filled(sparse.dims, None, values.dtype)
    try:
        flat = indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)
        if flat.shape != values.shape or (flat < 0).any():
            raise ValueError
        dense.reshape(-1)[flat] = values
    except (ValueError, TypeError, IndexError):
        raise InvalidError(f"the indices of sparse tensor {sparse.values.name!r} do not fit it") from None
    dense.flags.writeable = False
    return dense


def locate(location: str, folder: Path) -> Path:
    """The file that a model's external data names. It may not lie outside the model's folder."""
    path = PureWindowsPath(location)  # understands both separators, and drives
    if path.anchor:
        raise InvalidError(
            f"external data {path.name!r} is not inside the model's folder: its path is absolute"
        )
    if not location or "\0" in location or ".." in path.parts:
        raise InvalidError(f"external data at {location!r} is not inside the model's folder")
    target = folder.joinpath(*path.parts)
    if not belongs_to(target, folder):
        raise InvalidError(f"external data at {location!r} is a link that leaves the model's folder")
    return Path(os.path.realpath(target))


def stored_bytes(tensor: TensorProto) -> int:
    check_size(tensor.dims, dtype_of(tensor.data_type))
    return raw_size(tensor)


def extent(tensor: TensorProto, folder: Path | None) -> Extent:
    """Where an external tensor's bytes are."""
    entries = external_entries(tensor)
    location, start, length = (entries.get(key, "").strip() for key in ("location", "offset", "length"))
    size = stored_bytes(tensor)
    if not re.fullmatch(r"\d{0,20}", start) or length not in ("", "0", str(size)):
        raise InvalidError(f"the offset or length of tensor {tensor.name!r} does not fit its shape")
    if folder is None:
        raise MissingWeightsError(f"its weights are in {location!r}, and the model has no folder")
    path, offset = locate(location, folder), int(start or 0)
    try:
        if not path.is_file():
            raise MissingWeightsError(f"its weights file {location!r} is missing")
        if path.stat().st_size < offset + size:
            raise MissingWeightsError(
                f"its weights file {location!r} is cut short: {byte_size(offset + size)} or more are needed"
            )
    except OSError as error:
        raise MissingWeightsError(f"its weights file {location!r}: {cause_of(error)}") from None
    return Extent(path, offset, size)


def _mapped(path: Path) -> mmap.mmap:
    """One map for all tensors of a file, as each holds a file descriptor."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        key = (path, status.st_ino, status.st_size, status.st_mtime_ns)
        if (found := _MAPS.get(key)) is None:
            found = _MAPS[key] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return found


def _read_external(tensor: TensorProto, dtype: np.dtype[Any], folder: Path | None) -> Array:
    found = extent(tensor, folder)
    path, offset, size = found.path, found.offset, found.size
    try:
        if path.stat().st_size >= LEAST_MAPPED_BYTES and offset % dtype.itemsize == 0:
            stored = np.frombuffer(_mapped(path), np.uint8, size, offset)
        else:
            stored = np.fromfile(path, np.uint8, size, offset=offset)
    except OSError as error:
        raise MissingWeightsError(f"its weights file {path.name!r}: {cause_of(error)}") from None
    if tensor.data_type in PACKED_BITS:
        inline = TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=stored.tobytes())
        return numpy_helper.to_array(inline)
    return stored.view(dtype).reshape(tuple(tensor.dims))
