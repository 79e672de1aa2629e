"""Replace the graphs in onnxcov/data/modern by those of the exports, without weights or metadata.

Usage: python -m scripts.modern.pack FOLDER
"""

import gzip
import io
import math
import re
import shutil
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import TensorProto, numpy_helper

from onnxcov.census.shipped import GRAPHS
from scripts.modern.catalogue import architectures

SMALL = 256
"""A tensor with at most so many elements is kept, whatever it is."""
ABSENT_FILE = "model.onnx.data"

_WEIGHT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT8, TensorProto.UINT8)
_KEPT_NAMES = re.compile(r"(_scales?|zero_points?|zp|(cos|sin)_cache\w*)$")
_KEPT_OPERANDS = {"DequantizeLinear": (1, 2), "MatMulNBits": (2, 3), "RotaryEmbedding": (1, 2, 3)}
_WEIGHTED_OPS = re.compile(r".*(MatMul|Conv|LSTM|MoE).*|Gemm|Attention|DequantizeLinear")


def messages(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from messages(part)


def without_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    parts = list(messages(model))
    for part in parts:
        for field in {"doc_string", "metadata_props"} & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(field)
    nodes = [part for part in parts if isinstance(part, onnx.NodeProto)]
    kept = {name for n in nodes for i, name in enumerate(n.input) if i in _KEPT_OPERANDS.get(n.op_type, ())}
    multiplied = {name for node in nodes if _WEIGHTED_OPS.fullmatch(node.op_type) for name in node.input}
    offset = 0
    for tensor in model.graph.initializer:
        if tensor.name not in kept and _is_weight(tensor, tensor.name in multiplied):
            offset += _make_absent(tensor, offset)
    return model


def _is_weight(tensor: TensorProto, is_multiplied: bool) -> bool:
    if math.prod(tensor.dims) <= SMALL or tensor.data_type not in _WEIGHT_TYPES:
        return False
    if _KEPT_NAMES.search(tensor.name):
        return False
    # What is left is an embedding, a mask or a table of sines. Only the first is random, so near 0.
    values = np.abs(numpy_helper.to_array(tensor).astype(np.float64))
    is_table = values.max() == 1 or values.max() > 100 or not values.any()
    return is_multiplied or tensor.data_type in (TensorProto.INT8, TensorProto.UINT8) or not is_table


def _make_absent(tensor: TensorProto, offset: int) -> int:
    length = numpy_helper.to_array(tensor).nbytes
    absent = TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
    absent.data_location = TensorProto.EXTERNAL
    for key, value in {"location": ABSENT_FILE, "offset": offset, "length": length}.items():
        absent.external_data.add(key=key, value=str(value))
    tensor.CopyFrom(absent)
    return length


def archive(model: onnx.ModelProto) -> bytes:
    """With no date or owner, so that the same graph gives the same bytes."""
    graph, file, member = model.SerializeToString(), io.BytesIO(), tarfile.TarInfo("model.onnx")
    member.size = len(graph)
    with tarfile.open(fileobj=file, mode="w") as tar:
        tar.addfile(member, io.BytesIO(graph))
    return gzip.compress(file.getvalue(), mtime=0)


def main(folder: Path) -> None:
    names = [architecture.file(form) for architecture in architectures() for form in architecture.forms]
    exported = [name for name in names if (folder / name).is_file()]
    if not exported:
        raise SystemExit(f"{folder}: no exports; make them with scripts.modern.export")
    shutil.rmtree(GRAPHS, ignore_errors=True)
    for name in exported:
        path = (GRAPHS / name).with_suffix(".tar.gz")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(archive(without_weights(onnx.load(folder / name))))
    print(f"Packed {len(exported)} of {len(names)} graphs. Now run scripts/build_modern_census.py.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
