"""`onnxcov scan`."""

from onnxcov.base.wording import counted
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.cli.options import verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.scan import ScanRequest, scan
from onnxcov.render.scan import remote_notes, render_scan


@verb("scan", ScanRequest, kinds={"csv": "counts"})
def command(request: ScanRequest, out: Destination) -> int:
    """Count models' operators without loading their weights.

    A SOURCE is a folder, a model or a .tar.gz archive; or, read without a download, zoo:GLOB,
    hf:OWNER/REPO[@REV][:GLOB], hf:OWNER, a URL or a manifest.

    \b
    Example:
      onnxcov scan models/
      onnxcov scan --append ~/.cache/huggingface/hub
      onnxcov scan hf:Xenova/all-MiniLM-L6-v2 --deep
    """
    result, census = scan(request, CONSOLE), str(request.census)
    out.emit(render_scan(result.census, out.format))
    if result.unchanged:
        note(f"Unchanged, so not read again: {counted(result.unchanged, 'file')}.")
    if result.duplicates:
        note(f"Counted once: {counted(result.duplicates, 'model')} found both in an archive and beside it.")
    for line in remote_notes(result.census, result.traffic):
        note(line)
    note(f"Wrote {census}")
    suggest(
        CorpusOptions(census=() if census == DEFAULT_CENSUS else (census,)).command("hist"),
        "to see the operators",
    )
    return 1 if request.strict and result.failed else 0
