"""Equations between a model's free dimensions, from the declared shapes of values that meet in a node."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from onnx import GraphProto, NodeProto

from onnxcov.graph.dimensions import dimension_name, is_number, stated_size, terms_of
from onnxcov.graph.walker import int_attribute

Equation = tuple[str, str]
"""Two sums of names and numbers, such as `past + new` and `23`."""

_BROADCASTING = frozenset(("Add", "Sub", "Mul", "Div", "Where", "And", "Or", "Equal", "Min", "Max"))


def equations_of(graph: GraphProto) -> list[Equation]:
    shapes = {
        value.name: [str(stated_size(dim) or dimension_name(dim)) for dim in value.type.tensor_type.shape.dim]
        for value in (*graph.value_info, *graph.output, *graph.input)
    }
    shapes |= {tensor.name: list(map(str, tensor.dims)) for tensor in graph.initializer}
    found = (pair for node in graph.node if not node.domain for pair in _meeting(node, shapes))
    return list(dict.fromkeys((a, b) for a, b in found if a and b and a != b))


def _meeting(node: NodeProto, shapes: Mapping[str, Sequence[str]]) -> Iterator[Equation]:
    if node.op_type in _BROADCASTING:
        # A free size may be 1 and broadcast, but a guess that is equal suits the node too, and tests more.
        operands = [shapes.get(name, ()) for name in node.input]
        for first, second in pairwise(operands):
            yield from (pair for pair in zip(first[::-1], second[::-1], strict=False) if "1" not in pair)
    elif node.op_type == "MatMul" and len(node.input) == 2:
        left, right = (shapes.get(name, ()) for name in node.input)
        if left and len(right) > 1:
            yield left[-1], right[-2]
    elif node.op_type == "Concat" and node.input and (first := shapes.get(node.input[0], ())):
        axis = int_attribute(node, "axis", 1) % len(first)
        for other in (shapes.get(name, ()) for name in node.input[1:]):
            if len(other) == len(first):
                yield from (pair for at, pair in enumerate(zip(first, other, strict=True)) if at != axis)


def solved(
    equations: Sequence[Equation], guesses: Mapping[str, int], fixed: Collection[str]
) -> dict[str, int]:
    """The guesses that must change. An equation may change one that is not fixed, and then fixes its own."""
    changed: dict[str, int] = {}
    settled = set(fixed)
    # Those with a number first, as they leave no choice.
    for left, right in sorted(equations, key=lambda sides: not any(map(is_number, sides))):
        factors = Counter(terms_of(left))
        factors.subtract(terms_of(right))
        names = [term for term, factor in factors.items() if factor and not is_number(term)]
        if not all(name in guesses for name in names):
            continue
        sizes = {t: int(t) if is_number(t) else changed.get(t, guesses.get(t, 0)) for t in factors}
        excess = sum(factor * sizes[term] for term, factor in factors.items())
        # Growing comes first, so that a batch or a cache is not used up.
        for name in sorted(names, key=lambda name: excess * factors[name] > 0) if excess else ():
            step, rest = divmod(excess, factors[name])
            if name not in settled and not rest and sizes[name] > step:
                changed[name] = sizes[name] - step
                break
        settled.update(names)
    return changed
