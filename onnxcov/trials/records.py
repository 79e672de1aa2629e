"""What a verification is asked, and what it finds. Imports nothing heavy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from onnxcov.census.records import Verification
from onnxcov.rewriting.records import AS_IT_IS, Rewriting, Supports

Status = Literal[
    "verified", "ran", "mismatch", "no-kernel", "no-inputs", "unavailable", "error", "timeout", "crashed"
]
STATUSES: tuple[Status, ...] = get_args(Status)
FAILURES = ("mismatch", "error", "crashed")
COMPLETED = ("verified", "ran", "mismatch")

DEFAULT_SECONDS = 300.0


@dataclass(frozen=True)
class Settings:
    allowed: frozenset[str] | None = None
    """The operators that the executor may use; None for all."""
    dims: Mapping[str, int] = field(default_factory=dict)
    inputs: Path | None = None
    """A test data folder or an `.npz`, in place of each model's own inputs."""
    each_node: bool = False
    """Compare node by node even where the outputs agree."""
    use_runtime: bool = True
    planted: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """Other kernels for some operators. Workers must be able to import them."""
    rewriting: Rewriting = AS_IT_IS
    """The executor runs the model so rewritten. The expected outputs stay the original's."""
    supports: Supports | None = None
    """The uses that the rewrite may leave as they are."""
    substitute: Path | None = None
    """A file that was rewritten already, for the executor to run in the model's place."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str
    kernels: tuple[str, ...] = ()
    """The operators that really ran."""
    weak: bool = False
    node: str = ""
    """The first node that diverges, or the one that failed."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The type and shape of each input, in the last run."""
    dimensions: frozenset[str] | None = None
    """The names that `--dim` can set; None if the model was not read."""
    changed: bool = False
    """Whether the file differs from the one that was scanned."""

    @property
    def failed(self) -> bool:
        return self.status in FAILURES

    @property
    def verification(self) -> Verification:
        return Verification(self.status, self.reason, self.kernels, self.weak)


def all_is_well(outcomes: Mapping[str, Outcome]) -> bool:
    """Whether some model ran and none failed."""
    statuses = {outcome.status for outcome in outcomes.values()}
    return statuses.isdisjoint(FAILURES) and not statuses.isdisjoint(COMPLETED)
