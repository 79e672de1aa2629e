"""Cells whose words say that there is no limit, or that there is no support, in English or Chinese."""

import re

from onnxcov.profiles.tables.claims import MAX_RESTRICTION_CHARACTERS
from onnxcov.profiles.tables.documents import one_line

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
_BULLET = re.compile(r"\W*+(?:\d++\W++)?")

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


def says_unlimited(words: str) -> bool:
    """Whether they say "no limit", and nothing else."""
    rest, found = _NO_LIMIT.subn("", one_line(words[:MAX_RESTRICTION_CHARACTERS]).lower())
    return bool(found) and len(words) <= MAX_RESTRICTION_CHARACTERS and not re.search(r"\w", _bare(rest))


def refuses(words: str, operator: str = "") -> bool:
    """Whether they deny the operator as a whole, unlike "5-D is not supported" and "axes: not supported"."""
    clauses = [
        _bare(one_line(part).lower()) for part in _CLAUSE_END.split(words[:MAX_RESTRICTION_CHARACTERS])
    ]
    clauses = [clause.removeprefix(operator.lower()).lstrip() for clause in clauses if clause]
    # Further down, a bare "not supported" is of whatever the line before it names.
    return any(map(_NO_SUPPORT.match, clauses[:1])) or any(
        _NO_IMPORT.match(clause) or _ONLY_IN_PATTERN.match(clause) for clause in clauses
    )


def _bare(clause: str) -> str:
    return _BULLET.sub("", clause, count=1)
