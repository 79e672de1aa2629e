"""ONNX Runtime with optimisations off, taking and giving values as the executor does.

It can crash or hang, so call it only in a worker process.
"""

import ctypes
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper, parser

from onnxcov.base.errors import ModelError
from onnxcov.base.optional import import_onnxruntime
from onnxcov.base.privacy import without_folders
from onnxcov.executor.values import Array, Value
from onnxcov.graph.loading import load_model, load_structure
from onnxcov.graph.walker import needed_names
from onnxcov.runtimes.unsigned_factors import multiplies_bytes, with_unsigned_factors

_FATAL_ONLY = 4
_UNKNOWN_TO_NUMPY = re.compile(r"tensor\((bfloat16|float[468]e\w+|u?int[24])\)")
# The error's code, and the places in ONNX Runtime's source that its message passes through.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:"
    r"|\S+\.(?:cc|h|cpp):\d+ (?:.*?\)(?: const)?(?: \[with .*?\])? (?=[^,)&*])|\w+ )"
)
# Where a link to external data leads.
_QUOTED_FOLDER = re.compile(r"""(?:(?<=[Pp]ath: ["'])|(?<=[Pp]ath ["']))(?:[A-Za-z]:)?[/\\][^"']*[/\\]""")


class RuntimeRefusal(ModelError):
    """ONNX Runtime would not load the model, or run it on these inputs."""

    def __init__(self, message: str, not_implemented: bool = False) -> None:
        super().__init__(message)
        self.not_implemented = not_implemented


class Session:
    """A loaded model. `folder` holds the external data of one that is given as a proto."""

    def __init__(self, model: Path | ModelProto, folder: Path | None = None, threads: int = 1) -> None:
        self._ort = ort = import_onnxruntime()
        ort.set_default_logger_severity(_FATAL_ONLY)
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = _FATAL_ONLY
        options.enable_cpu_mem_arena = False  # an arena would keep memory that the executor needs next
        options.enable_mem_pattern = False  # planning one takes quadratic time in a wide graph
        options.intra_op_num_threads = threads
        if folder:
            options.add_session_config_entry(
                "session.model_external_initializers_file_folder_path", str(folder)
            )
        home = model.parent if isinstance(model, Path) else folder
        self._folders = [home] if home else []
        with _refusing(*self._folders):
            source = str(model) if isinstance(model, Path) else model.SerializeToString()
            self._session = ort.InferenceSession(
                source, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )

    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        """Every output by name."""
        session = self._session
        names = [output.name for output in session.get_outputs()]
        ends = (*session.get_inputs(), *session.get_outputs())
        given = {name: value for name, value in feeds.items() if value is not None}
        with _refusing(*self._folders):
            if any(_UNKNOWN_TO_NUMPY.fullmatch(end.type) for end in ends):
                wrapped = {name: self._to_runtime(value) for name, value in given.items()}
                outputs = [_from_runtime(value) for value in session.run_with_ort_values(names, wrapped)]
            else:
                outputs = [_dense(value) for value in session.run(names, given)]
        return dict(zip(names, outputs, strict=True))

    def _to_runtime(self, array: Array) -> Any:
        tensor = numpy_helper.from_array(array)
        value = self._ort.OrtValue.ortvalue_from_shape_and_type(list(array.shape), tensor.data_type)
        ctypes.memmove(
            value.data_ptr(), tensor.raw_data, min(len(tensor.raw_data), value.tensor_size_in_bytes())
        )
        return value


def exact_session(model: Path | ModelProto, folder: Path | None = None) -> Session:
    """A session for expected values, which must not depend on the processor.

    It has one thread: with more, ScatterND loses updates at repeated indices.
    """
    if _saturates() and multiplies_bytes(load_structure(model) if isinstance(model, Path) else model):
        if isinstance(model, Path):
            folder, model = model.parent, load_model(model)
        model = with_unsigned_factors(model)
    return Session(model, folder)


@cache
def _saturates() -> bool:
    """Whether sums of uint8 times int8 come out wrong here; see `unsigned_factors`."""
    model = parser.parse_model("""<ir_version: 7, opset_import: ["" : 13]>
        probe (uint8[4, 16] a, int8[16, 16] b) => (int32[4, 16] y) { y = MatMulInteger(a, b) }""")
    feeds = {"a": np.full((4, 16), 255, np.uint8), "b": np.full((16, 16), 127, np.int8)}
    return bool(np.any(Session(model).run(feeds)["y"] != 16 * 255 * 127))


def run_on_runtime(
    model: Path | ModelProto, feeds: Mapping[str, Value], folder: Path | None = None
) -> dict[str, Value]:
    return exact_session(model, folder).run(feeds)


def with_every_value_as_output(model: ModelProto) -> ModelProto:
    """A copy whose outputs also hold the results of all the main graph's nodes."""
    exposed = ModelProto()
    exposed.CopyFrom(model)
    read = set().union(*map(needed_names, model.graph.node))
    read.update(name for node in model.graph.node for name in node.output[:1])  # dead nodes run too
    read -= {"", *(output.name for output in model.graph.output)}
    made = (name for node in model.graph.node for name in node.output if name in read)
    exposed.graph.output.extend(map(helper.make_empty_tensor_value_info, made))
    return exposed


@contextmanager
def _refusing(*folders: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # its C++ errors arrive as many Python types
        message = " ".join(without_folders(str(error), *folders).split())
        words = _QUOTED_FOLDER.sub("", _NOISE.sub("", message[:2000])).strip()[:300] or type(error).__name__
        words += "; raise --memory" * ("bad_alloc" in words)
        lacking = re.search("NOT_IMPLEMENTED|not a registered function/op|No Op registered", message)
        raise RuntimeRefusal(words, bool(lacking)) from None


def _from_runtime(value: Any) -> Value:
    if not _UNKNOWN_TO_NUMPY.fullmatch(value.data_type()):
        return np.array(value.numpy())
    content = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return numpy_helper.to_array(
        TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=content)
    )


def _dense(value: Any) -> Value:
    if not hasattr(value, "dense_shape"):
        return value
    stored = value.values()
    dense = np.zeros(value.dense_shape(), stored.dtype)
    view = value.as_coo_view() if hasattr(value, "as_coo_view") else value.get_coo_data()
    indices = view.indices()
    dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)] = stored
    return dense
