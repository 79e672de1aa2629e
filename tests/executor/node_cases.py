"""onnx's own node cases by operator. Generating them is slow, so they are kept in pytest's cache."""

import pickle
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from onnxcov.base.files import write_file
from onnxcov.operators.names import operator_name


@dataclass(frozen=True)
class Case:
    name: str
    model: bytes
    inputs: list
    outputs: list
    rtol: float
    atol: float


def load_cases(folder):
    """Under `OP`, the operator's cases; under `OP body`, the same with its function body written out."""
    path = folder / f"onnx-{onnx.__version__}-numpy-{np.__version__}.pickle"
    if not path.exists():
        write_file(path, pickle.dumps(_generate()))
    return pickle.loads(path.read_bytes())


def _generate():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        generated = collect_testcases()
    cases, op = defaultdict(list), ""
    for case in generated:  # each case comes just before its expansions
        if "_expanded" in case.name:
            key = f"{op} body"
        else:
            key = op = operator_name(case.model.graph.node[0].domain, case.model.graph.node[0].op_type)
        for inputs, outputs in case.data_sets:
            model = case.model.SerializeToString()
            cases[key].append(
                Case(case.name, model, _value(list(inputs)), _value(list(outputs)), case.rtol, case.atol)
            )
    return dict(cases)


def _value(stored):
    if isinstance(stored, list):
        return [_value(item) for item in stored]
    if isinstance(stored, onnx.TensorProto):
        return numpy_helper.to_array(stored)
    if stored is None or isinstance(stored, dict):
        return stored
    array = np.asarray(stored)
    return array.astype(object) if array.dtype.kind == "U" else array
