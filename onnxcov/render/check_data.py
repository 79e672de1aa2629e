"""A check for programs: JSON, which also serves as a baseline, and CSV."""

from collections.abc import Mapping
from typing import Any

from onnxcov.commands.check import CheckResult
from onnxcov.coverage.checking import Check, ModelCheck
from onnxcov.coverage.gates import RESULT_FORMAT
from onnxcov.coverage.support import Blocker
from onnxcov.profiles.profile import Profile
from onnxcov.render.scan import failures_data
from onnxcov.render.tables import Cell, by_name, csv_table


def check_data(result: CheckResult) -> dict[str, Any]:
    """One shape for any number of backends: outside `backends`, covered means by all of them."""
    models = [_model(verdicts, result.partitions) for verdicts in result.by_model()]
    covered, total = result.unseen.tally({model["name"]: model["covered"] for model in models})
    return {
        "format": RESULT_FORMAT,
        "corpus": result.census.title,
        "strict": result.checks[0].strict,
        "fold": result.rewriting.fold,
        "lower": result.rewriting.lower,
        "total": len(models),
        "covered": sum(model["covered"] for model in models),
        "gate": {"covered": covered, "total": total},
        "backends": [_backend(check, result) for check in result.checks],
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
            if model.covered:
                caveats = "; ".join(f"{op}: {text}" for op, text in model.caveats)
                rows.append((*start, "", "", "", None, "", caveats))
            for b, nodes, places in model.placed:
                rows.append((*start, b.unit.name, b.use.op, b.reason, nodes, "; ".join(places), b.detail))
    return csv_table(header, rows)


def profile_identity(profile: Profile) -> dict[str, Any]:
    return {"name": profile.name, "title": profile.title, "source": profile.source, "date": profile.date}


def _backend(check: Check, result: CheckResult) -> dict[str, Any]:
    profile = check.profile
    data = {
        **profile_identity(profile),
        "falls_back": profile.falls_back,
        "covered": check.covered,
        "with_caveats": check.with_caveats,
        "only_untested": check.only_untested,
        "through_free_constants": check.through_constant,
        "unchecked": by_name(check.unchecked),
        "not_in_profile": [kind.name for kind in check.unlimited],
        "lowered": [{"op": one.op, "into": list(one.into)} for one in check.lowered],
        "ranking": [
            {"label": b.unit.name, "op": b.unit.op or None, "reason": b.reason}
            | {"alone": alone, "models": models, "nodes": nodes}
            for b, alone, models, nodes in check.ranking
        ],
    }
    if change := result.changes.get(profile.name):
        data["entered"] = list(change.entered)
        data["dropped"] = [drop._asdict() for drop in change.dropped]
    return data


def _model(verdicts: Mapping[str, ModelCheck], partitions: Mapping[str, int]) -> dict[str, Any]:
    first = next(iter(verdicts.values()))
    return {
        "name": first.name,
        "covered": all(model.covered for model in verdicts.values()),
        "nodes": first.nodes,
        "blockers": [
            {**blocker_data(blocker), "nodes": nodes, "where": list(places), "backend": backend}
            for backend, model in verdicts.items()
            for blocker, nodes, places in model.placed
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
                "partitions": partitions.get(backend),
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
