"""The baseline for the planner: the plain integer program, given to SciPy's `milp`.

    python plain_program.py COUNTS.csv target 90     the fewest operators for 90%
    python plain_program.py COUNTS.csv budget 5 6    the most models for 5 operators, and for 6

It has a variable for each operator and for each distinct set of operators, and it finds no order.
"""

import csv
import math
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array


def solve(sets: Counter[frozenset[str]], goal: str, amount: int) -> int:
    ops = {op: column for column, op in enumerate(sorted(frozenset().union(*sets)))}
    pairs = [(len(ops) + place, ops[op]) for place, its_ops in enumerate(sets) for op in sorted(its_ops)]
    cells = np.repeat(np.arange(len(pairs)), 2), np.ravel(pairs)
    needs = LinearConstraint(coo_array((np.tile([1, -1], len(pairs)), cells)), ub=0)
    size = np.array([1] * len(ops) + [0] * len(sets))
    models = np.array([0] * len(ops) + list(sets.values()))
    if goal == "target":
        objective, goal_row = size, LinearConstraint(models, lb=math.ceil(amount * sets.total() / 100))
    else:
        objective, goal_row = -models, LinearConstraint(size, ub=amount)
    found = milp(objective, constraints=[needs, goal_row], integrality=1, bounds=Bounds(0, 1))
    return abs(round(found.fun))


def answer() -> None:
    path, goal, *amounts = sys.argv[1:]
    ops = defaultdict(set)
    with Path(path).open() as file:
        for model, op in csv.reader(file):
            ops[model].add(op)
    sets = Counter(map(frozenset, ops.values()))
    print(*(solve(sets, goal, int(amount)) for amount in amounts), file=sys.stderr)  # HiGHS writes to stdout


if __name__ == "__main__":
    answer()
