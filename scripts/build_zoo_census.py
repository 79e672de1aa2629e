"""Rebuild onnxcov/data/zoo.db from the operator counts and the file sizes that the Model Zoo publishes.

Usage: python scripts/build_zoo_census.py OP_COUNTS.csv FILES.csv
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path

from onnxcov.census import store
from onnxcov.census.loading import load_census
from onnxcov.census.records import Census
from onnxcov.census.shipped import ZOO_PATH

CAVEAT = (
    "Operator counts published by github.com/onnx/models (Apache-2.0, made with TurnkeyML, commit b1eeaa1): "
    "top-level nodes only, with no types or attributes, and without the validated/ folder."
)


def main(counts: Path, files: Path) -> None:
    sizes = {row["path"]: int(row["bytes"]) for row in csv.DictReader(files.read_text().splitlines())}
    models = tuple(
        replace(model, location=f"zoo:{model.name}", size=sizes.get(model.name))
        for model in load_census(counts).models
    )
    ZOO_PATH.unlink(missing_ok=True)
    store.update(ZOO_PATH, lambda _: Census(models, title="the ONNX Model Zoo", caveat=CAVEAT))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
