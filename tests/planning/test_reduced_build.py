"""The reduced-build config against the graph that ONNX Runtime really runs."""

import onnx
import pytest

from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.census.records import Use
from onnxcov.graph.inlining import opsets_from
from onnxcov.graph.walker import walk
from onnxcov.operators.names import operator_name
from onnxcov.operators.schemas import schema_version
from tests.planning.corpora import model, save, typed

HEAD = '<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1]>'
MODELS = {
    "body": "g (float[4] x) => (float[4] y) { y = HardSwish(x) }",
    "body for a type": "g (float16[4] x) => (float16[4] y) { y = Softmax(x) }",
    "casts": "g (float16[4] x) => (float16[4] y) { y = Erf(x) }",
    "the runtime's own body": "g (double[4] x) => (double[4] y) { y = com.microsoft.FastGelu(x) }",
    "subgraph": """g (float[4] x, bool c) => (float[4] y) { y = If(c) <
        then_branch = t () => (float[4] a) { a = Mish(x) },
        else_branch = e () => (float[4] b) { b = Neg(x) }> }""",
    "body with a subgraph": """g (seq(float[4]) x) => (seq(float[4]) y) {
        y = SequenceMap(x) <body = b (float[4] i) => (float[4] o) { o = Neg(i) }> }""",
    "fused": """g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1,2,3,4}, float[2] b = {1,2}> {
        p = MatMul(x, w)  s = Add(p, b)  y = Relu(s) }""",
    "layout": """g (float[1,1,4,4] x) => (float[1,1,2,2] y) <float[1,1,1,1] w = {2}> {
        c = Conv(x, w)  r = Relu(c)  y = MaxPool(r) <kernel_shape = [3,3]> }""",
    "quantised": """g (uint8[4] x) => (uint8[4] y) <float s = {0.5}, uint8 z = {0}> {
        d = DequantizeLinear(x, s, z)  r = Sigmoid(d)  y = QuantizeLinear(r, s, z) }""",
    "local function": """g (float[4] x) => (float[4] y) { y = com.microsoft.BiasGelu(x, x) }
        <domain: "com.microsoft", opset_import: ["": 18]> BiasGelu (a, b) => (c) { c = Add(a, b) }""",
}


def listed(cli, *options):
    lines = cli("roadmap", "--format", "ort", *options).out.splitlines()
    rows = (line.split(";") for line in lines if not line.startswith("#"))
    return {(operator_name(domain, op), int(n)) for domain, n, ops in rows for op in ops.split(",")}


def run_by_the_runtime(path, level):
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = getattr(runtime.GraphOptimizationLevel, level)
    options.optimized_model_filepath, options.log_severity_level = "optimised.onnx", 4
    runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    optimised = onnx.load("optimised.onnx")
    opsets = opsets_from(optimised.opset_import)
    nodes = (site.node for site in walk(optimised.graph))
    found = {(operator_name(node.domain, node.op_type), opsets[node.domain]) for node in nodes}
    return {(op, schema_version(op, opset) or opset) for op, opset in found}


@pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs ONNX Runtime")
@pytest.mark.parametrize("name", MODELS)
def test_the_config_lists_all_that_the_runtime_calls(cli, name):
    onnx.save(onnx.parser.parse_model(HEAD + MODELS[name]), "m.onnx")
    assert cli("scan", "m.onnx").code == 0
    config = listed(cli)
    for level in ("ORT_DISABLE_ALL", "ORT_ENABLE_EXTENDED", "ORT_ENABLE_ALL"):
        assert run_by_the_runtime("m.onnx", level) - config == set()


def test_it_lists_no_more_than_a_model_can_lead_to(cli):
    save(model("a", [typed("Sigmoid", 18, 13)]), model("b", [typed("HardSwish", 14, 14)]))
    assert listed(cli) == {("Sigmoid", 13), ("HardSwish", 14), ("HardSigmoid", 6), ("Mul", 14)}


def test_what_the_census_does_not_know_is_listed(cli):
    save(model("counted", [Use("HardSwish"), Use("Softmax", 13, 13)]))
    assert {("Cast", 13), ("Exp", 13), ("HardSigmoid", 6), ("Mul", 14)} <= listed(cli)
