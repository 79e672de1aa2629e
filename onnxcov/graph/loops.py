"""Loops that can be seen never to end. Those that cannot are left to a time limit."""

from onnx import GraphProto, NodeProto

from onnxcov.base.errors import ModelError
from onnxcov.graph.surroundings import Surroundings
from onnxcov.graph.walker import subgraphs

ENDLESS_TURNS = 10**12
"""Exporters write a `while` loop with the largest trip count."""


def refuse_endless_loops(graph: GraphProto) -> None:
    """Only in the main graph of a prepared model, as a branch may never be taken."""
    around = Surroundings(graph)
    for node in graph.node:
        if node.op_type == "Loop" and not node.domain and _is_endless(node, around):
            raise ModelError(
                f"Loop node {node.name or next(iter(node.output), '')!r} never ends: its condition is always "
                "true, and no trip count stops it"
            )


def _is_endless(loop: NodeProto, around: Surroundings) -> bool:
    trips, condition, *_ = (*loop.input, "", "")
    body = dict(subgraphs(loop)).get("body")
    if body is None or len(body.input) < 2 or not body.output:
        return False
    if (trips and (around.scalar(trips) or 0) < ENDLESS_TURNS) or (
        condition and not around.scalar(condition)
    ):
        return False
    going = body.output[0].name
    for node in reversed(body.node):
        if node.op_type == "Identity" and not node.domain and node.input and going in node.output:
            going = node.input[0]
    return going == body.input[1].name or bool(Surroundings(body, around).scalar(going))
