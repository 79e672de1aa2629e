"""The model files in local files and folders."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.parsing import is_remote
from onnxcov.base.privacy import typed_without_secrets
from onnxcov.base.sheets import SHEET_SUFFIXES
from onnxcov.sources.records import Listing, ModelFile

YAML_SUFFIXES = (".yaml", ".yml")
ARCHIVE_SUFFIXES = (".tar.gz", ".tgz")
MODEL_SUFFIXES = (".onnx", ".ort", ".onnxtxt", ".onnxtext", ".onnxjson", *ARCHIVE_SUFFIXES)
# Caffe, TensorFlow and Triton use these too, so the file must also begin like an ONNX model.
SHARED_SUFFIXES = (".textproto", ".txtpb", ".pbtxt", ".prototxt")
_TEXT_MODEL = re.compile(rb"\b(ir_version|opset_import|producer_name|op_type)\b")
_SNIFFED_BYTES = 16 << 10
# A Hugging Face cache keeps an empty file in .no_exist for each name that a repository lacks.
_SKIPPED_FOLDERS = (".git", ".no_exist", "__MACOSX")


def is_manifest(source: str) -> bool:
    named = (
        source.lower().endswith((*YAML_SUFFIXES, *SHEET_SUFFIXES, ".list"))
        and ".onnx." not in Path(source).name
    )
    return named and not is_remote(source) and not Path(source).is_dir()


def find_local(sources: Sequence[str]) -> list[Listing]:
    """Each source's files. One that several links or sources lead to is listed once."""
    seen: set[str] = set()
    return [_listing(source, seen) for source in sources]


def _listing(source: str, seen: set[str]) -> Listing:
    given = Path(source).expanduser()
    if not source or not os.path.lexists(given):
        raise OnnxcovError(f"{typed_without_secrets(source)}: no such file or folder")
    # A link to a file keeps its own path, since external data lies beside the link.
    root = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    top = root if root.is_dir() else root.parent
    files = []
    for path, problem in _search(root) if root.is_dir() else [(root, "")]:
        if (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            files.append(local_model_file(path, path.relative_to(top).as_posix(), problem))
    return Listing(source, tuple(files), top.parts[1:])


def _search(root: Path) -> Iterator[tuple[Path, str]]:
    """Links are followed last, so that a file is named by its real path where it has one here."""
    visited: set[str] = set()
    waiting = deque([root])
    links: deque[Path] = deque()
    while waiting or links:
        path = (waiting or links).popleft()
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a link that may not be read)
            if _is_model(path):
                yield path, ""
        elif (real := os.path.realpath(path)) not in visited:
            visited.add(real)
            try:
                entries = sorted(os.scandir(path), key=lambda entry: entry.name)
            except OSError as error:
                yield path, f"the folder cannot be read: {cause_of(error)}"
                continue
            for entry in entries:
                leads_above = entry.is_symlink() and root.is_relative_to(os.path.realpath(entry))
                if entry.name not in _SKIPPED_FOLDERS and not leads_above:
                    (links if entry.is_symlink() else waiting).append(Path(entry))


def _is_model(path: Path) -> bool:
    name = path.name.lower()
    if name.startswith("._"):  # macOS's resource forks
        return False
    if not name.endswith(SHARED_SUFFIXES) or ".onnx." in name:
        return name.endswith(MODEL_SUFFIXES + SHARED_SUFFIXES)
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(_TEXT_MODEL.search(file.read(_SNIFFED_BYTES)))
    except OSError:
        return True  # so that the scan says why it cannot be read


def local_model_file(path: Path, name: str, problem: str) -> ModelFile:
    location = str(path)
    if _as_text(location) != location:
        return ModelFile(_as_text(name), _as_text(location), problem="its path is not UTF-8; rename it")
    try:
        status = path.stat()
    except OSError as error:
        cause = "a link that leads nowhere" if path.is_symlink() else cause_of(error)
        return ModelFile(name, location, problem=cause)
    if not stat.S_ISREG(status.st_mode):
        return ModelFile(name, location, problem=problem or "not a regular file")
    stamp = f"{status.st_size}:{status.st_mtime_ns}"
    return ModelFile(name, location, status.st_size, stamp, *family_and_group(name))


def family_and_group(name: str) -> tuple[str, str]:
    """The folder that holds a model, or else its own stem; and the topmost folder."""
    folder = name.rpartition("/")[0]
    return folder or PurePosixPath(name).stem, folder.partition("/")[0]


def _as_text(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
