"""What the planner is asked and what it answers. A unit is any piece of work with a name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from onnxcov.base.errors import OnnxcovError

Number = int | float | Fraction
"""Finite and not negative. A float stands for the decimal that it prints as."""

Strategy = Literal["optimal", "greedy", "frequency"]
STRATEGIES: tuple[Strategy, ...] = ("optimal", "greedy", "frequency")
DEFAULT_TIME_LIMIT = 10.0


def exact(number: Number) -> Fraction:
    return Fraction(str(number)) if isinstance(number, float) else Fraction(number)


class Choice(NamedTuple):
    """A need that is met by its own unit, or by all the units of any one alternative."""

    unit: str
    alternatives: tuple[frozenset[str], ...]

    @property
    def ways(self) -> tuple[frozenset[str], ...]:
        return (frozenset([self.unit]), *self.alternatives)


@dataclass(frozen=True, slots=True)
class ModelNeeds:
    """One model's needs, a set of the k-union problem: it runs once its units and its choices are met."""

    name: str
    units: frozenset[str]
    choices: frozenset[Choice] = frozenset()
    weight: Number = 1
    required: bool = False


@dataclass(frozen=True, slots=True)
class Problem:
    models: tuple[ModelNeeds, ...]
    have: frozenset[str] = frozenset()
    never: frozenset[str] = frozenset()
    """Units that are not to be written. One that is also in `have` is there all the same."""
    costs: Mapping[str, Number] = field(default_factory=dict)
    """A unit that is not listed costs 1."""
    families: Mapping[str, str] = field(default_factory=dict)
    """The family of each unit that has one."""
    setup_costs: Mapping[str, Number] = field(default_factory=dict)
    """What a family's first unit costs on top of its own, unless a unit in `have` has paid it."""


@dataclass(frozen=True, slots=True)
class Target:
    """The cheapest units that cover this share, from 0 to 1, of the total weight."""

    share: Fraction


@dataclass(frozen=True, slots=True)
class Budget:
    """The most weight that units of at most this cost cover."""

    limit: Number


Goal = Target | Budget | None
"""None asks for the whole ranking."""


@dataclass(frozen=True, slots=True)
class Step:
    unit: str
    cost: Fraction
    """With its family's set-up, if it is the first."""
    spent: Fraction
    covered: int
    weight: Fraction
    """Like `spent` and `covered`, the total so far."""
    unlocked: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Proof:
    """A figure of a plan, and a bound that no plan can beat."""

    value: Fraction
    bound: Fraction

    @property
    def proven(self) -> bool:
        return self.value == self.bound

    @property
    def gap(self) -> float:
        """The distance between the two, as a share of the larger."""
        return 0.0 if self.proven else float(abs(self.value - self.bound) / max(self.value, self.bound))


@dataclass(frozen=True, slots=True)
class Plan:
    strategy: Strategy
    steps: tuple[Step, ...]
    total: int
    total_weight: Fraction
    ready: tuple[str, ...]
    """The models that run before the first step."""
    ready_weight: Fraction
    unreachable: tuple[str, ...]
    """The models that `never` rules out."""
    mean_wait: Fraction
    """The cost spent when a model first runs: the weighted mean over the models that the plan covers."""
    set_proof: Proof | None = None
    """Of the cost for a target, of the weight for a budget. None for a ranking and for a baseline."""
    order_proof: Proof | None = None
    """Of the mean wait. None for a baseline."""
    timed_out: bool = False
    """Whether the time limit cut a search short, so that more time may give another answer."""

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(step.unit for step in self.steps)

    @property
    def cost(self) -> Fraction:
        return self.steps[-1].spent if self.steps else Fraction(0)

    @property
    def covered(self) -> int:
        return self.steps[-1].covered if self.steps else len(self.ready)

    @property
    def weight(self) -> Fraction:
        return self.steps[-1].weight if self.steps else self.ready_weight

    @property
    def proven(self) -> bool:
        """Whether what the goal asks for is proven best: the set, or for a whole ranking the order."""
        proof = self.set_proof or self.order_proof
        return proof is not None and proof.proven

    def share_of(self, weight: Fraction) -> Fraction:
        """From 0 to 1."""
        return weight / self.total_weight

    def in_models(self, weight: Fraction) -> int:
        """Where all models weigh the same, how many make up the weight, rounded down."""
        return int(self.share_of(weight) * self.total)


@dataclass(frozen=True, slots=True)
class FrontierPoint:
    """The best that was found with at most `size` units."""

    size: int
    units: tuple[str, ...]
    covered: int
    weight: Fraction
    proof: Proof


class Unreachable(OnnxcovError):
    """No plan meets the goal and the requirements."""
