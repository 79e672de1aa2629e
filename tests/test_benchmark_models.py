"""benchmarks/models.yaml gives a reader the models that the figures were measured on."""

import csv
import hashlib
import re

import pytest

from benchmarks import corpus
from onnxcov import OnnxcovError
from onnxcov.sources.manifest import read_manifest
from tests.places import LIGHT
from tests.sources.server import Server

POINTER = b"version https://git-lfs.github.com/spec/v1\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It stands in for every host of the manifest, on a machine with an empty cache and no ../shared."""
    monkeypatch.setattr(corpus, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(corpus, "SHARED", tmp_path / "absent")
    with Server() as server:
        text = corpus.MANIFEST.read_text().replace("https://", f"{server.url}/")
        monkeypatch.setattr(corpus, "MANIFEST", tmp_path / "models.yaml")
        corpus.MANIFEST.write_text(text)
        yield server


def test_every_model_is_pinned():
    entries = read_manifest(corpus.MANIFEST).entries
    real = [entry for entry in entries if entry.name.startswith("real/")]
    assert (len(real), len(corpus.HUB_FILES), len(entries)) == (127, 7, 134)
    assert all(entry.size and entry.sha256 for entry in entries)
    assert all(re.search("/[0-9a-f]{40}/", entry.sources[0]) for entry in real)
    assert corpus.HUB_FILES["minilm.onnx"] == ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def test_the_real_models_come_whole_from_their_origins_also_through_git_lfs(shared, server):
    with (shared / "models/SOURCES.tsv").open() as sources:
        rows = list(csv.DictReader(sources, delimiter="\t", quoting=csv.QUOTE_NONE))
    for number, row in enumerate(rows):
        place = f"{row['repo']}/{row['commit']}/{row['path_in_repo']}"
        content = (shared / "models" / row["path"]).read_bytes()
        in_lfs = row["repo"] != "onnx/models" and (number % 2 or row["path"].endswith(".data"))
        server.put(f"raw.githubusercontent.com/{place}", POINTER if in_lfs else content)
        if in_lfs:
            server.put(f"media.githubusercontent.com/media/{place}", content)

    folder = corpus.real_models()

    fetched = {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file()
    }
    assert fetched == {
        row["path"]: row["sha256"] for row in rows if not row["path"].endswith((".pb", ".ort"))
    }


def test_a_part_of_the_models_is_not_taken_for_all(server, capsys):
    content = (LIGHT / "light_squeezenet.onnx").read_bytes()
    pinned = f"size: {len(content)}, sha256: '{hashlib.sha256(content).hexdigest()}'"
    addresses = {"here": server.put("here.onnx", content), "gone": f"{server.url}/gone.onnx"}
    corpus.MANIFEST.write_text(
        "".join(
            f"- {{name: {folder}/{name}.onnx, url: '{address}?v={folder}', {pinned}}}\n"
            for folder in ("hub", "real")
            for name, address in addresses.items()
        )
    )

    assert [path.read_bytes() for path in corpus.hub_models("here.onnx")] == [content]
    with pytest.raises(OnnxcovError, match=r"1 of 2 could not be fetched, such as hub/gone\.onnx"):
        corpus.hub_models("here.onnx", "gone.onnx")
    assert corpus.real_models() is None
    assert "Skipped the real models: 1 of 2" in capsys.readouterr().out
