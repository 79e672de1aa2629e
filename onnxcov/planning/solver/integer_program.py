"""The integer program that chooses a set of items, and its linear relaxation. Importing this loads HiGHS."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil, floor, inf, isfinite
from threading import Event, Thread
from typing import NamedTuple

import highspy
import numpy as np

from onnxcov.planning.solver.batches import to_batch
from onnxcov.planning.solver.instance import Group, Instance, Ways, bits, minimal, total_wait, union
from onnxcov.planning.solver.search import BestOrder, BestSet, Deadline, Objective, SetGoal

MAX_SUBSET_CANDIDATES = 3000
MAX_CLAUSES = 200
"""A choice that would take more gets a variable for each of its ways."""
LARGEST_TOTAL = 10**7
"""Larger figures are scaled down to this, to stay in the range that the solver's tolerances are made for."""
_TOLERANCE = 1e-3
_INTEGRALITY_ERROR = 5e-6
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
_MOST_BUDGETS = 400


@dataclass
class Program:
    instance: Instance
    variables: list[Group] = field(default_factory=list)
    """What turns each on, and what that is worth. The items come first."""
    implications: list[tuple[int, ...]] = field(default_factory=list)
    """The first variable is on only if one of the others is."""

    def add(self, variable: Group, *conditions: tuple[int, ...]) -> int:
        """A variable that is on only if one of each condition's variables is."""
        self.implications += [(len(self.variables), *condition) for condition in conditions]
        self.variables.append(variable)
        return len(self.variables) - 1


def formulate(instance: Instance) -> Program:
    """States a group as clauses, each a set of items of which one must be written.

    For a choice, that gives a far tighter relaxation than a variable for each way. Most groups are then
    stated as smaller groups and a few more clauses, which makes the program several times smaller.
    """
    program = Program(instance, [Group(1 << item, (), 0) for item in range(len(instance.costs))])
    choices = dict.fromkeys(ways for group in instance.groups for ways in group.choices)
    variable_of: dict[Ways, int] = {}
    stated = {ways: union(1 << v for v in _add_choice(program, ways, variable_of)) for ways in choices}
    by_parts = [
        (group.needs | union(map(stated.__getitem__, group.choices)), group) for group in instance.groups
    ]
    by_parts.sort(key=lambda pair: (pair[0].bit_count(), pair[0]))
    first = len(program.variables)
    for (_, group), (groups, rest) in zip(by_parts, _as_unions([p for p, _ in by_parts], first), strict=True):
        program.add(group, *((first + place,) for place in groups), *((variable,) for variable in bits(rest)))
    return program


def _add_choice(program: Program, ways: Ways, variable_of: dict[Ways, int]) -> Iterator[int]:
    """Variables that are all on only if the choice is met."""
    clauses = clauses_of(ways)
    for either in [ways] if clauses is None else [tuple(1 << item for item in bits(c)) for c in clauses]:
        if either not in variable_of:
            options = tuple(_all_of(program, way) for way in either)
            variable_of[either] = program.add(Group(0, (either,), 0), options)
        yield variable_of[either]


def _all_of(program: Program, way: int) -> int:
    if way.bit_count() == 1:
        return way.bit_length() - 1
    return program.add(Group(way, (), 0), *((item,) for item in bits(way)))


@lru_cache(maxsize=4096)
def clauses_of(ways: Ways) -> tuple[int, ...] | None:
    """The smallest sets that hold an item of every way, or None if there are too many."""
    clauses: tuple[int, ...] = (0,)
    for way in sorted(ways, key=int.bit_count):
        kept = [clause for clause in clauses if clause & way]
        clauses = minimal([*kept, *(c | 1 << item for c in clauses if not c & way for item in bits(way))])
        if len(clauses) > MAX_CLAUSES:
            return None
    return clauses


def _as_unions(parts: list[int], size: int) -> Iterator[tuple[list[int], int]]:
    """Each set, the smallest first, as the places of some earlier sets and what those leave of it."""
    batch = to_batch(parts, size)
    for number, part in enumerate(parts):
        first = max(0, number - MAX_SUBSET_CANDIDATES)
        inside = first + np.flatnonzero(~(batch[first:number] & ~batch[number]).any(axis=1))
        pieces, rest = [], part
        for subset in inside[::-1].tolist():
            if parts[subset] & rest:
                pieces.append(subset)
                rest &= ~parts[subset]
        yield pieces, rest


class _Found(NamedTuple):
    items: int | None
    """A set that meets the goal, counted in whole numbers."""
    bound: int | None
    impossible: bool = False


def solve(instance: Instance, goal: SetGoal, known: int, deadline: Deadline) -> BestSet:
    """Improves on a set that meets the goal."""
    program = formulate(instance)
    items, bound, _ = _search(program, goal, known, deadline)
    better = goal.better_than(goal.value_of(instance, known))
    best = items if items is not None and better.met_by(instance, items) else known
    return BestSet(best, None) if bound is None else _close_gap(program, goal, best, bound, deadline)


def _close_gap(program: Program, goal: SetGoal, best: int, bound: int, deadline: Deadline) -> BestSet:
    """Where the objective is too coarse to tell the best sets apart, asks for better ones by exact limits."""
    instance, sign, step = program.instance, -1 if goal.objective == "min_cost" else 1, 1
    while (gap := sign * (bound - (value := goal.value_of(instance, best)))) > 0:
        found = _search(program, goal.better_than(value, by=min(step, gap)), None, deadline)
        if found.impossible:
            bound, step = value + sign * (min(step, gap) - 1), 1
        elif found.items is None:
            break
        else:
            best, step = found.items, 2 * step
    return BestSet(best, bound if gap >= 0 else None)


def _search(program: Program, goal: SetGoal, known: int | None, deadline: Deadline) -> _Found:
    """One run of the solver. With no set to start from, the goal limits the objective too."""
    instance, count = program.instance, len(program.instance.costs)
    highs, scale = load(program, goal.objective)
    if goal.objective == "min_cost" or known is None:
        _add_limit(highs, [variable.weight for variable in program.variables], goal.weight, at_least=True)
    if goal.objective == "max_weight" or known is None:
        _add_limit(highs, instance.costs, goal.cost, at_least=False)
    # Once the items are whole, so are the other variables, and the solver is far quicker for not being told.
    highs.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))
    total = _total(instance, goal.objective)
    if total <= _EXACT_TOTAL:  # the objective is a whole number
        highs.setOptionValue("mip_abs_gap", 1 - 10 * _TOLERANCE - _INTEGRALITY_ERROR * total)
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
        met = goal.met_by(instance, items)
        if status == _STATUS.kOptimal and not met:
            _add_no_good_cut(highs, instance, goal, items)
            continue
        if status == _STATUS.kOptimal and total <= _EXACT_TOTAL:
            return _Found(items, goal.value_of(instance, items))
        if status == _STATUS.kTimeLimit:
            deadline.note_hit()
        elif status != _STATUS.kOptimal:
            break
        bound = integer_bound(instance, goal.objective, highs.getInfo().mip_dual_bound * scale)
        return _Found(items if met else None, bound)
    return _Found(None, None)


def load(program: Program, objective: Objective) -> tuple[highspy.Highs, int]:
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
    scale = _total(instance, objective) // LARGEST_TOTAL + 1
    figures = (
        instance.costs if objective == "min_cost" else [-variable.weight for variable in program.variables]
    )
    highs.changeColsCost(len(figures), np.arange(len(figures)), np.array([f / scale for f in figures]))
    return highs, scale


def _total(instance: Instance, objective: Objective) -> int:
    return sum(instance.costs) if objective == "min_cost" else instance.weight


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


def _add_no_good_cut(highs: highspy.Highs, instance: Instance, goal: SetGoal, items: int) -> None:
    """Forbids a set that meets the goal only within the solver's tolerance."""
    if instance.cost_of(items) > goal.cost:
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


def integer_bound(instance: Instance, objective: Objective, value: float) -> int | None:
    """The solver's bound on the objective, less all that its tolerances can add, as a cost or a weight."""
    if not isfinite(value):
        return None
    bound = value - _TOLERANCE - _INTEGRALITY_ERROR * _total(instance, objective)
    return ceil(bound) if objective == "min_cost" else floor(-bound)


def by_relaxation(instance: Instance, deadline: Deadline) -> BestOrder:
    """No order covers more at any budget than the relaxation, and what that takes early is a good order."""
    optional = instance.with_groups(group._replace(required=False) for group in instance.groups)
    total = instance.cost_of(instance.items)
    highs, weight_scale = load(formulate(optional), "max_weight")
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
        covered = integer_bound(instance, "max_weight", highs.getObjectiveValue() * weight_scale)
        if covered is None or covered >= instance.weight:
            break
        bound += step * (instance.weight - covered)
        taken += highs.getSolution().col_value[: len(taken)]
    order = [1 << item for item in sorted(bits(instance.items), key=lambda item: -taken[item].round(6))]
    return BestOrder(order, total_wait(instance, order), bound)
