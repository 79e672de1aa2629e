import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.conformance.corpora import marks, scan, scan_four_ops, with_weights
from tests.models import chain, parse, save

HERE = Path(__file__).parent
BACKEND = HERE / "faulty_backend.py"
PROGRAM = shlex.join([sys.executable, "-S", str(HERE / "faulty_program.py")])
ONE_SHOT = f"{PROGRAM} {{model}} {{inputs}} {{outputs}}"
KINDS = pytest.mark.parametrize("runtime", [BACKEND, PROGRAM, ONE_SHOT], ids=["module", "server", "one-shot"])


@KINDS
def test_a_crash_a_hang_and_a_slight_error_get_exactly_those_marks(cli, runtime):
    scan_four_ops(cli)
    result = cli("conform", "--on", f"ours={runtime}", "--timeout", 2, "--format", "json")
    (ours,) = result.json["runtimes"]
    assert marks(ours) == {"Neg": {"crashed"}, "Abs": {"hung"}, "Sigmoid": {"failed"}, "Relu": {"passed"}}
    assert (result.code, ours["trusted_rate"], ours["mean_rate"], ours["rate"]) == (1, 0.25, 0.25, 0.25)
    assert ours["weighted_rate"] == pytest.approx((1 + 1 / 4) / 3, abs=1e-6)
    kept = {problem["op"]: Path(problem["folder"]) for problem in ours["problems"]}
    assert sorted(kept.values()) == sorted(Path("conform-failures/ours").glob("test_*"))
    assert (kept["Sigmoid"] / "actual/output_0.pb").is_file()
    assert "signal 9" in (kept["Neg"] / "failure.txt").read_text()
    assert "chatter" not in result.err


@KINDS
def test_not_implemented_is_told_apart_from_wrong(cli, runtime):
    scan(cli, net=chain("Tanh", "Cos", "Relu", "Exp"))
    (ours,) = cli("conform", "--on", runtime, "--format", "json").json["runtimes"]
    assert marks(ours) == {"Tanh": {"skipped"}, "Cos": {"failed"}, "Relu": {"passed"}, "Exp": {"failed"}}
    assert [entry["op"] for entry in ours["ops"] if not entry["implemented"]] == ["Tanh"]


def test_a_program_lives_long_and_is_restarted_after_a_crash(cli):
    scan(cli, net=chain("Erf", "Floor", "Neg", "Sin", "Tan"))
    (ours,) = cli("conform", "--on", PROGRAM, "--format", "json").json["runtimes"]
    assert (ours["name"], ours["passed"], ours["crashed"]) == ("faulty_program", 4, 1)
    assert ours["problems"][0]["reason"].endswith("about to die")
    assert (
        len(Path("starts").read_text().split()) <= 4
    )  # the probe, the start, the restart, and the crash alone


def test_a_crash_that_an_earlier_case_caused_does_not_mark_this_one(cli):
    scan(cli, net=chain("Floor", "Ceil"))
    (ours,) = cli("conform", "--on", BACKEND, "--format", "json").json["runtimes"]
    assert (ours["version"], ours["passed"], ours["stray_crashes"]) == ("0.3", 2, 1)


def test_a_program_may_leave_between_cases(cli):
    scan(cli, net=chain("Erf", "Floor", "Sin"))
    assert cli("conform", "--on", f"{PROGRAM} --leave", "--format", "json").json["runtimes"][0]["passed"] == 3


def test_a_failure_s_folder_runs_again_with_the_command_that_it_names(cli):
    scan(cli, net=chain("Sin", "Relu"))
    shutil.copy(BACKEND, "ours.py")
    assert "float64[4] instead of float32[4]" in cli("conform", "--on", "ours").out
    (account,) = Path("conform-failures").rglob("failure.txt")
    command = shlex.split(account.read_text().rpartition("Run it again: onnxcov")[2])
    shutil.rmtree("models")
    assert cli(*command).code == 1
    Path("ours.py").write_text(BACKEND.read_text().replace(".astype(np.float64)", ""))
    assert cli(*command).code == 0
    assert account.is_file()


def test_the_reference_s_old_softmax_and_batch_normalization_are_found(cli):
    pytest.importorskip("onnxruntime")
    softmax = "g (float[2, 5] x) => (float[2, 5] y) { y = Softmax(x) }"
    norm = "g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = BatchNormalization(x, s, b, m, v) }"
    weights = dict.fromkeys("sbmv", 3)
    scan(cli, a=parse(softmax, 11), b=parse(softmax, 13), c=with_weights(norm, 9, **weights))
    result = cli(
        "conform",
        "--on",
        "reference",
        "onnxruntime",
        "--format",
        "json",
        "--save-profile",
        "p.yaml",
        "--no-probe",
    )
    reference, onnxruntime = result.json["runtimes"]
    assert [(p["op"], p["version"]) for p in reference["problems"]] == [
        ("BatchNormalization", 9),
        ("Softmax", 11),
    ]
    assert onnxruntime["rate"] == 1
    # The corpus's own Softmax-11 runs right on it, and one with an inner axis would not.
    assert cli("check", "--backend", "p-reference.yaml", "--format", "json").json["covered"] == 2
    inner = save(parse(softmax.replace("2, 5", "2, 5, 3, 3"), 11), "inner.onnx")
    assert cli("check", inner, "--backend", "p-reference.yaml", "--format", "json").json["covered"] == 0


def test_a_runtime_is_not_judged_by_its_own_values(cli):
    pytest.importorskip("onnxruntime")
    scan(cli, net=parse("g (bfloat16[4] x) => (bfloat16[4] y) { y = Add(x, x) }"))
    result = cli("conform", "--on", "executor,onnxruntime,reference", "--format", "json")
    found = [(each["passed"], each["unjudged"], each["unimplemented"]) for each in result.json["runtimes"]]
    assert found == [(0, 1, 0), (0, 0, 1), (1, 0, 0)]
    assert "executor passed no case: the expected values are its own" in result.err


def test_random_operators_are_held_to_type_and_shape(cli):
    scan(cli, net=chain("RandomNormalLike"))
    assert cli("conform", "--on", "reference").code == 0


def test_openvino_runs_at_full_precision(cli):
    pytest.importorskip("openvino")
    text = """g (float[8, 64] x, bfloat16[4] h) => (float[8, 64] y, float[4] z, float d) {
        y = MatMul(x, w) z = Cast<to = 1>(h) square = MatMul(a, a) d = Det(square) }"""
    scan(cli, net=with_weights(text, w=(64, 64), a=(2, 2)))
    (openvino,) = cli("conform", "--on", "openvino", "-j", 1, "--format", "json").json["runtimes"]
    assert marks(openvino) == {"MatMul": {"passed"}, "Cast": {"passed"}, "Det": {"skipped"}}


@pytest.mark.parametrize(
    ("runtime", "words"),
    [
        ("onnxruntim", "did you mean onnxruntime"),
        ("./absent --serve", "no such runtime"),
        ("prog 'open", "quotes"),
        ("json", "no prepare"),
        ("broken.py", "ZeroDivisionError"),
        ("./notes.txt", "executable"),
    ],
)
def test_a_runtime_that_cannot_start_is_one_line(cli, runtime, words):
    scan(cli, net=chain("Relu"))
    Path("broken.py").write_text("1 / 0")
    Path("notes.txt").write_text("")
    assert cli("conform", "--on", runtime).refused("--on", words)
