"""OpenVINO as a runtime."""

import re
from collections.abc import Set
from typing import Any

import numpy as np
import onnx

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import import_openvino, threads_allowed
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import (
    ONLY_TENSORS,
    SAYS_UNSUPPORTED,
    Feeds,
    ModelSource,
    NotSupported,
    Run,
    RunError,
    RunFailed,
    Runtime,
)

_OPENVINO_NARROW = {
    "bf16": onnx.TensorProto.BFLOAT16,
    "f8e4m3": onnx.TensorProto.FLOAT8E4M3FN,
    "f8e5m2": onnx.TensorProto.FLOAT8E5M2,
    "f8e8m0": onnx.TensorProto.FLOAT8E8M0,
    "f4e2m1": onnx.TensorProto.FLOAT4E2M1,
    "i4": onnx.TensorProto.INT4,
    "u4": onnx.TensorProto.UINT4,
    "u2": onnx.TensorProto.UINT2,
}


_PRECISIONS = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}


class OpenVino(Runtime):
    """In the model's own precision: by default it computes in 16 bits where the device can."""

    def open(self) -> None:
        self._openvino, device = import_openvino(), self.target.device
        self._core = core = self._openvino.Core()
        if device.partition(".")[0] not in {name.partition(".")[0] for name in core.available_devices}:
            raise OnnxcovError(f"it has no device {device}, only {', '.join(core.available_devices)}")
        wanted: dict[str, object] = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
        if precision := dict(self.target.options).get("precision"):
            wanted, self.precision = {"INFERENCE_PRECISION_HINT": _PRECISIONS[precision]}, precision
        if threads := threads_allowed():
            wanted |= {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        takes = core.get_property(device, "SUPPORTED_PROPERTIES")
        self._config = {key: value for key, value in wanted.items() if key in takes}
        self.version = self._openvino.__version__.partition("-")[0]

    def prepare(self, model: ModelSource) -> Run:
        graph = model.proto.graph
        if any(
            end.type.WhichOneof("value") in ("sequence_type", "map_type")
            for end in (*graph.input, *graph.output)
        ):
            raise NotSupported(ONLY_TENSORS)
        compiled = self._core.compile_model(
            self._core.read_model(model.path), self.target.device, self._config
        )

        def run(feeds: Feeds) -> list[Value]:
            if not all(isinstance(value, np.ndarray) for value in feeds.values()):
                raise NotSupported(ONLY_TENSORS)
            request = compiled.create_infer_request()
            named = {name for port in compiled.inputs for name in port.get_names()}
            for port in compiled.inputs:  # it drops unused inputs
                own = port.get_names()
                value = feeds[min(own & feeds.keys() or {_renamed_input(own, graph, feeds.keys() - named)})]
                request.set_tensor(port, _to_openvino(self._openvino, value, port))
            request.infer()
            return [_from_openvino(request.get_tensor(port)) for port in compiled.outputs]

        return run

    def classify(self, error: Exception, model: ModelSource) -> RunError:
        if not isinstance(error, RuntimeError):
            return super().classify(error, model)
        return (NotSupported if SAYS_UNSUPPORTED.search(str(error)) else RunFailed)(
            _openvino_words(str(error))
        )


def _renamed_input(names: Set[str], graph: onnx.GraphProto, fed: Set[str]) -> str:
    """Which of `fed` is behind a port. An input that is only passed on takes the name of what it becomes."""
    behind = set(names)
    for node in reversed(graph.node):
        if not behind.isdisjoint(node.output):
            behind.update(node.input)
    if behind.isdisjoint(fed):
        raise RunFailed(f"it asks for {min(names, default='')!r}, which the model does not need as an input")
    return min(behind & fed)


def _to_openvino(openvino: Any, array: Value, port: Any) -> Any:
    if array.dtype.kind == "O":
        return openvino.Tensor(array.astype(str))
    if port.get_element_type().get_type_name() not in _OPENVINO_NARROW:
        return openvino.Tensor(np.array(array, order="C"))
    tensor = openvino.Tensor(port.get_element_type(), openvino.Shape(array.shape))
    packed = np.frombuffer(onnx.numpy_helper.from_array(array).raw_data, np.uint8)
    tensor.data.reshape(-1).view(np.uint8)[:] = packed
    return tensor


def _from_openvino(tensor: Any) -> Value:
    name, shape = tensor.element_type.get_type_name(), list(tensor.shape)
    if name == "string":
        return np.array(tensor.str_data, object).reshape(shape)
    if name not in _OPENVINO_NARROW:
        return np.array(tensor.data)
    packed = onnx.TensorProto(data_type=_OPENVINO_NARROW[name], dims=shape, raw_data=tensor.data.tobytes())
    return onnx.numpy_helper.to_array(packed)


def _openvino_words(message: str) -> str:
    """Without the places in its source that the message passed through."""
    noise = r"Exception from \S+|Check '.*?' failed at \S+|FrontEnd API failed with \w+:"
    noise += r"|Model wasn't fully converted\.|Failed operations detailed log:|Summary:"
    noise += r"|While validating ONNX node \S+ \S+"
    advice = r"(?s)To facilitate the conversion of unsupported operations.*"
    return " ".join(re.sub(advice, "", re.sub(noise, "", message[:5000])).split())[:300]
