from dataclasses import asdict

import openpyxl
import pytest

from onnxcov.census.loading import load_census
from onnxcov.sources import records
from onnxcov.sources.manifest import read_manifest
from tests.places import ROOT
from tests.sources.samples import heavy, held, light, ops_by_model, sha256, with_external_data, write

JSON = ("--format", "json")


def test_a_manifest_of_the_first_release_reads_whole():
    def given(entry):
        facts = {key: value for key, value in entry.items() if value and key != "error"}
        return facts | ({"test_data": given(facts["test_data"])} if "test_data" in facts else {})

    manifest = read_manifest(ROOT / "tests/fixtures/release-1/manifest.yaml")
    assert manifest.mirrors == (
        "{hub}/acme/all/resolve/main/{path}",
        "{hub}/acme/{stem}/resolve/main/{file}",
        "https://models.example.com/files/{path}",
    )
    assert [given(asdict(entry)) for entry in manifest.entries] == [
        {"sources": ("hf:acme/encoder@v2:onnx/*",)},
        {"sources": ("zoo:validated/*mnist*",), "group": "digits"},
        {"sources": ("hf:acme/decoder:model.onnx",), "family": "decoder", "weight": 2.5},
        {
            "sources": ("https://a.example.com/detector.onnx", "https://b.example.com/detector.onnx"),
            "name": "vision/detector.onnx",
            "size": 1234,
            "sha256": "0123456789abcdef" * 4,
            "test_data": {"sources": ("https://a.example.com/detector.tar.gz",)},
        },
        {
            "sources": ("audio/vad.onnx",),
            "test_data": {"sources": ("audio/vad.tar.gz",), "size": 99, "sha256": "fedcba9876543210" * 4},
        },
    ]
    assert manifest.unavailable == ("audio/withdrawn",)


YAML = """\
models:
  - {{url: "{url}", sha256: {digest}, group: web, weight: 2.5}}
  - {{hf: "a/b:m.onnx", group: hub, weight: 1}}
  - {{path: mine/m.onnx, group: disk, weight: 0}}
"""
CSV = "source,sha256,group,weight\n{url},{digest},web,2.5\nhf:a/b:m.onnx,,hub,1\nmine/m.onnx,,disk,0\n"
SAVED = (
    "\ufeffOur models;;;\r\n;;;\r\nWeight;URL;Checksum;Group;Notes\r\n2,5;{url};{digest};web;new\r\n\r\n"
    "1; hf:a/b:m.onnx ;;hub;\r\n0;mine\\m.onnx;;disk;\r\n"
)


@pytest.fixture
def three_kinds(cli, hub):
    hub.publish("a/b", {"m.onnx": light("Neg")})
    write("lists/mine/m.onnx", light("Tanh"))
    return {"url": hub.put("x/web.onnx", light("Abs")), "digest": sha256(light("Abs")).upper()}


@pytest.mark.parametrize(
    ("name", "text"), [("a.yaml", YAML), ("a.csv", CSV), ("a.CSV", SAVED)], ids=["yaml", "csv", "saved"]
)
def test_urls_hub_files_and_paths_with_groups_and_weights(cli, three_kinds, name, text):
    manifest = write(f"lists/{name}", text.format(**three_kinds))
    assert cli("scan", manifest).code == 0
    assert [(m.name, m.ops, m.group, m.weight) for m in load_census().models] == [
        ("a/b/m.onnx", {"Neg": 1}, "hub", 1),
        ("mine/m.onnx", {"Tanh": 1}, "disk", 0),
        ("web.onnx", {"Abs": 1}, "web", 2.5),
    ]
    assert cli("fetch", "--manifest", manifest, "--to", "out").code == 0
    assert held() == {"a/b/m.onnx": light("Neg"), "mine/m.onnx": light("Tanh"), "web.onnx": light("Abs")}


def test_a_plain_list(cli, three_kinds):
    manifest = write(
        "lists/a.txt", f"# ours, so far\n{three_kinds['url']}?a=1,2;3\n\n  hf:a/b  # new\nmine\n"
    )
    assert list(ops_by_model(cli("scan", manifest, *JSON))) == ["a/b/m.onnx", "mine/m.onnx", "web.onnx"]


def test_a_local_model_is_copied_with_its_external_data(cli):
    files = {"x/m.onnx": with_external_data("w.bin"), "x/w.bin": bytes(16)}
    for name, content in files.items():
        write(f"lists/{name}", content)
    assert cli("fetch", write("lists/a.txt", "x/m.onnx"), "--to", "out").code == 0
    assert held() == files


@pytest.mark.parametrize("source", ["m.onnx", "hf:a/b", "{}/a/b/resolve/main/m.onnx"])
@pytest.mark.parametrize("verb", [("scan",), ("fetch", "--to", "out")], ids=["scan", "fetch"])
def test_a_checksum_that_does_not_hold(cli, hub, source, verb):
    hub.publish("a/b", {"m.onnx": (model := heavy(each=5000))})
    write("m.onnx", model)
    write("a.yaml", f"- source: {source.format(hub.url)}\n  sha256: {'a' * 64}")
    assert cli(*verb, "a.yaml").refused("m.onnx", "checksum")
    assert not held()


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("a.yaml", "version: 2\nnew: key", 1, "upgrade onnxcov"),
        ("a.yaml", "model:\n - m.onnx", 1, "did you mean models"),
        ("a.yaml", "- m.onnx\n- path: m.onnx\n  wieght: 1", 3, "did you mean weight"),
        ("a.yaml", "- path: m.onnx\n  weight: -1", 2, "zero or more"),
        ("a.yaml", "- path: m.onnx\n  size: 2 MB", 2, "whole number"),
        ("a.yaml", "- path: m.onnx\n  sha256: abc", 2, "64 hexadecimal"),
        ("a.yaml", "- group: x", 1, "exactly one of"),
        ("a.yaml", "- url: example.com/m.onnx", 1, "must start with http"),
        ("a.yaml", "- m.onnx\n- hf:", 2, "exactly one of"),
        ("a.yaml", "- m.onnx\n- hf:a b", 2, "hf:OWNER/REPO"),
        ("a.yaml", "- m.onnx\n- gone.onnx", 2, "no such file"),
        ("a.yaml", "- ../m.onnx", 1, "lie in its folder"),
        ("a.yaml", "- {path: m.onnx, weight: 1}\n- {path: m.onnx, weight: 2}", 2, "listed twice"),
        ("a.yaml", "- {path: m.onnx, name: x}\n- {path: n.onnx, name: x}", 2, "is taken"),
        ("a.yaml", "mirrors: ['{hub}/{name}']\nmodels: [m.onnx]", 1, "no {name}"),
        ("a.yaml", "models:\n\t- m.onnx", 2, "not tabs"),
        ("a.csv", "path,weight\nm.onnx,heavy", 2, "weight must be"),
        ("a.csv", "path;weight\nm.onnx;1.200\nn.onnx;2,5", 2, "1.200 is ambiguous"),
        ("a.csv", "path;weight\nm.onnx;1.200", 2, "1.200 is ambiguous"),
        ("a.csv", 'path,weight,score\nm.onnx,1.200,"0,5"', 2, "1.200 is ambiguous"),
        ("a.csv", "path;size\nm.onnx;2,000", 2, "2,000 is ambiguous"),
        ("a.yaml", "- path: m.onnx\n  weight: 1.200\n- path: n.onnx\n  weight: 2,5", 2, "1.200 is ambiguous"),
        ("a.csv", "path,weight\n,1", 2, "source is empty"),
        ("a.csv", "path,weight\nm.onnx,1\nTotal,1\nm.onnx,1", 3, "Total: no such file"),
        ("a.csv", "path,test_data\nm.onnx,hf:a/b", 2, "test_data must be"),
        ("a.txt", "m.onnx\n\ngone.onnx", 3, "no such file"),
    ],
)
def test_a_mistake_is_reported_with_its_place(cli, name, text, line, words):
    write("m.onnx", light())
    assert cli("scan", write(name, text)).refused(f"{name}, line {line}: ", words)


def test_an_empty_or_missing_manifest(cli):
    assert cli("scan", write("a.yaml", "# soon")).refused("a.yaml", "lists no model")
    assert cli("fetch", "b.yaml", "--to", "out").refused("b.yaml", "no such file")


@pytest.mark.parametrize(
    "text", ["path,weight\na,1.200", "path;weight\na;1.200\nb;2.5", "path;weight\na;1.2000"]
)
def test_a_point_is_decimal_where_the_sheet_shows_it(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    assert read_manifest(path).entries[0].weight == 1.2


@pytest.mark.parametrize("pin", [f"sha256: {'a' * 64}", "size: 7"])
def test_a_pin_holds_for_a_model_that_an_earlier_entry_lists(cli, hub, pin):
    hub.publish("a/b", {"m.onnx": heavy()})
    assert cli("scan", write("a.yaml", f"- hf:a/b\n- {{hf: 'a/b:m.onnx', {pin}}}")).refused(
        "m.onnx", "manifest"
    )


def test_a_scan_hashes_a_small_file_each_time_it_changes(cli, hub):
    write("a.yaml", f"- url: {hub.put('m.onnx', heavy())}\n  sha256: {sha256(heavy())}")
    outcome = cli("scan", "a.yaml")
    assert outcome.code == 0 and "not confirmed" not in outcome.err
    hub.put("m.onnx", heavy(seed=1))
    assert cli("scan", "a.yaml").refused("wrong checksum")


def test_a_large_file_s_checksum_is_confirmed_only_by_its_server(cli, hub, other, monkeypatch):
    monkeypatch.setattr(records, "MOST_HASHED_BYTES", 1000)
    write("a.yaml", f"- url: {hub.put('m.onnx', heavy('Abs'))}\n  sha256: {sha256(heavy('Abs'))}")
    assert "Checksum not confirmed" in cli("scan", "a.yaml").err
    hub.put("m.onnx", heavy("Neg"))
    assert ops_by_model(cli("scan", "a.yaml", *JSON)) == {"m.onnx": {"Add": 4, "Neg": 1}}
    hub.cdn = other
    assert cli("scan", "a.yaml").refused("another checksum")
    hub.put("m.onnx", heavy("Abs"))
    assert "not confirmed" not in cli("scan", "a.yaml").err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "path,weight\ncafé.onnx,2\nTotal,2\n"),
        ("m.csv", "note;path;weight\n;café.onnx;2\nGrand total:;;2\n"),
        ("m.csv", "```csv\npath,weight\ncafé.onnx,2\n```\n"),
        ("m.txt", "```\n- café.onnx\n```\n"),
        ("m.yaml", "```yaml\nmodels:\n  - café.onnx\n```\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_a_manifest_as_people_save_and_paste_it(tmp_path, name, text, encoding):
    manifest = read_manifest(write(tmp_path / name, text.encode(encoding)))
    assert [entry.sources for entry in manifest.entries] == [("café.onnx",)]


def test_a_folder_called_total_is_a_source(cli):
    for name in ("a.onnx", "total/b.onnx"):
        write(name, light())
    assert ops_by_model(cli("scan", write("m.txt", "a.onnx\ntotal\n"), *JSON)).keys() == {
        "a.onnx",
        "total/b.onnx",
    }


def test_a_workbook_is_a_manifest(cli):
    book = openpyxl.Workbook()
    size = len(content := light())
    for row in (
        ["Our models"],
        [],
        ["Path", "Weight", "Size"],
        [write("a.onnx", content), 1.125, size],
        ["Total", 1.125, size],
    ):
        book.active.append(row)
    book.save("ours.xlsx")
    assert cli("scan", "ours.xlsx").code == 0
    assert [(model.name, model.weight) for model in load_census().models] == [("a.onnx", 1.125)]
