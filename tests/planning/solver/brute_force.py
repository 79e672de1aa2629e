"""Small problems, and their right answers by trying everything."""

from fractions import Fraction
from functools import cache
from itertools import combinations

from hypothesis import strategies as st

from onnxcov.planning.solver.records import Choice, ModelNeeds, Problem, exact

UNITS = "abcdefg"
OPTIONS = ("have", "never", "required", "weights", "costs", "families", "choices")


def unit_sets(least=0, most=4):
    return st.frozensets(st.sampled_from(UNITS), min_size=least, max_size=most)


@st.composite
def problems(draw, options=OPTIONS):
    def optional(option, strategy, default):
        return draw(strategy) if option in options else default

    numbers = st.sampled_from([1, 2, 0, 3, 7, 0.1, 2.5, Fraction(1, 3)])
    alternatives = st.lists(unit_sets(1, 2) | unit_sets(0, 3), min_size=1, max_size=2).map(tuple)
    choices = st.frozensets(st.builds(Choice, st.sampled_from(UNITS), alternatives), max_size=2)
    models = tuple(
        ModelNeeds(
            f"m{number}",
            draw(unit_sets(1, 3) | unit_sets()),
            optional("choices", choices, frozenset()),
            optional("weights", numbers, 1),
            optional("required", st.sampled_from([False] * 5 + [True]), False),
        )
        for number in range(draw(st.integers(3, 9)))
    )
    return Problem(
        models,
        have=optional("have", unit_sets(most=2), frozenset()),
        never=optional("never", unit_sets(most=1), frozenset()),
        costs=optional("costs", st.fixed_dictionaries(dict.fromkeys(UNITS[1:], numbers)), {}),
        families=optional(
            "families", st.fixed_dictionaries(dict.fromkeys(UNITS[1:], st.sampled_from("xyz"))), {}
        ),
        setup_costs=optional("families", st.fixed_dictionaries(dict.fromkeys("xy", numbers)), {}),
    )


def running(problem, units):
    there = problem.have | set(units)
    return [
        model
        for model in problem.models
        if model.units <= there and all(any(way <= there for way in choice.ways) for choice in model.choices)
    ]


def weight(problem, units):
    return sum(exact(model.weight) for model in running(problem, units))


def cost(problem, units):
    families = {problem.families.get(unit) for unit in units} - {
        problem.families.get(u) for u in problem.have
    }
    return sum(exact(problem.costs.get(unit, 1)) for unit in units) + sum(
        exact(problem.setup_costs.get(family, 0)) for family in families
    )


def meets_requirements(problem, units):
    return {model for model in problem.models if model.required} <= set(running(problem, units))


def writable(problem):
    return frozenset(UNITS) - problem.have - problem.never


def allowed_sets(problem):
    units = sorted(writable(problem))
    subsets = (frozenset(subset) for size in range(len(units) + 1) for subset in combinations(units, size))
    return [subset for subset in subsets if meets_requirements(problem, subset)]


def least_mean_wait(problem, units, first=frozenset()):
    """Over every order of the units that starts with those in `first`."""
    covered = weight(problem, units)

    @cache
    def wait_after(written):
        waiting, spent = covered - weight(problem, written), cost(problem, written)
        after = [written | {unit} for unit in first - written or units - written]
        return min((waiting * (cost(problem, more) - spent) + wait_after(more) for more in after), default=0)

    return wait_after(frozenset()) / covered if covered else 0


def check_steps(problem, plan):
    """Every figure of the plan, counted again."""
    assert len(set(plan.units)) == len(plan.units)
    assert set(plan.units).isdisjoint(problem.have | problem.never)
    assert meets_requirements(problem, plan.units)
    before = {model.name for model in running(problem, ())}
    assert set(plan.ready) == before
    assert plan.ready_weight == weight(problem, ())
    waited = 0
    for number, step in enumerate(plan.steps):
        earlier, written = plan.units[:number], plan.units[: number + 1]
        now = {model.name for model in running(problem, written)}
        assert set(step.unlocked) == now - before
        assert (step.covered, step.weight) == (len(now), weight(problem, written))
        assert step.spent == cost(problem, written) == cost(problem, earlier) + step.cost
        waited += step.spent * (step.weight - weight(problem, earlier))
        before = now
    assert plan.mean_wait * plan.weight == waited
