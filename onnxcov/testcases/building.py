"""A sample as a model of its own, with its inputs and expected outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, numpy_helper

from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Value
from onnxcov.graph.building import OLDEST_IR, build_model, type_of
from onnxcov.graph.walker import subgraphs, walk
from onnxcov.testcases.sampling import Sample
from onnxcov.testdata.comparison import Tolerance
from onnxcov.testdata.files import inline_external_data
from onnxcov.testdata.tolerances import Arithmetic, node_tolerances


@dataclass(frozen=True)
class Context:
    """What a case takes over from the model around its node."""

    opsets: Mapping[str, int]
    ir_version: int
    containers: Mapping[str, TypeProto]
    folder: Path


@dataclass(frozen=True)
class Draft:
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


def as_seen(sample: Sample, context: Context) -> Draft:
    """With the outputs that the node gave inside its model."""
    inputs = [sample.values.get(name) for name in sample.node.input]
    tolerances = zip(sample.node.output, node_tolerances(sample.node, inputs, sample.outputs), strict=True)
    return Draft(sample, _model(sample, context), tuple(each for name, each in tolerances if name))


def executed(sample: Sample, context: Context) -> Draft:
    """With the outputs that the executor gives for the case alone. Raises ExecutorError."""
    model, arithmetic = _model(sample, context), Arithmetic()
    results = Executor(model).run(Draft(sample, model, ()).feeds, arithmetic)
    sample = replace(sample, outputs=tuple(results.get(name) for name in sample.node.output))
    _declare_outputs(model, sample, context)
    return Draft(sample, model, tuple(map(arithmetic.tolerance, results)), bool(arithmetic.random))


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
