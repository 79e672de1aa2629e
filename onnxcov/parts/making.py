"""Assembles parts and models in a worker, has ONNX Runtime run the result, and writes its folder."""

import re
import tempfile
from dataclasses import asdict
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Lost, Pool
from onnxcov.graph.loading import load_structure
from onnxcov.parts.assembling import assemble
from onnxcov.parts.records import Assembled, PartsJob, PartsResult
from onnxcov.parts.stages import label_of
from onnxcov.testcases.components.records import CrossCheck, Request, Setting
from onnxcov.testcases.components.writing import cross_check, folder_name, write_folder
from onnxcov.testcases.folders import files_in
from onnxcov.testcases.records import DATA_SET, MODEL_FILE
from onnxcov.testdata.files import read_data_set


def make_parts(job: PartsJob, root: Path, pool: Pool) -> PartsResult:
    """The folder appears whole or not at all."""
    target = root / _name(job)
    if job.inputs and job.inputs.resolve().is_relative_to(target.resolve()):
        raise OnnxcovError(
            f"the result would replace its own input {job.inputs}; name another folder with -o"
        )
    nearest = next(path for path in (root.absolute(), *root.absolute().parents) if path.is_dir())
    try:
        with tempfile.TemporaryDirectory(prefix=".onnxcov-", dir=nearest) as scratch:
            return _make(job, target, Path(scratch, "result"), pool)
    except OSError as error:
        raise OnnxcovError(f"cannot write {target}: {cause_of(error)}") from None


def _make(job: PartsJob, target: Path, staged: Path, pool: Pool) -> PartsResult:
    # onnx's inference and converter can crash on odd models, and running one does what it says.
    [(_, made)] = pool.run(_assemble, [(job, target, staged)], fork=True)
    if isinstance(made, Lost):
        fix = "; raise --timeout" * (made.kind == "timeout")
        raise OnnxcovError(f"{' > '.join(map(label_of, job.stages))}: {made.reason}{fix}")
    if isinstance(made, str):
        raise OnnxcovError(made)
    check = CrossCheck("not asked", "there are no expected values")
    if made.verdict.status == "mismatch":
        return PartsResult(job, made, check, None)
    if made.verdict.status == "verified":
        check = CrossCheck("not asked", "it is not installed")
        if is_installed("onnxruntime"):
            [(_, found)] = pool.run(_cross_check, [(staged, made)], prepare=import_onnxruntime, fork=True)
            check = CrossCheck("cannot run", found.reason) if isinstance(found, Lost) else found
    write_folder(target, files_in(staged), describe(made, check))
    return PartsResult(job, made, check, target)


def _assemble(arguments: tuple[PartsJob, Path, Path]) -> Assembled | str:
    try:
        return assemble(*arguments)
    except OnnxcovError as error:
        return str(error)


def _cross_check(arguments: tuple[Path, Assembled]) -> CrossCheck:
    folder, made = arguments
    data = read_data_set(folder / DATA_SET, load_structure(folder / MODEL_FILE).graph)
    return cross_check(folder / MODEL_FILE, data, made.verdict.tolerances, random=made.verdict.random)


def _name(job: PartsJob) -> str:
    """`test_normalize_imagenet_resnet50_order_bgr`."""
    words = [
        each if isinstance(each, str) else label_of(each).rpartition(".")[0] or each.name
        for each in job.stages
    ]
    words += [f"for_{job.profile.name}"] if job.profile else []
    pairs = [text.partition("=")[::2] for text in job.attributes]
    pairs += [*((name, str(size)) for name, size in job.dims.items()), *job.connections]
    settings = tuple(Setting("", _plain(name), value) for name, value in pairs)
    return folder_name(Request(tuple(map(_plain, words)), job.opset, job.dtype, settings, job.shape))


def _plain(name: str) -> str:
    return re.sub(r"[-./:\s]", "_", name)


def describe(made: Assembled, check: CrossCheck) -> dict[str, object]:
    """What the folder's record and the command's JSON both say."""
    verdict = made.verdict
    return {
        "stages": [public_text(label, is_name=True) for label in made.stages],
        "options": made.options,
        "links": [asdict(link) for link in made.links],
        "opset": made.opset,
        "expected_from": verdict.runtime,
        "check": {"status": verdict.status, "reason": public_text(verdict.reason)},
        "onnxruntime": {"status": check.status, "reason": public_text(check.reason)},
        "random": verdict.random,
        "weak": verdict.weakness,
    }
