"""First scans, of files that are mostly weights and of files that are mostly nodes, against plain loops."""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import onnx

from benchmarks.corpus import CACHE, SHARED, full_size_networks, hub_models
from benchmarks.processes import ONNXCOV, measure

CORPUS_BYTES = 6e9
ROUNDS = 5
BASELINE = """
import collections, pathlib, sys, onnx
counts = collections.Counter()
for path in pathlib.Path(sys.argv[1]).rglob("*.onnx"):
    counts.update(node.op_type for node in onnx.load(path).graph.node)
"""
MODERN = SHARED / "modern"
NODE_FILES = 600
TYPED_BASELINE = """
import collections, contextlib, pathlib, sys, onnx
counts = collections.Counter()
for path in pathlib.Path(sys.argv[1]).rglob("*.onnx"):
    model = onnx.load(path, load_external_data=False)
    with contextlib.suppress(onnx.shape_inference.InferenceError):
        model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    types = {v.name: v.type.tensor_type.elem_type for v in (*graph.input, *graph.value_info, *graph.output)}
    types.update((tensor.name, tensor.data_type) for tensor in graph.initializer)
    counts.update((node.domain, node.op_type, *map(types.get, node.input)) for node in graph.node)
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


def node_corpus(source: Path) -> Path:
    """Copies of today's exports, no two with the same bytes."""
    models = sorted(source.rglob("*.onnx"))
    (folder := CACHE / "scan-nodes").mkdir(parents=True, exist_ok=True)
    for number in range(NODE_FILES):
        if not (path := folder / f"{number}.onnx").exists():
            model = onnx.load(models[number % len(models)], load_external_data=False)
            model.graph.name += f" {number}"
            path.write_bytes(model.SerializeToString())
    return folder


def compare(folder: Path, loop: str, script: str) -> None:
    sizes = [path.stat().st_size for path in folder.rglob("*.onnx")]
    print(f"{len(sizes)} files, {sum(sizes) / 1e9:.1f} GB, in the page cache; median of {ROUNDS} rounds")
    commands = {
        loop: [sys.executable, "-c", script, folder],
        "onnxcov scan": [*ONNXCOV, "scan", folder],
        "onnxcov scan --jobs 1": [*ONNXCOV, "scan", folder, "--jobs", "1"],
    }
    costs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as empty:
                costs[name].append(measure(command, Path(empty)))
    baseline = median(cost.seconds for cost in costs[loop])
    for name, runs in costs.items():
        seconds, peak = median(run.seconds for run in runs), max(run.megabytes for run in runs)
        cpu = median(run.cpu_seconds for run in runs)
        print(
            f"{name:40} {seconds:6.2f} s  {baseline / seconds:4.1f}x  {cpu:6.2f} s of CPU"
            f"  {peak:5.0f} MB in the largest process"
        )


def main() -> None:
    compare(corpus(), "onnx.load and a counter", BASELINE)
    if MODERN.is_dir():
        compare(node_corpus(MODERN), "onnx.load, inference and a typed count", TYPED_BASELINE)
    else:
        print("skipped the files that are mostly nodes: ../shared/modern is not here")


if __name__ == "__main__":
    main()
