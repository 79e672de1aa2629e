"""The files of any mix of sources, for a scan."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.parsing import is_remote
from onnxcov.base.privacy import without_secrets
from onnxcov.base.wording import some_of
from onnxcov.sources.checks import check_content
from onnxcov.sources.local import family_and_group, find_local, is_manifest, local_model_file
from onnxcov.sources.records import Access, Addresses, Listed, Listing, ModelFile, RemoteModel, Unlisted


def find_models(
    sources: Sequence[str], manifest: Path | None, wants: Callable[[str], bool], access: Access
) -> list[Listing]:
    """Remote sources and manifests form one listing, named as `fetch` would name their files."""
    listed = [source for source in sources if is_remote(source) or is_manifest(source)]
    listings = find_local([source for source in sources if source not in listed])
    if listed or manifest:
        from onnxcov.sources.catalogue import list_models
        from onnxcov.sources.http import Client

        models = list_models(
            Client(access.timeout, access.note), listed, manifest, wants, confirm_checksums=True
        )
        if names := [model.name for model in models if wants(model.name) and _is_unconfirmed(model)]:
            access.note(
                f"Checksum not confirmed, as only `fetch` reads all of a large file: {some_of(names, 3)}"
            )
        title = some_of([*map(without_secrets, listed), *([str(manifest)] if manifest else [])], 3)
        listings.append(Listing(title, tuple(map(_model_file, models))))
    return listings


def _is_unconfirmed(model: Listed) -> bool:
    if isinstance(model, Unlisted):
        return False
    return model.file.unconfirmed and not model.file.local and not model.file.hashed_by_scan


def _model_file(model: Listed) -> ModelFile:
    if isinstance(model, Unlisted):
        return ModelFile(model.name, model.location, problem=model.reason)
    file = model.file
    if file.local:
        found = local_model_file(Path(model.location), model.name, "")
        try:
            if not found.problem and (file.sha256 or file.size is not None):
                with file.local.open("rb") as content:
                    check_content(content, file)
        except (ModelError, OSError) as error:
            found = replace(found, problem=cause_of(error))
    else:
        # A manifest's checksum stays as it is when the file changes; only the server can show that.
        stamp = (
            file.validator and f"{file.sha256}:{file.size}:{file.validator}"
            if file.unconfirmed
            else file.stamp
        )
        found = ModelFile(
            model.name, model.location, file.size, stamp, remote=file, addresses=_addresses(model)
        )
    family, group = family_and_group(model.name)
    return replace(found, family=model.family or family, group=model.group or group, weight=model.weight)


def _addresses(model: RemoteModel) -> Addresses | None:
    """None where its location says it all."""
    mirrors, archive = tuple(map(without_secrets, model.file.urls)), model.test_archive
    if model.location.startswith("zoo:"):
        return None
    if archive and archive.urls:
        return Addresses(mirrors, tuple(map(without_secrets, archive.urls)), archive.size, archive.sha256)
    return Addresses(mirrors) if len(mirrors) > 1 else None


def with_distinct_names(listings: Sequence[Listing], taken: Mapping[str, str]) -> list[ModelFile]:
    """Each location once. Sources whose names clash, with each other or with `taken`, get more of the path.

    `taken` gives the name of each location that has one already, which it keeps.
    """
    seen: set[str] = set()
    kept: list[ModelFile] = []
    new: list[list[ModelFile]] = [[] for _ in listings]
    for listing, files in zip(listings, new, strict=True):
        for file in listing.files:
            if file.location in taken and file.location not in seen:
                kept.append(replace(file, name=taken[file.location]))
            elif file.location not in seen:
                files.append(file)
            seen.add(file.location)
    unused = [list(listing.above) for listing in listings]
    while clashing := [index for index in _clashing(new, set(taken.values())) if unused[index]]:
        for index in clashing:
            folder = unused[index].pop()
            new[index] = [replace(file, name=f"{folder}/{file.name}") for file in new[index]]
    names = set(taken.values())
    for file in (file for files in new for file in files):
        kept.append(replace(file, name=file.location) if file.name in names else file)
        names.add(kept[-1].name)
    return kept


def _clashing(sources: Sequence[Sequence[ModelFile]], taken: set[str]) -> set[int]:
    owners = defaultdict(set)
    for index, files in enumerate(sources):
        for file in files:
            owners[file.name].add(index)
    return {index for name, some in owners.items() if len(some) > 1 or name in taken for index in some}
