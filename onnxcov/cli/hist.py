"""`onnxcov hist`."""

import shutil
from pathlib import Path

import click

from onnxcov.base.wording import counted
from onnxcov.census.folding import FoldMode, folded
from onnxcov.census.histogram import Measure, histogram
from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.fold_options import fold_option, note_blind_spots
from onnxcov.cli.options import format_option, output_option, plot_option
from onnxcov.cli.output import emit, note, suggest
from onnxcov.render.hist import render_hist
from onnxcov.render.scan import render_failures
from onnxcov.rewriting.records import Rewriting


@click.command("hist")
@corpus_options
@click.option(
    "--by", type=click.Choice(["models", "nodes"]), default="models", show_default=True, help="What to count."
)
@click.option("--failed", is_flag=True, help="List the files that the scan left out instead.")
@fold_option
@plot_option
@format_option()
@output_option
def command(
    corpus: Corpus,
    by: Measure,
    failed: bool,
    fold: FoldMode | None,
    plot: Path | None,
    output_format: str,
    output: Path | None,
) -> None:
    """Show how many models use each operator.

    \b
    Example:
      onnxcov hist
      onnxcov hist --by nodes --plot hist.png
    """
    census = corpus.load(zoo_fallback=True, versions=False)
    if failed:
        emit(render_failures(census.failed, output_format), output)
        if not census.failed:
            note("The scan left no file out.")
        return
    note_blind_spots(census, Rewriting(fold))
    bars, total = histogram(folded(census, fold), by), len(census.models)
    if plot:
        from onnxcov.render.figures import save
        from onnxcov.render.hist_chart import hist_chart

        save(hist_chart(bars, total, by), plot)
        note(f"Wrote {plot}")
    width = 100 if output else shutil.get_terminal_size((100, 24)).columns
    emit(render_hist(bars, total, by, output_format, width), output)
    if census.caveat:
        note(census.caveat)
    note(f"{counted(len(bars), 'operator')} in {counted(total, 'model')}.")
    suggest(
        corpus.command(f"plan --target 90% {Rewriting(fold).flags}".rstrip()),
        "for the order to write them in",
    )
