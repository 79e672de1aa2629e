"""The panel's figures are the command line's."""

import random
from pathlib import Path

import pytest

from onnxcov.base.wording import share
from tests.reporting.corpora import LIMITED, NPU, save_limited_models, write_backend, write_census
from tests.reporting.panel import number_in


def covered_with(cli, units, *options):
    have = [word for unit in units for word in ("--have", unit)]
    return cli("plan", *options, *have, "--budget", "0", "--format", "json").json["already_covered"]


def checked(cli, profile, *options):
    return cli("check", *options, "--backend", profile, "--format", "json").json


def random_selections(units, shares):
    chance = random.Random(7)
    return [chance.sample(units, max(1, round(part * len(units)))) for part in shares]


def test_on_the_zoo_ticks_backends_and_exports_match(open_report, cli):
    zoo, quick = ("--census", "zoo"), ("--strategy", "greedy", "--time-limit", "0.2")
    panel = open_report(*zoo, *quick, "--backend", "nuphar", "--backend", "nnapi", "--from-scratch")
    assert panel.page.text_content("h1") == "52 operators cover 90% of 2,190 models"
    assert Path("out/index.html").stat().st_size < 1_000_000
    assert panel.covered == checked(cli, panel.export(), *zoo)["covered"] == 1987
    assert panel.text("share") == "90.7%"

    panel.start_from("nuphar")
    result = checked(cli, "nuphar", *zoo)
    assert panel.covered == result["covered"] == 982
    assert panel.gains == {it["label"]: it["alone"] for it in result["backends"][0]["ranking"] if it["alone"]}
    panel.page.check("#units input[value=BatchNormalization]")
    assert panel.covered == covered_with(cli, ["BatchNormalization"], *zoo, "--backend", "nuphar") > 982
    assert number_in(panel.text("gained")) == number_in(panel.text("last-gained")) == panel.covered - 982


@pytest.mark.parametrize(
    ("start", "rewriting"),
    [
        ((), ()),
        (("--by", "version"), ()),
        (("--by", "dtype", "--have", "Relu-14"), ()),
        (("--backend", "limited.yaml"), ()),
        (("--backend", "limited.yaml", "--have", "Erf,opset 20,Relu double"), ()),
        (("--backend", "limited.yaml", "--by", "dtype"), ()),
        ((), ("--lower",)),
        (("--backend", "limited.yaml"), ("--lower",)),
    ],
    ids=" ".join,
)
def test_any_selection_matches_the_plan_and_its_exported_profile(open_report, cli, typed, start, rewriting):
    Path("limited.yaml").write_text(LIMITED)
    panel = open_report(*typed, *start, *rewriting)
    counts = set()
    for units in random_selections(panel.open_units, (0.3, 0.5, 0.7, 0.85, 1)):
        panel.select(units)
        counts.add(covered := panel.covered)
        assert covered == covered_with(cli, units, *typed, *start, *rewriting), units
        assert covered == checked(cli, panel.export(), *typed, *rewriting)["covered"], units
        assert panel.text("share") == share(covered, 48)
    assert len(counts) > 2
    assert max(counts) == 48


def test_real_models_match_on_real_backends(open_report, cli, shared):
    cli("scan", shared / "models")
    backends = ("tensorrt", "webgpu", "migraphx")
    panel = open_report(*(f"--backend={name}" for name in backends), "--budget", "1", "--time-limit", "0.2")
    for name in backends:
        panel.start_from(name)
        assert panel.covered == checked(cli, name)["covered"]
        [units] = random_selections(panel.open_units, [0.7])
        panel.select(units)
        assert panel.covered == covered_with(cli, units, "--backend", name)
        assert panel.covered == checked(cli, panel.export())["covered"]


@pytest.mark.parametrize("by", ["op", "dtype"])
def test_limits_of_every_kind_and_function_bodies_are_lifted_in_the_export(open_report, cli, by):
    Path("npu.yaml").write_text(NPU)
    save_limited_models(Path("models"))
    cli("scan", "models", "--jobs", "1")
    panel = open_report("--backend", "npu.yaml", "--by", by)
    units = panel.open_units
    assert {"Relu rank 3", "Relu dynamic shapes", "Softmax axis 0", "Add broadcasting multidirectional"} < {
        *units
    }
    assert {"Reshape variable shape", "Abs alone", "HardSwish" + " float" * (by == "dtype")} < {*units}
    assert "Neg rank 3" not in units
    for ticks in (*random_selections(units, (0.3, 0.6, 0.8)), set(units) - {"HardSwish", "HardSwish float"}):
        panel.select(ticks)
        assert panel.covered == checked(cli, panel.export())["covered"], ticks
    assert panel.text("share") == "100.0%"


def test_a_plan_from_another_start_keeps_to_the_budget(open_report):
    panel = open_report(*write_census(), *write_backend("ours", "Conv"), "--from-scratch", "--budget", "2")
    panel.start_from("ours")
    panel.page.click("#tick-plan")
    assert (sorted(panel.ticked), panel.covered) == (["Add", "Relu"], 4)


def test_a_gap_in_the_opsets_stays_a_gap_in_the_profile(open_report, cli, typed):
    Path("limited.yaml").write_text(LIMITED)
    panel = open_report(*typed, "--backend", "limited.yaml")
    panel.select(["opset 11"])
    covered = {m["name"] for m in checked(cli, panel.export(), *typed)["models"] if m["covered"]}
    assert "group1/m1_11_float.onnx" in covered
    assert "group1/m1_12_float.onnx" not in covered


def test_an_export_keeps_the_backends_limits_and_remarks(open_report, cli, typed):
    Path("limited.yaml").write_text(LIMITED)
    panel = open_report(*typed, "--backend", "limited.yaml")
    before, after = (
        cli("backends", "show", it, "--format", "json").json for it in ("limited.yaml", panel.export())
    )
    assert (after["ops"], after["opsets"]) == (before["ops"], before["opsets"])


def test_constant_counts_until_it_is_ticked(open_report, cli):
    census = write_census()
    panel = open_report(*census)
    panel.select(["Conv", "Relu"])
    assert panel.covered == checked(cli, panel.export(), *census)["covered"] == 2


def test_the_best_next_step_may_be_several_operators(open_report):
    panel = open_report(*write_census())
    panel.page.click("#clear")
    assert panel.page.get_attribute("#export", "aria-disabled") == "true"
    assert panel.text("next") == "Conv, Relu add 2 models."
    panel.page.click("#take-next")
    assert (panel.covered, panel.gains) == (2, {"Add": 1, "Constant": 1})
    panel.page.uncheck("#units input[value=Relu]")
    assert panel.text("last-gained").startswith("The last change lost 2 models.")
    panel.page.click("#tick-plan")
    assert (panel.covered, panel.text("next")) == (6, "Every model is covered.")


@pytest.mark.parametrize(
    ("options", "step"),
    [
        (("--weights", "weights.csv"), "Add, Erf, MatMul add 1 model."),
        (("--costs", "costs.csv"), "Add, Erf, MatMul, Softmax add 2 models at a cost of 4."),
        (("--costs", "families"), "Add, Conv, Relu add 3 models at a cost of 16."),
        (("--never", "Conv"), "Add, Erf, MatMul, Softmax add 2 models."),
    ],
    ids=str,
)
def test_the_next_step_is_the_greedy_strategys_first(open_report, cli, options, step):
    Path("weights.csv").write_text("model,weight\nd,20\n")
    Path("costs.csv").write_text("op,cost\nConv,9\n")
    census = write_census()
    panel = open_report(*census, *options)
    panel.page.click("#clear")
    assert panel.text("next") == step
    units = set(panel.page.text_content("#next b").split(", "))
    greedy = cli("plan", *census, *options, "--strategy", "greedy", "--format", "json").json["steps"]
    assert units == {each["op"] for each in greedy[: len(units)]}


def test_weights_give_the_plans_share(open_report, cli):
    Path("weights.csv").write_text("model,weight\na,0.5\nd,20\n")
    options = (*write_census(), "--weights", "weights.csv", "--budget", "4")
    plan = cli("plan", *options, "--format", "json").json
    assert f"{share(plan['weight'], plan['total_weight'])} by weight" in open_report(*options).text("gained")


def test_what_you_have_belongs_to_the_plans_start_alone(open_report):
    panel = open_report(*write_census(), *write_backend("ours", "Conv"), "--have", "Relu")
    covered = {}
    for start in panel.page.locator("#start option").all_text_contents():
        panel.start_from(start)
        covered[start] = panel.covered
    assert covered == {"ours with what you have": 3, "ours": 1, "nothing": 0}


def test_shares_round_as_on_the_command_line(open_report):
    models = {f"m{n}": "Relu" if n == 0 else "Abs" if n < 3 else "Erf" for n in range(16)}
    panel = open_report(*write_census(models))
    for units, covered in ((["Relu"], 1), (["Relu", "Abs"], 3)):  # 6.25% and 18.75%
        panel.select(units)
        assert panel.text("share") == share(covered, 16)
