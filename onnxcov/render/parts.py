"""The ready-made parts, and what `component` made of parts and models."""

from collections.abc import Iterator, Sequence

from onnxcov.base.privacy import public_path, public_text
from onnxcov.base.wording import some_of
from onnxcov.commands.component import PartList
from onnxcov.parts.making import describe
from onnxcov.parts.ports import Port
from onnxcov.parts.records import LoweredPart, PartsResult
from onnxcov.render.check import blocker_data
from onnxcov.render.tables import as_json, as_lines, table

_RUNTIMES = {"executor": "the executor", "onnxruntime": "ONNX Runtime", None: ""}


def render_part_list(listed: PartList, output_format: str) -> str:
    if output_format == "json":
        parts = [
            {
                "name": part.name,
                "summary": part.summary,
                "least_opset": part.least_opset,
                "inputs": part.spelt_inputs,
                "options": [
                    {"name": o.name, "default": o.shown_default, "help": o.help} for o in part.options
                ],
            }
            for part in listed.parts
        ]
        return as_json({"parts": parts})
    if not listed.with_options:
        return table(output_format, ("part", "what"), [(part.name, part.summary) for part in listed.parts])
    if output_format != "text":
        rows = [(part.name, o.name, o.shown_default, o.help) for part in listed.parts for o in part.options]
        return table(output_format, ("part", "option", "default", "meaning"), rows)
    lines = []
    for part in listed.parts:
        lines.append(f"{part.name}: {part.summary}")
        lines += [f"  takes {each}" for each in part.spelt_inputs]
        lines += [f"  {f'{o.name}={o.shown_default}':24}  {o.help}" for o in part.options]
    return as_lines(lines)


def render_parts(result: PartsResult, output_format: str) -> str:
    if output_format == "json":
        return as_json(_data(result))
    if output_format != "text":
        rows = [("folder", _folder(result)), *((key, public_text(text)) for key, text in _facts(result))]
        return table(output_format, ("item", "value"), rows)
    return as_lines(
        [str(result.folder or "Nothing is written."), *(f"  {k:9} {v}" for k, v in _facts(result))]
    )


def _folder(result: PartsResult) -> str | None:
    return public_path(result.folder, keep=2) if result.folder else None


def _facts(result: PartsResult) -> Iterator[tuple[str, str]]:
    made, check, verdict = result.made, result.check, result.made.verdict
    yield "model", f"{' > '.join(made.stages)}, opset {made.opset}, IR {made.ir_version}"
    yield from (("converted", f"{label}, from opset {opset}") for label, opset in made.converted.items())
    for link in made.links:
        first, second = made.stages[link.source : link.source + 2]
        yield "link", f"{link.output} of {first} > {link.input} of {second}"
    yield from (("input", str(port)) for port in made.inputs)
    yield from (("output", str(port)) for port in made.outputs)
    for lowered in made.lowered:
        yield from _backend_facts(lowered, result.job.profile.name if result.job.profile else "")
    if verdict.status == "not run":
        yield "not run", f"{verdict.reason}; so there is no test data"
    elif verdict.status == "mismatch":
        yield "mismatch", f"not the outputs of its stages in turn: {verdict.reason}"
    else:
        if len(made.stages) > 1 or made.lowered:
            other = "its stages in turn" if len(made.stages) > 1 else "before lowering"
            yield "checked", f"the same outputs as {other}"
        said = {"cannot run": "cannot run it", "not asked": "was not asked"}.get(check.status, check.status)
        because = f" ({check.reason})" if check.reason else ""
        yield "expected", f"from {_RUNTIMES[verdict.runtime]}; ONNX Runtime {said}{because}"
    if verdict.random:
        yield "random", "the values are one of many right ones; only their type and shape are binding"
    if verdict.weakness:
        yield "weak", f"{verdict.weakness}; give real data with --inputs"


def _backend_facts(lowered: LoweredPart, backend: str) -> Iterator[tuple[str, str]]:
    part, check = lowered.part, lowered.check
    yield from (("lowered", f"{part}: {way.words}") for way in lowered.changes.lowered)
    for blocker, _, _ in check.blocked_nodes:
        yield "blocked", f"{part}: {backend} lacks {blocker.unit.name} ({blocker.detail})"
    if check.covered:
        restricted = some_of(sorted({caveat.op for caveat in check.caveats}), 12)
        under = f", under restrictions in words on {restricted}" if restricted else ""
        yield "covered", f"{part} needs only what {backend} has{under}"


def _ports(ports: Sequence[Port]) -> list[dict[str, object]]:
    return [{"name": port.name, "type": port.element, "shape": port.shape} for port in ports]


def _data(result: PartsResult) -> dict[str, object]:
    made, profile = result.made, result.job.profile
    component = {
        "status": "written" if result.folder else "failed",
        "reason": "" if result.folder else public_text(made.verdict.reason),
        "folder": _folder(result),
        **describe(made, result.check),
        "inputs": _ports(made.inputs),
        "outputs": _ports(made.outputs),
        "backend": profile.name if profile else None,
        "covered": all(each.check.covered for each in made.lowered) if profile else None,
        "lowered": [
            {"part": each.part, "op": way.op, "into": list(way.into), "nodes": nodes}
            for each in made.lowered
            for way, nodes in each.changes.lowered.items()
        ],
        "blockers": [
            {"part": each.part, **blocker_data(blocker), "nodes": nodes}
            for each in made.lowered
            for blocker, nodes, _ in each.check.blocked_nodes
        ],
    }
    written = int(bool(result.folder))
    return {"written": written, "skipped": 0, "failed": 1 - written, "components": [component]}
