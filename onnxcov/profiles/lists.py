"""The one reader of lists of operators and units, and gathering a profile's entries."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.sheets import HEADER_WITHIN_ROWS, read_sheet
from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.operators.resolver import STANDARD_DOMAINS, is_name, lookup, resolve, suggestion
from onnxcov.profiles.constraints import CONSTRAINTS
from onnxcov.profiles.constraints.values import Types
from onnxcov.profiles.profile import FULL, Profile, Support
from onnxcov.profiles.spans import Span
from onnxcov.profiles.units import ANY, OPERATOR, OPSET, RESTRICTION, TYPE, VERSION, Unit
from onnxcov.profiles.variant import Variant

Warn = Callable[[str], object]

OP_COLUMN = {"op": ("ops", "operator", "operators", "op type", "op name", "kernel")}
YAML_SUFFIXES = (".yaml", ".yml", ".json")
_WORD = re.compile(r"""\w+\[-?\d+\]|\w+=[\[(][^\[\]()]*+[\])]|[^\s,;|"'`\[\]]+""")
_MARKS = ("y", "n", "yes", "no", "true", "false", "full", "partial", "unsupported", "todo", "done")
MAX_ENTRIES = 20_000
MAX_UNKNOWN_NAMES = 1_000
MAX_UNIT_CHARACTERS = 1_000

_HEADING = re.compile(r"(op|operator|operation|kernel|name|optype|op_type|op_name|supported|onnx)s?", re.I)


class Entry(NamedTuple):
    line: int
    name: str
    support: Support = FULL


def gather(path: Path, entries: Iterable[Entry], warn: Warn) -> dict[str, Support]:
    """The entries by operator. Unknown names and repeats are reported; a repeat adds its variants."""
    found: dict[str, list[Entry]] = {}
    first_lines: dict[tuple[str, object], int] = {}
    unknown = 0
    for count, (line, text, support) in enumerate(entries, start=1):
        where = f"{path}, line {line}"
        unit = parse_unit(text) or Unit(text)
        if unit.kind not in (OPERATOR, VERSION, TYPE) or not is_name(name := unit.op):
            raise OnnxcovError(f"{where}: {text[:60]!r} is not an operator's name; write one like Conv")
        op, warning = resolve(name), _warning(name)
        unknown += bool(warning) and not lookup(name)
        if count > MAX_ENTRIES or unknown > MAX_UNKNOWN_NAMES:
            limits = f"{MAX_ENTRIES:,} operators or {MAX_UNKNOWN_NAMES:,} unknown names"
            raise OnnxcovError(f"{where}: more than the limit of {limits}")
        if warning:
            warn(f"{where}: {warning}")
        if unit.kind != OPERATOR:
            if support != FULL:
                raise OnnxcovError(
                    f"{where}: write {name} with `{unit.kind.plural}: {unit.value}` among its limits"
                )
            versions = (Span(unit.value, unit.value),) if isinstance(unit.value, int) else ()
            support = Support(
                (Variant(versions, constraints=() if versions else (Types((str(unit.value),)),)),)
            )
        earlier = found.setdefault(op, [])
        if earlier and bool(earlier[0].support.variants) != bool(support.variants):
            raise OnnxcovError(f"{where}: line {earlier[0].line} says the opposite of {op}; keep one")
        if (op, unit.value) in first_lines:
            warn(f"{where}: {op} is already listed on line {first_lines[op, unit.value]}; keep one entry")
        first_lines.setdefault((op, unit.value), line)
        earlier.append(Entry(line, op, support))
    return {op: _joined([entry.support for entry in same]) for op, same in found.items()}


def read_operator_list(path: Path, text: str, warn: Warn) -> Profile:
    entries = [Entry(*entry) for entry in read_list(path, text, warn)]
    if not any(_is_surely_unit(entry.name) for entry in entries):
        raise OnnxcovError(f"{path}: found no table and no list of operators; write one name on each line")
    return Profile(path.stem, gather(path, entries, warn), source=path.name)


def read_list(
    path: Path, text: str, warn: Warn, others: frozenset[str] = frozenset()
) -> list[tuple[int, str]]:
    """Each unit's line and name: in a YAML or JSON list, in a sheet's `op` column, or anywhere on lines."""
    from onnxcov.base.yaml_files import parse_yaml

    if path.suffix.lower() in YAML_SUFFIXES and (root := parse_yaml(path, text)).is_mapping:
        raise root.error("expected a list of operators; pass a profile as --backend")
    if path.suffix.lower() in YAML_SUFFIXES and root.is_list:
        cells: Iterable[tuple[int, str]] = ((item.line, item.text("an operator")) for item in root.items())
    else:
        cells = _column(path, text) if _has_columns(text) else _lines(path, text, warn, others)
    return [(line, name) for line, cell in cells for name in split_units(cell)]


def split_units(listed: str) -> list[str]:
    """Commas or spaces part the names, but a type or an attribute's value stays with its operator."""
    words, names, at = _WORD.findall(listed), [], 0
    while at < len(words):
        count = next(
            (n for n in (4, 3, 2) if at + n <= len(words) and parse_unit(" ".join(words[at : at + n]))), 1
        )
        names.append(" ".join(words[at : at + count]))
        at += count
    return [name for name in names if name not in ("-", "*")]


def parse_unit(text: str) -> Unit | None:
    """With its operator as it is spelt."""
    if len(text) > MAX_UNIT_CHARACTERS:  # the patterns are quadratic
        return None
    kinds = (OPSET, *(constraint.kind for constraint in CONSTRAINTS.values()), ANY, RESTRICTION)
    return next(
        filter(None, (kind.read(text) for kind in (kinds if " " in text else (VERSION, OPERATOR)))), None
    )


def exact_name(op: str) -> str:
    """With its domain where it could be taken for a profile's key, or for an operator of another domain."""
    return f"ai.onnx.{op}" if "." not in op and (op.islower() or resolve(op) != op) else op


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


def _has_columns(text: str) -> bool:
    """Whether a header names the operators' column, beside others."""
    lines = islice((line for line in text.split("\n") if not line.startswith("#")), HEADER_WITHIN_ROWS)
    rows = (
        [re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in re.split("[,;\t|]", line)] for line in lines
    )
    return any(sum(map(bool, row)) > 1 and not {"op", *OP_COLUMN["op"]}.isdisjoint(row) for row in rows)


def _column(path: Path, text: str) -> Iterator[tuple[int, str]]:
    for row in read_sheet(path, text, OP_COLUMN, {"status": ("supported", "support", "implemented", "done")}):
        if "status" in row.cells or any(cell.lower() in _MARKS for cell in row.others):
            raise row.error("this table says which operators are supported; pass it as --backend")
        yield row.line, row.text("op").partition("#")[0]


def _lines(path: Path, text: str, warn: Warn, others: frozenset[str]) -> Iterator[tuple[int, str]]:
    """Without comments, bullets, headings and a title."""
    started = False
    for line, row in enumerate(text.split("\n"), start=1):
        content = re.sub(r"^\s*([-*+]|\d+[.)])\s", "", re.split("#|//", row)[0])
        if content.startswith(("```", "sep=")):  # a fence from a chat, a hint for spreadsheets
            continue
        if re.match(r"\s*\[[ xX]?\]", content):
            raise OnnxcovError(
                f"{path}, line {line}: a checklist says which are supported; pass it as --backend"
            )
        words = split_units(content)
        if all(_HEADING.fullmatch(word.rstrip(":")) or not word.strip("-=.") for word in words):
            continue
        unsure = [word for word in words if not _is_surely_unit(word, others)]
        if not started and 2 * len(unsure) > len(words) > 1:
            if unsure != words:
                warn(f"{path}, line {line}: taken for a title, and skipped")
            continue
        started = True
        # Such a word may say whether the operator beside it is supported, as in `Relu nein`.
        is_sentence = words[0][0].isupper() and "," not in content
        for word in unsure if unsure != words else ():
            if (
                word.lower() in _MARKS
                or not word[0].isalpha()
                or (is_sentence and word.isalpha() and not word[0].isupper())
            ):
                raise OnnxcovError(
                    f"{path}, line {line}: cannot tell what {word[:40]!r} means; list only the supported "
                    "operators, or pass a table with a header row such as `Operator,Supported` as --backend"
                )
        yield line, content


def _is_surely_unit(text: str, others: frozenset[str] = frozenset()) -> bool:
    op = unit.op if (unit := parse_unit(text)) else text
    return not op or bool(lookup(op, others) or re.fullmatch(r"([a-z]\w*(\.|::?))+[A-Z]\w*", op))
