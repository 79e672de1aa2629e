"""What `component` wrote."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from onnxcov.base.privacy import public_path, public_text
from onnxcov.base.wording import counted
from onnxcov.commands.component import ComponentResult, PartList
from onnxcov.render.tables import Cell, as_json, as_lines, table
from onnxcov.testcases.components.records import Result
from onnxcov.testcases.components.writing import describe
from onnxcov.testdata.comparison import type_and_shape

if TYPE_CHECKING:
    from onnxcov.parts.records import PartsResult

_COLUMNS = ("ops", "status", "folder", "opset", "dtype", "expected_from", "onnxruntime", "reason")
_MOST_SKIPPED = 10
_SOURCES = {"executor": "the executor", "onnx": "onnx's own case", "reference": "onnx.reference"}


def render_components(made: "ComponentResult | PartsResult | PartList", output_format: str) -> str:
    if not isinstance(made, ComponentResult):
        from onnxcov.render.parts import render_part_list, render_parts

        if isinstance(made, PartList):
            return render_part_list(made, output_format)
        return render_parts(made, output_format)
    results, folder = made.results, made.folder
    if output_format == "json":
        return as_json({**made.statuses, "components": [_data(result, folder) for result in results]})
    if output_format != "text":
        return table(output_format, _COLUMNS, [_row(result, folder) for result in results])
    return as_lines(_of_set(made) if made.whole_set else _of_one(results[0], folder))


def _data(result: Result, folder: Path) -> dict[str, object]:
    head: dict[str, object] = {
        "ops": result.request.ops,
        "status": result.status,
        "reason": public_text(result.reason),
    }
    if not result.component:
        return head
    return {
        **head,
        "folder": public_path(folder / result.name, keep=2),
        **describe(result.component, result.check),
    }


def _row(result: Result, folder: Path) -> list[Cell]:
    ops, component = " ".join(result.request.ops), result.component
    if not component:
        return [ops, result.status, *[None] * 5, public_text(result.reason)]
    made: list[Cell] = [
        public_path(folder / result.name, keep=2),
        component.opset,
        component.dtype,
        component.source,
    ]
    return [ops, result.status, *made, result.check.status, public_text(result.check.reason)]


def _of_one(result: Result, folder: Path) -> Iterator[str]:
    component, check = result.component, result.check
    assert component
    yield str(folder / result.name)
    nodes = " > ".join(result.request.ops)
    yield f"  model     {nodes}, opset {component.opset}, IR {component.model.ir_version}"
    for side, values in (("input ", component.data.inputs), ("output", component.data.outputs)):
        yield from (f"  {side}    {name}: {type_and_shape(value)}" for name, value in values.items())
    verdict = {"cannot run": "cannot run it", "not asked": "was not asked"}.get(check.status, check.status)
    yield f"  expected  from {_SOURCES[component.source]}; ONNX Runtime {verdict}{_because(check.reason)}"
    if component.random:
        yield "  random    the values are one of many right ones; only their type and shape are binding"
    if component.weakness:
        yield f"  weak      {component.weakness}"


def _of_set(made: ComponentResult) -> Iterator[str]:
    statuses, checks, folder = made.statuses, made.checks, made.folder
    for result in made.results:
        op = result.request.ops[0]
        if result.status == "skipped" and statuses["skipped"] > _MOST_SKIPPED:
            continue
        if not result.component:
            yield f"{result.status}: {result.reason}"
        elif result.check.status == "differs":
            yield f"ONNX Runtime differs: {op}, {result.check.reason}"
        elif result.component.weakness:
            yield f"weak: {op}: {result.component.weakness}"
    rest = f"{statuses['skipped']} skipped, {statuses['failed']} failed"
    yield f"{counted(statuses['written'], 'model')} in {folder}; {rest}."
    if statuses["skipped"] > _MOST_SKIPPED:
        yield "--format csv says why each was skipped."
    if checks["not asked"]:
        yield "ONNX Runtime is not installed, so the expected values were not cross-checked."
    elif checks:
        yield (
            f"ONNX Runtime agrees on {checks['agrees']}, differs on {checks['differs']} "
            f"and cannot run {checks['cannot run']}."
        )


def _because(reason: str) -> str:
    return f" ({reason})" if reason else ""
