"""The best set for any instance, by giving its integer program to HiGHS."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor, inf, isfinite
from threading import Event, Thread

import highspy
import numpy as np

from onnxcov.planning.deadline import Deadline
from onnxcov.planning.instance import Instance, union
from onnxcov.planning.program import Program, formulate
from onnxcov.planning.wishes import Answer, Wish

_LARGEST_TOTAL = 10**7
"""Larger figures are scaled down to this, to stay in the range that the solver's tolerances are made for."""
TOLERANCE = 1e-3
_GRACE_SECONDS = 0.3
_OPTIONS: dict[str, bool | int | float] = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    # The start is good, so the solver's time is best spent on the proof.
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_pscost_minreliable": 0,
    "mip_allow_restart": False,
    "mip_pool_soft_limit": 1,
}


def solve(instance: Instance, wish: Wish, known: int, deadline: Deadline) -> Answer:
    """Improves on a set that meets the wish."""
    program = formulate(instance)
    highs, cost_scale, weight_scale = load(program, wish)
    scale, items_count = cost_scale if wish.best == "cheapest" else weight_scale, len(instance.costs)
    # Once the items are whole, so are the other variables, and the solver is far quicker for not being told.
    highs.changeColsIntegrality(items_count, np.arange(items_count), np.ones(items_count, np.uint8))
    if scale == 1:  # the objective is a whole number
        highs.setOptionValue("mip_abs_gap", 1 - 10 * TOLERANCE)
    columns = np.arange(len(program.variables))
    start = np.array([variable.runs_with(known) for variable in program.variables], float)
    while not deadline.passed():
        highs.setSolution(len(columns), columns, start)
        if not _run(highs, deadline):
            break
        values = highs.getSolution().col_value[:items_count]
        items = union(1 << item for item, value in enumerate(values) if value > 0.5)
        optimal = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        if optimal and not wish.met_by(instance, items):
            _rule_out(highs, instance, wish, items)
            continue
        best = items if wish.beyond(instance, known).met_by(instance, items) else known
        if optimal:
            return Answer(best, wish.figure(instance, best))
        if highs.getModelStatus() != highspy.HighsModelStatus.kTimeLimit:
            return Answer(best, None)
        deadline.note_hit()
        return Answer(best, _whole_bound(highs.getInfo().mip_dual_bound, scale, wish))
    return Answer(known, None)


def load(program: Program, wish: Wish) -> tuple[highspy.Highs, int, int]:
    """The solver with the program's relaxation in it, and what costs and weights have been divided by.

    The last row is the wish's limit.
    """
    instance, count = program.instance, len(program.variables)
    cost_scale, weight_scale = (
        total // _LARGEST_TOTAL + 1 for total in (sum(instance.costs), instance.weight)
    )
    costs = [cost / cost_scale for cost in instance.costs]
    weights = [variable.weight / weight_scale for variable in program.variables]
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    highs.HandleUserInterrupt = True
    highs.addVars(count, np.array([v.required for v in program.variables], float), np.ones(count))
    if rows := program.implications:
        starts = np.cumsum([0, *map(len, rows)])
        values = np.ones(starts[-1])
        values[starts[:-1]] = -1
        columns = np.array([variable for row in rows for variable in row])
        highs.addRows(
            len(rows), np.zeros(len(rows)), np.full(len(rows), inf), len(values), starts[:-1], columns, values
        )
    if wish.best == "cheapest":
        _add_row(highs, wish.weight / weight_scale - (weight_scale > 1) * TOLERANCE, weights, inf)
        highs.changeColsCost(len(costs), np.arange(len(costs)), np.array(costs))
    else:
        _add_row(highs, -inf, costs, wish.cost / cost_scale + (cost_scale > 1) * TOLERANCE)
        highs.changeColsCost(count, np.arange(count), -np.array(weights))
    return highs, cost_scale, weight_scale


def _add_row(highs: highspy.Highs, least: float, factors: Sequence[float], most: float) -> None:
    columns = np.flatnonzero(factors)
    highs.addRow(least, most, len(columns), columns, np.array(factors, float)[columns])


def _rule_out(highs: highspy.Highs, instance: Instance, wish: Wish, items: int) -> None:
    """Forbids a set that meets the wish only within the solver's tolerance."""
    inside = [items >> item & 1 for item in range(len(instance.costs))]
    if wish.best == "heaviest":
        _add_row(highs, -inf, inside, sum(inside) - 1)
    else:
        _add_row(highs, 1, [not taken for taken in inside], inf)


def _run(highs: highspy.Highs, deadline: Deadline) -> bool:
    """Solves in a thread, so that Ctrl-C is heard. False if the solver overran the deadline."""
    highs.setOptionValue("time_limit", deadline.seconds_left)
    done = Event()

    def work() -> None:
        try:
            highs.run()
        finally:
            done.set()

    Thread(target=work).start()  # no daemon: a process that ends while HiGHS runs is aborted
    try:
        while not done.wait(0.05) and deadline.seconds_left:
            pass
        if not done.wait(_GRACE_SECONDS):
            deadline.note_hit()
    finally:
        if not done.is_set():
            highs.cancelSolve()  # type: ignore[no-untyped-call]
    return done.is_set()


def _whole_bound(objective: float, scale: int, wish: Wish) -> int | None:
    if not isfinite(objective):
        return None
    bound = Fraction(objective - TOLERANCE) * scale
    return ceil(bound) if wish.best == "cheapest" else floor(-bound)
