"""`onnxcov check`, with its gates."""

import csv
import json
from pathlib import Path

import pytest

from onnxcov.coverage.gates import read_baseline
from tests.models import chain, parse, save
from tests.places import ROOT
from tests.profiles.reading import write

RELEASED = ROOT / "tests/fixtures/release-1/baseline.json"
BRANCHES = """g (float[2] x, bool c) => (float[2] y) {
    a = Relu(x)
    [choice] b = If(c) <then_branch = t () => (float[2] r) { [inner] r = Erf(a) },
                        else_branch = e () => (float[2] s) { s = Identity(a) }>
    y = Relu(b)
}"""


@pytest.fixture
def corpus(cli):
    """Four models, of which npu.yaml covers `a` and, with a caveat, `b`."""
    for name, ops in {"a": ["Relu"], "b": ["Relu", "Tanh"], "c": ["Sin"], "d": ["Sin", "Cos"]}.items():
        save(chain(*ops), f"models/{name}.onnx")
    write("npu.yaml", "- Relu\n- Tanh: {restriction: by table}\n")
    write("cpu.txt", "Relu\nSin\nCos\n")
    assert cli("scan", "models").code == 0


def test_one_model(cli):
    save(parse(BRANCHES), "m.onnx")
    write("npu.yaml", "[Relu, If, Identity]")
    result = cli("check", "m.onnx", "--backend", "npu.yaml")
    assert result.code == 0
    assert "m.onnx on npu: blocked." in result.out
    assert "Supported: 4 of 5 nodes (80.0%), in 3 partitions." in result.out
    assert "choice/then_branch/inner" in result.out
    assert "Not checked: versions, types, attribute values" in result.out
    assert not Path("onnxcov.db").exists()
    assert cli("check", "m.onnx", "--backend", "npu.yaml", "--fail-under", "100%").code == 1


def test_blockers_are_ranked_by_the_models_that_they_alone_hold_back(cli, corpus):
    result = cli("check", "-b", "npu.yaml", "--format", "json").json
    assert (result["total"], result["covered"]) == (4, 2)
    ranking = [(row["label"], row["alone"], row["models"]) for row in result["backends"][0]["ranking"]]
    assert ranking == [("Sin", 1, 2), ("Cos", 0, 1)]
    assert [(b["op"], b["reason"]) for b in result["models"][3]["blockers"]] == [
        ("Cos", "operator"),
        ("Sin", "operator"),
    ]
    assert "covers 2 of 4 models (50.0%), 1 of them with caveats" in cli("check", "-b", "npu.yaml").out


def test_strict_blocks_on_restrictions(cli, corpus):
    assert "covered, with caveats" in cli("check", "models/b.onnx", "-b", "npu.yaml").out
    result = cli("check", "-b", "npu.yaml", "--strict", "--format", "json").json
    assert result["covered"] == 1
    assert result["models"][1]["blockers"][0]["reason"] == "restriction"


def test_several_backends(cli, corpus):
    both = ("check", "-b", "npu.yaml", "-b", "cpu.txt")
    result = cli(*both, "--format", "json").json
    assert [(backend["name"], backend["covered"]) for backend in result["backends"]] == [
        ("npu", 2),
        ("cpu", 3),
    ]
    assert result["covered"] == 1
    assert "| b.onnx | covered, with caveats | lacks Tanh |" in cli(*both, "--format", "markdown").out
    assert (
        "| cpu | covered | 100.0% | 100.0% | 1 | 0 B |"
        in cli(*both, "models/c.onnx", "--format", "markdown").out
    )
    failed = cli(*both, "--fail-under", "75%")
    assert failed.code == 1 and "Failed: npu covers" in failed.err and "Failed: cpu" not in failed.err


def test_untested_is_not_supported_and_is_said(cli, corpus):
    write("measured.yaml", "measured: true\nops: [Relu, Cos: no]")
    result = cli("check", "-b", "measured.yaml")
    assert "covers 1 of 4" in result.out and "Only what is untested holds back 2 models" in result.out


@pytest.mark.parametrize(("share", "code"), [("50%", 0), ("50", 0), ("50.01%", 1), ("0.5", 2), ("101", 2)])
def test_fail_under(cli, corpus, share, code):
    assert cli("check", "-b", "npu.yaml", "--fail-under", share).code == code


def test_an_empty_or_missing_census_never_passes(cli):
    gate = ("check", "-b", "tensorrt", "--fail-under", "0%")
    assert cli(*gate).refused("no onnxcov.db here")
    Path("empty").mkdir()
    write("empty.csv", "model,op\n")
    write("empty.db", "")
    write("broken.onnx", "not a model")
    for source in (["empty"], ["broken.onnx"], ["gone.onnx"]):
        assert cli(*gate, *source).refused(source[0])
    for census in ("empty.csv", "empty.db", "gone.db"):
        assert cli(*gate, "--census", census).refused(census)
    assert cli(*gate, "--census", "zoo", "--select", "nothing").refused("leave none")


def test_a_named_file_that_cannot_be_read_fails_but_stops_no_other(cli, corpus):
    write("models/broken.onnx", "not a model")
    result = cli("check", "models", "-b", "cpu.txt", "--format", "json")
    assert (result.code, result.json["total"], result.json["failed"][0]["name"]) == (1, 4, "broken.onnx")


def test_a_baseline_lists_changes_and_fails_on_a_drop(cli, corpus):
    cli("check", "-b", "npu.yaml", "--format", "json", "-o", "old.json")
    assert cli("check", "-b", "npu.yaml", "--baseline", "old.json").code == 0
    write("more.txt", "Relu Tanh Sin")
    assert cli("check", "-b", "more.txt", "--baseline", "old.json").code == 0
    result = cli("check", "-b", "cpu.txt", "--baseline", "old.json", "--format", "json")
    assert result.code == 1  # though more models are covered than before
    assert result.json["backends"][0]["entered"] == ["c.onnx", "d.onnx"]
    assert result.json["backends"][0]["dropped"] == [{"name": "b.onnx", "reason": "blocked by Tanh"}]


def test_a_model_that_is_gone_has_dropped_unless_it_is_skipped(cli, corpus):
    cli("check", "-b", "npu.yaml", "--format", "json", "-o", "old.json")
    Path("models/a.onnx").unlink()
    gate = ("check", "models", "-b", "npu.yaml", "--baseline", "old.json")
    result = cli(*gate)
    assert result.code == 1 and "no longer among the models" in result.out
    assert cli(*gate, "--skip", "a.onnx").code == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('{"models": []}', "not a result of `check`"),
        ('{"models": [{"name": "a.onnx", "ops": {}}]}', "not a result of `check`"),
        ('{"format": 2, "models": []}', "upgrade onnxcov"),
        ('{"models": [{"name": "z.onnx", "covered": true}]}', "none of its models is among these"),
    ],
    ids=lambda value: value[:20],
)
def test_a_baseline_that_cannot_hold_anything_is_refused(cli, corpus, text, cause):
    assert cli("check", "-b", "npu.yaml", "--baseline", write("old.json", text)).refused("old.json", cause)


def test_the_first_releases_baseline_reads_whole(cli, corpus):
    assert read_baseline(RELEASED).covered == {
        "npu": {"a.onnx": True, "b.onnx": True, "c.onnx": False, "d.onnx": False},
        "cpu": {"a.onnx": True, "b.onnx": False, "c.onnx": True, "d.onnx": True},
    }
    result = cli("check", "-b", "npu.yaml", "-b", "cpu.txt", "--baseline", RELEASED, "--format", "json")
    assert result.code == 0
    assert kept(json.loads(RELEASED.read_text()), result.json)
    assert cli("check", "-b", "npu.yaml", "--strict", "--baseline", RELEASED).code == 1


def kept(old, new):
    """Whether all that the old result says is still said; keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(kept, old, new))
    return old == new


def test_names_and_restrictions_stay_text(cli):
    write("census.csv", "model,op\n=1+1,Relu\n<b>|x,Erf\n")
    write("npu.yaml", '- Relu: {restriction: "<script>\\e[2J"}')
    check = ("check", "--census", "census.csv", "-b", "npu.yaml")
    assert "\x1b" not in cli(*check).out
    markdown = cli(*check, "--format", "markdown").out
    assert r"\<b\>\|x" in markdown and "<script>" not in markdown
    assert [row["model"] for row in csv.DictReader(cli(*check, "--format", "csv").out.splitlines())] == [
        "<b>|x",
        "'=1+1",
    ]


def test_nuphar_on_the_zoo(cli):
    zoo = ("--census", "zoo", "--backend", "nuphar", "--format", "json")
    assert cli("check", *zoo).json["covered"] == 982
    plan = cli("plan", *zoo, "--target", "90%").json
    assert len(plan["steps"]) == 9 and plan["proven"]


def test_fold_and_lower(cli):
    nodes = "k = Constant<value = float[2] {1, 2}>() c = Sqrt(k) a = Relu(x) b = Sum(a, c) y = Relu(b)"
    save(parse(f"g (float[2] x) => (float[2] y) {{ {nodes} }}"), "m.onnx")
    write("npu.txt", "Relu Add")

    def check(*flags):
        return cli("check", *flags, "m.onnx", "-b", "npu.txt", "--format", "json").json

    assert [blocker["op"] for blocker in check()["models"][0]["blockers"]] == ["Sqrt", "Sum"]
    [folded] = check("--fold")["models"]
    assert [blocker["op"] for blocker in folded["blockers"]] == ["Sum"]
    assert folded["backends"]["npu"]["partitions"] == 2
    lowered = check("--lower")
    assert (lowered["covered"], lowered["fold"], lowered["lower"]) == (1, "constant", True)
    assert lowered["backends"][0]["lowered"] == [{"op": "Sum", "into": ["Add"]}]
    assert "Counted as rewritten (--lower)" in cli("check", "m.onnx", "-b", "npu.txt", "--lower").out
    assert "cannot tell" in cli("check", "--census", "zoo", "-b", "npu.txt", "--fold").err


def test_a_runtime_is_measured_in_place_of_a_backend(cli):
    save(chain("Relu", "Neg"), "m.onnx")
    result = cli("check", "m.onnx", "--on", "executor", "--format", "json")
    assert (result.code, result.json["covered"], result.json["backends"][0]["name"]) == (0, 1, "executor")
    assert cli("check", "m.onnx").refused("--backend")
