"""`plan --aim flops`, and the kernels that a roadmap says must be fast."""

import pytest

from tests.models import parse, save
from tests.profiles.reading import write

MODELS = {
    # 32 FLOPs in the product, and 4 in each of the next two.
    "heavy": """g (float[1,4] x, float[4,4] w) => (float[4] y) {
        a = MatMul(x, w) b = Erf(a) c = Relu(b) y = Squeeze(c) }""",
    "light": "g (float[4] x) => (float[4] y) { a = Relu(x) y = Neg(a) }",
    "unknown": "g (float[4] x) => (float[1,M] y) { b = NonZero(x) c = Cast<to = 1>(b) y = Sin(c) }",
}


@pytest.fixture
def plan(cli):
    for name, text in MODELS.items():
        save(parse(text), f"models/{name}.onnx")
    cli("scan", "models", "-j", "1")
    return lambda *arguments: cli("plan", "--aim", "flops", *arguments)


def shares(result):
    return [(step["op"], pytest.approx(step["flops_offloaded"])) for step in result.json["steps"]]


def test_a_target_is_the_mean_share_of_the_models_whose_cost_is_known(plan):
    result = plan("--target", "95%", "--format", "json")
    assert shares(result) == [("MatMul", 0.4), ("Relu", 0.7), ("Neg", 0.95)]
    assert [result.json[key] for key in ("aim", "proven", "with_flops", "covered", "total")] == [
        "flops",
        True,
        2,
        1,
        3,
    ]
    assert result.json["steps"][-1]["unlocked"] == ["light.onnx"]
    text = plan("--target", "95%").out
    assert "3 operators offload 95.0% of FLOPs." in text and "no smaller set reaches 95% of FLOPs" in text
    assert "not of models: the plan covers 1 of 3 whole" in text


def test_check_gives_the_same_share(cli, plan):
    write("npu.txt", "Erf")
    planned = plan("--backend", "npu.txt", "--budget", "1", "--format", "json").json
    write("later.txt", "Erf MatMul")
    before, after = cli("check", "-b", "npu.txt", "-b", "later.txt", "--format", "json").json["backends"]
    assert planned["already_offloaded"] == pytest.approx(before["flops_offloaded"])
    assert planned["flops_offloaded"] == pytest.approx(after["flops_offloaded"]) == 0.45


def test_weights_have_lowering_and_required_models(plan):
    write("weights.csv", "model,weight\nlight.onnx,9\n")
    assert shares(plan("--budget", "1", "--weights", "weights.csv", "--format", "json")) == [("Relu", 0.46)]
    lowered = ("--budget", "0", "--have", "Mul", "--lower")
    assert plan(*lowered, "--format", "json").json["flops_offloaded"] == 0.25
    assert "Lowered, not written: Neg." in plan(*lowered).out
    required = plan("--target", "10%", "--require", "heavy*", "--format", "json").json
    assert {step["op"] for step in required["steps"]} == {"MatMul", "Erf", "Relu", "Squeeze"}


def test_the_frontier(plan):
    points = plan("--frontier", "--format", "json").json["frontier"]
    assert [(point["weight"], point["covered"]) for point in points] == [
        (0.4, 0),
        (0.7, 0),
        (0.95, 1),
        (1, 1),
    ]


def test_refusals(plan):
    assert plan("--census", "zoo").refused("--aim flops: the FLOPs of no model of this census are known")
    assert plan("--never", "MatMul", "--target", "90%").refused("at most 60.0% of FLOPs can be offloaded")
    assert plan("--expect", "90%").code == 2


def test_a_roadmap_says_which_kernels_must_be_fast(cli, plan):
    roadmap = cli("roadmap", "--format", "json").json
    kernels = {kernel["op"]: kernel for stage in roadmap["milestones"] for kernel in stage["kernels"]}
    found = [kernels[op]["flops_share"] for op in ("MatMul", "Relu", "Squeeze", "Sin")]
    assert found == [0.4, 0.3, 0, None]
    assert kernels["MatMul"]["bytes_share"] == 96 / 160 / 2
    assert [(shape["inputs"], shape["flops_share"]) for shape in kernels["Relu"]["costliest_shapes"]] == [
        ([[4]], 0.25),
        ([[1, 4]], 0.05),
    ]
    text = cli("roadmap", "--have", "MatMul").out
    assert "run: MatMul (40.0% of FLOPs, 30.0% of bytes), Relu" in text
    assert "shapes     1x4, 4x4 (40.0% of FLOPs)" in text
