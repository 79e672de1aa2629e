"""What every search is given and returns: a goal, a deadline, and a solution with its bound."""

from dataclasses import dataclass
from time import monotonic
from typing import Literal, NamedTuple

from onnxcov.planning.solver.instance import Instance, Order

Best = Literal["cheapest", "heaviest"]


class Wish(NamedTuple):
    """Of the sets that cost at most `cost` and cover at least `weight`, the best."""

    best: Best
    cost: int
    weight: int

    def met_by(self, instance: Instance, items: int) -> bool:
        return (
            instance.cost_of(items) <= self.cost
            and instance.weight_of(items) >= self.weight
            and all(group.runs_with(items) for group in instance.groups if group.required)
        )

    def figure(self, instance: Instance, items: int) -> int:
        """What the wish judges a set by."""
        return instance.cost_of(items) if self.best == "cheapest" else instance.weight_of(items)

    def beyond(self, instance: Instance, items: int) -> "Wish":
        """The wish for a set that is better than this one."""
        figure = self.figure(instance, items)
        return self._replace(cost=figure - 1) if self.best == "cheapest" else self._replace(weight=figure + 1)


class Answer(NamedTuple):
    items: int
    bound: int | None
    """A figure that no set beats, if the search has shown one."""


class Ordered(NamedTuple):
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
