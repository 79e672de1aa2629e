"""Sequences, which are lists, and optionals, which are their value or None."""

import numpy as np
from onnx import TypeProto

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import ints
from onnxcov.executor.kernels.movement import pieces
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array, Subgraph, Value


@kernel("SequenceEmpty")
def sequence_empty(*, dtype: int | None = None) -> list[Array]:
    return []


@kernel("SequenceConstruct")
def sequence_construct(*inputs: Array) -> list[Array]:
    return list(inputs)


@kernel("SequenceLength")
def sequence_length(sequence: list[Array]) -> Array:
    return np.array(len(sequence), np.int64)


@kernel("SequenceAt")
def sequence_at(sequence: list[Array], position: Array) -> Array:
    return sequence[int(position.item())]


@kernel("SequenceInsert")
def sequence_insert(sequence: list[Array], tensor: Array, position: Array | None = None) -> list[Array]:
    place = len(sequence) if position is None else position.item()
    if abs(place) > len(sequence):
        raise InvalidError(f"position {place} is outside a sequence of {len(sequence)}")
    return [*sequence[:place], tensor, *sequence[place:]]


@kernel("SequenceErase")
def sequence_erase(sequence: list[Array], position: Array | None = None) -> list[Array]:
    rest = list(sequence)
    del rest[-1 if position is None else position.item()]
    return rest


@kernel("SequenceMap")
def sequence_map(sequence: list[Array], *others: Value, body: Subgraph) -> tuple[list[Array], ...]:
    columns = [other if isinstance(other, list) else [other] * len(sequence) for other in others]
    rows = [body(*inputs) for inputs in zip(sequence, *columns, strict=True)]
    return tuple([row[i] for row in rows] for i in range(len(body.proto.output)))


@kernel("ConcatFromSequence")
def concat_from_sequence(sequence: list[Array], *, axis: int, new_axis: int = 0) -> Array:
    return np.stack(sequence, axis) if new_axis else np.concatenate(sequence, axis)


@kernel("SplitToSequence")
def split_to_sequence(
    x: Array, split: Array | None = None, *, axis: int = 0, keepdims: int = 1
) -> list[Array]:
    length = x.shape[axis]
    if split is None:
        return [part if keepdims else part.squeeze(axis) for part in pieces(x, [1] * length, axis)]
    if split.ndim:
        return pieces(x, ints(split), axis)
    return pieces(x, [min(int(split), length - start) for start in range(0, length, int(split))], axis)


@kernel("Optional")
def optional(x: Value = None, *, type: TypeProto | None = None) -> Value:
    return x


@kernel("OptionalHasElement")
def optional_has_element(x: Value = None) -> Array:
    return np.array(x is not None)


@kernel("OptionalGetElement")
def optional_get_element(x: Value) -> Value:
    if x is None:
        raise InvalidError("the optional is empty")
    return x
