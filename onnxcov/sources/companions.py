"""The files that belong to a model: its external data, and test data in its repository or an archive."""

import re
import shutil
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import quote, unquote, urljoin

from onnxcov.base.errors import ModelError
from onnxcov.base.links import belongs_to
from onnxcov.sources.archives import open_archive
from onnxcov.sources.checks import check_room, checksum_of
from onnxcov.sources.download_folder import DownloadFolder, overwrite_error
from onnxcov.sources.records import RemoteFile, RemoteModel, safe_name

ALWAYS_ALLOWED_BYTES = 128 << 20
"""Test data may take this much, however small its archive is."""

_ARCHIVED_TEST_FILE = re.compile(r"(?:.*/)?(test_data_set_\d{1,9}/[\w.-]+\.pb)", re.ASCII)
_TEST_FILE = re.compile(r"test_data_set_\d+/[\w.-]+\.pb")
_DATA_ENDING = re.compile(r"(\.onnx)?[._](data|weights?)([._-]\d+)?|\.onnx\.bin")


def external_locations(path: Path) -> dict[str, int]:
    """The files that a model on disk names for its weights, as it spells them, each with its least size."""
    from onnxcov.graph.loading import load_structure
    from onnxcov.graph.walker import all_tensors

    sizes: dict[str, int] = {}
    for tensor in all_tensors(load_structure(path)):
        facts = {entry.key: str(entry.value) for entry in tensor.external_data}
        if tensor.data_location == tensor.EXTERNAL and "location" in facts:
            numbers = (facts.get(key, "") for key in ("offset", "length"))
            end = sum(int(number) for number in numbers if re.fullmatch(r"\d{1,18}", number))
            sizes[facts["location"]] = max(sizes.get(facts["location"], 0), end)
    return dict(sorted(sizes.items()))


def beside(model: RemoteModel, location: str) -> RemoteFile:
    """The file at a relative path from the model, where the model comes from."""
    relative = safe_name(location)
    name = _folder(model.name) + relative
    if name == model.name:
        raise ModelError("it is the model's own file")
    if any(part.startswith(".") for part in relative.split("/")):  # such as .git/config
        raise ModelError("hidden files and folders are not fetched")
    if model.file.local:
        folder = model.file.local.parent
        if not belongs_to(folder / relative, folder):
            raise ModelError(f"the path {relative} leads out of its folder through a link")
        return RemoteFile(name, (), local=folder / relative)
    urls = tuple(urljoin(url, quote(relative)) for url in model.file.urls)
    if model.neighbours is None:
        return RemoteFile(name, urls)
    if (listed := next(_neighbours(model, urls[0]), None)) and listed.urls == urls:
        return replace(listed, name=name)
    raise ModelError("the repository does not have it")


def likely_data(model: RemoteModel) -> list[RemoteFile]:
    """Going by names, before the model has come and can say: x.onnx_data, x.onnx.data, x.data."""
    if not model.neighbours:
        return []
    stem = model.file.urls[0][: -len(".onnx")]
    return [
        replace(file, name=_folder(model.name) + file.name.rpartition("/")[2])
        for file in _neighbours(model, stem)
        if _DATA_ENDING.fullmatch(file.urls[0][len(stem) :])
    ]


def loose_test_data(model: RemoteModel) -> list[RemoteFile]:
    """The test_data_set_* beside the model or in the folder of its stem, in a repository or on disk."""
    stem = Path(model.file.local or model.file.urls[0]).stem
    for inner in (f"{stem}/", ""):
        if model.file.local:
            folder = model.file.local.parent / inner
            found = [path.relative_to(folder).as_posix() for path in folder.glob("test_data_set_*/*.pb")]
        else:
            start = _folder(model.file.urls[0]) + inner
            found = [file.urls[0][len(start) :] for file in _neighbours(model, f"{start}test_data_set_")]
        if paths := sorted(filter(_TEST_FILE.fullmatch, found)):
            place = _folder(model.name) + (inner and f"{Path(model.name).stem}/")
            source = inner if model.file.local else unquote(inner)
            return [replace(beside(model, source + path), name=place + path) for path in paths]
    return []


def own_test_data(model: RemoteModel) -> list[RemoteFile]:
    """Its archive or its loose files. Those beside several models may be another's, and are left out."""
    if model.test_archive:
        return [model.test_archive]
    files, folder = loose_test_data(model), _folder(model.name)
    is_beside = any(file.name.startswith(f"{folder}test_data_set_") for file in files)
    return [] if is_beside and _models_in_its_folder(model) > 1 else files


def _models_in_its_folder(model: RemoteModel) -> int:
    if model.file.local:
        return len(list(model.file.local.parent.glob("*.onnx")))
    folder = _folder(model.file.urls[0])
    names = (file.urls[0][len(folder) :] for file in _neighbours(model, folder))
    return sum("/" not in name and name.lower().endswith(".onnx") for name in names)


def near_files_only() -> Callable[[RemoteModel], RemoteModel]:
    """Cuts models' neighbours down to what they can use, as a repository may list thousands of files."""
    known: dict[str, tuple[RemoteFile, ...]] = {}

    def narrow(model: RemoteModel) -> RemoteModel:
        if model.neighbours is None:
            return model
        if (folder := _folder(model.file.urls[0])) not in known:
            below = list(_neighbours(model, folder))
            models = {file for file in below if file.name.lower().endswith(".onnx")}
            two = [file for file in below if file in models and _folder(file.urls[0]) == folder][:2]
            known[folder] = tuple(file for file in below if file not in models or file in two)
        return replace(model, neighbours=known[folder])

    return narrow


def _neighbours(model: RemoteModel, start: str) -> Iterator[RemoteFile]:
    files = model.neighbours or ()
    index = bisect_left(files, start, key=lambda file: file.urls[0])
    while index < len(files) and files[index].urls[0].startswith(start):
        yield files[index]
        index += 1


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1]


def data_folder(model: RemoteModel, downloads: DownloadFolder) -> str:
    """Beside a model that is alone in its folder; else in a folder named as its stem. Ends in `/`."""
    name, path = PurePosixPath(model.name), downloads.path(model.name)
    alone = model.alone and all(other == path for other in path.parent.glob("*.onnx"))
    return model.name.removesuffix(name.name) + ("" if alone else f"{name.stem}/")


def unpack_test_data(
    archive: IO[bytes], downloads: DownloadFolder, folder: str, earlier: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The names of the test files, and the checksums of those that this or an `earlier` fetch wrote.

    Nothing is written unless the whole archive is sound, and no file of the user's is in the way.
    """
    size = archive.seek(0, 2)
    archive.seek(0)
    scratch = Path(archive.name).with_suffix(".unpacked")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    staged: dict[str, Path] = {}
    try:
        with open_archive(archive, size, strict=True, always_allowed=ALWAYS_ALLOWED_BYTES) as members:
            for member in members:
                if found := _ARCHIVED_TEST_FILE.fullmatch(member.name):
                    check_room(scratch, member.size)
                    if (name := folder + found[1]) in staged:
                        raise ModelError(f"the archive holds {found[1]} twice")
                    staged[name] = scratch / str(len(staged))
                    with staged[name].open("wb") as copy:
                        shutil.copyfileobj(member.file, copy)
        places = {name: downloads.path(name) for name in staged}
        written = {name: checksum_of(copy) for name, copy in staged.items()}
        for name, place in places.items():
            if not place.exists() or (held := checksum_of(place)) == earlier.get(name):
                continue
            if held != written[name]:
                raise overwrite_error(place, edited=name in earlier)
            del written[name]  # it is right, and stays the user's
        for name in written:
            places[name].parent.mkdir(parents=True, exist_ok=True)
            staged[name].replace(places[name])
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return sorted(staged), written
