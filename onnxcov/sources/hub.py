"""Listing the models of a Hugging Face repository or organisation."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urljoin

from onnxcov.base.errors import ModelError
from onnxcov.base.wording import printable, some_of
from onnxcov.sources.http import Client, UnreachableError, host_of, in_threads, is_url
from onnxcov.sources.hub_addresses import NAME, HubSource
from onnxcov.sources.hub_cache import cached_models
from onnxcov.sources.records import Listed, RemoteFile, RemoteModel, Unlisted, chosen, safe_name

MAX_PAGES = 2000
MAX_PAGE_BYTES = 128 << 20

_UNSAFE = "its path in the listing could lead out of the folder"


class Hub:
    """Lists each repository once, however many sources name it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._trees: dict[str, dict[str, Listed]] = {}

    def models(self, source: HubSource) -> list[Listed]:
        """At least one model, or an error that says why there is none."""
        if self._client.offline:
            return cached_models(source)
        found = self._of_repository(source) if source.repository else self._of_owner(source)
        if found:
            return found
        if source.repository and (paths := list(self._trees[source.folder])):
            raise ModelError(f"no model matches {source.glob}; it has {some_of(paths, 3)}")
        raise ModelError(
            f"the Hub lists no .onnx file there{f' that matches {source.glob}' * bool(source.glob)}"
        )

    def _of_owner(self, source: HubSource) -> list[Listed]:
        def list_one(repository: HubSource) -> list[Listed]:
            try:
                return self._of_repository(repository)
            except UnreachableError:
                raise
            except ModelError as error:
                name = repository.web_path
                return [Unlisted(name, str(error), f"hf:{name}")]

        # `full` adds each repository's file names, which saves a call for those without ONNX files.
        entries = self._entries(f"api/{source.kind}?author={source.owner}&full=true&limit=1000")
        ids = {str(entry.get("id")) for entry in entries if _may_hold_onnx(entry.get("siblings"))}
        repositories = [
            replace(source, owner=found[1], repository=found[2])
            for name in sorted(ids)
            if (found := re.fullmatch(f"({NAME})/({NAME})", name, re.ASCII))
        ]
        parts = dict(in_threads(list_one, repositories))
        return [entry for repository in repositories for entry in parts[repository]]

    def _of_repository(self, source: HubSource) -> list[Listed]:
        if source.folder not in self._trees:
            self._trees[source.folder] = self._list_tree(source)
        tree = self._trees[source.folder]
        return [tree[path] for path in chosen(tree, source.glob)]

    def _list_tree(self, source: HubSource) -> dict[str, Listed]:
        """The repository's models by path."""
        revision = quote(source.revision, safe="")
        entries = self._entries(f"api/{source.kind}/{source.repository_id}/tree/{revision}?recursive=true")
        listed = {str(entry.get("path")): entry for entry in entries if entry.get("type") == "file"}
        base = f"{self._client.endpoint}/{source.web_path}/resolve/{revision}/"
        files = {
            path: _listed_file(f"{source.folder}/{path}", base + quote(path), entry)
            for path, entry in listed.items()
            if _is_plain(path)
        }
        neighbours = tuple(sorted(files.values(), key=lambda file: file.urls))
        return {
            path: RemoteModel(files[path], source.location(path), neighbours=neighbours)
            if path in files
            else Unlisted(printable(f"{source.folder}/{path}"), _UNSAFE, printable(source.location(path)))
            for path in sorted(listed)
            if path.lower().endswith(".onnx")
        }

    def _entries(self, query: str) -> Iterator[dict[str, Any]]:
        url, seen = f"{self._client.endpoint}/{query}", set[str]()
        while url:
            if url in seen or len(seen) >= MAX_PAGES or not is_url(url):
                raise ModelError(f"the pages of the listing from {host_of(self._client.endpoint)} never end")
            seen.add(url)
            entries, url = self._page(url)
            yield from entries

    def _page(self, url: str) -> tuple[list[dict[str, Any]], str]:
        def attempt() -> tuple[bytes, str]:
            with self._client.get(url, {"Accept-Encoding": "gzip"}) as response:
                following = response.links.get("next", {}).get("url")
                body = self._client.body(response, MAX_PAGE_BYTES, decode=True)
                return body, urljoin(response.url, following) if following else ""

        try:
            body, following = self._client.retrying(attempt)
            entries = json.loads(body)
        except (ValueError, RecursionError):
            entries, following = None, ""
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise ModelError(f"{host_of(url)} does not answer with a listing; check HF_ENDPOINT")
        return entries, following


def _may_hold_onnx(siblings: object) -> bool:
    return not isinstance(siblings, list) or any(".onnx" in str(sibling).lower() for sibling in siblings)


def _is_plain(path: str) -> bool:
    try:
        return safe_name(path) == path
    except ModelError:
        return False


def _listed_file(name: str, url: str, entry: dict[str, Any]) -> RemoteFile:
    lfs = entry.get("lfs")
    facts = lfs if isinstance(lfs, dict) else entry
    size, oid = facts.get("size", entry.get("size")), str(facts.get("oid"))
    return RemoteFile(
        name,
        (url,),
        size if isinstance(size, int) and size >= 0 else None,
        # A gated repository's listing has stars in place of the checksum.
        sha256=oid if facts is lfs and re.fullmatch("[0-9a-f]{64}", oid) else "",
        git_id=oid if facts is entry and re.fullmatch("[0-9a-f]{40}", oid) else "",
    )
