"""Reading a model without its weights: step over them on the wire, and let protobuf parse the rest."""

from collections import Counter
from collections.abc import Mapping

from onnx import ModelProto, TensorProto

from onnxcov.base.errors import ModelError
from onnxcov.graph.formats import HEAD_BYTES, parse_binary, refuse_impostor
from onnxcov.graph.wire import (
    LENGTH_DELIMITED,
    Field,
    Seekable,
    TruncatedError,
    Wire,
    WireError,
    delimited,
)

SMALL_BYTES = 1024
"""Tensors up to this size are kept, since shape inference reads shapes, axes and pads from them."""
LIST_BYTES = 16 << 10
"""A longer attribute list or string is cut: the census only records that it is long."""
MAX_STRUCTURE_BYTES = 512 << 20
MAX_DEPTH = 100
"""Of nested messages, as in protobuf itself. A subgraph takes three."""

# What becomes of a message's fields, by number. A message's name means: enter it. Others are kept.
_DROP, _PAYLOAD, _LIST = "drop", "payload", "list"
_RULES: Mapping[str, Mapping[int, str]] = {
    "model": {7: "graph", 25: "function", **dict.fromkeys((6, 14, 20), _DROP)},
    "graph": {1: "node", 5: "tensor", 15: "sparse", **dict.fromkeys((10, 14, 16), _DROP)},
    "function": {7: "node", 11: "attribute", **dict.fromkeys((8, 14), _DROP)},
    "node": {5: "attribute", **dict.fromkeys((6, 9), _DROP)},
    "attribute": {
        **dict.fromkeys((5, 10), "tensor"),
        **dict.fromkeys((6, 11), "graph"),
        **dict.fromkeys((22, 23), "sparse"),
        **dict.fromkeys((4, 7, 8, 9), _LIST),
        13: _DROP,
    },
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {**dict.fromkeys((4, 5, 6, 7, 9, 10, 11), _PAYLOAD), **dict.fromkeys((12, 16), _DROP)},
}
# Shape inference does not look for the values of a tensor that is marked as external.
_STORED_ELSEWHERE = TensorProto(data_location=TensorProto.EXTERNAL).SerializeToString()


def read_structure(file: Seekable, size: int) -> ModelProto:
    """The model in a binary file, with its large tensors emptied and marked as external."""
    return read_wire(Wire(file, size))


def read_wire(wire: Wire) -> ModelProto:
    refuse_impostor(wire.take(0, min(HEAD_BYTES, wire.size)))
    try:
        structure = _without_weights(wire, "model", 0, wire.size, depth=0)
    except TruncatedError as error:
        raise ModelError(f"truncated, or not an ONNX model: {error}; download it again") from None
    except WireError as error:
        raise ModelError(f"not an ONNX model, or damaged: {error}") from None
    return parse_binary(bytes(structure))


def _without_weights(wire: Wire, message: str, start: int, end: int, depth: int) -> bytearray:
    if depth > MAX_DEPTH:
        raise ModelError(f"nested more than {MAX_DEPTH} messages deep (about 30 subgraphs)")
    rules = _RULES[message]
    kept, payload = bytearray(), bytearray()
    seen_bytes: Counter[object] = Counter()
    for field in wire.fields(start, end, SMALL_BYTES if message == "graph" else 0):
        number, wire_type, first, inside, last = field
        rule = rules.get(number)
        if rule == _PAYLOAD:
            seen_bytes[_PAYLOAD] += last - inside
            if seen_bytes[_PAYLOAD] <= SMALL_BYTES:
                payload += wire.take(first, last)
        elif rule == _LIST:
            if seen_bytes[number] < LIST_BYTES:
                kept += _start_of_list(wire, field)
                seen_bytes[number] += last - first
        elif rule and rule in _RULES and wire_type == LENGTH_DELIMITED and last - inside > SMALL_BYTES:
            kept += delimited(number, _without_weights(wire, rule, inside, last, depth + 1))
        elif rule != _DROP:
            if len(kept) + last - first > MAX_STRUCTURE_BYTES:
                raise _too_large()
            kept += wire.take(first, last)
    if len(kept) > MAX_STRUCTURE_BYTES:
        raise _too_large()
    kept += payload if seen_bytes[_PAYLOAD] <= SMALL_BYTES else _STORED_ELSEWHERE
    return kept


def _start_of_list(wire: Wire, field: Field) -> bytes:
    if field.end - field.payload <= LIST_BYTES or field.wire_type != LENGTH_DELIMITED:
        return wire.take(field.start, field.end)
    start = wire.take(field.payload, field.payload + LIST_BYTES)
    if field.number == 8:  # packed integers must end on a whole varint
        start = start.rstrip(bytes(range(0x80, 0x100)))
    return delimited(field.number, start)


def _too_large() -> ModelError:
    return ModelError(f"more than the limit of {MAX_STRUCTURE_BYTES >> 20} MB even without its weights")
