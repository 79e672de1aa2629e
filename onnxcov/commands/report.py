"""`report`: a plan, each backend's check and the history, for one page."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from onnxcov.base.privacy import public_text
from onnxcov.census.records import Census
from onnxcov.census.rereading import stale_models
from onnxcov.commands.backends import load_backends
from onnxcov.commands.options import Backends, OutputFolder, file, new_file
from onnxcov.commands.plan import PlanOptions
from onnxcov.commands.request import Console, Option
from onnxcov.conformance.results_file import read_matrix
from onnxcov.coverage.checking import check_census
from onnxcov.reporting.contents import Report
from onnxcov.reporting.history import now, read_history

MOST_UNITS_FOR_FRONTIER = 1000
"""Its time grows with their square, and a curve cannot show so many points."""


class ReportRequest(PlanOptions):
    output: OutputFolder
    backends: Backends = ()
    from_scratch: Annotated[bool, Option("Only compare the backends; plan from none of them.")] = False
    partitions: Annotated[bool, Option("Read the blocked models' files, to count their partitions.")] = False
    conformance: Annotated[
        Path | None, Option("Show this result of `conform --format json`.", "FILE", file, reads=True)
    ] = None
    history: Annotated[
        Path | None,
        Option("Add this run to the file, and draw the trend.", "FILE", new_file, writes="history"),
    ] = None
    label: Annotated[str, Option("The name of this run, such as its commit.", "NAME")] = ""


def report(request: ReportRequest, console: Console) -> Report:
    """It writes nothing: the history file gains this run when the report's files are written."""
    earlier = (read_history(request.history), now()) if request.history else None
    profiles = load_backends(request.backends, console)
    matrix = read_matrix(request.conformance) if request.conformance else None
    census = request.load(console, zoo_fallback=True)
    start = profiles[0] if profiles and not request.from_scratch else None
    checks = tuple(check_census(census, each, request.strict, request.rewriting) for each in profiles)
    has_frontier = request.costs is None and not (start and len(checks[0].ranking) > MOST_UNITS_FOR_FRONTIER)
    work = request.plan(census, start, console, compare=True, frontier=has_frontier)
    if request.partitions:
        from onnxcov.coverage.partitions import read_partitions

        found = read_partitions(census, checks, progress=console.progress)
        checks = tuple(check.with_partitions(its) for check, its in zip(checks, found, strict=True))
    result = Report(
        work,
        checks,
        conformance=matrix,
        label=request.label,
        stale=stale_models(census, None),
        check_command=_check_command(request),
        failure_folders=_failure_folders(census),
    ).published()
    return result.added_to(*earlier) if earlier else result


def _check_command(request: ReportRequest) -> str:
    def cut(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(public_text(name, is_name=True) for name in names)

    public = replace(
        request, census=cut(request.census_names), select=cut(request.select), skip=cut(request.skip)
    )
    return " ".join(
        filter(None, [public.command("check"), request.rewriting.flags, "--strict" * request.strict])
    )


def _failure_folders(census: Census) -> dict[str, str]:
    """Those that are where `verify --on` puts them by default."""
    if not (runtimes := {result.runtime for model in census.models for result in model.on_runtimes}):
        return {}
    from onnxcov.commands.verify import VerifyRequest

    folders = {name: VerifyRequest.failures / name for name in sorted(runtimes)}
    return {name: folder.as_posix() for name, folder in folders.items() if folder.is_dir()}
