"""`case.json`: what a case's folder says about itself. Imports nothing heavy."""

import json
from pathlib import Path
from typing import Any

import msgspec

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.base.files import read_text
from onnxcov.census.records import Use
from onnxcov.testcases.records import USE_KEYS, Case

CASE_FILE = "case.json"
KIND = "onnxcov case"
FORMAT = 1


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
        uses = {"use": _use(data), "inner": [*map(_use, data["inner"])]}
        tolerances = [(entry["precision"], entry["step"]) for entry in data["tolerances"]]
        return msgspec.convert(data | uses | {"name": name, "folder": folder, "tolerances": tolerances}, Case)
    except (KeyError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise ModelError(
            f"{CASE_FILE} is damaged ({cause_of(error)}); delete it to run the case without"
        ) from None


def _use_data(use: Use) -> dict[str, Any]:
    plain = {key: getattr(use, key) for key in USE_KEYS}
    return plain | {"attributes": dict(use.attributes or ()), "implied": dict(use.implied or ())}


def _use(data: dict[str, Any]) -> Use:
    """Its types are still to be checked."""
    attributes, implied = (
        tuple(sorted(each.items())) for each in (data["attributes"], data.get("implied", {}))
    )
    plain = Use(**{key: data.get(key) for key in USE_KEYS})
    return plain._replace(attributes=attributes, implied=implied or None)
