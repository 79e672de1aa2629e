"""`verify --on` runs whole models on the user's runtime, and tells its faults apart."""

import shlex
import sys
from pathlib import Path

import pytest

from onnxcov.census.loading import load_census
from tests.models import chain, parse, save

pytestmark = pytest.mark.usefixtures("with_runtime")

FAULTY = Path(__file__).parent.parent / "conformance"
ECHO = "import shutil, sys; shutil.copy(sys.argv[1] + '/input_0.pb', sys.argv[2] + '/output_0.pb')"


def statuses(result):
    return {model["name"].removesuffix(".onnx"): model["status"] for model in result.json["models"]}


def scan(cli, *ops):
    for op in ops:
        save(chain(op), f"models/{op}.onnx")
    cli("scan", "models")


def test_each_fault_gets_its_own_status_and_the_census_keeps_it_apart(cli):
    expected = {"Relu": "verified", "Sigmoid": "mismatch", "Tanh": "unsupported", "Cos": "error"}
    expected |= {"Neg": "crashed", "Abs": "timeout"}
    scan(cli, *expected)
    result = cli("verify", "--on", str(FAULTY / "faulty_backend.py"), "--timeout", "2", "--format", "json")
    assert (result.code, result.json["runtime"], statuses(result)) == (1, "faulty_backend", expected)
    models = load_census("onnxcov.db").models
    assert not any(model.verification for model in models)
    assert {m.name.removesuffix(".onnx"): m.on_runtimes[0].status for m in models} == expected


def test_results_are_kept_for_each_runtime_and_shown_until_the_model_changes(cli):
    scan(cli, "Relu", "Tanh")
    cli("verify", "--on", f"mine={FAULTY / 'faulty_backend.py'}")
    cli("verify", "--on", "executor")
    cli("scan", "models/Tanh.onnx")
    cli("scan", "models")
    last = cli("roadmap", "--format", "json").json["milestones"][-1]
    assert (last["verified"], last["verified_on"]) == (0, {"executor": 2, "mine": 1})
    assert "), 2 verified on executor, 1 verified on mine" in cli("roadmap").out
    cli("report", "-o", "out")
    assert "| mine | 1 of 2 | 1 unsupported |" in Path("out/summary.md").read_text()
    assert "verified on mine" in Path("out/index.html").read_text()
    assert '<testsuite name="verify on mine" tests="2" failures="1"' in Path("out/junit.xml").read_text()
    save(chain("Relu", "Relu"), "models/Relu.onnx")
    cli("scan", "models")
    assert [len(model.on_runtimes) for model in load_census("onnxcov.db").models] == [0, 2]


def test_a_program_is_given_seeded_inputs_as_files(cli):
    scan(cli, "Identity", "Neg")
    command = shlex.join([sys.executable, "-c", ECHO, "{inputs}", "{outputs}"])
    result = cli("verify", "--on", command, "--format", "json")
    assert statuses(result) == {"Identity": "verified", "Neg": "mismatch"}


def test_random_outputs_and_a_runtime_s_own_prove_little(cli):
    save(parse("g (float[8] x) => (float[8] y) { y = RandomNormalLike(x) }"), "models/noise.onnx")
    scan(cli, "Relu")
    result = cli("verify", "--on", "onnxruntime", "-j1")
    assert (
        result.code == 0
        and "1 of 2 models verified on onnxruntime (1 on weak evidence), 1 ran." in result.out
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--on executor --lower", "as it is"),
        ("--on executor,reference", "one runtime"),
        ("--device GPU", "--on"),
    ],
)
def test_options_that_do_not_go_together(cli, options, words):
    scan(cli, "Relu")
    assert cli("verify", *options.split()).refused(words)
