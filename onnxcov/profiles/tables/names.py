"""Operator names as tables write them: with links, suffixes, footnotes and slips of case."""

import re
from functools import lru_cache
from typing import NamedTuple

from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.operators.resolver import KNOWN, is_name, lookup
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.claims import Log

MAX_NAME_CHARACTERS = 4_000


_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\^\S*|[*†‡¹²³`]")
_NAME = re.compile(r"([A-Za-z_][\w.:]*)(?:-v?(\d{1,3}))?", re.ASCII)
_RANK_SUFFIX = re.compile(r"(.+?)_?[123][dD]")


class Name(NamedTuple):
    op: str
    written: str
    version: int | None = None
    """The 7 of `Add-7`."""
    one_rank: bool = False
    """Whether it names a part of the operator, as `Conv2d` does."""

    @property
    def spans(self) -> tuple[Span, ...] | None:
        return (Span(self.version, self.version),) if self.version else None


@lru_cache(maxsize=1 << 12)
def is_known(cell: str) -> bool:
    return any(name.op in KNOWN for name in parse_names(cell))


def parse_names(cell: str, domain: str = "") -> list[Name]:
    """The operators that a cell names; none if it holds anything else."""
    if len(cell) > MAX_NAME_CHARACTERS:
        return []
    text = _ASIDE.sub(" ", cell).strip()
    if (whole := _parse_name("".join(text.split()), domain)) and (
        whole.op in KNOWN or len(text.split()) == 1
    ):
        return [whole]  # also a name that was wrapped, or typed as words
    names = [
        _parse_name(part.strip(), domain)
        for part in re.split(r"[,/\n\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH COMMA}]", text)
        if part.strip()
    ]
    found = [name for name in names if name]
    if len(found) == len(names) and any(name.op in KNOWN for name in found):
        return found
    return [whole] if whole and " " not in text else []


def _parse_name(text: str, domain: str) -> Name | None:
    found = _NAME.fullmatch(text)
    if not found:
        return None
    written, version = found[1], int(found[2]) if found[2] else None
    qualified = "." in written or ":" in written
    op = parse_operator(written if qualified or not domain else f"{domain}.{written}")
    if not is_name(op) or not split_operator(op)[1] or parse_operator(op) != op:
        return None
    stem = _RANK_SUFFIX.fullmatch(op)
    for spelling in (op, stem[1]) if stem else (op,):
        if match := lookup(f"ai.onnx.{spelling}" if (qualified or domain) and "." not in op else spelling):
            return Name(match, written, version, one_rank=spelling != op)
    return Name(op, written, version)


def read_names(cell: str, domain: str, log: Log) -> list[Name]:
    """As `parse_names`, with a note on each name that is not taken as written."""
    names = parse_names(cell, domain)
    for name in names:
        bare = split_operator(parse_operator(name.written))[1]
        if bare != split_operator(name.op)[1]:
            log.note("names respelt", f"{bare} as {name.op}")
        elif not domain and bare == name.written != name.op:
            log.note("names given their domain", name.op)
    return names
