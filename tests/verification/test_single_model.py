"""Each status of one model, and that a wrong kernel is found."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from onnxcov.executor.interpreter import Executor
from onnxcov.testdata.files import DataSet
from onnxcov.verification import on_executor
from tests.models import chain, parse, save
from tests.verification import faulty_kernels
from tests.verification.data_sets import write_data_set

BRANCH = """g (float[8] x) => (float[8] y) {
    yes = Constant <value = bool {1}> ()
    y = If (yes) <then_branch = t () => (float[8] a) { s = Sin(x)  a = Relu(s) },
                  else_branch = e () => (float[8] b) { b = Cos(x) }>
}"""
HIDING = """g (float[1, 2, 3, 3] x) => (float[1, 2, 3, 3] y)
    <float[2] ones = {1, 1}, float zero = {0}> {
    n = BatchNormalization(x, ones, ones, ones, ones)
    y = Mul(n, zero)
}"""
QUANTISED = """g (float[999] x) => (float[999] y) <float scale = {0.01}, uint8 zero = {128}> {
    q = QuantizeLinear(x, scale, zero)
    y = DequantizeLinear(q, scale, zero)
}"""
X = np.float32([-1, 2, -3, 4])


def store(folder, model, inputs, outputs, number=0):
    write_data_set(folder / f"test_data_set_{number}", model.graph, DataSet("", inputs, outputs))


def test_kernels_are_those_that_really_ran(verify):
    outcome = verify(BRANCH)
    assert (outcome.status, outcome.weak) == ("verified", False)
    assert outcome.kernels == ("Constant", "If", "Relu", "Sin")


@pytest.mark.parametrize("most_bytes", [1 << 30, 0], ids=["whole", "one node at a time"])
def test_a_wrong_kernel_is_a_mismatch_at_its_node(verify, monkeypatch, most_bytes):
    monkeypatch.setattr(on_executor, "MOST_BYTES_AT_ONCE", most_bytes)
    outcome = verify(chain("Sin", "Relu", "Exp"), overrides={"Relu": faulty_kernels.leaky})
    assert (outcome.status, outcome.node) == ("mismatch", "Relu node 'v2'")
    assert verify(BRANCH, overrides={"Relu": faulty_kernels.leaky}).node.startswith("Relu node 'a'")
    assert verify(chain("Sin", "Relu")).each_node and not verify(chain("Sin"), each_node=False).each_node


def test_a_quantiser_that_truncates_is_wrong_though_never_by_more_than_a_step(verify):
    assert verify(QUANTISED).status == "verified"
    assert (
        verify(QUANTISED, overrides={"QuantizeLinear": faulty_kernels.truncating}).node
        == "QuantizeLinear node 'q'"
    )


def test_equal_outputs_are_weak_evidence_and_each_node_sees_behind_them(verify):
    overrides = {"BatchNormalization": faulty_kernels.batch_norm_without_mean}
    outcome = verify(HIDING)
    assert (outcome.status, outcome.weak) == ("verified", True) and "all equal" in outcome.reason
    assert verify(HIDING, overrides=overrides, each_node=False).node == "BatchNormalization node 'n'"


def test_rounding_that_adds_up_is_no_mismatch_but_weak_evidence(verify):
    chaotic = "g (float[99] x) => (float[99] y) <float k = {1e6}> { e = Exp(x)  m = Mul(e, k)  y = Sin(m) }"
    outcome = verify(chaotic, overrides={"Exp": faulty_kernels.exp_one_place_off})
    assert (outcome.status, outcome.weak) == ("verified", True) and "rounding adds up" in outcome.reason
    assert outcome.accumulated_rounding and not verify(chain("Relu")).accumulated_rounding


def test_outputs_of_nan_are_weak_evidence(verify):
    outcome = verify(chain("Exp", "Neg", "Sqrt"))
    assert outcome.weak and "all NaN" in outcome.reason


def test_stored_outputs_come_first_and_every_data_set_counts(verify, tmp_path):
    model = chain("Relu")
    store(tmp_path, model, {"v0": X}, {"v1": np.maximum(X, 0)})
    outcome = verify(model, no_runtime="none here")
    assert (outcome.status, outcome.each_node) == ("verified", False) and "test_data_set_0" in outcome.reason
    store(tmp_path, model, {"v0": X}, {"v1": X}, number=1)
    outcome = verify(model)
    assert outcome.status == "mismatch" and "test_data_set_1" in outcome.reason
    assert "the expected outputs may be wrong" in outcome.reason


def test_data_beside_two_models_counts_unless_it_is_the_others(verify, tmp_path):
    store(tmp_path, chain("Neg"), {"v0": X}, {"v1": -X})
    save(chain("Neg"), tmp_path / "other.onnx")
    outcome = verify(chain("Relu"))
    assert outcome.status == "verified" and outcome.reason.endswith("the stored outputs are other.onnx's")
    assert verify("g (float[9] x) => (float[9] y) { y = Relu(x) }").reason == "matches ONNX Runtime"
    save(chain("Sin"), tmp_path / "other.onnx")
    assert verify(chain("Relu")).status == "mismatch"
    store(tmp_path, chain("Neg"), {"v0": X[:3]}, {"v1": X[:3]})
    assert verify(chain("Relu")).status == "no-inputs"


def test_stored_outputs_count_with_an_input_missing_or_a_size_given(verify, tmp_path):
    model = parse("g (float[n] x, float[n] z) => (float[n] y) { y = Add(x, z) }")
    store(tmp_path, model, {"x": X}, {"y": X})
    outcome = verify(model)
    assert outcome.status == "no-inputs" and "no input 'z'" in outcome.reason
    store(tmp_path, model, {"x": X, "z": X}, {"y": X})
    assert verify(model, dims={"n": 7}).status == "mismatch"
    store(tmp_path / "model", model, {"x": X, "z": X}, {"y": X + X})
    assert verify(model).status == "mismatch"
    store(tmp_path, model, {"x": X, "z": X}, {"y": X + X})
    outcome = verify(model, dims={"n": 7})
    assert (outcome.status, outcome.inputs["x"]) == ("verified", "float32[7]")


def test_an_opset_that_is_imported_twice_counts_at_its_highest(verify):
    model = parse("g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax <axis = 1> (x) }")
    model.opset_import.add(domain="", version=11)
    x = np.zeros((2, 3, 4), np.float32)
    assert np.allclose(Executor(model).run({"x": x})["y"], 1 / 3)
    assert verify(model).status == "verified"


def test_damaged_or_unfitting_data_is_no_inputs(verify, tmp_path):
    store(tmp_path, chain("Relu"), {"v0": X[:3]}, {})
    assert "is float32[3], but the model takes float32[4]" in verify(chain("Relu")).reason
    (tmp_path / "test_data_set_0/input_0.pb").write_bytes(b"\xff" * 9)
    outcome = verify(chain("Relu"))
    assert outcome.status == "no-inputs" and "input_0.pb" in outcome.reason


def test_with_nothing_to_compare_it_only_ran(verify):
    outcome = verify(chain("Relu"), no_runtime="none here")
    assert (outcome.status, outcome.reason) == ("ran", "nothing to compare with: none here")
    outcome = verify(chain("RandomNormalLike", "Relu"))
    assert outcome.status == "ran" and "draws random values" in outcome.reason


def test_nodes_after_a_random_one_are_still_checked(verify):
    model = parse("g (float[99] x) => (float[99] y) { r = RandomNormalLike(x)  y = Relu(r) }")
    assert verify(model, overrides={"Relu": faulty_kernels.leaky}).node == "Relu node 'y'"


def test_an_operator_that_is_not_allowed_is_named_even_in_a_branch_not_taken(verify):
    outcome = verify(BRANCH, allowed=frozenset({"Constant", "If", "Relu", "Sin"}))
    assert (outcome.status, outcome.kernels) == ("no-kernel", ()) and outcome.reason.endswith("Cos")


def test_dims_and_inputs_override(verify, tmp_path):
    model = "g (float[n, 2] x, float[n, 2] z) => (float[n, 2] y) { y = Add(x, z) }"
    assert verify(model, dims={"n": 5}).inputs == {"x": "float32[5, 2]", "z": "float32[5, 2]"}
    np.savez(tmp_path / "some.npz", x=np.eye(7, 2))
    assert verify(model, inputs=tmp_path / "some.npz").inputs == {"x": "float32[7, 2]", "z": "float32[7, 2]"}
    np.savez(tmp_path / "some.npz", X=np.eye(7, 2))
    assert "has no input 'X'; it takes x, z" in verify(model, inputs=tmp_path / "some.npz").reason


def test_sizes_are_tried_until_one_suits(verify):
    model = "g (float[n] x) => (float[a, b] y) <int64[2] shape = {%d, -1}> { y = Reshape(x, shape) }"
    assert verify(model % 32).inputs == {"x": "float32[32]"}
    both = model.replace("[n] x", "[frames] x, int64[1, tokens] decoder_input_ids") % 3000
    assert verify(both).inputs == {"x": "float32[3000]", "decoder_input_ids": "int64[1, 32]"}
    outcome = verify(model % 79)
    assert outcome.status == "no-inputs" and "give --dim or --inputs" in outcome.reason
    assert verify(model % 79, dims={"n": 158}).status == "verified"


def test_a_model_that_both_refuse_is_an_error_at_its_node(verify):
    outcome = verify("g (float[n, 3] x, float[4] z) => (float[n, 3] y) { y = Add(x, z) }")
    assert (outcome.status, outcome.node) == (
        "error",
        "Add node 'y'",
    ) and "refuses the model" in outcome.reason


def test_shapes_too_large_to_allocate_are_refused(verify):
    filled = """g (float[n] x) => (float[a, b] y) <int64[2] shape = {1000000000, 1000000000}> {
        y = ConstantOfShape(shape) }"""
    outcome = verify(filled, no_runtime="none here")
    assert outcome.status == "error" and "too large" in outcome.reason
    outcome = verify("g (float[99999, 99999] x) => (float[a, b] y) { y = Relu(x) }")
    assert outcome.status == "no-inputs" and "over the limit" in outcome.reason


def weighted(**stored):
    model = parse("g (float[4] x) => (float[4] y) <float[4] w = {1, 2, 3, 4}> { y = Add(x, w) }")
    weight = model.graph.initializer[0]
    weight.ClearField("float_data")
    for key, value in stored.items():
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.append(onnx.StringStringEntryProto(key=key, value=value))
    return model


def test_weights_that_are_absent_are_unavailable(verify, tmp_path):
    assert verify(weighted()).status == "unavailable"
    outcome = verify(weighted(location="w.bin"))
    assert outcome.status == "unavailable" and "'w.bin' is missing" in outcome.reason
    X.tofile(tmp_path / "w.bin")
    assert verify(weighted(location="w.bin")).status == "verified"


def test_external_data_may_not_leave_the_folder(verify, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "w.bin"
    X.tofile(outside)
    (tmp_path / "link.bin").symlink_to(outside)
    for location in (str(outside), f"../{outside.parent.name}/w.bin", "link.bin"):
        for settings in ({}, {"substitute": save(chain("Relu"), tmp_path / "other.onnx")}):
            outcome = verify(weighted(location=location), **settings)
            assert outcome.status == "error" and "the model's folder" in outcome.reason


def test_a_loop_counter_has_its_declared_rank(verify):
    model = """g (float[3, 2] x) => (float[3, 2] y) <int64 n = {3}, bool yes = {1}, int64[1] zero = {0}> {
        y = Loop (n, yes) <body = b (int64[1] i, bool c) => (bool d, float[2] row) {
            d = Identity(c)  at = Squeeze(i, zero)  row = Gather(x, at) }>
    }"""
    assert verify(model).status == "verified"


def test_the_last_of_two_constants_of_one_name_holds(verify):
    model = """g (float[4] x) => (float[4] y) {
        c = Constant <value = float {12}> ()  y = Div(x, c)  c = Constant <value = float {2}> () }"""
    assert verify(model).reason == "matches ONNX Runtime"


@pytest.mark.parametrize("no_runtime", ["", "none here"])
def test_a_substitute_is_held_to_the_original(verify, tmp_path, no_runtime):
    original = "g (float[n] x) => (float[n] y) { y = Neg(x) }"
    other = "g (float[5] x) => (float[5] y) <float c = {%d}> { y = Mul(x, c) }"
    settings = {
        "no_runtime": no_runtime,
        "allowed": frozenset({"Mul"}),
        "substitute": tmp_path / "out/o.onnx",
    }
    save(parse(other % -1), settings["substitute"])
    outcome = verify(original, **settings)
    assert (outcome.failed, outcome.kernels, outcome.inputs) == (False, ("Mul",), {"x": "float32[5]"})
    save(parse(other % -2), settings["substitute"])
    outcome = verify(original, **settings)
    assert outcome.status == "mismatch" and "the rewrite" in outcome.reason


@pytest.mark.parametrize(("width", "keys"), [(64, "k, k"), (128, '"", ""')], ids=["apart", "packed"])
def test_a_free_head_size_follows_from_the_projection(verify, width, keys):
    cache = "float[batch_size, 2, past_sequence_length, kv_cache_dim]"
    model = parse(
        f"""g (float[1, 1, 32] k, float[32, {width}] w, {cache} past_key, {cache} past_value,
               int32[1] last, int32 total) => (float[1, 1, 64] y) {{
            q = MatMul(k, w)
            y, a, b = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2>
                (q, {keys}, past_key, past_value, last, total) }}""",
        **{"com.microsoft": 1},
    )
    outcome = verify(model)
    assert outcome.status == "verified" and outcome.inputs["past_key"].endswith(", 16]")


@pytest.mark.parametrize(
    ("free", "kernel", "rows", "found"),
    [("frames", "2", 21, "42"), ("height, width", "3, 3", 49, "21, 21")],
    ids=["sound", "image"],
)
def test_sizes_follow_from_a_table_of_positions(verify, free, kernel, rows, found):
    model = parse(f"""g (float[1, 1, {free}] x, float[4, 1, {kernel}] w) => (float[1, n, 4] y)
        <int64[3] flat = {{1, 4, -1}}> {{
        c = Conv <strides = [{kernel}]> (x, w)  r = Reshape(c, flat)  t = Transpose <perm = [0, 2, 1]> (r)
        y = Add(t, positions) }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(rows, 4, dtype="f"), "positions"))
    outcome = verify(model)
    assert outcome.status == "verified"
    assert outcome.inputs["x"] == f"float32[1, 1, {found}]"


def test_quantised_weights_fix_sizes_too(verify):
    model = """g (float[1, features, 4] x) => (int32[1, 1, 4] y) <uint8[1, 5, 1] w = {1, 2, 3, 4, 5}> {
        q, scale, zero = DynamicQuantizeLinear(x)  y = ConvInteger(q, w, zero) }"""
    assert verify(model).inputs == {"x": "float32[1, 5, 4]"}
