"""Whether a test's values can tell a right kernel from a wrong one."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from onnx import NodeProto

from onnxcov.executor.values import Array, Value
from onnxcov.operators.families import family_of
from onnxcov.operators.names import operator_name
from onnxcov.testdata.comparison import difference, is_float, tensors_in, weakness

ELEMENTWISE = ("unary", "activation", "binary", "comparison", "variadic")
GATHERS = ("Gather", "GatherElements")
GENERATORS = ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
"""Their values are free, but not how they are spread."""

ONLY_SHAPES = "its values are random, so only types and shapes can be compared"

_BLIND = (  # to the values of their inputs
    *("Constant", "ConstantOfShape", "EyeLike", "Shape", "Size", *GENERATORS),
    *("Optional", "OptionalHasElement", "SequenceEmpty", "SequenceLength"),
)
_PASS_VALUES_ON = ("shape", "cast", "sequence", "control")
_BEND_AT_ZERO = ("Abs", "Celu", "Elu", "LeakyRelu", "PRelu", "Relu", "Selu", "Shrink", "Sign", "Softsign")
_ONE_DATA_OPERAND = ("Resize", "Upsample", "OneHot", "Clip", "CastLike")
_NO_BOUND = 1e30


class Run(NamedTuple):
    """One data set of one node, in the order of its operands."""

    inputs: Sequence[Value]
    outputs: Sequence[Value]


def weakness_of(node: NodeProto, runs: Sequence[Run]) -> str:
    """Why a wrong kernel would pass all these runs; empty if they are informative."""
    op = operator_name(node.domain, node.op_type)
    firsts = [next((value for value in run.outputs if value is not None), None) for run in runs]
    if op in _BLIND:
        is_empty = all(isinstance(value, np.ndarray) and not value.size for value in firsts)
        return "the outputs are empty" if is_empty else ""
    # Beside a first output that is all equal, indices and masks say little.
    if words := weakness_of_outputs(
        [list(run.outputs) for run in runs] if op in ("Split", "If", "Loop", "Scan") else firsts
    ):
        return words
    if family_of(op) not in _PASS_VALUES_ON:
        for index, name in enumerate(node.input):
            given = [run.inputs[index] for run in runs]
            if not isinstance(given[0], np.ndarray):
                continue
            if not any(difference(*pair) for pair in zip(given, firsts, strict=True)):
                return "the output equals an input"
            if given[0].size > 1 and is_data(node, index, given[0]) and _is_uniform(_joined(given)):
                return f"the values of {name[:60]!r} are all equal"
    return next(_unreached(op, node, runs, firsts), "")


def weakness_of_outputs(outputs: Iterable[Value]) -> str:
    """Of one output, over all data sets."""
    arrays = [array for output in outputs for array in tensors_in(output) if array.size]
    by_type = [_joined(a for a in arrays if a.dtype == dtype) for dtype in {a.dtype for a in arrays}]
    if len(by_type) == 1 and by_type[0].size == 1 and by_type[0][0] in (0, 1):
        return f"the output is a single {by_type[0][0]}"
    return weakness(by_type)


def is_data(node: NodeProto, index: int, array: Array) -> bool:
    """Whether the kernel works on this operand's values, rather than taking a size, an axis or a bound."""
    op = operator_name(node.domain, node.op_type)
    if op in _BLIND or op == "Range" or (index and op in _ONE_DATA_OPERAND):
        return False
    if family_of(op) == "quantization" and index == 2:  # many runtimes take only equal zero points
        return False
    if family_of(op) == "control":
        return is_float(array.dtype)
    if not index or family_of(op) in ELEMENTWISE or op in ("Concat", *GATHERS):
        return True
    # A quantised weight has more axes than its zero point.
    return array.size > 1 and (is_float(array.dtype) or (array.dtype.itemsize == 1 and array.ndim > 1))


def _unreached(op: str, node: NodeProto, runs: Sequence[Run], firsts: Sequence[Value]) -> Iterator[str]:
    """The pieces of a piecewise function that no value falls in."""
    if op not in (*_BEND_AT_ZERO, "Clip", "HardSigmoid", "HardSwish"):
        return
    given = _joined(run.inputs[0] for run in runs)
    x, y = given.astype(float), _joined(firsts).astype(float)
    is_signed = not given.dtype.name.startswith("uint")
    if op in _BEND_AT_ZERO and is_signed and not ((x < 0).any() and (x > 0).any()):
        yield "the input has only one sign"
    if (op == "HardSigmoid" and not ((y == 0).any() and (y == 1).any())) or (
        op == "HardSwish" and not ((x < -3).any() and (x > 3).any())
    ):
        yield "it does not saturate at both ends"
    if op == "Clip":
        least, most = (-_NO_BOUND, _NO_BOUND) if is_float(given.dtype) else _integer_range(given)
        lows, highs = (_bounds(node, runs, *place) for place in ((1, "min"), (2, "max")))
        if any(low > least for low in lows) and not (y > x).any():
            yield "no value is below min"
        if any(high < most for high in highs) and not (y < x).any():
            yield "no value is above max"


def _integer_range(array: Array) -> tuple[float, float]:
    limits = np.iinfo(array.dtype)
    return float(limits.min), float(limits.max)


def _bounds(node: NodeProto, runs: Sequence[Run], index: int, name: str) -> list[float]:
    operands = (array for run in runs for array in tensors_in(list(run.inputs[index : index + 1])))
    return [*(a.f for a in node.attribute if a.name == name), *(float(v) for a in operands for v in a.flat)]


def _joined(values: Iterable[Value]) -> Array:
    return np.concatenate([np.ravel(value) for value in values])


def _is_uniform(flat: Array) -> bool:
    return bool((flat == flat[0]).all())
