"""Whether a file belongs to a model's folder, wherever its links lead."""

import os
import re
from pathlib import Path


def belongs_to(path: Path, folder: Path) -> bool:
    """It must lie below the folder; or, in a Hugging Face cache, among the blobs, as the model does."""
    target, home = _real(path), _real(folder)
    if target.is_relative_to(home):
        return True
    return any(
        _is_blob(target, repository) and any(_is_blob(_real(m), repository) for m in home.glob("*.onnx"))
        for repository in _cached_repositories(home)
    )


def is_in_hub_cache(folder: Path) -> bool:
    return bool(_cached_repositories(_real(folder)))


def _cached_repositories(folder: Path) -> list[Path]:
    return [above.parent for above in folder.parents if above.name == "snapshots"]


def _is_blob(file: Path, repository: Path) -> bool:
    """One of the repository's own, or one that the cache's repositories share as `blobs/XX/HASH`."""
    return file.parent == repository / "blobs" or bool(
        re.match("(models|datasets|spaces)--", repository.name)
        and re.fullmatch("[0-9a-f]{64}", file.name)
        and file.parent == repository.parent / "blobs" / file.name[:2]
    )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
