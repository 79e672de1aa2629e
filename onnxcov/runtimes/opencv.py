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
_NODE_ERROR = re.compile(r"DNN/ONNX: error '(.{1,2000}?)' occurred when processing", re.S)
_OUTPUT, _ERRORS = 1, 2
_MOST_INFORMATION = 16 << 20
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
            said = "".join(log) if _NOISE.sub("", "".join(log)).strip() else self._hidden_error(model)
            raise _sorted_out(without_folders(said, model.path.parent) or "it read no network")

        def run(feeds: Feeds) -> list[Value]:
            for info in required_inputs(graph):
                # A plain array of rank 3 would be taken for an image with channels.
                net.setInput(
                    self._cv.Mat(np.array(feeds[info.name], order="C"), wrap_channels=False), info.name
                )
            outputs = net.forward([info.name for info in graph.output])
            return [_as_declared(value, info) for value, info in zip(outputs, graph.output, strict=True)]

        return run

    def _hidden_error(self, model: ModelSource) -> str:
        """That of a node, which it logs only among its many lines of information."""
        logging = self._cv.utils.logging
        level = logging.setLogLevel(logging.LOG_LEVEL_INFO)
        try:
            with _logged(_OUTPUT, _MOST_INFORMATION) as log:
                self._cv.dnn.readNetFromONNX(str(model.path))
        finally:
            logging.setLogLevel(level)
        return found[1] if (found := _NODE_ERROR.search("".join(log))) else ""

    def classify(self, error: Exception, model: ModelSource) -> RunError:
        if not isinstance(error, self._cv.error):
            return super().classify(error, model)
        return _sorted_out(without_folders(str(error), model.path.parent))


def _sorted_out(message: str) -> RunError:
    lacks_it = SAYS_UNSUPPORTED.search(message) or _LACKS_A_LAYER.search(message)
    return (NotSupported if lacks_it else RunFailed)(last_words(_NOISE.sub("", message[:5000])))


@contextmanager
def _logged(stream: int = _ERRORS, most_bytes: int = 1 << 16) -> Iterator[list[str]]:
    """After the block, the list holds what was written to the stream in it, which is passed on too."""
    log, before = list[str](), os.dup(stream)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), stream)
        try:
            yield log
        finally:
            os.dup2(before, stream)
            os.close(before)
            file.seek(0)
            os.write(stream, written := file.read(most_bytes))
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
