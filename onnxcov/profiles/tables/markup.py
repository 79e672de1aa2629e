"""Parsers that give a `Document`: Markdown, HTML, reStructuredText and delimited text."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser, directives, states
from docutils.parsers.rst.directives.tables import CSVTable
from markdown_it import MarkdownIt
from markdown_it.token import Token

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.sheets import SEPARATORS, first_rows, split_rows
from onnxcov.profiles.tables.cells import is_known
from onnxcov.profiles.tables.documents import (
    MAX_MARKUP_CHARACTERS,
    Document,
    Grid,
    MergedCell,
    Outline,
    check_size,
    lone_cell,
    make_grid,
    unmerged,
)
from onnxcov.profiles.tables.entries import Allowance, TableError, one_line

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_RULE_CELL = re.compile(r"\s*:?-+:?\s*")
_PIPE = re.compile(r"(?<!\\)\|")
_STRUCK = re.compile(r"~~[^~]++~~")
_MARKUP = re.compile(r"[*_`\[<&\\]")

# html.parser takes quadratic time on unclosed tags, and no more than a flat run of tags is needed.
_TAG = re.compile(r"<(/?)([a-zA-Z]\w*+)([^<>]*+)>")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_HTML_TABLE = re.compile(r"<table\b[^<>]*+>(.*?)(?:</table>|\Z)", re.DOTALL | re.IGNORECASE)
_HEADING = re.compile(r"^(#+) (.*)|<h([1-6])[^<>]*+>(.{,200}?)</h", re.MULTILINE | re.IGNORECASE)
_PARAGRAPH = re.compile(r"\n\n|<p\b[^<>]*+>|</h[1-6]>", re.IGNORECASE)
_ROW = re.compile(r"<tr\b[^<>]*+>", re.IGNORECASE)
_CELL = re.compile(r"<t[dh]\b([^<>]*+)>", re.IGNORECASE)
# What an opening tag leaves in plain text.
_TAG_TEXT = {"br": "\n", "li": "\n", "p": "\n", "sup": "^"}

MAX_RST_LINES = 10_000
MAX_LINE_CHARACTERS = 2_000
MAX_ROW_LINES = 300
_PIECE_LINES = 50

_RST_TABLE = re.compile(r"^ *(?:\+-[-+]*\+|=+(?: +=+)+) *$|^ *\.\. (?:list|csv)-table::", re.MULTILINE)
_BORDER = re.compile(r" *\+-[-+]*\+ *")
_UNKNOWN_ROLE = re.compile(r":[\w:.-]{1,40}:`([^`<]*+)[^`]*+`")

_SAMPLE_ROWS = 200


def parse_markup(text: str, allowance: Allowance) -> Document | None:
    """The markup is recognised by content: people save tables under any extension."""
    embedded = _parse_html(text, allowance)
    html_grids = embedded.grids if embedded else ()
    for parse in (_parse_markdown, partial(_parse_rst, allowance=allowance)):
        if (document := parse(text)) and document.grids:
            return replace(document, grids=document.grids + html_grids)
    return embedded if html_grids else None


def _parse_markdown(text: str) -> Document | None:
    if not any(map(_is_rule, text.split("\n"))):
        return None
    # Without the rules for lists, quotes and indented code nothing nests, and an indented table is found.
    blocks = MarkdownIt("zero").enable(["table", "heading", "lheading", "fence", "reference"])
    blocks.disable("inline")
    inline = MarkdownIt("commonmark", {"maxNesting": 4})
    references: dict[str, Any] = {}
    tokens = blocks.parse("\n".join(_fixed_lines(_COMMENT.sub("", text))), references)

    @cache
    def plain(source: str) -> str:
        if len(source) > MAX_MARKUP_CHARACTERS or not _MARKUP.search(source):
            return source
        return "".join(map(_token_text, inline.parseInline(source, references)[0].children or ()))

    grids: list[Grid] = []
    prose: list[str] = []
    rows: list[list[str]] = []
    title = above = ""
    outline = Outline()
    for token, following in zip(tokens, tokens[1:] + tokens[-1:], strict=True):
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(plain(_without_struck(following.content)))
        elif token.type == "table_close":
            grids.append(make_grid(title, rows, above))
            rows, above = [], ""
        elif token.type == "heading_open":
            prose.append(plain(following.content))
            title, above = outline.title(int(token.tag[1]), prose[-1][:200]), ""
        elif token.type == "paragraph_open":
            prose.append(above := plain(following.content))
    return Document("Markdown", tuple(grids), tuple(prose))


def _without_struck(cell: str) -> str:
    """A cell that is struck out whole says no. Left empty, it would continue the row above."""
    rest, struck = _STRUCK.subn("", cell)
    return rest.strip(" ,") or "-" if struck else cell


def _pipe_cells(line: str) -> list[str]:
    return _PIPE.split(line.strip().removeprefix("|").removesuffix("|"))


def _is_rule(line: str) -> bool:
    return "|" in line and "-" in line and all(map(_RULE_CELL.fullmatch, _pipe_cells(line)))


def _fixed_lines(text: str) -> Iterator[str]:
    """The lines, with two mistakes fixed that lose rows: a gap in a table, a rule of the wrong width."""
    lines = text.split("\n")
    width = cells = 0
    after_gap = False
    previous = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line.strip():
            after_gap, previous = True, ""
            continue
        goes_on = width and line.lstrip().startswith("|") and not _is_rule(following)
        if (after_gap and not goes_on) or line.startswith("#"):
            width = 0
            yield ""
        if "|" in previous and _is_rule(line):
            width = max(width, len(_pipe_cells(previous)))
            line = "|-" * len(_pipe_cells(previous)) + "|"
        cells += max(width, line.count("|"))
        check_size(width, cells)
        after_gap, previous = False, line
        yield line


def _token_text(token: Token) -> str:
    if token.type == "html_inline":
        tag = re.match(r"<(\w*)", token.content)
        return _TAG_TEXT.get(tag[1].lower(), "") if tag else ""
    return "\n" if token.type.endswith("break") else token.content


def _parse_html(text: str, allowance: Allowance) -> Document | None:
    if "<table" not in text.lower():
        return None
    pieces = _HTML_TABLE.split(_HIDDEN.sub("", text))
    grids: list[Grid] = []
    title, outline = "", Outline()
    for before, table in zip(pieces[::2], pieces[1::2], strict=False):
        for found in _HEADING.finditer(before):
            level = len(found[1]) if found[1] else int(found[3])
            title = outline.title(level, _html_text(found[2] or found[4] or ""))
        above = _html_text(_PARAGRAPH.split(before.rstrip()[-1000:])[-1])
        rows = unmerged(map(_html_cells, _ROW.split(table)[1:]), allowance)
        grids.append(make_grid(title, list(rows), above))
    prose = (_html_text(paragraph) for piece in pieces[::2] for paragraph in piece.split("\n\n"))
    return Document("HTML", tuple(grids), tuple(prose))


def _html_text(markup: str) -> str:
    text = _TAG.sub(lambda tag: "" if tag[1] else _TAG_TEXT.get(tag[2].lower(), ""), one_line(markup))
    return html.unescape(re.sub(r"&#\d{9,}", "", text))  # int() says_no very long numbers


def _html_cells(row: str) -> Iterator[MergedCell]:
    parts = _CELL.split(row)[1:]
    for attributes, markup in zip(parts[::2], parts[1::2], strict=True):
        yield MergedCell(
            _html_text(markup), _cell_span("colspan", attributes), _cell_span("rowspan", attributes)
        )


def _cell_span(name: str, attributes: str) -> int:
    found = re.search(rf"{name}=[\"']?(\d{{1,3}})", attributes, re.IGNORECASE)
    return int(found[1]) if found else 1


def _parse_rst(text: str, allowance: Allowance) -> Document | None:
    if not _RST_TABLE.search(text):
        return None
    tables: list[tuple[str, list[list[str]], str]] = []
    prose: list[str] = []
    title, outline = "", Outline()
    above = None
    for node in _blocks(_doctree("\n".join(_in_pieces(text.split("\n"), allowance)), allowance)):
        if isinstance(node, nodes.table):
            rows = list(unmerged(_rst_rows(node), allowance))
            if isinstance(above, nodes.table) and not node.next_node(nodes.thead):
                tables[-1][1].extend(rows)
            else:
                caption = node[0].astext() if isinstance(node[0], nodes.title) else title
                tables.append((caption, rows, prose[-1] if isinstance(above, nodes.paragraph) else ""))
        elif isinstance(node, nodes.system_message):
            if re.match(r'Malformed table|Error .* "(list|csv).table"', fault := node[0].astext()):
                fault = fault.replace(_BoundedCsvTable.NAME, "csv-table")
                raise TableError(f"reStructuredText: {' '.join(fault.split())[:200]}")
            continue
        else:
            prose.append(node.astext())
            if isinstance(node, nodes.title):
                title = outline.title(_depth(node), prose[-1][:200])
        above = node
    return Document("reStructuredText", tuple(make_grid(*table) for table in tables), tuple(prose))


def _in_pieces(lines: list[str], allowance: Allowance) -> Iterator[str]:
    """The lines, with long grid tables cut at their borders: docutils is quadratic in their height."""
    if len(lines) > MAX_RST_LINES or max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise TableError(
            f"reStructuredText is limited to {MAX_RST_LINES:,} lines of {MAX_LINE_CHARACTERS:,} characters"
        )
    height = cells = widest = 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        yield line
        if line.rstrip().endswith("="):  # the border of a simple table, whose short rows are filled up
            widest = max(widest, sum(not word.strip("=") for word in line.split()))
            check_size(widest, cells)
        allowance.spend(items=widest)
        height = height + 1 if line.lstrip().startswith(("+", "|")) else 0
        if height:
            columns = line.count("|") + line.count("+")
            cells += columns
            check_size(columns, cells)
        if height > _PIECE_LINES and _BORDER.fullmatch(line) and following.lstrip().startswith("|"):
            yield from ("", line)
            height = 1
        if height > _PIECE_LINES + MAX_ROW_LINES:
            raise TableError(f"a table row is higher than the limit of {MAX_ROW_LINES} lines")


class _BoundedCsvTable(CSVTable):
    """Under a name of its own, as docutils has one registry for the whole process."""

    NAME = "csv_table"  # of the same length, so that a grid around it stays aligned

    def extend_short_rows_with_empty_cells(self, columns: int, parts: Any) -> None:
        check_size(columns, cells := columns * sum(map(len, parts)))
        self.state.document.settings.allowance.spend(items=cells)
        super().extend_short_rows_with_empty_cells(columns, parts)


directives.register_directive(_BoundedCsvTable.NAME, _BoundedCsvTable)


def _doctree(text: str, allowance: Allowance) -> nodes.document:
    """Parsed but not transformed, so that substitutions are never expanded."""
    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = settings.warning_stream = False
    settings.syntax_highlight = "none"
    settings.allowance = allowance
    settings.report_level = settings.halt_level = 5
    inliner: Any = states.Inliner()  # it cannot be subclassed: its patterns come from vars() of its class
    parse = inliner.parse
    inliner.parse = lambda source, *context: (
        ([nodes.Text(source)], []) if len(source) > MAX_MARKUP_CHARACTERS else parse(source, *context)
    )
    document = utils.new_document("table", settings)
    try:
        Parser(inliner=inliner).parse(re.sub("(?i)csv-table(?= ?::)", _BoundedCsvTable.NAME, text), document)
    except TableError:
        raise
    except Exception as error:  # docutils meets damaged or deeply nested text with errors of any kind
        raise TableError(f"not readable as reStructuredText ({cause_of(error)})") from None
    return document


def _blocks(parent: nodes.Element) -> Iterator[nodes.Element]:
    for node in parent.children:
        if isinstance(node, nodes.table | nodes.system_message | nodes.title | nodes.paragraph):
            yield node
        elif isinstance(node, nodes.Element):
            yield from _blocks(node)


def _depth(node: nodes.Element) -> int:
    return 0 if node.parent is None else 1 + _depth(node.parent)


def _rst_rows(table: nodes.table) -> Iterator[list[MergedCell]]:
    groups = (group for group in table.children if isinstance(group, nodes.tgroup))
    rows = (row for group in groups for section in group.children for row in section.children)
    return (
        [
            MergedCell(_entry_text(entry), 1 + entry.get("morecols", 0), 1 + entry.get("morerows", 0))
            for entry in row.children
            if isinstance(entry, nodes.entry)
        ]
        for row in rows
    )


def _entry_text(entry: nodes.entry) -> str:
    for message in list(entry.findall(nodes.system_message)):
        message.children = []
    parts = (child.astext() for child in entry.children if not isinstance(child, nodes.system_message))
    # A lone `-` or `*` is parsed as an empty list.
    text = "\n".join(parts) or "".join(item["bullet"] for item in entry.findall(nodes.bullet_list))
    return _UNKNOWN_ROLE.sub(r"\1", text)


def parse_delimited(path: Path, text: str) -> Document:
    """The sheet, under the separator that sets most operator names apart."""
    scores = {separator: _score(path, text, separator) for separator in SEPARATORS}
    separator = max(scores, key=scores.__getitem__)
    if not scores[separator]:
        return Document("text", (), ())
    rows = [cells for _, cells in split_rows(path, text, separator)]
    grid = make_grid("", [cells for cells in rows if not cells[0].startswith("#") or any(cells[1:])])
    return Document("delimited text", (grid,), tuple(filter(None, map(lone_cell, rows))))


def _score(path: Path, text: str, separator: str) -> int:
    try:
        sample = [cells for _, cells in first_rows(split_rows(path, text, separator), _SAMPLE_ROWS)]
    except OnnxcovError:  # a quote that only this separator leaves open
        return 0
    split = [cells for cells in sample if len(cells) > 1]
    return sum(1 + any(map(is_known, cells)) for cells in split)
