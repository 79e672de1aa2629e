"""Clauses that allow an operator only beside another, or inside a pattern."""

import re

from onnxcov.census.records import PATTERNS
from onnxcov.operators.families import family_of
from onnxcov.operators.resolver import lookup
from onnxcov.profiles.tables.phrases import listed

_ONLY = re.compile(
    r"(?:(?:it |is |can |supported )*only(?: supports)?|must(?: be)?)"
    r"(?: (?:be|used|works|when|if|it|is|directly|immediately))* (.+)"
)
_PLACES = {
    "only_after": re.compile(r"(?:fused )?(?:after|follows?|following|preceded by) (.+)"),
    "only_before": re.compile(r"(?:fused )?(?:before|precedes?|preceding|followed by) (.+)"),
    "fused": re.compile(r"fused (?:into|with|to) (.+)"),
    "only_in": re.compile(r"(?:(?:as )?(?:a )?part of|in|inside|within) (.+)"),
}
_FILLER = re.compile(r"^an? | (?:patterns?|fusion|subgraph|layers?|nodes?|operators?|ops?)$")
_PATTERNS = {
    **{pattern.lower(): pattern for pattern in PATTERNS},
    "layernorm": "LayerNormalization",
    "rmsnorm": "RMSNormalization",
    "silu": "Swish",
}


def neighbours(text: str, op: str = "") -> tuple[str, list[str]] | None:
    """The limit's key and the names, from a clause in plain wording."""
    only = _ONLY.fullmatch(text.removeprefix(f"{op.lower()} "))
    for key, pattern in _PLACES.items() if only else ():
        if only and (found := pattern.fullmatch(only[1])) and " and " not in found[1]:
            words = [_FILLER.sub("", word).replace("convolution", "conv") for word in listed(found[1])]
            names = [(_PATTERNS.get if key == "only_in" else lookup)(w.replace(" ", "")) for w in words]
            if key == "fused":  # a kernel takes in how its input is laid out, and what is done to its result
                key = "only_before" if family_of(op) in ("movement", "shape") else "only_after"
            return (key, [name for name in names if name]) if all(names) else None
    return None
