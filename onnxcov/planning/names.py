"""Operators and units as people type them, on the command line and in files."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.sheets import HEADER_WITHIN_ROWS, read_sheet
from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.operators.families import FAMILIES
from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.operators.resolver import is_name
from onnxcov.operators.types import parse_element_type
from onnxcov.profiles.lists import MARKS

MAX_UNKNOWN_NAMES = 200
OP_COLUMN = {"op": ("ops", "operator", "operators", "op type", "op name", "kernel")}
TREE_SUFFIXES = (".json", ".yaml", ".yml")

Note = Callable[[str], object]

_FILE_SUFFIXES = (".txt", ".csv", ".tsv", ".list", ".lst", ".ops", ".md", ".h", ".config", *TREE_SUFFIXES)
_STATUS_COLUMN = {"status": ("supported", "support", "implemented", "done")}
_UNIT = re.compile(r"(?P<op>\S+?)(?:-(?P<version>\d{1,9}))?(?:\s+(?P<detail>.+))?", re.DOTALL)
_OPSET = re.compile(r"(\S+ )?opset \d+")
_WORD = re.compile(r"""(?:[a-z]+\.[a-z.]+ )?opset \d+|\w+=[\[(][^\])]*[\])]|[^\s,;|"']+""")


def operator_of(unit: str) -> str:
    """`Conv` for `Conv-11` and for `Conv float16`; nothing for `opset 21`."""
    if _OPSET.fullmatch(unit):
        return ""
    found = _UNIT.fullmatch(unit)
    return found["op"] if found else unit


class Spelling:
    """Reads typed names, given the operators of the census, and keeps those that mean nothing here."""

    def __init__(self, used: Collection[str]) -> None:
        self._known = {*FAMILIES, *used}
        # A bare `Scaler` is ai.onnx.ml's, but a bare `Gelu` is the standard one.
        by_depth = sorted(self._known, key=lambda op: (-op.count("."), op))
        self._by_lower = {split_operator(op)[1].lower(): op for op in by_depth}
        self._by_lower |= {op.lower(): op for op in by_depth}
        self._unknown: dict[str, None] = {}
        self.empty_files: list[Path] = []

    def unit(self, text: str, where: str, *, lenient: bool = False) -> str:
        """The name in our spelling. With `lenient`, an unknown one is a mistake only near a known one."""
        if text in self._known or _OPSET.fullmatch(text):
            return text
        if not (found := _UNIT.fullmatch(text)):
            raise OnnxcovError(f"{where}: an operator's name is missing")
        op = self._operator(found["op"], where, lenient)
        name = f"{op}-{int(found['version'])}" if found["version"] else op
        if not (detail := found["detail"]):
            return name
        if found["version"] or not ("=" in detail or parse_element_type(detail)):
            raise OnnxcovError(f"{where}: cannot read {text!r}; write Conv, Conv-11 or Conv float16")
        return f"{op} {parse_element_type(detail) or detail}"

    def report(self, note: Note) -> None:
        for path in self.empty_files:
            note(f"{path} names no operator.")
        if self._unknown:
            note(f"Neither standard nor in these models, so of no effect: {some_of(list(self._unknown))}")

    def _operator(self, text: str, where: str, lenient: bool) -> str:
        op = parse_operator(text)
        if op in self._known or op in self._unknown:
            return op
        if op.lower() in self._by_lower:
            return self._by_lower[op.lower()]
        if not is_name(op):
            raise OnnxcovError(f"{where}: {text!r} is not an operator's name")
        from onnxcov.operators.schemas import all_schemas  # slow, but it may be newer than our list

        if op in all_schemas():
            return op
        domain, name = split_operator(op)
        namesakes = {split_operator(k)[1]: k for k in self._known if split_operator(k)[0] == domain}
        mend = did_you_mean(name, namesakes)
        if domain:
            # Other domains have many operators that we cannot know of.
            mend = did_you_mean(op, namesakes.values()) if mend and not lenient else ""
        if mend or not (lenient or domain):
            raise OnnxcovError(f"{where}: unknown operator {text}{mend or '; `onnxcov ops` lists them'}")
        self._unknown[op] = None
        if len(self._unknown) > MAX_UNKNOWN_NAMES:
            raise OnnxcovError(f"{where}: over {MAX_UNKNOWN_NAMES} unknown names; is it a list of operators?")
        return op


def read_units(option: str, values: Iterable[str], spelling: Spelling) -> frozenset[str]:
    """The units in values that are each a list, such as `Conv,Relu`, or the name of a file."""
    units = set()
    for value in values:
        if not _names_a_file(value):
            units |= {spelling.unit(text, option) for text in _split(value)}
            continue
        path = Path(value)
        names = [(line, text) for line, listed in _lines(path) for text in _split(listed)]
        units |= {spelling.unit(text, f"{path}, line {line}", lenient=True) for line, text in names}
        if not names:
            spelling.empty_files.append(path)
    return frozenset(units)


def _names_a_file(value: str) -> bool:
    if value in FAMILIES:
        return False
    return os.access(value, os.F_OK) or "/" in value or value.lower().endswith(_FILE_SUFFIXES)


def _split(listed: str) -> list[str]:
    """Commas or spaces part the names, but a type or an attribute value stays with its operator."""
    names: list[str] = []
    for word in _WORD.findall(listed):
        if names and ("=" in word or parse_element_type(word)):
            names[-1] += f" {word}"
        elif word not in ("-", "*"):
            names.append(word)
    return names


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The text that holds names: a YAML or JSON list's entries, a sheet's `op` column, or every line."""
    if path.suffix.lower() in TREE_SUFFIXES:
        from onnxcov.base.yaml_files import read_yaml

        if (root := read_yaml(path)).is_mapping:
            raise root.error("expected a list of operators; pass a profile as --backend")
        yield from ((item.line, item.text("an operator")) for item in root.items())
        return
    text = read_text(path)
    if not _has_header(text):
        yield from enumerate((re.split("#|//", line)[0] for line in text.split("\n")), 1)
        return
    for row in read_sheet(path, text, OP_COLUMN, _STATUS_COLUMN):
        if "status" in row.cells or any(cell.lower() in MARKS for cell in row.others):
            raise row.error("this table says which operators are supported; pass it as --backend")
        yield row.line, row.text("op").partition("#")[0]


def _has_header(text: str) -> bool:
    headings = {heading.replace(" ", "") for heading in ("op", *OP_COLUMN["op"])}
    lines = islice((line for line in text.split("\n") if not line.startswith("#")), HEADER_WITHIN_ROWS)
    cells = (cell for line in lines for cell in re.split("[,;\t|]", line))
    return any(re.sub(r"[\W_]+", "", cell).lower() in headings for cell in cells)
