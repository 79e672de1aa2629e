"""Rebuild onnxcov/data/profiles/ from the tables that backends publish.

Usage: python scripts/build_profiles.py FOLDER

FOLDER holds the tables and SOURCES.tsv (file, repo, commit, path_in_repo, format_note). The profiles keep
facts alone: operators, versions, types and whether there is a restriction, but none of a table's sentences.
"""

import csv
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from onnxcov.profiles.loading import PROFILES
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.tables import read_table
from onnxcov.profiles.writer import write_profile

UNDATED = "undated, read 2026-12-25"
"""For a table whose commit or release has no date on record."""


class Backend(NamedTuple):
    table: str
    title: str
    falls_back: bool = False


BACKENDS = {
    "burn": Backend("burn.md", "Burn's ONNX import"),
    "coreml": Backend("ort-coreml-mlprogram.md", "ONNX Runtime 1.32, Core ML (ML Program)", True),
    "coreml-nn": Backend("ort-coreml-neuralnetwork.md", "ONNX Runtime 1.32, Core ML (NeuralNetwork)", True),
    "cuda": Backend("ort-kernels.md#CUDA", "ONNX Runtime 1.23-dev, CUDA", True),
    "directml": Backend("ort-kernels.md#Dml", "ONNX Runtime 1.23-dev, DirectML", True),
    "esp-dl": Backend("esp-dl.md", "Espressif ESP-DL"),
    "libonnx": Backend("libonnx.md", "libonnx"),
    "migraphx": Backend("migraphx.rst", "AMD MIGraphX"),
    "nnapi": Backend("ort-nnapi.md", "ONNX Runtime 1.32, Android NNAPI", True),
    "nuphar": Backend("nuphar-op-list.h", "ONNX Runtime's former Nuphar provider"),
    "onnx-mlir": Backend("onnx-mlir-cpu.md", "ONNX-MLIR, CPU"),
    "onnx-tf": Backend("onnx-tf.md", "ONNX-TensorFlow"),
    "opencv": Backend("scoreboard-opencv-nodes.csv", "OpenCV, by the ONNX Backend Scoreboard"),
    "openvino": Backend("openvino.md", "OpenVINO's ONNX frontend"),
    "ort-cpu": Backend("ort-kernels.md#CPU", "ONNX Runtime 1.23-dev, CPU, as documented"),
    "ort-mobile": Backend("ort-mobile.config", "the former ONNX Runtime Mobile package"),
    "tensorrt": Backend("tensorrt.md", "NVIDIA TensorRT 10.0"),
    "webgl": Backend("ort-webgl.md", "ONNX Runtime Web 1.31, WebGL"),
    "webgpu": Backend("ort-webgpu.md", "ONNX Runtime Web 1.31, WebGPU", True),
    "webnn": Backend("ort-webnn.md", "ONNX Runtime Web 1.31, WebNN", True),
}


def build(folder: Path) -> Iterator[Profile]:
    lines = (folder / "SOURCES.tsv").read_text(encoding="utf-8").splitlines()
    origins = {row["file"]: row for row in csv.DictReader(lines, delimiter="\t")}
    for name, backend in BACKENDS.items():
        file, _, part = backend.table.partition("#")
        profile = read_table(folder / file, part or None).profile
        dated = re.search(r"commit of (\d{4}-\d\d-\d\d)", origins[file]["format_note"])
        yield replace(
            profile,
            name=name,
            title=backend.title,
            source=_pointer(origins[file]),
            date=dated[1] if dated else UNDATED,
            falls_back=backend.falls_back,
            ops={op: _without_words(support) for op, support in profile.ops.items()},
        )


def _pointer(origin: Mapping[str, str]) -> str:
    repo, commit, path = origin["repo"], origin["commit"], origin["path_in_repo"]
    if re.fullmatch(r"[0-9a-f]{40}", commit):
        return f"https://github.com/{repo}/blob/{commit}/{path}"
    return f"{path.removeprefix('(wheel) ')} in github.com/{repo} at {commit}"


def _without_words(support: Support) -> Support:
    variants = (replace(v, restriction=None if v.restriction is None else "") for v in support.variants)
    return Support(tuple(variants))


def main(folder: Path) -> None:
    for profile in build(folder):
        write_profile(profile, PROFILES / f"{profile.name}.yaml")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
