"""`onnxcov scan`."""

from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import counted
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.cli.corpus import Corpus, select_option, skip_option
from onnxcov.cli.options import FILE, format_option, jobs_option
from onnxcov.cli.output import emit, note, progress
from onnxcov.render.scan import render_failures, render_scan


@click.command("scan")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--census", type=FILE, default=DEFAULT_CENSUS, show_default=True, help="The census to write.")
@click.option("--append", is_flag=True, help="Add to the census instead of replacing its content.")
@click.option("--strict", is_flag=True, help="Exit 1 if any file cannot be read.")
@select_option
@skip_option
@jobs_option
@format_option()
def command(
    sources: tuple[str, ...],
    census: Path,
    append: bool,
    strict: bool,
    select: tuple[str, ...],
    skip: tuple[str, ...],
    jobs: int | None,
    output_format: str,
) -> int:
    """Count the operators of models without loading their weights.

    A SOURCE is a folder, a model or a .tar.gz archive.

    \b
    Example:
      onnxcov scan models/
      onnxcov scan --append ~/.cache/huggingface/hub
    """
    from onnxcov.census.scanning import ScanOptions, scan_into
    from onnxcov.sources.local import find_local

    options = ScanOptions(jobs, Corpus(None, select, skip).wants, progress)
    result = scan_into(census, find_local(sources), options, append=append)
    if not result.census.models:
        first, *others = result.failed
        if others:
            click.echo(render_failures(result.failed, "text"), nl=False, err=True)
        cause = (
            f"{counted(len(result.failed), 'file')} left out" if others else f"{first.name}: {first.reason}"
        )
        raise OnnxcovError(f"no readable model, so {census} is unchanged ({cause})")
    emit(render_scan(result.census, output_format))
    if result.unchanged:
        note(f"Unchanged, so not read again: {counted(result.unchanged, 'file')}.")
    if result.twins:
        note(f"Counted once: {counted(result.twins, 'model')} found both in an archive and beside it.")
    where = "" if str(census) == DEFAULT_CENSUS else f" --census {census}"
    note(f"Wrote {census}. Next: onnxcov hist{where}, or onnxcov plan{where} --target 90%")
    return 1 if strict and result.failed else 0
