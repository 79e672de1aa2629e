"""The types, shapes and ranges of data that a chain is tried on, the likeliest first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import lcm, prod
from typing import Any

import numpy as np
from onnx.defs import OpSchema

from onnxcov.operators.catalogue import element_types, working_parameter
from onnxcov.operators.families import family_of
from onnxcov.testcases.components.drawing import MAX_VALUES, SPREADS, Spread, element_of
from onnxcov.testcases.components.onnx_cases import case_operands
from onnxcov.testcases.components.opsets import head_types
from onnxcov.testcases.components.recipes.book import all_recipes
from onnxcov.testcases.components.records import Impossible, Operands, Request

# By rank. Sides differ, so that a kernel which confuses two axes fails.
_SHAPES = {1: (24,), 2: (6, 8), 3: (2, 4, 8), 4: (2, 4, 8, 6), 5: (2, 4, 4, 6, 5), 6: (2, 2, 3, 2, 4, 3)}
_USUAL_TYPES = ("float", "int32", "uint8", "int64", "bool", "string")
_OWN_USUAL_TYPES = {"DequantizeLinear": "uint8", "OneHot": "int64"}


@dataclass(frozen=True)
class Step:
    op: str
    schema: OpSchema
    given: Mapping[str, Any]


@dataclass(frozen=True)
class Start:
    """One attempt: fresh data of a shape, or one of onnx's cases for the first operator."""

    dtype: str
    spread: Spread
    shape: tuple[int, ...]
    case: Operands | None = None


def starts(request: Request, steps: list[Step]) -> Iterator[Start]:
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
            for case in sorted(cases, key=lambda case: working_type(head.schema, case) != dtype):
                yield Start(request.dtype or working_type(head.schema, case), spread, (), case)
        return
    for shape in [request.shape] if request.shape is not None else dict.fromkeys(_shapes(steps)):
        for spread in SPREADS:
            yield Start(dtype, spread, shape)


def _usual_type(steps: list[Step]) -> str:
    """One that the first operator takes, and as many as possible of those after it."""
    own = head_types(steps[0].op, steps[0].schema)
    types = [name for name in (*_USUAL_TYPES, *own) if name in own]
    if steps[0].op in _OWN_USUAL_TYPES:
        return _OWN_USUAL_TYPES[steps[0].op]
    if len(steps) > 1 and family_of(steps[0].op) in ("shape", "movement", "binary"):
        return max(types, key=lambda name: name in element_types(working_parameter(steps[1].schema)))
    return types[0]


def working_type(schema: OpSchema, case: Operands) -> str:
    variable = working_parameter(schema).type_str
    pairs = zip(schema.inputs, case.inputs, strict=False)
    found = (value for formal, value in pairs if formal.type_str == variable and value is not None)
    return element_of(next(found, case.known[0]))


def _shapes(steps: list[Step]) -> Iterator[tuple[int, ...]]:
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
        count = prod(abs(size) or 2 for size in target)  # for Reshape, where 0 copies a size
        squares.insert(0, (count,) if count % 2 else (2, count // 2))
    yield from (shape for shape in (*larger, *squares) if 0 < prod(shape) <= MAX_VALUES >> 6)
    for step in steps[1:]:
        if step.op not in all_recipes():
            firsts = (case.inputs[0] for case in case_operands(step.op, step.schema, dict(step.given))[:3])
            yield from (first.shape for first in firsts if isinstance(first, np.ndarray))
