"""The report in words: the sentences that its files share, and Markdown for a job summary or a comment."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from onnxcov.base.wording import counted, share, some_of
from onnxcov.commands.check import CheckResult
from onnxcov.conformance.records import Matrix
from onnxcov.planning.plans import WorkPlan
from onnxcov.render import check
from onnxcov.render.plan import noun_for_steps, summary, weight_share
from onnxcov.render.report.trust import trust
from onnxcov.render.roadmap import census_limits, overview
from onnxcov.render.tables import Cell, markdown_table, markdown_text
from onnxcov.reporting.contents import Report

MAX_CHARACTERS = 60_000
"""A comment on GitHub holds 65,536, which leaves room for a few lines of the user's."""

MOST_ROWS = 25
MOST_MODELS = 10
MOST_GAINS = 5
LONGEST_CELL = 160
LONGEST_LINE = 400

_CUT_SHORT = "The rest is in the report's `index.html`.\n"


def title(report: Report) -> str:
    """Such as `52 operators cover 90% of 2,190 models`."""
    work, answer, noun = report.work, report.answer, noun_for_steps(report.work)
    ending, verb = "s" * (answer.steps == 1), "run" if report.is_run else "cover"
    if report.start:
        start = report.start if work.settings.backend else report.start.capitalize()
        words = f"{start} {verb}s {_of_the_models(work, work.plan.ready_weight)}"
        if answer.steps:
            more = counted(answer.steps, f"more {noun}")
            words += f"; {more} make{ending} it {round_share(work, answer.weight)}"
    else:
        words = f"{counted(answer.steps, noun)} {verb}{ending} {_of_the_models(work, answer.weight)}"
    counts = {"could not be read": len(report.census.failed), "changed since the scan": len(report.changed)}
    doubts = ", ".join(f"{counted(count, 'file')} {what}" for what, count in counts.items() if count)
    return words + f" ({doubts})" * bool(doubts)


def round_share(work: WorkPlan, weight: Fraction) -> str:
    """Rounded down to a whole number, except where that would hide the target or all that there is."""
    exact, target = weight / work.plan.total_weight, work.settings.target or 0
    whole = Fraction(math.floor(100 * exact), 100)
    if whole < exact and (not whole or whole < target <= exact):
        return share(float(exact), 1)
    return f"{100 * whole}%"


def _of_the_models(work: WorkPlan, weight: Fraction) -> str:
    models = counted(work.plan.total, "model")
    if work.weighted:
        return f"{round_share(work, weight)} of {models} by weight"
    if weight == work.plan.total_weight:
        return "the model" if work.plan.total == 1 else f"all {models}"
    return f"{round_share(work, weight) if weight else 'none'} of {models}"


def findings(report: Report) -> Iterator[str]:
    """What the whole plan covers and what is proven of it."""
    headline, *rest = summary(report.work)
    yield "The whole ranking: " * (report.work.settings.goal is None) + headline
    yield from rest
    if (size := report.smaller_set) is not None:
        effort = counted(size, noun_for_steps(report.work))
        hint = f"For 90% alone, {effort} will do: --target 90% names them."
        yield f"This order has the least wait overall. {hint}"


def limits(report: Report) -> list[str]:
    """What was left out or could not be checked."""
    sentences, details = list(census_limits(report.census)), Counter(m.detail for m in report.census.models)
    if details["counts"] and not report.census.caveat:
        sentences.append(
            f"Known by operator counts alone, without types: {counted(details['counts'], 'model')}."
        )
    if details["nodes"]:
        sentences.append(f"Read without their types: {counted(details['nodes'], 'model')}.")
    sentences += [*_verification_limits(report), *_backend_limits(report)]
    for reason, count in Counter(model.reason for model in report.stale).items():
        sentences.append(f"Counted as scanned ({reason}): {counted(count, 'model')}.")
    return list(dict.fromkeys(sentences))


def _verification_limits(report: Report) -> Iterator[str]:
    if not report.statuses:
        where = " on onnxcov's own kernels" * bool(report.on_runtimes)
        yield f"No run of a model{where} is on record; onnxcov verify records runs with real weights."
    elif others := report.not_verified:
        yield f"Not verified: {', '.join(f'{count:,} {status}' for status, count in others)}."
    if report.weakly_verified:
        yield f"Verified on weak evidence: {counted(report.weakly_verified, 'model')}."


def _backend_limits(report: Report) -> Iterable[str]:
    return check.limits(CheckResult(report.census, report.checks)) if report.checks else ()


def summary_markdown(report: Report) -> str:
    """Where the names are so long that it would not fit, whole sections are left out."""
    kept: list[str] = []
    room = MAX_CHARACTERS - len(_CUT_SHORT) - 100  # and the checksum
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
        _table(*check.backends_table(checks), len(checks)),
        "## Not checked, or assumed\n",
        _bullets(_backend_limits(report)) or "Nothing.\n",
        "## Profiles\n",
        markdown_table(["backend", "title", "date", "source"], sources),
    ]
    return "\n".join(blocks)


def _sections(report: Report) -> Iterator[str]:
    corpus = [f"Corpus: {report.census.title or counted(report.total, 'model')}"]
    corpus += [f"Run: {report.label}"] if report.label else []
    yield f"## {_line(title(report))}\n\n{_bullets([*corpus, *findings(report), *changes(report)])}"
    if gains := report.gains[:MOST_GAINS]:
        adds: list[list[Cell]] = [
            [some_of([u.name for u in g.units], 12), g.models, weight_share(report.work.plan, g.weight)]
            for g in gains
        ]
        yield f"### Write next\n\n{_table(['write', 'models gained', 'then covered'], adds)}"
    yield f"### How far to trust it\n\n{_bullets(f'{label}: {words}' for label, words in trust(report))}"
    if report.checks:
        yield f"### Backends\n\n{_table(*check.backends_table(report.best_first))}"
    if report.roadmap.stages:
        yield f"### Roadmap\n\n{_milestones(report)}"
    if report.on_runtimes:
        yield f"### Whole models\n\n{_whole_models(report)}"
    if report.conformance:
        yield f"### Kernel tests\n\n{_runtimes(report.conformance)}"
    if rows := [[name, some_of(lacks)] for name, lacks in report.blocked]:
        where = "blocked now" if report.work.settings.backend else "beyond the plan"
        caption = f"{counted(len(rows), 'model')} {where}, nearest first"
        yield _collapsed(caption, _table(["model", "lacks"], rows, MOST_MODELS))
    if sentences := limits(report):
        yield _collapsed("Left out or unchecked", _bullets(sentences))


def changes(report: Report) -> Iterator[str]:
    if (trend := report.trend) and trend.changes:
        changes = ", ".join(f"{name} {change:+,}" for name, change in trend.changes.items())
        yield f"Change in models since {trend.runs[-2].name}: {changes}."
        if (total := trend.runs[-2].total) != report.total:
            yield f"The corpus had {counted(total, 'model')} then."


def _milestones(report: Report) -> str:
    header, rows = overview(report.roadmap)
    added = [some_of([i.unit.name for i in stage.items if i.step], 12) for stage in report.roadmap.stages]
    return _table([*header, "adds"], [[*row, names] for row, names in zip(rows, added, strict=True)])


def _whole_models(report: Report) -> str:
    rows: list[list[Cell]] = []
    for runtime, statuses in report.runtime_statuses.items():
        others = statuses + Counter({"not run": report.total - statuses.total()})
        rest = ", ".join(
            f"{count:,} {status}" for status, count in others.most_common() if status != "verified"
        )
        rows.append([runtime, f"{statuses['verified']:,} of {report.total:,}", rest])
    return _table(["runtime", "verified", "the others"], rows)


def _runtimes(matrix: Matrix) -> str:
    rows: list[list[Cell]] = [
        [
            *(f"{column.name} {column.version}", f"{column.trusted:,} of {len(column.ops):,}"),
            *(share(column.total.rate, 1), column.total.failed, column.total.crashed, column.total.hung),
        ]
        for column in matrix.columns
    ]
    return _table(["runtime", "trusted operators", "cases passed", "failed", "crashed", "hung"], rows)


def _collapsed(caption: str, body: str) -> str:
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
