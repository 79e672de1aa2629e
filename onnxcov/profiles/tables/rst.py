"""The grid, simple, list and CSV tables of a reStructuredText file."""

import re
from collections.abc import Iterator
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser, states

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.profiles.tables.documents import (
    MAX_MARKUP_CHARACTERS,
    Document,
    MergedCell,
    check_size,
    make_grid,
    unmerged,
)
from onnxcov.profiles.tables.prose import Outline

MAX_LINES = 10_000
MAX_LINE_CHARACTERS = 2_000
MAX_ROW_LINES = 300
_PIECE_LINES = 50

_TABLE = re.compile(r"^ *(?:\+-[-+]*\+|=+(?: +=+)+) *$|^ *\.\. (?:list|csv)-table::", re.MULTILINE)
_BORDER = re.compile(r" *\+-[-+]*\+ *")
_UNKNOWN_ROLE = re.compile(r":[\w:.-]{1,40}:`([^`<]*)[^`]*`")


def has_rst_table(text: str) -> bool:
    return bool(_TABLE.search(text))


def parse_rst(text: str) -> Document | None:
    if not has_rst_table(text):
        return None
    tables: list[tuple[str, list[list[str]], str]] = []
    prose: list[str] = []
    title, outline = "", Outline()
    above = None
    for node in _blocks(_doctree("\n".join(_in_pieces(text.split("\n"))))):
        if isinstance(node, nodes.table):
            rows = list(_rows(node))
            if isinstance(above, nodes.table) and not node.next_node(nodes.thead):
                tables[-1][1].extend(rows)
            else:
                caption = node[0].astext() if isinstance(node[0], nodes.title) else title
                tables.append((caption, rows, prose[-1] if isinstance(above, nodes.paragraph) else ""))
        elif isinstance(node, nodes.system_message):
            if re.match(r'Malformed table|Error .* "(list|csv)-table"', fault := node[0].astext()):
                raise OnnxcovError(f"reStructuredText: {' '.join(fault.split())[:200]}")
            continue
        else:
            prose.append(node.astext())
            if isinstance(node, nodes.title):
                title = outline.title(_depth(node), prose[-1][:200])
        above = node
    return Document("reStructuredText", tuple(make_grid(*table) for table in tables), tuple(prose))


def _in_pieces(lines: list[str]) -> Iterator[str]:
    """The lines, with long grid tables cut at their borders: docutils is quadratic in their height."""
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise OnnxcovError(
            f"reStructuredText is limited to {MAX_LINES:,} lines of {MAX_LINE_CHARACTERS:,} characters"
        )
    height = cells = 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        yield line
        height = height + 1 if line.lstrip().startswith(("+", "|")) else 0
        if height:
            columns = line.count("|") + line.count("+")
            cells += columns
            check_size(columns, cells)
        if height > _PIECE_LINES and _BORDER.fullmatch(line) and following.lstrip().startswith("|"):
            yield from ("", line)
            height = 1
        if height > _PIECE_LINES + MAX_ROW_LINES:
            raise OnnxcovError(f"a table row is higher than the limit of {MAX_ROW_LINES} lines")


def _doctree(text: str) -> nodes.document:
    """Parsed but not transformed, so that substitutions are never expanded."""
    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = settings.warning_stream = False
    settings.syntax_highlight = "none"
    settings.report_level = settings.halt_level = 5
    inliner: Any = states.Inliner()  # it cannot be subclassed: its patterns come from vars() of its class
    parse = inliner.parse
    inliner.parse = lambda source, *context: (
        ([nodes.Text(source)], []) if len(source) > MAX_MARKUP_CHARACTERS else parse(source, *context)
    )
    document = utils.new_document("table", settings)
    try:
        Parser(inliner=inliner).parse(text, document)
    except Exception as error:  # docutils meets damaged or deeply nested text with errors of any kind
        raise OnnxcovError(f"not readable as reStructuredText ({cause_of(error)})") from None
    return document


def _blocks(parent: nodes.Element) -> Iterator[nodes.Element]:
    for node in parent.children:
        if isinstance(node, nodes.table | nodes.system_message | nodes.title | nodes.paragraph):
            yield node
        elif isinstance(node, nodes.Element):
            yield from _blocks(node)


def _depth(node: nodes.Element) -> int:
    return 0 if node.parent is None else 1 + _depth(node.parent)


def _rows(table: nodes.table) -> Iterator[list[str]]:
    groups = (group for group in table.children if isinstance(group, nodes.tgroup))
    rows = (row for group in groups for section in group.children for row in section.children)
    return unmerged(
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
