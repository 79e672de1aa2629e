"""The files of a report. A new file or format is one more line in FILES."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from onnxcov.base.files import write_file
from onnxcov.base.outputs import Output, sealed
from onnxcov.commands.hist import HistResult
from onnxcov.commands.report import ReportRequest, ReportResult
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
from onnxcov.report.history import now, read_history, record

MODELS_PER_MILESTONE = 20

Render = Callable[[Report], str | bytes]


class File(NamedTuple):
    name: str
    format: str
    """What `--format` calls it."""
    render: Render
    opening: bytes
    """A pattern for its start, by which it is told from a user's file of the same name."""
    applies: Callable[[bool, bool], bool] = lambda _backends, _history: True

    def content(self, report: Report) -> bytes:
        """What people may edit is sealed, so that a later report knows if they did."""
        content = self.render(report)
        content = content.encode() if isinstance(content, str) else content
        return sealed(content, "markup") if self.format in ("html", "markdown") else content


def _plan(output_format: str) -> Render:
    return lambda report: render_plan(replace(report.work, frontier=None), output_format)


def _hist(output_format: str) -> Render:
    return lambda report: render_hist(
        HistResult(report.work.census, "models", report.bars), output_format, width=0
    )


def _picture(name: str, kind: str) -> Render:
    def render(report: Report) -> bytes:
        from onnxcov.render.figures import image  # matplotlib is slow to import
        from onnxcov.render.report.charts import report_chart

        return image(report_chart(report, name), kind)

    return render


def _has_backends(backends: bool, _history: bool) -> bool:
    return backends


def _has_history(_backends: bool, history: bool) -> bool:
    return history


def _roadmap(report: Report) -> str:
    return markdown_checklist(report.roadmap, MODELS_PER_MILESTONE)


def _junit(report: Report) -> str:
    return junit_xml(report_suites(report))


_PAGE = rb'(?s)<!doctype html>.*<p class="kicker">ONNX operator coverage'
_PLAN = rb"(?s)(\| step \||- ).*\bcovers? .* models? "
_CHARTS = {  # by the width and resolution that `figures` gives them, and by having no author
    "png": rb"(?s)\x89PNG.{8}IHDR\0\0\x04\x10.{17}pHYs\0\0\x13\xfe",
    "svg": rb'(?s)<\?xml.{,400} width="576pt".{,600}</dc:format>\s*</cc:Work>',
}

FILES = (
    File("index.html", "html", page_html, _PAGE),
    File("summary.md", "markdown", summary_markdown, rb"## .* runs? .*\n\n- Corpus: "),
    File("plan.md", "markdown", _plan("markdown"), _PLAN),
    File("hist.md", "markdown", _hist("markdown"), rb"\| op \| models \| nodes \|"),
    File("roadmap.md", "markdown", _roadmap, rb"# Kernel roadmap.*\n\n- .*\bcovers? "),
    File("backends.md", "markdown", backends_markdown, rb"# .*\n\nModels covered, of ", _has_backends),
    File(
        "report.json",
        "json",
        lambda r: as_json(report_data(r)),
        rb'\{\s*"format": \d+,\s*"title": .*\s*"corpus"',
    ),
    File("models.csv", "csv", models_csv, rb"model,family,group,size,nodes,ops,step,"),
    File("plan.csv", "csv", _plan("csv"), rb"step,op,covered,total,"),
    File("hist.csv", "csv", _hist("csv"), rb"op,models,nodes\b"),
    File("roadmap.csv", "csv", lambda r: render_roadmap(r.roadmap, "csv"), rb"milestone,op,unit,done,"),
    File("backends.csv", "csv", backends_csv, rb"backend,covered,total,percent,", _has_backends),
    *(
        file
        for kind, opening in _CHARTS.items()
        for file in (
            File(f"curve.{kind}", kind, _picture("curve", kind), opening),
            File(f"hist.{kind}", kind, _picture("hist", kind), opening),
            File(f"backends.{kind}", kind, _picture("backends", kind), opening, _has_backends),
            File(f"trend.{kind}", kind, _picture("trend", kind), opening, _has_history),
        )
    ),
    File("badge.svg", "badge", badge_svg, rb'<svg .* aria-label="ONNX coverage: '),
    File("junit.xml", "junit", _junit, rb'<\?xml.*\n<testsuites name="onnxcov"'),
)
FORMATS = tuple(dict.fromkeys(file.format for file in FILES))


def chosen_files(request: ReportRequest, formats: Collection[str]) -> dict[File, Output]:
    """With no formats, all that apply."""
    return {
        file: Output(request.output / file.name, "-o", "report", file.opening)
        for file in FILES
        if (not formats or file.format in formats)
        and file.applies(bool(request.backends), bool(request.history))
    }


def write_report(request: ReportRequest, result: ReportResult, files: Iterable[File]) -> Report:
    report = Report(
        result.work, result.checks, conformance=result.conformance, label=request.label, stale=result.stale
    ).published()
    if request.history:
        report = replace(report, history=(*read_history(request.history), report.as_run(now())))
    contents = {file.name: file.content(report) for file in files}
    for name, content in contents.items():
        write_file(request.output / name, content)
    if request.history:
        record(request.history, report.history[-1])
    return report
