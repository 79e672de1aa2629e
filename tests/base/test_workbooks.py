"""Workbooks, and text as Windows saves it."""

import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import onnxcov
from fuzz.samples import as_file, workbook_sample
from onnxcov.base import workbooks
from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text


def write_workbook(name, rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    book.active = sheet = book.create_sheet("data")
    for row in rows:
        sheet.append(row)
    book.save(name)
    return name


@given(text=st.text("model,Conv 1\néñß€不支持✓"), encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_reads_as_it_was_written(tmp_path_factory, text, encoding):
    (path := tmp_path_factory.getbasetemp() / "text").write_bytes(
        f"a{text}".replace("\n", "\r\n").encode(encoding)
    )
    assert read_text(path) == f"a{text}"


def test_western_text_keeps_its_accents(tmp_path):
    (path := tmp_path / "c.csv").write_text(text := "modèle;größe\nseñor € 5", encoding="cp1252")
    assert read_text(path) == text


def test_every_sheet_may_be_a_workbook(cli):
    rows = [
        ["Our models"],
        [],
        ["Model", "Op", "Count"],
        ["a", "Conv", 2],
        ["007", "Relu", 1],
        ["007", "Erf", 1200],
    ]
    asked = "--census", write_workbook("c.xlsx", rows), "--format", "json"
    assert {op["op"]: op["nodes"] for op in cli("hist", *asked).json["ops"]} == {
        "Conv": 2,
        "Relu": 1,
        "Erf": 1200,
    }
    table = write_workbook("t.xlsx", [["Operator", "Supported"], ["Conv", "yes"], ["Relu", "no"]])
    assert [
        model["name"] for model in cli("check", *asked, "-b", table).json["models"] if model["covered"]
    ] == ["a"]
    have, weights = write_workbook("h.xlsx", [["Relu"], ["Conv"]]), write_workbook("w.xlsx", [["007", 2.5]])
    assert [
        step["op"] for step in cli("plan", *asked, "--have", have, "--weights", weights).json["steps"]
    ] == ["Erf"]


def test_text_stays_text_in_a_workbook_and_an_edited_one_is_kept(cli):
    Path("c.csv").write_text('model,op\n"=1+1",Relu\n007,Relu\n#N/A,Relu\n')
    line = "check", "--census", "c.csv", "-b", "nuphar", "-o", "out.xlsx"
    assert cli(*line).code == cli(*line).code == 0
    book = openpyxl.load_workbook("out.xlsx")
    assert sorted((cell.value, cell.data_type) for cell in book.active["B"][1:]) == [
        ("#N/A", "s"),
        ("007", "s"),
        ("=1+1", "s"),
    ]
    book.properties.lastModifiedBy = "a colleague"
    book.save("out.xlsx")
    assert cli(*line).refused("out.xlsx", "edited")
    assert cli(*line, "--format", "json").refused("--format csv")


@pytest.mark.parametrize(("size", "words"), [(10, "not a workbook"), (170 << 20, "limit")])
def test_a_bad_workbook_is_refused(cli, size, words):
    with zipfile.ZipFile("h.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(size))
    assert cli("plan", "--census", "zoo", "--have", "h.xlsx").refused("h.xlsx", words)


def read_changed(tmp_path, *changes):
    """A workbook of one cell, with these changes to the XML of its parts."""
    path = tmp_path / "changed.xlsx"
    with (
        as_file(workbook_sample("yes")) as plain,
        zipfile.ZipFile(plain) as old,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            text = old.read(name).decode()
            for change in changes:
                text = text.replace(*change)
            new.writestr(name, text)
    return read_text(path, 1 << 20)


SHEET, YES = '<sheet name="a" sheetId="1" r:id="1"/>', '<c t="s"><v>0</v></c>'
COSTLY = {
    "far cell": ("</row>", '<c r="XFD1"><v>1</v></c></row><row r="900"><c><v>1</v></c></row>', "1 MB as CSV"),
    "far row": ('<row r="1"', '<row r="99999999999"', "spans more than the limit"),
    "compressed": ("<cellXfs>", "<cellXfs>" + "<xf/>" * 1_000_000, "unpacks to more than the limit of 1 MB"),
    "shared part": (SHEET, SHEET * 9, "not a workbook"),
    "entities": ("<sst", f'<!--{" " * 9000}--><!DOCTYPE sst [<!ENTITY a "b">]><sst', "not a workbook"),
}


@pytest.mark.parametrize("kind", COSTLY)
def test_a_small_workbook_cannot_cost_much(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(workbooks, "MOST_ROWS", 1000)
    *change, words = COSTLY[kind]
    with pytest.raises(OnnxcovError, match=words):
        read_changed(tmp_path, change)


def test_a_shared_string_counts_in_each_cell(tmp_path):
    with pytest.raises(OnnxcovError, match="1 MB as CSV"):
        read_changed(tmp_path, ("yes", "y" * 30_000), ("</row>", f"{YES * 40}</row>"))


def test_cells_read_as_a_spreadsheet_saves_them(tmp_path):
    cells = '<c><v>2.0</v></c><c><v>2.5</v></c><c t="e"><v>#N/A</v></c><c/>'
    rows = f'{cells}</row><row r="3">{YES}</row><row r="9"><c/></row>'
    assert read_changed(tmp_path, ("</row>", rows), ("A1:I9", "A1")) == "yes,2,2.5,#N/A\n,,,\nyes,,,\n"


def test_results_give_data_frames(cli):
    Path("c.csv").write_text("model,op\n=a,Relu\nb,Relu\nb,Det\n")
    assert onnxcov.plan("c.csv").to_frame()[["op", "covered"]].to_numpy().tolist() == [
        ["Relu", 1],
        ["Det", 2],
    ]
    frame = onnxcov.check("c.csv", "nuphar").to_frame()
    assert list(frame[frame.covered].model) == ["=a"]
