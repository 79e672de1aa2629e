"""A fetch: an estimate of what is missing, then each model with its external data and test data."""

import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Literal

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.base.privacy import last_part_if_absolute
from onnxcov.sources.checks import free_bytes, refuse_non_archive
from onnxcov.sources.companions import (
    beside,
    data_folder,
    external_locations,
    likely_data,
    loose_test_data,
    own_test_data,
    unpack_test_data,
)
from onnxcov.sources.download import download, with_metadata
from onnxcov.sources.download_folder import DownloadFolder
from onnxcov.sources.http import Client, in_threads
from onnxcov.sources.records import Listed, RemoteFile, RemoteModel, Unlisted


@dataclass(frozen=True)
class ModelEstimate:
    model: RemoteModel
    missing: dict[str, int | None]
    """The bytes still to come of each file, by name; None where the server does not say."""

    @property
    def bytes(self) -> int:
        return sum(size or 0 for size in self.missing.values())


@dataclass(frozen=True)
class Estimate:
    models: tuple[ModelEstimate, ...]
    unlisted: tuple[Unlisted, ...]
    missing: dict[str, int | None]
    """Of all models, with a file that several share counted once."""
    free: int
    max_size: int | None

    @property
    def bytes(self) -> int:
        return sum(size or 0 for size in self.missing.values())

    @property
    def spare(self) -> int:
        return min(self.free, self.free if self.max_size is None else self.max_size) - self.bytes


def estimate_download(
    client: Client,
    listed: Sequence[Listed],
    downloads: DownloadFolder,
    *,
    test_data: bool,
    max_size: int | None,
) -> Estimate:
    models = [entry for entry in listed if isinstance(entry, RemoteModel)]
    per_folder = Counter(model.name.rpartition("/")[0] for model in models)

    def estimate_one(model: RemoteModel) -> ModelEstimate | Unlisted:
        model = replace(model, alone=model.alone and per_folder[model.name.rpartition("/")[0]] == 1)
        try:
            return _estimate_model(client, model, downloads, test_data)
        except (ModelError, OSError) as error:
            return Unlisted(model.name, cause_of(error), model.location)

    results = {model.name: result for model, result in in_threads(estimate_one, models)}
    ordered = [results[entry.name] if isinstance(entry, RemoteModel) else entry for entry in listed]
    planned = tuple(entry for entry in ordered if isinstance(entry, ModelEstimate))
    unlisted = tuple(entry for entry in ordered if isinstance(entry, Unlisted))
    missing = {name: size for each in planned for name, size in each.missing.items()}
    return Estimate(planned, unlisted, missing, free_bytes(downloads.folder), max_size)


def has_test_data(model: RemoteModel, archive: RemoteFile, downloads: DownloadFolder) -> bool:
    receipt, folder = downloads.receipt(archive), data_folder(model, downloads)
    return (receipt.get("stamp"), receipt.get("folder")) == (archive.stamp, folder) and all(
        downloads.path(name).is_file() for name in receipt.get("unpacked", ())
    )


def archive_of(client: Client, model: RemoteModel) -> RemoteFile | None:
    """The archive of test data, under a name of its own, though it never lies in the folder."""
    archive = model.test_archive
    return archive and with_metadata(client, replace(archive, name=f"{model.name}.test_data.tar.gz"))


def _estimate_model(
    client: Client, model: RemoteModel, downloads: DownloadFolder, test_data: bool
) -> ModelEstimate:
    have = downloads.has(model.file)
    wanted = [] if have else [model.file]
    locations = downloads.receipt(model.file).get("data") if have else None
    with suppress(ModelError):  # what cannot be had is reported when it is its turn
        if locations is None:
            wanted += [file for file in likely_data(model) if not downloads.has(file)]
        else:
            data = (with_metadata(client, beside(model, location)) for location in locations)
            wanted += [file for file in data if not downloads.has(file)]
    with suppress(ModelError):
        if test_data and (archive := archive_of(client, model)):
            wanted += [] if has_test_data(model, archive, downloads) else [archive]
        elif test_data:
            loose = (with_metadata(client, file) for file in loose_test_data(model))
            wanted += [file for file in loose if not downloads.has(file)]
    return ModelEstimate(
        model, {f.name: None if f.size is None else f.size - downloads.begun_bytes(f) for f in wanted}
    )


Status = Literal["fetched", "present", "failed", "missing"]
"""`missing` is for a dry run."""


@dataclass(frozen=True)
class Outcome:
    name: str
    location: str
    status: Status
    size: int | None = None
    needed: int = 0
    reason: str = ""
    test_data: bool = False


def dry_run(estimate: Estimate) -> list[Outcome]:
    """The outcomes of a dry run."""
    outcomes = [_outcome(each, "missing" if each.missing else "present") for each in estimate.models]
    return _with_unlisted(outcomes, estimate)


def fetch(
    client: Client,
    estimate: Estimate,
    downloads: DownloadFolder,
    *,
    test_data: bool,
    jobs: int | None,
    advance: Callable[[int], object],
) -> list[Outcome]:
    run = _Run(client, estimate, downloads, advance)

    def fetch_one(planned: ModelEstimate) -> Outcome:
        try:
            brought = run.model(planned.model)
            tested = test_data and run.test_data(planned.model)
        except (OnnxcovError, OSError) as error:
            return _outcome(planned, "failed", cause_of(error))
        return _outcome(planned, "fetched" if brought or planned.missing else "present", test_data=tested)

    return _with_unlisted([outcome for _, outcome in in_threads(fetch_one, estimate.models, jobs)], estimate)


def fetch_alone(client: Client, model: RemoteModel, downloads: DownloadFolder) -> tuple[tuple[str, ...], str]:
    """One model. Gives the locations of its external data, and why its test data did not come, if so."""
    estimate = Estimate((ModelEstimate(model, {}),), (), {}, free_bytes(downloads.folder), None)
    run, no_test_data = _Run(client, estimate, downloads, lambda _amount: None), ""
    run.model(model)
    try:
        if own_test_data(model):
            run.test_data(model)
    except ModelError as error:
        no_test_data = str(error)
        for partial_set in list(downloads.folder.glob("**/test_data_set_*")):
            shutil.rmtree(partial_set, ignore_errors=True)
    return tuple(downloads.receipt(model.file)["data"]), no_test_data


def _outcome(planned: ModelEstimate, status: Status, reason: str = "", *, test_data: bool = False) -> Outcome:
    model = planned.model
    return Outcome(
        model.name,
        last_part_if_absolute(model.location),
        status,
        model.file.size,
        planned.bytes,
        reason,
        test_data,
    )


def _with_unlisted(outcomes: list[Outcome], estimate: Estimate) -> list[Outcome]:
    failed = [
        Outcome(name, last_part_if_absolute(location), "failed", reason=reason)
        for name, reason, location in estimate.unlisted
    ]
    return sorted(outcomes + failed, key=lambda outcome: outcome.name)


class _Run:
    def __init__(
        self, client: Client, estimate: Estimate, downloads: DownloadFolder, advance: Callable[[int], object]
    ) -> None:
        self._client, self._estimate, self._downloads, self._advance = client, estimate, downloads, advance
        self._model_names = {each.model.name for each in estimate.models}
        self._spare = estimate.spare
        self._lock = threading.Lock()

    def model(self, model: RemoteModel) -> bool:
        """Whether anything had to be brought."""
        file, downloads = model.file, self._downloads
        brought = self._bring(file, partial(_accept_model, file=file))
        locations = downloads.receipt(file).get("data")
        if locations is None:
            locations = _locations_if_readable(downloads.path(file.name))
            downloads.write_receipt(file, data=locations)
        for location, least_size in locations.items():
            with _about(f"its external data {location}"):
                data = with_metadata(self._client, beside(model, location))
                if data.name in self._model_names:
                    raise ModelError("another model has that name")
                brought |= self._bring(data, partial(_accept_data, file=data, least_size=least_size))
        return brought

    def test_data(self, model: RemoteModel) -> bool:
        """Whether the model has any."""
        with _about("its test data"):
            archive = archive_of(self._client, model)
            if archive is None:
                files = loose_test_data(model)
                for file in files:
                    self._bring(with_metadata(self._client, file))
                return bool(files)
            if not has_test_data(model, archive, self._downloads):
                self._unpack(archive, data_folder(model, self._downloads))
            return bool(self._downloads.receipt(archive).get("unpacked"))

    def _unpack(self, archive: RemoteFile, folder: str) -> None:
        with self._downloads.unfinished(archive) as content:
            self._download(archive, content, refuse_non_archive)
            try:
                earlier = self._downloads.receipt(archive).get("written_files", {})
                unpacked, written = unpack_test_data(content, self._downloads, folder, earlier)
            finally:
                content.truncate(0)
            self._downloads.write_receipt(archive, folder=folder, unpacked=unpacked, written_files=written)

    def _bring(self, file: RemoteFile, accept: Callable[[Path], object] = lambda _path: None) -> bool:
        if self._downloads.has(file):
            self._downloads.keep_receipt(file)
            return False
        with self._downloads.unfinished(file) as content:
            if self._downloads.has(file):  # another model or run needed it too
                return False
            self._download(file, content, accept)
            self._downloads.finish(file, content)
        return True

    def _download(self, file: RemoteFile, content: IO[bytes], accept: Callable[[Path], object]) -> None:
        counted = self._estimate.missing.get(file.name) is not None
        if not counted and file.size is not None:
            self._claim(file.size - content.seek(0, 2))

        def advance(amount: int) -> None:
            if not counted and file.size is None:
                self._claim(amount)
            with self._lock:
                self._advance(amount)

        download(self._client, file, content, advance, lambda: accept(Path(content.name)))

    def _claim(self, amount: int) -> None:
        """Bytes that the estimate could not know of must fit too."""
        with self._lock:
            if amount > self._spare:
                limited = (
                    self._estimate.max_size is not None and self._estimate.max_size < self._estimate.free
                )
                raise ModelError("it would exceed --max-size" if limited else "it does not fit on the disk")
            self._spare -= amount


@contextmanager
def _about(what: str) -> Iterator[None]:
    try:
        yield
    except (ModelError, OSError) as error:
        raise ModelError(f"{what}: {cause_of(error)}") from None


def _accept_model(path: Path, file: RemoteFile) -> None:
    """With no checksum to go by, a download must at least be what its name says."""
    if not file.checksum and file.name.lower().endswith(".onnx"):
        external_locations(path)
    elif not file.checksum and file.name.lower().endswith("gz"):
        refuse_non_archive(path)


def _accept_data(path: Path, file: RemoteFile, least_size: int) -> None:
    if not file.checksum and (size := path.stat().st_size) < least_size:
        raise ModelError(f"{size:,} bytes where the model needs {least_size:,}")


def _locations_if_readable(path: Path) -> dict[str, int]:
    try:
        return external_locations(path) if path.suffix.lower() == ".onnx" else {}
    except ModelError:  # it is the listed file all the same, and a scan will say what is wrong with it
        return {}
