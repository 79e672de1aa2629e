"""Writing case folders among a user's files. Only what an earlier run wrote, unchanged, is ever removed."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.files import read_text, why_unwritable, write_file

WRITTEN_INDEX = ".onnxcov-written.json"
FORMAT = 1

Files = Mapping[str, Path | bytes]
"""By their path in a folder: a file to copy, or the content."""


def files_in(folder: Path) -> dict[str, Path]:
    """Links are left out, as they may lead anywhere."""
    paths = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return {p.relative_to(folder).as_posix(): p for p in sorted(paths) if p.is_file() and not p.is_symlink()}


def first_foreign_file(folder: Path, ours: Collection[str]) -> Path | None:
    """Anything in the folder that is neither a plain file of these names nor a folder on the way to one."""
    parents = {parent.as_posix() for name in ours for parent in Path(name).parents}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_symlink() or not (name in parents if path.is_dir() else path.is_file() and name in ours):
            return path
    return None


def check_writable(root: Path, option: str) -> None:
    """Before the work, so that none is lost."""
    if cause := why_unwritable(root):
        raise OnnxcovError(f"{option} {root}: cannot write there: {cause}")
    _read_ledger(root)


def clear_folders(root: Path) -> None:
    """Removes the folders that `write_folders` made here, except those that were changed or added to."""
    for name, digests in _read_ledger(root).items():
        folder = root / name
        if folder.is_symlink() or not folder.resolve().is_relative_to(root.resolve()):
            continue
        present = files_in(folder)
        if not first_foreign_file(folder, digests) and all(
            _digest(path.read_bytes()) == digests[file] for file, path in present.items()
        ):
            for path in present.values():
                path.unlink()
            _prune(root, [folder, *(path.parent for path in present.values())])
    (root / WRITTEN_INDEX).unlink(missing_ok=True)


def free_names(root: Path, names: list[str]) -> Iterator[str]:
    """Each name, with a number if something else has it."""
    taken = set()
    for name in names:
        options = (name if number == 1 else f"{name}_{number}" for number in count(1))
        free = next(each for each in options if each not in taken and not os.path.lexists(root / each))
        taken.add(free)
        yield free


def write_folders(root: Path, folders: Mapping[str, Files]) -> None:
    """After `clear_folders`, under `free_names`. The ledger comes first, so a kill leaves no strays."""
    ledger = {
        name: {file: _digest(_content(source)) for file, source in files.items()}
        for name, files in folders.items()
    }
    if ledger:
        write_file(root / WRITTEN_INDEX, json.dumps({"format": FORMAT, "folders": ledger}))
    for name, files in folders.items():
        for file, source in files.items():
            write_file(root / name / file, _content(source))


def copy_folders(root: Path, sources: Mapping[str, Path]) -> None:
    """In place of the last run's, each under its name or the next that is free."""
    clear_folders(root)
    names = free_names(root, list(sources))
    write_folders(root, {name: files_in(path) for name, path in zip(names, sources.values(), strict=True)})


def _read_ledger(root: Path) -> dict[str, dict[str, str]]:
    path = root / WRITTEN_INDEX
    if not path.exists():
        return {}
    try:
        data = json.loads(read_text(path, 256 << 20))
        if data["format"] != FORMAT:
            raise ValueError(f"format {data['format']!r}")
        return {name: dict(files) for name, files in data["folders"].items() if "\0" not in name}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise OnnxcovError(f"{path}: cannot be read ({cause_of(error)}); delete it") from None


def _prune(root: Path, folders: list[Path]) -> None:
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):  # it holds other files
            while folder != root and folder.is_relative_to(root):
                folder.rmdir()
                folder = folder.parent


def _content(source: Path | bytes) -> bytes:
    return source if isinstance(source, bytes) else source.read_bytes()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
