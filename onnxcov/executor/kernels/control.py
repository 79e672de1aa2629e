"""Branches and loops. A body is called like a function, and sees the values around its node."""

import math
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, ValueInfoProto

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import dtype_of, filled, ints
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array, Subgraph, Value


@kernel("If")
def branch(condition: Array, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Value, ...]:
    return tuple((then_branch if condition.item() else else_branch)())


@kernel("Loop")
def loop(
    trip_count: Array | None = None, condition: Array | None = None, *initial: Value, body: Subgraph
) -> tuple[Value, ...]:
    """The body's condition ends the loop even where the node gives none, as in ONNX Runtime."""
    limit = math.inf if trip_count is None else trip_count.item()
    going = np.array(True) if condition is None else condition
    state = list(initial)
    counter_shape = (1,) * len(body.proto.input[0].type.tensor_type.shape.dim)  # old exporters want a vector
    rows: list[list[Array]] = []
    while len(rows) < limit and going.item():
        going, *results = body(np.full(counter_shape, len(rows), np.int64), going, *state)
        state = results[: len(state)]
        rows.append(results[len(state) :])
    return *state, *_stacked(rows, body.proto.output[1 + len(state) :])


@kernel("Scan", since=9)
def scan(
    *inputs: Array,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> tuple[Array, ...]:
    state = list(inputs[:-num_scan_inputs])
    scanned = [
        np.moveaxis(x, _nth(scan_input_axes, i), 0)[:: -1 if _nth(scan_input_directions, i) else 1]
        for i, x in enumerate(inputs[-num_scan_inputs:])
    ]
    if len({len(x) for x in scanned}) != 1:
        raise InvalidError("the scanned inputs differ in length")
    rows = []
    for step in range(len(scanned[0])):
        results = body(*state, *(x[step, ...] for x in scanned))
        state = results[: len(state)]
        rows.append(results[len(state) :])
    outputs = [
        np.moveaxis(y[:: -1 if _nth(scan_output_directions, i) else 1], 0, _nth(scan_output_axes, i))
        for i, y in enumerate(_stacked(rows, body.proto.output[len(state) :]))
    ]
    return *state, *outputs


@kernel("Scan", until=8)
def scan_8(
    lengths: Array | None,
    *inputs: Array,
    body: Subgraph,
    num_scan_inputs: int,
    directions: Sequence[int] = (),
) -> tuple[Array, ...]:
    """One scan for each sample of a batch. What lies past a sample's length is zero."""
    states = len(inputs) - num_scan_inputs
    batch, longest = inputs[-1].shape[:2]
    samples = []
    for sample, length in enumerate([longest] * batch if lengths is None else ints(lengths)):
        own = [x[sample, ...] for x in inputs[:states]] + [x[sample, :length] for x in inputs[states:]]
        results = scan(*own, body=body, num_scan_inputs=num_scan_inputs, scan_input_directions=directions)
        padded = [
            np.concatenate([y, filled((longest - length, *y.shape[1:]), None, y.dtype)])
            for y in results[states:]
        ]
        samples.append([*results[:states], *padded])
    return tuple(_stacked(samples, body.proto.output))


def _nth(values: Sequence[int], index: int) -> int:
    return values[index] if values else 0


def _stacked(rows: Sequence[Sequence[Array]], declared: Sequence[ValueInfoProto]) -> list[Array]:
    """Each output over all iterations. With no iteration, only its declaration tells its type and shape."""
    if rows:
        return [np.stack(column) for column in zip(*rows, strict=True)]
    types = [output.type.tensor_type for output in declared]
    return [
        np.empty(
            (0, *(max(dim.dim_value, 0) for dim in t.shape.dim)), dtype_of(t.elem_type or TensorProto.FLOAT)
        )
        for t in types
    ]
