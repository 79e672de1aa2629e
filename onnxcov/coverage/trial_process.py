"""The process that tries uses on ONNX Runtime: each as a model of one node, on made-up inputs.

Made-up inputs may be invalid, so a failure to run counts only where our executor runs the same node.
"""

import faulthandler
import json
import math
import os
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import ModelProto, TypeProto, helper, numpy_helper

from onnxcov.census.records import OMITTED, Use
from onnxcov.coverage.trials import Answer
from onnxcov.executor.interpreter import Executor
from onnxcov.graph.building import build_model
from onnxcov.operators.dtypes import numpy_type
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import find_schema
from onnxcov.operators.types import type_number
from onnxcov.runtimes.interface import NotSupported, RunError, Runtime
from onnxcov.runtimes.onnxruntime import ONNX_RUNTIME, OnnxRuntime

START_SECONDS, TRIAL_SECONDS = 120, 20
_SMALL_SIZE = 16
_FREE_SIZES = (1, 4, 32, 128)
_MOST_ELEMENTS = 1 << 22

Feeds = dict[str, np.ndarray[Any, Any]]


def try_use(runtime: Runtime, use: Use) -> Answer:
    failure = _failure(runtime, use)
    if failure is None:
        return Answer("runs")
    error, is_valid = failure
    reason = str(error).rpartition("Status Message: ")[2]
    if is_valid is not False:
        for name, _ in use.attributes or ():
            without = use._replace(attributes=tuple(item for item in use.attributes or () if item[0] != name))
            if _failure(runtime, without, only_load=is_valid is None) is None:
                return Answer("refused", reason, name)
    is_exact = all(sizes is not None and None not in sizes for name, sizes in _inputs(use) if name != OMITTED)
    is_sure = (isinstance(error, NotSupported) and is_valid is not False) or (is_valid and is_exact)
    return Answer("refused", reason) if is_sure else Answer("unknown")


def _failure(runtime: Runtime, use: Use, only_load: bool = False) -> tuple[RunError, bool | None] | None:
    """None if it runs. With the error, whether the inputs were valid: None if it does not even load."""
    model = _model(use)
    try:
        session = runtime.load(model)
    except RunError as error:
        return error, None
    if only_load:
        return None
    failed = []
    for feeds in _feeds(use, model):
        try:
            session.run(feeds)
        except RunError as error:
            failed.append((error, feeds))
        else:
            return None
    # A failure on parameters that we made up says nothing of the model's.
    is_own = all(_is_known(use, at) for at in range(1, len(use.inputs or ())))
    valid = [(error, feeds) for error, feeds in failed if is_own and _is_valid(model, feeds)]
    own = {f"x{at}": sizes for at, (_, sizes) in enumerate(_inputs(use))}
    for failure, feeds in valid:
        if all(feed.shape == own[name] for name, feed in feeds.items()):
            return failure, True
    # With other sizes than the model's, only a failure that is the same for several of them counts.
    if len(valid) > 1 and len({str(error) for error, _ in valid}) == 1:
        return valid[0][0], True
    return RunError("no inputs tell"), False


def _is_valid(model: ModelProto, feeds: Feeds) -> bool:
    try:
        return all(np.size(output) for output in Executor(model).run(feeds).values())
    except Exception:  # whatever a kernel raises on inputs that do not fit
        return False


def _inputs(use: Use) -> list[tuple[str, tuple[int | None, ...] | None]]:
    types = [name or OMITTED for name in use.inputs or ()]
    by_rank = [None if rank is None else (None,) * rank for rank in use.ranks or [None] * len(types)]
    return list(zip(types, use.sizes or by_rank, strict=True))


def _is_known(use: Use, at: int) -> bool:
    """Whether the input's value is the model's own, or is data whose value decides nothing."""
    name = (use.inputs or ())[at]
    is_data = name == use.dtype and str(name).startswith(("float", "double")) and use.op != "Resize"
    return name == OMITTED or is_data or bool(use.values and use.values[at] is not None)


def _model(use: Use) -> ModelProto:
    """Its sizes are free, so that one session serves all the inputs that are tried."""
    domain, op_type = split_operator(use.op)
    names = [
        [f"{side}{at}" if name != OMITTED else "" for at, name in enumerate(types or ())]
        for side, types in (("x", use.inputs), ("y", use.outputs))
    ]
    node = helper.make_node(op_type, names[0], names[1], domain=domain)
    schema = find_schema(use.op, use.opset)
    for name, value in use.attributes or ():
        kind = schema.attributes[name].type.value if schema and name in schema.attributes else None  # type: ignore[attr-defined]
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    inputs, stored = dict[str, TypeProto | None](), []
    for name, (element, sizes), known in zip(
        names[0], _inputs(use), use.values or [None] * len(names[0]), strict=True
    ):
        if known is not None:
            stored.append(numpy_helper.from_array(np.array(known, numpy_type(element)), name))
        elif name:
            shape = None if sizes is None else [None] * len(sizes)
            inputs[name] = helper.make_tensor_type_proto(type_number(element), shape)
    opsets = {"": use.model_opset or 13, domain: use.opset or 1}
    return build_model([node], inputs, dict.fromkeys(names[1]), opsets, stored)


def _feeds(use: Use, model: ModelProto) -> Iterator[Feeds]:
    """Small sizes first, which are quick, and then the model's own."""
    fed = {value.name for value in model.graph.input}
    inputs = {f"x{at}": its for at, its in enumerate(_inputs(use)) if f"x{at}" in fed}
    tried = []
    for most, free in ((most, free) for most in (_SMALL_SIZE, sys.maxsize) for free in _FREE_SIZES):
        shapes = {
            name: [
                free if size is None else min(size, most) for size in ((None,) if sizes is None else sizes)
            ]
            for name, (_, sizes) in inputs.items()
        }
        if shapes not in tried and sum(map(math.prod, shapes.values())) <= _MOST_ELEMENTS:
            tried.append(shapes)
            yield {
                name: np.full(shapes[name], "a" if element == "string" else 1, numpy_type(element))
                for name, (element, _) in inputs.items()
            }


def serve() -> None:
    """Reads pickled uses, and writes a line of JSON for each. It ends itself if the runtime hangs."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    faulthandler.dump_traceback_later(START_SECONDS, exit=True)
    runtime = OnnxRuntime(ONNX_RUNTIME)
    faulthandler.cancel_dump_traceback_later()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        use = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(TRIAL_SECONDS, exit=True)
        try:
            answer = try_use(runtime, use)
        except Exception:  # a model's node need not fit its schema
            answer = Answer("unknown")
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    serve()
