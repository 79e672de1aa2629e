"""What each node costs in one run, found by following shapes through the graph from its inputs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from math import prod
from typing import Any, NamedTuple, TypeVar

from onnx import AttributeProto, NodeProto, TypeProto, ValueInfoProto, helper, shape_inference

from onnxcov.census.records import Use
from onnxcov.graph.dimensions import InputSizes, size_of
from onnxcov.graph.folding import Visit
from onnxcov.graph.neighbours import MOST_NUMBERS, numbers_of
from onnxcov.graph.outline import Outline
from onnxcov.graph.tables import Tables, TypeTable
from onnxcov.operators.schemas import Types, completed_outputs, find_schema
from onnxcov.operators.shapes import RULE_ERRORS, RULES, TYPED_AS, Call, Shape, Tensor
from onnxcov.operators.small_values import small_values
from onnxcov.operators.types import type_number
from onnxcov.operators.work import NO_ARITHMETIC, VIEWS, bytes_of, flops_of, tensor_bytes

MOST_AXES = 32
MOST_ELEMENTS = 1 << 62
MOST_FLOATS = 8
"""More are weights, and no scales or bounds."""

Result = TypeVar("Result")
Tensors = tuple[Tensor | None, ...]


class NodeCost(NamedTuple):
    flops: int | None
    bytes: int | None
    input_shapes: tuple[Shape | None, ...] | None


_NOT_RUN = NodeCost(0, 0, None)
_CONSTANT = NodeCost(0, 0, ())


def summed(costs: Sequence[NodeCost]) -> NodeCost:
    """Unknown if any is. The shapes are those of the node with the most FLOPs."""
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


def node_costs(
    visits: Sequence[Visit], uses: Sequence[Use], tables: Tables, sizes: InputSizes
) -> list[NodeCost]:
    return _follow(visits, uses, tables, sizes)[0]


def value_bytes(
    visits: Sequence[Visit], uses: Sequence[Use], tables: Tables, sizes: InputSizes
) -> Callable[[Outline, str], int | None]:
    """For a graph and the name of a value that it sees: its bytes over one run of the model."""
    known = _follow(visits, uses, tables, sizes)[1]
    return lambda graph, name: known[graph].bytes(name)


def _follow(
    visits: Sequence[Visit], uses: Sequence[Use], tables: Tables, sizes: InputSizes
) -> tuple[list[NodeCost], dict[Outline, "_Known"]]:
    main = next(iter(tables))
    known = {main: _Known(tables[main], sizes, None, runs=1)}
    known[main].take_inputs()
    costs = []
    for (graph, position, op, inputs, outputs, _), use in zip(visits, uses, strict=True):
        tensors = known[graph]
        if tensors.runs != 1:
            is_idle = tensors.runs == 0 or op in VIEWS
            costs.append(_NOT_RUN if is_idle else NodeCost(0 if op in NO_ARITHMETIC else None, None, None))
        elif op == "Constant":  # it is looked up when it is read
            costs.append(_CONSTANT)
            if use.output_sizes == (None,):
                tensors.take_constant(outputs[0], graph.attributes[position])
        else:
            given = tuple(map(tensors.__getitem__, inputs))
            attributes = _fill(graph.nodes[position]) if op == "ConstantOfShape" else use.attributes
            taken, gives = use.inputs or (), use.outputs or ()
            if None in taken or None in gives:
                taken, gives = tensors.completed_types(use, inputs, outputs)
            cost, made = _step(op, attributes, taken, gives, given)
            if made is None:
                shapes = _by_onnx(use._replace(inputs=taken), graph.nodes[position], given)
                shapes = [
                    tensors.declared(n) if s is None else s for n, s in zip(outputs, shapes, strict=True)
                ]
                cost, made = _step(op, attributes, taken, gives, given, tuple(shapes))
            for at, name in enumerate(outputs):
                if name and made and op != "If":
                    tensors[name] = made[at]
            costs.append(cost)
        if position not in graph.inner:
            continue
        for name, inner in graph.inner[position]:
            runs = _runs(tensors, name, inputs) if op == "If" else None if tensors.runs else tensors.runs
            known[inner] = _Known(tables[inner], sizes, tensors, runs)
            if runs:
                results = [(known[inner], value.name) for value in inner.scope.graph.output]
                tensors.from_branches.update(zip(outputs, results, strict=False))
    return costs, known


class _Known(dict[str, Tensor | None]):
    """The tensors that one graph sees. Those that it stores are looked up when first read."""

    def __init__(self, types: TypeTable, sizes: InputSizes, outer: "_Known | None", runs: int | None) -> None:
        super().__init__({"": None})
        self._types, self._sizes, self._outer = types, sizes, outer
        self.runs = runs
        """How often the graph runs: once, never, or None if only a run can tell."""
        self.from_branches: dict[str, tuple[_Known, str]] = {}
        self._elements: dict[str, str | None] = {}

    def completed_types(self, use: Use, inputs: list[str], outputs: list[str]) -> tuple[Types, Types]:
        """The types of a node's operands, also after an operator that onnx has no schema for."""
        pairs = zip(inputs, use.inputs or (), strict=True)
        taken = tuple([self._elements.get(name) if known is None else known for name, known in pairs])
        gives = _output_types(use.op, use.opset, taken, use.outputs or ())
        self._elements.update(zip(outputs, gives, strict=True))
        return taken, gives

    def bytes(self, name: str) -> int | None:
        if self.runs != 1:
            return self.runs
        tensor = self[name]
        return tensor and tensor_bytes(tensor.shape, self._types[name].name or self._elements.get(name))

    def take_inputs(self) -> None:
        """A switch, such as a merged decoder's `use_cache_branch`, is off."""
        for name, shape in self._sizes.shapes.items():
            if self._types.neighbours.stored(name) is None:
                is_switch = self._types[name].name == "bool" and shape in ((), (1,))
                self[name] = _tensor(shape, (False,) if is_switch else None)

    def take_constant(self, name: str, attributes: list[AttributeProto]) -> None:
        """Where onnx's inference has failed, nothing else gives its shape."""
        if attributes and attributes[0].name == "value":
            self[name] = _tensor(tuple(attributes[0].t.dims), self._types.neighbours.stored(name))

    def __missing__(self, name: str) -> Tensor | None:
        if name in self.from_branches:
            branch, result = self.from_branches.pop(name)
            tensor = branch[result]
        elif name not in self._types and self._outer:
            tensor = self._outer[name]
        else:
            element, sizes = self._types[name]
            values = None
            if sizes is not None and len(sizes) < 3 and element:
                is_small = "float" not in element or (
                    len(sizes) < 2 and (sizes or (1,))[0] in range(MOST_FLOATS + 1)
                )
                values = self._types.neighbours.stored(name) if is_small or sizes == (None,) else None
            tensor = _stored(sizes, values, element) or _tensor(self.declared(name))
        self[name] = tensor
        return tensor

    def declared(self, name: str) -> Shape | None:
        """The shape that the file states, if its sizes are numbers or the inputs' free dimensions."""
        if name not in self._declared or not (tensor := self._declared[name].type.tensor_type).HasField(
            "shape"
        ):
            return None
        dims = self._sizes.dims
        sizes = [
            d.dim_value if d.dim_value > 0 else size_of(str(d.dim_param), dims) for d in tensor.shape.dim
        ]
        return None if None in sizes else tuple(size or 0 for size in sizes)

    @cached_property
    def _declared(self) -> dict[str, ValueInfoProto]:
        graph = self._types.graph
        return {value.name: value for value in graph.value_info[:] + graph.output[:]}


@lru_cache(maxsize=1 << 10)
def _output_types(op: str, opset: int | None, inputs: Types, outputs: Types) -> Types:
    if find_schema(op, opset) or op not in RULES:
        return completed_outputs(op, opset, inputs, outputs)
    like = next(iter(inputs[TYPED_AS.get(op, 0) :]), None)
    return tuple([like if name is None else name for name in outputs])


def _runs(tensors: _Known, branch: str, inputs: list[str]) -> int | None:
    """How often a branch of an `If` runs."""
    if tensors.runs != 1:
        return tensors.runs
    condition = tensors[inputs[0]] if inputs else None
    if not condition or not condition.values:
        return None
    return int(bool(condition.values[0]) == (branch == "then_branch"))


@lru_cache(maxsize=1 << 12)
def _stored(
    sizes: tuple[int | None, ...] | None, values: tuple[float, ...] | None, _: str | None
) -> Tensor | None:
    """The element type is part of the key, as 1 equals 1.0."""
    if values is not None and len(values) != 1 and sizes in ((), (None,)):  # wrongly declared, or empty
        return _tensor((len(values),), values)
    return None if sizes is None or None in sizes else _tensor(tuple(size or 0 for size in sizes), values)


def _tensor(shape: Shape | None, values: tuple[Any, ...] | None = None) -> Tensor | None:
    """None for a shape that no tensor can have."""
    if shape is None or len(shape) > MOST_AXES:
        return None
    for size in shape:
        if type(size) is not int or not 0 <= size < MOST_ELEMENTS:
            return None
    if (count := prod(shape)) > MOST_ELEMENTS:
        return None
    return Tensor(shape, values if values is not None and len(values) == count <= MOST_NUMBERS else None)


def _fill(node: NodeProto) -> Any:
    """A use records only the type of the value that `ConstantOfShape` fills with."""
    fills = (numbers_of(attribute.t) for attribute in node.attribute)
    return tuple(("value", fill[0] if fill else None) for fill in fills)


@lru_cache(maxsize=1 << 14)
def _step(
    op: str, attributes: Any, types: Any, output_types: Any, inputs: Tensors, shapes: Any = None
) -> tuple[NodeCost, Tensors | None]:
    """A node's cost and its outputs. Those are None if `shapes` is, and no rule gives them all."""
    call = Call(op, dict(attributes), inputs, types, len(output_types))
    if is_by_rule := shapes is None:
        shapes = _or_none(RULES[op], call) if op in RULES else None
        if not shapes or len(shapes) < call.outputs or None in shapes:
            return _NOT_RUN, None
    made = [_tensor(shape) for shape in shapes]
    if is_by_rule and (first := made[0]) and prod(first.shape) <= MOST_NUMBERS:
        made[0] = _tensor(first.shape, _or_none(small_values, call, first.shape))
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


def _by_onnx(use: Use, node: NodeProto, inputs: Tensors) -> list[Shape | None]:
    """The outputs' shapes as onnx infers them for this one node."""
    found: dict[str, TypeProto] = {}
    schema = find_schema(use.op, use.opset)
    operands = [each for each in zip(node.input, use.inputs or (), inputs, strict=True) if each[0]]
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
