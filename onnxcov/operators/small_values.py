"""The values of the small tensors from which a graph computes its shapes."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from onnxcov.operators.shapes import Call, Shape, read_sizes, slices

_KEEP_ORDER = frozenset({"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"})
_BOOL, _INTEGERS = 9, (2, 3, 4, 5, 6, 7, 12, 13)  # as in TensorProto.DataType


def _divide(a: Any, b: Any) -> Any:
    return a / b if a.dtype.kind == "f" else np.sign(a) * np.sign(b) * (abs(a) // abs(b))


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Mod": np.mod,
    "Pow": np.power,
    "Neg": np.negative,
    "Abs": np.abs,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Sqrt": np.sqrt,
    "Equal": np.equal,
    "Less": np.less,
    "Greater": np.greater,
    "Where": np.where,
    "LessOrEqual": np.less_equal,
    "GreaterOrEqual": np.greater_equal,
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
    "Sign": np.sign,
    "Max": lambda *arrays: np.max(np.broadcast_arrays(*arrays), 0),
    "Min": lambda *arrays: np.min(np.broadcast_arrays(*arrays), 0),
}
_OTHERS: dict[str, Any] = {
    "Concat": lambda call, *arrays: np.concatenate(arrays, call.axis()),
    "Gather": lambda call, data, indices: data.take(indices, call.axis()),
    "Slice": lambda call, data, *_: data[slices(call)],
    "Transpose": lambda call, data: data.transpose(call.attributes.get("perm")),
    "Expand": lambda call, data, shape: data * np.ones(shape, data.dtype),
    "Range": lambda call, *bounds: np.arange(*(bound.item() for bound in bounds)),
    "ReduceProd": lambda call, data, *_: data.prod(),
    "ReduceSum": lambda call, data, *_: data.sum(),
}


def small_values(call: Call, shape: Shape) -> tuple[Any, ...] | None:
    """Of the first output, which has this shape and few elements. It may raise one of `RULE_ERRORS`."""
    op = call.op
    if op == "Shape":
        return read_sizes(call)
    if op == "Size":
        return (prod(call.shape()),)
    if op == "ConstantOfShape":
        return (call.attributes.get("value", 0.0),) * prod(shape)
    if not all(tensor and tensor.values is not None for tensor in call.inputs):
        return None
    values: tuple[Any, ...] = call.inputs[0].values
    if op in _KEEP_ORDER:
        return values
    if op == "Cast":
        to = call.attributes["to"]
        return tuple(map(bool if to == _BOOL else int if to in _INTEGERS else float, values))
    if op == "Concat" and len(shape) == 1:
        return tuple([value for tensor in call.inputs for value in tensor.values])
    if (op not in _ELEMENTWISE and op not in _OTHERS) or call.attributes.get("fmod"):
        return None
    arrays = [np.array(values, None if values else int).reshape(sizes) for sizes, values in call.inputs]
    with np.errstate(all="raise"):
        result = _ELEMENTWISE[op](*arrays) if op in _ELEMENTWISE else _OTHERS[op](call, *arrays)
    return tuple(np.reshape(result, shape).ravel().tolist())
