"""The lines that a history gives."""

from collections.abc import Sequence
from typing import NamedTuple

from onnxcov.report.history import Run

MOST_RUNS = 200
MOST_BACKENDS = 6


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

    def ticks(self, most: int) -> list[tuple[int, str]]:
        """Evenly spaced runs, the last among them, each with its name."""
        stride = -(-len(self.runs) // most)
        return [(place, run_name(self.runs[place])) for place in range(len(self.runs))[::-stride][::-1]]


def run_name(run: Run) -> str:
    return run.label or run.date[:10]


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
