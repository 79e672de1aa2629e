"""The history file: the figures of each run, and the trend that they give."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import followed, locked, read_text, write_file
from onnxcov.base.privacy import public, public_names

FORMAT = 1
MAX_BYTES = 64 << 20
MAX_COUNT = 10**12
MOST_RUNS = 200
MOST_BACKENDS = 6


@dataclass(frozen=True)
class Run:
    date: str
    """In UTC, as `2026-03-01T12:00:00Z`."""
    label: str
    corpus: str
    total: int
    already_covered: int | None
    """By what the plan starts from; None if that is nothing."""
    steps: int
    covered: int
    """After `steps` steps of the plan."""
    verified: int
    backends: Mapping[str, int]
    """The models that each covers."""

    @property
    def name(self) -> str:
        return self.label or self.date[:10]


def now() -> str:
    """The time, or the one that SOURCE_DATE_EPOCH fixes for a reproducible build."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise OnnxcovError(f"SOURCE_DATE_EPOCH={fixed}: not a time in seconds; correct or unset it") from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def read_history(path: Path) -> tuple[Run, ...]:
    """The runs, oldest first; none if the file is missing or empty. Paths and secrets are taken out."""
    if not path.exists() or not (text := read_text(path, MAX_BYTES)).strip():
        return ()
    try:
        data = json.loads(text)
        runs, version = data["runs"], data["format"]
        if version == FORMAT:
            return tuple(_run(fields, f"--history {path}, run {n}") for n, fields in enumerate(runs, 1))
    except json.JSONDecodeError as error:
        cause = f"not JSON at line {error.lineno}; fix it, or name a new file"
    except (ValueError, KeyError, TypeError, RecursionError):
        cause = "not a history that `onnxcov report` wrote; name that file, or a new one"
    else:
        cause = f"its format is not the one that this onnxcov reads ({FORMAT}); upgrade onnxcov"
    raise OnnxcovError(f"--history {path}: {cause}")


def record(path: Path, run: Run) -> None:
    """Reads the file anew, as another run may have ended since this one began. A run is one line."""
    if (path := followed(path)).is_char_device():
        return
    with locked(path):
        lines = ",\n".join(json.dumps(asdict(each)) for each in (*read_history(path), run))
        write_file(path, f'{{"format": {FORMAT}, "runs": [\n{lines}\n]}}\n')


def _run(fields: Any, where: str) -> Run:
    import msgspec  # only a report with a history pays for the import

    with suppress(msgspec.ValidationError):
        run = msgspec.convert(fields, Run)
        counts = [run.covered, run.verified, run.already_covered or 0, *run.backends.values()]
        in_range = all(0 <= number < MAX_COUNT for number in (run.total, run.steps, *counts))
        if in_range and max(1, *counts) <= run.total and fields.keys() == vars(run).keys():
            return public(run, public_names(run.backends))
    raise OnnxcovError(
        f"{where}: a key or a value is not as `onnxcov report` wrote it; fix or remove that run"
    )


class Series(NamedTuple):
    name: str
    counts: tuple[int | None, ...]
    """Models, for each run; None for a run without this figure."""


class Trend(NamedTuple):
    runs: tuple[Run, ...]
    series: tuple[Series, ...]

    def shares(self, series: Series) -> list[tuple[int, float]]:
        """The run's place and the percentage, for the runs that have the figure."""
        pairs = enumerate(zip(series.counts, self.runs, strict=True))
        return [(place, 100 * count / run.total) for place, (count, run) in pairs if count is not None]

    @property
    def changes(self) -> dict[str, int]:
        """Models gained since the run before, for each series that both runs have."""
        pairs = {series.name: series.counts[-2:] for series in self.series if len(self.runs) > 1}
        return {name: new - old for name, (old, new) in pairs.items() if old is not None and new is not None}

    def ticks(self, most: int) -> list[tuple[int, str]]:
        """Evenly spaced runs, the last among them, each with its name."""
        stride = -(-len(self.runs) // most)
        return [(place, self.runs[place].name) for place in range(len(self.runs))[::-stride][::-1]]


def find_trend(history: Sequence[Run]) -> Trend:
    """The latest runs: each backend's coverage, or else that of the plan's start, or else the plan's."""
    runs = tuple(history[-MOST_RUNS:])
    backends = list(dict.fromkeys(name for run in reversed(runs) for name in run.backends))[:MOST_BACKENDS]
    series = [Series(name, tuple(run.backends.get(name) for run in runs)) for name in backends]
    if not runs[-1].backends:
        had = Series("what you have", tuple(None if run.backends else run.already_covered for run in runs))
        planned = Series("the plan", tuple(run.covered for run in runs))
        series.insert(0, planned if had.counts[-1] is None else had)
    if any(run.verified for run in runs):
        series.append(Series("verified", tuple(run.verified for run in runs)))
    return Trend(runs, tuple(series))
