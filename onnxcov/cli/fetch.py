"""`onnxcov fetch`."""

import shlex

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import counted
from onnxcov.cli.options import verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.fetch import FetchRequest, fetch
from onnxcov.render.fetch import render_fetch


@verb("fetch", FetchRequest)
def command(request: FetchRequest, out: Destination) -> int:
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
    result = fetch(request, CONSOLE)
    out.emit(render_fetch(result, out.format))
    if len(result.failed) == len(result.outcomes):
        raise OnnxcovError(f"all {len(result.failed):,} models failed, each for the reason given")
    fits = result.estimate.spare >= 0
    if request.dry_run:
        suggest("the same command without --dry-run" if fits else "choose fewer models")
    else:
        if without := sum(request.test_data and not o.test_data and not o.reason for o in result.outcomes):
            note(f"No test data comes with {counted(without, 'model')}.")
        if result.failed:
            note("Run this again to retry what failed.")
        suggest(f"onnxcov scan {shlex.quote(str(request.to))}", "to count their operators")
    return 0 if fits and not result.failed else 1
