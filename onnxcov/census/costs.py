"""What a node costs in one run, and the shapes that it gives, from those of its inputs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple, TypeVar

from onnx import NodeProto, TypeProto, ValueInfoProto, helper, shape_inference

from onnxcov.census.records import Use
from onnxcov.graph.dimensions import size_of
from onnxcov.graph.values import MOST_AXES, MOST_NUMBERS, Numbers, ValueType
from onnxcov.operators.schemas import Types, completed_outputs, find_schema
from onnxcov.operators.shapes import RULE_ERRORS, RULES, TYPED_AS, Call, Shape, Tensor, usable
from onnxcov.operators.small_values import small_values
from onnxcov.operators.types import type_number
from onnxcov.operators.work import NO_ARITHMETIC, VIEWS, bytes_of, flops_of

MOST_ELEMENTS = 1 << 62
MOST_FLOATS = 8
"""More are weights, and no scales or bounds."""

Result = TypeVar("Result")
Tensors = tuple[Tensor | None, ...]
Runs = int | None
"""How often a graph runs: once, never, or None if only a run can tell."""


class NodeCost(NamedTuple):
    flops: int | None
    bytes: int | None
    input_shapes: tuple[Shape | None, ...] | None


_NOT_RUN = NodeCost(0, 0, None)
CONSTANT_COST = NodeCost(0, 0, ())


def summed(costs: Sequence[NodeCost]) -> NodeCost:
    """Unknown if any is. The shapes are those of the node with the most FLOPs."""
    if len(costs) == 1:
        return costs[0]
    if costs.count(first := costs[0]) == len(costs):
        flops, moved, shapes = first
        return NodeCost(flops and flops * len(costs), moved and moved * len(costs), shapes)
    heaviest = max(costs, key=lambda cost: (cost.flops or 0, cost.bytes or 0))
    all_flops, all_bytes, _ = zip(*costs, strict=True)
    return NodeCost(
        None if None in all_flops else sum(all_flops),
        None if None in all_bytes else sum(all_bytes),
        heaviest.input_shapes,
    )


def cost_without_sizes(op: str, runs: Runs) -> NodeCost:
    """In a graph that is not known to run once."""
    return _NOT_RUN if runs == 0 or op in VIEWS else NodeCost(0 if op in NO_ARITHMETIC else None, None, None)


def branch_runs(condition: Tensor | None, branch: str) -> Runs:
    """Of an `If` that runs once."""
    if not condition or not condition.values:
        return None
    return int(bool(condition.values[0]) == (branch == "then_branch"))


@lru_cache(maxsize=1 << 13)
def cost_and_outputs(
    op: str, attributes: Any, types: Any, output_types: Any, inputs: Tensors, shapes: Any
) -> tuple[NodeCost | None, Tensors]:
    """There are neither if `shapes`, the outputs', is None and no rule gives them all."""
    call = Call(op, usable(attributes), inputs, types, len(output_types))
    if is_by_rule := shapes is None:
        shapes = _or_none(RULES[op], call) if op in RULES else None
        if not shapes or len(shapes) < call.outputs or None in shapes:
            return None, ()
    made = [tensor_of(shape) for shape in shapes]
    if is_by_rule and (first := made[0]) and prod(first.shape) <= MOST_NUMBERS:
        made[0] = tensor_of(first.shape, _or_none(small_values, call, first.shape))
    shapes = [tensor and tensor.shape for tensor in made]
    cost = NodeCost(
        _or_none(flops_of, call, shapes),
        _or_none(bytes_of, call, shapes, output_types),
        tuple([tensor and tensor.shape for tensor in inputs]),
    )
    return cost, tuple(made)


def _or_none(rule: Callable[..., Result], *arguments: Any) -> Result | None:
    try:
        return rule(*arguments)
    except RULE_ERRORS:
        return None


@lru_cache(maxsize=1 << 10)
def output_elements(op: str, opset: int | None, inputs: Types, outputs: Types) -> Types:
    """The types of a node's outputs, also for an operator that onnx has no schema for."""
    if find_schema(op, opset) or op not in RULES:
        return completed_outputs(op, opset, inputs, outputs)
    like = next(iter(inputs[TYPED_AS.get(op, 0) :]), None)
    return tuple([like if name is None else name for name in outputs])


def tensor_of(shape: Shape | None, values: tuple[Any, ...] | None = None) -> Tensor | None:
    """None for a shape that no tensor can have."""
    if shape is None or len(shape) > MOST_AXES:
        return None
    for size in shape:
        if type(size) is not int or not 0 <= size < MOST_ELEMENTS:
            return None
    if (count := prod(shape)) > MOST_ELEMENTS:
        return None
    return Tensor(shape, values if values is not None and len(values) == count <= MOST_NUMBERS else None)


def stored_tensor(of: ValueType, numbers: Numbers | None) -> Tensor | None:
    element, sizes = of
    if sizes is None:
        return None
    is_small = element and len(sizes) < 3
    if element and "float" in element and sizes not in ((), (None,)):
        is_small = len(sizes) == 1 and sizes[0] in range(MOST_FLOATS + 1)
    values = numbers if is_small else None
    if values is not None and len(values) != 1 and sizes in ((), (None,)):  # wrongly declared, or empty
        return tensor_of((len(values),), values)
    return None if None in sizes else tensor_of(tuple([size or 0 for size in sizes]), values)


def declared_shape(value: ValueInfoProto | None, dims: Mapping[str, int]) -> Shape | None:
    """The shape that the file states, if its sizes are numbers or the inputs' free dimensions."""
    if value is None or not (tensor := value.type.tensor_type).HasField("shape"):
        return None
    sizes = [d.dim_value if d.dim_value > 0 else size_of(str(d.dim_param), dims) for d in tensor.shape.dim[:]]
    return None if None in sizes else tuple([size or 0 for size in sizes])


def shapes_by_onnx(
    use: Use, node: NodeProto, elements: Sequence[str | None], inputs: Sequence[Tensor | None]
) -> list[Shape | None]:
    """The outputs' shapes as onnx infers them for this one node."""
    found: dict[str, TypeProto] = {}
    schema = find_schema(use.op, use.opset)
    operands = [each for each in zip(node.input, elements, inputs, strict=True) if each[0]]
    if schema and use.op not in ("If", "Loop", "Scan") and all(t and name for _, name, t in operands):
        with suppress(Exception):  # its C++ errors arrive as many Python types
            types, data = {}, {}
            for name, element, tensor in operands:
                number, (shape, values) = type_number(element or ""), tensor or Tensor(())
                types[name] = helper.make_tensor_type_proto(number, shape)
                if values is not None:
                    data[name] = helper.make_tensor(name, number, shape, values)
            found = shape_inference.infer_node_outputs(schema, node, types, data)
    tensors = (found.get(name, TypeProto()).tensor_type for name in node.output)
    return [
        tuple(dim.dim_value for dim in tensor.shape.dim)
        if tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim)
        else None
        for tensor in tensors
    ]
