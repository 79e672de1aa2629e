"""Making a large case small, with the same types, ranks and attributes.

It knows almost nothing of operators. It cuts one size wherever that occurs, and keeps the result if the
executor runs it and onnx's strict shape inference agrees with what came out.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from onnx import ModelProto, NodeProto, numpy_helper, shape_inference

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.values import Array, Value
from onnxcov.graph.walker import subgraphs
from onnxcov.testcases.building import Context, Draft, executed
from onnxcov.testcases.forms import LONGEST_PARAMETER, bytes_in, is_weak
from onnxcov.testcases.sampling import Sample
from onnxcov.testcases.telling import GATHERS

SMALLEST_SIZE = 8
"""Sizes up to this are kernels, colours and batches, and stay."""
MOST_TRIES = 48

_Cut = tuple[int, int | None]
"""A size, and the one axis to cut it on, or None for all."""


def size_of(sample: Sample) -> int:
    return bytes_in([*sample.values.values(), *sample.outputs])


def shrunk(sample: Sample, context: Context, limit: int, has_schema: bool) -> Draft | None:
    """The smallest form that was found on the way to `limit` bytes, or None if there is none."""
    best, weak = None, is_weak(sample)
    refused: set[_Cut] = set()
    for _ in range(0 if subgraphs(sample.node) else MOST_TRIES):  # subgraphs declare sizes of their own
        size = size_of(sample)
        cut = next((cut for cut in _cuts(sample, has_schema) if cut not in refused), None)
        if size <= limit or cut is None:
            break
        smaller = max(SMALLEST_SIZE, cut[0] // (4 if size > 8 * limit else 2))
        draft = tried(_cut_down(sample, cut, smaller), context)
        if draft and size_of(draft.sample) < size and (weak or not is_weak(draft.sample)):
            best, sample = draft, draft.sample
        else:
            refused.add(cut)
    return best


def _cuts(sample: Sample, has_schema: bool) -> Iterator[_Cut]:
    """The largest size first: everywhere, then on one axis."""
    arrays = {name: value for name, value in sample.values.items() if isinstance(value, np.ndarray)}
    places = {
        (size, axis)
        for value in (*arrays.values(), *sample.outputs)
        for axis, size in enumerate(getattr(value, "shape", ()))
        if size > SMALLEST_SIZE
    }
    sizes = {size for size, _ in places}
    if not has_schema:  # nothing would tell if the weights no longer fitted the attributes
        sizes -= {size for name in sample.constants & arrays.keys() for size in arrays[name].shape}
    for size in sorted(sizes, reverse=True):
        yield size, None
        axes = sorted(axis for other, axis in places if other == size)
        yield from ((size, axis) for axis in axes if len(axes) > 1)


def _cut_down(sample: Sample, cut: _Cut, smaller: int) -> Sample:
    node = sample.node
    if node.op_type == "Constant" and isinstance(value := sample.outputs[0], np.ndarray):
        node = NodeProto.FromString(node.SerializeToString())
        for attribute in (attribute for attribute in node.attribute if attribute.name == "value"):
            attribute.t.CopyFrom(numpy_helper.from_array(_sliced(value, cut, smaller)))
    values = {name: _operand(value, cut, smaller) for name, value in sample.values.items()}
    if node.op_type in GATHERS and len(node.input) == 2:
        values |= _indices_in_range(node, values)
    return replace(sample, node=node, values=values)


def _operand(value: Value, cut: _Cut, smaller: int) -> Value:
    if isinstance(value, list):
        return [_operand(item, cut, smaller) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == np.int64 and value.ndim <= 1 and value.size <= LONGEST_PARAMETER:
        size, axis = cut  # it may be a shape, which must follow
        on_axis = axis is None or np.arange(value.size).reshape(value.shape) == axis
        return np.where((value == size) & on_axis, smaller, value)
    return _sliced(value, cut, smaller)


def _sliced(array: Array, cut: _Cut, smaller: int) -> Array:
    ends = [smaller if cut in ((size, None), (size, axis)) else size for axis, size in enumerate(array.shape)]
    return array[tuple(map(slice, ends))] if ends else array


def _indices_in_range(node: NodeProto, values: Mapping[str, Value]) -> dict[str, Value]:
    data, indices = (values[name] for name in node.input)
    length = data.shape[next((a.i for a in node.attribute if a.name == "axis"), 0)]
    return {node.input[1]: np.asarray(np.fmod(indices, max(length, 1)))}


def tried(sample: Sample, context: Context) -> Draft | None:
    """The case for values that no model gave, if they suit the node."""
    try:
        draft = executed(sample, context)
    except ExecutorError:
        return None
    return draft if _infers(draft.model) else None


def _infers(model: ModelProto) -> bool:
    try:
        shape_inference.infer_shapes(model, strict_mode=True)
    except Exception:  # its C++ errors arrive as many Python types
        return False
    return True
