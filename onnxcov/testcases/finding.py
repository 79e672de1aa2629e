"""The cases in a folder: a kit, a failure, or any tests in ONNX's standard layout."""

import json
import os
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.base.files import read_text
from onnxcov.base.privacy import public_path
from onnxcov.testcases.case_file import CASE_FILE, read_case_file
from onnxcov.testcases.records import COMPONENT_FILE, DATA_SET, MODEL_FILE, Case, Source, Suite, as_tested

MAX_CASES = 500_000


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
    marked_random, weakness = _component_marks(folder)
    is_random = marked_random or any(family_of(each.op) == "random" for each in (use, *uses))
    source: Source = "random" if is_random else "stored"
    return Case(name, folder, use, source, weakness=weakness, inner=tuple(dict.fromkeys(uses)))


def _component_marks(folder: Path) -> tuple[bool, str | None]:
    """`component` marks what the folder does not show: a TopK that need not sort, a weak link of a chain."""
    try:
        record = json.loads(read_text(folder / COMPONENT_FILE))
        return record["random"] is True, str(record["weak"] or "") or None
    except (OnnxcovError, ValueError, KeyError, TypeError, RecursionError):  # absent, or someone else's
        return False, None
