import pytest

from onnxcov.census.uses import node_uses
from onnxcov.graph.prepare import prepare
from tests.models import parse


def folds(text, ir_version=10):
    """By the name of each node's first output."""
    model = parse(text, custom=1)
    model.ir_version = ir_version
    prepare(model)
    return {site.node.output[0]: use.fold for site, use in node_uses(model)}


def test_what_follows_from_constants_is_constant():
    text = """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
        c = Constant<value_float = 2.0>()  scaled = Mul(w, c)  clipped = Clip(scaled, "", c)
        y = Add(x, clipped) }"""
    assert folds(text) == {"c": "constant", "scaled": "constant", "clipped": "constant", "y": "never"}
    assert list(node_uses(parse(text)))[-1][1].constants == ("never", "constant")


@pytest.mark.parametrize(("ir_version", "fold"), [(3, "constant"), (4, "never")])
def test_an_initializer_that_the_caller_may_override_is_not_constant(ir_version, fold):
    assert folds("g (float[2] w = {1, 2}) => (float[2] y) { y = Neg(w) }", ir_version) == {"y": fold}


@pytest.mark.parametrize(
    "node",
    [
        "RandomUniformLike(w)",
        "RandomNormal<shape = [2]>()",
        "Bernoulli(w)",
        "Dropout(w, half, yes)",
        "custom.Relu(w)",
        "Unheard(w)",
        "SequenceConstruct(w)",
    ],
)
def test_random_unknown_and_unstorable_outputs_never_fold(node):
    stored = "float[2] w = {1, 0}, float half = {0.5}, bool yes = {1}"
    text = f"g () => (float[2] y) <{stored}> {{ r = {node}  y = Identity(r) }}"
    assert folds(text) == {"r": "never", "y": "never"}


@pytest.mark.parametrize(
    ("declared", "fold"),
    [("[1, 3]", "constant"), ("[N, 3]", "static"), ("[?, 3]", "static"), ("[]", "never")],
)
def test_a_shape_is_known_when_the_input_sizes_are(declared, fold):
    text = f"""g (float{declared} x) => (float[] y) {{
        r = Relu(x)  s = Shape(r)  back = Reshape(r, s)  n = Size(back)  y = Cast<to = 1>(n) }}"""
    assert folds(text) == {"r": "never", "s": fold, "back": "never", "n": fold, "y": fold}


@pytest.mark.parametrize(
    ("node", "fold"),
    [
        ("NonZero(x)", "never"),
        ("Reshape(x, i)", "never"),
        ("Slice(x, zero, i)", "never"),
        ("ConstantOfShape(i)", "never"),
        ("custom.Thing(x)", "never"),
        ("Gather(x, i)", "constant"),
        ("RandomUniformLike(x)", "constant"),
        ("NonZero(zero)", "constant"),
    ],
)
def test_a_shape_that_depends_on_data_is_not_known(node, fold):
    text = f"g (float[4] x, int64[1] i) => (int64[] y) <int64[1] zero = {{0}}> {{ r = {node}  y = Shape(r) }}"
    assert folds(text)["y"] == fold


@pytest.mark.parametrize(("condition", "fold"), [("Cast<to = 9>(n)", "static"), ("Not(flag)", "never")])
def test_a_branch_that_is_decided_beforehand_lets_shapes_through(condition, fold):
    found = folds(
        f"""g (float[N] x, bool flag) => (int64[1] y) {{
        n = Size(x)  c = {condition}
        r = If(c) <then_branch = a () => (float[N] p) {{ p = Relu(x)  inner = Shape(p)  outer = Shape(x) }},
                   else_branch = b () => (float[N] q) {{ q = Neg(x)  k = Constant<value_int = 1>() }}>
        y = Shape(r) }}"""
    )
    assert [found[name] for name in ("r", "inner", "y")] == [fold] * 3
    assert [found[name] for name in ("p", "outer", "k")] == ["never", "static", "constant"]


def test_a_loop_s_inputs_hide_outer_constants():
    found = folds(
        """g () => (float y) <float w = {1}, float v = {2}, int64 n = {3}, bool go = {1}> {
        y = Loop(n, go, w) <body = b (int64 i, bool c, float w) => (bool c, float next) {
            step = Neg(v)  next = Add(w, step) }> }"""
    )
    assert found == {"y": "never", "step": "constant", "next": "never"}
