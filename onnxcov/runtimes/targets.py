"""What `--on` names, and the table of runtimes. Imports nothing heavy, and runs nothing."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import is_installed
from onnxcov.base.privacy import public_path
from onnxcov.base.wording import counted, did_you_mean, some_of


@dataclass(frozen=True)
class Adapter:
    where: str
    """Its subclass of `Runtime`."""
    package: str = ""
    """What must be installed."""
    survives_fork: bool = True
    """Whether the package still works in a copy of a process that has imported it."""
    distribution: str = ""
    """The package's name for pip, if that is another."""
    options: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    """Those that it takes, each with its values if they are few. `*.*` stands for any name with a dot."""


@dataclass(frozen=True)
class Placement:
    """How a model was split between a provider and the CPU."""

    offloaded: int
    """The number of nodes that the provider took."""
    partitions: int
    fallback: tuple[tuple[str, str], ...]
    """The name and operator of each node that fell back to the CPU."""

    @property
    def words(self) -> str:
        if not self.fallback:
            return "no node fell back to the CPU"
        nodes = f"{len(self.fallback):,} of {counted(self.offloaded + len(self.fallback), 'node')}"
        ops = some_of(sorted({op for _, op in self.fallback}))
        return f"{nodes} fell back to the CPU ({ops}), leaving {counted(self.partitions, 'partition')}"


PRECISIONS = ("float32", "float16", "bfloat16")
_ORT_OPTIONS = {"optimize": ("none", "basic", "extended", "all"), "provider": (), "plugin": (), "*.*": ()}


BUILT_IN = {
    "onnxruntime": Adapter("onnxcov.runtimes.onnxruntime:OnnxRuntime", "onnxruntime", options=_ORT_OPTIONS),
    "openvino": Adapter(
        "onnxcov.runtimes.openvino:OpenVino",
        "openvino",
        survives_fork=False,
        options={"precision": PRECISIONS},
    ),
    "tract": Adapter("onnxcov.runtimes.tract:Tract", "tract"),
    "opencv": Adapter(
        "onnxcov.runtimes.opencv:OpenCv", "cv2", survives_fork=False, distribution="opencv-python-headless"
    ),
    "reference": Adapter("onnxcov.runtimes.python:OnnxReference"),
    "executor": Adapter("onnxcov.runtimes.python:ExecutorRuntime"),
}
MODULE = Adapter("onnxcov.runtimes.python:BackendModule")
PROGRAM = Adapter("onnxcov.runtimes.program:Program")
COMMAND_PREFIX = "cmd:"

_OTHER_NAMES = {"ort": "onnxruntime", "onnx.reference": "reference", "cv2": "opencv"}
_SHORTEST_SECRET = 8
_MODULE_NAME = re.compile(r"(?P<module>[^\W\d]\w*(\.\w+)*|.+\.py)(:(?P<member>[\w.]+))?")


@dataclass(frozen=True)
class Target:
    name: str
    """Safe as a folder's name."""
    adapter: Adapter
    words: tuple[str, ...]
    """The built-in's name; or a module or its file, and a member of it; or a command line."""
    given: str
    device: str = "CPU"
    show_output: bool = False
    options: tuple[tuple[str, str], ...] = ()
    """A built-in's, from `NAME:KEY=VALUE:KEY=VALUE`."""

    @property
    def built_in(self) -> str:
        """Its key in BUILT_IN, if it has one and no option makes it another runtime."""
        return "" if self.adapter in (MODULE, PROGRAM) or self.options else self.words[0]

    @property
    def secrets(self) -> tuple[str, ...]:
        """Any value on a command line may be one, and so may a long one that is passed on to a provider."""
        if self.options:
            return tuple(
                value for key, value in self.options if "." in key and len(value) >= _SHORTEST_SECRET
            )
        words = [part for word in self.words[1:] for part in word.split()] if self.adapter == PROGRAM else []
        values = (re.sub(r"^(-*[\w-]+=|-\w)", "", word) for word in words if not _is_public(word))
        return tuple(value for value in values if not os.path.lexists(value))

    @property
    def shown(self) -> str:
        """What --on takes, with no absolute path and no secret; empty if it cannot be written so."""
        label = f"{self.name}=" * self.given.startswith(f"{self.name}=")
        if self.adapter == PROGRAM:
            is_public = not Path(self.words[0]).is_absolute() and all(map(_is_public, self.words[1:]))
            return self.given if is_public else ""
        if self.adapter == MODULE and (file := Path(self.words[0])).is_absolute():
            member = f":{self.words[1]}" * bool(self.words[1])
            return f"{label}{public_path(file)}{member}" if file.is_relative_to(Path.cwd()) else ""
        is_private = self.secrets or any(Path(value).is_absolute() for _, value in self.options)
        return "" if is_private else self.given

    def rerun(self, folder: str) -> str:
        """The command that runs the test case in a folder."""
        words = ["onnxcov", "conform", "--on", self.shown or "RUNTIME", "--cases", folder]
        return shlex.join(words + ["--device", self.device] * (self.device != "CPU"))


def _is_public(word: str) -> bool:
    """A flag with no value, a placeholder, or a file by its relative path."""
    is_flag = re.fullmatch(r"-\w|--[a-z][a-z-]*|(--[a-z-]+=)?\{(model|inputs|outputs)\}", word)
    return bool(is_flag) or (not Path(word).is_absolute() and os.path.lexists(word))


def parse_targets(given: Sequence[str], device: str = "CPU", show_output: bool = False) -> list[Target]:
    texts = [part for text in given for part in _listed(text.strip())]
    targets = [replace(_target(t), device=device, show_output=show_output) for t in dict.fromkeys(texts)]
    names = [target.name.lower() for target in targets]
    if twice := next((target for target in targets if names.count(target.name.lower()) > 1), None):
        raise OnnxcovError(f"--on: two runtimes are called {twice.name}; name one, as in --on NAME=RUNTIME")
    return targets


def one_target(given: str, device: str = "CPU", show_output: bool = False) -> Target:
    target, *more = parse_targets([given], device, show_output)
    if more:
        raise OnnxcovError(f"--on {given}: give one runtime; conform compares several")
    return target


def files_named(given: Sequence[str]) -> list[Path]:
    """What may be a module's file, or one of a command's."""
    return [Path(word) for text in given for word in re.split(r"[\s=:,'\"]+", text)]


def _listed(text: str) -> list[str]:
    """Commas separate plain names, but belong to a command line."""
    return re.split(r"\s*,\s*", text) if re.fullmatch(r"[\w.:=-]+(\s*,\s*[\w.:=-]+)+", text) else [text]


def _target(given: str) -> Target:
    label, text = re.fullmatch(r"(?s)(?:(\w[\w.-]{0,59})=)?(.*)", given).groups()  # type: ignore[union-attr]
    first, *settings = re.split(r":(?=[\w.]+(?:=|$))", text)
    if (built_in := _OTHER_NAMES.get(first.lower(), first.lower())) in BUILT_IN:
        adapter = BUILT_IN[built_in]
        if adapter.package and not is_installed(adapter.package):
            fix = f"run: pip install {adapter.distribution or adapter.package}"
            raise OnnxcovError(f"--on {first}: it is not installed; {fix}")
        options = _options(built_in, settings)
        parts = (re.sub(r".*[_/\\]", "", Path(value).stem) for key, value in options if "." not in key)
        name = label or _safe("-".join([built_in, *parts]).lower())
        return Target(name, adapter, (built_in,), given, options=options)
    if not text.startswith(COMMAND_PREFIX) and (found := _MODULE_NAME.fullmatch(text)):
        module, member = found["module"], found["member"] or ""
        if module.endswith(".py") and Path(module).is_file():
            return Target(
                label or _safe(Path(module).stem), MODULE, (os.path.realpath(module), member), given
            )
        if not module.endswith(".py") and _is_importable(module.partition(".")[0]):
            return Target(label or _safe(text), MODULE, (module, member), given)
    words = _command(text.removeprefix(COMMAND_PREFIX))
    return Target(label or _safe(Path(_program(words)).stem), PROGRAM, words, given)


def _options(built_in: str, settings: Sequence[str]) -> tuple[tuple[str, str], ...]:
    known, options = BUILT_IN[built_in].options, dict(setting.partition("=")[::2] for setting in settings)
    for key, value in options.items():
        if (values := known.get("*.*" if "." in key else key)) is None:
            takes = ", ".join(f"{name}=" for name in known if "." not in name) or "none"
            raise OnnxcovError(f"--on {built_in}: it has no option {key}; it takes {takes}")
        if not value or (values and value not in values):
            raise OnnxcovError(f"--on {built_in}: write {key}={'|'.join(values) or 'VALUE'}")
    return tuple(options.items())


def _is_importable(package: str) -> bool:
    return package in sys.modules or bool(find_spec(package) or _in_working_folder(package))


def _in_working_folder(package: str) -> object:
    return PathFinder.find_spec(package, [str(Path.cwd())])


def _command(text: str) -> tuple[str, ...]:
    # Only its start is repeated, as the rest may hold a secret.
    given = re.sub(r"(?s)[\s=].*", " ...", text)
    try:
        words = [text] if shutil.which(text) else shlex.split(text, posix=os.name == "posix")
    except ValueError as error:
        raise OnnxcovError(f"--on {given}: {str(error).lower()}; check its quotes") from None
    if words and shutil.which(words[0]):
        return tuple(words)
    if words and Path(words[0]).is_file():
        raise OnnxcovError(f"--on {given}: cannot run {words[0]}; make it executable and write it as ./NAME")
    fix = did_you_mean(text, BUILT_IN) or f"; give {', '.join(BUILT_IN)}, a Python module or a command line"
    raise OnnxcovError(f"--on {given}: no such runtime, module or program{fix}")


def _program(words: Sequence[str]) -> str:
    """The script, where an interpreter runs one."""
    is_interpreter = re.fullmatch(r"python[\d.]*|node|(ba)?sh", Path(words[0]).name)
    script = next((word for word in words[1:] if is_interpreter and not word.startswith("-")), words[0])
    return words[0] if "-c" in words[1:2] or "-e" in words[1:2] or "=" in script else script


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name).strip("._")[:60] or "runtime"
