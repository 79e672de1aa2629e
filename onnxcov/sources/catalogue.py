"""From what the user typed to the models that it stands for."""

import hashlib
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.base.parsing import is_remote
from onnxcov.base.privacy import without_secrets
from onnxcov.base.wording import did_you_mean
from onnxcov.sources.download import probed, with_metadata
from onnxcov.sources.http import Client, host_of, in_threads, is_url
from onnxcov.sources.hub import Hub
from onnxcov.sources.hub_addresses import (
    download_address,
    is_folder_page,
    parse_hub_address,
    parse_hub_source,
)
from onnxcov.sources.hub_cache import from_cache
from onnxcov.sources.local import MODEL_SUFFIXES, SHARED_SUFFIXES, find_local
from onnxcov.sources.manifest import Entry, Manifest, read_manifest, zoo_manifest_path
from onnxcov.sources.records import (
    Addresses,
    Listed,
    RemoteFile,
    RemoteModel,
    Unlisted,
    chosen,
    path_below,
    safe_name,
    with_checksum,
)


def list_models(
    client: Client,
    sources: Sequence[str],
    manifest: Path | None = None,
    wants: Callable[[str], bool] = lambda _name: True,
    *,
    confirm_checksums: bool = False,
) -> list[Listed]:
    """The models of remote sources and manifests, each once, by name. Servers are asked about wanted ones.

    `manifest` takes the place of the zoo's for `zoo:` sources. Without any, it is one more source.
    With `confirm_checksums`, for a reader that hashes no whole file, a listed checksum saves no request.
    """
    for_zoo = any(source.lower().startswith("zoo:") for source in sources)
    resolver = _Resolver(client, manifest if for_zoo else None)
    try:
        found = [entry for source in sources for entry in resolver.source(source)]
        if manifest and not for_zoo:
            found += resolver.manifest(read_manifest(manifest))
    except OnnxcovError as error:  # it may quote any cell of a manifest
        raise OnnxcovError(without_secrets(str(error))) from None
    named = with_distinct_file_names(found)
    if client.offline:
        named = [_offline(entry, client) if wants(entry.name) else entry for entry in named]
    wanted = [entry for entry in named if wants(entry.name)]

    def probe(model: RemoteModel) -> Listed:
        try:
            ask = with_metadata if model.file.local else probed
            return replace(model, file=ask(client, model.file))
        except (ModelError, OSError) as error:
            return Unlisted(model.name, cause_of(error), model.location)

    def is_known(file: RemoteFile) -> bool:
        return file.size is not None and bool(file.stamp) and not (confirm_checksums and file.unconfirmed)

    unknown = [model for model in wanted if isinstance(model, RemoteModel) and not is_known(model.file)]
    known = {model.location: entry for model, entry in in_threads(probe, unknown)}
    return sorted((known.get(entry.location, entry) for entry in named), key=lambda entry: entry.name)


def list_again(
    client: Client, locations: Mapping[str, Addresses | None], manifest: Path | None
) -> dict[str, Listed]:
    """The model at each of a census's locations. Only the Hub's listings are asked for.

    A census has no passwords or signatures, which the `manifest` that was scanned can add again.
    """
    resolver = _Resolver(client, None)
    given = list_models(client, [], manifest, lambda _name: False) if manifest else []
    known = {entry.location: entry for entry in given if isinstance(entry, RemoteModel)}
    groups = defaultdict(list)  # one thread for each repository, so that none is listed twice
    for location in locations:
        groups[re.sub(r"(?s)^(zoo|hf:[^:]*):.*", r"\1", location)].append(location)

    def list_group(group: list[str]) -> dict[str, Listed]:
        found = {place: known.get(place) or resolver.scanned(place, locations[place]) for place in group}
        return {place: _offline(each, client) for place, each in found.items()} if client.offline else found

    parts = in_threads(list_group, list(groups.values()))
    return {location: entry for _, part in parts for location, entry in part.items()}


def _offline(entry: Listed, client: Client) -> Listed:
    if isinstance(entry, Unlisted):
        return entry
    try:
        return from_cache(entry, client.endpoint)
    except (ModelError, OSError) as error:
        return Unlisted(entry.name, cause_of(error), entry.location)


class _Resolver:
    def __init__(self, client: Client, zoo_manifest: Path | None) -> None:
        self._client = client
        self._hub = Hub(client)
        self._own_zoo = zoo_manifest

    def source(self, source: str) -> list[Listed]:
        if not is_remote(source):
            return self.manifest(read_manifest(Path(source).expanduser()))
        try:
            return self._remote((source,))
        except ModelError as error:
            raise OnnxcovError(f"{without_secrets(source)}: {error}") from None

    def manifest(self, manifest: Manifest) -> list[Listed]:
        return [listed for entry in manifest.entries for listed in self._entry(manifest, entry)]

    def scanned(self, location: str, addresses: Addresses | None) -> Listed:
        addresses = addresses or Addresses()
        try:
            if not is_remote(location):
                raise ModelError("its location is no source; scan again")
            if location.startswith("hf:") and not parse_hub_source(location).glob:
                raise ModelError(f"the census names no file of it; see: onnxcov scan {shlex.quote(location)}")
            first, *others = self._remote(
                addresses.mirrors if is_url(location) and addresses.mirrors else (location,)
            )
            if others:
                raise ModelError("its location stands for several models; scan again")
        except OnnxcovError as error:
            return Unlisted(location, without_secrets(str(error)), location)
        if isinstance(first, Unlisted) or not addresses.test_data:
            return first
        archive = RemoteFile("", addresses.test_data, addresses.test_data_size, addresses.test_data_sha256)
        return replace(first, test_archive=archive)

    def _remote(self, sources: tuple[str, ...]) -> list[Listed]:
        scheme, _, rest = sources[0].partition(":")
        if scheme.lower() == "zoo":
            return self._from_zoo(rest)
        if scheme.lower() == "hf":
            return self._hub.models(parse_hub_source(sources[0]))
        if not is_url(sources[0]):
            raise OnnxcovError(f"{without_secrets(sources[0])}: not an http:// or https:// address")
        if re.search(r"[?&]~[0-9a-f]{10}(&|$)", sources[0]):  # the server might answer with another file
            raise ModelError("a digest stands for a part of this address; give the whole of it")
        client, endpoint = self._client, self._client.endpoint
        is_page = client.is_any_hub(sources[0]) and is_folder_page(sources[0], endpoint)
        if is_page and len(sources) == 1 and (source := parse_hub_address(sources[0], endpoint)):
            return self._hub.models(source)
        urls = (download_address(url, endpoint) if client.is_any_hub(url) else url for url in sources)
        return [_url_model(tuple(urls))]

    @cached_property
    def _zoo(self) -> tuple[Manifest, dict[str, Entry], Counter[str]]:
        manifest = read_manifest(self._own_zoo or zoo_manifest_path())
        entries = {entry.name or without_secrets(entry.sources[0]): entry for entry in manifest.entries}
        for entry in manifest.entries:
            if entry.sources[0].lower().startswith("zoo:"):
                raise entry.error("a manifest that stands in for the zoo's cannot have zoo: sources itself")
        return manifest, entries, Counter(path.rpartition("/")[0] for path in entries)

    def _from_zoo(self, glob: str) -> list[Listed]:
        manifest, entries, per_folder = self._zoo
        if glob in manifest.unavailable:
            return [Unlisted(glob, "the zoo publishes its operator counts, but no file", f"zoo:{glob}")]
        found = []
        for path in chosen(entries, glob):
            for listed in self._entry(manifest, entries[path]):
                if isinstance(listed, RemoteModel):
                    listed = replace(listed, alone=per_folder[path.rpartition("/")[0]] == 1)
                    if not self._own_zoo:  # the zoo's manifest is the zoo's own listing
                        listed = replace(
                            listed, location=f"zoo:{path}", file=replace(listed.file, unconfirmed=False)
                        )
                found.append(listed)
        if not found:
            hint = did_you_mean(glob, (path.rpartition("/")[2] for path in entries))
            raise OnnxcovError(f"zoo:{glob} matches no model{hint or f'; names look like {max(entries)}'}")
        return found

    def _entry(self, manifest: Manifest, entry: Entry) -> list[Listed]:
        source = entry.sources[0]
        try:
            found = self._remote(entry.sources) if is_remote(source) else self._relative(manifest, source)
        except ModelError as error:  # a server's answer, which must not stop the other entries
            location = without_secrets(source)
            return [Unlisted(entry.name or location, str(error), location)]
        except OnnxcovError as error:
            raise entry.error(str(error)) from None
        if len(found) > 1 and (entry.name or entry.sha256 or entry.size is not None or entry.test_data):
            raise entry.error(
                f"{source} is {len(found):,} models, but name, size, sha256 and test_data are for one"
            )
        archive = self._test_archive(manifest, entry.test_data) if entry.test_data else None
        return [_described(one, entry, archive) if isinstance(one, RemoteModel) else one for one in found]

    def _relative(self, manifest: Manifest, path: str) -> list[Listed]:
        if manifest.mirrors:
            urls = self._mirrored(manifest, path)
            return [RemoteModel(RemoteFile(path, urls), without_secrets(urls[0]))]
        folder = manifest.path.parent.resolve()
        try:
            files = find_local([str(path_below(folder, path))])[0].files
            below = f"{path}/" if (folder / path).is_dir() else path[: path.rfind("/") + 1]
            places = {below + file.name: path_below(folder, below + file.name) for file in files}
        except ModelError as error:
            raise OnnxcovError(str(error)) from None
        if not files:
            raise OnnxcovError(f"{path} holds no model")
        return [
            RemoteModel(RemoteFile(name, (), local=place), file.location, above=folder.parts[1:])
            for (name, place), file in zip(places.items(), files, strict=True)
        ]

    def _mirrored(self, manifest: Manifest, path: str) -> tuple[str, ...]:
        quoted = quote(path)
        file = quoted.rpartition("/")[2]
        stem = file.removesuffix(".tar.gz").removesuffix(".onnx")
        fields = {"hub": self._client.endpoint, "path": quoted, "file": file, "stem": stem}
        return tuple(
            re.sub(r"{(\w+)}", lambda found: fields[found[1]], mirror) for mirror in manifest.mirrors
        )

    def _test_archive(self, manifest: Manifest, entry: Entry) -> RemoteFile:
        if is_remote(entry.sources[0]) and not is_url(entry.sources[0]):
            raise entry.error("test_data must be the URL or path of a .tar.gz archive")
        first, *others = self._entry(manifest, entry)
        if others or not isinstance(first, RemoteModel):
            raise entry.error("test_data must be one .tar.gz archive")
        return first.file


def _url_model(urls: tuple[str, ...]) -> RemoteModel:
    location = without_secrets(urls[0])
    *folders, name = [_plain(part) for part in urlsplit(location).path.rstrip("/").split("/")]
    # The outermost folder tells apart even addresses that differ in their query alone.
    digest = hashlib.sha256(location.encode(errors="replace")).hexdigest()[:8]
    above = (digest, _plain(host_of(urls[0])), *filter(None, folders))
    return RemoteModel(RemoteFile(_model_name(name or "model"), urls), location, above=above)


def _plain(part: str) -> str:
    """One part of an address as a file name that every system takes."""
    return re.sub(r'[\x00-\x1f\ud800-\udfff/\\:*?"<>|]|^\.', "_", unquote(part))[-200:]


def _model_name(name: str, original: str = ".onnx") -> str:
    """With an ending that a scan of the folder will look for."""
    if name.lower().endswith(MODEL_SUFFIXES + SHARED_SUFFIXES):
        return name
    return name + (".tar.gz" if original.endswith(".tar.gz") else PurePosixPath(original).suffix or original)


def _described(model: RemoteModel, entry: Entry, archive: RemoteFile | None) -> Listed:
    """The model with what its entry in a manifest adds."""
    file = model.file
    name = safe_name(_model_name(entry.name, file.name)) if entry.name else file.name
    try:
        file = with_checksum(file, entry.size, entry.sha256)
    except ModelError as error:
        return Unlisted(name, str(error), model.location)
    return replace(
        model,
        file=replace(file, name=name),
        group=entry.group or model.group,
        family=entry.family or model.family,
        weight=entry.weight,
        above=() if entry.name else model.above,
        test_archive=archive or model.test_archive,
    )


def with_distinct_file_names(found: Sequence[Listed]) -> list[Listed]:
    """Each location once, as it was first listed. Where names clash, they get more of the path."""
    first: dict[str, Listed] = {}
    for entry in found:
        first[entry.location] = _with_checksum_of(first.get(entry.location, entry), entry)
    entries = list(first.values())
    while True:
        holders = Counter(entry.name.lower() for entry in entries)  # some file systems ignore case
        longer = [_longer(entry) if holders[entry.name.lower()] > 1 else entry for entry in entries]
        if all(new is old for new, old in zip(longer, entries, strict=True)):
            break
        entries = longer
    owners: dict[str, str] = {}
    return [
        entry
        if (owner := owners.setdefault(entry.name, entry.location)) == entry.location
        else Unlisted(entry.location, f"its name {entry.name} is taken by {owner}", entry.location)
        for entry in entries
    ]


def _with_checksum_of(first: Listed, again: Listed) -> Listed:
    """A size or checksum holds wherever the model is listed with it."""
    if first is again or isinstance(first, Unlisted):
        return first
    if isinstance(again, Unlisted):
        return again._replace(name=first.name)
    try:
        return replace(first, file=with_checksum(first.file, again.file.size, again.file.sha256))
    except ModelError as error:
        return Unlisted(first.name, str(error), first.location)


def _longer(entry: Listed) -> Listed:
    if not isinstance(entry, RemoteModel) or not entry.above:
        return entry
    file = replace(entry.file, name=f"{entry.above[-1]}/{entry.name}")
    return replace(entry, file=file, above=entry.above[:-1])
