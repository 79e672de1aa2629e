"""The ticks, crosses and words with which tables say yes, no and partly."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import some_of
from onnxcov.profiles.tables.claims import Log, Status
from onnxcov.profiles.tables.documents import one_line
from onnxcov.profiles.tables.remarks import refuses, says_unlimited

_SPELLINGS: Mapping[Status, str] = {
    "full": """
        ✅, ✔, ✓, √, ☑, 🗸, 🟢, 🟩, 💚, 👍, ○, ◯, 〇, ●, [x], :white_check_mark:, :heavy_check_mark:,
        :ballot_box_with_check:, :green_circle:, :green_heart:, :+1:, y, o, yes, true, ok, done,
        full, check, supported, fully supported, implemented, complete, completed, pass, passed,
        是, 支持, 已支持, 完全支持, 已实现
    """,  # noqa: RUF001
    "partial": """
        ⚠, 🟡, 🟠, 🔶, 🔸, 🟨, 💛, △, ◐, ~, :warning:, :small_orange_diamond:, :large_orange_diamond:,
        :yellow_circle:, :yellow_heart:, partial, partially, partly, limited, incomplete,
        restricted, partial support, limited support, partially supported, partly supported,
        partially implemented, experimental, constrained, conditional, 部分支持, 有限支持
    """,
    "no": """
        ❌, ✖, ✗, ✘, ×, ✕, ❎, 🚫, ⛔, 🔴, 🟥, 🔺, 💔, ☐, 🚧, [ ], -, –, —, :x:,
        :heavy_multiplication_x:, :negative_squared_cross_mark:, :no_entry:, :no_entry_sign:,
        :red_circle:, :small_red_triangle:, :broken_heart:, :construction:, n, no, false, none,
        n/a, na, cross, unsupported, not supported, not implemented, unimplemented, not yet,
        not started, missing, todo, to do, planned, wip, in progress, fail, failed, skipped,
        untested, not tested, not yet supported, not supported yet, not yet implemented,
        not implemented yet, can't be supported, cannot be supported, 否, 不支持, 暂不支持,
        暂时不支持, 尚不支持, 未支持, 暂未支持, 尚未支持, 未实现
    """,  # noqa: RUF001
}
_MARKS: Mapping[str, Status] = {
    spelling.strip(): status for status, spellings in _SPELLINGS.items() for spelling in spellings.split(",")
}
_LEADING_MARK = re.compile(
    "|".join(
        re.escape(mark) + (r"(?![a-z_/])" if mark[-1].isalpha() else "")
        for mark in sorted(_MARKS, key=len, reverse=True)
    ),
    re.IGNORECASE | re.ASCII,
)
_DIGITS: Mapping[str, Status] = {"1": "full", "0": "no", "1.0": "full", "0.0": "no"}
_EITHER = "x"
_FOOTNOTE_SIGNS = re.compile(r"(?:\[\^[\w-]++\]|[\d^*,\[\]() ])++")


class Mark(NamedTuple):
    status: Status
    remark: str = ""
    footnotes: tuple[str, ...] = ()


def mark_text(cell: str) -> str:
    return one_line(cell.replace("\N{VARIATION SELECTOR-16}", "").replace("\N{VARIATION SELECTOR-15}", ""))


def parse_mark(cell: str) -> Mark | None:
    """A mark that means the same in every table. A remark or a footnote sign makes a yes partial."""
    text = mark_text(cell)
    found = _LEADING_MARK.match(text)
    if not found:
        return None
    status = _MARKS[found[0].lower()]
    rest = text[found.end() :].strip(" !.")
    if not rest or _MARKS.get(rest.lower()) == status:
        return Mark(status)
    if _FOOTNOTE_SIGNS.fullmatch(rest):
        return Mark("no") if status == "no" else Mark("partial", "", tuple(re.findall(r"[\w-]+", rest)[:8]))
    if status == "no":
        # "No dilations" and "Not supported for 3-D" do not plainly say no.
        is_word = (found[0].isascii() and found[0][-1] != ":") or found[0].isalpha()
        return None if is_word and rest[0].isalnum() else Mark("no")
    remark = rest.lstrip(" ,:;-")
    remark = remark[1:-1] if remark.startswith("(") and remark.endswith(")") else remark
    if refuses(remark) or says_unlimited(remark):
        return Mark("no" if refuses(remark) else status)
    return Mark("partial", remark if re.search(r"[^\W\d]", remark) else "")


def could_be_marks(cells: Iterable[str], stated: Mapping[str, Status]) -> bool:
    """Whether most of the cells that hold something are marks, or all are 0 and 1."""
    filled = [mark_text(cell).lower() for cell in cells if cell]
    marks = sum(text == _EITHER or text in stated or parse_mark(text) is not None for text in filled)
    return 2 * marks > len(filled) or {_DIGITS.get(text) for text in filled} == {"full", "no"}


def read_marks(cells: Iterable[str], stated: Mapping[str, Status], log: Log) -> dict[str, Mark]:
    """What each of the cells means, judged together: `x` is a tick in some tables and a cross in others."""
    marks = {"": Mark("no")}
    unclear: dict[str, str] = {}
    for cell in dict.fromkeys(filter(None, cells)):
        text = mark_text(cell).lower()
        if status := stated.get(text) or _DIGITS.get(text):
            marks[cell] = Mark(status)
        elif mark := parse_mark(cell):
            marks[cell] = mark
        elif says_unlimited(cell) or refuses(cell):
            marks[cell] = Mark("no" if refuses(cell) else "full")
        else:
            unclear[cell] = text
    has_yes = any(mark.status == "full" for mark in marks.values())
    if unclear and not has_yes:
        shown = [repr(text[:40]) for text in dict.fromkeys(unclear.values())]
        raise OnnxcovError(
            f"the mark {some_of(shown)} could mean yes or no; say which, as in: "
            f"onnxcov backends import TABLE --mark {shown[0]}=yes"
        )
    for cell, text in unclear.items():
        marks[cell] = Mark("no")
        if text != _EITHER:
            log.warn("unclear marks, counted as no until --mark MARK=yes|partial|no settles them", repr(text))
    for cell, mark in marks.items():
        if cell and not mark.remark:
            log.note("marks", f"{mark_text(cell)} = {'yes' if mark.status == 'full' else mark.status}")
    return marks
