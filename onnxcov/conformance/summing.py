"""From each case's marks to the matrix."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from onnxcov.base.privacy import public_text
from onnxcov.conformance.measuring import Mark, Measurement
from onnxcov.conformance.records import Column, Matrix, OpVersion, Problem, Row, Tally
from onnxcov.testcases.records import Case, Source, Suite


def operator_of(case: Case) -> OpVersion:
    return OpVersion(case.use.op, case.use.version)


def make_matrix(suite: Suite, columns: Sequence[Column]) -> Matrix:
    sources = Counter(case.expected for case in suite.cases)
    expected = {source: sources[source] for source in get_args(Source) if source in sources}
    left_out = {public_text(name): public_text(why) for name, why in suite.left_out.items()}
    return Matrix(public_text(suite.title), tuple(_rows(suite)), tuple(columns), expected, left_out)


def make_column(cases: Sequence[Case], measured: Measurement, folders: Mapping[int, str]) -> Column:
    """`folders` says where each failure is kept, by the number of its case."""
    marked, problems = defaultdict(list), []
    for number, (case, mark) in enumerate(zip(cases, measured.marks, strict=True)):
        marked[operator_of(case)].append((case, mark))
        if mark.status != "passed":
            problems.append(
                Problem(case.name, operator_of(case), mark.status, mark.reason, folders.get(number, ""))
            )
    ops = {operator: _tally(marked[operator]) for operator in sorted(marked, key=lambda each: each.order)}
    problems.sort(key=lambda problem: problem.operator.order)
    return Column(measured.target.name, measured.version, ops, tuple(problems), measured.stray_crashes)


def _tally(marked: Sequence[tuple[Case, Mark]]) -> Tally:
    return Tally(
        **Counter[str](mark.status for _, mark in marked),
        weight=math.fsum(case.weight for case, _ in marked),
        passed_weight=math.fsum(case.weight for case, mark in marked if mark.status == "passed"),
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
