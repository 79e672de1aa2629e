"""The ways to name a place on the Hugging Face Hub: hf:OWNER/REPO, hf:// and a page's address."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from onnxcov.base.errors import OnnxcovError
from onnxcov.sources.local import MODEL_SUFFIXES, SHARED_SUFFIXES

DEFAULT_REVISION = "main"
NAME = r"\w[\w.-]{0,200}"

_KINDS = "models|datasets|spaces"
_SOURCE = re.compile(
    rf"hf:(?://)?(?:({_KINDS})/)?({NAME})(?:/({NAME})(?:@([^:]+))?)?(?:/?:(.*)|/(.*))?",
    re.ASCII | re.IGNORECASE,
)
_REPOSITORY = rf"/(?:(?:{_KINDS})/)?+[^/]+/[^/]+"


@dataclass(frozen=True)
class HubSource:
    owner: str
    repository: str = ""
    revision: str = DEFAULT_REVISION
    glob: str = ""
    kind: str = "models"
    """Or `datasets` or `spaces`."""

    @property
    def repository_id(self) -> str:
        return f"{self.owner}/{self.repository}"

    @property
    def web_path(self) -> str:
        """As in the address of its page, which names the kind unless that is `models`."""
        return self.repository_id if self.kind == "models" else f"{self.kind}/{self.repository_id}"

    @property
    def folder(self) -> str:
        """Where its files go, so that two repositories or revisions never share a name."""
        suffix = "" if self.revision == DEFAULT_REVISION else "@" + quote(self.revision, safe="")
        return self.web_path + suffix

    def location(self, path: str) -> str:
        return f"hf:{self.web_path}@{self.revision}:{path}"


def parse_hub_source(text: str) -> HubSource:
    found = _SOURCE.fullmatch(text)
    # In the Hub's own hf://OWNER/REPO@REV/PATH, a slash ends the revision.
    if found and found[4] and "/" in found[4] and text[3:5] == "//" and found[5] is None:
        if source := parse_hub_address("hf:" + text[3:]):
            return source
        found = None
    if not found or not unquote(found[4] or "x").strip(".") or (found[6] and not found[3]):
        raise OnnxcovError(
            f"{text}: write a Hub source as hf:OWNER/REPO[@REV][:GLOB] or hf:OWNER, "
            "with datasets/ or spaces/ before OWNER for those"
        )
    revision, glob = unquote(found[4] or DEFAULT_REVISION), found[5] or found[6] or ""
    return HubSource(found[2], found[3] or "", revision, glob, (found[1] or "models").lower())


def parse_hub_address(address: str, endpoint: str | None = None) -> HubSource | None:
    """The repository and path that an hf:// or web address names, if it names one."""
    from huggingface_hub import parse_hf_uri

    try:
        uri = parse_hf_uri(address, endpoint=endpoint)
    except ValueError:
        return None
    kind, revision = f"{uri.type}s", uri.revision or DEFAULT_REVISION
    found = re.fullmatch(f"({NAME})/({NAME})", uri.id, re.ASCII)
    if not found or kind not in _KINDS.split("|") or not revision.strip("."):
        return None
    return HubSource(found[1], found[2], revision, uri.path_in_repo, kind)


def is_folder_page(url: str, endpoint: str) -> bool:
    """Whether an address on the Hub is the page of a repository or of a folder in one."""
    path = _path_on_hub(url, endpoint).rstrip("/")
    if re.fullmatch(_REPOSITORY, path):  # a mirror may serve plain files too
        return not path.lower().endswith(MODEL_SUFFIXES + SHARED_SUFFIXES)
    return bool(re.match(f"{_REPOSITORY}/tree(/|$)", path))


def download_address(url: str, endpoint: str) -> str:
    """A file's page on the Hub, which is what a browser shows, stands for the file."""
    path = _path_on_hub(url, endpoint)
    return url.replace(path, re.sub(f"^({_REPOSITORY})/(blob|blame|raw)/", r"\1/resolve/", path), 1)


def _path_on_hub(url: str, endpoint: str) -> str:
    return urlsplit(url).path.removeprefix(urlsplit(endpoint).path * url.startswith(f"{endpoint}/"))
