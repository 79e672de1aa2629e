"""Which of a census's counts no longer hold for the files on this machine."""

from onnxcov.census.freshness import has_changed, is_gone
from onnxcov.census.records import Census, ExternalData, Model, ScanEntry, Stale
from onnxcov.sources.local import describe


def stale_models(census: Census, jobs: int | None = None) -> tuple[Stale, ...]:
    """A copy or a checkout gives a file another time, so one of the same size is read again and compared."""
    suspects = [model for model in census.models if has_changed(model)]
    found = _read_again([model for model in suspects if not is_gone(model)], jobs)
    return tuple(
        Stale(model.name, gone=model.location not in found)
        for model in suspects
        if not any(_is_same(model, entry) for entry in found.get(model.location, ()))
    )


def _read_again(models: list[Model], jobs: int | None) -> dict[str, list[ScanEntry]]:
    if not models:
        return {}
    from onnxcov.census.scanning import ScanOptions, read_files

    files = [describe(path, path.name, "") for path in {model.path for model in models} if path]
    return {file.location: found for file, found in read_files(files, ScanOptions(jobs), [])}


def _is_same(model: Model, entry: ScanEntry) -> bool:
    return (
        not entry.problem
        and (entry.member, entry.size) == (model.member, model.size)
        and [o[:3] for o in entry.occurrences] == [o[:3] for o in model.occurrences]  # costs follow --dim
        and _sizes(model.external) <= _sizes(entry.external)
    )


def _sizes(external: ExternalData) -> set[tuple[str, str]]:
    return {(name, stamp.partition(":")[0]) for name, stamp in external}
