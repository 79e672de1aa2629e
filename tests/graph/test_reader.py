import io
import tracemalloc

import numpy as np
import onnx
import pytest
from google.protobuf.message import Message
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from onnxcov.base.errors import ModelError
from onnxcov.census.uses import count_uses
from onnxcov.graph.reader import SMALL_BYTES, delimited, encode_varint, read_structure
from tests.models import chain, parse


class Metered(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        content = super().read(size)
        self.bytes_read += len(content)
        return content


def read(content):
    return read_structure(io.BytesIO(content), len(content))


def shuffled(message, random):
    """The message's bytes with its fields interleaved at random, and its lists packed or not."""
    queues = []
    for field, value in message.ListFields():
        items = list(value) if field.is_repeated else [value]
        if isinstance(items[0], Message):
            queues.append([delimited(field.number, shuffled(item, random)) for item in items])
        elif field.name in ("int64_data", "ints", "dims") and random.random() < 0.5:
            numbers = [encode_varint(item % 2**64) for item in items]
            unpacked = [encode_varint(field.number << 3) + number for number in numbers]
            queues.append(
                unpacked if field.name == "int64_data" else [delimited(field.number, b"".join(numbers))]
            )
        else:
            queues.append([type(message)(**{field.name: value}).SerializeToString()])
    turns = [queue for queue in queues for _ in queue]
    random.shuffle(turns)
    return b"".join(queue.pop(0) for queue in turns)


@st.composite
def tensors(draw, name):
    size = draw(st.sampled_from([0, 1, 3, 255, 257, 3000]))
    kind = draw(
        st.sampled_from([TensorProto.FLOAT, TensorProto.INT64, TensorProto.DOUBLE, TensorProto.STRING])
    )
    if kind == TensorProto.STRING:
        return helper.make_tensor(name, kind, [size], [b"word"] * size)
    values = np.arange(size).astype(helper.tensor_dtype_to_np_dtype(kind))
    return (
        numpy_helper.from_array(values, name)
        if draw(st.booleans())
        else helper.make_tensor(name, kind, [size], values)
    )


@st.composite
def graphs(draw, prefix="g", depth=2):
    weights = [draw(tensors(f"{prefix}w{index}")) for index in range(draw(st.integers(0, 2)))]
    names, nodes = ["x", *(tensor.name for tensor in weights)], []
    for index in range(draw(st.integers(1, 4))):
        source, made = draw(st.sampled_from(names)), f"{prefix}v{index}"
        op = draw(st.sampled_from(["Identity", "Constant", "Reshape", "Custom", "If"][: 4 + bool(depth)]))
        if op == "Constant":
            node = helper.make_node(op, [], [made], value=draw(tensors("")))
        elif op == "Reshape":
            weights.append(numpy_helper.from_array(np.array([1, -1]), f"{made}shape"))
            node = helper.make_node(op, [source, f"{made}shape"], [made], doc_string="d" * 2000)
        elif op == "Custom":
            length = draw(st.sampled_from([2, 16, 17, 12_000]))
            node = helper.make_node(op, [source], [made], domain="x", a=range(length), b="t" * 2 * length)
        elif op == "If":
            branch = draw(graphs(made, depth - 1))
            node = helper.make_node(op, ["c"], [made], then_branch=branch, else_branch=branch)
        else:
            node = helper.make_node(op, [source], [made])
        nodes.append(node)
        names.append(made)
    return helper.make_graph(nodes, prefix, [], [onnx.ValueInfoProto(name=names[-1])], weights)


@given(graphs(), st.integers(0, 2**32))
def test_reader_equals_a_full_load_with_fields_in_any_order(graph, seed):
    graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, [2, 3]))
    graph.input.append(helper.make_tensor_value_info("c", TensorProto.BOOL, []))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid("x", 1)])
    content = shuffled(model, np.random.default_rng(seed))
    loaded = onnx.load(io.BytesIO(content))
    assert loaded == model
    # The reader steps over a large tensor, and so cannot tell in which field its values are.
    ours, whole = (
        [found._replace(use=found.use._replace(file_forms=None)) for found in count_uses(each)]
        for each in (read(content), loaded)
    )
    assert ours == whole


def test_long_runs_of_nodes_and_tensors_of_every_size_are_read_field_by_field():
    sizes = [*range(90, 140), *range(990, 1040), 5, 16_300, 16_400, 20_000, 5] * 3
    model = chain(*["Relu"] * len(sizes))
    for node, size in zip(model.graph.node, sizes, strict=True):
        node.name = "n" * size
        model.graph.initializer.append(numpy_helper.from_array(np.ones(size, np.uint8), f"w{node.output[0]}"))
    graph = read(model.SerializeToString()).graph
    assert graph.node == model.graph.node
    assert [len(tensor.raw_data) for tensor in graph.initializer] == [n if n <= 1024 else 0 for n in sizes]


def heavy_models():
    raw = numpy_helper.from_array(np.ones(1 << 20, np.float32), "w")
    typed = helper.make_tensor("w", TensorProto.INT64, [1 << 20], np.full(1 << 20, 1 << 30))
    for tensor in (raw, typed):
        in_initializer, in_constant, in_branch, in_function, in_sparse = (chain("Relu") for _ in range(5))
        constant = helper.make_node("Constant", [], ["w"], value=tensor)
        branch = helper.make_graph([], "branch", [], [onnx.ValueInfoProto(name="w")], [tensor])
        in_initializer.graph.initializer.append(tensor)
        in_constant.graph.node.append(constant)
        in_branch.graph.node.append(helper.make_node("If", ["v0"], ["w"], then_branch=branch))
        in_function.functions.append(helper.make_function("x", "F", [], ["w"], [constant], []))
        in_sparse.graph.sparse_initializer.add(values=tensor)
        yield from (in_initializer, in_constant, in_branch, in_function, in_sparse)


def test_weights_are_stepped_over_wherever_they_lie():
    for model in heavy_models():
        file = Metered(content := model.SerializeToString())
        assert read_structure(file, len(content)).ByteSize() < 500
        assert file.bytes_read < len(content) / 50


def test_unpacked_weights_are_not_held_in_memory():
    tensor = TensorProto(name="w", data_type=1, dims=[10**6]).SerializeToString() + b"\x25abcd" * 10**6
    file = io.BytesIO(content := chain("Relu").SerializeToString() + delimited(7, delimited(5, tensor)))
    tracemalloc.start()
    model = read_structure(file, len(content))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.graph.initializer[0].dims, len(model.graph.node)) == ([10**6], 1)
    assert peak < 500_000


def test_small_tensors_stay_for_shape_inference():
    model = parse("g (float[6] x) => (float[] z) <int64[3] s = {1, 2, 3}> { y = Reshape(x, s) z = Relu(y) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(SMALL_BYTES), "large"))
    relu = next(use for use, *_ in count_uses(read(model.SerializeToString())) if use.op == "Relu")
    assert relu.ranks == (3,)


def test_a_file_cut_anywhere_in_its_graph_is_refused():
    model = chain("Relu", "Abs")
    model.ClearField("opset_import")
    content = model.SerializeToString()
    for length in range(len(content)):
        with pytest.raises(ModelError, match=r"truncated|empty"):
            read(content[:length])


def test_a_length_beyond_the_file_is_refused_without_allocating():
    with pytest.raises(ModelError, match=r"truncated.*says that it has"):
        read(b"\x08\x0a\x3a" + encode_varint(1 << 60) + b"rest")


@pytest.mark.parametrize("levels", [40, 5000])
def test_subgraphs_nested_too_deep_are_refused(levels):
    graph = b""
    for _ in range(levels):
        graph = delimited(1, delimited(4, b"If") + delimited(5, delimited(6, graph)))
    with pytest.raises(ModelError, match="about 30 subgraphs"):
        read(delimited(7, graph))


@given(st.data())
def test_damaged_bytes_give_a_model_or_a_model_error(data):
    content = bytearray(chain("Relu", "Abs").SerializeToString())
    for _ in range(data.draw(st.integers(1, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        occurrences = count_uses(read(bytes(content)))
    except ModelError as error:
        assert "\n" not in str(error)
    else:
        assert all(isinstance(use.op, str) and nodes > 0 for use, nodes, *_ in occurrences)
