"""Taking a model's test data out of its archive, to where `verify` looks for it."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from onnxcov.base.errors import ModelError
from onnxcov.sources.archives import open_archive
from onnxcov.sources.checks import check_room, checksum_of
from onnxcov.sources.records import RemoteModel
from onnxcov.sources.target import Target, in_the_way

ALWAYS_ALLOWED_BYTES = 128 << 20
"""Test data may take this much, however small its archive is."""

_TEST_FILE = re.compile(r"(?:.*/)?(test_data_set_\d{1,9}/[\w.-]+\.pb)", re.ASCII)


def data_folder(model: RemoteModel, target: Target) -> str:
    """Beside a model that is alone in its folder; else in a folder named as its stem. Ends in `/`."""
    name, path = PurePosixPath(model.name), target.path(model.name)
    alone = model.alone and all(other == path for other in path.parent.glob("*.onnx"))
    return model.name.removesuffix(name.name) + ("" if alone else f"{name.stem}/")


def unpack_test_data(
    archive: IO[bytes], target: Target, folder: str, earlier: Mapping[str, str]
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
                if found := _TEST_FILE.fullmatch(member.name):
                    check_room(scratch, member.size)
                    if (name := folder + found[1]) in staged:
                        raise ModelError(f"the archive holds {found[1]} twice")
                    staged[name] = scratch / str(len(staged))
                    with staged[name].open("wb") as copy:
                        shutil.copyfileobj(member.file, copy)
        places = {name: target.path(name) for name in staged}
        written = {name: checksum_of(copy) for name, copy in staged.items()}
        for name, place in places.items():
            if not place.exists() or (held := checksum_of(place)) == earlier.get(name):
                continue
            if held != written[name]:
                raise in_the_way(place, edited=name in earlier)
            del written[name]  # it is right, and stays the user's
        for name in written:
            places[name].parent.mkdir(parents=True, exist_ok=True)
            staged[name].replace(places[name])
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return sorted(staged), written
