"""From each case's result to the matrix, and to a folder for each failure that one command runs again."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from onnxcov.base.privacy import public_path, public_text
from onnxcov.base.wording import printable
from onnxcov.conformance.measuring import CaseResult, Measurement
from onnxcov.conformance.records import FAULTS, Column, Matrix, OpVersion, Problem, Row, Tally
from onnxcov.testcases.folders import Files, clear_folders, files_in, free_names, write_folders
from onnxcov.testcases.records import Case, Source, Suite

ACTUAL = "actual"
FAILURE_FILE = "failure.txt"


def operator_of(case: Case) -> OpVersion:
    return OpVersion(case.use.op, case.use.version)


def make_matrix(suite: Suite, columns: Sequence[Column]) -> Matrix:
    sources = Counter(case.expected for case in suite.cases)
    expected = {source: sources[source] for source in get_args(Source) if source in sources}
    left_out = {public_text(name): public_text(why) for name, why in suite.left_out.items()}
    seeded = sum(case.seeded_weights for case in suite.cases)
    return Matrix(public_text(suite.title), tuple(_rows(suite)), tuple(columns), expected, left_out, seeded)


def make_column(cases: Sequence[Case], measured: Measurement, folders: Mapping[int, str]) -> Column:
    """`folders` says where each failure is kept, by the number of its case."""
    results, problems = defaultdict(list), []
    for number, (case, result) in enumerate(zip(cases, measured.results, strict=True)):
        results[operator_of(case)].append((case, result))
        if result.status != "passed":
            problems.append(
                Problem(case.name, operator_of(case), result.status, result.reason, folders.get(number, ""))
            )
    ops = {operator: _tally(results[operator]) for operator in sorted(results, key=lambda each: each.order)}
    problems.sort(key=lambda problem: problem.operator.order)
    return Column(measured.target.name, measured.version, ops, tuple(problems), measured.unreproduced_crashes)


def _tally(results: Sequence[tuple[Case, CaseResult]]) -> Tally:
    return Tally(
        **Counter[str](result.status for _, result in results),
        weight=math.fsum(case.weight for case, _ in results),
        passed_weight=math.fsum(case.weight for case, result in results if result.status == "passed"),
    )


def _rows(suite: Suite) -> Iterator[Row]:
    untested = {OpVersion(op, version): nodes for op, version, nodes in suite.untested}
    cases: defaultdict[OpVersion, list[Case]] = defaultdict(list)
    for case in suite.cases:
        cases[operator_of(case)].append(case)
    for operator in sorted({*cases, *untested}, key=lambda each: each.order):
        own, missed = cases[operator], untested.get(operator, 0)
        models = {name for case in own for name in case.models}
        yield Row(operator, len(own), sum(case.nodes for case in own) + missed, len(models), missed)


def keep_failures(
    root: Path | None, cases: Sequence[Case], measured: Measurement, options: str
) -> dict[int, str]:
    """The folder of each failed, crashed or hung case, by its number.

    They replace the last run's. With no `root`, the cases' own folders serve.
    """
    numbers = [number for number, result in enumerate(measured.results) if result.status in FAULTS]
    if not root:
        return {number: public_path(cases[number].folder) for number in numbers}
    home = root / measured.target.name
    names = [cases[number].folder.resolve().name for number in numbers]
    clear_folders(home)
    folders, kept = {}, {}
    for number, name in zip(numbers, free_names(home, names), strict=True):
        kept[number] = public_path(home / name, keep=3)
        folders[name] = _files(cases[number], measured, number, measured.target.rerun(kept[number]) + options)
    write_folders(home, folders)
    return kept


def _files(case: Case, measured: Measurement, number: int, command: str) -> Files:
    result = measured.results[number]
    lines = [
        f"{result.status} on {measured.target.name} {measured.version}".rstrip(),
        result.reason,
        f"Expected values: {case.expected}{f' ({public_text(case.note)})' if case.note else ''}",
        *([f"Cut from {public_text(case.origin)}"] if case.origin else []),
        f"Run it again: {command}",
    ]
    own = {name: path for name, path in files_in(case.folder).items() if not name.startswith(f"{ACTUAL}/")}
    wrong = files_in(result.actual) if result.actual else {}
    actual = {f"{ACTUAL}/{name}": path for name, path in wrong.items()}
    return {**own, **actual, FAILURE_FILE: "".join(f"{printable(line)}\n" for line in lines).encode()}
