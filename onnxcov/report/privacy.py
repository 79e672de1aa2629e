"""A report is published, so absolute paths and secrets are taken out of all that it is made from."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from onnxcov.sources.kinds import without_secrets

T = TypeVar("T")

_NAMES = ("name", "title", "corpus", "label", "source", "family", "group", "case", "require")
"""Fields in which whatever starts with a slash is a path. In others it may be a node: `/encoder/Add`."""

_ROOTS = "home|Users|root|tmp|var|private|mnt|media|Volumes|opt|srv|usr|nix|data|scratch|builds|workspace|__w"
_QUERY_IN_A_NAME = re.compile(r"(?<=\.onnx)\?\S*[^\s,;:]")
_SECRET_OPTION = re.compile(
    r"((?:token|password|secret|api[-_]?key)=|--[\w-]{0,20}(?:token|password|secret|key) |Bearer )\S+", re.I
)
_START = r"(?<![\w.~*?/\\>\])}<#%+-])(?:file://|[A-Za-z]:(?=\\|/[^/])|\\(?=\\\w))?"
_PATH = re.compile(_START + r"""(?!(?<=:)//)(?:/|(?<=[:\\])\\)[^\s"'`,;()<>]+""")
_FOLDERS_WITH_SPACES = re.compile(r"(?<!\S)(?:/|[A-Za-z]:\\)(?:[^/\\,:]*[^/\\,:\s][/\\])+(?=[^\s,])")


def public_text(text: str, *, is_name: bool = False) -> str:
    """An absolute path keeps its last part, and an address loses its password and signature."""
    text = _QUERY_IN_A_NAME.sub(_public_query, without_secrets(text))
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
    short = {name: public_text(name, is_name=True) for name in names}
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

    @cache
    def text(words: str, is_name: bool) -> str:
        return renamed.get(words) or public_text(words, is_name=is_name)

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


def _public_query(found: re.Match[str]) -> str:
    address = "https://host/model.onnx"
    return without_secrets(address + found[0]).removeprefix(address)


def _shortened(found: re.Match[str], is_name: bool) -> str:
    parts = _parts(found[0])
    is_path = (is_name and (len(parts) > 2 or not found.start())) or _is_path(found[0])
    return parts[-1] if is_path else found[0]


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]+", path.rstrip("/\\"))


def _is_path(text: str) -> bool:
    """Rather than a node's name: it starts as paths do here or elsewhere, or it ends as a file does."""
    if not text.startswith("/"):
        return True
    if len(parts := _parts(text)) < 3:
        return False
    is_file = re.search(r"\.[a-z]{1,8}(:\d+)*[:.]?$", parts[-1])
    return bool(is_file or re.fullmatch(_ROOTS, parts[1]) or os.path.lexists(f"/{parts[1]}/{parts[2]}"))
