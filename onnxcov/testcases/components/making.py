"""Builds, cross-checks and writes components. Both run in workers, so one failure costs only itself."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.base.workers import Lost, Pool
from onnxcov.executor.registry import all_kernels
from onnxcov.operators.catalogue import newest_opset
from onnxcov.operators.schemas import all_schemas
from onnxcov.runtimes.interface import RunError
from onnxcov.runtimes.onnxruntime import exact_session
from onnxcov.testcases.components.building import build
from onnxcov.testcases.components.folders import folder_name, write_component
from onnxcov.testcases.components.records import CrossCheck, Impossible, Request, Result
from onnxcov.testcases.components.settings import is_for
from onnxcov.testdata.comparison import form_difference, outputs_difference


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
    try:
        outputs = exact_session(component.model).run(component.data.inputs)
    except RunError as refusal:
        return CrossCheck("cannot run", str(refusal))
    if component.random:
        words = form_difference(list(outputs.values()), list(component.data.outputs.values()))
    else:
        words = outputs_difference(outputs, component.data.outputs, component.tolerances.__getitem__)
    return (
        CrossCheck("differs", words)
        if words
        else CrossCheck("agrees", "in type and shape" * component.random)
    )


def _written(result: Result, folder: Path) -> Result:
    try:
        if result.component:
            write_component(folder / result.name, result.component, result.check)
    except OnnxcovError as error:
        return Result(result.request, "failed", str(error))
    return result
