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
    from onnxcov.sources.fetching import Needs, Outcome


@dataclass(frozen=True, kw_only=True)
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
    needs: "Needs"

    @property
    def failed(self) -> list["Outcome"]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]


def fetch(request: FetchRequest, console: Console) -> FetchResult:
    from onnxcov.sources import fetching
    from onnxcov.sources.catalogue import list_models
    from onnxcov.sources.fetching import assess
    from onnxcov.sources.http import Client
    from onnxcov.sources.target import Target

    for source in request.sources:
        if not is_remote(source) and not is_manifest(source):
            raise OnnxcovError(_not_a_source(source))
    client, target = Client(request.timeout, console.note), Target(request.to)
    offered = list_models(client, request.sources, request.manifest, request.wants)
    if not (listed := [model for model in offered if request.wants(model.name)]):
        raise OnnxcovError(f"--select and --skip leave no model; names look like {offered[0].name}")
    needs = assess(client, listed, target, test_data=request.test_data, max_size=request.max_size)
    if needs.spare < 0 and not request.dry_run:
        raise OnnxcovError(f"{_needs_line(needs, request.to)}; choose fewer with a glob, --select or --skip")
    if needs.needs:
        console.note(_needs_line(needs, request.to) + ".")
    if request.dry_run:
        outcomes = fetching.foreseen(needs)
    else:
        with console.progress(needs.bytes, "B") as advance:
            outcomes = fetching.fetch(
                client, needs, target, test_data=request.test_data, jobs=request.jobs, advance=advance
            )
    result = FetchResult(outcomes, needs)
    if len(failed := result.failed) == len(outcomes) and len({outcome.reason for outcome in failed}) == 1:
        which = failed[0].name if len(failed) == 1 else f"all {len(failed):,} models failed"
        raise OnnxcovError(f"{which}: {failed[0].reason}")
    return result


def _not_a_source(source: str) -> str:
    if source and Path(source).exists():
        return f"{source} is on this disk already; run: onnxcov scan {shlex.quote(source)}"
    shown = typed_without_secrets(source)
    return f"{shown} is not a source; write zoo:GLOB, hf:OWNER/REPO, a URL, or a manifest's file name"


def _needs_line(needs: "Needs", folder: Path) -> str:
    """How many bytes are needed, and whether they fit."""
    lacking = sum(bool(need.missing) for need in needs.needs)
    if not lacking:
        return "Nothing to download"
    unknown = sum(size is None for size in needs.missing.values())
    more = f" and {counted(unknown, 'file')} of unknown size" if unknown else ""
    wanted = f"{counted(lacking, 'model needs', 'models need')} {byte_size(needs.bytes)}{more}"
    if needs.max_size is not None and needs.bytes > needs.max_size:
        return f"{wanted}, more than --max-size {byte_size(needs.max_size)}"
    verdict = "which fits" if needs.spare >= 0 else "which does not fit"
    return f"{wanted}, {verdict}: {folder} has {byte_size(needs.free)} free"
