"""Rebuild the `hub` census from the survey of huggingface/transformers.js-benchmarking.

Usage: python scripts/build_hub_census.py MODEL_OPS.csv
"""

import csv
import sys
from pathlib import Path

from onnxcov.census.records import Census, Model, Occurrence, Use
from onnxcov.census.shipped import HUB, packed_path, write_packed
from onnxcov.operators.resolver import require

CAVEAT = (
    "Operator names from a survey of the Hub on 2025-04-30, by github.com/huggingface/"
    "transformers.js-benchmarking (Apache-2.0, commit 141e3e3): no counts of nodes, and no versions, "
    "types or attributes. Domains are inferred, and tiny test models are included."
)

# Opset 23 has these names too, but it came after the survey, and every export with one of them also has
# other fusions of ONNX Runtime's. Any other name in two domains was in the default one by opset 16.
CONTRIB = {name: f"com.microsoft.{name}" for name in ("Attention", "RotaryEmbedding")}


def model_of(row: dict[str, str]) -> Model:
    ops = sorted(CONTRIB.get(name) or require(name) for name in row["ops"].split(", "))
    repository, quantization = row["model_id"], row["quantization"]
    return Model(
        f"{repository}/{quantization}",
        tuple(Occurrence(Use(op), nodes=0) for op in ops),
        location=f"hf:{repository}",
        family=repository,
        group=quantization,
        weight=int(row["downloads (past month)"]),
    )


def main(survey: Path) -> None:
    models = sorted(map(model_of, csv.DictReader(survey.read_text().splitlines())), key=lambda m: m.name)
    write_packed(Census(tuple(models), title="the Hugging Face Hub", caveat=CAVEAT), packed_path(HUB))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
