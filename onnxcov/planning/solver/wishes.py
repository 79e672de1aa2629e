"""What the exact searches are asked for, and what they answer."""

from typing import Literal, NamedTuple

from onnxcov.planning.solver.instance import Instance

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
