"""Operators listed without a table: as a task list, as bullets, or as a paragraph of names."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from onnxcov.profiles.tables.cells import is_known, parse_names, read_names
from onnxcov.profiles.tables.documents import (
    MAX_MARKUP_CHARACTERS,
    Outline,
    check_size,
    is_own_layers_heading,
    is_secondary_table,
    last_sentence,
    lists_unsupported,
)
from onnxcov.profiles.tables.entries import ImportLog, Status, Table, TableEntry
from onnxcov.profiles.tables.marks import parse_mark, says_no, says_unlimited
from onnxcov.profiles.tables.table_file import TableFile

_SUFFIXES = (".md", ".markdown", ".mdx", ".rst")
_BULLET = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s++")
_HEADING = re.compile(r"(#++) (.*)|(.+)\n(===|---|\*\*\*|~~~|\^\^\^)[-=*~^]*+ *+$")
_MARKUP = re.compile(r"\]\([^()]*+\)| <[^<>]*+>`_*+|[*`\[\]]")
_REMARK = re.compile(
    r" ?[(\N{FULLWIDTH LEFT PARENTHESIS}]|: |\N{FULLWIDTH COLON}| [-\N{EN DASH}\N{EM DASH}] "
)

_TASK = re.compile(r"^ *(?:[-*+]|\d+[.)]) \[([ xX])\] +(?:\d+\. )?(.+)", re.MULTILINE)


class Item(NamedTuple):
    names: str
    remark: str = ""


class Listing(NamedTuple):
    items: list[Item]
    title: str
    intro: str


def find_prose_lists(file: TableFile) -> list[Table]:
    if file.path.suffix.lower() not in _SUFFIXES or file.is_document:
        return []
    listings, prose = [], []
    title = intro = ""
    for kind, lines in _blocks(file.text):
        if kind == "heading":
            title, intro = lines[0], ""
        elif items := _bullets(lines) if kind == "bullets" else _names(lines):
            if not is_secondary_table(title) and not is_own_layers_heading(title):
                listings.append(Listing(items, title, intro))
        else:
            prose.append("\n".join(lines))
            intro = last_sentence(prose[-1])
    return [Table("", "lists in running text", partial(_read, listings), prose=prose)] if listings else []


def _blocks(text: str) -> Iterator[tuple[str, list[str]]]:
    outline = Outline()
    check_size(1, text.count("\n") + text.count(","))
    # A heading stands apart even with no blank line below it.
    for paragraph in re.split(r"\n[ \t]*+\n|^(#++ .*)", text, flags=re.MULTILINE):
        if not (paragraph := (paragraph or "").strip("\n")):
            continue
        if heading := _HEADING.search(paragraph[:400]) if paragraph.count("\n") < 3 else None:
            # Which underline means which level is the author's choice; `=` is nearly always the highest.
            level = len(heading[1]) if heading[1] else 1 + (heading[4] != "===")
            yield "heading", [outline.title(level, heading[2] or heading[3] or "")]
            continue
        for is_bullet, lines in groupby(paragraph.split("\n"), key=lambda line: bool(_BULLET.match(line))):
            yield "bullets" if is_bullet else "paragraph", list(lines)


def _parse_item(line: str) -> Item:
    """`Pad`, `Pad (constant mode)`, `Pad: constant mode` or `Activations: Relu, Tanh`."""
    text = _MARKUP.sub("", line[:MAX_MARKUP_CHARACTERS]).strip()
    head, *rest = _REMARK.split(text, maxsplit=1)
    tail = re.sub(r"[)\N{FULLWIDTH RIGHT PARENTHESIS}]$", "", rest[0]) if rest else ""
    return Item(tail) if not is_known(head) and is_known(tail) else Item(head, tail)


def _item_entries(item: Item, lacking: bool, log: ImportLog) -> list[TableEntry]:
    if not (names := read_names(item.names, "", log)):
        log.warn("items skipped, as they name no operator", item.names)
    mark = parse_mark(item.remark)
    if lacking or (mark and mark.status == "no") or says_no(item.remark):
        for name in names:
            log.note("listed as not supported", name.op)
        return [TableEntry(name.op, "no") for name in names]
    status: Status = "partial" if item.remark and not says_unlimited(item.remark) else "full"
    return [TableEntry(name.op, status, name.spans, restriction=item.remark) for name in names]


def _bullets(lines: list[str]) -> list[Item]:
    items = [_parse_item(_BULLET.sub("", line, count=1)) for line in lines]
    return items if 2 * sum(is_known(item.names) for item in items) > len(items) else []


def _names(lines: list[str]) -> list[Item]:
    words = [word.strip(" .") for word in re.split(r"[,\n]|\band\b", _MARKUP.sub("", "\n".join(lines)))]
    words = [word for word in words if word]
    if all(parse_names(word) and not word.islower() and not parse_mark(word) for word in words):
        return [Item(word) for word in words] if 2 * sum(map(is_known, words)) > len(words) else []
    return []


def _read(listings: list[Listing], log: ImportLog) -> list[TableEntry]:
    entries = []
    for items, title, intro in listings:
        lacking = lists_unsupported(title, intro, log)
        entries += [entry for item in items for entry in _item_entries(item, lacking, log)]
    return entries


def find_checklist(file: TableFile) -> list[Table]:
    tasks = [(tick, _task_item(text)) for tick, text in _TASK.findall(file.text)]

    def read(log: ImportLog) -> list[TableEntry]:
        return [entry for tick, item in tasks for entry in _item_entries(item, tick == " ", log)]

    is_of_operators = 2 * sum(is_known(item.names) for _, item in tasks) > len(tasks)
    return [Table("", "a task list", read)] if is_of_operators and not file.is_document else []


def _task_item(text: str) -> Item:
    """A name may be followed by any words, such as who took the task."""
    item = _parse_item(text)
    return item if parse_names(item.names) else Item(item.names.partition(" ")[0].rstrip(",."))
