"""What conform's harness adds to ONNX Runtime's own time to load and run each case.

ONNX Runtime is the quickest of the runtimes to load a small model, so it is the hardest to keep up with.
The cases are cut from onnx's nine zoo networks and run twice, or taken from the folder given as argument.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.processes import ONNXCOV
from onnxcov.base.optional import import_onnxruntime
from onnxcov.base.workers import Pool
from onnxcov.conformance.measuring import measure
from onnxcov.runtimes.targets import parse_targets
from onnxcov.testcases.finding import find_suite
from tests.places import LIGHT

LEAST_CASES = 1000
ROUNDS = 3
# It compares nothing and survives no crash. It prints the time spent inside the runtime.
PLAIN_LOOP = """
import contextlib, os, pathlib, sys, time
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnx, onnxruntime as ort
ort.set_default_logger_severity(4)
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
wall = cpu = 0
for model in sorted(pathlib.Path(sys.argv[1]).rglob("model.onnx")):
    try:
        tensors = [onnx.load_tensor(path) for path in model.parent.glob("test_data_set_0/input_*.pb")]
        feeds = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    except Exception:  # a sequence or a map
        feeds = {}
    start, used = time.perf_counter(), time.process_time()
    with contextlib.suppress(Exception):
        ort.InferenceSession(model, options, providers=["CPUExecutionProvider"]).run(None, feeds)
    wall, cpu = wall + time.perf_counter() - start, cpu + time.process_time() - used
print(wall, cpu)
"""


def clocks() -> np.ndarray:
    """Wall time, and the CPU time of this process and all that it has started."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def timed(command: list[str | Path], folder: Path) -> tuple[np.ndarray, str]:
    start = clocks()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr)
    return clocks() - start, done.stdout


def cut_cases(scratch: Path) -> Path:
    timed([*ONNXCOV, "scan", LIGHT], scratch)
    options = ["--per-use", "1000", "--case-size", "64kB", "--save-cases", "cases/a"]
    timed([*ONNXCOV, "conform", "--on", "onnxruntime", *options], scratch)
    shutil.copytree(scratch / "cases/a", scratch / "cases/b")  # they give about 700
    return scratch / "cases"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else cut_cases(scratch)
        cases = find_suite([folder]).cases
        if len(cases) < LEAST_CASES:
            raise SystemExit(f"only {len(cases)} cases; at least {LEAST_CASES} are needed")
        (target,) = parse_targets(["onnxruntime"])
        import_onnxruntime()  # off the clock, as it is for the loop
        rounds = []
        for _ in range(ROUNDS):
            loop, inside = timed([sys.executable, "-c", PLAIN_LOOP, folder], scratch)
            command, _ = timed(
                [*ONNXCOV, "conform", "--on", "onnxruntime", "--cases", folder, "-j", "1"], scratch
            )
            start = clocks()
            marks = measure(target, "", cases, scratch, Pool(1, 20)).results
            rounds.append([np.array(inside.split(), float), clocks() - start, loop, command])
    own, harness, loop, command = np.median(rounds, axis=0)
    passed = sum(mark.status == "passed" for mark in marks)
    print(f"{len(cases):,} cases, {passed:,} passed, one worker; median of {ROUNDS} rounds; target: adds 1x")
    for name, bare, ours in (("inside the runtime", own, harness), ("a plain loop's process", loop, command)):
        for clock, before, after in zip(("wall", "CPU"), bare, ours, strict=True):
            print(f"{name:22} {clock:4} {before:5.2f} s, ours {after:5.2f} s: adds {after / before - 1:.2f}x")


if __name__ == "__main__":
    main()
