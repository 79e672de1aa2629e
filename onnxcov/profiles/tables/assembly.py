"""From the claims of a table to what a profile says of each operator."""

import difflib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from onnxcov.base.errors import OnnxcovError
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import KNOWN
from onnxcov.profiles.constraints import OperandTypes, Types
from onnxcov.profiles.lists import MAX_ENTRIES, MAX_UNKNOWN_NAMES
from onnxcov.profiles.profile import UNSUPPORTED, Support, Variant
from onnxcov.profiles.spans import Span, merged
from onnxcov.profiles.tables.claims import MAX_RESTRICTION_CHARACTERS, MEANINGS, Claim, Log
from onnxcov.profiles.tables.documents import one_line

_SUGGESTIONS = 8


def assemble(claims: Iterable[Claim], log: Log) -> dict[str, Support]:
    by_operator = defaultdict(list)
    for claim in claims:
        by_operator[claim.op].append(claim)
        if claim.spans:
            log.note(f"numbers are {MEANINGS[claim.meaning]} (--versions {claim.meaning})")
    unknown = [op for op in by_operator if "." not in op and op not in KNOWN]
    if len(by_operator) > MAX_ENTRIES or len(unknown) > MAX_UNKNOWN_NAMES:
        raise OnnxcovError(
            f"more than the limit of {MAX_ENTRIES:,} operators or {MAX_UNKNOWN_NAMES:,} unknown names"
        )
    for index, op in enumerate(unknown):
        near = difflib.get_close_matches(op, KNOWN, 2, 0.85) if index < _SUGGESTIONS else []
        hint = f" (did you mean {' or '.join(sorted(near))}?)" if near else ""
        log.warn("unknown operators, kept as written", op + hint)
    return {op: _support(by_operator[op], log) for op in sorted(by_operator)}


def _support(claims: Sequence[Claim], log: Log) -> Support:
    supported = [claim for claim in claims if claim.status != "no"]
    if not supported:
        return UNSUPPORTED
    refusals = [claim for claim in claims if claim.status == "no" and not claim.spans]
    if refusals and not any(claim.spans for claim in supported):
        words = " ".join(dict.fromkeys(claim.restriction for claim in refusals))[:200]
        if not words:
            log.warn("listed both as supported and as not, so counted as partial", claims[0].op)
        supported = [replace(c, status="partial", restriction=f"{c.restriction} {words}") for c in supported]
    alike = defaultdict(list)
    for variant in (_variant(claim, log) for claim in supported):
        limits = repr(variant.constraints), variant.restriction
        alike[bool(variant.versions), bool(variant.opsets), limits].append(variant)
    return Support(tuple(map(_as_one, alike.values())))


def _as_one(variants: Sequence[Variant]) -> Variant:
    return replace(
        variants[0],
        versions=merged(span for variant in variants for span in variant.versions),
        opsets=merged(span for variant in variants for span in variant.opsets),
    )


def _variant(claim: Claim, log: Log) -> Variant:
    variant = Variant(
        constraints=(Types(claim.types or ()), OperandTypes(claim.operand_types or {})),
        restriction=one_line(claim.restriction)[:MAX_RESTRICTION_CHARACTERS].rstrip()
        if claim.status == "partial"
        else None,
    )
    spans = claim.spans or ()
    if claim.meaning == "schema":
        return replace(variant, versions=tuple(Span(span.low, span.high or span.low) for span in spans))
    domain, _ = split_operator(claim.op)
    if spans and domain and min(span.low for span in spans) > _newest_opset(domain):
        log.note("versions dropped, as they are opsets of another domain than the operator's", claim.op)
        return variant
    if claim.meaning == "since":
        spans = tuple(Span(span.low) if span.low == span.high else span for span in spans)
    return replace(variant, opsets=spans)


@cache
def _newest_opset(domain: str) -> float:
    """Of a standard domain; any other has no known end."""
    from onnxcov.operators.schemas import all_schemas

    versions = (
        history[-1].since_version for history in all_schemas().values() if history[0].domain == domain
    )
    return max(versions, default=math.inf)
