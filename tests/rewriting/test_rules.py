"""Each rule against ONNX Runtime, on seeded random nodes: many opsets, fixed and free sizes, branches."""

import zlib
from collections import Counter

import numpy as np
import pytest
from onnx import GraphProto, ModelProto, TensorProto, checker, helper, numpy_helper, printer

from onnxcov.census.records import Use
from onnxcov.census.uses import count_uses
from onnxcov.operators.names import split_operator
from onnxcov.rewriting import lowering
from onnxcov.rewriting.records import Rewriting
from onnxcov.rewriting.replacements import BODY, replacements_for
from onnxcov.rewriting.rewriter import rewrite
from onnxcov.rewriting.rules import all_rules
from onnxcov.runtimes.interface import NotSupported, RunError
from onnxcov.testdata.comparison import Tolerance, difference, narrowest
from tests.rewriting.samples import SAMPLERS, Draw, Stored
from tests.runtimes.reference import run_on_runtime

pytest.importorskip("onnxruntime")

WANTED, MOST_DRAWS = 12, 400
RULES = [(op, rule.__name__) for op, rules in all_rules().items() for rule in rules]
BODIES = """Attention CastLike Clip Elu Gelu GreaterOrEqual HardSigmoid HardSwish
    LeakyRelu LessOrEqual LogSoftmax Mish PRelu ReduceL1 ReduceLogSum ReduceSumSquare Relu
    RotaryEmbedding Selu Shrink Softmax Softsign Swish ThresholdedRelu"""


def declared(name, array, sizes):
    shapes = {"fixed": array.shape, "free": [f"{name}_{axis}" for axis in range(array.ndim)], "none": None}
    shapes["batch"] = [*shapes["free"][:1], *array.shape[1:]]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shapes[sizes])


def draw_model(op, seed, draw=Draw):
    """A model of one node, and inputs for it."""
    sampler, opsets = SAMPLERS[op]
    d = draw([zlib.crc32(op.encode()), seed], op, opsets)
    sample, sizes = sampler(d), d.pick("fixed", "free", "free", "batch", "none")
    graph, feeds = GraphProto(name="g"), {}
    names = ["" if given is None else f"x{place}" for place, given in enumerate(sample.inputs)]
    for name, given in zip(names, sample.inputs, strict=True):
        if isinstance(given, Stored) or (name not in ("", "x0") and d.pick(True, False)):
            graph.initializer.append(
                numpy_helper.from_array(np.asarray(getattr(given, "array", given)), name)
            )
        elif name:
            feeds[name] = np.asarray(given)
            graph.input.append(declared(name, feeds[name], sizes))
    domain, op_type = split_operator(op)

    def made(stem):
        outputs = [f"{stem}{place}" for place in range(sample.outputs)]
        node = helper.make_node(op_type, names, outputs, domain=domain, **sample.attributes)
        return node, [
            helper.make_empty_tensor_value_info(outputs[i]) for i in sample.read or range(len(outputs))
        ]

    node, outputs = made("y")
    if not d.between(0, 3):
        inner, ends = made("inner")
        branch = helper.make_graph([inner], "branch", [], ends)
        node = helper.make_node(
            "If", ["go"], [y.name for y in outputs], then_branch=branch, else_branch=branch
        )
        feeds["go"] = np.array(True)
        graph.input.append(helper.make_tensor_value_info("go", TensorProto.BOOL, []))
    graph.node.append(node)
    graph.output.extend(outputs)
    imports = [helper.make_opsetid("", d.opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feeds, d.pick("constant", "static")


def copy_of(model):
    return ModelProto.FromString(model.SerializeToString())


def kernels_of(nodes):
    counts = Counter()
    for use, count in nodes:
        counts[use.op, use.version, use.dtype] += count
    return counts


def lowered_cases(op, rule, monkeypatch, seeds=range(MOST_DRAWS), draw=Draw):
    """The models that the rule lowers: before, after, their inputs, and the kernels promised."""

    def only_this_rule(use):
        return [recipe for recipe in replacements_for(use) if use.op != op or recipe.rule == rule]

    def supports(use):
        return use.op not in (op, "Identity")

    monkeypatch.setattr(lowering, "replacements_for", only_this_rule)
    for seed in seeds:
        model, feeds, level = draw_model(op, seed, draw)
        [(use, nodes, *_)] = [found for found in count_uses(copy_of(model)) if found.use.op == op]
        rewriting = Rewriting(level, lower=True)
        if way := lowering.LoweringSearch(rewriting, supports).lowering(use):
            after = copy_of(model)
            rewrite(after, None, rewriting, supports, {name: feed.shape for name, feed in feeds.items()})
            yield model, after, feeds, [(kernel, nodes * count) for kernel, count in way.kernels.items()]


@pytest.mark.parametrize(("op", "rule"), [*RULES, *((op, BODY) for op in BODIES.split())])
def test_a_rule_keeps_the_outputs_and_needs_what_it_said(op, rule, monkeypatch):
    compared = 0
    for before, after, feeds, promised in lowered_cases(op, rule, monkeypatch):
        story = printer.to_text(before)
        try:
            expected = run_on_runtime(before, feeds)
        except RunError:
            continue
        found = [(use, nodes) for use, nodes, *_ in count_uses(copy_of(after)) if use.op != "If"]
        assert kernels_of(found) == kernels_of(promised), story
        for node in after.graph.node:
            if node.op_type != "If":
                checker.check_node(node, context_of(after))
        try:
            actual = run_on_runtime(after, feeds)
        except RunError as refusal:
            assert isinstance(refusal, NotSupported), story  # it lacks kernels for many types
            continue
        tolerance = Tolerance(narrowest([*(feed.dtype.name for feed in feeds.values()), "float32"]))
        for name, value in expected.items():
            assert not difference(actual[name], value, tolerance), story
        if (compared := compared + 1) == WANTED:
            break
    assert compared == WANTED


def context_of(model):
    context = checker.C.CheckerContext()
    context.ir_version = model.ir_version
    context.opset_imports = {entry.domain: entry.version for entry in model.opset_import}
    return context


@pytest.mark.parametrize("op", [op for op in all_rules() if not split_operator(op)[0]])
def test_what_is_said_of_bare_counts_holds_for_real_nodes(op):
    """Whatever its ranks, attributes and types are, the same operators do; with `Cast`, in 16 bits."""
    rewriting = Rewriting(lower=True)
    for seed in range(15):
        model = draw_model(op, seed)[0]
        [use] = [found.use for found in count_uses(model) if found.use.op == op]
        for blind in (*replacements_for(Use(op, use.opset, use.version)), *replacements_for(Use(op))):
            ops = {step.use.op for step in blind.steps if not rewriting.drops(step.use)}
            ops |= {"Cast"} if use.dtype == "float16" else set()
            chooser = lowering.LoweringSearch(
                rewriting, lambda inner, ops=ops: inner.op in ops | {"Identity"}
            )
            assert op in ops or rewriting.drops(use) or chooser.lowering(use), (blind.rule, use)
