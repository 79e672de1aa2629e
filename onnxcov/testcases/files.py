"""A case's files in ONNX's test layout, and whether some outputs are the expected ones."""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from onnx import GraphProto, ModelProto, TensorProto, helper

from onnxcov.executor.values import Value
from onnxcov.executor.weights import read_tensor
from onnxcov.graph.loading import load_model
from onnxcov.testcases.records import MODEL_FILE, TOLERANCE_FILE, Case
from onnxcov.testcases.weakness import GENERATORS, ONLY_SHAPES, Run, weakness_of, weakness_of_outputs
from onnxcov.testdata.comparison import (
    Tolerance,
    is_float,
    node_difference,
    rtol_and_atol,
    tensors_in,
    type_or_shape_difference,
)
from onnxcov.testdata.files import (
    DataError,
    DataSet,
    StoredInputs,
    encode_values,
    read_data_set,
    required_inputs,
)
from onnxcov.testdata.ties import tie_runs, with_ties_as_in
from onnxcov.testdata.tolerances import node_tolerances

USUAL_RTOL, USUAL_ATOL = 1e-3, 1e-7
"""What onnx's own runner allows where `data.json` says nothing."""

_ENOUGH_DRAWS = 64
_SMALL_BYTES = 64 << 20
_ANYTHING = 1e30
_OPEN_FLAGS = getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
_PLAIN_TYPES = {
    number: helper.tensor_dtype_to_np_dtype(number).newbyteorder("<")
    for number in range(TensorProto.FLOAT, TensorProto.UINT64 + 1)
    if number != TensorProto.STRING
}


class CaseFiles:
    """Raises ModelError where the files cannot be read."""

    def __init__(self, case: Case) -> None:
        self.case, self._folder = case, str(case.folder)
        self.path = case.folder / MODEL_FILE
        self.model: ModelProto = _parsed(ModelProto, str(self.path)) or load_model(self.path)

    def data_sets(self) -> Iterator[DataSet]:
        for name in sorted(os.listdir(self._folder)):  # noqa: PTH208
            if name.startswith("test_data_set_"):
                folder = f"{self._folder}/{name}"
                yield _plain_data(folder, self.model.graph) or _any_data(Path(folder), self.model.graph)

    def difference(self, actual: Mapping[str, Value], data: DataSet) -> str:
        """In words; empty if there is none."""
        words = self._difference(actual, data)
        if words and (runs := tie_runs(self.model, data.inputs, self.case.folder)):
            return self._difference(
                actual, replace(data, outputs=with_ties_as_in(actual, data.outputs, runs))
            )
        return words

    def _difference(self, actual: Mapping[str, Value], data: DataSet) -> str:
        for index, (name, theirs) in enumerate(data.outputs.items()):
            ours = actual.get(name)
            if self.case.expected == "random":
                words = type_or_shape_difference(ours, theirs) or self._spread_difference(ours, theirs)
            else:
                words = node_difference(ours, theirs, self._tolerance(index, data))
            if words and not (self.case.expected == "stored" and self._usually_close(ours, theirs)):
                return f"output {index}: {words}" if len(actual) > 1 else words
        return ""

    def weakness(self) -> str:
        """Why a wrong kernel would pass it too; empty if none would."""
        if self.case.weakness is not None:
            return self.case.weakness
        if self.case.expected == "random":
            return "" if self.case.use.op in GENERATORS else ONLY_SHAPES
        graph, data_sets = self.model.graph, list(self.data_sets())
        if len(graph.node) == 1 and list(graph.node[0].output) == [info.name for info in graph.output]:
            node = graph.node[0]
            stored = {tensor.name: read_tensor(tensor, self.case.folder) for tensor in graph.initializer}
            runs = [
                Run([*map({**stored, **data.inputs}.get, node.input)], [*data.outputs.values()])
                for data in data_sets
            ]
            words = weakness_of(node, runs)
        else:
            words = weakness_of_outputs([[*data.outputs.values()] for data in data_sets])
        if not words and self.case.expected == "stored" and all(map(self._allows_zeros, data_sets)):
            return f"the tolerance in {TOLERANCE_FILE} lets zeros pass"
        return words

    def _allows_zeros(self, data: DataSet) -> bool:
        arrays = [array for array in tensors_in([*data.outputs.values()]) if array.size]
        return any(is_float(array.dtype) and array.any() for array in arrays) and all(
            self._usually_close(np.zeros_like(array), array) for array in arrays
        )

    def _spread_difference(self, actual: Value, expected: Value) -> str:
        """Two draws from one distribution fail this less than once in a million times."""
        if self.case.use.op not in GENERATORS or expected.size < 2:
            return ""
        ours, theirs = actual.astype(float), expected.astype(float)
        if not np.isfinite(ours).all() or (ours.size > 3 and theirs.std() and not ours.std()):
            return "the values are not random"
        if ours.size >= _ENOUGH_DRAWS and not (
            abs(ours.mean() - theirs.mean()) <= 10 * theirs.std() / ours.size**0.5
            and abs(ours.std() - theirs.std()) <= 6 * (ours.std() + theirs.std()) / ours.size**0.5
        ):
            found, wanted = (f"{each.mean():.3g} and {each.std():.3g}" for each in (ours, theirs))
            return f"the mean and deviation are {found} instead of about {wanted}"
        return ""

    def _tolerance(self, index: int, data: DataSet) -> Tolerance:
        if index < len(self.case.tolerances):
            return Tolerance(*self.case.tolerances[index])
        last = self.model.graph.node[-1]
        return node_tolerances(last, list(data.inputs.values()), [[*data.outputs.values()][index]])[0]

    def _usually_close(self, actual: Value, expected: Value) -> bool:
        """Someone else's values are only as exact as their own runner asks."""
        if type_or_shape_difference(actual, expected):
            return False
        return all(
            np.allclose(ours.astype(complex), theirs.astype(complex), *self._usual, equal_nan=True)
            if is_float(theirs.dtype)
            else np.array_equal(ours, theirs)
            for ours, theirs in zip(tensors_in(actual), tensors_in(expected), strict=True)
        )

    @cached_property
    def _usual(self) -> tuple[float, float]:
        path = self.case.folder / TOLERANCE_FILE
        try:
            stated = json.loads(path.read_bytes()) if path.is_file() else {}
            return float(stated.get("rtol", USUAL_RTOL)), float(stated.get("atol", USUAL_ATOL))
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise DataError("data.json is not an object with the numbers rtol and atol") from None


def _plain_data(folder: str, graph: GraphProto) -> DataSet | None:
    """The usual data set, of raw tensors in order. Read the general way, it takes longer than its run."""
    sides = []
    for side, declared in (("input", graph.input), ("output", graph.output)):
        values = {}
        for index, info in enumerate(declared):
            tensor = _parsed(TensorProto, f"{folder}/{side}_{index}.pb")
            if not tensor or tensor.name != info.name or tensor.data_type != info.type.tensor_type.elem_type:
                return None
            dtype, shape, raw = _PLAIN_TYPES.get(tensor.data_type), tensor.dims[:], tensor.raw_data
            if (
                dtype is None
                or not raw
                or min(shape, default=1) < 1
                or len(raw) != math.prod(shape) * dtype.itemsize
            ):
                return None
            values[info.name] = np.frombuffer(raw, dtype).reshape(shape)
        sides.append(values)
    return DataSet("", StoredInputs(sides[0], folder), sides[1])


def _parsed(kind: Any, path: str) -> Any:
    """A small file's message; None leaves whatever is unusual to the readers that can say what is wrong."""
    try:
        descriptor = os.open(path, os.O_RDONLY | _OPEN_FLAGS)
        try:
            size = os.fstat(descriptor).st_size
            return kind.FromString(os.read(descriptor, size)) if 0 < size < _SMALL_BYTES else None
        finally:
            os.close(descriptor)
    except (OSError, DecodeError):
        return None


def _any_data(folder: Path, graph: GraphProto) -> DataSet:
    data, required = read_data_set(folder, graph), required_inputs(graph)
    inputs = {info.name: None for info in required if info.type.HasField("optional_type")} | dict(data.inputs)
    for side, declared, values in (("input", required, inputs), ("output", graph.output, data.outputs)):
        if missing := [info.name for info in declared if info.name not in values]:
            raise DataError(f"{folder.name} has no file for {side} {missing[0]!r}")
    return DataSet(
        data.name, StoredInputs(inputs, folder), {info.name: data.outputs[info.name] for info in graph.output}
    )


def standard_files(
    model: ModelProto, data_sets: Sequence[DataSet], tolerances: Sequence[Tolerance], *, random: bool
) -> dict[str, bytes]:
    """By their path in the test's folder. There is a tolerance for each output."""
    files, graph = {MODEL_FILE: model.SerializeToString(deterministic=True)}, model.graph
    for number, data in enumerate(data_sets):
        both = encode_values("input", graph.input, data.inputs) | encode_values(
            "output", graph.output, data.outputs
        )
        files |= {f"test_data_set_{number}/{name}": content for name, content in both.items()}
    outputs = (pair for data in data_sets for pair in zip(data.outputs.values(), tolerances, strict=True))
    rtol, atol = (0.0, _ANYTHING) if random else rtol_and_atol(outputs)
    return files | {TOLERANCE_FILE: json.dumps({"rtol": rtol, "atol": atol}).encode() + b"\n"}
