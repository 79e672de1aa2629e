"""Reading a model's nodes without stepping through its weights, where each step costs a request.

Protobuf libraries write fields in the order of their numbers, which puts a graph's nodes (1) before its
weights (5), inputs (11) and outputs (12). The format does not demand it, and nothing but a step through every
weight would show a dead node among them. So the weights are skipped only in the files of exporters that
write through such a library. Even then both ends of the jump are checked, and the nodes must give every
output.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from google.protobuf.message import DecodeError
from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto

from onnxcov.graph.reader import LENGTH_DELIMITED, Field, Seekable, Wire, WireError, read_structure, read_wire
from onnxcov.graph.walker import free_names

NEAR_BYTES = 16 << 10
"""Fields that start this near to the last node are stepped through, as their bytes came with it."""
TAIL_BYTES = 48 << 10
"""How much of the graph's end is searched for its outputs at first, and before them for a stray node."""
MAX_TAIL_BYTES = 32 << 20
FEW_WEIGHTS = 4
"""So many are stepped through whoever wrote them, as a jump would save next to nothing."""
IN_ORDER_PRODUCERS = re.compile(
    rb"pytorch|(tf|keras|skl|paddle|jax)2onnx|onnx\.(quantize|utils|compose).*|onnx-caffe2|onnxmltools|onnxslim.*"
    rb"|onnxruntime.*|onnxscript|spox|winmltools|cntk|paddlepaddle",
    re.IGNORECASE,
)

_PRODUCER, _GRAPH, _NODE, _INPUT, _OUTPUT, _LAST_FIELD = 2, 7, 1, 11, 12, 16
_INPUT_KEY = _INPUT << 3 | LENGTH_DELIMITED
_NODE_START = re.compile(rb"\n(?=[\x80-\xff]{0,2}[\x01-\x7f][\n\x12\x1a\x22])")


class _OutOfOrderError(Exception):
    pass


class _SkippingWire(Wire):
    """Shows of the main graph only the nodes that it starts with."""

    graph: Field | None = None
    nodes_end = 0
    skipped = False

    def fields(self, position: int, end: int, short: int = 0) -> Iterator[Field]:
        if self.graph and (position, end) == (self.graph.payload, self.graph.end):
            return self._first_nodes(position, end)
        if (position, end) == (0, self.size):
            return self._model_fields()
        return super().fields(position, end, short)

    def _model_fields(self) -> Iterator[Field]:
        producer = b""
        for field in super().fields(0, self.size):
            if field.number == _PRODUCER:
                producer = self.take(field.payload, min(field.end, field.payload + 100))
            if field.number == _GRAPH:
                if (
                    self.graph
                    or not IN_ORDER_PRODUCERS.fullmatch(producer)
                    or field.wire_type != LENGTH_DELIMITED
                ):
                    raise _OutOfOrderError
                self.graph = field
            yield field

    def _first_nodes(self, position: int, end: int) -> Iterator[Field]:
        number = _NODE
        for field in super().fields(position, end):
            if field.number < number or (field.number != _NODE and not self.nodes_end):
                raise _OutOfOrderError
            number = field.number
            if number == _NODE:
                self.nodes_end = field.end
                yield field
            elif self.nodes_end + NEAR_BYTES < field.end < end - TAIL_BYTES:
                self.skipped = True
                return


class _InputsAndOutputs(NamedTuple):
    start: int
    """Of the first input that the tail shows."""
    inputs: set[str]
    outputs: set[str]


def read_nodes(file: Seekable, size: int) -> ModelProto:
    """The model with all of its nodes and functions. Its main graph may lack everything else."""
    wire = _SkippingWire(file, size)
    with suppress(_OutOfOrderError):
        model = read_wire(wire)
        if not wire.graph or not wire.skipped or _holds_all_nodes(model.graph, wire, wire.graph):
            return model
    return read_structure(file, size)


def _holds_all_nodes(graph: GraphProto, wire: _SkippingWire, place: Field) -> bool:
    """Whether the graph ends in inputs and outputs, in order, and the nodes read lead from those to these."""
    length, nodes_bytes = TAIL_BYTES, wire.nodes_end - place.payload
    # The shapes that may follow the outputs commonly take a third of the nodes' room, and seldom much more.
    while length < place.end - wire.nodes_end and length <= min(
        8 * (nodes_bytes + TAIL_BYTES), MAX_TAIL_BYTES
    ):
        tail = wire.take(place.end - length, place.end)
        if ends := _ends_in(tail):
            return _connects(graph, ends) and not _shows_node(tail[: ends.start][-TAIL_BYTES:])
        length = max(length * 5 // 2, nodes_bytes * 2 // 5)
    return False


def _connects(graph: GraphProto, ends: _InputsAndOutputs) -> bool:
    """Whether the nodes are in running order, read an input and many weights, and give every output."""
    given, from_outside = {""}, set[str]()
    for node in graph.node:
        from_outside.update(name for name in (*node.input, *free_names(node)) if name not in given)
        given.update(node.output)
    many = len(from_outside) > FEW_WEIGHTS + 1  # with one input, as older models list weights as inputs too
    return (
        many and given.isdisjoint(from_outside) and ends.outputs <= given and bool(ends.inputs & from_outside)
    )


def _ends_in(tail: bytes) -> _InputsAndOutputs | None:
    """The inputs and outputs, if rising fields lead from an input to the end."""
    wire, dead_ends = Wire(BytesIO(tail), len(tail)), set[int]()
    start = -1
    while (start := tail.find(_INPUT_KEY, start + 1)) >= 0:
        names: dict[int, set[str]] = {_INPUT: set(), _OUTPUT: set()}
        number = _INPUT
        with suppress(WireError, DecodeError):
            for field in wire.fields(start, len(tail)):
                in_order = number <= field.number <= (_LAST_FIELD if names[_OUTPUT] else _OUTPUT)
                if not in_order or field.wire_type != LENGTH_DELIMITED or field.start in dead_ends:
                    break
                number = field.number
                if number in names:
                    if not (name := ValueInfoProto.FromString(tail[field.payload : field.end]).name):
                        break
                    names[number].add(name)
                dead_ends.add(field.start)  # were it reached again, this walk would have failed
            else:
                if names[_OUTPUT]:
                    return _InputsAndOutputs(start, names[_INPUT], names[_OUTPUT])
    return None


def _shows_node(content: bytes) -> bool:
    """Whether any stretch reads as a node. Weights that do so by chance cost time, and nothing else."""
    wire = Wire(BytesIO(content), len(content))
    for found in _NODE_START.finditer(content):
        with suppress(WireError, DecodeError):
            field = next(wire.fields(found.start(), len(content)))
            node = NodeProto.FromString(content[field.payload : field.end])
            if node.op_type and node.output:
                return True
    return False
