"""`component`: small test models for operators."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.wording import did_you_mean
from onnxcov.base.workers import Pool
from onnxcov.commands.options import OutputFolder, whole_number
from onnxcov.commands.request import ARGUMENT, Console, Option, Request
from onnxcov.operators.resolver import require
from onnxcov.operators.types import ELEMENT_TYPES, parse_element_type

if TYPE_CHECKING:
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


class ComponentRequest(Request):
    names: Annotated[tuple[str, ...], Option(metavar="OP...", flags=ARGUMENT)] = ()
    all: Annotated[bool, Option("One model for every standard operator.")] = False
    output: OutputFolder
    opset: Annotated[
        int | None,
        Option("The model's opset.", "N", whole_number(1, 999), shown_default="17, or the nearest possible"),
    ] = None
    dtype: Annotated[str | None, Option("The element type to work in.", "TYPE", _element_type)] = None
    attributes: Annotated[
        tuple[str, ...], Option("Set an attribute.", "[OP.]NAME=VALUE", flags="--attr")
    ] = ()
    shape: Annotated[Sequence[int] | None, Option("The shape of the first input.", "N,N,...", _shape)] = None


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


def component(request: ComponentRequest, console: Console) -> ComponentResult:
    typed = [name for text in request.names for name in re.split(r"[,\s]+", text) if name]
    if bool(typed) == request.all:
        raise UsageError("name one or more operators, or pass --all, but not both")

    from onnxcov.testcases.components import records
    from onnxcov.testcases.components.making import make_components, requests_for_all
    from onnxcov.testcases.components.options import parse_settings

    ops, shape = tuple(map(require, typed)), tuple(request.shape) if request.shape else None
    settings = parse_settings(request.attributes)
    spec = records.Request(ops, request.opset, request.dtype, settings, shape, all("." in op for op in ops))
    specs = requests_for_all(spec) if request.all else [spec]
    pool = Pool(workers=1, seconds=120, memory_bytes=4 << 30, progress=console.progress)
    results = make_components(specs, request.output, pool, with_random=not request.all)
    if not any(result.component for result in results):
        raise OnnxcovError(("nothing was written; for one, " if request.all else "") + results[0].reason)
    return ComponentResult(results, request.output, request.all)
