"""Operator names, versions and types as the cells of a table write them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.operators.resolver import KNOWN, is_name, lookup, split_version
from onnxcov.operators.types import ELEMENT_TYPES, from_specification, is_value_type, parse_element_type
from onnxcov.profiles.spans import Span, parse_span
from onnxcov.profiles.tables.entries import ImportLog, one_line
from onnxcov.profiles.tables.marks import says_no, says_unlimited

MAX_NAME_CHARACTERS = 4_000


_ANNOTATION = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\^\S*|[*†‡¹²³`]")
_NAME = re.compile(r"[A-Za-z_][\w.:]*", re.ASCII)
_RANK_SUFFIX = re.compile(r"(.+?)_?[123][dD]")

MAX_VERSIONS_CHARACTERS = 1_000

_NOTHING = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "/", "none", "n/a", "na", "无")
_ANYTHING = ("all", "any", "*", "all types", "any type", "全部", "所有", "任意")

_N = r"(?<!\d)(\d++)"
_TO = r"(?:-|\N{EN DASH}|\N{EM DASH}|~|\.\.\.?|to)"
# How tables write ranges, and how a profile writes the same.
_RANGE_SPELLINGS = {
    r"(?<=\d)\.0(?!\.?\d)": "",
    rf"\[ ?{_N} ?, ?(\d++) ?\]|{_N} ?{_TO} ?(\d++)": r" \1\3-\2\4 ",
    rf"{_N} ?(?:\+|{_TO}(?! ?\d) ?(?:\*|latest)?|(?:and|or) (?:later|above|up|newer|higher))": r" \1+ ",
    rf"(?:>=|≥|since|from) ?{_N}": r" \1+ ",
    rf"(?:<=|≤|up to|until) ?{_N}|\b0-(?=\d)": r" 1-\1",
}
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


class Name(NamedTuple):
    op: str
    written: str
    version: int | None = None
    """The 7 of `Add-7`."""
    one_rank: bool = False
    """Whether it names a part of the operator, as `Conv2d` does."""

    @property
    def spans(self) -> tuple[Span, ...] | None:
        return (Span(self.version, self.version),) if self.version else None


@lru_cache(maxsize=1 << 12)
def is_known(cell: str) -> bool:
    return any(name.op in KNOWN for name in parse_names(cell))


def parse_names(cell: str, domain: str = "") -> list[Name]:
    """The operators that a cell names; none if it holds anything else."""
    if len(cell) > MAX_NAME_CHARACTERS:
        return []
    text = _ANNOTATION.sub(" ", cell).strip()
    if (whole := _parse_name("".join(text.split()), domain)) and (
        whole.op in KNOWN or len(text.split()) == 1
    ):
        return [whole]  # also a name that was wrapped, or typed as words
    names = [
        _parse_name(part.strip(), domain)
        for part in re.split(r"[,/\n\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH COMMA}]", text)
        if part.strip()
    ]
    found = [name for name in names if name]
    if len(found) == len(names) and any(name.op in KNOWN for name in found):
        return found
    return [whole] if whole and " " not in text else []


def _parse_name(text: str, domain: str) -> Name | None:
    written, version = split_version(text)
    qualified = "." in written or ":" in written
    op = parse_operator(written if qualified or not domain else f"{domain}.{written}")
    if (
        not _NAME.fullmatch(written)
        or not is_name(op)
        or not split_operator(op)[1]
        or parse_operator(op) != op
    ):
        return None
    stem = _RANK_SUFFIX.fullmatch(op)
    for spelling in (op, stem[1]) if stem else (op,):
        if match := lookup(f"ai.onnx.{spelling}" if (qualified or domain) and "." not in op else spelling):
            return Name(match, written, version, one_rank=spelling != op)
    return Name(op, written, version)


def read_names(cell: str, domain: str, log: ImportLog) -> list[Name]:
    """As `parse_names`, with a note on each name that is not taken as written."""
    names = parse_names(cell, domain)
    for name in names:
        bare = split_operator(parse_operator(name.written))[1]
        if bare != split_operator(name.op)[1]:
            log.note("spelling corrected", f"{bare} as {name.op}")
        elif not domain and bare == name.written != name.op:
            log.note("names given their domain", name.op)
    return names


def says_nothing(cell: str) -> bool:
    return cell.lower() in _NOTHING


def says_no_limit(cell: str) -> bool:
    return (
        says_nothing(bare := cell.rstrip(".\N{IDEOGRAPHIC FULL STOP}"))
        or bare.lower() == "no"
        or says_unlimited(cell)
    )


def allows_all(cell: str) -> bool:
    return cell.lower() in _ANYTHING or says_unlimited(cell)


def parse_spans(cell: str) -> tuple[Span, ...] | None:
    """`6-12, 13+`, `[6, 12]`, `6 - *` or `>= 9`; None if the cell holds anything else."""
    if len(cell) > MAX_VERSIONS_CHARACTERS:
        return None
    text = one_line(re.sub(r"opsets?|\bv(?=\d)", " ", cell.lower()))
    for pattern, plain in _RANGE_SPELLINGS.items():
        text = re.sub(pattern, plain, text)
    words = re.findall(r"[^ ,;/]+", text.replace("and", " "))
    spans = tuple(
        span for span in map(parse_span, words) if span and 0 < span.low <= (span.high or span.low) < 1000
    )
    return spans if spans and len(spans) == len(words) else None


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
    listing = (cell for cell in cells if not allows_all(cell) and not says_no(cell))
    words = [word for cell in listing for word in _TYPE_WORD.findall(cell)[:8]]
    return 5 * sum(bool(parse_type(word)) for word in words) > 4 * len(words)


def read_types(cell: str, log: ImportLog) -> tuple[tuple[str, ...] | None, str]:
    """The types that a cell lists, and what it says in words."""
    if says_nothing(cell) or allows_all(cell):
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


def _misspelt_type(word: str, log: ImportLog) -> tuple[str, ...]:
    """The one type whose name differs in a single letter, as `int64` does from `INF64`."""
    lower = word.lower()  # which may be longer
    near = [
        name
        for name in ELEMENT_TYPES
        if len(name) == len(lower)
        and [a.isalpha() for a, b in zip(name, lower, strict=True) if a != b] == [True]
    ]
    if len(near) != 1:
        return ()
    log.warn("misspelt types", f"{word} read as {near[0]}")
    return (near[0],)
