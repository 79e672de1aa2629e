"""`onnxcov fetch`."""

import shlex
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.quantities import parse_size
from onnxcov.base.wording import counted
from onnxcov.cli.corpus import Corpus, select_option, skip_option
from onnxcov.cli.options import format_option, jobs_option
from onnxcov.cli.output import emit, note, progress, suggest
from onnxcov.cli.places import NEW_FOLDER
from onnxcov.cli.remote_options import manifest_option, require_sources, sources_argument, timeout_option
from onnxcov.render.fetch import needs_line, render_fetch
from onnxcov.sources.kinds import is_manifest, is_remote, typed_without_secrets


@click.command("fetch")
@sources_argument
@click.option("--to", "folder", type=NEW_FOLDER, required=True, metavar="DIR", help="The folder to fill.")
@manifest_option
@click.option("--test-data", is_flag=True, help="Also bring the inputs and outputs that come with a model.")
@click.option("--dry-run", is_flag=True, help="Only say what is needed. Exit 1 if it does not fit.")
@click.option("--max-size", type=parse_size, metavar="SIZE", help="Download no more than this, such as 5GB.")
@select_option
@skip_option
@jobs_option
@timeout_option
@format_option()
def command(
    sources: tuple[str, ...],
    folder: Path,
    manifest: Path | None,
    test_data: bool,
    dry_run: bool,
    max_size: int | None,
    select: tuple[str, ...],
    skip: tuple[str, ...],
    jobs: int | None,
    timeout: float,
    output_format: str,
) -> int:
    """Download models, with their external data.

    A SOURCE is zoo:GLOB, hf:OWNER/REPO[@REV][:GLOB], hf:OWNER, a URL or a manifest. Downloads are checked,
    and go on where they stopped.
    To count operators, nothing need be downloaded: `onnxcov scan` takes the same sources.

    \b
    Example:
      onnxcov fetch 'zoo:validated/*' --to zoo --dry-run
      onnxcov fetch 'zoo:*mnist*' --to zoo --test-data
      onnxcov fetch hf:Xenova/all-MiniLM-L6-v2 --to models --max-size 1GB
    """
    from onnxcov.sources.catalogue import list_models
    from onnxcov.sources.fetching import fetch, foreseen
    from onnxcov.sources.http import Client
    from onnxcov.sources.needs import assess
    from onnxcov.sources.target import Target

    require_sources(sources, manifest)
    for source in sources:
        if not is_remote(source) and not is_manifest(source):
            raise OnnxcovError(_not_a_source(source))
    client, target = Client(timeout, note), Target(folder)
    wants = Corpus(None, select, skip).wants
    offered = list_models(client, sources, manifest, wants)
    if not (listed := [model for model in offered if wants(model.name)]):
        raise OnnxcovError(f"--select and --skip leave no model; names look like {offered[0].name}")
    needs = assess(client, listed, target, test_data=test_data, max_size=max_size)
    if needs.spare < 0 and not dry_run:
        raise OnnxcovError(f"{needs_line(needs, folder)}; choose fewer with a glob, --select or --skip")
    if needs.needs:
        note(needs_line(needs, folder) + ".")
    if dry_run:
        outcomes = foreseen(needs)
    else:
        with progress(needs.bytes, "B") as advance:
            outcomes = fetch(client, needs, target, test_data=test_data, jobs=jobs, advance=advance)
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    if len(failed) == len(outcomes) and len({outcome.reason for outcome in failed}) == 1:
        which = failed[0].name if len(failed) == 1 else f"all {len(failed):,} models failed"
        raise OnnxcovError(f"{which}: {failed[0].reason}")
    emit(render_fetch(outcomes, needs, output_format))
    if len(failed) == len(outcomes):
        raise OnnxcovError(f"all {len(failed):,} models failed, each for the reason given")
    if dry_run:
        suggest("the same command without --dry-run" if needs.spare >= 0 else "choose fewer models")
    else:
        if without := sum(test_data and not o.test_data and not o.reason for o in outcomes):
            note(f"No test data comes with {counted(without, 'model')}.")
        if failed:
            note("Run this again to retry what failed.")
        suggest(f"onnxcov scan {shlex.quote(str(folder))}", "to count their operators")
    return 1 if failed or needs.spare < 0 else 0


def _not_a_source(source: str) -> str:
    if source and Path(source).exists():
        return f"{source} is on this disk already; run: onnxcov scan {shlex.quote(source)}"
    shown = typed_without_secrets(source)
    return f"{shown} is not a source; write zoo:GLOB, hf:OWNER/REPO, a URL, or a manifest's file name"
