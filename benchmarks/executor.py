"""The executor beside ONNX Runtime and onnx.reference: `python -m benchmarks.executor [MODEL...]`.

ONNX Runtime has its default settings (all optimisations, prepacked weights, a memory arena) and as many
threads as the executor's BLAS. Each side has a process of its own. `first` is the time to load the file and
run once, which is what `verify` pays; `warm` is the best of the later runs. One thread is timed by CPU time,
and all threads by the clock.
"""

import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from onnx.reference import ReferenceEvaluator

from benchmarks.executor_models import Workload, workloads
from onnxcov.base.optional import import_onnxruntime
from onnxcov.base.workers import Lost, Pool, usable_cores
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.kernels import all_kernels
from onnxcov.executor.values import Value
from onnxcov.graph.loading import load_model
from onnxcov.testdata.comparison import Tolerance, difference

ROUNDS = 3
TARGET = 1.5

Run = Callable[[Mapping[str, Value]], list[Value]]
Loader = Callable[[Path, int], Run]


@dataclass(frozen=True)
class Timing:
    first: float
    warm: float
    outputs: list[Value]


def on_executor(path: Path, _threads: int) -> Run:
    executor = Executor(load_model(path))
    return lambda feeds: list(executor.run(feeds).values())


def on_runtime(path: Path, threads: int) -> Run:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return partial(runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"]).run, None)


def on_reference(path: Path, _threads: int) -> Run:
    return partial(ReferenceEvaluator(load_model(path)).run, None)


def measure(load: Loader, threads: int, workload: Workload) -> Timing:
    """The reference is slow, so its one run counts as warm."""
    clock, feeds = time.process_time if threads == 1 else time.perf_counter, workload.feeds()
    with workload.path.open("rb") as file:  # so that neither side waits for the disk
        while file.read(1 << 16):
            pass
    start = clock()
    run = load(workload.path, threads)
    runs = []
    for _ in range(1 if load is on_reference else 1 + ROUNDS):
        begun, outputs = clock(), run(feeds)
        runs.append((begun, clock()))
    return Timing(runs[0][1] - start, min(end - begun for begun, end in runs[1:] or runs), outputs)


def timings(load: Loader, threads: int, chosen: Sequence[Workload]) -> dict[str, Timing]:
    os.environ.update(
        dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    )
    found, imports = {}, import_onnxruntime if load is on_runtime else all_kernels
    for workload, timing in Pool(1, memory_bytes=0).run(
        partial(measure, load, threads), chosen, prepare=imports
    ):
        if isinstance(timing, Lost):
            raise SystemExit(f"{workload.name}: {timing.reason}")
        found[workload.name] = timing
    return found


def compare(threads: int, chosen: Sequence[Workload]) -> dict[str, Timing]:
    """Prints the table for a number of threads, and gives the executor's timings."""
    all_ours, all_theirs = timings(on_executor, threads, chosen), timings(on_runtime, threads, chosen)
    columns = "  ".join(f"{name:>10}{'runtime':>10}{'ratio':>7}" for name in ("warm", "first"))
    print(f"\nthreads: {threads:<9}{columns}")
    by_kind = defaultdict(list)
    for workload in chosen:
        ours, theirs = all_ours[workload.name], all_theirs[workload.name]
        for actual, expected in zip(ours.outputs, theirs.outputs, strict=True):
            if words := difference(actual, expected, Tolerance(workload.precision)):
                raise SystemExit(f"{workload.name}: an output is wrong: {words}")
        pairs = (ours.warm, theirs.warm), (ours.first, theirs.first)
        by_kind[workload.kind].append([a / b for a, b in pairs])
        print(
            f"{workload.name:18}"
            + "  ".join(f"{1e3 * a:7.0f} ms{1e3 * b:7.0f} ms{a / b:7.2f}" for a, b in pairs)
        )
    for kind, ratios in by_kind.items():
        warm, first = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"{kind}, geometric mean: {warm:.2f} warm, {first:.2f} first (target: at most {TARGET})")
    sys.stdout.flush()
    return all_ours


def main() -> None:
    chosen = [workload for workload in workloads() if workload.name in sys.argv[1:] or not sys.argv[1:]]
    ours = compare(1, chosen)
    if usable_cores() > 1:
        compare(usable_cores(), chosen)
    if slow := timings(on_reference, 1, [workload for workload in chosen if workload.on_reference]):
        ahead = [timing.warm / ours[name].warm for name, timing in slow.items()]
        print(
            f"\nOn one thread, {statistics.geometric_mean(ahead):.1f} times as fast as onnx.reference "
            f"({min(ahead):.1f} to {max(ahead):.1f} on {len(ahead)} models; target: 6)."
        )


if __name__ == "__main__":
    main()
