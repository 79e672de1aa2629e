"""Costs and weights so large that floats cannot tell the best plan from the next."""

from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onnxcov.planning.solver import integer_program, selection
from onnxcov.planning.solver.frontier import frontier
from onnxcov.planning.solver.planner import plan
from onnxcov.planning.solver.records import Budget, ModelNeeds, Problem, Target
from tests.planning.solver import brute_force as brute
from tests.planning.solver.test_against_brute_force import check_best_set, targets

sizes = pytest.mark.parametrize("size", [10**6, 10**9, 10**18])
few = settings(max_examples=20)


@st.composite
def near_ties(draw, size):
    figures = st.builds(
        lambda big, small: big * size + small, st.sampled_from([1, 1, 0, 2]), st.integers(0, 5)
    )
    problem = draw(brute.problems(("choices",)) | brute.problems(()))
    costs = draw(st.just({}) | st.fixed_dictionaries(dict.fromkeys(brute.UNITS, figures)))
    return Problem(tuple(replace(model, weight=draw(figures)) for model in problem.models), costs=costs)


@pytest.fixture(autouse=True)
def _by_the_integer_program(monkeypatch):
    monkeypatch.setattr(selection, "_BRANCHES", -1)


@sizes
@few
@given(data=st.data())
def test_a_target_or_a_budget_is_met_to_the_last_unit(size, data):
    problem = data.draw(near_ties(size))
    budgets = brute.unit_sets(1, 5).map(lambda units: Budget(brute.cost(problem, units)))
    check_best_set(problem, data.draw(targets | budgets))


@sizes
@few
@given(data=st.data())
def test_a_ranking_and_the_frontier_are_exact(size, data):
    problem = data.draw(near_ties(size))
    best = plan(problem)
    assert best.proven
    assert best.mean_wait == brute.least_mean_wait(problem, brute.writable(problem))
    for point in frontier(problem):
        most = max(brute.weight(problem, s) for s in brute.allowed_sets(problem) if len(s) <= point.size)
        assert point.weight == most == point.proof.bound


def pairs(size):
    """A model for each pair of seven units, all of nearly the same weight."""
    both = [a + b for a in brute.UNITS for b in brute.UNITS if a < b]
    return Problem(tuple(ModelNeeds(p, frozenset(p), weight=size + n * n % 7) for n, p in enumerate(both)))


@pytest.mark.parametrize("size", [10**7, 10**10, 10**14, 10**20])
@pytest.mark.parametrize("goal", [Budget(3), Budget(4), Budget(5), Target(Fraction(1, 4))])
def test_many_sets_that_nearly_tie(size, goal):
    check_best_set(pairs(size), goal)


def test_a_gap_that_cannot_be_closed_is_stated(monkeypatch):
    search = integer_program._search

    def only_from_a_start(program, goal, known, deadline):
        return integer_program._Found(None, None) if known is None else search(program, goal, known, deadline)

    monkeypatch.setattr(integer_program, "_search", only_from_a_start)
    problem = pairs(10**10)
    proof = plan(problem, Budget(4)).set_proof
    assert not proof.proven
    assert proof.bound >= max(brute.weight(problem, s) for s in brute.allowed_sets(problem) if len(s) <= 4)
    assert proof.gap < 0.001
