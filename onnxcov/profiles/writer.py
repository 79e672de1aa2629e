"""Writing a profile's YAML, with one line for each operator or variant, so that changes read well."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from onnxcov.base.files import write_file
from onnxcov.base.yaml_files import inline_yaml
from onnxcov.profiles.constraints.graph import Refuses
from onnxcov.profiles.front_end import FrontEnd
from onnxcov.profiles.lists import exact_name
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.reader import FORMAT, builtin_front_end, constants_free_by_default
from onnxcov.profiles.spans import spans_data
from onnxcov.profiles.variant import Variant


def write_profile(profile: Profile, path: Path) -> None:
    write_file(path, profile_text(profile))


def profile_text(profile: Profile) -> str:
    lines = [f"{key}: {inline_yaml(value)}" for key, value in _head(profile).items()]
    refusals = {variant.get(Refuses) for support in profile.ops.values() for variant in support.variants}
    if shared := len(refusals) == 1 and refusals.pop():  # it is the loader's, so it is written once
        lines.append(f"{shared.key}: {inline_yaml(shared.data())}")
    lines.append("ops:")
    for op, support in sorted(profile.ops.items(), key=lambda item: ("." in item[0], item[0])):
        if shared:
            support = replace(support, variants=tuple(v.limited(Refuses(())) for v in support.variants))
        lines += _entry_lines(inline_yaml(exact_name(op)), support)
    return "".join(f"{line}\n" for line in lines)


def profile_data(profile: Profile) -> dict[str, Any]:
    """The profile for JSON, with `ops: [{op, status, variants}]`. It reads back as a profile."""
    return _head(profile) | {"ops": [_operator_data(*entry) for entry in sorted(profile.ops.items())]}


def _operator_data(op: str, support: Support) -> dict[str, Any]:
    """The status is one of three, so that a program need not know of measured profiles."""
    status = support.status if support.variants else "no"
    failed = [variant_data(variant) for variant in support.failed]
    extras = {"untested": support.untested, "note": support.note, "failed": failed}
    variants = [variant_data(variant) for variant in support.variants]
    return {"op": exact_name(op), "status": status, "variants": variants} | _stated(extras)


def variant_data(variant: Variant) -> dict[str, Any]:
    """The limits that the variant has."""
    spans = {"versions": spans_data(variant.versions), "opsets": spans_data(variant.opsets)}
    words = {
        "restriction": " ".join((variant.restriction or "").split()),
        "restricted": variant.restriction == "",
        "through_body": variant.through_body,
    }
    return (
        {key: data for key, data in spans.items() if data != ""}  # 0 is a limit too
        | {constraint.key: constraint.data() for constraint in variant.constraints}
        | _stated(words)
    )


def front_end_data(front_end: FrontEnd) -> str | dict[str, Any]:
    if front_end.name and front_end == builtin_front_end(front_end.name):
        return front_end.name
    fuses = [
        {op: [variant_data(variant) for variant in variants]} for op, variants in front_end.fuses.items()
    ]
    return _stated(
        {
            "folds": front_end.folds == "constant" or front_end.folds,
            "never_folds": list(front_end.never_folds),
            "drops": list(front_end.drops),
            "expands": front_end.expands is True or list(front_end.expands or ()),
            "fuses": [*front_end.patterns, *fuses],
            "casts": dict(front_end.casts),
            "calls_kernels": front_end.calls_kernels,
        }
    )


def _stated(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value}


def _head(profile: Profile) -> dict[str, Any]:
    caps = {
        domain or "ai.onnx": str(cap) if cap.low != cap.high else f"{cap}-{cap}"
        for domain, cap in profile.opsets.items()
    }
    words = {"name": profile.name, "title": profile.title, "source": profile.source, "date": profile.date}
    head = {
        "format": FORMAT,
        **{key: " ".join(text.split()) for key, text in words.items()},
        "opsets": caps["ai.onnx"] if list(caps) == ["ai.onnx"] else caps,
        "falls_back": profile.falls_back,
        "measured": profile.measured,
        "qdq": profile.qdq,
        "front_end": front_end_data(profile.front_end),
        "also": [unit.name for unit in sorted(profile.also)],
    }
    head = _stated(head)
    if profile.free_constants != constants_free_by_default(profile.ops):
        head["free_constants"] = profile.free_constants
    return head


def _entry_lines(name: str, support: Support) -> Iterator[str]:
    variants = [variant_data(variant) for variant in support.variants]
    note = {"note": " ".join(support.note.split())} if support.note else {}
    if len(variants) > 1 or support.failed:
        yield f"  - {name}:"
        words = note if variants else {"status": support.status} | note
        yield from (f"      {key}: {inline_yaml(value)}" for key, value in words.items())
        for key, listed in (("variants", variants), ("failed", [*map(variant_data, support.failed)])):
            if listed and (note or support.failed):
                yield f"      {key}:"
            yield from (f"      - {inline_yaml(variant)}" for variant in listed)
    elif note or (variants and variants[0] not in ({}, {"restricted": True})):
        yield f"  - {name}: {inline_yaml((variants[0] if variants else {'status': support.status}) | note)}"
    else:
        yield f"  - {name}" if support.status == "full" else f"  - {name}: {support.status}"
