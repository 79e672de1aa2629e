"""One node as a model of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, OperatorSetIdProto, TensorProto, TypeProto, helper

from onnxcov.graph.inlining import opset_of

_OLDEST_IR = 4  # the first in which initializers need not be inputs


def single_node_model(
    node: NodeProto, inputs: Sequence[Any], outputs: Sequence[Any], opsets: Mapping[str, int]
) -> ModelProto:
    """The node of a prepared model, typed by the values that an observer saw. It must capture nothing."""
    taken, given = [
        [helper.make_value_info(name, type_of(value)) for name, value in named.items() if name]
        for named in (
            dict(zip(node.input, inputs, strict=True)),
            dict(zip(node.output, outputs, strict=True)),
        )
    ]
    versions = {"": opsets.get(""), node.domain: opset_of(node, opsets)}
    imports = [helper.make_opsetid(domain, version) for domain, version in versions.items() if version]
    return ModelProto(
        ir_version=lowest_ir_version(imports),
        opset_import=imports,
        graph=helper.make_graph([node], node.op_type, taken, given),
    )


def lowest_ir_version(imports: Sequence[OperatorSetIdProto]) -> int:
    return max(_OLDEST_IR, helper.find_min_ir_version_for(imports, ignore_unknown=True))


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
