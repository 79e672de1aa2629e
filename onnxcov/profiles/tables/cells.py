"""Versions and types as the cells of a table write them."""

import re
from collections.abc import Iterable

from onnxcov.operators.types import ELEMENT_TYPES, from_specification, is_value_type, parse_element_type
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.claims import Log
from onnxcov.profiles.tables.documents import one_line
from onnxcov.profiles.tables.remarks import refuses, says_unlimited

MAX_VERSIONS_CHARACTERS = 1_000

_NOTHING = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "/", "none", "n/a", "na", "无")
_ANYTHING = ("all", "any", "*", "all types", "any type", "全部", "所有", "任意")

_N = r"(\d{1,3})(?:\.0)?(?!\.?\d)"
_TO = r"(?:-|\N{EN DASH}|\N{EM DASH}|~|\.\.\.?|to)"
_SPAN = re.compile(
    rf"\[ ?{_N} ?, ?{_N} ?\]|{_N} ?{_TO} ?{_N}"
    rf"|{_N} ?(?:\+|{_TO} ?(?:\*|latest)?|(?:and|or) (?:later|above|up|newer|higher))"
    rf"|(?:>=|≥|since|from) ?{_N}|(?:<=|≤|up to|until) ?{_N}|{_N}"
)
_DOMAIN_SPANS = re.compile(r"(?<![\w.])([a-z]\w*(?:\.\w+)+) ?\(([^()]*)\)")

_TYPE_GROUPS = {
    **dict.fromkeys(("fp8", "f8", "float8"), tuple(t for t in ELEMENT_TYPES if t.startswith("float8e"))),
    **dict.fromkeys(("fp4", "float4"), ("float4e2m1",)),
    **{f"{t[0]}{t.partition('int')[2]}": (t,) for t in ELEMENT_TYPES if "int" in t},  # i8, u16
    # A backend that does not name a width converts integers, and booleans with them, to the one it has.
    **dict.fromkeys(
        ("int", "integer"), ("bool", *(t for t in ELEMENT_TYPES if re.search(r"int(?![24])", t)))
    ),
}
_TYPE_WORD = re.compile(r"[\w()]+")


def says_nothing(cell: str) -> bool:
    return cell.lower() in _NOTHING


def says_no_limit(cell: str) -> bool:
    return (
        says_nothing(bare := cell.rstrip(".\N{IDEOGRAPHIC FULL STOP}"))
        or bare.lower() == "no"
        or says_unlimited(cell)
    )


def says_anything(cell: str) -> bool:
    return cell.lower() in _ANYTHING or says_unlimited(cell)


def parse_spans(cell: str) -> tuple[Span, ...] | None:
    """`6-12, 13+`, `[6, 12]`, `6 - *` or `>= 9`; None if the cell holds anything else."""
    if len(cell) > MAX_VERSIONS_CHARACTERS:
        return None
    text = one_line(re.sub(r"opsets?|\bv(?=\d)", " ", cell.lower()))
    spans = []
    for found in _SPAN.finditer(text):
        low, high, first, last, onward, since, until, lone = (int(n or 0) for n in found.groups())
        start = low or first or onward or since or lone or 1
        spans.append(Span(start, None if onward or since else high or last or until or lone or 0))
    if _SPAN.sub("", text).replace("and", "").strip(" ,;/"):
        return None
    return tuple(spans) if spans and all(s.holds(s.low) for s in spans) else None


def parse_versions(cell: str) -> dict[str, tuple[Span, ...]] | None:
    """The spans by domain, as in `ai.onnx(7+); com.microsoft(1+)`. Plain spans stand under no domain."""
    if spans := parse_spans(cell):
        return {"": spans}
    if len(cell) > MAX_VERSIONS_CHARACTERS or _DOMAIN_SPANS.sub("", cell).strip(" ,;\n"):
        return None
    by_domain = {domain: parse_spans(text) or () for domain, text in _DOMAIN_SPANS.findall(cell)}
    return by_domain if by_domain and all(by_domain.values()) else None


def parse_type(word: str) -> tuple[str, ...]:
    """The types that one word stands for; `FP8` stands for several."""
    name = from_specification(word.lower())
    if is_value_type(name):
        return (name,)
    element = parse_element_type(name.strip("()"))
    return (element,) if element else _TYPE_GROUPS.get(name, ())


def could_be_types(cells: Iterable[str]) -> bool:
    listing = (cell for cell in cells if not says_anything(cell) and not refuses(cell))
    words = [word for cell in listing for word in _TYPE_WORD.findall(cell)[:8]]
    return 5 * sum(bool(parse_type(word)) for word in words) > 4 * len(words)


def read_types(cell: str, log: Log) -> tuple[tuple[str, ...] | None, str]:
    """The types that a cell lists, and what it says in words."""
    if says_nothing(cell) or says_anything(cell):
        return None, ""
    listed, _, remark = cell.partition(" (")
    if not remark.endswith(")") or could_be_types([remark]):
        listed, remark = cell, ""
    words = [word for word in _TYPE_WORD.findall(listed) if word.lower() not in ("and", "or", "only")]
    found = {word: parse_type(word) or _misspelt_type(word, log) for word in words}
    unknown = [word for word, types in found.items() if not types]
    if len(unknown) == len(found) or any(not re.search(r"\d", word) for word in unknown):
        log.warn("types given in words are carried as restrictions", one_line(cell))
        return None, one_line(cell)
    for word in unknown:
        log.warn("unknown types are left out", word)
    return tuple(sorted({name for types in found.values() for name in types})) or None, remark[:-1]


def _misspelt_type(word: str, log: Log) -> tuple[str, ...]:
    """The one type whose name differs in a single letter, as `int64` does from `INF64`."""
    near = [
        name
        for name in ELEMENT_TYPES
        if len(name) == len(word)
        and [a.isalpha() for a, b in zip(name, word.lower(), strict=True) if a != b] == [True]
    ]
    if len(near) != 1:
        return ()
    log.warn("misspelt types", f"{word} read as {near[0]}")
    return (near[0],)
