"""Tries shapes and ranges of data until the whole chain is valid and its outputs are informative."""

from dataclasses import replace
from math import prod

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.defs import OpSchema

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.wording import some_of
from onnxcov.executor.values import Value
from onnxcov.operators.catalogue import element_types, type_order, working_parameter
from onnxcov.operators.types import from_specification, type_number
from onnxcov.testcases.components.chain import Chain, extended, formal_at, place
from onnxcov.testcases.components.options import Opsets, given_values, possible_opsets, schema_of
from onnxcov.testcases.components.recipes.registry import Link, Slot, all_recipes
from onnxcov.testcases.components.records import Component, Impossible, Operands, Request, Unfit, WrongRank
from onnxcov.testcases.components.starts import Start, Step, case_operands, cases_of, starts, working_type
from onnxcov.testcases.components.values import MAX_VALUES, converted, draw, element_of, too_many
from onnxcov.testcases.records import DATA_SET
from onnxcov.testcases.weakness import Run, weakness_of
from onnxcov.testdata.comparison import all_finite, is_float, tensors_in, type_and_shape
from onnxcov.testdata.files import DataSet
from onnxcov.testdata.tolerances import is_unordered

MAX_CHAIN = 32


class _Stuck(Unfit):
    def __init__(self, message: str, progress: tuple[int, bool]) -> None:
        super().__init__(message)
        self.progress = progress


def build(request: Request) -> Component:
    """Raises Impossible where it is ruled out, and Unfit where no way was found."""
    if len(request.ops) > MAX_CHAIN:
        raise Impossible(f"a chain may have {MAX_CHAIN} operators, not {len(request.ops)}")
    if request.shape and prod(request.shape) > MAX_VALUES:
        raise Impossible(f"--shape may hold {MAX_VALUES:,} values, not {prod(request.shape):,}")
    choices = possible_opsets(request)
    for op in request.ops:
        if op not in all_recipes() and not cases_of(op):
            raise Impossible(f"onnx has no test case for {op}, and onnxcov no recipe")
    failures: list[_Stuck] = []
    for opsets in choices:
        if component := _best_at(request, opsets, failures):
            return component
    raise Unfit(str(max(failures, key=lambda failure: failure.progress)))


def _best_at(request: Request, opsets: Opsets, failures: list[_Stuck]) -> Component | None:
    schemas = [schema_of(op, opsets) for op in request.ops]
    steps = [
        Step(op, s, given_values(request.settings, op, s)) for op, s in zip(request.ops, schemas, strict=True)
    ]
    weak: list[Component] = []
    for start in starts(request, steps):
        try:
            with np.errstate(all="ignore"):
                chain = _attempt(steps, opsets, start, request)
                component = _component(chain, _worked_in(chain.links[0], schemas[0], request.dtype))
        except _Stuck as failure:
            failures.append(failure)
            continue
        if not component.weakness:
            return component
        weak.append(component)
    return min(weak, key=lambda component: not component.is_finite, default=None)


def _attempt(steps: list[Step], opsets: Opsets, start: Start, request: Request) -> Chain:
    source = np.random.RandomState(0)
    chain = Chain(opsets, is_single=len(steps) == 1)
    takes = element_types(working_parameter(steps[0].schema))
    x = draw(source, start.shape, start.dtype if start.dtype in takes else "float", start.value_range)
    for index, step in enumerate(steps):
        after = [(later.op, later.schema) for later in steps[index + 1 :]]
        slot = Slot(
            step.op, step.schema, x, step.given, start.dtype, chain.links, after, source, start.value_range
        )
        if cause := _mismatch(slot):
            raise _Stuck(cause, (index, False))
        try:
            chain = _with_step(chain, slot, start)
        except Impossible:
            raise
        except (OnnxcovError, ValueError, IndexError, TypeError, ArithmeticError, AttributeError) as error:
            # Attributes are the user's own numbers, and NumPy has the last word on which of them make sense.
            words = [f"{step.op}-{step.schema.since_version}", *(str(s) for s in request.settings)]
            on = "" if start.case and not index else f" on {type_and_shape(x)}"
            with_settings = f" with {' '.join(words[1:])}" if step.given else ""
            raise _Stuck(
                f"{words[0]}{with_settings}{on}: {cause_of(error)}", (index, not isinstance(error, WrongRank))
            ) from None
        x = chain.links[-1].outputs[0]
    shapes = (array.shape for value in chain.values.values() for array in tensors_in(value))
    if request.shape is not None and request.shape not in shapes:
        raise Impossible(f"{steps[0].op} has operands of its own shapes; leave out --shape")
    return chain


def _worked_in(head: Link, schema: OpSchema, wanted: str | None) -> str:
    """The type that the first node really has, which an attribute may have decided."""
    formals = [formal_at(schema.inputs, index) for index in range(len(head.inputs))]
    formals += [formal_at(schema.outputs, index) for index in range(len(head.outputs))]
    operands = zip(formals, (*head.inputs, *head.outputs), strict=True)
    variable = working_parameter(schema).type_str
    found = [element_of(v) for formal, v in operands if formal.type_str == variable and v is not None]
    found += [element_of(head.outputs[0])] * (head.op == "QuantizeLinear")
    if wanted and wanted not in found and head.op != "SequenceEmpty":  # no value shows its type
        raise _Stuck(f"{head.op} could be made in {found[0]}, but not in {wanted}", (0, True))
    return wanted or found[0]


def _mismatch(slot: Slot) -> str:
    """Why the operator cannot take what the one before it gives."""
    entry, label = all_recipes().get(slot.op), f"{slot.op}-{slot.version}"
    giver = f"{slot.before[-1].op} gives" if slot.before else "--shape gives"
    if entry and entry.ranks and isinstance(slot.x, np.ndarray) and slot.x.ndim not in entry.ranks:
        ranks = ", ".join(map(str, sorted(entry.ranks)))
        fix = "; put Reshape between them" if slot.before else ""
        return f"{label} takes rank {ranks}, and {giver} {type_and_shape(slot.x)}{fix}"
    if not slot.before:
        return ""
    if not slot.schema.inputs:
        return f"{slot.op} has no input, so it can only come first"
    formal = slot.schema.inputs[0] if slot.op == "ConstantOfShape" else working_parameter(slot.schema)
    types = element_types(formal)
    if not isinstance(slot.x, np.ndarray):
        is_taken = any(name.startswith("seq(tensor") for name in formal.types)
        if not is_taken or any(isinstance(item, dict) for item in slot.x):
            fix = "; SequenceAt picks a tensor from one"
            return f"{label} cannot take {type_and_shape(slot.x)}, which {giver}{fix}"
    if isinstance(slot.x, np.ndarray) and slot.element not in types:
        return f"{label} takes {', '.join(types)}, and {giver} {slot.element}; put Cast between them"
    return ""


def _with_step(chain: Chain, slot: Slot, start: Start) -> Chain:
    if entry := all_recipes().get(slot.op):
        operands = entry.recipe(slot)
        is_condition = slot.op in ("Where", "ConstantOfShape") and operands.inputs[0] is slot.x
        return _with_node(chain, slot, operands, None if is_condition else slot.element)
    if start.case and not slot.before:
        is_as_stored = not slot.given and working_type(slot.schema, start.case) == start.dtype
        case = start.case if is_as_stored else _retyped(start.case, slot.schema, start.dtype)
        return _with_node(chain, slot, case, start.dtype)
    cases = case_operands(slot.op, slot.schema, dict(slot.given))
    for case in cases:
        if isinstance(first := case.inputs[0], np.ndarray) and first.shape == slot.x.shape:
            operands = _retyped(case, slot.schema, slot.element)
            operands = replace(operands, inputs=(slot.x, *operands.inputs[1:]))
            return _with_node(chain, slot, operands, slot.element)
    raise Unfit(
        f"it comes from onnx's own cases, which take {type_and_shape(cases[0].inputs[0])}; put it first"
    )


def _retyped(case: Operands, schema: OpSchema, element: str) -> Operands:
    """A case that will be changed. Operands of the working float type follow it, where they may."""
    old = working_type(schema, case)

    def follows(formal: OpSchema.FormalParameter, value: Value) -> bool:
        is_float_tensor = isinstance(value, np.ndarray) and is_float(value.dtype) and element_of(value) == old
        return is_float_tensor and "int" not in element and element in element_types(formal)

    inputs = (
        converted(value, element) if follows(formal_at(schema.inputs, index), value) else value
        for index, value in enumerate(case.inputs)
    )
    named = {
        name: converted(numpy_helper.to_array(value), element)
        for name, value in case.named.items()
        if isinstance(value, TensorProto) and value.data_type == type_number(old)
    }
    if "output_dtype" in schema.attributes and working_parameter(schema).name == schema.outputs[0].name:
        named["output_dtype"] = type_number(element)
    return replace(case, inputs=tuple(inputs), named={**case.named, **named}, known=())


def _with_node(chain: Chain, slot: Slot, operands: Operands, element: str | None) -> Chain:
    inputs, attributes = place(slot.schema, operands, slot.given, element)
    if slot.before and not any(value is slot.x for value in inputs):
        takes = some_of(sorted(map(from_specification, slot.schema.inputs[0].types), key=type_order), 3)
        raise Unfit(f"its first input is {slot.schema.inputs[0].name}, of {takes}; put it first")
    chain = extended(chain, slot.op, slot.schema, inputs, attributes, operands.outputs, operands.known)
    largest = max((array.size for value in chain.values.values() for array in tensors_in(value)), default=0)
    if excess := too_many(largest):
        raise Unfit(excess)
    return chain


def _component(chain: Chain, dtype: str) -> Component:
    outputs = {name: chain.values[name] for name in chain.output_names}
    is_random = any(
        node.op_type != "Bernoulli" or node.input[0] not in chain.feeds
        for node in chain.tracker.random.values()
    )
    is_open = any(map(is_unordered, chain.nodes))
    infinite = next((link.op for link in chain.links if not all_finite(link.outputs)), None)
    return Component(
        chain.model(),
        DataSet(DATA_SET, chain.feeds, outputs),
        dtype,
        chain.source,
        {name: chain.tracker.tolerance(name) for name in outputs},
        f"{infinite} gives NaN or infinity" if infinite else _weakness(chain),
        is_random or is_open,
        is_finite=not infinite,
    )


def _weakness(chain: Chain) -> str:
    for node in chain.nodes:
        run = Run(*([chain.values.get(name) for name in names] for names in (node.input, node.output)))
        if words := weakness_of(node, [run]):
            return f"{node.op_type}: {words}" if node is not chain.nodes[-1] else words
    return ""
