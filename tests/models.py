"""Small models for tests."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper, parser


def parse(text, opset=18, **other_opsets):
    """A model from a graph, and any functions after it, in onnx's text syntax."""
    imports = ", ".join(f'"{domain}": {version}' for domain, version in {"": opset, **other_opsets}.items())
    return parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]>\n{text}")


def chain(*ops, opset=18):
    """Operators of one float input and output, one after another."""
    nodes = [helper.make_node(op, [f"v{index}"], [f"v{index + 1}"]) for index, op in enumerate(ops)]
    ends = [[helper.make_tensor_value_info(f"v{index}", TensorProto.FLOAT, [4])] for index in (0, len(ops))]
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(helper.make_graph(nodes, "chain", *ends), opset_imports=imports, ir_version=10)


def save(model, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return Path(path)
