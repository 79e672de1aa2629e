"""`onnxcov hist`."""

import shutil
from pathlib import Path

from onnxcov.base.wording import counted
from onnxcov.cli.options import plot_option, verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.hist import CostResult, HistRequest, hist
from onnxcov.render.hist import render_hist
from onnxcov.rewriting.records import Rewriting


@verb("hist", HistRequest)
@plot_option
def command(request: HistRequest, out: Destination, plot: Path | None) -> None:
    """Show the operators by models, nodes, FLOPs or bytes.

    \b
    Example:
      onnxcov hist
      onnxcov hist --by nodes --plot hist.png
      onnxcov hist --by flops
    """
    result = hist(request, CONSOLE)
    census, bars = result.census, result.bars
    if plot and result.bars is not None:
        from onnxcov.render.charts import cost_chart, hist_chart, save

        if isinstance(result, CostResult):
            save(cost_chart(result.bars, len(census.models), result.by), plot)
        else:
            save(hist_chart(result.bars, len(census.models), result.by), plot)
        note(f"Wrote {plot}")
    width = 100 if out.path else shutil.get_terminal_size((100, 24)).columns
    out.emit(render_hist(result, out.format, width))
    if bars is None:
        if not census.failed:
            note("The scan left no file out.")
        return
    if census.caveat:
        note(census.caveat)
    note(f"{counted(len(bars), 'operator')} in {counted(len(census.models), 'model')}.")
    plan = request.command(f"plan --target 90% {Rewriting(request.fold).flags}".rstrip())
    suggest(plan, "for the order to write them in")
