from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from onnxcov.planning.solver import heuristics, integer_program, ordering, selection
from onnxcov.planning.solver.frontier import frontier
from onnxcov.planning.solver.planner import compare, plan
from onnxcov.planning.solver.records import Budget, Target, Unreachable, exact
from tests.planning.solver import brute_force as brute
from tests.planning.solver.brute_force import OPTIONS, problems

each_option = pytest.mark.parametrize(
    "options",
    [(), *((option,) for option in OPTIONS), OPTIONS[:-1], OPTIONS],
    ids=["plain", *OPTIONS, "all but choices", "all"],
)
targets = st.integers(0, 12).map(lambda twelfths: Target(Fraction(twelfths, 12)))
budgets = st.sampled_from([3, 2, 4, 0, 1, 5, 2.6, 8, 12, 100]).map(Budget)
few = settings(max_examples=15)


def figures_meeting(problem, goal):
    """The cost and the weight of each set that meets the goal, the best first."""
    figures = [(brute.cost(problem, s), brute.weight(problem, s)) for s in brute.allowed_sets(problem)]
    if isinstance(goal, Budget):
        return sorted((f for f in figures if f[0] <= exact(goal.limit)), key=lambda f: (-f[1], f[0]))
    wanted = goal.share * sum(exact(model.weight) for model in problem.models)
    return sorted((f for f in figures if f[1] >= wanted), key=lambda f: (f[0], -f[1]))


def check_best_set(problem, goal):
    figures = figures_meeting(problem, goal)
    if not figures:
        with pytest.raises(Unreachable):
            plan(problem, goal)
        return
    plans = compare(problem, goal)
    for each in plans.values():
        brute.check_steps(problem, each)
        assert (each.cost, each.weight) in figures
    best, units = plans["optimal"], frozenset(plans["optimal"].units)
    assert (best.cost, best.weight) == figures[0]
    assert best.mean_wait == brute.least_mean_wait(problem, units)
    assert best.set_proof.proven
    assert best.order_proof.proven
    assert all(len(brute.running(problem, units - {unit})) < best.covered for unit in units)


@each_option
@few
@given(data=st.data(), goal=targets)
def test_a_target_gets_the_cheapest_set_in_its_best_order(options, data, goal):
    check_best_set(data.draw(problems(options)), goal)


@each_option
@few
@given(data=st.data(), goal=budgets)
def test_a_budget_gets_the_heaviest_set_in_its_best_order(options, data, goal):
    check_best_set(data.draw(problems(options)), goal)


@pytest.mark.parametrize("branches", [-1, 10**6], ids=["integer program", "branch and bound"])
@given(problems(OPTIONS[:-1]), targets | budgets)
def test_each_exact_search_finds_the_best_without_help(branches, problem, goal):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "_BRANCHES", branches)
        patch.setattr(selection, "decompose", lambda *_: None)
        check_best_set(problem, goal)


@each_option
@few
@given(data=st.data())
def test_a_ranking_has_the_least_mean_wait_once_the_required_models_run(options, data):
    problem = data.draw(problems(options))
    allowed = brute.allowed_sets(problem)
    assume(allowed)
    plans = compare(problem)
    best, units = plans["optimal"], brute.writable(problem)
    for each in plans.values():
        brute.check_steps(problem, each)
        assert each.covered == len(brute.running(problem, units)) == each.total - len(each.unreachable)
        assert best.mean_wait <= each.mean_wait
    head = next(s for size in range(len(units) + 1) if (s := frozenset(best.units[:size])) in allowed)
    assert brute.cost(problem, head) == min(brute.cost(problem, subset) for subset in allowed)
    assert best.mean_wait == brute.least_mean_wait(problem, units, head)
    assert best.proven


@each_option
@few
@given(data=st.data())
def test_the_frontier_has_the_most_for_each_size(options, data):
    problem = data.draw(problems(options))
    allowed = brute.allowed_sets(problem)
    assume(allowed)
    points = frontier(problem)
    for point in points:
        most = max(brute.weight(problem, subset) for subset in allowed if len(subset) <= point.size)
        assert point.weight == most == point.proof.bound == brute.weight(problem, point.units)
        assert point.covered == len(brute.running(problem, point.units))
        assert frozenset(point.units) in allowed
        assert len(point.units) <= point.size
    reached = points[-1].weight if points else brute.weight(problem, ())
    assert reached == brute.weight(problem, brute.writable(problem))


@given(problems(), targets | budgets)
def test_with_no_time_the_set_is_valid_no_worse_than_a_baseline_and_its_bound_holds(problem, goal):
    assume(not any(model.required and model.choices for model in problem.models))
    figures = figures_meeting(problem, goal)
    assume(figures)
    plans = compare(problem, goal, time_limit=0)
    best = plans["optimal"]
    brute.check_steps(problem, best)
    assert figures.index((best.cost, best.weight)) == min(
        figures.index((p.cost, p.weight)) for p in plans.values()
    )
    if isinstance(goal, Target):
        assert best.set_proof.bound <= figures[0][0]
    else:
        assert best.set_proof.bound >= figures[0][1]
    assert best.order_proof.bound <= brute.least_mean_wait(problem, frozenset(best.units))


@few
@given(problems(("weights", "costs", "choices")), targets | budgets)
def test_a_choice_with_too_many_clauses_is_stated_by_its_ways(problem, goal):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(integer_program, "clauses_of", lambda _: None)
        check_best_set(problem, goal)


@few
@given(problems(), targets | budgets)
def test_greedy_in_haste_still_meets_the_goal(problem, goal):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(heuristics, "MAX_GREEDY_CELLS", 8)
        check_best_set(problem, goal)


@pytest.mark.parametrize("work", [0, 15_000, 90_000])
@few
@given(problems(("weights", "costs", "families")) | problems(("weights", "costs", "families", "choices")))
def test_a_narrow_search_gives_a_bound_that_holds(work, problem):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "_WORK_PER_SECOND", work)
        plans = compare(problem)
    best = plans["optimal"]
    assert best.order_proof.bound <= brute.least_mean_wait(problem, brute.writable(problem)) <= best.mean_wait
    assert best.mean_wait == min(each.mean_wait for each in plans.values())
