import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnxcov.executor.errors import InvalidError, MissingWeightsError, UnsupportedError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.weights import read_sparse, read_tensor
from tests.executor.running import assert_same, graph_of, model_of, run_op

W = np.array([1, 2, 3], np.float32)


def external(location="w.bin", dims=(3,), data_type=TensorProto.FLOAT, **entries):
    tensor = TensorProto(name="w", dims=dims, data_type=data_type, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    W.tofile(tmp_path / "model/w.bin")
    W.tofile(tmp_path / "outside.bin")
    return tmp_path / "model"


def test_external_initializers_and_attributes(folder):
    nodes = [
        helper.make_node("Constant", [], ["c"], value=external(dims=[1], offset=8, length=4)),
        helper.make_node("Add", ["w", "c"], ["y"]),
    ]
    model = model_of(graph_of(nodes, [], ["y"], initializer=[external("./w.bin")]))
    assert Executor(model, folder).run({})["y"].tolist() == [4, 5, 6]


def test_packed_external_data(folder):
    (folder / "q.bin").write_bytes(bytes([0xF1, 0x02]))
    assert_same(
        read_tensor(external("q.bin", data_type=TensorProto.INT4), folder),
        np.array([1, -1, 2], ml_dtypes.int4),
    )


def test_missing_weights(folder):
    for tensor, where, cause in [
        (external("no.bin"), folder, "is missing"),
        (external(offset=4), folder, "cut short"),
        (external(), None, "no folder"),
    ]:
        with pytest.raises(MissingWeightsError, match=cause):
            read_tensor(tensor, where)


@pytest.mark.parametrize("entries", [{"offset": -4}, {"offset": "x"}, {"length": 8}, {"length": 2**60}])
def test_unfit_offsets_and_lengths(folder, entries):
    with pytest.raises(InvalidError):
        read_tensor(external(**entries), folder)


def test_a_location_never_leaves_the_folder(folder):
    outside = folder.parent / "outside.bin"
    (folder / "link.bin").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    for location in ("../outside.bin", "..\\outside.bin", outside, "link.bin", "up/outside.bin", ""):
        with pytest.raises(InvalidError, match="model's folder"):
            read_tensor(external(location), folder)


def test_a_hugging_face_cache_links_model_and_data_into_one_folder(tmp_path):
    snapshot, blobs = tmp_path / "snapshots/abc/onnx", tmp_path / "blobs"
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    W.tofile(blobs / "1")
    (snapshot / "w.bin").symlink_to("../../../blobs/1")
    with pytest.raises(InvalidError, match="leaves"):
        read_tensor(external(), snapshot)
    (blobs / "2").touch()
    (snapshot / "model.onnx").symlink_to("../../../blobs/2")
    assert_same(read_tensor(external(), snapshot), W)


def sparse(indices, dims=(2, 2)):
    return helper.make_sparse_tensor(
        numpy_helper.from_array(W[:2], "w"), numpy_helper.from_array(np.array(indices)), dims
    )


@pytest.mark.parametrize("indices", [[1, 2], [[0, 1], [1, 0]]])
def test_sparse_weights(indices):
    model = model_of(graph_of([], [], ["w"], sparse_initializer=[sparse(indices)]))
    assert Executor(model).run({})["w"].tolist() == [[0, 1], [2, 0]]
    assert run_op("Constant", sparse_value=sparse(indices)).tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize("indices", [[1, 4], [-1, 2], [1], [[0, 2], [1, 0]]])
def test_sparse_indices_that_do_not_fit(indices):
    with pytest.raises(InvalidError, match="do not fit"):
        read_sparse(sparse(indices))


def test_data_that_does_not_fill_its_shape():
    with pytest.raises(InvalidError, match="cannot be read"):
        read_tensor(TensorProto(dims=[4], data_type=TensorProto.FLOAT, raw_data=W.tobytes()))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: read_tensor(external(dims=[2**40, 2**40])),
        lambda: read_sparse(sparse([0, 1], dims=[2**40])),
        lambda: run_op("ConstantOfShape", [2**20, 2**20]),
        lambda: run_op("Expand", W, [2**40, 3]),
        lambda: run_op("Tile", W, [2**40]),
        lambda: run_op("Pad", W, [2**40, 0]),
        lambda: run_op("Range", 0, 2**40, 1),
        lambda: run_op("OneHot", [0], 2**40, W[:2]),
        lambda: run_op("RandomNormal", shape=[2**40]),
    ],
)
def test_a_shape_too_large_is_refused(attempt):
    with pytest.raises(UnsupportedError, match="too large"):
        attempt()


def test_a_large_data_file_is_mapped_once_for_all_its_tensors(tmp_path, monkeypatch):
    monkeypatch.setattr("onnxcov.executor.weights.LEAST_MAPPED_BYTES", 0)
    np.arange(8, dtype=np.float32).tofile(tmp_path / "w")
    halves = []
    for offset in ("0", "16"):
        tensor = TensorProto(data_type=TensorProto.FLOAT, dims=[4], data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="w")
        tensor.external_data.add(key="offset", value=offset)
        halves.append(read_tensor(tensor, tmp_path))
    assert np.concatenate(halves).tolist() == list(range(8))
    assert halves[1].ctypes.data - halves[0].ctypes.data == 16
