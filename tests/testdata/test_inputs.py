"""Seeded inputs suit what the model does with them, and test data survives its files."""

import numpy as np
import pytest
from onnx import GraphProto, helper

from onnxcov.graph.building import type_of
from onnxcov.testdata.comparison import difference
from onnxcov.testdata.files import DataError, DataSet, read_data_set, read_npz
from onnxcov.testdata.inputs import attempts
from tests.models import chain, parse
from tests.verification.data_sets import write_data_set


def first_feeds(text, dims=None):
    return next(attempts(parse(text), dims)).feeds()


def test_they_are_the_same_every_time():
    assert not difference(*(next(attempts(chain("Relu"))).feeds()["v0"] for _ in range(2)))


def test_indices_stay_in_their_table_behind_casts():
    ids = first_feeds("""g (int32[500] ids) => (float[n] y) <float[3] table = {1, 2, 3}> {
        wide = Cast <to = 7> (ids)  y = Gather(table, wide) }""")["ids"]
    assert set(ids.tolist()) == {0, 1, 2}


def test_a_mask_spans_the_cache_and_the_new_tokens():
    feeds = first_feeds(
        """g (int64[batch, seq] ids, int64[batch, total] attention_mask, float[batch, 2, past, 4] past_key)
        => (int64[batch, seq] y) { y = Identity(ids) }""",
        {"seq": 5},
    )
    assert (
        feeds["attention_mask"].shape[1] == 5 + feeds["past_key"].shape[2] and feeds["attention_mask"].all()
    )


def test_weights_fix_free_sizes_and_images_get_pixels():
    model = "g (float[a, b] x) => (float[a, 1] y) <float[3, 1] w = {1, 2, 3}> { y = MatMul(x, w) }"
    assert first_feeds(model)["x"].shape[1] == 3
    pixels = first_feeds("g (float[1, 3, 9, 9] x) => (float[1, 3, 9, 9] y) { y = ImageScaler(x) }")["x"]
    assert pixels.min() >= 0 and 200 < pixels.max() <= 255


def test_attributes_with_no_type_are_read_too():
    model = parse("""g (float[1, c, 2] x) => (float[1, 2, 2] y) <float[2, 1, 1] w = {1, 2}> {
        y = Conv <group = 2> (x, w) }""")
    model.graph.node[0].attribute[0].ClearField("type")
    assert next(attempts(model)).feeds()["x"].shape == (1, 2, 2)


def test_every_kind_of_value_is_read_back(tmp_path):
    values = {
        "text": np.array(["é", "", "A\0"], object),
        "items": [np.int64([1]), np.int64([2, 3])],
        "map": {"a": 0.5},
        "nothing": None,
    }
    graph = GraphProto(input=[helper.make_value_info(name, type_of(value)) for name, value in values.items()])
    write_data_set(tmp_path, graph, DataSet("", values))
    assert not difference(list(read_data_set(tmp_path, graph).inputs.values()), list(values.values()))


def test_an_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "x.npz", v0=np.array([{}], object))
    with pytest.raises(DataError, match=r"not an \.npz of plain arrays"):
        read_npz(tmp_path / "x.npz", chain("Relu").graph)


def test_a_cache_and_its_mask_are_known_by_their_use():
    feeds = first_feeds(
        """g (float[s0, 2, s1, 4] a, float[s2, 2, s3, 4] b, int64[s4, s5] c)
        => (float[s0, 2, n, 4] y, bool[s4, s5] z) {
        new = Relu(b)  y = Concat <axis = -2> (a, new)  z = Cast <to = 9> (c) }""",
        {"s3": 8},
    )
    assert (feeds["a"].shape, feeds["c"].shape) == ((2, 2, 3, 4), (2, 11)) and feeds["c"].all()


def test_a_number_as_a_name_is_that_size():
    model = parse("g (float[b, n] x) => (float[b, n] y) { y = Relu(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "7"
    assert {attempt.shapes["x"][1] for attempt in attempts(model)} == {7}


def test_sizes_solve_the_equations_of_the_graph():
    model = parse("""g (float[a, c] x, float[b, d] y, float[23, 5] z) => (float[23, 5] out)
        <float[n, c] both> {
        both = Concat <axis = 0> (x, y)  out = Mul(both, z) }""")
    model.graph.value_info[0].type.tensor_type.shape.dim[0].dim_param = "a + b"
    for dims in ({}, {"a": 20}):
        feeds = next(attempts(model, dims)).feeds()
        assert np.concatenate([feeds["x"], feeds["y"]]).shape == (23, 5)
    assert len(feeds["x"]) == 20


def test_only_sound_is_guessed_to_be_very_long():
    tokens = parse("g (int64[b, t] x) => (float[b, t] y) <float[2] t = {1, 2}> { y = Gather(t, x) }")
    sound = parse("g (float[b, t] x) => (float[b, t] y) { y = Relu(x) }")
    assert [max(each.shapes["x"][1] for each in attempts(model)) for model in (tokens, sound)] == [
        512,
        16_000,
    ]
