"""`--fold` and `--lower` in plans, roadmaps and verdicts."""

import random
from itertools import combinations

import pytest

from onnxcov.census.records import Use
from onnxcov.census.uses import count_uses
from onnxcov.operators.schemas import find_schema
from onnxcov.operators.types import ELEMENT_TYPES
from onnxcov.rewriting.lowering import Alternatives, LoweringSearch
from onnxcov.rewriting.records import Rewriting
from onnxcov.rewriting.replacements import replacements_for
from tests.models import parse, save
from tests.rewriting.samples import SAMPLERS
from tests.rewriting.test_rules import draw_model

LOWER = Rewriting(lower=True)
MODELS = {
    "dense": "g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1,2,3,4}, float[2] b = {1,2}> "
    "{ a = Gemm<transB=1>(x, w, b)  c = Dropout(a)  y = Tanh(c) }",
    "plain": "g (float[2,2] x) => (float[2,2] y) { a = MatMul(x, x)  b = Add(a, x)  y = Tanh(b) }",
    "shifted": "g (float x) => (float y) { c = Constant<value_float=0.5>()  s = Sin(c)  y = Sub(x, s) }",
    "sized": "g (float[N,2] x) => (float[N,2] y) "
    "{ s = Shape(x)  one = ConstantOfShape<value=float[1] {1}>(s)  y = Add(x, one) }",
}


@pytest.fixture
def scanned(cli):
    for name, text in MODELS.items():
        save(parse(text), f"models/{name}.onnx")
    assert cli("scan", "models").code == 0
    return cli


def planned(cli, *options):
    return {step["op"] for step in cli("plan", *options, "--format", "json").json["steps"]}


def test_each_flag_leaves_out_more(scanned):
    kept = {"Add", "Dropout", "Gemm", "MatMul", "Sub", "Tanh"}
    assert planned(scanned) == kept | {"Constant", "Sin", "Shape", "ConstantOfShape"}
    assert planned(scanned, "--fold") == kept | {"Shape", "ConstantOfShape"}
    assert planned(scanned, "--fold", "static") == kept
    assert len(planned(scanned, "--target", "100", "--fold=static", "--lower")) == 3
    assert {row["op"] for row in scanned("hist", "--fold", "STATIC", "--format", "json").json["ops"]} == kept


def test_fold_takes_no_model_for_its_value(scanned, tmp_path):
    (tmp_path / "ours.txt").write_text("Sub\n")
    rest = "models/shifted.onnx", "--backend", "ours.txt", "--format", "json"
    assert [scanned("check", *flags, *rest).json["covered"] for flags in ([], ["--fold"])] == [0, 1]
    assert scanned("plan", "--fold=sometimes").refused("--fold", "static")


def test_the_roadmap_says_what_is_lowered_and_what_the_steps_ask_of_a_kernel(scanned):
    options = "--never", "Gemm", "--lower", "--select", "dense*"
    roadmap = scanned("roadmap", *options, "--format", "json").json
    [milestone] = roadmap["milestones"]
    assert milestone["lowered"] == [
        {"op": "Dropout", "into": [], "models": 1},
        {"op": "Gemm", "into": ["Add", "MatMul"], "models": 1},
    ]
    assert {kernel["op"]: kernel["nodes"] for kernel in milestone["kernels"]} == {
        "Add": 1,
        "MatMul": 1,
        "Tanh": 1,
    }
    assert all(kernel["types"] == ["float"] for kernel in milestone["kernels"])
    assert roadmap["through_rewriting"] == ["dense.onnx"]
    for output_format in ("text", "markdown"):
        assert (
            "Lower Gemm to Add, MatMul, for 1 model"
            in scanned("roadmap", *options, "--format", output_format).out
        )


def test_costs_decide_between_writing_and_lowering(scanned, tmp_path):
    options = "--lower", "--select", "dense*", "--target", "100"
    assert planned(scanned, *options) == {"Gemm", "Tanh"}
    (tmp_path / "costs.csv").write_text("op,cost\nGemm,5\n")
    assert planned(scanned, *options, "--costs", "costs.csv") == {"Add", "MatMul", "Tanh"}


def test_a_backend_that_lacks_a_type_lowers_just_that_use(cli, tmp_path):
    save(parse("g (double[4] x) => (double[4] y) { y = Relu(x) }"), "models/wide.onnx")
    (tmp_path / "ours.yaml").write_text("name: ours\nops:\n  - Max\n  - Relu: {types: [float]}\n")
    cli("scan", "models")
    assert cli("plan", "-b", "ours.yaml", "--format", "json").json["already_covered"] == 0
    assert cli("plan", "-b", "ours.yaml", "--lower", "--format", "json").json["already_covered"] == 1
    [model] = cli("verify", "-b", "ours.yaml", "--lower", "--format", "json").json["models"]
    assert (model["status"], model["kernels"]) == ("verified", ["Max"])


def test_a_lowered_plan_is_verified_with_its_kernels_alone(scanned):
    options = "--target", "100", "--fold", "static", "--lower"
    result = scanned("verify", *options, "-j", "1", "--format", "json").json
    assert [model["status"] for model in result["models"]] == ["verified"] * len(MODELS)
    assert {op for model in result["models"] for op in model["kernels"]} == planned(scanned, *options)


def test_bare_counts_fold_nothing_and_lower_only_without_preconditions(cli, tmp_path):
    rows = [f"{op},{op}" for op in ("HardSwish", "Gemm", "Dropout", "Squeeze", "BatchNormalization", "Shape")]
    (tmp_path / "counts.csv").write_text("\n".join(["model,op", *rows]))
    options = (
        "--census",
        "counts.csv",
        "--have",
        "HardSigmoid,Mul,Add,MatMul,Transpose,Reshape",
        "--format",
        "json",
    )
    folded, lowered = cli("plan", *options, "--fold"), cli("plan", *options, "--lower")
    assert folded.json["already_covered"] == 0 and "cannot tell" in folded.err
    assert (
        lowered.json["through_rewriting"] == ["Gemm", "HardSwish"] and "without preconditions" in lowered.err
    )


def test_lowering_saves_a_quarter_of_the_operators_for_half_of_the_real_models(cli, shared):
    cli("scan", shared / "models")
    options = "--select", "*.onnx", "--target", "50"
    assert len(planned(cli, *options, "--lower")) <= 0.75 * len(planned(cli, *options))


def test_a_string_is_not_copied_by_multiplying():
    [(use, *_)] = count_uses(parse("g (string[2] x) => (string[2] y) { y = Identity(x) }"))
    assert [recipe.rule for recipe in replacements_for(use)] == ["copy_by_cast", "copy_by_reshape"]


def test_a_gemm_of_unknown_attributes_may_need_every_step():
    [recipe] = replacements_for(Use("Gemm", 17, 13))
    assert {step.use.op for step in recipe.steps} == {"Transpose", "Mul", "MatMul", "Add"}


def test_two_operators_cannot_stand_in_for_each_other():
    [(use, *_)] = count_uses(parse("g (float[2] x) => (bool[2] y) { y = Greater(x, x) }"))
    assert Alternatives(LOWER, lambda use: {frozenset([use.op])}).clauses(use) == {
        frozenset(["Greater", "Less"])
    }
    assert LoweringSearch(LOWER, lambda use: False).lowering(use) is None


@pytest.mark.parametrize("op", sorted(SAMPLERS))
def test_the_planner_counts_a_use_as_met_exactly_when_the_rewriter_finds_a_way(op):
    rng = random.Random(op)
    for seed in range(3):
        [use] = [found.use for found in count_uses(draw_model(op, seed)[0]) if found.use.op == op]
        clauses = Alternatives(LOWER, lambda use: {frozenset([use.op])}).clauses(use)
        assert not any(one <= other or other <= one for one, other in combinations(clauses, 2))
        units = sorted({op}.union(*clauses) - {op})
        for share in (0.3, 0.6, 0.8, 0.9, 1.0):
            written = {unit for unit in units if rng.random() < share}
            way = LoweringSearch(LOWER, lambda use, written=written: use.op in written).lowering(use)
            assert (LOWER.drops(use) or bool(way)) == all(clause & written for clause in clauses)


@pytest.mark.parametrize("op", sorted(SAMPLERS))
def test_a_damaged_or_unusual_use_raises_nothing_and_gets_only_valid_steps(op):
    rng = random.Random(op)
    junk = (
        0,
        -1,
        2**40,
        1.5,
        "inf",
        "text",
        "<list>",
        "<graph>",
        "<float tensor>",
        (),
        (0, 0),
        (9, -9),
        ("a",),
    )
    for seed in range(2):
        [use] = [found.use for found in count_uses(draw_model(op, seed)[0]) if found.use.op == op]
        dtype = rng.choice([*ELEMENT_TYPES, "string", "seq(float)", None, None])
        names = [name for name, _ in use.attributes] or ["axis"]
        for odd in (
            use._replace(dtype=dtype, inputs=(dtype,) * len(use.inputs), outputs=(dtype,) * len(use.outputs)),
            use._replace(ranks=tuple(rng.choice([None, 0, 1, 7, 70]) for _ in use.inputs)),
            use._replace(
                attributes=tuple({**dict(use.attributes), rng.choice(names): rng.choice(junk)}.items())
            ),
            use._replace(opset=rng.choice([1, 5, 6, 29, 99]), outputs=rng.choice([(), ("",), use.outputs])),
        ):
            for step in (step for recipe in replacements_for(odd) for step in recipe.steps):
                assert find_schema(step.use.op, step.use.opset)
