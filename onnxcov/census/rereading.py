"""Which of a census's counts no longer hold for the files on this machine."""

from collections import Counter
from collections.abc import Iterable

from onnxcov.census.freshness import has_changed, is_gone
from onnxcov.census.records import Census, ExternalData, Model, Occurrence, ScanEntry, Stale, Use
from onnxcov.sources.local import local_model_file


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

    files = [local_model_file(path, path.name, "") for path in {model.path for model in models} if path]
    return {file.location: found for file, found in read_files(files, ScanOptions(jobs), [])}


def _nodes(occurrences: Iterable[Occurrence], fields: int) -> Counter[tuple[object, ...]]:
    nodes = Counter[tuple[object, ...]]()
    for found in occurrences:
        nodes[found.use[:fields]] += found.nodes
    return nodes


def _is_same(model: Model, entry: ScanEntry) -> bool:
    """In all that the census knows of it: one of format 1 lacks the later fields of a use."""
    is_format_1 = all(found.use.sizes is None for found in model.occurrences)
    known = Use._fields.index("implied") if is_format_1 else len(Use._fields)
    return (
        not entry.problem
        and (entry.member, entry.size) == (model.member, model.size)
        and _nodes(entry.occurrences, known) == _nodes(model.occurrences, known)
        and _sizes(model.external) <= _sizes(entry.external)
    )


def _sizes(external: ExternalData) -> set[tuple[str, str]]:
    return {(name, stamp.partition(":")[0]) for name, stamp in external}
