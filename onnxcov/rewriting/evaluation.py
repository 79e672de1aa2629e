"""The values and shapes that are known before run time, computed only when they are asked for."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
    shape_inference,
)

from onnxcov.base.errors import ModelError
from onnxcov.base.wording import byte_size
from onnxcov.executor.interpreter import run_node
from onnxcov.executor.kernels._arrays import check_size, dtype_of, filled
from onnxcov.executor.values import Array
from onnxcov.executor.weights import read_sparse, read_tensor
from onnxcov.graph.building import type_of
from onnxcov.graph.folding import FIRST_IR_WITH_OVERRIDES
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import all_graphs, subgraphs
from onnxcov.operators.dependence import dependence_of
from onnxcov.operators.families import family_of
from onnxcov.operators.names import operator_name
from onnxcov.operators.schemas import find_schema

MAX_CONSTANT_BYTES = 2_000_000_000
"""Of one computed tensor, which has to pass through protobuf."""

_KEPT_BYTES = 512 << 20
_LARGE_BYTES = 1 << 20


class _Query(NamedTuple):
    name: str
    content: bool
    """Without it, a placeholder will do: zeros of the right type and shape, which take no memory."""


class Evaluator:
    """For a prepared model in which no two values have one name. `free` stands for free sizes."""

    def __init__(self, model: ModelProto, folder: Path | None, free: int | None = None) -> None:
        self._opsets, self._folder, self._free = opsets_of(model), folder, free
        self._inputs = {value.name: value for value in model.graph.input}
        self._stored: dict[str, TensorProto | SparseTensorProto] = {}
        self._producers: dict[str, tuple[NodeProto, Mapping[str, int]]] = {}
        self._found: dict[_Query, Array | ModelError] = {}
        self._large: dict[_Query, int] = {}
        for graph in all_graphs(model.graph):
            self._stored |= {tensor.name: tensor for tensor in graph.initializer}
            self._stored |= {sparse.values.name: sparse for sparse in graph.sparse_initializer}
            for node in graph.node:
                self.define(node)
        for name in self._inputs if model.ir_version >= FIRST_IR_WITH_OVERRIDES else ():
            self._stored.pop(name, None)

    def define(self, node: NodeProto, opset: int | None = None) -> None:
        """A value keeps the first node that was given for it, which is the model's own."""
        opsets = {**self._opsets, "": opset} if opset else self._opsets
        for name in node.output:
            self._producers.setdefault(name, (node, opsets))

    def redefine(self, node: NodeProto, opset: int | None = None) -> None:
        """For a step that folds, though the node that it stands for may not."""
        for name in node.output:
            self._producers.pop(name, None)
            for query in (_Query(name, content=True), _Query(name, content=False)):
                if isinstance(self._found.get(query), ModelError):
                    del self._found[query]
        self.define(node, opset)

    def is_stored(self, name: str) -> bool:
        return name in self._stored

    def value(self, name: str) -> Array:
        return self._get(_Query(name, content=True))

    def shape(self, name: str) -> Array:
        return np.array(self._get(_Query(name, content=False)).shape, np.int64)

    def source_bytes(self, name: str) -> int:
        """The size of the stored tensors that a value is computed from."""
        total, waiting, seen = 0, [name], {name}
        while waiting:
            if (top := waiting.pop()) in self._stored:
                stored = self._stored[top]
                total += stored.ByteSize() if isinstance(stored, SparseTensorProto) else _bytes_of(stored)
            elif top in self._producers:
                node = self._producers[top][0]
                total += sum(_bytes_of(a.t) if a.HasField("t") else a.ByteSize() for a in node.attribute)
                shape_only = dependence_of(operator_name(node.domain, node.op_type)).shape_only
                waiting += (new := {x for place, x in enumerate(node.input) if place != shape_only} - seen)
                seen |= new
        return total

    def _get(self, query: _Query) -> Array:
        if sum(self._large.values()) > _KEPT_BYTES:
            while self._large:
                del self._found[self._large.popitem()[0]]
        waiting, begun = [query], set[tuple[_Query, _Query]]()  # a stack, as chains are deeper than Python's
        while waiting:
            if (top := waiting[-1]) in self._found:
                waiting.pop()
                continue
            try:
                if missing := self._attempt(top):
                    if (top, missing[0]) in begun:
                        raise ModelError(f"the value {top.name!r} depends on itself")
                    begun.add((top, missing[0]))
                    waiting += missing
            except ModelError as error:
                self._found[top] = error
        return self._have(query)

    def _have(self, query: _Query) -> Array:
        if isinstance(found := self._found[query], ModelError):
            raise found.with_traceback(None)
        return found

    def _keep(self, query: _Query, array: Array) -> None:
        self._found[query] = array if query.content else _placeholder(array.dtype, array.shape)
        if query.content and array.nbytes > _LARGE_BYTES:
            self._large[query] = array.nbytes

    def _attempt(self, query: _Query) -> list[_Query]:
        """Finds it, or says what must be found first."""
        if query.name in self._stored:
            self._keep(query, self._read(self._stored[query.name], query.content))
            return []
        if query.name in self._inputs and not query.content:
            self._keep(query, _input_placeholder(self._inputs[query.name], self._free))
            return []
        if query.name not in self._producers:
            raise ModelError(f"the value {query.name!r} is not known before run time")
        node, opsets = self._producers[query.name]
        op = operator_name(node.domain, node.op_type)
        if op == "If":
            return self._through_branch(node, query)
        computable, shaped_by, shape_only = dependence_of(op)
        content = query.content or shaped_by is None
        if content and not computable:
            raise ModelError(f"the output of {op} is not known before run time")
        reads = [
            _Query(name, place != shape_only if content else place in (shaped_by or ()))
            for place, name in enumerate(node.input)
        ]
        if missing := [read for read in reads if read.name and read not in self._found]:
            return missing
        inputs = [self._have(read) if read.name else None for read in reads]
        for name, array in zip(node.output, self._outputs(node, opsets, reads, inputs), strict=True):
            if name:
                self._keep(_Query(name, query.content), array)
        return []

    def _through_branch(self, node: NodeProto, query: _Query) -> list[_Query]:
        if (condition := _Query(node.input[0], content=True)) not in self._found:
            return [condition]
        outputs = taken_branch(node, self._have(condition)).output
        inner = _Query(outputs[list(node.output).index(query.name)].name, query.content)
        if inner not in self._found:
            return [inner]
        self._keep(query, self._have(inner))
        return []

    def _read(self, stored: TensorProto | SparseTensorProto, content: bool) -> Array:
        if isinstance(stored, SparseTensorProto):
            return read_sparse(stored, self._folder)
        if content:
            return read_tensor(stored, self._folder)
        return _placeholder(dtype_of(stored.data_type), tuple(stored.dims))

    def _outputs(
        self,
        node: NodeProto,
        opsets: Mapping[str, int],
        reads: list[_Query],
        inputs: list[Array | None],
    ) -> list[Array]:
        """Shapes, too, are found by running. onnx's inference gets some wrong, and only guards memory."""
        placeholders = _inferred(node, opset_of(node, opsets), reads, inputs)
        if (
            size := max((placeholder.nbytes for placeholder in placeholders), default=0)
        ) > MAX_CONSTANT_BYTES:
            raise ModelError(f"it would take {byte_size(size)}, above the limit of 2 GB for a constant")
        if family_of(operator_name(node.domain, node.op_type)) in ("matmul", "convolution"):
            inputs = [  # BLAS takes no array without strides
                x if x is None or read.content else filled(x.shape, None, x.dtype)
                for read, x in zip(reads, inputs, strict=True)
            ]
        return run_node(node, inputs, opsets, folder=self._folder)


def taken_branch(node: NodeProto, condition: Array) -> GraphProto:
    branch = dict(subgraphs(node)).get("then_branch" if condition.all() else "else_branch")
    if condition.size != 1 or branch is None or len(branch.output) != len(node.output):
        raise ModelError("its condition or its branches do not fit an If")
    return branch


def _bytes_of(tensor: TensorProto) -> int:
    return math.prod(tensor.dims) * dtype_of(tensor.data_type).itemsize


def _placeholder(dtype: np.dtype[np.generic], shape: tuple[int, ...]) -> Array:
    check_size(shape, np.dtype(bool))
    return np.broadcast_to(filled((), None, dtype), shape)


def _input_placeholder(declared: ValueInfoProto, free: int | None = None) -> Array:
    tensor = declared.type.tensor_type
    sizes = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim]
    sizes = [size if size > 0 else free or size for size in sizes]
    if not tensor.HasField("shape") or min(sizes, default=0) < 0:
        raise ModelError(f"the size of the input {declared.name!r} is not fixed")
    return _placeholder(dtype_of(tensor.elem_type), tuple(sizes))


def _inferred(
    node: NodeProto, opset: int | None, reads: list[_Query], inputs: list[Array | None]
) -> list[Array]:
    """Placeholders for the outputs by onnx's shape inference, or nothing where it cannot say."""
    schema = find_schema(operator_name(node.domain, node.op_type), opset)
    if schema is None or opset is None or not reads:
        return []
    given = [(read, array) for read, array in zip(reads, inputs, strict=True) if array is not None]
    try:
        types = {read.name: type_of(array) for read, array in given}
        data = {read.name: numpy_helper.from_array(a) for read, a in given if read.content and a.size <= 64}
        imports = [helper.make_opsetid(node.domain, opset)]
        found = shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=imports)
        empty = np.zeros(0)
        return [
            _input_placeholder(ValueInfoProto(type=found[name])) if name else empty for name in node.output
        ]
    except Exception:  # its C++ errors arrive as many Python types; the executor will say what is wrong
        return []
