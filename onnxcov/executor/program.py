"""A graph ready to run, and the loop that runs it. The loop knows no operator."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from onnx import GraphProto, NodeProto

from onnxcov.base.errors import cause_of
from onnxcov.executor.errors import ExecutorError, InvalidError, KernelError, TooLargeError
from onnxcov.executor.registry import Function
from onnxcov.executor.values import Array, Value
from onnxcov.operators.names import operator_name

# Called after each node with its inputs and outputs, in the node's order; omitted ones are None.
Observer = Callable[[NodeProto, list[Value], list[Value]], None]


# glibc gives freed blocks back to the system, so that each new tensor pays for its pages again, until it
# has seen a larger one freed (up to 32 MiB). Show it one. The block is never touched, and costs nothing.
with suppress(MemoryError):
    np.empty(31 << 20, np.uint8)


@dataclass(frozen=True, slots=True)
class Step:
    node: NodeProto
    op: str
    call: Function
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    graphs: Mapping[str, "Program"]  # by attribute
    frees: list[str] = field(default_factory=list)  # values that no later step reads


@dataclass(frozen=True)
class Program:
    proto: GraphProto
    steps: Sequence[Step]
    weights: Mapping[str, Array]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    captures: tuple[str, ...]  # what it reads from the graphs around it


@dataclass(frozen=True)
class Trace:
    """What one run tells its caller."""

    observe: Observer | None = None
    ran: set[str] = field(default_factory=set)


def run_program(program: Program, given: Mapping[str, Value], trace: Trace) -> list[Value]:
    """The program's outputs, from its inputs and captures."""
    values = {"": None, **program.weights, **given}
    for step in program.steps:
        inputs = [values[name] for name in step.inputs]
        call = step.call
        if step.graphs:
            call = partial(call, **{name: _Closure(g, values, trace) for name, g in step.graphs.items()})
        outputs = _run_step(step, call, inputs)
        trace.ran.add(step.op)
        if trace.observe:
            trace.observe(step.node, inputs, outputs)
        values.update(zip(step.outputs, outputs, strict=True))
        for name in step.frees:
            del values[name]
    return [values[name] for name in program.outputs]


def describe(node: NodeProto) -> str:
    """`Conv node 'conv1'`; a node with no name goes by its first output."""
    return f"{operator_name(node.domain, node.op_type)} node {node.name or next(iter(node.output), '')!r}"


def _run_step(step: Step, call: Function, inputs: list[Value]) -> list[Value]:
    try:
        result = call(*inputs)
        if type(result) is np.ndarray and len(step.outputs) == 1 and step.outputs[0]:
            return [result]  # as most nodes do, and thousands of them are tiny
        results = result if isinstance(result, tuple) else (result,)
        if any(step.outputs[len(results) :]):
            raise InvalidError(f"it has {len(step.outputs)} outputs, but the kernel gives {len(results)}")
    except ExecutorError as error:
        error.node = error.node or describe(step.node)
        raise
    except (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError) as cause:
        exhausted = isinstance(cause, MemoryError)
        failure = TooLargeError("out of memory") if exhausted else KernelError(cause_of(cause))
        failure.node = describe(step.node)
        raise failure from cause
    return [_as_value(results[i]) if name else None for i, name in enumerate(step.outputs)]


def _as_value(result: Value) -> Value:
    """NumPy turns many 0-d results into scalars; turn them back."""
    if isinstance(result, str):
        return np.array(str(result), object)
    return np.asarray(result) if isinstance(result, np.generic) else result


@dataclass(frozen=True, slots=True)
class _Closure:
    """A subgraph with the values around it: the `Subgraph` that kernels call."""

    program: Program
    outer: Mapping[str, Value]
    trace: Trace

    @property
    def proto(self) -> GraphProto:
        return self.program.proto

    def __call__(self, *inputs: Value) -> list[Value]:
        names = self.program.inputs
        # Before IR version 4, initializers are listed among the inputs too.
        if len(inputs) > len(names) or any(name not in self.program.weights for name in names[len(inputs) :]):
            raise InvalidError(f"its subgraph takes {len(names)} inputs, not {len(inputs)}")
        given = {name: self.outer[name] for name in self.program.captures}
        given.update(zip(names, inputs, strict=False))
        return run_program(self.program, given, self.trace)
