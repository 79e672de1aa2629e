"""Gathering a profile's entries, and the simplest profile: a bare list of operators."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.operators.resolver import STANDARD_DOMAINS, is_name, lookup, resolve, split_version, suggestion
from onnxcov.profiles.profile import FULL, Profile, Span, Support, Variant

Warn = Callable[[str], object]

MARKS = ("y", "n", "yes", "no", "true", "false", "full", "partial", "unsupported", "todo", "done")
MAX_ENTRIES = 20_000
MAX_UNKNOWN_NAMES = 1_000

_HEADING = re.compile(r"(op|operator|operation|kernel|name|optype|op_type|op_name|supported|onnx)s?", re.I)


class Entry(NamedTuple):
    line: int
    name: str
    support: Support = FULL


def gather(path: Path, entries: Iterable[Entry], warn: Warn) -> dict[str, Support]:
    """The entries by operator. Unknown names and repeats are reported; a repeat adds its variants."""
    found: dict[str, list[Entry]] = {}
    first_lines: dict[tuple[str, int | None], int] = {}
    unknown = 0
    for count, (line, text, support) in enumerate(entries, start=1):
        where = f"{path}, line {line}"
        name, version = split_version(text)
        if not is_name(name):
            raise OnnxcovError(f"{where}: {text[:60]!r} is not an operator's name; write one like Conv")
        op, warning = resolve(name), _warning(name)
        unknown += bool(warning) and not lookup(name)
        if count > MAX_ENTRIES or unknown > MAX_UNKNOWN_NAMES:
            limits = f"{MAX_ENTRIES:,} operators or {MAX_UNKNOWN_NAMES:,} unknown names"
            raise OnnxcovError(f"{where}: more than the limit of {limits}")
        if warning:
            warn(f"{where}: {warning}")
        if version is not None:
            if support != FULL:
                raise OnnxcovError(f"{where}: write {name} with `versions: {version}` among its limits")
            support = Support((Variant(versions=(Span(version, version),)),))
        earlier = found.setdefault(op, [])
        if earlier and bool(earlier[0].support.variants) != bool(support.variants):
            raise OnnxcovError(f"{where}: line {earlier[0].line} says the opposite of {op}; keep one")
        if (op, version) in first_lines:
            warn(f"{where}: {op} is already listed on line {first_lines[op, version]}; keep one entry")
        first_lines.setdefault((op, version), line)
        earlier.append(Entry(line, op, support))
    return {op: _joined([entry.support for entry in same]) for op, same in found.items()}


def read_operator_list(path: Path, text: str, warn: Warn) -> Profile:
    """Names on lines, in a spreadsheet's column or between commas, with `#` comments and a heading."""
    entries = list(_entries(path, text, warn))
    if not any(_is_surely_operator(entry.name) for entry in entries):
        raise OnnxcovError(f"{path}: found no table and no list of operators; write one name on each line")
    return Profile(path.stem, gather(path, entries, warn), source=path.name)


def _warning(name: str) -> str:
    written = parse_operator(name)
    if op := lookup(name):
        return "" if op == written else f"{written} is read as {op}"
    is_standard = split_operator(written)[0] in STANDARD_DOMAINS
    return f"{written} is not a standard operator{suggestion(written)}" if is_standard else ""


def _joined(supports: list[Support]) -> Support:
    if len(supports) == 1 or not supports[0].variants:
        return supports[0]
    variants = {repr(variant): variant for support in supports for variant in support.variants}
    return replace(supports[0], variants=tuple(variants.values()))


def _entries(path: Path, text: str, warn: Warn) -> Iterator[Entry]:
    started = False
    for line, row in enumerate(text.split("\n"), start=1):
        content = re.sub(r"^\s*([-*+]|\d+[.)])\s", "", re.split("#|//", row)[0])
        if content.startswith(("```", "sep=")):  # a fence from a chat, a hint for spreadsheets
            continue
        words = re.findall(r"[^\s,;|\"'`\[\]]+", content)
        if all(_HEADING.fullmatch(word.rstrip(":")) or not word.strip("-=.") for word in words):
            continue
        operators = sum(map(_is_surely_operator, words))
        if not started and 2 * operators < len(words) and len(words) > 1:
            if operators:
                warn(f"{path}, line {line}: taken for a title, and skipped")
            continue
        started = True
        if operators and (marks := _marks(words, "," in content)):
            raise OnnxcovError(
                f"{path}, line {line}: cannot tell what {marks[0][:40]!r} means; list only the supported "
                "operators, or add a header row such as `Operator,Supported`"
            )
        yield from (Entry(line, word) for word in words)


def _marks(words: list[str], has_commas: bool) -> list[str]:
    """The words that may say whether the operator beside them is supported, as in `Relu nein`."""
    marks = [word for word in words if word.lower() in MARKS or not word[0].isalpha()]
    if words[0][0].isupper() and not has_commas:
        marks += [w for w in words if w.isalpha() and not w[0].isupper() and not _is_surely_operator(w)]
    return marks


def _is_surely_operator(word: str) -> bool:
    name = split_version(word)[0]
    return bool(lookup(name)) or re.fullmatch(r"([a-z]\w*(\.|::?))+[A-Z]\w*", name) is not None
