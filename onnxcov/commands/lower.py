"""`lower`: rewriting one model in the operators that a backend has."""

import re
from dataclasses import field
from pathlib import Path
from typing import Annotated

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.workers import Pool
from onnxcov.commands.backends import load_backend
from onnxcov.commands.options import (
    BACKEND,
    Dims,
    Fold,
    Inputs,
    Strict,
    existing,
    file,
    memory_for,
    new_file,
    timeout_for,
)
from onnxcov.commands.request import ARGUMENT, Console, Option, Request
from onnxcov.rewriting.records import Rewriting
from onnxcov.verification.lowering import LowerResult, lower_file
from onnxcov.verification.records import DEFAULT_SECONDS, LowerJob


class LowerRequest(Request):
    model: Annotated[Path, Option(metavar="MODEL", parse=existing(file), flags=ARGUMENT, reads=True)]
    backend: Annotated[str, BACKEND]
    output: Annotated[Path, Option("The rewritten model.", "FILE", new_file, "-o --output", writes="model")]
    fold: Fold = None
    dims: Dims = field(default_factory=dict)
    strict: Strict = False
    inputs: Inputs = None
    no_compare: Annotated[bool, Option("Do not run the two models.")] = False
    timeout: Annotated[float, timeout_for("one rewrite or comparison")] = DEFAULT_SECONDS
    memory: Annotated[int | None, memory_for("one rewrite or comparison")] = None

    def __post_init__(self) -> None:
        from onnxcov.graph.formats import text_format

        if text_format(self.output.name) or self.output.suffix.lower() == ".ort":
            raise OnnxcovError(f"-o {self.output}: the result is a binary model; end the name in .onnx")
        for path in (self.model.absolute(), self.output.absolute()):
            if re.search("[\udc80-\udcff]", str(path)):  # which neither onnx nor ONNX Runtime opens
                raise OnnxcovError(f"{path}: the path is not UTF-8; choose another name")


def lower(request: LowerRequest, console: Console) -> LowerResult:
    job = LowerJob(
        request.model,
        request.output,
        load_backend(request.backend, console),
        request.strict,
        Rewriting(request.fold, lower=True),
        keep_supported=request.fold is None,
        dims=request.dims,
        inputs=request.inputs,
        compare=not request.no_compare,
    )
    return lower_file(job, Pool(1, request.timeout, request.memory))
