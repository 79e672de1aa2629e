"""One use against a profile, and the partitions of one model."""

from functools import partial

import pytest

from onnxcov.census.records import Use
from onnxcov.census.uses import count_uses
from onnxcov.coverage.partitions import flow_of, partition
from onnxcov.coverage.rewritten import judge_replaced, replacer
from onnxcov.coverage.support import judge, supports
from onnxcov.rewriting.records import Lowered, Rewriting
from tests.models import parse
from tests.profiles.reading import load


@pytest.fixture
def profile(tmp_path):
    return lambda text: load(tmp_path / "p.yaml", text)


def blockers(profile, graph, opset=18):
    uses = [occurrence.use for occurrence in count_uses(parse(graph, opset))]
    return [(b.unit.name, b.reason) for use in uses for b in judge(profile, use).blockers]


def test_a_version_is_the_schemas_and_an_opset_the_models(profile):
    graph = "g (float[1,2] x) => (float[2] y) { y = Squeeze(x) }"
    assert blockers(profile("- Squeeze: {versions: 11}"), graph, 12) == []
    assert blockers(profile("- Squeeze: {versions: 11}"), graph, 13) == [("Squeeze-13", "version")]
    assert blockers(profile("- Squeeze: {opsets: 11}"), graph, 12) == [("Squeeze-11", "version")]
    assert blockers(profile("opsets: 1-11\nops: [Squeeze]"), graph, 12) == [("opset 12", "version")]


def test_everything_that_is_missing_is_given_at_once(profile):
    graph = 'g (double[2] x, int64[2] p) => (double[4] y) { y = Pad<mode = "edge">(x, p) }'
    assert blockers(profile("- Pad: {versions: 13, types: float, attributes: {mode: reflect}}"), graph) == [
        ("Pad-18", "version"),
        ("Pad double", "type"),
        ("Pad mode=edge", "attribute"),
    ]


@pytest.mark.parametrize("attribute", ["", '<mode = "constant">', '<mode = "reflect">'])
def test_defaults_and_index_types_never_block(profile, attribute):
    graph = f"g (float[2] x, int64[2] p) => (float[4] y) {{ y = Pad{attribute}(x, p) }}"
    assert blockers(profile("- Pad: {types: float, attributes: {mode: reflect}}"), graph) == []


def test_attribute_values_compare_as_the_model_stores_them(profile):
    pool = "g (float[1,1,8,8] x) => (float[1,1,4,4] y) { y = MaxPool<kernel_shape = [%s]>(x) }"
    small = profile("- MaxPool: {attributes: {kernel_shape: [2, 3]}}\n- Elu: {attributes: {alpha: 0.1}}")
    assert blockers(small, pool % "2, 3") == []
    assert blockers(small, pool % "2, 5") == [("MaxPool kernel_shape=[2,5]", "attribute")]
    assert blockers(small, "g (float[2] x) => (float[2] y) { y = Elu<alpha = 0.1>(x) }") == []


def test_limits_hold_together_within_a_variant(profile):
    two = profile("- Relu: [{versions: 13, types: [float, int32]}, {versions: 14, types: float}]")
    assert blockers(two, "g (int32[2] x) => (int32[2] y) { y = Relu(x) }") == [("Relu int32", "type")]


def test_operands_by_type_parameter(profile):
    graph = "g (float[2] x, int32[1] i) => (float[1] y) { y = Gather(x, i) }"
    assert blockers(profile("- Gather: {operand_types: {Tind: int64}}"), graph) == [("Gather int32", "type")]
    assert blockers(profile("- Gather: {operand_types: {input 0: float}}"), graph) == []


def test_what_the_census_does_not_know_is_unchecked(profile):
    verdict = judge(profile("- Pad: {versions: 13, types: int8, attributes: {mode: edge}}"), Use("Pad"))
    assert verdict[:2] == ((), ())
    assert {kind.name for kind in verdict.unchecked} == {"version", "type", "attribute"}


def test_a_function_body_needs_its_operators(profile):
    graph = "g (float[2] x) => (float[2] y) { y = HardSwish(x) }"
    body = "- HardSwish: {through_body: true}\n- Mul\n"
    assert blockers(profile(body), graph) == [("HardSwish", "operator")]
    assert blockers(profile(body + "- HardSigmoid"), graph) == []


def test_constant_is_free_unless_the_profile_refuses_it(profile):
    assert supports(profile("- Abs"), Use("Constant"))
    assert not supports(profile("- Abs\n- Constant: no"), Use("Constant"))
    assert not supports(profile("free_constants: false\nops: [Abs]"), Use("Constant"))


@pytest.mark.parametrize(
    ("use", "untested"),
    [
        (Use("Erf", 13, 13), True),
        (Use("Det", 13, 11), False),
        (Use("Softmax", 11, 11, "float"), False),
        (Use("Softmax", 9, 1, "float"), True),
        (Use("Softmax", 13, 13, "double"), True),
    ],
)
def test_a_measured_profile_tells_untested_from_failed(profile, use, untested):
    text = "measured: true\nops:\n- Det: no\n- Softmax: {versions: 13, types: float, failed: {versions: 11}}"
    [blocker] = judge(profile(text), use).blockers
    assert blocker.untested == untested == ("untested" in blocker.detail)


@pytest.mark.parametrize(
    ("nodes", "partitions"),
    [
        ("a = Relu(x) y = Relu(a)", 1),
        ("y = Erf(x)", 0),
        ("a = Relu(x) b = Erf(a) y = Relu(b)", 2),
        ("a = Relu(x) b = Erf(a) y = Add(a, b)", 2),  # the shortcut cannot join the two
        ("a = Relu(x) b = Erf(x) y = Add(a, b)", 1),  # Erf can run first
        ("k = Constant<value = float[2] {1, 2}>() a = Erf(k) y = Add(a, x)", 1),
        ("a = Relu(x) y = If(c) <then_branch = t () => (float[2] r) { r = Relu(a) }, {else}>", 1),
        ("a = Relu(x) y = If(c) <then_branch = t () => (float[2] r) { r = Erf(a) }, {else}>", 2),
    ],
)
def test_partitions(nodes, partitions):
    nodes = nodes.replace("{else}", "else_branch = e () => (float[2] s) { s = Relu(x) }")
    flow = flow_of(parse(f"g (float[2] x, bool c) => (float[2] y) {{ {nodes} }}"))
    assert partition(flow, lambda use: use.op != "Erf").number == partitions


def test_a_lowered_use_has_the_caveats_of_its_steps(profile):
    ours = profile("- Mul: {restriction: rank 4 at most}")
    neg, sin = (
        found.use for found in count_uses(parse("g (float x) => (float y) { a = Neg(x)  y = Sin(a) }"))
    )

    def rewritten(use, rewriting):
        replacement = replacer(rewriting, partial(supports, ours))(use)
        return judge_replaced(ours, use, replacement, strict=False), set(replacement.lowered)

    assert rewritten(neg, Rewriting(lower=True)) == (judge(ours, Use("Mul")), {Lowered("Neg", ("Mul",))})
    assert rewritten(neg, Rewriting("static")) == (judge(ours, neg), set())
    assert rewritten(sin, Rewriting(lower=True)) == (judge(ours, sin), set())


def test_a_model_that_imports_no_opset_is_outside_any_range_of_them(profile):
    model = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    del model.opset_import[:]
    [found] = count_uses(model)
    assert [
        blocker.unit.name for blocker in judge(profile("opsets: 1-20\nops: [Relu]"), found.use).blockers
    ] == ["opset 0"]
    assert supports(profile("- Relu"), found.use)
