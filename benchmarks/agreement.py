"""`check` against what ONNX Runtime does with real files: `python -m benchmarks.agreement [FOLDER...]`.

On the CPU, a model counts as running if it loads with optimisations off. On WebGPU, it counts if at the basic
level no node is left to the CPU; with `--fold static`, none but those that compute from sizes alone. Files
that do not load on WebGPU have no assignment, and are left out.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from benchmarks.corpus import SHARED, real_models
from onnxcov.base.optional import is_installed
from onnxcov.base.workers import Lost, Pool
from onnxcov.census.records import Census
from onnxcov.census.uses import node_uses
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.request import Console
from onnxcov.coverage.checking import check_census
from onnxcov.graph.loading import load_structure
from onnxcov.graph.prepare import prepare
from onnxcov.profiles.loading import resolve_backend
from onnxcov.render.tables import Cell, markdown_table
from onnxcov.rewriting.records import NO_REWRITING, Rewriting
from onnxcov.runtimes.interface import Runtime, Session
from onnxcov.runtimes.opening import open_runtime
from onnxcov.runtimes.targets import one_target

PLUGIN = "onnxruntime_ep_webgpu"
CPU, WEBGPU = "onnxruntime", f"onnxruntime:plugin={PLUGIN}:optimize=basic"
CHROMIUM = Path("/usr/lib/chromium")

Fallback = set[tuple[str, str]]
"""Nodes by name and operator."""

_kept: list[Session] = []
"""The plugin closes its device with its last session, and is slow to open it again."""


@cache
def _runtime(target: str) -> Runtime:
    if target == WEBGPU and (adapter := CHROMIUM / "vk_swiftshader_icd.json").exists():
        os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
        os.environ.setdefault("VK_ICD_FILENAMES", str(adapter))
        ctypes.CDLL(str(CHROMIUM / "libvulkan.so.1"))
    return open_runtime(one_target(target), Path(tempfile.gettempdir()))


def left_to_the_cpu(target: str, path: Path) -> Fallback:
    runtime = _runtime(target)
    session = runtime.load(path)
    if not _kept:
        _kept.append(session)
    return set(runtime.placement.fallback if runtime.placement else ())


def on_data(path: Path, left: Fallback) -> Fallback:
    """Without the nodes that compute from sizes alone."""
    model = load_structure(path)
    prepare(model)
    nodes = [((site.node.name, use.op), use.fold) for site, use in node_uses(model)]
    # The runtime adds a Gather of its own to permute a shape, where it moves a Transpose past Shape.
    on_sizes = {node for node, _ in nodes} | {node for node in left if node[1] == "Gather"}
    return left - (on_sizes - {node for node, fold in nodes if fold == "never"})


def observed(census: Census, target: str) -> dict[Path, Fallback | Lost]:
    paths = [model.path for model in census.models if model.path]
    return dict(Pool(1, 120, 0).run(partial(left_to_the_cpu, target), paths))


def listed(nodes: Fallback) -> str:
    return ", ".join(sorted({op for _, op in nodes}))


def compare(
    census: Census, backend: str, why_not: Mapping[Path, str], rewriting: Rewriting = NO_REWRITING
) -> list[Cell]:
    """`why_not` is empty for a model that runs. Prints the misses."""
    label, check = (
        f"{backend} {rewriting.flags}".strip(),
        check_census(census, resolve_backend(backend), False, rewriting),
    )
    counts = Counter[tuple[bool, bool]]()
    for model, checked in zip(census.models, check.models, strict=True):
        if model.path and model.path in why_not:
            cause = why_not[model.path]
            counts[checked.covered, not cause] += 1
            if checked.covered == bool(cause):
                print(f"{label}: {model.name}: {cause[:120] or f'blocked by {checked.missing_units}'}")
    cells = [counts[key] for key in ((True, True), (False, False), (True, False), (False, True))]
    return [label, counts.total(), *cells, f"{(cells[0] + cells[1]) / counts.total():.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    given = parser.parse_args().folders or [f for f in (real_models(), SHARED / "modern") if f and f.is_dir()]
    folders = [folder.resolve() for folder in given]
    if not folders or not all(folder.is_dir() for folder in folders) or not is_installed("onnxruntime"):
        print("skipped: it needs onnxruntime, and ../shared or other folders of models")
        return
    with tempfile.TemporaryDirectory() as scratch:
        scan = [sys.executable, "-m", "onnxcov", "scan", *map(str, folders)]
        subprocess.run(scan, cwd=scratch, check=True, capture_output=True)
        census = CorpusOptions(census=(f"{scratch}/onnxcov.db",), select=("*.onnx",)).load(Console())
    on_cpu = {
        path: its.reason if isinstance(its, Lost) else "" for path, its in observed(census, CPU).items()
    }
    rows = [compare(census, backend, on_cpu) for backend in ("onnxruntime", "ort-cpu")]
    on_webgpu = observed(census, WEBGPU) if is_installed(PLUGIN) else {}
    if left := {path: nodes for path, nodes in on_webgpu.items() if not isinstance(nodes, Lost)}:
        rows.append(compare(census, "webgpu-native", {path: listed(nodes) for path, nodes in left.items()}))
        rest = {path: listed(on_data(path, nodes)) for path, nodes in left.items()}
        rows.append(compare(census, "webgpu-native", rest, Rewriting("static")))
        for folder in folders:
            own = [path for path in left if path.is_relative_to(folder)]
            whole, but_sizes = (sum(not nodes[path] for path in own) for nodes in (left, rest))
            print(f"{folder.name}: of {len(own)}, {whole} are offloaded whole; {but_sizes} but for sizes")
    else:
        print("skipped webgpu-native: it needs onnxruntime-ep-webgpu, and a GPU or Debian's chromium-common")
    heads = ["covered, runs", "blocked, does not", "covered, does not", "blocked, runs"]
    print(markdown_table(["backend", "models", *heads, "agreement"], rows))


if __name__ == "__main__":
    main()
