"""OpenCV's `dnn` module as a runtime."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from onnx import ValueInfoProto, helper

from onnxcov.base.optional import import_runtime, threads_allowed
from onnxcov.base.privacy import without_folders
from onnxcov.executor.values import Array, Value
from onnxcov.runtimes.interface import (
    SAYS_UNSUPPORTED,
    Feeds,
    ModelSource,
    NotSupported,
    Run,
    RunError,
    RunFailed,
    Runtime,
    last_words,
    require_tensors,
)
from onnxcov.testdata.files import required_inputs

_TYPES = (
    *("bool", "float16", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
_NOISE = re.compile(
    r"OpenCV\([\w.-]+\) \S+:\d+: |error: \(-?\d+:.*?\)|in function '.*'|^>"
    r"|\[ ?(WARN|ERROR):.*?\] global \S+ \w+ |DNN/ONNX: (the model .* by the DNN engine.)?",
    re.M,
)
_LACKS_A_LAYER = re.compile(r"Can't create layer|[Uu]nknown (layer|operation)")


class OpenCv(Runtime):
    def open(self) -> None:
        self._cv = import_runtime("cv2", "opencv-python-headless")
        self._cv.setNumThreads(threads_allowed() or -1)
        self.version = self._cv.__version__

    def prepare(self, model: ModelSource) -> Run:
        require_tensors(model, _TYPES)
        with _logged() as log:
            graph, net = model.proto.graph, self._cv.dnn.readNetFromONNX(str(model.path))
        if net.empty():  # only its log says why
            raise _sorted_out(without_folders("".join(log), model.path.parent) or "it read no network")

        def run(feeds: Feeds) -> list[Value]:
            for info in required_inputs(graph):
                # A plain array of rank 3 would be taken for an image with channels.
                net.setInput(
                    self._cv.Mat(np.array(feeds[info.name], order="C"), wrap_channels=False), info.name
                )
            outputs = net.forward([info.name for info in graph.output])
            return [_as_declared(value, info) for value, info in zip(outputs, graph.output, strict=True)]

        return run

    def classify(self, error: Exception, model: ModelSource) -> RunError:
        if not isinstance(error, self._cv.error):
            return super().classify(error, model)
        return _sorted_out(without_folders(str(error), model.path.parent))


def _sorted_out(message: str) -> RunError:
    lacks_it = SAYS_UNSUPPORTED.search(message) or _LACKS_A_LAYER.search(message)
    return (NotSupported if lacks_it else RunFailed)(last_words(_NOISE.sub("", message[:5000])))


@contextmanager
def _logged() -> Iterator[list[str]]:
    """After the block, the list holds what was written to standard error in it, which is passed on too."""
    log, before = list[str](), os.dup(2)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(before, 2)
            os.close(before)
            file.seek(0)
            os.write(2, written := file.read(1 << 16))
            log.append(written.decode(errors="replace"))


def _as_declared(value: Array | None, info: ValueInfoProto) -> Value:
    """Its Python binding has no empty arrays, and it computes float16 in float32."""
    tensor = info.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type) if tensor.elem_type else None
    if value is None:
        shape = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim]
        if min(shape, default=-1) != 0:
            raise NotSupported(f"output {info.name!r} is empty, and its Python binding then gives no shape")
        return np.zeros(shape, dtype)
    array = np.array(value)
    return array.astype(dtype) if dtype == np.float16 and array.dtype == np.float32 else array
