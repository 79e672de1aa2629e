"""The ticks, crosses and phrases, English or Chinese, with which tables say yes, no and partly."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from onnxcov.base.wording import some_of
from onnxcov.profiles.tables.entries import (
    MAX_RESTRICTION_CHARACTERS,
    ImportLog,
    Status,
    TableError,
    one_line,
)
from onnxcov.profiles.tables.neighbours import neighbours
from onnxcov.profiles.tables.phrases import plain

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
_TEST_RESULT = re.compile(r"\W*(?:fail(?:ed)?|skipped|untested|not tested)\W*")
_FOOTNOTE_SIGNS = re.compile(r"(?:\[\^[\w-]++\]|[\d^*,\[\]() ])++")

_COLON, _COMMA = "\N{FULLWIDTH COLON}", "\N{FULLWIDTH COMMA}"
_STOPS = ";\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC FULL STOP}"
_OPEN = "(\N{FULLWIDTH LEFT PARENTHESIS}"

# It may be said of one attribute after another, as in "axis: unlimited".
_NO_LIMIT = re.compile(
    rf"(?:(?<!\w)\w++ ?[:{_COLON}] ?)?"
    r"(?:\b(?:no|without)(?: known| special| additional| any)? (?:limit|restriction|constraint)\w*"
    r"|\b(?:unlimited|unrestricted|unconstrained|not (?:limited|restricted))"
    r"|(?:暂?无|没有)(?:特殊|任何|额外)?(?:限制|约束)|不受?限制?|(?<!不)支持导入)"
)
# A line break ends a clause, unless the next line goes on in lower case.
_CLAUSE_END = re.compile(rf"[{_STOPS}]|[.!](?:\s|$)|\n(?![ |]*+[a-z])")
_LIST_MARKER = re.compile(r"\W*+(?:\d++\W++)?")

_NOW = r"(?:currently |still |yet )?"
_SUBJECT = rf"(?:note: )?(?:(?:this|the) (?:op|operator|operation|layer|node) |it )?{_NOW}(?:is |are )?{_NOW}"
_SUBJECT_ZH = "(?:[该此本]算子)?(?:目前|当前(?:版本)?|暂时?|尚|还){,2}"
_NOT = rf"(?:(?:not|isn't) {_NOW}|un)(?:supported|implemented|available)"
_END = rf" ?(?:$|[,{_COMMA}{_OPEN}]|- )"
_NO_SUPPORT = re.compile(
    rf"{_SUBJECT}(?:{_NOT}|no support|not support|can(?:not|'t) be supported|not yet|planned|coming soon)"
    rf"(?: yet| currently| (?:for )?now| at (?:present|the moment|all)| in (?:this|the current) \w+"
    rf"| (?:on|by) (?:the )?(?:[nbt]pu|hardware))*{_END}"
    rf"|{_SUBJECT_ZH}(?:不支持|未支持|未实现|无法支持)(?:[该此]算子)?{_END}"
)
_NO_IMPORT = re.compile(
    rf"{_SUBJECT}(?:can(?:not|'t| not) be (?:imported|converted|parsed)|not importable"
    rf"|(?:import|conversion|parsing)(?: is)? {_NOT}){_END}"
    rf"|{_SUBJECT_ZH}(?:不支持|无法|不能)(?:导入|转换|解析){_END}"
)
_WORKS = r"(?:(?:be )?(?:supported|available|works?|used|implemented|accelerated) )?"
_ALONE = (
    r"(?:as an? )?(?:individual|stand-? ?alone|separate|isolated|on its own|by itself|in isolation|alone)"
)
_ONLY_IN_PATTERN = re.compile(
    rf"{_SUBJECT}(?:can )?{_WORKS}only {_WORKS}(?:(?:when|if) (?:it is |it's )?{_WORKS})?"
    r"(?:(?:as )?(?:an? )?part of|fused\b|(?:it )?can be fused"
    # "Certain patterns" names none: it speaks of ways to use the operator, and stays a restriction.
    r"|(?:in|inside|within|via|through|as) (?!certain patterns).{,60}?\b(?:pattern|fusion|fused))"
    rf"|{_SUBJECT}(?:{_NOT} {_ALONE}|{_ALONE} (?:\w+ )?(?:is )?{_NOT}|must be (?:fused|part of))"
    r"|(?:pattern|fusion|fused)(?: matching)?[ -]only"
    rf"|{_SUBJECT_ZH}(?:不支持|不能|不可|无法)(?:作为)?(?:单独|独立|单算子)"
    rf"|{_SUBJECT_ZH}[仅只](?:支持|能|可以?|限于?)?(?:出现)?"
    r"(?:(?:作为|在|与|和|被).{,30}?(?:的一部分|融合|(?:模式|pattern|子图|结构) ?[中内里])"
    r"|融合(?:使用|场景|模式|$))"
)


class Mark(NamedTuple):
    status: Status
    remark: str = ""
    footnotes: tuple[str, ...] = ()
    untested: bool = False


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
    if says_no(remark) or says_unlimited(remark):
        return Mark("no" if says_no(remark) else status)
    return Mark("partial", remark if re.search(r"[^\W\d]", remark) else "")


def could_be_marks(cells: Iterable[str], stated: Mapping[str, Status]) -> bool:
    """Whether most of the cells that hold something are marks, or all are 0 and 1."""
    filled = [mark_text(cell).lower() for cell in cells if cell]
    marks = sum(text == _EITHER or text in stated or parse_mark(text) is not None for text in filled)
    return 2 * marks > len(filled) or {_DIGITS.get(text) for text in filled} == {"full", "no"}


def read_marks(cells: Iterable[str], stated: Mapping[str, Status], log: ImportLog) -> dict[str, Mark]:
    """What each of the cells means, judged together: `x` is a tick in some tables and a cross in others."""
    marks = {"": Mark("no")}
    unclear: dict[str, str] = {}
    for cell in dict.fromkeys(filter(None, cells)):
        text = mark_text(cell).lower()
        if status := stated.get(text) or _DIGITS.get(text):
            marks[cell] = Mark(status)
        elif _TEST_RESULT.fullmatch(text):
            marks[cell] = Mark("no", untested=True)
            if "fail" in text:
                log.warn(
                    "a failed test does not show that an operator is missing; such operators count as "
                    f"untested until --mark {text!r}=partial or =no settles it"
                )
        elif mark := parse_mark(cell):
            marks[cell] = mark
        elif says_unlimited(cell) or says_no(cell):
            marks[cell] = Mark("no" if says_no(cell) else "full")
        else:
            unclear[cell] = text
    has_yes = any(mark.status == "full" for mark in marks.values())
    if unclear and not has_yes:
        shown = [repr(text[:40]) for text in dict.fromkeys(unclear.values())]
        raise TableError(
            f"the mark {some_of(shown)} could mean yes or no; say which, as in: "
            f"onnxcov backends import TABLE --mark {shown[0]}=yes"
        )
    for cell, text in unclear.items():
        marks[cell] = Mark("no")
        if text != _EITHER:
            log.warn("unclear marks, counted as no until --mark MARK=yes|partial|no settles them", repr(text))
    for cell, mark in marks.items():
        if cell and not mark.remark:
            meaning = "untested" if mark.untested else "yes" if mark.status == "full" else mark.status
            log.note("marks", f"{mark_text(cell)} = {meaning}")
    return marks


def says_unlimited(words: str) -> bool:
    """Whether they say "no limit", and nothing else."""
    rest, found = _NO_LIMIT.subn("", one_line(words[:MAX_RESTRICTION_CHARACTERS]).lower())
    return bool(found) and len(words) <= MAX_RESTRICTION_CHARACTERS and not re.search(r"\w", _bare(rest))


def says_no(words: str, operator: str = "") -> bool:
    """Whether they deny the operator as a whole, unlike "5-D is not supported" and "axes: not supported"."""
    clauses = [
        _bare(one_line(part).lower()) for part in _CLAUSE_END.split(words[:MAX_RESTRICTION_CHARACTERS])
    ]
    clauses = [clause.removeprefix(operator.lower()).lstrip() for clause in clauses if clause]
    # Further down, a bare "not supported" is of whatever the line before it names.
    if any(map(_NO_SUPPORT.match, clauses[:1])) or any(map(_NO_IMPORT.match, clauses)):
        return True
    # A pattern that is named becomes a limit.
    return any(map(_ONLY_IN_PATTERN.match, clauses)) and not any(neighbours(plain(c)) for c in clauses)


def _bare(clause: str) -> str:
    return _LIST_MARKER.sub("", clause, count=1)
