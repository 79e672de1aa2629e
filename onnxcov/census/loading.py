"""Opening a census by the name that `--census` takes."""

from dataclasses import replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.sheets import SHEET_SUFFIXES
from onnxcov.census import store
from onnxcov.census.counts import read_counts
from onnxcov.census.freshness import without_outdated_results
from onnxcov.census.records import Census

DEFAULT_CENSUS = "onnxcov.db"
ZOO = "zoo"
ZOO_PATH = Path(__file__).parent.parent / "data" / "zoo.db"


def load_census(source: str | Path = DEFAULT_CENSUS, *, versions: bool = True) -> Census:
    """The census in a file that `scan` wrote, in a CSV of counts, or (for `"zoo"`) the Model Zoo's.

    A CSV's schema versions are looked up in onnx, which is slow to import, unless `versions` is false.
    """
    if source == ZOO:
        return replace(store.read(ZOO_PATH), path=None)
    path = Path(source)
    if not path.is_file():
        cause = "a folder, not a census" if path.is_dir() else "no such census"
        raise OnnxcovError(f"{path}: {cause}; make one with `onnxcov scan DIR`")
    is_sheet = path.suffix.lower() in SHEET_SUFFIXES
    census = read_counts(path, versions=versions) if is_sheet else store.read(path)
    if not census.models:
        raise OnnxcovError(f"{path}: the census holds no models; fill it with `onnxcov scan DIR`")
    return without_outdated_results(census)
