"""The lists, cost files and weight files that plans read."""

from pathlib import Path

import pytest

from tests.planning.corpora import model, planned, save, save_small, units


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ops.txt", "Conv\nRelu\n"),
        ("ops", "# ours\nconv  RELU # so far\n\n"),
        ("ops.txt", "\ufeffai.onnx.Conv, onnx::Relu\r\n"),
        ("ops.txt", "- Conv\n- Relu\n"),
        ("ops.csv", "Our kernels;\r\n;\r\nOwner;Operator\r\nteam a;Conv\r\nteam b;Relu\r\n"),
        ("ops.json", '["Conv", "Relu"]'),
        ("ops.yaml", "- Conv\n- Relu\n"),
    ],
)
def test_a_list_reads_the_same_however_it_is_saved(cli, name, text):
    save_small()
    assert planned(cli, "--have", write(name, text))["have"] == ["Conv", "Relu"]


def test_a_mistyped_operator_gets_a_suggestion(cli):
    save_small()
    assert cli("plan", "--have", "Conv,Rleu").refused("--have", "did you mean Relu?")
    assert cli("plan", "--never", "Softmx").refused("--never", "did you mean Softmax?")
    assert cli("plan", "--have", write("ops.txt", "Conv\nMatMull")).refused("line 2", "did you mean MatMul?")
    assert cli("plan", "--costs", write("c.csv", "Cnov,3")).refused("c.csv", "did you mean Conv?")
    assert cli("plan", "--have", "Xyzzyq").refused("unknown operator Xyzzyq")


def test_unused_and_custom_operators_are_no_mistake(cli):
    save_small()
    outcome = cli("plan", "--have", "Det,com.acme.Fused", "--have", write("ops.txt", "Xyzzyq"))
    assert outcome.code == 0
    assert "of no effect: com.acme.Fused, Xyzzyq" in outcome.err


def test_an_empty_list_is_pointed_out(cli):
    save_small()
    outcome = cli("plan", "--have", write("ops.csv", "op,owner\n"))
    assert outcome.code == 0
    assert "ops.csv names no operator" in outcome.err


def test_files_that_are_no_plain_list_are_refused(cli):
    save_small()
    assert cli("plan", "--have", "missing.txt").refused("missing.txt", "no such file")
    assert cli("plan", "--have", write("t.csv", "op,supported\nConv,no")).refused("--backend")
    assert cli("plan", "--have", write("p.yaml", "ops: [Conv]")).refused("--backend")
    assert cli("plan", "--have", write("todo.txt", "- [ ] Conv")).refused("line 1")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("costs.csv", "op,cost\nConv,10.5\n*,2\n"),
        ("costs.csv", "conv,10.5\n*,2\n"),
        ("costs.csv", "\ufeffEstimates\r\n\r\nEffort;Operator\r\n10,5;Conv\r\n2;*\r\n"),
        ("costs.csv", "op,cost\nConv,10.500\n*,2\nTotal,12.5\n"),
        ("costs.json", '{"Conv": 10.5, "*": 2}'),
        ("costs.yaml", "Conv: 10.5\n'*': 2\n"),
    ],
)
def test_costs_change_the_plan(cli, name, text):
    save_small()
    plan = planned(cli, "--costs", write(name, text))
    assert plan["cost"] == 10.5 + 7 * 2
    assert set(units(plan)[:2]) == {"LSTM", "Softmax"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("op,cost\nConv,-1", "line 2"),
        ("Conv,much", "plain number"),
        ("Conv,1\nconv,2", "listed before"),
        ("Conv", "no cost"),
        ("op;cost\nConv;10,5\nRelu;1.200", "1.200 is ambiguous"),
        ("op;cost\nConv;10\nRelu;1.200", "1.200 is ambiguous"),
        ("Conv\t1.200", "1.200 is ambiguous"),
        ("Conv,1e300", "limit"),
        ("", "no rows"),
    ],
)
def test_bad_costs_are_refused(cli, text, words):
    save_small()
    assert cli("plan", "--costs", write("costs.csv", text)).refused("costs.csv", words)


def test_a_family_costs_more_to_begin(cli):
    save(model("a", "Add Mul"), model("b", "acme.One acme.Two"))
    costs = {step["op"]: step["cost"] for step in planned(cli, "--costs", "families")["steps"]}
    assert costs == {"Add": 4, "Mul": 1, "acme.One": 5, "acme.Two": 5}
    assert planned(cli, "--costs", "families", "--have", "Sub", "--target", "50")["cost"] == 2


def test_a_model_takes_its_own_row_or_the_last_that_matches(cli):
    save_small()
    write("w.csv", "model,weight\ntext/d.onnx,100\n*,0.5\ntext,10\nf.onnx,3\nvision/[ab]*,2\nnone,1\n")
    outcome = cli("plan", "--weights", "w.csv", "--target", "80", "--format", "json")
    assert outcome.json["total_weight"] == 100 + 10 + 3 + 2 + 2 + 0.5
    assert (outcome.json["covered"], outcome.json["weight"]) == (1, 100)
    assert "no model takes its weight from none" in outcome.err
    assert "by weight" in cli("plan", "--weights", "w.csv", "--target", "80").out


def test_weights_that_say_nothing_are_refused(cli):
    save_small()
    assert cli("plan", "--weights", write("w.csv", "other,2")).refused("no row matches")
    assert cli("plan", "--weights", write("w.csv", "*,0")).refused("weight 0")


def test_a_manifest_weight_counts_unless_a_file_overrides_it(cli):
    save(model("a", "Relu", weight=5.0), model("b", "Erf"), model("c", "Erf"))
    assert units(planned(cli, "--budget", "1")) == ["Relu"]
    assert units(planned(cli, "--budget", "1", "--weights", write("w.csv", "a,1"))) == ["Erf"]


def test_weight_by_makes_kin_count_as_one(cli):
    exports = [model(f"vision/{number}", "Conv", family="resnet") for number in range(9)]
    save(*exports, model("text/a", "Erf", family="bert"), model("audio/b", "Erf"))
    assert units(planned(cli, "--budget", "1")) == ["Conv"]
    for kin in ("family", "group"):
        plan = planned(cli, "--budget", "1", "--weight-by", kin)
        assert (units(plan), plan["covered"], plan["total_weight"]) == (["Erf"], 2, 3)
