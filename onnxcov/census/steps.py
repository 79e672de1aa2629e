"""All that follows for one node from its operation and from what is known of its inputs.

Nothing here sees a name or a graph, so the answer for one node serves every node like it.
"""

from dataclasses import dataclass
from functools import lru_cache

from onnx import NodeProto

from onnxcov.census.attributes import LONGEST_LIST, plain_scalar
from onnxcov.census.costs import (
    CONSTANT_COST,
    NodeCost,
    Runs,
    Tensors,
    cost_and_outputs,
    cost_without_sizes,
    output_elements,
    shapes_by_onnx,
    stored_tensor,
    tensor_of,
)
from onnxcov.census.geometry import axes_of, broadcasting_of
from onnxcov.census.implied import BY_WEIGHT
from onnxcov.census.operations import Attributes, Operation
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.graph.folding import KNOWN_TIMES, UNKNOWN_TIMES, NodeFold, Times, fold_of
from onnxcov.graph.neighbours import NodeContext
from onnxcov.graph.values import FLOATS, MOST_NUMBERS, UNKNOWN, Numbers, ValueType, element_name, scalar_of
from onnxcov.operators.roles import FLOAT_PARAMETERS
from onnxcov.operators.schemas import Types, completed_outputs, schema_version, working_type
from onnxcov.operators.shapes import Shape, Tensor

_DECIDING_INPUTS = {"Pow": 1, "Dropout": 2}
"""The input whose value decides what the operator can be lowered to."""


@dataclass(slots=True, eq=False)
class Value:
    """What is known of a value. Those from `value_of` are shared, and compared by identity for speed."""

    type: ValueType
    times: Times
    numbers: Numbers | None = None
    """Its elements, if they are few, stored, and no default that the caller may replace."""
    tensor: Tensor | None = None
    """As it is in the run whose cost is counted."""
    element: str | None = None
    """The type's name, or a guess at it that is good enough for costs."""


value_of = lru_cache(maxsize=1 << 13)(Value)
LEFT_OUT = Value(ValueType(OMITTED), KNOWN_TIMES, element=OMITTED)
UNKNOWN_VALUE = Value(UNKNOWN, UNKNOWN_TIMES)


@dataclass(slots=True, eq=False)
class Step:
    """Shared, as a `Value` is."""

    use: Use
    """Without what the other nodes and the file add to it."""
    fold: NodeFold
    inputs: tuple[Value, ...]
    outputs: list[Value]
    cost: NodeCost | None
    """None where no rule gives the outputs' shapes. Then ask again, with them."""
    _by_onnx: list[Shape | None] | None = None

    def shapes_by_onnx(self, node: NodeProto) -> list[Shape | None]:
        """Of the outputs, which are the same for every node that takes this step."""
        if self._by_onnx is None:
            elements, tensors = [v.element for v in self.inputs], [v.tensor for v in self.inputs]
            self._by_onnx = shapes_by_onnx(self.use, node, elements, tensors)
        return self._by_onnx


@lru_cache(maxsize=1 << 14)
def step_of(
    operation: Operation,
    context: NodeContext,
    declared: tuple[ValueType, ...],
    entered: int,
    runs: Runs,
    shapes: tuple[Shape | None, ...] | None,
    *inputs: Value,
) -> Step:
    """`declared` and `shapes` are of the outputs, `entered` and `runs` of the node's graph."""
    op, types = operation.op, tuple([value.type for value in inputs])
    fold, times = fold_of(op, entered, *[value.times for value in inputs])
    if op in _DECIDING_INPUTS and len(inputs) > _DECIDING_INPUTS[op]:
        context = context._replace(scalar=scalar_of(inputs[_DECIDING_INPUTS[op]].numbers))
    values = (
        _parameters(op, inputs, fold) if fold.fold != "constant" and "constant" in fold.constants else None
    )
    use = _use(
        op,
        operation.opset,
        operation.model_opset,
        operation.attributes,
        types,
        declared,
        fold,
        context,
        values,
    )
    taken, gives = tuple([value.element for value in inputs]), use.outputs or ()
    made = [ValueType(name) if own.name is None else own for own, name in zip(declared, gives, strict=True)]
    cost: NodeCost | None
    tensors: Tensors = ()
    if runs != 1:
        cost = cost_without_sizes(op, runs)
    elif op == "Constant":
        cost, tensors = CONSTANT_COST, tuple([_constant(operation, each) for each in made])
    else:
        if None in gives:
            gives = output_elements(op, operation.opset, taken, gives)
        given = tuple([value.tensor for value in inputs])
        cost, tensors = cost_and_outputs(op, _cost_attributes(operation), taken, gives, given, shapes)
    numbers, tensors = operation.numbers if op == "Constant" else None, tensors or (None,) * len(made)
    outputs = [
        LEFT_OUT if element == OMITTED else value_of(its_type, times, numbers, tensor, element)
        for its_type, tensor, element in zip(made, tensors, gives, strict=False)
    ]
    return Step(use, fold, inputs, outputs, cost)


def _constant(operation: Operation, made: ValueType) -> Tensor | None:
    """Where onnx's inference has failed, only the node gives its shape."""
    if made.sizes is None:
        return tensor_of(operation.shape, operation.numbers)
    return stored_tensor(made, operation.numbers)


def _cost_attributes(operation: Operation) -> tuple[tuple[str, object], ...]:
    """A use records only the type of the value that `ConstantOfShape` fills with."""
    if operation.op == "ConstantOfShape" and operation.attributes:
        return (("value", operation.numbers[0] if operation.numbers else None),)
    return operation.attributes


def _parameters(op: str, inputs: tuple[Value, ...], fold: NodeFold) -> tuple[Numbers | None, ...] | None:
    """Of the constant inputs that are short lists of settings, and no weights. None if there are none."""
    found: list[Numbers | None] | None = None
    for place in range(1, len(inputs)):
        name, sizes = inputs[place].type
        if (
            fold.constants[place] == "constant"
            and name
            and (name not in FLOATS or op in FLOAT_PARAMETERS)
            and (sizes == () or (sizes and len(sizes) == 1 and (sizes[0] or 0) <= MOST_NUMBERS))
        ):
            found = found or [None] * len(inputs)
            found[place] = inputs[place].numbers
    return None if found is None else tuple(found)


@lru_cache(maxsize=1 << 13)
def _use(
    op: str,
    opset: int | None,
    model_opset: int | None,
    attributes: Attributes,
    inputs: tuple[ValueType, ...],
    outputs: tuple[ValueType, ...],
    fold: NodeFold,
    context: NodeContext,
    values: tuple[Numbers | None, ...] | None,
) -> Use:
    input_types = tuple([value.name for value in inputs])
    dtype, output_types = _types(op, opset, input_types, tuple([value.name for value in outputs]), attributes)
    is_fixed = all(
        sizes is not None and None not in sizes for name, sizes in inputs + outputs if name != OMITTED
    )
    sizes = tuple([value.sizes for value in inputs])
    use = Use(
        *(op, opset, schema_version(op, opset), dtype, input_types, output_types, attributes),
        ranks=tuple([None if each is None else len(each) for each in sizes]),
        fold=fold.fold,
        constants=fold.constants,
        shapes=fold.shapes,
        pinned=context.pinned,
        unread=context.unread,
        scalar=context.scalar,
        model_opset=model_opset,
        implied=_implied(op, inputs, attributes) if op in BY_WEIGHT else None,
        dynamic="no" if is_fixed and fold.dynamic != "data" else fold.dynamic,
        sizes=sizes,
        output_sizes=tuple([value.sizes for value in outputs]),
        values=values and tuple(map(_recorded, values, inputs)),
    )
    return use._replace(axes=axes_of(use), broadcasting=broadcasting_of(use))


@lru_cache(maxsize=1 << 12)
def _types(
    op: str, opset: int | None, inputs: Types, outputs: Types, attributes: Attributes
) -> tuple[str | None, Types]:
    """The working type, and those of the outputs."""
    outputs = completed_outputs(op, opset, inputs, outputs)
    if outputs == (None,):
        outputs = (_type_by_attribute(op, dict(attributes)),)
    return working_type(op, opset, inputs, outputs), outputs


def _type_by_attribute(op: str, attributes: dict[str, AttributeValue]) -> str | None:
    """Shape inference skips a node whose input it could not type, even where the input plays no part."""
    if op == "Cast" and isinstance(to := attributes.get("to"), int):
        return element_name(to)
    if op in ("Constant", "ConstantOfShape") and str(value := attributes.get("value")).endswith(" tensor>"):
        return str(value)[1:].split()[0]
    return None


def _implied(op: str, inputs: tuple[ValueType, ...], attributes: Attributes) -> Attributes | None:
    name, position = BY_WEIGHT[op]
    if position >= len(inputs) or name in dict(attributes):
        return None
    sizes = (inputs[position].sizes or ())[2:]
    known = tuple(size for size in sizes if size is not None)
    if not known or known != sizes or len(known) > LONGEST_LIST:
        return None
    return ((name, known if name == "kernel_shape" else known[0]),)


def _recorded(numbers: Numbers | None, of: ValueType) -> AttributeValue | None:
    if numbers is None or len(numbers) > MOST_NUMBERS:
        return None
    listed = tuple(map(plain_scalar, numbers))
    return listed[0] if of.sizes == () and len(listed) == 1 else listed
