"""`report`: a plan, each backend's check and the history, for one page."""

from pathlib import Path
from typing import Annotated

from onnxcov.census.rereading import stale_models
from onnxcov.commands.backends import load_backends
from onnxcov.commands.options import Backends, OutputFolder, file, new_file
from onnxcov.commands.plan import PlanOptions
from onnxcov.commands.request import Console, Option
from onnxcov.conformance.results_file import read_matrix
from onnxcov.coverage.checking import check_census
from onnxcov.reporting.contents import Report
from onnxcov.reporting.history import now, read_history


class ReportRequest(PlanOptions):
    output: OutputFolder
    backends: Backends = ()
    from_scratch: Annotated[bool, Option("Only compare the backends; plan from none of them.")] = False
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
    work = request.plan(census, start, console, compare=True, frontier=request.costs is None)
    checks = tuple(check_census(census, each, request.strict, request.rewriting) for each in profiles)
    result = Report(work, checks, (), matrix, request.label, stale_models(census, None)).published()
    return result.added_to(*earlier) if earlier else result
