"""Graphs without weights run, and their results stay apart from those on real weights."""

import json
from pathlib import Path

import onnx
import pytest

from onnxcov.base.optional import is_installed
from onnxcov.census import store
from onnxcov.census.loading import load_census
from onnxcov.census.records import Verification
from tests.sources.conftest import hub  # noqa: F401 (a fixture)
from tests.sources.samples import heavy, with_external_data

pytestmark = pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs onnxruntime")

JSON = ("--format", "json", "-j", "1")
SHIPPED = ("--census", "modern", "--select", "language/llama/genai-int4")


def only(outcome):
    [model] = outcome.json["models"]
    return model["status"], model["seeded_weights"], model["weak"]


def test_the_shipped_graphs_need_no_option(cli):
    text = cli("verify", *SHIPPED, "-j", "1").out
    assert "with seeded weights: matches ONNX Runtime" in text and "weak" not in text
    assert "1 of 1 model verified (1 with seeded weights)" in text


def test_a_local_graph_is_seeded_when_asked_and_never_counts_as_verified(cli):
    Path("m.onnx").write_bytes(with_external_data("absent.data"))
    cli("scan", "m.onnx")
    refused = cli("verify", *JSON)
    assert only(refused) == ("unavailable", False, False) and "--seed-weights" in refused.err
    assert only(cli("verify", "--seed-weights", *JSON)) == ("verified", True, False)
    assert cli("roadmap", "--format", "json").json["verified"] == 0
    real = Verification("mismatch", runtime="onnxruntime")
    store.save_verifications(Path("onnxcov.db"), {"m.onnx": real})
    assert only(cli("verify", "--seed-weights", "--on", "onnxruntime", *JSON))[:2] == ("verified", True)
    cli("scan", "m.onnx")
    [model] = load_census().models
    assert (model.verification, model.on_runtimes) == (None, (real,))
    assert [(r.runtime, r.status) for r in model.with_seeded_weights] == [
        ("", "verified"),
        ("onnxruntime", "verified"),
    ]


def test_weights_that_are_at_hand_are_used(cli):
    Path("m.onnx").write_bytes(with_external_data("here.data"))
    Path("here.data").write_bytes(bytes(16))
    cli("scan", "m.onnx")
    assert only(cli("verify", "--seed-weights", *JSON)) == ("verified", False, False)
    assert load_census().models[0].verification.status == "verified"


def test_cases_say_that_their_weights_are_seeded(cli):
    outcome = cli(
        "conform", *SHIPPED, "--op", "MatMulNBits", "--save-cases", "c", *JSON, "--on", "onnxruntime"
    )
    assert outcome.json["seeded_weights"] == outcome.json["cases"] > 0
    assert all(json.loads(path.read_text())["seeded_weights"] for path in Path("c").glob("*/case.json"))


@pytest.mark.parametrize("external", [False, True])
def test_a_model_on_the_hub_runs_by_its_graph_alone(cli, hub, external):  # noqa: F811
    model = onnx.load_from_string(heavy(each=2_000_000))
    model.graph.initializer.append(onnx.helper.make_tensor("at", 7, [300], bytes(8 * 300), raw=True))
    model.graph.node[-1].CopyFrom(onnx.parser.parse_node("v5 = Gather(v4, at)"))
    onnx.save(model, "m.onnx", save_as_external_data=external, location="m.onnx_data", size_threshold=0)
    files = {path.name: path.read_bytes() for path in Path().glob("m.onnx*")}
    hub.publish("a/b", files)
    cli("scan", "hf:a/b")
    before = hub.sent
    assert only(cli("verify", "--seed-weights", *JSON)) == ("verified", True, False)
    assert hub.sent - before < 0.05 * sum(map(len, files.values()))


@pytest.mark.parametrize(
    ("name", "status"),
    [("language/glm4_moe/torchscript-fp32", "verified"), ("diffusion/taesd/torchscript-fp16", "ran")],
)
def test_what_onnx_leaves_open_is_no_mismatch(cli, name, status):
    """The order of an unsorted TopK, and whether values between 16-bit nodes are rounded."""
    assert only(cli("verify", "--census", "modern", "--select", name, *JSON)) == (status, True, False)
