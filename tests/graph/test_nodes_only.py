"""The reader that skips the weights, compared with the one that steps through them."""

import random
from collections import Counter
from io import BytesIO
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import GraphProto, ModelProto, TensorProto, helper

from onnxcov.base.errors import ModelError
from onnxcov.census.uses import count_uses
from onnxcov.graph import nodes_only
from onnxcov.graph.nodes_only import read_nodes
from onnxcov.graph.reader import delimited, read_structure
from tests.models import parse
from tests.sources.samples import heavy

NOISE = random.Random(0).randbytes(90_000)
OPSETS = ModelProto(opset_import=[helper.make_opsetid("", 18), helper.make_opsetid("local", 1)])
EXPORTER = delimited(2, b"pytorch")
FUNCTION = parse(
    'g (float x) => (float y) { y = local.Twice(x) } <domain: "local", opset_import: ["": 18]> '
    "Twice (a) => (b) { b = Add(a, a) }",
    local=1,
).functions[0]


class CountingFile(BytesIO):
    jumps = 0

    def seek(self, offset):
        self.jumps += offset != self.tell()
        return super().seek(offset)


def uses(reader, content):
    found = count_uses(reader(BytesIO(content), len(content)), typed=False)
    return Counter({use: nodes for use, nodes, *_ in found})


def uses_by_skipping(content):
    """Even where there are few weights, so that the checks of the jump are what is tested."""
    with patch.object(nodes_only, "FEW_WEIGHTS", -1):
        return uses(read_nodes, EXPORTER + content)


def part(**field):
    return GraphProto(**field).SerializeToString()


def value(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [4])


def node(op, inputs, output, **attributes):
    return part(node=[helper.make_node(op, inputs, [output], **attributes)])


def weight(name, size=90_000, content=NOISE):
    return part(initializer=[TensorProto(name=name, data_type=2, dims=[size], raw_data=content[:size])])


def model_of(*parts):
    return b"\x08\x0a" + delimited(7, b"".join(parts)) + OPSETS.SerializeToString()


def some_node(kind, inputs, output):
    if kind == "If":
        branch = helper.make_graph([helper.make_node("Erf", inputs[:1], ["t"])], "b", [], [value("t")])
        return node("If", ["w0"], output, then_branch=branch, else_branch=branch)
    if kind == "Constant":
        constant = TensorProto(data_type=2, dims=[len(NOISE)], raw_data=NOISE)
        return node("Constant", [], output + "c", value=constant) + node(
            "Sum", [*inputs, output + "c"], output
        )
    return node(kind, inputs, output, domain="local" if kind == "Twice" else "")


@st.composite
def models_in_any_order(draw):
    """The nodes keep their running order, as ONNX demands. Every field may stand anywhere among the rest."""
    kinds = draw(
        st.lists(st.sampled_from(["Relu", "Sum", "If", "Constant", "Twice"]), min_size=1, max_size=6)
    )
    nodes = [some_node(kind, [f"v{i}"], f"v{i + 1}") for i, kind in enumerate(kinds)]
    sizes = draw(st.lists(st.sampled_from([8, 5000, 90_000, 90_000]), min_size=1, max_size=8))
    # Weights may hold anything, such as what looks like the end of a graph.
    decoy = (part(input=[value("v0")]) + part(output=[value("v1")])) * 3000
    content = draw(st.sampled_from([NOISE, decoy, b"Z" * 90_000]))
    outputs = sorted({len(kinds), *draw(st.lists(st.integers(1, len(kinds)), max_size=2))})
    groups = [
        nodes,
        [part(name="g")] * draw(st.booleans()),
        [weight(f"w{i}", size, content) for i, size in enumerate(sizes)],
        [part(input=[value("v0")])],
        [part(output=[value(f"v{i}")]) for i in outputs],
        [part(value_info=[value(f"v{i}")]) for i in range(draw(st.integers(0, len(kinds))))],
    ]
    turns = [index for index, group in enumerate(groups) for _ in group]
    # Shuffled from end to end, or only among the weights, where both ends still look as they should.
    mixed = draw(st.sampled_from([slice(0), slice(None), *[slice(1, turns.index(3))] * 2]))
    turns[mixed] = draw(st.permutations(turns[mixed]))
    for _ in range(draw(st.sampled_from([0, 0, 1, 2]))):  # nearly in order is the hardest to tell
        turns.insert(draw(st.integers(0, len(turns))), turns.pop(draw(st.integers(0, len(turns) - 1))))
    parts = [groups[turn].pop(0) for turn in turns]
    split = draw(st.sampled_from([len(parts)] * 3 + [len(parts) // 2]))  # protobuf merges two graphs
    graphs = [delimited(7, b"".join(some)) for some in (parts[:split], parts[split:]) if some]
    others = [OPSETS.SerializeToString(), ModelProto(functions=[FUNCTION]).SerializeToString(), b"\x08\x0a"]
    for other in others:
        graphs.insert(draw(st.integers(0, len(graphs))), other)
    return b"".join(graphs)


@settings(max_examples=300)
@given(models_in_any_order())
def test_fields_in_any_order_give_the_full_readers_uses(content):
    assert uses_by_skipping(content) == uses(read_structure, content)


@pytest.mark.parametrize("weights_as_inputs", [0, 40])
def test_a_model_in_order_is_read_at_its_two_ends(weights_as_inputs):
    model = ModelProto.FromString(heavy(weights=40, each=50_000, producer="pytorch"))
    model.graph.input.extend(value(f"w{index}") for index in range(weights_as_inputs))
    file = CountingFile(content := model.SerializeToString())
    assert len(read_nodes(file, len(content)).graph.node) == 41
    assert file.jumps <= 3


LIVE, UNUSED = node("Relu", ["x"], "y"), node("Sin", ["x"], "unused")
ENDS = part(input=[value("x")], output=[value("y")])
A, B, SMALL = weight("a"), weight("b"), weight("small", 8)


@pytest.mark.parametrize(
    "parts",
    [
        (LIVE, SMALL, UNUSED, A, B, ENDS),
        (LIVE, A, B, UNUSED, ENDS),
        (LIVE, A, B, UNUSED, SMALL, ENDS),
        (LIVE, A, B, ENDS, UNUSED),
        (LIVE, A, UNUSED, ENDS),
        (node("Relu", ["s"], "y"), A, node("Sin", ["x"], "s"), B, ENDS),
        (node("Add", ["s", "t"], "y"), node("Abs", ["x"], "t"), A, node("Sin", ["x"], "s"), B, ENDS),
    ],
    ids=[
        "near the start",
        "before the inputs",
        "near the end",
        "last",
        "after one weight",
        "reversed",
        "unsorted",
    ],
)
def test_a_stray_node_is_counted_wherever_the_file_shows_it(parts):
    assert "Sin" in {use.op for use in uses_by_skipping(model_of(*parts))}


@pytest.mark.parametrize(("producer", "weights"), [(b"", 40), (b"our own writer", 40), (b"pytorch", 4)])
def test_a_dead_node_deep_among_the_weights_is_counted(producer, weights):
    names = [f"w{index}" for index in range(weights)]
    parts = [weight(name) for name in names]
    parts.insert(weights // 2, UNUSED)
    content = delimited(2, producer) + model_of(node("Sum", ["x", *names], "y"), *parts, ENDS)
    assert {use.op: nodes for use, nodes in uses(read_nodes, content).items()} == {"Sum": 1, "Sin": 1}


def test_a_truncated_model_is_refused():
    with pytest.raises(ModelError, match="truncated"):
        uses(read_nodes, heavy()[:-50_000])


def test_real_models_give_the_full_readers_uses(shared):
    paths = [path for path in sorted((shared / "models").rglob("*.onnx")) if path.stat().st_size > 64_000]
    assert len(paths) > 10
    for path in paths:
        assert uses(read_nodes, path.read_bytes()) == uses(read_structure, path.read_bytes()), path.name
