"""For an instance with choices, what the linear relaxation covers at each budget.

No order covers more than that, which bounds the wait, and items that it takes early make a good order.
"""

from fractions import Fraction
from math import floor

import highspy
import numpy as np

from onnxcov.planning.beam import Ordered
from onnxcov.planning.deadline import Deadline
from onnxcov.planning.instance import Instance, bits
from onnxcov.planning.orders import total_wait
from onnxcov.planning.program import formulate
from onnxcov.planning.solver import TOLERANCE, load
from onnxcov.planning.wishes import Wish

_MOST_BUDGETS = 400


def by_relaxation(instance: Instance, deadline: Deadline) -> Ordered:
    optional = instance.with_groups(group._replace(required=False) for group in instance.groups)
    total = instance.cost_of(instance.items)
    highs, cost_scale, weight_scale = load(formulate(optional), Wish("heaviest", total, 0))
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
        covered = floor(Fraction(TOLERANCE - highs.getObjectiveValue()) * weight_scale)
        if covered >= instance.weight:
            break
        bound += step * (instance.weight - covered)
        taken += highs.getSolution().col_value[: len(taken)]
    order = [1 << item for item in sorted(bits(instance.items), key=lambda item: -taken[item].round(6))]
    return Ordered(order, total_wait(instance, order), bound)
