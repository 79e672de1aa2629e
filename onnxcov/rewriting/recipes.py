"""Running the rules on a use. The steps that a plan counts are the very ones that the rewriter writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, defs, helper

from onnxcov.census.records import OMITTED, Use
from onnxcov.census.uses import node_uses
from onnxcov.executor.registry import NEWEST_OPSETS
from onnxcov.graph.inference import with_inferred_types
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas, find_schema, schema_version
from onnxcov.operators.types import Fold
from onnxcov.rewriting.bodies import function_body, has_sound_body
from onnxcov.rewriting.forms import fits, takes_any_type
from onnxcov.rewriting.registry import all_rules, call, operands_of
from onnxcov.rewriting.sketch import FIRST_BROADCASTING_OPSET, Shape, Sketch, type_number
from onnxcov.rewriting.values import Ahead, Declined, Value, require
from onnxcov.rewriting.widening import precise_enough

BODY = "function body"
_IR_VERSION = 10


class Step(NamedTuple):
    node: NodeProto
    use: Use


@dataclass(frozen=True, eq=False)
class Recipe:
    """Steps from the values `input 0`, `input 1`, ... to `output 0`, `output 1`, ..."""

    rule: str
    steps: tuple[Step, ...]
    stored: Mapping[str, TensorProto]
    computed: Mapping[str, Ahead]
    when: Fold
    """When all that is computed ahead can be known."""
    opset: int | None
    """The one that the steps are written in, which for `Upsample` is later than the model's."""


@lru_cache(maxsize=1 << 16)
def recipes_for(use: Use) -> tuple[Recipe, ...]:
    """One for each rule whose preconditions are known to hold, and for the function body."""
    is_default_domain = not split_operator(use.op)[0]
    if use.opset is None and use.inputs is None and is_default_domain:
        return tuple(_for_any_opset(use))
    opset = use.model_opset or (use.opset if is_default_domain else None)
    return tuple(_for_opset(use, opset)) if opset else ()


def _for_opset(use: Use, opset: int) -> Iterator[Recipe]:
    is_known = (schema_version(use.op, use.opset) or 1) <= NEWEST_OPSETS[""]  # a later one may mean more
    ways = {rule.__name__: partial(call, rule) for rule in all_rules().get(use.op, ()) if is_known}
    for name, way in (ways | {BODY: function_body} if has_sound_body(use) else ways).items():
        sketch = Sketch(use, opset)
        try:
            operands = operands_of(use)
            yield _finish(name, sketch, operands, precise_enough(way, sketch, operands))
        except Declined:
            continue


def _for_any_opset(use: Use) -> Iterator[Recipe]:
    """For counts with no opset: the rules that hold in every version, with all the steps that any takes."""
    firsts = [max(schema.since_version, FIRST_BROADCASTING_OPSET) for schema in all_schemas().get(use.op, ())]
    opsets = sorted({*firsts, defs.onnx_opset_version()})
    found = [{r.rule: r for r in recipes_for(use._replace(opset=opset))} for opset in opsets if firsts]
    for name, recipe in found[0].items() if found else ():
        if all(name in recipes for recipes in found):
            steps = (step for recipes in found for step in recipes[name].steps)
            nodes = {step.use._replace(opset=None, version=None): step.node for step in steps}
            yield replace(recipe, steps=tuple(Step(node, inner) for inner, node in nodes.items()), opset=None)


def _finish(
    rule: str, sketch: Sketch, operands: Sequence[Value | None], outputs: Sequence[Value | None]
) -> Recipe:
    ends = _name_outputs(sketch, outputs)
    nodes, read = _needed(sketch.nodes, ends)
    stored = {name: tensor for name, tensor in sketch.stored.items() if name in read}
    computed = {name: found for name, found in sketch.computed.items() if name in read}
    graph = GraphProto(node=nodes, initializer=stored.values())
    given: dict[str, tuple[Fold, Fold]] = {}
    for operand in operands:
        if operand and operand.content:
            shape = None if operand.known_rank is None else [None] * operand.known_rank
            graph.input.append(_declared(operand.name, operand.known_type, shape))
            given[operand.name] = operand.content.when, operand.shape.when
    for name, (ahead, sizes, when) in computed.items():
        graph.input.append(_declared(name, ahead.dtype, sizes))
        given[name] = when, when
    # What is not an output here may vanish, which a first output that is pinned may not.
    graph.output.extend(ValueInfoProto(name=name) for name in ends[sketch.use.pinned is False :])
    imports = [helper.make_opsetid("", sketch.opset)]
    model = ModelProto(ir_version=_IR_VERSION, graph=graph, opset_import=imports)
    uses = [use for _, use in node_uses(model if sketch.blind else with_inferred_types(model), given)]
    if sketch.blind:
        uses = [_blinded(use) for use in uses]
    steps = tuple(map(Step, nodes, uses))
    require(all(fits(*step) for step in steps))
    require(not sketch.blind or all(takes_any_type(*step, sketch.use) for step in steps))
    times = {when for _, _, when in computed.values()}
    aheads = {name: ahead for name, (ahead, _, _) in computed.items()}
    return Recipe(rule, steps, stored, aheads, "static" if "static" in times else "constant", sketch.opset)


def _name_outputs(sketch: Sketch, outputs: Sequence[Value | None]) -> list[str]:
    """Gives each output that is read a step that makes it, under its own name."""
    use, names = sketch.use, dict[str, str]()
    if use.outputs is None:
        schema = find_schema(use.op, use.opset)
        wanted = list(range(min(schema.max_output, len(outputs) + 1))) if schema else [0]
    else:
        wanted = [i for i, name in enumerate(use.outputs) if name != OMITTED and i not in (use.unread or ())]
    made = {name for node in sketch.nodes for name in node.output}
    for place in wanted:
        if place >= len(outputs) or (value := outputs[place]) is None:
            raise Declined
        if value.name not in made or value.name in names:
            value = sketch.op("Identity", value)
        names[value.name] = f"output {place}"
    for node in sketch.nodes:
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


def _declared(name: str, dtype: str | None, shape: Shape | None) -> ValueInfoProto:
    if dtype is None:
        return ValueInfoProto(name=name)
    return helper.make_tensor_value_info(name, type_number(dtype), shape)


def _blinded(use: Use) -> Use:
    """The stand-ins for unknown types and attributes say nothing; which steps are constant does."""
    return use._replace(dtype=None, inputs=None, outputs=None, attributes=None, ranks=None, scalar=None)
