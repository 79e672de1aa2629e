"""What conform's harness adds to ONNX Runtime's own time to load and run each case.

ONNX Runtime is the quickest of the runtimes to load a small model, so it is the hardest to keep up with.
The cases are cut from onnx's nine zoo networks, or taken from the folder that is given as an argument.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.processes import ONNXCOV
from onnxcov.base.workers import Limits
from onnxcov.trials.cases.finding import find_suite
from onnxcov.trials.conformance.measuring import measure
from onnxcov.trials.conformance.targets import parse_targets
from tests.places import LIGHT

LEAST_CASES = 1000
ROUNDS = 3
# It compares nothing and survives no crash. It prints the time spent inside the runtime.
PLAIN_LOOP = """
import os, pathlib, sys, time
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnx, onnxruntime as ort
ort.set_default_logger_severity(4)
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
inside = 0
for model in sorted(pathlib.Path(sys.argv[1]).rglob("model.onnx")):
    try:
        tensors = [onnx.load_tensor(path) for path in model.parent.glob("test_data_set_0/input_*.pb")]
        feeds = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
        start = time.perf_counter()
        ort.InferenceSession(model, options, providers=["CPUExecutionProvider"]).run(None, feeds)
        inside += time.perf_counter() - start
    except Exception:
        pass
print(inside)
"""


def timed(command: list[str | Path], folder: Path) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr)
    return time.perf_counter() - start, done.stdout


def cut_cases(scratch: Path) -> Path:
    timed([*ONNXCOV, "scan", LIGHT], scratch)
    options = ["--per-use", "1000", "--case-size", "64kB", "--save-cases", "cases"]
    timed([*ONNXCOV, "conform", "--on", "onnxruntime", *options], scratch)
    return scratch / "cases"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else cut_cases(scratch)
        cases = find_suite([folder]).cases
        if len(cases) < LEAST_CASES:
            raise SystemExit(f"only {len(cases)} cases; at least {LEAST_CASES} are needed")
        (target,) = parse_targets(["onnxruntime"])
        rounds = []
        for _ in range(ROUNDS):
            loop, inside = timed([sys.executable, "-c", PLAIN_LOOP, folder], scratch)
            command, _ = timed(
                [*ONNXCOV, "conform", "--on", "onnxruntime", "--cases", folder, "-j", "1"], scratch
            )
            start = time.perf_counter()
            marks = measure(target, "", cases, scratch, Limits(20), 1).marks
            rounds.append((float(inside), time.perf_counter() - start, loop, command))
    own, harness, loop, command = map(median, zip(*rounds, strict=True))
    passed = sum(mark.status == "passed" for mark in marks)
    print(f"{len(cases):,} cases, {passed:,} passed, one worker; median of {ROUNDS} rounds")
    print(f"the runtime's own load and run      {own:6.2f} s")
    print(f"the same in the harness             {harness:6.2f} s  adds {harness / own - 1:.2f}x")
    print(f"a plain loop, as a process          {loop:6.2f} s")
    print(f"onnxcov conform --cases, as one     {command:6.2f} s  adds {command / loop - 1:.2f}x")


if __name__ == "__main__":
    main()
