"""What every search is given and returns: a goal, a deadline, and a solution with its bound."""

from dataclasses import dataclass
from time import monotonic
from typing import Literal, NamedTuple

from onnxcov.planning.solver.instance import Instance, Order

Objective = Literal["min_cost", "max_weight"]


class SetGoal(NamedTuple):
    """Of the sets that cost at most `cost` and cover at least `weight`, the best."""

    objective: Objective
    cost: int
    weight: int

    def met_by(self, instance: Instance, items: int) -> bool:
        return (
            instance.cost_of(items) <= self.cost
            and instance.weight_of(items) >= self.weight
            and all(group.runs_with(items) for group in instance.groups if group.required)
        )

    def value_of(self, instance: Instance, items: int) -> int:
        """The objective's value for a set."""
        return instance.cost_of(items) if self.objective == "min_cost" else instance.weight_of(items)

    def better_than(self, value: int, by: int = 1) -> "SetGoal":
        """The goal of beating this value of the objective."""
        if self.objective == "min_cost":
            return self._replace(cost=value - by)
        return self._replace(weight=value + by)


class BestSet(NamedTuple):
    items: int
    bound: int | None
    """A value of the objective that no set beats, if the search has shown one."""


class BestOrder(NamedTuple):
    order: Order
    wait: int
    bound: int
    """No order has a smaller total wait."""

    @property
    def gap(self) -> int:
        return self.wait - self.bound


@dataclass
class Deadline:
    """The time limit, and whether it has cut a search short."""

    end: float
    parent: "Deadline | None" = None
    hit: bool = False

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(monotonic() + seconds)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.end - monotonic())

    def part(self, share: float) -> "Deadline":
        """A deadline for one stage, which leaves time for those after it."""
        return Deadline(monotonic() + share * self.seconds_left, self)

    def passed(self) -> bool:
        """Ask only where the answer yes cuts work short, since that is recorded."""
        if not self.seconds_left:
            self.note_hit()
            return True
        return False

    def note_hit(self) -> None:
        self.hit = True
        if self.parent:
            self.parent.note_hit()
