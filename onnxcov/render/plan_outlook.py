"""How far a plan holds: on similar models that were not scanned, and on the shipped corpora."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from onnxcov.base.wording import counted, share
from onnxcov.census.shipped import HUB, MODERN, ZOO
from onnxcov.planning.expectation import too_few
from onnxcov.planning.other_corpora import CorpusCoverage
from onnxcov.planning.plans import WorkPlan

_CORPORA = {
    ZOO: ("the ONNX Model Zoo", "it knows no subgraphs, types or attributes"),
    HUB: ("the Hugging Face Hub's exports", "it knows only operators' names"),
    MODERN: ("today's architectures", "not weighted by use"),
}


def outlook(work: WorkPlan) -> list[str]:
    return [*_expected(work), *map(_corpus, work.other_corpora)]


def outlook_data(work: WorkPlan) -> dict[str, Any]:
    expected = work.expected
    return {
        "expected_share": None if expected.share is None else round(expected.share, 6),
        "expected_interval": [round(expected.low, 6), round(expected.high, 6)],
        "families": expected.families,
        "too_few_families": expected.too_few_families,
        "other_corpora": [asdict(coverage) for coverage in work.other_corpora],
    }


def _corpus(coverage: CorpusCoverage) -> str:
    (title, limit), covered, total = _CORPORA[coverage.corpus], coverage.covered, coverage.total
    figure = f"{'' if coverage.knows_types or not covered else 'at most '}{covered:,} of {total:,}"
    return f"Of {title} (--census {coverage.corpus}) it covers {figure} ({share(covered, total)}; {limit})."


def _expected(work: WorkPlan) -> Iterator[str]:
    expected, settings = work.expected, work.settings
    if settings.expect is not None:
        yield f"That target was chosen for --expect {float(100 * settings.expect):.10g}%."
    opening = "Expected on similar models that were not scanned"
    if expected.share is None or expected.too_few_families:
        yield f"{opening}: cannot tell from {too_few(expected)}."
        return
    middle = share(expected.share, 1, 0) + " by weight" * work.weighted
    interval = f"95% interval {share(expected.low, 1, 0)} to {share(expected.high, 1, 0)}"
    families = counted(expected.families, "family", "families")
    yield f"{opening}: {middle} ({interval}), by leaving out each of {families}."
