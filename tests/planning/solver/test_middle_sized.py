"""Problems too large for the heuristics to get right by luck, against a table of every subset."""

import random
from fractions import Fraction

import numpy as np
import pytest

from onnxcov.planning.solver.frontier import frontier
from onnxcov.planning.solver.planner import plan
from onnxcov.planning.solver.records import Budget, Choice, ModelNeeds, Problem, Target

UNITS = "abcdefghijklmn"
SUBSETS = np.arange(1 << len(UNITS))


def random_problem(seed, *, choices, heavy):
    chance = random.Random(seed)

    def some(least, most):
        return frozenset(chance.sample(UNITS, chance.randint(least, most)))

    pool = [Choice(unit, tuple(some(1, 3) for _ in range(chance.randint(1, 4)))) for unit in UNITS[:6]]
    models = tuple(
        ModelNeeds(
            f"m{number}",
            some(1, 5),
            frozenset(chance.sample(pool, chance.randint(0, 3) * choices)),
            chance.randint(1, 10**9 if heavy else 5),
        )
        for number in range(40)
    )
    return Problem(models, costs={unit: chance.randint(1, 10**8) for unit in UNITS} if heavy else {})


def mask(units):
    return sum(1 << UNITS.index(unit) for unit in units)


def table_of(problem):
    """The cost and the weight of every subset."""

    def has(units):
        return mask(units) & SUBSETS == mask(units)

    costs = sum(problem.costs.get(unit, 1) * has(unit) for unit in UNITS)
    weights = 0
    for model in problem.models:
        met = [np.any([has(way) for way in choice.ways], axis=0) for choice in model.choices]
        weights += model.weight * np.all([has(model.units), *met], axis=0)
    return costs, weights


def least_mean_wait(costs, weights):
    waits = np.where(SUBSETS, np.inf, 0)
    for size in range(len(UNITS)):
        layer = SUBSETS[np.bitwise_count(SUBSETS) == size]
        for unit in UNITS:
            after = layer | mask(unit)
            more = (weights[-1] - weights[layer]) * (costs[after] - costs[layer]).astype(float)
            np.minimum.at(waits, after, waits[layer] + more)
    return waits[-1] / weights[-1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("heavy", [False, True], ids=["small figures", "large figures"])
@pytest.mark.parametrize("choices", [False, True], ids=["plain", "choices"])
def test_every_goal_gets_the_best_and_its_proof(seed, heavy, choices):
    problem = random_problem(seed, choices=choices, heavy=heavy)
    costs, weights = table_of(problem)
    for share in (Fraction(1, 5), Fraction(3, 5)):
        cheapest = plan(problem, Target(share))
        assert cheapest.cost == costs[weights * share.denominator >= weights[-1] * share.numerator].min()
        assert cheapest.weight == weights[costs <= int(cheapest.cost)].max()
        limit = int(share * int(costs[-1]))
        heaviest = plan(problem, Budget(limit))
        assert heaviest.weight == weights[costs <= limit].max()
        assert cheapest.proven
        assert heaviest.proven
    ranking = plan(problem)
    assert float(ranking.mean_wait) == pytest.approx(least_mean_wait(costs, weights), rel=1e-12)
    assert ranking.proven
    if not heavy:
        points = frontier(problem)
        assert [point.proof.bound for point in points] == [weights[costs <= p.size].max() for p in points]
        assert all(point.proof.proven for point in points)
