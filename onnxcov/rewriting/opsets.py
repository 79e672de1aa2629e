"""Moving nodes to another opset: that of a function's body to the model's, and up to 10 for `Resize`."""

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, helper, numpy_helper

from onnxcov.base.errors import ModelError
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import all_graphs, read_names, walk
from onnxcov.operators.names import operator_name
from onnxcov.operators.schemas import schema_version
from onnxcov.rewriting.renaming import Names

_BECAME_INPUTS = {"Slice": ("starts", "ends", "axes"), "TopK": ("k",)}


def move_to_opset_10(model: ModelProto, names: Names) -> None:
    """From opset 7 or later. All other operators only gained types or optional attributes on the way."""
    old = opsets_of(model)[""]
    for graph in all_graphs(model.graph):
        read = read_names(graph)
        for node in graph.node:
            if not node.domain and (opset_of(node, {"": old}) or old) < 10:
                _upgrade(node, graph, read, old, names)
    for entry in model.opset_import:
        if not entry.domain:
            entry.version = 10


def _upgrade(node: NodeProto, graph: GraphProto, read: set[str], old: int, names: Names) -> None:
    attributes = {attribute.name: attribute for attribute in node.attribute}
    if (
        node.op_type == "Upsample"
        or (node.op_type == "Scan" and old < 9)
        or (node.op_type == "Dropout" and not read.isdisjoint(node.output[1:]))  # its mask became bool
        or attributes.get("spatial", AttributeProto(i=1)).i == 0
    ):
        raise ModelError(f"Resize needs opset 10, which has no form for its {node.op_type} of opset {old}")
    moved = [name for name in _BECAME_INPUTS.get(node.op_type, ()) if name in attributes]
    for name in moved:
        numbers = np.array(helper.get_attribute_value(attributes[name]), np.int64, ndmin=1)
        node.input.append(names.fresh(f"{node.output[0]}/{name}"))
        graph.initializer.append(numpy_helper.from_array(numbers, node.input[-1]))
    for name in {*moved, "spatial"} & attributes.keys():
        node.attribute.remove(attributes[name])
    if node.op_type == "Dropout":
        del node.output[1:]


def drop_unused_domains(model: ModelProto) -> None:
    """Some backends refuse a model that so much as imports a domain that they do not know."""
    used = {"", *(site.node.domain for site in walk(model.graph))}
    if kept := [entry for entry in model.opset_import if entry.domain in used]:
        del model.opset_import[:]
        model.opset_import.extend(kept)


def require_one_opset(model: ModelProto) -> None:
    """A file has one opset for each domain, whereas the executor follows each inlined function's own."""
    opsets = opsets_of(model)
    for site in walk(model.graph):
        op, own = operator_name(site.node.domain, site.node.op_type), opset_of(site.node, opsets)
        if schema_version(op, own) != schema_version(op, opsets.get(site.node.domain)):
            raise ModelError(
                f"{site.place} comes from a function of opset {own}, where {op} is not what it is in the "
                "model's opset; export it again with one opset"
            )
