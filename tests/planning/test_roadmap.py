import csv
import json
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.census.records import Use, Verification
from tests.places import ROOT
from tests.planning.corpora import model, save, save_small, typed

CONV = typed("Conv", 13, 11, inputs=2)
NETWORKS = (
    model(
        "big", [CONV._replace(attributes=(("group", 4),))], size=900, verification=Verification("verified")
    ),
    model(
        "small", [typed("Conv", 9, 1, "float16", inputs=2)], size=100, verification=Verification("mismatch")
    ),
    model("tiny", [CONV, typed("Erf", 13, 13), typed("com.microsoft.Gelu", 1, None)], size=1),
)
HOSTILE = ['a"b\\', "x*/y??/", "line\nbreak", "int", "X", "9lives", "a.b", "a_b", "Ünï", "=1+1", "<b>;{,"]


def roadmap(cli, *options):
    outcome = cli("roadmap", *options, "--format", "json")
    assert outcome.code == 0, outcome.err
    return outcome.json


def kernels(data):
    return {k["unit"]: k for stage in (data["start"], *data["milestones"]) for k in stage["kernels"]}


def test_milestones_follow_the_plan(cli):
    save_small()
    steps = cli("plan", "--format", "json").json["steps"]
    milestones = roadmap(cli)["milestones"]
    assert [k["op"] for m in milestones for k in m["kernels"]] == [step["op"] for step in steps]
    assert [model["name"] for model in milestones[0]["models"]] == ["vision/a.onnx", "vision/b.onnx"]
    assert [milestone["covered"] for milestone in milestones] == [2, 3, 4, 5, 6]


def test_small_gains_share_a_milestone(cli):
    save(*(model(f"m{number}", f"acme.Op{number}") for number in range(100)))
    covered = [milestone["covered"] for milestone in roadmap(cli, "--strategy", "greedy")["milestones"]]
    assert covered == [1, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 100]


def test_a_kernel_says_what_to_handle_and_what_to_leave_out(cli):
    save(*NETWORKS)
    conv = kernels(roadmap(cli))["Conv"]
    assert (conv["family"], conv["models"], conv["ranks"]) == ("convolution", 3, [4])
    assert (conv["versions"], conv["types"]) == ([1, 11], ["float", "float16"])
    assert conv["attributes"] == {"group": {"values": [4], "also_default": True, "default": 1}}
    unused = conv["left_out"]
    assert (unused["versions"], unused["types"], unused["inputs"]) == ([22], ["double"], ["B"])
    assert "dilations" in unused["attributes"]
    assert "group" not in unused["attributes"]


def test_a_kernel_points_to_its_specification_an_example_and_a_model(cli):
    save(*NETWORKS)
    found = kernels(roadmap(cli))
    assert found["Conv"]["specification"] == "https://onnx.ai/onnx/operators/onnx__Conv.html"
    assert found["com.microsoft.Gelu"]["specification"].endswith("ContribOperators.md#com.microsoft.Gelu")
    file, function = found["Conv"]["examples"][0].split(":")
    assert f"def {function}(" in (ROOT / file).read_text()
    # `tiny` is smaller, but does not run until two more kernels are written.
    assert found["Conv"]["try_on"] == {"name": "small", "size": 100, "milestone": 1}


def test_only_covered_models_shape_a_kernel(cli):
    save(*NETWORKS)
    assert (
        kernels(roadmap(cli, "--budget", "1", "--by", "dtype", "--require", "big"))["Conv float"]["models"]
        == 1
    )


def test_nothing_is_left_out_on_a_guess(cli):
    save(*NETWORKS, model("counted", [Use("Conv", 13, 11)]))
    conv = kernels(roadmap(cli))["Conv"]
    assert conv["left_out"] == {"versions": [22], "types": [], "attributes": [], "inputs": [], "outputs": []}
    assert conv["unknown"] == ["types", "ranks", "attributes"]
    assert "(and some unknown)" in cli("roadmap").out


def test_covered_and_verified_stand_side_by_side(cli):
    save(*NETWORKS)
    assert [(m["covered"], m["verified"]) for m in roadmap(cli)["milestones"]] == [(2, 1), (3, 1)]
    text = cli("roadmap").out
    assert "Milestone 1: 2 of 3 models covered (66.7%), 1 verified" in text
    assert "big (verified), small (mismatch)" in text


def test_a_run_on_kernels_that_the_plan_lacks_does_not_verify_it(cli):
    swish = typed("HardSwish", 14, 14)
    save(model("m", [swish], verification=Verification("verified", kernels=("HardSwish",))))
    assert roadmap(cli)["verified"] == 1
    lowered = roadmap(cli, "--lower", "--never", "HardSwish")
    assert (lowered["covered"], lowered["verified"]) == (1, 0)
    assert lowered["milestones"][0]["models"] == [{"name": "m", "verification": None}]


def test_the_checklist_ticks_what_is_there(cli):
    save(*NETWORKS)
    assert cli("roadmap", "--have", "Erf,Det,Conv-1", "-o", "ROADMAP.md").code == 0
    page = Path("ROADMAP.md").read_text()
    assert all(f"- [x] **{name}**" in page for name in ("Erf", "Det", "Conv-1"))
    assert "- [ ] **Conv**: convolution, used by 2 models" in page


def test_with_a_backend_it_is_the_progress_list(cli):
    save(*NETWORKS)
    Path("ours.yaml").write_text("ops:\n  Conv: {types: [float]}\n  Erf:\n  Det:\n")
    found = kernels(roadmap(cli, "--backend", "ours.yaml"))
    done = {name: kernel["done"] for name, kernel in found.items()}
    assert done == {"Conv": True, "Erf": True, "Conv float16": False, "com.microsoft.Gelu": False}
    assert (found["Conv"]["types"], found["Conv float16"]["versions"]) == (["float"], [1])


def test_csv_has_a_row_for_each_kernel(cli):
    save(*NETWORKS)
    rows = list(csv.DictReader(cli("roadmap", "--have", "Erf", "--format", "csv").out.splitlines()))
    assert [(r["op"], r["done"], r["milestone"]) for r in rows[:2]] == [
        ("Erf", "yes", "0"),
        ("Conv", "no", "1"),
    ]
    assert (rows[1]["versions"], rows[1]["attributes"]) == ("1; 11", "group = 1 (default), 4")


@pytest.mark.parametrize("output_format", ["text", "markdown", "csv", "c", "ort"])
def test_an_empty_roadmap_renders(cli, output_format):
    save_small()
    outcome = cli("roadmap", "--budget", "0", "--format", output_format)
    assert outcome.code == 0
    assert "Conv" not in outcome.out


def test_hostile_names_stay_text(cli):
    names = ["<script>x</script>", "[a](http://b)", "=cmd()", "\x1b[2J", "</details>", "a|b"]
    save(*(model(name, map(Use, HOSTILE)) for name in names))
    html = MarkdownIt().enable("table").render(cli("roadmap", "--format", "markdown").out)
    assert not any(mark in html for mark in ("<script", "<a ", "<b>"))
    assert html.count("</details>") == 1
    assert "\x1b" not in cli("roadmap").out
    rows = csv.reader(cli("roadmap", "--format", "csv").out.splitlines())
    assert not any(cell.startswith("=") for row in rows for cell in row)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_header_compiles_whatever_the_names(cli):
    ops = ["Conv", "Relu", "com.microsoft.Gelu", "Com_Acme", "Com.Acme", *HOSTILE]
    save(model("m", map(Use, ops)))
    assert cli("roadmap", "--have", "Relu", "--skip", "*/ ??/", "-o", "ops.h").code == 0
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "ops.h"\n'
        "#define AS_ENUM(id, name) id,\nenum { ONNXCOV_ALL_OPS(AS_ENUM) COUNT };\n"
        "#define PRINT(id, name) fputs(name, stdout); putchar(0);\n"
        "int main(void) { ONNXCOV_ALL_OPS(PRINT) ONNXCOV_CONVOLUTION_OPS(PRINT)\n"
        "return COUNT != ONNXCOV_OP_COUNT; }\n"
    )
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "-pedantic", "main.c", "-o", "main"], check=True)
    printed = subprocess.run(["./main"], capture_output=True, check=True).stdout.decode()
    assert sorted(printed.split("\0")[:-1]) == sorted([*ops, "Conv"])


@pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs ONNX Runtime")
def test_onnx_runtime_reads_the_config(cli):
    odd = model("odd", [Use("Swish"), Use("ai.onnx.ml.Scaler", 3, 1), Use("a;b,{", 1), Use("x\ny", 1)])
    save(*NETWORKS, odd)
    assert cli("roadmap", "--have", "Erf,Det", "-o", "ops.config").code == 0
    import_onnxruntime()
    parser = import_module("onnxruntime.tools.reduced_build_config_parser")
    config = parser.parse_config("ops.config")[0]
    assert set(config) == {"ai.onnx", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc"}
    named = {1: "Conv", 11: "Conv", 13: "Erf", 24: "Swish"}
    assert all(op in config["ai.onnx"][version] for version, op in named.items())
    assert config["ai.onnx.ml"] == {1: {"Scaler"}}
    assert "Gelu" in config["com.microsoft"][1]
    assert not any("Det" in ops for ops in config["ai.onnx"].values())


@pytest.mark.parametrize("name", ["ops.h", "ops.config"])
def test_a_build_file_reads_back_as_a_backend(cli, name):
    save(*NETWORKS, model("other", [typed("Tanh", 13, 13)]))
    cli("roadmap", "--never", "Tanh", "-o", name)
    assert list(kernels(roadmap(cli, "--backend", name)))[-1:] == ["Tanh"]
    assert cli("check", "--backend", name, "--format", "json").json["covered"] == 3


def test_the_format_option_wins_over_the_file_name(cli):
    save_small()
    cli("roadmap", "--format", "json", "-o", "out.md")
    assert json.loads(Path("out.md").read_text())["covered"] == 6
