"""Results in the user's cache, so that a run goes on where one stopped, or skips those that still hold."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import msgspec

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import write_file
from onnxcov.base.installation import installation
from onnxcov.base.scratch import cache_folder, lock, scratch_folder
from onnxcov.census.records import Model
from onnxcov.runtimes.targets import MODULE, PROGRAM, Target
from onnxcov.sources.records import Downloaded
from onnxcov.verification.causes import evidence_bytes
from onnxcov.verification.jobs import Finished, Job, Stamps, files_of_all, stamps_of
from onnxcov.verification.records import Outcome, Settings

KEPT_DAYS = 60


@dataclass(frozen=True)
class _Entry:
    subject: str
    """A digest of what was tested: the model's files, the options and the software."""
    conditions: str
    """A digest of what only a failure depends on: the limits, and the kernels that it was denied."""
    outcome: Outcome
    downloaded: Downloaded | None


class Journal:
    """`run` has this run's results and subgraphs until it ends. `latest` has each model's last result."""

    def __init__(self, run: Path, latest: Path, settings: Settings, limits: object) -> None:
        self._run, self._latest = run, latest
        package = settings.on.adapter.package if settings.on else ""
        self._software = _digest(installation([package]), files_of_all(settings), _files_of(settings.on))
        self._conditions = _digest(limits, settings.allowed)
        self._smallest: dict[object, tuple[float, str, Path]] = {}
        self.lacks_downloads = False
        """Then the run has not ended, and the same command tries only those again."""

    @property
    def was_stopped(self) -> bool:
        """Whether an earlier run of the same models and options left results."""
        return any(self._run.glob("*.json"))

    def recall(self, jobs: Sequence[Job], *, of_any_run: bool) -> dict[str, Outcome]:
        """By name, the outcomes that still hold: of the run that stopped, or also of any other."""
        found = {}
        for job in jobs:
            for folder in (self._run, self._latest) if of_any_run else (self._run,):
                if (entry := _read(folder / _file_name(job))) and self._holds(entry, job):
                    found[job.name] = entry
                    break
        changed = _changed_downloads([job for job in jobs if job.remote and job.name in found], found)
        outcomes = {name: entry.outcome for name, entry in found.items() if name not in changed}
        for name, outcome in outcomes.items():
            self._keep_the_smallest(name, outcome)
        return {
            name: outcome
            for name, outcome in outcomes.items()
            if all(each.cause in self._smallest for each in outcome.findings if each.folder)
        }

    def add(self, job: Job, finished: Finished) -> Outcome:
        """Its findings get their folders. Of each cause only the smallest stays."""
        name, findings = _file_name(job), []
        for number, (finding, files) in enumerate(
            zip(finished.outcome.findings, finished.evidence, strict=True)
        ):
            shutil.rmtree(folder := self._run / f"{name}-{number}", ignore_errors=True)
            findings.append(replace(finding, folder=_written(folder, files)))
        outcome = replace(finished.outcome, findings=tuple(findings))
        if outcome.status == "unavailable" or outcome.changed or not finished.lasts:
            self.forget([job])
        else:
            entry = _Entry(self._subject(job), self._conditions, outcome, finished.downloaded)
            with suppress(OnnxcovError, UnicodeError):  # it costs no more than running the model again
                content = msgspec.json.encode(entry, enc_hook=str)
                write_file(self._run / name, content)
                if findings:  # their subgraphs end with the run
                    (self._latest / name).unlink(missing_ok=True)
                else:
                    write_file(self._latest / name, content)
        self._keep_the_smallest(job.name, outcome)
        self.lacks_downloads |= bool(job.remote and not finished.downloaded and not outcome.changed)
        return outcome

    def forget(self, jobs: Iterable[Job]) -> None:
        for name in map(_file_name, jobs):
            for folder in (self._run, self._latest):
                with suppress(OSError):
                    (folder / name).unlink()

    def _subject(self, job: Job) -> str:
        settings = replace(job.settings, allowed=None)
        return _digest(self._software, settings, job.location, job.member, job.stamp, job.files)

    def _holds(self, entry: _Entry, job: Job) -> bool:
        outcome, settings = entry.outcome, job.settings
        is_complete = outcome.status == "verified" and (outcome.each_node or not settings.each_node)
        has_its_kernels = settings.allowed is None or settings.allowed.issuperset(outcome.kernels)
        return entry.subject == self._subject(job) and (
            entry.conditions == self._conditions or (is_complete and has_its_kernels)
        )

    def _keep_the_smallest(self, name: str, outcome: Outcome) -> None:
        for finding in outcome.findings:
            if finding.folder and finding.folder.parent == self._run and finding.folder.exists():
                new = evidence_bytes(finding.folder), name, finding.folder
                kept, dropped = sorted([self._smallest.get(finding.cause, new), new])
                self._smallest[finding.cause] = kept
                if dropped[2] != kept[2]:
                    shutil.rmtree(dropped[2], ignore_errors=True)


@contextmanager
def open_journal(
    models: Sequence[Model], settings: Settings, limits: object, note: Callable[[str], object]
) -> Iterator[Journal]:
    """`limits` is all that bounds a job. The run has not ended if the block raises."""
    name = _digest(settings, [(model.name, model.location) for model in models])
    with ExitStack() as stack:
        try:
            home = _home()
            (run := home / f"run-{name}").mkdir(mode=0o700, exist_ok=True)
            if not lock(stack.enter_context((run / "lock").open("ab")), wait=False):
                run = stack.enter_context(scratch_folder())  # the same run is under way elsewhere
        except OSError:
            note(
                "The cache cannot be written, so a later run cannot go on from this one; set XDG_CACHE_HOME."
            )
            run = stack.enter_context(scratch_folder())
            home = run / "unused"
        yield (journal := Journal(run, home, settings, limits))
        if not journal.lacks_downloads:
            shutil.rmtree(run, ignore_errors=True)


def _home() -> Path:
    """Without what is too old. Only the user may look in, as subgraphs hold weights."""
    if not (cache := cache_folder()):
        raise FileNotFoundError
    (home := cache.absolute() / "verify").mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in home.iterdir():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_DAYS * 86_400:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    return home


def _written(folder: Path, files: Mapping[str, bytes]) -> Path | None:
    """A full disk costs the subgraph, but not the finding."""
    try:
        for name, content in files.items():
            write_file(folder / name, content)
    except OnnxcovError:
        shutil.rmtree(folder, ignore_errors=True)
    return folder if folder.exists() else None


def _read(path: Path) -> _Entry | None:
    with suppress(OSError, msgspec.DecodeError, TypeError):
        return msgspec.json.decode(path.read_bytes(), type=_Entry, dec_hook=lambda _kind, text: Path(text))
    return None


def _changed_downloads(jobs: Sequence[Job], entries: Mapping[str, _Entry]) -> set[str]:
    if not jobs:
        return set()
    from onnxcov.sources.http import Client, in_threads
    from onnxcov.sources.streaming import is_unchanged

    client = Client()

    def holds(job: Job) -> bool:
        earlier = entries[job.name].downloaded
        return bool(job.remote and earlier and is_unchanged(client, job.remote, earlier))

    return {job.name for job, is_same in in_threads(holds, jobs) if not is_same}


def _files_of(target: Target | None) -> Stamps:
    """Of a runtime's package or program, since a new build may keep its version."""
    if not target:
        return ()
    if target.adapter == PROGRAM:
        return stamps_of([Path(shutil.which(target.words[0]) or target.words[0])])
    is_module = target.adapter == MODULE and not target.words[0].endswith(".py")
    package = target.words[0].partition(".")[0] if is_module else target.adapter.package
    spec = find_spec(package) if package else None
    places = (
        [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else [package, f"{package}.py"]
    )
    roots = [Path(place) for place in places if package and place]
    files = (path for root in roots for path in (root, *root.rglob("*")))
    return stamps_of(path for path in files if path.is_file() and path.suffix != ".pyc")


def _file_name(job: Job) -> str:
    runtime = job.settings.on.name if job.settings.on else ""
    return (
        _digest(job.location, job.member, runtime, job.settings.seed_weights, job.settings.rewriting)
        + ".json"
    )


def _digest(*values: object) -> str:
    return hashlib.sha256(_spelt(values).encode(errors="backslashreplace")).hexdigest()[:32]


def _spelt(value: object) -> str:
    """As `repr`, but the same in every process."""
    if is_dataclass(value):
        return _spelt([getattr(value, each.name) for each in fields(value)])
    if isinstance(value, Mapping | frozenset):
        return str(sorted(map(_spelt, value.items() if isinstance(value, Mapping) else value)))
    return f"[{', '.join(map(_spelt, value))}]" if isinstance(value, list | tuple) else repr(value)
