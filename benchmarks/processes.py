"""Timing a command as a user would see it."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ONNXCOV = (sys.executable, "-m", "onnxcov")

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_maxrss, usage.ru_utime + usage.ru_stime, done.returncode)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process, workers included."""
    cpu_seconds: float = 0.0
    """Of all its processes."""


def measure(command: Sequence[str | Path], folder: Path | None = None, exit_code: int = 0) -> Cost:
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], cwd=folder, capture_output=True, text=True
    )
    seconds, peak, cpu_seconds, code = done.stdout.split()
    if int(code) != exit_code:
        raise SystemExit(f"{' '.join(map(str, command))} exited {code}:\n{done.stderr}")
    peak_bytes = int(peak) * (1 if sys.platform == "darwin" else 1024)
    return Cost(float(seconds), peak_bytes / 1e6, float(cpu_seconds))
