"""`fetch`: downloading models."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.parsing import is_remote, parse_size
from onnxcov.base.privacy import typed_without_secrets
from onnxcov.base.wording import byte_size, counted
from onnxcov.commands.options import new_folder
from onnxcov.commands.request import Console, Option
from onnxcov.commands.scan import RemoteRequest
from onnxcov.sources.local import is_manifest

if TYPE_CHECKING:
    from onnxcov.sources.fetching import Estimate, Outcome


class FetchRequest(RemoteRequest):
    to: Annotated[Path, Option("The folder to fill.", "DIR", new_folder, writes="folder")]
    test_data: Annotated[bool, Option("Also bring the inputs and outputs that come with a model.")] = False
    dry_run: Annotated[bool, Option("Only say what is needed. Exit 1 if it does not fit.")] = False
    max_size: Annotated[
        int | None, Option("Download no more than this, such as 5GB.", "SIZE", parse_size)
    ] = None


@dataclass(frozen=True)
class FetchResult:
    outcomes: Sequence["Outcome"]
    estimate: "Estimate"

    @property
    def failed(self) -> list["Outcome"]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]


def fetch(request: FetchRequest, console: Console) -> FetchResult:
    from onnxcov.sources import fetching
    from onnxcov.sources.catalogue import list_models
    from onnxcov.sources.download_folder import DownloadFolder
    from onnxcov.sources.fetching import estimate_download
    from onnxcov.sources.http import Client

    for source in request.sources:
        if not is_remote(source) and not is_manifest(source):
            raise OnnxcovError(_not_a_source(source))
    client, downloads = Client(request.timeout, console.note), DownloadFolder(request.to)
    offered = list_models(client, request.sources, request.manifest, request.wants)
    if not (listed := [model for model in offered if request.wants(model.name)]):
        raise OnnxcovError(f"--select and --skip leave no model; names look like {offered[0].name}")
    estimate = estimate_download(
        client, listed, downloads, test_data=request.test_data, max_size=request.max_size
    )
    if estimate.spare < 0 and not request.dry_run:
        raise OnnxcovError(
            f"{_estimate_line(estimate, request.to)}; choose fewer with a glob, --select or --skip"
        )
    if estimate.models:
        console.note(_estimate_line(estimate, request.to) + ".")
    if request.dry_run:
        outcomes = fetching.dry_run(estimate)
    else:
        with console.progress(estimate.bytes, "B") as advance:
            outcomes = fetching.fetch(
                client, estimate, downloads, test_data=request.test_data, jobs=request.jobs, advance=advance
            )
    result = FetchResult(outcomes, estimate)
    if len(failed := result.failed) == len(outcomes) and len({outcome.reason for outcome in failed}) == 1:
        which = failed[0].name if len(failed) == 1 else f"all {len(failed):,} models failed"
        raise OnnxcovError(f"{which}: {failed[0].reason}")
    return result


def _not_a_source(source: str) -> str:
    if source and Path(source).exists():
        return f"{source} is on this disk already; run: onnxcov scan {shlex.quote(source)}"
    shown = typed_without_secrets(source)
    return f"{shown} is not a source; write zoo:GLOB, hf:OWNER/REPO, a URL, or a manifest's file name"


def _estimate_line(estimate: "Estimate", folder: Path) -> str:
    """How many bytes are needed, and whether they fit."""
    lacking = sum(bool(each.missing) for each in estimate.models)
    if not lacking:
        return "Nothing to download"
    unknown = sum(size is None for size in estimate.missing.values())
    more = f" and {counted(unknown, 'file')} of unknown size" if unknown else ""
    wanted = f"{counted(lacking, 'model needs', 'models need')} {byte_size(estimate.bytes)}{more}"
    if estimate.max_size is not None and estimate.bytes > estimate.max_size:
        return f"{wanted}, more than --max-size {byte_size(estimate.max_size)}"
    verdict = "which fits" if estimate.spare >= 0 else "which does not fit"
    return f"{wanted}, {verdict}: {folder} has {byte_size(estimate.free)} free"
