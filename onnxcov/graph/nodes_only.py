"""Reading a model's nodes without stepping through its weights, where each step costs a request.

Protobuf libraries write fields in the order of their numbers, which puts a graph's nodes (1) before its
weights (5), inputs (11) and outputs (12). The format does not demand it, so the graph's end is checked.
"""

from collections.abc import Iterator
from io import BytesIO
from itertools import takewhile

from google.protobuf.message import DecodeError
from onnx import ModelProto, NodeProto, ValueInfoProto

from onnxcov.graph.reader import read_structure, read_wire
from onnxcov.graph.wire import LENGTH_DELIMITED, Field, Seekable, Wire, WireError

TAIL_BYTES = 48 << 10
"""How much of the graph's end is searched for its outputs at first."""
MAX_TAIL_BYTES = 32 << 20

_GRAPH, _NODE, _INPUT, _OUTPUT, _LAST_FIELD = 7, 1, 11, 12, 16


class _LeapingWire(Wire):
    """Shows of the main graph only the nodes that it starts with."""

    graph: Field | None = None
    nodes_end = 0

    def fields(self, position: int, end: int) -> Iterator[Field]:
        for field in super().fields(position, end):
            if self.graph and (position, end) == (self.graph.payload, self.graph.end):
                if field.number != _NODE:
                    return
                self.nodes_end = field.end
            elif (position, end) == (0, self.size) and field.number == _GRAPH:
                if self.graph or field.wire_type != LENGTH_DELIMITED:
                    raise _OutOfOrderError
                self.graph = field
                if not any(takewhile(lambda f: f.number == _NODE, super().fields(field.payload, field.end))):
                    raise _OutOfOrderError
            yield field


class _OutOfOrderError(Exception):
    pass


def read_nodes(file: Seekable, size: int) -> ModelProto:
    """The model with all of its nodes and functions. Its main graph may lack everything else."""
    wire = _LeapingWire(file, size)
    try:
        model = read_wire(wire)
        if wire.graph and wire.nodes_end and _holds_all_nodes(model, wire, wire.graph):
            return model
    except _OutOfOrderError:
        pass
    return read_structure(file, size)


def _holds_all_nodes(model: ModelProto, wire: _LeapingWire, graph: Field) -> bool:
    """Whether the graph ends in inputs and outputs, in order, and the nodes read give every output."""
    length, nodes_bytes = TAIL_BYTES, wire.nodes_end - graph.payload
    # The shapes that may follow the outputs take about as much room as the nodes.
    while length < graph.end - wire.nodes_end and length <= min(8 * nodes_bytes + TAIL_BYTES, MAX_TAIL_BYTES):
        tail = wire.take(graph.end - length, graph.end)
        if found := _outputs_in(tail):
            last_input, outputs = found
            given = {name for node in model.graph.node for name in node.output}
            return outputs <= given and not _node_before(tail, last_input)
        length = max(2 * length, nodes_bytes)
    return False


def _outputs_in(tail: bytes) -> tuple[int, set[str]] | None:
    """Where the last input starts, and the outputs' names, if rising fields lead from there to the end."""
    wire, dead_ends = Wire(BytesIO(tail), len(tail)), set[int]()
    for start in _places_of(_INPUT, tail, len(tail)):
        names, number = set(), _OUTPUT
        try:
            fields = wire.fields(start, len(tail))
            next(fields)
            for field in fields:
                in_order = number <= field.number <= (_LAST_FIELD if names else _OUTPUT)
                if not in_order or field.wire_type != LENGTH_DELIMITED or field.start in dead_ends:
                    break
                dead_ends.add(field.start)  # were it reached again, this walk would have failed
                number = field.number
                if number == _OUTPUT:
                    names.add(ValueInfoProto.FromString(tail[field.payload : field.end]).name)
            else:
                if names:
                    return start, names
        except (WireError, DecodeError):
            continue
    return None


def _node_before(tail: bytes, position: int) -> bool:
    """Whether a node, and not a weight, stands before the run of inputs that leads up to a position."""
    wire = Wire(BytesIO(tail), len(tail))
    while field := next(_fields_ending_at(_INPUT, wire, tail, position), None):
        position = field.start
    for field in _fields_ending_at(_NODE, wire, tail, position):
        try:
            if NodeProto.FromString(tail[field.payload : field.end]).op_type:
                return True
        except DecodeError:
            continue
    return False


def _fields_ending_at(number: int, wire: Wire, tail: bytes, end: int) -> Iterator[Field]:
    for start in _places_of(number, tail, end):
        try:
            if (field := next(wire.fields(start, end))).end == end:
                yield field
        except WireError:
            continue


def _places_of(number: int, tail: bytes, end: int) -> Iterator[int]:
    """Backwards, each place whose byte could be the key of such a field."""
    while (end := tail.rfind(number << 3 | LENGTH_DELIMITED, 0, end)) >= 0:
        yield end
