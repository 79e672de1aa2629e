"""What a use's sizes and attributes say of the axes that it works along, and of broadcasting."""

from functools import cache
from itertools import zip_longest

from onnxcov.census.attributes import default_attributes
from onnxcov.census.records import BROADCASTING, OMITTED, Broadcasting, Sizes, Use
from onnxcov.operators.roles import is_elementwise
from onnxcov.operators.schemas import find_schema


def axes_of(use: Use) -> tuple[int, ...] | None:
    """Counted from 0. Empty for an operator that has none, and None where they or the rank are unknown."""
    given = {**default_attributes(use.op, use.opset), **dict(use.attributes or ())}
    for place in _axis_inputs(use.op, use.opset):
        if use.inputs and set(use.inputs[place : place + 1]) - {OMITTED}:
            given["axes"] = use.values[place] if use.values else None  # type: ignore[assignment]
    axes = given.get("axes", given.get("axis", ()))
    sizes = use.output_sizes if use.op in ("Unsqueeze", "OneHot") else use.sizes
    rank = None if not sizes or sizes[0] is None else len(sizes[0])
    if axes == () and use.op.startswith("Reduce") and not given.get("noop_with_empty_axes"):
        return None if rank is None else tuple(range(rank))
    if axes == () and use.op in ("Slice", "Squeeze"):  # which follow from other things
        return None
    listed = axes if isinstance(axes, tuple) else (axes,)
    whole = [axis for axis in listed if isinstance(axis, int) and (axis >= 0 or rank is not None)]
    return (
        tuple(sorted(axis + (rank or 0) * (axis < 0) for axis in whole))
        if len(whole) == len(listed)
        else None
    )


@cache
def _axis_inputs(op: str, opset: int | None) -> list[int]:
    formals = schema.inputs if (schema := find_schema(op, opset)) else ()
    return [place for place, formal in enumerate(formals) if formal.name in ("axis", "axes")]


def broadcasting_of(use: Use) -> Broadcasting | None:
    """For `MatMul`, that of its batches. Two free sizes are taken to be equal."""
    if not is_elementwise(use.op) and use.op != "MatMul":
        return "none"
    shapes = [sizes for sizes in use.sizes or () if sizes is not None]
    if len(shapes) != len(use.sizes or ()):
        return "scalar" if len(use.sizes or ()) == 2 and shapes == [()] else None
    if use.op == "MatMul":
        shapes = [sizes[:-2] for sizes in shapes]
    grown = [any(size != 1 for size in column) for column in zip_longest(*map(reversed, shapes), fillvalue=1)]
    levels = [_stretch(sizes, grown) for sizes in shapes]
    return (
        max(levels, key=BROADCASTING.index) if "none" in levels else "multidirectional" if levels else "none"
    )


def _stretch(sizes: Sizes, grown: list[bool]) -> Broadcasting:
    """`grown` says for each axis of the result, from the last, whether it is longer than 1."""
    own = sum(size != 1 for size in sizes)
    return (
        "none" if own == sum(grown) else "scalar" if own == 0 else "vector" if own == 1 else "unidirectional"
    )
