"""The `<table>` elements of a Markdown or HTML file."""

import html
import re
from collections.abc import Iterator

from onnxcov.profiles.tables.documents import Document, Grid, MergedCell, make_grid, one_line, unmerged
from onnxcov.profiles.tables.prose import Outline

# html.parser takes quadratic time on unclosed tags, and no more than a flat run of tags is needed.
_TAG = re.compile(r"<(/?)([a-zA-Z]\w*+)([^<>]*+)>")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_TABLE = re.compile(r"<table\b[^<>]*+>(.*?)(?:</table>|\Z)", re.DOTALL | re.IGNORECASE)
_HEADING = re.compile(r"^(#+) (.*)|<h([1-6])[^<>]*+>(.{,200}?)</h", re.MULTILINE | re.IGNORECASE)
_PARAGRAPH = re.compile(r"\n\n|<p\b[^<>]*+>|</h[1-6]>", re.IGNORECASE)
_ROW = re.compile(r"<tr\b[^<>]*+>", re.IGNORECASE)
_CELL = re.compile(r"<t[dh]\b([^<>]*+)>", re.IGNORECASE)
_TAG_TEXT = {"br": "\n", "li": "\n", "p": "\n", "sup": "^"}


def has_html_table(text: str) -> bool:
    return "<table" in text.lower()


def parse_html(text: str) -> Document | None:
    if not has_html_table(text):
        return None
    pieces = _TABLE.split(_HIDDEN.sub("", text))
    grids: list[Grid] = []
    title, outline = "", Outline()
    for before, table in zip(pieces[::2], pieces[1::2], strict=False):
        for found in _HEADING.finditer(before):
            level = len(found[1]) if found[1] else int(found[3])
            title = outline.title(level, _plain(found[2] or found[4] or ""))
        above = _plain(_PARAGRAPH.split(before.rstrip()[-1000:])[-1])
        grids.append(make_grid(title, list(unmerged(map(_cells, _ROW.split(table)[1:]))), above))
    prose = (_plain(paragraph) for piece in pieces[::2] for paragraph in piece.split("\n\n"))
    return Document("HTML", tuple(grids), tuple(prose))


def tag_text(name: str) -> str:
    """What an opening tag leaves in plain text."""
    return _TAG_TEXT.get(name.lower(), "")


def _plain(markup: str) -> str:
    text = _TAG.sub(lambda tag: "" if tag[1] else tag_text(tag[2]), one_line(markup))
    return html.unescape(re.sub(r"&#\d{9,}", "", text))  # int() refuses very long numbers


def _cells(row: str) -> Iterator[MergedCell]:
    parts = _CELL.split(row)[1:]
    for attributes, markup in zip(parts[::2], parts[1::2], strict=True):
        yield MergedCell(_plain(markup), _span("colspan", attributes), _span("rowspan", attributes))


def _span(name: str, attributes: str) -> int:
    found = re.search(rf"{name}=[\"']?(\d{{1,3}})", attributes, re.IGNORECASE)
    return int(found[1]) if found else 1
