"""Rebuild the `hub` census from the survey of huggingface/transformers.js-benchmarking.

Usage: python scripts/build_hub_census.py MODEL_OPS.csv
"""

import sys
from dataclasses import replace
from pathlib import Path

from onnxcov.base.files import read_text
from onnxcov.base.sheets import SURVEY_COLUMNS, read_sheet
from onnxcov.census.records import Census, Model, Use
from onnxcov.census.sheets import OF_SURVEY, surveyed
from onnxcov.census.shipped import HUB, packed_path, write_packed
from onnxcov.operators.resolver import require

CAVEAT = (
    "Operator names from a survey of the Hub on 2025-04-30, by github.com/huggingface/"
    "transformers.js-benchmarking (Apache-2.0, commit 141e3e3): no counts of nodes, and no versions, "
    "types or attributes. Domains are inferred, and tiny test models are included."
)
DOWNLOADS = "downloads (past month)"

# Opset 23 has these names too, but it came after the survey, and every export with one of them also has
# other fusions of ONNX Runtime's. Any other name in two domains was in the default one by opset 16.
CONTRIB = {name: f"com.microsoft.{name}" for name in ("Attention", "RotaryEmbedding")}


def models_of(survey: Path) -> list[Model]:
    rows = read_sheet(survey, read_text(survey), SURVEY_COLUMNS, {**OF_SURVEY, DOWNLOADS: ()})
    found = surveyed(rows, lambda name, _opset: Use(CONTRIB.get(name) or require(name)))
    return [
        replace(model, location=f"hf:{model.family}", weight=row.whole(DOWNLOADS)) for row, model in found
    ]


def main(survey: Path) -> None:
    models = sorted(models_of(survey), key=lambda model: model.name)
    write_packed(Census(tuple(models), title="the Hugging Face Hub", caveat=CAVEAT), packed_path(HUB))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
