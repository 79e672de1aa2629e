"""`verify --fold` and `--lower`: the rewritten model runs, and the original says what is expected."""

import pytest

from onnxcov.rewriting import rewriter
from onnxcov.rewriting.records import Changes, Rewriting
from tests.models import parse, save

SIZED = """g (float[n] x) => (float[n] y) {
    size = Size(x)  count = Cast <to = 1> (size)  y = Div(x, count) }"""
FOLDING = "g (float[4] x) => (float[4] y) <float c = {2}> { e = Exp(c)  y = Mul(x, e) }"
FOLD = {"rewriting": Rewriting("constant"), "allowed": frozenset({"Mul"})}


def test_folded_operators_need_no_kernel(verify):
    assert verify(FOLDING, allowed=FOLD["allowed"]).status == "no-kernel"
    outcome = verify(FOLDING, **FOLD)
    assert (outcome.status, outcome.kernels) == ("verified", ("Mul",))


def test_static_folding_is_for_the_sizes_that_run(verify):
    outcome = verify(SIZED, rewriting=Rewriting("static"), allowed=frozenset({"Div"}), dims={"n": 7})
    assert (outcome.status, outcome.kernels, outcome.inputs) == ("verified", ("Div",), {"x": "float32[7]"})


@pytest.mark.parametrize("level", ["constant", "static"])
@pytest.mark.parametrize("no_runtime", ["", "none here"])
def test_a_rewrite_that_leaves_other_operators_fails_the_plan(verify, monkeypatch, level, no_runtime):
    monkeypatch.setattr(rewriter, "rewrite", lambda *_: Changes(unfolded=("Size node 'size': too hard",)))
    outcome = verify(SIZED, no_runtime, rewriting=Rewriting(level), allowed=frozenset({"Div"}))
    assert outcome.failed and "the plan does not hold" in outcome.reason
    assert "still uses Cast, Size (Size node 'size': too hard)" in outcome.reason


def test_a_rewrite_that_changes_the_outputs_is_a_mismatch(verify, monkeypatch):
    def faulty(model, *_):
        model.CopyFrom(parse("g (float[4] x) => (float[4] y) <float e = {7}> { y = Mul(x, e) }"))
        return Changes()

    monkeypatch.setattr(rewriter, "rewrite", faulty)
    outcome = verify(FOLDING, **FOLD)
    assert outcome.status == "mismatch" and "the rewrite is at fault" in outcome.reason


def test_the_command_runs_a_lowered_plan(cli, with_runtime):
    save(parse("g (float[4] x) => (float[4] y) { a = Relu(x)  y = Neg(a) }"), "models/a.onnx")
    cli("scan", "models")
    result = cli("verify", "--lower", "--have", "Max,Mul", "--budget", "0", "--format", "json")
    assert result.code == 0
    assert [(m["status"], m["kernels"]) for m in result.json["models"]] == [("verified", ["Max", "Mul"])]
