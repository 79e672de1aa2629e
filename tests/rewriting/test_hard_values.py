"""Each rule on the values where formulas go wrong. Our executor runs the steps, as it really rounds each
to 16 bits; ONNX Runtime would compute a chain of them in `float`."""

from functools import partial

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from onnx import helper, numpy_helper, printer

from onnxcov.base.errors import ModelError
from onnxcov.executor.interpreter import Executor
from onnxcov.graph.walker import walk
from onnxcov.rewriting.replacements import BODY
from onnxcov.runtimes.interface import NotSupported, RunError
from tests.rewriting.samples import Draw
from tests.rewriting.test_rules import BODIES, RULES, lowered_cases
from tests.runtimes.reference import run_on_runtime

pytestmark = pytest.mark.filterwarnings("error:Mean of empty slice")

KINDS = ("large mean", "far tails", "float16", "float16 mean", "float16 tails", "empty", "sizes of 1")
LOSSES = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"
KEEP_TAILS = {"Mish", "Sigmoid", "Softmax", "Softplus", "Swish", "com.microsoft.QuickGelu"}
"""Their smallest results count as much as their largest."""
NO_FLOAT16 = {"by_count"}
NEVER_EMPTY = {"ConstantOfShape"}


class HardDraw(Draw):
    def __init__(self, kind, *arguments):
        super().__init__(*arguments)
        self.kind = kind
        if "float16" in kind:
            self.float = self.number = np.float16

    def shape(self, low=0, high=4):
        sizes = super().shape(low, high)
        if self.kind == "sizes of 1":
            return [1, *(self.pick(size, 1) for size in sizes[1:])][: len(sizes)]
        return [self.pick(size, size, 0) for size in sizes] if self.kind == "empty" else sizes

    def tensor(self, shape, dtype=None, scale=3):
        x = super().tensor(shape, dtype, scale)
        if x.dtype.kind == "f" and "mean" in self.kind:
            return np.asarray(1000 + self.rng.standard_normal(shape) * 2).astype(x.dtype)
        if x.dtype.kind == "f" and "tails" in self.kind:
            far = self.rng.choice([-80, -30, -17, -12, -5, -1e-3, 12, 17, 100], shape)
            return np.asarray(far * self.rng.uniform(0.9, 1, shape)).astype(x.dtype)
        return x


def by_definition(model, feeds):
    """In double, for two operators whose function bodies cancel."""
    node = next(site.node for site in walk(model.graph) if site.node.op_type != "If")
    attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer} | feeds
    x, *weights = (values[name].astype(float) for name in node.input)
    if not x.size:
        y = x
    elif not weights:
        axes = tuple(attributes.get("axes", (0, 2, 3)))
        y = (x - x.mean(axes, keepdims=True)) / (x.std(axes, keepdims=True) + 1e-9)
    else:
        rows = x.reshape(len(x), attributes["num_groups"], -1)
        normal = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + 1e-5)
        y = normal.reshape(len(x), len(weights[0]), -1) * weights[0][:, None] + weights[1][:, None]
    return {"y0": y.reshape(x.shape).astype(values["x0"].dtype)}


def expected_of(op, model, feeds):
    """None where the operator has no result, such as the largest or the mean of no values."""
    if op in ("GroupNormalization", "MeanVarianceNormalization"):
        return by_definition(model, feeds)
    try:
        outputs = Executor(model).run(feeds)
    except ModelError:
        return None
    return None if op in LOSSES.split() and np.isnan(outputs["y0"]).any() else outputs


def assert_close(op, actual, expected, story):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), story
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, story)
        return
    relative = 4e-3 if expected.dtype == np.float16 else 1e-3
    finite = np.abs(expected[np.isfinite(expected)], dtype=float)
    least = 1.2e-7 if expected.dtype == np.float16 else 1e-36
    if op not in KEEP_TAILS:
        least = 1e-5 + relative * finite.max(initial=0)
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), relative, least, err_msg=story)


def is_of_kind(kind, feeds):
    arrays = [array for name, array in feeds.items() if name != "go"]
    return kind != "empty" or any(not array.size for array in arrays)


@pytest.mark.parametrize(("op", "rule"), [*RULES, *((op, BODY) for op in f"{BODIES} {LOSSES}".split())])
def test_a_rule_is_right_on_hard_values(op, rule, monkeypatch):
    compared = set()

    @settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 2**32))
    def holds(kind, seed):
        cases = lowered_cases(op, rule, monkeypatch, range(seed, seed + 100), partial(HardDraw, kind))
        for before, after, feeds, _ in cases:
            if not is_of_kind(kind, feeds) or not (expected := expected_of(op, before, feeds)):
                continue
            if op in {site.node.op_type for site in walk(after.graph)} - {"Identity"}:
                assert kind == "empty"  # it declined once it saw the fixed sizes
                continue
            story, runs = f"{kind}: {printer.to_text(before)} {feeds}", [Executor(after).run(feeds)]
            if kind == "empty" and runs_on_runtime(before, feeds):
                runs += filter(None, [runs_on_runtime(after, feeds, must=True)])
            for actual in runs:
                for name, value in expected.items():
                    assert_close(op, actual[name], value, story)
            compared.add(kind)
            return

    wanted = [kind for kind in KINDS if not ("float16" in kind and rule in NO_FLOAT16)]
    wanted = [kind for kind in wanted if not (kind == "empty" and op in NEVER_EMPTY)]
    for kind in wanted:
        holds(kind)
    assert compared == set(wanted)


def runs_on_runtime(model, feeds, must=False):
    try:
        return run_on_runtime(model, feeds)
    except RunError as refusal:
        assert isinstance(refusal, NotSupported) or not must, printer.to_text(model)
        return None
