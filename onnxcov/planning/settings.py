"""What a user asks of a plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from onnxcov.coverage.needs import Start
from onnxcov.planning.solver.records import DEFAULT_TIME_LIMIT, Budget, Goal, Number, Strategy, Target

Aim = Literal["models", "flops"]
WeightBy = Literal["family", "group", "corpus"]


@dataclass(frozen=True, kw_only=True)
class PlanSettings(Start):
    aim: Aim = "models"
    """What a share is of. With `flops`, a plan's weights are mean shares of FLOPs offloaded."""
    target: Fraction | None = None
    """A share from 0 to 1. With neither a target nor a budget, the plan is the whole ranking."""
    budget: Fraction | None = None
    expect: Fraction | None = None
    """The share of similar models to cover. A plan's settings hold the target that was found for it."""
    strategy: Strategy = "optimal"
    time_limit: float = DEFAULT_TIME_LIMIT
    require: tuple[str, ...] = ()
    """Globs of the models that must run."""
    costs: Mapping[str, Number] | Literal["families"] | None = None
    """By unit or operator, and under `*` for all others."""
    weights: Mapping[str, Number] = field(default_factory=dict)
    """By model name."""
    weight_by: WeightBy | None = None
    planned_on: tuple[str, ...] = ()
    """The corpora that the census holds whole, as `--census` names them."""

    @property
    def goal(self) -> Goal:
        if self.target is not None:
            return Target(self.target)
        return None if self.budget is None else Budget(self.budget)
