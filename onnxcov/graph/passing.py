"""Nodes that may only pass a value on, and whether a graph can do without them."""

from onnx import GraphProto

from onnxcov.graph.walker import made_names

MAY_PASS_ON = frozenset({"Identity", "Dropout", "Cast", "CastLike", "Sum", "Mean"})
"""Operators whose first output can be their first input, unchanged."""


def pinned_outputs(graph: GraphProto) -> set[str]:
    """The first outputs of such nodes that some node has to make, even if it only copies.

    A graph's output keeps its name. Without the node, its input takes that name, which it cannot do if it
    comes from outside the graph or is an output already.
    """
    passing = [node for node in graph.node if node.op_type in MAY_PASS_ON and node.input and node.output]
    named = {value.name for value in graph.output}
    made = made_names(graph.node) if passing else set()
    pinned = set()
    for node in reversed(passing):
        if node.output[0] in named:
            if node.input[0] in named or node.input[0] not in made:
                pinned.add(node.output[0])
            else:
                named.add(node.input[0])
    return pinned
