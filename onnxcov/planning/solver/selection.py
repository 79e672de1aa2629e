"""Choosing the set: start from the best that the heuristics know, then search until it is proven."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from onnxcov.planning.solver.baselines import greedy_moves
from onnxcov.planning.solver.blocks import Corner, decompose, envelope
from onnxcov.planning.solver.branching import branch_and_bound
from onnxcov.planning.solver.deadline import Deadline
from onnxcov.planning.solver.instance import Instance, compact, expand, union
from onnxcov.planning.solver.orders import Order, moves_until_it_runs, prefixes, weights_along
from onnxcov.planning.solver.peeling import peel, without_useless
from onnxcov.planning.solver.wishes import Answer, Wish


class Selector:
    """Answers wishes about one instance, given orders of which some prefix meets each wish."""

    def __init__(self, instance: Instance, orders: list[Order], deadline: Deadline) -> None:
        self.whole = instance
        required = union(group.needs for group in instance.groups if group.required)
        self.given = Corner.of(instance, required | instance.free_items)
        """What every answer may as well hold. The searches work on the rest."""
        self.rest, self.members = compact(instance.after(self.given.items))
        self.starts = [start for order in orders for start in self._starts_along(order)]
        self.corners: list[Corner] = []
        if not deadline.passed():
            self._survey(deadline)

    def _starts_along(self, order: Order) -> list[Corner]:
        whole, order = self.whole, [self.given.items, *order]
        written = prefixes(order)
        first = max(
            (moves_until_it_runs(group, written) for group in whole.groups if group.required), default=1
        )
        starts = map(Corner, written, map(whole.cost_of, written), weights_along(whole, order))
        return list(starts)[first:]

    def _survey(self, deadline: Deadline) -> None:
        """Finds the envelope, which bounds every answer, and more sets to start from."""
        rest = self.rest
        relaxed = rest.with_groups(group._replace(choices=()) for group in rest.groups)
        blocks = decompose(relaxed, deadline)
        if blocks is None:
            return
        self.corners = envelope(blocks, rest.weight - relaxed.weight)
        order = [move for part in ([rest] if rest.has_choices else blocks) for move in peel(part, deadline)]
        self.starts += self._starts_along([expand(move, self.members) for move in order])

    def best_known(self, wish: Wish) -> Corner:
        return min(
            (start for start in self.starts if start.cost <= wish.cost and start.weight >= wish.weight),
            key=lambda s: (s.cost, -s.weight) if wish.best == "cheapest" else (-s.weight, s.cost),
        )

    def quick_bound(self, wish: Wish) -> int:
        return self._given_figure(wish) + self._envelope_bound(self._for_the_rest(wish))

    def best(self, wish: Wish, deadline: Deadline) -> tuple[int, int]:
        """The best set found, with no useless item, and a bound on its cost or its weight."""
        rest, start, wish = self.rest, self.best_known(wish).items, self._for_the_rest(wish)
        known = union(1 << item for item, items in enumerate(self.members) if not items & ~start)
        known, bound = without_useless(rest, known), self._envelope_bound(wish)
        tighter = max if wish.best == "cheapest" else min
        for search in (_solve,) if rest.has_choices else (branch_and_bound, _solve):
            if wish.figure(rest, known) == bound or deadline.passed():
                break
            known, its_bound = search(rest, wish, known, deadline)
            bound = bound if its_bound is None else tighter(bound, its_bound)
        items = without_useless(self.whole, self.given.items | expand(known, self.members))
        self.starts.append(Corner.of(self.whole, items))
        return items, self._given_figure(wish) + bound

    def _given_figure(self, wish: Wish) -> int:
        return self.given.cost if wish.best == "cheapest" else self.given.weight

    def _for_the_rest(self, wish: Wish) -> Wish:
        cost = min(wish.cost - self.given.cost, sum(self.rest.costs))
        return Wish(wish.best, cost, max(0, wish.weight - self.given.weight))

    def _envelope_bound(self, wish: Wish) -> int:
        corners = self.corners
        if wish.best == "cheapest":
            place = bisect_left(corners, wish.weight, key=lambda corner: corner.weight)
            if place == 0:
                return 0 if corners else _dearest_group_needed(self.rest, wish.weight)
            low, high = corners[place - 1 : place + 1]
            return high.cost - (high.weight - wish.weight) * (high.cost - low.cost) // (
                high.weight - low.weight
            )
        place = bisect_right(corners, wish.cost, key=lambda corner: corner.cost)
        if place == len(corners):
            return self.rest.weight
        low, high = corners[place - 1 : place + 1]
        return low.weight + (wish.cost - low.cost) * (high.weight - low.weight) // (high.cost - low.cost)


def _dearest_group_needed(instance: Instance, weight: int) -> int:
    """A bound that takes no search: the cheapest groups that make up the weight hold one of this cost."""
    groups = sorted((instance.cost_of(group.needs), group.weight) for group in instance.groups)
    totals = list(accumulate(its_weight for _, its_weight in groups))
    return groups[bisect_left(totals, weight)][0] if weight else 0


def for_required(instance: Instance, deadline: Deadline) -> int:
    """The cheapest items with which the required groups run."""
    required = instance.with_groups(group for group in instance.groups if group.required)
    if not required.has_choices:
        return required.items
    selector = Selector(required, [list(greedy_moves(required))], deadline)
    return selector.best(Wish("cheapest", sum(instance.costs), 0), deadline)[0]


def _solve(instance: Instance, wish: Wish, known: int, deadline: Deadline) -> Answer:
    # Most plans never need HiGHS, so they don't wait for it to load.
    from onnxcov.planning.solver.solver import solve

    return solve(instance, wish, known, deadline)
