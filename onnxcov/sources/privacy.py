"""Results are passed on, so they hold no absolute path and no secret."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from onnxcov.sources.kinds import without_secrets

HIDDEN = "***"

_SHORTEST_SECRET = 6  # shorter words would match sizes and values
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)KEY($|_)", re.IGNORECASE)
_PATH = re.compile(r"""(?:file://|(?<![\w.~*/\\)\]}>-])(?!(?<=:)//))(?:/|[A-Za-z]:\\)[^\s"'`,;()<>]+""")
_FILE = re.compile(r"\.(py|c|cc|cpp|h|hpp|rs|so|onnx|pb)\b")


def public_path(path: Path, keep: int = 1) -> str:
    """From the working folder; of a place outside that, only the last parts."""
    if not path.is_absolute():
        return str(path)
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return str(Path(*path.parts[1:][-keep:]))


def public_text(text: str, secrets: Iterable[str] = ()) -> str:
    """What a runtime or a library said. It may repeat its arguments and its environment."""
    if not text:
        return text
    hidden = [*secrets, *(os.environ[name] for name in os.environ if _SECRET_VARIABLE.search(name))]
    for secret in sorted(hidden, key=len, reverse=True):
        text = text.replace(secret, HIDDEN) if len(secret) >= _SHORTEST_SECRET else text
    for folder in (Path.cwd(), Path.home()):  # their names may hold spaces
        if folder.name:
            text = re.sub(rf"(?<![\w.-])(file://)?{re.escape(f'{folder}{os.sep}')}", "", text)
    return _PATH.sub(_last_part, without_secrets(text))


def _last_part(found: re.Match[str]) -> str:
    """The name of a node may look like a path, as `/encoder/Add` does, and stays."""
    parts = re.split(r"[/\\]+", found[0].rstrip("/\\"))
    is_path = parts[0] or _FILE.search(parts[-1]) or (len(parts) > 2 and os.path.lexists(f"/{parts[1]}"))
    return parts[-1] if is_path else found[0]


def without_folders(text: str, *folders: Path) -> str:
    """Only known folders are taken out, since the name of a node may look like a path: `/encoder/Add`."""
    spellings = {spell(folder) for folder in folders for spell in (os.path.abspath, os.path.realpath)}
    for folder in sorted(spellings, key=len, reverse=True):
        if Path(folder).name:
            pattern = rf"(?<![\w./\\-]){re.escape(folder)}(?:([/\\])|(?![\w-]))"
            text = re.sub(pattern, lambda found: "" if found[1] else ".", text)
    return text
