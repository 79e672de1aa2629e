"""Seeded weights suit what the graph does with them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from onnxcov.executor.errors import MissingWeightsError
from onnxcov.executor.interpreter import Executor
from onnxcov.testdata import weights
from onnxcov.testdata.inputs import attempts
from tests.executor.running import graph_of, model_of

FLOAT, UINT8 = TensorProto.FLOAT, TensorProto.UINT8


def weightless(text, width=512, kept=(), **absent):
    """Nodes from `x` to `y`. Each keyword is an absent tensor's type and shape."""
    nodes = [onnx.parser.parse_node(line.strip()) for line in text.split(";")]
    x, y = (onnx.helper.make_tensor_value_info("x", FLOAT, [4, width]), onnx.ValueInfoProto(name="y"))
    model = model_of(graph_of(nodes, [x], [y], initializer=kept), {"": 21, "com.microsoft": 1})
    for name, (element, *dims) in absent.items():
        tensor = model.graph.initializer.add(name=name, data_type=element, dims=dims)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="absent.data")
    return model


def seeded(model, folder):
    weights.write_seeded(model, folder, folder / "seeded.onnx")
    return onnx.load(folder / "seeded.onnx")


def output(model):
    return Executor(model).run(next(attempts(model)).feeds())["y"]


NBITS = "y = com.microsoft.MatMulNBits <K = 512, N = 16, block_size = 32> (x, w, s, z)"
DEQUANTIZED = "f = DequantizeLinear <axis = 1> (w, s, z); y = MatMul(x, f)"


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("y = MatMul(x, w)", {"w": (FLOAT, 512, 16)}),
        ("t = Transpose(w); y = MatMul(x, t)", {"w": (FLOAT, 16, 512)}),
        ("y = Gemm <transB = 1> (x, w, b)", {"w": (FLOAT, 16, 512), "b": (FLOAT, 16)}),
        ("y = BatchNormalization(x, s, b, m, v)", dict.fromkeys("sbmv", (FLOAT, 512))),
        ("y = Mul(x, s)", {"s": (FLOAT, 512)}),
        (NBITS, {"w": (UINT8, 16, 16, 16), "s": (FLOAT, 256), "z": (UINT8, 128)}),
        (DEQUANTIZED, {"w": (UINT8, 512, 16), "s": (FLOAT, 16), "z": (UINT8, 16)}),
        (DEQUANTIZED, {"w": (TensorProto.INT4, 512, 16), "s": (FLOAT, 16), "z": (TensorProto.INT4, 16)}),
    ],
)
def test_a_layer_keeps_the_spread_of_its_input(tmp_path, text, absent):
    assert output(seeded(weightless(text, **absent), tmp_path)).std() == pytest.approx(3**-0.5, rel=0.3)


def test_codes_lie_around_the_zero_point_that_is_kept(tmp_path):
    kept = [numpy_helper.from_array(np.uint8(100), "z"), numpy_helper.from_array(np.float32(0.5), "s")]
    model = seeded(weightless(DEQUANTIZED, kept=kept, w=(UINT8, 512, 16)), tmp_path)
    assert list(model.graph.initializer[:2]) == kept
    assert numpy_helper.to_array(model.graph.initializer[2]).mean() == pytest.approx(100, abs=2)


def test_indices_stay_in_their_table_and_a_shape_is_not_invented(tmp_path):
    model = seeded(weightless("y = Gather(x, i)", i=(TensorProto.INT64, 99)), tmp_path)
    assert set(numpy_helper.to_array(model.graph.initializer[0])) == {0, 1, 2, 3}
    with pytest.raises(MissingWeightsError, match="'shape' is missing, and holds sizes"):
        seeded(weightless("y = Reshape(x, shape)", shape=(TensorProto.INT64, 2)), tmp_path)


def test_large_weights_go_to_a_file_with_the_same_values_and_with_those_at_hand(tmp_path, monkeypatch):
    np.arange(2048, dtype=np.float32).tofile(tmp_path / "here.data")
    outputs = []
    for most in (1 << 30, 0):
        monkeypatch.setattr(weights, "MOST_INLINE_BYTES", most)
        model = weightless("a = MatMul(x, w); y = Add(a, b)", w=(FLOAT, 512, 2048), b=(FLOAT, 2048))
        model.graph.initializer[1].external_data[0].value = "here.data"
        outputs.append(output(seeded(model, tmp_path)))
    assert (tmp_path / "seeded.onnx").stat().st_size < 1000
    assert np.array_equal(*outputs) and outputs[0][0, -1] == pytest.approx(2047, abs=4)
