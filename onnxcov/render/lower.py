"""What `lower` changed in a model, and what its two checks found."""

from collections.abc import Iterator, Mapping
from typing import Any

from onnxcov.base.privacy import public_text
from onnxcov.base.wording import counted, some_of
from onnxcov.render.check import blocker_data
from onnxcov.render.tables import Cell, as_json, as_lines, csv_table, markdown_text, table
from onnxcov.verification.lowering import LowerResult
from onnxcov.verification.records import Outcome

FORMAT_VERSION = 1
MOST_LISTED = 3


def render_lower(result: LowerResult, output_format: str) -> str:
    if output_format == "json":
        return as_json(_data(result))
    header, rows = ["op", "nodes", "fate", "detail"], list(_rows(result))
    if output_format == "csv":
        return csv_table(header, rows)
    sentences = map(public_text, _sentences(result))
    if output_format == "text":
        words = as_lines(sentences)
    else:
        words = "".join(f"- {markdown_text(sentence)}\n" for sentence in sentences)
    return f"{table(output_format, header, rows)}\n{words}" if rows else words


def _rows(result: LowerResult) -> Iterator[list[Cell]]:
    changes = result.rewritten.changes
    for op, nodes in changes.folded.items():
        yield [op, nodes, "folded", ""]
    for way, nodes in changes.lowered.items():
        yield [way.op, nodes, "lowered", f"to {', '.join(way.into) or 'nothing'}"]
    for blocker, nodes, places in result.check.models[0].blocked_nodes:
        yield [blocker.unit.name, nodes, "remains", "; at ".join([blocker.detail, *places[:1]])]


def _sentences(result: LowerResult) -> Iterator[str]:
    rewritten, model, backend = result.rewritten, result.check.models[0], result.job.profile.name
    yield f"{_size(rewritten.before.ops)} became {_size(rewritten.after.ops)}."
    yield from (f"Left as it was: {cause}." for cause in rewritten.changes.unfolded[:MOST_LISTED])
    if (more := len(rewritten.changes.unfolded) - MOST_LISTED) > 0:
        yield f"Left as they were: {counted(more, 'more node')}."
    if not model.covered:
        yield f"Not covered: {backend} still lacks {some_of(model.missing_units, 12)}."
    else:
        yield f"Covered: it needs only what {backend} has."
    if restricted := sorted({caveat.op for caveat in model.caveats}):
        yield f"Under restrictions in words, which onnxcov check lists: {some_of(restricted, 12)}."
    if model.unchecked:
        kinds = ", ".join(kind.plural for kind in sorted(model.unchecked))
        yield f"Unchecked, as the file does not tell: some {kinds}."
    if rewritten.refusal:
        yield f"ONNX Runtime loads the original, but refuses the result: {rewritten.refusal}."
    yield from _comparison(result.outcome)


def _comparison(outcome: Outcome | None) -> Iterator[str]:
    if outcome is None:
        yield "Outputs not compared, as asked."
    elif outcome.status == "verified":
        yield f"Same outputs as the original: {outcome.reason}."
    elif outcome.status == "mismatch":
        yield f"Other outputs than the original, so nothing is written: {outcome.reason}."
    else:
        yield f"Outputs not compared ({outcome.status}): {outcome.reason}."


def _size(ops: Mapping[str, int]) -> str:
    return f"{counted(sum(ops.values()), 'node')} of {counted(len(ops), 'operator')}"


def _data(result: LowerResult) -> dict[str, Any]:
    job, changes, model, outcome = (
        result.job,
        result.rewritten.changes,
        result.check.models[0],
        result.outcome,
    )
    return {
        "format": FORMAT_VERSION,
        "model": public_text(str(job.source), is_name=True),
        "backend": job.profile.name,
        "written": [public_text(str(path), is_name=True) for path in result.written],
        "covered": model.covered,
        "status": outcome.status if outcome else None,
        "reason": public_text(outcome.reason) if outcome else None,
        "weak": outcome.weak if outcome else None,
        "refusal": public_text(result.rewritten.refusal) or None,
        "ops_before": dict(result.rewritten.before.ops),
        "ops": dict(result.rewritten.after.ops),
        "folded": [{"op": op, "nodes": nodes} for op, nodes in changes.folded.items()],
        "lowered": [{"op": w.op, "into": list(w.into), "nodes": n} for w, n in changes.lowered.items()],
        "unfolded": list(map(public_text, changes.unfolded)),
        "blockers": [
            {**blocker_data(blocker), "nodes": nodes, "where": list(places)}
            for blocker, nodes, places in model.blocked_nodes
        ],
        "caveats": [{"op": op, "restriction": text} for op, text in model.caveats],
        "unchecked": sorted(kind.name for kind in model.unchecked),
    }
