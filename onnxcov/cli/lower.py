"""`onnxcov lower`."""

import re
import shlex
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.base.workers import Limits, half_the_memory
from onnxcov.census.folding import FoldMode
from onnxcov.cli.backend_options import backend_name_option, load_backend
from onnxcov.cli.fold_options import fold_option
from onnxcov.cli.inputs_option import inputs_option
from onnxcov.cli.options import dim_option, format_option, memory_option, timeout_option
from onnxcov.cli.output import emit, note, suggest
from onnxcov.cli.places import NEW_FILE, refuse_to_replace_inputs
from onnxcov.render.lower import render_lower
from onnxcov.rewriting.records import Rewriting
from onnxcov.trials.lowering import Order, Result, lower_file
from onnxcov.trials.records import DEFAULT_SECONDS


@click.command("lower")
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@backend_name_option
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The rewritten model.")
@fold_option
@dim_option
@click.option("--strict", is_flag=True, help="Take what has a restriction in words as unsupported.")
@inputs_option
@click.option("--no-compare", is_flag=True, help="Do not run the two models.")
@timeout_option(DEFAULT_SECONDS, "one rewrite or comparison")
@memory_option("one rewrite or comparison")
@format_option()
def command(
    model: Path,
    backend: str,
    output: Path,
    fold: FoldMode | None,
    dims: dict[str, int],
    strict: bool,
    inputs: Path | None,
    no_compare: bool,
    timeout: float,
    memory: int | None,
    output_format: str,
) -> int:
    """Rewrite a model in the operators that a backend has.

    Both models are then run, to check that their outputs are the same.
    Only what the backend lacks is folded or lowered; --fold also folds the rest. It exits 1 if something
    remains, or if the outputs differ or could not be compared. The original is never changed.

    \b
    Example:
      onnxcov lower model.onnx --backend nnapi -o phone.onnx
      onnxcov lower model.onnx --backend ours.yaml -o fixed.onnx --fold static --dim batch=1
    """
    from onnxcov.graph.formats import text_format

    if text_format(output.name) or output.suffix.lower() == ".ort":
        raise OnnxcovError(f"-o {output}: the result is a binary model; end the name in .onnx")
    for path in (model.absolute(), output.absolute()):
        if re.search("[\udc80-\udcff]", str(path)):  # which neither onnx nor ONNX Runtime opens
            raise OnnxcovError(f"{path}: the path is not UTF-8; choose another name")
    refuse_to_replace_inputs([output])
    rewriting, profile = Rewriting(fold, lower=True), load_backend(backend)
    order = Order(model, output, profile, strict, rewriting, fold is None, dims, inputs, not no_compare)
    result = lower_file(order, Limits(timeout, memory or half_the_memory()))
    emit(render_lower(result, output_format))
    for name in sorted(dims.keys() - result.draft.dimensions):
        hint = did_you_mean(name, result.draft.dimensions)
        note(f"--dim {name} changed nothing: the model has no free dimension of that name{hint}")
    if result.written:
        note(f"Wrote {some_of([str(path) for path in result.written])}")
    suggest(*_next_step(result, backend))
    return 0 if result.holds else 1


def _next_step(result: Result, backend: str) -> tuple[str, str]:
    if not result.written:
        return "scan and verify the original", "to tell whether the kernels or the rewrite are at fault"
    on_result = f"{shlex.quote(str(result.written[0]))} --backend {shlex.quote(backend)}"
    if not result.check.covered:
        if result.draft.again_helps:
            again = shlex.quote(str(result.written[0].with_stem(f"{result.written[0].stem}-2")))
            return f"onnxcov lower {on_result} -o {again}", "as more types are now known"
        if result.draft.static_helps:
            return "add --fold static with --dim NAME=N", "to remove more by fixing the sizes of the inputs"
        return f"onnxcov check {on_result}", "to count the partitions"
    if result.outcome and result.outcome.status != "verified":
        return "give --inputs or --dim to compare the outputs, or --no-compare to take the file unproven", ""
    return f"onnxcov check {on_result}", ""
