"""A test as the files of ONNX's standard layout, which any runtime's test runner reads."""

import json
from collections.abc import Sequence

from onnx import ModelProto

from onnxcov.executor.values import Value
from onnxcov.testcases.records import MODEL_FILE, TOLERANCE_FILE
from onnxcov.testdata.comparison import (
    ABSOLUTE,
    RELATIVE,
    Tolerance,
    is_float,
    mean_magnitude,
    narrowest,
    tensors_in,
)
from onnxcov.testdata.files import DataSet, encode_values

ANYTHING = 1e30


def standard_files(
    model: ModelProto, data_sets: Sequence[DataSet], tolerances: Sequence[Tolerance], *, random: bool
) -> dict[str, bytes]:
    """By their path in the test's folder. There is a tolerance for each output."""
    graph = model.graph
    files = {MODEL_FILE: model.SerializeToString(deterministic=True)}
    allowed = []
    for number, data in enumerate(data_sets):
        both = encode_values("input", graph.input, data.inputs) | encode_values(
            "output", graph.output, data.outputs
        )
        files |= {f"test_data_set_{number}/{name}": content for name, content in both.items()}
        allowed.append(rtol_and_atol([data.outputs[info.name] for info in graph.output], tolerances))
    rtol, atol = (0.0, ANYTHING) if random else map(max, zip(*allowed, strict=True))
    return files | {TOLERANCE_FILE: json.dumps({"rtol": rtol, "atol": atol}).encode() + b"\n"}


def rtol_and_atol(outputs: Sequence[Value], tolerances: Sequence[Tolerance]) -> tuple[float, float]:
    relative = absolute = 0.0
    for output, tolerance in zip(outputs, tolerances, strict=True):
        absolute = max(absolute, tolerance.step)
        for array in (array for array in tensors_in(output) if is_float(array.dtype) and array.size):
            precision = narrowest([array.dtype.name, tolerance.precision])
            mean = mean_magnitude(array.ravel())
            relative = max(relative, RELATIVE[precision])
            absolute = max(absolute, ABSOLUTE[precision] + RELATIVE[precision] * mean)
    return relative, float(f"{absolute:.3g}")
