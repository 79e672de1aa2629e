"""A model that grows by one node at a time, fitted to its operator's version, checked and run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from onnx import (
    AttributeProto,
    ModelProto,
    NodeProto,
    TypeProto,
    checker,
    helper,
    numpy_helper,
    shape_inference,
)
from onnx.defs import OpSchema

from onnxcov.executor.errors import ExecutorError, NoKernelError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.registry import Function
from onnxcov.executor.values import Value
from onnxcov.graph.building import build_model, type_of
from onnxcov.operators.catalogue import element_types, kind_of, working_parameter
from onnxcov.operators.dependence import dependence_of
from onnxcov.operators.dtypes import numpy_type
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.testcases.components.options import Opsets, words_for
from onnxcov.testcases.components.recipes.registry import Link
from onnxcov.testcases.components.records import Operands, Source, Unfit
from onnxcov.testcases.components.values import converted, element_of
from onnxcov.testdata.tolerances import ToleranceTracker

_CHECKER_NOISE = re.compile(r"\[\w+Error\] |Inference error\(s\): |\(op_type:[^)]*\): |==> Context.*")
_FORMER_NAMES = {"constant_value": "value", "pads": "paddings"}
_SCALAR_INPUTS = (
    *("min", "max", "ratio", "training_mode", "constant_value", "axis", "depth", "k", "position"),
    *("dft_length", "frame_step", "frame_length", "count", "M"),
)


@dataclass(frozen=True)
class Chain:
    opsets: Opsets
    is_single: bool
    nodes: tuple[NodeProto, ...] = ()
    links: tuple[Link, ...] = ()
    values: Mapping[str, Value] = field(default_factory=dict)
    """Every value by name: fed, stored and computed."""
    inputs: Mapping[str, TypeProto] = field(default_factory=dict)
    stored: tuple[str, ...] = ()
    source: Source = "executor"
    tracker: ToleranceTracker = field(default_factory=ToleranceTracker)

    @property
    def feeds(self) -> dict[str, Value]:
        return {name: self.values[name] for name in self.inputs}

    @property
    def output_names(self) -> list[str]:
        """All that no node reads, the last node's first."""
        read = {name for node in self.nodes for name in node.input}
        return [name for node in reversed(self.nodes) for name in node.output if name and name not in read]

    def model(self, *, typed: bool = True) -> ModelProto:
        """Without `typed`, the outputs are named only, as their values are still to come."""
        stored = [numpy_helper.from_array(self.values[name], name) for name in self.stored]
        model = build_model(self.nodes, self.inputs, dict.fromkeys(self.output_names), self.opsets, stored)
        if typed:
            inferred = _inferred(model).graph.output
            for output, found in zip(model.graph.output, inferred, strict=True):
                value = self.values[output.name]
                shows_type = isinstance(value, np.ndarray) and not found.type.HasField("optional_type")
                output.type.CopyFrom(
                    found.type if found.HasField("type") and not shows_type else type_of(value)
                )
        return model


def extended(
    chain: Chain,
    op: str,
    schema: OpSchema,
    inputs: Sequence[Value],
    attributes: Sequence[AttributeProto],
    wanted: Sequence[bool],
    known: Sequence[Value] = (),
) -> Chain:
    """The chain with one more node. `known` holds its outputs, where onnx's case gives them."""
    prefix = "" if chain.is_single else f"{schema.name.lower()}{len(chain.nodes)}_"
    chain, names = _with_inputs(chain, op, schema, inputs, prefix)
    taken, outputs = {*chain.values}, []
    for index, is_wanted in enumerate(wanted or [True] * max(schema.min_output, 1)):
        outputs.append(_fresh(prefix + formal_at(schema.outputs, index).name, taken) if is_wanted else "")
        taken.add(outputs[-1])
    name = f"{schema.name}_{len(chain.nodes)}"
    node = helper.make_node(schema.name, names, outputs, name, domain=split_operator(op)[0] or None)
    node.attribute.extend(sorted(attributes, key=lambda attribute: attribute.name))
    chain = replace(chain, nodes=(*chain.nodes, node), tracker=ToleranceTracker())
    untyped = chain.model(typed=False)
    _inferred(untyped)  # its words for a wrong attribute are clearer than a kernel's
    results, source = _run(chain, untyped, known)
    made = {name: _as_value(results[name]) for name in outputs if name}
    link = Link(op, inputs, list(made.values()))
    chain = replace(chain, values={**chain.values, **made}, links=(*chain.links, link), source=source)
    try:
        checker.check_model(chain.model(), full_check=True)
    except (checker.ValidationError, shape_inference.InferenceError) as error:
        raise Unfit(_plain(error)) from None
    return chain


def _with_inputs(
    chain: Chain, op: str, schema: OpSchema, inputs: Sequence[Value], prefix: str
) -> tuple[Chain, list[str]]:
    """Alone, a node is fed all but what decides a shape. A chain stores its weights, as fusions need."""
    values, fed, stored, names = dict(chain.values), dict(chain.inputs), list(chain.stored), []
    parameters = dependence_of(op).shaped_by or ()
    for index, value in enumerate(inputs):
        formal = formal_at(schema.inputs, index)
        name = next((name for name, held in chain.values.items() if held is value), "")
        if value is not None and not name:
            name = _fresh(prefix + formal.name, {*values})
            values[name] = value
            is_fed = not fed or (chain.is_single and index not in parameters)
            declared = _declared(value, formal)
            if is_fed or not declared.HasField("tensor_type"):
                fed[name] = declared
            else:
                stored.append(name)
        names.append(name)
    return replace(chain, values=values, inputs=fed, stored=tuple(stored)), names


def _declared(value: Value, formal: OpSchema.FormalParameter) -> TypeProto:
    is_optional = all(name.startswith("optional(") for name in formal.types)
    return helper.make_optional_type_proto(type_of(value)) if is_optional else type_of(value)


def _fresh(name: str, taken: set[str]) -> str:
    name = re.sub(r"\W+", "_", name)
    return next(
        n for count in range(len(taken) + 1) if (n := f"{name}_{count}" if count else name) not in taken
    )


def _inferred(model: ModelProto) -> ModelProto:
    try:
        return shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (checker.ValidationError, shape_inference.InferenceError, ValueError, RuntimeError) as error:
        raise Unfit(_plain(error)) from None


def _run(chain: Chain, model: ModelProto, known: Sequence[Value]) -> tuple[dict[str, Value], Source]:
    try:
        return Executor(model).run(chain.feeds, chain.tracker), "executor"
    except NoKernelError as error:
        if known and len(chain.nodes) == 1:
            return dict(zip(chain.output_names, known, strict=True)), "onnx"
        return _by_reference(chain, model, error), "reference"
    except ExecutorError as error:
        error.node = ""
        raise Unfit(str(error)) from None


def _by_reference(chain: Chain, model: ModelProto, lack: NoKernelError) -> dict[str, Value]:
    """It is wrong on some old versions, so it stands in only for the kernels that the executor lacks."""
    overrides = {}
    for node in chain.nodes:
        if (op := operator_name(node.domain, node.op_type)) in overrides:
            raise Unfit(f"the executor has no kernel for {op}, so a chain can hold it once")
        if op in lack.ops:
            overrides[op] = _reference_kernel(node, chain.opsets)
    try:
        return Executor(model, overrides=overrides).run(chain.feeds, chain.tracker)
    except ExecutorError as error:
        raise Unfit(f"the executor has {lack}, and onnx.reference fails: {error}") from None


def _reference_kernel(node: NodeProto, opsets: Opsets) -> Function:
    from onnx.reference import ReferenceEvaluator

    def kernel(*inputs: Value, **_attributes: Any) -> tuple[Value, ...]:
        feeds = {name: value for name, value in zip(node.input, inputs, strict=False) if name}
        return tuple(ReferenceEvaluator(node, opsets=opsets).run(None, feeds))

    return kernel


def _as_value(value: Value) -> Value:
    """A new object, even where the kernel gave its input back, since values are wired by identity."""
    if isinstance(value, np.ndarray | np.generic):
        return np.array(value)
    return list(value) if isinstance(value, list) else value


def _plain(error: Exception) -> str:
    return _CHECKER_NOISE.sub("", " ".join(str(error).split()))[:300].strip().rstrip(".")


def formal_at(formals: Sequence[OpSchema.FormalParameter], index: int) -> OpSchema.FormalParameter:
    return formals[min(index, len(formals) - 1)]


def place(
    schema: OpSchema, operands: Operands, given: Mapping[str, Any], element: str | None
) -> tuple[list[Value], list[AttributeProto]]:
    """The node's inputs and attributes. `element` is the type to work in, or None for the operands' own."""
    inputs: dict[int, Value] = {i: value for i, value in enumerate(operands.inputs) if value is not None}
    positions = {formal.name.lower(): index for index, formal in enumerate(schema.inputs)}
    working = element or (element_of(inputs[0]) if 0 in inputs else "float")
    attributes = {}
    for key, value in {**operands.named, **given}.items():
        name = key if key in schema.attributes or key.lower() in positions else _FORMER_NAMES.get(key, key)
        if name in schema.attributes:
            if isinstance(value, str) and value not in (words_for(name, schema) or [value]):
                raise Unfit(f"version {schema.since_version} has no {name} {value}")
            attributes[name] = _attribute(name, value, schema.attributes[name], working)
        elif (index := positions.get(name.lower())) is not None:
            array = np.asarray(value)
            is_scalar = schema.inputs[index].name in _SCALAR_INPUTS and array.size == 1
            inputs[index] = array.reshape(()) if is_scalar else array
        else:
            raise Unfit(f"version {schema.since_version} has no {name}")
    count = max(inputs, default=-1) + 1
    if count > schema.max_input:
        raise Unfit(f"version {schema.since_version} has too few inputs")
    placed = [inputs.get(index) for index in range(count)]
    return _typed(schema, placed, element), list(attributes.values())


def _typed(schema: OpSchema, inputs: list[Value], element: str | None) -> list[Value]:
    """Operands of one type parameter take the type of the first. Those that fit stay the same object."""
    bound = {working_parameter(schema).type_str: element} if element else {}
    typed = []
    for index, value in enumerate(inputs):
        formal = formal_at(schema.inputs, index)
        if isinstance(value, np.ndarray | list) and formal.is_homogeneous:
            allowed, own = element_types(formal), element_of(value)
            nearest = next((t for t in (own, element, "float", "int64") if t in allowed), allowed[0])
            value = converted(value, bound.setdefault(formal.type_str, nearest))
        typed.append(value)
    return typed


def _attribute(name: str, value: Any, formal: OpSchema.Attribute, element: str) -> AttributeProto:
    kind = kind_of(formal)
    if kind == "TENSOR" and isinstance(value, np.ndarray | list):
        array = value if isinstance(value, np.ndarray) else np.array(value).astype(numpy_type(element))
        value = numpy_helper.from_array(array)
    elif kind in ("INT", "INTS", "FLOAT", "FLOATS"):
        numbers = [(int if kind.startswith("INT") else float)(item) for item in np.ravel(value)]
        value = numbers if kind.endswith("S") else numbers[0]
    return helper.make_attribute(name, value, attr_type=getattr(AttributeProto, kind))
