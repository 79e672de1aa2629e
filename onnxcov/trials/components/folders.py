"""A component's folder: its name, its files, and replacing it without harm to anyone else's."""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.files import read_text
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.operators.schemas import schema_version
from onnxcov.trials.comparison import ABSOLUTE, RELATIVE, is_float, narrowest, tensors_in
from onnxcov.trials.components.records import Component, CrossCheck, Request
from onnxcov.trials.testdata import encode_value

RECORD = "component.json"
FORMAT = 1
_LONGEST_NAME = 100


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
        "onnxruntime": {"status": check.status, "reason": check.reason},
        "random": component.random,
        "weak": component.weakness,
    }


def write_component(folder: Path, component: Component, check: CrossCheck) -> None:
    """All of it or nothing. An older one is replaced only if it is still just as it was written."""
    files = _files(component)
    digests = {name: _digest(content) for name, content in files.items()}
    record = {"format": FORMAT, "onnx": onnx.__version__, **describe(component, check), "files": digests}
    files[RECORD] = _json(record)
    token = secrets.token_hex(6)
    new, old = (folder.with_name(f".onnxcov-{token}.{age}") for age in ("new", "old"))
    try:
        if _holds(folder, files):
            return
        _refuse_if_foreign(folder)
        for name, content in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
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


def _files(component: Component) -> dict[str, bytes]:
    graph, data = component.model.graph, component.data
    files = {"model.onnx": component.model.SerializeToString(deterministic=True)}
    for side, declared, values in (
        ("input", graph.input, data.inputs),
        ("output", graph.output, data.outputs),
    ):
        for index, info in enumerate(declared):
            files[f"{data.name}/{side}_{index}.pb"] = encode_value(values[info.name], info)
    return files | {"data.json": _json(_tolerances(component))}


def _tolerances(component: Component) -> dict[str, float]:
    """The tolerance of `verify`, in the form that onnx's test runner reads."""
    floats = [a for value in component.data.outputs.values() for a in tensors_in(value) if is_float(a.dtype)]
    inside = (tolerance.precision for tolerance in component.tolerances.values())
    precision = narrowest([*inside, *(array.dtype.name for array in floats)])
    sizes = [np.abs(array.astype(np.complex128)) for array in floats if array.size]
    mean = max((float(size.sum(where=np.isfinite(size))) / size.size for size in sizes), default=0.0)
    return {
        "rtol": RELATIVE[precision],
        "atol": float(f"{ABSOLUTE[precision] + RELATIVE[precision] * mean:.2g}"),
    }


def _holds(folder: Path, files: Mapping[str, bytes]) -> bool:
    return all(
        (path := folder / name).is_file()
        and path.stat().st_size == len(content)
        and path.read_bytes() == content
        for name, content in files.items()
    )


def _refuse_if_foreign(folder: Path) -> None:
    mend = "move it away, or name another folder with -o"
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        raise OnnxcovError(f"{folder} is in the way; {mend}")
    ours = _recorded_digests(folder)
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_symlink() or not (
            path.is_dir() or (path.is_file() and (name in ours or (ours and name == RECORD)))
        ):
            raise OnnxcovError(f"{path} was not written by onnxcov; {mend}")
        if name in ours and _digest(path.read_bytes()) != ours[name]:
            raise OnnxcovError(f"{path} was changed since onnxcov wrote it; {mend}")


def _recorded_digests(folder: Path) -> dict[str, str]:
    try:
        record = json.loads(read_text(folder / RECORD)) if (folder / RECORD).is_file() else {}
        return dict(record["files"]) if record["format"] == FORMAT else {}
    except (OnnxcovError, ValueError, KeyError, TypeError, RecursionError):
        return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _json(data: object) -> bytes:
    return (json.dumps(data, indent=2) + "\n").encode()
