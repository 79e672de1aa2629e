"""The report in brief, as Markdown for a job summary or a comment on a pull request."""

from collections.abc import Iterable, Iterator, Sequence

from onnxcov.base.wording import counted, share, some_of
from onnxcov.conformance.records import Matrix
from onnxcov.coverage.checking import Check
from onnxcov.render.checklist import overview
from onnxcov.render.report.contents import Report
from onnxcov.render.report.trend import Trend, run_name
from onnxcov.render.tables import Cell, markdown_table, markdown_text

MAX_CHARACTERS = 60_000
"""A comment on GitHub holds 65,536, which leaves room for a few lines of the user's."""

MOST_ROWS = 25
MOST_MODELS = 10
LONGEST_CELL = 160
LONGEST_LINE = 400

_CUT_SHORT = "The rest is in the report's `index.html`.\n"


def summary_markdown(report: Report) -> str:
    """Where the names are so long that it would not fit, whole sections are left out."""
    kept: list[str] = []
    room = MAX_CHARACTERS - len(_CUT_SHORT) - 100  # and the seal
    sections = list(_sections(report))
    for section in sections:
        if len(section) < room:
            kept.append(section)
            room -= len(section) + 1
    return "\n".join(kept if len(kept) == len(sections) else [*kept, _CUT_SHORT])


def backends_markdown(report: Report) -> str:
    """Every backend, with where its facts come from."""
    checks = report.best_first
    sources = [(c.profile.name, c.profile.title, c.profile.date, c.profile.source) for c in checks]
    blocks = [
        f"# {counted(len(checks), 'backend')} on {_line(report.census.title or 'these models')}\n",
        f"Models covered, of {report.total:,}, by each backend's profile.\n",
        _backends(checks, len(checks)),
        "## Not checked, or assumed\n",
        _bullets(report.backend_limits) or "Nothing.\n",
        "## Profiles\n",
        markdown_table(["backend", "title", "date", "source"], sources),
    ]
    return "\n".join(blocks)


def _sections(report: Report) -> Iterator[str]:
    corpus = [f"Corpus: {report.census.title or counted(report.total, 'model')}"]
    corpus += [f"Run: {report.label}"] if report.label else []
    yield f"## {_line(report.title)}\n\n{_bullets([*corpus, *report.findings, *_changes(report.trend)])}"
    if report.checks:
        yield f"### Backends\n\n{_backends(report.best_first, MOST_ROWS)}"
    if report.roadmap.stages:
        yield f"### Roadmap\n\n{_milestones(report)}"
    if report.conformance:
        yield f"### Kernel tests\n\n{_runtimes(report.conformance)}"
    if blocked := _nearest_blocked(report):
        yield blocked
    if report.limits:
        yield _folded("Left out or unchecked", _bullets(report.limits))


def _changes(trend: Trend | None) -> Iterator[str]:
    if not trend or len(trend.runs) < 2:
        return
    pairs = ((series.name, *series.counts[-2:]) for series in trend.series)
    changes = [
        f"{name} {new - old:+,}" for name, old, new in pairs if isinstance(old, int) and isinstance(new, int)
    ]
    if changes:
        yield f"Change in models since {run_name(trend.runs[-2])}: {', '.join(changes)}."


def _backends(checks: Sequence[Check], most: int) -> str:
    rows: list[list[Cell]] = [
        [
            *(check.profile.name, check.covered, share(check.covered, check.total), check.with_caveats),
            ", ".join(f"{ranked.blocker.unit.name} ({ranked.alone:,})" for ranked in check.ranking[:3]),
        ]
        for check in checks
    ]
    header = ["backend", "covered", "share", "with caveats", "first blockers (models held back alone)"]
    return _table(header, rows, most)


def _milestones(report: Report) -> str:
    header, rows = overview(report.roadmap)
    added = [some_of([i.unit.name for i in stage.items if i.step], 12) for stage in report.roadmap.stages]
    return _table([*header, "adds"], [[*row, names] for row, names in zip(rows, added, strict=True)])


def _runtimes(matrix: Matrix) -> str:
    rows: list[list[Cell]] = [
        [
            *(f"{column.name} {column.version}", f"{column.trusted:,} of {len(column.ops):,}"),
            *(share(column.total.rate, 1), column.total.failed, column.total.crashed, column.total.hung),
        ]
        for column in matrix.columns
    ]
    return _table(["runtime", "trusted operators", "cases passed", "failed", "crashed", "hung"], rows)


def _nearest_blocked(report: Report) -> str:
    """On the backend that the plan starts from, or else after the plan."""
    check = next((check for check in report.checks if check.profile is report.work.settings.backend), None)
    lacks = {model.name: model.labels for model in check.models} if check else report.lacks
    if not (blocked := sorted((name for name in lacks if lacks[name]), key=lambda name: len(lacks[name]))):
        return ""
    caption = (
        f"{counted(len(blocked), 'model')} {'blocked now' if check else 'beyond the plan'}, nearest first"
    )
    rows = [[name, some_of(lacks[name])] for name in blocked]
    return _folded(caption, _table(["model", "lacks"], rows, MOST_MODELS))


def _folded(caption: str, body: str) -> str:
    return f"<details><summary>{caption}</summary>\n\n{body}\n</details>\n"


def _table(header: Sequence[str], rows: Sequence[Sequence[Cell]], most: int = MOST_ROWS) -> str:
    cut = [
        [_cut(cell, LONGEST_CELL) if isinstance(cell, str) else cell for cell in row] for row in rows[:most]
    ]
    return markdown_table(header, cut) + (f"\nAnd {len(rows) - most:,} more.\n" if len(rows) > most else "")


def _bullets(sentences: Iterable[str]) -> str:
    return "".join(f"- {_line(sentence)}\n" for sentence in sentences)


def _line(text: str) -> str:
    return markdown_text(_cut(text, LONGEST_LINE))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
