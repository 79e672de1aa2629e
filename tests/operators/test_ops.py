"""`onnxcov ops`."""

import csv
import io
from pathlib import Path

from onnx.defs import get_all_schemas_with_history

from tests.models import chain, save

# Where the published catalogue is not the specification. It ends at opset 17.
PINTO_LACKS = {
    "the signal operators of opset 17": """BlackmanWindow-17 DFT-17 HammingWindow-17 HannWindow-17
        MelWeightMatrix-17 STFT-17""",
    "the deprecated operators": "Scatter-9 Scatter-11 Upsample-1 Upsample-7 Upsample-9 Upsample-10",
    "it lists ReduceProd-1 and ReduceProd-11 twice in their place": "ReduceSum-1 ReduceSum-11",
}
PINTO_ERRS = {
    "it keeps an earlier version's attributes": "Pad-2 RNN-7 RNN-14 ReduceSum-13",
    "it gives one output where there may be any number": "Split-1",
    "it counts the attributes as inputs": "RandomNormal-1 RandomUniform-1 SequenceEmpty-11",
}


def listed(reasons):
    return {name for names in reasons.values() for name in names.split()}


def test_every_format_holds_every_schema(cli):
    schemas = get_all_schemas_with_history()
    ops = cli("ops", "--format", "json").json["ops"]
    rows = list(csv.DictReader(io.StringIO(cli("ops", "--format", "csv").out)))
    assert sum(len(op["versions"]) for op in ops) == len(rows) == len(schemas)
    assert len(cli("ops").out.splitlines()) == len(ops) + 1
    assert "| Conv | convolution | 1 11 22" in cli("ops", "--format", "markdown").out
    gemm = next(row for row in rows if (row["op"], row["version"]) == ("Gemm", "11"))
    assert (gemm["until"], gemm["inputs"]) == ("12", "A B C?")
    assert "alpha: float = 1.0" in gemm["attributes"]


def test_against_pintos_catalogue(cli, shared):
    def count(operands):
        return "inf" if any(operand["option"] == "variadic" for operand in operands) else str(len(operands))

    rows = list(csv.reader((shared / "tables" / "pinto-opsets.csv").read_text().splitlines()))[2:]
    theirs = {f"{row[0]}-{row[1]}": (row[2], row[3], set(filter(None, row[4::3]))) for row in rows}
    ours = {
        f"{op['op']}-{v['version']}": (
            count(v["inputs"]),
            count(v["outputs"]),
            {a["name"] for a in v["attributes"]},
        )
        for op in cli("ops", "--format", "json").json["ops"]
        for v in op["versions"]
        if "." not in op["op"] and v["version"] <= 17
    }
    assert theirs.keys() <= ours.keys()
    assert ours.keys() - theirs.keys() == listed(PINTO_LACKS)
    assert {name for name in theirs if theirs[name] != ours[name]} == listed(PINTO_ERRS)


def test_an_opset_gives_the_versions_in_force(cli):
    ops = {op["op"]: op["versions"] for op in cli("ops", "--opset", 12, "--format", "json").json["ops"]}
    assert [version["version"] for version in ops["Squeeze"]] == [11]
    assert ops["Upsample"][0]["deprecated"]
    assert "Gelu" not in ops
    assert cli("ops", "Gelu", "--opset", 12).refused("starts at 20")
    assert cli("ops", "--opset", 99).refused("opsets 1 to")


def test_one_operator_with_the_built_in_backends_and_no_census(cli):
    result = cli("ops", "conv", "--format", "json")
    assert (result.json["op"], result.json["family"], result.json["census"]) == ("Conv", "convolution", None)
    assert {"executor", "tensorrt", "webgpu"} <= {backend["name"] for backend in result.json["backends"]}
    assert "--census zoo" in result.err


def test_use_in_the_census_and_what_a_backend_lacks_for_it(cli):
    save(chain("Relu", "Relu", opset=13), "models/old.onnx")
    save(chain("Relu", opset=14), "models/new.onnx")
    save(chain("Abs"), "models/other.onnx")
    Path("mine.yaml").write_text("name: mine\nops:\n  Relu: {versions: [13]}\n")
    cli("scan", "models")
    found = cli("ops", "Relu", "--backend", "mine.yaml", "--format", "json").json
    assert [found["census"][key] for key in ("total", "models", "nodes", "versions")] == [3, 2, 3, [13, 14]]
    assert [(b["versions"], b["nodes"], b["lacks"]) for b in found["backends"]] == [([13], 2, ["Relu-14"])]
    text = cli("ops", "Relu", "-b", "mine.yaml").out
    assert "2 of 3 models (66.7%), 3 nodes" in text
    assert "lacks Relu-14" in text
    assert "| mine | full | 13 | 2 |" in cli("ops", "Relu", "-b", "mine.yaml", "--format", "markdown").out
    rows = csv.DictReader(io.StringIO(cli("ops", "Relu", "-b", "mine.yaml", "--format", "csv").out))
    assert [row["version"] for row in rows if row["mine"] == "full"] == ["13"]


def test_names_as_people_type_them(cli):
    for typed, op in [
        ("onnx::Conv", "Conv"),
        ("scaler", "ai.onnx.ml.Scaler"),
        ("com.microsoft:Gelu", "com.microsoft.Gelu"),
    ]:
        assert cli("ops", typed, "-b", "executor", "--format", "json").json["op"] == op
    assert cli("ops", "Sofmax", "-b", "executor").refused("did you mean Softmax?")
