"""Names of operators and types, as people write them in lists and tables."""

import re
from functools import lru_cache

from onnxcov.base.wording import did_you_mean
from onnxcov.operators.families import FAMILIES
from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.operators.types import ELEMENT_TYPES

_STANDARD_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training")
_NAME = re.compile(r"[A-Za-z_][\w.]{0,199}")
_VALUE_TYPE = re.compile(r"(?:(?:seq|optional|sparse_tensor)\(|map\(\w+,){,8}+\w+\)*")
# Where several domains have one name, the default domain comes last and wins.
_BY_LOWER_CASE = {
    spelling.lower(): op
    for op in sorted(FAMILIES, key=lambda op: "." not in op)
    for spelling in (op, split_operator(op)[1])
}


@lru_cache(maxsize=1 << 14)
def resolve_operator(text: str) -> tuple[str, str]:
    """The operator that a name means, and a warning or nothing.

    Letter case and a left-out domain are mended. Any other unknown name stays as it is, as it may be custom.
    """
    written = parse_operator(text)
    if op := _BY_LOWER_CASE.get(written.lower()):
        return op, "" if op == written else f"{written} is read as {op}"
    if split_operator(written)[0] in _STANDARD_DOMAINS:
        return written, f"{written} is not a standard operator{did_you_mean(written, FAMILIES)}"
    return written, ""


MARKS = ("y", "n", "yes", "no", "true", "false", "full", "partial", "unsupported", "todo", "done")
"""Words beside a name that say whether it is supported."""


def is_known(text: str) -> bool:
    return parse_operator(text).lower() in _BY_LOWER_CASE


def is_name(text: str) -> bool:
    """Whether it could be an operator's name at all."""
    return _NAME.fullmatch(parse_operator(text)) is not None


def is_value_type(text: str) -> bool:
    """`float`, `seq(float)` or `map(string,float)`, in our own spelling."""
    if not _VALUE_TYPE.fullmatch(text) or text.count("(") != text.count(")"):
        return False
    return all(word in ELEMENT_TYPES for word in re.findall(r"\b\w++(?!\()", text))


def split_version(text: str) -> tuple[str, int | None]:
    """`Conv-11` is version 11 of `Conv`."""
    found = re.fullmatch(r"(.+)-(\d{1,4})", text)
    return (found[1], int(found[2])) if found else (text, None)
