"""The files of a report. A new file or format is one more line in FILES."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from onnxcov.base.files import write_file
from onnxcov.base.outputs import Output, sealed
from onnxcov.commands.hist import HistResult
from onnxcov.commands.report import ReportRequest
from onnxcov.render.hist import render_hist
from onnxcov.render.junit import junit_xml
from onnxcov.render.plan import render_plan
from onnxcov.render.report.data import backends_csv, models_csv, report_data, report_suites
from onnxcov.render.report.summary import backends_markdown, summary_markdown, title
from onnxcov.render.roadmap import markdown_checklist, render_roadmap
from onnxcov.render.tables import as_json
from onnxcov.reporting.contents import Report
from onnxcov.reporting.history import find_trend, record

MODELS_PER_MILESTONE = 20

Requirement = Literal["backends", "history"] | None
Render = Callable[[Report], str | bytes]


class File(NamedTuple):
    name: str
    format: str
    """What `--format` calls it."""
    render: Render
    opening: bytes
    """A pattern for its start, which sets it apart from a user's file of the same name."""
    needs: Requirement = None
    """The option without which it is not written."""

    def content(self, report: Report) -> bytes:
        """What people may edit ends in a checksum, so that a later report knows if they did."""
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
        from onnxcov.render import charts  # matplotlib is slow to import

        draw = {
            "curve": lambda: charts.plan_chart(
                report.work, charts.label(title(report), 170), report.answer.steps
            ),
            "hist": lambda: charts.hist_chart(report.bars, report.total),
            "backends": lambda: charts.backends_chart(report.best_first),
            "trend": lambda: charts.trend_chart(find_trend(report.history)),
        }
        return charts.image(draw[name](), kind)

    return render


def _templated(kind: str) -> Render:
    def render(report: Report) -> str:
        from onnxcov.render.report import page  # and so is Jinja

        return page.page_html(report) if kind == "html" else page.badge_svg(report)

    return render


def _roadmap(report: Report) -> str:
    return markdown_checklist(report.roadmap, MODELS_PER_MILESTONE)


_JSON = rb'\{\s*"format": \d+,\s*"title": .*\s*"corpus"'
_PICTURES: dict[str, Requirement] = {"curve": None, "hist": None, "backends": "backends", "trend": "history"}
_PAGE = rb'(?s)<!doctype html>.*<p class="kicker">ONNX operator coverage'
_PLAN = rb"(?s)(\| step \||- ).*\bcovers? .* models? "
_CHARTS = {  # by the width and resolution that `charts` gives them, and by having no author
    "png": rb"(?s)\x89PNG.{8}IHDR\0\0\x04\x10.{17}pHYs\0\0\x13\xfe",
    "svg": rb'(?s)<\?xml.{,400} width="576pt".{,600}</dc:format>\s*</cc:Work>',
}

FILES = (
    File("index.html", "html", _templated("html"), _PAGE),
    File("summary.md", "markdown", summary_markdown, rb"## .* (run|cover)s? .*\n\n- Corpus: "),
    File("plan.md", "markdown", _plan("markdown"), _PLAN),
    File("hist.md", "markdown", _hist("markdown"), rb"\| op \| models \| nodes \|"),
    File("roadmap.md", "markdown", _roadmap, rb"# Kernel roadmap.*\n\n- .*\bcovers? "),
    File("backends.md", "markdown", backends_markdown, rb"# .*\n\nModels covered, of ", "backends"),
    File("report.json", "json", lambda r: as_json(report_data(r)), _JSON),
    File("models.csv", "csv", models_csv, rb"model,family,group,size,nodes,ops,step,"),
    File("plan.csv", "csv", _plan("csv"), rb"step,op,covered,total,"),
    File("hist.csv", "csv", _hist("csv"), rb"op,models,nodes\b"),
    File("roadmap.csv", "csv", lambda r: render_roadmap(r.roadmap, "csv"), rb"milestone,op,unit,done,"),
    File("backends.csv", "csv", backends_csv, rb"backend,covered,total,percent,", "backends"),
    *(
        File(f"{name}.{kind}", kind, _picture(name, kind), opening, needs)
        for kind, opening in _CHARTS.items()
        for name, needs in _PICTURES.items()
    ),
    File("badge.svg", "badge", _templated("badge"), rb'<svg .* aria-label="ONNX coverage: '),
    File(
        "junit.xml", "junit", lambda r: junit_xml(report_suites(r)), rb'<\?xml.*\n<testsuites name="onnxcov"'
    ),
)
FORMATS = tuple(dict.fromkeys(file.format for file in FILES))


def chosen_files(request: ReportRequest, formats: Collection[str]) -> dict[File, Output]:
    """With no formats, all that apply."""
    return {
        file: Output(request.output / file.name, "-o", "report", file.opening)
        for file in FILES
        if (not formats or file.format in formats) and (not file.needs or getattr(request, file.needs))
    }


def write_report(request: ReportRequest, report: Report, files: Iterable[File]) -> Report:
    """The history gains the run last, so that a report that fails leaves no trace in it."""
    contents = {file.name: file.content(report) for file in files}
    for name, content in contents.items():
        write_file(request.output / name, content)
    if request.history:
        record(request.history, report.history[-1])
    return report
