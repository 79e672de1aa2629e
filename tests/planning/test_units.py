"""Versions, types and a backend's gaps as steps of their own."""

from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onnxcov.census.records import Use
from onnxcov.coverage.checking import check_census
from onnxcov.planning.plans import make_plan
from onnxcov.planning.settings import PlanSettings
from onnxcov.profiles.constraints.allowed import Allowed
from onnxcov.profiles.constraints.values import Attributes, Types
from onnxcov.profiles.lists import parse_unit, split_units
from onnxcov.profiles.profile import FULL, Profile, Support
from onnxcov.profiles.spans import Span
from onnxcov.profiles.units import Unit
from onnxcov.profiles.variant import Variant
from tests.planning.corpora import census_of, model, planned, save, save_small, typed, units


def attributes(values):
    return Attributes({name: Allowed(allowed) for name, allowed in values.items()})


MIXED = (
    model("old", [typed("Relu", 9, 6)]),
    model("new", [typed("Relu", 14, 14)]),
    model("whole", [typed("Relu", 14, 14, "int64")]),
    model("cubic", [typed("Resize", 13, 13, mode="cubic"), typed("Erf", 13, 13), Use("Constant", 13, 13)]),
    model("late", [typed("Relu", 21, 14)]),
)
BACKEND = Profile(
    "ours",
    {
        "Relu": Support((Variant(versions=(Span(13),), constraints=(Types(("float",)),)),)),
        "Resize": Support((Variant(constraints=(attributes({"mode": ("linear",)}),)),)),
        "Det": FULL,
    },
    opsets={"": Span(1, 20)},
)


def test_by_chooses_the_unit(cli):
    save(*MIXED[:3])
    assert units(planned(cli)) == ["Relu"]
    assert units(planned(cli, "--by", "version")) == ["Relu-14", "Relu-6"]
    steps = planned(cli, "--by", "dtype")["steps"]
    assert [(step["op"], step["dtype"]) for step in steps] == [("Relu", "float"), ("Relu", "int64")]


def test_have_and_never_take_versions_and_types(cli):
    save(*MIXED[:3])
    assert units(planned(cli, "--by", "version", "--have", "Relu-14")) == ["Relu-6"]
    assert units(planned(cli, "--by", "dtype", "--have", "relu FP32")) == ["Relu int64"]
    assert planned(cli, "--by", "version", "--have", "Relu")["already_covered"] == 3
    assert planned(cli, "--by", "version", "--never", "Relu")["covered"] == 0
    assert planned(cli, "--never", "Relu int64")["unreachable"] == ["whole"]


def test_an_unknown_type_never_blocks_and_is_reported(cli):
    save(*MIXED[:3], model("untyped", "Relu"))
    plan = planned(cli, "--by", "dtype", "--budget", "1", "--require", "whole")
    assert (plan["steps"][0]["unlocked"], plan["unchecked"]) == (["untyped", "whole"], {"type": 1})
    assert "types in 1 covered model" in cli("plan", "--by", "dtype").out
    assert planned(cli, "--by", "dtype", "--have", "Relu double")["already_covered"] == 1


def test_a_census_without_types_says_so(cli):
    save_small()
    assert "knows no types" in cli("plan", "--by", "dtype").err
    assert units(planned(cli, "--by", "dtype")) == units(planned(cli))


def test_a_csv_census_resolves_versions_when_they_matter(cli):
    Path("c.csv").write_text("model,op,opset\na,Conv,12\nb,Conv,17\nc,Conv,22\n")
    assert units(planned(cli, "--census", "c.csv", "--by", "version")) == ["Conv-11", "Conv-22"]
    assert planned(cli, "--census", "c.csv", "--have", "Conv-11")["already_covered"] == 2


def test_each_gap_of_a_backend_is_a_step():
    census = census_of(*MIXED)
    work = make_plan(census, PlanSettings(backend=BACKEND))
    assert set(work.plan.units) == {"Relu-6", "Relu int64", "Resize mode=cubic", "Erf", "opset 21"}
    assert list(work.plan.ready) == [m.name for m in check_census(census, BACKEND).models if m.covered]
    assert work.allowed_ops == {"Relu", "Resize", "Det", "Constant", "Erf"}


def test_a_plan_tells_what_it_covers_and_what_is_still_lacking():
    settings = PlanSettings(
        budget=Fraction(1), backend=BACKEND, have=frozenset({Unit("Erf")}), require=("cubic",)
    )
    work = make_plan(census_of(*MIXED), settings)
    assert [covered.name for covered in work.covered_models] == ["cubic", "new"]
    assert work.unmet(typed("Relu", 9, 6)) == ("Relu-6",)
    assert work.unmet(typed("Erf", 13, 13)) == ()


def test_the_steps_of_a_plan_can_be_given_back_as_had(cli):
    save(*MIXED)
    steps = "Relu-6,Relu int64 Resize mode=cubic; opset 21"
    assert planned(cli, "--have", steps)["have"] == ["Relu int64", "Relu-6", "Resize mode=cubic", "opset 21"]
    settings = PlanSettings(backend=BACKEND, have=frozenset(map(parse_unit, split_units(steps))))
    assert make_plan(census_of(*MIXED), settings).plan.units == ("Erf",)


def test_nuphar_on_the_zoo(cli, shared):
    backend = ("--census", "zoo", "--backend", shared / "tables/nuphar-op-list.h")
    plan = planned(cli, *backend, "--target", "90%")
    assert (plan["already_covered"], len(plan["steps"]), plan["proven"]) == (799, 12, True)
    assert cli("check", *backend, "--format", "json").json["covered"] == 799


OPS = st.sampled_from(["Add", "Conv", "Erf"])
USES = st.builds(Use, OPS, dtype=st.sampled_from(["float", "int8", None]))


@given(
    st.lists(st.sets(USES, min_size=1, max_size=3), min_size=1, max_size=6), st.sets(OPS), st.integers(0, 4)
)
def test_a_budget_by_type_equals_brute_force(corpus, have, budget):
    kernels = [(op, dtype) for op in ("Add", "Conv", "Erf") for dtype in ("float", "int8")]

    def is_supported(use, written):
        return use.op in have or any(use.op == op and use.dtype in (dtype, None) for op, dtype in written)

    best = max(
        sum(all(is_supported(use, written) for use in uses) for uses in corpus)
        for written in combinations(kernels, budget)
    )
    census = census_of(*(model(f"m{n}", sorted(uses, key=str)) for n, uses in enumerate(corpus)))
    work = make_plan(
        census, PlanSettings(budget=Fraction(budget), by="dtype", have=frozenset(map(parse_unit, have)))
    )
    assert len(work.covered_models) == work.plan.covered == best


def test_a_strict_plan_has_a_step_for_what_a_strict_check_blocks(cli):
    Path("c.csv").write_text("model,op\nm,Relu\n")
    Path("p.yaml").write_text("ops: [Relu: {restriction: only on even sizes}]")
    asked = "--census", "c.csv", "-b", "p.yaml", "--format", "json"
    [blocker] = cli("check", *asked, "--strict").json["models"][0]["blockers"]
    assert [step["unit"] for step in cli("plan", *asked, "--strict").json["steps"]] == [blocker["label"]]
    assert cli("plan", *asked).json["steps"] == []
    assert cli("plan", *asked, "--strict", "--have", blocker["label"]).json["steps"] == []


@pytest.mark.parametrize(
    "text", ["scaler\nBiasGelu\nrelu\n", "Our kernels so far\n1. Scaler\n2. bias_gelu\n3. Relu\n"]
)
def test_a_census_a_backend_and_have_read_names_and_lists_alike(cli, text):
    Path("c.csv").write_text("model,op\nm,Scaler\nm,BiasGelu\nm,RELU\n")
    Path("b.txt").write_text(text)
    assert cli("check", "--census", "c.csv", "-b", "b.txt", "--format", "json").json["covered"] == 1
    assert cli("plan", "--census", "c.csv", "--have", "b.txt", "--format", "json").json["steps"] == []
