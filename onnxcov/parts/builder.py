"""Writes a part's nodes for any opset from 11 on. A value is its name; anything else is a constant."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

from onnxcov.base.errors import OnnxcovError
from onnxcov.graph.building import build_model
from onnxcov.parts.ports import Dim, Known, Port
from onnxcov.rewriting.renaming import Names, rename

LEAST_OPSET = 11
END = 2**31 - 1
"""For a slice that runs to the end of its axis."""

_AXES_ARE_INPUT_SINCE = {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13, "ReduceMax": 18, "ReduceMean": 18}


def _type(element: str | None, shape: Sequence[Dim] | None) -> TypeProto:
    return helper.make_tensor_type_proto(TensorProto.DataType.Value((element or "float").upper()), shape)


class Builder:
    """A part computes in float32. An input or output of another type is cast."""

    def __init__(
        self, name: str, opset: int, known: Known, inputs: Mapping[str, Port], output_element: str
    ) -> None:
        """`inputs` are by the part's own names for them."""
        self.name, self.opset, self.known = name, opset, known
        self._inputs, self._output_element = inputs, output_element
        self._opsets, self._names = {"": opset}, Names(port.name for port in inputs.values())
        self._nodes: list[NodeProto] = []
        self._constants: dict[bytes, TensorProto] = {}
        self._outputs: dict[str, TypeProto] = {}
        self._output_names: dict[str, str] = {}

    def __getitem__(self, option: str) -> Any:
        return self.known[option]

    def fixed(self, size: str) -> int:
        if not isinstance(value := self.known[size], int):
            raise self.error(f"needs a fixed {size}, which the model leaves free; give --attr {size}=N")
        return value

    def error(self, words: str) -> OnnxcovError:
        return OnnxcovError(f"{self.name} {words}")

    def input(self, name: str) -> str:
        port = self._inputs[name]
        return port.name if port.element == "float" else self.cast(port.name, TensorProto.FLOAT)

    def shape(self, name: str) -> tuple[Dim, ...]:
        return self._inputs[name].shape or ()

    def output(self, name: str, value: str, shape: Sequence[Dim], element: str = "") -> None:
        """Without `element` it is float32, or what the next model takes."""
        if not element and self._output_element != "float":
            if self._output_element == "uint8":
                value = self.op("Clip", self.op("Round", value), 0.0, 255.0)
            value = self.cast(value, TensorProto.DataType.Value(self._output_element.upper()))
        self._output_names[value] = name = self._names.fresh(name)
        self._outputs[name] = _type(element or self._output_element, shape)

    def op(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        return self.node(op_type, inputs, 1, attributes)[0]

    def node(
        self, op_type: str, inputs: Sequence[Any], outputs: int, attributes: Mapping[str, Any]
    ) -> list[str]:
        """`op_type` may start with a domain, whose version is 1."""
        domain, _, op_type = op_type.rpartition(".")
        self._opsets.setdefault(domain, 1)
        attributes = dict(attributes)
        if self.opset >= _AXES_ARE_INPUT_SINCE.get(op_type, END) and "axes" in attributes:
            inputs = [*inputs, attributes.pop("axes")]
        name = f"{self.name}/{op_type}_{len(self._nodes)}"
        made = [f"{name}:{index}" for index in range(outputs)]
        taken = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(op_type, taken, made, name, domain=domain or None, **attributes))
        return made

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        tensor = numpy_helper.from_array(array.astype({"f": "f4", "b": "?"}.get(array.dtype.kind, "i8")))
        stored = self._constants.setdefault(tensor.SerializeToString(), tensor)
        stored.name = stored.name or f"{self.name}/constant_{len(self._constants)}"
        return stored.name

    def cast(self, value: str, to: int) -> str:
        return self.op("Cast", value, to=to)

    def slice(self, value: str, start: int, end: int, axis: int = -1) -> str:
        return self.op("Slice", value, [start], [end], [axis])

    def transpose(self, value: str, *order: int) -> str:
        return self.op("Transpose", value, perm=order)

    def model(self) -> ModelProto:
        inputs = {port.name: _type(port.element, port.shape) for port in self._inputs.values()}
        model = build_model(self._nodes, inputs, self._outputs, self._opsets, self._constants.values())
        model.graph.name = self.name
        rename(model.graph, self._output_names)
        return model
