"""What a user asks of a plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from onnxcov.planning.solver.records import DEFAULT_TIME_LIMIT, Budget, Goal, Number, Strategy, Target
from onnxcov.profiles.profile import Profile
from onnxcov.rewriting.records import AS_IT_IS, Rewriting

By = Literal["op", "version", "dtype"]
WeightBy = Literal["family", "group"]


@dataclass(frozen=True)
class Request:
    """Units are written `Conv`, `Conv-11` or `Conv float16`; an operator stands for all its units."""

    target: Fraction | None = None
    """A share from 0 to 1. With neither a target nor a budget, the plan is the whole ranking."""
    budget: Fraction | None = None
    strategy: Strategy = "optimal"
    time_limit: float = DEFAULT_TIME_LIMIT
    by: By = "op"
    backend: Profile | None = None
    have: frozenset[str] = frozenset()
    never: frozenset[str] = frozenset()
    require: tuple[str, ...] = ()
    """Globs of the models that must run."""
    costs: Mapping[str, Number] | Literal["families"] | None = None
    """By unit or operator, and under `*` for all others."""
    weights: Mapping[str, Number] = field(default_factory=dict)
    """By model name."""
    weight_by: WeightBy | None = None
    rewriting: Rewriting = AS_IT_IS

    @property
    def goal(self) -> Goal:
        if self.target is not None:
            return Target(self.target)
        return None if self.budget is None else Budget(self.budget)
