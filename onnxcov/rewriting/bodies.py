"""The specification's function bodies, as one more rule."""

import math

from onnx import AttributeProto, NodeProto, TensorProto, numpy_helper

from onnxcov.census.records import OMITTED, Use
from onnxcov.executor.interpreter import run_node
from onnxcov.graph.walker import subgraphs
from onnxcov.operators.schemas import find_schema, has_body
from onnxcov.profiles.bodies import body_model
from onnxcov.rewriting.builder import Builder, Declined, Value, require

_CANCELS = "its variance cancels out where the mean is large"
LEFT_OUT = {
    ("Bernoulli", 15): "draws other random numbers",
    ("Bernoulli", 22): "draws other random numbers",
    ("Celu", 12): "makes a vector of a scalar",
    ("DepthToSpace", 28): "fails on empty tensors",
    ("GroupNormalization", 18): _CANCELS,
    ("GroupNormalization", 21): _CANCELS,
    ("LayerNormalization", 17): _CANCELS,
    ("MeanVarianceNormalization", 9): _CANCELS,
    ("MeanVarianceNormalization", 13): _CANCELS,
    ("RMSNormalization", 23): "works out constant axes at run time",
    ("ReduceL2", 18): "takes the root of a double in float",
    ("ReduceLogSumExp", 18): "overflows",
    ("ReduceLogSumExp", 28): "overflows",
    ("Softplus", 1): "overflows",
    ("Softplus", 22): "overflows",
    ("SpaceToDepth", 28): "fails on empty tensors",
}
"""Bodies that no backend should run, by operator and version. Most have a rule of ours in their place."""

_UNSAFE_RESHAPES = ("Attention", "RotaryEmbedding", "SoftmaxCrossEntropyLoss")
"""Their bodies reshape to real sizes, or keep two axes and infer the last. Either fails on empty tensors."""


def has_usable_body(use: Use) -> bool:
    schema = find_schema(use.op, use.opset)
    return schema is not None and has_body(schema) and (use.op, schema.since_version) not in LEFT_OUT


def function_body(g: Builder, operands: list[Value | None]) -> list[Value | None]:
    """A body may be written for another opset than the model's; each step is checked against that later."""
    use = g.use
    if use.outputs and use.unread:
        outputs = tuple(OMITTED if place in use.unread else name for place, name in enumerate(use.outputs))
        use = use._replace(outputs=outputs)
    if (model := body_model(use)) is None:
        raise Declined
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    values = {f"input {place}": operand for place, operand in enumerate(operands) if operand}
    producers = {name: node for node in model.graph.node for name in node.output}
    for node in model.graph.node:
        require(not node.domain and not subgraphs(node))
        require(all(name in values for name in node.input if name))
        inputs = [values.get(name) for name in node.input]
        # Bodies use these two freely, and older opsets lack CastLike and most forms of Constant.
        if node.op_type == "Constant":
            made = [g.tensor(_constant(node, opsets))]
        elif node.op_type == "CastLike" and inputs[0] and inputs[1] and inputs[1].known_type:
            made = [g.cast(inputs[0], inputs[1].dtype)]
        elif node.op_type == "Reshape" and use.op in _UNSAFE_RESHAPES and inputs[0] and inputs[1]:
            made = [_reshaped(g, inputs[0], inputs[1], _sizes(producers[node.input[1]], producers, opsets))]
        else:
            made = g.step(node.op_type, inputs, node.attribute, len(node.output))
        values.update(zip(node.output, made, strict=True))
    return [values.get(output.name) if output.name else None for output in model.graph.output]


def _reshaped(g: Builder, x: Value, shape: Value, written: list[int | None]) -> Value:
    if written[-1:] != [-1]:
        return g.reshape(x, shape)
    heads = [size for size in written[2:-1] if size]
    require(len(heads) == len(written) - 3)
    sizes = g.op("Shape", x)
    last = g.reduce("ReduceProd", g.slice(sizes, 2, 64), [0])
    rest = [g.ints(*heads), g.op("Div", last, g.ints(math.prod(heads)))] if heads else [last]
    return g.reshape(x, g.op("Concat", g.slice(sizes, 0, 2), *rest, axis=0))


def _sizes(node: NodeProto, producers: dict[str, NodeProto], opsets: dict[str, int]) -> list[int | None]:
    """The shape that a node makes, with None for each part that is not a constant."""
    if node.op_type == "Concat":
        return [size for name in node.input for size in _sizes(producers[name], producers, opsets)]
    if node.op_type == "Constant":
        return list(numpy_helper.to_array(_constant(node, opsets)).ravel().tolist())
    return [None]


def _constant(node: NodeProto, opsets: dict[str, int]) -> TensorProto:
    require(len(node.attribute) == 1)
    if node.attribute[0].type == AttributeProto.TENSOR:
        return node.attribute[0].t
    return numpy_helper.from_array(run_node(node, [], opsets)[0])
