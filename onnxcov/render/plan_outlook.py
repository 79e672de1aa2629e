"""How far a plan holds: on similar models that were not scanned, and on the shipped corpora."""

from collections.abc import Iterator
from math import ceil, floor
from typing import Any

from onnxcov.base.wording import counted, share
from onnxcov.planning.expectation import too_few
from onnxcov.planning.plans import WorkPlan


def outlook(work: WorkPlan) -> list[str]:
    return list(_expected(work))


def outlook_data(work: WorkPlan) -> dict[str, Any]:
    expected = work.expected
    return {
        "expected_share": None if expected.share is None else round(expected.share, 6),
        "expected_interval": [round(expected.low, 6), round(expected.high, 6)],
        "families": expected.families,
        "too_few_families": expected.too_few_families,
    }


def _expected(work: WorkPlan) -> Iterator[str]:
    expected, settings = work.expected, work.settings
    if settings.expect is not None:
        yield f"That target was chosen for --expect {float(100 * settings.expect):.10g}%."
    opening = "Expected on similar models that were not scanned"
    if expected.share is None or expected.too_few_families:
        yield f"{opening}: cannot tell from {too_few(expected)}."
        return
    middle = share(expected.share, 1, 0) + " by weight" * work.weighted
    interval = f"95% interval {floor(100 * expected.low)}% to {ceil(100 * expected.high)}%"
    families = counted(expected.families, "family", "families")
    yield f"{opening}: {middle} ({interval}), by leaving out each of {families}."
