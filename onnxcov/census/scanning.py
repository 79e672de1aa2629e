"""A scan: from the files that sources list to a census."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path
from types import GenericAlias
from urllib.parse import urlencode

import msgspec
import onnx

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.memory import memory_at_hand
from onnxcov.base.privacy import without_secrets
from onnxcov.base.sheets import SHEET_SUFFIXES
from onnxcov.base.wording import byte_size, counted, some_of
from onnxcov.base.workers import Limits, Lost, Pool, Progress, no_progress, usable_cores
from onnxcov.census import store
from onnxcov.census.freshness import has_changed, is_gone, weights_changed
from onnxcov.census.journal import Journal, Key
from onnxcov.census.reading import Job, Traffic, read_file
from onnxcov.census.records import Census, Dims, Failure, Model, Occurrence, ScanEntry, Use
from onnxcov.census.shipped import SHIPPED
from onnxcov.sources.archives import is_archive
from onnxcov.sources.listing import with_distinct_names
from onnxcov.sources.records import DEFAULT_CONNECTIONS, Access, Listing, ModelFile

SCAN_VERSION = f"5/{onnx.__version__}"
"""Part of every stamp. Raise the number when a scan records more, so that files are read again."""
FILE_LIMITS = Limits(seconds=1800, memory_bytes=min(8 << 30, memory_at_hand() or 8 << 30))
REMOTE_FILE_LIMITS = replace(FILE_LIMITS, seconds=4 * 3600)
MANY_FILES = 32
NOTABLE_ARCHIVE_BYTES = 100_000_000
GONE = "gone since an earlier scan; a scan without --append forgets it"

_Sent = tuple[ScanEntry, bytes]
"""An entry with its occurrences apart, as JSON, which crosses a pipe faster than a pickle does."""
_, *_AFTER_USE = Occurrence.__annotations__.values()
_OCCURRENCES = msgspec.json.Decoder(list[GenericAlias(tuple, (msgspec.Raw, *_AFTER_USE))])  # type: ignore[misc]
"""Leaves each use as text, as most have been decoded before."""


@dataclass(frozen=True)
class ScanOptions:
    jobs: int | None = None
    wants: Callable[[str], bool] = lambda _name: True
    progress: Progress = no_progress
    access: Access = field(default_factory=Access)
    dims: Dims = ()

    @property
    def stamp(self) -> str:
        """Changes with what a scan records of the same file."""
        return f"{SCAN_VERSION}/{urlencode(sorted(self.dims))}" if self.dims else SCAN_VERSION


@dataclass(frozen=True)
class Scan:
    census: Census
    failed: tuple[Failure, ...]
    """In this scan; the census may also hold an earlier one's."""
    unchanged: int
    """Files that were not read again."""
    duplicates: int
    """Models in archives that were passed over, since the same model lies beside the archive."""
    traffic: tuple[Traffic, ...] = ()
    """Of each remote file that was read."""


def scan(listings: Sequence[Listing], options: ScanOptions) -> Scan:
    """Count the files in memory, without a census file."""
    listings = _without_secrets(listings)
    files = _chosen(listings, {}, options)
    traffic: list[Traffic] = []
    result = _assemble(listings, files, dict(read_files(files, options, traffic)), options, unchanged=0)
    return _public(result, traffic)


def scan_into(path: Path, listings: Sequence[Listing], options: ScanOptions, *, append: bool = False) -> Scan:
    """Count the files that have changed, and replace or extend the census at `path` in one step."""
    if str(path) in SHIPPED or path.suffix.lower() in SHEET_SUFFIXES:
        raise OnnxcovError(f"--census {path} can only be read; give a scan a name such as models.db")
    earlier = store.read(path) if path.exists() else Census(())
    listings = _without_secrets(listings)
    files = _chosen(listings, _file_names(earlier) if append else {}, options)
    journal = Journal(path)
    known = {**_reusable(earlier), **journal.read()}
    if options.access.deep:
        known = {key: found for key, found in known.items() if all(r.detail == "full" for r in found)}
    keys = {file: _key(file, options) for file in files}
    entries = {file: known[key] for file, key in keys.items() if _still_holds(file, known.get(key))}
    unchanged = len(entries)
    traffic: list[Traffic] = []
    for file, found in read_files([file for file in files if file not in entries], options, traffic):
        entries[file] = found
        if file.stamp and not any(entry.problem for entry in found):
            journal.add(keys[file], found)

    def merge(current: Census) -> Census:
        # Named again, as another scan may have finished meanwhile.
        by_location = {file.location: found for file, found in entries.items()}
        named = with_distinct_names(listings, _file_names(current) if append else {})
        named = [file for file in named if file.location in by_location]
        fresh = _assemble(
            listings, named, {file: by_location[file.location] for file in named}, options, 0
        ).census
        fresh = replace(fresh, title=result.census.title)
        merged = _appended(current, fresh, _folders(listings)) if append and current.models else fresh
        return _with_results(replace(merged, path=current.path), current)

    result = _public(_assemble(listings, files, entries, options, unchanged), traffic)
    if result.census.models:
        result = replace(result, census=store.update(path, merge))
        journal.discard()
    return result


def _without_secrets(listings: Sequence[Listing]) -> list[Listing]:
    """A remote file is read from its mirrors, so its location need only tell it from the others."""
    return [
        replace(listing, files=tuple(replace(f, location=without_secrets(f.location)) for f in listing.files))
        for listing in listings
    ]


def _public(result: Scan, traffic: list[Traffic]) -> Scan:
    census = store.public_census(result.census)
    return replace(result, census=census, failed=census.failed, traffic=tuple(traffic))


def _chosen(listings: Sequence[Listing], taken: Mapping[str, str], options: ScanOptions) -> list[ModelFile]:
    files = with_distinct_names(listings, taken)
    if not files:
        sources = some_of([listing.source for listing in listings])
        raise OnnxcovError(f"{sources}: found no .onnx file, text model or .tar.gz archive")
    chosen = [file for file in files if options.wants(file.name)]
    if not chosen:
        total = counted(len(files), "file")
        raise OnnxcovError(f"--select and --skip leave none of the {total}; names look like {files[0].name}")
    return chosen


def read_files(
    files: Sequence[ModelFile], options: ScanOptions, traffic: list[Traffic]
) -> Iterator[tuple[ModelFile, list[ScanEntry]]]:
    yield from ((file, [ScanEntry(problem=file.problem)]) for file in files if file.problem)
    jobs = [Job(file, access=options.access, dims=options.dims) for file in files if not file.problem]
    _announce_archives([job.file for job in jobs], options.access)
    local = _run([job for job in jobs if not job.file.remote], options.jobs or usable_cores(), FILE_LIMITS)
    remote = _run(
        [job for job in jobs if job.file.remote], options.jobs or DEFAULT_CONNECTIONS, REMOTE_FILE_LIMITS
    )
    use_of = cache(msgspec.json.Decoder(Use).decode)  # one object for equal uses keeps a large census small
    with options.progress(len(jobs), "file") as advance:
        for file, found, cost in chain(local, remote):
            if cost.requests:
                traffic.append(cost)
            yield file, [_from_pipe(*sent, use_of) for sent in found]
            advance(1)


def _run(jobs: list[Job], workers: int, limits: Limits) -> Iterator[tuple[ModelFile, list[_Sent], Traffic]]:
    def retry(job: Job, lost: Lost) -> Job | None:  # onnx's shape inference can crash on odd models
        return job._replace(infer=False) if lost.kind == "crashed" and job.infer else None

    # With many files, a worker holds its next ones, lest it wait. With few, that could leave one idle.
    depth = 4 if len(jobs) > MANY_FILES * workers else 1
    for job, found in Pool(workers, limits.seconds, limits.memory_bytes or 0).run(
        _read_for_pipe, jobs, fork=True, depth=depth, retry=retry
    ):
        yield (
            (job.file, [(ScanEntry(problem=found.reason), b"[]")], Traffic())
            if isinstance(found, Lost)
            else (job.file, *found)
        )


def _announce_archives(files: Sequence[ModelFile], access: Access) -> None:
    sizes = [file.size or 0 for file in files if file.remote and is_archive(file.name)]
    if sum(sizes) > NOTABLE_ARCHIVE_BYTES:
        archives = f"{counted(len(sizes), 'archive')} ({byte_size(sum(sizes))})"
        access.note(f"Compressed, so to be read whole: {archives}. To leave them out: --skip '*.tar.gz'")


def _read_for_pipe(job: Job) -> tuple[list[_Sent], Traffic]:
    entries, traffic = read_file(job)
    return [(e._replace(occurrences=()), msgspec.json.encode(e.occurrences)) for e in entries], traffic


def _from_pipe(entry: ScanEntry, occurrences: bytes, use_of: Callable[[bytes], Use]) -> ScanEntry:
    try:
        rows = _OCCURRENCES.decode(occurrences)
        found = [tuple.__new__(Occurrence, (use_of(bytes(row[0])), *row[1:])) for row in rows]
    except msgspec.DecodeError as error:
        return entry._replace(problem=f"it gives a record that a census cannot hold: {error}")
    return entry._replace(occurrences=tuple(found))


def _key(file: ModelFile, options: ScanOptions) -> Key:
    return file.location, f"{file.stamp} {options.stamp}"


def _still_holds(file: ModelFile, known: list[ScanEntry] | None) -> bool:
    if not file.stamp or not known:
        return False
    return not any(r.external and weights_changed(Path(file.location), r.external) for r in known)


def _reusable(census: Census) -> dict[Key, list[ScanEntry]]:
    """A file with any failure is read again."""
    failed = {failure.location for failure in census.failed}
    entries = defaultdict(list)
    for model in census.models:
        if model.location not in failed:
            entry = ScanEntry(
                model.member, model.size, model.occurrences, model.detail, "", model.external, model.dims
            )
            entries[model.location, model.stamp].append(entry)
    return entries


def _file_names(census: Census) -> dict[str, str]:
    names = {failure.location: failure.name for failure in census.failed}
    return names | {m.location: m.name.removesuffix(f"/{m.member}") for m in census.models}


def _assemble(
    listings: Sequence[Listing],
    files: Sequence[ModelFile],
    entries: Mapping[ModelFile, list[ScanEntry]],
    options: ScanOptions,
    unchanged: int,
) -> Scan:
    models, failed = [], []
    for file in files:
        for member, size, occurrences, detail, problem, external, dims in entries[file]:
            name = f"{file.name}/{member}" if member else file.name
            if problem:
                failed.append(Failure(name, problem, file.location))
            else:
                facts = (member, size, _key(file, options)[1], file.family, file.group, file.weight)
                model = Model(name, occurrences, detail, file.location, *facts, None, external, dims)
                models.append(replace(model, addresses=file.addresses) if file.addresses else model)
    distinct = _without_duplicates(models)
    title = some_of([listing.source for listing in listings], 3)
    census = Census(tuple(distinct), tuple(failed), title)
    return Scan(census, census.failed, unchanged, duplicates=len(models) - len(distinct))


def _without_duplicates(models: list[Model]) -> list[Model]:
    """The zoo keeps x.onnx and, with test data, the same model again in x.tar.gz."""
    plain = {model.location.lower(): model for model in models if not model.member}

    def is_duplicate(model: Model) -> bool:
        stem = model.location.lower().removesuffix(".tar.gz").removesuffix(".tgz")
        beside = plain.get(f"{stem}.onnx")
        return bool(model.member and beside and (beside.size, beside.ops) == (model.size, model.ops))

    return [model for model in models if not is_duplicate(model)]


def _folders(listings: Sequence[Listing]) -> list[Path]:
    given = [Path(listing.source).expanduser() for listing in listings if listing.above]
    return [path.resolve() for path in given if path.is_dir()]


def _appended(current: Census, fresh: Census, folders: Sequence[Path]) -> Census:
    """What has gone from a scanned folder stays as a failure, so that gates count it."""

    def has_left(location: str) -> bool:
        return any(map(Path(location).is_relative_to, folders)) and not os.path.lexists(location)

    scanned = {model.location for model in fresh.models} | {failure.location for failure in fresh.failed}
    models, failed = list(fresh.models), list(fresh.failed)
    earlier: list[Model | Failure] = [*current.models, *current.failed]
    for record in (record for record in earlier if record.location not in scanned):
        if has_left(record.location):
            failed.append(Failure(record.name, GONE, record.location))
        elif isinstance(record, Model):
            models.append(record)
        else:
            failed.append(record)
    titles = current.title.split(" + ")
    title = " + ".join(dict.fromkeys([*titles, fresh.title] if len(titles) < 3 else [*titles[:3], "more"]))
    return replace(current, models=tuple(models), failed=tuple(failed), title=title)


def _with_results(census: Census, earlier: Census) -> Census:
    """Each result stays with its file while that is unchanged, in the census or set aside."""
    results = {(m.location, m.member): m for m in (*earlier.set_aside, *earlier.models) if m.has_results}
    models = []
    for model in census.models:
        old = results.pop((model.location, model.member), None)
        is_same = (
            old and model.file_stamp and (old.file_stamp, old.external) == (model.file_stamp, model.external)
        )
        if old and is_same:
            model = model.with_results_of(old)
        models.append(model)
    waiting = (model for model in results.values() if is_gone(model) or not has_changed(model))
    set_aside = tuple(replace(model, name="", occurrences=()) for model in waiting)
    return replace(census, models=tuple(models), set_aside=set_aside)
