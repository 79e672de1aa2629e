"""The catalogue of operators, and one operator in full."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import onnx

from onnxcov.base.wording import counted, share, some_of
from onnxcov.commands.ops import BackendSupport, CensusUsage, Entry, OpsResult
from onnxcov.operators.catalogue import Attribute, Operand, Version, versions_of
from onnxcov.operators.families import family_of
from onnxcov.planning.usage import specification_link
from onnxcov.profiles.spans import Span, merged, spans_text
from onnxcov.profiles.units import value_text
from onnxcov.render.tables import Cell, as_json, as_lines, from_records, markdown_text, table

_MARKS = {"required": "", "optional": "?", "variadic": "..."}
_VERSION_COLUMNS = ("op", "family", "version", "until", "deprecated", "function")
_MOST_VALUES = 6
_LINK = re.compile(r"https://(onnx\.ai|github\.com/microsoft)/[\w./#]+")


def render_ops(result: OpsResult, output_format: str) -> str:
    """CSV has a row for each version; the others, an entry for each operator."""
    if output_format == "csv":
        return _csv(result)
    if result.in_full:
        return _operator(result.entries[0], result.used, output_format)
    if output_format == "json":
        ops = [_data(entry) for entry in result.entries]
        return as_json({"onnx": onnx.__version__, "total": len(ops), "ops": ops})
    rows = [
        [
            *(entry.op, family_of(entry.op), *(backend.status() for backend in entry.backends)),
            " ".join(f"{v.version}{' (deprecated)' * v.deprecated}" for v in entry.versions),
        ]
        for entry in result.entries
    ]
    return table(output_format, ["op", "family", *result.backends, "versions"], rows)


def _operator(entry: Entry, used: CensusUsage | None, output_format: str) -> str:
    if output_format == "json":
        return as_json({"onnx": onnx.__version__, **_data(entry), "census": used and _census_data(used)})
    blocks = [_lines(_head(entry), output_format)]
    if entry.versions:
        blocks += _of_version(entry.versions[-1], output_format)
    if used:
        blocks.append(_lines(_use_lines(used), output_format))
    return "\n".join([*blocks, _support_table(entry.backends, output_format)])


def _data(entry: Entry) -> dict[str, Any]:
    return {
        "op": entry.op,
        "family": family_of(entry.op),
        "specification": specification_link(entry.op),
        "versions": [{key: value for key, value in asdict(v).items() if key != "op"} for v in entry.versions],
        "backends": [
            {"name": b.profile.name, "status": b.status(), "versions": b.versions}
            | {"restriction": b.restriction, "nodes": b.nodes, "lacks": b.lacks}
            for b in entry.backends
        ],
    }


def _csv(result: OpsResult) -> str:
    rows: list[list[Cell]] = [
        [
            *(v.op, family_of(v.op), v.version, v.until, int(v.deprecated), int(v.function)),
            *(" ".join(o.name + _MARKS[o.option] for o in side) for side in (v.inputs, v.outputs)),
            "; ".join(
                f"{a.name}: {a.type}{f' = {a.default}' * (a.default is not None)}" for a in v.attributes
            ),
            "; ".join(f"{name}: {' '.join(types)}" for name, types in v.types.items()),
            *(backend.status(v.version) for backend in entry.backends),
        ]
        for entry in result.entries
        for v in entry.versions
    ]
    header = [*_VERSION_COLUMNS, "inputs", "outputs", "attributes", "types", *result.backends]
    return table("csv", header, rows)


def _census_data(used: CensusUsage) -> dict[str, Any]:
    counts = {
        "total": len(used.census.models),
        "models": used.models,
        "nodes": used.nodes or (None if used.models else 0),
    }
    facts = {"versions": used.usage.versions, "opsets": used.usage.opsets, "types": used.usage.types}
    return counts | facts | {"attributes": {name: a.values for name, a in used.usage.attributes.items()}}


def _lines(lines: Iterable[str], output_format: str) -> str:
    if output_format == "markdown":
        items = (" ".join(line.split()) for line in lines)
        return "".join(
            f"- {f'<{item}>' if _LINK.fullmatch(item) else markdown_text(item)}\n" for item in items
        )
    return as_lines(lines)


def _head(entry: Entry) -> Iterator[str]:
    yield f"{entry.op}, of the family {family_of(entry.op)}"
    history = versions_of(entry.op)
    for earlier, version in zip((None, *history), history, strict=False):
        opsets = Span(version.version, version.until)
        yield f"  version {version.version:<2}  opset {opsets!s:<5}  {_changes(earlier, version)}"
    if not history:
        yield "  The installed onnx has no schema for it."
    if link := specification_link(entry.op):
        yield f"  {link}"


def _changes(earlier: Version | None, later: Version) -> str:
    def parts(version: Version) -> dict[str, list[str]]:
        return {
            "input": [operand.name for operand in version.inputs],
            "output": [operand.name for operand in version.outputs],
            "attribute": [attribute.name for attribute in version.attributes],
            "type": [name for types in version.types.values() for name in types if "(" not in name],
        }

    if later.deprecated or not earlier:
        return "deprecated" if later.deprecated else ""
    changes = []
    for verb, more, fewer in (("adds", later, earlier), ("drops", earlier, later)):
        for noun, names in parts(more).items():
            if extra := list(dict.fromkeys(name for name in names if name not in parts(fewer)[noun])):
                listed = counted(len(extra), noun) if len(extra) > 4 else f"{noun} {', '.join(extra)}"
                changes.append(f"{verb} {listed}")
    return "; ".join(changes)


def _of_version(version: Version, output_format: str) -> list[str]:
    def operand(side: str, formal: Operand) -> list[Cell]:
        return [side, formal.name, formal.type, "" if formal.option == "required" else formal.option]

    def attribute(formal: Attribute) -> list[Cell]:
        default = "optional" if formal.default is None else f"default {formal.default}"
        return ["attribute", formal.name, formal.type, "required" if formal.required else default]

    rows = [
        *(operand("input", formal) for formal in version.inputs),
        *(operand("output", formal) for formal in version.outputs),
        *map(attribute, version.attributes),
    ]
    types = [f"{name}: {' '.join(allowed)}" for name, allowed in version.types.items()]
    body = ["The specification defines it as a function of other operators."] * version.function
    grid = table(output_format, [f"version {version.version}", "name", "type", ""], rows)
    return [grid, _lines(types + body, output_format)]


def _use_lines(used: CensusUsage) -> Iterator[str]:
    total, usage = len(used.census.models), used.usage
    models = f"{used.models:,} of {counted(total, 'model')} ({share(used.models, total)})"
    nodes = f", {counted(used.nodes, 'node')}" if used.nodes or not used.models else ""
    yield f"In the census: {models}{nodes}"
    facts = {
        "versions": " ".join(map(str, usage.versions)),
        "opsets": spans_text(merged(Span(opset, opset) for opset in usage.opsets)),
        "types": " ".join(usage.types),
    }
    for name, attribute in usage.attributes.items():
        more = len(attribute.values) - _MOST_VALUES
        facts[name] = " ".join(map(value_text, attribute.values[:_MOST_VALUES])) + f" and {more} more" * (
            more > 0
        )
    yield from (f"  {name}: {text}" for name, text in facts.items() if text)


def _support_table(backends: Sequence[BackendSupport], output_format: str) -> str:
    def row(b: BackendSupport) -> dict[str, Cell]:
        lacks = f"lacks {some_of(b.lacks, 3)}" if b.lacks and b.status() != "no" else ""
        words = "; ".join(filter(None, (lacks, b.restriction)))
        remark = words if output_format != "text" or len(words) <= 70 else words[:67] + "..."
        cells = {"backend": b.profile.name, "status": b.status(), "versions": " ".join(map(str, b.versions))}
        return {**cells, **({"nodes": b.nodes} if b.nodes is not None else {}), "remark": remark}

    return table(output_format, *from_records([row(backend) for backend in backends]))
