"""Ranges of whole numbers, such as versions, as profiles write them: `13`, `7-12`, `11+`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node

_SPAN = re.compile(r"(\d{1,12})(?:\s*(\+|(?:-|\u2013|\.\.|to)\s*(\d{1,12}|\*)?))?")


class Span(NamedTuple):
    """Versions or opsets from `low` to `high`, both included. No `high` means all later ones."""

    low: int
    high: int | None = None

    def holds(self, number: int) -> bool:
        return self.low <= number and (self.high is None or number <= self.high)

    def __str__(self) -> str:
        if self.high is None:
            return f"{self.low}+"
        return str(self.low) if self.low == self.high else f"{self.low}-{self.high}"


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The same numbers in the fewest spans, in order."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: span.low):
        if not joined or not (joined[-1].holds(span.low) or joined[-1].holds(span.low - 1)):
            joined.append(span)
        elif (high := joined[-1].high) is not None:
            joined[-1] = Span(joined[-1].low, None if span.high is None else max(high, span.high))
    return tuple(joined)


def spans_text(spans: Iterable[Span]) -> str:
    return ", ".join(map(str, spans))


def parse_span(text: str) -> Span | None:
    if not (found := _SPAN.fullmatch(text)):
        return None
    low, rest, high = found.groups()
    span = Span(int(low), None if rest and high in (None, "*") else int(high or low))
    return span if span.holds(span.low) else None


def read_spans(node: Node, what: str = "version") -> tuple[Span, ...]:
    spans = []
    for text in words_in(node, f"a {what}"):
        if not (span := parse_span(text)):
            raise node.error(f"{text[:40]!r} is not a {what} or a range; write it as 13, 7-12 or 11+")
        spans.append(span)
    if not spans:
        raise node.error(f"no {what} is given; write 13, 7-12 or 11+, or remove the key")
    return merged(spans)


def spans_data(spans: Iterable[Span]) -> str | int:
    """For YAML or JSON."""
    text = spans_text(spans)
    return int(text) if text.isdecimal() else text


def words_in(node: Node, what: str) -> list[str]:
    """A list's entries, or those of text with commas."""
    parts = (part.strip() for item in node.items() for part in item.text(what).split(","))
    return [part for part in parts if part]
