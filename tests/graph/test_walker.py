from onnx import TensorProto, helper

from onnxcov.graph.walker import external_files
from tests.models import chain


def stored_in(location):
    tensor = TensorProto(name=location, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    return tensor


def test_external_files_are_found_in_weights_and_in_attributes():
    model = chain("Relu")
    assert external_files(model) == []
    model.graph.initializer.extend([stored_in("a"), stored_in("a"), stored_in("../outside")])
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=stored_in("b")))
    assert external_files(model) == ["a", "b"]
