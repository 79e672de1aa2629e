"""`component`: small test models for operators, and ready-made parts joined onto models."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.wording import did_you_mean
from onnxcov.base.workers import Pool
from onnxcov.commands.options import (
    BACKEND,
    Dims,
    Inputs,
    Strict,
    memory_for,
    new_folder,
    operator_names,
    timeout_for,
    whole_number,
)
from onnxcov.commands.request import ARGUMENT, Console, Option, Request
from onnxcov.operators.resolver import lookup, require, suggestion
from onnxcov.operators.types import ELEMENT_TYPES, parse_element_type

if TYPE_CHECKING:
    from onnxcov.parts.definition import Part
    from onnxcov.parts.records import PartsResult
    from onnxcov.testcases.components.records import Result


def _element_type(text: str) -> str:
    if element := parse_element_type(text.strip()):
        return element
    fix = did_you_mean(text, ELEMENT_TYPES) or f"; the types are {', '.join(ELEMENT_TYPES)}"
    raise ValueError(f"{text!r} is no element type{fix}")


def _shape(text: str) -> tuple[int, ...]:
    sizes = re.split(r"\s*[,x\s]\s*", text.lower().strip("[]() ,"))
    if len(sizes) > 8 or not all(re.fullmatch(r"[1-9][0-9]{0,8}", size) for size in sizes):
        raise ValueError(f"{text!r} is not a shape of up to 8 positive sizes; write it as 1,3,32,32")
    return tuple(map(int, sizes))


def _connection(text: str) -> tuple[str, str]:
    source, _, target = (name.strip() for name in text.partition("="))
    if not source or not target:
        raise ValueError(f"{text!r} is not OUTPUT=INPUT, such as logits=prediction")
    return source, target


_FOR_PARTS = ("connections", "dims", "inputs", "backend", "strict")


class ComponentRequest(Request):
    names: Annotated[
        tuple[str, ...], Option(metavar="OP...|PART...", flags=ARGUMENT, reads=True, names=operator_names)
    ] = ()
    all: Annotated[bool, Option("One model for every standard operator.")] = False
    list: Annotated[bool, Option("List the ready-made parts, or the options of those named.")] = False
    output: Annotated[Path | None, Option("The folder to write to.", "DIR", new_folder, "-o --output")] = None
    opset: Annotated[
        int | None,
        Option("The model's opset.", "N", whole_number(1, 999), shown_default="17, or the nearest possible"),
    ] = None
    dtype: Annotated[str | None, Option("The element type to work in.", "TYPE", _element_type)] = None
    attributes: Annotated[
        tuple[str, ...], Option("Set an attribute, or a part's option.", "[OP.]NAME=VALUE", flags="--attr")
    ] = ()
    shape: Annotated[Sequence[int] | None, Option("The shape of the first input.", "N,N,...", _shape)] = None
    before: Annotated[str | None, Option("Put it before this model or part.", "MODEL", reads=True)] = None
    after: Annotated[str | None, Option("Put it after this model or part.", "MODEL", reads=True)] = None
    connections: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            "Feed an output to an input of the next model or part.", "OUTPUT=INPUT", _connection, "--connect"
        ),
    ] = ()
    dims: Dims = field(default_factory=dict)
    inputs: Inputs = None
    backend: Annotated[str | None, BACKEND._replace(help="Lower the parts to what this backend has.")] = None
    strict: Strict = False
    timeout: Annotated[float, timeout_for("making one model")] = 120.0
    memory: Annotated[
        int | None, memory_for("making one model")._replace(shown_default="4GB; for parts, half of all")
    ] = None

    @classmethod
    def settings_ignored(cls, typed: Collection[str]) -> set[str]:
        """They are errors with operators, which `typed` does not tell from parts."""
        return set(_FOR_PARTS)


@dataclass(frozen=True)
class ComponentResult:
    results: Sequence["Result"]
    folder: Path
    whole_set: bool

    @property
    def statuses(self) -> dict[str, int]:
        counts = Counter[str](result.status for result in self.results)
        return {status: counts[status] for status in ("written", "skipped", "failed")}

    @property
    def checks(self) -> Counter[str]:
        """What ONNX Runtime made of those that were written."""
        return Counter(result.check.status for result in self.results if result.component)


@dataclass(frozen=True)
class PartList:
    parts: Sequence["Part"]
    with_options: bool


def component(request: ComponentRequest, console: Console) -> "ComponentResult | PartsResult | PartList":
    typed = [name for text in request.names for name in _names_in(text)]
    if request.list:
        return _listed(typed)
    if request.output is None:
        raise UsageError("name the folder to write to with -o DIR")
    if bool(typed) == request.all:
        raise UsageError("name one or more operators or parts, or pass --all, but not both")
    is_joined = request.before is not None or request.after is not None
    if typed and (is_joined or any(map(_is_stage, typed))):
        return _of_parts(request, typed, request.output, console)
    for parameter in request.parameters():
        if parameter.name in (*_FOR_PARTS, "before", "after") and getattr(request, parameter.name):
            raise UsageError(
                f"{parameter.flags[-1]} is for parts and models; `component --list` shows the parts"
            )
    return _of_operators(request, typed, request.output, console)


def _names_in(text: str) -> Sequence[str]:
    return [text] if _is_path(text) else [name for name in re.split(r"[,\s]+", text) if name]


def _is_path(text: str) -> bool:
    return bool(re.search(r"(?i)[/\\]|\.onnx$", text)) or (not lookup(text) and os.path.isfile(text))  # noqa: PTH113


def _is_stage(text: str) -> bool:
    """Whether it is meant as a part or a model, and not as an operator."""
    if lookup(text):
        return False
    from onnxcov.parts.catalogue import PARTS, find_part

    is_misspelt = did_you_mean(text, PARTS) and ("-" in text or not suggestion(text))
    return bool(find_part(text) or _is_path(text) or is_misspelt)


def _part(text: str) -> "Part":
    from onnxcov.parts.catalogue import PARTS, find_part

    if part := find_part(text):
        return part
    if op := lookup(text):
        raise OnnxcovError(f"{op} is an operator; write its model with `component {op}`, and join that file")
    hint = did_you_mean(text, PARTS)
    raise OnnxcovError(f"{text!r} is no file, and no part that `component --list` shows{hint}")


def _listed(typed: Sequence[str]) -> PartList:
    from onnxcov.parts.catalogue import PARTS

    return PartList([*map(_part, typed)] or [*PARTS.values()], with_options=bool(typed))


def _of_parts(
    request: ComponentRequest, typed: Sequence[str], folder: Path, console: Console
) -> "PartsResult":
    from onnxcov.commands.backends import load_backend
    from onnxcov.parts.catalogue import find_part
    from onnxcov.parts.making import make_parts
    from onnxcov.parts.records import PartsJob

    names = [name for name in (request.after, *typed, request.before) if name is not None]
    stages = tuple(
        Path(name) if _is_path(name) and not find_part(name) else _part(name).name for name in names
    )
    has_part = any(isinstance(stage, str) for stage in stages)
    if len(stages) == 1 and not has_part:
        raise UsageError(f"{stages[0]} is a model; say what to join it to with --before or --after")
    if request.backend and not has_part:
        raise UsageError("--backend lowers parts, and none is named; `onnxcov lower` takes a model")
    job = PartsJob(
        stages,
        request.attributes,
        request.opset,
        request.dtype,
        tuple(request.shape) if request.shape else None,
        request.dims,
        request.connections,
        request.inputs,
        load_backend(request.backend, console) if request.backend else None,
        request.strict,
    )
    return make_parts(job, folder, Pool(1, request.timeout, request.memory))


def _of_operators(
    request: ComponentRequest, typed: Sequence[str], folder: Path, console: Console
) -> ComponentResult:
    from onnxcov.testcases.components import records
    from onnxcov.testcases.components.options import parse_settings
    from onnxcov.testcases.components.writing import make_components, requests_for_all

    ops, shape = tuple(map(require, typed)), tuple(request.shape) if request.shape else None
    settings = parse_settings(request.attributes)
    spec = records.Request(ops, request.opset, request.dtype, settings, shape, all("." in op for op in ops))
    specs = requests_for_all(spec) if request.all else [spec]
    pool = Pool(1, request.timeout, request.memory or 4 << 30, console.progress)
    results = make_components(specs, folder, pool, with_random=not request.all)
    if not any(result.component for result in results):
        raise OnnxcovError(("nothing was written; for one, " if request.all else "") + results[0].reason)
    return ComponentResult(results, folder, request.all)
