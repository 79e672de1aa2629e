"""The catalogue of operators, and one operator in full."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import onnx

from onnxcov.base.wording import counted, share, some_of
from onnxcov.census.records import Census, Use
from onnxcov.commands.ops import Entry, OpsResult
from onnxcov.coverage.support import UNWORDED, is_assumed, judge
from onnxcov.operators.catalogue import Attribute, Operand, Version, versions_of
from onnxcov.operators.families import family_of
from onnxcov.planning.usage import specification_link, usage_of
from onnxcov.profiles.profile import UNSUPPORTED, Profile
from onnxcov.profiles.spans import Span, merged, spans_text
from onnxcov.profiles.units import value_text
from onnxcov.render.tables import Cell, as_json, as_lines, markdown_text, table

_MARKS = {"required": "", "optional": "?", "variadic": "..."}
_VERSION_COLUMNS = ("op", "family", "version", "until", "deprecated", "function")
_MOST_VALUES = 6
_LINK = re.compile(r"https://(onnx\.ai|github\.com/microsoft)/[\w./#]+")


def render_ops(result: OpsResult, output_format: str) -> str:
    if result.in_full:
        return _operator(result.entries[0], result.census, result.profiles, output_format)
    return _catalogue(result.entries, result.profiles, output_format)


def _catalogue(entries: Sequence[Entry], profiles: Sequence[Profile], output_format: str) -> str:
    """CSV has a row for each version; the others, an entry for each operator."""
    if output_format == "json":
        ops = [_data(entry, profiles, {}) for entry in entries]
        return as_json({"onnx": onnx.__version__, "total": len(ops), "ops": ops})
    if output_format == "csv":
        return _csv(entries, profiles)
    rows = [
        [
            entry.op,
            family_of(entry.op),
            *(_status(profile, entry.op, entry.versions) for profile in profiles),
            " ".join(f"{v.version}{' (deprecated)' * v.deprecated}" for v in entry.versions),
        ]
        for entry in entries
    ]
    return table(output_format, ["op", "family", *(profile.name for profile in profiles), "versions"], rows)


def _operator(entry: Entry, census: Census | None, profiles: Sequence[Profile], output_format: str) -> str:
    uses: Counter[Use] = Counter()
    for model in census.models if census else ():
        for occurrence in model.occurrences:
            if occurrence.use.op == entry.op:
                uses[occurrence.use] += occurrence.nodes
    if output_format == "csv":
        return _csv([entry], profiles)
    data = _data(entry, profiles, uses)
    data["census"] = _census_data(entry.op, census, uses) if census else None
    if output_format == "json":
        return as_json({"onnx": onnx.__version__, **data})
    blocks = [_lines(_head(entry), output_format)]
    if entry.versions:
        blocks += _of_version(entry.versions[-1], output_format)
    if census:
        blocks.append(_lines(_use_lines(data["census"]), output_format))
    blocks.append(_support_table(data["backends"], bool(uses), output_format))
    return "\n".join(blocks)


def _data(entry: Entry, profiles: Sequence[Profile], uses: dict[Use, int]) -> dict[str, Any]:
    return {
        "op": entry.op,
        "family": family_of(entry.op),
        "specification": specification_link(entry.op),
        "versions": [{key: value for key, value in asdict(v).items() if key != "op"} for v in entry.versions],
        "backends": [_support_data(profile, entry, uses) for profile in profiles],
    }


def _csv(entries: Sequence[Entry], profiles: Sequence[Profile]) -> str:
    rows: list[list[Cell]] = [
        [
            *(v.op, family_of(v.op), v.version, v.until, int(v.deprecated), int(v.function)),
            *(" ".join(o.name + _MARKS[o.option] for o in side) for side in (v.inputs, v.outputs)),
            "; ".join(
                f"{a.name}: {a.type}{f' = {a.default}' * (a.default is not None)}" for a in v.attributes
            ),
            "; ".join(f"{name}: {' '.join(types)}" for name, types in v.types.items()),
            *(_status(profile, v.op, [v]) for profile in profiles),
        ]
        for entry in entries
        for v in entry.versions
    ]
    header = [*_VERSION_COLUMNS, "inputs", "outputs", "attributes", "types", *(p.name for p in profiles)]
    return table("csv", header, rows)


def _supported_versions(profile: Profile, versions: Sequence[Version]) -> list[int]:
    """Those that the backend takes in some opset, with types and attributes left aside."""
    return [
        v.version
        for v in versions
        if any(
            not judge(profile, Use(v.op, opset, v.version)).blockers
            for opset in range(v.version, (v.until or max(v.version, onnx.defs.onnx_opset_version())) + 1)
        )
    ]


def _status(profile: Profile, op: str, versions: Sequence[Version]) -> str:
    """The profile's word for the operator, unless it has none of the versions shown."""
    status = "full" if is_assumed(profile, op) else profile.ops.get(op, UNSUPPORTED).status
    if profile.supports(op) and (not versions or _supported_versions(profile, versions)):
        return status
    return "untested" if status == "untested" or (profile.measured and op not in profile.ops) else "no"


def _support_data(profile: Profile, entry: Entry, uses: dict[Use, int]) -> dict[str, Any]:
    support = profile.ops.get(entry.op, UNSUPPORTED)
    blockers = {use: judge(profile, use).blockers for use in uses}
    return {
        "name": profile.name,
        "status": _status(profile, entry.op, entry.versions),
        "versions": _supported_versions(profile, entry.versions),
        "restriction": support.restriction or (UNWORDED if support.status == "partial" else ""),
        "nodes": sum(nodes for use, nodes in uses.items() if not blockers[use]) if uses else None,
        "lacks": sorted(
            {b.unit.name for found in blockers.values() for b in found if b.reason != "operator"}
        ),
    }


def _census_data(op: str, census: Census, uses: dict[Use, int]) -> dict[str, Any]:
    usage = usage_of(uses)
    return {
        "total": len(census.models),
        "models": sum(any(o.use.op == op for o in model.occurrences) for model in census.models),
        "nodes": sum(uses.values()),
        "versions": usage.versions,
        "opsets": usage.opsets,
        "types": usage.types,
        "attributes": {name: attribute.values for name, attribute in usage.attributes.items()},
    }


def _lines(lines: Iterator[str], output_format: str) -> str:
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
    return [grid, _lines(iter(types + body), output_format)]


def _use_lines(use: dict[str, Any]) -> Iterator[str]:
    models = f"{use['models']:,} of {counted(use['total'], 'model')} ({share(use['models'], use['total'])})"
    yield f"In the census: {models}, {counted(use['nodes'], 'node')}"
    facts = {
        "versions": " ".join(map(str, use["versions"])),
        "opsets": spans_text(merged(Span(opset, opset) for opset in use["opsets"])),
        "types": " ".join(use["types"]),
    }
    for name, values in use["attributes"].items():
        rest = f" and {len(values) - _MOST_VALUES} more" if len(values) > _MOST_VALUES else ""
        facts[name] = " ".join(map(value_text, values[:_MOST_VALUES])) + rest
    yield from (f"  {name}: {text}" for name, text in facts.items() if text)


def _support_table(backends: list[dict[str, Any]], is_used: bool, output_format: str) -> str:
    def remark(backend: dict[str, Any]) -> str:
        lacks = (
            f"lacks {some_of(backend['lacks'], 3)}" if backend["lacks"] and backend["status"] != "no" else ""
        )
        words = "; ".join(filter(None, (lacks, backend["restriction"])))
        return words if output_format != "text" or len(words) <= 70 else words[:67] + "..."

    rows = [
        [b["name"], b["status"], " ".join(map(str, b["versions"])), *[b["nodes"]] * is_used, remark(b)]
        for b in backends
    ]
    return table(output_format, ["backend", "status", "versions", *["nodes"] * is_used, "remark"], rows)
