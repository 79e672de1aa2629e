"""The specification's function bodies, as one more rule."""

from onnx import AttributeProto, NodeProto, TensorProto, numpy_helper

from onnxcov.backends.bodies import body_model
from onnxcov.census.records import OMITTED, Use
from onnxcov.executor.interpreter import run_node
from onnxcov.executor.registry import has_body
from onnxcov.graph.walker import subgraphs
from onnxcov.operators.schemas import find_schema
from onnxcov.rewriting.sketch import Sketch
from onnxcov.rewriting.values import Declined, Value, require

LEFT_OUT = {
    ("Bernoulli", 15): "draws other random numbers",
    ("Bernoulli", 22): "draws other random numbers",
    ("Celu", 12): "makes a vector of a scalar",
    ("LayerNormalization", 17): "its variance cancels out where the mean is large",
    ("RMSNormalization", 23): "works out constant axes at run time",
    ("ReduceLogSumExp", 18): "overflows",
    ("Softplus", 1): "overflows",
    ("Softplus", 22): "overflows",
}
"""Bodies that no backend should run, by operator and version. Most have a rule of ours in their place."""


def has_sound_body(use: Use) -> bool:
    schema = find_schema(use.op, use.opset)
    return schema is not None and has_body(schema) and (use.op, schema.since_version) not in LEFT_OUT


def function_body(g: Sketch, operands: list[Value | None]) -> list[Value | None]:
    """A body may be written for another opset than the model's; each step is checked against that later."""
    use = g.use
    if use.outputs and use.unread:
        outputs = tuple(OMITTED if place in use.unread else name for place, name in enumerate(use.outputs))
        use = use._replace(outputs=outputs)
    if (model := body_model(use)) is None:
        raise Declined
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    values = {operand.name: operand for operand in operands if operand}
    for node in model.graph.node:
        require(not node.domain and not subgraphs(node))
        require(all(name in values for name in node.input if name))
        inputs = [values.get(name) for name in node.input]
        # Bodies use these two freely, and older opsets lack CastLike and most forms of Constant.
        if node.op_type == "Constant":
            made = [g.tensor(_constant(node, opsets))]
        elif node.op_type == "CastLike" and inputs[0] and inputs[1] and inputs[1].known_type:
            made = [g.cast(inputs[0], inputs[1].dtype)]
        else:
            made = g.step(node.op_type, inputs, node.attribute, len(node.output))
        values.update(zip(node.output, made, strict=True))
    return [values.get(output.name) if output.name else None for output in model.graph.output]


def _constant(node: NodeProto, opsets: dict[str, int]) -> TensorProto:
    require(len(node.attribute) == 1)
    if node.attribute[0].type == AttributeProto.TENSOR:
        return node.attribute[0].t
    return numpy_helper.from_array(run_node(node, [], opsets)[0])
