"""ONNX Runtime, by default on the CPU and unoptimised: a runtime to test, and the reference."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from onnx import AttributeProto, ModelProto, TensorProto, helper, numpy_helper, parser

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.links import is_in_hub_cache
from onnxcov.base.optional import import_onnxruntime, threads_allowed
from onnxcov.base.privacy import without_folders
from onnxcov.executor.values import Array, Value
from onnxcov.executor.weights import stored_bytes
from onnxcov.graph.in_place import load_in_place
from onnxcov.graph.loading import MAX_MODEL_BYTES, load_structure
from onnxcov.graph.walker import all_graphs, all_tensors, external_files, needed_names
from onnxcov.runtimes.interface import (
    SAYS_UNSUPPORTED,
    Feeds,
    ModelSource,
    NotSupported,
    Run,
    RunError,
    RunFailed,
    Runtime,
    Session,
)
from onnxcov.runtimes.providers import CPU, chosen_provider, placement_of
from onnxcov.runtimes.targets import BUILT_IN, Target
from onnxcov.runtimes.unsigned_factors import multiplies_bytes, with_unsigned_factors

ONNX_RUNTIME = Target("onnxruntime", BUILT_IN["onnxruntime"], ("onnxruntime",), "onnxruntime")

_FATAL_ONLY = 4
_NO_NODES = '<ir_version: 7, opset_import: ["" : 13]> empty (float[1] x) => (float[1] x) {}'
_LEVELS = {"none": "DISABLE_ALL", "basic": "ENABLE_BASIC", "extended": "ENABLE_EXTENDED", "all": "ENABLE_ALL"}
_UNSUPPORTED = re.compile(
    "NOT_IMPLEMENTED|not a registered function/op|No Op registered"
    "|official released onnx opset|model IR version"
)
_UNKNOWN_TO_NUMPY = re.compile(r"tensor\((bfloat16|float[468]e\w+|u?int[24])\)")
# The error's code, and the places in ONNX Runtime's source that its message passes through.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:"
    r"|\S+\.(?:cc|h|cpp):\d+ (?:.*?\)(?: const)?(?: \[with .*?\])? (?=[^,)&*])|\w+ )"
)
# Where a link to external data leads.
_QUOTED_FOLDER = re.compile(r"""(?:(?<=[Pp]ath: ["'])|(?<=[Pp]ath ["']))(?:[A-Za-z]:)?[/\\][^"']*[/\\]""")


class OnnxRuntime(Runtime):
    def open(self) -> None:
        self._ort, self._threads = import_onnxruntime(), threads_allowed() or 1
        self._ort.set_default_logger_severity(_FATAL_ONLY)
        self.version = self._ort.__version__
        self._options = dict(self.target.options)
        self._provider = chosen_provider(self._ort, self._options)
        if self._provider != CPU:
            try:  # or a missing driver would be blamed on one operator after another
                self.load(parser.parse_model(_NO_NODES))
            except RunError as error:
                raise OnnxcovError(f"{self._provider} cannot load even an empty model: {error}") from None

    def prepare(self, model: ModelSource) -> Run:
        options = self._ort.SessionOptions()
        level = _LEVELS[self._options.get("optimize", "none")]
        options.graph_optimization_level = getattr(self._ort.GraphOptimizationLevel, f"ORT_{level}")
        options.log_severity_level = _FATAL_ONLY
        options.enable_cpu_mem_arena = False  # an arena would keep memory that the executor needs next
        options.enable_mem_pattern = False  # planning one takes quadratic time in a wide graph
        options.intra_op_num_threads = self._threads
        if model.folder and not isinstance(model.given, Path):
            if is_in_hub_cache(model.folder):  # it follows the cache's links only from a model's own file
                model = model.past_links()
            options.add_session_config_entry(
                "session.model_external_initializers_file_folder_path", str(model.folder)
            )
        source = str(model.given) if isinstance(model.given, Path) else model.given.SerializeToString()
        session = self._ort.InferenceSession(source, options, self._providers(options), enable_fallback=False)
        if self._provider not in session.get_providers():
            raise RunFailed(f"{self._provider} did not start, so that all would run on the CPU")
        self.placement = None if self._provider == CPU else placement_of(session, self._provider, model)
        return partial(self._run, session)

    def _providers(self, options: Any) -> list[tuple[str, dict[str, str]]] | None:
        """Puts the user's settings in the session's `options`. A plugin is named there too."""
        own = {}
        for key, value in self._options.items():
            if key.startswith("provider."):
                own[key.removeprefix("provider.")] = value
            elif "." in key:
                options.add_session_config_entry(key, value)
        if self._provider != CPU:
            options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        if "plugin" not in self._options:
            return [(self._provider, own)]
        devices = [device for device in self._ort.get_ep_devices() if device.ep_name == self._provider]
        options.add_provider_for_devices(devices[:1], own)
        return None

    def classify(self, error: Exception, model: ModelSource) -> RunError:
        message = " ".join(without_folders(str(error), *filter(None, [model.folder])).split())
        words = _QUOTED_FOLDER.sub("", _NOISE.sub("", message[:2000])).strip()[:300] or type(error).__name__
        words += "; raise --memory" * ("bad_alloc" in words)
        lacks_it = _UNSUPPORTED.search(message) or (
            self._provider != CPU and SAYS_UNSUPPORTED.search(message)
        )
        return (NotSupported if lacks_it else RunFailed)(words)

    def _run(self, session: Any, feeds: Feeds) -> dict[str, Value]:
        names = [output.name for output in session.get_outputs()]
        given = {name: value for name, value in feeds.items() if value is not None}
        if any(
            _UNKNOWN_TO_NUMPY.fullmatch(end.type) for end in (*session.get_inputs(), *session.get_outputs())
        ):
            wrapped = {name: self._to_runtime(value) for name, value in given.items()}
            return dict(
                zip(names, map(_from_runtime, session.run_with_ort_values(names, wrapped)), strict=True)
            )
        return dict(zip(names, map(_dense, session.run(names, given)), strict=True))

    def _to_runtime(self, array: Array) -> Any:
        tensor = numpy_helper.from_array(array)
        value = self._ort.OrtValue.ortvalue_from_shape_and_type(list(array.shape), tensor.data_type)
        ctypes.memmove(
            value.data_ptr(), tensor.raw_data, min(len(tensor.raw_data), value.tensor_size_in_bytes())
        )
        return value


class ExactOnnxRuntime(OnnxRuntime):
    """For expected values, which must not depend on the processor."""

    def open(self) -> None:
        super().open()
        self._threads = 1  # with more, ScatterND loses updates at repeated indices

    def prepare(self, model: ModelSource) -> Run:
        structure = load_structure(model.given) if isinstance(model.given, Path) else model.given
        if _saturates() and multiplies_bytes(structure):
            model = _changed(model, with_unsigned_factors)
        if any(_accuracy_levels(structure)):
            model = _changed(model, _with_full_accuracy)
        try:
            return super().prepare(model)
        except Exception as error:
            # It refuses some external data that it takes inline: a shape, or in a subgraph a hard link.
            with suppress(Exception):
                if not _UNSUPPORTED.search(str(error)) and _can_be_inlined(model.given):
                    return super().prepare(replace(model, given=model.with_weights()))
            raise


def _can_be_inlined(model: Path | ModelProto) -> bool:
    """A file is to be taken or refused as it is."""
    if isinstance(model, Path) or not external_files(model):
        return False
    return sum(map(stored_bytes, all_tensors(model))) < MAX_MODEL_BYTES


def _changed(model: ModelSource, change: Callable[[ModelProto], ModelProto]) -> ModelSource:
    if isinstance(model.given, ModelProto):
        return replace(model, given=change(model.given))
    loaded = load_in_place(model.given)
    return replace(model, given=change(loaded.model), folder=loaded.folder)


def _with_full_accuracy(model: ModelProto) -> ModelProto:
    exact = ModelProto()
    exact.CopyFrom(model)
    for level in _accuracy_levels(exact):
        level.i = 0
    return exact


def _accuracy_levels(model: ModelProto) -> Iterator[AttributeProto]:
    """Those that allow a product to round its activations, which it does or not by the processor."""
    nodes = (node for graph in all_graphs(model.graph) for node in graph.node)
    for node in nodes if imports_own_operators(model) else ():
        if node.op_type in ("MatMulNBits", "QMoE"):
            yield from (each for each in node.attribute if each.name == "accuracy_level" and each.i > 1)


def imports_own_operators(model: ModelProto) -> bool:
    return any(each.domain == "com.microsoft" for each in model.opset_import)


def exact_session(model: Path | ModelProto, folder: Path | None = None, packs: bool = True) -> Session:
    """Unless it `packs` them, it uses weights where they lie, and its products round a little differently."""
    options = () if packs else (("session.disable_prepacking", "1"),)
    return ExactOnnxRuntime(replace(ONNX_RUNTIME, options=options)).load(model, folder)


@cache
def _saturates() -> bool:
    """Whether sums of uint8 times int8 come out wrong here; see `unsigned_factors`."""
    model = parser.parse_model("""<ir_version: 7, opset_import: ["" : 13]>
        probe (uint8[4, 16] a, int8[16, 16] b) => (int32[4, 16] y) { y = MatMulInteger(a, b) }""")
    feeds = {"a": np.full((4, 16), 255, np.uint8), "b": np.full((16, 16), 127, np.int8)}
    return bool(np.any(OnnxRuntime(ONNX_RUNTIME).load(model).run(feeds)["y"] != 16 * 255 * 127))


def with_every_value_as_output(model: ModelProto, unread_too: bool = False) -> ModelProto:
    """A copy whose outputs also hold each top-level node's first result, and the others that are read."""
    exposed = ModelProto()
    exposed.CopyFrom(model)
    read = set().union(*map(needed_names, model.graph.node))
    read.update(name for node in model.graph.node for name in node.output[: None if unread_too else 1])
    read -= {"", *(output.name for output in model.graph.output)}
    made = (name for node in model.graph.node for name in node.output if name in read)
    exposed.graph.output.extend(map(helper.make_empty_tensor_value_info, made))
    return exposed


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
