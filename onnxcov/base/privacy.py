"""Results are passed on, so secrets and absolute paths are taken out of them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from onnxcov.base.parsing import is_remote

T = TypeVar("T")

_ADDRESS = re.compile(
    r"""
    (?P<scheme> \b(?!hf:|zoo:)[a-z][a-z0-9+]{1,20}:// | (?<![\w/])https?:/ )  # a Path keeps one slash
    (?: [^\s/?\#]{0,4000}@ )?
    (?: [^\s/?\#:\[]{0,400} : (?!\d*[.,:;)'"]*(?:[\s/?\#]|$)) (?:(?!://).){0,400}@ )?  # / or # in a password
    (?P<path> [^\s?\#]* (?: (?:[ ][^\s?\#:]+){1,20} (?=\?[\w.-]+=) )? )
    (?P<rest> (?: [?\#]\S* (?: [ ][^\s&:]*&[\w.-]+=\S* )* )? )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MODEL_FILE = re.compile(r"\.(onnx\w*|ort|tar\.gz|tgz)$", re.IGNORECASE)
_DIGEST = re.compile(r"~[0-9a-f]{10}(/.*)?")  # in a name, an archive's member may follow
_PICKING = ("id", "file", "filename", "name", "model", "path")
_HARMLESS = (
    *(*_PICKING, "v", "version", "versionid", "generation", "rev", "revision", "ref", "branch", "tag"),
    *("download", "dl", "raw", "export", "alt", "format"),
)
# What S3, Google Cloud, Azure, Alibaba, Tencent and the common CDNs add when they sign an address.
_SIGNING = re.compile(
    r"x-(amz|goog|oss|cos|obs|tos|xet)-.*|q-.*|response-.*|rsc[cdelt]|x-id|.*signature|sig|sign|hmac"
    r"|s[vtersip]|spr|sip|srt|sdd|ses|sk(oid|tid|[tesv])|expires?|expiry|exp|policy|key-pair-id|keyname"
    r"|.*access(key)?id|security-token|auth_key|nonce|hdnts|__token__"
)
_CREDENTIAL = re.compile(
    r".*(token|secret|password|key|auth|credentials?)|pass|pwd|jwt|authorization|session|md5"
)


def without_secrets(text: str) -> str:
    """Any text with each address in it as it may be stored and shown, which is also what identifies a model.

    The user, password, fragment and signature go. A parameter that is known to be harmless stays. Any other
    may be a secret, or may pick the file, so a digest stands for it.
    """
    alone = not re.search(r"\s", text)

    def public(found: re.Match[str]) -> str:
        rest = found["rest"]
        kept = rest if alone and not found.start() else rest.rstrip(".,:;)'\"`")  # the sentence's own marks
        path = re.sub(r"(?i);jsessionid=[^/]*", "", found["path"])
        query = _public_query(path, kept[1:]) if kept.startswith("?") else ""
        return found["scheme"] + path + query + rest[len(kept) :]

    return _ADDRESS.sub(public, text) if ":/" in text else text


def typed_without_secrets(source: str) -> str:
    """For a source that is no file, and so may be an address that lacks its scheme."""
    if is_remote(source) or not re.match(r"[^/:]*:.*@|[^?]*\?.*=", source, re.DOTALL):
        return without_secrets(source)
    return without_secrets("http://" + without_secrets(source)).removeprefix("http://")


def _public_query(path: str, query: str) -> str:
    pairs = [(pair.partition("=")[0].lower(), pair) for pair in query.partition("#")[0].split("&") if pair]
    # In /download?token=... it may be the token that picks the file.
    named = _MODEL_FILE.search(path) or any(name in _PICKING for name, _ in pairs)
    kept = []
    for name, pair in pairs:
        if _DIGEST.fullmatch(pair) or (
            name in _HARMLESS and re.fullmatch(r"\w+=(?:[\w./+-]|%2[0Ff])*", pair)
        ):
            kept.append(pair)
        elif not _SIGNING.fullmatch(name) and (
            not named or not _CREDENTIAL.fullmatch(name) or _MODEL_FILE.search(pair)
        ):
            kept.append("~" + hashlib.sha256(pair.encode(errors="replace")).hexdigest()[:10])
    return "?" + "&".join(kept) if kept else ""


HIDDEN = "***"

_SHORTEST_SECRET = 6  # shorter words would match sizes and values
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)KEY($|_)", re.IGNORECASE)
_ROOTS = "home|Users|root|tmp|var|private|mnt|media|Volumes|opt|srv|usr|nix|data|scratch|builds|workspace|__w"
_QUERY_IN_A_NAME = re.compile(r"(?<=\.onnx)\?(\S*[^\s,;:])")
_SECRET_OPTION = re.compile(
    r"((?:token|password|secret|api[-_]?key)=|--[\w-]{0,20}(?:token|password|secret|key) |Bearer )\S+", re.I
)
_START = r"(?<![\w.~*/\\>\])}-])(?:file://|[A-Za-z]:(?=\\|/[^/])|\\(?=\\\w))?"
_PATH = re.compile(_START + r"""(?!(?<=:)//)(?:/|(?<=[:\\])\\)[^\s"'`,;()<>]+""")
_FOLDERS_WITH_SPACES = re.compile(r"(?<!\S)(?:/|[A-Za-z]:\\)(?:[^/\\,:]*[^/\\,:\s][/\\])+(?=[^\s,])")
_NAMES = ("name", "title", "corpus", "label", "source", "family", "group", "case", "require")
"""Fields in which whatever starts with a slash is a path. In others it may be a node: `/encoder/Add`."""


def public_path(path: Path, keep: int = 1) -> str:
    """From the working folder; of a place outside that, only the last parts."""
    if not path.is_absolute():
        return str(path)
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return str(Path(*path.parts[1:][-keep:]))


def last_part_if_absolute(name: str) -> str:
    """For a name that is a path as a whole, from this system or another."""
    return (PureWindowsPath(name).name or ".") if re.match(r"(?:[A-Za-z]:)?[/\\]", name) else name


def without_folders(text: str, *folders: Path) -> str:
    """Only known folders are taken out, since the name of a node may look like a path: `/encoder/Add`."""
    spellings = {spell(folder) for folder in folders for spell in (os.path.abspath, os.path.realpath)}
    for folder in sorted(spellings, key=len, reverse=True):
        if Path(folder).name:
            pattern = rf"(?<![\w./\\-]){re.escape(folder)}(?:([/\\])|(?![\w-]))"
            text = re.sub(pattern, lambda found: "" if found[1] else ".", text)
    return text


def public_text(text: str, secrets: Iterable[str] = (), *, is_name: bool = False) -> str:
    """An absolute path keeps its last part. Secrets go: those given, the environment's and an address's."""
    return text and _public_text(text, _with_environment(secrets), is_name)


def _with_environment(secrets: Iterable[str] = ()) -> list[str]:
    found = [*secrets, *(os.environ[name] for name in os.environ if _SECRET_VARIABLE.search(name))]
    return sorted((secret for secret in found if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)


def _public_text(text: str, secrets: list[str], is_name: bool) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    text = _QUERY_IN_A_NAME.sub(lambda found: _public_query(".onnx", found[1]), without_secrets(text))
    text = _SECRET_OPTION.sub(r"\1…", text)
    if "/" not in text and "\\" not in text:
        return text
    if is_name:
        text = _FOLDERS_WITH_SPACES.sub("", text)
    with suppress(OSError, RuntimeError):
        for folder in (Path.cwd(), Path.home()):  # their names may hold spaces
            if len(folder.parts) > 1 and f"{folder}{os.sep}" in text:
                text = re.sub(_START + re.escape(f"{folder}{os.sep}"), "", text)
    return _PATH.sub(lambda found: _shortened(found, is_name), text)


def public_names(names: Iterable[str]) -> dict[str, str]:
    """For those that must change, new names that are still distinct: `a/model.onnx`, `b/model.onnx`."""
    secrets = _with_environment()
    short = {name: _public_text(name, secrets, is_name=True) for name in names}
    bearers = Counter(short.values())
    taken = {name for name, new in short.items() if name == new}
    changed = {}
    for name, new in short.items():
        if name != new:
            if bearers[new] > 1 and _PATH.match(name) and len(parts := _parts(name)) > 2:
                new = f"{parts[-2]}/{new}"
            bearers[f"/{new}"] += 1  # no public name starts with a slash
            while (numbered := new if (n := bearers[f"/{new}"]) == 1 else f"{new} ({n})") in taken:
                bearers[f"/{new}"] += 1
            changed[name] = numbered
            taken.add(numbered)
    return changed


def public(value: T, renamed: Mapping[str, str]) -> T:
    """Records with all of their text made public. What needs no change stays the same object."""
    done: dict[int, tuple[object, object]] = {}
    secrets = _with_environment()

    @cache
    def text(words: str, is_name: bool) -> str:
        return renamed.get(words) or _public_text(words, secrets, is_name)

    def visit(old: Any, is_name: bool = False) -> Any:
        if type(old) is str:
            return old if (new := text(old, is_name)) == old else new
        if old is None or isinstance(old, int | float):
            return old
        if id(old) not in done:
            done[id(old)] = old, rebuilt(old, is_name)
        return done[id(old)][1]

    def rebuilt(old: Any, is_name: bool) -> Any:
        if is_dataclass(old) and not isinstance(old, type):
            # A location is for opening the file, and is never shown.
            own = {f.name: getattr(old, f.name) for f in fields(old) if f.init and f.name != "location"}
            new = {key: visit(part, key in _NAMES) for key, part in own.items()}
            return replace(old, **new) if any(new[key] is not own[key] for key in own) else old
        if isinstance(old, dict):
            pairs = {visit(key): visit(part) for key, part in old.items()}
            is_same = all(key in pairs and pairs[key] is part for key, part in old.items())
            return old if is_same else pairs
        if isinstance(old, tuple | list | frozenset | set):
            parts = [visit(part, is_name) for part in old]
            if any(new is not part for new, part in zip(parts, old, strict=True)):
                return getattr(old, "_make", type(old))(parts)
        return old

    result: T = visit(value)
    return result


def _shortened(found: re.Match[str], is_name: bool) -> str:
    parts = _parts(found[0])
    is_path = (is_name and (len(parts) > 2 or not found.start())) or _is_path(found[0])
    return parts[-1] if is_path else found[0]


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]+", path.rstrip("/\\"))


def _is_path(text: str) -> bool:
    """Rather than a node's name: it starts as paths do here or elsewhere, or it ends as a file does."""
    parts = _parts(text)
    if not text.startswith("/") or re.search(r"\.(py|c|cc|cpp|h|hpp|rs|so|onnx|pb)\b", parts[-1]):
        return True
    if len(parts) < 3:
        return False
    is_file = re.search(r"\.[a-z]{1,8}(:\d+)*[:.]?$", parts[-1])
    return bool(is_file or re.fullmatch(_ROOTS, parts[1]) or os.path.lexists(f"/{parts[1]}"))
