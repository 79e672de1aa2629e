"""`onnxcov scan`."""

from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import counted
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.census.records import Failure
from onnxcov.cli.corpus import Corpus, select_option, skip_option
from onnxcov.cli.options import format_option, jobs_option
from onnxcov.cli.output import emit, note, progress, suggest
from onnxcov.cli.places import NEW_FILE
from onnxcov.cli.remote_options import manifest_option, require_sources, sources_argument, timeout_option
from onnxcov.render.scan import remote_notes, render_failures, render_scan


@click.command("scan")
@sources_argument
@click.option(
    "--census",
    type=NEW_FILE,
    default=DEFAULT_CENSUS,
    show_default=True,
    metavar="PATH",
    help="The census to write.",
)
@click.option("--append", is_flag=True, help="Add to the census instead of replacing its content.")
@click.option("--strict", is_flag=True, help="Exit 1 if any file cannot be read.")
@click.option("--deep", is_flag=True, help="Read remote models' types too, with more requests.")
@manifest_option
@select_option
@skip_option
@jobs_option
@timeout_option
@format_option()
def command(
    sources: tuple[str, ...],
    census: Path,
    append: bool,
    strict: bool,
    deep: bool,
    manifest: Path | None,
    select: tuple[str, ...],
    skip: tuple[str, ...],
    jobs: int | None,
    timeout: float,
    output_format: str,
) -> int:
    """Count models' operators without loading their weights.

    A SOURCE is a folder, a model or a .tar.gz archive; or, read without a download, zoo:GLOB,
    hf:OWNER/REPO[@REV][:GLOB], hf:OWNER, a URL or a manifest.

    \b
    Example:
      onnxcov scan models/
      onnxcov scan --append ~/.cache/huggingface/hub
      onnxcov scan hf:Xenova/all-MiniLM-L6-v2 --deep
    """
    from onnxcov.census.scanning import ScanOptions, scan_into
    from onnxcov.sources.listing import find_models
    from onnxcov.sources.records import Access

    require_sources(sources, manifest)
    options = ScanOptions(jobs, Corpus(None, select, skip).wants, progress, Access(deep, timeout, note))
    listings = find_models(sources, manifest, options.wants, options.access)
    result = scan_into(census, listings, options, append=append)
    if not result.census.models:
        raise OnnxcovError(f"no readable model, so {census} is unchanged ({_why_none(result.failed)})")
    emit(render_scan(result.census, output_format))
    if result.unchanged:
        note(f"Unchanged, so not read again: {counted(result.unchanged, 'file')}.")
    if result.twins:
        note(f"Counted once: {counted(result.twins, 'model')} found both in an archive and beside it.")
    for line in remote_notes(result.census, result.traffic):
        note(line)
    note(f"Wrote {census}")
    written = Corpus(None if str(census) == DEFAULT_CENSUS else str(census), (), ())
    suggest(written.command("hist"), "to see the operators")
    return 1 if strict and result.failed else 0


def _why_none(failed: tuple[Failure, ...]) -> str:
    """Where the reasons differ, they are listed first."""
    if len(failed) == 1:
        return f"{failed[0].name}: {failed[0].reason}"
    left_out = f"{counted(len(failed), 'file')} left out"
    if len({failure.reason for failure in failed}) == 1:
        return f"{left_out}: {failed[0].reason}"
    click.echo(render_failures(failed, "text"), nl=False, err=True)
    return left_out
