import json
import os
import shutil
import threading
from pathlib import Path

import pytest

from onnxcov.sources import companions, fetching
from tests.sources.samples import archive, heavy, held, light, sha256, with_external_data, write

MODEL, WEIGHT = heavy(), bytes(16)
FETCH = ("fetch", "--to", "out")
TEST_FILES = {"test_data_set_0/input_0.pb": b"in", "test_data_set_0/output_0.pb": b"out"}


def test_a_dry_run_says_what_is_needed_and_writes_nothing(cli, hub):
    hub.publish("a/b", {"m.onnx": MODEL, "m.onnx_data": bytes(100_000), "other.bin": bytes(500)})
    outcome = cli(*FETCH, "hf:a/b", "--dry-run", "--format", "json")
    assert (outcome.json["needed"], outcome.json["fits"]) == (len(MODEL) + 100_000, True)
    assert [(m["name"], m["status"]) for m in outcome.json["models"]] == [("a/b/m.onnx", "missing")]
    assert "1 model needs 500.2 kB, which fits" in outcome.err
    assert not hub.asked("resolve/")
    assert not Path("out").exists()


def test_what_does_not_fit_is_not_begun(cli, hub, monkeypatch):
    hub.publish("a/b", {"m.onnx": MODEL})
    assert cli(*FETCH, "hf:a/b", "--max-size", "100kB").refused("400.2 kB", "--max-size 100.0 kB")
    assert cli(*FETCH, "hf:a/b", "--max-size", "100kB", "--dry-run").code == 1
    monkeypatch.setattr(fetching, "free_bytes", lambda _folder: 1000)
    assert cli(*FETCH, "hf:a/b").refused("does not fit", "1.0 kB free")
    assert not hub.asked("resolve/")


def test_max_size_holds_for_what_no_listing_foresaw(cli, hub):
    hub.put("w.bin", bytes(200_000))
    assert cli(*FETCH, hub.put("m.onnx", with_external_data("w.bin")), "--max-size", "100kB").refused(
        "--max-size"
    )
    assert "w.bin" not in held()


def test_max_size_holds_where_the_server_names_no_size(cli, hub):
    def unsized(reply):
        reply.headers["Content-Length"], reply.stop_after = None, len(reply.body)

    hub.ranges = False
    hub.spoil("m.onnx", unsized)
    assert cli(*FETCH, url := hub.put("m.onnx", MODEL), "--max-size", "100kB").refused("--max-size")
    assert not held()
    assert cli(*FETCH, url).code == 0
    assert held() == {"m.onnx": MODEL}


def test_downloads_run_at_the_same_time(cli, hub):
    hub.publish("a/b", {f"{n}.onnx": light() for n in range(3)})
    together = threading.Barrier(3, timeout=20)

    def once_all_have_asked(_reply):
        together.wait()

    hub.spoil("resolve/", once_all_have_asked)
    assert cli(*FETCH, "hf:a/b").out == "3 models: 3 fetched\n"


@pytest.mark.parametrize("source", ["hf:a/b", "{}/a/b/resolve/main/m.onnx"])
def test_what_is_there_is_skipped_unless_it_differs(cli, hub, source):
    hub.publish("a/b", {"m.onnx": MODEL})
    cli(*FETCH, source := source.format(hub.url))
    [name] = held()
    hub.requests.clear()
    assert cli(*FETCH, source).out == "1 model: 1 already there\n"
    assert hub.sent < 1000

    shutil.copytree(Path("out").rename("cache"), "out")  # as CI restores a folder
    hub.publish("a/b", {"m.onnx": heavy(seed=2)})
    cli(*FETCH, source)
    assert held() == {name: heavy(seed=2)}

    Path("out", name).write_bytes(heavy(seed=1))
    os.utime(Path("out", name), (1, 1))
    for seed in (2, 3):
        hub.publish("a/b", {"m.onnx": heavy(seed=seed)})
        assert cli(*FETCH, source).refused(name, "has changed since it was fetched")
        assert held() == {name: heavy(seed=1)}


@pytest.mark.parametrize("source", ["hf:a/b", "{}/a/b/resolve/main/m.onnx"])
def test_a_user_s_copy_stays_theirs_though_it_was_right(cli, hub, source):
    hub.publish("a/b", {"m.onnx": MODEL})
    name = "a/b/m.onnx" if source == "hf:a/b" else "m.onnx"
    write(f"out/{name}", MODEL)
    source = source.format(hub.url)
    assert cli(*FETCH, source).code == 0
    hub.publish("a/b", {"m.onnx": light()})
    assert cli(*FETCH, source).refused("did not write")
    assert held() == {name: MODEL}


@pytest.mark.parametrize("edited", [False, True])
def test_a_receipt_of_the_first_release(cli, hub, edited):
    url = hub.put("m.onnx", MODEL)
    status = Path(write("out/m.onnx", MODEL)).stat()
    receipt = {
        "version": 1,
        "name": "m.onnx",
        "origin": sha256(url.encode())[:32],
        "stamp": f'{len(MODEL)}:"{sha256(MODEL)}"',
        "state": f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}",
        "data": {},
    }
    write(f"out/.onnxcov-fetch/{sha256(b'm.onnx')[:32]}.json", json.dumps(receipt))
    assert cli(*FETCH, url + "?sig=1").out == "1 model: 1 already there\n"
    if edited:
        write("out/m.onnx", light("Abs"))
    hub.put("m.onnx", light("Neg"))
    assert cli(*FETCH, url).code == (2 if edited else 0)
    assert held() == {"m.onnx": light("Abs" if edited else "Neg")}


def test_edited_external_data_is_kept(cli, hub):
    hub.publish("a/b", {"m.onnx": with_external_data("w.bin"), "w.bin": WEIGHT})
    cli(*FETCH, "hf:a/b")
    write("out/a/b/w.bin", b"tuned")
    assert cli(*FETCH, "hf:a/b").refused("w.bin has changed")
    assert held()["a/b/w.bin"] == b"tuned"


def test_a_file_from_elsewhere_is_accepted_by_its_checksum(cli, hub):
    hub.publish("a/b", {"m.onnx": MODEL})
    write("out/a/b/m.onnx", MODEL)
    assert cli(*FETCH, "hf:a/b").out == "1 model: 1 already there\n"


def test_a_file_from_another_address_is_not_replaced(cli, hub):
    cli(*FETCH, hub.put("x/m.onnx", light("Abs")))
    assert cli(*FETCH, hub.put("y/m.onnx", light("Neg"))).refused("another address")
    assert held() == {"m.onnx": light("Abs")}


def test_nor_is_a_file_that_fetch_did_not_write(cli, hub):
    write("out/m.onnx", light("Abs"))
    assert cli(*FETCH, url := hub.put("m.onnx", light("Neg"))).refused("out/m.onnx", "did not write")
    assert held() == {"m.onnx": light("Abs")}
    write("out/m.onnx", light("Neg"))
    assert cli(*FETCH, url).code == 0


def test_nor_one_that_fails_the_listed_checksum(cli, hub):
    hub.publish("a/b", {"m.onnx": MODEL})
    write("out/a/b/m.onnx", MODEL[:1000])
    assert cli(*FETCH, "hf:a/b").refused("did not write")
    assert held() == {"a/b/m.onnx": MODEL[:1000]}
    assert not hub.asked("resolve/")


@pytest.mark.parametrize(("name", "cause"), [("Makefile", "did not write"), (".git/config", "hidden")])
def test_external_data_cannot_claim_the_name_of_a_user_s_file(cli, hub, name, cause):
    hub.publish("a/b", {"m.onnx": with_external_data(name), name: WEIGHT})
    write("list.yaml", "- {hf: a/b, name: m.onnx}")
    write("out/Makefile", b"all:")
    assert cli(*FETCH, "list.yaml").refused(cause)
    assert Path("out/Makefile").read_bytes() == b"all:"
    assert not Path("out/.git").exists()


def test_external_data_comes_along_once(cli, hub):
    model = with_external_data("weights/all.bin")
    files = {"x/m.onnx": model, "x/n.onnx": model, "x/weights/all.bin": WEIGHT}
    hub.publish("a/b", files | {"x/unrelated.bin": b"."})
    assert cli(*FETCH, "hf:a/b").code == 0
    assert held("out/a/b") == files
    assert len(hub.asked("all.bin")) == 1
    Path("out/a/b/x/weights/all.bin").unlink()
    assert cli(*FETCH, "hf:a/b").code == 0
    assert held("out/a/b") == files


def test_missing_external_data_fails_its_model_until_it_is_there(cli, hub):
    url = hub.put("m.onnx", with_external_data("w.bin"))
    assert cli(*FETCH, url).refused("external data w.bin", "404")
    hub.put("w.bin", b"Sign in")
    assert cli(*FETCH, url).refused("7 bytes where the model needs 16")
    assert "w.bin" not in held()
    hub.put("w.bin", WEIGHT)
    assert cli(*FETCH, url).code == 0
    assert held()["w.bin"] == WEIGHT


ESCAPES = ["../up", "x/../../up", "{tmp}/up", "..\\up", "C:/up", ".onnxcov-fetch/up"]


@pytest.mark.parametrize("escape", ESCAPES)
def test_no_name_leaves_the_folder(cli, hub, tmp_path, escape):
    escape = escape.format(tmp=tmp_path) + ".onnx"
    hub.publish("a/b", {escape: light(), "good.onnx": light(), "data.onnx": with_external_data(escape)})
    outcome = cli("fetch", "hf:a/b", "--to", "deep/out", "--format", "json")
    assert sorted(model["status"] for model in outcome.json["models"]) == ["failed", "failed", "fetched"]
    write("list.yaml", f"- url: {hub.put('m.onnx', light())}\n  name: '{escape}'")
    assert cli("fetch", "list.yaml", "--to", "deep/out").refused("list.yaml, line 2")
    assert not list(tmp_path.rglob("*up.onnx"))


def test_nor_does_a_name_in_an_address(cli, hub):
    hub.put("../up.onnx", light())
    assert cli(*FETCH, f"{hub.url}/..%2Fup.onnx").code == 0
    assert [name.rpartition("/")[0] for name in held(".")] == ["out"]


def test_nor_does_a_link_in_the_folder_lead_out(cli, hub):
    hub.publish("a/b", {"m.onnx": light()})
    Path("elsewhere").mkdir()
    Path("out").mkdir()
    Path("out/a").symlink_to("../elsewhere")
    assert cli(*FETCH, "hf:a/b").refused("through a link")
    assert not held("elsewhere")


def with_test_archive(hub, content):
    url = hub.put("m.onnx", light())
    test_data = f"{{url: '{hub.put('m.tar.gz', content)}', sha256: '{sha256(content)}'}}"
    return write("list.yaml", f"- url: {url}\n  test_data: {test_data}")


def test_test_data_comes_only_if_asked_and_only_once(cli, hub):
    members = {f"m/{name}": content for name, content in TEST_FILES.items()}
    manifest = with_test_archive(hub, archive(members | {"m/m.onnx": light()}))
    cli(*FETCH, manifest)
    assert list(held()) == ["m.onnx"]
    assert cli(*FETCH, manifest, "--test-data").code == 0
    assert held() == {"m.onnx": light()} | TEST_FILES
    hub.requests.clear()
    assert cli(*FETCH, manifest, "--test-data").out == "1 model: 1 already there\n"
    assert hub.sent < 10


def test_test_data_replaces_only_what_fetch_left(cli, hub):
    def fetch(content):
        return cli(*FETCH, with_test_archive(hub, archive(dict.fromkeys(TEST_FILES, content))), "--test-data")

    mine = Path(write("out/test_data_set_0/output_0.pb", b"mine"))
    assert fetch(b"1").refused("output_0.pb", "did not write")
    assert held("out/test_data_set_0") == {"output_0.pb": b"mine"}
    mine.unlink()
    assert (fetch(b"1").code, fetch(b"2").code) == (0, 0)
    mine.write_bytes(b"edited")
    assert fetch(b"3").refused("output_0.pb has changed")
    assert held("out/test_data_set_0") == {"input_0.pb": b"2", "output_0.pb": b"edited"}


def test_test_data_beside_a_model_on_the_hub(cli, hub):
    hub.publish("a/b", {"m.onnx": light()} | TEST_FILES)
    hub.publish("a/c", {"m.onnx": light()})
    assert "No test data comes with 1 model" in cli(*FETCH, "hf:a", "--test-data").err
    assert held("out/a/b") == {"m.onnx": light()} | TEST_FILES


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../test_data_set_0/up.pb": b"."}, "points out of its folder"),
        ({"/test_data_set_0/up.pb": b"."}, "points out of its folder"),
        ({"test_data_set_1": ".."}, "a link"),
        ({"test_data_set_0/input_1.pb": bytes(5_000_000)}, "unpacks to more than"),
        ({f"padding/{n}": bytes(500_000) for n in range(10)}, "unpacks to more than"),
    ],
    ids=["up", "absolute", "link", "one huge", "many"],
)
def test_an_unsound_archive_leaves_nothing(cli, hub, monkeypatch, members, cause):
    monkeypatch.setattr(companions, "ALWAYS_ALLOWED_BYTES", 1_000_000)
    manifest = with_test_archive(hub, archive(TEST_FILES | members))
    assert cli(*FETCH, manifest, "--test-data").refused("its test data", cause)
    assert sorted(held(".")) == ["list.yaml", "out/m.onnx"]
    assert sum(path.stat().st_size for path in Path("out").rglob("*") if path.is_file()) < 2000


def test_mistakes_on_the_command_line(cli, hub, light_models):
    hub.publish("a/b", {"m.onnx": light()})
    assert cli(*FETCH).refused("SOURCE")
    assert cli(*FETCH, "models").refused("onnxcov scan models")
    assert cli(*FETCH, "a/b").refused("hf:OWNER/REPO")
    assert cli(*FETCH, "hf:a/b", "--select", "x").refused("names look like a/b/m.onnx")
    assert cli("fetch", "hf:a/b", "--to", write("file", "") + "/out").refused("not a folder")


@pytest.mark.parametrize(("name", "value"), [("HF_ENDPOINT", "mirror"), ("HF_TOKEN", "two words")])
def test_mistakes_in_the_environment(cli, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert cli(*FETCH, "hf:a/b").refused(name)
