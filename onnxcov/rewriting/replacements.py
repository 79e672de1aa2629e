"""Running the rules on a use. The steps that a plan counts are the very ones that the rewriter writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto, TypeProto, defs, helper, numpy_helper

from onnxcov.census.records import OMITTED, Use
from onnxcov.census.uses import node_uses
from onnxcov.executor.registry import NEWEST_OPSETS
from onnxcov.graph.building import build_model
from onnxcov.graph.inference import with_inferred_types
from onnxcov.operators.dtypes import numpy_type
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas, attribute_names, find_schema, schema_version, with_formals
from onnxcov.operators.types import ELEMENT_TYPES, Fold
from onnxcov.rewriting.bodies import function_body, has_usable_body
from onnxcov.rewriting.builder import (
    FIRST_BROADCASTING_OPSET,
    Builder,
    Declined,
    Precomputed,
    Shape,
    Value,
    require,
    type_number,
)
from onnxcov.rewriting.registry import call, in_enough_precision, operands_of
from onnxcov.rewriting.rules import all_rules

BODY = "function body"


class Step(NamedTuple):
    node: NodeProto
    use: Use


@dataclass(frozen=True, eq=False)
class Replacement:
    """Steps from the values `input 0`, `input 1`, ... to `output 0`, `output 1`, ..."""

    rule: str
    steps: tuple[Step, ...]
    stored: Mapping[str, TensorProto]
    computed: Mapping[str, Precomputed]
    when: Fold
    """When all that is precomputed can be known."""
    opset: int | None
    """The one that the steps are written in, which for `Upsample` is later than the model's."""


@lru_cache(maxsize=1 << 16)
def replacements_for(use: Use) -> tuple[Replacement, ...]:
    """One for each rule whose preconditions are known to hold, and for the function body."""
    is_default_domain = not split_operator(use.op)[0]
    if use.opset is None and use.inputs is None and is_default_domain:
        return tuple(_for_any_opset(use))
    opset = use.model_opset or (use.opset if is_default_domain else None)
    return tuple(_for_opset(use, opset)) if opset else ()


def _for_opset(use: Use, opset: int) -> Iterator[Replacement]:
    is_known = (schema_version(use.op, use.opset) or 1) <= NEWEST_OPSETS[""]  # a later one may mean more
    expansions = {rule.__name__: partial(call, rule) for rule in all_rules().get(use.op, ()) if is_known}
    for name, expand in (expansions | {BODY: function_body} if has_usable_body(use) else expansions).items():
        builder = Builder(use, opset)
        try:
            operands = operands_of(use)
            yield _finish(name, builder, operands, in_enough_precision(expand, builder, operands))
        except Declined:
            continue


def _for_any_opset(use: Use) -> Iterator[Replacement]:
    """For counts with no opset: the rules that hold in every version, with all the steps that any takes."""
    firsts = [max(schema.since_version, FIRST_BROADCASTING_OPSET) for schema in all_schemas().get(use.op, ())]
    opsets = sorted({*firsts, defs.onnx_opset_version()})
    found = [{r.rule: r for r in replacements_for(use._replace(opset=opset))} for opset in opsets if firsts]
    for name, replacement in found[0].items() if found else ():
        if all(name in replacements for replacements in found):
            steps = (step for replacements in found for step in replacements[name].steps)
            nodes = {step.use._replace(opset=None, version=None): step.node for step in steps}
            distinct = tuple(Step(node, inner) for inner, node in nodes.items())
            yield replace(replacement, steps=distinct, opset=None)


def _finish(
    rule: str, builder: Builder, operands: Sequence[Value | None], outputs: Sequence[Value | None]
) -> Replacement:
    ends = _name_outputs(builder, outputs)
    nodes, read = _needed(builder.nodes, ends)
    stored = {name: tensor for name, tensor in builder.stored.items() if name in read}
    computed = {name: found for name, found in builder.computed.items() if name in read}
    inputs: dict[str, TypeProto | None] = {}
    given: dict[str, tuple[Fold, Fold]] = {}
    origin, fixed, known = builder.use, dict[str, Any](), list(stored.values())
    for operand, sizes in zip_longest(operands, (origin.sizes or ())[: len(operands)]):
        if operand and operand.content:
            shape = None if operand.known_rank is None else sizes or [None] * operand.known_rank
            inputs[operand.name] = _declared(operand.known_type, shape)
            if sizes is not None and None not in sizes:
                fixed[operand.name] = np.array(sizes, np.int64)
            given[operand.name] = operand.content.when, operand.shape.when
    for name, constant in computed.items():
        if all(source.kind == "shape" and source.name in fixed for source in constant.sources):
            known.append(_precomputed(name, constant, fixed))  # so that the steps' sizes can be inferred
        else:
            inputs[name] = _declared(constant.dtype, constant.shape)
        given[name] = constant.when, constant.when
    # What is not an output here may vanish, which a first output that is pinned may not.
    results = dict.fromkeys(ends[origin.pinned is False :])
    model = build_model(nodes, inputs, results, {"": builder.opset}, known)
    model = model if builder.untyped else with_inferred_types(model)
    for place, (dtype, sizes) in enumerate(
        zip(origin.outputs or (), origin.output_sizes or (), strict=False)
    ):
        if dtype in ELEMENT_TYPES and sizes is not None and (name := f"output {place}") in ends:
            declared = helper.make_tensor_value_info(name, type_number(dtype), sizes)
            (model.graph.output if name in results else model.graph.value_info).append(declared)
    is_known = (
        origin.dynamic is not None
        and None not in (origin.output_sizes or (None,))[:1] + (origin.sizes or ())[:1]
    )
    uses = [
        _without_types(use)
        if builder.untyped
        else use._replace(dynamic=origin.dynamic, is_step=is_known or None)
        for _, use in node_uses(model, given)
    ]
    steps = tuple(map(Step, nodes, uses))
    require(all(_fits_schema(*step) for step in steps))
    require(not builder.untyped or all(_takes_any_type(step, builder.use, operands) for step in steps))
    when: Fold = "static" if any(constant.when == "static" for constant in computed.values()) else "constant"
    return Replacement(rule, steps, stored, computed, when, builder.opset)


def _precomputed(name: str, constant: Precomputed, shapes: Mapping[str, Any]) -> TensorProto:
    try:
        value = constant.compute(*(shapes[source.name] for source in constant.sources))
    except (ValueError, IndexError):  # sizes that the rule cannot express
        raise Declined from None
    return numpy_helper.from_array(np.asarray(value, numpy_type(constant.dtype)), name)


def _name_outputs(builder: Builder, outputs: Sequence[Value | None]) -> list[str]:
    """Gives each output that is read a step that makes it, under its own name."""
    use, names = builder.use, dict[str, str]()
    if use.outputs is None:
        schema = find_schema(use.op, use.opset)
        wanted = list(range(min(schema.max_output, len(outputs) + 1))) if schema else [0]
    else:
        wanted = [i for i, name in enumerate(use.outputs) if name != OMITTED and i not in (use.unread or ())]
    made = {name for node in builder.nodes for name in node.output}
    for place in wanted:
        if place >= len(outputs) or (value := outputs[place]) is None:
            raise Declined
        if value.name not in made or value.name in names:
            value = builder.op("Identity", value)
        names[value.name] = f"output {place}"
    for node in builder.nodes:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    return list(names.values())


def _needed(nodes: Sequence[NodeProto], outputs: Sequence[str]) -> tuple[list[NodeProto], set[str]]:
    read, kept = set(outputs), []
    for node in reversed(nodes):
        if not read.isdisjoint(node.output):
            kept.append(node)
            read.update(node.input)
    return kept[::-1], read


def _without_types(use: Use) -> Use:
    """The stand-ins for unknown types and attributes say nothing; which steps are constant does."""
    kept = ("fold", "constants", "shapes", "pinned", "unread", "model_opset")
    return Use(use.op, use.opset, use.version, **{name: getattr(use, name) for name in kept})


def _declared(dtype: str | None, shape: Shape | None) -> TypeProto | None:
    return None if dtype is None else helper.make_tensor_type_proto(type_number(dtype), shape)


def _fits_schema(node: NodeProto, use: Use) -> bool:
    """Whether the opset has the operator with these inputs, attributes and types."""
    schema = find_schema(use.op, use.opset)
    if schema is None or schema.deprecated or not schema.min_input <= len(node.input) <= schema.max_input:
        return False
    typed = [(formal, name) for formal, name in with_formals(use.op, use.opset, use.inputs or ()) if name]
    bound = {formal.variable: name for formal, name in typed}
    return all(attribute.name in attribute_names(schema) for attribute in node.attribute) and all(
        name in formal.allowed and name == bound[formal.variable] for formal, name in typed
    )


def _takes_any_type(step: Step, lowered: Use, operands: Sequence[Value | None]) -> bool:
    """Whether a step takes the operands of the lowered use in every type that they may turn out to have."""
    names = tuple(x.name if x else None for x in operands)
    allowed = {name: set(formal.allowed) for formal, name in with_formals(lowered.op, lowered.opset, names)}
    inputs = with_formals(step.use.op, step.use.opset, tuple(step.node.input))
    return all(allowed[name].issubset(formal.allowed) for formal, name in inputs if name in allowed)
