from fractions import Fraction
from itertools import combinations

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from onnxcov.planning.solver import ordering, wait_bound
from onnxcov.planning.solver.encoding import encode
from onnxcov.planning.solver.instance import Group, Instance, bits, presolve, total_wait, union
from onnxcov.planning.solver.planner import choose, compare, plan
from onnxcov.planning.solver.records import Target
from onnxcov.planning.solver.search import Deadline
from tests.planning.solver import brute_force as brute


@st.composite
def instances(draw, costs, weights):
    groups = draw(
        st.lists(st.builds(Group, st.integers(1, 127), st.just(()), weights), min_size=1, max_size=9)
    )
    return presolve(Instance(tuple(draw(costs) for _ in range(7)), ()).with_groups(groups))[0]


def frontier_wait(instance):
    """Of an order that is the best set at every cost."""
    items = [1 << item for item in bits(instance.items)]
    sets = (union(chosen) for size in range(len(items) + 1) for chosen in combinations(items, size))
    wait = spent = most = 0
    for cost, weight in sorted((instance.cost_of(s), instance.weight_of(s)) for s in sets):
        wait += (cost - spent) * (instance.weight - most)
        spent, most = cost, max(most, weight)
    return wait


def bound_of(instance, work):
    order = [1 << item for item in bits(instance.items)]
    return wait_bound.least_wait(instance, order, total_wait(instance, order), work, Deadline.after(60))


@given(instances(st.integers(1, 5), st.integers(0, 9)))
def test_with_work_enough_the_bound_is_the_frontiers(instance):
    assert bound_of(instance, 1e9) == frontier_wait(instance)


@pytest.mark.parametrize("work", [0, 2e5, 2e6])
@settings(max_examples=25)
@given(instances(*[st.sampled_from([1, 2, 7, 997, 10**9, 10**20, 10**20 + 1])] * 2))
def test_the_bound_holds_with_any_work_and_any_figures(work, instance):
    assert bound_of(instance, work) <= frontier_wait(instance)


@settings(max_examples=25)
@given(brute.problems(("weights", "costs", "families")) | brute.problems(("weights", "costs", "choices")))
def test_a_plans_bound_holds_where_it_rests_on_the_frontier(problem):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "beam_search", lambda _instance, known, *_: known)
        patch.setattr(ordering, "ACCEPTED_GAP", 0)
        best = plan(problem)
    assert best.order_proof.bound <= brute.least_mean_wait(problem, brute.writable(problem))


@settings(max_examples=15)
@given(brute.problems(("weights", "costs", "choices", "have")))
def test_the_set_that_is_named_early_or_chosen_alone_is_the_plans(problem):
    assume(any(model.weight for model in problem.models))
    target, named = Target(Fraction(2, 3)), []
    plans = compare(problem, target, on_set=lambda *given: named.append(given))
    assert named == [(frozenset(plans["optimal"].units), plans["optimal"].set_proof)]
    for strategy, each in plans.items():
        assert choose(encode(problem), target, strategy, Deadline.after(60)) == frozenset(each.units)
