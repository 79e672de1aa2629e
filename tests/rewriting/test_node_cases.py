"""onnx's own node cases, lowered: a second source of nodes, and the only one for the newest bodies."""

import numpy as np
import onnx

from onnxcov.executor.interpreter import Executor
from onnxcov.operators.schemas import all_schemas, has_body
from onnxcov.rewriting.records import Rewriting
from onnxcov.rewriting.rewriter import rewrite
from onnxcov.rewriting.rules import all_rules
from onnxcov.testdata.comparison import Tolerance, difference, narrowest
from tests.executor.exclusions import EXCLUDED, INEXACT_BODIES
from tests.executor.test_node_cases import cases  # noqa: F401

OPERATORS = [op for op, schemas in all_schemas().items() if op in all_rules() or any(map(has_body, schemas))]


def failure_of(case, op):
    """None where nothing was lowered."""
    model = onnx.load_from_string(case.model)
    feeds = dict(zip((value.name for value in model.graph.input), case.inputs, strict=True))
    if not rewrite(model, None, Rewriting(lower=True), lambda use: use.op != op).lowered:
        return None
    types = [value.dtype.name for value in case.inputs if isinstance(value, np.ndarray)]
    pairs = zip(Executor(model).run(feeds).values(), case.outputs, strict=True)
    words = "".join(difference(*pair, Tolerance(narrowest([*types, "float32"]))) for pair in pairs)
    return words and f"{case.name}: {words}"


def test_lowered_cases_give_their_stored_outputs(cases):  # noqa: F811
    results = [
        failure_of(case, op)
        for op in OPERATORS
        for case in cases.get(op, ())
        if case.name not in EXCLUDED and not case.name.startswith(INEXACT_BODIES)
    ]
    assert [failure for failure in results if failure] == []
    assert results.count("") > 300
