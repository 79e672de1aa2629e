"""What the graph around a node says of it: stored parameters, and outputs that must be made."""

from functools import cached_property, lru_cache
from math import isfinite, prod
from typing import NamedTuple

from onnx import GraphProto, NodeProto, TensorProto, TensorShapeProto, helper, numpy_helper

from onnxcov.graph.walker import made_names, read_names

MOST_NUMBERS = 16
MAY_PASS_ON = frozenset({"Identity", "Dropout", "Cast", "CastLike", "Sum"})
"""Operators whose first output can be their first input, unchanged."""

DECIDING_INPUTS = {"Pow": 1, "Dropout": 2}
"""The input whose value decides what the operator can be lowered to."""


class NodeContext(NamedTuple):
    pinned: bool | None = None
    unread: tuple[int, ...] | None = None
    scalar: float | None = None


_PLAIN = NodeContext()


class Neighbours:
    def __init__(self, graph: GraphProto, outer: "Neighbours | None" = None) -> None:
        self._graph, self._outer = graph, outer

    def of(self, node: NodeProto, outputs: list[str]) -> NodeContext:
        op = node.op_type
        if op == "Flatten" and node.input:
            return NodeContext(scalar=1.0 if self._has_fixed_samples(node.input[0]) else None)
        if len(outputs) < 2 and op not in MAY_PASS_ON and op not in DECIDING_INPUTS:
            return _PLAIN
        later = enumerate(outputs[1:], 1)
        deciding = node.input[DECIDING_INPUTS[op] :] if op in DECIDING_INPUTS else []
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
        return read_names(self._graph)

    @cached_property
    def _pinned(self) -> set[str]:
        """The outputs that some node has to make, even if it only copies.

        A graph's output keeps its name. Without the node, its input takes that name, which it cannot do if
        it comes from outside the graph or is an output already.
        """
        nodes = self._graph.node
        named, pinned, made = {value.name for value in self._graph.output}, set(), None
        for node in reversed(nodes):
            if node.op_type in MAY_PASS_ON and node.input and node.output and node.output[0] in named:
                made = made or made_names(nodes)
                if node.input[0] in named or node.input[0] not in made:
                    pinned.add(node.output[0])
                else:
                    named.add(node.input[0])
        return pinned

    @cached_property
    def _sources(self) -> dict[str, TensorProto | NodeProto | None]:
        """An input may be given another value than its initializer's."""
        graph = self._graph
        stored = {tensor.name: tensor for tensor in graph.initializer}
        made = {name: node for node in graph.node for name in node.output[:1]}
        return {**made, **stored, **dict.fromkeys(value.name for value in graph.input)}

    def scalar(self, name: str) -> float | None:
        """The value of a stored tensor of one element."""
        numbers = self.numbers(name)
        return float(numbers[0]) if numbers and len(numbers) == 1 and isfinite(numbers[0]) else None

    def numbers(self, name: str) -> tuple[float, ...] | None:
        """The elements of a small stored tensor."""
        if name not in self._sources:
            return self._outer.numbers(name) if self._outer else None
        source = self._sources[name]
        if isinstance(source, NodeProto) and source.op_type == "Constant" and source.attribute:
            attribute = source.attribute[0]
            if attribute.name in ("value_float", "value_int"):
                return (attribute.f or attribute.i,)
            if attribute.name in ("value_floats", "value_ints"):
                return tuple(attribute.floats or attribute.ints)[: MOST_NUMBERS + 1]
            source = attribute.t
        if not isinstance(source, TensorProto) or source.data_location or prod(source.dims[:]) > MOST_NUMBERS:
            return None
        if raw := source.raw_data:
            return _decoded(source.data_type, raw)
        return _elements(source)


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
