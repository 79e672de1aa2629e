"""CI's gates on a check: a minimum share of models, and no drop against an earlier result."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.wording import counted, some_of
from onnxcov.census.records import Failure, Stale
from onnxcov.coverage.checking import Check

RESULT_FORMAT = 1
MAX_BASELINE_BYTES = 1 << 30

_FIX = "write one with `onnxcov check --backend B --format json -o FILE`"


@dataclass(frozen=True)
class Baseline:
    path: Path
    covered: Mapping[str, Mapping[str, bool]]
    """By backend, then by model."""


class Drop(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True)
class Change:
    """One backend's result against the baseline."""

    entered: tuple[str, ...]
    dropped: tuple[Drop, ...]


@dataclass(frozen=True)
class Unseen:
    """What counts against every gate: files that were not read, and models that are not what was read."""

    failed: Sequence[Failure] = ()
    stale: Sequence[Stale] = ()

    def tally(self, covered: Mapping[str, bool]) -> tuple[int, int]:
        """From each model's verdict: how many are known to be covered, and out of how many."""
        lost = sum(covered[model.name] for model in self.stale)
        return sum(covered.values()) - lost, len(covered) + len(self.failed)

    def __str__(self) -> str:
        gone = sum(model.gone for model in self.stale)
        counts = {"unreadable": len(self.failed), "changed": len(self.stale) - gone, "gone": gone}
        return ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)


def read_baseline(path: Path) -> Baseline:
    return parse_baseline(path, read_text(path, MAX_BASELINE_BYTES))


def parse_baseline(path: Path, text: str) -> Baseline:
    try:
        data = json.loads(text, object_hook=_without_details)
    except (ValueError, RecursionError):
        raise OnnxcovError(f"--baseline {path}: not JSON; {_FIX}") from None
    if isinstance(data, dict) and data.get("format", RESULT_FORMAT) != RESULT_FORMAT:
        raise OnnxcovError(
            f"--baseline {path}: its format is not the one that this onnxcov reads ({RESULT_FORMAT}); "
            f"upgrade onnxcov, or {_FIX}"
        )
    try:
        return Baseline(path, _covered(data["models"]))
    except (KeyError, TypeError, AttributeError):
        raise OnnxcovError(f"--baseline {path}: not a result of `check` with models in it; {_FIX}") from None


def compare(
    checks: Sequence[Check],
    baseline: Baseline,
    unseen: Unseen,
    wants: Callable[[str], bool] = lambda _name: True,
) -> dict[str, Change]:
    """By backend. A covered model that is now missing or unseen has dropped, unless it is not wanted."""
    unreadable = {failure.name: f"cannot be read: {failure.reason}" for failure in unseen.failed}
    stale = {model.name: model.reason for model in unseen.stale}
    changes = {}
    for check in checks:
        before = _earlier(baseline, check.profile.name, is_only=len(checks) == 1)
        now = {model.name: model for model in check.models}
        if now.keys().isdisjoint(before):
            raise OnnxcovError(
                f"--baseline {baseline.path}: none of its models is among these "
                f"({next(iter(before))} there, {next(iter(now))} here); check the same models"
            )
        dropped = []
        for name in sorted(name for name, covered in before.items() if covered):
            if name in stale:
                dropped.append(Drop(name, stale[name]))
            elif name in now and not now[name].covered:
                dropped.append(Drop(name, f"blocked by {some_of(now[name].missing_units)}"))
            elif name not in now and wants(name):
                dropped.append(Drop(name, unreadable.get(name, "no longer among the models")))
        entered = tuple(
            n for n, model in now.items() if model.covered and not before.get(n) and n not in stale
        )
        changes[check.profile.name] = Change(entered, tuple(dropped))
    return changes


def failed_gates(
    checks: Sequence[Check], least: Fraction | None, changes: Mapping[str, Change], unseen: Unseen
) -> list[str]:
    """Each in words."""
    failures = []
    for check in checks:
        covered, total = unseen.tally({model.name: model.covered for model in check.models})
        if least is not None and covered < least * total:
            among = f" ({unseen})" if unseen.failed or unseen.stale else ""
            failures.append(
                f"{check.profile.name} covers {covered:,} of {counted(total, 'model')}{among}, "
                f"and --fail-under {float(least * 100):g}% needs {ceil(least * total):,}"
            )
    return failures + [
        f"{name} has dropped {counted(len(change.dropped), 'model')} since the baseline"
        for name, change in changes.items()
        if change.dropped
    ]


def _without_details(entry: dict[str, Any]) -> dict[str, Any]:
    """Dropped as they are read: the blockers are most of a large result."""
    return {key: value for key, value in entry.items() if key != "blockers" or not isinstance(value, list)}


def _covered(models: Any) -> dict[str, dict[str, bool]]:
    covered: dict[str, dict[str, bool]] = {}
    for model in models:
        for backend, verdict in model.get("backends", {"": model}).items():
            if not isinstance(model["name"], str) or not isinstance(verdict["covered"], bool):
                raise TypeError
            covered.setdefault(backend, {})[model["name"]] = verdict["covered"]
    if not covered:
        raise KeyError
    return covered


def _earlier(baseline: Baseline, backend: str, is_only: bool) -> Mapping[str, bool]:
    if backend in baseline.covered:
        return baseline.covered[backend]
    if is_only and len(baseline.covered) == 1:  # old.yaml against new.yaml
        return next(iter(baseline.covered.values()))
    raise OnnxcovError(
        f"--baseline {baseline.path}: it has no result for {backend}, only for "
        f"{some_of(list(baseline.covered))}; {_FIX}"
    )
