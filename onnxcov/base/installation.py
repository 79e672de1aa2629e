"""What is installed here, to tell whether another run or another machine would give the same verdicts."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

DECIDING_PACKAGES = ("numpy", "onnx", "onnxruntime", "scipy")
_PACKAGE = Path(__file__).absolute().parent.parent


def installation(more_packages: Iterable[str] = ()) -> dict[str, str]:
    """The version of onnxcov and of each package that a verdict depends on; empty for one that is absent."""
    packages = sorted({*DECIDING_PACKAGES, *filter(None, more_packages)})
    return {"onnxcov": _own_version(), **{package: _version(package) for package in packages}}


@cache
def _own_version() -> str:
    """With a digest of the code and the shipped graphs, as the number stays the same between releases."""
    digest = hashlib.sha256()
    for path in sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.tar.gz")]):
        digest.update(path.read_bytes())
    return f"{_version('onnxcov')}+{digest.hexdigest()[:12]}"


def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    others = metadata.packages_distributions().get(package)  # as onnxruntime-gpu has onnxruntime
    return metadata.version(others[0]) if others else ""
