"""The zoo's manifest, and its mirrors as HF_ENDPOINT moves them to loopback."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from onnxcov.census.loading import load_census
from onnxcov.census.shipped import ZOO
from onnxcov.sources import catalogue
from onnxcov.sources.manifest import read_manifest, zoo_manifest_path
from tests.sources.samples import archive, heavy, held, light, ops_by_model, sha256, write
from tests.sources.server import flipped

FIRST, SECOND = "onnxmodelzoo/legacy_models", "onnxmodelzoo/{}"
JSON = ("--format", "json")


@pytest.fixture(scope="module")
def manifest():
    return read_manifest(zoo_manifest_path())


@pytest.fixture
def zoo(cli, monkeypatch):
    """Puts small files in place of the zoo's, and keeps its mirrors."""

    def stock(files):
        def facts(path):
            return f"path: {path}, size: {len(files[path])}, sha256: '{sha256(files[path])}'"

        text = re.match(r"(?s).*?\nmodels:\n", zoo_manifest_path().read_text())[0]
        for path in (path for path in files if path.endswith(".onnx")):
            packed = path.replace(".onnx", ".tar.gz")
            text += f"- {{{facts(path)}, test_data: {f'{{{facts(packed)}}}' if packed in files else '~'}}}\n"
        monkeypatch.setattr(catalogue, "zoo_manifest_path", lambda: Path(write("zoo.yaml", text)))

    return stock


def test_the_manifest_has_every_file_of_the_zoo(manifest, shared):
    rows = csv.DictReader((shared / "zoo/files.csv").read_text().splitlines())
    entries = [*manifest.entries, *(entry.test_data for entry in manifest.entries if entry.test_data)]
    assert sorted((entry.sources[0], entry.size, entry.sha256) for entry in entries) == sorted(
        (row["path"], int(row["bytes"]), row["sha256"]) for row in rows
    )


def test_every_model_of_the_zoos_census_is_accounted_for(manifest):
    paths = {entry.sources[0] for entry in manifest.entries} | set(manifest.unavailable)
    assert {model.name for model in load_census(ZOO).models} <= paths


def test_a_dry_run_of_the_validated_models_asks_no_server(cli, hub):
    found = cli("fetch", "zoo:validated/*", "--to", "out", "--dry-run", *JSON).json
    assert found["total"] == 190
    assert round(found["needed"] / 1e9) == 27
    assert not hub.requests


def test_the_shipped_checksums_refuse_another_file_on_both_mirrors(cli, hub, manifest):
    path = "validated/vision/classification/mnist/model/mnist-12.onnx"
    wrong_file = bytes(next(entry.size for entry in manifest.entries if entry.sources == (path,)))
    hub.publish(FIRST, {path: wrong_file})
    hub.publish(SECOND.format("mnist-12"), {"mnist-12.onnx": wrong_file})
    assert cli("fetch", "zoo:mnist-12.onnx", "--to", "out").refused(path, "wrong checksum")
    assert [request.path[1:] for request in hub.requests] == list(hub.files)
    assert not held()


def test_what_the_first_mirror_lacks_comes_from_the_second(cli, hub, zoo):
    files = {
        "validated/a/one.onnx": heavy("Abs"),
        "validated/b/two.onnx": heavy("Neg"),
        "other/x.onnx": light(),
    }
    zoo(files)
    hub.publish(FIRST, {"validated/a/one.onnx": files["validated/a/one.onnx"]})
    hub.publish(SECOND.format("two"), {"two.onnx": files["validated/b/two.onnx"]})
    assert ops_by_model(cli("scan", "zoo:validated/*", *JSON)) == {
        "validated/a/one.onnx": {"Abs": 1, "Add": 4},
        "validated/b/two.onnx": {"Neg": 1, "Add": 4},
    }
    assert load_census().models[0].location == "zoo:validated/a/one.onnx"
    hub.publish(SECOND.format("one"), {"one.onnx": files["validated/a/one.onnx"]})
    hub.spoil(FIRST, flipped)
    assert cli("fetch", "zoo:validated/*", "--to", "out").code == 0
    assert held() == {path: content for path, content in files.items() if path != "other/x.onnx"}


@pytest.mark.parametrize(
    "namesake", [heavy("Neg"), light("Neg")], ids=["of the same size", "of another size"]
)
def test_a_namesake_on_the_second_mirror_is_neither_counted_nor_kept(cli, hub, other, zoo, namesake):
    hub.cdn = other
    zoo({"a/twice.onnx": heavy("Abs"), "b/twice.onnx": namesake})
    hub.publish(SECOND.format("twice"), {"twice.onnx": namesake})
    outcome = cli("scan", "zoo:*", *JSON)
    assert list(ops_by_model(outcome)) == ["b/twice.onnx"]
    assert "mirror 2" in outcome.json["failed"][0]["reason"]
    assert cli("fetch", "zoo:*", "--to", "out").code == 1
    assert held() == {"b/twice.onnx": namesake}


def test_verify_finds_the_test_data_that_fetch_brings(cli, hub, zoo):
    def test_data(sign):
        values = {"input": np.arange(4, dtype=np.float32), "output": sign * np.arange(4, dtype=np.float32)}
        tensors = {kind: numpy_helper.from_array(array).SerializeToString() for kind, array in values.items()}
        return archive({f"./m/test_data_set_0/{kind}_0.pb": tensor for kind, tensor in tensors.items()})

    files = {"v/abs.onnx": light("Abs"), "v/abs.tar.gz": test_data(1), "v/neg.onnx": light("Neg")}
    files |= {"v/neg.tar.gz": test_data(-1), "w/wrong.onnx": light("Abs"), "w/wrong.tar.gz": test_data(-1)}
    zoo(files)
    hub.publish(FIRST, files)
    assert cli("fetch", "zoo:*", "--to", "out", "--test-data").code == 0
    cli("scan", "out")
    assert [model["status"] for model in cli("verify", *JSON).json["models"]] == [
        "verified",
        "verified",
        "mismatch",
    ]


def test_a_manifest_of_ones_own_stands_in_for_the_zoos(cli, hub):
    hub.put("files/a/m.onnx", light())
    write("ours.yaml", f"mirrors: [{hub.url}/files]\nmodels: [a/m.onnx, b/m.onnx]")
    assert cli("fetch", "zoo:a/*", "--manifest", "ours.yaml", "--to", "out").code == 0
    assert held() == {"a/m.onnx": light()}
