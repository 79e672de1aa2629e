"""Exact ties in a quantised result, which a right runtime may round either way.

Scales that are equal or a power of two apart make many: a quarter of the values of a 2x2 average, say.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from onnx import ModelProto, NodeProto

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.interpreter import Executor, run_node
from onnxcov.executor.values import Value
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import walk
from onnxcov.testdata.comparison import TOLERANCES, is_float, type_or_shape_difference

Outputs = Mapping[str, Value]


def tie_runs(model: ModelProto, feeds: Outputs, folder: Path | None) -> list[Outputs]:
    """The outputs with each tie rounded towards zero, and away from it; none if there can be no tie."""
    nodes = [site.node for site in walk(model.graph)]
    # Alone, a QuantizeLinear has exact inputs, and ONNX says how it rounds.
    if not any(_requantises(node) or (node.op_type == "QuantizeLinear" and len(nodes) > 1) for node in nodes):
        return []
    opsets, runs, error = opsets_of(model), list[Outputs](), TOLERANCES["float32"].rounding

    def run(factor: float) -> Outputs:
        def observe(node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
            rounds = _requantises(node) or node.op_type == "QuantizeLinear"
            scales = [at for at, v in enumerate(inputs) if isinstance(v, np.ndarray) and is_float(v.dtype)]
            if rounds and scales and not is_float(outputs[0].dtype):
                nudged, at = list(inputs), scales[0 if node.op_type == "QLinearConcat" else -1]
                nudged[at] = np.asarray(inputs[at] * factor, inputs[at].dtype)  # the result's scale
                apart = NodeProto.FromString(node.SerializeToString())
                apart.input[at] += ".nudged"  # the input's scale may be the same value
                outputs[:] = run_node(apart, nudged, opsets)

        return Executor(model, folder).run(feeds, observe)

    with suppress(ExecutorError):
        runs += [run(1 + error), run(1 - error)]
    return runs


def with_ties_as_in(actual: Outputs, expected: Outputs, runs: list[Outputs]) -> dict[str, Value]:
    """The expected outputs, but the actual value wherever one of the `tie_runs` gives just that."""
    settled = dict(expected)
    for name, value in expected.items():
        ours = actual.get(name)
        if isinstance(value, np.ndarray) and not type_or_shape_difference(ours, value):
            for other in (run[name] for run in runs if not type_or_shape_difference(run.get(name), value)):
                settled[name] = np.where(ours == other, other, settled[name])
    return settled


def _requantises(node: NodeProto) -> bool:
    return node.op_type.startswith("QLinear") or node.op_type == "QGemm"
