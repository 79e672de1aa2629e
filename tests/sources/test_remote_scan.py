import re
import shlex
from pathlib import Path

import pytest

from onnxcov.census.loading import load_census
from tests.sources.samples import archive, heavy, held, light, ops_by_model, write

JSON = ("--format", "json")


def test_a_model_is_counted_from_a_sliver_of_its_bytes(cli, hub, other):
    hub.cdn = other
    hub.publish("a/b", {"onnx/m.onnx": (model := heavy(weights=100, producer="pytorch")), "README.md": b"#"})
    outcome = cli("scan", "hf:a/b", *JSON)
    assert ops_by_model(outcome) == {"a/b/onnx/m.onnx": {"Add": 100, "Relu": 1}}
    assert len(hub.requests + other.requests) <= 8
    assert hub.sent + other.sent < 0.03 * len(model)
    assert {request.headers["Accept-Encoding"] for request in other.requests} == {"identity"}
    assert "Types are unknown for 1 remote model" in outcome.err
    found = load_census().models[0]
    assert found.detail == "nodes"
    assert [(use.op, use.version, use.dtype) for use, *_ in found.occurrences] == [
        ("Add", 14, None),
        ("Relu", 14, None),
    ]


def test_a_file_of_nodes_alone_takes_few_requests(cli, hub):
    hub.publish("a/b", {"m.onnx": light(*["Relu"] * 40_000)})
    assert ops_by_model(cli("scan", "hf:a/b", *JSON)) == {"a/b/m.onnx": {"Relu": 40_000}}
    assert len(hub.asked("m.onnx")) <= 4


def test_deep_is_identical_to_a_scan_of_the_download(cli, hub, light_models):
    hub.publish("a/b", {"m.onnx": (model := heavy(weights=20, each=400_000)), **held(light_models)})
    cli("scan", "hf:a/b")
    hub.requests.clear()
    assert "Types are unknown" not in cli("scan", "hf:a/b", "--deep").err
    assert sum(request.sent for request in hub.asked("/m.onnx")) < len(model) / 5
    cli("fetch", "hf:a/b", "--to", "out")
    cli("scan", "out", "--census", "local.db")
    remote, local = (
        [(m.name, m.occurrences, m.detail, m.size, m.family, m.group) for m in load_census(name).models]
        for name in ("onnxcov.db", "local.db")
    )
    assert len(remote) == 10
    assert remote == local


def test_only_what_changed_is_read_again(cli, hub):
    hub.publish("a/b", {"same.onnx": light(), "new.onnx": light("Abs")})
    cli("scan", "hf:a/b")
    hub.publish("a/b", {"new.onnx": light("Neg")})
    hub.requests.clear()
    assert ops_by_model(cli("scan", "hf:a/b", *JSON)) == {
        "a/b/new.onnx": {"Neg": 1},
        "a/b/same.onnx": {"Relu": 1},
    }
    assert not hub.asked("same.onnx")


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("hf:a/b", ["a/b/onnx/m.onnx", "a/b/onnx/m_q4 [ü].onnx", "a/b/top.ONNX"]),
        ("hf:a/b:*q4*", ["a/b/onnx/m_q4 [ü].onnx"]),
        ("hf:a/b:onnx/m_q4 [ü].onnx", ["a/b/onnx/m_q4 [ü].onnx"]),
        ("hf:a/b/onnx/m.onnx", ["a/b/onnx/m.onnx"]),
        ("hf:a/b@refs/pr/1", ["a/b@refs%2Fpr%2F1/m.onnx"]),
        ("hf:a/b@refs/pr/1:m.*", ["a/b@refs%2Fpr%2F1/m.onnx"]),
        ("hf:a", ["a/b/onnx/m.onnx", "a/b/onnx/m_q4 [ü].onnx", "a/b/top.ONNX", "a/d/m.onnx"]),
        ("hf:a:m.onnx", ["a/b/onnx/m.onnx", "a/d/m.onnx"]),
        ("{hub}/a/d/blob/main/m.onnx", ["m.onnx"]),
        ("{hub}/a/d/resolve/main/m.onnx?download=true", ["m.onnx"]),
    ],
)
def test_sources_over_pages_of_two_entries(cli, hub, source, names):
    hub.page_size = 2
    hub.publish(
        "a/b", dict.fromkeys(["a.txt", "b.txt", "onnx/m.onnx", "onnx/m_q4 [ü].onnx", "top.ONNX"], light())
    )
    hub.publish("a/b", {"m.onnx": light()}, revision="refs/pr/1")
    hub.publish("a/c", {"model.safetensors": b"."})
    hub.publish("a/d", {"m.onnx": light()})
    source = source.format(hub=hub.url)
    assert list(ops_by_model(cli("scan", source, *JSON))) == names
    assert cli("fetch", source, "--to", "out").code == 0
    assert sorted(held()) == names
    assert cli("fetch", *(model.location for model in load_census().models), "--to", "again").code == 0
    assert held("again") == held()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("hf:", "hf:OWNER/REPO"),
        ("hf:a/b@..", "hf:OWNER/REPO"),
        ("hf:a/b:*.ort", "it has m.onnx"),
        ("hf:nobody", "no .onnx file"),
        ("ftp://127.0.0.1/m.onnx", "not an http"),
        ("zoo:mnist-12.onx", "did you mean mnist-12.onnx"),
    ],
)
def test_a_source_that_gives_nothing_says_why(cli, hub, source, words):
    hub.publish("a/b", {"m.onnx": light()})
    assert cli("scan", source).refused(source, words)


def test_urls_of_one_file_name_get_more_of_their_path(cli, hub):
    urls = hub.put("x/m.onnx", light("Abs")), hub.put("y/m.onnx", light("Neg"))
    assert ops_by_model(cli("scan", *urls, *JSON)) == {"x/m.onnx": {"Abs": 1}, "y/m.onnx": {"Neg": 1}}


def test_appending_a_url_of_a_name_that_is_taken_keeps_both(cli, hub):
    cli("scan", write("m.onnx", light("Abs")))
    found = ops_by_model(cli("scan", "--append", hub.put("m.onnx", light("Neg")), *JSON))
    assert found.pop("m.onnx") == {"Abs": 1}
    assert list(found.values()) == [{"Neg": 1}]


def test_a_remote_archive(cli, hub):
    url = hub.put("x.tar.gz", archive({"x/m.onnx": heavy(), "x/notes.txt": b"."}))
    assert ops_by_model(cli("scan", url, *JSON)) == {"x.tar.gz/x/m.onnx": {"Add": 4, "Relu": 1}}


def test_verify_names_a_fetch_command_that_works(cli, hub):
    hub.publish("a/b", {"my model.onnx": light()})
    cli("scan", "hf:a/b")
    outcome = cli("verify", "--no-download")
    command = re.search(r"onnxcov (fetch .*? --to \w+)", outcome.out + outcome.err)[1]
    assert cli(*(arguments := shlex.split(command))).code == 0
    assert held(arguments[-1]) == {"a/b/my model.onnx": light()}


def test_a_report_does_not_publish_an_address_s_password_or_signature(cli, hub):
    url = hub.put("m.onnx", light()).replace("//", "//me:SECRET@") + "?signature=SECRET"
    write("local.onnx", light())
    assert cli("scan", url, url.replace("m.onnx", "gone.onnx"), "local.onnx").code == 0
    assert "unavailable" in cli("verify", "--no-download").out
    formats = [f"--format={name}" for name in ("html", "markdown", "json", "csv", "junit")]
    assert cli("report", "-o", "site", "--history", "site/history.json", *formats).code == 0
    assert "m.onnx" in Path("site/summary.md").read_text()
    assert [path.name for path in Path("site").iterdir() if b"SECRET" in path.read_bytes()] == []
