"""`onnxcov ops`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onnxcov.backends.profile import Profile
from onnxcov.base.errors import OnnxcovError
from onnxcov.base.runtimes import is_installed
from onnxcov.base.wording import counted
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.cli.backend_options import backends_option, load_backend
from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.numbers import whole_number
from onnxcov.cli.options import format_option, output_option
from onnxcov.cli.output import emit, note, suggest
from onnxcov.operators.names import split_operator

if TYPE_CHECKING:
    from onnxcov.render.ops import Entry


@click.command("ops")
@click.argument("name", required=False, metavar="[OP]")
@click.option("--opset", type=whole_number(1, 999), metavar="N", help="Only what is in force at this opset.")
@backends_option
@corpus_options
@format_option()
@output_option
def command(
    name: str | None,
    opset: int | None,
    backends: tuple[Profile, ...],
    corpus: Corpus,
    output_format: str,
    output: Path | None,
) -> None:
    """List ONNX's operators by opset, or show one in full.

    \b
    Example:
      onnxcov ops --opset 17 --backend tensorrt
      onnxcov ops Conv
    """
    from onnxcov.operators.catalogue import find_operator
    from onnxcov.operators.schemas import all_schemas
    from onnxcov.render.ops import render_catalogue, render_operator

    if name is None:
        if corpus.census or corpus.select or corpus.skip:
            raise click.UsageError("a census is shown for one operator; name it, or run `onnxcov hist`")
        ops = [op for op in all_schemas() if opset is None or not split_operator(op)[0]]
        entries = [entry for op in ops if (entry := _entry(op, opset)).versions]
        emit(render_catalogue(entries, backends, output_format), output)
        versions = counted(sum(len(entry.versions) for entry in entries), "version")
        note(f"{counted(len(entries), 'operator')} in {versions}.")
        suggest("onnxcov ops Conv", "for one in full")
        return
    has_census = corpus.census or corpus.select or corpus.skip or Path(DEFAULT_CENSUS).exists()
    census = corpus.load() if has_census else None
    profiles = backends or tuple(_builtin_profiles())
    used = (
        {occurrence.use.op for model in census.models for occurrence in model.occurrences} if census else ()
    )
    listed = (op for profile in profiles for op in profile.ops if split_operator(op)[0])
    op = find_operator(name, frozenset((*used, *listed)))
    entry = _entry(op, opset)
    if op in all_schemas() and not entry.versions:
        raise OnnxcovError(
            f"{op} does not exist at opset {opset}; it starts at {all_schemas()[op][0].since_version}"
        )
    emit(render_operator(entry, census, profiles, output_format), output)
    if not census:
        note("For its use in real models, pass --census zoo or run `onnxcov scan DIR`.")
    elif census.caveat:
        note(census.caveat)
    if op in all_schemas():
        suggest(f"onnxcov component {op}{f' --opset {opset}' if opset else ''} -o cases", "for a test model")


def _entry(op: str, opset: int | None) -> "Entry":
    from onnxcov.operators.catalogue import newest_opset, versions_of
    from onnxcov.render.ops import Entry

    versions = versions_of(op)
    if versions and opset and opset > (newest := newest_opset(split_operator(op)[0])):
        raise OnnxcovError(f"--opset {opset}: the installed onnx has opsets 1 to {newest}")
    return Entry(op, tuple(version for version in versions if opset is None or version.in_force(opset)))


def _builtin_profiles() -> Iterator[Profile]:
    from onnxcov.backends.resolving import ONNXRUNTIME, builtin_names

    return (load_backend(name) for name in builtin_names() if name != ONNXRUNTIME or is_installed(name))
