"""The report as one HTML page that needs no other file."""

from collections import Counter
from importlib.metadata import version
from typing import NamedTuple

from onnxcov.conformance.records import Matrix, Row
from onnxcov.coverage.checking import Check
from onnxcov.render.checklist import facts, lowerings
from onnxcov.render.conform import remarks
from onnxcov.render.plan_summary import comparison, figure, noun_for_steps, weight_share
from onnxcov.render.report.answer import find_answer, start_name
from onnxcov.render.report.contents import Report
from onnxcov.render.report.plots import curve_plot, trend_plot
from onnxcov.render.report.templating import fill
from onnxcov.render.report.what_if import what_if_data


class OperatorRow(NamedTuple):
    op: str
    models: int
    blocked: list[int]
    """For each backend, the models in which this operator is a blocker."""


def page_html(report: Report) -> str:
    work, trend = report.work, report.trend
    return fill(
        "page.html",
        report=report,
        work=work,
        answer=find_answer(work),
        start=start_name(work),
        noun=noun_for_steps(work),
        strategies=comparison(work),
        curve=curve_plot(work),
        trend=trend and trend_plot(trend),
        gaps=_gaps(report),
        conformance_rows=_faults_first(report.conformance) if report.conformance else [],
        flags=work.settings.rewriting.flags,
        data=what_if_data(report),
        version=version("onnxcov"),
        facts=facts,
        lowerings=lowerings,
        remarks=remarks,
        figure=figure,
        weight_share=weight_share,
    )


def _faults_first(matrix: Matrix) -> list[Row]:
    return sorted(matrix.tested, key=lambda row: not any(c.ops[row.operator].faults for c in matrix.columns))


def _gaps(report: Report) -> list[OperatorRow]:
    """The operators that block a model on some backend, the most used first."""
    blocked = [_blocked_by_operator(check) for check in report.best_first]
    rows = (OperatorRow(bar.op, bar.models, [counts[bar.op] for counts in blocked]) for bar in report.bars)
    return [row for row in rows if any(row.blocked)]


def _blocked_by_operator(check: Check) -> Counter[str]:
    counts: Counter[str] = Counter()
    for model in check.models:
        counts.update({placed.blocker.use.op for placed in model.placed if placed.blocker.unit.op})
    return counts
