"""Inputs that stand for text files and workbooks, and the project's own texts to start from.

An input's first byte picks the file's ending. A workbook is given as the XML of its parts, since a change
to a zip file would only break its checksum.
"""

import ast
import csv
import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent
from xml.sax.saxutils import escape

from onnxcov.base.workbooks import is_workbook

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
ENDINGS = (".txt", ".md", ".csv", ".tsv", ".py", ".yaml", ".json", ".xlsx", ".baseline")
EXCERPT_CHARACTERS = 900

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_PARTS = {
    "xl/worksheets/1.xml": f"<worksheet {_MAIN}>%b</worksheet>",
    "xl/sharedStrings.xml": f"<sst {_MAIN}>%b</sst>",
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">%b</workbook>',
    "xl/styles.xml": f"<styleSheet {_MAIN}>%b</styleSheet>",
}
_FIXED_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/xl/sharedStrings.xml" ContentType="{_TYPE}.sharedStrings+xml"/></Types>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="1" Type="{_RELATIONS}/worksheet" Target="worksheets/1.xml"/></Relationships>',
}
_OTHER_PARTS = (
    "<si><t>yes</t></si><si><r><t>Co</t></r><r><t>nv</t></r></si>",
    '<bookViews><workbookView activeTab="0"/></bookViews>'
    '<sheets><sheet name="a" sheetId="1" r:id="1"/></sheets>',
    '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>',
)


def sample(ending: str, text: str) -> bytes:
    return bytes([ENDINGS.index(ending)]) + text.encode(errors="ignore")


def ending_of(data: bytes) -> str:
    return ENDINGS[data[0] % len(ENDINGS) if data else 0]


@contextmanager
def as_file(data: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"fuzzed{ending_of(data)}")
        path.write_bytes(_zipped(data[1:]) if is_workbook(path) and data[1:3] != b"PK" else data[1:])
        yield path


def _zipped(parts: bytes) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in _FIXED_PARTS.items():
            archive.writestr(name, text)
        for (name, frame), part in zip(_PARTS.items(), parts.split(b"\f"), strict=False):
            archive.writestr(name, frame.encode() % part)
    return content.getvalue()


def workbook_sample(text: str, *, zipped: bool = False) -> bytes:
    """Of a few rows of CSV."""

    def cell(place: str, value: str) -> str:
        if value.isdecimal() or value == "yes":
            kind, number = ("s", 0) if value == "yes" else ("n", value)
            return f'<c r="{place}" t="{kind}" s="0"><v>{number}</v></c>'
        return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'

    rows = []
    for number, row in enumerate(csv.reader(text.splitlines()), 1):
        cells = (cell(f"{column}{number}", value) for column, value in zip("ABCDEFGHI", row, strict=False))
        rows.append(f'<row r="{number}">{"".join(cells)}</row>\n')
    sheet = f'<dimension ref="A1:I9"/><sheetData>\n{"".join(rows)}</sheetData>'
    data = sample(".xlsx", "\f".join((sheet, *_OTHER_PARTS)))
    return data[:1] + _zipped(data[1:]) if zipped else data


def strings_in(*patterns: str) -> list[str]:
    """The short strings in these Python files of the project."""
    trees = (ast.parse(path.read_bytes()) for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    values = (node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [*dict.fromkeys(dedent(text) for text in values if isinstance(text, str) and 0 < len(text) < 2500)]


def examples_in(page: str, language: str) -> list[str]:
    return re.findall(rf"(?ms)^```{language}\b[^\n]*\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"))


def excerpts(text: str, head: str, most: int = 4) -> Iterator[str]:
    """Runs of whole lines from all over a long file, each below the lines up to the pattern `head`."""
    found = re.search(f"(?m){head}.*\n", text)
    start = found.end() if found else 0
    above = text[text.rfind("\n", 0, max(start - EXCERPT_CHARACTERS, 0)) + 1 : start]
    runs = re.findall(rf"(?s).{{1,{EXCERPT_CHARACTERS}}}\n", text[start:])
    yield from (above + run for run in runs[:: len(runs) // most + 1])
