"""Rebuild the `modern` census from the graphs in onnxcov/data/modern. It needs no exporter.

Usage: python scripts/build_modern_census.py
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onnxcov.census.records import Census, Model
from onnxcov.census.scanning import ScanOptions, scan
from onnxcov.census.shipped import GRAPHS, MODERN, packed_path, write_packed
from onnxcov.sources.local import find_local

CAVEAT = (
    "Exported by onnxcov in 2026-12 with PyTorch 2.13, transformers 5.27, diffusers 0.43, ONNX Runtime 1.32 "
    "and onnxruntime-genai 0.18: a few narrow layers of each architecture, without weights. Sizes and "
    "counts of nodes are not those of real models, and the mix says nothing of what is popular."
)


def scanned(graphs: Sequence[Path]) -> list[Model]:
    census = scan(find_local(list(map(str, graphs))), ScanOptions()).census
    if census.failed:
        raise SystemExit(f"{census.failed[0].name}: {census.failed[0].reason}")
    return sorted(map(_as_shipped, census.models), key=lambda model: model.name)


def _as_shipped(model: Model) -> Model:
    location = Path(model.location).relative_to(GRAPHS.resolve()).as_posix()
    name = location.removesuffix(".tar.gz")
    architecture, precision = name.rpartition("/")[0], name.rpartition("-")[2]
    return replace(model, name=name, location=location, family=architecture, group=precision)


if __name__ == "__main__":
    models = tuple(scanned([GRAPHS]))
    write_packed(Census(models, title="today's architectures", caveat=CAVEAT), packed_path(MODERN))
