"""How a clause joins facts: with only and not, with and and or, and under conditions."""

import re
from functools import lru_cache
from itertools import product

from onnxcov.profiles.tables.limits.facts import Limits, both, fact
from onnxcov.profiles.tables.limits.nouns import vocabulary
from onnxcov.profiles.tables.neighbours import neighbours

MAX_ALTERNATIVES = 8
_MAX_JOINTS = 8

Alternatives = list[Limits]
"""A use must keep the limits of one. None at all stands for a clause that is not understood."""

_DENIAL = re.compile(
    r"(?:unsupported(?: (?:features?|(?:data )?types?|attributes?|modes?))?:"
    r"|unsupported(?: for)?|no|not) (.+)"
    r"|([^:]+) unsupported"
)
_ONLY = re.compile(
    r"(?:only supports|only for|only|must be|requires):? (.+?)(?: (?:is |are )?supported)?"
    r"|(?:supports )?(.+) only(?: supports)?"
)
_SUPPORTS = re.compile(r"supports:? (.+)|supported (.+: .+)")
_HAS_VERB = re.compile(r"\b(?:must|only|supports|unsupported|no)\b")
_DENIES = re.compile(r"\b(?:unsupported|no|not)\b")
_CONDITION = re.compile(r"\b(?:if|when|unless)\b")
_AND = re.compile(r",? (?:and|but) |, ")


def all_of(*parts: Alternatives) -> Alternatives:
    merged = [both(choice) for choice in product(*parts)]
    return [limits for limits in merged if limits] if all(merged) and len(merged) <= MAX_ALTERNATIVES else []


def _any_of(first: Alternatives, second: Alternatives) -> Alternatives:
    return first + second if first and second else []


@lru_cache(maxsize=1 << 12)
def read_clause(text: str, op: str) -> Alternatives:
    """`text` is in plain wording. All of it is understood, or nothing."""
    if found := neighbours(text, op):
        return [{(found[0], name): None for name in found[1]}]
    if _CONDITION.search(text):
        return _conditional(text, op)
    return _statement(text, op) or _either(text, op) or _joined(text, op)


def _fact(text: str, op: str, denied: bool = False) -> Alternatives:
    limits = (words := vocabulary(op)) and fact(text, words, denied)
    return [limits] if limits else []


def _statement(text: str, op: str) -> Alternatives:
    if (found := _DENIAL.fullmatch(text)) and (limits := _fact(found[1] or found[2], op, denied=True)):
        return limits
    if (found := _ONLY.fullmatch(text)) and (limits := _fact(found[1] or found[2], op)):
        return limits
    if found := _SUPPORTS.fullmatch(text):
        # "Supports 5D" may add to the usual. A list or a bound says that there is no more.
        is_whole = found[2] or re.search(r"[,/<:]| or | and | to ", text)
        return _fact(found[1] or found[2], op) if is_whole else []
    return _fact(text, op)


def _either(text: str, op: str) -> Alternatives:
    """`a, or b and c`. Without the comma, and beside a denial, what `or` joins is unclear."""
    first, joint, second = text.partition(", or " if ", or " in text else " or ")
    if not joint or _DENIES.search(text) or _AND.search(first if "," in joint else text):
        return []
    if " " not in first or " " not in second:  # a lone word belongs to what stands before it
        return []
    return _any_of(read_clause(first, op), read_clause(second, op))


def _joined(text: str, op: str) -> Alternatives:
    joints = list(_AND.finditer(text))
    for joint in joints if len(joints) <= _MAX_JOINTS else ():
        parts = text[: joint.start()], text[joint.end() :]
        # In "5d, axis = 0 unsupported", the denial may or may not reach the first part.
        if _DENIES.search(text) and not all(map(_HAS_VERB.search, parts)):
            continue
        if " or " in text and joint[0] != ", " and not all(map(_HAS_VERB.search, parts)):
            continue
        if limits := all_of(*(read_clause(part, op) for part in parts)):
            return limits
    return []


def _conditional(text: str, op: str) -> Alternatives:
    if len(_CONDITION.findall(text)) > 1:
        return []
    if found := re.fullmatch(r"only(?: supports)? (?:if|when) (.+)", text):
        return read_clause(found[1], op)
    if found := re.fullmatch(r"unsupported (?:if|when) (.+)", text):
        return _fact(found[1], op, denied=True)
    if found := re.fullmatch(r"(?:if|when) ([^,]+)(?:,(?: then)?| then) (.+)", text):
        return _any_of(_fact(found[1], op, denied=True), read_clause(found[2], op))
    if found := re.fullmatch(r"([^,]+), or ([^,]+) (?:if|when) (.+)", text):
        first, second, condition = (read_clause(part, op) for part in found.groups())
        return [] if _DENIES.search(text) else _any_of(first, all_of(second, condition))
    if found := re.fullmatch(r"([^,]+),? unless (.+)", text):
        return _any_of(read_clause(found[1], op), read_clause(found[2], op))
    found = re.fullmatch(r"([^,]+) (?:if|when) (.+)", text)
    # "3d only if axis = 2" puts the condition on the other side.
    if found and re.search("must be|unsupported", found[1]) and not re.search("only| and ", found[1]):
        return _any_of(_fact(found[2], op, denied=True), read_clause(found[1], op))
    return []
