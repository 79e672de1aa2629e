"""The report for programs: JSON, CSV and test results."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from onnxcov.base.wording import percent, some_of
from onnxcov.census.records import Verification
from onnxcov.coverage.checking import Check, ModelCheck
from onnxcov.render.check import profile_identity
from onnxcov.render.junit import Case, Outcome, Suite, verification_case
from onnxcov.render.plan import plain, plan_data
from onnxcov.render.report.summary import limits, title
from onnxcov.render.scan import failures_data
from onnxcov.render.tables import Cell, by_name, csv_table
from onnxcov.reporting.contents import Report
from onnxcov.verification.records import FAILURES

FORMAT = 1


def report_data(report: Report) -> dict[str, Any]:
    answer = report.answer
    return {
        "format": FORMAT,
        "title": title(report),
        "corpus": report.census.title,
        "label": report.label,
        "total": report.total,
        "answer": {"steps": answer.steps, "covered": answer.covered, "weight": plain(answer.weight)},
        "verified": report.verified,
        **({"runtimes": list(_runtimes(report))} if report.on_runtimes else {}),
        "limits": limits(report),
        "backends": [_backend(check) for check in report.checks],
        "milestones": [
            {
                "number": stage.number,
                "units": [item.unit.name for item in stage.items],
                "covered": stage.covered,
                "verified": stage.verified,
            }
            for stage in report.roadmap.stages
        ],
        "ops": [bar._asdict() for bar in report.bars],
        "plan": plan_data(report.work),
        "models": [model._asdict() for model in report.models],
        "failed": failures_data(report.census.failed),
        "history": [asdict(run) for run in report.history],
    }


def _runtimes(report: Report) -> Iterator[dict[str, Any]]:
    for runtime, statuses in report.runtime_statuses.items():
        results = report.on_runtimes[runtime].items()
        models = [
            {"name": name, "status": result.status, "reason": result.reason} for name, result in results
        ]
        data: dict[str, Any] = {"name": runtime, "statuses": dict(sorted(statuses.items())), "models": models}
        if agreement := report.agreements.get(runtime):
            data["agreement"] = dict([("backend", agreement.backend), *agreement.counts.items()])
        yield data


def models_csv(report: Report) -> str:
    header = ["model", "family", "group", "size", "nodes", "ops", "step", "lacks", "verification"]
    rows: list[list[Cell]] = [
        [*m[:7], "; ".join(m.lacks), m.verification, *map("; ".join, m.lacks_on.values())]
        for m in report.models
    ]
    header += [f"lacks on {check.profile.name}" for check in report.checks]
    for runtime, results in report.on_runtimes.items():
        header.append(f"on {runtime}")
        for row, model in zip(rows, report.models, strict=True):
            row.append(results[model.name].status if model.name in results else None)
    return csv_table(header, rows)


def backends_csv(report: Report) -> str:
    rows = (
        (c.profile.name, c.covered, c.total, percent(c.covered, c.total), c.with_caveats, c.profile.date)
        for c in report.checks
    )
    return csv_table(["backend", "covered", "total", "percent", "with_caveats", "date"], rows)


def _backend(check: Check) -> dict[str, Any]:
    counts = {"covered": check.covered, "with_caveats": check.with_caveats}
    return profile_identity(check.profile) | counts | {"unchecked": by_name(check.unchecked)}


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
    for runtime, results in report.on_runtimes.items():
        yield Suite(
            f"verify on {runtime}", [verification_case(n, r.status, r.reason) for n, r in results.items()]
        )


def _checked(model: ModelCheck) -> Case:
    if model.covered:
        return Case(model.name)
    details = dict.fromkeys(f"{blocker.unit.name}: {blocker.detail}" for blocker in model.blockers)
    return Case(model.name, "failed", f"lacks {some_of(model.missing_units)}", "\n".join(details))


def _verified(name: str, result: Verification) -> Case:
    """A model that `verify` could not run or compare is skipped."""
    outcomes: dict[str, Outcome] = {"verified": "passed", "mismatch": "failed"}
    outcome = outcomes.get(result.status, "error" if result.status in FAILURES else "skipped")
    return Case(name, outcome, f"{result.status}: {result.reason}")
