"""Runs a model, or one node."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from onnxcov.executor.compiler import Compiler, check_closed
from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import dtype_of
from onnxcov.executor.program import Observer, Trace, run_program
from onnxcov.executor.registry import Function
from onnxcov.executor.values import Value
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.graph.walker import all_graphs, stored_names


class Executor:
    """A model, ready to run. The model itself is left as it is.

    `folder` is where its external data lies. Operators outside `allowed` are refused here, before any
    weight is read. `overrides` overrides the registered kernels, by operator.
    """

    def __init__(
        self,
        model: ModelProto,
        folder: Path | None = None,
        allowed: Set[str] | None = None,
        overrides: Mapping[str, Function] | None = None,
    ) -> None:
        structure = _without_weights(model)
        drop_redefined_constants(structure)
        prepare(structure)
        compiler = Compiler(opsets_of(structure), folder, overrides or {})
        compiler.check_operators(structure.graph, allowed)
        self._program = check_closed(compiler.compile(structure.graph, compiler.read_weights(model.graph)))
        self._top_level = {id(step.node) for step in self._program.steps}
        self.has_subgraphs = any(step.graphs for step in self._program.steps)
        self.ran: set[str] = set()
        """The operators that have really run, in all runs so far."""

    def run(self, feeds: Mapping[str, Value], observe: Observer | None = None) -> dict[str, Value]:
        """The outputs by name, in the model's order. They may be read-only views of weights or feeds."""
        with _numpy_settings():
            outputs = run_program(self._program, self._checked(feeds), Trace(observe, self.ran))
        return dict(zip(self._program.outputs, outputs, strict=True))

    def is_top_level(self, node: NodeProto) -> bool:
        """Whether a node that an observer was given is in the main graph, once functions are inlined."""
        return id(node) in self._top_level

    def _checked(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        given = {name: _as_value(feed) for name, feed in feeds.items()}
        if unknown := given.keys() - {*self._program.inputs, *self._program.weights}:
            raise InvalidError(f"the model has no input {min(unknown)!r}")
        for declared in self._program.proto.input:
            if declared.name in given:
                _check_type(declared, given[declared.name])
            elif declared.type.HasField("optional_type"):
                given[declared.name] = None
            elif declared.name not in self._program.weights:
                raise InvalidError(f"input {declared.name!r} has no value")
        return given


def run_node(
    node: NodeProto,
    inputs: Sequence[Value],
    opsets: Mapping[str, int],
    captured: Mapping[str, Value] | None = None,
    folder: Path | None = None,
) -> list[Value]:
    """The outputs of one node of a prepared model. `captured` holds what its subgraphs read from outside."""
    given = {**(captured or {}), **dict(zip(node.input, inputs, strict=True))}
    graph = GraphProto(
        node=[node],
        input=[ValueInfoProto(name=name) for name in given],
        output=[ValueInfoProto(name=name) for name in node.output],
    )
    with _numpy_settings():
        return run_program(check_closed(Compiler(opsets, folder).compile(graph, {})), given, Trace())


@contextmanager
def _numpy_settings() -> Iterator[None]:
    """Infinities and NaN are results like any other. Both settings end with the block."""
    with np.errstate(all="ignore"):
        # NumPy copies a broadcast operand to a buffer where rows are shorter than that. With the default
        # of 8192 elements, scaling each channel of an image takes twice as long.
        np.setbufsize(1024)
        yield


def _without_weights(model: ModelProto) -> ModelProto:
    """A copy to inline and sort, with only the names of the main graph's weights."""
    source = model.graph
    copy = ModelProto(ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions)
    copy.graph.node.extend(source.node)
    copy.graph.input.extend(source.input)
    copy.graph.output.extend(source.output)
    copy.graph.initializer.extend(TensorProto(name=name) for name in sorted(stored_names(source)))
    return copy


def drop_redefined_constants(model: ModelProto) -> None:
    """Patched models append a Constant under a name that is taken. In ONNX Runtime, the last one holds."""
    for graph in all_graphs(model.graph):
        places = [(i, n.output[0]) for i, n in enumerate(graph.node) if n.op_type == "Constant" and n.output]
        last = {name: place for place, name in places}
        for place, name in reversed(places):
            if place != last[name]:
                del graph.node[place]


def _as_value(feed: Value) -> Value:
    if isinstance(feed, list):
        return [_as_value(item) for item in feed]
    if isinstance(feed, np.ndarray | np.generic):
        return np.asarray(feed, object if feed.dtype.kind in "UT" else None)
    return feed


def _check_type(declared: ValueInfoProto, value: Value) -> None:
    if element_type := declared.type.tensor_type.elem_type:
        found = value.dtype if isinstance(value, np.ndarray) else type(value).__name__
        if not isinstance(value, np.ndarray) or found != dtype_of(element_type):
            raise InvalidError(
                f"input {declared.name!r} must be an array of {dtype_of(element_type)}, not {found}"
            )
