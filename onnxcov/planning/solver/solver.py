"""The best set for any instance, by giving its integer program to HiGHS."""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil, floor, inf, isfinite
from threading import Event, Thread
from typing import NamedTuple

import highspy
import numpy as np

from onnxcov.planning.solver.deadline import Deadline
from onnxcov.planning.solver.instance import Instance, bits, union
from onnxcov.planning.solver.program import Program, formulate
from onnxcov.planning.solver.wishes import Answer, Best, Wish

LARGEST_TOTAL = 10**7
"""Larger figures are scaled down to this, to stay in the range that the solver's tolerances are made for."""
_TOLERANCE = 1e-3
_DOUBT = 5e-6
"""As a share of the total, how far a sum can be off: the solver takes a variable within 1e-6 for whole."""
_EXACT_TOTAL = 10**5
"""Up to this total, that is less than one."""
_BASE = 1000
_STATUS = highspy.HighsModelStatus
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


class _Found(NamedTuple):
    items: int | None
    """A set that meets the wish, counted in whole numbers."""
    bound: int | None
    impossible: bool = False


def solve(instance: Instance, wish: Wish, known: int, deadline: Deadline) -> Answer:
    """Improves on a set that meets the wish."""
    program = formulate(instance)
    items, bound, _ = _search(program, wish, known, deadline)
    best = known if items is None or not wish.beyond(instance, known).met_by(instance, items) else items
    return Answer(best, None) if bound is None else _close_gap(program, wish, best, bound, deadline)


def _close_gap(program: Program, wish: Wish, best: int, bound: int, deadline: Deadline) -> Answer:
    """Where the objective is too coarse to tell the best sets apart, asks for better ones by exact limits."""
    instance, sign, step = program.instance, -1 if wish.best == "cheapest" else 1, 1
    while (gap := sign * (bound - wish.figure(instance, best))) > 0:
        wanted = wish.figure(instance, best) + sign * min(step, gap)
        better = wish._replace(cost=wanted) if wish.best == "cheapest" else wish._replace(weight=wanted)
        found = _search(program, better, None, deadline)
        if found.impossible:
            bound, step = wanted - sign, 1
        elif found.items is None:
            break
        else:
            best, step = found.items, 2 * step
    return Answer(best, bound if gap >= 0 else None)


def _search(program: Program, wish: Wish, known: int | None, deadline: Deadline) -> _Found:
    """One run of the solver. With no set to start from, the wish limits the objective too."""
    instance, count = program.instance, len(program.instance.costs)
    highs, scale = load(program, wish.best)
    if wish.best == "cheapest" or known is None:
        _add_limit(highs, [variable.weight for variable in program.variables], wish.weight, at_least=True)
    if wish.best == "heaviest" or known is None:
        _add_limit(highs, instance.costs, wish.cost, at_least=False)
    # Once the items are whole, so are the other variables, and the solver is far quicker for not being told.
    highs.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))
    total = _total(instance, wish.best)
    if total <= _EXACT_TOTAL:  # the objective is a whole number
        highs.setOptionValue("mip_abs_gap", 1 - 10 * _TOLERANCE - _DOUBT * total)
    while not deadline.passed():
        if known is not None:
            start = np.array([variable.runs_with(known) for variable in program.variables], float)
            highs.setSolution(len(start), np.arange(len(start)), start)
        if not _run(highs, deadline):
            break
        status = highs.getModelStatus()
        if status == _STATUS.kInfeasible and known is None:
            return _Found(None, None, impossible=True)
        items = union(1 << item for item, on in enumerate(highs.getSolution().col_value[:count]) if on > 0.5)
        met = wish.met_by(instance, items)
        if status == _STATUS.kOptimal and not met:
            _rule_out(highs, instance, wish, items)
            continue
        if status == _STATUS.kOptimal and total <= _EXACT_TOTAL:
            return _Found(items, wish.figure(instance, items))
        if status == _STATUS.kTimeLimit:
            deadline.note_hit()
        elif status != _STATUS.kOptimal:
            break
        bound = whole_bound(instance, wish.best, highs.getInfo().mip_dual_bound * scale)
        return _Found(items if met else None, bound)
    return _Found(None, None)


def load(program: Program, best: Best) -> tuple[highspy.Highs, int]:
    """The solver with the program's relaxation in it, and what the objective has been divided by."""
    instance, count = program.instance, len(program.variables)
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
    scale = _total(instance, best) // LARGEST_TOTAL + 1
    figures = instance.costs if best == "cheapest" else [-variable.weight for variable in program.variables]
    highs.changeColsCost(len(figures), np.arange(len(figures)), np.array([f / scale for f in figures]))
    return highs, scale


def _total(instance: Instance, best: Best) -> int:
    return sum(instance.costs) if best == "cheapest" else instance.weight


def _add_limit(highs: highspy.Highs, figures: Sequence[int], limit: int, *, at_least: bool) -> None:
    """Limits a sum exactly. A large one is added as on paper: a row for each digit, and whole carries."""
    row: dict[int, int] = {}

    def add(digits: Iterable[int], digit: int) -> None:
        slack = 10 * _TOLERANCE if row else 0
        least, most = (digit - slack, inf) if at_least else (-inf, digit + slack)
        add_row(highs, least, dict(enumerate(digits)) | row, most)

    while sum(figures) > _EXACT_TOTAL:
        carry = highs.getNumCol()
        highs.addVar(-1, len(figures) + 1)
        highs.changeColIntegrality(carry, highspy.HighsVarType.kInteger)
        row[carry] = -_BASE
        add((figure % _BASE for figure in figures), limit % _BASE)
        figures, limit, row = [figure // _BASE for figure in figures], limit // _BASE, {carry: 1}
    add(figures, limit)


def add_row(highs: highspy.Highs, least: float, factors: Mapping[int, float], most: float) -> None:
    columns = [column for column, factor in factors.items() if factor]
    values = np.array([factors[column] for column in columns], float)
    highs.addRow(least, most, len(columns), np.array(columns, np.int32), values)


def _rule_out(highs: highspy.Highs, instance: Instance, wish: Wish, items: int) -> None:
    """Forbids a set that meets the wish only within the solver's tolerance."""
    if instance.cost_of(items) > wish.cost:
        add_row(highs, -inf, dict.fromkeys(bits(items), 1), items.bit_count() - 1)
    else:
        add_row(highs, 1, dict.fromkeys(bits(instance.items & ~items), 1), inf)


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


def whole_bound(instance: Instance, best: Best, objective: float) -> int | None:
    """The solver's bound on the objective, less all that its tolerances can add, as a cost or a weight."""
    if not isfinite(objective):
        return None
    bound = objective - _TOLERANCE - _DOUBT * _total(instance, best)
    return ceil(bound) if best == "cheapest" else floor(-bound)
