"""What a profile says of each model, against what the runtime did."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from onnxcov.base.wording import some_of
from onnxcov.coverage.checking import Check, ModelCheck
from onnxcov.verification.records import PASSES, Outcome

Kind = Literal["covered_and_runs", "covered_yet_fails", "blocked_yet_runs", "blocked_and_fails", "untried"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_UNTRIED = ("unavailable", "no-inputs")


@dataclass(frozen=True)
class Agreement:
    backend: str
    kinds: Mapping[str, Kind]
    """By model."""
    causes: Mapping[str, str]
    """For each model on which they disagree: why it fails, or what the profile lacks."""

    @property
    def counts(self) -> dict[Kind, int]:
        return {kind: sum(each == kind for each in self.kinds.values()) for kind in KINDS}

    @property
    def tried(self) -> int:
        return len(self.kinds) - self.counts["untried"]

    @property
    def agreed(self) -> int:
        return self.tried - len(self.causes)


def agreement_of(check: Check, outcomes: Mapping[str, Outcome]) -> Agreement:
    judged = {m.name: _judged(m, outcomes[m.name]) for m in check.models if m.name in outcomes}
    causes = {name: cause for name, (_, cause) in sorted(judged.items()) if cause}
    return Agreement(check.profile.name, {name: kind for name, (kind, _) in judged.items()}, causes)


def _judged(model: ModelCheck, outcome: Outcome) -> tuple[Kind, str]:
    """A provider's profile says what it takes itself, so a model that needs the CPU does not run on it."""
    if outcome.status in _UNTRIED:
        return "untried", ""
    if outcome.status not in PASSES:
        failure = f"{outcome.status}: {outcome.reason}"
    else:
        failure = outcome.placement.words if outcome.placement and outcome.placement.fallback else ""
    if model.covered:
        return ("covered_yet_fails", failure) if failure else ("covered_and_runs", "")
    lacks = f"the profile lacks {some_of(model.missing_units)}"
    return ("blocked_and_fails", "") if failure else ("blocked_yet_runs", lacks)
