"""What a use needs when it runs through the specification's function body."""

from functools import lru_cache

from onnx import ModelProto, NodeProto, TypeProto, helper
from onnx.defs import OpSchema

from onnxcov.base.errors import ModelError
from onnxcov.census.records import OMITTED, Use
from onnxcov.census.uses import count_uses
from onnxcov.executor.bodies import body_graph
from onnxcov.graph.building import build_model
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import find_schema, has_body, schema_version
from onnxcov.operators.types import ELEMENT_TYPES, type_number


@lru_cache(maxsize=1 << 14)
def body_uses(use: Use) -> tuple[Use, ...] | None:
    """The uses in the body, or None where too little is known of the node to build it."""
    model = body_model(use)
    return None if model is None else tuple(_inlined(inner.use, use) for inner in count_uses(model))


def _inlined(inner: Use, outer: Use) -> Use:
    """A body's node takes the model's opset, where that leaves its version as it is."""
    inner = inner.without_sizes._replace(dynamic=outer.dynamic, fold=None, constants=None)
    same_domain = split_operator(inner.op)[0] == split_operator(outer.op)[0]
    if same_domain and schema_version(inner.op, outer.opset) == inner.version:
        return inner._replace(opset=outer.opset)
    return inner


def body_model(use: Use) -> ModelProto | None:
    """The body as a model, with the types and ranks of the use on its inputs."""
    schema = find_schema(use.op, use.opset)
    if schema is None or use.opset is None or not has_body(schema):
        return None
    inputs = use.inputs or (None,) * schema.min_input
    types = [_tensor_type(*known) for known in zip(inputs, use.ranks or [None] * len(inputs), strict=True)]
    typed = all(name == OMITTED or name in ELEMENT_TYPES for name in inputs)
    if not typed and not schema.has_function:  # type: ignore[attr-defined]
        return None
    try:
        node = _node(use, schema, inputs)
        graph, opsets = body_graph(node, schema, use.opset, [type_.SerializeToString() for type_ in types])
    except (ModelError, TypeError, ValueError):  # the census keeps no subgraphs or long lists
        return None
    typed_inputs = {value.name: type_ for value, type_ in zip(graph.input, types, strict=True)}
    model = build_model(graph.node, typed_inputs, {}, opsets)
    model.graph.output.extend(graph.output)  # an omitted output keeps its place
    return model


def is_expandable(op: str, opset: int | None) -> bool:
    """Whether its version has a function body. Where the opset is not known, the newest is asked."""
    schema = find_schema(op, opset or 999)
    return schema is not None and has_body(schema)


def body_opsets(schema: OpSchema) -> list[int]:
    """The opsets for which the specification has written a body of this version."""
    names = ("function_opset_versions", "context_dependent_function_opset_versions")
    return sorted(opset for name in names for opset in getattr(schema, name))


def _tensor_type(name: str | None, rank: int | None) -> TypeProto:
    if name is None or name not in ELEMENT_TYPES:
        return TypeProto()
    return helper.make_tensor_type_proto(type_number(name), None if rank is None else [None] * rank)


def _node(use: Use, schema: OpSchema, inputs: tuple[str | None, ...]) -> NodeProto:
    outputs = use.outputs or (None,) * schema.min_output
    attributes = dict(use.attributes or ())
    required = {name for name, attribute in schema.attributes.items() if attribute.required}
    # onnx builds bodies in C++ that trusts the node to be valid.
    if (
        not schema.min_input <= len(inputs) <= schema.max_input
        or not schema.min_output <= len(outputs) <= schema.max_output
        or OMITTED in inputs[: schema.min_input]
        or not required <= attributes.keys() <= schema.attributes.keys()
    ):
        raise ValueError("the node does not fit its schema")
    names = (["" if type_ == OMITTED else "value" for type_ in side] for side in (inputs, outputs))
    node = helper.make_node(schema.name, next(names), next(names), domain=schema.domain)
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    if any(a.type != schema.attributes[a.name].type.value for a in node.attribute):  # type: ignore[attr-defined]
        raise ValueError("the census has only a description of an attribute")
    return node
