"""Reading a profile's YAML."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from onnxcov.base.files import read_text
from onnxcov.base.privacy import without_secrets
from onnxcov.base.wording import did_you_mean
from onnxcov.base.yaml_files import Node, parse_yaml
from onnxcov.census.counting import FoldMode
from onnxcov.operators.families import FAMILIES
from onnxcov.operators.names import DEFAULT_DOMAINS, split_operator
from onnxcov.operators.resolver import resolve, split_version
from onnxcov.operators.types import ELEMENT_TYPES, parse_element_type
from onnxcov.profiles.constraints import CONSTRAINTS
from onnxcov.profiles.constraints.base import Constraint, OnMistake
from onnxcov.profiles.constraints.graph import OnlyAfter, OnlyIn, read_operator
from onnxcov.profiles.front_end import DROPPABLE, FrontEnd
from onnxcov.profiles.lists import Entry, Warn, gather, parse_unit, read_operator_list
from onnxcov.profiles.profile import FULL, UNSUPPORTED, UNTESTED, Profile, Support
from onnxcov.profiles.spans import Span, read_spans, words_in
from onnxcov.profiles.units import OPERATOR, Unit
from onnxcov.profiles.variant import Variant

FORMAT = 1
MAX_PROFILE_BYTES = 4 << 20
MAX_SHARED_VALUES = 250_000
"""Of limits that are written once for many variants, counted for each."""
FRONT_ENDS = Path(__file__).parent.parent / "data" / "front_ends"

_TEXT_KEYS = ("name", "title", "source", "date")
_FLAG_KEYS = ("falls_back", "free_constants", "measured", "qdq")
_WIDE_KEYS = tuple(key for key, constraint in CONSTRAINTS.items() if constraint.profile_wide)
_PROFILE_KEYS = (
    "format",
    *_TEXT_KEYS,
    "opsets",
    *_WIDE_KEYS,
    *_FLAG_KEYS,
    "front_end",
    "also",
    "ops",
    "operators",
)
_OPERATOR_KEYS = ("status", "untested", "note", "variants", "failed")
_VARIANT_KEYS = ("versions", "opsets", *CONSTRAINTS, "restriction", "restricted", "through_body")
_STATUSES = {
    **dict.fromkeys(("", "full", "yes", "true"), FULL),
    **dict.fromkeys(("no", "false"), UNSUPPORTED),
    "partial": Support((Variant(restriction=""),)),
    "untested": UNTESTED,
}
_FOLDERS = re.compile(r"(?<![^\s(\"'=])(?:file://|[A-Za-z]:|\\)?[/\\](?:[^/\\\s][^/\\,:]{,254}+[/\\])+")
_FOLDS: Mapping[str, FoldMode | None] = {
    "true": "constant",
    "constant": "constant",
    "static": "static",
    "false": None,
}
_NO_LIMITS = Variant()


def read_profile(path: Path, warn: Warn = lambda _warning: None) -> Profile:
    return parse_profile(path, read_text(path, MAX_PROFILE_BYTES), warn)


def read_builtin_profile(path: Path) -> Profile:
    """The tests hold these against the schemas, so that reading one need not import onnx."""
    return profile_of(parse_yaml(path, path.read_text(encoding="utf-8")), lambda _warning: None, trusted=True)


def parse_profile(path: Path, text: str, warn: Warn = lambda _warning: None) -> Profile:
    root = parse_yaml(path, text)
    if not root.is_list and not root.is_mapping:
        return read_operator_list(path, text, warn)
    return profile_of(root, warn)


def profile_of(root: Node, warn: Warn, trusted: bool = False) -> Profile:
    path = root.path
    has_head = root.is_mapping and any(key.text("a key").lower() in _PROFILE_KEYS for key, _ in root.pairs())
    if has_head:
        _refuse_other_formats(root)
    head = root.fields(_PROFILE_KEYS) if has_head else {"ops": root}
    if ("ops" in head) == ("operators" in head):
        raise root.error("a profile needs one list of operators, under `ops:`")

    def refuse(node: Node, cause: str) -> None:
        raise node.error(cause)

    def on_measured(node: Node, cause: str) -> None:  # it records what models held, valid or not
        warn(node.says(cause))

    on_mistake = None if trusted else on_measured if _flag(head, "measured") else refuse
    wide = [CONSTRAINTS[key].read(head[key], "", on_mistake) for key in _WIDE_KEYS if key in head]
    ops = gather(path, _entries(head.get("ops") or head["operators"], on_mistake), warn)
    if not ops:
        raise root.error("the profile lists no operators; add them under `ops:`")
    if wide:
        _bound_sharing(root, head, sum(len(its.variants) for its in ops.values()))
        ops = {
            op: replace(its, variants=tuple(_within(v, wide) for v in its.variants))
            for op, its in ops.items()
        }
    words = {key: _public(head[key].text(key)) if key in head else "" for key in _TEXT_KEYS}
    return Profile(
        words["name"] or path.stem,
        ops,
        title=words["title"],
        source=words["source"],
        date=words["date"],
        opsets=_opset_caps(head["opsets"], ops) if "opsets" in head else {},
        falls_back=_flag(head, "falls_back"),
        free_constants=_flag(head, "free_constants", constants_free_by_default(ops)),
        measured=_flag(head, "measured"),
        qdq=_flag(head, "qdq"),
        front_end=_front_end(head["front_end"], on_mistake) if "front_end" in head else FrontEnd(),
        also=frozenset(map(_unit, head["also"].items())) if "also" in head else frozenset(),
    )


def _unit(node: Node) -> Unit:
    if not (unit := parse_unit(text := node.text("a unit"))) or unit.kind == OPERATOR:
        raise node.error(
            f"{text[:60]!r} is no lifted limit; write one like Conv rank 5, and operators under `ops:`"
        )
    return replace(unit, op=unit.op and read_operator(node, unit.op))


@cache
def builtin_front_end(name: str) -> FrontEnd:
    path = FRONT_ENDS / f"{name}.yaml"
    return replace(_front_end(parse_yaml(path, read_text(path)), None), name=name)


def _front_end(node: Node, on_mistake: OnMistake) -> FrontEnd:
    if not node.is_mapping:
        names = sorted(path.stem for path in FRONT_ENDS.glob("*.yaml"))
        if (name := node.text("front_end").lower()) not in names:
            raise node.error(
                f"no front end is called {name[:40]!r}; write {' or '.join(names)}, or keys like folds"
            )
        return builtin_front_end(name)
    fields = node.fields(("folds", "never_folds", "drops", "expands", "fuses", "casts", "calls_kernels"))

    def operators(key: str) -> tuple[str, ...]:
        return (
            tuple(read_operator(fields[key], name) for name in words_in(fields[key], key))
            if key in fields
            else ()
        )

    if (word := fields["folds"].text("folds").lower() if "folds" in fields else "false") not in _FOLDS:
        raise fields["folds"].error(f"folds is true, static or false, not {word[:40]!r}")
    for op in set(drops := operators("drops")) - set(DROPPABLE):
        raise fields["drops"].error(f"{op} cannot be dropped; those that can are {', '.join(DROPPABLE)}")
    fuses, patterns = defaultdict[str, tuple[Variant, ...]](tuple), list[str]()
    for item in fields["fuses"].items() if "fuses" in fields else ():
        if item.is_mapping:
            for key, limits in item.pairs():
                op = read_operator(key, key.text("an operator"))
                if variants := _support(op, limits, on_mistake).variants:
                    fuses[op] += variants
        elif len(pair := item.text("a pattern").split("+")) == 2:
            first, then = (read_operator(item, name.strip()) for name in pair)
            fuses[then] += (Variant(constraints=(OnlyAfter((first,)),)),)
        else:
            patterns += OnlyIn.read(item, "", None).names
    casts = {_element(key): _element(to) for key, to in fields["casts"].pairs()} if "casts" in fields else {}
    is_listed = "expands" in fields and fields["expands"].is_list
    expands = (operators("expands") or False) if is_listed else _flag(fields, "expands")
    folding, calls = (_FOLDS[word], operators("never_folds")), _flag(fields, "calls_kernels")
    return FrontEnd(*folding, drops, expands, dict(fuses), tuple(patterns), casts, calls)


def _element(node: Node) -> str:
    if not (name := parse_element_type(text := node.text("a type"))):
        raise node.error(f"unknown type {text[:40]!r}{did_you_mean(text, ELEMENT_TYPES)}")
    return name


def _public(text: str) -> str:
    """These words go into results, which are passed on."""
    return _FOLDERS.sub("", without_secrets(text))


def constants_free_by_default(ops: Mapping[str, Support]) -> bool:
    return ops.get("Constant", FULL).status != "no"


def _refuse_other_formats(root: Node) -> None:
    """Before any key is judged, as a later format may have new ones."""
    for key, value in root.pairs():
        if key.text("a key").lower() == "format" and (number := value.whole("format")) != FORMAT:
            raise value.error(
                f"format {number} is not one that this onnxcov reads ({FORMAT}); upgrade onnxcov"
            )


def _flag(fields: Mapping[str, Node], key: str, default: bool = False) -> bool:
    return fields[key].flag(key) if key in fields else default


def _entries(listing: Node, on_mistake: OnMistake) -> Iterator[Entry]:
    for item in listing.items():
        if not item.is_mapping:
            yield from (Entry(item.line, name) for name in words_in(item, "an operator"))
            continue
        pairs = item.pairs()
        if names := [value for key, value in pairs if key.value == "op"]:  # `- op: Conv` with its limits
            pairs = [(names[0], item)]
        for key, value in pairs:
            name = key.text("an operator")
            if name in (*_VARIANT_KEYS, *_OPERATOR_KEYS):
                raise key.error(f"{name} belongs to an operator; indent it further than that operator's name")
            yield Entry(key.line, name, _support(name, value, on_mistake))


def _support(name: str, node: Node, on_mistake: OnMistake) -> Support:
    if node.is_list:
        if not node.items() or not all(item.is_mapping for item in node.items()):
            raise node.error(f"say what {name}'s list is, as in `{name}: {{types: [float]}}`")
        return Support(tuple(_variant(name, item.fields(_VARIANT_KEYS), on_mistake) for item in node.items()))
    if not node.is_mapping:
        return _status(node)
    fields = node.fields((*_VARIANT_KEYS, *_OPERATOR_KEYS, "op"))
    stated = _status(fields["status"]) if "status" in fields else FULL
    stated = UNTESTED if _flag(fields, "untested") else stated
    note = fields["note"].text("note") if "note" in fields else ""
    failures = fields["failed"].items() if "failed" in fields else ()
    failed = tuple(_variant(name, item.fields(_VARIANT_KEYS), on_mistake) for item in failures)
    if not stated.variants:
        return replace(stated, note=note, failed=failed)
    # Limits beside `variants` hold for each variant that does not give its own.
    own = [item.fields(_VARIANT_KEYS) for item in fields["variants"].items()] if "variants" in fields else []
    _bound_sharing(node, fields, len(own))
    shared = _variant(name, fields, on_mistake)
    variants = tuple(_variant(name, limits, on_mistake, shared) for limits in own) or (shared,)
    if stated.status == "partial" and all(variant.restriction is None for variant in variants):
        variants = tuple(replace(variant, restriction="") for variant in variants)
    return Support(variants, note=note, failed=failed)


def _bound_sharing(node: Node, fields: Mapping[str, Node], variants: int) -> None:
    if variants * sum(fields[key].size for key in _VARIANT_KEYS if key in fields) > MAX_SHARED_VALUES:
        raise node.error(
            f"its shared limits, counted for each variant, pass the limit of {MAX_SHARED_VALUES:,} values"
        )


def _status(node: Node) -> Support:
    if (word := node.text("status").lower()) not in _STATUSES:
        raise node.error(
            f"{word[:40]!r} is not full, partial, no or untested; "
            "give limits by name, as in {versions: 1-13, restriction: words}"
        )
    return _STATUSES[word]


def _variant(
    name: str, fields: Mapping[str, Node], on_mistake: OnMistake, shared: Variant = _NO_LIMITS
) -> Variant:
    words = " ".join(fields["restriction"].text("restriction").split()) if "restriction" in fields else ""
    op = resolve(split_version(name)[0])
    own = (CONSTRAINTS[key].read(fields[key], op, on_mistake) for key in CONSTRAINTS if key in fields)
    return Variant(
        versions=read_spans(fields["versions"]) if "versions" in fields else shared.versions,
        opsets=read_spans(fields["opsets"]) if "opsets" in fields else shared.opsets,
        constraints=(*shared.constraints, *own),
        restriction=words if words or _flag(fields, "restricted") else shared.restriction,
        through_body=_flag(fields, "through_body", shared.through_body),
    )


def _within(variant: Variant, wide: Iterable[Constraint]) -> Variant:
    """With the profile's constraints, of each kind on which the variant is silent."""
    kinds = {constraint.kind for constraint in variant.constraints}
    return variant.limited(*(constraint for constraint in wide if constraint.kind not in kinds))


def _opset_caps(node: Node, ops: Collection[str]) -> dict[str, Span]:
    known = {*DEFAULT_DOMAINS, *(split_operator(op)[0] for op in (*FAMILIES, *ops))}
    by_domain = [(key.text("a domain"), value) for key, value in node.pairs()] if node.is_mapping else None
    caps = {}
    for domain, value in [("", node)] if by_domain is None else by_domain:
        if domain not in known:
            fix = did_you_mean(domain, known) or "; the default domain is ai.onnx"
            raise value.error(f"no standard or listed operator has the domain {domain[:60]!r}{fix}")
        if ("" if domain in DEFAULT_DOMAINS else domain) in caps:
            raise value.error(f"the opsets of {domain or 'ai.onnx'} are given twice; keep one range")
        if value.is_list or len(spans := read_spans(value)) != 1:
            raise value.error("a backend's opsets are one range, as in 9-20")
        if value.text("opsets").isdecimal():
            number = spans[0].low
            raise value.error(f"opsets {number} is ambiguous; write 1-{number} or {number}-{number}")
        caps["" if domain in DEFAULT_DOMAINS else domain] = spans[0]
    return caps
