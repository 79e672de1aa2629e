"""The planner's entry points: `plan`, and `compare` for several strategies at once."""

from collections.abc import Iterable
from itertools import chain, takewhile
from math import ceil, floor

from onnxcov.planning import obstacles
from onnxcov.planning.baselines import frequency_moves, greedy_moves
from onnxcov.planning.encoding import Encoding, decode, encode
from onnxcov.planning.instance import union
from onnxcov.planning.orders import Order, prefixes, weights_along
from onnxcov.planning.records import *


def plan(problem: Problem, goal: Goal = None, strategy: Strategy = "optimal", time_limit: float = DEFAULT_TIME_LIMIT) -> Plan:
    return compare(problem, goal, [strategy], time_limit)[strategy]


def compare(problem: Problem, goal: Goal = None, strategies: Iterable[Strategy] = STRATEGIES, time_limit: float = DEFAULT_TIME_LIMIT) -> dict[Strategy, Plan]:
    encoding = encode(problem)
    instance = encoding.instance
    obstacles.check_required(encoding)
    head = union(greedy_moves(instance.with_groups(g for g in instance.groups if g.required)))
    budget = floor(exact(goal.limit) * encoding.cost_scale) if isinstance(goal, Budget) else None
    if budget is not None and instance.cost_of(head) > budget:
        raise obstacles.over_budget(encoding, head)
    plans = {}
    for strategy in strategies:
        left = None if budget is None else budget - instance.cost_of(head)
        moves = frequency_moves(encoding, head) if strategy == "frequency" else greedy_moves(instance.after(head), left)
        order = encoding.unit_by_unit([head, *moves])
        if budget is not None:
            order = order[: sum(instance.cost_of(p) <= budget for p in prefixes(order)) - 1]
        if isinstance(goal, Target):
            wanted = ceil(goal.share * encoding.total_weight) - encoding.ready_weight
            if wanted > instance.weight:
                raise obstacles.target_out_of_reach(encoding)
            order = order[: max(len(encoding.units_of(head)), sum(w < wanted for w in weights_along(instance, order)))]
        plans[strategy] = decode(encoding, order, strategy)
    return plans
