"""A file as grids of text and the prose around them, and what that prose says of support and opsets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from onnxcov.profiles.tables.entries import (
    MAX_RESTRICTION_CHARACTERS,
    Allowance,
    ImportLog,
    TableError,
    one_line,
)

MAX_COLUMNS = 128
MAX_CELLS = 200_000
MAX_MARKUP_CHARACTERS = 4_000
"""Inline parsers are quadratic on hostile text, so a longer cell or paragraph keeps its markup."""

Row = tuple[str, ...]

_OPSET = r"(?:onnx )?op ?sets?(?:[ _]versions?)?:? ?v?"
_N = r"(\d{1,2})\b(?!\.\d)"
_UP_TO = r"(?:up to(?: and including)?|through|until|at most|<=|≤)"
_RANGE = re.compile(
    rf"{_OPSET}(?:range )?(?:(?:is|are|of|from|between) )?{_N} ?"
    rf"(?:to|through|and(?<=between \d and)|and(?<=between \d\d and)|up to|-|\N{{EN DASH}}|~) ?"
    rf"(?:{_OPSET})?{_N}"
)
_HIGHEST = re.compile(
    rf"{_UP_TO} (?:the )?{_OPSET}{_N}|{_OPSET}{_UP_TO} ?{_N}|{_OPSET}{_N} (?:or|and) (?:below|lower|earlier)"
    rf"|(?:highest|max(?:imum)?) (?:supported )?{_OPSET}(?:supported )?(?:is )?{_N}"
)
_LOWEST = re.compile(
    rf"{_OPSET}{_N} (?:or|and) (?:above|higher|later|newer)|{_OPSET}(?:>=|≥) ?{_N}"
    rf"|(?:lowest|min(?:imum)?) (?:supported )?{_OPSET}(?:supported )?(?:is )?{_N}"
)
_MENTION = re.compile(rf"{_OPSET}(?:is )?{_N}")
# An example of notation, advice, or a word on what is missing sets no bound.
_NO_BOUND = re.compile(r"\b(?:for example|e\.g|means|recommend\w*|not|unsupported|guarantees?|planned)\b")
_NOTE_ON_OPERATOR = re.compile(r"\s*(?:\d+\.|[-*])\s+(?!Note)[A-Z]\w+: ")
_FOOTNOTE = re.compile(r"\s*+(?:\[?\^?(\d{1,3})[.)\]]:?|\^(\d{1,3})|\[\^([\w-]{1,40})\]:) +(.+)")
_OTHER_FRAMEWORK = re.compile(r"caffe|torch|tensorflow|tflite|litert|darknet|keras|paddle|mxnet")
_DONE = "(?:supported|implemented|支持)"
_UNSUPPORTED = re.compile(rf"un{_DONE}|(?:not|n't) (?:yet |currently )?{_DONE}|missing|[不未]支持")
_OPERATORS = r"(?:onnx )?(?:op(?:erator|eration)?s|layers|nodes|ones)"
_STILL_TO_COME = re.compile(r"\W*(?:planned|to[ -]?do|upcoming|future|coming soon|in progress)\b")
_THESE = rf"(?:(?:the following|these)(?: {_OPERATORS})?|the {_OPERATORS} (?:listed )?below)"
_NOT_YET = rf"(?:currently |still )?(?:{_UNSUPPORTED.pattern})"
_ANNOUNCEMENT = re.compile(
    rf"{_THESE} (?:are |are(?=n't)|remain ){_NOT_YET}"
    rf"|(?:not|n't) (?:yet |currently )?(?:support|implement)(?:ed)? {_THESE}(?: yet)?\W*$"
    rf"|^(?:{_OPERATORS} (?:that are )?)?{_NOT_YET}(?: yet)?(?: {_OPERATORS})?(?: are| include)?\W*$"
    r"|(?:以下|下列|如下)(?: ?onnx ?)?算子.{,4}[不未]支持\W*$|[不未]支持(?:以下|下列|如下)(?: ?onnx ?)?算子"
    r"|^.{,3}[不未]支持的?(?: ?onnx ?)?算子(?:列表)?\W*$"
)
_OWN_LAYERS = re.compile(
    rf"(?:(?<!\wpu)[- ]only|-specific|\b(?:own|internal|proprietary|non-onnx)) {_OPERATORS}"
    r"|\b(?:custom|native|additional|extra) layers|(?:内部|私有|自有|专有|非 ?onnx ?)(?:算子|层)|自定义层"
)


@dataclass(frozen=True)
class Grid:
    title: str
    """The heading of the section that it stands in."""
    rows: tuple[Row, ...]
    """All of one width, header included. A line break in a cell is `\\n`."""
    intro: str = ""
    """The sentence right above it."""


@dataclass(frozen=True)
class Document:
    markup: str
    grids: tuple[Grid, ...]
    prose: tuple[str, ...]


class MergedCell(NamedTuple):
    text: str
    columns: int
    rows: int


def make_grid(title: str, rows: Sequence[Sequence[str]], above: str = "") -> Grid:
    """A grid of the rows that hold something, without the empty columns at its right."""
    filled = [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    width = max((index + 1 for row in filled for index, cell in enumerate(row) if cell), default=0)
    check_size(width, width * len(filled))
    padded = tuple((*row[:width], *[""] * (width - len(row))) for row in filled)
    return Grid(one_line(title)[:100], padded, last_sentence(above))


def unmerged(rows: Iterable[Iterable[MergedCell]], allowance: Allowance) -> Iterator[list[str]]:
    """Each row's cells. A cell that spans rows stands in each; one that spans columns, in the first."""
    hanging: dict[int, tuple[int, list[str]]] = {}
    total = 0
    for number, row in enumerate(rows):
        cells: list[str] = []
        for cell in chain(row, [None]):
            while len(cells) in hanging and hanging[len(cells)][0] > number:
                allowance.spend(len(hanging[len(cells)][1][0]), items=1)
                cells += hanging[len(cells)][1]
            if cell:
                spread = [cell.text, *[""] * (cell.columns - 1)]
                hanging[len(cells)] = (number + cell.rows, spread)
                cells += spread
            check_size(len(cells), total)
        total += len(cells)
        yield cells


def lone_cell(row: Sequence[str]) -> str:
    """The text of a row that fills just one cell, as a label does."""
    filled = [cell for cell in row if cell]
    return filled[0] if len(filled) == 1 else ""


def check_size(columns: int, cells: int) -> None:
    if columns > MAX_COLUMNS:
        raise TableError(f"a table has more than the limit of {MAX_COLUMNS} columns")
    if cells > MAX_CELLS:
        raise TableError(f"its tables have more than the limit of {MAX_CELLS:,} cells")


def last_sentence(paragraph: str) -> str:
    return one_line(paragraph[-400:]).rpartition(". ")[2]


def is_secondary_table(heading: str) -> bool:
    """Whether it heads another framework's operators, or those that a converter writes and does not run."""
    text = heading.lower()
    if _OTHER_FRAMEWORK.search(text) and "onnx" not in text:
        return True
    return "export" in text and "import" not in text


def is_own_layers_heading(heading: str) -> bool:
    """Whether it heads layers of the backend's own making, whose names may happen to be ONNX's too."""
    text = heading.lower()
    return bool(_OWN_LAYERS.search(text)) and "onnx" not in re.sub("(?:non-|非 ?)onnx", "", text)


def is_negative(words: str) -> bool:
    """Whether the words tell of what is not supported, and of nothing that is."""
    rest, lacks = _UNSUPPORTED.subn("", words[:400].lower())
    return bool(lacks) and not re.search(_DONE, rest)


def introduces_unsupported(words: str) -> bool:
    """Whether the words plainly say that the operators below them are not supported."""
    return bool(_ANNOUNCEMENT.search(words[:400].lower()))


class Outline:
    """Follows a document's headings, since "Unsupported" also holds for the sections within its own."""

    def __init__(self) -> None:
        self._lacking: tuple[int, str] | None = None

    def title(self, level: int, heading: str) -> str:
        if self._lacking and level > self._lacking[0]:
            return heading if re.search(_DONE, heading.lower()) else f"{self._lacking[1]}: {heading}"
        is_lacking = introduces_unsupported(heading) or _STILL_TO_COME.match(heading.lower())
        self._lacking = (level, heading) if is_lacking else None
        return heading


def lists_unsupported(heading: str, intro: str, log: ImportLog) -> bool:
    """Whether the heading, or the sentence right above a list, says that its operators are not supported."""
    if is_negative(heading) or _STILL_TO_COME.match(heading.lower()) or introduces_unsupported(intro):
        return True
    if is_negative(intro):  # as a rule, of the operators that are not listed
        log.warn("listed operators count as supported, despite the sentence above them", intro)
    return False


def footnotes(prose: Iterable[str]) -> dict[str, str]:
    """By their number or label. A number that two lists use is left out."""
    texts = defaultdict(set)
    for line in (line for paragraph in prose for line in paragraph.split("\n")):
        if found := _FOOTNOTE.match(line):
            texts[found[1] or found[2] or found[3]].add(found[4][:MAX_RESTRICTION_CHARACTERS])
    return {label: min(same) for label, same in texts.items() if len(same) == 1}


def opset_bounds(prose: Iterable[str], log: ImportLog) -> tuple[int | None, int | None]:
    """The lowest and the highest opset, each where the text names exactly one."""
    lows: set[int] = set()
    highs: set[int] = set()
    mentions: list[str] = []
    for paragraph in prose:
        lines = (line for line in paragraph.split("\n") if not _NOTE_ON_OPERATOR.match(line))
        for sentence in re.split(r"(?<!e\.g)[.!?] ", one_line(" ".join(lines)).lower()):
            if not _NO_BOUND.search(sentence):
                ranges = _RANGE.findall(sentence)
                lows.update([int(low) for low, _ in ranges], _numbers(_LOWEST, sentence))
                highs.update([int(high) for _, high in ranges], _numbers(_HIGHEST, sentence))
                mentions += _MENTION.findall(sentence)
    if mentions and not lows and not highs:
        log.note(f"the text mentions opset {mentions[0]}, but not as a bound; --max-opset makes it one")
    return _the_one(lows, "lowest", "--min-opset", log), _the_one(highs, "highest", "--max-opset", log)


def _numbers(pattern: re.Pattern[str], sentence: str) -> list[int]:
    return [int(number) for found in pattern.finditer(sentence) for number in found.groups() if number]


def _the_one(bounds: set[int], which: str, option: str, log: ImportLog) -> int | None:
    if len(bounds) == 1:
        log.note(f"{which} opset: {min(bounds)}, from the text")
        return min(bounds) or None
    for bound in sorted(bounds):
        log.warn(
            f"the text gives more than one {which} opset, so none is set until {option} picks", str(bound)
        )
    return None
