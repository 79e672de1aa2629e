"""The matrix as JSON, and back. Imports nothing heavy."""

import json
from pathlib import Path
from typing import Any

import msgspec

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.conformance.records import TOTALS, Column, Matrix, Tally

KIND = "onnxcov conform"
FORMAT = 1
MAX_RESULTS_BYTES = 256 << 20

_ROW_COUNTS = ("cases", "nodes", "models", "untested_nodes")


def matrix_data(matrix: Matrix) -> dict[str, Any]:
    return {
        "kind": KIND,
        "format": FORMAT,
        "title": matrix.title,
        "cases": matrix.cases,
        "expected": dict(matrix.expected),
        "seeded_weights": matrix.seeded_weights,
        "runtimes": [_column_data(column) for column in matrix.columns],
        "ops": [r.operator._asdict() | {key: getattr(r, key) for key in _ROW_COUNTS} for r in matrix.rows],
        "left_out": [{"name": name, "reason": reason} for name, reason in matrix.left_out.items()],
    }


def read_matrix(path: Path) -> Matrix:
    """What `conform --format json` wrote."""
    fix = "write it with: onnxcov conform --on RUNTIME --format json -o FILE"
    try:
        data = json.loads(read_text(path, MAX_RESULTS_BYTES))
    except (ValueError, RecursionError):
        raise OnnxcovError(f"{path}: not JSON; {fix}") from None
    if not isinstance(data, dict) or data.get("kind") != KIND:
        raise OnnxcovError(f"{path}: not the results of conform; {fix}")
    if data.get("format") != FORMAT:
        raise OnnxcovError(f"{path}: has format {data.get('format')!r}, not {FORMAT}; upgrade onnxcov")
    try:
        return _matrix(data)
    except (KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise OnnxcovError(f"{path}: damaged ({cause}); {fix}") from None


def _column_data(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "version": column.version,
        **_tally_data(column.total),
        "stray_crashes": column.unreproduced_crashes,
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
        **{key: getattr(tally, key) for key in (*TOTALS, "unimplemented", "unjudged")},
        "rate": rounded_rate(tally.rate),
        "weighted_rate": rounded_rate(tally.weighted_rate),
        "weight": float(f"{tally.weight:.9g}"),
        "passed_weight": float(f"{tally.passed_weight:.9g}"),
    }


def rounded_rate(rate: float) -> float:
    return rate if rate == 1 else min(round(rate, 6), 0.999999)


def _matrix(data: dict[str, Any]) -> Matrix:
    def keyed(entry: dict[str, Any]) -> dict[str, Any]:
        return {**entry, "operator": (entry["op"], entry["version"]), "folder": entry.get("folder") or ""}

    columns = [
        {**c, "ops": {keyed(op)["operator"]: op for op in c["ops"]}, "problems": [*map(keyed, c["problems"])]}
        | {"unreproduced_crashes": c.get("stray_crashes", 0)}
        for c in data["runtimes"]
    ]
    left_out = {entry["name"]: entry["reason"] for entry in data["left_out"]}
    rows = [*map(keyed, data["ops"])]
    matrix = msgspec.convert({**data, "rows": rows, "columns": columns, "left_out": left_out}, Matrix)
    if any(column.ops.keys() != {row.operator for row in matrix.tested} for column in matrix.columns):
        raise ValueError("its runtimes do not have the same operators")
    return matrix
