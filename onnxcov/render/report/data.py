"""The report for programs and spreadsheets."""

from dataclasses import asdict
from typing import Any

from onnxcov.base.wording import percent
from onnxcov.coverage.checking import Check
from onnxcov.render.plan import plan_data
from onnxcov.render.plan_summary import plain
from onnxcov.render.report.answer import find_answer
from onnxcov.render.report.contents import Report
from onnxcov.render.tables import Cell, by_name, csv_table

FORMAT = 1


def report_data(report: Report) -> dict[str, Any]:
    answer = find_answer(report.work)
    return {
        "format": FORMAT,
        "title": report.title,
        "corpus": report.census.title,
        "label": report.label,
        "total": report.total,
        "answer": {"steps": answer.steps, "covered": answer.covered, "weight": plain(answer.weight)},
        "verified": report.verified,
        "limits": report.limits,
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
        "models": _models(report),
        "failed": [{"name": failure.name, "reason": failure.reason} for failure in report.census.failed],
        "history": [asdict(run) for run in report.history],
    }


def models_csv(report: Report) -> str:
    header = ["model", "family", "group", "size", "nodes", "ops", "step", "lacks", "verification"]
    rows: list[list[Cell]] = [
        [
            *(model[key] for key in ("name", *header[1:7])),
            *("; ".join(model["lacks"]), model["verification"]),
            *("; ".join(labels) for labels in model["lacks_on"].values()),
        ]
        for model in _models(report)
    ]
    return csv_table([*header, *(f"lacks on {check.profile.name}" for check in report.checks)], rows)


def backends_csv(report: Report) -> str:
    rows = (
        (c.profile.name, c.covered, c.total, percent(c.covered, c.total), c.with_caveats, c.profile.date)
        for c in report.checks
    )
    return csv_table(["backend", "covered", "total", "percent", "with_caveats", "date"], rows)


def _backend(check: Check) -> dict[str, Any]:
    profile = check.profile
    return {
        "name": profile.name,
        "title": profile.title,
        "source": profile.source,
        "date": profile.date,
        "covered": check.covered,
        "with_caveats": check.with_caveats,
        "unchecked": by_name(check.unchecked),
    }


def _models(report: Report) -> list[dict[str, Any]]:
    return [
        {
            "name": model.name,
            "family": model.family,
            "group": model.group,
            "size": model.size,
            "nodes": sum(found.nodes for found in model.occurrences),
            "ops": len({found.use.op for found in model.occurrences}),
            "step": report.step_of.get(model.name),
            "lacks": report.lacks[model.name],
            "verification": model.verification.status if model.verification else None,
            "lacks_on": {check.profile.name: check.models[place].labels for check in report.checks},
        }
        for place, model in enumerate(report.census.models)
    ]
