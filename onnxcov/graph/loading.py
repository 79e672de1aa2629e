"""Loading a whole model, for the verbs that run or rewrite it, and refusing loops that never end."""

from pathlib import Path

from onnx import GraphProto, ModelProto, NodeProto

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.graph.formats import HEAD_BYTES, parse_binary, parse_text, refuse_non_model, text_format
from onnxcov.graph.neighbours import stored_scalars
from onnxcov.graph.reader import read_structure
from onnxcov.graph.walker import subgraphs

MAX_MODEL_BYTES = 2 << 30
"""Protobuf's own limit; larger models keep their weights in external files."""


def load_model(path: Path) -> ModelProto:
    """The model with the weights that its own file holds. External data is not touched."""
    try:
        if path.stat().st_size >= MAX_MODEL_BYTES:
            raise ModelError("2 GB or more, which protobuf cannot load; save it with external data")
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(cause_of(error)) from None
    if format_name := text_format(path.name):
        return parse_text(content, format_name)
    refuse_non_model(content[:HEAD_BYTES])
    return parse_binary(content)


def load_structure(path: Path) -> ModelProto:
    """The model as a scan reads it."""
    if text_format(path.name):
        return load_model(path)
    with path.open("rb", buffering=0) as file:
        return read_structure(file, path.stat().st_size)


ENDLESS_TRIP_COUNT = 10**12
"""Exporters write a `while` loop with the largest trip count."""


def refuse_endless_loops(graph: GraphProto) -> None:
    """Only in the main graph of a prepared model, as a branch may never be taken."""
    loops = [node for node in graph.node if node.op_type == "Loop" and not node.domain]
    around = stored_scalars(graph) if loops else {}
    for node in loops:
        if _is_endless(node, around):
            raise ModelError(
                f"Loop node {node.name or next(iter(node.output), '')!r} never ends: its condition is always "
                "true, and no trip count stops it"
            )


def _is_endless(loop: NodeProto, around: dict[str, float | None]) -> bool:
    trips, condition, *_ = (*loop.input, "", "")
    body = dict(subgraphs(loop)).get("body")
    if body is None or len(body.input) < 2 or not body.output:
        return False
    if (trips and (around.get(trips) or 0) < ENDLESS_TRIP_COUNT) or (condition and not around.get(condition)):
        return False
    going = body.output[0].name
    for node in reversed(body.node):
        if node.op_type == "Identity" and not node.domain and node.input and going in node.output:
            going = node.input[0]
    return going == body.input[1].name or bool(stored_scalars(body).get(going, around.get(going)))
