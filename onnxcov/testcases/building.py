"""A sampled node as a model of its own with its values: as it ran, shrunk, or with one more dimension."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, checker, numpy_helper, shape_inference

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Array, Value
from onnxcov.graph.building import OLDEST_IR, build_model, type_of
from onnxcov.graph.walker import int_attribute, subgraphs, walk
from onnxcov.testcases.choosing import LONGEST_PARAMETER, bytes_in, is_weak
from onnxcov.testcases.sampling import Sample
from onnxcov.testcases.weakness import GATHERS
from onnxcov.testdata.comparison import Tolerance
from onnxcov.testdata.files import inline_external_data
from onnxcov.testdata.tolerances import ToleranceTracker, node_tolerances

SMALLEST_SIZE = 8
"""Sizes up to this are kernels, colours and batches, and stay."""
MOST_TRIES = 48

_Cut = tuple[int, int | None]
"""A size, and the one axis to cut it on, or None for all."""


@dataclass(frozen=True)
class Context:
    """What a case takes over from the model around its node."""

    opsets: Mapping[str, int]
    ir_version: int
    containers: Mapping[str, TypeProto]
    folder: Path


@dataclass(frozen=True)
class BuiltCase:
    sample: Sample
    model: ModelProto
    tolerances: tuple[Tolerance, ...]
    random: bool = False

    @property
    def feeds(self) -> dict[str, Value]:
        return {info.name: self.sample.values[info.name] for info in self.model.graph.input}

    @property
    def outputs(self) -> dict[str, Value]:
        pairs = zip(self.sample.node.output, self.sample.outputs, strict=True)
        return {name: value for name, value in pairs if name}


def as_seen(sample: Sample, context: Context) -> BuiltCase:
    """With the outputs that the node gave inside its model."""
    inputs = [sample.values.get(name) for name in sample.node.input]
    tolerances = zip(sample.node.output, node_tolerances(sample.node, inputs, sample.outputs), strict=True)
    return BuiltCase(sample, _model(sample, context), tuple(each for name, each in tolerances if name))


def executed(sample: Sample, context: Context) -> BuiltCase:
    """With the outputs that the executor gives for the case alone. Raises ExecutorError."""
    model, tracker = _model(sample, context), ToleranceTracker()
    results = Executor(model).run(BuiltCase(sample, model, ()).feeds, tracker)
    sample = replace(sample, outputs=tuple(results.get(name) for name in sample.node.output))
    _declare_outputs(model, sample, context)
    return BuiltCase(sample, model, tuple(map(tracker.tolerance, results)), bool(tracker.random))


def _model(sample: Sample, context: Context) -> ModelProto:
    """Constants stay initializers, as many runtimes take weights, axes and shapes in no other way."""
    inputs, stored = {}, []
    for name, value in sample.values.items():
        if name in sample.constants and isinstance(value, np.ndarray) and name not in context.containers:
            stored.append(numpy_helper.from_array(value, name))
        else:
            inputs[name] = _type(name, value, sample.node, context)
    model = build_model([sample.node], inputs, {}, context.opsets, stored)
    _declare_outputs(model, sample, context)
    for site in walk(model.graph):
        site.node.ClearField("metadata_props")
        site.node.ClearField("doc_string")
    inline_external_data(model, context.folder)
    # A model may be older than its opsets call for.
    model.ir_version = min(model.ir_version, max(context.ir_version, OLDEST_IR))
    return model


def _declare_outputs(model: ModelProto, sample: Sample, context: Context) -> None:
    del model.graph.output[:]
    for name, value in zip(sample.node.output, sample.outputs, strict=True):
        if name:
            model.graph.output.add(name=name, type=_type(name, value, sample.node, context))


def _type(name: str, value: Value, node: NodeProto, context: Context) -> TypeProto:
    if name in context.containers:
        return _without_shapes(context.containers[name])
    found = type_of(value)
    if found.HasField("tensor_type") and name not in node.input and subgraphs(node):
        for dim in found.tensor_type.shape.dim:  # a branch that is not taken may be meant for other sizes
            dim.Clear()
    return found


def _without_shapes(declared: TypeProto) -> TypeProto:
    """A container's items may have been shrunk."""
    copy = inner = TypeProto.FromString(declared.SerializeToString())
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    if kind == "tensor_type":
        inner.tensor_type.ClearField("shape")
    return copy


def size_of(sample: Sample) -> int:
    return bytes_in([*sample.values.values(), *sample.outputs])


def shrunk(sample: Sample, context: Context, limit: int, has_schema: bool) -> BuiltCase | None:
    """The smallest case that was found on the way to `limit` bytes, or None if there is none.

    It knows almost nothing of operators: it cuts one size wherever that occurs, and keeps what is valid.
    """
    best, weak = None, is_weak(sample)
    refused: set[_Cut] = set()
    for _ in range(0 if subgraphs(sample.node) else MOST_TRIES):  # subgraphs declare sizes of their own
        size = size_of(sample)
        cut = next((cut for cut in _cuts(sample, has_schema) if cut not in refused), None)
        if size <= limit or cut is None:
            break
        smaller = max(SMALLEST_SIZE, cut[0] // (4 if size > 8 * limit else 2))
        built = tried(_cut_down(sample, cut, smaller), context)
        if built and size_of(built.sample) < size and (weak or not is_weak(built.sample)):
            best, sample = built, built.sample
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
    length = data.shape[int_attribute(node, "axis")]
    return {node.input[1]: np.asarray(np.fmod(indices, max(length, 1)))}


def tried(sample: Sample, context: Context) -> BuiltCase | None:
    """The case for values that no model gave, if they suit the node."""
    try:
        built = executed(sample, context)
        shape_inference.infer_shapes(built.model, strict_mode=True)
    except (ExecutorError, shape_inference.InferenceError, checker.ValidationError, RuntimeError, ValueError):
        return None
    return built


def varied(sample: Sample, context: Context) -> BuiltCase | None:
    """With one more dimension: each operand of the first one's rank, beside its mirror image."""
    if subgraphs(sample.node):
        return None
    rank = sample.values[sample.node.input[0]].ndim
    values = {
        name: np.stack([value, np.flip(value)], -1) if getattr(value, "ndim", None) == rank else value
        for name, value in sample.values.items()
    }
    return tried(replace(sample, values=values), context)
