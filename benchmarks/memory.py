"""The peak memory of `verify` and `lower` on large models, beside that of `onnx.load` and ONNX Runtime.

It needs about 10 GB of memory and 5 GB of disk. Mapped pages count.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import onnx

from benchmarks.corpus import LIGHT, SHARED, with_random_weights
from benchmarks.made_up import write_heavy
from benchmarks.processes import ONNXCOV, Cost, measure
from onnxcov.graph.loading import load_structure
from onnxcov.graph.storage import raw_size
from onnxcov.graph.walker import all_tensors
from onnxcov.testdata.weightless import file_to_run

LLAMA = SHARED / "weightless/llama_1b_without_weights/model.onnx"

# The loaded model is freed before ONNX Runtime reads the file, so that this holds one of the two at a time.
_PLAIN = """
import sys, numpy, onnx
from onnxcov.base.optional import import_onnxruntime
onnx.load(sys.argv[1])
ort = import_onnxruntime()
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
session = ort.InferenceSession(sys.argv[1], options)
types = {"tensor(float)": "float32", "tensor(int64)": "int64"}
session.run(None, {each.name: numpy.ones(each.shape, types[each.type]) for each in session.get_inputs()})
"""


class Row(NamedTuple):
    model: Path
    ours: Cost
    plain: Cost
    result: str


def _plain(model: Path) -> Cost:
    return measure([sys.executable, "-c", _PLAIN, model])


def _verify(model: Path, folder: Path, *options: str) -> tuple[Cost, str]:
    measure([*ONNXCOV, "scan", model], folder)
    cost = measure([*ONNXCOV, "verify", *options, "--format", "json", "-o", "result.json"], folder)
    [outcome] = json.loads((folder / "result.json").read_text())["models"]
    return cost, outcome["status"] + (", each node" if outcome["each_node"] else ", outputs only")


def _vgg(folder: Path, external: bool = False) -> Row:
    model = folder / "vgg19.onnx"
    onnx.save(
        with_random_weights(onnx.load(LIGHT / "light_vgg19.onnx")),
        model,
        save_as_external_data=external,
        location="vgg19.data",
    )
    cost, result = _verify(model, folder)
    return Row(model, cost, _plain(model), result)


def _lower(folder: Path) -> Row:
    write_heavy(model := folder / "m.onnx", 1_900, "raw")
    (folder / "ours.txt").write_text("MatMul Mul")
    cost = measure([*ONNXCOV, "lower", model, "-b", "ours.txt", "-o", "out.onnx"], folder)
    return Row(model, cost, _plain(model), "verified")  # or it would not have exited with 0


def _llama(folder: Path) -> Row:
    cost, result = _verify(LLAMA, folder, "--seed-weights")
    seeded = file_to_run(str(LLAMA), "", folder, folder)
    return Row(seeded, cost, _plain(seeded), result)


JOBS: dict[str, tuple[str, Callable[[Path], Row]]] = {
    "vgg": ("verify VGG-19", _vgg),
    "external": ("verify VGG-19, external data", lambda folder: _vgg(folder, external=True)),
    "lower": ("lower one file of 1.9 GB", _lower),
    "llama": ("verify --seed-weights Llama 1B", _llama),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOBS, action="append")
    print("The peak of the largest process, in MB and as a multiple of the weights; then seconds, and of CPU")
    print(f"{'':32}{'weights':>8}{'onnxcov':>28}{'onnx.load, ONNX Runtime':>28}")
    for name in parser.parse_args().only or JOBS:
        title, job = JOBS[name]
        if name == "llama" and not LLAMA.is_file():
            print(f"{title:32}skipped, as ../shared/weightless is not here")
            continue
        with tempfile.TemporaryDirectory() as folder:
            row = job(Path(folder))
            weights = sum(map(raw_size, all_tensors(load_structure(row.model)))) / 1e6
        costs = "".join(
            f"{peak:10,.0f} x{peak / weights:<5.2f}{seconds:6.0f}{cpu_seconds:5.0f}"
            for seconds, peak, cpu_seconds in (row.ours, row.plain)
        )
        print(f"{title:32}{weights:8,.0f}{costs}  {row.result}", flush=True)


if __name__ == "__main__":
    main()
