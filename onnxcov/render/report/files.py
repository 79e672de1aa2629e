"""The files of a report. A new file or format is one more line in FILES."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from onnxcov.render.checklist import markdown_checklist
from onnxcov.render.hist import render_hist
from onnxcov.render.junit import junit_xml
from onnxcov.render.plan import render_plan
from onnxcov.render.report.badge import badge_svg
from onnxcov.render.report.contents import Report
from onnxcov.render.report.data import backends_csv, models_csv, report_data
from onnxcov.render.report.page import page_html
from onnxcov.render.report.suites import report_suites
from onnxcov.render.report.summary import backends_markdown, summary_markdown
from onnxcov.render.roadmap import render_roadmap
from onnxcov.render.tables import as_json

MODELS_PER_MILESTONE = 20

Render = Callable[[Report], str | bytes]


class File(NamedTuple):
    name: str
    format: str
    """What `--format` calls it."""
    render: Render
    applies: Callable[[Report], object] = lambda _report: True


def _plan(output_format: str) -> Render:
    return lambda report: render_plan(replace(report.work, frontier=None), output_format)


def _hist(output_format: str) -> Render:
    return lambda report: render_hist(report.bars, report.total, "models", output_format, width=0)


def _picture(name: str, kind: str) -> Render:
    def render(report: Report) -> bytes:
        from onnxcov.render.figures import image  # matplotlib is slow to import
        from onnxcov.render.report.charts import report_chart

        return image(report_chart(report, name), kind)

    return render


def _has_backends(report: Report) -> bool:
    return bool(report.checks)


FILES = (
    File("index.html", "html", page_html),
    File("summary.md", "markdown", summary_markdown),
    File("plan.md", "markdown", _plan("markdown")),
    File("hist.md", "markdown", _hist("markdown")),
    File("roadmap.md", "markdown", lambda report: markdown_checklist(report.roadmap, MODELS_PER_MILESTONE)),
    File("backends.md", "markdown", backends_markdown, _has_backends),
    File("report.json", "json", lambda report: as_json(report_data(report))),
    File("models.csv", "csv", models_csv),
    File("plan.csv", "csv", _plan("csv")),
    File("hist.csv", "csv", _hist("csv")),
    File("roadmap.csv", "csv", lambda report: render_roadmap(report.roadmap, "csv")),
    File("backends.csv", "csv", backends_csv, _has_backends),
    *(
        file
        for kind in ("png", "svg")
        for file in (
            File(f"curve.{kind}", kind, _picture("curve", kind)),
            File(f"hist.{kind}", kind, _picture("hist", kind)),
            File(f"backends.{kind}", kind, _picture("backends", kind), _has_backends),
            File(f"trend.{kind}", kind, _picture("trend", kind), lambda report: report.history),
        )
    ),
    File("badge.svg", "badge", badge_svg),
    File("junit.xml", "junit", lambda report: junit_xml(report_suites(report))),
)
FORMATS = tuple(dict.fromkeys(file.format for file in FILES))
