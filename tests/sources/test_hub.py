"""The Hub as users of the `hf` command have it: their token, cache, addresses and offline switch."""

import os
from pathlib import Path

import pytest

from onnxcov.runtimes.interface import ModelSource
from tests.sources.samples import heavy, held, light, ops_by_model, sha256, with_external_data, write
from tests.sources.server import status

JSON = ("--format", "json")
MODEL = light()
WITH_DATA = {"onnx/m.onnx": with_external_data("m.onnx_data"), "onnx/m.onnx_data": bytes(range(48, 64))}
COMMIT = "a" * 40


def cache(repository, files):
    """Snapshots link to the repository's blobs, which link to those that the whole cache shares."""
    folder = Path("home/hub", repository)
    write(folder / "refs/main", COMMIT)
    for name, content in files.items():
        digest = sha256(content)
        target = write(Path("home/hub/blobs", digest[:2], digest), content)
        for link in (folder / "blobs" / digest, folder / "snapshots" / COMMIT / name):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(target, link.parent))
            target = link
    return folder / "snapshots" / COMMIT


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({}, "Bearer saved"),
        ({"HF_TOKEN_PATH": "elsewhere"}, "Bearer moved"),
        ({"HF_TOKEN": "given"}, "Bearer given"),
        ({"HUGGING_FACE_HUB_TOKEN": "older"}, "Bearer older"),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "yes", "HF_TOKEN": "given"}, None),
        ({"HF_TOKEN_PATH": "absent"}, None),
    ],
)
def test_the_saved_token_goes_to_the_hub_alone(cli, hub, other, hub_settings, variables, sent):
    write("home/token", "saved\r\n")
    write("elsewhere", "moved")
    hub_settings(HF_HOME="home", **variables)
    hub.cdn = other
    hub.publish("a/b", {"m.onnx": MODEL})
    assert cli("fetch", "hf:a/b", other.put("n.onnx", MODEL), "--to", "out").code == 0
    assert {request.headers.get("Authorization") for request in hub.requests} == {sent}
    assert {request.headers.get("Authorization") for request in other.requests} == {None}
    assert {request.headers["User-Agent"] for request in hub.requests} == {"onnxcov"}


@pytest.mark.parametrize("content", [b"two words", b"\xff\xfe"])
def test_a_broken_token_file_stops_only_what_needs_the_hub(cli, other, hub_settings, content):
    write("home/token", content)
    hub_settings(HF_HOME="home")
    outcome = cli("scan", "hf:a/b")
    assert outcome.code == 2 and "hf auth login" in outcome.err and "two words" not in outcome.err
    assert cli("fetch", other.put("m.onnx", MODEL), "--to", "out").code == 0


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("hf://a/b", "a/b/onnx/m.onnx"),
        ("hf://models/a/b/onnx/m.onnx", "a/b/onnx/m.onnx"),
        ("hf://a/b@v1/onnx", "a/b@v1/onnx/m.onnx"),
        ("hf://a/b@refs/pr/3/onnx/m.onnx", "a/b@refs%2Fpr%2F3/onnx/m.onnx"),
        ("hf://a/b@refs%2Fpr%2F3", "a/b@refs%2Fpr%2F3/onnx/m.onnx"),
        ("hf://datasets/a/b@v1/onnx/m.onnx", "datasets/a/b@v1/onnx/m.onnx"),
        ("hf:spaces/a/b:*.onnx", "spaces/a/b/onnx/m.onnx"),
        ("hf:spaces/a", "spaces/a/b/onnx/m.onnx"),
        ("{hub}/a/b", "a/b/onnx/m.onnx"),
        ("{hub}/a/b/?library=transformers.js", "a/b/onnx/m.onnx"),
        ("{hub}/datasets/a/b/tree/v1/onnx", "datasets/a/b@v1/onnx/m.onnx"),
        ("{hub}/spaces/a/b/blob/main/onnx/m.onnx", "m.onnx"),
        ("{hub}/a/b/raw/main/onnx/m.onnx?download=true", "m.onnx"),
    ],
)
def test_addresses_as_the_hub_and_a_browser_write_them(cli, hub, source, name):
    for place in ("a/b@main", "a/b@v1", "a/b@refs/pr/3", "datasets/a/b@v1", "spaces/a/b@main"):
        repository, revision = place.split("@")
        hub.publish(repository, {"onnx/m.onnx": MODEL}, revision)
    [model] = cli("fetch", source.format(hub=hub.url), "--to", "out", *JSON).json["models"]
    assert held() == {name: MODEL}
    assert cli("fetch", model["location"], "--to", "again").code == 0 and held("again") == held()


def test_the_hubs_own_cause_is_shown_as_one_harmless_line(cli, hub, hub_settings):
    write("home/token", "saved-secret")
    hub_settings(HF_HOME="home")
    words = "Awaiting a review.\x1b[2J saved-secret https://x.example/m.onnx?Signature=abc " + "x" * 5000
    hub.spoil("api/", status(403, X_Error_Message=words))
    [line] = cli("scan", "hf:a/b").err.splitlines()
    assert 'HTTP 403: "Awaiting a review.' in line and len(line) < 600
    assert not [part for part in ("\x1b", "saved-secret", "Signature") if part in line]


def test_a_signed_address_is_asked_for_without_a_range(cli, hub, other):
    hub.cdn = other
    hub.publish("a/b", {f"{seed}.onnx": heavy(weights=8, seed=seed) for seed in range(2)})
    assert len(ops_by_model(cli("scan", "hf:a/b", "--deep", "-j", 1, *JSON))) == 2
    assert len(other.requests) > 8 and not other.asked("range=")
    assert len(hub.asked("resolve/")) == 3  # the first shows that this Hub redirects


def test_offline_the_cache_stands_in_and_nothing_is_sent(cli, hub, other, hub_settings):
    hub_settings(HF_HOME="home", HF_HUB_OFFLINE="true")
    cache("models--a--b", WITH_DATA)
    assert ops_by_model(cli("scan", "hf:a/b", *JSON)) == {"a/b/onnx/m.onnx": {"Add": 1}}
    assert cli("fetch", "hf:a", "--to", "out").code == 0
    assert held() == {f"a/b/{name}": content for name, content in WITH_DATA.items()}
    address = f"{hub.url}/a/b/blob/{COMMIT}/onnx/m.onnx"
    assert cli("fetch", address, other.put("n.onnx", MODEL), "--to", "more").code == 0
    assert held("more").keys() == {"m.onnx", "m.onnx_data", "n.onnx"}
    for absent in ("hf:a/c", "hf:a/b@v2", "hf:a/b:n.onnx", f"{hub.url}/a/b/resolve/main/n.onnx"):
        outcome = cli("fetch", absent, "--to", "out")
        [line] = outcome.err.splitlines()
        assert outcome.code == 2 and "HF_HUB_OFFLINE is set" in line
    assert not hub.requests


def test_external_data_in_shared_blobs_is_run_and_rewritten(cli):
    pytest.importorskip("onnxruntime")
    snapshot = cache("models--a--b", WITH_DATA)
    cli("scan", snapshot)
    [model] = cli("verify", "-j", 1, *JSON).json["models"]
    assert (model["status"], model["each_node"]) == ("verified", True)
    assert (
        cli("lower", snapshot / "onnx/m.onnx", "-b", write("ops.txt", "Sub\nNeg\nAdd"), "-o", "m.onnx").code
        == 0
    )
    assert WITH_DATA["onnx/m.onnx_data"] in Path("m.onnx").read_bytes()


def test_a_runtime_that_takes_a_file_gets_one_without_links(cli, tmp_path):
    source = ModelSource(model := cache("models--a--b", WITH_DATA) / "onnx/m.onnx", model.parent, tmp_path)
    assert held(source.path.parent) == held(model.parent)
    assert not [path for path in source.path.parent.iterdir() if path.is_symlink()]


@pytest.mark.parametrize("target", ["home/token", "home/hub/blobs/token", "home/hub/models--a--c/blobs/1"])
def test_a_link_that_leaves_the_cached_repository_is_refused(cli, hub_settings, target):
    hub_settings(HF_HOME="home", HF_HUB_OFFLINE="1")
    blob = cache("models--a--b", WITH_DATA).parents[1] / "blobs" / sha256(WITH_DATA["onnx/m.onnx_data"])
    blob.unlink()
    blob.symlink_to(Path(write(target, bytes(16))).resolve())
    assert "leads out of its folder" in cli("fetch", "hf:a/b", "--to", "out").err
    assert "a/b/onnx/m.onnx_data" not in held()
