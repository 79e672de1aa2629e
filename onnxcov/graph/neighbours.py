"""What the graph around a node says of it: stored parameters, and outputs that must be made."""

from functools import cached_property, lru_cache
from itertools import chain
from math import isfinite, prod
from typing import NamedTuple

from onnx import GraphProto, TensorProto, TensorShapeProto, helper, numpy_helper

from onnxcov.graph.outline import Outline, outline_of
from onnxcov.graph.walker import free_names

MOST_NUMBERS = 16
MAY_PASS_ON = frozenset({"Identity", "Dropout", "Cast", "CastLike", "Sum"})
"""Operators whose first output can be their first input, unchanged."""

DECIDING_INPUTS = {"Pow": 1, "Dropout": 2}
"""The input whose value decides what the operator can be lowered to."""


class NodeContext(NamedTuple):
    pinned: bool | None = None
    unread: tuple[int, ...] | None = None
    scalar: float | None = None


PLAIN = NodeContext()
WITH_CONTEXT = frozenset({"Flatten", *MAY_PASS_ON, *DECIDING_INPUTS})
"""Any other operator with one output has the `PLAIN` context."""


class Neighbours:
    def __init__(
        self, graph: GraphProto, outer: "Neighbours | None" = None, outline: Outline | None = None
    ) -> None:
        self._graph, self._outer, self._outline = graph, outer, outline or outline_of(graph)
        self._numbers: dict[str, tuple[float, ...] | None] = {}

    def of(self, position: int) -> NodeContext:
        outline = self._outline
        op, inputs, outputs = outline.op_types[position], outline.inputs[position], outline.outputs[position]
        if op == "Flatten" and inputs:
            return NodeContext(scalar=1.0 if self._has_fixed_samples(inputs[0]) else None)
        later = enumerate(outputs[1:], 1)
        deciding = inputs[DECIDING_INPUTS[op] :] if op in DECIDING_INPUTS else []
        return NodeContext(
            not self._pinned.isdisjoint(outputs[:1]) if op in MAY_PASS_ON else None,
            tuple(place for place, name in later if name and name not in self._read) or None,
            self.scalar(deciding[0]) if deciding else None,
        )

    def _has_fixed_samples(self, name: str) -> bool:
        """Whether only the first size is free, in the value and in every input of the model."""
        shape = None if self._outer or not self._only_batches_are_free else self._shapes.get(name)
        return shape is not None and all(dim.dim_value > 0 for dim in shape.dim[1:])

    @cached_property
    def _shapes(self) -> dict[str, TensorShapeProto]:
        values = (*self._graph.value_info, *self._graph.output, *self._graph.input)
        return {v.name: v.type.tensor_type.shape for v in values if v.type.tensor_type.HasField("shape")}

    @cached_property
    def _only_batches_are_free(self) -> bool:
        return all(dim.dim_value > 0 for v in self._graph.input for dim in v.type.tensor_type.shape.dim[1:])

    @cached_property
    def _read(self) -> set[str]:
        outline = self._outline
        by_subgraphs = (free_names(outline.nodes[position]) for position in outline.inner)
        return {*chain(*outline.inputs, *by_subgraphs), *(value.name for value in self._graph.output)}

    @cached_property
    def _pinned(self) -> set[str]:
        """The outputs that some node has to make, even if it only copies.

        A graph's output keeps its name. Without the node, its input takes that name, which it cannot do if
        it comes from outside the graph or is an output already.
        """
        outline = self._outline
        named, pinned, made = {value.name for value in self._graph.output}, set(), None
        for op, inputs, outputs in zip(
            outline.op_types[::-1], outline.inputs[::-1], outline.outputs[::-1], strict=True
        ):
            if op in MAY_PASS_ON and inputs and outputs and outputs[0] in named:
                made = made or set(chain(*outline.outputs))
                if inputs[0] in named or inputs[0] not in made:
                    pinned.add(outputs[0])
                else:
                    named.add(inputs[0])
        return pinned

    @cached_property
    def _sources(self) -> dict[str, TensorProto | int | None]:
        """A value's initializer, or the position of its node."""
        sources: dict[str, TensorProto | int | None] = dict.fromkeys(self._inputs)
        sources.update({made[0]: at for at, made in enumerate(self._outline.outputs) if made})
        sources.update({tensor.name: tensor for tensor in self._graph.initializer[:]})
        return sources

    @cached_property
    def _inputs(self) -> set[str]:
        return {value.name for value in self._graph.input}

    def scalar(self, name: str) -> float | None:
        """The value of a stored tensor of one element."""
        numbers = self.numbers(name)
        return float(numbers[0]) if numbers and len(numbers) == 1 and isfinite(numbers[0]) else None

    def numbers(self, name: str) -> tuple[float, ...] | None:
        """The elements of a small stored tensor."""
        if name not in self._sources:
            return self._outer.numbers(name) if self._outer else None
        # An input may be given another value than its initializer's.
        return None if name in self._inputs else self.stored(name)

    def stored(self, name: str) -> tuple[float, ...] | None:
        """The elements of a small tensor that this graph stores, be it only as an input's default."""
        if name not in self._numbers:
            self._numbers[name] = self._decode(self._sources.get(name))
        return self._numbers[name]

    def _decode(self, source: TensorProto | int | None) -> tuple[float, ...] | None:
        outline = self._outline
        if isinstance(source, int) and outline.op_types[source] == "Constant" and outline.attributes[source]:
            attribute = outline.attributes[source][0]
            if attribute.name in ("value_float", "value_int"):
                return (attribute.f or attribute.i,)
            if attribute.name in ("value_floats", "value_ints"):
                return tuple(attribute.floats or attribute.ints)[: MOST_NUMBERS + 1]
            source = attribute.t
        return numbers_of(source) if isinstance(source, TensorProto) else None


def stored_scalars(graph: GraphProto) -> dict[str, float | None]:
    """For each of the graph's own values: its number, if it is a stored tensor of one element."""
    neighbours = Neighbours(graph)
    return {name: neighbours.scalar(name) for name in neighbours._sources}


def numbers_of(tensor: TensorProto) -> tuple[float, ...] | None:
    """The elements of a tensor, if they are few."""
    if tensor.data_location or prod(tensor.dims[:]) > MOST_NUMBERS:
        return None
    raw = tensor.raw_data
    return _decoded(tensor.data_type, raw) if raw else _elements(tensor)


@lru_cache(maxsize=1 << 12)
def _decoded(data_type: int, raw: bytes) -> tuple[float, ...] | None:
    try:
        count = len(raw) // helper.tensor_dtype_to_np_dtype(data_type).itemsize
    except KeyError:
        return None
    return _elements(TensorProto(data_type=data_type, dims=[count], raw_data=raw))


def _elements(tensor: TensorProto) -> tuple[float, ...] | None:
    try:
        array = numpy_helper.to_array(tensor).ravel()
        return tuple(array.astype(int if array.dtype.kind in "biu" else float, casting="same_kind").tolist())
    except (ValueError, TypeError, KeyError):
        return None
