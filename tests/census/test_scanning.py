import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from onnxcov.census import store, uses
from onnxcov.census.loading import load_census
from onnxcov.census.records import Verification
from tests.models import chain, parse, save

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def scanned(cli, *arguments):
    result = cli("scan", *arguments, "--format", "json")
    assert result.code == 0, result.err
    return {model["name"]: model["ops"] for model in result.json["models"]}


def pack(path, **members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def test_real_models_give_their_expected_operators(cli, shared):
    expected = json.loads((shared / "models/expected.json").read_text())
    found = scanned(cli, shared / "models")
    assert len(expected) == 124
    assert {name: found[name] for name in expected} == {
        name: facts["ops"] for name, facts in expected.items()
    }
    assert sum(name.endswith(".textproto") for name in found) == 3


def test_cases_that_other_tools_got_wrong(cli, shared):
    found = scanned(cli, shared / "cases")
    assert set(found["ops_in_branches/model.onnx"]) == {"If", "Erf", "Sin"}
    assert set(found["same_name_two_domains/model.onnx"]) == {"Gelu", "com.microsoft.Gelu"}
    assert found["default_domain_spelt_out/model.onnx"] == {"Relu": 1}
    assert "shape_in_external_data/model.onnx" in found
    census = load_census()
    first_uses = {model.name.split("/")[0]: model.occurrences[0].use for model in census.models}
    assert first_uses["squeeze_at_opset_12"][:3] == ("Squeeze", 12, 11)
    assert first_uses["relu_on_int64"].dtype == "int64"
    assert [failure.name for failure in census.failed] == ["lfs_pointer/model.onnx"]


def test_every_kind_of_model_file_is_found(cli):
    for name in ("a.onnx", "deep/b.ONNX", "c.textproto", "d.onnxtxt", "e.onnxjson"):
        save(chain("Relu"), f"m/{name}")
    pack("m/f.tar.gz", **{"f/model.onnx": Path("m/a.onnx").read_bytes(), "f/._model.onnx": b"fork"})
    Path("m/config.pbtxt").write_text('name: "served"\nplatform: "onnxruntime_onnx"')
    Path("m/config.json").write_text("{}")
    names = ["a.onnx", "c.textproto", "d.onnxtxt", "deep/b.ONNX", "e.onnxjson", "f.tar.gz/f/model.onnx"]
    assert scanned(cli, "m", "--strict") == {name: {"Relu": 1} for name in names}


def test_a_model_beside_its_own_archive_counts_once(cli):
    pack("m.tar.gz", **{"m/model.onnx": save(chain("Relu"), "m.onnx").read_bytes()})
    assert list(scanned(cli, ".")) == ["m.onnx"]


def test_links_and_loops_count_each_file_once(cli):
    save(chain("Relu"), "m/real/a.onnx")
    save(chain("Abs"), "elsewhere/b.onnx")
    for link, target in {"m/real/up": "..", "m/alias.onnx": "real/a.onnx", "m/out": "../elsewhere"}.items():
        Path(link).symlink_to(target)
    Path("m/self").symlink_to("self")
    assert list(scanned(cli, "m")) == ["out/b.onnx", "real/a.onnx"]


def test_a_hugging_face_cache(cli):
    repository = Path("hub/models--org--net")
    save(chain("Relu"), "blob.onnx")
    for folder in ("blobs", "snapshots/1", "snapshots/2", ".no_exist/1"):
        (repository / folder).mkdir(parents=True)
    shutil.move("blob.onnx", repository / "blobs/abc")
    (repository / ".no_exist/1/model_fp16.onnx").touch()
    for revision in "12":
        (repository / f"snapshots/{revision}/model.onnx").symlink_to("../../blobs/abc")
    assert scanned(cli, "hub", "--strict") == {"models--org--net/snapshots/1/model.onnx": {"Relu": 1}}


def test_clashing_names_get_more_of_the_path(cli):
    for folder, op in (("a/x", "Relu"), ("b/x", "Abs"), ("c/x", "Neg")):
        save(chain(op), f"{folder}/m.onnx")
    assert scanned(cli, "a/x", "b/x") == {"a/x/m.onnx": {"Relu": 1}, "b/x/m.onnx": {"Abs": 1}}
    assert scanned(cli, "a/x/m.onnx") == {"m.onnx": {"Relu": 1}}
    for _ in range(2):
        assert scanned(cli, "--append", "c/x") == {"m.onnx": {"Relu": 1}, "x/m.onnx": {"Neg": 1}}


def test_bad_files_are_listed_with_their_cause_and_the_scan_goes_on(cli):
    good = save(chain("Relu", "Abs"), "m/good.onnx").read_bytes()
    recursive = """g (float[2] x) => (z) { z = my.F(x) }
        <domain: "my", opset_import: ["my": 1]> F (a) => (b) { b = my.F(a) }"""
    bad = {
        "empty.onnx": (b"", "empty"),
        "cut.onnx": (good[:30], "truncated"),
        "lfs.onnx": (LFS, "git lfs pull"),
        "lfs.tar.gz": (LFS, "git lfs pull"),
        "page.onnx": (b"\n<!DOCTYPE html><html>", "HTML"),
        "mobile.ort": (b"\x14\0\0\0ORTM", ".ort format"),
        "loop.onnx": (parse(recursive, my=1).SerializeToString(), "calls itself"),
        "noise.onnx": (b"Entry not found", "not an ONNX model"),
        "broken.tar.gz": (b"\x1f\x8b\x08\0", "archive"),
    }
    for name, (content, _) in bad.items():
        Path("m", name).write_bytes(content)
    os.mkfifo("m/pipe.onnx")
    Path("m/dangling.onnx").symlink_to("nowhere")
    causes = {name: cause for name, (_, cause) in bad.items()} | {
        "pipe.onnx": "regular",
        "dangling.onnx": "link",
    }
    result = cli("scan", "m", "--format", "json")
    reasons = {failure["name"]: failure["reason"] for failure in result.json["failed"]}
    assert (result.code, len(result.json["models"]), reasons.keys()) == (0, 1, causes.keys())
    assert [name for name, cause in causes.items() if cause not in reasons[name]] == []
    assert cli("scan", "m", "--strict").code == 1
    assert "11 files" in cli("hist").err
    assert "git lfs pull" in cli("hist", "--failed").out


def test_an_archive_that_claims_a_huge_member_or_a_path_outside_is_refused(cli):
    entry = tarfile.TarInfo("huge.onnx")
    entry.size = 1 << 40
    with tarfile.open("huge.tar.gz", "w:gz") as archive:
        archive.fileobj.write(entry.tobuf())
    pack("outside.tar.gz", **{"../m.onnx": b"x"})
    assert cli("scan", "huge.tar.gz").refused("unpacks to more")
    assert cli("scan", "outside.tar.gz").refused("out of its folder")


def test_with_no_readable_model_the_earlier_census_stays(cli):
    Path("bad.onnx").write_bytes(LFS)
    Path("nothing").mkdir()
    assert cli("scan", "bad.onnx").refused("no readable model", "LFS")
    assert not list(Path().glob("onnxcov.db*"))
    scanned(cli, save(chain("Relu"), "good.onnx"))
    assert [cli("scan", source).code for source in ("bad.onnx", "nothing", "missing")] == [2, 2, 2]
    assert [model.name for model in load_census().models] == ["good.onnx"]


def test_only_changed_files_are_read_again_and_lose_their_verification(cli):
    same, changed = save(chain("Abs"), "m/same.onnx"), save(chain("Abs"), "m/changed.onnx")
    scanned(cli, "m")
    store.save_verifications(
        Path("onnxcov.db"), dict.fromkeys((same.name, changed.name), Verification("verified"))
    )
    before = same.stat()
    save(chain("Neg"), same)
    os.utime(same, ns=(before.st_atime_ns, before.st_mtime_ns))
    save(chain("Relu"), changed)
    assert scanned(cli, "m") == {"changed.onnx": {"Relu": 1}, "same.onnx": {"Abs": 1}}
    assert [model.verification for model in load_census().models] == [None, Verification("verified")]


def test_a_crash_in_shape_inference_costs_only_the_inferred_types(cli, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("the patched crash reaches only forked workers")
    monkeypatch.setattr(uses, "with_inferred_types", lambda *_: os._exit(1))
    assert scanned(cli, save(chain("Relu"), "m.onnx")) == {"m.onnx": {"Relu": 1}}


def test_a_record_of_the_wrong_type_costs_only_its_model(cli, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("the patch reaches only forked workers")
    monkeypatch.setattr(uses, "summed", lambda costs: ("text" if len(costs) > 1 else 0, 0, None))
    save(chain("Relu"), "m/good.onnx")
    save(chain(*["Abs"] * 4), "m/odd.onnx")
    found = cli("scan", "m", "--format", "json").json
    assert [[each["name"] for each in found[key]] for key in ("models", "failed")] == [
        ["good.onnx"],
        ["odd.onnx"],
    ]


def test_an_interrupted_write_leaves_the_census_and_the_next_scan_goes_on(cli, monkeypatch):
    scanned(cli, save(chain("Relu"), "old.onnx"))
    save(chain("Abs"), "new.onnx")
    with monkeypatch.context() as patch:
        patch.setattr(store, "_write_verifications", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        assert cli("scan", "new.onnx").code == 130
    assert [model.name for model in load_census().models] == ["old.onnx"]
    assert "not read again: 1 file" in cli("scan", "new.onnx").err
    assert [path.name for path in Path().glob("onnxcov.db*")] == ["onnxcov.db"]


def test_scans_at_the_same_time_both_land(cli):
    for name in "abc":
        save(chain("Relu"), f"{name}/m.onnx")
    command = [sys.executable, "-m", "onnxcov", "scan", "--append"]
    processes = [subprocess.Popen([*command, name]) for name in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len({model.name for model in load_census().models}) == 3


def test_a_scan_never_overwrites_what_is_not_its_census(cli):
    save(chain("Relu"), "m.onnx")
    Path("notes.db").write_text("my notes, which are long enough to be a header")
    with closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE models (x)")
    for name in ("notes.db", "other.db", "zoo", "counts.csv"):
        assert cli("scan", "m.onnx", "--census", name).refused(name)
    assert Path("notes.db").read_text().startswith("my notes")


def test_a_census_from_a_newer_release_says_so(cli):
    scanned(cli, save(chain("Relu"), "m.onnx"))
    with closing(sqlite3.connect("onnxcov.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert cli("hist").refused("newer onnxcov")
