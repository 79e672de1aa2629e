from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import assume, given

from onnxcov.base.errors import UsageError
from onnxcov.census.loading import load_census
from onnxcov.census.records import Census, Model, Occurrence, Use
from onnxcov.commands.plan import PlanRequest
from onnxcov.planning.expectation import expectation
from onnxcov.planning.plans import make_plan
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import Choice, ModelNeeds, Problem, Unreachable
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.units import Unit
from onnxcov.profiles.variant import Variant
from onnxcov.render.plan import plan_data
from onnxcov.render.plan_outlook import outlook
from tests.planning.solver import brute_force as brute


def census_of(*rows):
    """Each row is a family, or nothing, and the operators of one of its models."""
    return Census(
        tuple(
            Model(f"m{n:02}", tuple(Occurrence(Use(op), 1) for op in ops.split()), family=family)
            for n, (family, ops) in enumerate(rows)
        )
    )


MIXED = census_of(
    *[("", "Conv Relu")] * 12, *[("", "Conv Erf")] * 4, *[("odd", "Conv LSTM")] * 3, ("", "Conv Sin")
)


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        (PlanSettings(), 16 / 20),
        (PlanSettings(budget=Fraction(2)), 12 / 20),
        (PlanSettings(have=frozenset([Unit("LSTM")])), 19 / 20),
        (PlanSettings(backend=Profile("ours", {"Sin": Support((Variant(),))})), 17 / 20),
        (PlanSettings(never=frozenset([Unit("Erf")])), 12 / 20),
        (PlanSettings(weights={"m19": 6}), 16 / 25),
        (PlanSettings(weight_by="family"), 16 / 18),
    ],
)
def test_a_model_counts_if_other_families_bring_all_its_operators(settings, share):
    expected = make_plan(MIXED, settings).expected
    assert expected.share == pytest.approx(share)
    assert 0 <= expected.low < expected.share <= expected.high <= 1
    assert expected.families == 18


@given(brute.problems(("weights", "have")))
def test_for_a_plan_of_everything_it_equals_planning_again_without_each_family(problem):
    models = [model for model in problem.models if model.weight]
    families = {model.name: int(model.name[1:]) // 2 for model in problem.models}
    assume(len({families[model.name] for model in models}) > 1)
    kept = 0
    for model in models:
        others = (other.units for other in models if families[other.name] != families[model.name])
        kept += model.weight * (model in brute.running(problem, frozenset().union(*others)))
    expected = expectation(problem, list(families.values()), brute.UNITS)
    assert expected.share == pytest.approx(float(kept / sum(model.weight for model in models)))


def test_a_left_out_model_may_take_another_way():
    either = frozenset([Choice("a", (frozenset("b"),))])
    needs = [("a", frozenset()), ("", either), ("b", frozenset()), ("b", frozenset())]
    problem = Problem(tuple(ModelNeeds(str(n), frozenset(u), c) for n, (u, c) in enumerate(needs)))
    assert expectation(problem, "wxyz", "ab").share == 3 / 4


def test_too_few_families_are_said_to_be_so():
    few = make_plan(replace(MIXED, models=MIXED.models[:3]), PlanSettings())
    assert "cannot tell from 3 families, where it takes 10." in outlook(few)[0]
    assert plan_data(few)["too_few_families"]
    uneven = make_plan(MIXED, PlanSettings(weights={"m00": 1000}))
    assert "18 families, as a few of them hold most of the weight" in outlook(uneven)[0]
    one = plan_data(make_plan(replace(MIXED, models=MIXED.models[16:19]), PlanSettings()))
    assert (one["expected_share"], one["expected_interval"]) == (None, [0, 1])


def test_expect_plans_for_the_models_that_were_not_scanned():
    work = make_plan(MIXED, PlanSettings(expect=Fraction(7, 10)))
    assert (set(work.plan.units), work.expected.share) == ({"Conv", "Relu", "Erf"}, 0.8)
    assert work.plan.proven
    assert outlook(work)[0] == "That target was chosen for --expect 70%."
    with pytest.raises(Unreachable, match=r"--expect 85% is out of reach.* 80.0% of similar"):
        make_plan(MIXED, PlanSettings(expect=Fraction(85, 100)))
    with pytest.raises(Unreachable, match="cannot tell from 3 families"):
        make_plan(replace(MIXED, models=MIXED.models[:3]), PlanSettings(expect=Fraction(1, 2)))
    with pytest.raises(UsageError, match="--target and --expect exclude each other"):
        PlanRequest.from_python(target=50, expect=50)


def test_the_zoos_plan_holds_for_its_like():
    work = make_plan(load_census("zoo"), PlanSettings(target=Fraction(9, 10)))
    assert work.expected.low < 0.9 < work.expected.high < 0.93
    assert work.plan.order_proof.gap <= 0.03
