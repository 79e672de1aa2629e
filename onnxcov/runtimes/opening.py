"""Opening a runtime in worker processes. Imports nothing heavy."""

import os
import pkgutil
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import can_fork, switch_off_telemetry
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Lost, Pool
from onnxcov.runtimes.targets import Target

if TYPE_CHECKING:
    from onnxcov.runtimes.interface import Runtime


@cache
def open_runtime(target: Target, scratch: Path) -> "Runtime":
    """A worker's one instance. It takes over the process's standard streams."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(*((2, 1) if target.show_output else (1, 2)))  # a worker's standard output leads nowhere
    sys.stdout = sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
    switch_off_telemetry()  # any runtime may build on one that has it
    runtime: Runtime = pkgutil.resolve_name(target.adapter.where)(target, scratch)
    return runtime


def version_of(target: Target, scratch: Path) -> str:
    """Ask before any work, so that a runtime that cannot be opened shows at once."""
    opener = partial(open_runtime, target, scratch)
    work = partial(_version, target)
    [(_, version)] = Pool(memory_bytes=0).run(work, [scratch], prepare=opener, fork=forks(target))
    if isinstance(version, Lost):
        raise OnnxcovError(f"--on {target.shown or target.name}: {version.reason}")
    return public_text(version, target.secrets)


def pool_for(target: Target, pool: Pool) -> Pool:
    """By default, someone's own runtime gets one worker and no limit on memory, as it may have one device."""
    if target.built_in and target.device == "CPU":
        return pool
    return replace(pool, workers=pool.workers or 1, memory_bytes=pool.memory_bytes or 0)


def forks(target: Target) -> bool:
    """A forked worker has onnx imported already, which makes a restart quick."""
    return can_fork() and (target.adapter.survives_fork or target.adapter.package not in sys.modules)


def _version(target: Target, scratch: Path) -> str:
    return open_runtime(target, scratch).version
