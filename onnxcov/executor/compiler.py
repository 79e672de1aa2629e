"""Turns a sorted graph into a program: each node bound to a kernel, each value freed after its last use."""

import inspect
import zlib
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto
from onnx.defs import OpSchema

from onnxcov.executor.bodies import body_graph
from onnxcov.executor.errors import ExecutorError, InvalidError, NoKernelError, UnsupportedError
from onnxcov.executor.kernels import find_kernel
from onnxcov.executor.program import Program, Step, Trace, describe, run_program
from onnxcov.executor.registry import Function
from onnxcov.executor.values import Array, Value
from onnxcov.executor.weights import read_sparse, read_tensor
from onnxcov.graph.building import type_of
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.walker import subgraphs, walk
from onnxcov.operators.names import operator_name
from onnxcov.operators.schemas import all_schemas, attribute_names, find_schema, has_body

# Writers may leave out a zero, and always leave out an empty list.
_EMPTY: dict[int, type] = {
    AttributeProto.INT: int,
    AttributeProto.FLOAT: float,
    AttributeProto.STRING: str,
    **dict.fromkeys((AttributeProto.INTS, AttributeProto.FLOATS, AttributeProto.STRINGS), list),
}


@dataclass(frozen=True)
class Compiler:
    opsets: Mapping[str, int]
    folder: Path | None = None
    overrides: Mapping[str, Function] = field(default_factory=dict)

    def check_operators(self, graph: GraphProto, allowed: Set[str] | None = None) -> None:
        """Names every operator that cannot or may not run, in branches that will not be taken too."""
        uses = dict.fromkeys(self._use(site.node) for site in walk(graph))  # in order, for a steady error
        missing = {op for op, opset in uses if not (self._kernel(op, opset) or _body_schema(op, opset))}
        refused = set() if allowed is None else {op for op, _ in uses if op not in allowed}
        if missing or refused:
            raise NoKernelError(missing, refused - missing)

    def compile(self, graph: GraphProto, weights: Mapping[str, Array]) -> Program:
        steps = _with_weights_just_in_time([self._step(node) for node in graph.node], weights.keys())
        inputs, outputs = (tuple(value.name for value in values) for values in (graph.input, graph.output))
        known = {"", *inputs, *weights}
        captures: dict[str, None] = {}  # a set that keeps its order
        last_step: dict[str, Step] = {}
        for step in steps:
            reads = _reads(step)
            captures.update((name, None) for name in reads if name not in known)
            known.update(step.outputs)
            last_step.update((name, step) for name in (*reads, *step.outputs))
        captures.update((name, None) for name in outputs if name not in known)
        for name in last_step.keys() - {"", *outputs}:
            last_step[name].frees.append(name)
        return Program(graph, steps, weights, inputs, outputs, tuple(captures))

    def read_weights(self, graph: GraphProto) -> dict[str, Array]:
        dense = {tensor.name: read_tensor(tensor, self.folder) for tensor in graph.initializer}
        return dense | {s.values.name: read_sparse(s, self.folder) for s in graph.sparse_initializer}

    def _step(self, node: NodeProto) -> Step:
        op, opset = self._use(node)
        try:
            _check_specified(node, find_schema(op, opset))
            if function := self._kernel(op, opset):
                call = _bind(function, node, self.folder)
                graphs = {name: self.compile(g, self.read_weights(g)) for name, g in subgraphs(node)}
            elif opset and (schema := _body_schema(op, opset)):
                call, graphs = self._through_body(node, schema, opset), {}
            else:
                raise NoKernelError([op])
        except ExecutorError as error:
            error.node = error.node or describe(node)
            raise
        return Step(node, op, call, tuple(node.input), tuple(node.output), graphs)

    def _through_body(self, node: NodeProto, schema: OpSchema, opset: int) -> Function:
        """A kernel made of the function body. What runs inside it is neither traced nor restricted."""

        @lru_cache(maxsize=8)
        def program_for(types: Sequence[bytes]) -> Program:
            graph, opsets = body_graph(node, schema, opset, types)
            return check_closed(Compiler({**self.opsets, **opsets}, self.folder).compile(graph, {}))

        def call(*inputs: Value) -> tuple[Value, ...]:
            try:
                types = (type_of(v).SerializeToString() if isinstance(v, np.ndarray) else b"" for v in inputs)
                program = program_for(tuple(types))
                return tuple(run_program(program, dict(zip(program.inputs, inputs, strict=True)), Trace()))
            except ExecutorError as error:
                error.node = describe(node)
                raise

        return call

    def _use(self, node: NodeProto) -> tuple[str, int | None]:
        return operator_name(node.domain, node.op_type), opset_of(node, self.opsets)

    def _kernel(self, op: str, opset: int | None) -> Function | None:
        if opset is None and op in all_schemas():
            raise InvalidError(f"it uses {op}, but imports no opset of that operator's domain")
        found = find_kernel(op, opset)
        return self.overrides.get(op, found.function if found else None)


def check_closed(program: Program) -> Program:
    """The outermost graph has nothing around it to capture."""
    if program.captures:
        raise InvalidError(f"nothing makes the value {program.captures[0]!r} before it is read")
    return program


def _reads(step: Step) -> Sequence[str]:
    if not step.graphs:
        return step.inputs
    return [*step.inputs, *(name for inner in step.graphs.values() for name in inner.captures)]


def _with_weights_just_in_time(steps: list[Step], weights: Set[str]) -> list[Step]:
    """Moves each step that reads only constants down to its first reader.

    Quantisers put all DequantizeLinear nodes first. In that order, every weight would be held in floats
    at once, and would have left the cache by the time that it is used.
    """
    made = [name for step in steps for name in step.outputs if name]
    if len({*made, *weights}) < len(made) + len(weights):  # a name that is set twice makes the order matter
        return steps
    constants, waiting, order = {"", *weights}, dict[str, int](), dict[int, None]()
    for place, step in enumerate(steps):
        if constants.issuperset(reads := _reads(step)):
            constants.update(step.outputs)
            if reads:
                waiting.update((name, place) for name in step.outputs if name)
                continue
        due, names = {place}, list(reads)
        while names:
            if (maker := waiting.pop(names.pop(), None)) is not None and maker not in due:
                due.add(maker)
                names += _reads(steps[maker])
        order.update(dict.fromkeys(sorted(due)))
    order.update(dict.fromkeys(range(len(steps))))  # those that no step reads come last
    return [steps[place] for place in order]


def _body_schema(op: str, opset: int | None) -> OpSchema | None:
    schema = find_schema(op, opset)
    return schema if schema and has_body(schema) else None


def _check_specified(node: NodeProto, schema: OpSchema | None) -> None:
    """One kernel may serve several versions, so its signature can allow more than this one does."""
    for attribute in node.attribute:
        if schema and attribute.name not in attribute_names(schema) and not _is_hint(attribute.name):
            raise InvalidError(f"version {schema.since_version} has no attribute {attribute.name!r}")


def _bind(function: Function, node: NodeProto, folder: Path | None) -> Function:
    """The kernel with every attribute but the graphs, which need the values around them, filled in."""
    attributes = {a.name: a for a in node.attribute if not _is_hint(a.name)}
    extras = _check_call(function, len(node.input), tuple(attributes))
    keywords = {name: _decode(a, folder) for name, a in attributes.items() if not a.HasField("g")}
    if "output_count" in extras:
        keywords["output_count"] = len(node.output)
    if "draws" in extras:
        keywords["draws"] = cache(partial(_generator, node))
    return partial(function, **keywords) if keywords else function


@lru_cache(maxsize=1024)  # most of a model's nodes are called as an earlier one is
def _check_call(function: Function, inputs: int, attributes: tuple[str, ...]) -> Set[str]:
    """Refuses what the kernel's signature does not take. Gives the keywords that it wants besides."""
    signature = inspect.signature(function)
    unread = sorted(set(attributes) - signature.parameters.keys())
    if unread and not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        raise UnsupportedError(f"the kernel does not take the attribute {unread[0]!r}")
    extras = signature.parameters.keys() & {"output_count", "draws"}
    try:
        signature.bind(*range(inputs), **dict.fromkeys((*attributes, *extras)))
    except TypeError as error:
        raise InvalidError(f"its inputs and attributes do not fit the operator: {error}") from None
    return extras


def _generator(node: NodeProto, seed: float | None) -> np.random.RandomState:
    """With no seed, the outputs' names give one: nodes differ from each other, yet results repeat."""
    return np.random.RandomState(zlib.crc32(str(node.output).encode()) if seed is None else int(seed) % 2**32)


def _is_hint(attribute: str) -> bool:
    """Whether the specification says that the attribute never changes a result."""
    return attribute == "consumed_inputs" or attribute.startswith("__")


def _decode(attribute: AttributeProto, folder: Path | None) -> Any:
    """By the field that is set, since the oldest exporters leave the attribute's type out."""
    for descriptor, value in attribute.ListFields():
        match descriptor.name:
            case "i" | "f" | "tp":
                return value
            case "ints" | "floats":
                return list(value)
            case "s":
                return value.decode(errors="surrogateescape")
            case "strings":
                return [text.decode(errors="surrogateescape") for text in value]
            case "t":
                return read_tensor(value, folder)
            case "sparse_tensor":
                return read_sparse(value, folder)
    if attribute.type not in _EMPTY or attribute.ref_attr_name:
        raise InvalidError(f"attribute {attribute.name!r} has no value that a kernel can take")
    return _EMPTY[attribute.type]()
