"""Reading a model without its weights: step over them on the wire, and let protobuf parse the rest."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple, Protocol

from onnx import ModelProto, TensorProto

from onnxcov.base.errors import ModelError
from onnxcov.graph.formats import HEAD_BYTES, parse_binary, refuse_non_model

VARINT, FIXED64, LENGTH_DELIMITED, FIXED32 = 0, 1, 2, 5
SHORT_FIELDS = -1
"""In place of a wire type: several short delimited fields of one number."""
WINDOW_BYTES = 16 << 10
_LONGEST_HEADER = 20  # a key and a length, as varints
_SCALAR_PATTERNS = {VARINT: rb"[\x80-\xff]{0,9}[\x00-\x7f]", FIXED64: rb".{8}", FIXED32: rb".{4}"}


class WireError(Exception):
    """The bytes are not a protobuf message."""


class TruncatedError(WireError):
    """A field claims more bytes than the file has."""


class Seekable(Protocol):
    def seek(self, offset: int, /) -> object: ...
    def read(self, size: int, /) -> bytes: ...


class Field(NamedTuple):
    """A field's place in the file. A run of scalars with one number may come as one field."""

    number: int
    wire_type: int
    start: int
    payload: int
    end: int


class Wire:
    """Reads only what is asked for, a window at a time, and only forwards if it is asked in order."""

    def __init__(self, file: Seekable, size: int) -> None:
        self.size = size
        self._file = file
        self._window = b""
        self._base = 0

    def fields(self, position: int, end: int, short: int = 0) -> Iterator[Field]:
        """The fields of the message between two offsets. Those under `short` bytes may come in runs."""
        while position < end:
            offset = position - self._base
            if not 0 <= offset <= len(self._window) - _LONGEST_HEADER:
                offset = self._show(position, min(position + _LONGEST_HEADER, self.size))
            window, base = self._window, self._base
            key, payload = window[offset], offset + 1
            if key > 0x7F:
                key, payload = _varint(window, offset)
            wire_type = key & 7
            if key < 8:
                raise WireError(f"field number 0 at byte {position:,}")
            if wire_type == LENGTH_DELIMITED:
                length, payload = _varint(window, payload)
                stop = payload + length
                if length < short and key < 0x80:
                    wire_type, stop = SHORT_FIELDS, _after_short_fields(window, stop, end - base, key, short)
            elif wire_type not in _SCALAR_PATTERNS:
                raise WireError(f"wire type {wire_type} at byte {position:,}")
            elif run := _scalar_run(window[offset]).match(window, offset, end - base):
                stop = run.end()
            else:
                stop = end - base + 1
            stop += base
            if stop > end:
                if end == self.size:
                    raise TruncatedError(f"it has {end:,} bytes but says that it has {stop:,} or more")
                raise WireError(f"the field at byte {position:,} is longer than the message that holds it")
            yield tuple.__new__(Field, (key >> 3, wire_type, position, payload + base, stop))
            position = stop

    def take(self, start: int, end: int) -> bytes:
        offset = self._show(start, end)
        return self._window[offset : offset + end - start]

    def _show(self, start: int, end: int) -> int:
        """Bring the bytes into the window, and give the offset of the first."""
        offset = start - self._base
        if offset >= 0 and end <= self._base + len(self._window):
            return offset
        kept = self._window[offset:] if offset >= 0 else b""
        self._file.seek(start + len(kept))
        wanted = min(max(end, start + WINDOW_BYTES), self.size) - start
        self._window, self._base = kept + self._file.read(wanted - len(kept)), start
        if len(self._window) < end - start:
            raise TruncatedError("it became shorter while it was read")
        return 0


def delimited(number: int, payload: bytes | bytearray) -> bytes:
    """A length-delimited field."""
    return encode_varint(number << 3 | LENGTH_DELIMITED) + encode_varint(len(payload)) + payload


def encode_varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _varint(window: bytes, offset: int) -> tuple[int, int]:
    value = shift = 0
    try:
        while (byte := window[offset]) > 0x7F:
            value |= (byte & 0x7F) << shift
            shift += 7
            offset += 1
            if shift > 63:
                raise WireError("a number of more than ten bytes")
    except IndexError:
        raise TruncatedError("it ends in the middle of a number") from None
    return value | byte << shift, offset + 1


def _after_short_fields(window: bytes, offset: int, end: int, key: int, short: int) -> int:
    """A graph has many thousands of nodes, which this steps over far faster than `fields` does."""
    end = min(end, len(window))
    while offset < end - 2 and window[offset] == key:
        length, payload = window[offset + 1], offset + 2
        if length > 0x7F:  # with a third byte, this comes to 16,384 or more
            length, payload = length - 0x80 + (window[payload] << 7), payload + 1
        if length >= short or payload + length > end:
            break
        offset = payload + length
    return offset


@cache
def _scalar_run(first_byte: int) -> re.Pattern[bytes]:
    """Unpacked lists have millions of fields, which a pattern steps over far faster than a loop."""
    value = _SCALAR_PATTERNS[first_byte & 7]
    if first_byte > 0x7F:  # a key of several bytes: one field at a time
        return re.compile(_SCALAR_PATTERNS[VARINT] + value, re.DOTALL)
    return re.compile(b"(?:%s%s)++" % (re.escape(bytes([first_byte])), value), re.DOTALL)


SMALL_BYTES = 1024
"""Tensors up to this size are kept, since shape inference reads shapes, axes and pads from them."""
INDEX_BYTES = 16 << 20
LIST_BYTES = 16 << 10
"""A longer attribute list or string is cut: the census only records that it is long."""
MAX_STRUCTURE_BYTES = 512 << 20
MAX_DEPTH = 100
"""Of nested messages, as in protobuf itself. A subgraph takes three."""

# What becomes of a message's fields, by number. A message's name means: enter it. Others are kept.
_ELEMENT_TYPE = 2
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


def read_to_run(file: Seekable, size: int) -> ModelProto:
    """The same with all but the weights: attributes are whole, and tables of indices are kept."""
    return read_wire(Wire(file, size), to_run=True)


def is_kept_to_run(element_type: int, size: int) -> bool:
    is_index = element_type in (TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)
    return size <= (INDEX_BYTES if is_index else SMALL_BYTES)


def read_wire(wire: Wire, to_run: bool = False) -> ModelProto:
    refuse_non_model(wire.take(0, min(HEAD_BYTES, wire.size)))
    try:
        structure = _without_weights(wire, "model", 0, wire.size, 0, to_run)
    except TruncatedError as error:
        raise ModelError(f"truncated, or not an ONNX model: {error}; download it again") from None
    except WireError as error:
        raise ModelError(f"not an ONNX model, or damaged: {error}") from None
    return parse_binary(bytes(structure))


def _without_weights(wire: Wire, message: str, start: int, end: int, depth: int, to_run: bool) -> bytearray:
    if depth > MAX_DEPTH:
        raise ModelError(f"nested more than {MAX_DEPTH} messages deep (about 30 subgraphs)")
    rules = _RULES[message]
    kept, payload, most = bytearray(), bytearray(), SMALL_BYTES
    payload_bytes = 0
    list_bytes: dict[int, int] = {}
    for field in wire.fields(start, end, SMALL_BYTES if message == "graph" else 0):
        number, wire_type, first, inside, last = field
        rule = rules.get(number)
        if to_run and (message, number, wire_type) == ("tensor", _ELEMENT_TYPE, VARINT):
            most = INDEX_BYTES if is_kept_to_run(wire.take(inside, last)[0], INDEX_BYTES) else most
        if rule == _PAYLOAD:
            payload_bytes += last - inside
            if payload_bytes <= most:
                payload += wire.take(first, last)
        elif rule == _LIST and not to_run:
            if list_bytes.setdefault(number, 0) < LIST_BYTES:
                kept += _start_of_list(wire, field)
                list_bytes[number] += last - first
        elif rule and rule in _RULES and wire_type == LENGTH_DELIMITED and last - inside > SMALL_BYTES:
            kept += delimited(number, _without_weights(wire, rule, inside, last, depth + 1, to_run))
        elif rule != _DROP:
            if len(kept) + last - first > MAX_STRUCTURE_BYTES:
                raise _too_large()
            kept += wire.take(first, last)
    if len(kept) > MAX_STRUCTURE_BYTES:
        raise _too_large()
    kept += payload if payload_bytes <= most else _STORED_ELSEWHERE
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
