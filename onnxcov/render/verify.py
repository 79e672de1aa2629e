"""What a verification found."""

from collections.abc import Iterator

from onnxcov.base.wording import counted, share
from onnxcov.commands.verify import VerifyResult
from onnxcov.render.junit import Case, Suite, junit_xml, verification_case
from onnxcov.render.tables import as_json, as_lines, markdown_text, table
from onnxcov.verification.agreement import Agreement
from onnxcov.verification.records import STATUSES, Finding, Outcome


def render_verify(result: VerifyResult, output_format: str) -> str:
    if output_format == "json":
        return as_json(_data(result))
    outcomes = result.outcomes
    results = sorted(outcomes.items())
    if output_format == "junit":
        return junit_xml([Suite(f"verify on {result.runtime or 'the executor'}", list(_cases(result)))])
    if output_format == "csv":
        rows = ((name, o.status, str(o.weak).lower(), _reason(o), " ".join(o.kernels)) for name, o in results)
        return table("csv", ("model", "status", "weak", "reason", "kernels"), rows)
    results.sort(key=lambda pair: STATUSES.index(pair[1].status))  # what needs attention ends up in view
    if output_format == "markdown" and result.runtime:
        return _markdown(result, results)
    if output_format == "markdown":
        cells = ((name, o.status, len(o.kernels), _reason(o)) for name, o in results)
        listing = table("markdown", ("model", "status", "kernels", "reason"), cells)
        return f"{listing}\n{markdown_text(_summary(result))}\n"
    width = max((len(outcome.status) for outcome in outcomes.values()), default=0)
    lines = [f"{o.status:{width}}  {name}: {_reason(o)}" for name, o in results]
    return as_lines([*lines, *_cause_lines(result), *_agreement_lines(result.agreement), _summary(result)])


def _reason(outcome: Outcome) -> str:
    reason = "with seeded weights: " * outcome.seeded_weights + outcome.reason
    return f"{reason}; {outcome.placement.words}" if outcome.placement else reason


def _cause_lines(result: VerifyResult) -> Iterator[str]:
    if result.causes:
        yield from ("", "Causes, by the models that a fix would unblock:", "unblocks  models  cause")
        for cause in result.causes:
            counts = f"{len(cause.unblocks):8,}  {len(cause.models):6,}"
            yield f"{counts}  {cause.finding.status}: {cause.finding.title} ({cause.folder})"
        yield ""


def _agreement_lines(agreement: Agreement | None) -> Iterator[str]:
    if agreement:
        for name, cause in agreement.causes.items():
            yield f"{_spelt(agreement.kinds[name])}  {name}: {cause}"
        yield _agreement_summary(agreement)


def _agreement_summary(agreement: Agreement) -> str:
    counts = ", ".join(
        f"{n:,} {_spelt(kind)}" for kind, n in agreement.counts.items() if n or kind != "untried"
    )
    rate = f" ({share(agreement.agreed, agreement.tried)})" if agreement.tried else ""
    right = f"{agreement.agreed:,} of {counted(agreement.tried, 'model')}{rate}"
    return f"The profile {agreement.backend} predicts {right}: {counts}."


def _spelt(kind: str) -> str:
    return kind.replace("_", " ")


def _markdown(result: VerifyResult, results: list[tuple[str, Outcome]]) -> str:
    parts = [
        table("markdown", ("model", "status", "reason"), ((n, o.status, _reason(o)) for n, o in results))
    ]
    if result.causes:
        rows = (
            (c.finding.title, c.finding.status, len(c.unblocks), len(c.models), c.folder)
            for c in result.causes
        )
        parts.append(table("markdown", ("cause", "status", "unblocks", "models", "folder"), rows))
    if agreement := result.agreement:
        if cells := [
            (name, _spelt(agreement.kinds[name]), cause) for name, cause in agreement.causes.items()
        ]:
            parts.append(table("markdown", ("model", "disagreement", "cause"), cells))
        parts.append(f"{markdown_text(_agreement_summary(agreement))}\n")
    return "\n".join([*parts, f"{markdown_text(_summary(result))}\n"])


def _cases(result: VerifyResult) -> Iterator[Case]:
    kinds = result.agreement.kinds if result.agreement else {}
    for name, outcome in sorted(result.outcomes.items()):
        commands = "\n".join(
            f"Run it again: {c.command}" for c in result.causes if name in c.models and c.command
        )
        case = verification_case(name, outcome.status, _reason(outcome))._replace(details=commands)
        is_known = kinds.get(name) == "blocked_and_fails" and outcome.status != "mismatch"
        yield case._replace(outcome="skipped") if is_known else case
    yield from (
        Case(name, "error", "the scan could not read it, or it has changed") for name in result.unseen
    )


def _finding_data(finding: Finding) -> dict[str, object]:
    return {
        "status": finding.status,
        "reason": finding.reason,
        "node": finding.node or None,
        "ops": finding.ops,
        "fused": finding.fused,
    }


def _on_runtime_data(result: VerifyResult, outcome: Outcome) -> dict[str, object]:
    """What only a run on the user's runtime knows of a model."""
    folders, placement = {cause.finding.cause: cause.folder for cause in result.causes}, outcome.placement
    return {
        "findings": [_finding_data(each) | {"folder": folders[each.cause]} for each in outcome.findings],
        "placement": placement
        and {
            "offloaded": placement.offloaded,
            "partitions": placement.partitions,
            "fallback": [{"node": name, "op": op} for name, op in placement.fallback],
        },
    }


def _causes_data(result: VerifyResult) -> dict[str, object]:
    causes = [
        _finding_data(cause.finding)
        | {"models": cause.models, "unblocks": len(cause.unblocks), "folder": cause.folder}
        | {"command": cause.command or None}
        for cause in result.causes
    ]
    if not (agreement := result.agreement):
        return {"causes": causes}
    listed = [
        {"name": n, "kind": agreement.kinds[n], "cause": cause} for n, cause in agreement.causes.items()
    ]
    counts: dict[str, object] = {str(kind): count for kind, count in agreement.counts.items()}
    return {"causes": causes, "agreement": {"backend": agreement.backend, **counts, "disagreements": listed}}


def _data(result: VerifyResult) -> dict[str, object]:
    models = [
        {
            "name": name,
            "status": outcome.status,
            "kernels": outcome.kernels,
            "reason": outcome.reason,
            "weak": outcome.weak,
            "seeded_weights": outcome.seeded_weights,
            "each_node": outcome.each_node,
            "accumulated_rounding": outcome.accumulated_rounding,
            "node": outcome.node or None,
            "inputs": outcome.inputs,
            "changed": outcome.changed,
            **(_on_runtime_data(result, outcome) if result.runtime else {}),
        }
        for name, outcome in sorted(result.outcomes.items())
    ]
    return {
        **({"runtime": result.runtime} if result.runtime else {}),
        "total": len(result.census.models),
        "covered": len(models),
        "statuses": result.statuses,
        "verified_with_seeded_weights": result.verified_with_seeded_weights,
        "models": models,
        "unseen": result.unseen,
        **(_causes_data(result) if result.runtime else {}),
    }


def _summary(result: VerifyResult) -> str:
    (_, verified), *others = result.statuses.items()
    models = counted(len(result.outcomes), "covered model" if result.uncovered else "model")
    counts = {
        "with seeded weights": result.verified_with_seeded_weights,
        "on weak evidence": result.weakly_verified,
    }
    caveats = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    on = f" on {result.runtime}" * bool(result.runtime)
    parts = [
        f"{verified:,} of {models} verified{on}" + f" ({caveats})" * bool(caveats),
        *(f"{n:,} {status}" for status, n in others if n),
    ]
    kernels = f"; {counted(len(result.kernels), 'kernel')} ran" * (not result.runtime)
    rest = f" The plan leaves out {result.uncovered:,} of {len(result.census.models):,}."
    return f"{', '.join(parts)}{kernels}.{rest * bool(result.uncovered)}"
