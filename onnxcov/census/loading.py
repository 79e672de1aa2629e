"""Opening a census by the name that `--census` takes: a shipped one, what `scan` wrote, or a CSV."""

from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.sheets import SHEET_SUFFIXES
from onnxcov.census import store
from onnxcov.census.freshness import without_outdated_results
from onnxcov.census.records import Census
from onnxcov.census.sheets import read_sheet_census
from onnxcov.census.shipped import SHIPPED, shipped_census

DEFAULT_CENSUS = "onnxcov.db"


def load_census(source: str | Path = DEFAULT_CENSUS, *, versions: bool = True) -> Census:
    """The census in a file that `scan` wrote, in a sheet, or one of `SHIPPED` by its name.

    A CSV's schema versions are looked up in onnx, which is slow to import, unless `versions` is false.
    """
    if source in SHIPPED:
        return shipped_census(str(source))
    path = Path(source)
    if not path.is_file():
        cause = "a folder, not a census" if path.is_dir() else "no such census"
        raise OnnxcovError(f"{path}: {cause}; make one with `onnxcov scan DIR`")
    is_sheet = path.suffix.lower() in SHEET_SUFFIXES
    census = read_sheet_census(path, versions=versions) if is_sheet else store.read(path)
    if not census.models:
        raise OnnxcovError(f"{path}: the census holds no models; fill it with `onnxcov scan DIR`")
    return without_outdated_results(census)
