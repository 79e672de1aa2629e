"""For an instance with choices, what the linear relaxation covers at each budget.

No order covers more than that, which bounds the wait, and items that it takes early make a good order.
"""

import highspy
import numpy as np

from onnxcov.planning.solver.beam import Ordered
from onnxcov.planning.solver.deadline import Deadline
from onnxcov.planning.solver.instance import Instance, bits
from onnxcov.planning.solver.orders import total_wait
from onnxcov.planning.solver.program import formulate
from onnxcov.planning.solver.solver import LARGEST_TOTAL, add_row, load, whole_bound

_MOST_BUDGETS = 400


def by_relaxation(instance: Instance, deadline: Deadline) -> Ordered:
    optional = instance.with_groups(group._replace(required=False) for group in instance.groups)
    total = instance.cost_of(instance.items)
    highs, weight_scale = load(formulate(optional), "heaviest")
    cost_scale = total // LARGEST_TOTAL + 1
    add_row(
        highs, -np.inf, {item: instance.costs[item] / cost_scale for item in bits(instance.items)}, np.inf
    )
    step, budget_row = total // _MOST_BUDGETS + 1, highs.getNumRow() - 1
    taken, bound = np.zeros(len(instance.costs)), 0
    for budget in range(step - 1, total, step):
        if deadline.passed():
            break
        highs.changeRowBounds(budget_row, -np.inf, budget / cost_scale)
        highs.setOptionValue("time_limit", highs.getRunTime() + deadline.seconds_left)
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            continue
        covered = whole_bound(instance, "heaviest", highs.getObjectiveValue() * weight_scale)
        if covered is None or covered >= instance.weight:
            break
        bound += step * (instance.weight - covered)
        taken += highs.getSolution().col_value[: len(taken)]
    order = [1 << item for item in sorted(bits(instance.items), key=lambda item: -taken[item].round(6))]
    return Ordered(order, total_wait(instance, order), bound)
