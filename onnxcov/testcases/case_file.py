"""`case.json`: what a case's folder says about itself. Imports nothing heavy."""

import json
import math
from pathlib import Path
from typing import Any, get_args

from onnxcov.base.errors import ModelError, OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.census.records import AttributeValue, Use
from onnxcov.testcases.records import Case, Source

CASE_FILE = "case.json"
KIND = "onnxcov case"
FORMAT = 1

_PRECISIONS = ("float64", "float32", "float16", "bfloat16")


def write_case_file(case: Case) -> None:
    data = {
        "kind": KIND,
        "format": FORMAT,
        **_use_data(case.use),
        "expected": case.expected,
        "note": case.note,
        "tolerances": [{"precision": precision, "step": step} for precision, step in case.tolerances],
        "origin": case.origin,
        "shrunk": case.shrunk,
        "varied": case.varied,
        "weak": bool(case.weakness),
        "weakness": case.weakness,
        "weight": case.weight,
        "nodes": case.nodes,
        "models": case.models,
        "inner": [_use_data(use) for use in case.inner],
    }
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    (case.folder / CASE_FILE).write_text(f"{{\n{lines}\n}}\n")


def read_case_file(name: str, folder: Path) -> Case | None:
    """None if the file is someone else's. Raises ModelError."""
    try:
        data = json.loads(read_text(folder / CASE_FILE, 4 << 20))
    except (OnnxcovError, ValueError, RecursionError):
        raise ModelError(f"{CASE_FILE} is not JSON in UTF-8; delete it to run the case without") from None
    if not isinstance(data, dict) or data.get("kind") != KIND:
        return None
    if data.get("format") != FORMAT:
        raise ModelError(f"{CASE_FILE} has format {data.get('format')!r}, not {FORMAT}; upgrade onnxcov")
    try:
        return _case(name, folder, data)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise ModelError(f"{CASE_FILE} is damaged; delete it to run the case without") from None


def _case(name: str, folder: Path, data: dict[str, Any]) -> Case:
    tolerances = tuple((entry["precision"], float(entry["step"])) for entry in data["tolerances"])
    weight, nodes = float(data["weight"]), int(data["nodes"])
    known = data["expected"] in get_args(Source) and all(each in _PRECISIONS for each, _ in tolerances)
    if not known or not 0 <= weight < math.inf or nodes < 0:
        raise ValueError
    return Case(
        name,
        folder,
        _use(data),
        data["expected"],
        str(data["note"]),
        tolerances,
        nodes,
        tuple(map(str, data["models"])),
        weight,
        str(data["origin"]),
        bool(data["shrunk"]),
        bool(data["varied"]),
        None if data.get("weakness") is None else str(data["weakness"]),
        tuple(map(_use, data["inner"])),
    )


def _use_data(use: Use) -> dict[str, Any]:
    plain = {key: getattr(use, key) for key in ("op", "version", "opset", "dtype", "inputs", "outputs")}
    return plain | {"attributes": dict(use.attributes or ()), "implied": dict(use.implied or ())}


def _use(data: dict[str, Any]) -> Use:
    opset, version = (None if data[key] is None else int(data[key]) for key in ("opset", "version"))
    inputs, outputs = (tuple(map(_type, data[side])) for side in ("inputs", "outputs"))
    attributes, implied = (
        tuple([(name, _value(value)) for name, value in sorted(values.items())])
        for values in (data["attributes"], data.get("implied", {}))
    )
    return Use(
        str(data["op"]),
        opset,
        version,
        _type(data["dtype"]),
        inputs,
        outputs,
        attributes,
        implied=implied or None,
    )


def _type(name: object) -> str | None:
    return None if name is None else str(name)


def _value(value: Any) -> AttributeValue:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, int | float | str) for item in items):
        raise TypeError
    return tuple(items) if isinstance(value, list) else items[0]
