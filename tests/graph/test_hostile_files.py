"""Files made to exhaust or confuse the reader. Each is refused with its cause, and the scan goes on."""

import pytest
from onnx import AttributeProto, ModelProto, helper

from onnxcov.base.workers import Limits
from onnxcov.census import scanning
from onnxcov.graph.reader import delimited, encode_varint
from tests.models import chain, save

IMPORTS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
HEAD = ModelProto(ir_version=10, opset_import=IMPORTS).SerializeToString()


@pytest.fixture
def reason_for(cli, tmp_path, monkeypatch):
    """Why a scan leaves the file out. The worker's room is such that only a prompt refusal names a limit."""
    monkeypatch.setattr(scanning, "FILE_LIMITS", Limits(seconds=30, memory_bytes=3 << 30))

    def scan(content):
        save(chain("Relu"), tmp_path / "models" / "good.onnx")
        (tmp_path / "models" / "hostile.onnx").write_bytes(content)
        found = cli("scan", "models", "--format", "json").json
        assert "good.onnx" in [model["name"] for model in found["models"]]
        return "".join(failure["reason"] for failure in found["failed"])

    return scan


def node(op, *attributes, domain=""):
    made = helper.make_node(op, ["x"], ["y"], domain=domain)
    made.attribute.extend(attributes)
    return made


def call(level, *attributes):
    return node(f"F{level}", *attributes, domain="local")


def passed(name, kind):
    return AttributeProto(name=name, ref_attr_name="a", type=kind)


def branch(nodes, name="then_branch"):
    return helper.make_attribute(name, helper.make_graph(nodes, "g", [], []))


def with_functions(first_call, bodies):
    functions = [
        helper.make_function("local", f"F{level}", ["x"], ["y"], body, IMPORTS, ["a"])
        for level, body in enumerate(bodies)
    ]
    graph = helper.make_graph([first_call], "g", [], [])
    return helper.make_model(graph, opset_imports=IMPORTS, functions=functions).SerializeToString()


@pytest.mark.parametrize("claimed", [1 << 20, 1 << 40, (1 << 64) - 1])
def test_a_graph_that_claims_more_than_the_file_has(reason_for, claimed):
    assert "truncated" in reason_for(HEAD + b"\x3a" + encode_varint(claimed) + bytes(2000))


def test_a_weight_that_claims_more_than_its_graph_has(reason_for):
    tensor = b"\x4a" + encode_varint(1 << 40) + bytes(2000)
    assert "longer than the message" in reason_for(delimited(7, delimited(5, tensor)) + HEAD)


def test_subgraphs_nested_thousands_deep(reason_for):
    graph = b""
    for _ in range(5000):
        graph = delimited(1, delimited(4, b"If") + delimited(5, delimited(6, graph)))
    assert "nested more than" in reason_for(HEAD + delimited(7, graph))


def test_types_nested_thousands_deep(reason_for):
    nested = b""
    for _ in range(5000):
        nested = delimited(4, delimited(1, nested))
    graph = delimited(1, node("Relu").SerializeToString()) + delimited(11, delimited(2, nested))
    assert "nested deeper" in reason_for(HEAD + delimited(7, graph))


def test_subgraphs_that_nest_only_once_functions_are_inlined(reason_for):
    bodies = [[node("If", branch([call(level + 1)]))] for level in range(45)]
    assert "nested deeper" in reason_for(with_functions(call(0), [*bodies, [node("Relu")]]))


def test_functions_that_each_call_the_next_ten_times(reason_for):
    bodies = [[call(level + 1)] * 10 for level in range(30)]
    assert "expand to more than" in reason_for(with_functions(call(0), [*bodies, [node("Relu")]]))


def test_a_graph_that_is_passed_to_a_function_and_used_thousands_of_times(reason_for):
    body = [node("If", passed("then_branch", AttributeProto.GRAPH))] * 10_000
    content = with_functions(call(0, branch([node("Relu")] * 10_000, "a")), [body])
    assert "expand to more than" in reason_for(content)


def test_a_graph_that_each_function_passes_on_a_hundred_times_as_large(reason_for):
    wrapped = branch([node("If", passed("then_branch", AttributeProto.GRAPH))] * 100, "a")
    bodies = [[call(level + 1, wrapped)] for level in range(12)]
    content = with_functions(call(0, branch([node("Relu")], "a")), [*bodies, [node("Relu")]])
    assert "expand to more than" in reason_for(content)


def test_a_long_attribute_that_is_passed_to_every_node(reason_for):
    tensors = [helper.make_tensor("t", 1, [200], [0.5] * 200)] * 2000
    body = [node("Custom", passed("list", AttributeProto.TENSORS))] * 10_000
    content = with_functions(call(0, helper.make_attribute("a", tensors)), [body])
    assert "expand to more than" in reason_for(content)


def test_a_long_name_that_is_passed_to_every_node(reason_for):
    first = helper.make_node("F0", ["x" * (1 << 20)], ["y"], domain="local")
    assert "expand to more than" in reason_for(with_functions(first, [[node("Relu")] * 10_000]))


@pytest.mark.parametrize(
    ("name", "reason"), [(b"attribute", "not UTF-8"), (b"domain", "not UTF-8"), (b"value", "")]
)
def test_names_in_a_function_that_are_not_text(reason_for, name, reason):
    body = [
        helper.make_node("Relu", ["x"], ["value"]),
        node("Elu", passed("attribute", AttributeProto.FLOAT)),
    ]
    model = ModelProto.FromString(with_functions(call(0, helper.make_attribute("a", 1.0)), [body]))
    model.functions[0].opset_import.add(domain="domain", version=1)
    found = reason_for(model.SerializeToString().replace(name, b"\xff" + name[1:]))
    assert reason in found if reason else not found
