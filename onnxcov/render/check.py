"""A check as text, Markdown, CSV, or JSON, which also serves as a baseline."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from onnxcov.base.wording import counted, share, some_of
from onnxcov.commands.check import CheckResult
from onnxcov.coverage.checking import Check, ModelCheck
from onnxcov.coverage.gates import RESULT_FORMAT
from onnxcov.coverage.support import Blocker
from onnxcov.profiles.profile import Profile
from onnxcov.render.check_flops import (
    OFFLOAD_HEADER,
    at_sizes,
    crossing_size,
    flops_in_full,
    mean_offloaded,
    offload_cells,
)
from onnxcov.render.scan import failures_data
from onnxcov.render.tables import Cell, Table, as_json, as_lines, by_name, csv_table, markdown_text, table

SHORT_LIST = 15


class Groups(NamedTuple):
    """A table whose first column would be too wide for a terminal, and becomes headings there."""

    header: Sequence[str]
    groups: Sequence[tuple[str, Sequence[Sequence[Cell]]]]


Block = str | Table | Groups


def render_check(result: CheckResult, output_format: str, *, everything: bool = False) -> str:
    """Without `everything`, long lists are cut short in text and Markdown."""
    if output_format == "json":
        return as_json(check_data(result))
    if output_format == "csv":
        return check_csv(result)
    most = None if everything else SHORT_LIST
    first, is_comparison = result.checks[0], len(result.checks) > 1
    if first.total == 1:
        blocks = list(_compared_on_one_model(result) if is_comparison else _one_model(first, result))
    else:
        blocks = list(_comparison(result, most) if is_comparison else _many_models(first, result, most))
    blocks += [*_rewrites(result, most), *limits(result), *_unseen(result, most), *_changes(result, most)]
    return "\n".join(_rendered(block, output_format) for block in blocks)


def _rendered(block: Block, output_format: str) -> str:
    if isinstance(block, Table):
        return table(output_format, *block)
    if isinstance(block, Groups):
        if output_format == "markdown":
            named = [("" if i else name, *row) for name, rows in block.groups for i, row in enumerate(rows)]
            return table(output_format, block.header, named)
        body = table("text", block.header[1:], [row for _, rows in block.groups for row in rows])
        indented = (f"  {line}" for line in body.splitlines())
        lines = [next(indented)]
        for name, rows in block.groups:
            lines += [name, *islice(indented, len(rows))]
        return as_lines(lines)
    return as_lines([markdown_text(block) if output_format == "markdown" else block])


def _one_model(check: Check, result: CheckResult) -> Iterator[Block]:
    [model], partitions = check.models, check.models[0].partitions
    yield f"{model.name} on {_backend(check)}: {_verdict(model)}."
    nodes = f"Supported: {model.supported_nodes:,} of {counted(model.nodes, 'node')} ({_node_share(model)})"
    if model.nodes:
        yield nodes + ("." if partitions is None else f", in {counted(partitions.number, 'partition')}.")
    crossing = (
        f" Crossing to and from the CPU: {crossing_size(model)}." if partitions and not model.covered else ""
    )
    yield f"FLOPs offloaded: {flops_in_full(model)}.{crossing}{at_sizes(result)}"
    if model.blocked_nodes:
        yield Table(("blocker", "reason", "nodes", "where", "detail"), _blocker_rows(model))
    if model.caveats:
        yield Table(("operator", "caveat"), model.caveats)


def _many_models(check: Check, result: CheckResult, most: int | None) -> Iterator[Block]:
    caveats = f", {check.with_caveats:,} of them with caveats" if check.with_caveats else ""
    yield (
        f"{_backend(check)} covers {check.covered:,} of {counted(check.total, 'model')} "
        f"({share(check.covered, check.total)}){caveats}. Corpus: {result.census.title}"
    )
    yield mean_offloaded(check)
    if check.ranking:
        yield "Blockers, by the models that they alone hold back:"
        ranked = [
            (b.unit.name, b.reason, alone, models, nodes or None, b.detail)
            for b, alone, models, nodes in check.ranking
        ]
        yield from _cut(Table(("blocker", "reason", "alone", "models", "nodes", "detail"), ranked), most)
        blocked = check.blocked
        yield "Blocked models, the nearest first:"
        columns = 4 if any(one.places for model in blocked for one in model.blocked_nodes) else 3
        groups = [(model.name, [row[:columns] for row in _blocker_rows(model)]) for model in blocked[:most]]
        yield Groups(("model", "blocker", "reason", "nodes", "where")[: columns + 1], groups)
        yield from _rest(len(blocked), most)
        yield from _offloaded(result, most)
    if check.covered and (not most or check.total <= most):
        yield Table(("model", "verdict"), [(m.name, _verdict(m)) for m in check.models if m.covered])
    if caveat_counts := check.caveats:
        yield "Caveats of the covered models:"
        counts = [(op, models, text) for (op, text), models in caveat_counts]
        yield from _cut(Table(("operator", "models", "caveat"), counts), most)


def _comparison(result: CheckResult, most: int | None) -> Iterator[Block]:
    models = counted(result.checks[0].total, "model")
    yield f"{len(result.checks)} backends on {models}. Corpus: {result.census.title}"
    yield backends_table(result.checks)
    rows = [
        (name, *(_in_brief(model) for model in verdicts.values()))
        for (name, covered), verdicts in zip(result.covered_by_all.items(), result.by_model(), strict=True)
        if not covered
    ]
    if rows:
        yield "Models that are blocked on some backend:"
        yield from _cut(Table(("model", *(check.profile.name for check in result.checks)), rows), most)
        yield from _offloaded(result, most)


def _offloaded(result: CheckResult, most: int | None) -> Iterator[Block]:
    blocked = [(check.profile.name, m) for check in result.checks for m in check.models if not m.covered]
    blocked = [(backend, m) for backend, m in blocked if m.flops or m.partitions]
    blocked.sort(key=lambda each: (each[1].flops_offloaded is None, each[1].flops_offloaded or 0))
    if blocked:
        first, last = int(len(result.checks) == 1), 5 if any(m.partitions for _, m in blocked) else 3
        rows = [(backend, model.name, *offload_cells(model))[first:last] for backend, model in blocked]
        advice = "" if last == 5 else " (`onnxcov check MODEL...` adds their partitions)"
        yield f"With a fallback to the CPU, the least offloaded first{advice}:"
        yield from _cut(Table(("backend", "model", *OFFLOAD_HEADER)[first:last], rows), most)


def backends_table(checks: Sequence[Check]) -> Table:
    has_flops = any(check.with_flops for check in checks)

    def row(check: Check) -> list[Cell]:
        first = ", ".join(f"{count.blocker.unit.name} ({count.alone:,})" for count in check.ranking[:3])
        mean = "unknown" if check.flops_offloaded is None else share(check.flops_offloaded, 1)
        if 0 < check.with_flops < check.total:
            mean += f" in {counted(check.with_flops, 'model')}"
        covered: list[Cell] = [check.covered, share(check.covered, check.total), check.with_caveats]
        return [check.profile.name, *covered, *[mean] * has_flops, first]

    header = ("backend", "covered", "share", "with caveats", *["mean FLOPs offloaded"] * has_flops)
    return Table((*header, "first blockers (models held back alone)"), [row(check) for check in checks])


def _compared_on_one_model(result: CheckResult) -> Iterator[Block]:
    [verdicts] = result.by_model()
    first = result.checks[0].models[0]
    nodes = f" ({counted(first.nodes, 'node')})" if first.nodes else ""
    yield f"{first.name}{nodes} on {len(verdicts)} backends:"
    summary = [(name, _verdict(m), _node_share(m), *offload_cells(m)) for name, m in verdicts.items()]
    yield Table(("backend", "verdict", "nodes supported", *OFFLOAD_HEADER), summary)
    if sizes := at_sizes(result):
        yield sizes.strip()
    if rows := [(name, *row) for name, model in verdicts.items() for row in _blocker_rows(model)]:
        yield Table(("backend", "blocker", "reason", "nodes", "where", "detail"), rows)
    if caveats := [(name, *caveat) for name, model in verdicts.items() for caveat in model.caveats]:
        yield Table(("backend", "operator", "caveat"), caveats)


def _rewrites(result: CheckResult, most: int | None) -> Iterator[Block]:
    if result.rewriting:
        yield f"Counted as rewritten ({result.rewriting.flags}): what folds or lowers counts as supported."
    rows = [
        (check.profile.name, one.op, ", ".join(one.into) or "nothing")
        for check in result.checks
        for one in check.lowered
    ]
    if rows:
        first = int(len(result.checks) == 1)
        yield from _cut(Table(("backend", "lowered", "to")[first:], [row[first:] for row in rows]), most)


def limits(result: CheckResult) -> Iterator[str]:
    said_of: dict[str, list[str]] = {}
    for check in result.checks:
        # In a comparison, counts would keep the backends from sharing a sentence.
        for sentence in _limits_of(check, with_counts=check.total > 1 and len(result.checks) == 1):
            said_of.setdefault(sentence, []).append(check.profile.name)
    for sentence, backends in said_of.items():
        named = f"{sentence.removesuffix('.')} [{', '.join(backends)}]."
        yield sentence if len(result.checks) == 1 else named
    if result.census.caveat:
        yield result.census.caveat


def _limits_of(check: Check, with_counts: bool) -> Iterator[str]:
    def who(models: int) -> str:
        return counted(models, "model") if with_counts else "some models" if check.total > 1 else "the model"

    unchecked = [
        f"{kind.plural} that are not known in {who(models)}" for kind, models in check.unchecked.items()
    ]
    if unlimited := [kind.plural for kind in check.unlimited]:
        unchecked.append(f"{', '.join(unlimited)} (the profile gives none)")
    if unchecked:
        yield f"Not checked: {'; '.join(unchecked)}."
    if check.only_untested:
        yield f"Only what is untested holds back {who(check.only_untested)}; `onnxcov conform` measures it."
    if check.through_constant:
        blocked = who(check.through_constant)
        yield f"Constant is taken as data, though the profile lacks it; otherwise it would block {blocked}."
    if check.profile.falls_back:
        yield "What is missing falls back to the CPU, so covered means fully offloaded."


def _unseen(result: CheckResult, most: int | None) -> Iterator[Block]:
    rows = [(failure.name, failure.reason) for failure in result.census.failed]
    rows += [(model.name, model.reason) for model in result.stale]
    if rows:
        yield f"A gate takes these as not covered: {result.unseen}."
        yield from _cut(Table(("model", "why"), rows), most)


def _changes(result: CheckResult, most: int | None) -> Iterator[Block]:
    for backend, change in result.changes.items():
        yield f"{backend} since the baseline: {len(change.entered)} entered, {len(change.dropped)} dropped."
        rows = [("dropped", *drop) for drop in change.dropped]
        rows += [("entered", name, "") for name in change.entered]
        if rows:  # every drop is shown, as it fails the gate
            yield from _cut(Table(("change", "model", "why"), rows), most and most + len(change.dropped))


def _blocker_rows(model: ModelCheck) -> list[tuple[Cell, ...]]:
    return [
        (b.unit.name, b.reason, nodes or None, _where(places) if b.unit.op else "the model", b.detail)
        for b, nodes, places in model.by_unit
    ]


def _where(places: Sequence[str]) -> str:
    return some_of([place if len(place) <= 60 else f"{place[:24]}…{place[-35:]}" for place in places], 1)


def _backend(check: Check) -> str:
    about = ", ".join(filter(None, (check.profile.title, check.profile.date)))
    return f"{check.profile.name} ({about})" if about else check.profile.name


def _verdict(model: ModelCheck) -> str:
    if not model.covered:
        return "blocked"
    return "covered, with caveats" if model.caveats else "covered"


def _in_brief(model: ModelCheck) -> str:
    return _verdict(model) if model.covered else f"lacks {some_of(model.missing_units, 2)}"


def _node_share(model: ModelCheck) -> str:
    return share(model.supported_nodes, model.nodes) if model.nodes else ""


def _cut(whole: Table, most: int | None) -> Iterator[Block]:
    yield Table(whole.header, whole.rows[:most])
    yield from _rest(len(whole.rows), most)


def _rest(total: int, most: int | None) -> Iterator[Block]:
    if most and total > most:
        yield f"And {total - most:,} more; --all lists them."


def check_data(result: CheckResult) -> dict[str, Any]:
    """One shape for any number of backends: outside `backends`, covered means by all of them."""
    by_model = zip(result.by_model(), result.covered_by_all.values(), strict=True)
    models = [_model_data(verdicts, covered) for verdicts, covered in by_model]
    covered, total = result.gate
    return {
        "format": RESULT_FORMAT,
        "corpus": result.census.title,
        "strict": result.checks[0].strict,
        "fold": result.rewriting.fold,
        "lower": result.rewriting.lower,
        "total": len(models),
        "covered": result.covered,
        "gate": {"covered": covered, "total": total},
        "backends": [_backend_data(check, result) for check in result.checks],
        "models": models,
        "failed": failures_data(result.census.failed),
        "stale": [model._asdict() for model in result.stale],
    }


def check_csv(result: CheckResult) -> str:
    """A row for each blocker, and one for each covered model."""
    header = ("backend", "model", "covered", "blocker", "op", "reason", "nodes", "where", "detail")
    rows: list[tuple[Cell, ...]] = []
    for check in result.checks:
        for model in check.models:
            start = (check.profile.name, model.name, "true" if model.covered else "false")
            end = (model.flops_offloaded, *(model.partitions or (None, None)))
            if model.covered:
                caveats = "; ".join(f"{op}: {text}" for op, text in model.caveats)
                rows.append((*start, "", "", "", None, "", caveats, *end))
            for b, nodes, places in model.blocked_nodes:
                rows.append(
                    (
                        *start,
                        b.unit.name,
                        b.use.op,
                        b.reason,
                        nodes or None,
                        "; ".join(places),
                        b.detail,
                        *end,
                    )
                )
    return csv_table((*header, "flops_offloaded", "partitions", "crossing_bytes"), rows)


def profile_identity(profile: Profile) -> dict[str, Any]:
    return {"name": profile.name, "title": profile.title, "source": profile.source, "date": profile.date}


def _backend_data(check: Check, result: CheckResult) -> dict[str, Any]:
    profile = check.profile
    data = {
        **profile_identity(profile),
        "falls_back": profile.falls_back,
        "covered": check.covered,
        "with_caveats": check.with_caveats,
        "flops_offloaded": check.flops_offloaded,
        "with_flops": check.with_flops,
        "only_untested": check.only_untested,
        "through_free_constants": check.through_constant,
        "unchecked": by_name(check.unchecked),
        "not_in_profile": [kind.name for kind in check.unlimited],
        "lowered": [{"op": one.op, "into": list(one.into)} for one in check.lowered],
        "ranking": [
            {"label": b.unit.name, "op": b.unit.op or None, "reason": b.reason}
            | {"alone": alone, "models": models, "nodes": nodes or None}
            for b, alone, models, nodes in check.ranking
        ],
    }
    if change := result.changes.get(profile.name):
        data["entered"] = list(change.entered)
        data["dropped"] = [drop._asdict() for drop in change.dropped]
    return data


def _model_data(verdicts: Mapping[str, ModelCheck], covered: bool) -> dict[str, Any]:
    first = next(iter(verdicts.values()))
    return {
        "name": first.name,
        "covered": covered,
        "nodes": first.nodes or None,
        "blockers": [
            {**blocker_data(blocker), "nodes": nodes or None, "where": list(places), "backend": backend}
            for backend, model in verdicts.items()
            for blocker, nodes, places in model.blocked_nodes
        ],
        "caveats": [
            {"op": op, "restriction": text, "backend": backend}
            for backend, model in verdicts.items()
            for op, text in model.caveats
        ],
        "backends": {
            backend: {
                "covered": model.covered,
                "supported_nodes": model.supported_nodes,
                "partitions": model.partitions and model.partitions.number,
                "crossing_bytes": model.partitions and model.partitions.crossing_bytes,
                "flops_offloaded": model.flops_offloaded,
                "flops": model.flops and model.flops._asdict(),
                "unchecked": sorted(kind.name for kind in model.unchecked),
            }
            for backend, model in verdicts.items()
        },
    }


def blocker_data(blocker: Blocker) -> dict[str, Any]:
    unit, use = blocker.unit, blocker.use
    missing: dict[str, dict[str, Any]] = {
        "version": {"version": use.version, "opset": use.opset},
        "type": {"type": unit.value},
        "attribute": {"attribute": unit.subject, "value": unit.value},
    }
    other = {key: part for key, part in (("operand", unit.subject), ("value", unit.value)) if part != ""}
    return {
        "op": blocker.use.op,
        "reason": blocker.reason,
        "label": blocker.unit.name,
        **missing.get(blocker.reason, other),
        "detail": blocker.detail,
        "untested": blocker.untested,
    }
