from collections import Counter

import pytest
from onnx import helper

from onnxcov.base.errors import ModelError
from onnxcov.census.uses import count_uses
from tests.models import chain, parse

LOCAL = '<domain: "local", opset_import: ["": 18, "local": 1]>'


def uses(model):
    return {use.op: use for use, *_ in count_uses(model)}


def nodes(model):
    return sum((Counter({use.op: count}) for use, count, *_ in count_uses(model)), Counter())


def test_a_use_is_recorded_in_full():
    model = parse(
        """g (float16[1,1,8,8] x, float16[1,1,3,3] w) => (int64[] z) {
            y = Conv<strides=[2,2], dilations=[1,1], pads=[0,0,0,0], group=1, auto_pad="NOTSET">(x, w)
            r = LeakyRelu<alpha=0.1>(y)
            z = ArgMax(r) }""",
        opset=12,
    )
    found = uses(model)
    conv = found["Conv"]
    assert (conv.opset, conv.version, conv.dtype, conv.ranks) == (12, 11, "float16", (4, 4))
    assert (conv.inputs, conv.outputs) == (("float16", "float16"), ("float16",))
    assert conv.attributes == (("strides", (2, 2)),)
    assert found["LeakyRelu"].attributes == (("alpha", 0.1),)
    assert found["ArgMax"].outputs == ("int64",)


def test_the_working_type_is_that_of_the_values():
    found = uses(parse("g (bool[2] c, int32[2] a) => (int32[2] y) { y = Where(c, a, a) }"))
    assert found["Where"].dtype == "int32"


def test_types_are_unknown_after_a_custom_operator_until_a_schema_tells_again():
    model = parse("g (float[2] x) => (z) { a = my.Op(x) b = Relu(a) c = Cast<to=7>(b) z = Abs(c) }", my=1)
    found = uses(model)
    assert (found["my.Op"].version, found["my.Op"].inputs, found["my.Op"].outputs) == (
        None,
        ("float",),
        (None,),
    )
    assert (found["Relu"].dtype, found["Abs"].dtype) == (None, "int64")


def test_a_future_opset_resolves_to_the_newest_schema_and_a_missing_one_to_none():
    assert uses(chain("Not", opset=999))["Not"][:3] == ("Not", 999, 1)
    model = chain("Relu")
    model.ClearField("opset_import")
    assert uses(model)["Relu"][:3] == ("Relu", None, None)


def test_unsorted_nodes_are_typed():
    model = chain("Relu", "Abs", "Neg")
    model.graph.node.reverse()
    assert {use.dtype for use in uses(model).values()} == {"float"}


def test_subgraphs_on_any_node_count_and_say_where_they_are():
    branch = parse("b () => (float[4] e) { e = Erf(v0) }").graph
    model = chain("Relu")
    model.graph.node.append(
        helper.make_node("Switch", [], ["s"], "pick", domain="my", cases=[branch, branch])
    )
    erf = next(occurrence for occurrence in count_uses(model) if occurrence.use.op == "Erf")
    assert (erf.nodes, erf.place, erf.use.dtype) == (2, "pick/cases/Erf#0", "float")


def test_a_call_counts_as_its_body_with_the_callers_attributes_and_types():
    model = parse(
        f"""g (double[2] x) => (z) {{ y = local.Outer<slope=0.5>(x) z = local.Outer(y) }}
        {LOCAL} Outer <slope> (a) => (c) {{ b = local.Inner<rate: float = @slope>(a) c = Neg(b) }}
        {LOCAL} Inner <rate: float = 0.25> (a) => (b) {{ b = LeakyRelu<alpha: float = @rate>(a) }}
        {LOCAL} Uncalled (a) => (b) {{ b = Sin(a) }}""",
        local=1,
    )
    found = [(use.op, use.dtype, use.attributes, count) for use, count, *_ in count_uses(model)]
    assert found == [
        ("LeakyRelu", "double", (("alpha", 0.5),), 1),
        ("LeakyRelu", "double", (("alpha", 0.25),), 1),
        ("Neg", "double", (), 1),  # before the second call
        ("Neg", "double", (), 1),
    ]


def test_overloads_are_told_apart():
    model = parse(
        f"""g (float[2] x) => (z) {{ z = local.F(x) }}
        {LOCAL} F (a) => (b) {{ b = Sin(a) }} {LOCAL} F (a) => (b) {{ b = Cos(a) }}""",
        local=1,
    )
    model.functions[1].overload = model.graph.node[0].overload = "second"
    assert nodes(model) == {"Cos": 1}


def test_a_function_keeps_its_own_opset():
    text = f"g (float[2] x) => (z) {{ z = local.F(x) }} {LOCAL} F (a) => (b) {{ b = Softmax(a) }}"
    assert uses(parse(text, opset=11, local=1))["Softmax"][:3] == ("Softmax", 18, 13)


def test_calls_inside_subgraphs_and_subgraphs_inside_calls():
    model = parse(
        f"""g (bool c, float[2] x) => (z) {{
            z = If(c) <then_branch = t () => (p) {{ p = local.F(c, x) }},
                       else_branch = e () => (q) {{ q = Abs(x) }}> }}
        {LOCAL} F (k, a) => (b) {{
            b = If(k) <then_branch = t () => (p) {{ p = local.G(a) }},
                       else_branch = e () => (q) {{ q = local.G(a) }}> }}
        {LOCAL} G (a) => (b) {{ b = Erf(a) }}""",
        local=1,
    )
    assert nodes(model) == {"If": 2, "Abs": 1, "Erf": 2}
    assert uses(model)["Erf"].dtype == "float"


def test_training_graphs_do_not_count():
    model = chain("Relu")
    model.training_info.add(algorithm=chain("Sin").graph)
    assert nodes(model) == {"Relu": 1}


def test_a_function_that_calls_itself_is_refused():
    text = f"""g (float[2] x) => (z) {{ z = local.F(x) }}
        {LOCAL} F (a) => (b) {{ b = local.G(a) }} {LOCAL} G (a) => (b) {{ b = local.F(a) }}"""
    with pytest.raises(ModelError, match=r"local\.[FG] calls itself"):
        count_uses(parse(text, local=1))


@pytest.mark.parametrize(
    ("body", "levels", "cause"),
    [
        ("t = local.F{0}(a) b = local.F{0}(t)", 60, "expand to more"),
        ("b = local.F{0}(a)", 2000, "nested more"),
    ],
)
def test_functions_that_multiply_or_nest_without_end_are_refused(body, levels, cause):
    functions = [f"{LOCAL} F{level} (a) => (b) {{ {body.format(level + 1)} }}" for level in range(levels)]
    with pytest.raises(ModelError, match=cause):
        count_uses(parse("g (float[2] x) => (z) { z = local.F0(x) }" + "\n".join(functions), local=1))
