"""Reading a profile's YAML."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from onnxcov.base.files import read_text
from onnxcov.base.privacy import without_secrets
from onnxcov.base.wording import did_you_mean
from onnxcov.base.yaml_files import Node, parse_yaml
from onnxcov.census.records import AttributeValue
from onnxcov.operators.families import FAMILIES
from onnxcov.operators.names import DEFAULT_DOMAINS, split_operator
from onnxcov.operators.resolver import resolve, split_version
from onnxcov.operators.types import ELEMENT_TYPES, from_specification, is_value_type, parse_element_type
from onnxcov.profiles.lists import Entry, Warn, gather, read_operator_list
from onnxcov.profiles.profile import FULL, UNSUPPORTED, UNTESTED, Profile, Span, Support, Variant, merged

FORMAT = 1
MAX_PROFILE_BYTES = 4 << 20
MAX_TYPES_CHARACTERS = 4_000

_TEXT_KEYS = ("name", "title", "source", "date")
_FLAG_KEYS = ("falls_back", "free_constants", "measured")
_PROFILE_KEYS = ("format", *_TEXT_KEYS, "opsets", "types", *_FLAG_KEYS, "ops", "operators")
_OPERATOR_KEYS = ("status", "untested", "note", "variants", "failed")
_VARIANT_KEYS = (
    *("versions", "opsets", "types", "operand_types", "attributes"),
    *("restriction", "restricted", "through_body"),
)
_STATUSES = {
    **dict.fromkeys(("", "full", "yes", "true"), FULL),
    **dict.fromkeys(("no", "false"), UNSUPPORTED),
    "partial": Support((Variant(restriction=""),)),
    "untested": UNTESTED,
}
_SPAN = re.compile(r"(\d{1,9})(?:\s*(\+|(?:-|\u2013|\.\.|to)\s*(\d{1,9}|\*)?))?")
_FOLDERS = re.compile(r"(?<![^\s(\"'=])(?:file://|[A-Za-z]:|\\)?[/\\](?:[^/\\\s][^/\\,:]{,254}+[/\\])+")
_NO_LIMITS = Variant()
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "stash_type")

_OnMistake = Callable[[Node, str], object] | None
"""Takes a limit that its operator's schema does not know. With None, no schema is loaded to find out."""


def read_profile(path: Path, warn: Warn = lambda _warning: None) -> Profile:
    return parse_profile(path, read_text(path, MAX_PROFILE_BYTES), warn)


def read_builtin_profile(path: Path) -> Profile:
    """The tests hold these against the schemas, so that reading one need not import onnx."""
    return profile_of(parse_yaml(path, read_text(path)), lambda _warning: None, trusted=True)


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

    def on_mistake(node: Node, cause: str) -> None:
        raise node.error(cause)

    def on_measured(node: Node, cause: str) -> None:  # it records what models held, valid or not
        warn(node.says(cause))

    report = None if trusted else on_measured if _flag(head, "measured") else on_mistake
    ops = gather(path, _entries(head.get("ops") or head["operators"], report), warn)
    if not ops:
        raise root.error("the profile lists no operators; add them under `ops:`")
    if "types" in head:
        types = _types(head["types"])
        ops = {op: _with_types(support, types) for op, support in ops.items()}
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
    )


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


def _entries(listing: Node, report: _OnMistake) -> Iterator[Entry]:
    for item in listing.items():
        if not item.is_mapping:
            yield from (Entry(item.line, name) for name in _words(item, "an operator"))
            continue
        pairs = item.pairs()
        if names := [value for key, value in pairs if key.value == "op"]:  # `- op: Conv` with its limits
            pairs = [(names[0], item)]
        for key, value in pairs:
            name = key.text("an operator")
            if name in (*_VARIANT_KEYS, *_OPERATOR_KEYS):
                raise key.error(f"{name} belongs to an operator; indent it further than that operator's name")
            yield Entry(key.line, name, _support(name, value, report))


def _support(name: str, node: Node, report: _OnMistake) -> Support:
    if node.is_list:
        if not node.items() or not all(item.is_mapping for item in node.items()):
            raise node.error(f"say what {name}'s list is, as in `{name}: {{types: [float]}}`")
        return Support(tuple(_variant(name, item.fields(_VARIANT_KEYS), report) for item in node.items()))
    if not node.is_mapping:
        return _status(node)
    fields = node.fields((*_VARIANT_KEYS, *_OPERATOR_KEYS, "op"))
    stated = _status(fields["status"]) if "status" in fields else FULL
    stated = UNTESTED if _flag(fields, "untested") else stated
    note = fields["note"].text("note") if "note" in fields else ""
    failures = fields["failed"].items() if "failed" in fields else ()
    failed = tuple(_variant(name, item.fields(_VARIANT_KEYS), report) for item in failures)
    if not stated.variants:
        return replace(stated, note=note, failed=failed)
    # Limits beside `variants` hold for each variant that does not give its own.
    own = [item.fields(_VARIANT_KEYS) for item in fields["variants"].items()] if "variants" in fields else []
    shared = _variant(name, fields, report)
    variants = tuple(_variant(name, limits, report, shared) for limits in own) or (shared,)
    if stated.status == "partial" and all(variant.restriction is None for variant in variants):
        variants = tuple(replace(variant, restriction="") for variant in variants)
    return Support(variants, note=note, failed=failed)


def _status(node: Node) -> Support:
    if (word := node.text("status").lower()) not in _STATUSES:
        raise node.error(
            f"{word[:40]!r} is not full, partial, no or untested; "
            "give limits by name, as in {versions: 1-13, restriction: words}"
        )
    return _STATUSES[word]


def _variant(
    name: str, fields: Mapping[str, Node], report: _OnMistake, shared: Variant = _NO_LIMITS
) -> Variant:
    words = " ".join(fields["restriction"].text("restriction").split()) if "restriction" in fields else ""
    operands = _operand_types(name, fields["operand_types"], report) if "operand_types" in fields else {}
    attributes = _attributes(name, fields["attributes"], report) if "attributes" in fields else {}
    return Variant(
        versions=_spans(fields["versions"]) if "versions" in fields else shared.versions,
        opsets=_spans(fields["opsets"]) if "opsets" in fields else shared.opsets,
        types=_types(fields["types"]) if "types" in fields else shared.types,
        operand_types=operands or shared.operand_types,
        attributes=attributes or shared.attributes,
        restriction=words if words or _flag(fields, "restricted") else shared.restriction,
        through_body=_flag(fields, "through_body", shared.through_body),
    )


def _with_types(support: Support, types: tuple[str, ...]) -> Support:
    variants = (v if v.types or v.operand_types else replace(v, types=types) for v in support.variants)
    return replace(support, variants=tuple(variants))


def _words(node: Node, what: str) -> list[str]:
    """A list's entries, or those of text with commas."""
    parts = (part.strip() for item in node.items() for part in item.text(what).split(","))
    return [part for part in parts if part]


def _spans(node: Node) -> tuple[Span, ...]:
    spans = []
    for text in _words(node, "a version"):
        found = _SPAN.fullmatch(text)
        if not found or (found[3] and found[3] != "*" and int(found[3]) < int(found[1])):
            raise node.error(f"{text[:40]!r} is not a version or a range; write it as 13, 7-12 or 11+")
        low, rest, high = found.groups()
        spans.append(Span(int(low), None if rest and high in (None, "*") else int(high or low)))
    if not spans:
        raise node.error("no version is given; write 13, 7-12 or 11+, or remove the key")
    return merged(spans)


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
        if value.is_list or len(spans := _spans(value)) != 1:
            raise value.error("a backend's opsets are one range, as in 9-20")
        if value.text("opsets").isdecimal():
            number = spans[0].low
            raise value.error(f"opsets {number} is ambiguous; write 1-{number} or {number}-{number}")
        caps["" if domain in DEFAULT_DOMAINS else domain] = spans[0]
    return caps


def _types(node: Node) -> tuple[str, ...]:
    def element(found: re.Match[str]) -> str:
        if name := parse_element_type(found[0]):
            return name
        raise node.error(f"unknown type {found[0][:40]!r}{did_you_mean(found[0], ELEMENT_TYPES)}")

    # YAML cuts an unquoted `map(string,float)` at its comma, so the list is joined and cut again.
    text = ",".join(_words(node, "a type")).lower()
    if len(text) > MAX_TYPES_CHARACTERS:
        raise node.error(f"a list of types is longer than the limit of {MAX_TYPES_CHARACTERS:,} characters")
    # `float int8`, with no comma, is two types.
    text = from_specification(re.sub(r"(?<=[\w)]) +(?=\w)", ",", text))
    names = re.findall(r"[^,(]+(?:\([^)]*\)+)?", re.sub(r"\b\w+\b(?!\()", element, text))
    if not names:
        raise node.error("no type is given; write [float, int64], or remove the key")
    for name in names:
        if not is_value_type(name):
            raise node.error(f"unknown type {name[:40]!r}; write one like float or seq(float)")
    return tuple(dict.fromkeys(names))


def _operand_types(name: str, node: Node, report: _OnMistake) -> dict[str, tuple[str, ...]]:
    allowed = {}
    for key, types in node.pairs():
        if (operand := key.text("an operand")) in allowed:
            raise key.error(f"{operand} is given twice; list its types together")
        allowed[operand] = _types(types)
        if report:
            from onnxcov.profiles.mistakes import operand_mistake

            if mistake := operand_mistake(resolve(split_version(name)[0]), operand):
                report(key, mistake)
    return allowed


def _attributes(name: str, node: Node, report: _OnMistake) -> dict[str, tuple[AttributeValue, ...]]:
    from onnxcov.profiles.mistakes import attribute_mistake

    op = resolve(split_version(name)[0])
    allowed: dict[str, tuple[AttributeValue, ...]] = {}
    for key, values in node.pairs():
        attribute = key.text("an attribute")
        if attribute in allowed:
            raise key.error(f"{attribute} is given twice; list its values together")
        allowed[attribute] = tuple(
            tuple(_scalar(attribute, inner) for inner in item.items())
            if item.is_list
            else _scalar(attribute, item)
            for item in values.items()
        )
        if report and (mistake := attribute_mistake(op, attribute, allowed[attribute])):
            report(key, mistake)
    return allowed


def _scalar(attribute: str, node: Node) -> int | float | str:
    text = node.text(f"a value of {attribute}")
    if re.fullmatch(r"[-+]?\d{1,20}", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d{1,40}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", text):
        return float(text)
    if attribute in _TYPE_ATTRIBUTES and (element := parse_element_type(text)):
        return ELEMENT_TYPES.index(element) + 1
    return {"true": 1, "false": 0}.get(text.lower(), text)
