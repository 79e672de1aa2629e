"""The Python API: the main verbs as functions. Each imports what it needs when it is called."""

import warnings
from collections.abc import Iterable
from fractions import Fraction
from os import PathLike, fspath
from typing import Any

from onnxcov.base.errors import OnnxcovError
from onnxcov.census.records import Census

StrPath = str | PathLike[str]


def scan(*paths: StrPath) -> Census:
    """The census of local files and folders, in memory. Files that cannot be read are in its `failed`."""
    from onnxcov.census import scanning
    from onnxcov.sources.local import find_local

    if not paths:
        raise OnnxcovError("name a folder or a model to scan")
    return scanning.scan(find_local([fspath(path) for path in paths]), scanning.ScanOptions()).census


def load_census(source: StrPath = "onnxcov.db") -> Census:
    """The census in a file that `onnxcov scan` wrote, in a CSV of counts, or (for `"zoo"`) the zoo's."""
    from onnxcov.census import loading

    return loading.load_census(fspath(source))


def plan(
    census: Census,
    *,
    target: str | float | None = None,
    budget: int | None = None,
    have: Iterable[str] = (),
    backend: StrPath | None = None,
) -> dict[str, Any]:
    """The optimal plan, as `onnxcov plan --format json` gives it. A target is `"90%"` or `90`."""
    from onnxcov.backends.resolving import resolve_backend
    from onnxcov.base.quantities import parse_share
    from onnxcov.render.plan import plan_data
    from onnxcov.workplan.names import Spelling, read_units
    from onnxcov.workplan.plans import make_plan
    from onnxcov.workplan.request import Request

    if budget is not None and (target is not None or budget < 0):
        raise OnnxcovError("give a target or a budget of zero or more, not both")
    try:
        share = None if target is None else parse_share(str(target))
    except ValueError as error:
        raise OnnxcovError(f"target: {error}") from None
    spelling = Spelling({op for model in _with_models(census).models for op in model.ops})
    request = Request(
        target=share,
        budget=None if budget is None else Fraction(budget),
        have=read_units("have", [have] if isinstance(have, str) else have, spelling),
        backend=None if backend is None else resolve_backend(fspath(backend), warnings.warn),
    )
    spelling.report(warnings.warn)
    return plan_data(make_plan(census, request, compare=True))


def check(census: Census, backend: StrPath, *, strict: bool = False) -> dict[str, Any]:
    """The backend's verdict on each model, as `onnxcov check --format json` gives it."""
    from onnxcov.backends.checking import check_census
    from onnxcov.backends.resolving import resolve_backend
    from onnxcov.census.rereading import stale_models
    from onnxcov.render.check_data import CheckResult, check_data

    profile = resolve_backend(fspath(backend), warnings.warn)
    checks = (check_census(_with_models(census), profile, strict),)
    return check_data(CheckResult(census, checks, stale=stale_models(census)))


def _with_models(census: Census) -> Census:
    if not census.models:
        raise OnnxcovError("the census holds no models")
    return census
