"""onnx's node cases, one test per operator: `pytest tests/executor/test_node_cases.py -k Softmax`."""

import numpy as np
import onnx
import pytest

from onnxcov.executor.interpreter import Executor
from onnxcov.executor.kernels import all_kernels, body_versions
from onnxcov.operators.schemas import all_schemas
from tests.executor.exclusions import EXCLUDED, INEXACT_BODIES
from tests.executor.node_cases import load_cases
from tests.executor.running import assert_same

OPERATORS = sorted((all_kernels().keys() | body_versions().keys()) & all_schemas().keys())


@pytest.fixture(scope="module")
def cases(request, tmp_path_factory):
    cache = getattr(request.config, "cache", None)
    return load_cases(cache.mkdir("node-cases") if cache else tmp_path_factory.mktemp("node-cases"))


def failure_of(case):
    model = onnx.load_from_string(case.model)
    for value in case.inputs:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False  # a kernel that writes to its input fails
    try:
        feeds = dict(zip((value.name for value in model.graph.input), case.inputs, strict=True))
        for got, expected in zip(Executor(model).run(feeds).values(), case.outputs, strict=True):
            # onnx's own test runner allows bfloat16 two units in the last place.
            coarse = isinstance(expected, np.ndarray) and expected.dtype.name == "bfloat16"
            assert_same(got, expected, max(case.rtol, 2**-6) if coarse else case.rtol, case.atol)
    except Exception as error:
        return f"{case.name}: {type(error).__name__}: {' '.join(str(error).split())[:400]}"
    return None


@pytest.mark.parametrize("op", OPERATORS)
def test_operator(op, cases):
    if op not in cases:
        pytest.skip("onnx has no case for the operator")
    failures = [failure for case in cases[op] if case.name not in EXCLUDED and (failure := failure_of(case))]
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


def test_few_are_excluded_and_each_of_those_fails(cases):
    own = [case for op in OPERATORS for case in cases.get(op, ())]
    assert len(EXCLUDED) <= 0.03 * len(own)
    assert {case.name for case in own if case.name in EXCLUDED and failure_of(case)} == EXCLUDED


def test_every_function_body_runs_on_our_kernels(cases):
    """The operators that have a kernel of their own too, so that a rewritten model can be verified."""
    bodies = {key: found for key, found in cases.items() if key.endswith(" body")}
    assert len(bodies) > 40
    own = [
        case for found in bodies.values() for case in found if case.name.split("_expanded")[0] not in EXCLUDED
    ]
    failures = [
        failure for case in own if not case.name.startswith(INEXACT_BODIES) and (failure := failure_of(case))
    ]
    assert not failures, "\n".join(failures)
