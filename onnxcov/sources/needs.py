"""What a fetch will have to bring, worked out before it brings anything."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.sources.checks import free_bytes
from onnxcov.sources.companions import beside, likely_data, loose_test_data
from onnxcov.sources.http import Client
from onnxcov.sources.records import Listed, RemoteFile, RemoteModel, Unlisted
from onnxcov.sources.responses import completed
from onnxcov.sources.sample_data import data_folder
from onnxcov.sources.target import Target
from onnxcov.sources.threads import in_threads


@dataclass(frozen=True)
class Need:
    model: RemoteModel
    missing: dict[str, int | None]
    """The bytes still to come of each file, by name; None where the server does not say."""

    @property
    def bytes(self) -> int:
        return sum(size or 0 for size in self.missing.values())


@dataclass(frozen=True)
class Needs:
    needs: tuple[Need, ...]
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


def assess(
    client: Client, listed: Sequence[Listed], target: Target, *, test_data: bool, max_size: int | None
) -> Needs:
    models = [entry for entry in listed if isinstance(entry, RemoteModel)]
    crowds = Counter(model.name.rpartition("/")[0] for model in models)

    def assess_one(model: RemoteModel) -> Need | Unlisted:
        model = replace(model, alone=model.alone and crowds[model.name.rpartition("/")[0]] == 1)
        try:
            return _need(client, model, target, test_data)
        except (ModelError, OSError) as error:
            return Unlisted(model.name, cause_of(error), model.location)

    results = {model.name: result for model, result in in_threads(assess_one, models)}
    ordered = [results[entry.name] if isinstance(entry, RemoteModel) else entry for entry in listed]
    needs = tuple(entry for entry in ordered if isinstance(entry, Need))
    unlisted = tuple(entry for entry in ordered if isinstance(entry, Unlisted))
    missing = {name: size for need in needs for name, size in need.missing.items()}
    return Needs(needs, unlisted, missing, free_bytes(target.folder), max_size)


def has_test_data(model: RemoteModel, archive: RemoteFile, target: Target) -> bool:
    receipt, folder = target.receipt(archive), data_folder(model, target)
    return (receipt.get("stamp"), receipt.get("folder")) == (archive.stamp, folder) and all(
        target.path(name).is_file() for name in receipt.get("unpacked", ())
    )


def archive_of(client: Client, model: RemoteModel) -> RemoteFile | None:
    """The archive of test data, under a name of its own, though it never lies in the folder."""
    archive = model.test_archive
    return archive and completed(client, replace(archive, name=f"{model.name}.test_data.tar.gz"))


def _need(client: Client, model: RemoteModel, target: Target, test_data: bool) -> Need:
    have = target.has(model.file)
    wanted = [] if have else [model.file]
    locations = target.receipt(model.file).get("data") if have else None
    with suppress(ModelError):  # what cannot be had is reported when it is its turn
        if locations is None:
            wanted += [file for file in likely_data(model) if not target.has(file)]
        else:
            data = (completed(client, beside(model, location)) for location in locations)
            wanted += [file for file in data if not target.has(file)]
    with suppress(ModelError):
        if test_data and (archive := archive_of(client, model)):
            wanted += [] if has_test_data(model, archive, target) else [archive]
        elif test_data:
            loose = (completed(client, file) for file in loose_test_data(model))
            wanted += [file for file in loose if not target.has(file)]
    return Need(model, {f.name: None if f.size is None else f.size - target.begun_bytes(f) for f in wanted})
