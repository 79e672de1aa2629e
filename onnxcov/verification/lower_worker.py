"""From a model's file to the rewritten one's. This runs in a worker process."""

import os
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from onnx import GraphProto, TensorShapeProto, ValueInfoProto

from onnxcov.base.errors import ModelError
from onnxcov.base.heap import large_blocks_apart, return_free_memory
from onnxcov.base.optional import is_installed
from onnxcov.base.wording import some_of
from onnxcov.census.records import Model, Occurrence
from onnxcov.census.uses import count_uses
from onnxcov.coverage.rewritten import matched
from onnxcov.coverage.support import supports
from onnxcov.graph.in_place import load_in_place
from onnxcov.graph.loading import load_structure
from onnxcov.rewriting.lowering import LoweringSearch
from onnxcov.rewriting.opsets import drop_unused_domains, require_one_opset
from onnxcov.rewriting.records import Rewriting, Supports
from onnxcov.rewriting.rewriter import rewrite
from onnxcov.rewriting.saving import Spill, data_file, external_files, save, wrote_data_file
from onnxcov.runtimes.interface import RunError, RunFailed
from onnxcov.runtimes.onnxruntime import ONNX_RUNTIME, OnnxRuntime
from onnxcov.testdata.files import check_weights, required_inputs
from onnxcov.testdata.sizes import dimension_names, free_dimensions
from onnxcov.verification.records import LowerJob, Rewritten


def write_rewritten(job: LowerJob, staged: Path) -> Rewritten:
    stamp = _stamp(job.source)
    model, folder, location = load_in_place(job.source)
    before = count_uses(load_structure(job.source))
    check_weights(model, folder)
    _refuse_to_replace_source(job, {job.source, *external_files(model, folder)})
    dimensions = frozenset(dimension_names(required_inputs(model.graph)))
    shapes = _fixed_shapes(model.graph, job.dims) if job.rewriting.fold == "static" else {}
    profile, rewriting = matched(job.profile, job.rewriting)
    has_kernel = partial(supports, profile, strict=job.strict)
    with tempfile.TemporaryDirectory(dir=staged.parent) as scratch:
        spill = Spill(Path(scratch, "constants"))
        changes = rewrite(
            model,
            folder,
            rewriting,
            has_kernel,
            shapes,
            keep_supported=job.keep_supported,
            compact=True,
            store=spill.tensor,
        )
        require_one_opset(model)
        drop_unused_domains(model)
        save(model, folder, staged, {location: folder / location, spill.location: spill.path})
    del model
    if _stamp(job.source) != stamp:  # its weights were read long after its graph
        raise ModelError("it changed while it was rewritten; try again")
    _refuse_to_replace_data(job.target, staged)
    refusal = _new_refusal(job.source, staged) if job.compare and is_installed("onnxruntime") else ""
    after = count_uses(load_structure(staged))
    again = LoweringSearch(rewriting, has_kernel)
    again_helps = any(again.lowering(use) for use, *_ in after if not has_kernel(use))
    static_helps = _static_helps(job, after, has_kernel)
    models = Model(job.source.name, before, "full"), Model(job.target.name, after, "full")
    return Rewritten(*models, changes, dimensions, again_helps, static_helps, refusal)


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _static_helps(job: LowerJob, after: tuple[Occurrence, ...], has_kernel: Supports) -> bool:
    profile, static = matched(job.profile, Rewriting("static", lower=True))
    fixed = partial(supports, profile, strict=job.strict)
    search = LoweringSearch(static, fixed)
    left = (use for use, *_ in after if not has_kernel(use) and job.rewriting.fold != "static")
    return any(use.fold == "static" or fixed(use) or search.lowering(use) for use in left)


def _new_refusal(original: Path, rewritten: Path) -> str:
    """Our executor is more lenient than a runtime. A kernel that this one lacks is no fault of the file."""
    found = _refusal(rewritten)
    return str(found) if isinstance(found, RunFailed) and not _refusal(original) else ""


@large_blocks_apart()
def _refusal(path: Path) -> RunError | None:
    return_free_memory()
    try:
        OnnxRuntime(ONNX_RUNTIME).load(path)
    except RunError as refusal:
        return refusal
    return None


def _refuse_to_replace_source(job: LowerJob, originals: set[Path]) -> None:
    for path in (job.target, data_file(job.target)):
        if path.exists() and any(path.samefile(original) for original in originals):
            raise ModelError(f"writing {path} would replace one of its own files; give another -o")


def _refuse_to_replace_data(target: Path, staged: Path) -> None:
    data = data_file(target)
    if data_file(staged).exists() and os.path.lexists(data) and not wrote_data_file(target):
        raise ModelError(
            f"its weights would replace {data.name}, which lower did not write or which has changed since; "
            "move that file, or give another -o"
        )


def _fixed_shapes(graph: GraphProto, dims: Mapping[str, int]) -> dict[str, list[int]]:
    """A file is made for the sizes that the user names, never for guessed ones."""
    inputs = [info for info in required_inputs(graph) if info.type.HasField("tensor_type")]
    sizes = {info.name: _sizes(info, dims) for info in inputs}
    free = (names[-1] for i in inputs for axis, names in free_dimensions(i) if sizes[i.name][axis] is None)
    if missing := [f"--dim {name}=N" for name in dict.fromkeys(free)]:
        raise ModelError(f"--fold static needs the size of every input; add {some_of(missing, 8)}")
    return {name: [size or 0 for size in shape] for name, shape in sizes.items()}


def _sizes(info: ValueInfoProto, dims: Mapping[str, int]) -> list[int | None]:
    shape: TensorShapeProto = info.type.tensor_type.shape
    sizes: list[int | None] = [dim.dim_value for dim in shape.dim]
    for axis, names in free_dimensions(info):
        terms = [term.strip() for term in names[-1].split("+")]
        known = [int(term) if term.isdecimal() else dims.get(term) for term in terms]
        total = None if None in known else sum(filter(None, known))
        sizes[axis] = next((dims[name] for name in names if name in dims), total)
    return sizes
