from fractions import Fraction

import pytest

from onnxcov.census.shipped import SHIPPED, shipped_census
from onnxcov.coverage.needs import Start
from onnxcov.coverage.support import supports
from onnxcov.planning.other_corpora import coverage_of
from onnxcov.planning.plans import make_plan
from onnxcov.planning.settings import PlanSettings
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.units import TYPE, Unit
from onnxcov.profiles.variant import Variant


@pytest.fixture(scope="module")
def hub_plan():
    return make_plan(shipped_census("hub"), PlanSettings(target=Fraction(9, 10), planned_on=("hub",)))


def test_the_hubs_set_is_proven_and_its_order_within_3_percent(hub_plan):
    assert hub_plan.plan.proven
    assert hub_plan.plan.order_proof.gap <= 0.03


def test_a_plan_says_what_it_covers_of_the_other_corpora(hub_plan):
    assert [each.corpus for each in hub_plan.other_corpora] == ["zoo", "modern"]
    ops = set(hub_plan.plan.units)
    for each in coverage_of(SHIPPED, Start(), hub_plan.units):
        models = shipped_census(each.corpus).models
        assert (each.covered, each.total) == (sum(m.ops.keys() <= ops for m in models), len(models))
        assert each.knows_types == all(model.detail == "full" for model in models)


def test_a_backend_is_judged_by_the_support_policy(hub_plan):
    backend = Profile("ours", dict.fromkeys(hub_plan.plan.units, Support((Variant(),))))
    [found] = coverage_of(["modern"], Start(backend=backend), ())
    models = shipped_census("modern").models
    assert 0 < found.covered == sum(all(supports(backend, o.use) for o in m.occurrences) for m in models)


def test_a_type_blocks_only_where_the_corpus_knows_types(hub_plan):
    units = [Unit("Add", TYPE, "", "bool") if unit.op == "Add" else unit for unit in hub_plan.units]
    hub, modern = coverage_of(["hub", "modern"], Start(), units)
    assert hub.covered == hub_plan.plan.covered
    assert modern.covered < hub_plan.other_corpora[-1].covered


def test_the_corpus_planned_on_has_no_line_unless_it_was_narrowed(cli):
    whole = cli("plan", "--budget", "3").out
    assert "(--census hub) it covers" in whole
    assert "--census zoo" not in whole
    assert "(--census zoo) it covers" in cli("plan", "--budget", "3", "--select", "*resnet*").out
