"""The pipe tables of a Markdown file."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from onnxcov.profiles.tables.documents import MAX_MARKUP_CHARACTERS, Document, Grid, check_size, make_grid
from onnxcov.profiles.tables.html_tables import tag_text
from onnxcov.profiles.tables.prose import Outline

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_RULE_CELL = re.compile(r"\s*:?-+:?\s*")
_PIPE = re.compile(r"(?<!\\)\|")
_STRUCK = re.compile(r"~~[^~]++~~")
_MARKUP = re.compile(r"[*_`\[<&\\]")


def has_pipe_table(text: str) -> bool:
    return any(map(_is_rule, text.split("\n")))


def parse_markdown(text: str) -> Document | None:
    if not has_pipe_table(text):
        return None
    # Without the rules for lists, quotes and indented code nothing nests, and an indented table is found.
    blocks = MarkdownIt("zero").enable(["table", "heading", "lheading", "fence", "reference"])
    blocks.disable("inline")
    inline = MarkdownIt("commonmark", {"maxNesting": 4})
    references: dict[str, Any] = {}
    tokens = blocks.parse("\n".join(_mended_lines(_COMMENT.sub("", text))), references)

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


def _cells(line: str) -> list[str]:
    return _PIPE.split(line.strip().removeprefix("|").removesuffix("|"))


def _is_rule(line: str) -> bool:
    return "|" in line and "-" in line and all(map(_RULE_CELL.fullmatch, _cells(line)))


def _mended_lines(text: str) -> Iterator[str]:
    """The lines, with two slips mended that lose rows: a gap in a table, a rule of the wrong width."""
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
            width = max(width, len(_cells(previous)))
            line = "|-" * len(_cells(previous)) + "|"
        cells += max(width, line.count("|"))
        check_size(width, cells)
        after_gap, previous = False, line
        yield line


def _token_text(token: Token) -> str:
    if token.type == "html_inline":
        tag = re.match(r"<(\w*)", token.content)
        return tag_text(tag[1]) if tag else ""
    return "\n" if token.type.endswith("break") else token.content
