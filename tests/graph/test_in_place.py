"""A model whose weights stay in its file is the model that protobuf reads, and is written back as that."""

import io
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from onnxcov.base.errors import ModelError
from onnxcov.executor.weights import extent, read_tensor
from onnxcov.graph import in_place
from onnxcov.graph.in_place import load_in_place, write_whole
from onnxcov.graph.loading import load_model
from onnxcov.graph.reader import delimited
from onnxcov.graph.walker import all_tensors
from tests.models import chain, save

VALUES = np.arange(512, dtype=np.float32)


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(in_place, "LEAST_FILE_BYTES", 0)
    monkeypatch.setattr(in_place, "LEAST_TENSOR_BYTES", 2048)


def raw(name, values=VALUES):
    return numpy_helper.from_array(values, name)


def holding(*tensors, nodes=()):
    model = chain("Relu")
    model.graph.initializer.extend(tensors)
    model.graph.node.extend(nodes)
    return model


def everywhere():
    def constant(name, domain=""):
        return helper.make_node("Constant", [], [name], domain=domain, value=raw(name, -VALUES))

    branch = GraphProto(node=[constant("inner constant")], initializer=[raw("inner", VALUES + 1)])
    nodes = [
        constant("constant"),
        helper.make_node("If", ["c"], ["z"], then_branch=branch),
        constant("kept: another domain's", "acme"),
        helper.make_node("LabelEncoder", ["x"], ["k"], keys_tensor=raw("kept: an attribute")),
    ]
    return holding(
        raw("raw"), raw("kept: small", VALUES[:9]), raw("kept: sizes", np.arange(512)), nodes=nodes
    )


def left_in_file(model):
    return {tensor.name for tensor in all_tensors(model) if tensor.data_location == TensorProto.EXTERNAL}


def whole_again(loaded):
    write_whole(loaded.model, file := io.BytesIO(), lambda tensor: extent(tensor, loaded.folder))
    return ModelProto.FromString(file.getvalue())


def test_initializers_and_constants_stay_in_the_file_and_come_back(tmp_path):
    loaded = load_in_place(save(everywhere(), tmp_path / "m.onnx"))
    assert left_in_file(loaded.model) == {"raw", "constant", "inner", "inner constant"}
    assert whole_again(loaded) == everywhere()


@pytest.mark.parametrize("padding", range(4))
@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "COMPLEX64", "FLOAT16", "INT8", "INT4"])
def test_raw_and_typed_values_are_the_same_at_any_offset(tmp_path, kind, padding):
    number = TensorProto.DataType.Value(kind)
    values = (np.arange(4097) % 7).astype(helper.tensor_dtype_to_np_dtype(number))
    model = holding(raw("raw" + "_" * padding, values), helper.make_tensor("typed", number, [4097], values))
    loaded = load_in_place(save(model, tmp_path / "m.onnx"))
    assert len(left_in_file(loaded.model)) == (1 if kind in ("FLOAT16", "INT8", "INT4") else 2)
    for tensor in loaded.model.graph.initializer:
        found = read_tensor(tensor, loaded.folder)
        assert found.flags.aligned and found.dtype == values.dtype and found.tolist() == values.tolist()


@pytest.mark.parametrize(
    "odd",
    [
        TensorProto(dims=[513]),
        TensorProto(dims=[-1, -1]),
        TensorProto(data_type=99),
        TensorProto(data_type=TensorProto.STRING),
        TensorProto(float_data=[1]),
        TensorProto(raw_data=(-VALUES).tobytes()),
        TensorProto(data_location=TensorProto.EXTERNAL),
    ],
    ids=["shape", "negative", "type", "string", "two fields", "raw twice", "external"],
)
def test_an_odd_tensor_is_left_to_protobuf(tmp_path, odd):
    first, second = raw("w").SerializeToString(), odd.SerializeToString()
    halves = delimited(5, first) + delimited(5, second)  # of one attribute's tensor
    node = NodeProto(op_type="Constant").SerializeToString()
    node += delimited(5, AttributeProto(name="value").SerializeToString() + halves)
    graph = delimited(5, first + second) + delimited(1, node)
    (path := tmp_path / "m.onnx").write_bytes(chain("Relu").SerializeToString() + delimited(7, graph))
    assert load_in_place(path).model == load_model(path)


def test_a_link_is_read_where_it_leads_unless_other_data_lies_beside_it(tmp_path):
    (tmp_path / "models").mkdir()
    (link := tmp_path / "models/m.onnx").symlink_to(real := save(holding(raw("w")), tmp_path / "blob"))
    loaded = load_in_place(link)
    assert left_in_file(loaded.model) == {"w"} and whole_again(loaded) == holding(raw("w"))
    beside = TensorProto(name="beside", data_location=TensorProto.EXTERNAL)
    beside.external_data.add(key="location", value="secret")
    save(holding(raw("w"), beside), real)
    assert load_in_place(link) == (holding(raw("w"), beside), link.parent, "")


@pytest.mark.parametrize("name", ["a\\b.onnx", "c:m.onnx", " m.onnx", os.fsdecode(b"\xff.onnx")])
def test_a_file_whose_name_is_no_location_is_loaded_whole(tmp_path, name):
    assert load_in_place(save(everywhere(), tmp_path / name)).model == everywhere()


def test_a_file_that_shrinks_is_not_copied_short(tmp_path):
    model, folder, _ = load_in_place(path := save(holding(raw("w")), tmp_path / "m.onnx"))
    stored = extent(model.graph.initializer[0], folder)
    os.truncate(path, 1000)
    with pytest.raises(ModelError, match="became shorter"):
        write_whole(model, io.BytesIO(), lambda _: stored)


WHOLE = everywhere().SerializeToString()
AROUND_TENSORS = [at for at in range(len(WHOLE)) if WHOLE[at : at + 9].count(0) < 2]


@settings(max_examples=150, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(at=st.sampled_from(AROUND_TENSORS), byte=st.binary(max_size=1))
def test_a_damaged_file_gives_what_protobuf_gives(tmp_path, at, byte):
    (path := tmp_path / "m.onnx").write_bytes(WHOLE[:at] + byte + WHOLE[at + 1 :])
    try:
        expected = load_model(path)
    except ModelError as error:
        with pytest.raises(ModelError) as ours:
            load_in_place(path)
        assert str(ours.value) == str(error)
    else:
        found = load_in_place(path)
        assert found.model == expected or whole_again(found) == expected
