import csv
import re
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

from onnxcov.planning.plans import make_plan
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import Proof
from onnxcov.render.plan import summary
from tests.planning.corpora import SMALL, census_of, model, planned, save, save_small, units

LINE = re.compile(r"with (\d+) ops we support (\d+) / (\d+) = (\d+) % by adding (\S+)")


def test_lines_come_first_then_the_proof_and_the_strategies(cli):
    save_small()
    lines = cli("plan", "--target", "50").out.splitlines()
    assert lines[2] == "with 3 ops we support 3 / 6 = 50 % by adding Softmax"
    assert lines[3:6] == [
        "",
        "3 operators cover 3 of 6 models (50.0%).",
        "Proven: no smaller set reaches 50%.",
    ]
    assert [line.split()[0] for line in lines[-4:]] == ["strategy", "optimal", "greedy", "frequency"]


def test_lines_equal_the_known_format(cli, shared):
    """A corpus with the file's counts at each step gives the file's lines, rounding included."""
    wanted = (shared / "formats/stats.txt").read_text().splitlines()
    steps = [LINE.fullmatch(line).groups() for line in wanted]
    order = [f"op{number:03}" for number in range(len(steps))]
    sizes = [next(int(n) for n, covered, *_ in steps if int(covered) > place) for place in range(190)]
    save(*(model(f"m{place}", " ".join(order[:size])) for place, size in enumerate(sizes)))
    lines = cli("plan", "--strategy", "frequency").out.splitlines()[: len(wanted)]
    assert [line.rpartition(" ")[0] for line in lines] == [line.rpartition(" ")[0] for line in wanted]


def test_a_share_is_100_only_when_all_are_covered(cli):
    save(*(model(f"m{number}", "Relu") for number in range(2500)), model("odd", "Erf"))
    out = cli("plan", "--budget", "1").out
    assert "2500 / 2501 = 99 %" in out
    assert "100" not in out


def test_json_has_the_promised_keys(cli):
    save_small()
    plan = planned(cli, "--budget", "2")
    assert (plan["total"], plan["strategy"], plan["proven"]) == (6, "optimal", True)
    assert [(step["op"], step["covered"]) for step in plan["steps"]] == [("Conv", 0), ("Relu", 2)]
    assert plan["steps"][1]["unlocked"] == ["vision/a.onnx", "vision/b.onnx"]
    assert plan["strategies"]["frequency"]["covered"] == 0


def test_a_baseline_claims_no_proof(cli):
    save_small()
    assert planned(cli, "--strategy", "frequency")["steps"][0]["op"] == "Softmax"
    assert planned(cli, "--strategy", "greedy")["proven"] is False
    assert "Not proven" in cli("plan", "--strategy", "greedy").out


def test_an_unproven_plan_gives_its_bound_and_gap():
    work = make_plan(census_of(*map(model, SMALL, SMALL.values())), PlanSettings(target=Fraction(2, 3)))
    cut_short = replace(work.plan, set_proof=Proof(Fraction(4), Fraction(3)), timed_out=True)
    words = " ".join(summary(replace(work, plans={"optimal": cut_short})))
    assert "takes at least 3 operators (gap 25.0%)" in words
    assert "--time-limit" in words


def test_csv_and_markdown_hold_the_steps(cli):
    save_small()
    rows = list(csv.DictReader(cli("plan", "--budget", "2", "--format", "csv").out.splitlines()))
    assert [(row["op"], row["covered"]) for row in rows] == [("Conv", "0"), ("Relu", "2")]
    assert "| 2 | Relu | 2 | 33.3% |" in cli("plan", "--budget", "2", "--format", "markdown").out


def test_the_frontier_has_the_best_for_each_size(cli):
    save_small()
    frontier = planned(cli, "--frontier")["frontier"]
    assert [point["covered"] for point in frontier] == [0, 2, 3, 4, 4, 5, 5, 6]
    assert all(point["proven"] for point in frontier)
    assert cli("plan", "--frontier").out.splitlines()[2].split() == ["2", "2", "33.3%", "2", "proven"]
    assert "\n2,2,6,2,true,2,Conv;Relu\n" in cli("plan", "--frontier", "--format", "csv").out


def test_what_is_had_is_not_planned(cli):
    save_small()
    plan = planned(cli, "--have", "Conv,Relu", "--have", "Det", "--target", "50%")
    assert (plan["already_covered"], units(plan)) == (2, ["Softmax"])


@pytest.mark.parametrize("output_format", ["text", "markdown", "csv", "json"])
@pytest.mark.parametrize("goal", [("--target", "0"), ("--budget", "0"), ("--have", "Relu", "--frontier")])
def test_a_plan_may_have_no_steps(cli, goal, output_format):
    save(model("a", "Relu"))
    outcome = cli("plan", *goal, "--format", output_format)
    assert outcome.code == 0
    assert "by adding" not in outcome.out


def test_required_models_run(cli):
    save_small()
    assert set(units(planned(cli, "--budget", "3", "--require", "d.onnx"))) == {"MatMul", "Softmax", "Erf"}
    assert "starts with this set for the required models" in cli("plan", "--require", "d.onnx").out
    assert cli("plan", "--require", "nothing*").refused("--require", "matches no model")
    assert cli("plan", "--require", "text", "--budget", "2").refused("required")


def test_an_unreachable_target_names_what_is_in_the_way(cli):
    save_small()
    assert cli("plan", "--never", "Erf", "--target", "90").refused("4 of 6", "Erf (2 models)")
    assert cli("plan", "--never", "Erf", "--target", "90", "--weight-by", "group").refused("66.7% by weight")
    assert cli("plan", "--never", "Erf", "--require", "d.onnx").refused("text/d.onnx", "Erf (1 model)")
    assert "Out of reach without Erf: 2 models." in cli("plan", "--never", "Erf").out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--target", "90", "--budget", "3"), "exclude each other"),
        (("--target", "120%"), "--target"),
        (("--budget", "-1"), "--budget"),
        (("--time-limit", "nan"), "--time-limit"),
        (("--have", "Conv", "--never", "conv"), "both name Conv"),
        (("--weight-by", "family"), "no model has a family"),
        (("--plot", "curve.gif"), ".png"),
    ],
)
def test_bad_options_are_refused(cli, options, words):
    save_small()
    assert cli("plan", *options).refused(words)


def test_the_next_command_is_for_the_same_plan(cli):
    save_small()
    options = ("--target=50%", "--have", "Conv", "--skip", "audio/*", "--have", "Relu", "--format", "csv")
    hint = cli("plan", *options, "--frontier").err.splitlines()[-1]
    assert hint.endswith(": onnxcov roadmap --target 50% --have Conv --have Relu --skip 'audio/*'")


def test_the_curve_is_drawn(cli):
    save_small()
    assert cli("plan", "--target", "50", "--frontier", "--plot", "curve.svg").code == 0
    drawing = Path("curve.svg").read_text()
    assert all(words in drawing for words in ("3 operators cover 3 of 6", "frequency", "target 50%"))


def test_without_a_census_the_zoo_answers_and_onnx_is_not_imported(tmp_path):
    script = (
        "import sys; from onnxcov.cli.main import run; run(['plan', '--target', '90%', '--have', 'Det']);"
        "sys.exit(bool({'onnx', 'matplotlib', 'yaml'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0
    assert "ONNX Model Zoo" in done.stderr.splitlines()[0]
    assert "top-level nodes only" in done.stderr
    assert "with 52 ops we support 1987 / 2190 = 91 %" in done.stdout
