"""The matrix as JSON, and back. Imports nothing heavy."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar, get_args

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.conformance.records import (
    MARKS,
    Column,
    Matrix,
    OpVersion,
    Problem,
    Row,
    Status,
    Tally,
)

KIND = "onnxcov conform"
FORMAT = 1
MAX_RESULTS_BYTES = 256 << 20

T = TypeVar("T")

_COUNTS = ("passed", "failed", "unimplemented", "unjudged", "crashed", "hung")
_ROW_COUNTS = ("cases", "nodes", "models", "untested_nodes")


def matrix_data(matrix: Matrix) -> dict[str, Any]:
    return {
        "kind": KIND,
        "format": FORMAT,
        "title": matrix.title,
        "cases": matrix.cases,
        "expected": dict(matrix.expected),
        "runtimes": [_column_data(column) for column in matrix.columns],
        "ops": [r.operator._asdict() | {key: getattr(r, key) for key in _ROW_COUNTS} for r in matrix.rows],
        "left_out": [{"name": name, "reason": reason} for name, reason in matrix.left_out.items()],
    }


def read_matrix(path: Path) -> Matrix:
    """What `conform --format json` wrote."""
    mend = "write it with: onnxcov conform --on RUNTIME --format json -o FILE"
    try:
        data = json.loads(read_text(path, MAX_RESULTS_BYTES))
    except (ValueError, RecursionError):
        raise OnnxcovError(f"{path}: not JSON; {mend}") from None
    if not isinstance(data, dict) or data.get("kind") != KIND:
        raise OnnxcovError(f"{path}: not the results of conform; {mend}")
    if data.get("format") != FORMAT:
        raise OnnxcovError(f"{path}: has format {data.get('format')!r}, not {FORMAT}; upgrade onnxcov")
    try:
        return _matrix(data)
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise OnnxcovError(f"{path}: damaged ({cause}); {mend}") from None


def _column_data(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "version": column.version,
        **_tally_data(column.total),
        "stray_crashes": column.stray_crashes,
        "tested_ops": len(column.ops),
        "trusted_ops": column.trusted,
        "trusted_rate": rounded_rate(column.trusted / max(len(column.ops), 1)),
        "mean_rate": rounded_rate(column.mean_rate),
        "mean_weighted_rate": rounded_rate(column.mean_weighted_rate),
        "ops": [
            operator._asdict() | {"implemented": tally.implemented} | _tally_data(tally)
            for operator, tally in column.ops.items()
        ],
        "problems": [
            {"case": p.case, **p.operator._asdict(), "status": p.status, "reason": p.reason}
            | {"folder": p.folder or None}
            for p in column.problems
        ],
    }


def _tally_data(tally: Tally) -> dict[str, Any]:
    return {
        **{key: getattr(tally, key) for key in (*MARKS, "unimplemented", "unjudged")},
        "rate": rounded_rate(tally.rate),
        "weighted_rate": rounded_rate(tally.weighted_rate),
        "weight": float(f"{tally.weight:.9g}"),
        "passed_weight": float(f"{tally.passed_weight:.9g}"),
    }


def rounded_rate(rate: float) -> float:
    return rate if rate == 1 else min(round(rate, 6), 0.999999)


def _matrix(data: dict[str, Any]) -> Matrix:
    rows = tuple(Row(_operator(row), *(_count(row[key]) for key in _ROW_COUNTS)) for row in data["ops"])
    matrix = Matrix(
        _of(str, data["title"]),
        rows,
        tuple(map(_column, data["runtimes"])),
        {source: _count(cases) for source, cases in _of(dict, data["expected"]).items()},
        {_of(str, entry["name"]): _of(str, entry["reason"]) for entry in data["left_out"]},
    )
    if any(column.ops.keys() != {row.operator for row in matrix.tested} for column in matrix.columns):
        raise ValueError("its runtimes do not have the same operators")
    return matrix


def _column(data: dict[str, Any]) -> Column:
    ops = {_operator(entry): _tally(entry) for entry in data["ops"]}
    return Column(
        _of(str, data["name"]),
        _of(str, data["version"]),
        ops,
        tuple(map(_problem, data["problems"])),
        _count(data.get("stray_crashes", 0)),
    )


def _tally(data: dict[str, Any]) -> Tally:
    weights: dict[str, Any] = {key: float(data[key]) for key in ("weight", "passed_weight")}
    if not all(0 <= weight < math.inf for weight in weights.values()):
        raise ValueError("a weight is out of range")
    return Tally(**{key: _count(data[key]) for key in _COUNTS}, **weights)


def _problem(data: dict[str, Any]) -> Problem:
    if data["status"] not in get_args(Status):
        raise ValueError(f"{data['status']!r} is no status")
    reason, folder = _of(str, data["reason"]), _of(str, data["folder"] or "")
    return Problem(_of(str, data["case"]), _operator(data), data["status"], reason, folder)


def _operator(data: dict[str, Any]) -> OpVersion:
    return OpVersion(_of(str, data["op"]), None if data["version"] is None else _count(data["version"]))


def _count(value: Any) -> int:
    if not 0 <= _of(int, value) < 10**15:
        raise ValueError("a count is out of range")
    return int(value)


def _of(kind: type[T], value: Any) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{value!r} is not of type {kind.__name__}")
    return value
