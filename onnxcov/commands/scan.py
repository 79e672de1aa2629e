"""`scan`: from sources to a census."""

from collections.abc import Iterable
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.wording import counted, did_you_mean
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.census.records import Census, Failure
from onnxcov.commands.corpus import Selection
from onnxcov.commands.options import Dims, Jobs, Manifest, ServerTimeout, Sources, new_file
from onnxcov.commands.request import Console, Option

if TYPE_CHECKING:
    from onnxcov.census.scanning import Scan


class RemoteRequest(Selection):
    sources: Sources = ()
    manifest: Manifest = None
    jobs: Jobs = None
    timeout: ServerTimeout = 20

    def __post_init__(self) -> None:
        if not self.sources and not self.manifest:
            raise UsageError("name a SOURCE, such as a folder or a model")


class ScanRequest(RemoteRequest):
    census: Annotated[
        Path | None, Option("The census to write.", "PATH", new_file, writes="census", once=True)
    ] = Path(DEFAULT_CENSUS)
    append: Annotated[bool, Option("Add to the census instead of replacing its content.")] = False
    strict: Annotated[bool, Option("Exit 1 if any file cannot be read.")] = False
    deep: Annotated[bool, Option("Read remote models' types too, with more requests.")] = False
    dims: Dims = field(default_factory=dict)


def scan(request: ScanRequest, console: Console) -> "Scan":
    """With no `census`, the result is in memory alone."""
    from onnxcov.census import scanning
    from onnxcov.sources.listing import find_models
    from onnxcov.sources.records import Access

    access = Access(request.deep, request.timeout, console.note)
    options = scanning.ScanOptions(
        request.jobs, request.wants, console.progress, access, tuple(request.dims.items())
    )
    listings = find_models(request.sources, request.manifest, request.wants, access)
    if not request.census:
        return scanning.scan(listings, options)
    result = scanning.scan_into(request.census, listings, options, append=request.append)
    if not result.census.models:
        why = _why_none(result.failed, console)
        raise OnnxcovError(f"no readable model, so {request.census} is unchanged ({why})")
    note_unused_dims(result.census, request.dims, console)
    return result


def note_unused_dims(census: Census, dims: Iterable[str], console: Console) -> None:
    free = {name for model in census.models for name, _ in model.dims}
    for name in dims:
        if name not in free:
            console.note(f"--dim {name}: no model has such a free size{did_you_mean(name, free)}")


def _why_none(failed: tuple[Failure, ...], console: Console) -> str:
    """Where the reasons differ, they are listed first."""
    if len(failed) == 1:
        return f"{failed[0].name}: {failed[0].reason}"
    left_out = f"{counted(len(failed), 'file')} left out"
    if len({failure.reason for failure in failed}) == 1:
        return f"{left_out}: {failed[0].reason}"
    for failure in failed:
        console.note(f"left out {failure.name}: {failure.reason}")
    return left_out
