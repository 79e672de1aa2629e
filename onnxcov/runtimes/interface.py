"""What every runtime looks like: `Runtime.load(model).run(feeds)`. Any may crash or hang, so use a worker."""

import os
import re
import shutil
import tempfile
import unittest
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from onnx import ModelProto, helper

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.links import is_in_hub_cache
from onnxcov.executor.values import Value
from onnxcov.executor.weights import locate
from onnxcov.graph.loading import load_model
from onnxcov.graph.walker import all_tensors, external_files
from onnxcov.runtimes.targets import Placement, Target
from onnxcov.testdata.files import DataError, inline_external_data, required_inputs

T = TypeVar("T")
Feeds = Mapping[str, Value]
Run = Callable[[Feeds], Mapping[str, Value] | Sequence[Value]]
"""Gives the outputs by name, or in the graph's order."""

SAYS_UNSUPPORTED = re.compile(
    r"(?i)not[ _](yet |currently )?(implemented|supported)|\bun(implemented|supported)"
    r"|(does not|doesn't|do not) support|no conversion rule|no (registered )?(implementation|kernel)"
)
ONLY_TENSORS = "it takes and gives only tensors, not sequences, maps or optionals"


class RunError(ModelError):
    """A runtime gave no outputs."""


class NotSupported(RunError):
    """The runtime says that it lacks an operator, or this version, type or attribute of it."""


class RunFailed(RunError):
    """The runtime took the model on, and failed."""


class RunCrashed(RunError):
    """The runtime's own process died."""


@dataclass(frozen=True)
class ModelSource:
    """A model in whichever form a runtime takes."""

    given: Path | ModelProto
    folder: Path | None
    """Where its external data is."""
    scratch: Path | None

    @cached_property
    def proto(self) -> ModelProto:
        return load_model(self.given) if isinstance(self.given, Path) else self.given

    @cached_property
    def path(self) -> Path:
        given = self.given
        # Runtimes refuse external data behind the links of a Hugging Face cache, so they get a copy.
        linked = (
            external_files(self.proto) if isinstance(given, Path) and is_in_hub_cache(given.parent) else []
        )
        if isinstance(given, Path) and not linked:
            return given
        path = Path(tempfile.mkdtemp(dir=self.scratch), "model.onnx")
        weakref.finalize(self, shutil.rmtree, path.parent, ignore_errors=True)
        if isinstance(given, Path):
            path = path.with_name(given.name)
            for name in (given.name, *linked):
                source, copy = locate(name, given.parent), path.parent / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
        else:
            path.write_bytes(self.with_weights().SerializeToString())
        return path

    def with_weights(self) -> ModelProto:
        """A copy that a runtime may change, with any external data read in."""
        model = ModelProto()
        model.CopyFrom(self.proto)
        inline_external_data(model, self.folder)
        return model

    def past_links(self) -> "ModelSource":
        """A copy that names its data files by their real paths, from the folder that holds them all."""
        model = ModelProto()
        model.CopyFrom(self.proto)
        external = (tensor for tensor in all_tensors(model) if tensor.data_location == tensor.EXTERNAL)
        entries = [entry for tensor in external for entry in tensor.external_data if entry.key == "location"]
        if not entries or not self.folder:
            return self
        files = {name: locate(name, self.folder) for name in {entry.value for entry in entries}}
        folder = Path(os.path.commonpath([file.parent for file in files.values()]))
        for entry in entries:
            entry.value = files[entry.value].relative_to(folder).as_posix()
        return ModelSource(model, folder, self.scratch)


def require_tensors(model: ModelSource, types: Collection[str]) -> None:
    """For a binding that passes only tensors, of these NumPy types."""
    graph = model.proto.graph
    for info in (*required_inputs(graph), *graph.output):
        if info.type.WhichOneof("value") not in ("tensor_type", None):
            raise NotSupported(ONLY_TENSORS)
        if kind := info.type.tensor_type.elem_type:
            name = helper.tensor_dtype_to_np_dtype(kind).name
            if name not in types:
                raise NotSupported(f"it takes and gives no {name.replace('object', 'string')} from Python")


def last_words(message: str) -> str:
    """One short line, of a message that ends with its root cause."""
    words = " ".join(message.split())
    return words if len(words) <= 300 else f"{words[:120]} ... {words[-175:]}"


@dataclass(frozen=True)
class Session:
    """A loaded model."""

    runtime: "Runtime"
    model: ModelSource
    function: Run

    def run(self, feeds: Feeds) -> dict[str, Value]:
        """Every output by name. Raises RunError."""
        outputs = self.runtime.guarded(self.function, feeds, self.model)
        if isinstance(outputs, Mapping):
            return dict(outputs)
        names = [info.name for info in self.model.proto.graph.output]
        if len(outputs) != len(names):
            raise RunFailed(f"{len(outputs)} outputs instead of {len(names)}")
        return dict(zip(names, outputs, strict=True))


class Runtime(ABC):
    """A runtime is a subclass with `prepare`, and a line in `targets.BUILT_IN`."""

    version = ""
    precision = ""
    """The narrowest float type that it computes in whatever the model says, if it states one."""
    placement: Placement | None = None
    """For a provider: where the nodes of the last model that it loaded went."""

    def __init__(self, target: Target, scratch: Path | None = None) -> None:
        self.target, self.scratch = target, scratch
        self.open()

    def open(self) -> None:  # noqa: B027
        """Imports or starts it, once in each worker."""

    @abstractmethod
    def prepare(self, model: ModelSource) -> Run:
        """Both it and its result may raise anything, which `classify` then sorts."""

    def classify(self, error: Exception, model: ModelSource) -> RunError:
        # Python's own "unsupported operand type" is a bug, like these other kinds.
        is_bug = isinstance(error, TypeError | AttributeError | LookupError | ArithmeticError)
        says_so = not is_bug and SAYS_UNSUPPORTED.search(str(error)[:5000])
        is_unsupported = says_so or isinstance(error, NotImplementedError | unittest.SkipTest)
        return (NotSupported if is_unsupported else RunFailed)(cause_of(error))

    def load(self, model: Path | ModelProto, folder: Path | None = None) -> Session:
        """`folder` has the external data of a model that is not given as a file. Raises RunError."""
        source = ModelSource(model, model.parent if isinstance(model, Path) else folder, self.scratch)
        return Session(self, source, self.guarded(self.prepare, source, source))

    def guarded(self, call: Callable[[Any], T], argument: object, model: ModelSource) -> T:
        try:
            return call(argument)
        except (RunError, DataError):
            raise
        except Exception as error:
            raise self.classify(error, model) from error
