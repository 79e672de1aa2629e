"""A census's remote models, each on this disk only while it is needed."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from onnxcov.base.errors import ChangedError, ModelError, OnnxcovError, cause_of
from onnxcov.base.files import write_file
from onnxcov.base.scratch import lock
from onnxcov.base.wording import counted
from onnxcov.sources.archives import is_archive, unpack
from onnxcov.sources.catalogue import list_again
from onnxcov.sources.companions import beside, likely_data, near_files_only, own_test_data
from onnxcov.sources.download import with_metadata
from onnxcov.sources.download_folder import DownloadFolder
from onnxcov.sources.fetching import fetch_alone
from onnxcov.sources.http import Client
from onnxcov.sources.records import Downloaded, RemoteModel, Scanned, Unlisted, path_below, with_checksum

_CHANGED = "it has changed since the scan; scan again"
_RECORD = "downloaded.json"


def find_scanned(
    client: Client, scanned: Mapping[str, Scanned], manifest: Path | None
) -> dict[str, RemoteModel | ModelError]:
    """By location: each model with what its download must be, or why it cannot be had."""
    listed = list_again(client, {location: each.addresses for location, each in scanned.items()}, manifest)
    found: dict[str, RemoteModel | ModelError] = {}
    narrow = near_files_only()
    for location, model in listed.items():
        try:
            if isinstance(model, Unlisted):
                raise ModelError(model.reason)
            found[location] = _as_scanned(narrow(model), scanned[location])
        except ModelError as error:
            found[location] = error
    return found


def _as_scanned(model: RemoteModel, scanned: Scanned) -> RemoteModel:
    """Where the scan knew no checksum, `validator` is what the server said then."""
    file = replace(model.file, name=scanned.name.rpartition("/")[2])
    sha256, git_id, validator = re.fullmatch(  # type: ignore[union-attr]
        r"([0-9a-f]{64})(?::.*)?|([0-9a-f]{40})|\d+:(.*)|.*", scanned.stamp, re.DOTALL
    ).groups("")
    try:
        file = with_checksum(file, scanned.size, sha256)
    except ModelError:
        raise ChangedError(_CHANGED) from None
    if git_id and not file.local and file.git_id != git_id:
        raise ChangedError(_CHANGED)
    return replace(model, file=replace(file, validator=validator))


def download_model(model: RemoteModel, member: str, home: Path) -> Path:
    """The model's file under `home`, with its weights and test data. Several workers may ask at once."""
    home.mkdir(parents=True, exist_ok=True)
    files, unpacked = DownloadFolder(home / "files"), home / "unpacked"
    with (home / "lock").open("ab") as turn:
        lock(turn)
        if not downloaded_in(home):
            try:
                write_file(home / _RECORD, msgspec.json.encode(_download(_client(), model, files, unpacked)))
            except ModelError:
                raise
            except (OnnxcovError, OSError) as error:
                raise ModelError(cause_of(error)) from None
    if not is_archive(model.name):
        return files.path(model.name)
    if member:
        return path_below(unpacked, member)
    if len(inside := [path for path in unpacked.rglob("*") if path.suffix.lower() == ".onnx"]) != 1:
        raise ModelError(f"its archive holds {counted(len(inside), 'model')}; scan it")
    return inside[0]


@cache
def _client() -> Client:
    """A worker's. A long run must outlast a short outage, after which all later models would fail at once."""
    return Client(patient=True)


def _download(client: Client, model: RemoteModel, files: DownloadFolder, unpacked: Path) -> Downloaded:
    model = _as_it_is_now(client, model)
    data, no_test_data = fetch_alone(client, model, files)
    if is_archive(model.name):
        unpack(files.path(model.name), unpacked)
        files.path(model.name).unlink()
    return Downloaded("" if no_test_data else _stamp(client, model, data), data, no_test_data)


def confirm_model(model: RemoteModel, home: Path) -> RemoteModel:
    """For one whose graph alone is read: it is refused and recorded as a download would be."""
    client = _client()
    model = _as_it_is_now(client, model)
    data = tuple(file.name for file in likely_data(model))
    stamp = ""
    with suppress(ModelError):  # its test data is not needed
        stamp = _stamp(client, model, data)
    write_file(home / _RECORD, msgspec.json.encode(Downloaded(stamp, data, "")))
    return model


def downloaded_in(home: Path) -> Downloaded | None:
    record = home / _RECORD
    return msgspec.json.decode(record.read_bytes(), type=Downloaded) if record.exists() else None


def is_unchanged(client: Client, model: RemoteModel, earlier: Downloaded) -> bool:
    """Whether another download would bring the same files. It is not, where nothing would show a change."""
    try:
        return bool(earlier.stamp) and earlier.stamp == _stamp(
            client, _as_it_is_now(client, model), earlier.data
        )
    except (ModelError, OSError):
        return False


def _as_it_is_now(client: Client, model: RemoteModel) -> RemoteModel:
    """Refuses one that its server has replaced. A checksum shows that once the file has come."""
    then = model.file
    now = with_metadata(client, replace(then, validator="", size=then.size if then.checksum else None))
    if not then.checksum and (then.size not in (None, now.size) or then.validator not in ("", now.validator)):
        raise ChangedError(_CHANGED)
    return replace(model, file=now)


def _stamp(client: Client, model: RemoteModel, data: Iterable[str]) -> str:
    files = [model.file, *(beside(model, location) for location in data), *own_test_data(model)]
    stamps = [with_metadata(client, file).stamp for file in files]
    return hashlib.sha256("\n".join(stamps).encode(errors="replace")).hexdigest() if all(stamps) else ""
