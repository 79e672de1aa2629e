"""Components as models: valid, right, and informative."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnxcov.base.optional import is_installed
from onnxcov.operators.schemas import all_schemas
from onnxcov.runtimes.interface import RunError
from onnxcov.testcases.components.building import build
from onnxcov.testcases.components.options import parse_settings
from onnxcov.testcases.components.records import Impossible, Request, Unfit
from onnxcov.testcases.components.starts import cases_of
from onnxcov.testdata.comparison import difference
from tests.runtimes.reference import run_on_runtime

needs_runtime = pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs ONNX Runtime")


def made(ops, *attributes, **options):
    return build(Request(tuple(ops.split()), settings=parse_settings(attributes), **options))


def values(component):
    stored = {t.name: numpy_helper.to_array(t) for t in component.model.graph.initializer}
    return {**stored, **component.data.inputs}


def output(component):
    return next(iter(component.data.outputs.values()))


def attributes(component, index=0):
    return {a.name: helper.get_attribute_value(a) for a in component.model.graph.node[index].attribute}


def runtime_difference(component):
    found = run_on_runtime(component.model, component.data.inputs)
    expected = component.data.outputs
    return "".join(difference(found[name], expected[name], component.tolerances[name]) for name in expected)


@needs_runtime
@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 205),
        ({"opset": 7}, 95),
        ({"opset": 11}, 145),
        ({"dtype": "float16"}, 160),
        ({"dtype": "int64"}, 100),
    ],
    ids=str,
)
def test_every_operator_is_valid_informative_and_agrees_with_the_runtime(options, least):
    agreed, differing = 0, {}
    for op in all_schemas():
        try:
            component = made(op, **options)
        except Impossible:
            assert options or not cases_of(op)
            continue
        onnx.checker.check_model(component.model, full_check=True)
        assert [node.op_type for node in component.model.graph.node] == [op.rpartition(".")[2]]
        # Bernoulli's certain draws equal their probabilities.
        assert bool(component.weakness) == (op == "Bernoulli"), op
        try:
            if not component.random and (misfit := runtime_difference(component)):
                differing[op] = misfit
        except RunError:
            continue
        agreed += not component.random and op not in differing
    assert differing.keys() <= {"Bernoulli"}  # its function body gives 1 with probability 1 - p
    assert agreed >= least


def test_the_default_is_an_opset_that_runtimes_load_or_the_nearest():
    def versions(component):
        return component.model.opset_import[0].version, component.model.ir_version

    assert versions(made("Conv")) == (17, 8)
    assert versions(made("Gelu")) == (20, 9)
    assert versions(made("Upsample"))[0] == 9
    assert versions(made("Conv", dtype="bfloat16"))[0] == 22
    assert versions(made("Pad", "mode=wrap"))[0] == 19


def test_old_softmax_flattens_to_two_dimensions():
    old, new = output(made("Softmax", "axis=1", opset=11)), output(made("Softmax", "axis=1", opset=13))
    np.testing.assert_allclose(old.sum((1, 2)), 1, rtol=1e-5)
    np.testing.assert_allclose(new.sum(1), 1, rtol=1e-5)


def test_old_batch_normalization_uses_the_stored_statistics():
    component = made("BatchNormalization", "epsilon=0.5", opset=9)
    x, *others = component.data.inputs.values()
    scale, bias, mean, variance = (value[:, None, None] for value in others)
    expected = (x - mean) / np.sqrt(variance + 0.5) * scale + bias
    np.testing.assert_allclose(output(component), expected, atol=1e-5)


def test_bernoulli_has_only_certain_draws():
    component = made("Bernoulli")
    assert not component.random
    assert np.array_equal(output(component), component.data.inputs["input"])


def test_a_setting_is_an_attribute_or_an_input_as_the_version_has_it():
    old, new = (made("ReduceSum", "axes=0,2", "keepdims=false", opset=opset) for opset in (11, 13))
    assert attributes(old) == {"axes": [0, 2], "keepdims": 0}
    assert values(new)["axes"].tolist() == [0, 2]
    assert list(new.data.inputs) == ["data"]
    for component in (old, new):
        np.testing.assert_allclose(output(component), component.data.inputs["data"].sum((0, 2)))


@pytest.mark.parametrize("text", ["2,3", "[2, 3]", "(2,3)", "2x3", "2 3", " 2; 3 "])
def test_lists_as_people_type_them(text):
    assert attributes(made("Conv", f"Strides = {text}"))["strides"] == [2, 3]


def test_a_setting_that_names_its_operator_wins():
    component = made("Conv MaxPool", "MaxPool.kernel_shape=2,2", "kernel_shape=1,3")
    assert [attributes(component, index)["kernel_shape"] for index in (0, 1)] == [[1, 3], [2, 2]]


def test_types_by_name_and_a_shape():
    assert output(made("Cast", "to=fp16", shape=(5, 7))).dtype == np.float16
    assert output(made("Relu", shape=(5, 7))).shape == (5, 7)
    assert output(made("QuantizeLinear", dtype="int8")).dtype == np.int8


@needs_runtime
@pytest.mark.parametrize(
    "case",
    [
        *(
            "Conv group=32",
            "Conv kernel_shape=11,11 strides=4,4",
            "Conv kernel_shape=3",
            "Gemm transA=1 transB=1",
        ),
        *(
            "ConvTranspose group=2 output_padding=1,1",
            "MaxPool pads=1,1,1,1 ceil_mode=1",
            "Transpose perm=1,0",
        ),
        *("DeformConv group=2 offset_group=2 pads=1,0,2,1 strides=2,1 dilations=1,2", "Split split=1,2,3"),
        *(
            "Resize mode=Cubic",
            "Resize coordinate_transformation_mode=tf_crop_and_resize",
            "Resize antialias=1",
        ),
        *(
            "Resize keep_aspect_ratio_policy=not_larger",
            "DepthToSpace blocksize=3 mode=CRD",
            "Slice steps=-1",
        ),
        *(
            "Einsum equation=bhqd,bhkd->bhqk",
            "LSTM direction=bidirectional hidden_size=7",
            "Reshape shape=2,3,5",
        ),
        *(
            "QuantizeLinear axis=1",
            "DequantizeLinear block_size=2",
            "ScatterND reduction=max",
            "Clip min=0 max=6",
        ),
        *(
            "GridSample mode=bicubic",
            "Attention q_num_heads=4 kv_num_heads=2",
            "Col2Im strides=2,2",
            "DFT onesided=1",
        ),
    ],
)
def test_the_other_operands_follow_the_attributes(case):
    op, *settings = case.split()
    component = made(op, *settings)
    for name in (setting.partition("=")[0] for setting in settings):
        assert name in attributes(component) or name in values(component)
    assert not component.weakness
    assert not runtime_difference(component)


@needs_runtime
@pytest.mark.parametrize("opset", [None, 21])
@pytest.mark.parametrize(
    "ops",
    [
        *("Conv BatchNormalization Relu", "MatMul Add Gelu", "Mul Sigmoid", "Transpose Reshape Softmax"),
        *(
            "QuantizeLinear DequantizeLinear Conv QuantizeLinear",
            "DynamicQuantizeLinear MatMulInteger Cast Mul",
        ),
        *(
            "Conv Relu MaxPool Flatten Gemm Softmax",
            "Gemm Reshape Conv",
            "ReduceMean Sub Pow Sqrt",
            "Conv Log",
        ),
        *("Greater Where", "Shape Gather Unsqueeze Concat", "SplitToSequence SequenceAt Relu", "Loop Loop"),
        *("Relu DFT", "Tanh GreaterOrEqual", "GlobalAveragePool Squeeze Gemm", "Identity Dropout Identity"),
    ],
)
def test_chains(ops, opset):
    component = made(ops, opset=opset)
    nodes = component.model.graph.node
    onnx.checker.check_model(component.model, full_check=True)
    assert [node.op_type for node in nodes] == ops.split()
    assert all(nodes[index].output[0] in nodes[index + 1].input for index in range(len(nodes) - 1))
    assert len(component.data.inputs) == 1  # weights are stored, or no runtime would fuse them
    assert np.isfinite(output(component)).all()
    assert len(np.unique(output(component))) > 1
    assert not runtime_difference(component)


def test_a_product_after_a_gate_takes_the_gates_input():
    component = made("Sigmoid Mul")
    (x,) = component.data.inputs.values()
    np.testing.assert_allclose(output(component), x / (1 + np.exp(-x)), rtol=1e-5)


def test_dequantising_undoes_the_quantising_before_it():
    component = made("QuantizeLinear DequantizeLinear")
    first, second = component.model.graph.node
    assert first.input[1:] == second.input[1:]
    assert 0 < np.abs(output(component) - component.data.inputs[first.input[0]]).max() <= 1 / 32


def test_the_type_is_what_the_node_really_works_in():
    assert output(made("DequantizePacked", dtype="double")).dtype == np.float64
    assert made("Constant", "value_ints=1,2").dtype == "int64"
    with pytest.raises(Unfit, match="in int64, but not in double"):
        made("Constant", "value_ints=1,2", dtype="double")


def test_what_gave_the_values_is_told():
    assert made("Relu").source == "executor"
    assert made("ai.onnx.preview.training.Adagrad").source == "onnx"
    changed = made("ai.onnx.preview.training.Adagrad", "epsilon=5")
    assert changed.source == "reference"
    assert difference(output(changed), output(made("ai.onnx.preview.training.Adagrad")))


def test_outputs_that_say_little_or_are_left_open_are_marked():
    assert "NaN" in made("Sigmoid Neg Log").weakness
    assert made("Tanh IsNaN").weakness == "the outputs are all equal"
    assert made("Sigmoid Relu").weakness == "the output equals an input"
    assert made("Sigmoid Relu Neg").weakness == "Relu: the output equals an input"
    assert made("RandomNormal").random
    assert made("TopK", "sorted=0").random


@pytest.mark.parametrize(
    ("ops", "settings", "options", "words"),
    [
        ("Gelu", (), {"opset": 13}, "Gelu does not exist at opset 13; this is possible at opsets 20-"),
        ("Upsample", (), {"opset": 13}, "deprecated.*possible at opsets 1-9"),
        ("Upsample Gelu", (), {}, "Upsample is in opsets 1-9; Gelu is in opsets 20-"),
        ("Relu", (), {"opset": 99}, "has opsets 1-"),
        ("Conv", (), {"dtype": "int32"}, "takes float, float16, double, bfloat16, not int32"),
        ("Relu", (), {"dtype": "int32", "opset": 13}, "not int32; this is possible at opsets 14-"),
        ("Conv", ("stride=2",), {}, "no attribute stride in Conv; it has auto_pad.*did you mean strides"),
        ("Conv", ("group=two",), {}, "takes one whole number"),
        ("Conv", ("Gemm.alpha=2",), {}, "Gemm is not among"),
        ("Pad", ("mode=wrap",), {"opset": 13}, "takes constant, reflect, edge, not 'wrap'.*opsets 19-"),
        ("AveragePool", ("dilations=2,2",), {"opset": 11}, "no attribute dilations.*opsets 19-"),
        ("If", ("then_branch=x",), {}, "cannot be typed"),
        ("Conv Gemm", (), {}, "Gemm-13 takes rank 2.*put Reshape between"),
        ("Greater Mul", (), {}, "Greater gives bool; put Cast between"),
        ("Relu Constant", (), {}, "only come first"),
        ("Softmax", ("axis=9",), {}, "axis"),
        ("Conv", ("group=3",), {"shape": (1, 4, 8, 8)}, "group must divide the 4 channels"),
        ("Range", (), {"shape": (3, 3)}, "leave out --shape"),
        ("Relu", (), {"shape": (9999, 9999)}, "may hold 16,777,216 values"),
        ("Relu " * 33, (), {}, "may have 32 operators"),
    ],
)
def test_a_refusal_says_what_is_possible(ops, settings, options, words):
    with pytest.raises((Impossible, Unfit), match=words):
        made(ops, *settings, **options)
