"""The executor's speed between onnx.reference and ONNX Runtime: CPU time for one run, on one thread."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from onnx.reference import ReferenceEvaluator

from benchmarks.corpus import full_size_networks, hub_models
from onnxcov.base.optional import import_onnxruntime
from onnxcov.base.workers import Limits, Lost, run_isolated
from onnxcov.executor.interpreter import Executor
from onnxcov.testdata.comparison import difference
from onnxcov.testdata.inputs import attempts

ROUNDS = 3
TEXT_SIZES = {"batch_size": 1, "sequence_length": 128}


def seconds(run: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def optimised_session(path: Path) -> Any:
    """ONNX Runtime at its fastest on one thread."""
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def measure(path: Path) -> tuple[float, float, float]:
    """Loading is not timed. The reference runs once, as it is slow."""
    model = onnx.load(path)
    feeds = next(attempts(model, TEXT_SIZES)).feeds()
    executor, session = Executor(model), optimised_session(path)
    for (name, actual), expected in zip(executor.run(feeds).items(), session.run(None, feeds), strict=True):
        if words := difference(actual, expected):
            raise ValueError(f"output {name!r} is wrong: {words}")
    ours = seconds(lambda: executor.run(feeds), ROUNDS)
    runtime = seconds(lambda: session.run(None, feeds), ROUNDS)
    evaluator = ReferenceEvaluator(model)
    return ours, runtime, seconds(lambda: evaluator.run(None, feeds), 1)


def main() -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # for the worker
    paths = [*full_size_networks(), *hub_models("minilm.onnx")]
    print(
        f"{'model':14} {'executor':>9} {'runtime':>9} {'reference':>9} {'x runtime':>10} {'reference x':>12}"
    )
    behind, ahead = [], []
    for path, result in run_isolated(measure, paths, workers=1, limits=Limits()):
        if isinstance(result, Lost):
            raise SystemExit(f"{path.name}: {result.reason}")
        ours, runtime, reference = result
        behind.append(ours / runtime)
        ahead.append(reference / ours)
        times = " ".join(f"{1000 * time:6.0f} ms" for time in result)
        print(f"{path.stem:14} {times} {behind[-1]:10.1f} {ahead[-1]:12.1f}", flush=True)
    print(
        f"Geometric mean: {statistics.geometric_mean(ahead):.1f} times as fast as onnx.reference (target: 6),"
    )
    print(f"and {statistics.geometric_mean(behind):.1f} times ONNX Runtime's time (target: at most 8).")


if __name__ == "__main__":
    main()
