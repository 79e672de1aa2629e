"""What a conformance run finds: operator versions against runtimes. Imports nothing heavy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal, NamedTuple

from onnxcov.testcases.records import Natural, Weight

Status = Literal["passed", "failed", "unimplemented", "unjudged", "crashed", "hung"]
"""`unimplemented` and `unjudged` are the two ways to be skipped."""

TOTALS = ("passed", "failed", "skipped", "crashed", "hung")
FAULTS = ("failed", "crashed", "hung")


class OpVersion(NamedTuple):
    op: str
    version: Natural | None
    """None for an operator with no schema."""

    def __str__(self) -> str:
        return self.op if self.version is None else f"{self.op}-{self.version}"

    @property
    def order(self) -> tuple[bool, str, int]:
        """The default domain first."""
        return "." in self.op, self.op, self.version or 0


@dataclass(frozen=True, slots=True)
class Tally:
    passed: Natural = 0
    failed: Natural = 0
    unimplemented: Natural = 0
    """The runtime said that it lacks the operator, or this version, type or attribute of it."""
    unjudged: Natural = 0
    """It ran, but there is no independent value to compare it with, or a wrong kernel would pass too."""
    crashed: Natural = 0
    hung: Natural = 0
    weight: Weight = 0.0
    passed_weight: Weight = 0.0

    @classmethod
    def sum(cls, tallies: Iterable["Tally"]) -> "Tally":
        parts = list(tallies)
        return cls(*(sum(getattr(part, each.name) for part in parts) for each in fields(cls)))

    @property
    def skipped(self) -> int:
        return self.unimplemented + self.unjudged

    @property
    def faults(self) -> int:
        return self.failed + self.crashed + self.hung

    @property
    def cases(self) -> int:
        return self.passed + self.skipped + self.faults

    @property
    def implemented(self) -> bool:
        """Whether the runtime took on any of the cases."""
        return self.unimplemented < self.cases

    @property
    def rate(self) -> float:
        return self.passed / self.cases if self.cases else 0.0

    @property
    def weighted_rate(self) -> float:
        """1 only if every case passed."""
        if self.passed == self.cases or not self.weight:
            return self.rate
        return min(self.passed_weight / self.weight, 1 - 1e-9)


@dataclass(frozen=True, slots=True)
class Problem:
    """A case that did not pass."""

    case: str
    operator: OpVersion
    status: Status
    reason: str
    folder: str = ""
    """Where it is kept, if it failed, crashed or hung."""


@dataclass(frozen=True)
class Column:
    """One runtime's results."""

    name: str
    version: str
    """The runtime's own, where it tells."""
    ops: Mapping[OpVersion, Tally]
    problems: tuple[Problem, ...] = ()
    unreproduced_crashes: Natural = 0
    """Those that did not happen again when their case ran alone, and so count for no case."""

    @cached_property
    def total(self) -> Tally:
        return Tally.sum(self.ops.values())

    @property
    def trusted(self) -> int:
        """The operator versions whose cases all passed."""
        return sum(tally.passed == tally.cases for tally in self.ops.values())

    @property
    def not_implemented(self) -> int:
        return sum(not tally.implemented for tally in self.ops.values())

    @property
    def mean_rate(self) -> float:
        return sum(tally.rate for tally in self.ops.values()) / max(len(self.ops), 1)

    @property
    def mean_weighted_rate(self) -> float:
        return sum(tally.weighted_rate for tally in self.ops.values()) / max(len(self.ops), 1)


@dataclass(frozen=True, slots=True)
class Row:
    """An operator version of the corpus. With no cases, it is untested."""

    operator: OpVersion
    cases: Natural
    nodes: Natural
    models: Natural
    """Those that its cases stand for."""
    untested_nodes: Natural = 0
    """Those that no case stands for."""


@dataclass(frozen=True)
class Matrix:
    title: str
    """Where the cases come from, in words."""
    rows: tuple[Row, ...]
    columns: tuple[Column, ...]
    expected: Mapping[str, Natural] = field(default_factory=dict)
    """How many cases have their expected values from each source."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The models that did not run to their end, or the folders that hold no usable case, each with why."""
    seeded_weights: Natural = 0
    """How many cases were cut from models that ran with them."""

    @property
    def tested(self) -> tuple[Row, ...]:
        """The rows that every column has a tally for."""
        return tuple(row for row in self.rows if row.cases)

    @property
    def untested(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if not row.cases)

    @property
    def cases(self) -> int:
        return sum(row.cases for row in self.rows)

    @property
    def nodes(self) -> int:
        return sum(row.nodes for row in self.rows)

    @property
    def untested_nodes(self) -> int:
        return sum(row.untested_nodes for row in self.rows)
