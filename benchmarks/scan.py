"""A first scan of 6 GB of full-size models, against a loop of `onnx.load` and a counter."""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.corpus import CACHE, full_size_networks, hub_models
from benchmarks.processes import ONNXCOV, measure

CORPUS_BYTES = 6e9
ROUNDS = 5
BASELINE = """
import collections, pathlib, sys, onnx
counts = collections.Counter()
for path in pathlib.Path(sys.argv[1]).rglob("*.onnx"):
    counts.update(node.op_type for node in onnx.load(path).graph.node)
"""


def corpus() -> Path:
    """Whole copies of the models, as many as make 6 GB."""
    models = full_size_networks() + hub_models()
    for copy in range(int(CORPUS_BYTES // sum(model.stat().st_size for model in models)) + 1):
        (folder := CACHE / "scan" / f"copy{copy}").mkdir(parents=True, exist_ok=True)
        for model in models:
            if (
                not (folder / model.name).exists()
                or (folder / model.name).stat().st_size != model.stat().st_size
            ):
                shutil.copy(model, folder)
    return CACHE / "scan"


def main() -> None:
    folder = corpus()
    sizes = [path.stat().st_size for path in folder.rglob("*.onnx")]
    print(f"{len(sizes)} files, {sum(sizes) / 1e9:.1f} GB, in the page cache; median of {ROUNDS} rounds")
    commands = {
        "onnx.load and a counter": [sys.executable, "-c", BASELINE, folder],
        "onnxcov scan": [*ONNXCOV, "scan", folder],
        "onnxcov scan --jobs 1": [*ONNXCOV, "scan", folder, "--jobs", "1"],
    }
    costs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as empty:
                costs[name].append(measure(command, Path(empty)))
    baseline = median(cost.seconds for cost in costs["onnx.load and a counter"])
    for name, runs in costs.items():
        seconds, peak = median(run.seconds for run in runs), max(run.megabytes for run in runs)
        print(
            f"{name:24} {seconds:6.2f} s  {baseline / seconds:4.1f}x  {peak:5.0f} MB in the largest process"
        )


if __name__ == "__main__":
    main()
