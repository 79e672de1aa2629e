"""ONNX's test data: `test_data_set_N/input_N.pb` and `output_N.pb`, and NumPy's `.npz`."""

import glob
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from onnx import (
    GraphProto,
    MapProto,
    ModelProto,
    OptionalProto,
    SequenceProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.wording import byte_size, counted, some_of
from onnxcov.executor.values import Value
from onnxcov.executor.weights import check_stored, read_tensor
from onnxcov.graph.formats import HEAD_BYTES, refuse_non_model
from onnxcov.graph.walker import all_tensors, stored_names

MAX_DATA_BYTES = 2 << 30
"""For one `.pb` file, and for the arrays of one `.npz` together."""

_MODEL_SUFFIXES = (".onnx", ".textproto", ".onnxtxt", ".onnxtext", ".onnxjson")
_PROTOS: dict[str, Any] = {
    "sequence_type": SequenceProto,
    "map_type": MapProto,
    "optional_type": OptionalProto,
}


class DataError(ModelError):
    """Test data cannot be read, or does not fit the model."""


class StoredInputs(dict[str, Value]):
    """Inputs that a folder holds as `input_N.pb`, so that a program can be sent there."""

    def __init__(self, values: Mapping[str, Value], folder: str | Path) -> None:
        super().__init__(values)
        self.folder = folder


@dataclass(frozen=True)
class DataSet:
    """Values by name. Either side may be incomplete."""

    name: str
    inputs: Mapping[str, Value]
    outputs: Mapping[str, Value] = field(default_factory=dict)


def required_inputs(graph: GraphProto) -> list[ValueInfoProto]:
    """The inputs that no initializer gives a default."""
    stored = stored_names(graph)
    return [value for value in graph.input if value.name not in stored]


def find_data_sets(model: Path) -> list[tuple[Path, str]]:
    """The folder and file name prefix of each data set: those named after the model, then those beside it."""
    folder, prefix = model.parent, f"{model.stem}_"
    named = [(path, "") for path in _numbered(folder / model.stem, "test_data_set_") if path.is_dir()]
    if any((folder / f"{prefix}{side}_0.pb").is_file() for side in ("input", "output")):
        named.append((folder, prefix))
    status = folder.stat()
    return named + [(path, "") for path in _sets_in(folder.absolute(), (status.st_mtime_ns, status.st_nlink))]


@lru_cache(maxsize=8)
def _sets_in(folder: Path, _stamp: tuple[int, int]) -> list[Path]:
    """Kept until the folder changes, as every model of a large folder asks."""
    return [path for path in _numbered(folder, "test_data_set_") if path.is_dir()]


def other_models(model: Path) -> list[Path]:
    """Those in its folder. `model.onnx` comes first, as the standard layout's data is most often its."""
    found = (path for path in model.parent.iterdir() if path.name.lower().endswith(_MODEL_SUFFIXES))
    others = (path for path in found if path != model and not path.name.startswith("."))
    return sorted(others, key=lambda path: (path.name != "model.onnx", path.name))


def read_data_set(folder: Path, graph: GraphProto, prefix: str = "") -> DataSet:
    """The folder's values, matched to the graph's by name where the files hold one, else by position."""
    inputs, outputs = (_numbered(folder, prefix + side, ".pb") for side in ("input_", "output_"))
    required = required_inputs(graph)
    by_position = required if len(inputs) <= len(required) else list(graph.input)
    if len(required) < len(inputs) < len(graph.input):  # some of the initializers are overridden
        by_position = required + [value for value in graph.input if value not in required]
    return DataSet(
        f"{prefix}*.pb" if prefix else folder.name,
        _read_side(inputs, by_position, graph.input) if inputs or not prefix else _ramps(required),
        _read_side(outputs, graph.output, graph.output),
    )


def _ramps(inputs: Sequence[ValueInfoProto]) -> dict[str, Value]:
    """What onnx's own runner feeds a model that has only NAME_output_N.pb: floats that rise from 0 to 1."""
    ramps = {}
    for info in inputs:
        shape = [max(dim.dim_value, 1) for dim in info.type.tensor_type.shape.dim]
        if (
            info.type.tensor_type.elem_type == TensorProto.FLOAT
            and 8 * (count := math.prod(shape)) <= MAX_DATA_BYTES
        ):
            ramps[info.name] = (np.arange(count).reshape(shape) / count).astype(np.float32)
    return ramps


def read_npz(path: Path, graph: GraphProto) -> DataSet:
    """Arrays named as the inputs, or all unnamed and in order. Numbers take the input's type if they fit."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_DATA_BYTES:
                raise DataError(f"{path.name}: larger than the limit of {byte_size(MAX_DATA_BYTES)}")
        with np.load(path, allow_pickle=False) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{path.name}: not an .npz of plain arrays ({cause_of(error)})") from None
    declared = {value.name: value for value in graph.input}
    unnamed = {f"arr_{index}": value.name for index, value in enumerate(required_inputs(graph))}
    if arrays.keys() <= unnamed.keys() - declared.keys():
        arrays = {unnamed[name]: array for name, array in arrays.items()}
    if unknown := sorted(arrays.keys() - declared.keys()):
        names = some_of(list(unnamed.values()))
        raise DataError(f"{path.name}: the model has no input {unknown[0]!r}; it takes {names or 'none'}")
    return DataSet(path.name, {name: _typed(array, declared[name]) for name, array in arrays.items()})


def check_fit(data: DataSet, graph: GraphProto) -> None:
    """Raise if an input contradicts the declared type or shape, or is missing though outputs are stored."""
    if data.outputs and (missing := missing_inputs(data, graph)):
        raise DataError(
            f"{data.name}: it has outputs, but no input {missing[0]!r}; add it, or remove the outputs"
        )
    for info in graph.input:
        value, tensor = data.inputs.get(info.name), info.type.tensor_type
        if not isinstance(value, np.ndarray) or not tensor.elem_type:
            continue
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        sizes = [dim.dim_value if dim.dim_value > 0 else None for dim in tensor.shape.dim]
        fits = len(sizes) == value.ndim and all(
            s in (None, n) for s, n in zip(sizes, value.shape, strict=True)
        )
        if value.dtype != dtype or (sizes and not fits):
            wanted = f"{dtype.name}[{', '.join(str(size or '?') for size in sizes)}]"
            raise DataError(
                f"{data.name}: input {info.name!r} is {value.dtype.name}{list(value.shape)}, "
                f"but the model takes {wanted}"
            )


def missing_inputs(data: DataSet, graph: GraphProto) -> list[str]:
    needed = (info.name for info in required_inputs(graph) if not info.type.HasField("optional_type"))
    return [name for name in needed if name not in data.inputs]


def check_weights(model: ModelProto, folder: Path) -> None:
    """Before a runtime gets the model: raises if its weights are missing, or lie outside its folder."""
    for tensor in all_tensors(model):
        check_stored(tensor, folder)


def inline_external_data(model: ModelProto, folder: Path | None) -> None:
    for tensor in all_tensors(model):
        if tensor.data_location == TensorProto.EXTERNAL:
            tensor.CopyFrom(numpy_helper.from_array(read_tensor(tensor, folder), tensor.name))


def encode_values(
    side: str, declared: Iterable[ValueInfoProto], values: Mapping[str, Value]
) -> dict[str, bytes]:
    """The files of a data set's `input` or `output` side, by name."""
    given = (info for info in declared if info.name in values)
    return {f"{side}_{index}.pb": encode_value(values[info.name], info) for index, info in enumerate(given)}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Into scratch space, as they do not appear at once."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def encode_value(value: Value, info: ValueInfoProto) -> bytes:
    """The content of a `.pb` file."""
    match info.type.WhichOneof("value"):
        case "sequence_type":
            return numpy_helper.from_list(value, info.name).SerializeToString()
        case "map_type":
            key_type = helper.tensor_dtype_to_np_dtype(info.type.map_type.key_type).type
            typed = {k if isinstance(k, str) else key_type(k): np.asarray(v) for k, v in value.items()}
            return numpy_helper.from_dict(typed, info.name).SerializeToString()
        case "optional_type":
            return numpy_helper.from_optional(value, info.name).SerializeToString()
    return numpy_helper.from_array(np.asarray(value), info.name).SerializeToString()


def _numbered(folder: Path, prefix: str, suffix: str = "") -> list[Path]:
    pattern = re.compile(rf"{re.escape(prefix)}(\d+){re.escape(suffix)}")
    found = ((pattern.fullmatch(path.name), path) for path in folder.glob(f"{glob.escape(prefix)}*"))
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]


def _read_side(
    files: Sequence[Path], in_order: Sequence[ValueInfoProto], declared: Sequence[ValueInfoProto]
) -> dict[str, Value]:
    if len(files) > len(in_order):
        raise DataError(f"{_short(files[-1])}: the model has only {counted(len(in_order), 'such value')}")
    contents = [_content(file) for file in files]
    by_name = {info.name: info for info in declared}
    named = [next((n for n in _stored_names(content) if n in by_name), None) for content in contents]
    if None not in named and len(set(named)) == len(named):
        in_order = [by_name[name] for name in named if name]
    elif (numbers := [int(file.stem.rpartition("_")[2]) for file in files])[-1] < len(in_order):
        in_order = [in_order[number] for number in numbers]
    return {
        info.name: _decode(file, content, info.type)
        for file, content, info in zip(files, contents, in_order, strict=False)
    }


def _content(file: Path) -> bytes:
    try:
        if not file.is_file() or file.stat().st_size > MAX_DATA_BYTES:
            raise DataError(f"not a file of at most {byte_size(MAX_DATA_BYTES)}")
        content = file.read_bytes()
        if content:
            refuse_non_model(content[:HEAD_BYTES])
    except (OSError, ModelError) as error:
        raise DataError(f"{_short(file)}: {cause_of(error).replace('the model', 'the data')}") from None
    return content


def _stored_names(content: bytes) -> list[str]:
    """A tensor keeps its name in one field, and sequences, maps and optionals keep theirs in another."""
    names = []
    for proto in (TensorProto, OptionalProto):
        try:
            names.append(proto.FromString(content).name)
        except DecodeError:
            continue
    return names


def _decode(file: Path, content: bytes, declared: TypeProto) -> Value:
    try:
        proto = _PROTOS.get(declared.WhichOneof("value") or "", TensorProto).FromString(content)
        return _value_of(proto, file.parent)
    except (DecodeError, ModelError, ValueError) as error:
        raise DataError(f"{_short(file)} cannot be read: {cause_of(error)}") from None


def _value_of(proto: Any, folder: Path) -> Value:
    if isinstance(proto, TensorProto):
        return read_tensor(proto, folder)
    if isinstance(proto, MapProto):
        keys = [*(key.decode() for key in proto.string_keys), *proto.keys]
        values = (v.item() if isinstance(v, np.ndarray) else v for v in _value_of(proto.values, folder))
        return dict(zip(keys, values, strict=True))
    if isinstance(proto, SequenceProto):
        items = (*proto.tensor_values, *proto.sequence_values, *proto.map_values, *proto.optional_values)
        return [_value_of(item, folder) for item in items]
    held = (item for descriptor, item in proto.ListFields() if descriptor.name.endswith("_value"))
    return next((_value_of(item, folder) for item in held), None)


def _typed(array: Any, info: ValueInfoProto) -> Value:
    if not info.type.tensor_type.elem_type:
        return array
    dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
    if array.dtype.kind in "US":
        return array.astype(str).astype(object)
    if dtype.kind == "O" or array.dtype.kind not in "biuf":
        return array
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
    return cast if "float" in dtype.name or np.array_equal(cast, array) else array


def _short(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"
