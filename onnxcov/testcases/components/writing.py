"""Builds and cross-checks components in workers, and writes their folders without harm to anyone else's."""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import onnx

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.files import read_text
from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Lost, Pool
from onnxcov.executor.kernels import all_kernels
from onnxcov.operators.catalogue import newest_opset
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.operators.schemas import all_schemas, schema_version
from onnxcov.runtimes.interface import RunError
from onnxcov.runtimes.onnxruntime import exact_session
from onnxcov.testcases.components.building import build
from onnxcov.testcases.components.options import is_for
from onnxcov.testcases.components.records import Component, CrossCheck, Impossible, Request, Result
from onnxcov.testcases.files import standard_files
from onnxcov.testcases.folders import Files, files_in, first_foreign_file
from onnxcov.testcases.records import COMPONENT_FILE
from onnxcov.testdata.comparison import Tolerance, outputs_difference, type_or_shape_difference
from onnxcov.testdata.files import DataSet, write_files

FORMAT = 1
_KEYS = ("format", "onnx", "nodes", "dtype", "expected_from", "onnxruntime", "random", "weak", "files")
_LONGEST_NAME = 100


def requests_for_all(template: Request) -> list[Request]:
    """One for each standard operator, or with settings, for each that has them all."""
    if template.opset and template.opset > newest_opset(""):
        raise OnnxcovError(f"--opset {template.opset}: the installed onnx has opsets 1 to {newest_opset('')}")
    ops = [op for op in all_schemas() if all(is_for(setting, op) for setting in template.settings)]
    if not ops:
        raise OnnxcovError(f"no operator has {' and '.join(setting.name for setting in template.settings)}")
    return [replace(template, ops=(op,), own_domain=False) for op in ops]


def make_components(
    requests: Sequence[Request], folder: Path, pool: Pool, *, with_random: bool
) -> list[Result]:
    """One result for each request, in order."""
    all_kernels()  # loaded once, for the workers to share
    results: dict[Request, Result] = {}
    for request, result in pool.run(_built, requests, "model", fork=True):
        if isinstance(result, Lost):
            result = Result(request, "failed", f"{' '.join(request.ops)}: {result.reason}")
        elif result.component and result.component.random and not with_random:
            result = Result(request, "skipped", f"{request.ops[0]} is random, so no expected value is right")
        results[request] = result
    built = [result for result in results.values() if result.component]
    if is_installed("onnxruntime"):
        for result, check in pool.run(_cross_check, built, "check", prepare=import_onnxruntime, fork=True):
            check = CrossCheck("cannot run", check.reason) if isinstance(check, Lost) else check
            results[result.request] = replace(result, check=check)
    return [_written(results[request], folder) for request in requests]


def _built(request: Request) -> Result:
    try:
        return Result(request, "written", name=folder_name(request), component=build(request))
    except OnnxcovError as error:
        return Result(request, "skipped" if isinstance(error, Impossible) else "failed", str(error))


def _cross_check(result: Result) -> CrossCheck:
    component = result.component
    assert component
    return cross_check(component.model, component.data, component.tolerances, random=component.random)


def cross_check(
    model: Path | onnx.ModelProto, data: DataSet, tolerances: Mapping[str, Tolerance], *, random: bool
) -> CrossCheck:
    """Runs ONNX Runtime, so call it in a worker."""
    try:
        outputs = exact_session(model).run(data.inputs)
    except RunError as refusal:
        return CrossCheck("cannot run", str(refusal))
    if random:
        words = type_or_shape_difference(list(outputs.values()), list(data.outputs.values()))
    else:
        words = outputs_difference(outputs, data.outputs, tolerances.__getitem__)
    return CrossCheck("differs", words) if words else CrossCheck("agrees", "in type and shape" * random)


def _written(result: Result, folder: Path) -> Result:
    try:
        if result.component:
            write_component(folder / result.name, result.component, result.check)
    except OnnxcovError as error:
        return Result(result.request, "failed", str(error))
    return result


def folder_name(request: Request) -> str:
    """`test_conv_relu_opset11_float16_group_2`. It starts as onnx's test runner demands."""
    words = [split_operator(op)[1] for op in request.ops]
    words += [f"opset{request.opset}"] * bool(request.opset) + [request.dtype or ""]
    words += ["x".join(map(str, request.shape or ()))]
    words += sorted(f"{split_operator(s.op)[1]}_{s.name}_{s.text}" for s in request.settings)
    spelt = "_".join(words).replace("-", "minus").replace(".", "p")
    name = "test_" + "_".join(re.findall(r"[a-z0-9]+", spelt.lower()))
    if len(name) <= _LONGEST_NAME and re.fullmatch(r"[\w,\[\] ]*", spelt, re.ASCII):
        return name
    return f"{name[:_LONGEST_NAME]}_{_digest(spelt.encode())[:8]}"


def describe(component: Component, check: CrossCheck) -> dict[str, object]:
    """What the folder's record and the command's JSON both say."""
    opsets = {entry.domain: entry.version for entry in component.model.opset_import}
    nodes = [(operator_name(n.domain, n.op_type), opsets[n.domain]) for n in component.model.graph.node]
    return {
        "nodes": [{"op": op, "opset": opset, "version": schema_version(op, opset)} for op, opset in nodes],
        "dtype": component.dtype,
        "expected_from": component.source,
        "onnxruntime": {"status": check.status, "reason": public_text(check.reason)},
        "random": component.random,
        "weak": component.weakness,
    }


def write_component(folder: Path, component: Component, check: CrossCheck) -> None:
    files = standard_files(
        component.model, [component.data], [*component.tolerances.values()], random=component.random
    )
    write_folder(folder, files, describe(component, check))


def write_folder(folder: Path, files: Files, description: Mapping[str, object]) -> None:
    """All of it or nothing. An older one is replaced only if it is still just as it was written.

    A file that is given by its path is moved.
    """
    digests = {name: _digest(content) for name, content in files.items()}
    record = _sealed({"format": FORMAT, "onnx": onnx.__version__, **description, "files": digests})
    files = {**files, COMPONENT_FILE: record}
    token = secrets.token_hex(6)
    new, old = (folder.with_name(f".onnxcov-{token}.{age}") for age in ("new", "old"))
    try:
        if _holds(folder, {**digests, COMPONENT_FILE: _digest(record)}):
            return
        _refuse_if_foreign(folder)
        write_files(new, {name: b"" if isinstance(each, Path) else each for name, each in files.items()})
        for name, each in files.items():
            if isinstance(each, Path):
                shutil.move(each, new / name)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except OSError as error:
        raise OnnxcovError(f"cannot write {folder}: {cause_of(error)}") from None
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        for scratch in (new, old):
            shutil.rmtree(scratch, ignore_errors=True)


def _holds(folder: Path, digests: Mapping[str, str]) -> bool:
    return all((folder / name).is_file() and _digest(folder / name) == each for name, each in digests.items())


def _refuse_if_foreign(folder: Path) -> None:
    fix = "move it away, or name another folder with -o"
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        raise OnnxcovError(f"{folder} is in the way; {fix}")
    ours = _recorded_digests(folder)
    if foreign := first_foreign_file(folder, ours):
        raise OnnxcovError(f"{foreign} was not written by onnxcov; {fix}")
    for name, path in files_in(folder).items():
        if _digest(path) != ours[name]:
            raise OnnxcovError(f"{path} was changed since onnxcov wrote it; {fix}")


def _text(record: Mapping[str, object]) -> bytes:
    return (json.dumps(record, indent=2) + "\n").encode()


def _sealed(record: Mapping[str, object]) -> bytes:
    """With a digest of the rest, so that an edit of the record itself shows too."""
    return _text({**record, "sha256": _digest(_text(record))})


def _recorded_digests(folder: Path) -> dict[str, str]:
    try:
        record = json.loads(read_text(folder / COMPONENT_FILE)) if (folder / COMPONENT_FILE).is_file() else {}
        known = {key: record[key] for key in (record if "sha256" in record else _KEYS) if key != "sha256"}
        own = _digest(_sealed(known) if "sha256" in record else _text(known))
        return {**record["files"], COMPONENT_FILE: own} if record["format"] == FORMAT else {}
    except (OnnxcovError, ValueError, KeyError, TypeError, RecursionError):
        return {}


def _digest(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
