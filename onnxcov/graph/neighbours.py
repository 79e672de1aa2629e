"""What the graph around a node says of it: outputs that must be made, or that nothing reads."""

from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

from onnx import GraphProto, TensorShapeProto

from onnxcov.graph.outline import Outline
from onnxcov.graph.values import held_by, numbers_of, scalar_of
from onnxcov.graph.walker import free_names

MAY_PASS_ON = frozenset({"Identity", "Dropout", "Cast", "CastLike", "Sum"})
"""Operators whose first output can be their first input, unchanged."""


class NodeContext(NamedTuple):
    pinned: bool | None = None
    unread: tuple[int, ...] | None = None
    scalar: float | None = None


_PLAIN = NodeContext()
_WITH_CONTEXT = frozenset({"Flatten", *MAY_PASS_ON})
"""Any other operator with one output has the `_PLAIN` context."""


def contexts_of(outline: Outline, typed: GraphProto) -> list[NodeContext]:
    """One for each node. `typed` is the outline's graph, or a copy of it with more types."""
    neighbours = _Neighbours(outline, typed)
    return [
        neighbours.of(position) if op in _WITH_CONTEXT or len(outputs) > 1 else _PLAIN
        for position, op, outputs in zip(count(), outline.op_types, outline.outputs)
    ]


class _Neighbours:
    def __init__(self, outline: Outline, graph: GraphProto) -> None:
        self._outline, self._graph = outline, graph

    def of(self, position: int) -> NodeContext:
        outline = self._outline
        op, inputs, outputs = outline.op_types[position], outline.inputs[position], outline.outputs[position]
        if op == "Flatten" and inputs:
            return NodeContext(scalar=1.0 if self._has_fixed_samples(inputs[0]) else None)
        unread = [place for place, name in enumerate(outputs[1:], 1) if name and name not in self._read]
        pinned = not self._pinned.isdisjoint(outputs[:1]) if op in MAY_PASS_ON else None
        return NodeContext(pinned, tuple(unread) or None)

    def _has_fixed_samples(self, name: str) -> bool:
        """Whether only the first size is free, in the value and in every input of the model."""
        if self._outline.scope.parent or not self._only_batches_are_free:
            return False
        return name in self._flattened and all(dim.dim_value > 0 for dim in self._flattened[name].dim[1:])

    @cached_property
    def _flattened(self) -> dict[str, TensorShapeProto]:
        """The shapes of the values that a `Flatten` reads."""
        nodes = zip(self._outline.op_types, self._outline.inputs, strict=True)
        names = {name for op, inputs in nodes if op == "Flatten" for name in inputs}
        values = self._graph.value_info[:] + self._graph.output[:] + self._graph.input[:]
        tensors = ((value.name, value.type.tensor_type) for value in values if value.name in names)
        return {name: tensor.shape for name, tensor in tensors if tensor.HasField("shape")}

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


def stored_scalars(graph: GraphProto) -> dict[str, float | None]:
    """For each of the graph's own values: its number, if it is a stored tensor of one element."""
    found: dict[str, float | None] = {}
    for node in graph.node:
        held = held_by(node.attribute[0])[0] if node.op_type == "Constant" and node.attribute else None
        found.update(dict.fromkeys(node.output, scalar_of(held)))
    found.update({tensor.name: scalar_of(numbers_of(tensor)) for tensor in graph.initializer})
    return found | dict.fromkeys(value.name for value in graph.input)  # a caller may give another
