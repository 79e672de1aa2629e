"""What a rule is written with: values, preconditions, and the builder that records its steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, helper, numpy_helper

from onnxcov.census.records import Use
from onnxcov.operators import types
from onnxcov.operators.dtypes import numpy_type
from onnxcov.operators.schemas import find_schema
from onnxcov.operators.types import ELEMENT_TYPES, Fold

FLOATS_16 = ("float16", "bfloat16")
FLOATS = ("float", "double", *FLOATS_16)
SIGNED = (*FLOATS, "int8", "int16", "int32", "int64")
FIRST_BROADCASTING_OPSET = 7
MAX_STEPS = 5000

# Before these opsets, an operator needs operands of one shape, or an attribute that says how they differ.
_BROADCASTS_FROM = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Pow", "PRelu", "Gemm"), FIRST_BROADCASTING_OPSET),
    **dict.fromkeys(("And", "Or", "Xor", "Equal", "Less", "Greater"), FIRST_BROADCASTING_OPSET),
    **dict.fromkeys(("Max", "Min", "Sum", "Mean"), 8),
}

Shape = Sequence[int | None]


class Declined(Exception):
    """A precondition of the rule fails, or the census cannot tell whether it holds."""


def require(condition: object) -> None:
    if not condition:
        raise Declined


class Unknown:
    """An attribute that the census does not hold. A rule may pass it on, but not look at it."""

    def _decline(self, *_: object) -> NoReturn:
        raise Declined

    __bool__ = __index__ = __float__ = __iter__ = __len__ = __getitem__ = __neg__ = _decline
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _decline
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = _decline


UNKNOWN: Any = Unknown()


def may_differ(attribute: object, plain: object) -> bool:
    """For a step that is right for any value, and needless for one."""
    return attribute is UNKNOWN or attribute != plain


class Source(NamedTuple):
    """Something of the lowered node that the rewriter can look up, if it is known early enough."""

    kind: Literal["input", "shape", "batch_shape", "attribute"]
    """A `batch_shape` is the shape where the model's free sizes are 1."""
    name: str
    when: Fold


class Precomputed(NamedTuple):
    """A tensor that the rewriter computes from the arrays of its sources."""

    compute: Callable[..., Any]
    sources: tuple[Source, ...]
    dtype: str
    shape: Shape

    @property
    def when(self) -> Fold:
        return "static" if any(source.when == "static" for source in self.sources) else "constant"


@dataclass(frozen=True, eq=False)
class Value:
    """An operand of the lowered node, or the result of a step, of which a rule can ask nothing."""

    name: str
    known_type: str | None = None
    known_rank: int | None = None
    content: Source | None = None
    size: Source | None = None

    @property
    def dtype(self) -> str:
        if self.known_type is None:
            raise Declined
        return self.known_type

    @property
    def rank(self) -> int:
        if self.known_rank is None:
            raise Declined
        return self.known_rank

    @property
    def shape(self) -> Source:
        """For `Builder.precompute`."""
        if self.size is None:
            raise Declined
        return self.size


Axes = Sequence[int] | Value | None


def type_number(dtype: str) -> int:
    require(dtype in ELEMENT_TYPES)
    return types.type_number(dtype)


class Builder:
    """Records the steps that replace one use, as nodes of `opset`.

    It is `untyped` where the census has no types at all. Its steps are then only counted, never run, so
    a type or an attribute that it merely passes on may stay unknown.
    """

    def __init__(self, use: Use, opset: int) -> None:
        self.use, self.opset = use, opset
        self.untyped = use.inputs is None
        self.nodes: list[NodeProto] = []
        self.stored: dict[str, TensorProto] = {}
        self.computed: dict[str, Precomputed] = {}
        self._names = 0

    @property
    def dtype(self) -> str:
        """The type that the lowered node works in."""
        return self.use.dtype or self.unknown_type()

    def unknown_type(self) -> Any:
        require(self.untyped)
        return UNKNOWN

    def op(self, op: str, *inputs: Value | None, **attributes: Any) -> Value:
        """One step. Attributes that are None are left out."""
        require(self.untyped or all(value is not UNKNOWN for value in attributes.values()))
        given = [
            helper.make_attribute(name, value)
            for name, value in attributes.items()
            if value is not None and value is not UNKNOWN
        ]
        return self.step(op, inputs, given, outputs=1)[0]

    def step(
        self, op: str, inputs: Sequence[Value | None], attributes: Sequence[AttributeProto], outputs: int
    ) -> list[Value]:
        require(self.opset >= _BROADCASTS_FROM.get(op, 1) and len(self.nodes) < MAX_STEPS)
        names = [value.name if value else "" for value in inputs]
        while names and not names[-1]:
            names.pop()
        made = [self._name(op) for _ in range(outputs)]
        self.nodes.append(NodeProto(op_type=op, input=names, output=made, attribute=attributes))
        return [Value(name) for name in made]

    def tensor(self, tensor: TensorProto) -> Value:
        name = self._name("constant")
        self.stored[name] = TensorProto()
        self.stored[name].CopyFrom(tensor)
        self.stored[name].name = name
        return Value(name)

    def number(self, number: Any, dtype: str | None = None) -> Value:
        """A constant, in the node's own type unless another is named."""
        dtype = self.dtype if dtype is None else dtype
        if number is UNKNOWN or dtype is UNKNOWN:
            require(self.untyped)
            number, dtype = 0, "float"
        require(dtype != "string")
        with np.errstate(all="ignore"):
            array = np.asarray(number).astype(numpy_type(dtype))
        require(dtype in FLOATS or np.array_equal(array, number))
        return self.tensor(numpy_helper.from_array(array))

    def ints(self, *numbers: int) -> Value:
        if any(number is UNKNOWN for number in numbers):
            return self.number(UNKNOWN)
        return self.tensor(numpy_helper.from_array(np.array(numbers, np.int64)))

    def precompute(
        self, compute: Callable[..., Any], *operands: object, dtype: str = "int64", shape: Shape = (None,)
    ) -> Value:
        """A constant that is computed while rewriting, from operands, their `shape`s and plain values.

        The rule then holds only where those are known before run time.
        """
        looked_up = [operand.content if isinstance(operand, Value) else operand for operand in operands]
        require(all(operand is not UNKNOWN for operand in operands))
        sources = tuple(operand for operand in looked_up if isinstance(operand, Source))
        require(len(sources) == sum(isinstance(operand, Value | Source) for operand in operands))
        require(all(source.when != "never" for source in sources))

        def with_arrays(*arrays: Any) -> Any:
            rest = iter(arrays)
            return compute(*(next(rest) if isinstance(found, Source) else found for found in looked_up))

        if not sources:
            try:
                return self.number(with_arrays(), dtype)
            except (ValueError, IndexError):  # attributes that do not fit the operands
                raise Declined from None
        name = self._name("constant")
        self.computed[name] = Precomputed(with_arrays, sources, dtype, shape)
        return Value(name)

    def cast(self, x: Value, dtype: str) -> Value:
        return self.op("Cast", x, to=dtype if dtype is UNKNOWN else type_number(dtype))

    def reshape(self, x: Value, shape: Value) -> Value:
        """To a shape of real sizes, in which 0 means 0.

        Before opset 14, a 0 copies the input's size on that axis. So the input first gets an axis for each
        size: of 0 where the size is 0, and else of 1.
        """
        if self.opset >= 14:
            return self.op("Reshape", x, shape, allowzero=1)
        ones = self.op("Add", self.op("Mul", shape, self.ints(0)), self.ints(1))
        row = self.op("Reshape", x, self.op("Concat", ones, self.ints(-1), axis=0))
        ends = self.op("Concat", shape, self.ints(2**63 - 1), axis=0)
        return self.op("Reshape", self.op("Slice", row, self.op("Mul", ends, self.ints(0)), ends), shape)

    def reshape_precomputed(
        self, x: Value, compute: Callable[..., Any], *operands: object, rank: int | None = None
    ) -> Value:
        """To real sizes that are precomputed."""
        allows_zero = self.opset >= 14

        def target(*found: Any) -> Any:
            sizes = np.array(compute(*found), np.int64)
            if not allows_zero and np.count_nonzero(sizes == 0) > 1:
                raise ValueError("before opset 14, Reshape cannot make two sizes of 0")
            return sizes if allows_zero else np.where(sizes == 0, -1, sizes)

        shape = self.precompute(target, *operands, shape=[rank])
        return self.op("Reshape", x, shape, allowzero=1 if allows_zero else None)

    def slice(self, x: Value, start: int | Value, end: int | Value, axis: int = 0) -> Value:
        if self.opset < 10:
            require(isinstance(start, int) and isinstance(end, int))
            return self.op("Slice", x, starts=[start], ends=[end], axes=[axis])
        bounds = (bound if isinstance(bound, Value) else self.ints(bound) for bound in (start, end, axis))
        return self.op("Slice", x, *bounds)

    def reduce(self, op: str, x: Value, axes: Axes, keepdims: int = 1, **attributes: Any) -> Value:
        """With the axes as an attribute or an input, whichever the opset wants. None is all of them."""
        if (schema := find_schema(op, self.opset)) and "axes" in schema.attributes:
            require(not isinstance(axes, Value))
            require(axes is None or axes is UNKNOWN or len(axes))  # type: ignore[arg-type]
            return self.op(op, x, axes=axes, keepdims=keepdims, **attributes)
        if axes is not None and not isinstance(axes, Value):
            axes = self.ints(*[UNKNOWN] if axes is UNKNOWN else axes)
        return self.op(op, x, axes, keepdims=keepdims, **attributes)

    def _name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}_{self._names}"
