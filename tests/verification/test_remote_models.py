"""`verify` downloads a remote model, checks it, runs it and deletes it."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from onnxcov.sources import http
from tests.sources.samples import archive, heavy, light, sha256, with_external_data, write
from tests.sources.server import flipped, status

pytestmark = pytest.mark.usefixtures("with_runtime")

X = np.array([-1, 2, -3, 4], np.float32)


def data_set(expected, folder=""):
    tensors = {"input_0.pb": X, "output_0.pb": expected}
    return {
        f"{folder}test_data_set_0/{name}": numpy_helper.from_array(value).SerializeToString()
        for name, value in tensors.items()
    }


def results(cli, *options):
    models = cli("verify", "--format", "json", "-j1", *options).json["models"]
    return {model["name"].rpartition("/")[2]: (model["status"], model["reason"]) for model in models}


def downloads(hub):
    return sorted(r.path.rpartition("/")[2] for r in hub.asked("/resolve/") if "Range" not in r.headers)


def test_no_more_is_on_the_disk_than_the_model_in_flight_and_the_next(cli, hub, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    hub.publish("a/b", {f"{number}.onnx": heavy(seed=number) for number in range(6)})
    cli("scan", "hf:a/b")
    held = []
    hub.spoil(".onnx", lambda _reply: held.append(len(list(scratch.rglob("*.onnx")))))
    result = cli("verify", "-j1", "--outputs-only")
    assert result.code == 0 and "Downloading 6 models (2.4 MB)" in result.err
    assert len(held) == 6 and max(held) <= 1 and not list(scratch.iterdir())
    assert not list(tmp_path.rglob("*.onnx"))


def test_external_data_and_test_data_come_along_but_not_another_models(cli, hub):
    relu, wrong = light("Relu"), np.ones(4, np.float32)
    hub.publish("a/b", {"w/m.onnx": with_external_data("m.bin"), "w/m.bin": X.tobytes()})
    hub.publish("a/b", {"t/wrong.onnx": relu, **data_set(wrong, "t/")})
    hub.publish("a/b", {"two/abs.onnx": light("Abs"), "two/relu.onnx": relu, **data_set(abs(X), "two/")})
    cli("scan", "hf:a/b")
    found = results(cli)
    assert found["m.onnx"] == found["relu.onnx"] == ("verified", "matches ONNX Runtime")
    assert found["wrong.onnx"][0] == "mismatch" and "test_data_set_0" in found["wrong.onnx"][1]


def test_a_manifests_mirrors_test_data_and_archives_are_remembered(cli, hub):
    relu = light("Relu")
    entries = [
        {
            "url": [f"{hub.url}/gone/relu.onnx", hub.put("relu.onnx", relu)],
            "test_data": hub.put("data.tar.gz", archive(data_set(np.maximum(X, 0)))),
        },
        {"url": hub.put("abs.onnx", light("Abs")), "test_data": f"{hub.url}/gone.tar.gz"},
        {
            "url": hub.put(
                "resolve/two.tar.gz", archive({"a/neg.onnx": light("Neg"), "exp.onnx": light("Exp")})
            )
        },
    ]
    cli("scan", write("list.yaml", json.dumps({"models": entries})))
    Path("list.yaml").unlink()
    hub.requests.clear()
    found = results(cli)
    assert found["relu.onnx"] == ("verified", "matches test_data_set_0")
    assert (
        found["abs.onnx"][0] == "verified" and "run without its test data: not found" in found["abs.onnx"][1]
    )
    assert found["neg.onnx"][0] == found["exp.onnx"][0] == "verified" and downloads(hub) == ["two.tar.gz"]


def test_a_download_that_fails_or_is_another_file_costs_only_its_model(cli, hub):
    hub.publish("a/b", {f"{name}.onnx": light("Relu") for name in ("damaged", "gone", "replaced", "well")})
    cli("scan", "hf:a/b", hub.put("plain.onnx", light("Relu")))
    hub.publish("a/b", {"replaced.onnx": light("Tanh")})
    hub.put("plain.onnx", light("Tanh"))
    hub.spoil("damaged", flipped)
    hub.spoil("gone", status(404))
    found = results(cli)
    assert found.pop("well.onnx")[0] == "verified"
    assert {status for status, _ in found.values()} == {"unavailable"}
    assert "wrong checksum" in found["damaged.onnx"][1] and "not found" in found["gone.onnx"][1]
    assert found["replaced.onnx"][1] == found["plain.onnx"][1] == "it has changed since the scan; scan again"


def test_a_manifests_checksum_holds_for_the_download(cli, hub):
    entry = {"url": hub.put("m.onnx", light("Relu")), "sha256": sha256(light("Relu"))}
    cli("scan", write("list.yaml", json.dumps({"models": [entry]})))
    hub.spoil("m.onnx", flipped)
    assert "wrong checksum" in results(cli)["m.onnx"][1]


def test_a_signed_address_comes_from_the_manifest_and_is_kept_nowhere(cli, hub, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    cli("scan", write("list.txt", hub.put("m.onnx", light("Relu")) + "?sig=SECRETSECRET"))
    hub.spoil("m.onnx", lambda reply: None if "SECRET" in hub.requests[-1].path else status(403)(reply))
    assert results(cli)["m.onnx"][0] == "unavailable"
    assert results(cli, "--manifest", "list.txt")["m.onnx"][0] == "verified"
    holders = [path.name for path in tmp_path.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]
    assert holders == ["list.txt"]


def test_the_download_is_not_on_the_models_clock(cli, hub):
    hub.publish("a/b", {"m.onnx": light("Relu")})
    cli("scan", "hf:a/b")
    hub.spoil("m.onnx", lambda _reply: time.sleep(4))
    assert results(cli, "--timeout", "3")["m.onnx"][0] == "verified"


def test_a_result_holds_until_the_server_has_other_weights(cli, hub):
    hub.publish("a/b", {"m.onnx": with_external_data("m.bin"), "m.bin": X.tobytes(), "n.onnx": light("Abs")})
    cli("scan", "hf:a/b")
    first = results(cli)
    hub.requests.clear()
    assert results(cli, "--reuse") == first and not downloads(hub)
    hub.publish("a/b", {"m.bin": (X + 1).tobytes()})
    assert results(cli, "--reuse") == first and downloads(hub) == ["m.bin", "m.onnx"]


def test_the_same_command_tries_again_what_did_not_come_test_data_included(cli, hub):
    hub.publish("a/b", {"t/wrong.onnx": light("Relu"), **data_set(X, "t/")})
    hub.publish("a/b", {"late.onnx": light("Abs"), "well.onnx": light("Neg")})
    cli("scan", "hf:a/b")
    for name in ("output_0.pb", "late.onnx"):
        hub.spoil(name, status(403), times=1)
    assert [status for status, _ in results(cli).values()] == ["unavailable", "verified", "verified"]
    hub.requests.clear()
    assert [status for status, _ in results(cli).values()] == ["verified", "mismatch", "verified"]
    assert "well.onnx" not in downloads(hub)


def test_seeded_weights_do_not_hide_that_the_server_has_another_file(cli, hub):
    cli("scan", hub.put("m.onnx", heavy()))
    assert results(cli, "--seed-weights")["m.onnx"][0] == "verified"
    hub.put("m.onnx", heavy("Tanh"))
    assert "changed since the scan" in results(cli, "--seed-weights", "--reuse")["m.onnx"][1]


def test_a_patient_client_outlasts_an_outage(hub, monkeypatch):
    def attempt():
        if refusals := refusals_left.pop():
            raise http._ConnectError("host", "cannot reach it")
        return refusals

    monkeypatch.setattr(http.time, "sleep", lambda _seconds: None)
    refusals_left = [0, *[1] * 6]
    assert http.Client(patient=True).retrying(attempt) == 0
    refusals_left = [0, *[1] * 6]
    with pytest.raises(http.UnreachableError):
        http.Client().retrying(attempt)


def test_the_hubs_survey_names_no_files_so_nothing_is_asked(cli, hub):
    found = results(cli, "--census", "hub", "--select", "Xenova/all-MiniLM-L6-v2/fp32")
    assert "onnxcov scan hf:Xenova/all-MiniLM-L6-v2" in found["fp32"][1] and not hub.requests
