"""What the rows of a table say, in any format, and the profile entries that they add up to."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import some_of
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import KNOWN, lookup, suggestion
from onnxcov.profiles.constraints.operands import operand_mistake
from onnxcov.profiles.constraints.values import OperandTypes, Types
from onnxcov.profiles.lists import MAX_ENTRIES, MAX_UNKNOWN_NAMES
from onnxcov.profiles.profile import UNSUPPORTED, UNTESTED, Support
from onnxcov.profiles.spans import Span, merged
from onnxcov.profiles.variant import Variant

MAX_RESTRICTION_CHARACTERS = 4_000

Status = Literal["full", "partial", "no"]

VersionKind = Literal["schema", "opset", "since"]
VERSION_KINDS: Mapping[VersionKind, str] = {
    "schema": "versions of the operator's schema; 11 and 11+ are version 11 alone",
    "opset": "opsets of the model; 11 is opset 11 alone, 11+ is 11 and later",
    "since": "opsets of the model; 11 and 11+ are both 11 and later",
}

_SUGGESTIONS = 8
_ALLOWED_ANY_FILE, _ALLOWED_PER_CHARACTER, _CHARACTERS_PER_ITEM = 1_000_000, 4, 20


class TableError(OnnxcovError):
    """A mistake in a table. `parse_table` puts the file's name before the message."""


class NoTableError(TableError):
    """The file holds no table of any known format."""


@dataclass(frozen=True, slots=True)
class TableEntry:
    """What one row says of one operator. None stands for what the row leaves open."""

    op: str
    status: Status = "full"
    spans: tuple[Span, ...] | None = None
    """The numbers as written; `version_kind` says of what."""
    types: tuple[str, ...] | None = None
    operand_types: Mapping[str, tuple[str, ...]] | None = None
    restriction: str = ""
    version_kind: VersionKind = "schema"
    untested: bool = False
    """With the status `no`: no test showed that it works, which does not show that it is missing."""


def typed_entry(
    op: str, spans: tuple[Span, ...], types: tuple[str, ...] | None, operands: Mapping[str, tuple[str, ...]]
) -> TableEntry:
    """A kernel. The types of an operand that the schema does not have cannot be checked, and become words."""
    unknown = {name: None for name in operands if operand_mistake(op, name)}
    words = f"It limits the types of {', '.join(unknown)}, which the schema does not have." if unknown else ""
    known = {name: listed for name, listed in operands.items() if listed and name not in unknown}
    return TableEntry(op, "partial" if words else "full", spans, types, known, words)


@dataclass(frozen=True)
class Overrides:
    """What the user says in place of what would be inferred."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """A role by heading, or by a column's number from 1."""
    marks: Mapping[str, Status] = field(default_factory=dict)
    versions: VersionKind | None = None
    min_opset: int | None = None
    max_opset: int | None = None
    """For either bound, 0 lifts it."""
    keep_words: bool = False
    """Whether restrictions stay words, also where they could be read as limits."""

    def opsets(self, low: int | None, high: int | None) -> dict[str, Span]:
        """A profile's opsets, from the bounds that were inferred and those that the user gives."""
        low = low if self.min_opset is None else self.min_opset
        high = high if self.max_opset is None else self.max_opset
        if low and high and low > high:
            raise TableError(f"no opset lies from {low} to {high}; set --min-opset and --max-opset")
        return {"": Span(low or 1, high or None)} if high or (low or 1) > 1 else {}


class Allowance:
    """A bound on the work of reading, which a small file could multiply by having its text repeated.

    A merged cell is read in each of its rows, a row for each operator in it, a footnote for each sign.
    """

    def __init__(self, file_characters: int) -> None:
        self._most = self._left = _ALLOWED_ANY_FILE + _ALLOWED_PER_CHARACTER * file_characters

    def spend(self, characters: int = 0, *, items: int = 0) -> None:
        self._left -= characters + _CHARACTERS_PER_ITEM * items
        if self._left < 0:
            raise TableError(
                "with its merged cells, short rows and rows of several operators written out, "
                f"it is larger than the limit of {self._most:,} characters"
            )


class ImportLog:
    """What a reader inferred and what it doubts. Remarks of one kind share a line."""

    def __init__(self, allowance: Allowance) -> None:
        self.spend = allowance.spend
        self._notes: dict[str, dict[str, None]] = defaultdict(dict)
        self._warnings: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, message: str, example: str = "") -> None:
        self._notes[message][example] = None

    def warn(self, message: str, example: str = "") -> None:
        self._warnings[message][example] = None

    @property
    def notes(self) -> tuple[str, ...]:
        return _lines(self._notes)

    @property
    def warnings(self) -> tuple[str, ...]:
        return _lines(self._warnings)


def _lines(remarks: Mapping[str, Mapping[str, None]]) -> tuple[str, ...]:
    return tuple(
        f"{message}: {some_of([example[:80] for example in examples], 8)}" if any(examples) else message
        for message, examples in remarks.items()
    )


@dataclass(frozen=True)
class Table:
    """One backend's table in a file. Only the table that is picked gets read."""

    name: str
    format: str
    read: Callable[[ImportLog], list[TableEntry]]
    secondary: bool = False
    """Read only when asked for by name, as long as the file has another."""
    opsets: tuple[int | None, int | None] = (None, None)
    """The lowest and highest opset, where the format itself bounds them."""
    prose: Sequence[str] = ()
    """The text around it, which may bound them otherwise."""
    own_layers: bool = False
    """It lists the backend's own layers, and is never read unless it is asked for by name."""


def one_line(text: str) -> str:
    return " ".join(text.split())


def assemble(entries: Iterable[TableEntry], log: ImportLog) -> dict[str, Support]:
    by_operator = defaultdict(list)
    for entry in entries:
        by_operator[entry.op].append(entry)
        if entry.spans:
            log.note(f"numbers are {VERSION_KINDS[entry.version_kind]} (--versions {entry.version_kind})")
    unknown = [op for op in by_operator if "." not in op and op not in KNOWN]
    if len(by_operator) > MAX_ENTRIES or len(unknown) > MAX_UNKNOWN_NAMES:
        raise TableError(
            f"more than the limit of {MAX_ENTRIES:,} operators or {MAX_UNKNOWN_NAMES:,} unknown names"
        )
    for index, op in enumerate(unknown):
        hint = suggestion(op).lstrip("; ") if index < _SUGGESTIONS and not lookup(op) else ""
        log.warn("unknown operators, kept as written", f"{op} ({hint})" if hint else op)
    return {op: _support(by_operator[op], log) for op in sorted(by_operator)}


def _support(entries: Sequence[TableEntry], log: ImportLog) -> Support:
    supported = [entry for entry in entries if entry.status != "no"]
    if not supported:
        return UNTESTED if all(entry.untested for entry in entries) else UNSUPPORTED
    log.spend(sum(map(len, {entry.restriction for entry in supported})))
    unsupported = [entry for entry in entries if entry.status == "no" and not entry.spans]
    if unsupported and not any(entry.spans for entry in supported):
        words = " ".join(dict.fromkeys(entry.restriction for entry in unsupported))[:200]
        if not words:
            log.warn("listed both as supported and as not, so counted as partial", entries[0].op)
        supported = [replace(c, status="partial", restriction=f"{c.restriction}\n{words}") for c in supported]
    alike = defaultdict(list)
    for variant in (_variant(entry, log) for entry in supported):
        limits = repr(variant.constraints), variant.restriction
        alike[bool(variant.versions), bool(variant.opsets), limits].append(variant)
    return Support(tuple(map(_merged, alike.values())))


def _merged(variants: Sequence[Variant]) -> Variant:
    return replace(
        variants[0],
        versions=merged(span for variant in variants for span in variant.versions),
        opsets=merged(span for variant in variants for span in variant.opsets),
    )


def _variant(entry: TableEntry, log: ImportLog) -> Variant:
    variant = Variant(
        constraints=(Types(entry.types or ()), OperandTypes(entry.operand_types or {})),
        restriction=entry.restriction.strip()[:MAX_RESTRICTION_CHARACTERS].rstrip()
        if entry.status == "partial"
        else None,
    )
    spans = entry.spans or ()
    if entry.version_kind == "schema":
        return replace(variant, versions=tuple(Span(span.low, span.high or span.low) for span in spans))
    domain, _ = split_operator(entry.op)
    if spans and domain and min(span.low for span in spans) > _newest_opset(domain):
        log.note("versions dropped, as they are opsets of another domain than the operator's", entry.op)
        return variant
    if entry.version_kind == "since":
        spans = tuple(Span(span.low) if span.low == span.high else span for span in spans)
    return replace(variant, opsets=spans)


@cache
def _newest_opset(domain: str) -> float:
    """Of a standard domain; any other has no known end."""
    from onnxcov.operators.schemas import all_schemas

    versions = (
        history[-1].since_version for history in all_schemas().values() if history[0].domain == domain
    )
    return max(versions, default=math.inf)
