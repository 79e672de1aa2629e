"""Rebuild zoo_manifest.yaml from a list of the Model Zoo's files (columns path, bytes, sha256).

Usage: python scripts/build_zoo_manifest.py FILES.csv

Families come from the zoo census that ships in the package.
"""

import csv
import json
import sys
from pathlib import Path

from onnxcov.census.loading import load_census
from onnxcov.census.shipped import ZOO

MANIFEST = Path(__file__).parent.parent / "zoo_manifest.yaml"
HEAD = """\
# The ONNX Model Zoo. Paths, sizes and checksums are those of github.com/onnx/models (Apache-2.0) at
# commit b1eeaa1. Written by scripts/build_zoo_manifest.py; docs/fetch.md describes the format.
# A .tar.gz holds a model with its external weights.
version: 1
mirrors:
  - "{hub}/onnxmodelzoo/legacy_models/resolve/main/{path}"
  - "{hub}/onnxmodelzoo/{stem}/resolve/main/{file}"
models:
"""


def main(files: Path) -> None:
    rows = {row["path"]: row for row in csv.DictReader(files.read_text().splitlines())}

    def facts(path: str) -> str:
        return f'path: {json.dumps(path)}, size: {rows[path]["bytes"]}, sha256: "{rows[path]["sha256"]}"'

    families = {model.name: model.family for model in load_census(ZOO).models}
    lines = []
    for path in sorted(rows):
        if path.endswith(".tar.gz") and path.removesuffix(".tar.gz") + ".onnx" in rows:
            continue
        archive = path.removesuffix(".onnx") + ".tar.gz"
        test_data = f",\n     test_data: {{{facts(archive)}}}" if archive in rows else ""
        family = f", family: {families[path]}" if path in families else ""
        lines.append(f"  - {{{facts(path)}, group: {path.partition('/')[0]}{family}{test_data}}}\n")
    lines.append("# The zoo publishes operator counts for these, but no file.\nunavailable:\n")
    lines += [f"  - {name}\n" for name in families if name not in rows]
    MANIFEST.write_text(HEAD + "".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
