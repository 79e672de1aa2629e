"""How far a report's headline can be trusted, in a few labelled lines."""

from collections import Counter
from collections.abc import Iterable, Iterator

from onnxcov.base.wording import counted, share
from onnxcov.coverage.checking import Check
from onnxcov.planning.expectation import too_few
from onnxcov.reporting.contents import Report


def trust(report: Report) -> Iterator[tuple[str, str]]:
    check, plan = report.start_check, report.answered.plan
    lines = {
        "Basis": _basis(check) if check else _plan_basis(report),
        "Unchecked": _unchecked(check) if check else _plan_unchecked(report),
        "By running": _runs(report),
        "FLOPs": _flops(check),
        "By corpus": _corpora(report),
        "Other models" + " after the plan" * bool(report.start and plan.steps): _elsewhere(report),
    }
    for label, sentences in lines.items():
        if words := " ".join(sentences):
            yield label, words


def corpus_shares(report: Report, names: Iterable[str]) -> str:
    """Such as `hub 12.5%, zoo 57.9%`; empty for a single corpus."""
    return ", ".join(f"{corpus} {share(*counts)}" for corpus, counts in report.by_corpus(names).items())


def _basis(check: Check) -> Iterator[str]:
    profile = check.profile
    dated = f" ({profile.date})" * bool(profile.date)
    if profile.measured:
        yield f"By measurement{dated}: only what passed its tests counts."
    elif profile.asks_runtime:
        yield "By the installed runtime's registry, and a trial of each use."
    else:
        yield f"By its table{dated}, not by measurement."
    if profile.falls_back:
        yield "Covered means fully offloaded."


def _plan_basis(report: Report) -> Iterator[str]:
    yield "By the census: a model counts once all that it uses is written."
    if proof := report.work.plan.set_proof:
        yield f"The set is {'' if proof.proven else 'not '}proven best."


def _unchecked(check: Check) -> Iterator[str]:
    doubts = [model.unchecked for model in check.models if model.covered and model.unchecked]
    if doubts:
        kinds = ", ".join(kind.plural for kind in sorted(set().union(*doubts)))
        yield f"In {len(doubts):,} of the {check.covered:,} covered, the census lacks some {kinds}."
    if check.with_caveats:
        yield f"A restriction in words applies to {counted(check.with_caveats, 'covered model')}."
    if check.unlimited:
        yield f"The profile gives no {' or '.join(kind.plural for kind in check.unlimited)}."
    if not (doubts or check.with_caveats or check.unlimited):
        yield "Nothing that the profile limits."


def _plan_unchecked(report: Report) -> Iterator[str]:
    models = report.answered.covered_models
    if blind := sum(model.detail != "full" for model in models):
        yield f"The census knows no types for {blind:,} of the {len(models):,} covered."
    else:
        yield "Each kernel is taken to handle all that the roadmap lists for it."


def _runs(report: Report) -> Iterator[str]:
    for runtime, statuses in report.runtime_statuses.items():
        weak = sum(r.weak and r.status == "verified" for r in report.on_runtimes[runtime].values())
        words = _verified(statuses, runtime, weak)
        if (agreement := report.agreements.get(runtime)) and agreement.tried:
            words += f"; the profile {agreement.backend} predicts {agreement.agreed:,} of {agreement.tried:,}"
        yield f"{words}."
    if report.statuses:
        yield _verified(report.statuses, "onnxcov's own kernels", report.weakly_verified) + "."
    elif not report.on_runtimes:
        yield "No run with real weights is on record."


def _verified(statuses: Counter[str], where: str, weak: int) -> str:
    words = f"{statuses['verified']:,} of {statuses.total():,} tried are verified on {where}"
    return words + f" ({weak:,} on weak evidence)" * bool(weak)


def _flops(check: Check | None) -> Iterator[str]:
    if check and check.flops_offloaded is not None:
        models = counted(check.with_flops, "model")
        yield f"{share(check.flops_offloaded, 1)} offloaded, on average over the {models} of known cost."


def _corpora(report: Report) -> Iterator[str]:
    if not (after := corpus_shares(report, (model.name for model in report.answered.covered_models))):
        return
    if report.start:
        yield f"Now {corpus_shares(report, report.work.plan.ready)}."
    if report.answer.steps:
        yield f"After the plan {after}."


def _elsewhere(report: Report) -> Iterator[str]:
    work, expected = report.answered, report.answered.expected
    if expected.share is None or expected.too_few_families:
        yield f"Of similar ones, cannot tell from {too_few(expected)}."
    else:
        digits = int(expected.high - expected.low < 0.02)
        middle = share(expected.share, 1, digits) + " by weight" * work.weighted
        interval = f"{share(expected.low, 1, digits)} to {share(expected.high, 1, digits)}"
        yield f"Expect {middle} of similar ones (95% interval {interval})."
    shares = [
        f"{it.corpus} {'at most ' * bool(it.covered and not it.knows_types)}{share(it.covered, it.total)}"
        for it in work.other_corpora
    ]
    if shares:
        yield f"Shipped corpora: {', '.join(shares)}."
