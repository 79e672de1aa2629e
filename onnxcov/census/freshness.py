"""Whether the files on this machine are still those that a census was made from."""

from dataclasses import replace
from pathlib import Path

from onnxcov.census.records import Census, ExternalData, Model
from onnxcov.sources.local import local_model_file


def has_changed(model: Model) -> bool:
    """Whether a local model's file, or its external weights, differs from what was scanned or is gone."""
    if not (path := model.path):
        return False
    stamp = stamp_of(path)
    return not stamp or model.file_stamp not in ("", stamp) or weights_changed(path, model.external)


def is_gone(model: Model) -> bool:
    return model.path is not None and not stamp_of(model.path)


def without_outdated_results(census: Census) -> Census:
    """A result stands where its file is not at hand, as on a machine that has only the census."""
    models = (
        model.with_results_of(None)
        if model.has_results and has_changed(model) and not is_gone(model)
        else model
        for model in census.models
    )
    return replace(census, models=tuple(models))


def weights_changed(path: Path, external: ExternalData) -> bool:
    return any(stamp_of(path.parent / name) != stamp for name, stamp in external)


def stamp_of(path: Path) -> str:
    """Empty where there is no such file."""
    return "" if "\0" in str(path) else local_model_file(path, path.name, "").stamp
