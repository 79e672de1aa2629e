"""Manifests that fuzzing found."""

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.sources.manifest import read_manifest

REFUSED = {
    "a path that turns remote": ("- path: ./hf:acme", "reads as a remote source"),
    "a path that turns into an address": (r"- me:word@host\d", "looks like an address"),
    "a line break": (r'- "/a\nb"', r"the path /a\\nb leads out"),
    "a long source": (f"- https://example.com/{'a/' * 9000}", "limit of 16,000 characters"),
    "a long cell": (f"- {{path: a, size: {'x' * 9000}}}", "size must be a whole number"),
    "braces": (f"mirrors: '{'{' * 200_000}'", "must start with http"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_it_is_refused_in_one_short_line(tmp_path, kind):
    text, cause = REFUSED[kind]
    (path := tmp_path / "m.yaml").write_text(text)
    with pytest.raises(OnnxcovError, match=cause) as refusal:
        read_manifest(path)
    assert str(refusal.value).isprintable() and len(str(refusal.value)) < 1000


def test_a_line_that_is_cut_shows_no_password(tmp_path):
    (path := tmp_path / "m.csv").write_text(
        f"path,size\na,https://me:{'sesame' * 200}@example.com/{'b' * 900}"
    )
    with pytest.raises(OnnxcovError, match=r"https://example\.com") as refusal:
        read_manifest(path)
    assert "sesame" not in str(refusal.value)


def test_an_entry_with_test_data_may_be_repeated_but_not_changed(tmp_path):
    (path := tmp_path / "m.csv").write_text(text := "path,test_data\na,t.tar.gz\na,t.tar.gz\n")
    assert len(read_manifest(path).entries) == 2
    path.write_text(text + "a,other.tar.gz")
    with pytest.raises(OnnxcovError, match="line 4: a is listed twice with different values"):
        read_manifest(path)


def test_an_address_that_is_none_without_its_query_is_refused(cli, tmp_path):
    (path := tmp_path / "list.txt").write_text("https://127.0.0.1? a[b]/c")
    outcome = cli("scan", str(path))
    assert outcome.code == 2 and "line 1" in outcome.err and "not an http" in outcome.err
