from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text, replacing
from onnxcov.base.parsing import parse_share, parse_size
from onnxcov.base.wording import printable, share
from onnxcov.commands.options import seconds
from onnxcov.render.tables import csv_table, markdown_text, text_table


def test_a_share_is_100_only_when_it_is():
    assert [share(part, 10_000) for part in (0, 9_071, 9_999, 10_000)] == ["0.0%", "90.7%", "99.9%", "100.0%"]
    assert share(999, 1000, digits=0) == "99%"


def test_shares_and_sizes_as_typed():
    assert {parse_share(text) for text in ("90%", "90", " 90.0 %", "90,0")} == {Fraction(9, 10)}
    assert [parse_size(text) for text in ("12", "1.5 kB", "2G", "1MiB")] == [12, 1500, 2 * 10**9, 1 << 20]
    for text in ("0.9", "1", "1.0", "101", "-5", "nan", ""):
        with pytest.raises(ValueError, match="write"):
            parse_share(text)


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_size, "1.200MB"), (parse_size, "1,200MB"), (parse_size, "1.5"), (seconds, "1.200")],
)
def test_a_typed_number_in_doubt_is_refused(parse, text):
    with pytest.raises(ValueError, match="write"):
        parse(text)


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    (path := tmp_path / "f").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_text_in_another_encoding_or_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "f").write_text("Conv 不支持", encoding="gbk")
    with pytest.raises(OnnxcovError, match="save it as UTF-8"):
        read_text(path)
    path.write_text("Conv")
    with pytest.raises(OnnxcovError, match="limit"):
        read_text(path, limit=3)


@given(st.text(alphabet="ab_*`[]()<>&!#|~\\:/@ \n\x1b", min_size=1))
def test_untrusted_text_stays_text_in_markdown(text):
    (inline,) = MarkdownIt().enable("strikethrough").parseInline(markdown_text(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", printable(text))]


def test_untrusted_text_stays_text_in_a_terminal_and_a_spreadsheet():
    assert text_table(["name", "n"], [["\x1b[2J\n", 1200]]) == "name           n\n\\x1b[2J\\n  1,200\n"
    assert csv_table(["name", "n"], [["=1+1", -1]]) == "name,n\n'=1+1,-1\n"
