"""The data that a chain is tried on, the likeliest first: drawn, or from onnx's own node cases."""

import importlib
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from math import lcm, prod
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.defs import OpSchema

from onnxcov.executor.values import Value
from onnxcov.operators.catalogue import default_of, element_types, working_parameter
from onnxcov.operators.families import family_of
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.operators.schemas import find_schema
from onnxcov.testcases.components.options import head_types
from onnxcov.testcases.components.recipes.registry import all_recipes
from onnxcov.testcases.components.records import Impossible, Operands, Request
from onnxcov.testcases.components.values import MAX_VALUES, VALUE_RANGES, ValueRange, element_of
from onnxcov.testdata.comparison import tensors_in

# By rank. Sides differ, so that a kernel which confuses two axes fails.
_SHAPES = {1: (24,), 2: (6, 8), 3: (2, 4, 8), 4: (2, 4, 8, 6), 5: (2, 4, 4, 6, 5), 6: (2, 2, 3, 2, 4, 3)}
_USUAL_TYPES = ("float", "int32", "uint8", "int64", "bool", "string")
_OWN_USUAL_TYPES = {"DequantizeLinear": "uint8", "OneHot": "int64"}
_PACKAGE = "onnx.backend.test.case.node"
_ENOUGH_VALUES = 24


@dataclass(frozen=True)
class Step:
    op: str
    schema: OpSchema
    given: Mapping[str, Any]


@dataclass(frozen=True)
class Start:
    """One attempt: fresh data of a shape, or one of onnx's cases for the first operator."""

    dtype: str
    value_range: ValueRange
    shape: tuple[int, ...]
    case: Operands | None = None


def starts(request: Request, steps: list[Step]) -> Iterator[Start]:
    head = steps[0]
    dtype = request.dtype or _usual_type(steps)
    if head.op not in all_recipes():
        if request.shape is not None:
            raise Impossible(
                f"{head.op} comes from onnx's own cases, whose shapes are fixed; leave out --shape"
            )
        for value_range in VALUE_RANGES[: 1 if len(steps) == 1 else None]:
            cases = case_operands(head.op, head.schema, dict(head.given))
            # A case in the very type has values that suit it.
            for case in sorted(cases, key=lambda case: working_type(head.schema, case) != dtype):
                yield Start(request.dtype or working_type(head.schema, case), value_range, (), case)
        return
    for shape in [request.shape] if request.shape is not None else dict.fromkeys(_shapes(steps)):
        for value_range in VALUE_RANGES:
            yield Start(dtype, value_range, shape)


def _usual_type(steps: list[Step]) -> str:
    """One that the first operator takes, and as many as possible of those after it."""
    own = head_types(steps[0].op, steps[0].schema)
    types = [name for name in (*_USUAL_TYPES, *own) if name in own]
    if steps[0].op in _OWN_USUAL_TYPES:
        return _OWN_USUAL_TYPES[steps[0].op]
    if len(steps) > 1 and family_of(steps[0].op) in ("shape", "movement", "binary"):
        return max(types, key=lambda name: name in element_types(working_parameter(steps[1].schema)))
    return types[0]


def working_type(schema: OpSchema, case: Operands) -> str:
    variable = working_parameter(schema).type_str
    pairs = zip(schema.inputs, case.inputs, strict=False)
    found = (value for formal, value in pairs if formal.type_str == variable and value is not None)
    return element_of(next(found, case.known[0]))


def _shapes(steps: list[Step]) -> Iterator[tuple[int, ...]]:
    """The usual ones, then those that the attributes or a later operator's case call for."""
    wanted = [entry.ranks for step in steps if (entry := all_recipes().get(step.op)) and entry.ranks]
    ranks = list(wanted[0]) if wanted else [3, 4, 2, 1, 5, 6]
    ranks.sort(key=lambda rank: -sum(rank == own[0] for own in wanted if len(own) < 5))
    yield from (_SHAPES[rank] for rank in ranks)
    given = {name: value for step in reversed(steps) for name, value in step.given.items()}
    block = abs(given.get("blocksize", 1)) or 1
    channels = lcm(block**2, *(abs(given.get(name, 1)) or 1 for name in ("group", "num_groups")))
    numbers = [n for value in given.values() for n in np.ravel(value).tolist() if isinstance(n, int)]
    side = lcm(block, abs(given.get("q_num_heads", 2)) or 1) * min(max([8, *numbers]), 256)
    larger = [(1, channels * 2, *[side] * (rank - 2)) if rank > 2 else (side,) * rank for rank in ranks]
    squares = [(4,) * rank for rank in ranks]
    if isinstance(target := given.get("shape"), list):
        count = prod(abs(size) or 2 for size in target)  # for Reshape, where 0 copies a size
        squares.insert(0, (count,) if count % 2 else (2, count // 2))
    yield from (shape for shape in (*larger, *squares) if 0 < prod(shape) <= MAX_VALUES >> 6)
    for step in steps[1:]:
        if step.op not in all_recipes():
            firsts = (case.inputs[0] for case in case_operands(step.op, step.schema, dict(step.given))[:3])
            yield from (first.shape for first in firsts if isinstance(first, np.ndarray))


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
