"""Whether the files on this machine are still those that a census was made from."""

from pathlib import Path

from onnxcov.census.records import ExternalData, Model
from onnxcov.sources.local import describe


def has_changed(model: Model) -> bool:
    """Whether a local model's file, or its external weights, differs from what was scanned or is gone."""
    if not (path := model.path):
        return False
    stamp = stamp_of(path)
    return not stamp or model.file_stamp not in ("", stamp) or weights_changed(path, model.external)


def weights_changed(path: Path, external: ExternalData) -> bool:
    return any(stamp_of(path.parent / name) != stamp for name, stamp in external)


def stamp_of(path: Path) -> str:
    """Empty where there is no such file."""
    return "" if "\0" in str(path) else describe(path, path.name, "").stamp
