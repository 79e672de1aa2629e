"""The built-in profile of ONNX Runtime, compared with what the runtime really loads."""

import json
from types import SimpleNamespace

import pytest

from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.census.uses import count_uses
from onnxcov.coverage.support import supports
from onnxcov.profiles.loading import resolve_backend
from tests.models import parse, save

pytestmark = pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs onnxruntime")


def loads(model):
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        runtime.InferenceSession(model.SerializeToString(), options)
    except Exception:
        return False
    return True


def test_verdicts_agree_with_the_runtime():
    cases = [
        *((op, opset, "float") for op in ("Relu(x)", "Add(x, x)") for opset in (1, 6, 7, 14, 99)),
        *(("Relu(x)", 14, dtype) for dtype in ("float16", "double", "int8", "int16", "int64", "bfloat16")),
        *((op, 20, dtype) for op in ("HardSwish(x)", "Mish(x)", "Erf(x)") for dtype in ("float", "double")),
    ]
    profile, agreed = resolve_backend("onnxruntime"), set()
    for node, opset, dtype in cases:
        model = parse(f"g ({dtype}[2] x) => ({dtype}[2] y) {{ y = {node} }}", opset)
        loaded = loads(model)
        assert all(supports(profile, o.use) for o in count_uses(model)) == loaded, (node, opset, dtype)
        agreed.add(loaded)
    assert agreed == {True, False}


def test_relu_on_int64_is_blocked_for_its_type(cli):
    save(parse("g (int64[2] x) => (int64[2] y) { y = Relu(x) }", 14), "m.onnx")
    [blocker] = cli("check", "m.onnx", "-b", "onnxruntime#cpu", "--format", "json").json["models"][0][
        "blockers"
    ]
    assert (blocker["op"], blocker["reason"], blocker["type"]) == ("Relu", "type", "int64")


def test_a_provider_that_is_not_installed(cli):
    assert cli("backends", "show", "onnxruntime#abacus").refused("lists kernels only for", "CPU")


def test_real_files(cli, shared):
    expected = json.loads((shared / "models/expected.json").read_text())
    expected = expected.get("models", expected)
    result = cli(
        "check", shared / "models", "--select", "*.onnx", "-b", "onnxruntime", "--format", "json"
    ).json
    assert result["total"] == 124
    refused = {m["name"] for m in result["models"] if expected[m["name"]]["onnxruntime"] == "refuses"}
    blocked = {model["name"] for model in result["models"] if not model["covered"]}
    assert blocked <= refused
    assert {name.rpartition("/")[2] for name in refused - blocked} == {
        "starry-night-fp16.onnx",  # shapes that do not broadcast
        "nested_if_loop_if_scan.onnx",  # a branch of If with inputs
        "phi3_5_mini_graph_only.onnx",  # no weights beside it
        "phi4_mini_graph_only.onnx",
    }
    case = cli("check", shared / "cases/relu_on_int64", "-b", "onnxruntime", "--format", "json").json
    assert [blocker["reason"] for blocker in case["models"][0]["blockers"]] == ["type"]


def test_a_failure_on_made_up_parameters_blocks_nothing(cli):
    graph = """g (float[1,8] x) => (float[?,?] y) <int64[2] a = {0, 0}, int64[2] b = {0, 2}> {
        p = Concat<axis = 0>(a, b)  y = Pad<mode = "reflect">(x, p) }"""
    assert cli("check", save(parse(graph), "m.onnx"), "-b", "onnxruntime", "--fail-under", "100%").code == 0


def test_a_provider_without_a_registry_names_what_to_use(cli, monkeypatch):
    state = import_onnxruntime().capi._pybind_state
    copies = [SimpleNamespace(provider="TensorrtExecutionProvider", op_name="MemcpyToHost")]
    kernels = state.get_all_opkernel_def() + copies
    monkeypatch.setattr(state, "get_all_opkernel_def", lambda: kernels)
    refusal = cli("check", "--census", "zoo", "-b", "onnxruntime#TensorRT")
    assert refusal.refused("--backend tensorrt", "--on onnxruntime:provider=tensorrt")
