"""First scans, of files that are mostly weights and of files that are mostly nodes, against plain loops."""

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from statistics import median

import onnx

import onnxcov
from benchmarks.corpus import CACHE, SHARED, full_size_networks, hub_models
from benchmarks.processes import ONNXCOV, Cost, measure

CORPUS_BYTES = 6e9
ROUNDS = 3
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
WITHOUT_COSTS = """
from onnxcov.census import reading, uses
from onnxcov.cli.main import main
reading.count_uses = lambda model, sizes, **how: uses.count_uses(model, **how)
main()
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


def shipped_graphs() -> Path:
    """Those of the `modern` census, out of their archives."""
    source, folder = Path(onnxcov.__file__).parent / "data" / "modern", CACHE / "scan-shipped"
    shutil.rmtree(folder, ignore_errors=True)
    for path in source.rglob("*.tar.gz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder / path.relative_to(source).with_suffix(""), filter="data")
    return folder


def compare(title: str, folder: Path, loop: str, variants: dict[str, list[str]]) -> None:
    """The plain loop, a scan, and variants of a scan, each of which gets the folder last."""
    sizes = [path.stat().st_size for path in folder.rglob("*.onnx")]
    print(f"{title}: {len(sizes)} files, {sum(sizes) / 1e6:,.0f} MB, in the page cache; median of {ROUNDS}")
    commands = {
        "the plain loop": [sys.executable, "-c", loop],
        "onnxcov scan": [*ONNXCOV, "scan"],
        **variants,
    }
    costs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as empty:
                costs[name].append(measure([*command, folder], Path(empty)))
    medians = {name: Cost(*map(median, zip(*runs, strict=True))) for name, runs in costs.items()}
    loop_cost = medians["the plain loop"]
    for name, (seconds, megabytes, cpu) in medians.items():
        print(
            f"  {name:26} {seconds:5.2f} s, {seconds / loop_cost.seconds:4.2f} of the loop's;"
            f" CPU {cpu:5.2f} s, {cpu / loop_cost.cpu_seconds:4.2f} of the loop's;"
            f" {megabytes:5.0f} MB in the largest process",
            flush=True,
        )


def main() -> None:
    compare("Mostly weights", corpus(), BASELINE, {"with --jobs 1": [*ONNXCOV, "scan", "--jobs", "1"]})
    without_costs = {"without FLOPs and bytes": [sys.executable, "-c", WITHOUT_COSTS, "scan"]}
    if MODERN.is_dir():
        compare("Mostly nodes, copies", node_corpus(MODERN), TYPED_BASELINE, without_costs)
        compare("Mostly nodes, no copies", MODERN, TYPED_BASELINE, without_costs)
    else:
        print("skipped two sets of files that are mostly nodes: ../shared/modern is not here")
    compare("The shipped graphs", shipped_graphs(), TYPED_BASELINE, without_costs)


if __name__ == "__main__":
    main()
