"""The table of rules, and calling one on a use.

A rule's signature is its first precondition, as a kernel's is:

- after the builder, inputs are positional, and one that is left out is None;
- attributes are keyword-only; one that later became an input is an ordinary parameter;
- a node with an input or an attribute that the rule does not take is not lowered by it;
- it returns the first output, or a list of them; a node whose other outputs are read is not lowered.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from onnxcov.census.attributes import default_attributes
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.operators.schemas import find_schema
from onnxcov.operators.types import ELEMENT_TYPES
from onnxcov.rewriting.builder import FLOATS_16, UNKNOWN, Builder, Declined, Source, Value, require

Rule = Callable[..., Value | Sequence[Value | None]]
R = TypeVar("R", bound=Rule)

REGISTERED: defaultdict[str, list[Rule]] = defaultdict(list)
_signature = cache(inspect.signature)
Expansion = Callable[[Builder, list[Value | None]], Sequence[Value | None]]

_IN_FLOAT = """Affine Attention BatchNormalization Celu Elu Gelu ImageScaler LinearAttention LogSoftmax Mean
    MeanVarianceNormalization Mish NegativeLogLikelihoodLoss ReduceL2 ReduceLogSum ReduceSumSquare Selu
    Sigmoid Softmax SoftmaxCrossEntropyLoss SwiGLU Swish com.microsoft.BiasGelu com.microsoft.FastGelu
    com.microsoft.Gelu com.microsoft.QuickGelu com.microsoft.SkipLayerNormalization"""
_ALWAYS_IN_FLOAT = frozenset(_IN_FLOAT.split())


def rule(*ops: str) -> Callable[[R], R]:
    """Registers the function as one way to lower these operators."""

    def register(function: R) -> R:
        for op in ops:
            REGISTERED[op].append(function)
        return function

    return register


def call(function: Rule, builder: Builder, operands: Sequence[Value | None]) -> Sequence[Value | None]:
    """The rule's outputs. Raises Declined."""
    signature = _signature(function)
    try:
        arguments = signature.bind(builder, *operands, **_attributes(builder.use, signature))
    except TypeError:
        raise Declined from None
    for name, operand in arguments.arguments.items():
        needed = signature.parameters[name].default is inspect.Parameter.empty
        require(not needed or all(one is not None for one in _each(operand)))
    try:
        outputs = function(*arguments.args, **arguments.kwargs)
    except (TypeError, ValueError, ArithmeticError):  # a damaged node, with attributes of other types
        raise Declined from None
    return [outputs] if isinstance(outputs, Value) else outputs


def operands_of(use: Use) -> list[Value | None]:
    """Where the census does not list a node's inputs, it may have all of them."""
    count = len(use.inputs or use.constants or ()) or _most_inputs(use)
    unknown = (None,) * count
    facts = use.inputs or unknown, use.ranks or unknown, use.constants or unknown, use.shapes or unknown
    operands: list[Value | None] = []
    for place, (dtype, rank, content, shape) in enumerate(zip(*facts, strict=True)):
        require(dtype in (None, OMITTED, *ELEMENT_TYPES))
        name = f"input {place}"
        sources = Source("input", name, content or "never"), Source("shape", name, shape or "never")
        operands.append(None if dtype == OMITTED else Value(name, dtype, rank, *sources))
    while operands and operands[-1] is None:
        operands.pop()
    return operands


def _each(operand: object) -> tuple[object, ...]:
    return operand if isinstance(operand, tuple) else (operand,)


def _most_inputs(use: Use) -> int:
    if (schema := find_schema(use.op, use.opset)) is None:
        raise Declined
    return min(schema.max_input, len(schema.inputs) + 1)


def _attributes(use: Use, signature: inspect.Signature) -> dict[str, Any]:
    if use.attributes is None:
        schema = find_schema(use.op, use.opset)
        return dict.fromkeys(schema.attributes if schema else (), UNKNOWN)
    defaults = default_attributes(use.op, use.opset)
    given = {name: value for name, value in defaults.items() if name in signature.parameters}
    return {name: _decoded(name, value) for name, value in (given | dict(use.attributes)).items()}


def _decoded(name: str, value: AttributeValue) -> Any:
    if isinstance(value, tuple):
        return tuple(_decoded(name, item) for item in value)
    if isinstance(value, float) or value in ("inf", "-inf", "nan"):
        return float(np.float32(value))
    if isinstance(value, str) and value.endswith(" tensor>") and value[1:].split()[0] in ELEMENT_TYPES:
        return Value(name, value[1:].split()[0], content=Source("attribute", name, "constant"))
    return UNKNOWN if isinstance(value, str) and value.startswith("<") else value


def in_enough_precision(
    expand: Expansion, g: Builder, operands: list[Value | None]
) -> Sequence[Value | None]:
    """The outputs of a rule or a function body, between casts to `float` where 16 bits would overflow."""
    use = g.use
    if g.untyped or not _needs_float(use):
        return expand(g, operands)
    known = use.dtype or next(filter(None, use.inputs or ()), None)
    require(known)
    if known not in FLOATS_16:
        return expand(g, operands)

    def wide(names: tuple[str | None, ...] | None) -> tuple[str | None, ...]:
        return tuple("float" if name in FLOATS_16 else name for name in names or ())

    def widened(x: Value) -> Value:
        return replace(x, name=g.cast(x, "float").name, known_type="float") if x.dtype in FLOATS_16 else x

    g.use = use._replace(dtype="float", inputs=wide(use.inputs), outputs=wide(use.outputs))
    outputs = expand(g, [x and widened(x) for x in operands])
    g.use = use
    # An output of unknown type is a vendor's, and has that of the inputs.
    types = (name or known for name in use.outputs or ())
    return [
        g.cast(y, name) if y and name in FLOATS_16 else y for y, name in zip(outputs, types, strict=False)
    ]


def _needs_float(use: Use) -> bool:
    if use.op in ("Gemm", "com.microsoft.FusedMatMul"):
        attributes = dict(use.attributes or ())
        return attributes.get("alpha", 1) != 1 or attributes.get("beta", 1) not in (0, 1)
    return use.op in _ALWAYS_IN_FLOAT or (use.op == "Sum" and len(use.inputs or ()) > 2)
