"""The report's checks and verifications as test results."""

from collections.abc import Iterator

from onnxcov.base.wording import some_of
from onnxcov.census.records import Verification
from onnxcov.coverage.checking import ModelCheck
from onnxcov.render.junit import Case, Outcome, Suite
from onnxcov.render.report.contents import Report
from onnxcov.verify.records import FAILURES


def report_suites(report: Report) -> Iterator[Suite]:
    census = report.census
    unseen = [Case(failure.name, "error", failure.reason) for failure in census.failed]
    unseen += [Case(model.name, "error", model.reason) for model in report.changed]
    if unseen:
        yield Suite("scan", unseen)
    for check in report.checks:
        yield Suite(f"check {check.profile.name}", [_checked(model) for model in check.models])
    if cases := [_verified(model.name, model.verification) for model in census.models if model.verification]:
        yield Suite("verify", cases)


def _checked(model: ModelCheck) -> Case:
    if model.covered:
        return Case(model.name)
    details = dict.fromkeys(f"{blocker.unit.name}: {blocker.detail}" for blocker in model.blockers)
    return Case(model.name, "failed", f"lacks {some_of(model.labels)}", "\n".join(details))


def _verified(name: str, result: Verification) -> Case:
    """A model that `verify` could not run or compare is skipped."""
    outcomes: dict[str, Outcome] = {"verified": "passed", "mismatch": "failed"}
    outcome = outcomes.get(result.status, "error" if result.status in FAILURES else "skipped")
    return Case(name, outcome, f"{result.status}: {result.reason}")
