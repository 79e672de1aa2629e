"""onnx's own node cases as operands, for the operators that have no recipe."""

import importlib
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.defs import OpSchema

from onnxcov.executor.values import Value
from onnxcov.operators.catalogue import default_of
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.operators.schemas import find_schema
from onnxcov.testcases.components.records import Operands
from onnxcov.testdata.comparison import tensors_in

_PACKAGE = "onnx.backend.test.case.node"
_ENOUGH_VALUES = 24


@cache
def cases_of(op: str) -> tuple[Any, ...]:
    """Importing a module makes its cases, so only those that name the operator are imported."""
    package = importlib.import_module(_PACKAGE)
    root, name = Path(package.__path__[0]), split_operator(op)[1]
    files = sorted(root.rglob("[!_]*.py"))
    own = [file for file in files if file.stem.replace("_", "") == name.lower()]
    state = np.random.get_state()  # the modules reseed NumPy
    with warnings.catch_warnings(action="ignore"):
        for file in own or [file for file in files if f'"{name}"'.encode() in file.read_bytes()]:
            importlib.import_module(".".join([_PACKAGE, *file.relative_to(root).with_suffix("").parts]))
    np.random.set_state(state)
    return tuple(
        case
        for case in package._NodeTestCases
        if "_expanded" not in case.name
        and operator_name(case.model.graph.node[0].domain, case.model.graph.node[0].op_type) == op
    )


def case_operands(op: str, schema: OpSchema, given: dict[str, Any]) -> list[Operands]:
    """Best first: nearest to the attributes asked for, with enough values, and otherwise plain."""

    def rank(case: Any) -> tuple[int, bool, int, int]:
        attributes = _attributes(case)
        shared = sum((name in attributes) + (attributes.get(name) == given[name]) for name in given)
        size = sum(array.size for output in case.data_sets[0][1] for array in tensors_in(_value(output)))
        return -shared, size < _ENOUGH_VALUES, len(attributes), len(case.name)

    return [_operands(op, case, schema) for case in sorted(cases_of(op), key=rank)]


def _operands(op: str, case: Any, target: OpSchema) -> Operands:
    node = case.model.graph.node[0]
    opset = next(entry.version for entry in case.model.opset_import if entry.domain == node.domain)
    source = find_schema(op, opset) or target
    stored, outputs = case.data_sets[0]
    values = dict(zip(filter(None, node.input), map(_value, stored), strict=True))
    inputs = [values.get(name) for name in node.input]
    named = {
        name: value
        for name, value in _attributes(case).items()
        if name in target.attributes or value != default_of(source.attributes[name])
    }
    for index, formal in enumerate(source.inputs[: len(inputs)]):
        if formal.name.lower() in target.attributes and inputs[index] is not None:
            named[formal.name.lower()], inputs[index] = inputs[index], None
    return Operands(tuple(inputs), named, tuple(map(bool, node.output)), tuple(map(_value, outputs)))


def _attributes(case: Any) -> dict[str, Any]:
    values = {a.name: helper.get_attribute_value(a) for a in case.model.graph.node[0].attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def _value(stored: Any) -> Value:
    if isinstance(stored, list):
        return [_value(item) for item in stored]
    if isinstance(stored, TensorProto):
        return numpy_helper.to_array(stored)
    if stored is None:
        return None
    array = np.asarray(stored)
    return array.astype(object) if array.dtype.kind == "U" else array
