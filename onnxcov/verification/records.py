"""What a verification is asked, and what it finds. Imports nothing heavy."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from onnxcov.base.wording import counted
from onnxcov.census.records import Model, Verification
from onnxcov.profiles.profile import Profile
from onnxcov.rewriting.records import NO_REWRITING, Changes, Rewriting, Supports
from onnxcov.runtimes.targets import Placement, Target

if TYPE_CHECKING:
    from onnxcov.testdata.comparison import Tolerance

Status = Literal[
    "verified",
    "ran",
    "mismatch",
    "unsupported",
    "no-kernel",
    "no-inputs",
    "unavailable",
    "error",
    "timeout",
    "crashed",
]
STATUSES: tuple[Status, ...] = get_args(Status)
PASSES = ("verified", "ran")
FAILURES = ("mismatch", "error", "crashed")
COMPLETED = ("verified", "ran", "mismatch")

DEFAULT_SECONDS = 300.0
_MOST_OPS_NAMED = 5


@dataclass(frozen=True)
class Settings:
    allowed: frozenset[str] | None = None
    """The operators that the executor may use; None for all."""
    dims: Mapping[str, int] = field(default_factory=dict)
    inputs: Path | None = None
    """A test data folder or an `.npz`, in place of each model's own inputs."""
    each_node: bool = True
    """Compare node by node even where the outputs agree and are no weak evidence."""
    each_operator: bool = False
    """On the user's runtime: also compare one node of each operator, in the smallest model that uses it."""
    sampled: frozenset[str] = frozenset()
    """For one model: the operators of which it is that model."""
    use_runtime: bool = True
    overrides: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """Other kernels for some operators. Workers must be able to import them."""
    rewriting: Rewriting = NO_REWRITING
    """The executor runs the model so rewritten. The expected outputs stay the original's."""
    supports: Supports | None = None
    """The uses that the rewrite may leave as they are."""
    substitute: Path | None = None
    """A file that was rewritten already, for the executor to run in the model's place."""
    on: Target | None = None
    """The runtime that runs the model as it is, in place of the executor."""
    precision: str = ""
    """The narrowest float type that this runtime computes in, whatever the model says."""
    evidence: Path | None = None
    """A scratch folder for the subgraphs on which it fails."""
    seed_weights: bool = False
    """Whether a model whose weights are absent or on a server runs with seeded ones."""
    stored_outputs: bool = True
    """Whether the outputs in test data hold. They do not for seeded weights."""


@dataclass(frozen=True)
class Trial:
    """How a runtime did on a model, or on a piece of one."""

    status: Status
    reason: str = ""
    details: str = ""
    """The traceback."""
    tolerances: tuple["Tolerance", ...] = ()

    @property
    def failed(self) -> bool:
        return self.status not in PASSES


@dataclass(frozen=True)
class Finding:
    """One fault of a runtime in one model."""

    status: Status
    reason: str
    gist: str
    """What tells it from other faults of the same operators."""
    details: str
    """The traceback."""
    node: str = ""
    """The nodes of the smallest subgraph that fails, in words; empty if only the whole model does."""
    ops: tuple[str, ...] = ()
    fused: bool = False
    folder: Path | None = None
    """In scratch space: that subgraph, in ONNX's test layout."""

    @property
    def cause(self) -> tuple[str, tuple[str, ...], str]:
        """The same for findings that one fix is likely to remove."""
        return self.status, self.ops, self.gist

    @property
    def title(self) -> str:
        ops = " + ".join(self.ops) if len(self.ops) <= _MOST_OPS_NAMED else counted(len(self.ops), "node")
        return f"{ops or 'the whole model'}{', fused' * self.fused}"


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
    each_node: bool = False
    """Whether the nodes were compared with ONNX Runtime's, and not only the outputs."""
    accumulated_rounding: bool = False
    """Whether the outputs differ, and the match rests on each node's being within its rounding."""
    findings: tuple[Finding, ...] = ()
    """On the user's runtime: the fault that `node` names, then any that it would hide."""
    placement: Placement | None = None
    seeded_weights: bool = False
    lacks_weights: bool = False
    """Whether it is `unavailable` for want of them, which seeded ones would cure."""

    @property
    def may_lack_memory(self) -> bool:
        """Whether more of it might change the result. The system kills a process that takes too much."""
        return bool(re.search(r"(?i)out of memory|bad_alloc|failed to allocate|signal 9\b", self.reason))

    @property
    def failed(self) -> bool:
        return self.changed or self.status not in PASSES

    def weakened(self, doubt: str) -> "Outcome":
        """Flagged as weak evidence, if there is a doubt."""
        return replace(self, weak=True, reason=f"{self.reason}; weak evidence: {doubt}") if doubt else self

    @property
    def verification(self) -> Verification:
        return Verification(self.status, self.reason, self.kernels, self.weak, "", self.seeded_weights)


@dataclass(frozen=True)
class LowerJob:
    source: Path
    target: Path
    profile: Profile
    strict: bool
    rewriting: Rewriting
    keep_supported: bool
    dims: Mapping[str, int]
    inputs: Path | None = None
    compare: bool = True


@dataclass(frozen=True)
class Rewritten:
    """What the worker found, and wrote into a scratch folder."""

    before: Model
    after: Model
    changes: Changes
    dimensions: frozenset[str]
    """The names that `--dim` can set."""
    again_helps: bool
    """Whether the rewrite revealed types that let more be lowered."""
    static_helps: bool
    """Whether fixing the sizes of the inputs would remove some of what remains."""
    refusal: str
    """Why ONNX Runtime finds the rewritten model invalid, if it does and yet loads the original."""


def failed_gate(outcomes: Mapping[str, Outcome], unseen: int, least: Fraction) -> str:
    """Why `verify` fails, or nothing. `unseen` counts other files that are unreadable, changed or gone."""
    if wrong := sum(outcome.status == "mismatch" for outcome in outcomes.values()):
        return f"{counted(wrong, 'model')} gave other values than expected"
    ran, total = sum(not outcome.failed for outcome in outcomes.values()), len(outcomes) + unseen
    if ran < (needed := max(1, math.ceil(least * total))):
        return f"{ran:,} of {counted(total, 'model')} ran as scanned, and {needed:,} must"
    return ""
