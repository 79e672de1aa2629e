"""A model from one node or a few, and the ONNX type of a value."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, ValueInfoProto, helper

from onnxcov.graph.inlining import opset_of
from onnxcov.graph.walker import walk

OLDEST_IR = 4
"""The first in which initializers need not be inputs."""


def build_model(
    nodes: Sequence[NodeProto],
    inputs: Mapping[str, TypeProto | None],
    outputs: Mapping[str, TypeProto | None],
    opsets: Mapping[str, int],
    initializers: Iterable[TensorProto] = (),
) -> ModelProto:
    """With the lowest IR version that will do, and of `opsets` the default one and those that it uses.

    A value whose type is None is only named, and one whose name is empty is left out.
    """
    declared = (
        [ValueInfoProto(name=name, type=type_) for name, type_ in side.items() if name]
        for side in (inputs, outputs)
    )
    name = "_".join(node.op_type for node in nodes)
    graph = helper.make_graph(nodes, name, next(declared), next(declared), list(initializers))
    versions = {"": opsets.get("")}
    for site in reversed(list(walk(graph))):  # so that the first node's own opset has the last word
        versions[site.node.domain] = opset_of(site.node, opsets)
    imports = [helper.make_opsetid(domain, version) for domain, version in versions.items() if version]
    ir_version = max(OLDEST_IR, helper.find_min_ir_version_for(imports, ignore_unknown=True))
    return ModelProto(ir_version=ir_version, opset_import=imports, graph=graph, producer_name="onnxcov")


def type_of(value: Any) -> TypeProto:
    """An empty sequence, map or optional no longer shows its element type, and gets float."""
    if value is None:
        return helper.make_optional_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    if isinstance(value, dict):
        textual = any(isinstance(key, str) for key in value)
        item = next(iter(value.values()), 0.0)
        item_type = type_of(np.asarray(item, np.float32 if isinstance(item, float) else None))
        return helper.make_map_type_proto(TensorProto.STRING if textual else TensorProto.INT64, item_type)
    if isinstance(value, list):
        item_type = type_of(value[0] if value else np.zeros((), np.float32))
        if item_type.HasField("tensor_type"):
            item_type.tensor_type.ClearField("shape")
        return helper.make_sequence_type_proto(item_type)
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
