"""What verifying each of a census's models takes, said so that any machine can do it."""

import glob
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from onnxcov.base.errors import ChangedError, ModelError
from onnxcov.base.privacy import without_secrets
from onnxcov.census.freshness import stamp_of
from onnxcov.census.records import Model
from onnxcov.census.shipped import GRAPHS, is_shipped_graph
from onnxcov.operators.roles import DEQUANTIZE
from onnxcov.runtimes.targets import files_named
from onnxcov.sources.records import Downloaded, RemoteModel, Scanned
from onnxcov.verification.records import Outcome, Settings

PROCESS_BYTES = 300_000_000
MOST_VALUE_BYTES = 1_200_000_000
"""Of a run's values, which are kept to compare nodes."""

Stamps = tuple[tuple[str, str], ...]
"""Local files, each by its absolute path and with its stamp."""


@dataclass(frozen=True)
class Job:
    name: str
    location: str
    """As in the census; for a shipped graph, from the folder of those."""
    member: str
    settings: Settings
    is_shipped: bool = False
    remote: RemoteModel | None = None
    """What to download first; with seeded weights, what to read the graph of."""
    files: Stamps = ()
    """Of a local model: its file, its external data and its test data."""
    stamp: str = ""
    """Of the file that the census describes."""
    memory_bytes: float = PROCESS_BYTES
    """About what it needs."""

    @property
    def source(self) -> str:
        """Its location on this machine, or a remote one."""
        return str(GRAPHS / self.location) if self.is_shipped else self.location


class Finished(NamedTuple):
    """All that a job leaves, since its machine keeps nothing."""

    outcome: Outcome
    evidence: tuple[Mapping[str, bytes], ...] = ()
    """For each finding, the files of its subgraph."""
    downloaded: Downloaded | None = None
    lasts: bool = True
    """False for what other machines might change, which a later run must not take over."""


class Downloads(NamedTuple):
    """That remote models are to be read, and how."""

    manifest: Path | None = None
    note: Callable[[str], object] = str


def jobs_for(
    models: Sequence[Model], settings: Settings, downloads: Downloads | None
) -> tuple[list[Job], dict[str, Outcome]]:
    """And by name, the outcome of each model that cannot be had."""
    remote = [model for model in models if model.location and not model.path]
    found = _found_again(remote, downloads) if remote and downloads else {}
    unavailable = {
        model.name: outcome
        for model in models
        if (outcome := _why_unavailable(model, found.get(model.location)))
    }
    at_hand = [model for model in models if model.name not in unavailable]
    sampled = _samples(at_hand) if settings.on and settings.each_operator else {}
    jobs = []
    for model in at_hand:
        own = replace(settings, sampled=frozenset(op for op in model.ops if sampled.get(op) == model.name))
        listed = found.get(model.location)
        jobs.append(_job(model, own, listed if isinstance(listed, RemoteModel) else None))
    return jobs, unavailable


def files_of_all(settings: Settings) -> Stamps:
    """Those that every job reads: the given inputs, and what `--on` names."""
    inputs = [settings.inputs, *settings.inputs.glob("*.pb")] if settings.inputs else []
    words = [*on.words, *dict(on.options).values()] if (on := settings.on) else []
    named = [*map(Path, words), *files_named(words)]
    return stamps_of(path for path in (*inputs, *named) if stamp_of(path))


def stamps_of(paths: Iterable[Path]) -> Stamps:
    return tuple(sorted({(str(path.absolute()), stamp_of(path)) for path in paths}))


def _job(model: Model, settings: Settings, remote: RemoteModel | None) -> Job:
    job = Job(model.name, model.location, model.member, settings, remote=remote, stamp=model.file_stamp)
    if is_shipped_graph(model):
        location = Path(model.location).relative_to(GRAPHS).as_posix()
        job = replace(job, location=location, is_shipped=True, settings=replace(settings, seed_weights=True))
    elif path := model.path:
        external = (path.parent / name for name, _ in model.external)
        job = replace(job, files=stamps_of([path, *external, *_test_data(path)]))
    return replace(job, memory_bytes=_memory_needed(model, remote))


def _test_data(model: Path) -> list[Path]:
    from onnxcov.testdata.files import find_data_sets

    with suppress(OSError):
        sets = find_data_sets(model)
        return [path for folder, prefix in sets for path in folder.glob(f"{glob.escape(prefix)}*put_*.pb")]
    return []


def _memory_needed(model: Model, remote: RemoteModel | None) -> int:
    """A guess, as the census may not know of all weights. ONNX Runtime widens narrow ones to float32."""
    stored = (model.size or 0) + sum(int(stamp.partition(":")[0] or 0) for _, stamp in model.external)
    if remote:
        from onnxcov.sources.companions import likely_data

        stored += sum(file.size or 0 for file in likely_data(remote))
    is_narrow = any(
        use.op in DEQUANTIZE or use.dtype in ("float16", "bfloat16") for use, *_ in model.occurrences
    )
    cost = model.cost
    values = MOST_VALUE_BYTES if cost.unknown_bytes or not cost.bytes else min(cost.bytes, MOST_VALUE_BYTES)
    return PROCESS_BYTES + max(values + (6 if is_narrow else 2) * stored, cost.bytes or 0)


def _found_again(models: Sequence[Model], downloads: Downloads) -> dict[str, RemoteModel | ModelError]:
    from onnxcov.sources.http import Client
    from onnxcov.sources.streaming import find_scanned

    scanned = {
        model.location: Scanned(
            model.name.removesuffix(f"/{model.member}"),
            None if model.member else model.size,
            model.file_stamp,
            model.addresses,
        )
        for model in models
    }
    return find_scanned(Client(note=downloads.note), scanned, downloads.manifest)


def _why_unavailable(model: Model, found: RemoteModel | ModelError | None) -> Outcome | None:
    if model.path:
        gone = Outcome("unavailable", f"{model.path.name} is gone; scan again", changed=True)
        return None if model.path.is_file() else gone
    if not model.location:
        return Outcome("unavailable", "the census has its operator counts, but no file")
    if isinstance(found, ModelError):
        return not_at_hand(found)
    if found:
        return None
    source = shlex.quote(without_secrets(model.location))
    return Outcome("unavailable", f"not on this machine; get it with: onnxcov fetch {source} --to DIR")


def not_at_hand(error: ModelError) -> Outcome:
    return Outcome("unavailable", without_secrets(str(error)), changed=isinstance(error, ChangedError))


def _samples(models: Sequence[Model]) -> dict[str, str]:
    """For each operator, the model with the fewest nodes that uses it."""
    largest_first = sorted(models, key=lambda model: (sum(model.ops.values()), model.name), reverse=True)
    return {op: model.name for model in largest_first for op in model.ops}
