import onnx
import pytest

from onnxcov.census.uses import count_uses
from onnxcov.graph import inference
from onnxcov.graph.walker import walk
from tests.models import parse
from tests.places import LIGHT


def branches(count):
    """Each `If` reads the one before it, a weight and a `Constant`, and declares no type."""
    steps = " ".join(
        f"""v{n + 1} = If(c) <then_branch = t() => (t{n}) {{ a{n} = Reshape(v{n}, shape) t{n} = Neg(a{n}) }},
                              else_branch = e() => (e{n}) {{ b{n} = Reshape(w, flat) e{n} = Abs(b{n}) }}>"""
        for n in range(count)
    )
    return parse(
        f"""g (float[2,2] v0, bool c) => (y) <float[4] w = {{1, 2, 3, 4}}, int64[1] shape = {{4}}> {{
            flat = Constant<value_ints = [4]>() {steps} y = Tanh(v{count}) }}"""
    )


@pytest.fixture
def handed_over(monkeypatch):
    """The number of nodes in each model that onnx is given."""
    sizes, infer = [], onnx.shape_inference.infer_shapes

    def counting(model):
        sizes.append(sum(1 for _ in walk(model.graph)))
        return infer(model)

    monkeypatch.setattr(onnx.shape_inference, "infer_shapes", counting)
    return sizes


def test_many_subgraphs_go_to_onnx_a_few_at_a_time_and_get_their_types(handed_over):
    uses = count_uses(branches(1000))
    assert len(handed_over) > 5
    assert max(handed_over) <= 6 * inference.SLICE_NODES
    unary = {(use.op, use.dtype, use.ranks, n) for use, n, *_ in uses if use.op in ("Neg", "Abs", "Tanh")}
    assert unary == {("Neg", "float", (1,), 1000), ("Abs", "float", (1,), 1000), ("Tanh", "float", (1,), 1)}


@pytest.mark.parametrize("make", [lambda: branches(9), lambda: onnx.load(LIGHT / "light_shufflenet.onnx")])
def test_slices_give_the_uses_of_the_whole(make, monkeypatch, handed_over):
    whole = count_uses(make())
    for name, value in {"MOST_COPIES": -1, "SLICE_NODES": 3}.items():
        monkeypatch.setattr(inference, name, value)
    assert count_uses(make()) == whole
    assert len(handed_over) > 3


def test_a_name_that_is_not_text_costs_only_the_types_of_its_slice(monkeypatch):
    for name, value in {"MOST_COPIES": -1, "SLICE_NODES": 2}.items():
        monkeypatch.setattr(inference, name, value)
    model = parse("g (float[2] x, float[2] odd) => (y) { a = Add(x, odd) b = Neg(a) c = Abs(x) y = Tanh(c) }")
    uses = count_uses(onnx.load_from_string(model.SerializeToString().replace(b"odd", b"\xff\xfe\xfd")))
    assert {use.op: use.ranks for use, *_ in uses if use.op != "Add"} == {
        "Abs": (1,),
        "Neg": (None,),
        "Tanh": (1,),
    }


def test_a_squeeze_without_axes_keeps_a_subgraph():
    model = parse("g (float[1,2] x) => (y) { y = Squeeze<odd = b() => (z) { z = Neg(x) }>(x) }")
    assert [use.op for use, *_ in count_uses(model)] == ["Neg", "Squeeze"]
