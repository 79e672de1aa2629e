"""The specification's own definition of an operator, as a graph of simpler ones."""

from collections.abc import Sequence
from typing import Any

from onnx import FunctionProto, GraphProto, NodeProto, ValueInfoProto
from onnx.defs import OpSchema

from onnxcov.base.errors import cause_of
from onnxcov.executor.errors import UnsupportedError
from onnxcov.graph.inlining import expand_call, opsets_from
from onnxcov.graph.walker import free_names


def body_graph(
    node: NodeProto, schema: OpSchema, opset: int, types: Sequence[bytes]
) -> tuple[GraphProto, dict[str, int]]:
    """A graph with the node's inputs and outputs, in their order, and the opsets that it is written in."""
    if free_names(node):
        raise UnsupportedError("it runs through its function body, so its subgraphs cannot read outer values")
    call = NodeProto(op_type=node.op_type, domain=node.domain, attribute=node.attribute)
    call.input.extend(name and f"input {i}" for i, name in enumerate(node.input))
    call.output.extend(name and f"output {i}" for i, name in enumerate(node.output))
    given = {attribute.name for attribute in node.attribute}
    defaults = [a.default_value for name, a in schema.attributes.items() if name not in given]
    call.attribute.extend(default for default in defaults if default.type)
    function = _function(call, schema, opset, types)
    graph = GraphProto(
        node=expand_call(call, function, "body/"),
        input=[ValueInfoProto(name=name) for name in call.input],
        output=[ValueInfoProto(name=name) for name in call.output],
    )
    return graph, {node.domain: opset, **opsets_from(function.opset_import)}


def _function(call: NodeProto, schema: Any, opset: int, types: Sequence[bytes]) -> FunctionProto:
    """The newest body that the opset allows. Where all are for later opsets, the first serves."""
    versions = schema.function_opset_versions + schema.context_dependent_function_opset_versions
    version = max((v for v in versions if v <= opset), default=min(versions))
    if version in schema.function_opset_versions:
        return FunctionProto.FromString(schema.get_function_with_opset_version(version))
    try:
        body = schema.get_context_dependent_function_with_opset_version(
            version, call.SerializeToString(), list(types)
        )
    except Exception as error:  # onnx's C++ raises several kinds, with no common base
        raise UnsupportedError(f"onnx gives no function body for it: {cause_of(error)}") from None
    if not body:
        raise UnsupportedError("onnx gives no function body for these attributes and input types")
    return FunctionProto.FromString(body)
