"""What got worse since an earlier run. Imports nothing heavy."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import counted, some_of
from onnxcov.conformance.records import FAULTS, Column, Matrix, OpVersion, Tally


class Regression(NamedTuple):
    runtime: str
    subject: str
    """A case, an operator version or a model."""
    change: str


def baseline_column(baseline: Matrix, name: str, runtimes: int) -> Column:
    """That of the same name. Where each run has one runtime, the names may differ."""
    for column in baseline.columns:
        if column.name == name or len(baseline.columns) == runtimes == 1:
            return column
    known = some_of([column.name for column in baseline.columns])
    raise OnnxcovError(f"--baseline has no runtime {name}, only {known}; name it so with --on NAME=RUNTIME")


def regressions(
    baseline: Matrix, now: Matrix, cases: Collection[str], ops: Collection[str]
) -> list[Regression]:
    """`cases` are the names of those that ran now. If there are `ops`, the run was of these alone."""
    found = [
        regression
        for column in now.columns
        for regression in _worse(baseline_column(baseline, column.name, len(now.columns)), column, cases, ops)
    ]
    newly_left = (name for name in now.left_out if name not in baseline.left_out)
    return found + [Regression("", name, f"left out: {now.left_out[name]}") for name in newly_left]


def _worse(old: Column, new: Column, cases: Collection[str], ops: Collection[str]) -> Iterator[Regression]:
    before = {problem.case: problem.status for problem in old.problems}
    blamed = dict[OpVersion, int]()
    for problem in new.problems:
        was = before.get(problem.case)
        # A fault in place of a skip is worse, and so is a crash or a hang in place of wrong values.
        if problem.status in FAULTS and (was not in FAULTS or (was == "failed" and problem.status != was)):
            blamed[problem.operator] = blamed.get(problem.operator, 0) + (was is None)
            yield Regression(new.name, problem.case, f"{problem.status}: {problem.reason}")
    # Results name only the cases that did not pass. One of those that passes now must not hide a loss.
    problems = {problem.case for problem in new.problems}
    fixed = [p.operator for p in old.problems if p.case in cases and p.case not in problems]
    for operator, tally in old.ops.items():
        passed = new.ops.get(operator, Tally()).passed - fixed.count(operator)
        if (not ops or operator.op in ops) and (lost := tally.passed - passed - blamed.get(operator, 0)) > 0:
            yield Regression(
                new.name, str(operator), f"{counted(lost, 'case')} that passed: skipped or unseen"
            )
    for problem in old.problems:
        if problem.status in FAULTS and problem.case not in cases and (not ops or problem.operator.op in ops):
            yield Regression(new.name, problem.case, f"unseen; it was {problem.status}")
