"""The cases in a folder (a kit, a failure, or any tests in ONNX's layout), and their `case.json`."""

import json
import os
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgspec

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.base.files import read_text
from onnxcov.base.privacy import public_path
from onnxcov.census.records import Use
from onnxcov.testcases.records import (
    COMPONENT_FILE,
    DATA_SET,
    KERNEL_KEYS,
    LIMIT_KEYS,
    MODEL_FILE,
    Case,
    Source,
    Suite,
    as_tested,
)

MAX_CASES = 500_000
CASE_FILE = "case.json"
KIND = "onnxcov case"
FORMAT = 1


def find_suite(folders: Sequence[Path]) -> Suite:
    cases, left_out, seen = list[Case](), dict[str, str](), set[str]()
    labels = {root: public_path(root) for root in folders}
    if len(set(labels.values())) < len(labels):
        labels = {root: f"{label}_{number}" for number, (root, label) in enumerate(labels.items(), 1)}
    for root in folders:
        before = len(cases), len(left_out)
        for name, folder, entries in _case_folders(root, labels[root] if len(folders) > 1 else ""):
            if (real := os.path.realpath(folder) if len(folders) > 1 else name) in seen:
                continue
            seen.add(real)
            try:
                cases.append(_case(name, folder, entries))
            except ModelError as error:
                left_out[name] = cause_of(error)
            if len(cases) > MAX_CASES:
                raise OnnxcovError(f"--cases {root}: more than the limit of {MAX_CASES:,} cases")
        if (len(cases), len(left_out)) == before and not any(root.rglob(MODEL_FILE)):
            raise OnnxcovError(f"--cases {root}: no folder here holds {MODEL_FILE} and {DATA_SET}")
    if not cases:
        name, why = next(iter(left_out.items()), ("", "no case"))
        raise OnnxcovError(f"--cases {folders[0]}: no case can be used; {name}: {why}")
    share = Fraction(len(cases), len(cases) + len(left_out))
    return Suite(", ".join(labels.values()), tuple(cases), left_out=left_out, seen=share)


def _case_folders(root: Path, prefix: str) -> Iterator[tuple[str, Path, list[str]]]:
    """With what each holds. Those that cannot be listed, or are only part of a case, are among them."""
    start = len(os.path.join(root, ""))  # noqa: PTH118
    unlisted, visited = list[OSError](), set[str]()

    def name_of(place: str) -> str:
        return "/".join(filter(None, [prefix, place[start:].replace(os.sep, "/")])) or root.resolve().name

    for place, inner, files in os.walk(root, onerror=unlisted.append, followlinks=True):
        if MODEL_FILE in files or DATA_SET in inner:
            yield name_of(place), Path(place), [*inner, *files]
            inner.clear()
        elif (real := os.path.realpath(place)) in visited:  # a link that leads back
            inner.clear()
        else:
            visited.add(real)
        inner[:] = sorted(name for name in inner if not name.startswith("."))
    yield from ((name_of(error.filename), Path(error.filename), []) for error in unlisted)


def _case(name: str, folder: Path, entries: list[str]) -> Case:
    if MODEL_FILE not in entries:
        raise ModelError(f"it has no {MODEL_FILE}" if entries else "the folder cannot be read")
    if not any(entry.startswith("test_data_set_") for entry in entries):
        raise ModelError(f"it has no {DATA_SET}")
    return (CASE_FILE in entries and read_case_file(name, folder)) or _foreign_case(name, folder)


def _foreign_case(name: str, folder: Path) -> Case:
    """It counts for its last operator, as those before it usually only make its operands."""
    from onnxcov.census.uses import node_uses
    from onnxcov.graph.inference import with_inferred_types
    from onnxcov.graph.loading import load_model
    from onnxcov.graph.prepare import prepare
    from onnxcov.operators.families import family_of

    model = load_model(folder / MODEL_FILE)
    prepare(model)
    sites = list(node_uses(with_inferred_types(model)))
    uses = [as_tested(use) for _, use in sites]
    top = [index for index, (site, _) in enumerate(sites) if not site.scope.parent]
    if not top:
        raise ModelError("its model has no nodes")
    use = uses.pop(top[-1])
    is_open, weakness = _component_notes(folder)
    is_random = is_open or any(family_of(each.op) == "random" for each in (use, *uses))
    source: Source = "random" if is_random else "stored"
    return Case(name, folder, use, source, weakness=weakness, inner=tuple(dict.fromkeys(uses)))


def _component_notes(folder: Path) -> tuple[bool, str | None]:
    """`component` notes what the folder does not show: a TopK that need not sort, a weak link of a chain."""
    try:
        record = json.loads(read_text(folder / COMPONENT_FILE))
        return record["random"] is True, str(record["weak"] or "") or None
    except (OnnxcovError, ValueError, KeyError, TypeError, RecursionError):  # absent, or someone else's
        return False, None


def write_case_file(case: Case) -> None:
    data = {
        "kind": KIND,
        "format": FORMAT,
        **_use_data(case.use),
        "expected": case.expected,
        "note": case.note,
        "tolerances": [{"precision": precision, "step": step} for precision, step in case.tolerances],
        "origin": case.origin,
        "seeded_weights": case.seeded_weights,
        "shrunk": case.shrunk,
        "varied": case.varied,
        "weak": bool(case.weakness),
        "weakness": case.weakness,
        "weight": case.weight,
        "nodes": case.nodes,
        "models": case.models,
        "inner": [_use_data(use) for use in case.inner],
        "units": case.units,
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
    plain = {key: getattr(use, key) for key in (*KERNEL_KEYS, *LIMIT_KEYS)}
    return plain | {"attributes": dict(use.attributes or ()), "implied": dict(use.implied or ())}


def _use(data: dict[str, Any]) -> list[Any]:
    """As a list, since msgspec would not check the fields of a Use."""
    attributes, implied = (
        tuple(sorted(each.items())) for each in (data["attributes"], data.get("implied", {}))
    )
    known: dict[str, Any] = data | {"attributes": attributes, "implied": implied or None}
    later: dict[str, Any] = {key: data.get(key) for key in LIMIT_KEYS}
    return list(Use(**{key: known[key] for key in KERNEL_KEYS}, **later))
