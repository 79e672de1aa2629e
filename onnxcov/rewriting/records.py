"""What a rewrite is asked, and what it did. Imports nothing heavy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from onnxcov.census.counting import FoldMode, folds
from onnxcov.census.records import Use
from onnxcov.operators.types import Fold

Supports = Callable[[Use], bool]
"""Whether there is a kernel for a use."""


@dataclass(frozen=True)
class Rewriting:
    """False where it asks for nothing. Lowering leaves constants to compute, so it always folds too."""

    fold: FoldMode | None = None
    lower: bool = False
    sized: bool = False
    """Whether the steps of a lowering are told their sizes. That is slow, and few backends limit them."""

    def __post_init__(self) -> None:
        if self.lower and not self.fold:
            object.__setattr__(self, "fold", "constant")

    def __bool__(self) -> bool:
        return self.fold is not None

    def folds(self, known: Fold | None) -> bool:
        """Whether a value that is known so early is computed before run time."""
        return folds(known, self.fold)

    def drops(self, use: Use) -> bool:
        """Whether the use needs no kernel at all: it folds, or is a weight, or a second name for a value."""
        if self.folds(use.fold):
            return True
        return self.lower and (use.op == "Constant" or (use.op == "Identity" and use.pinned is False))

    @property
    def flags(self) -> str:
        """As on the command line."""
        fold = ["--fold static"] if self.fold == "static" else ["--fold"] * (bool(self) and not self.lower)
        return " ".join(fold + ["--lower"] * self.lower)


NO_REWRITING = Rewriting()


@dataclass(frozen=True)
class Kernels:
    """A `Supports` that can be sent to a worker: some operators, less the uses that they don't support."""

    ops: frozenset[str]
    unsupported: frozenset[Use] = frozenset()

    def __call__(self, use: Use) -> bool:
        return use.op in self.ops and use.without_sizes not in self.unsupported


@dataclass(frozen=True, order=True)
class Lowered:
    """Nodes of one operator that were replaced by other operators."""

    op: str
    into: tuple[str, ...]
    """The operators that run in its place; none where it vanishes."""

    @property
    def words(self) -> str:
        return f"{self.op} to {', '.join(self.into) or 'nothing'}"


@dataclass(frozen=True)
class Changes:
    folded: Mapping[str, int] = field(default_factory=dict)
    """The model's own nodes that were computed ahead, or that nothing reads, by operator."""
    lowered: Mapping[Lowered, int] = field(default_factory=dict)
    unfolded: tuple[str, ...] = ()
    """For each node that was to fold but could not be computed: where it stands, and why."""

    def __bool__(self) -> bool:
        return bool(self.folded or self.lowered)
