"""Seeded weights for a graph that lacks its own. They keep the values of a run in range."""

import math
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.files import write_file
from onnxcov.executor.errors import MissingWeightsError
from onnxcov.executor.values import Array
from onnxcov.executor.weights import check_stored, extent, read_tensor, stored_bytes
from onnxcov.graph.prepare import prepare
from onnxcov.graph.storage import store_at, store_inline
from onnxcov.graph.walker import all_tensors, walk
from onnxcov.sources.checks import check_room
from onnxcov.testdata.comparison import is_float
from onnxcov.testdata.weight_roles import CODE_SPREAD, Role, Roles

DATA_FILE = "seeded.data"
MOST_INLINE_BYTES = 64 << 20
"""Up to this, the weights go into the model's file, which every runtime can read."""

_CHUNK = 1 << 22
_PAGE = 4096
_CODE_RANGES: Mapping[int, tuple[int, int]] = {
    TensorProto.INT2: (-2, 2),
    TensorProto.UINT2: (0, 4),
    TensorProto.INT4: (-8, 8),
    TensorProto.UINT4: (0, 16),
    TensorProto.INT8: (-128, 128),
    TensorProto.UINT8: (0, 256),
    TensorProto.INT16: (-32768, 32768),
    TensorProto.UINT16: (0, 65536),
}


def is_absent(tensor: TensorProto, folder: Path | None) -> bool:
    try:
        check_stored(tensor, folder)
    except MissingWeightsError:
        return True
    return False


def write_seeded(model: ModelProto, folder: Path | None, path: Path) -> None:
    """Saves the model, which it changes, with seeded values for the tensors that it and `folder` lack.

    Large weights go to a file beside `path` a piece at a time, so that they are never in memory.
    """
    for site in walk(model.graph):
        if site.node.op_type == "Constant" and site.node.output:
            for attribute in (a for a in site.node.attribute if a.HasField("t")):
                attribute.t.name = site.node.output[0]
    prepared = ModelProto()
    prepared.CopyFrom(model)
    prepare(prepared)
    roles, kept = Roles(prepared), {t.name: t for t in all_tensors(prepared) if not is_absent(t, folder)}
    moved = [t for t in all_tensors(model) if t.data_location == t.EXTERNAL or is_absent(t, folder)]
    check_room(path.parent, total := sum(map(stored_bytes, moved)))
    try:
        with path.with_name(DATA_FILE).open("wb") as data:
            for tensor in moved:
                if is_absent(tensor, folder):
                    role = roles.of(tensor.name, tensor)
                    pieces = _seeded(tensor, role, _middle(kept.get(role.zero_point), folder))
                else:
                    pieces = extent(tensor, folder).chunks()
                if total <= MOST_INLINE_BYTES or stored_bytes(tensor) <= _PAGE:
                    store_inline(tensor, b"".join(pieces))
                else:
                    start = data.seek(-data.tell() % _PAGE, 1)
                    data.writelines(pieces)
                    store_at(tensor, DATA_FILE, start, data.tell() - start)
    except OSError as error:
        raise ModelError(f"its seeded weights cannot be written: {cause_of(error)}") from None
    write_file(path, model.SerializeToString())


def _middle(zero_point: TensorProto | None, folder: Path | None) -> float | None:
    values = read_tensor(zero_point, folder) if zero_point and all(zero_point.dims) else None
    return None if values is None or values.dtype.kind == "O" else float(values.astype(np.float32).mean())


def _seeded(tensor: TensorProto, role: Role, middle: float | None) -> Iterator[bytes]:
    """Its seed is its name and shape, so that it does not change with the others."""
    if role.kind == "parameter" or tensor.data_type == TensorProto.STRING:
        raise MissingWeightsError(
            f"tensor {tensor.name!r} is missing, and holds sizes or settings, which cannot be seeded"
        )
    random = np.random.default_rng(zlib.crc32(f"{tensor.name}{list(tensor.dims)}".encode()))
    dtype, size = helper.tensor_dtype_to_np_dtype(tensor.data_type), math.prod(tensor.dims)
    for done in range(0, size, _CHUNK):
        values = _draw(random, tensor.data_type, role, middle, min(_CHUNK, size - done))
        yield numpy_helper.from_array(values.astype(dtype, copy=False)).raw_data


def _draw(random: np.random.Generator, element: int, role: Role, middle: float | None, count: int) -> Array:
    def codes(low: int, high: int) -> Array:
        center = (low + high) // 2 if middle is None else middle
        if role.kind == "zero point":
            return np.full(count, center, np.int32)
        values = center + random.standard_normal(count, np.float32) * (CODE_SPREAD * (high - low))
        return np.clip(np.rint(values), low, high - 1).astype(np.int32)

    if element == TensorProto.UINT8 and role.bits:
        return np.asarray(sum(codes(0, 1 << role.bits) << at for at in range(0, 8, role.bits)))
    if element in _CODE_RANGES:
        return codes(*_CODE_RANGES[element])
    if role.kind == "zero point":
        return np.full(count, (1 << role.bits) // 2, np.int32)
    if not is_float(helper.tensor_dtype_to_np_dtype(element)):
        return random.integers(0, role.bound or 2, count)
    values, width = random.random(count, np.float32), role.spread * math.sqrt(12)
    values *= width
    values += role.mean - width / 2
    return values
