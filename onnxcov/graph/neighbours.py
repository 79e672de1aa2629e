"""What lowering a node must know of the graph around it. Most nodes cost nothing here."""

from functools import cached_property
from math import isfinite
from typing import NamedTuple

from onnx import GraphProto, NodeProto, TensorProto, TensorShapeProto, numpy_helper

from onnxcov.graph.walker import made_names, read_names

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
        if name not in self._sources:
            return self._outer.scalar(name) if self._outer else None
        source = self._sources[name]
        if isinstance(source, NodeProto) and source.op_type == "Constant" and source.attribute:
            attribute = source.attribute[0]
            if attribute.name in ("value_float", "value_int"):
                return _finite(attribute.f or attribute.i)
            source = attribute.t
        if not isinstance(source, TensorProto) or source.data_location == TensorProto.EXTERNAL:
            return None
        try:
            return _finite(numpy_helper.to_array(source).item())
        except (ValueError, TypeError, KeyError):
            return None


def _finite(number: float) -> float | None:
    return float(number) if isfinite(number) else None
