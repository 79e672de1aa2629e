"""What `verify --on` takes where all passes, against a plain script that runs each model on both runtimes.

The models are onnx's zoo networks with random weights, or those in the folder given as argument.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx

from benchmarks.corpus import LIGHT, with_random_weights
from benchmarks.processes import ONNXCOV
from onnxcov.base.optional import is_installed

NETWORKS = ("squeezenet", "shufflenet", "inception_v1", "inception_v2")
# It survives no crash, and guesses inputs once.
PLAIN = """
import contextlib, os, sys
os.environ["ORT_DISABLE_TELEMETRY"], sys.modules["openvino_telemetry"] = "1", None
import numpy as np, onnx, onnxruntime as ort, openvino
ort.set_default_logger_severity(4)
options, core = ort.SessionOptions(), openvino.Core()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
options.intra_op_num_threads = 1
settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
for path in sys.argv[1:]:
    with contextlib.suppress(Exception):
        session = ort.InferenceSession(path, options)
        types = {info.name: info.type.tensor_type.elem_type for info in onnx.load(path).graph.input}
        feeds = {
            each.name: np.random.rand(*(n if isinstance(n, int) else 1 for n in each.shape)).astype(
                onnx.helper.tensor_dtype_to_np_dtype(types[each.name])
            )
            for each in session.get_inputs()
        }
        expected, actual = session.run(None, feeds), core.compile_model(path, "CPU", settings)(feeds)
        [np.allclose(a, b, 1e-4, 1e-6) for a, b in zip(actual.values(), expected)]
"""


def cost(command: list[str], folder: Path) -> tuple[float, float]:
    """The seconds on the clock and of CPU, on one thread."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def main() -> None:
    if missing := [name for name in ("onnxruntime", "openvino") if not is_installed(name)]:
        print(f"skipped: {missing[0]} is not installed")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = Path(sys.argv[1]).absolute() if sys.argv[1:] else folder
        for network in NETWORKS if models == folder else ():
            model = with_random_weights(onnx.load(LIGHT / f"light_{network}.onnx"))
            onnx.save(model, folder / f"{network}.onnx")
        subprocess.run([*ONNXCOV, "scan", models], cwd=folder, check=True, capture_output=True)
        verify = [*ONNXCOV, "verify", "--on", "openvino", "-j1", "--format", "json"]
        results = json.loads(subprocess.run(verify, cwd=folder, capture_output=True).stdout)["models"]
        passing = [each["name"] for each in results if each["status"] == "verified"]
        verify += [f"--select={each}" for each in passing]
        plain = cost([sys.executable, "-c", PLAIN, *(str(models / each) for each in passing)], folder)
        print(f"{len(passing)} of {len(results)} models pass on OpenVINO")
        print(f"{'plain script':16}{plain[0]:6.1f} s{plain[1]:6.1f} s of CPU")
        for options in ([], ["--outputs-only"]):
            wall, cpu = cost(verify + options, folder)
            ratios = f"{wall / plain[0]:.2f} and {cpu / plain[1]:.2f} times as much"
            print(f"{''.join(options) or 'verify --on':16}{wall:6.1f} s{cpu:6.1f} s of CPU, {ratios}")


if __name__ == "__main__":
    main()
