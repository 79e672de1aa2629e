"""Operators that a document lists without a table: as bullets, or as a paragraph of names."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from onnxcov.backends.tables.claims import Claim, Log, Table
from onnxcov.backends.tables.documents import MAX_MARKUP_CHARACTERS, check_size, one_line
from onnxcov.backends.tables.marks import parse_mark
from onnxcov.backends.tables.names import is_known, parse_names, read_names
from onnxcov.backends.tables.prose import is_side_matter, speaks_of_lack
from onnxcov.backends.tables.source import Source

_SUFFIXES = (".md", ".markdown", ".mdx", ".rst")
_BULLET = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s++")
_HEADING = re.compile(r"#++ (.*)|(.+)\n(?:===|---|\*\*\*|~~~|\^\^\^)[-=*~^]*+ *+$")
_MARKUP = re.compile(r"\]\([^()]*+\)| <[^<>]*+>`_*+|[*`\[\]]")
_REMARK = re.compile(r" ?\(|: | [-\N{EN DASH}\N{EM DASH}] ")


class Item(NamedTuple):
    names: str
    remark: str = ""


class Listing(NamedTuple):
    items: list[Item]
    lacking: bool


def find_prose_lists(source: Source) -> list[Table]:
    if source.path.suffix.lower() not in _SUFFIXES or source.is_document:
        return []
    listings, prose = [], []
    title = lead = ""
    for kind, lines in _blocks(source.text):
        if kind == "heading":
            title, lead = lines[0], ""
        elif items := _bullets(lines) if kind == "bullets" else _names(lines):
            if not is_side_matter(title):
                listings.append(Listing(items, speaks_of_lack(title) or speaks_of_lack(lead)))
        else:
            prose.append("\n".join(lines))
            lead = one_line(prose[-1]).rpartition(". ")[2]
    return [Table("", "lists in running text", partial(_read, listings), prose=prose)] if listings else []


def _blocks(text: str) -> Iterator[tuple[str, list[str]]]:
    check_size(1, text.count("\n") + text.count(","))
    # A heading stands apart even with no blank line below it.
    for paragraph in re.split(r"\n[ \t]*+\n|^(#++ .*)", text, flags=re.MULTILINE):
        if not (paragraph := (paragraph or "").strip("\n")):
            continue
        if heading := _HEADING.search(paragraph[:400]) if paragraph.count("\n") < 3 else None:
            yield "heading", [heading[1] or heading[2] or ""]
            continue
        for is_bullet, lines in groupby(paragraph.split("\n"), key=lambda line: bool(_BULLET.match(line))):
            yield "bullets" if is_bullet else "paragraph", list(lines)


def _bullets(lines: list[str]) -> list[Item]:
    """`Pad`, `Pad (constant mode)`, `Pad: constant mode` or `Activations: Relu, Tanh`."""
    items = []
    for line in lines:
        text = _MARKUP.sub("", _BULLET.sub("", line[:MAX_MARKUP_CHARACTERS], count=1)).strip()
        head, *rest = _REMARK.split(text, maxsplit=1)
        tail = rest[0].removesuffix(")") if rest else ""
        items.append(Item(tail) if not is_known(head) and is_known(tail) else Item(head, tail))
    return items if 2 * sum(is_known(item.names) for item in items) > len(items) else []


def _names(lines: list[str]) -> list[Item]:
    words = [word.strip(" .") for word in re.split(r"[,\n]|\band\b", _MARKUP.sub("", "\n".join(lines)))]
    words = [word for word in words if word]
    if all(parse_names(word) and not word.islower() and not parse_mark(word) for word in words):
        return [Item(word) for word in words] if 2 * sum(map(is_known, words)) > len(words) else []
    return []


def _read(listings: list[Listing], log: Log) -> list[Claim]:
    claims = []
    for items, lacking in listings:
        for text, remark in items:
            if not (names := read_names(text, "", log)):
                log.warn("items skipped, as they name no operator", text)
            mark = parse_mark(remark)
            for name in names:
                if lacking or (mark and mark.status == "no"):
                    log.note("listed as not supported", name.op)
                    claims.append(Claim(name.op, "no"))
                else:
                    claims.append(
                        Claim(name.op, "partial" if remark else "full", name.spans, restriction=remark)
                    )
    return claims
