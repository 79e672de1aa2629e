"""A case's files, and whether some outputs are the expected ones."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, numpy_helper

from onnxcov.executor.values import Value
from onnxcov.executor.weights import read_tensor
from onnxcov.graph.loading import load_model
from onnxcov.graph.walker import all_graphs
from onnxcov.trials.cases.records import MODEL_FILE, Case
from onnxcov.trials.comparison import (
    ABSOLUTE,
    RELATIVE,
    Tolerance,
    difference,
    form_difference,
    is_float,
    narrowest,
    tensors_in,
)
from onnxcov.trials.testdata import DataError, read_data_set, required_inputs
from onnxcov.trials.tolerances import node_tolerances

USUAL_RTOL, USUAL_ATOL = 1e-3, 1e-7
"""What onnx's own runner allows where `data.json` says nothing."""
ANYTHING = 1e30


class Data(NamedTuple):
    folder: Path
    inputs: Mapping[str, Value]
    outputs: Sequence[Value]


class Contents:
    """Raises ModelError where the files cannot be read."""

    def __init__(self, case: Case) -> None:
        self.case, self.path = case, case.folder / MODEL_FILE
        self.model: ModelProto = load_model(self.path)

    def with_weights(self) -> ModelProto:
        """A copy that a runtime may change, with any external data read in."""
        model = ModelProto()
        model.CopyFrom(self.model)
        inline_external_data(model, self.case.folder)
        return model

    def data_sets(self) -> Iterator[Data]:
        graph = self.model.graph
        for folder in data_folders(self.case.folder):
            data = read_data_set(folder, graph)
            inputs = {
                info.name: None for info in required_inputs(graph) if info.type.HasField("optional_type")
            }
            inputs |= data.inputs
            sides = {"input": (required_inputs(graph), inputs), "output": (graph.output, data.outputs)}
            for side, (declared, values) in sides.items():
                if missing := [info.name for info in declared if info.name not in values]:
                    raise DataError(f"{folder.name} has no file for {side} {missing[0]!r}")
            yield Data(folder, inputs, [data.outputs[info.name] for info in graph.output])

    def difference(self, actual: Sequence[Value], data: Data) -> str:
        """In words; empty if there is none."""
        if len(actual) != len(data.outputs):
            return f"{len(actual)} outputs instead of {len(data.outputs)}"
        for index, (ours, theirs) in enumerate(zip(actual, data.outputs, strict=True)):
            if _identical(ours, theirs):
                continue
            if self.case.expected == "random":
                words = form_difference(ours, theirs)
            else:
                words = difference(ours, theirs, self._tolerance(index, data))
            if words and not (self.case.expected == "stored" and self._usually_close(ours, theirs)):
                return f"output {index}: {words}" if len(actual) > 1 else words
        return ""

    def _tolerance(self, index: int, data: Data) -> Tolerance:
        if index < len(self.case.tolerances):
            return Tolerance(*self.case.tolerances[index])
        last = self.model.graph.node[-1]
        return node_tolerances(last, list(data.inputs.values()), [data.outputs[index]])[0]

    def _usually_close(self, actual: Value, expected: Value) -> bool:
        """Someone else's values are only as exact as their own runner asks."""
        if form_difference(actual, expected):
            return False
        return all(
            np.allclose(ours.astype(complex), theirs.astype(complex), *self._usual, equal_nan=True)
            if is_float(theirs.dtype)
            else np.array_equal(ours, theirs)
            for ours, theirs in zip(tensors_in(actual), tensors_in(expected), strict=True)
        )

    @cached_property
    def _usual(self) -> tuple[float, float]:
        path = self.case.folder / "data.json"
        try:
            stated = json.loads(path.read_bytes()) if path.is_file() else {}
            return float(stated.get("rtol", USUAL_RTOL)), float(stated.get("atol", USUAL_ATOL))
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise DataError("data.json is not an object with the numbers rtol and atol") from None


def data_folders(case: Path) -> list[Path]:
    return sorted(path for path in case.iterdir() if path.name.startswith("test_data_set_") and path.is_dir())


def inline_external_data(model: ModelProto, folder: Path) -> None:
    for tensor in external_tensors(model):
        tensor.CopyFrom(numpy_helper.from_array(read_tensor(tensor, folder), tensor.name))


def external_tensors(model: ModelProto) -> list[TensorProto]:
    return [tensor for tensor in _stored_tensors(model) if tensor.data_location == TensorProto.EXTERNAL]


def usual_tolerance(outputs: list[Value], tolerances: Sequence[Tolerance], random: bool) -> dict[str, float]:
    """The tolerance as the `rtol` and `atol` of `data.json`, for other people's runners."""
    if random:
        return {"rtol": 0.0, "atol": ANYTHING}
    relative = absolute = 0.0
    for output, tolerance in zip(outputs, tolerances, strict=True):
        absolute = max(absolute, tolerance.step)
        for array in (array for array in tensors_in(output) if is_float(array.dtype) and array.size):
            precision = narrowest([array.dtype.name, tolerance.precision])
            sizes = np.abs(array.astype(complex if array.dtype.kind == "c" else float))
            mean = float(sizes.sum(where=sizes < ANYTHING)) / array.size
            relative = max(relative, RELATIVE[precision])
            absolute = max(absolute, ABSOLUTE[precision] + RELATIVE[precision] * mean)
    return {"rtol": relative, "atol": float(f"{absolute:.3g}")}


def _identical(actual: Value, expected: Value) -> bool:
    """Most outputs are, and this is much quicker than a comparison with a tolerance."""
    return (
        type(actual) is type(expected) is np.ndarray
        and (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        and actual.tobytes() == expected.tobytes()
    )


def _stored_tensors(model: ModelProto) -> Iterator[TensorProto]:
    for graph in all_graphs(model.graph):
        attributes = [attribute for node in graph.node for attribute in node.attribute]
        sparse = [*graph.sparse_initializer, *(attribute.sparse_tensor for attribute in attributes)]
        yield from graph.initializer
        yield from (tensor for attribute in attributes for tensor in (attribute.t, *attribute.tensors))
        yield from (tensor for each in sparse for tensor in (each.values, each.indices))
