"""The models in the Hugging Face cache on this disk, which stands in for the Hub when that is offline."""

import re
from dataclasses import replace
from pathlib import Path

from onnxcov.base.errors import ModelError
from onnxcov.sources.hub_addresses import HubSource, parse_hub_address
from onnxcov.sources.hub_settings import cache_folder
from onnxcov.sources.records import Listed, RemoteFile, RemoteModel, chosen, safe_name


def cached_models(source: HubSource) -> list[Listed]:
    """At least one, named as the Hub's listing names them."""
    repositories = [source]
    if not source.repository:
        start = _folder_name(source)
        names = sorted(path.name.removeprefix(start) for path in cache_folder().glob(f"{start}*"))
        repositories = [replace(source, repository=name) for name in names]
    found: list[Listed] = []
    for repository in repositories:
        if snapshot := _snapshot(repository):
            files = {
                path.relative_to(snapshot).as_posix(): path
                for path in sorted(snapshot.rglob("*"))
                if path.suffix.lower() == ".onnx" and path.is_file()
            }
            for path in chosen(files, source.glob):
                file = RemoteFile(f"{repository.folder}/{path}", (), local=files[path])
                found.append(RemoteModel(file, str(files[path])))
    if not found:
        raise ModelError(
            "HF_HUB_OFFLINE is set, and the Hub's cache has no such model; unset it to go online"
        )
    return found


def from_cache(model: RemoteModel, endpoint: str) -> RemoteModel:
    """A model that is listed by its addresses, as the cache's copy if there is one."""
    for url in model.file.urls:
        source = parse_hub_address(url, endpoint)
        if source and source.glob and (snapshot := _snapshot(source)):
            path = snapshot / safe_name(source.glob)
            if path.is_file():
                return replace(model, file=replace(model.file, urls=(), local=path), location=str(path))
    return model


def _snapshot(source: HubSource) -> Path | None:
    folder, commit = cache_folder() / _folder_name(source), source.revision
    try:
        if (reference := folder / "refs" / safe_name(source.revision)).is_file():
            commit = reference.read_text(errors="replace").strip()
    except OSError:
        return None
    snapshot = folder / "snapshots" / commit
    return snapshot if re.fullmatch("[0-9a-f]{40}", commit) and snapshot.is_dir() else None


def _folder_name(source: HubSource) -> str:
    return f"{source.kind}--{source.owner}--{source.repository}"
