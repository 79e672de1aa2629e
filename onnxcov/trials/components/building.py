"""From a request to a component: tries shapes and ranges of data until the whole chain is valid and telling."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import lcm, prod
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.defs import OpSchema

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.wording import some_of
from onnxcov.executor.values import Value
from onnxcov.operators.catalogue import element_types, type_order, working_parameter
from onnxcov.operators.families import family_of
from onnxcov.operators.types import from_specification
from onnxcov.trials.comparison import form_of, is_float, tensors_in, weakness
from onnxcov.trials.components.chain import Chain, extended
from onnxcov.trials.components.drawing import SPREADS, Spread, converted, draw, element_of, type_code
from onnxcov.trials.components.onnx_cases import case_operands, cases_of
from onnxcov.trials.components.opsets import Opsets, head_types, possible_opsets, schema_of
from onnxcov.trials.components.placing import formal_at, place
from onnxcov.trials.components.recipes.book import Slot, all_recipes
from onnxcov.trials.components.records import Component, Impossible, Operands, Request, Unfit
from onnxcov.trials.components.settings import given_values
from onnxcov.trials.testdata import DataSet

MAX_CHAIN = 32
MAX_VALUES = 1 << 24
"""In one tensor."""

# By rank. Sides differ, so that a kernel which confuses two axes fails.
_SHAPES = {1: (24,), 2: (6, 8), 3: (2, 4, 8), 4: (2, 4, 8, 6), 5: (2, 4, 4, 6, 5), 6: (2, 2, 3, 2, 4, 3)}
_USUAL_TYPES = ("float", "int32", "uint8", "int64", "bool", "string")
_OWN_USUAL_TYPES = {"DequantizeLinear": "uint8", "OneHot": "int64"}
_CONSTANT_BY_NATURE = ("ConstantOfShape", "SequenceEmpty")


@dataclass(frozen=True)
class _Step:
    op: str
    schema: OpSchema
    given: Mapping[str, Any]


@dataclass(frozen=True)
class _Start:
    """One attempt: fresh data of a shape, or one of onnx's cases for the first operator."""

    dtype: str
    spread: Spread
    shape: tuple[int, ...]
    case: Operands | None = None


class _Stuck(Unfit):
    def __init__(self, message: str, progress: tuple[int, bool]) -> None:
        super().__init__(message)
        self.progress = progress


def build(request: Request) -> Component:
    """Raises Impossible where the specification rules it out, and Unfit where no way was found."""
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
        _Step(op, s, given_values(request.settings, op, s))
        for op, s in zip(request.ops, schemas, strict=True)
    ]
    weak: list[Component] = []
    for start in _starts(request, steps):
        try:
            with np.errstate(all="ignore"):
                component = _component(_attempt(steps, opsets, start, request), start.dtype)
        except _Stuck as failure:
            failures.append(failure)
            continue
        if not component.weakness:
            return component
        weak.append(component)
    return min(weak, key=lambda component: "NaN" in component.weakness, default=None)


def _starts(request: Request, steps: list[_Step]) -> Iterator[_Start]:
    head = steps[0]
    dtype = request.dtype or _usual_type(steps)
    if head.op not in all_recipes():
        if request.shape is not None:
            raise Impossible(
                f"{head.op} comes from onnx's own cases, whose shapes are fixed; leave out --shape"
            )
        for spread in SPREADS[: 1 if len(steps) == 1 else None]:
            cases = case_operands(head.op, head.schema, dict(head.given))
            # A case in the very type has values that suit it.
            for case in sorted(cases, key=lambda case: _working_type(head.schema, case) != dtype):
                yield _Start(request.dtype or _working_type(head.schema, case), spread, (), case)
        return
    for shape in [request.shape] if request.shape is not None else dict.fromkeys(_shapes(steps)):
        for spread in SPREADS:
            yield _Start(dtype, spread, shape)


def _usual_type(steps: list[_Step]) -> str:
    """One that the first operator takes, and as many as possible of those after it."""
    own = head_types(steps[0].op, steps[0].schema)
    types = [name for name in (*_USUAL_TYPES, *own) if name in own]
    if steps[0].op in _OWN_USUAL_TYPES:
        return _OWN_USUAL_TYPES[steps[0].op]
    if len(steps) > 1 and family_of(steps[0].op) in ("shape", "movement", "binary"):
        return max(types, key=lambda name: name in element_types(working_parameter(steps[1].schema)))
    return types[0]


def _working_type(schema: OpSchema, case: Operands) -> str:
    variable = working_parameter(schema).type_str
    pairs = zip(schema.inputs, case.inputs, strict=False)
    found = (value for formal, value in pairs if formal.type_str == variable and value is not None)
    return element_of(next(found, case.known[0]))


def _shapes(steps: list[_Step]) -> Iterator[tuple[int, ...]]:
    """The usual ones, then those that the attributes or a later operator's case call for."""
    wanted = [entry.ranks for step in steps if (entry := all_recipes().get(step.op)) and entry.ranks]
    ranks = list(wanted[0]) if wanted else [3, 4, 2, 1, 5, 6]
    ranks.sort(key=lambda rank: -sum(rank == own[0] for own in wanted if len(own) < 5))
    yield from (_SHAPES[rank] for rank in ranks)
    given = {name: value for step in reversed(steps) for name, value in step.given.items()}
    block = abs(given.get("blocksize", 1)) or 1
    channels = lcm(block**2, *(abs(given.get(name, 1)) or 1 for name in ("group", "num_groups")))
    numbers = [n for value in given.values() for n in np.ravel(value).tolist() if isinstance(n, int)]
    side = lcm(block, abs(given.get("q_num_heads", 2)) or 1) * min(max([8, *numbers]), 256)
    larger = [(1, channels * 2, *[side] * (rank - 2)) if rank > 2 else (side,) * rank for rank in ranks]
    squares = [(4,) * rank for rank in ranks]
    if isinstance(target := given.get("shape"), list):
        squares.insert(
            0,
            (2, prod(abs(size) or 2 for size in target) // 2)
            if prod(target) % 2 == 0
            else (abs(prod(target)),),
        )
    yield from (shape for shape in (*larger, *squares) if 0 < prod(shape) <= MAX_VALUES >> 6)
    for step in steps[1:]:
        if step.op not in all_recipes():
            firsts = (case.inputs[0] for case in case_operands(step.op, step.schema, dict(step.given))[:3])
            yield from (first.shape for first in firsts if isinstance(first, np.ndarray))


def _attempt(steps: list[_Step], opsets: Opsets, start: _Start, request: Request) -> Chain:
    source = np.random.RandomState(0)
    chain = Chain(opsets, is_single=len(steps) == 1)
    takes = element_types(working_parameter(steps[0].schema))
    x = draw(source, start.shape, start.dtype if start.dtype in takes else "float", start.spread)
    for index, step in enumerate(steps):
        after = [(later.op, later.schema) for later in steps[index + 1 :]]
        slot = Slot(
            step.op, step.schema, x, step.given, start.dtype, chain.links, after, source, start.spread
        )
        if cause := _mismatch(slot):
            raise _Stuck(cause, (index, False))
        try:
            chain = _with_step(chain, slot, start)
        except (OnnxcovError, ValueError, IndexError, TypeError, ArithmeticError, AttributeError) as error:
            # Attributes are the user's own numbers, and NumPy has the last word on which of them make sense.
            words = [f"{step.op}-{step.schema.since_version}", *(str(s) for s in request.settings)]
            on = "" if start.case and not index else f" on {form_of(x)}"
            with_settings = f" with {' '.join(words[1:])}" if step.given else ""
            raise _Stuck(
                f"{words[0]}{with_settings}{on}: {cause_of(error)}", (index, "spatial axes" not in str(error))
            ) from None
        x = chain.links[-1].outputs[0]
    shapes = (array.shape for value in chain.values.values() for array in tensors_in(value))
    if request.shape is not None and request.shape not in shapes:
        raise Impossible(f"{steps[0].op} has operands of its own shapes; leave out --shape")
    return chain


def _mismatch(slot: Slot) -> str:
    """Why the operator cannot take what the one before it gives."""
    entry, label = all_recipes().get(slot.op), f"{slot.op}-{slot.version}"
    giver = f"{slot.before[-1].op} gives" if slot.before else "--shape gives"
    if entry and entry.ranks and isinstance(slot.x, np.ndarray) and slot.x.ndim not in entry.ranks:
        ranks = ", ".join(map(str, sorted(entry.ranks)))
        mend = "; put Reshape between them" if slot.before else ""
        return f"{label} takes rank {ranks}, and {giver} {form_of(slot.x)}{mend}"
    if not slot.before:
        return ""
    if not slot.schema.inputs:
        return f"{slot.op} has no input, so it can only come first"
    formal = slot.schema.inputs[0] if slot.op == "ConstantOfShape" else working_parameter(slot.schema)
    types = element_types(formal)
    if not isinstance(slot.x, np.ndarray):
        is_taken = any(name.startswith("seq(tensor") for name in formal.types)
        if not is_taken or any(isinstance(item, dict) for item in slot.x):
            return f"{label} cannot take {form_of(slot.x)}, which {giver}; SequenceAt picks a tensor from one"
    if isinstance(slot.x, np.ndarray) and slot.element not in types:
        return f"{label} takes {', '.join(types)}, and {giver} {slot.element}; put Cast between them"
    return ""


def _with_step(chain: Chain, slot: Slot, start: _Start) -> Chain:
    if entry := all_recipes().get(slot.op):
        operands = entry.recipe(slot)
        is_condition = slot.op in ("Where", "ConstantOfShape") and operands.inputs[0] is slot.x
        return _with_node(chain, slot, operands, None if is_condition else slot.element)
    if start.case and not slot.before:
        is_as_stored = not slot.given and _working_type(slot.schema, start.case) == start.dtype
        case = start.case if is_as_stored else _retyped(start.case, slot.schema, start.dtype)
        return _with_node(chain, slot, case, start.dtype)
    cases = case_operands(slot.op, slot.schema, dict(slot.given))
    for case in cases:
        if isinstance(first := case.inputs[0], np.ndarray) and first.shape == slot.x.shape:
            operands = _retyped(case, slot.schema, slot.element)
            operands = replace(operands, inputs=(slot.x, *operands.inputs[1:]))
            return _with_node(chain, slot, operands, slot.element)
    raise Unfit(f"it comes from onnx's own cases, which take {form_of(cases[0].inputs[0])}; put it first")


def _retyped(case: Operands, schema: OpSchema, element: str) -> Operands:
    """A case that will be changed. Operands of the working float type follow it, where they may."""
    old = _working_type(schema, case)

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
        if isinstance(value, TensorProto) and value.data_type == type_code(old)
    }
    return replace(case, inputs=tuple(inputs), named={**case.named, **named}, known=())


def _with_node(chain: Chain, slot: Slot, operands: Operands, element: str | None) -> Chain:
    inputs, attributes = place(slot.schema, operands, slot.given, element)
    if slot.before and not any(value is slot.x for value in inputs):
        takes = some_of(sorted(map(from_specification, slot.schema.inputs[0].types), key=type_order), 3)
        raise Unfit(f"its first input is {slot.schema.inputs[0].name}, of {takes}; put it first")
    chain = extended(chain, slot.op, slot.schema, inputs, attributes, operands.outputs, operands.known)
    largest = max((array.size for value in chain.values.values() for array in tensors_in(value)), default=0)
    if largest > MAX_VALUES:
        raise Unfit(f"a tensor would hold {largest:,} values, and the limit is {MAX_VALUES:,}")
    return chain


def _component(chain: Chain, dtype: str) -> Component:
    outputs = {name: chain.values[name] for name in chain.output_names}
    is_random = any(
        node.op_type != "Bernoulli" or node.input[0] not in chain.feeds for node in chain.arithmetic.random
    )
    is_unordered = any(
        node.op_type == "TopK" and attribute.name == "sorted" and not attribute.i
        for node in chain.nodes
        for attribute in node.attribute
    )
    return Component(
        chain.model(),
        DataSet("test_data_set_0", chain.feeds, outputs),
        dtype,
        chain.source,
        {name: chain.arithmetic.tolerance(name) for name in outputs},
        _weakness(chain),
        is_random or is_unordered,
    )


def _weakness(chain: Chain) -> str:
    for link in chain.links:
        floats = (a for value in link.outputs for a in tensors_in(value) if is_float(a.dtype))
        if not all(np.isfinite(array).all() for array in floats):
            return f"{link.op} gives NaN or infinity"
    last = chain.links[-1]
    return "" if last.op in _CONSTANT_BY_NATURE else weakness(last.outputs[:1])
