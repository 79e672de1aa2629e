"""Wrong kernels and wrong expectations that lie close to what a tolerance allows."""

import numpy as np
import pytest
from onnx import numpy_helper

from onnxcov.executor.kernels.signal import stft
from onnxcov.verification import on_executor
from tests.models import chain, parse, save
from tests.verification import faulty_kernels
from tests.verification.test_single_model import X, store

RIGHT = np.maximum(X, 0)
ONE_STEP = """g (float[9999] x) => (float[9999] y) <float scale = {0.01}, uint8 zero = {128}> {
    q = QuantizeLinear(x, scale, zero)  d = DequantizeLinear(q, scale, zero)  y = Sin(d) }"""
BY_WHOLE_OR_NODE = pytest.mark.parametrize("most_bytes", [1 << 30, 0], ids=["whole", "one node at a time"])


def stored(model, **arrays):
    model = parse(model)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    return model


@pytest.mark.parametrize("no_runtime", ["", "none here"])
@pytest.mark.parametrize(
    "wrong",
    [
        RIGHT * np.float32(1.001),
        RIGHT + np.float32([1e-3, 0, 0, 0]),
        RIGHT * np.float32([1, np.nan, 1, 1]),
        RIGHT[::-1],
        RIGHT[None],
        RIGHT[:0],
        RIGHT.astype(np.float64),
        RIGHT.astype(np.int32),
    ],
)
def test_a_wrong_output_in_the_second_data_set(verify, tmp_path, wrong, no_runtime):
    for number, output in enumerate([RIGHT, wrong, RIGHT]):
        store(tmp_path, chain("Relu"), {"v0": X}, {"v1": output}, number)
    outcome = verify(chain("Relu"), no_runtime)
    assert outcome.status == "mismatch" and "test_data_set_1" in outcome.reason


@pytest.mark.parametrize("fill", [-1e4, -65504, -1e9])
@pytest.mark.parametrize("last", ["Softmax", "Identity"])
def test_an_attention_mask_hides_no_fault(verify, fill, last):
    text = f"g (float[8, 8] x) => (float[8, 8] y) {{ s = Mul(x, k)  m = Add(s, mask)  y = {last}(m) }}"
    model = stored(text, k=np.float32(0.3), mask=np.triu(np.full((8, 8), fill, np.float32), 1))
    assert verify(model).status == "verified"
    assert verify(model, overrides={"Add": faulty_kernels.add_without_first}).node == "Add node 'm'"


@BY_WHOLE_OR_NODE
def test_a_fault_within_each_nodes_tolerance_is_not_taken_for_rounding(verify, monkeypatch, most_bytes):
    monkeypatch.setattr(on_executor, "MOST_BYTES_AT_ONCE", most_bytes)
    nodes = " ".join(f"v{i + 1} = Mul(v{i}, k)" for i in range(20))
    model = stored(f"g (float16[99] v0) => (float16[99] v20) {{ {nodes} }}", k=np.float16(1.01))
    assert verify(model).status == "verified"
    assert verify(model, overrides={"Mul": faulty_kernels.mul_a_little_high}).node == "Mul node 'v1'"
    assert verify(ONE_STEP, overrides={"QuantizeLinear": faulty_kernels.rounding_up_early}).node.endswith(
        "'q'"
    )


def test_sixteen_bits_widen_only_the_outputs_that_they_reach(verify, tmp_path):
    model = parse("""g (float[4] x) => (float[4] coarse, float[4] fine) <bool yes = {1}> {
        half = Cast <to = 10> (x)
        coarse = If (yes) <then_branch = t () => (float[4] a) { a = Cast <to = 1> (half) },
                           else_branch = e () => (float[4] b) { b = Neg(x) }>
        fine = Relu(x) }""")
    store(tmp_path, model, {"x": X}, {"coarse": X * np.float32(1.003), "fine": RIGHT})
    assert verify(model).status == "verified"
    store(tmp_path, model, {"x": X}, {"coarse": X, "fine": RIGHT * np.float32(1.003)})
    assert verify(model).status == "mismatch"


@BY_WHOLE_OR_NODE
def test_rounding_may_add_up_inside_a_branch_but_the_branch_must_be_right(verify, monkeypatch, most_bytes):
    monkeypatch.setattr(on_executor, "MOST_BYTES_AT_ONCE", most_bytes)
    merged = """g (float[99] x, bool[1] cached) => (float[99] y) <float k = {1e6}> {
        chosen = If (cached) <
            then_branch = t () => (float[99] a) { e = Exp(x)  m = Mul(e, k)  a = Sin(m) },
            else_branch = f () => (float[99] b) { b = Cos(x) }>
        y = Relu(chosen) }"""
    rounding = {"Exp": faulty_kernels.exp_one_place_off}
    outcome = verify(merged, overrides=rounding)
    assert (outcome.status, outcome.weak) == ("verified", True) and "rounding adds up" in outcome.reason
    assert verify(merged, overrides={"If": faulty_kernels.other_branch}).status == "mismatch"
    assert verify(merged, overrides=rounding | {"Relu": faulty_kernels.leaky}).node == "Relu node 'y'"
    assert verify(merged, overrides={"Sin": faulty_kernels.leaky}).node.startswith("Sin node 'a'")


def test_a_rewrite_may_round_differently_but_not_be_wrong(verify, tmp_path, monkeypatch):
    text = """g (float[99] x) => (float[99] y, float[2] w)
        <float c = {%s}, float k = {1e6}, float[2] w = {1, %d}> { d = %s(x, c)  m = Mul(d, k)  y = Sin(m) }"""

    def rewritten(factor, stored_output=2):
        other = save(parse(text % (factor, stored_output, "Mul")), tmp_path / "out/other.onnx")
        return verify(text % (3, 2, "Div"), substitute=other)

    outcome = rewritten(0.33333334)
    assert (outcome.status, outcome.weak) == ("verified", True) and "each replacement" in outcome.reason
    outcome = rewritten(0.33335)
    assert outcome.status == "mismatch" and outcome.reason.endswith("at fault, first at Mul node 'd'")
    assert rewritten(0.33333334, stored_output=3).status == "mismatch"
    monkeypatch.setattr(on_executor, "MOST_BYTES_AT_ONCE", 0)
    outcome = rewritten(0.33333334)
    assert outcome.status == "mismatch" and outcome.reason.endswith("too large to tell which")


@pytest.mark.parametrize("last", ["Sin", "Softmax"])
def test_precision_that_the_runtime_keeps_between_nodes_is_no_fault_of_ours(verify, last):
    text = f"g (float16[999] x) => (float16[999] y) {{ m = Mul(x, k)  y = {last}(m) }}"
    model = stored(text, k=np.float16(389))
    assert verify(model, each_node=True).status == "verified"
    assert verify(model, overrides={last: faulty_kernels.leaky}).node == f"{last} node 'y'"


def test_the_runtime_loses_no_update_where_it_could_have_threads(verify, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    text = """g (float[2048, 1024] x) => (float[2, 1024] y) { y = ScatterND <reduction = "add"> (d, i, x) }"""
    model = stored(text, d=np.zeros((2, 1024), np.float32), i=np.arange(2048).reshape(-1, 1) % 2)
    assert [verify(model).reason for _ in range(3)] == ["matches ONNX Runtime"] * 3


@BY_WHOLE_OR_NODE
@pytest.mark.parametrize(
    "nodes",
    [
        "s = Sin(x)  y = Sign(s)",
        "s = Sin(x)  y = Cos(x)",
        "h = Cast <to = 10> (x)  s = Sin(h)  y = Cast <to = 1> (s)",
        """yes = Constant <value = bool {1}> ()
           y = If (yes) <then_branch = t () => (float[99] a) { s = Sin(x)  a = Sign(s) },
                         else_branch = e () => (float[99] b) { b = Cos(x) }>""",
    ],
    ids=["scale lost", "dead", "float16", "in a branch"],
)
def test_a_kernel_that_is_one_percent_off_where_the_outputs_hide_it(verify, monkeypatch, most_bytes, nodes):
    monkeypatch.setattr(on_executor, "MOST_BYTES_AT_ONCE", most_bytes)
    text = f"g (float[99] x) => (float[99] y) {{ {nodes} }}"
    assert verify(text).status == "verified"
    assert verify(text, overrides={"Sin": faulty_kernels.sin_one_percent_high}).node.startswith(
        "Sin node 's'"
    )


@pytest.mark.parametrize("no_runtime", ["", "none here"])
@pytest.mark.parametrize(("element", "dtype"), [("float", np.float32), ("float16", np.float16)])
def test_a_small_part_of_an_output_is_compared_at_its_own_size(verify, tmp_path, element, dtype, no_runtime):
    model = parse(f"""g ({element}[4] box, {element}[1] score) => ({element}[1, 5] y) {{
        joined = Concat <axis = 0> (box, score)  y = Flatten <axis = 0> (joined) }}""")
    inputs = {"box": dtype([900, 700, 800, 600]), "score": dtype([0.25])}
    for score, status in ((0.25, "verified"), (0.27, "mismatch")):
        store(tmp_path, model, inputs, {"y": dtype([[*inputs["box"], score]])})
        assert verify(model, no_runtime).status == status


@pytest.mark.parametrize("sizes", [[900, 900, 900, 1], 1 + 1e4 * np.eye(16, 4, 3)], ids=["column", "outlier"])
def test_large_values_hide_no_small_ones(verify, tmp_path, sizes):
    model = parse("g (float[16, 4] x) => (float[16, 4] y) { y = Neg(x) }")
    x = np.float32(np.linspace(1, 2, 64).reshape(16, 4) * sizes)
    store(tmp_path, model, {"x": x}, {"y": -x * np.float32(np.where(x < 3, 1.005, 1))})
    assert verify(model).status == "mismatch"


def test_stored_outputs_overrule_the_runtime(verify, tmp_path):
    store(tmp_path, chain("Relu"), {"v0": X}, {"v1": faulty_kernels.leaky(X)})
    outcome = verify(chain("Relu"), overrides={"Relu": faulty_kernels.leaky})
    assert (outcome.status, outcome.each_node) == ("verified", False)


def test_equal_outputs_hide_no_wrong_rewrite(verify, tmp_path):
    text = "g (float[4] x) => (float[4] y) <float zero = {0}> { s = %s(x)  y = Mul(s, zero) }"
    outcome = verify(text % "Sin", substitute=save(parse(text % "Cos"), tmp_path / "out/other.onnx"))
    assert (outcome.status, outcome.node) == ("mismatch", "Cos node 's'")


def test_the_small_values_of_a_fourier_transform_round_as_its_large_ones_do(verify):
    """Beside one loud frequency, ONNX Runtime leaves the others with that one's rounding."""
    text = """g (float[1, 400, 1] x) => (float[1, ?, 11, 2] y) <int64 step = {5}, int64 length = {20}> {
        raised = Add(x, k)  s = STFT(raised, step, , length)  y = Add(s, k) }"""
    model = stored(text, k=np.float32(100))
    outcome = verify(model, each_node=True)
    assert (outcome.status, outcome.each_node) == ("verified", True)

    def slightly_off(*inputs):
        return stft(*inputs) + np.float32([0, 0.02])

    assert verify(model, overrides={"STFT": slightly_off}).node == "STFT node 's'"
