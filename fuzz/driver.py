"""Runs a harness under atheris, with caps on CPU time and memory. It goes on after a finding.

    python -m fuzz.NAME --minutes 20 --keep DIR   writes DIR/findings, and DIR/corpus for the next round
    python -m fuzz.NAME FILE...                   tries these inputs again, without atheris

It exits 1 if anything was found. Options that start with one dash go to libFuzzer.
"""

import argparse
import gc
import importlib
import os
import pkgutil
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import FunctionType

MAX_INPUT_BYTES = 3000
MAX_SECONDS = 5
MAX_MORE_MEMORY = 1 << 30
STRETCHED_BYTES = 20_000
STRETCHING_SHARE = 0.25
"""Of the CPU time."""
_ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Harness:
    check: Callable[[bytes], object]
    """Raises on a finding."""
    seeds: Callable[[], Iterable[bytes]]
    modules: tuple[str, ...]
    """The modules and packages whose coverage guides the search."""
    mutate: Callable[[bytes, Random], bytes | None]
    """A change that knows the format. With None, libFuzzer changes bytes."""
    stretch: Callable[[bytes, Random, int], bytes] | None = None
    """The input with about so many more bytes, to see whether time grows faster than size."""


class TooSlow(BaseException):
    """No Exception, so that no reader takes it for a damaged file."""


class Round:
    """Keeps the shortest input of each distinct finding."""

    def __init__(self, harness: Harness, findings: Path) -> None:
        self.harness, self.findings = harness, findings
        self.shortest: dict[str, int] = {}
        self.executions = self.stretches = 0
        self.stretching_seconds = 0.0
        self.choice = Random()

    def run(self, data: bytes) -> None:
        self.executions += 1
        passed = self.seconds_for(data, MAX_SECONDS) is not None
        if (
            passed
            and self.harness.stretch
            and self.stretching_seconds < STRETCHING_SHARE * time.process_time()
        ):
            start = time.process_time()
            self.try_growth(data)
            self.stretches += 1
            self.stretching_seconds += time.process_time() - start

    def try_growth(self, data: bytes) -> None:
        """Four times the size may take eight times as long. Quadratic code takes sixteen.

        It must do so twice running, as a longer input may be read in another way, which is dearer but linear.
        """
        seed = self.choice.random()

        def seconds_at(size: int, cap: float) -> float:
            stretched = self.harness.stretch(data, Random(seed), STRETCHED_BYTES * size)
            return self.seconds_for(stretched, cap) or 0

        gc.disable()  # its passes alone make the larger one take half as long again
        if (small := seconds_at(1, 2 * MAX_SECONDS)) > 0.04:
            large = seconds_at(4, max(8 * small, 2 * MAX_SECONDS))
            if large > 8 * small + 0.3:
                seconds_at(16, 8 * large)
        gc.enable()

    def seconds_for(self, data: bytes, cap: float) -> float | None:
        """None after a finding."""
        for is_last_try in (False, True):  # a late import or a collection of garbage can make one try slow
            start = time.process_time()
            try:
                with cpu_cap(cap):
                    self.harness.check(data)
                return time.process_time() - start
            except (Exception, TooSlow) as error:
                if is_last_try or not isinstance(error, TooSlow):
                    self.record(data, error)
                    break
        return None

    def record(self, data: bytes, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if Path(frame.filename).parent.is_relative_to(_ROOT)]
        ours = [f for f in ours if f.filename != __file__ and "site-packages" not in f.filename] or frames
        name = f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
        if name not in self.shortest:
            print(f"FOUND {name}: {str(error)[:200]!r}", file=sys.stderr)
        if len(data) < self.shortest.get(name, sys.maxsize):
            self.shortest[name] = len(data)
            (self.findings / name).write_bytes(data)
            report = "".join(traceback.format_exception(error))
            (self.findings / f"{name}.log").write_text(report, "utf-8", "backslashreplace")

    def summary(self) -> str:
        return (
            f"{time.process_time() / 60:.1f} CPU minutes, {self.executions:,} executions, "
            f"{self.stretches:,} of them also stretched, {len(self.shortest)} findings in {self.findings}"
        )


@contextmanager
def cpu_cap(seconds: float) -> Iterator[None]:
    """On CPU time, so that a busy machine finds nothing that an idle one would not."""

    def stop(_number: int, _frame: object) -> None:
        raise TooSlow(f"more than {seconds:.1f} s")

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def cap_memory() -> None:
    """Beyond it, an input ends in a MemoryError."""
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MAX_MORE_MEMORY,) * 2)


def instrument(names: tuple[str, ...]) -> None:
    """After the import, so that a harness can be imported without atheris."""
    import atheris

    for name in names:
        for inner in pkgutil.walk_packages(
            getattr(importlib.import_module(name), "__path__", ()), f"{name}."
        ):
            importlib.import_module(inner.name)
    for found in gc.get_objects():
        if type(found) is FunctionType and found.__globals__.get("__name__", "").startswith(names):
            atheris.instrument_func(found)


def fuzz(harness: Harness, folder: Path, minutes: float, options: list[str]) -> None:
    import atheris

    corpus, findings = folder / "corpus", folder / "findings"
    shutil.rmtree(findings, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir()
    os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp()
    this_round, seeds = Round(harness, findings), list(harness.seeds())
    for seed in seeds:
        (corpus / f"seed-{zlib.crc32(seed):08x}").write_bytes(seed)
    for seed in seeds[:: len(seeds) // 40 + 1]:  # so that late imports count against no cap
        this_round.seconds_for(seed, 20 * MAX_SECONDS)
    instrument(harness.modules)
    gc.freeze()
    cap_memory()

    def run(data: bytes) -> None:
        this_round.run(data)
        if time.process_time() > 60 * minutes:
            print(this_round.summary(), file=sys.stderr, flush=True)
            shutil.rmtree(tempfile.gettempdir())
            os._exit(bool(this_round.shortest))  # libFuzzer would take any other exit for a crash

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        return (harness.mutate(data, Random(seed)) or atheris.Mutate(data, most))[:most]

    # libFuzzer's own timeout, on the wall clock, is for native code that no signal handler can stop.
    defaults = [
        f"-max_len={MAX_INPUT_BYTES}",
        "-timeout=300",
        "-rss_limit_mb=0",
        f"-artifact_prefix={findings}/",
    ]
    atheris.Setup([sys.argv[0], *defaults, *options, str(corpus)], run, custom_mutator=mutate)
    atheris.Fuzz()


def main(harness: Harness) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--minutes", type=float, default=20, help="of CPU time")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="by default, a new temporary folder")
    arguments, options = parser.parse_known_args()
    for file in arguments.files:
        start = time.process_time()
        harness.check(file.read_bytes())
        print(f"{file}: passed in {time.process_time() - start:.2f} s")
    if not arguments.files:
        fuzz(harness, arguments.keep or Path(tempfile.mkdtemp(prefix="fuzz-")), arguments.minutes, options)
